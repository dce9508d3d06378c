"""Lists of a binary's symbols."""

from pgokit.core.errors import InputError
from pgokit.core.source import StrPath
from pgokit.sample.remapping.rules import read_lines


def read_symbols(path: StrPath) -> list[bytes]:
    """Reads one name a line, or what `nm` prints. Symbol versions (`@@GLIBC_2.2.5`) are left off."""
    name, lines = read_lines(path)
    for number, words in lines:
        if words[-1].endswith(b")"):
            raise InputError(name, "the names are demangled", line=number, hint="run nm without -C")
    return [words[-1].partition(b"@")[0] for _, words in lines]
