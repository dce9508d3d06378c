"""The counters that the MemProf runtime keeps for each allocation context."""

import enum
import re
from collections.abc import Iterable
from typing import Any, NamedTuple

import numpy as np


class Rule(enum.Enum):
    """How two values of a field become one."""

    SUM = enum.auto()
    MIN = enum.auto()
    MAX = enum.auto()


class Field(NamedTuple):
    tag: int
    name: str
    llvm_name: str
    dtype: str
    rule: Rule

    @property
    def limit(self) -> int:
        """The largest value that a file can hold."""
        return int(np.iinfo(self.dtype).max)


# In the order of their tags. Times, CPUs and type ids of different runs have no meaningful combination;
# the largest is kept, so that the order of the inputs does not matter.
_LAYOUT = (
    ("AllocCount", 4, Rule.SUM),
    ("TotalAccessCount", 8, Rule.SUM),
    ("MinAccessCount", 8, Rule.MIN),
    ("MaxAccessCount", 8, Rule.MAX),
    ("TotalSize", 8, Rule.SUM),
    ("MinSize", 4, Rule.MIN),
    ("MaxSize", 4, Rule.MAX),
    ("AllocTimestamp", 4, Rule.MAX),
    ("DeallocTimestamp", 4, Rule.MAX),
    ("TotalLifetime", 8, Rule.SUM),
    ("MinLifetime", 4, Rule.MIN),
    ("MaxLifetime", 4, Rule.MAX),
    ("AllocCpuId", 4, Rule.MAX),
    ("DeallocCpuId", 4, Rule.MAX),
    ("NumMigratedCpu", 4, Rule.SUM),
    ("NumLifetimeOverlaps", 4, Rule.SUM),
    ("NumSameAllocCpu", 4, Rule.SUM),
    ("NumSameDeallocCpu", 4, Rule.SUM),
    ("DataTypeId", 8, Rule.MAX),
    ("TotalAccessDensity", 8, Rule.SUM),
    ("MinAccessDensity", 4, Rule.MIN),
    ("MaxAccessDensity", 4, Rule.MAX),
    ("TotalLifetimeAccessDensity", 8, Rule.SUM),
    ("MinLifetimeAccessDensity", 4, Rule.MIN),
    ("MaxLifetimeAccessDensity", 4, Rule.MAX),
    ("AccessHistogramSize", 4, Rule.MAX),
    ("AccessHistogram", 8, Rule.MAX),
)

FIELDS = tuple(
    Field(tag, re.sub(r"\B([A-Z])", r"_\1", name).lower(), name, f"<u{size}", rule)
    for tag, (name, size, rule) in enumerate(_LAYOUT, 1)
)
FIELD_BY_NAME = {field.name: field for field in FIELDS}

# What clang reads. Every profile has these.
CORE_NAMES = ("alloc_count", "total_size", "total_lifetime", "total_lifetime_access_density")


def schema_of(names: Iterable[str]) -> list[Field]:
    return sorted(FIELD_BY_NAME[name] for name in names)


def block_dtype(schema: Iterable[Field]) -> np.dtype[Any]:
    """The fields packed one after another, as every file has them."""
    return np.dtype([(field.name, field.dtype) for field in schema])
