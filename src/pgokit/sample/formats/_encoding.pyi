from collections.abc import Sequence

from pgokit.core.columns import I64, U64
from pgokit.sample.tables import SampleTables, Targets

# Below, `calls` are the tables' calls in the order to write them, `spellings` has the bytes for each name,
# and `keys` has each instance's index in the file's table of names or contexts.

def ulebs(values: U64) -> bytes: ...

class Encoder:
    def encode(self, roots: I64, enough: int) -> tuple[bytes, list[int]]:
        """Encodes top-level functions until there are `enough` bytes. Also returns where each starts."""

class Bodies(Encoder):
    def __init__(self, tables: SampleTables, calls: Targets, keys: I64, with_vtables: bool) -> None: ...

class Metadata(Encoder):
    def __init__(
        self,
        tables: SampleTables,
        keys: I64,
        with_checksums: bool,
        with_attributes: bool,
        with_inlinees: bool,
    ) -> None: ...

class ContextTable(Encoder):
    def __init__(self, tables: SampleTables) -> None: ...

class Labels(Encoder):
    """Only the name or context of each function."""

    def __init__(self, tables: SampleTables, spellings: Sequence[bytes]) -> None: ...

class Text(Encoder):
    def __init__(
        self,
        tables: SampleTables,
        calls: Targets,
        spellings: Sequence[bytes],
        with_checksums: bool,
        mark_flat: bool,
    ) -> None: ...

class Listing(Encoder):
    """What `llvm-profdata show` prints."""

    def __init__(self, tables: SampleTables, calls: Targets, spellings: Sequence[bytes]) -> None: ...

class Json(Encoder):
    """The members of a JSON array, without its brackets. Spellings are quoted."""

    def __init__(self, tables: SampleTables, calls: Targets, spellings: Sequence[bytes]) -> None: ...
