"""Gives functions new names."""

import re
from collections.abc import Iterable, Mapping
from dataclasses import replace
from typing import TYPE_CHECKING

from pgokit.core.errors import InputError, warn
from pgokit.core.names import guid
from pgokit.core.source import StrPath
from pgokit.core.text import counted, significant_lines
from pgokit.sample.building import build
from pgokit.sample.tables import Name, SampleTables

if TYPE_CHECKING:
    from pgokit.sample.remapping import Remapping


def renamed(tables: SampleTables, new_names: Mapping[Name, bytes]) -> SampleTables:
    """Renames functions wherever they appear, all at once. Those that come to share a name are added up."""
    by_id = {tables.find_name(old): new for old, new in new_names.items()}
    names = [by_id.get(number, name) for number, name in enumerate(tables.names)]
    by_digest = any(isinstance(old, int) for old in new_names)
    symbols = frozenset(
        new_names.get(symbol, new_names.get(guid(symbol), symbol) if by_digest else symbol)
        for symbol in tables.symbols
    )
    return build(replace(tables, names=names, symbols=symbols))


def remapped(tables: SampleTables, rules: "Remapping | StrPath", symbols: Iterable[bytes]) -> SampleTables:
    """Gives each name the spelling that is equivalent to it among a new binary's symbols."""
    from pgokit.sample.remapping import as_remapping, new_names

    names = sorted({*tables.spellings[tables.hashed_name_count :], *tables.symbols})
    if tables.hashed_name_count:
        warn(
            f"no rule can remap an MD5, and the profile has {counted(tables.hashed_name_count, 'such name')}"
        )
    return renamed(tables, dict(new_names(as_remapping(rules), names, symbols).items()))


def read_renames(path: StrPath) -> dict[Name, bytes]:
    """Reads `old new` pairs, one a line. Of two lines for one name the first counts, as in LLVM."""
    new_names: dict[Name, bytes] = {}
    for number, line in significant_lines(path):
        if len(words := line.split()) != 2:
            hint = "give Itanium mangling rules to `pgokit merge --remap`" if len(words) == 3 else None
            raise InputError(path, "expected two names, `old new`", line=number, hint=hint)
        new_names.setdefault(words[0], words[1])
        # A profile may know a function only by its hash, which is written as LLVM prints it.
        if re.fullmatch(rb"[1-9]\d{0,19}|0x[0-9a-fA-F]{1,16}", words[0]) and int(words[0], 0) >> 64 == 0:
            new_names.setdefault(int(words[0], 0), words[1])
    return new_names
