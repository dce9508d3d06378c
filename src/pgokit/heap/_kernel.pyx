# cython: boundscheck=False
# Loops over ragged tables and over the bytes of MemProf files. A ragged table is `starts` and `items`:
# row r is items[starts[r]:starts[r + 1]]. Ragged tables are trusted, and the bytes of a file never are.

from cpython.exc cimport PyErr_CheckSignals
from libc.stdint cimport int32_t, int64_t, uint8_t, uint32_t, uint64_t
from libc.string cimport memcmp, memcpy
from libcpp.algorithm cimport sort
from libcpp.utility cimport pair
from libcpp.vector cimport vector

from pgokit.core.cursor cimport (
    Cursor, cursor_over, fail, read_u16, read_u32, read_u64, read_unsigned, remaining, take,
)
from pgokit.core.kernel cimport WordIndex, mix, to_array

import numpy as np


cdef extern from * nogil:
    void prefetch "__builtin_prefetch"(const void *)

cdef enum:
    # How many rows ahead to ask for memory, where rows are visited out of order.
    LOOKAHEAD = 8


class Damaged(Exception):
    """The argument is the offset at which the bytes stopped making sense."""


cdef inline int poll(size_t step) except -1 nogil:
    """Lets Ctrl-C through now and then."""
    if step & 0xfffff == 0xfffff:
        with gil:
            PyErr_CheckSignals()
    return 0


cdef inline Cursor cursor_in(const uint8_t[::1] data, size_t at, size_t end) noexcept nogil:
    return cursor_over(&data[0], min(end, <size_t>data.shape[0]), at)


cdef inline void skip_items(Cursor *cursor, uint64_t count, size_t size) noexcept nogil:
    if count >> 40:
        fail(cursor)
    else:
        take(cursor, count * size)


cdef object as_array(const vector[int64_t] &values):
    return to_array(values.data(), values.size(), "i8")


def copy_spans(
    uint8_t[::1] target, const int64_t[::1] target_at,
    const uint8_t[::1] source, const int64_t[::1] source_at, const int64_t[::1] sizes,
):
    cdef Py_ssize_t row, count = sizes.shape[0]
    cdef int64_t size
    if not target_at.shape[0] == source_at.shape[0] == count:
        raise ValueError("the columns differ in length")
    with nogil:
        for row in range(count):
            poll(row)
            size = sizes[row]
            if not (
                size >= 0
                and 0 <= source_at[row] <= source.shape[0] - size
                and 0 <= target_at[row] <= target.shape[0] - size
            ):
                raise IndexError("a span lies outside its buffer")
            if size:
                memcpy(&target[target_at[row]], &source[source_at[row]], size)


def renumber(const uint32_t[::1] items, const uint32_t[::1] numbers, uint32_t[::1] result):
    cdef Py_ssize_t at
    with nogil:
        for at in range(min(items.shape[0], result.shape[0])):
            if items[at] >= numbers.shape[0]:
                raise IndexError("an item has no new number")
            result[at] = numbers[items[at]]


cdef inline uint64_t hash_row(const uint32_t *items, int64_t length) noexcept nogil:
    cdef uint64_t even = length, odd = 0, word = 0
    while length >= 4:
        memcpy(&word, items, 8)
        even = mix(even, word)
        memcpy(&word, items + 2, 8)
        odd = mix(odd, word)
        items += 4
        length -= 4
    while length:
        length -= 1
        even = mix(even, items[length])
    return mix(mix(even, 1), odd)


