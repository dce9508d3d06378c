"""Large programs describe one function in thousands of units. Reading them all would add nothing."""

import numpy as np

from pgokit.core.columns import I64, Integers, group_rows

_FEW = 4


def few_of_each(*columns: Integers) -> I64:
    """The first few and the last few of each set of equal rows, since ties go to the first or the last."""
    groups = group_rows(*columns)[0]
    order = np.argsort(groups, kind="stable")
    padded = np.pad(groups[order], _FEW, constant_values=-1)
    earlier, own, later = padded[: -2 * _FEW], padded[_FEW:-_FEW], padded[2 * _FEW :]
    return order[np.flatnonzero((own != earlier) | (own != later))]
