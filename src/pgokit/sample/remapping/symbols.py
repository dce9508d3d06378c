"""Lists of a binary's symbols."""

from pgokit.core.errors import InputError
from pgokit.core.source import StrPath
from pgokit.core.text import significant_lines


def read_symbols(path: StrPath) -> list[bytes]:
    """Reads one name a line, or what `nm` prints. Symbol versions (`@@GLIBC_2.2.5`) are left off."""
    lines = significant_lines(path)
    for number, line in lines:
        if line.endswith((b")", b") const")):
            raise InputError(path, "the names are demangled", line=number, hint="run nm without -C")
    return [line.split()[-1].partition(b"@")[0] for _, line in lines]
