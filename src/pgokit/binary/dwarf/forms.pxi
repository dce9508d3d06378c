# Attribute values: how each form is stored, and what it leads to.

cdef enum:
    FORM_ADDR = 0x01
    FORM_BLOCK2 = 0x03
    FORM_BLOCK4 = 0x04
    FORM_DATA2 = 0x05
    FORM_DATA4 = 0x06
    FORM_DATA8 = 0x07
    FORM_STRING = 0x08
    FORM_BLOCK = 0x09
    FORM_BLOCK1 = 0x0a
    FORM_DATA1 = 0x0b
    FORM_FLAG = 0x0c
    FORM_SDATA = 0x0d
    FORM_STRP = 0x0e
    FORM_UDATA = 0x0f
    FORM_REF_ADDR = 0x10
    FORM_REF1 = 0x11
    FORM_REF2 = 0x12
    FORM_REF4 = 0x13
    FORM_REF8 = 0x14
    FORM_REF_UDATA = 0x15
    FORM_INDIRECT = 0x16
    FORM_SEC_OFFSET = 0x17
    FORM_EXPRLOC = 0x18
    FORM_FLAG_PRESENT = 0x19
    FORM_STRX = 0x1a
    FORM_ADDRX = 0x1b
    FORM_REF_SUP4 = 0x1c
    FORM_STRP_SUP = 0x1d
    FORM_DATA16 = 0x1e
    FORM_LINE_STRP = 0x1f
    FORM_REF_SIG8 = 0x20
    FORM_IMPLICIT_CONST = 0x21
    FORM_LOCLISTX = 0x22
    FORM_RNGLISTX = 0x23
    FORM_REF_SUP8 = 0x24
    FORM_STRX1 = 0x25
    FORM_STRX2 = 0x26
    FORM_STRX3 = 0x27
    FORM_STRX4 = 0x28
    FORM_ADDRX1 = 0x29
    FORM_ADDRX2 = 0x2a
    FORM_ADDRX3 = 0x2b
    FORM_ADDRX4 = 0x2c
    FORM_GNU_ADDR_INDEX = 0x1f01
    FORM_GNU_STR_INDEX = 0x1f02
    FORM_GNU_REF_ALT = 0x1f20
    FORM_GNU_STRP_ALT = 0x1f21
    FORM_LLVM_ADDRX_OFFSET = 0x2001

cdef enum:
    VARIABLE_SIZE = -1
    UNKNOWN_FORM = -2


cdef struct Encoding:
    uint16_t version
    uint8_t offset_size
    uint8_t address_size


cdef struct Value:
    uint32_t form  # 0 when the attribute is absent
    uint32_t addend
    uint64_t number


cdef int form_size(uint64_t form, Encoding encoding) noexcept nogil:
    if form in (FORM_FLAG_PRESENT, FORM_IMPLICIT_CONST):
        return 0
    if form in (FORM_DATA1, FORM_FLAG, FORM_REF1, FORM_STRX1, FORM_ADDRX1):
        return 1
    if form in (FORM_DATA2, FORM_REF2, FORM_STRX2, FORM_ADDRX2):
        return 2
    if form in (FORM_STRX3, FORM_ADDRX3):
        return 3
    if form in (FORM_DATA4, FORM_REF4, FORM_REF_SUP4, FORM_STRX4, FORM_ADDRX4):
        return 4
    if form in (FORM_DATA8, FORM_REF8, FORM_REF_SUP8, FORM_REF_SIG8):
        return 8
    if form == FORM_DATA16:
        return 16
    if form == FORM_ADDR:
        return encoding.address_size
    if form == FORM_REF_ADDR:
        return encoding.address_size if encoding.version == 2 else encoding.offset_size
    if form in (
        FORM_STRP, FORM_SEC_OFFSET, FORM_STRP_SUP, FORM_LINE_STRP, FORM_GNU_REF_ALT, FORM_GNU_STRP_ALT,
    ):
        return encoding.offset_size
    if form in (
        FORM_BLOCK, FORM_BLOCK1, FORM_BLOCK2, FORM_BLOCK4, FORM_EXPRLOC, FORM_STRING, FORM_SDATA, FORM_UDATA,
        FORM_REF_UDATA, FORM_INDIRECT, FORM_STRX, FORM_ADDRX, FORM_LOCLISTX, FORM_RNGLISTX,
        FORM_GNU_ADDR_INDEX, FORM_GNU_STR_INDEX, FORM_LLVM_ADDRX_OFFSET,
    ):
        return VARIABLE_SIZE
    return UNKNOWN_FORM


cdef inline Value read_value(Cursor *cursor, uint64_t form, int size, Encoding encoding) noexcept nogil:
    """`size` is the form's `form_size`. An inline string's number is its offset."""
    cdef Value value
    cdef size_t length
    while form == FORM_INDIRECT:
        form = read_uleb(cursor)
        size = form_size(form, encoding)
    value.form, value.addend, value.number = form, 0, 0
    if size == 1:
        value.number = read_u8(cursor)
    elif size == 2:
        value.number = read_u16(cursor)
    elif size == 4:
        value.number = read_u32(cursor)
    elif size == 16:
        take(cursor, 16)
    elif size >= 0:
        value.number = read_unsigned(cursor, size)
    elif size == UNKNOWN_FORM:
        fail(cursor)
    elif form in (FORM_EXPRLOC, FORM_BLOCK):
        take(cursor, read_uleb(cursor))
    elif form in (FORM_BLOCK1, FORM_BLOCK2, FORM_BLOCK4):
        take(cursor, read_unsigned(cursor, 1 if form == FORM_BLOCK1 else 2 if form == FORM_BLOCK2 else 4))
    elif form == FORM_STRING:
        value.number = cursor.at
        read_string(cursor, &length)
    elif form == FORM_SDATA:
        value.number = read_sleb(cursor)
    else:
        value.number = read_uleb(cursor)
        if form == FORM_LLVM_ADDRX_OFFSET:
            value.addend = read_u32(cursor)
    return value


cdef inline bint is_constant(Value value) noexcept nogil:
    return value.form in (FORM_DATA1, FORM_DATA2, FORM_DATA4, FORM_DATA8, FORM_UDATA, FORM_IMPLICIT_CONST)


cdef inline uint64_t constant(Value value) noexcept nogil:
    return value.number if is_constant(value) else 0


cdef inline bint is_address_index(Value value) noexcept nogil:
    return value.form in (
        FORM_ADDRX, FORM_ADDRX1, FORM_ADDRX2, FORM_ADDRX3, FORM_ADDRX4, FORM_GNU_ADDR_INDEX,
        FORM_LLVM_ADDRX_OFFSET,
    )


cdef inline bint is_string_index(Value value) noexcept nogil:
    return value.form in (FORM_STRX, FORM_STRX1, FORM_STRX2, FORM_STRX3, FORM_STRX4, FORM_GNU_STR_INDEX)


cdef inline bint is_unit_reference(Value value) noexcept nogil:
    return value.form in (FORM_REF1, FORM_REF2, FORM_REF4, FORM_REF8, FORM_REF_UDATA)


cdef inline bint is_supplement_reference(Value value) noexcept nogil:
    return value.form in (FORM_GNU_REF_ALT, FORM_REF_SUP4, FORM_REF_SUP8)