def group_ragged(const int64_t[::1] starts, const uint32_t[::1] items):
    cdef int64_t row, first, length, count = starts.shape[0] - 1
    cdef uint64_t slot, entry, mask = (2 << int(count).bit_length()) - 1
    result = np.empty(count, np.int64)
    cdef int64_t[::1] groups = result
    cdef uint64_t[::1] hashes = np.empty(count + LOOKAHEAD, np.uint64)
    # Rows stay where they are. A slot holds the top of a row's hash, and its number plus one.
    cdef uint64_t[::1] slots = np.zeros(mask + 1, np.uint64)
    cdef vector[int64_t] first_rows
    with nogil:
        for row in range(count):
            hashes[row] = hash_row(&items[starts[row]], starts[row + 1] - starts[row])
        for row in range(count):
            poll(row)
            prefetch(&slots[hashes[row + LOOKAHEAD] & mask])
            length = starts[row + 1] - starts[row]
            slot = hashes[row] & mask
            while slots[slot]:
                entry = slots[slot]
                first = <uint32_t>entry - 1
                if (
                    (entry ^ hashes[row]) >> 32 == 0
                    and starts[first + 1] - starts[first] == length
                    and memcmp(&items[starts[first]], &items[starts[row]], 4 * length) == 0
                ):
                    groups[row] = groups[first]
                    break
                slot = (slot + 1) & mask
            else:
                slots[slot] = hashes[row] >> 32 << 32 | <uint64_t>(row + 1)
                groups[row] = first_rows.size()
                first_rows.push_back(row)
    return result, as_array(first_rows)


def substitute(
    const int64_t[::1] starts, const uint32_t[::1] items,
    const int64_t[::1] part_starts, const uint32_t[::1] part_items,
):
    cdef int64_t row, at, size, total = 0, count = starts.shape[0] - 1, part_count = part_starts.shape[0] - 1
    cdef uint32_t item
    new_starts, first_uses = np.zeros(count + 1, np.int64), np.full((2, part_count), items.shape[0])
    cdef int64_t[::1] ends = new_starts[1:]
    cdef int64_t[:, ::1] first_use = first_uses
    cdef bint follows
    with nogil:
        for row in range(count):
            poll(row)
            follows = False
            for at in range(starts[row], starts[row + 1]):
                item = items[at]
                if item >= part_count:
                    raise IndexError("an item has no replacement")
                if at < first_use[follows, item]:
                    first_use[follows, item] = at
                size = part_starts[item + 1] - part_starts[item]
                follows |= size != 0
                total += size
            ends[row] = total
    # Most parts are short, and copying four items regardless saves a branch that cannot be predicted.
    result = np.empty(total + part_items.shape[0] + 4, np.uint32)
    cdef uint32_t[::1] output = result
    cdef const uint32_t[::1] padded = np.concatenate([part_items, np.zeros(4, np.uint32)])
    total = 0
    with nogil:
        for at in range(starts[0], starts[count]):
            item = items[at]
            size = part_starts[item + 1] - part_starts[item]
            memcpy(&output[total], &padded[part_starts[item]], 16)
            if size > 4:
                memcpy(&output[total], &padded[part_starts[item]], 4 * size)
            total += size
    result[total:total + padded.shape[0]] = padded
    return np.concatenate([new_starts, np.add(part_starts[1:], total)]), result[:len(result) - 4], first_uses


def number_words(const uint8_t[::1] data, const int64_t[::1] offsets, const int64_t[::1] starts):
    cdef int64_t row, at, count = starts.shape[0] - 1
    result = np.empty(starts[count], np.uint32)
    cdef uint32_t[::1] items = result
    cdef WordIndex index
    cdef Cursor cursor
    cdef const uint8_t *words
    cdef uint64_t word = 0, line
    # Few words are distinct, so a direct-mapped cache answers nearly all of them without probing.
    cdef vector[pair[uint64_t, int64_t]] cache
    cache.assign(1 << 15, pair[uint64_t, int64_t](0, -1))
    with nogil:
        for row in range(count):
            poll(row)
            cursor = cursor_in(data, offsets[row], data.shape[0])
            words = take(&cursor, 8 * (starts[row + 1] - starts[row]))
            if cursor.failed:
                raise Damaged(cursor.at)
            if row + LOOKAHEAD < count:
                for at in range(0, 192, 64):
                    prefetch(cursor.data + offsets[row + LOOKAHEAD] + at)
            for at in range(starts[row], starts[row + 1]):
                memcpy(&word, words, 8)
                words += 8
                line = (word >> 2 ^ word >> 17) & 0x7fff
                if cache[line].first != word or cache[line].second < 0:
                    cache[line] = pair[uint64_t, int64_t](word, index.intern(word))
                items[at] = cache[line].second
    return result, to_array(index.keys(), index.size(), "u8")


