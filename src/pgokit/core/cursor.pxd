# A bounds-checked reader of little-endian bytes. A bad read gives zero, sets `failed`, and leaves `at` on
# the bad field; every later read fails too. So a loop need only test `failed` once a round.

from libc.stdint cimport int64_t, uint8_t, uint16_t, uint32_t, uint64_t
from libc.string cimport memchr, memcpy

cdef struct Cursor:
    const uint8_t *data
    size_t at
    size_t end
    bint failed


cdef inline Cursor cursor_over(const uint8_t *data, size_t size, size_t at) noexcept nogil:
    cdef Cursor cursor
    cursor.data = data
    cursor.failed = at > size
    cursor.at = at
    cursor.end = at if cursor.failed else size
    return cursor


cdef inline size_t remaining(const Cursor *cursor) noexcept nogil:
    return cursor.end - cursor.at


cdef inline void fail(Cursor *cursor) noexcept nogil:
    cursor.failed = True
    cursor.end = cursor.at


cdef inline const uint8_t *take(Cursor *cursor, uint64_t size) noexcept nogil:
    """Steps over `size` bytes and returns them, or NULL."""
    if cursor.failed or size > remaining(cursor):
        fail(cursor)
        return NULL
    cursor.at += size
    return cursor.data + cursor.at - size


cdef inline uint64_t read_unsigned(Cursor *cursor, size_t size) noexcept nogil:
    cdef uint64_t value = 0
    if size == 0:
        return 0
    if size > 8 or size > remaining(cursor):
        fail(cursor)
    else:
        memcpy(&value, cursor.data + cursor.at, size)
        cursor.at += size
    return value


cdef inline uint8_t read_u8(Cursor *cursor) noexcept nogil:
    return read_unsigned(cursor, 1)


cdef inline uint16_t read_u16(Cursor *cursor) noexcept nogil:
    return read_unsigned(cursor, 2)


cdef inline uint32_t read_u32(Cursor *cursor) noexcept nogil:
    return read_unsigned(cursor, 4)


cdef inline uint64_t read_u64(Cursor *cursor) noexcept nogil:
    return read_unsigned(cursor, 8)


cdef inline uint64_t read_uleb(Cursor *cursor) noexcept nogil:
    """Fails on a number past 64 bits."""
    cdef uint64_t value = 0, bits
    cdef size_t at = cursor.at, shift = 0
    while at < cursor.end:
        bits = cursor.data[at] & 0x7f
        if shift >= 63 and bits > (shift == 63):
            break
        value |= bits << (shift & 63)
        at += 1
        if cursor.data[at - 1] < 0x80:
            cursor.at = at
            return value
        shift += 7
    fail(cursor)
    return 0


cdef inline int64_t read_sleb(Cursor *cursor) noexcept nogil:
    cdef uint64_t value = 0
    cdef size_t at = cursor.at, shift = 0
    cdef uint8_t byte
    while at < cursor.end:
        byte = cursor.data[at]
        at += 1
        if shift < 64:
            value |= <uint64_t>(byte & 0x7f) << shift
        shift += 7
        if byte < 0x80:
            if byte & 0x40 and shift < 64:
                value |= ~<uint64_t>0 << shift
            cursor.at = at
            return <int64_t>value
    fail(cursor)
    return 0


cdef inline const uint8_t *read_string(Cursor *cursor, size_t *length) noexcept nogil:
    """Steps over a NUL-terminated string and returns it, or NULL. `length` leaves out the NUL."""
    cdef const uint8_t *nul = NULL
    if remaining(cursor):
        nul = <const uint8_t *>memchr(cursor.data + cursor.at, 0, remaining(cursor))
    if nul == NULL:
        length[0] = 0
        fail(cursor)
        return NULL
    length[0] = nul - (cursor.data + cursor.at)
    return take(cursor, length[0] + 1)
