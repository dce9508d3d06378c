"""`pgokit.read`."""

from collections.abc import Iterable
from typing import TYPE_CHECKING

from pgokit.api.inputs import HEAP_KINDS, require_sample_profile
from pgokit.api.kinds import detect_kind
from pgokit.core.errors import UsageError
from pgokit.core.source import Source, StrPath
from pgokit.sample.function import inner_name
from pgokit.sample.lookup import Wanted
from pgokit.sample.profile import SampleProfile
from pgokit.sample.reading import read_tables

if TYPE_CHECKING:
    from pgokit.heap.profile import HeapProfile
    from pgokit.sample.remapping import Remapping


def read(
    path: StrPath,
    *,
    functions: Iterable[str | int] | None = None,
    remapping: "Remapping | StrPath | None" = None,
) -> "SampleProfile | HeapProfile":
    """Reads a sample profile or a heap profile, of whatever format its bytes show. `-` is standard input.

    Args:
        functions: Read only these functions of a sample profile, given by name or MD5, and in a context
            profile all contexts that pass through them. From extbinary, nothing else is decoded.
        remapping: Rules under which `functions` also match equivalent manglings.
    """
    wanted = _wanted(functions, remapping)
    with Source(path) as source:
        if detect_kind(source.head) not in HEAP_KINDS:
            require_sample_profile(source)
            return SampleProfile._of(read_tables(source, wanted))
        if wanted is not None:
            raise UsageError(
                "`functions` is for sample profiles; a heap profile decodes each function on use"
            )
        from pgokit.heap.reading import read_heap

        return read_heap(source)


def _wanted(functions: Iterable[str | int] | None, remapping: "Remapping | StrPath | None") -> Wanted | None:
    if functions is None:
        if remapping is not None:
            raise UsageError(
                "`remapping` needs `functions`; on a whole profile, use its find or remap method"
            )
        return None
    if isinstance(functions, str | int):
        raise UsageError(f"`functions` takes several, such as [{functions!r}]")
    if remapping is None:
        return Wanted(map(inner_name, functions))
    from pgokit.sample.remapping import as_remapping

    return Wanted(map(inner_name, functions), as_remapping(remapping))
