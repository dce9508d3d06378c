"""Writes LLVM's YAML form of heap profiles, laid out to the byte as LLVM 22 prints it."""

import re
from collections.abc import Iterable, Iterator
from itertools import islice

from pgokit.core.names import to_bytes, to_text
from pgokit.heap.fields import schema_of
from pgokit.heap.formats.data_access import split_cold
from pgokit.heap.formats.listing import counter_rows, record_sizes, rows_of, spell_stacks
from pgokit.heap.tables import DataAccess, FrameRow, HeapTables

_WRAP_COLUMN = 80
_PLAIN = re.compile(r"[\w^.]([\w^., \t-]*[\w^.,-])?", re.ASCII)
_NOT_A_STRING = re.compile(
    r"null|Null|NULL|true|True|TRUE|false|False|FALSE|\.(nan|NaN|NAN|inf|Inf|INF)"
    r"|0o[0-7]+|0x[0-9a-fA-F]+|(\d+\.?\d*|\.\d+)([eE]-?\d+)?"
)


def yaml_pieces(tables: HeapTables) -> Iterator[bytes]:
    yield b"---\n"
    if len(tables.functions):
        yield b"HeapProfileRecords:\n"
        yield from _records(tables)
    if not tables.data_access.is_empty:
        yield b"DataAccessProfiles:\n"
        yield from (to_bytes(line + "\n") for line in _data_access(tables.data_access))
    elif not len(tables.functions):
        yield b"{}\n"
    yield b"...\n"


def _records(tables: HeapTables) -> Iterator[bytes]:
    frames = [_frame(row).encode() for row in tables.frames.tolist()]
    schema = schema_of(tables.contexts.counters)
    block = "".join(f"          {_key(field.llvm_name)}%d\n" for field in schema).encode()
    context_rows, site_rows = tables.contexts_by_function.items, tables.call_sites_by_function.items
    contexts = zip(
        spell_stacks(tables, frames, tables.contexts.stack[context_rows]),
        counter_rows(tables, [field.name for field in schema], context_rows),
        strict=True,
    )
    sites = zip(
        spell_stacks(tables, frames, tables.call_sites.stack[site_rows]),
        rows_of(tables.call_sites.callees, site_rows),
        strict=True,
    )
    for function, context_count, site_count in record_sizes(tables):
        yield b"  - GUID:            0x%x\n" % function
        if context_count:
            yield b"    AllocSites:\n"
        for stack, counters in islice(contexts, context_count):
            start = b"      - Callstack:\n" if stack else b"      - Callstack:       []\n"
            yield b"".join((start, stack, b"        MemInfoBlock:\n", block % counters))
        if site_count:
            yield b"    CallSites:\n"
        for stack, callees in islice(sites, site_count):
            yield b"      - Frames:\n" + stack if stack else b"      - Frames:          []\n"
            if callees:
                yield _flow(f"        {_key('CalleeGuids')}", "[]", map(hex, callees)).encode() + b"\n"


def _frame(row: FrameRow) -> str:
    function, line_offset, column, is_inline = row
    entries = (
        f"Function: {function:#x}",
        f"LineOffset: {line_offset}",
        f"Column: {column}",
        f"IsInlineFrame: {str(is_inline).lower()}",
    )
    return _flow("          - ", "{}", entries) + "\n"


def _data_access(access: DataAccess) -> Iterator[str]:
    if access.counts:
        yield "  SampledRecords:"
    for key, count in sorted(access.counts.items(), key=lambda item: -item[1]):
        yield f"    - {_key('Hash')}{key}" if isinstance(key, int) else f"    - {_key('Symbol')}{_quote(key)}"
        yield f"      {_key('AccessCount')}{count}"
        if places := access.locations.get(key, ()):
            yield "      Locations:"
        for file, line in places:
            yield f"        - {_key('FileName')}{_quote(file)}"
            yield f"          {_key('Line')}{line}"
    symbols, hashes = split_cold(access)
    if symbols:
        yield "  KnownColdSymbols:"
        yield from (f"    - {_quote(symbol)}" for symbol in symbols)
    if hashes:
        yield _flow(f"  {_key('KnownColdStrHashes')}", "[]", map(str, hashes))


def _key(name: str) -> str:
    return f"{name + ':':16} "


def _flow(before: str, brackets: str, entries: Iterable[str]) -> str:
    """A list or mapping on one line, which breaks only once it is already too long."""
    lines = [f"{before}{brackets[0]} "]
    for index, entry in enumerate(entries):
        if index:
            lines[-1] += ", "
        if len(lines[-1]) > _WRAP_COLUMN:
            lines.append(" " * (len(before) + 2))
        lines[-1] += entry
    return "\n".join(lines) + f" {brackets[1]}"


def _quote(name: bytes) -> str:
    text = to_text(name)
    if _PLAIN.fullmatch(text) and not _NOT_A_STRING.fullmatch(text):
        return text
    if text.isascii() and text.isprintable():
        return "'" + text.replace("'", "''") + "'"
    return '"' + "".join(map(_escape, name.decode("utf-8", "replace"))) + '"'


def _escape(character: str) -> str:
    if character in '"\\':
        return "\\" + character
    return character if character.isprintable() else f"\\U{ord(character):08X}"