def walk_rows(
    const uint8_t[::1] data, size_t at, size_t end,
    size_t head_size, size_t count_at, size_t count_size, size_t item_size,
):
    cdef Cursor field, cursor = cursor_in(data, at, end)
    cdef vector[int64_t] offsets
    cdef uint64_t row, count = read_u64(&cursor)
    cdef uint64_t item_count = 0
    cdef const uint8_t *head
    if cursor.failed or count > remaining(&cursor) // head_size:
        raise Damaged(at)
    offsets.reserve(count)
    with nogil:
        for row in range(count):
            poll(row)
            offsets.push_back(cursor.at)
            head = take(&cursor, head_size)
            if head != NULL:
                prefetch(head + 2048)
                field = cursor_over(head, head_size, count_at)
                item_count = read_unsigned(&field, count_size)
                skip_items(&cursor, item_count, item_size)
            if cursor.failed:
                raise Damaged(offsets.back())
    return as_array(offsets)


cdef inline uint64_t read_entry(Cursor *cursor, bint has_key_size, vector[int64_t] &found) except? 0 nogil:
    """Steps over an entry of a hash table, notes where its value lies, and returns its key."""
    take(cursor, 8)
    if has_key_size and read_u64(cursor) != 8:
        fail(cursor)
    cdef uint64_t size = read_u64(cursor), key = read_u64(cursor)
    found.push_back(cursor.at)
    take(cursor, size)
    found.push_back(cursor.at)
    return key


def walk_buckets(const uint8_t[::1] data, const int64_t[::1] buckets, size_t end, bint has_key_size):
    cdef Cursor cursor = cursor_in(data, 0, end)
    cdef vector[int64_t] found, keys
    cdef Py_ssize_t row
    with nogil:
        for row in range(buckets.shape[0]):
            poll(row)
            if <size_t>buckets[row] < cursor.at:
                raise Damaged(<size_t>buckets[row])
            cursor = cursor_in(data, buckets[row], end)
            for _ in range(read_u16(&cursor)):
                keys.push_back(read_entry(&cursor, has_key_size, found))
            if cursor.failed:
                raise Damaged(cursor.at)
    return as_array(keys).view(np.uint64), as_array(found).reshape(-1, 2)


cdef int walk_list(
    Cursor *cursor, size_t id_size, size_t tail_size, bint has_callees, vector[int64_t] &offsets,
) except -1 nogil:
    for _ in range(read_u64(cursor)):
        poll(offsets.size())
        offsets.push_back(cursor.at)
        if id_size:
            take(cursor, id_size)
        else:
            skip_items(cursor, read_u64(cursor), 8)
        take(cursor, tail_size)
        if has_callees:
            skip_items(cursor, read_u64(cursor), 8)
        if cursor.failed:
            break
    return 0


def walk_records(
    const uint8_t[::1] data, const int64_t[:, :] spans, size_t id_size, size_t block_size, bint has_callees,
):
    cdef vector[int64_t] allocations, call_sites
    result = np.zeros((2, spans.shape[0] + 1), np.int64)
    cdef int64_t[:, ::1] starts = result
    cdef Py_ssize_t row
    cdef Cursor cursor
    with nogil:
        for row in range(spans.shape[0]):
            cursor = cursor_in(data, spans[row, 0], spans[row, 1])
            walk_list(&cursor, id_size, block_size, False, allocations)
            walk_list(&cursor, id_size, 0, has_callees, call_sites)
            if cursor.failed or remaining(&cursor):
                raise Damaged(cursor.at)
            starts[0, row + 1] = allocations.size()
            starts[1, row + 1] = call_sites.size()
    return result[0], as_array(allocations), result[1], as_array(call_sites)


