"""Reads the text that `perf script` prints."""

import codecs
import itertools
import re
import threading
from collections.abc import Callable

from pgokit.core.errors import InputError
from pgokit.core.names import to_text
from pgokit.core.source import Source
from pgokit.recording._raw import RawSamples
from pgokit.recording._script import PADDING, ScriptDecoder, find_sample_start
from pgokit.recording.changes import Change, Command, Fork, Mapping
from pgokit.recording.events import Event
from pgokit.recording.pieces import Piece, read_at

# Small enough to stay in a core's cache between reading and decoding.
PIECE_SIZE = 1 << 20
_FIRST_OVERLAP = 1 << 13
_LONGEST_SAMPLE = 1 << 24

_ID = rb"(-?\d{1,9})"
_HEX = rb"(?:0x)?([0-9a-fA-F]{1,16})"
_MAPPING = re.compile(
    rb"PERF_RECORD_MMAP2? +%b/-?\d+: +\[%b\(%b\) +@ +%b(?: +<((?:[0-9a-f]{2})*)>| [^]]*)?\]: +([-a-z]+) +(.*)"
    % (_ID, _HEX, _HEX, _HEX)
)
_FORK = re.compile(rb"PERF_RECORD_FORK\(%b:%b\):\(%b:" % (_ID, _ID, _ID))
_COMMAND = re.compile(rb"PERF_RECORD_COMM( exec)?: (.*):%b/%b" % (_ID, _ID))
_LOST = re.compile(rb"PERF_RECORD_LOST\w*:? .*?lost(?: samples)?[ :]+(\d{1,20})")


class Script:
    """A `Recording` in text. Its samples and changes are timed by their place, since perf has sorted them."""

    format = "perf script text"
    is_complete = False
    lost = 0
    damage = undecoded = ""

    def __init__(self, source: Source) -> None:
        self.size = source.size
        self.events: list[Event] | None = None
        self.changes: list[Change] = []
        self._source = source
        self._numbers = itertools.count()
        self._claiming = threading.Lock()
        self._carried = b""

    def decoder(self, raw: RawSamples) -> Callable[[], Piece | None]:
        decoder, window = ScriptDecoder(raw), _Window(self._source.name)
        claim = self._claim_from_stream if self._source.descriptor is None else self._claim_from_file

        def decode_next() -> Piece | None:
            number, start, stop = claim(window)
            if not window.filled:
                return None
            if number == 0 and window.text.startswith(codecs.BOM_UTF8):
                start = len(codecs.BOM_UTF8)
            first_time = (number + 1) << 32
            records = decoder.decode(window.text, start, stop, first_time)
            piece = Piece(
                number,
                stop - start,
                lines=decoder.lines,
                unreadable=decoder.unreadable_lines,
                broken=decoder.broken_lines,
                first_bad_line=decoder.first_bad_line,
            )
            for at in records:
                record = bytes(window.text[at : window.text.index(b"\n", at)]).rstrip()
                if not _add_record(piece, record, first_time + at):
                    line = window.text.count(b"\n", start, at) + 1 if not piece.unreadable else piece.lines
                    piece.first_bad_line = min(piece.first_bad_line or line, line)
                    piece.unreadable += 1
            return piece

        return decode_next

    def _claim_from_file(self, window: "_Window") -> tuple[int, int, int]:
        """Neighbouring pieces agree on their border without talking, as both look from the same byte."""
        with self._claiming:
            number = next(self._numbers)
        name, descriptor = self._source.name, self._source.descriptor
        assert descriptor is not None
        window.reset(b"", lambda free: read_at(name, descriptor, free, number * PIECE_SIZE + window.filled))
        stop = window.border_after(PIECE_SIZE)
        return number, min(window.border_after(0), stop) if number else 0, stop

    def _claim_from_stream(self, window: "_Window") -> tuple[int, int, int]:
        with self._claiming:
            window.reset(self._carried, self._source.readinto)
            stop = window.border_after(PIECE_SIZE)
            self._carried = bytes(window.text[stop : window.filled])
            return next(self._numbers), 0, stop


class _Window:
    """One thread's buffer, which reads on until it holds a border between two samples."""

    def __init__(self, name: str) -> None:
        self.text = bytearray(PIECE_SIZE + _FIRST_OVERLAP + 1 + PADDING)
        self.filled = 0
        self._name = name

    def reset(self, first: bytes, read_more: Callable[[memoryview], int]) -> None:
        self._make_room(len(first))
        self.text[: len(first)] = first
        self.filled, self._read_more, self._is_at_end = len(first), read_more, False

    def border_after(self, place: int) -> int:
        overlap = _FIRST_OVERLAP
        while overlap <= _LONGEST_SAMPLE:
            self._fill(place + overlap)
            whole_lines = self.text.rfind(b"\n", 0, self.filled) + 1
            border = find_sample_start(self.text, place, whole_lines) if place < whole_lines else -1
            if border >= 0 or self._is_at_end:
                return border if border >= 0 else self.filled
            overlap *= 2
        raise InputError(self._name, "has a line or sample of over 16 MiB, so it is not perf script text")

    def _fill(self, size: int) -> None:
        if self._is_at_end or size <= self.filled:
            return
        self._make_room(size)
        self.filled += self._read_more(memoryview(self.text)[self.filled : size])
        self._is_at_end = self.filled < size
        if self._is_at_end and self.filled and self.text[self.filled - 1] != ord("\n"):
            self.text[self.filled] = ord("\n")
            self.filled += 1

    def _make_room(self, size: int) -> None:
        if (missing := size + 1 + PADDING - len(self.text)) > 0:
            self.text = self.text + bytes(missing)


def _add_record(piece: Piece, record: bytes, time: int) -> bool:
    """Returns False for a mapping that cannot be read. Records of no use here are passed over."""
    if found := _MAPPING.match(record):
        pid, start, size, offset, build_id, protection, path = found.groups(b"")
        place = int(start, 16), int(size, 16), int(offset, 16)
        identity = to_text(path), bytes.fromhex(build_id.decode())
        piece.changes.append(Mapping(time, int(pid), *place, *identity, b"x" in protection))
    elif found := _FORK.match(record):
        piece.changes.append(Fork(time, *map(int, found.groups())))
    elif found := _COMMAND.match(record):
        piece.changes.append(Command(time, int(found[3]), int(found[4]), to_text(found[2]), bool(found[1])))
    elif found := _LOST.match(record):
        piece.lost += int(found[1])
    return bool(found) or not record.startswith(b"PERF_RECORD_MMAP")
