"""From what users type to a list of input files, and from a file to a sample profile's source."""

import os
from pathlib import Path

from pgokit.api.kinds import Kind, detect_kind
from pgokit.core.columns import MAX_COUNT
from pgokit.core.errors import InputError
from pgokit.core.source import HEAD_SIZE, Source, StrPath
from pgokit.core.text import significant_lines

HEAP_KINDS = (Kind.HEAP_PROFILE, Kind.HEAP_DUMP)

_RECORDING_HINT = "make a profile of it with `pgokit gen`"
_HINTS = {
    Kind.INSTRUMENTATION_PROFILE: "those come from -fprofile-generate, and need llvm-profdata",
    Kind.PERF_DATA: _RECORDING_HINT,
    Kind.PERF_SCRIPT: _RECORDING_HINT,
    Kind.UNSYMBOLIZED: _RECORDING_HINT,
    Kind.EMPTY: "check the step that wrote it",
}


def files_in(path: StrPath) -> list[str]:
    """The path itself, or if it is a folder, the files in and below it, by name. Hidden ones are left out."""
    name = os.fspath(path)
    if name == "-" or not Path(name).is_dir():
        return [name]

    def refuse(error: OSError) -> None:
        raise InputError(error.filename, f"cannot read: {error.strerror}")

    files: list[Path] = []
    for folder, folders, names in os.walk(name, onerror=refuse):
        folders[:] = (inner for inner in folders if not inner.startswith("."))
        files += (Path(folder, file) for file in names if not file.startswith("."))
    if not (files := [file for file in files if file.is_file()]):
        raise InputError(name, "this folder holds no files")
    return [str(file) for file in sorted(files)]


def parse_weight(text: str) -> int | None:
    """A whole number from 1 up that fits a count, or else None."""
    is_number = text.isascii() and text.isdigit() and len(text) <= 20
    return int(text) if is_number and 1 <= int(text) <= MAX_COUNT else None


def read_input_list(path: StrPath) -> list[tuple[str, int]]:
    """Reads lines of `PATH` or `WEIGHT,PATH`. Returns each path with its weight."""
    entries = []
    for number, line in significant_lines(path):
        entry = os.fsdecode(line)
        before, comma, after = entry.partition(",")
        if comma and (weight := parse_weight(before.strip())):
            entries.append((os.path.expanduser(after.strip()), weight))  # noqa: PTH111
        elif not comma or os.access(entry, os.F_OK):
            entries.append((entry, 1))
        else:
            raise InputError(path, f"a weight must be a whole number from 1 up, not {before!r}", line=number)
    return entries


def listed_inputs(word: str) -> list[tuple[str, int]]:
    """The paths that a command-line word stands for, with their weights: itself, or those in an `@list`."""
    if not word.startswith("@") or os.access(word, os.F_OK):
        return [(word, 1)]
    if not (entries := read_input_list(word[1:])):
        raise InputError(word[1:], "this list names no files")
    return entries


def require_sample_profile(source: Source, heap_hint: str | None = None) -> None:
    """Says what the file is instead, unless it may be a sample profile. The text reader explains bad text."""
    kind = detect_kind(source.head)
    if kind is Kind.EMPTY and len(source.head) < HEAD_SIZE:
        raise InputError(source.name, "this file is empty", hint=_HINTS[kind])
    if kind in (Kind.SAMPLE_PROFILE, Kind.OTHER_TEXT, Kind.EMPTY):
        return
    problem = f"this file is {kind.value}" + ("" if kind is Kind.OTHER_BINARY else ", not a sample profile")
    raise InputError(source.name, problem, hint=heap_hint if kind in HEAP_KINDS else _HINTS.get(kind))
