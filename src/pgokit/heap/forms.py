"""The forms of an indexed heap profile, and which clang reads which."""

from typing import NamedTuple

from pgokit.core.compilers import clang_version
from pgokit.core.errors import UsageError


class Form(NamedTuple):
    """The versions of the MemProf section and of the file around it."""

    version: int
    outer_version: int


_WRITTEN_VERSIONS = (2, 3, 4)
# For each clang, the oldest MemProf version that it reads, and the newest form.
_READERS = {
    16: (0, Form(0, 9)),
    17: (0, Form(0, 10)),
    18: (0, Form(0, 11)),
    19: (0, Form(3, 12)),
    20: (2, Form(3, 12)),
    21: (2, Form(4, 12)),
    22: (2, Form(4, 13)),
}
_OLDEST_CLANG = 19


def choose_form(format: str, compiler: str | None, version: int | None) -> Form | None:
    """The newest form that the compiler reads, or else the one that most of them read. None means YAML."""
    if format not in ("indexed", "yaml"):
        raise UsageError(f"a heap profile's format is indexed or yaml, not {format!r}")
    if format == "yaml":
        if compiler or version:
            raise UsageError("YAML has no versions and no compiler reads it; ask for one or the other")
        return None
    if version not in (None, *_WRITTEN_VERSIONS):
        raise UsageError(f"pgokit writes MemProf versions 2, 3 and 4, not {version}")
    clang = _OLDEST_CLANG if compiler is None else clang_version(compiler)
    if clang < _OLDEST_CLANG:
        raise UsageError(
            f"{compiler} reads no heap profile that pgokit writes; optimise with clang {_OLDEST_CLANG} "
            "or later (the dump itself may come from any clang)"
        )
    _, newest = _READERS[min(clang, max(_READERS))]
    if compiler and version and version > newest.version:
        raise UsageError(f"{compiler} cannot read MemProf version {version}; its newest is {newest.version}")
    return Form(version or newest.version, newest.outer_version)


def clangs_that_read(form: Form) -> list[int]:
    return [
        clang
        for clang, (oldest, newest) in _READERS.items()
        if oldest <= form.version <= newest.version and form.outer_version <= newest.outer_version
    ]
