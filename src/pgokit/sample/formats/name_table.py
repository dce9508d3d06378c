"""The name tables of the binary formats."""

from collections.abc import Sequence
from typing import overload

import numpy as np

from pgokit.core.columns import I64
from pgokit.sample.formats import _decoding, sections
from pgokit.sample.tables import Name


class PackedNames(Sequence[Name]):
    """NUL-terminated names, each cut from the file only when it is asked for."""

    def __init__(self, data: memoryview, starts: I64) -> None:
        self._data, self._starts = data, starts
        self.lengths = np.diff(starts) - 1

    def __len__(self) -> int:
        return len(self.lengths)

    @overload
    def __getitem__(self, index: int) -> bytes: ...
    @overload
    def __getitem__(self, index: slice) -> list[bytes]: ...
    def __getitem__(self, index: int | slice) -> bytes | list[bytes]:
        if isinstance(index, slice):
            return self.unpacked()[index]
        return bytes(self._data[self._starts[index] : self._starts[index + 1] - 1])

    def unpacked(self) -> list[bytes]:
        return bytes(self._data[self._starts[0] : self._starts[-1]]).split(b"\0")[:-1]


def read_names(data: memoryview, at: int, flags: int, *, lazily: bool) -> tuple[Sequence[Name], int]:
    """Reads a table of strings or, as the section's flags say, of MD5s. Also returns where it ends."""
    (count,), at = read_integers(data, at, 1)
    if flags & sections.FIXED_LENGTH_MD5:
        if 8 * count > len(data) - at:
            raise _decoding.Malformed(f"there is no room for the {count:,} MD5s that it counts", at)
        return np.frombuffer(data, "<u8", count, at).tolist(), at + 8 * count
    if flags & sections.MD5:
        return read_integers(data, at, count)
    starts = _decoding.string_starts(data, at, count)
    names = PackedNames(data, starts)
    return names if lazily else names.unpacked(), int(starts[-1])


def read_integers(data: memoryview, at: int, count: int) -> tuple[list[int], int]:
    """Reads LEB128 numbers. Also returns where they end."""
    # The data runs out before any count that is cut down here.
    numbers, at = _decoding.read_numbers(data, at, min(count, len(data) + 1))
    return numbers.tolist(), at
