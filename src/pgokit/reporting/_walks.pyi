from pgokit.core.columns import I64, U32, U64

def spell_out(parent: I64, item: I64, leaves: I64, starts: I64) -> U32:
    """The items on the way from each leaf of a forest to its root. `starts` says where each path goes."""

def credit(starts: I64, items: U32, group_of: I64, weights: U64, group_count: int) -> U64:
    """Adds each stack's weight once to every group that one of its items is in. Group -1 is none."""

def merge(starts: I64, items: U32, key_of: U32, from_leaf: bool) -> tuple[I64, I64, I64]:
    """Lays the stacks' keys over each other as a forest, parents first.

    Returns each node's parent (or -1) and key, and the node at which each stack ends.
    """
