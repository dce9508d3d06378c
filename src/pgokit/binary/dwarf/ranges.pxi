# The addresses that an entry covers, and who owns an address that several cover.

cdef enum:
    END_OF_LIST, BASE_ADDRESSX, STARTX_ENDX, STARTX_LENGTH, OFFSET_PAIR, BASE_ADDRESS, START_END, START_LENGTH


cdef struct Range:
    uint64_t start
    uint64_t end
    int64_t owner


cdef inline int add_range(vector[Range] *ranges, uint64_t start, uint64_t end, int64_t owner) except -1 nogil:
    cdef Range added
    added.start, added.end, added.owner = start, end, owner
    ranges.push_back(added)
    return 0


cdef inline uint64_t tombstone(const Unit *unit) noexcept nogil:
    """The address that a linker gives to code that it discarded."""
    return UINT64_MAX >> (64 - 8 * unit.encoding.address_size)


cdef inline uint64_t indexed_address(Unit *unit, uint64_t index) noexcept nogil:
    cdef uint64_t address
    if read_table(unit, ADDR, unit.addr_base, index, unit.encoding.address_size, &address):
        return address
    return tombstone(unit)


cdef inline uint64_t address_of(Unit *unit, Value value) noexcept nogil:
    if not is_address_index(value):
        return value.number
    cdef uint64_t address = indexed_address(unit, value.number)
    return address if address == tombstone(unit) else address + value.addend


cdef int read_ranges(Unit *unit, const Entry *entry, int64_t owner, vector[Range] *ranges) except -1 nogil:
    """Appends the entry's ranges."""
    cdef Value low = entry.values[<int>LOW_PC], high = entry.values[<int>HIGH_PC]
    cdef Value listed = entry.values[<int>RANGE_LIST]
    cdef uint64_t start, end, offset = listed.number
    cdef size_t before = ranges.size()
    cdef bint whole
    if low.form and high.form:
        start = address_of(unit, low)
        if start != tombstone(unit):
            end = start + high.number if is_constant(high) else address_of(unit, high)
            add_range(ranges, start, end, owner)
        return 0
    if not listed.form:
        return 0
    if listed.form == FORM_RNGLISTX:
        if not read_table(unit, RNGLISTS, unit.rnglists_base, offset, unit.encoding.offset_size, &offset):
            return 0
        offset += unit.rnglists_base
    if unit.encoding.version >= 5:
        whole = read_range_list(unit, offset, owner, ranges)
    else:
        whole = read_range_pairs(unit, unit.ranges_base + offset, owner, ranges)
    if not whole:
        ranges.resize(before)
        unit.dangling += 1
    # Entries may share a list, so the size of the file alone does not bound the result.
    if ranges.size() > 4 * (unit.image.sizes[<int>INFO] + unit.image.sizes[<int>RANGES]
                            + unit.image.sizes[<int>RNGLISTS]):
        damaged(unit.image, INFO, unit.offset, "a unit has more address ranges than the file could hold")
    return 0


cdef int read_range_pairs(Unit *unit, uint64_t offset, int64_t owner, vector[Range] *ranges) except -1 nogil:
    """Reads a list of DWARF 2 to 4. Returns whether it was whole."""
    cdef Cursor cursor = section_cursor(unit.image, RANGES, offset)
    cdef uint64_t start, end, base = unit.base_address
    # Here the usual tombstone selects a base address, so linkers use the value below it.
    cdef uint64_t selects_base = tombstone(unit), discarded = selects_base - 1
    while True:
        start = read_unsigned(&cursor, unit.encoding.address_size)
        end = read_unsigned(&cursor, unit.encoding.address_size)
        if cursor.failed or not (start or end):
            return not cursor.failed
        if start == selects_base:
            base = end
        elif start != discarded and base != discarded:
            add_range(ranges, base + start, base + end, owner)


