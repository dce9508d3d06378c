"""The contexts of a profile as a tree in which subtrees can be moved and merged.

It holds only what inlining decisions depend on. The lines stay in their columns, and follow at the end.
"""

import dataclasses
from collections.abc import Iterator
from dataclasses import dataclass, field
from operator import attrgetter

import numpy as np

from pgokit.core.errors import warn
from pgokit.generation.contexts.sizes import call_rank
from pgokit.sample.building import build
from pgokit.sample.selecting import keep_instances
from pgokit.sample.tables import NONE, Attribute, Contexts, SampleTables, Trait

_NO_LINE = 2**64
_RANK = attrgetter("rank")


@dataclass(slots=True, eq=False)
class Samples:
    """The counts of one context, and of all that were merged into it."""

    context: "Context"
    rows: list[int]
    head: int
    total: int
    first_location: int
    first_count: int
    # Keyed by (location, callee's name).
    calls: dict[tuple[int, int], int]
    attributes: int
    is_inlined: bool = False
    is_merged: bool = False

    @property
    def entries(self) -> int:
        return self.head or self.first_count or min(self.total, 1)

    def absorb(self, other: "Samples") -> None:
        other.is_merged = True
        self.rows += other.rows
        self.head += other.head
        self.total += other.total
        self.attributes |= other.attributes & Attribute.SHOULD_BE_INLINED.value
        if other.first_location < self.first_location:
            self.first_location, self.first_count = other.first_location, 0
        if other.first_location == self.first_location:
            self.first_count += other.first_count
        for call, count in other.calls.items():
            self.calls[call] = self.calls.get(call, 0) + count


@dataclass(slots=True, eq=False)
class Context:
    name: int
    guid: int
    site: int
    rank: int
    caller: "Context | None"
    samples: Samples | None = None
    callees: dict[tuple[int, int], "Context"] = field(default_factory=dict)

    def ranked_callees(self) -> list["Context"]:
        return sorted(self.callees.values(), key=_RANK)

    def call_count(self) -> int:
        """How often the caller called here, as the more reliable of their two records has it."""
        if not (self.samples and self.caller and self.caller.samples):
            return 0
        return max(self.caller.samples.calls.get((self.site, self.name), 0), self.samples.entries)

    def frames_outwards(self) -> Iterator[tuple[int, int]]:
        """(site of the call that this frame makes, GUID), from the leaf."""
        context, site = self, 0
        while context.caller:
            yield site, context.guid
            context, site = context.caller, context.site


