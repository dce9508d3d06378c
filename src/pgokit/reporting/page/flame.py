"""Stacks as a tree that is small enough for a browser."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from pgokit.core.columns import F64, I64, U64, sum_by_group
from pgokit.heap.ragged import Ragged
from pgokit.reporting import _walks
from pgokit.sample.tables import follow, subtree_sums

MOST_BOXES = 40_000


@dataclass(frozen=True)
class Flame:
    """The widest nodes, parents first.

    Attributes:
        sums: For each measure, its sum over the stacks that pass through each node.
        width: Each node's share of the whole, and `own` the part of that which ends there.
        folded: How many nodes were left out. None of them is wider than `folded_width`.
    """

    parent: I64
    function: I64
    width: F64
    own: F64
    sums: dict[str, U64]
    folded: int
    folded_width: float


def build_flame(
    paths: Ragged,
    function_of: I64,
    measures: Mapping[str, U64],
    scales: Mapping[str, float],
    *,
    from_leaf: bool,
) -> Flame:
    """A node's width is the sum of the measures in `scales`, each times its scale."""
    parent, function, ends = _walks.merge(paths.starts, paths.items, function_of.astype(np.uint32), from_leaf)
    own = {name: sum_by_group(ends, weight, len(parent)) for name, weight in measures.items()}
    sums = {name: subtree_sums(parent, weight) for name, weight in own.items()}

    def widths(columns: Mapping[str, U64]) -> F64:
        scaled: F64 = np.sum([columns[name] * scale for name, scale in scales.items()], axis=0)
        return scaled

    width = widths(sums)
    # Of equally wide nodes the earlier are kept, so that no node is kept without its parent.
    least = float(np.partition(width, -MOST_BOXES)[-MOST_BOXES]) if len(width) > MOST_BOXES else 0.0
    is_kept = width > least
    if least:
        is_kept[np.flatnonzero(width == least)[: MOST_BOXES - np.count_nonzero(is_kept)]] = True
    return Flame(
        follow(np.cumsum(is_kept) - 1, parent[is_kept]),
        function[is_kept],
        width[is_kept],
        widths({name: own[name][is_kept] for name in scales}),
        {name: column[is_kept] for name, column in sums.items()},
        folded=int(np.count_nonzero(width[~is_kept])),
        folded_width=least,
    )
