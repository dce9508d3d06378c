"""The forms that people read: the text format, and LLVM's listing and JSON."""

import re
from collections.abc import Iterator
from itertools import pairwise

from pgokit.core.columns import I64
from pgokit.sample.formats import _encoding
from pgokit.sample.formats.ordering import batches, calls_by_count, chunks, hottest_first
from pgokit.sample.tables import SampleTables, Trait

_JSON_ESCAPES = {b'"': b'\\"', b"\\": b"\\\\", b"\t": b"\\t", b"\n": b"\\n", b"\r": b"\\r"}


def text_chunks(tables: SampleTables, *, mark_flat: bool = False) -> Iterator[bytes]:
    with_checksums = Trait.PROBES in tables.traits
    encoder = _encoding.Text(tables, calls_by_count(tables), tables.spellings, with_checksums, mark_flat)
    return chunks(encoder, hottest_first(tables))


def listing_chunks(tables: SampleTables, roots: I64) -> Iterator[bytes]:
    """What `llvm-profdata show` prints for these functions."""
    return chunks(_encoding.Listing(tables, calls_by_count(tables), tables.spellings), roots)


def json_chunks(tables: SampleTables) -> Iterator[bytes]:
    quoted = [_quoted(name) for name in tables.spellings]
    yield b"["
    yield from chunks(_encoding.Json(tables, calls_by_count(tables), quoted), hottest_first(tables))
    yield b"\n]\n" if len(tables.instances) else b"]\n"


def labels(tables: SampleTables, roots: I64) -> list[bytes]:
    """Each function's name, or its context as in `main:3 @ foo`."""
    return [
        data[start:stop]
        for data, starts in batches(_encoding.Labels(tables, tables.spellings), roots)
        for start, stop in pairwise([*starts, len(data)])
    ]


def _quoted(name: bytes) -> bytes:
    def escape(match: re.Match[bytes]) -> bytes:
        return _JSON_ESCAPES.get(match[0]) or b"\\u%04x" % ord(match[0])

    return b'"%s"' % re.sub(rb'["\\\x00-\x1f]', escape, name.decode(errors="replace").encode())
