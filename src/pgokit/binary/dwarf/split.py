"""Split DWARF: finding the unit that a skeleton stands for, in a .dwp package or a .dwo file."""

import os
import struct
from collections.abc import Iterator
from functools import cached_property
from pathlib import Path

import numpy as np

from pgokit.binary.dwarf.file import DwarfFile, Root, read_sections
from pgokit.binary.elf import ElfFile
from pgokit.core.errors import InputError
from pgokit.core.source import StrPath

_INDEX_HEADER = struct.Struct("<H2xIII")
# What a package's index calls each section. In version 2, for DWARF 4, number 8 is one that we do not read.
_INDEXED_SECTIONS = {1: "info", 3: "abbrev", 6: "str_offsets", 8: "rnglists"}


class Package:
    """A .dwp file: many split units, and an index of each one's share of the sections."""

    def __init__(self, elf: ElfFile) -> None:
        self.elf = elf
        self._sections = read_sections(self.elf, ".dwo")
        index = self.elf.contents_of(".debug_cu_index")
        if len(index) < _INDEX_HEADER.size:
            hint = "name the file that llvm-dwp or dwp wrote"
            raise InputError(self.elf.path, "is not a DWARF package: it has no .debug_cu_index", hint=hint)
        version, columns, units, slots = _INDEX_HEADER.unpack_from(index)
        rows_at = _INDEX_HEADER.size + 8 * slots
        tables_at, table_size = rows_at + 4 * slots, columns * (1 + 2 * units)
        if version not in (2, 5) or not columns or tables_at + 4 * table_size > len(index):
            raise self.elf.damaged(".debug_cu_index is cut short or has an unknown version")
        ids = np.frombuffer(index, "<u8", slots, _INDEX_HEADER.size).tolist()
        rows = np.frombuffer(index, "<u4", slots, rows_at).tolist()
        self._rows = {dwo_id: row - 1 for dwo_id, row in zip(ids, rows, strict=True) if 0 < row <= units}
        table = np.frombuffer(index, "<u4", table_size, tables_at).astype(np.int64).reshape(-1, columns)
        self._names = [_INDEXED_SECTIONS.get(kind) for kind in table[0].tolist()]
        self._offsets, self._sizes = table[1 : 1 + units], table[1 + units :]
        if len(self._sections["info"]) >> 32 and "info" in self._names:
            # Offsets have only 32 bits. Units lie in the order of the rows, so each fall is a wrap.
            offsets = self._offsets[:, self._names.index("info")]
            offsets[1:] += np.cumsum(np.diff(offsets) < 0) << 32

    def sections(self, dwo_id: int) -> dict[str, memoryview] | None:
        row = self._rows.get(dwo_id)
        if row is None:
            return None
        shares = zip(self._names, self._offsets[row].tolist(), self._sizes[row].tolist(), strict=True)
        return self._sections | {
            name: self._sections[name][at : at + size] for name, at, size in shares if name
        }


class SplitUnits:
    """Looks in the package first, then for the .dwo file where it was compiled, then near the program."""

    def __init__(self, main: DwarfFile, program_path: str, package_path: StrPath | None) -> None:
        self._main = main
        paths = [
            Path(path) for given in (main.elf.path, program_path) for path in (given, os.path.realpath(given))
        ]
        self._folders = list(dict.fromkeys(path.parent for path in paths))
        self._named_package = ElfFile(package_path) if package_path else None
        self._package_paths = [Path(f"{path}.dwp") for path in paths]

    def find(self, skeleton: Root) -> tuple[DwarfFile, int] | None:
        """The file with the split unit, and the unit's number there."""
        # Addresses need relocating, so they stay in the program. So do the range lists of DWARF 4.
        shared = {name: self._main.sections[name] for name in ("addr", "ranges")}
        for elf, sections in self._candidates(skeleton):
            dwarf = DwarfFile(elf, sections | shared, is_split=True)
            for number in dwarf.list_all_units():
                if dwarf.root(number)["dwo_id"] == skeleton["dwo_id"]:
                    return dwarf, number
        return None

    def stated_path(self, skeleton: Root) -> Path:
        return Path(*(os.fsdecode(self._main.string(skeleton[part])) for part in ("directory", "dwo_name")))

    @cached_property
    def _package(self) -> Package | None:
        """Read only when needed, since build systems write an empty one for a program that is not split."""
        elf = self._named_package or next(map(ElfFile, filter(os.path.isfile, self._package_paths)), None)
        return Package(elf) if elf else None

    def _candidates(self, skeleton: Root) -> Iterator[tuple[ElfFile, dict[str, memoryview]]]:
        if self._package and (sections := self._package.sections(skeleton["dwo_id"])):
            yield self._package.elf, sections
        name = Path(os.fsdecode(self._main.string(skeleton["dwo_name"])))
        nearby = [folder / tail for folder in self._folders for tail in (name, name.name)]
        for path in filter(os.path.isfile, dict.fromkeys([self.stated_path(skeleton), *nearby])):
            elf = ElfFile(path)
            sections = read_sections(elf, ".dwo")
            # GCC gives each type unit a section of its own, with the same name.
            for info in reversed(elf.sections_named(".debug_info.dwo")):
                yield elf, sections | {"info": elf.contents(info)}
