"""Finding the files that hold a program's debug info."""

import os
import zlib
from collections.abc import Iterable, Iterator
from pathlib import Path

from pgokit.binary.elf import ElfFile, align_up
from pgokit.binary.relocatable import open_elf
from pgokit.core.errors import InputError
from pgokit.core.source import StrPath

SYSTEM_DEBUG_FOLDER = Path("/usr/lib/debug")


def has_dwarf(elf: ElfFile) -> bool:
    return bool(elf.sections_named(".debug_info"))


class DebugFiles:
    """Looks where debuggers look. `named` is the debug file itself, or a folder to search first."""

    def __init__(self, program: ElfFile, named: StrPath | None) -> None:
        self._program = program
        self._folders = [SYSTEM_DEBUG_FOLDER]
        self._rejected: list[str] = []
        self._named: ElfFile | None = None
        if named is not None and os.path.isdir(named):
            self._folders.insert(0, Path(named))
        elif named is not None:
            self._named = self._open_named(named)

    def find(self) -> ElfFile | None:
        """The file with the program's DWARF, or else a separate one that at least has its symbols."""
        if self._named or has_dwarf(self._program):
            return self._named or self._program
        linked_name, checksum = self._debug_link()
        build_id = self._program.build_id
        candidates = [*self._by_build_id(build_id), *self._by_name(linked_name)]
        found = None
        for elf in self._open_each(candidates):
            if build_id and elf.build_id:
                matches = elf.build_id == build_id
            else:
                matches = zlib.crc32(elf.data) == checksum
            if not matches:
                self._rejected.append(f"{elf.path} is from another build")
            elif has_dwarf(elf):
                return elf
            else:
                found = found or elf
        return found

    def missing(self) -> InputError:
        """The error for a program in which `find` found no DWARF."""
        if self._named:
            hint = "name the file that `objcopy --only-keep-debug` made of a program built with -g"
            return InputError(self._named.path, "has no debug info", hint=hint)
        problem = "has no debug info"
        hint = "build it with -g (clang: and -fdebug-info-for-profiling), or pass its separate debug file"
        if linked_name := self._debug_link()[0]:
            problem += f", and its debug file {linked_name} was not found"
            hint = "install its debug package, put that file beside it, or name the file"
        return InputError(self._program.path, "; ".join([problem, *self._rejected]), hint=hint)

    def supplement(self, elf: ElfFile) -> ElfFile | None:
        """The file that dwz moved entries shared between programs to, if it did."""
        name, _, build_id = bytes(elf.contents_of(".gnu_debugaltlink")).partition(b"\0")
        standard_link = bytes(elf.contents_of(".debug_sup"))
        if standard_link[2:3] == b"\0":
            name = standard_link[3:].partition(b"\0")[0]
        if not name:
            return None
        path, beside = Path(os.fsdecode(name)), Path(os.path.realpath(elf.path)).parent
        candidates = [beside / path, *self._by_build_id(build_id), beside / path.name]
        # A debug package that was unpacked rather than installed has the system's folder somewhere else.
        if path.is_relative_to(SYSTEM_DEBUG_FOLDER):
            candidates += [
                top / path.relative_to(SYSTEM_DEBUG_FOLDER) for top in (*self._folders, *beside.parents)
            ]
        for other in self._open_each(candidates):
            if not build_id or other.build_id == build_id:
                return other
            self._rejected.append(f"{other.path} is from another build")
        problem = "; ".join([f"part of its debug info is in {path}, which was not found", *self._rejected])
        raise InputError(
            elf.path, problem, hint="install the package with that file, or put it beside this one"
        )

    def _open_named(self, path: StrPath) -> ElfFile:
        elf, ours = open_elf(path), self._program.build_id
        if ours and elf.build_id and elf.build_id != ours:
            problem = f"has build id {elf.build_id.hex()}, but {self._program.path} has {ours.hex()}"
            raise InputError(elf.path, problem, hint="use the debug file of the same build")
        return elf

    def _open_each(self, paths: Iterable[Path]) -> Iterator[ElfFile]:
        for path in dict.fromkeys(paths):
            if os.path.isfile(path) and os.path.realpath(path) != os.path.realpath(self._program.path):
                try:
                    yield open_elf(path)
                except InputError as error:
                    self._rejected.append(f"{error.path} {error.problem}")

    def _debug_link(self) -> tuple[str, int]:
        link = bytes(self._program.contents_of(".gnu_debuglink"))
        name = link.partition(b"\0")[0]
        return os.fsdecode(name), int.from_bytes(link[align_up(len(name) + 1, 4) :][:4], "little")

    def _by_build_id(self, build_id: bytes) -> Iterator[Path]:
        if not build_id:
            return
        digits = build_id.hex()
        for folder in (*self._folders, Path(self._program.path).parent):
            yield folder / ".build-id" / digits[:2] / f"{digits[2:]}.debug"
        if home := os.environ.get("HOME"):
            yield Path(home, ".debug/.build-id", digits[:2], digits[2:], "debug")  # perf's cache
            yield Path(home, ".cache/debuginfod_client", digits, "debuginfo")

    def _by_name(self, name: str) -> Iterator[Path]:
        if not name:
            return
        for path in (Path(self._program.path).absolute(), Path(os.path.realpath(self._program.path))):
            yield path.parent / name
            yield path.parent / ".debug" / name
            for folder in self._folders:
                yield folder / path.parent.relative_to(path.anchor) / name
                yield folder / name
