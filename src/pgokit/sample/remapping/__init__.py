"""Which mangled C++ names mean the same function, under the rules of clang's -fprofile-remapping-file."""

from pgokit.sample.remapping.matching import NameFinder, Remapping, as_remapping, find_equivalents, new_names
from pgokit.sample.remapping.symbols import read_symbols

__all__ = ["NameFinder", "Remapping", "as_remapping", "find_equivalents", "new_names", "read_symbols"]
