"""Reading many strings from a large table without holding all of it in memory."""

from collections.abc import Callable, Iterator

import numpy as np

from pgokit.binary import _scan
from pgokit.core.columns import I64, U64, Integers

_WINDOW_BITS = 22


def windows(offsets: Integers, release_pages: Callable[[], None]) -> Iterator[tuple[I64, U64]]:
    """Groups offsets by the few megabytes that they fall in. Yields each group's indexes and offsets."""
    wanted = np.ascontiguousarray(offsets, np.uint64)
    window = (wanted >> _WINDOW_BITS).astype(np.uint16)
    order = np.argsort(window, kind="stable")
    for group in np.split(order, np.flatnonzero(np.diff(window[order])) + 1):
        yield group, wanted[group]
        if len(group) > 8:
            release_pages()


def read_strings(table: memoryview, offsets: Integers, release_pages: Callable[[], None]) -> list[bytes]:
    """The NUL-terminated strings at the offsets."""
    if len(table) >> _WINDOW_BITS == 0:
        return _scan.strings_at(table, np.ascontiguousarray(offsets, np.uint64))
    strings = np.empty(len(offsets), object)
    for indexes, group in windows(offsets, release_pages):
        strings[indexes] = _scan.strings_at(table, group)
    return list(strings)
