"""Cold, not cold or hot: what clang makes of a context's counters."""

import enum
from dataclasses import dataclass, fields

import numpy as np

from pgokit.core.columns import U8
from pgokit.core.errors import UsageError
from pgokit.heap.tables import Counters


class Verdict(enum.IntEnum):
    """Each is a bit, so that a set of verdicts is their union."""

    NOT_COLD = 1
    COLD = 2
    HOT = 4

    @property
    def label(self) -> str:
        return self.name.lower().replace("_", " ")


@dataclass(frozen=True, kw_only=True)
class HeapThresholds:
    """Where cold and hot begin. The defaults are clang's. Densities are accesses per byte per second.

    Attributes:
        cold_density: A cold context's mean density is below this,
        cold_lifetime: and its blocks live at least this many seconds on average.
        hot_density: A hot context's mean density is above this. `math.inf` makes none hot, as in clang 22
            without `-memprof-use-hot-hints`.
    """

    cold_density: float = 0.05
    cold_lifetime: float = 200
    hot_density: float = 1000

    def __post_init__(self) -> None:
        for field in fields(self):
            if not (value := getattr(self, field.name)) >= 0:
                raise UsageError(f"the {field.name.replace('_', ' ')} must be 0 or more, not {value}")


def classify(counters: Counters, thresholds: HeapThresholds | None = None) -> U8:
    """Each context's Verdict. Like clang it works in 32-bit floats, which decides cases on the boundary."""
    limits = thresholds or HeapThresholds()
    with np.errstate(all="ignore"):
        count = counters["alloc_count"].astype(np.float32)
        density = counters["total_lifetime_access_density"].astype(np.float32) / count / np.float32(100)
        lifetime = counters["total_lifetime"].astype(np.float32) / count
        cold = (density < np.float32(limits.cold_density)) & (
            lifetime >= np.float32(limits.cold_lifetime * 1000)
        )
        hot = density > np.float32(limits.hot_density)
    return np.where(
        cold, np.uint8(Verdict.COLD), np.where(hot, np.uint8(Verdict.HOT), np.uint8(Verdict.NOT_COLD))
    )


def agreed(verdict_sets: U8) -> U8:
    """Clang's verdict on a context that is listed several times: not cold, unless all listings agree."""
    return np.where(verdict_sets & (verdict_sets - 1), np.uint8(Verdict.NOT_COLD), verdict_sets)
