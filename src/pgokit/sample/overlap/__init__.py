"""How alike two sample profiles are."""

from pgokit.sample.overlap.measures import Overlap, OverlapCounts, overlap

__all__ = ["Overlap", "OverlapCounts", "overlap"]
