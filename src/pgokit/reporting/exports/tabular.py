"""Tables for spreadsheets and data frames."""

import csv
import io
import re
from collections.abc import Iterator
from functools import cache
from itertools import pairwise
from typing import Any, BinaryIO

import numpy as np

from pgokit.core.columns import I64, group_rows
from pgokit.core.errors import PgokitError
from pgokit.reporting import views
from pgokit.reporting.subject import Columns, Subject, objects, take

_ROWS_PER_BATCH = 1 << 15
_MONTHS = "jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec"
# What a spreadsheet would run as a formula, or read as a number, a date, a truth value or an error.
_NOT_TEXT = re.compile(
    rf"[-=+@'#\s\uff1d\uff0b\uff0d\uff20].*|[\d\s.,:/()%$e+-]*\d[\s.)%]*([ap]m?)?|true|false"
    rf"|\d*[ ./-]?({_MONTHS})(uary|ruary|ch|il|e|y|ust|t|tember|ober|ember)?[ ./-]?\d+"
    rf"|\d+[ ./-]?({_MONTHS})[a-z]*",
    re.IGNORECASE | re.DOTALL,
)


def write_csv(subject: Subject, table: str, stream: BinaryIO) -> None:
    """Text is quoted, and gets an apostrophe in front if a spreadsheet would make something else of it."""
    guard = cache(_as_text)
    # Excel takes a file for UTF-8 only if it begins with a byte order mark.
    texts = [*subject.names, *subject.positions.file]
    encoding = "utf-8" if all(text is None or text.isascii() for text in texts) else "utf-8-sig"
    text = io.TextIOWrapper(stream, encoding, "replace", newline="")
    try:
        writer = csv.writer(text, quoting=csv.QUOTE_NONNUMERIC)
        for number, columns in enumerate(_batches(subject, table)):
            cells = {name: column.tolist() for name, column in columns.items()}
            for name, column in columns.items():
                if name == "stack":
                    cells[name] = [_as_text(" @ ".join(names)) for names in column]
                elif column.dtype == object:
                    cells[name] = map(guard, column)
            if not number:
                writer.writerow(columns)
            writer.writerows(zip(*cells.values(), strict=True))
    finally:
        text.detach()


def _as_text(cell: Any) -> Any:
    return f"'{cell}" if isinstance(cell, str) and _NOT_TEXT.fullmatch(cell) else cell


def require_arrow() -> None:
    try:
        import pyarrow.parquet  # noqa: F401
    except ImportError:
        raise PgokitError("writing Parquet needs pyarrow; install it, or pgokit's extra `parquet`") from None


def write_parquet(subject: Subject, table: str, stream: BinaryIO) -> None:
    import pyarrow as arrow
    from pyarrow import parquet

    valid = cache(lambda text: text and text.encode(errors="replace").decode())

    def array(name: str, column: Any) -> Any:
        if column.dtype != object:
            return arrow.array(column)
        if name == "stack":
            return arrow.array([list(map(valid, names)) for names in column], arrow.list_(arrow.string()))
        return (
            arrow.array(column, arrow.int64())
            if name == "line"
            else arrow.array(map(valid, column), arrow.string())
        )

    parts = (
        arrow.table({name: array(name, column) for name, column in columns.items()})
        for columns in _batches(subject, table)
    )
    first = next(parts)
    with parquet.ParquetWriter(stream, first.schema, compression="zstd") as writer:
        writer.write_table(first)
        for part in parts:
            writer.write_table(part)


def _batches(subject: Subject, table: str) -> Iterator[Columns]:
    """All rows, heaviest first. There is always a first batch, which names the columns."""
    makers = {
        "stacks": views.every_stack,
        "functions": views.functions,
        "lines": views.lines,
        "calls": _each_call,
    }
    view = makers[table](subject)
    rows = view.ranked(subject, next(iter(view.measures)), np.ones(len(view.functions), bool))
    for start in range(0, max(len(rows), 1), _ROWS_PER_BATCH):
        some = rows[start : start + _ROWS_PER_BATCH]
        columns = view.describe(some) | take(view.measures, some)
        yield columns | (_stack_names(subject, some) if table == "stacks" else {})


def _each_call(subject: Subject) -> views.View:
    """A row for each call site and target."""
    stacks, frames = subject.stacks, subject.stacks.frames
    site_of, firsts = group_rows(frames.function, frames.offset, frames.detail)
    calls = stacks.callees(site_of) if stacks.is_heap else views.counted_calls(stacks, site_of)

    def describe(rows: I64) -> Columns:
        callee = calls.callee[rows]
        target = {"target": subject.names[callee], "target_symbol": subject.symbols[callee]}
        return (
            subject.describe_frames(firsts[calls.frame[rows]]) | target | {"inlined": calls.inlined[rows] > 0}
        )

    return views.View(
        {"bytes" if stacks.is_heap else "calls": calls.count}, frames.function[firsts[calls.frame]], describe
    )


def _stack_names(subject: Subject, rows: I64) -> Columns:
    """The functions of each stack, outermost first."""
    paths = subject.stacks.paths[rows]
    names = subject.names[subject.stacks.frames.function[paths.items]].tolist()
    return {"stack": objects(names[start:stop][::-1] for start, stop in pairwise(paths.starts.tolist()))}