cdef int read_range_list(Unit *unit, uint64_t offset, int64_t owner, vector[Range] *ranges) except -1 nogil:
    """Reads a list of DWARF 5. Returns whether it was whole."""
    cdef Cursor cursor = section_cursor(unit.image, RNGLISTS, offset)
    cdef uint64_t start, end, base = unit.base_address
    cdef uint8_t kind
    while True:
        kind = read_u8(&cursor)
        if kind == END_OF_LIST or kind > START_LENGTH:
            return kind == END_OF_LIST and not cursor.failed
        if kind == OFFSET_PAIR:
            start = base + read_uleb(&cursor)
            end = base + read_uleb(&cursor)
            if base != tombstone(unit):
                add_range(ranges, start, end, owner)
            continue
        start = read_listed_address(unit, &cursor, kind)
        if kind in (BASE_ADDRESSX, BASE_ADDRESS):
            base = start
            continue
        if kind in (STARTX_LENGTH, START_LENGTH):
            end = start + read_uleb(&cursor)
        else:
            end = read_listed_address(unit, &cursor, kind)
        if start != tombstone(unit):
            add_range(ranges, start, end, owner)


cdef inline uint64_t read_listed_address(Unit *unit, Cursor *cursor, uint8_t kind) noexcept nogil:
    if kind < OFFSET_PAIR:
        return indexed_address(unit, read_uleb(cursor))
    return read_unsigned(cursor, unit.encoding.address_size)


cdef int overlay(const vector[Range] &ranges, vector[Range] *pieces) except -1 nogil:
    """Lays each range over the earlier ones. An address belongs to the last piece to start by then.

    A range splits the piece that it starts in, and leaves any later pieces showing through. That only
    matters where ranges do not nest, as after identical code folding, and is what LLVM does there.
    """
    cdef map[uint64_t, Range] by_start
    cdef map[uint64_t, Range].iterator after, before
    cdef Range added, split
    cdef size_t index
    for index in range(ranges.size()):
        added = ranges[index]
        if added.start == added.end:
            continue
        after = before = by_start.upper_bound(added.start)
        if before != by_start.begin() and added.start < deref(predecrement(before)).second.end:
            split = deref(before).second
            deref(before).second.end = added.start
            if added.end < split.end:
                split.start = added.end
                put(&by_start, &after, split)
        put(&by_start, &after, added)
    pieces.reserve(by_start.size())
    after = by_start.begin()
    while after != by_start.end():
        pieces.push_back(deref(postincrement(after)).second)
    return 0


cdef inline int put(
    map[uint64_t, Range] *by_start, map[uint64_t, Range].iterator *near, Range piece
) except -1 nogil:
    cdef pair[uint64_t, Range] item = pair[uint64_t, Range](piece.start, piece)
    near[0] = by_start.insert(<map[uint64_t, Range].const_iterator>near[0], item)
    deref(near[0]).second = piece
    return 0


def share_out(const Range[::1] ranges, size_t owner_count):
    """Makes sorted ranges disjoint. An owner goes on while it can, and then the lowest takes over."""
    cdef vector[Range] pieces
    cdef vector[uint64_t] reach = vector[uint64_t](owner_count)
    cdef priority_queue[int64_t] waiting  # negated, so that the lowest is on top
    cdef Py_ssize_t taken = 0
    cdef int64_t owner = -1
    cdef uint64_t at = 0
    while taken < ranges.shape[0] or owner >= 0:
        if owner < 0:
            at = ranges[taken].start
        while taken < ranges.shape[0] and ranges[taken].start <= at:
            reach[ranges[taken].owner] = max(reach.at(ranges[taken].owner), ranges[taken].end)
            waiting.push(-ranges[taken].owner)
            taken += 1
        if owner < 0 or reach[owner] <= at:
            while not waiting.empty() and reach[-waiting.top()] <= at:
                waiting.pop()
            owner = -1 if waiting.empty() else -waiting.top()
        if owner >= 0:
            add_range(&pieces, at, reach[owner], owner)
            at = reach[owner]
    return to_array(pieces.data(), pieces.size(), RANGE)
