"""The heaviest rows of a view."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from pgokit.core.columns import Bool
from pgokit.core.errors import UsageError
from pgokit.heap.summary import exact_sum
from pgokit.heap.verdicts import Verdict
from pgokit.reporting.stacks import Stacks
from pgokit.reporting.subject import Subject, as_rows
from pgokit.reporting.views import VIEWS, View


@dataclass(frozen=True, kw_only=True)
class Ranking:
    """The result of `top`.

    Attributes:
        unit: "samples" or "bytes".
        total: The whole profile's, whatever was filtered out.
        verdicts: A heap profile's bytes that are "cold", "not cold" and "hot".
        found: How many rows there were before the limit.
        rows: Plain dictionaries, whose keys depend on the view.
    """

    view: str
    by: str
    unit: str
    total: int
    verdicts: dict[str, int]
    found: int
    rows: list[dict[str, Any]] = field(repr=False)


def rank(
    subject: Subject,
    view: str | None,
    by: str | None,
    match: str | None,
    exclude: str | None,
    limit: int | None,
) -> Ranking:
    stacks = subject.stacks
    view = view or ("contexts" if stacks.is_heap else "functions")
    if view not in VIEWS:
        raise UsageError(f"there is no view {view!r}; use {choices(VIEWS)}")
    table = VIEWS[view](subject)
    by = (by or next(iter(table.measures))).replace("-", "_")
    if by not in table.measures:
        kind = "heap" if stacks.is_heap else "sample"
        raise UsageError(
            f"the {view} of a {kind} profile are ranked by {choices(table.measures)}, not by {by}"
        )
    chosen = table.measures[by] > 0
    if view == "mixed" or by == "lifetime":
        chosen = table.measures["bytes"] > 0
    if match is not None:
        chosen &= _involving(table, subject.matching(match))
    if exclude is not None:
        chosen &= ~_involving(table, subject.matching(exclude))
    return Ranking(
        view=view,
        by=by,
        unit=stacks.unit,
        total=stacks.total,
        verdicts=bytes_by_verdict(stacks),
        found=int(np.count_nonzero(chosen)),
        rows=as_rows(table.columns(table.ranked(subject, by, chosen, limit))),
    )


def bytes_by_verdict(stacks: Stacks) -> dict[str, int]:
    verdicts = (Verdict.COLD, Verdict.NOT_COLD, Verdict.HOT) if stacks.is_heap else ()
    return {verdict.label: exact_sum(stacks.weight[stacks.verdicts == verdict]) for verdict in verdicts}


def choices(names: Iterable[str]) -> str:
    *others, last = (name.replace("_", "-") for name in names)
    return f"{', '.join(others)} or {last}" if others else last


def _involving(table: View, functions: Bool) -> Bool:
    return table.involving(functions) if table.involving else functions[table.functions]
