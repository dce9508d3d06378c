"""The job of adding up sample profiles."""

from collections.abc import Callable, Hashable
from dataclasses import dataclass
from typing import Any, NamedTuple

from pgokit.core.source import Progress
from pgokit.sample.merging import Merger
from pgokit.sample.tables import Rows, SampleTables, Trait


class Weighted(NamedTuple):
    rows: Rows
    name: str
    weight: int = 1

    def merged(self) -> SampleTables:
        merger = Merger()
        merger.add(*self)
        return merger.result()


@dataclass(frozen=True)
class ProfileJob:
    """`rows_of` decodes an open Source, or takes a profile in memory."""

    rows_of: Callable[[Any], Rows]

    def read(
        self, item: Any, name: str, weight: int, threads: int | None, progress: Progress | None
    ) -> Weighted:
        return Weighted(self.rows_of(item), name, weight)

    def kind(self, term: Weighted) -> Hashable:
        return term.rows.traits & (Trait.PROBES | Trait.CONTEXTS) if len(term.rows.instances) else None

    def new_sum(self) -> "_ProfileSum":
        return _ProfileSum()


class _ProfileSum:
    def __init__(self) -> None:
        self._merger, self._name = Merger(), ""

    def add(self, term: Weighted) -> None:
        self._merger.add(*term)
        self._name = self._name or term.name

    def total(self) -> Weighted:
        return Weighted(self._merger.partial(), self._name)
