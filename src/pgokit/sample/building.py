"""Loose rows to canonical tables."""

from collections.abc import Sequence

import numpy as np

from pgokit.core.columns import I64, U64, Bool, Integers, sum_by_group
from pgokit.core.errors import warn
from pgokit.core.names import guids, to_text
from pgokit.sample import _tables
from pgokit.sample.tables import (
    NONE,
    Contexts,
    Instances,
    Lines,
    Name,
    Rows,
    SampleTables,
    Targets,
    follow,
    spell,
    subtree_sums,
)


def build(rows: Rows) -> SampleTables:
    """Adds up repeated keys, gives each call its line, drops unused names and contexts, and sorts.

    Of repeated instances the first gives the attributes. One whose checksum differs from an earlier one's is
    left out with all that it holds, as in LLVM, and a warning says so.
    """
    tables, kept = _canonical(rows)
    if kept.all():
        return tables
    _report_mismatches(rows, kept)
    # Again, for the names that only the rows left out were using.
    return _canonical(tables)[0]


def preorder_places(parent: I64, major: U64, minor: Integers) -> I64:
    """Each node's place when a forest is walked in preorder, with siblings by (major, minor)."""
    siblings = _tables.sort_rows(parent + 1, major, minor.view(np.uint64))
    return _tables.preorder(parent, siblings, subtree_sums(parent, np.ones(len(parent), np.uint64)))


def inverse(permutation: I64) -> I64:
    order = np.empty_like(permutation)
    order[permutation] = np.arange(len(permutation))
    return order


def add_instances(
    forest: _tables.Forest, instances: Instances, name_ids: I64, context_ids: I64, weight: int = 1
) -> I64:
    """Adds renumbered instances to a forest, and returns their nodes."""
    # A top-level function has no site, so its context takes that place in the key.
    contexts = (follow(context_ids, instances.context) + 1).view(np.uint64)
    site = np.where(instances.parent == NONE, contexts, instances.site)
    values = instances.total, instances.head, instances.checksum, instances.attributes
    return forest.add(instances.parent, site, name_ids[instances.name], *values, weight)


def drain_instances(forest: _tables.Forest) -> Instances:
    nodes = Instances(**forest.drain())
    top = nodes.parent == NONE
    return nodes.replace(context=np.where(top, nodes.site.view(np.int64) - 1, NONE), site=nodes.site * ~top)


def add_contexts(forest: _tables.Forest, contexts: Contexts, name_ids: I64) -> I64:
    """Adds renumbered contexts to a forest, and returns their nodes."""
    zeros = np.zeros(len(contexts), np.uint64)
    site = contexts.site * (contexts.parent != NONE)
    return forest.add(contexts.parent, site, name_ids[contexts.name], zeros, zeros, zeros, zeros, 1)


def drain_contexts(forest: _tables.Forest) -> Contexts:
    nodes = forest.drain()
    return Contexts(parent=nodes["parent"], site=nodes["site"], name=nodes["name"])


def _canonical(rows: Rows) -> tuple[SampleTables, Bool]:
    """Also returns which of the given instances were kept."""
    used_contexts, used_ids = _used_contexts(rows)
    uses = rows.instances.name, rows.calls.name, rows.vtables.name, used_contexts.name
    names, name_ids = _sorted_names(rows.names, uses)
    contexts, context_ids = sorted_contexts(used_contexts, name_ids)
    instances, instance_ids = _sorted_instances(rows.instances, name_ids, follow(context_ids, used_ids))
    calls = _sorted_targets(rows.calls, instance_ids, name_ids)
    vtables = _sorted_targets(rows.vtables, instance_ids, name_ids)
    lines = _sorted_lines(rows.lines, instance_ids, calls)
    tables = SampleTables(names, instances, lines, calls, vtables, contexts, rows.traits, rows.symbols)
    return tables, instance_ids != NONE


def _used_contexts(rows: Rows) -> tuple[Contexts, I64]:
    contexts, leaves = rows.contexts, rows.instances.context
    used = subtree_sums(contexts.parent, np.bincount(leaves[leaves != NONE], minlength=len(contexts))) > 0
    ids = np.where(used, np.cumsum(used) - 1, NONE)
    return contexts.replace(parent=follow(ids, contexts.parent))[used], ids


