"""A profile's tables as self-explaining columns, for data frames."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from pgokit.core.columns import I64, U64
from pgokit.core.errors import UsageError
from pgokit.core.names import to_text
from pgokit.sample.formats.printing import labels
from pgokit.sample.tables import SampleTables

Columns = dict[str, NDArray[Any]]


def columns(tables: SampleTables, table: str) -> Columns:
    if table not in ("instances", "lines", "calls", "vtables"):
        raise UsageError(f"there is no table {table!r}; use instances, lines, calls or vtables")
    instances = tables.instances
    names = np.array([to_text(name) for name in tables.spellings], object)
    functions = np.array([to_text(label) for label in labels(tables, tables.roots)], object)

    def placed(rows: I64, location: U64) -> Columns:
        return {
            "instance": rows.copy(),
            "function": functions[tables.root_of[rows]],
            "name": names[instances.name[rows]],
            "line": (location >> np.uint64(32)).astype(np.uint32),
            "discriminator": location.astype(np.uint32),
        }

    if table == "instances":
        rest = {
            key: instances.columns[key].copy()
            for key in ("parent", "total", "head", "checksum", "attributes")
        }
        return placed(np.arange(len(instances)), instances.site) | rest
    counts = getattr(tables, table)
    target = {} if table == "lines" else {"target": names[counts.name]}
    return placed(counts.instance, counts.location) | target | {"count": counts.count.copy()}
