"""Finding a name among others that may spell it differently."""

import threading
from collections.abc import Iterable, Sequence

import numpy as np

from pgokit.core.columns import I64, Bool, find_sorted
from pgokit.core.errors import UsageError, warn
from pgokit.core.names import canonical_name, to_bytes, to_text
from pgokit.core.source import StrPath
from pgokit.sample.remapping.machine import itanium_machine
from pgokit.sample.remapping.rules import forest_with, read_rules


class Remapping:
    """The rules of a file for clang's `-fprofile-remapping-file`, which say what was renamed.

    Raises:
        InputError: The file cannot be read, or has a rule that clang would refuse.
    """

    def __init__(self, path: StrPath) -> None:
        self._rules = read_rules(path)
        forest_with(self._rules)  # Checks the manglings now, not at the first lookup.

    def __repr__(self) -> str:
        return f"<Remapping of {len(self._rules)} rules>"

    def equivalent(self, first: str, second: str) -> bool:
        """Whether the two symbols name the same function."""
        return bool(self.match([first], [second]))

    def match(self, old_names: Iterable[str], new_names: Iterable[str]) -> dict[str, str]:
        """Maps each old name to itself if it is among the new, or else to its first equivalent there.

        Old names with neither are left out.
        """
        if isinstance(old_names, str) or isinstance(new_names, str):
            raise UsageError("match takes two lists of names, not a string")
        old, new = list(old_names), list(new_names)
        places = find_equivalents(self, list(map(to_bytes, old)), list(map(to_bytes, new)))
        return {name: new[place] for name, place in zip(old, places.tolist(), strict=True) if place >= 0}


def as_remapping(rules: Remapping | StrPath) -> Remapping:
    return rules if isinstance(rules, Remapping) else Remapping(rules)


class NameFinder:
    """An index of known names, by spelling and by meaning."""

    def __init__(self, remapping: Remapping, known: Sequence[bytes]) -> None:
        self._forest = forest_with(remapping._rules)
        self._lock = threading.Lock()
        self._spellings = dict(zip(reversed(known), reversed(range(len(known))), strict=True))
        nodes, _ = self._parse(known)
        parsed = np.flatnonzero(nodes >= 0)
        self._nodes, firsts, self._sharers = np.unique(nodes[parsed], return_index=True, return_counts=True)
        self._firsts = parsed[firsts]

    def find(self, wanted: Sequence[bytes]) -> I64:
        """Each name's index among the known: of its own spelling, else of its first equivalent, else -1."""
        return self.search(wanted)[0]

    def search(self, wanted: Sequence[bytes]) -> tuple[I64, Bool, Bool]:
        """What `find` gives; which names had several equivalents; which had none, though a rule applies."""
        places = np.array([self._spellings.get(name, -1) for name in wanted], np.int64)
        ambiguous, stranded = np.zeros((2, len(wanted)), np.bool_)
        absent = np.flatnonzero(places < 0)
        nodes, met_rule = self._parse([wanted[index] for index in absent.tolist()])
        groups = find_sorted(self._nodes, nodes)
        found = groups >= 0
        places[absent[found]] = self._firsts[groups[found]]
        ambiguous[absent[found]] = self._sharers[groups[found]] > 1
        stranded[absent] = met_rule & ~found
        return places, ambiguous, stranded

    def _parse(self, names: Sequence[bytes]) -> tuple[I64, Bool]:
        with self._lock:
            return self._forest.parse(names, itanium_machine().rules["symbol"])


def find_equivalents(remapping: Remapping, wanted: Sequence[bytes], known: Sequence[bytes]) -> I64:
    return NameFinder(remapping, known).find(wanted)


def new_names(remapping: Remapping, names: Sequence[bytes], symbols: Iterable[bytes]) -> dict[bytes, bytes]:
    """How to rename a profile's names so that they are spelled as in a binary with these symbols."""
    targets = list(dict.fromkeys(name for symbol in symbols for name in (canonical_name(symbol), symbol)))
    places, ambiguous, stranded = NameFinder(remapping, targets).search(names)
    _report(names, ambiguous, "match several symbols, and took the first")
    _report(names, stranded, "come under a rule but match no symbol, and keep their spelling")
    pairs = zip(names, places.tolist(), strict=True)
    return {name: targets[place] for name, place in pairs if place >= 0 and targets[place] != name}


def _report(names: Sequence[bytes], affected: Bool, outcome: str) -> None:
    if affected.any():
        example = to_text(names[int(affected.argmax())])
        warn(f"{affected.sum()} of {len(names)} names {outcome} (such as {example})")