def _sorted_names(names: Sequence[Name], uses: Sequence[I64]) -> tuple[tuple[Name, ...], I64]:
    """The names in use, and each old id's new one. An MD5 gives way to the name that it stands for."""
    is_used = np.zeros(len(names), bool)
    for use in uses:
        is_used[use] = True
    used = [names[number] for number in np.flatnonzero(is_used).tolist()]
    distinct = dict.fromkeys(used)
    spelled = sorted(name for name in distinct if isinstance(name, bytes))
    hashed = {name for name in distinct if not isinstance(name, bytes)}
    known = dict(zip(guids(spelled).tolist(), spelled, strict=True)) if hashed else {}
    ordered = (*sorted(hashed - known.keys()), *spelled)
    numbers: dict[Name, int] = dict(zip(ordered, range(len(ordered)), strict=True))
    numbers.update({digest: numbers[known[digest]] for digest in hashed & known.keys()})
    ids = np.full(len(names), NONE)
    ids[is_used] = [numbers[name] for name in used]
    return ordered, ids


def sorted_contexts(contexts: Contexts, name_ids: I64) -> tuple[Contexts, I64]:
    """The distinct contexts in canonical order, and each old node's new one."""
    forest = _tables.Forest(False)
    ids = add_contexts(forest, contexts, name_ids)
    nodes = drain_contexts(forest)
    places = preorder_places(nodes.parent, nodes.site, nodes.name)
    return nodes.replace(parent=follow(places, nodes.parent))[inverse(places)], places[ids]


def _sorted_instances(instances: Instances, name_ids: I64, context_ids: I64) -> tuple[Instances, I64]:
    forest = _tables.Forest(False)
    ids = add_instances(forest, instances, name_ids, context_ids)
    nodes = drain_instances(forest)
    places = preorder_places(nodes.parent, nodes.site + (nodes.context + 1).view(np.uint64), nodes.name)
    return nodes.replace(parent=follow(places, nodes.parent))[inverse(places)], follow(places, ids)


def _sorted_targets(targets: Targets, instance_ids: I64, name_ids: I64) -> Targets:
    targets = targets.replace(instance=instance_ids[targets.instance], name=name_ids[targets.name])
    targets = targets[targets.instance != NONE]
    firsts, counts = _sum_runs(targets.count, targets.instance, targets.location, targets.name.view(np.uint64))
    return targets[firsts].replace(count=counts)


def _sorted_lines(lines: Lines, instance_ids: I64, calls: Targets) -> Lines:
    lines = Lines.join(
        lines.replace(instance=instance_ids[lines.instance]),
        Lines(instance=calls.instance, location=calls.location),
    )
    if not (kept := lines.instance != NONE).all():
        lines = lines[kept]
    firsts, counts = _sum_runs(lines.count, lines.instance, lines.location, None)
    return Lines(instance=lines.instance[firsts], location=lines.location[firsts], count=counts)


def _sum_runs(counts: U64, instance: I64, location: U64, name: U64 | None) -> tuple[I64, U64]:
    """For each distinct key, in sorted order: its first row, and the sum of its counts."""
    order = _tables.sort_rows(instance, location, name)
    starts_run = np.zeros(len(order), bool)
    starts_run[:1] = True
    for key in (instance, location, name):
        if key is not None:
            ordered = key[order]
            starts_run[1:] |= ordered[1:] != ordered[:-1]
    firsts = order[starts_run]
    return firsts, sum_by_group(np.cumsum(starts_run) - 1, counts[order], len(firsts))


def _report_mismatches(rows: Rows, kept: Bool) -> None:
    instances = rows.instances
    outermost = ~kept & np.append(kept, True)[instances.parent]
    names = sorted({to_text(spell(rows.names[name])) for name in instances.name[outermost].tolist()})
    listed = ", ".join(names[:3]) + (f" and {len(names) - 3:,} more" if len(names) > 3 else "")
    warn(
        f"left out {sum(instances.total[outermost].tolist()):,} samples whose function checksum differs from "
        f"the first one seen ({listed}); they come from another version of the code"
    )
