"""What the page shows, as plain data, cut down to what a browser opens at once."""

from typing import Any

import numpy as np

from pgokit.core.columns import I64, Bool
from pgokit.heap.summary import exact_sum
from pgokit.heap.verdicts import Verdict
from pgokit.reporting import views
from pgokit.reporting.comparing import Pair, compare
from pgokit.reporting.listing import list_lines
from pgokit.reporting.naming import is_library, shorten
from pgokit.reporting.page.flame import Flame, build_flame
from pgokit.reporting.ranking import bytes_by_verdict
from pgokit.reporting.sources import Sources
from pgokit.reporting.subject import Objects, Row, Subject, as_rows
from pgokit.sample.tables import Trait

_MOST_FUNCTIONS = 5_000
_MOST_ROWS = 500
_MOST_LISTINGS = 300
_MOST_LINES = 40_000
_LONGEST_TEXT = 1_000
_CALLERS_SHOWN = 3


class Content:
    """Names are stored once, and referred to by number."""

    def __init__(self, subject: Subject, base: Subject | None, sources: Sources) -> None:
        self.notes: list[str] = []
        self._subject, self._stacks = subject, subject.stacks
        self._numbers: dict[str, int] = {}
        self._cut_texts: set[str] = set()
        self.data: dict[str, Any] = {
            "title": subject.name,
            "unit": self._stacks.unit,
            "total": self._stacks.total,
            "facts": self._facts(),
            "verdicts": bytes_by_verdict(self._stacks),
            "hasContexts": not self._stacks.samples or Trait.CONTEXTS in self._stacks.samples.traits,
            "flames": {"callers": self._flame(from_leaf=False), "callees": self._flame(from_leaf=True)},
            "tables": self._tables(),
            "listings": self._listings(sources),
            "diff": base and self._diff(Pair(base, subject)),
        }
        self.data["names"] = [self._cut(name) for name in self._numbers]
        self.data["shortNames"] = [shorten(name)[:_LONGEST_TEXT] for name in self._numbers]
        if self._cut_texts:
            self.notes.append(
                f"{len(self._cut_texts):,} names and lines are cut at {_LONGEST_TEXT:,} characters."
            )
        self.data["notes"] = self.notes

    def _facts(self) -> dict[str, object]:
        stacks = self._stacks
        facts: dict[str, object] = {"functions": len(np.unique(stacks.frames.function))}
        if stacks.samples is None:
            facts |= {"allocations": exact_sum(stacks.measures["count"]), "contexts": len(stacks.paths)}
        else:
            facts["keyed by"] = "pseudo probes" if stacks.by_probes else "lines"
            if Trait.CONTEXTS in stacks.samples.traits:
                facts["contexts"] = len(stacks.samples.roots)
        if self._subject.programs:
            facts["binary"] = ", ".join(program.path.rpartition("/")[2] for program in self._subject.programs)
        return facts

    def _flame(self, *, from_leaf: bool) -> dict[str, object]:
        stacks = self._stacks
        measures = {"weight": stacks.weight}
        if stacks.is_heap:
            hot = stacks.weight * (stacks.verdicts == Verdict.HOT)
            measures |= {"cold": stacks.measures["cold_bytes"], "hot": hot}
        flame = build_flame(
            stacks.paths, stacks.frames.function, measures, {"weight": 1.0}, from_leaf=from_leaf
        )
        self._note_folding(
            "The inverted flame graph" if from_leaf else "The flame graph", flame, stacks.total
        )
        return self._plain(flame, self._subject.names, leaving_out="weight")

    def _plain(self, flame: Flame, names: Objects, leaving_out: str = "") -> dict[str, object]:
        functions, which = np.unique(flame.function, return_inverse=True)
        numbers = np.array([self._number(name) for name in names[functions]], np.int64)
        columns = {
            "parent": flame.parent,
            "name": numbers[which],
            "width": flame.width,
            "own": flame.own,
            **flame.sums,
        }
        return {name: column.tolist() for name, column in columns.items() if name != leaving_out}

    def _note_folding(self, graph: str, flame: Flame, whole: float) -> None:
        if flame.folded:
            share = np.format_float_positional(
                100 * flame.folded_width / whole, 2, fractional=False, trim="-"
            )
            self.notes.append(
                f"{graph} folds {flame.folded:,} of its {flame.folded + len(flame.parent):,} boxes into the "
                f"hatched ones. None of them is wider than {share}% of the whole."
            )

    def _tables(self) -> dict[str, list[Row]]:
        tables = {"functions": self._table("functions", views.functions(self._subject), _MOST_FUNCTIONS)}
        if self._stacks.is_heap:
            tables["contexts"] = self._table("contexts", views.contexts(self._subject), _MOST_ROWS)
            tables["mixed"] = self._table("mixed sites", views.mixed(self._subject), _MOST_ROWS)
        else:
            tables["lines"] = self._table("lines", views.lines(self._subject), _MOST_ROWS)
        return tables

    def _table(self, noun: str, view: views.View, limit: int) -> list[Row]:
        """Keeps the top by each measure, so that the first rows are right however the table is sorted."""
        weighed = view.measures["inclusive" if "inclusive" in view.measures else "bytes"] > 0
        rows = self._heaviest(view, weighed, limit)
        if len(rows) < (found := np.count_nonzero(weighed)):
            self.notes.append(
                f"The table of {noun} has {len(rows):,} of {found:,}: the greatest by each column."
            )
        listed = as_rows(view.columns(rows))
        for row in listed:
            callers = [frame for frame in row.pop("callers", ()) if not is_library(frame["symbol"])]
            row["from"] = [self._number(frame["function"]) for frame in callers[:_CALLERS_SHOWN]]
            row |= {
                "function": self._number(row["function"]),
                "file": row["file"] and row["file"].rpartition("/")[2],
            }
            del row["symbol"]
            row.pop("examples", None)
        return listed

    def _heaviest(self, view: views.View, chosen: Bool, limit: int) -> I64:
        each = limit if np.count_nonzero(chosen) <= limit else limit // 2
        return np.unique(
            np.concatenate([view.ranked(self._subject, by, chosen, each) for by in view.measures])
        )

    def _listings(self, sources: Sources) -> list[Row]:
        subject, view = self._subject, views.functions(self._subject)
        weighed = view.measures["inclusive"] > 0
        own = next(iter(view.measures))
        # Taken in turns from both rankings, as either may be the one that the reader follows.
        rankings = [view.ranked(subject, by, weighed, _MOST_LISTINGS) for by in (own, "inclusive")]
        chosen = np.array(
            list(dict.fromkeys(np.column_stack(rankings).ravel().tolist()))[:_MOST_LISTINGS], np.int64
        )
        listings, room = [], _MOST_LINES
        for function, lines in zip(chosen.tolist(), list_lines(subject, chosen, sources, 3), strict=True):
            if len(lines) > room:
                continue
            room -= len(lines)
            file = subject.declared.file[function]
            name, inclusive = self._number(subject.names[function]), int(view.measures["inclusive"][function])
            listings.append(
                {
                    "function": name,
                    "file": file,
                    "inclusive": inclusive,
                    "lines": [self._line(line, file) for line in lines],
                }
            )
        if len(listings) < (found := np.count_nonzero(weighed)):
            self.notes.append(
                f"Lines are listed for the heaviest {len(listings):,} of {found:,} functions; `pgokit annotate` lists any."
            )
        if not subject.programs:
            self.notes.append(
                "Lines are shown by their offsets; --binary adds the source, and names for hashes."
            )
        elif missing := sources.missing:
            others = f" and {len(missing) - 1:,} more files" * (len(missing) > 1)
            self.notes.append(
                f"The source of {missing[0]}{others} was not found; --source-map OLD=NEW says where it is."
            )
        return listings

    def _line(self, line: Row, file: str | None) -> Row:
        plain = {
            key: value for key, value in line.items() if value is not None and key not in ("blocks", "calls")
        }
        if "text" in plain:
            plain["text"] = self._cut(plain["text"])
        if line["file"] == file:
            plain.pop("file", None)
        if line.get("blocks") == {} and not line["own"]:
            del plain["own"]
        callees = [
            ("inlines" if each["inlined"] else "calls", each, self._stacks.unit)
            for each in line.get("callees", ())
        ]
        callees += (("calls", each, "calls") for each in line.get("calls", ()))
        plain["callees"] = [
            [verb, self._number(each["function"]), each[unit], unit] for verb, each, unit in callees
        ]
        return plain

    def _diff(self, pair: Pair) -> dict[str, object]:
        difference = vars(compare(pair, None, None, _MOST_ROWS)).copy()
        rows = [
            {key: row[key] for key in ("old_share", "new_share", "change")}
            | {"function": self._number(row["function"]), "what": what}
            for what in difference["found"]
            for row in difference.pop(what)
        ]
        if len(rows) < (found := sum(difference["found"].values())):
            self.notes.append(f"The table of changes has the greatest {len(rows):,} of {found:,}.")
        old, new = (side.stacks.weight for side in pair.sides)
        measures = {"old": np.pad(old, (0, len(new))), "new": np.pad(new, (len(old), 0))}
        # A box is as wide as the mean of its two shares, so that what vanished has a box too.
        scales = {
            name: 0.5 / (side.stacks.total or 1) for name, side in zip(measures, pair.sides, strict=True)
        }
        flame = build_flame(pair.joined_paths(), np.arange(pair.count), measures, scales, from_leaf=False)
        self._note_folding("The flame graph of changes", flame, 1)
        whole = sum(0.5 for side in pair.sides if side.stacks.total)
        return difference | {
            "base": pair.old.name,
            "rows": rows,
            "flame": self._plain(flame, pair.names()["function"]),
            "whole": whole,
        }

    def _number(self, name: str) -> int:
        return self._numbers.setdefault(name, len(self._numbers))

    def _cut(self, text: str) -> str:
        if len(text) <= _LONGEST_TEXT:
            return text
        self._cut_texts.add(text)
        return text[:_LONGEST_TEXT] + "…"
