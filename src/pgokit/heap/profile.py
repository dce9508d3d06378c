"""The public face of a heap profile."""

from collections.abc import Iterable, Iterator
from functools import cached_property
from typing import TYPE_CHECKING, Literal, Self

import numpy as np

from pgokit.core.source import StrPath
from pgokit.heap import writing
from pgokit.heap.forms import choose_form
from pgokit.heap.summary import exact_sum
from pgokit.heap.tables import FrameRow, HeapTables
from pgokit.heap.verdicts import HeapThresholds

if TYPE_CHECKING:
    from pgokit.heap.formats.indexed_reader import IndexedFile
    from pgokit.heap.records import HeapContext, HeapFrame, HeapRecord, Views


class HeapProfile:
    """A MemProf profile: one record for each function, found by linkage name or GUID.

    `pgokit.read`, `pgokit.generate` and `pgokit.merge` return one, and `HeapProfile(records)` builds one.
    Iterating gives the records. Looking one up in an indexed file decodes only that record.
    """

    def __init__(self, records: "Iterable[HeapRecord]" = ()) -> None:
        from pgokit.heap.records import tabulate

        self._store: HeapTables | IndexedFile = tabulate(records)

    @classmethod
    def _of(cls, store: "HeapTables | IndexedFile") -> Self:
        profile = cls.__new__(cls)
        profile._store = store
        return profile

    @property
    def _tables(self) -> HeapTables:
        if not isinstance(self._store, HeapTables):
            self._store = self._store.tables()
        return self._store

    @cached_property
    def _views(self) -> "Views":
        from pgokit.heap.records import Views

        return Views(self._tables, {})

    @cached_property
    def _frames_made(self) -> "dict[FrameRow, HeapFrame]":
        """Shared by the records that are decoded one at a time."""
        return {}

    @cached_property
    def _rows(self) -> dict[int, int]:
        return {guid: row for row, guid in enumerate(self._tables.functions.tolist())}

    def __len__(self) -> int:
        return len(self._store.functions) if isinstance(self._store, HeapTables) else self._store.record_count

    def __contains__(self, function: str | int) -> bool:
        from pgokit.heap.records import guid_of

        guid = guid_of(function)
        return guid in self._rows if isinstance(self._store, HeapTables) else self._store.holds(guid)

    def __getitem__(self, function: str | int) -> "HeapRecord":
        from pgokit.heap.records import Views, guid_of

        if function not in self:
            raise KeyError(function)
        if isinstance(self._store, HeapTables):
            return self._views.record(self._rows[guid_of(function)])
        return Views(self._store.record(guid_of(function)), self._frames_made).record(0)

    def __iter__(self) -> "Iterator[HeapRecord]":
        store = self._store
        guids = store.functions if isinstance(store, HeapTables) else store.functions()
        return map(self.__getitem__, guids.tolist())

    def __repr__(self) -> str:
        return f"<HeapProfile of {len(self):,} functions>"

    def __getstate__(self) -> dict[str, HeapTables]:
        return {"_store": self._tables}

    def contexts(self) -> "Iterator[HeapContext]":
        """Every allocation context once. Records repeat one whose allocation was inlined."""
        return self._views.contexts(np.arange(len(self._tables.contexts)))

    @property
    def total_allocations(self) -> int:
        return exact_sum(self._tables.contexts.counters["alloc_count"])

    @property
    def total_bytes(self) -> int:
        return exact_sum(self._tables.contexts.counters["total_size"])

    def write(
        self,
        path: StrPath,
        *,
        format: Literal["indexed", "yaml"] = "indexed",
        compiler: str | None = None,
        version: int | None = None,
        thresholds: HeapThresholds | None = None,
    ) -> None:
        """Writes the profile, by default in a form that clang 19 and later all read.

        Args:
            compiler: Such as "clang-22", for the newest form that it reads.
            version: The MemProf version, from 2 to 4.
            thresholds: For the counts of cold and hot contexts in the summary of version 4.
        """
        if form := choose_form(format, compiler, version):
            writing.write_indexed_file(self._tables, path, form, thresholds)
        else:
            writing.write_yaml_file(self._tables, path)