class ContextTree:
    def __init__(self, tables: SampleTables) -> None:
        self._tables = tables
        self._root = Context(NONE, 0, 0, 0, None)
        contexts, guids = tables.contexts, tables.guids.tolist()
        nodes: list[Context] = []
        for parent, site, name in zip(
            *(column.tolist() for column in contexts.columns.values()), strict=True
        ):
            caller = self._root if parent == NONE else nodes[parent]
            caller.callees[site, name] = node = Context(
                name, guids[name], site, call_rank(guids[name], site), caller
            )
            nodes.append(node)
        self._attach_samples(nodes)
        self._samples_by_name: dict[int, list[Samples]] = {}
        for context in self.breadth_first():
            if context.samples:
                self._samples_by_name.setdefault(context.name, []).append(context.samples)

    def breadth_first(self) -> list[Context]:
        found = self._root.ranked_callees()
        for context in found:
            if context.callees:
                found += context.ranked_callees()
        return found

    def gather_base(self, name: int) -> Context | None:
        """Moves each context of the function that was not inlined to the top, with all beneath it."""
        for samples in self._samples_by_name.get(name, ()):
            context = samples.context
            if (
                context.caller
                and context.caller is not self._root
                and not (samples.is_inlined or samples.is_merged)
            ):
                _graft(context, self._root)
        base = self._root.callees.get((0, name))
        return base if base and base.samples else None

    def line_count(self, samples: Samples) -> int:
        starts, location = self._tables.line_starts, self._tables.lines.location
        return len(
            np.unique(np.concatenate([location[starts[row] : starts[row + 1]] for row in samples.rows]))
        )

    def to_tables(self) -> SampleTables:
        found = self.breadth_first()
        numbers: dict[Context | None, int] = {context: number for number, context in enumerate(found)}
        instances = self._tables.instances
        context_of, attributes = [NONE] * len(instances), instances.attributes.tolist()
        for number, context in enumerate(found):
            if samples := context.samples:
                for row in samples.rows:
                    context_of[row], attributes[row] = number, samples.attributes
        contexts = Contexts(
            parent=[numbers.get(context.caller, NONE) for context in found],
            site=[context.site for context in found],
            name=[context.name for context in found],
        )
        instances = instances.replace(context=context_of, attributes=attributes)
        traits = self._tables.traits | Trait.PREINLINED
        moved = dataclasses.replace(self._tables, instances=instances, contexts=contexts, traits=traits)
        lost = (instances.parent == NONE) & (instances.context == NONE)
        if lost_samples := sum(instances.total[lost].tolist()):
            warn(f"as in LLVM, pre-inlining left out {lost_samples:,} samples of uncompressed recursion")
        return keep_instances(moved, ~lost) if lost.any() else build(moved)

    def _attach_samples(self, nodes: list[Context]) -> None:
        tables = self._tables
        calls, rows = tables.calls, tables.roots
        call_keys = list(zip(calls.location.tolist(), calls.name.tolist(), strict=True))
        call_counts = calls.count.tolist()
        first_lines = tables.line_starts[rows]
        has_lines = first_lines < tables.line_starts[rows + 1]
        first_lines = np.where(has_lines, first_lines, len(tables.lines))
        roots = tables.instances[rows]
        columns = (
            *(rows, roots.context, roots.head, roots.total, roots.attributes, has_lines),
            *(
                np.append(column, np.uint64(0))[first_lines]
                for column in (tables.lines.location, tables.lines.count)
            ),
            *np.searchsorted(calls.instance, [rows, rows + 1]),
        )
        for row, node, head, total, attributes, has_line, location, count, begin, end in zip(
            *(column.tolist() for column in columns), strict=True
        ):
            own_calls = dict(zip(call_keys[begin:end], call_counts[begin:end], strict=True))
            location = location if has_line else _NO_LINE
            nodes[node].samples = Samples(
                nodes[node], [row], head, total, location, count, own_calls, attributes
            )


def _graft(context: Context, root: Context) -> None:
    """Hangs a subtree at the top, merging it with what is already there.

    As in LLVM, the subtree leaves its old place only afterwards. So where a function reaches itself twice
    through the same call, the deeper context merges into the shallower one as that is being removed.
    """
    caller, key = context.caller, (context.site, context.name)
    context.site = 0
    merging = [(iter([context]), root)]
    while merging:
        callees, destination = merging[-1]
        if (callee := next(callees, None)) is None:
            merging.pop()
        elif (twin := destination.callees.setdefault((callee.site, callee.name), callee)) is callee:
            callee.caller = destination
        else:
            if callee.samples and twin.samples:
                twin.samples.absorb(callee.samples)
            elif callee.samples:
                twin.samples, callee.samples.context = callee.samples, twin
            merging.append((_drain_callees(callee), twin))
    if caller and caller.callees.get(key) is context:
        del caller.callees[key]


def _drain_callees(context: Context) -> Iterator[Context]:
    """Yields the callees by rank, and those that arrive meanwhile if they rank later."""
    pending, count = context.ranked_callees()[::-1], len(context.callees)
    while pending:
        yield (callee := pending.pop())
        if count != (count := len(context.callees)):
            pending = [later for later in context.ranked_callees()[::-1] if later.rank > callee.rank]
    context.callees = {}