def read_stack_array(
    const uint8_t[::1] data, size_t begin, size_t end,
    const int64_t[::1] cells, const int64_t[::1] starts, int64_t frame_count,
):
    cdef int64_t row, at, count = starts.shape[0] - 1
    result = np.empty(starts[count], np.uint32)
    cdef uint32_t[::1] items = result
    cdef Cursor cursor
    cdef int32_t cell
    with nogil:
        for row in range(count):
            poll(row)
            cursor = cursor_in(data, begin + 4 * (cells[row] + 1), end)
            for at in range(starts[row], starts[row + 1]):
                cell = read_u32(&cursor)
                if cell < 0:
                    skip_items(&cursor, -<int64_t>cell - 1, 4)
                    cell = read_u32(&cursor)
                if cursor.failed or not 0 <= cell < frame_count:
                    raise Damaged(cursor.at)
                items[at] = cell
    return result


cdef struct Run:
    int64_t begin
    int64_t end
    int64_t depth


def sort_from_root(const int64_t[::1] starts, const uint32_t[::1] items, const uint32_t[::1] ranks):
    cdef int64_t place, row, at, length, equal_from, count = starts.shape[0] - 1
    cdef int bits = max(1, int(ranks.shape[0]).bit_length()), step = 64 // bits
    cdef uint64_t key, last_frame = (<uint64_t>1 << bits) - 1
    cdef size_t work = 0
    cdef vector[pair[uint64_t, int64_t]] keyed
    cdef vector[Run] runs
    cdef Run run
    result = np.empty(count, np.int64)
    cdef int64_t[::1] order = result
    keyed.resize(count)
    with nogil:
        for row in range(count):
            keyed[row].second = row
        # Each run agrees up to its depth, and is sorted by as many further frames as fit in a word.
        runs.push_back(Run(0, count, 0))
        while runs.size():
            run = runs.back()
            runs.pop_back()
            for place in range(run.begin, run.end):
                work += 1
                poll(work)
                if place + LOOKAHEAD < count:
                    prefetch(&items[starts[keyed[place + LOOKAHEAD].second + 1]] - run.depth - 1)
                row = keyed[place].second
                length = starts[row + 1] - starts[row]
                key = 0
                for at in range(run.depth, run.depth + step):
                    key = key << bits | (ranks[items[starts[row + 1] - 1 - at]] + 1 if at < length else 0)
                keyed[place].first = key
            sort(keyed.begin() + run.begin, keyed.begin() + run.end)
            equal_from = run.begin
            for place in range(run.begin + 1, run.end + 1):
                if place == run.end or keyed[place].first != keyed[equal_from].first:
                    if place - equal_from > 1 and keyed[equal_from].first & last_frame:
                        runs.push_back(Run(equal_from, place, run.depth + step))
                    equal_from = place
        for place in range(count):
            order[place] = keyed[place].second
    return result


def write_stack_array(
    const int64_t[::1] starts, const uint32_t[::1] items, const uint32_t[::1] ranks, const int64_t[::1] order,
):
    cdef int64_t place, row, length, shared, depth, at = items.shape[0] + 2 * order.shape[0]
    cdef const uint32_t *end
    cdef const uint32_t *previous_end = NULL
    # The cell of each frame of the previous stack, root first.
    cdef vector[int64_t] path
    array, positions = np.empty(at, np.uint32), np.empty(order.shape[0], np.int64)
    cdef uint32_t[::1] cells = array
    cdef int64_t[::1] position = positions
    with nogil:
        # Written backwards, because a stack can only jump forwards to the frames that it shares.
        for place in range(order.shape[0]):
            poll(place)
            if place + LOOKAHEAD < order.shape[0]:
                row = order[place + LOOKAHEAD]
                prefetch(&items[starts[row]])
                prefetch(&items[starts[row]] + 16)
                prefetch(&items[starts[row + 1]] - 1)
            row = order[place]
            length = starts[row + 1] - starts[row]
            end = &items[starts[row + 1]]
            shared = 0
            while shared < min(length, <int64_t>path.size()) and end[-1 - shared] == previous_end[-1 - shared]:
                shared += 1
            if shared:
                at -= 1
                cells[at] = at - path[shared - 1]
            path.resize(length)
            for depth in range(shared, length):
                at -= 1
                cells[at] = ranks[end[-1 - depth]]
                path[depth] = at
            at -= 1
            cells[at] = length
            position[row] = at
            previous_end = end
    return array[at:], positions - at
