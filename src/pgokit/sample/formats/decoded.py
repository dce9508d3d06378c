"""From a decoder's columns to rows."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from pgokit.core.columns import I64, U64
from pgokit.sample import _tables
from pgokit.sample.building import add_instances
from pgokit.sample.formats import _decoding
from pgokit.sample.tables import Contexts, Instances, Lines, Name, Rows, Targets

# How many bytes a decoder takes in one call, between which Ctrl-C is heard.
STEP = 1 << 23


def decoded_rows(decoder: _decoding.Decoder, names: Sequence[Name]) -> Rows:
    columns = decoder.finish()
    return Rows(
        names,
        Instances(**columns["instances"]),
        Lines(**columns["lines"]),
        Targets(**columns["calls"]),
        Targets(**columns["vtables"]),
        Contexts(**columns["contexts"]),
    )


def with_metadata(rows: Rows, notes: Instances) -> Rows:
    """Gives every row of an instance the last checksum and attributes that `notes` have for it.

    A function that one file repeats is thus summed, whatever each of its copies says.
    """
    if not notes.checksum.any() and not notes.attributes.any():
        return rows
    forest = _tables.Forest(False)
    name_ids, context_ids = np.arange(len(rows.names)), np.arange(len(rows.contexts))

    def number(instances: Instances) -> I64:
        unchecked = instances.replace(checksum=np.zeros(len(instances), np.uint64))
        return add_instances(forest, unchecked, name_ids, context_ids)

    nodes = number(rows.instances)
    noted = nodes if notes is rows.instances else number(notes)

    def spread(values: U64) -> U64:
        by_node = np.zeros(len(nodes) + len(noted), np.uint64)
        by_node[noted[values != 0]] = values[values != 0]
        return by_node[nodes]

    instances = rows.instances.replace(checksum=spread(notes.checksum), attributes=spread(notes.attributes))
    return replace(rows, instances=instances)
