"""What `llvm-profdata show --memory` prints besides YAML: its summary, and its listing of a raw file."""

from collections.abc import Iterator, Sequence
from itertools import islice

from pgokit.heap.fields import FIELDS
from pgokit.heap.formats.data_access import split_cold
from pgokit.heap.formats.listing import counter_rows, record_sizes, rows_of, spell_stacks
from pgokit.heap.formats.raw import HeapSegment
from pgokit.heap.summary import ContextSummary
from pgokit.heap.tables import DataAccess, FrameRow, HeapTables

_SUMMARY_LABELS = (
    "Total contexts",
    "Total cold contexts",
    "Total hot contexts",
    "Maximum cold context total size",
    "Maximum warm context total size",
    "Maximum hot context total size",
)
_BLOCK = ("      MemInfoBlock:\n" + "".join(f"        {field.llvm_name}: %d\n" for field in FIELDS)).encode()


def summary_comment(summary: ContextSummary, access: DataAccess) -> bytes:
    counts = dict(zip(_SUMMARY_LABELS, summary, strict=True))
    if not access.is_empty:
        symbols, literals = split_cold(access)
        counts["Num hot symbols and string literals"] = len(access.counts)
        counts["Num known cold symbols"] = len(symbols)
        counts["Num known cold string literals"] = len(literals)
    lines = "".join(f"#   {label}: {count}\n" for label, count in counts.items())
    return f"---\n# MemProfSummary:\n{lines}".encode()


def raw_listing(tables: HeapTables, version: int, segments: Sequence[HeapSegment]) -> Iterator[bytes]:
    """The tables must have every field, and one context for each stack id."""
    listings = tables.contexts_by_function.lengths
    yield (
        f"MemprofProfile:\n  Summary:\n    Version: {version}\n    NumSegments: {len(segments)}\n"
        f"    NumMibInfo: {listings.sum()}\n    NumAllocFunctions: {(listings > 0).sum()}\n"
        f"    NumStackOffsets: {len(tables.contexts)}\n  Segments:\n"
    ).encode()
    for segment in segments:
        yield (
            f"  -\n    BuildId: {segment.build_id.hex() or '<None>'}\n    Start: 0x{segment.start:X}\n"
            f"    End: 0x{segment.end:X}\n    Offset: 0x{segment.offset:X}\n"
        ).encode()
    yield b"  Records:\n"
    yield from _records(tables)


def _records(tables: HeapTables) -> Iterator[bytes]:
    frames = [_frame(row, tables.names.get(row[0], b"<None>")) for row in tables.frames.tolist()]
    context_rows, site_rows = tables.contexts_by_function.items, tables.call_sites_by_function.items
    contexts = zip(
        spell_stacks(tables, frames, tables.contexts.stack[context_rows]),
        counter_rows(tables, [field.name for field in FIELDS], context_rows),
        rows_of(tables.contexts.histograms, context_rows),
        strict=True,
    )
    sites = spell_stacks(tables, [b"    -\n" + text for text in frames], tables.call_sites.stack[site_rows])
    for function, context_count, site_count in record_sizes(tables):
        yield b"  -\n    FunctionGUID: %d\n" % function
        if context_count:
            yield b"    AllocSites:\n"
        for stack, counters, histogram in islice(contexts, context_count):
            yield b"".join((b"    -\n      Callstack:\n", stack, _BLOCK % counters))
            if histogram:
                yield f"        AccessHistogramValues: {' '.join(map(str, histogram))}\n".encode()
        if site_count:
            yield b"    CallSites:\n"
        yield from islice(sites, site_count)


def _frame(row: FrameRow, name: bytes) -> bytes:
    function, line_offset, column, is_inline = row
    return (
        b"      -\n        Function: %d\n        SymbolName: %s\n"
        b"        LineOffset: %d\n        Column: %d\n        Inline: %d\n"
    ) % (function, name, line_offset, column, is_inline)
