"""The name tables of the binary formats."""

from collections.abc import Sequence

import numpy as np

from pgokit.sample.formats import _decoding, sections
from pgokit.sample.names import DigestNames, PackedNames
from pgokit.sample.tables import Name


def read_names(data: memoryview, at: int, flags: int) -> tuple[Sequence[Name], int]:
    """Reads a table of strings or, as the section's flags say, of MD5s. Also returns where it ends."""
    (count,), at = read_integers(data, at, 1)
    if flags & sections.FIXED_LENGTH_MD5:
        if 8 * count > len(data) - at:
            raise _decoding.Malformed(f"there is no room for the {count:,} MD5s that it counts", at)
        return DigestNames(np.frombuffer(data, "<u8", count, at)), at + 8 * count
    if flags & sections.MD5:
        digests, at = _decoding.read_numbers(data, at, min(count, len(data) + 1))
        return DigestNames(digests), at
    starts = _decoding.string_starts(data, at, count)
    return PackedNames(data, starts), int(starts[-1])


def read_integers(data: memoryview, at: int, count: int) -> tuple[list[int], int]:
    """Reads LEB128 numbers. Also returns where they end."""
    # The data runs out before any count that is cut down here.
    numbers, at = _decoding.read_numbers(data, at, min(count, len(data) + 1))
    return numbers.tolist(), at
