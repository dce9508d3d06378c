"""Gives names to the GUIDs of a heap profile. Indexed files hold none."""

from collections.abc import Iterable
from dataclasses import replace

from pgokit.binary.program import Program
from pgokit.core.names import canonical_name, guids
from pgokit.heap.tables import HeapTables


def with_names(tables: HeapTables, programs: Iterable[Program]) -> HeapTables:
    """Adds the names of the functions that the programs have code for, even if only inlined."""
    wanted = {*tables.frames.function.tolist(), *tables.functions.tolist()}
    names = dict(tables.names)
    for program in programs:
        info = program.debug_info
        declared = [canonical_name(info.names[name]) for name in info.declarations().name.tolist()]
        hashed = zip(guids(declared).tolist(), declared, strict=True)
        names.update((guid, name) for guid, name in hashed if guid in wanted)
    return replace(tables, names=names)
