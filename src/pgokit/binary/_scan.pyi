from collections.abc import Iterable

from pgokit.binary.elf import Records
from pgokit.core.columns import I64, U8, U64

def decode_x86_stretches(code: memoryview, base: int, starts: U64, ends: U64) -> tuple[U64, U8, U8, U64]:
    """Addresses, sizes, kinds and targets. `code` lies at the address `base`."""

def strings_at(data: memoryview, offsets: U64) -> list[bytes]:
    """The NUL-terminated strings at the offsets."""

class Stems:
    """A set of names that ignores all from the first dot on."""

    def __init__(self, names: Iterable[bytes]) -> None: ...
    def find(self, data: memoryview, offsets: U64) -> I64:
        """The number of each string's stem, or -1."""

def read_descriptors(data: memoryview) -> tuple[Records, int]:
    """Rows of guid, checksum, name_start and name_end; and the offset of any damage, or -1."""

def read_probes(
    data: memoryview, wanted_guids: U64 | None, start_guids: U64, start_addresses: U64
) -> tuple[Records, Records, int]:
    """The nodes, the probes, and the offset of any damage, or -1."""
