"""Which unit describes which addresses."""

import struct

import numpy as np

from pgokit.binary.copies import few_of_each
from pgokit.binary.dwarf._reader import RANGE, share_out
from pgokit.binary.dwarf.file import DwarfFile
from pgokit.binary.elf import Records, align_up
from pgokit.core.columns import I64, U64


class UnitIndex:
    """Made from .debug_aranges, and from the root entries of the units which that section leaves out."""

    def __init__(self, dwarf: DwarfFile) -> None:
        listed = _read_aranges(dwarf.elf.contents_of(".debug_aranges"))
        parts = [np.empty(0, RANGE)]
        self.dangling = 0
        for numbers, offsets in dwarf.list_units():
            is_listed = np.array([offset in listed for offset in offsets.tolist()])
            for number, offset in zip(numbers[is_listed], offsets[is_listed].tolist(), strict=True):
                listed[offset]["owner"] = number
                parts.append(listed[offset])
            ranges, dangling = dwarf.unit_ranges(numbers[~is_listed])
            parts.append(ranges)
            self.dangling += dangling
        ranges = join_records(parts)
        rows = np.flatnonzero(ranges["start"] < ranges["end"])
        ranges = ranges.take(rows[np.argsort(ranges["start"][rows], kind="stable")])
        self._claimed = _SortedRanges(ranges)
        is_disjoint = np.all(ranges["start"][1:] >= ranges["end"][:-1])
        self._owned = self._claimed if is_disjoint else _SortedRanges(share_out(ranges, dwarf.unit_count))
        self.with_code = _distinct(self._claimed.owner)

    def covering(self, sorted_addresses: U64) -> list[int]:
        """The units that claim one of the addresses. Of many that claim one merged function, only a few."""
        claimed = self._claimed
        rows = claimed.holding(sorted_addresses)[0]
        return _distinct(claimed.owner[rows[few_of_each(claimed.start[rows], claimed.end[rows])]])

    def owners(self, sorted_addresses: U64) -> I64:
        """The one unit in which to look each address up, or -1."""
        rows, firsts, stops = self._owned.holding(sorted_addresses)
        bounds = np.concatenate([[0], np.stack([firsts, stops], axis=1).ravel(), [len(sorted_addresses)]])
        owners = np.full(len(bounds) - 1, -1)
        owners[1::2] = self._owned.owner[rows]
        return np.repeat(owners, np.diff(bounds))


class _SortedRanges:
    def __init__(self, ranges: Records) -> None:
        self.owner: I64 = ranges["owner"].copy()
        self.start, self.end = ranges["start"].copy(), ranges["end"].copy()
        self._reach = np.maximum.accumulate(self.end)

    def holding(self, sorted_addresses: U64) -> tuple[I64, I64, I64]:
        """The ranges that hold any of the addresses: the row of each, and its span of the addresses."""
        near = slice(0, 0)
        if len(sorted_addresses):
            lowest, highest = sorted_addresses[[0, -1]]
            near = slice(self._reach.searchsorted(lowest, "right"), self.start.searchsorted(highest, "right"))
        firsts = sorted_addresses.searchsorted(self.start[near])
        stops = sorted_addresses.searchsorted(self.end[near])
        held = np.flatnonzero(firsts < stops)
        return near.start + held, firsts[held], stops[held]


def join_records(parts: list[Records]) -> Records:
    """As np.concatenate, which copies records a field at a time."""
    return np.concatenate([part.view(np.uint8) for part in parts]).view(parts[0].dtype)


def _distinct(numbers: I64) -> list[int]:
    distinct: list[int] = np.flatnonzero(np.bincount(numbers)).tolist()
    return distinct


def _read_aranges(section: memoryview) -> dict[int, Records]:
    """Ranges by the offset of their unit. The section is only a shortcut, so anything odd ends it."""
    found: dict[int, Records] = {}
    at = 0
    while at + 24 <= len(section):
        is_64_bit = bytes(section[at : at + 4]) == b"\xff\xff\xff\xff"
        header = struct.Struct("<4xQHQBB" if is_64_bit else "<IHIBB")
        length, version, unit, address_size, segment_size = header.unpack_from(section, at)
        first, end = at + align_up(header.size, 16), at + (12 if is_64_bit else 4) + length
        if (version, address_size, segment_size) != (2, 8, 0) or not first <= end <= len(section):
            break
        pairs = np.frombuffer(section[first:end], "<u8", (end - first) // 16 * 2)
        ranges = np.empty(len(pairs) // 2, RANGE)
        ranges["start"], ranges["end"] = pairs[::2], pairs[::2] + pairs[1::2]
        found[unit] = join_records([found[unit], ranges]) if unit in found else ranges
        at = end
    return found
