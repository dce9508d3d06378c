from pgokit.core.columns import I64, U32

def sort_from_root(starts: I64, items: U32, ranks: U32) -> I64:
    """The order of the stacks, comparing their frames' ranks from the root."""

def write_stack_array(starts: I64, items: U32, ranks: U32, order: I64) -> tuple[U32, I64]:
    """The shared-suffix array of the sorted stacks, and the cell at which each stack begins."""
