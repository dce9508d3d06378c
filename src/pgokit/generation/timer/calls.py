"""Who calls whom, and how often, given the block counts."""

from typing import NamedTuple

import numpy as np

from pgokit.binary.instructions import Kind
from pgokit.core.columns import F64, I64, U64, find_sorted, group_rows
from pgokit.generation.timer.blocks import NONE, Blocks
from pgokit.recording.counts import PairCounts
from pgokit.recording.samples import EXTERNAL


class Calls(NamedTuple):
    source: U64
    target: U64
    count: F64


def direct_sites(blocks: Blocks) -> I64:
    """The blocks that always end in a call or a tail call to a known address."""
    return np.flatnonzero((blocks.leaves_for != 0) & (blocks.exit != Kind.CONDITIONAL_JUMP))


def estimate_calls(blocks: Blocks, runs: F64, chains: PairCounts) -> Calls:
    """A function that ran more often than it was seen to be called gets the rest from outside."""
    sites = direct_sites(blocks)
    direct = Calls(blocks.last[sites], blocks.target[sites], runs[sites])
    indirect = _indirect_calls(blocks, runs, chains, _uncalled(blocks, runs, direct))
    known = Calls(*map(np.concatenate, zip(direct, indirect, strict=True)))
    entries = blocks.entries
    outside = np.full(len(entries), EXTERNAL, np.uint64)
    rest = Calls(outside, blocks.first[entries], _uncalled(blocks, runs, known)[entries])
    return Calls(*map(np.concatenate, zip(known, rest, strict=True)))


def _uncalled(blocks: Blocks, runs: F64, calls: Calls) -> F64:
    """The runs of each block that the calls do not explain."""
    callees = find_sorted(blocks.first, calls.target)
    called = np.bincount(callees + 1, calls.count, len(blocks) + 1)[1:]
    return np.maximum(runs - called, 0)


def _indirect_calls(blocks: Blocks, runs: F64, chains: PairCounts, uncalled: F64) -> Calls:
    """Call chains show where each indirect call spent its time. Entry counts turn that into calls."""
    sites, inner = find_sorted(blocks.end, chains.first), blocks.holding(chains.second)
    seen = (sites != NONE) & (inner != NONE) & (blocks.exit[sites] == Kind.INDIRECT_CALL)
    sites, callees = sites[seen], blocks.entries[blocks.function[inner[seen]]]
    groups, firsts = group_rows(sites, callees)
    sites, callees, time = sites[firsts], callees[firsts], np.bincount(groups, chains.counts[seen])

    real = ~_skipped_a_frame(blocks, sites, callees)
    sites, callees, time = sites[real], callees[real], time[real]
    counts = uncalled[callees] * time / np.bincount(callees, time)[callees]
    # The site's own count is the better figure, so the callees only share it out.
    totals = np.bincount(sites, counts)[sites]
    shares = np.divide(counts, totals, out=np.zeros(len(counts)), where=totals > 0)
    return Calls(blocks.last[sites], blocks.first[callees], np.minimum(runs[sites] * shares, 2 * counts))


def _skipped_a_frame(blocks: Blocks, sites: I64, callees: I64) -> np.ndarray:
    """A function with no frame of its own hides its caller, and so seems to be called by the caller's caller."""
    direct = direct_sites(blocks)
    callers_of: dict[int, set[int]] = {}
    callers = blocks.entries[blocks.function[direct]]
    for caller, callee in zip(
        callers.tolist(), find_sorted(blocks.first, blocks.target[direct]).tolist(), strict=True
    ):
        if caller != callee:
            callers_of.setdefault(callee, set()).add(caller)
    pairs = list(zip(sites.tolist(), callees.tolist(), strict=True))
    called_at: dict[int, set[int]] = {}
    for site, callee in pairs:
        called_at.setdefault(site, set()).add(callee)
    return np.array(
        [not called_at[site].isdisjoint(callers_of.get(callee, ())) for site, callee in pairs], np.bool_
    )
