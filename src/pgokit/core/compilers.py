"""How users name the compiler that must read a profile."""

import re

from pgokit.core.errors import UsageError


def clang_version(compiler: str) -> int:
    """The major version in a name such as clang-19, clang++-19 or clang-19.1.7."""
    if not (match := re.fullmatch(r"clang(?:\+\+)?-?([0-9]{1,3})(\.[0-9]+)*", compiler)):
        raise UsageError(f"name the compiler with its version, as in clang-19, not {compiler!r}")
    return int(match[1])
