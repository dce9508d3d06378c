from pgokit.core.columns import I64, U8, U32, U64

class Damaged(Exception): ...

def copy_spans(target: U8, target_at: I64, source: U8, source_at: I64, sizes: I64) -> None: ...
def renumber(items: U32, numbers: U32, result: U32) -> None: ...
def group_ragged(starts: I64, items: U32) -> tuple[I64, I64]: ...
def substitute(starts: I64, items: U32, part_starts: I64, part_items: U32) -> tuple[I64, U32, I64]: ...
def number_words(data: U8, offsets: I64, starts: I64) -> tuple[U32, U64]: ...
def walk_rows(
    data: U8, at: int, end: int, head_size: int, count_at: int, count_size: int, item_size: int
) -> I64:
    """The offsets of a counted list of rows: each is a head, and as many items as a count in the head says."""

def walk_buckets(data: U8, buckets: I64, end: int, has_key_size: bool) -> tuple[U64, I64]:
    """The keys in these ascending buckets of a hash table, and the (begin, end) of each one's value."""

def walk_records(
    data: U8, spans: I64, id_size: int, block_size: int, has_callees: bool
) -> tuple[I64, I64, I64, I64]:
    """The offsets of each record's allocations, then of its call sites, as two ragged tables.

    An `id_size` of 0 means that a counted list of frame ids stands in place of each stack id.
    """

def read_stack_array(data: U8, begin: int, end: int, cells: I64, starts: I64, frame_count: int) -> U32:
    """The frames of the stacks whose lengths are in these cells."""

def sort_from_root(starts: I64, items: U32, ranks: U32) -> I64:
    """The order of the stacks, comparing their frames' ranks from the root."""

def write_stack_array(starts: I64, items: U32, ranks: U32, order: I64) -> tuple[U32, I64]:
    """The shared-suffix array of the sorted stacks, and the cell at which each stack begins."""
