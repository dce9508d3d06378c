# The length and kind of x86-64 instructions, which take far less than decoding them in full.

# What follows each opcode, a row to each high nibble:
#   .  nothing       b  1 byte      w  2 bytes     e  3 bytes     x  no such opcode
#   z  2 or 4 bytes, by operand size      v  2, 4 or 8 bytes      a  an address     p  this is a prefix
#   m  ModRM         B, Z  ModRM, then as b or z   g  ModRM, which says what the instruction is
#   r  ModRM that always names a register          V  the rest of a VEX, EVEX or XOP prefix
cdef const char *ONE_BYTE = (
    b"mmmmbzxxmmmmbzx."
    b"mmmmbzxxmmmmbzxx"
    b"mmmmbzpxmmmmbzpx"
    b"mmmmbzpxmmmmbzpx"
    b"pppppppppppppppp"
    b"................"
    b"xxVmppppzZbB...."
    b"bbbbbbbbbbbbbbbb"
    b"BZxBmmmmmmmmgggg"
    b"..........x....."
    b"aaaa....bz......"
    b"bbbbbbbbvvvvvvvv"
    b"ggw.VVgge.w..bx."
    b"ggggx.x.gggggggg"
    b"bbbbbbbbzzxb...."
    b"pxpp..gg......gg"
)
cdef const char *AFTER_0F = (
    b"mmmmx.....x.xm.B"
    b"mmmmmmmmmxxxmxmm"
    b"rrrrxxxxmmmmmmmm"
    b"......x..x.xxxxx"
    b"mmmmmmmmmmmmmmmm"
    b"mmmmmmmmmmmmmmmm"
    b"mmmmmmmmmmmmmmmm"
    b"BBBBmmm.mmxxmmmm"
    b"zzzzzzzzzzzzzzzz"
    b"mmmmmmmmmmmmmmmm"
    b"...mBmmm...mBmmm"
    b"mmmmmmmmmmBmmmmm"
    b"mmBmBBBm........"
    b"mmmmmmmmmmmmmmmm"
    b"mmmmmmmmmmmmmmmm"
    b"mmmmmmmmmmmmmmmx"
)
# The x87 instructions that exist (+), a row to each opcode from d8: 8 that take memory, then 64 that do not.
cdef const char *X87 = (
    b"++++++++" b"++++++++++++++++++++++++++++++++++++++++++++++++++++++++++++++++"
    b"+ ++++++" b"+++++++++++++++++               ++  ++  +++++++ ++++++++++++++++"
    b"++++++++" b"++++++++++++++++++++++++++++++++         +                      "
    b"++++ + +" b"++++++++++++++++++++++++++++++++  ++    ++++++++++++++++        "
    b"++++++++" b"++++++++++++++++                ++++++++++++++++++++++++++++++++"
    b"+++++ ++" b"++++++++        ++++++++++++++++++++++++++++++++                "
    b"++++++++" b"++++++++++++++++         +      ++++++++++++++++++++++++++++++++"
    b"++++++++" b"++++++++                        +       ++++++++++++++++        "
)

cdef enum:
    MAX_LENGTH = 15
    LOCK = 0xf0
    REPNE = 0xf2
    REP = 0xf3
    REX2 = 0xd5
    ESCAPE = 0x0f
    XOP = 0x8f
    EVEX = 0x62

cdef enum:
    MAP_ONE_BYTE, MAP_0F, MAP_0F38, MAP_0F3A, MAP_APX


cdef struct Prefixes:
    bint short_operand
    bint short_address
    bint wide
    uint8_t repeat


cdef struct Instruction:
    uint8_t kind
    int64_t distance  # from its end to its target, if it has one


cdef inline uint8_t peek(const Cursor *cursor) noexcept nogil:
    return cursor.data[cursor.at] if remaining(cursor) else 0


cdef inline bint stands_alone(uint8_t prefix, uint8_t following, bint is_first) noexcept nogil:
    """Whether LLVM takes a prefix for an instruction of its own: `lock`, `xacquire` and `xrelease`."""
    if prefix == LOCK:
        return is_first
    if prefix == REP and following in (0x88, 0x89, 0xc6, 0xc7):
        return True
    if prefix == REP and following == 0x90:  # pause
        return False
    return prefix in (REP, REPNE) and (following in (LOCK, 0x86, 0x87) or following & 0xf8 == 0x90)


cdef inline bint decode_x86(Cursor *cursor, Instruction *found) noexcept nogil:
    """Steps over one instruction. Returns false, having stepped over what it read, if there is none."""
    cdef size_t start = cursor.at
    cdef Prefixes prefixes = Prefixes(False, False, False, 0)
    cdef uint8_t opcode = read_u8(cursor), opcode_map = MAP_ONE_BYTE
    found.kind, found.distance = PLAIN, 0
    while ONE_BYTE[opcode] == b"p":
        if stands_alone(opcode, peek(cursor), cursor.at == start + 1):
            return True
        prefixes.short_operand |= opcode == 0x66
        prefixes.short_address |= opcode == 0x67
        prefixes.repeat = opcode if opcode in (REP, REPNE) else prefixes.repeat
        prefixes.wide = opcode & 0xf8 == 0x48  # REX counts only as the last prefix
        opcode = read_u8(cursor)
    if opcode == REX2:
        opcode = read_u8(cursor)
        prefixes.wide, opcode_map = opcode & 8 != 0, opcode >> 7
        opcode = read_u8(cursor)
    if opcode == ESCAPE and opcode_map == MAP_ONE_BYTE:
        opcode, opcode_map = read_u8(cursor), MAP_0F
    if opcode_map == MAP_0F:
        return decode_escaped(cursor, opcode, prefixes, found)
    if ONE_BYTE[opcode] == b"V" or (opcode == XOP and peek(cursor) & 0x38):
        return decode_vector(cursor, opcode)
    if ONE_BYTE[opcode] == b"g":
        return decode_group(cursor, opcode, prefixes, found)
    found.kind = one_byte_kind(opcode)
    prefixes.wide |= found.kind == CALL
    return read_operands(cursor, ONE_BYTE[opcode], prefixes, found)


cdef inline uint8_t one_byte_kind(uint8_t opcode) noexcept nogil:
    if opcode & 0xf0 == 0x70 or opcode & 0xfc == 0xe0:
        return CONDITIONAL_JUMP
    if opcode == 0xe8:
        return CALL
    if opcode in (0xe9, 0xeb):
        return JUMP
    if opcode in (0xc2, 0xc3, 0xca, 0xcb, 0xcf):
        return RETURN
    return TRAP if opcode in (0xcc, 0xf4) else PLAIN


cdef inline bint read_operands(
    Cursor *cursor, char layout, Prefixes prefixes, Instruction *found
) noexcept nogil:
    cdef bint narrow = prefixes.short_operand and not prefixes.wide
    if layout in b"mBZ":
        read_modrm(cursor)
    if layout in b"bBr":
        found.distance = <int8_t>read_u8(cursor)
    elif layout in b"zZ":
        found.distance = <int16_t>read_u16(cursor) if narrow else <int32_t>read_u32(cursor)
    elif layout == b"v":
        take(cursor, 8 if prefixes.wide else 2 if narrow else 4)
    elif layout == b"a":
        take(cursor, 4 if prefixes.short_address else 8)
    elif layout in b"we":
        take(cursor, 2 if layout == b"w" else 3)
    return layout != b"x"


cdef inline uint8_t read_modrm(Cursor *cursor) noexcept nogil:
    """Steps over the ModRM byte, which it returns, and the rest of its memory operand."""
    cdef uint8_t modrm = read_u8(cursor), mode = modrm >> 6, base = modrm & 7
    if mode != 3:
        if base == 4:
            base = read_u8(cursor) & 7
        take(cursor, 1 if mode == 1 else 4 if mode == 2 or base == 5 else 0)
    return modrm


cdef bint decode_group(Cursor *cursor, uint8_t opcode, Prefixes prefixes, Instruction *found) noexcept nogil:
    cdef uint8_t modrm = read_modrm(cursor), member = modrm >> 3 & 7
    cdef bint in_memory = modrm < 0xc0
    cdef char immediate = b"z" if opcode & 1 else b"b"
    if opcode == 0xff:
        found.kind = INDIRECT_CALL if member in (2, 3) else INDIRECT_JUMP if member in (4, 5) else PLAIN
        return member != 7 and (in_memory or member not in (3, 5))
    if opcode & 0xf8 == 0xd8:
        return X87[72 * (opcode & 7) + (member if in_memory else 8 + (modrm & 63))] == b"+"
    if opcode in (0x8c, 0x8e):  # moves of the six segment registers
        return member < 6
    if opcode in (0xf6, 0xf7):
        return read_operands(cursor, immediate, prefixes, found) if member == 0 else member != 1
    if opcode in (0xc0, 0xc1, 0xd0, 0xd1, 0xd2, 0xd3):  # shifts
        return member != 6 and read_operands(cursor, b"b" if opcode < 0xd0 else b".", prefixes, found)
    if opcode in (0xc6, 0xc7):
        if opcode == 0xc7 and modrm == 0xf8:  # xbegin
            found.kind = CONDITIONAL_JUMP
        return (member == 0 or modrm == 0xf8) and read_operands(cursor, immediate, prefixes, found)
    return in_memory if opcode == 0x8d else member < 2 if opcode == 0xfe else member == 0


cdef bint decode_escaped(
    Cursor *cursor, uint8_t opcode, Prefixes prefixes, Instruction *found
) noexcept nogil:
    if opcode in (0x38, 0x3a):
        read_u8(cursor)
        return read_operands(cursor, b"m" if opcode == 0x38 else b"B", prefixes, found)
    if opcode == 0x78 and (prefixes.short_operand or prefixes.repeat == REPNE):  # extrq, insertq
        read_modrm(cursor)
        return read_operands(cursor, b"w", prefixes, found)
    found.kind = CONDITIONAL_JUMP if opcode & 0xf0 == 0x80 else TRAP if opcode in (0x0b, 0xb9) else PLAIN
    prefixes.wide = False
    return read_operands(cursor, AFTER_0F[opcode], prefixes, found)


cdef bint decode_vector(Cursor *cursor, uint8_t prefix) noexcept nogil:
    """Steps over an instruction with a VEX, EVEX or XOP prefix. None of these transfers control."""
    cdef uint8_t opcode_map = MAP_0F, sizes = 0, opcode, modrm
    if prefix != 0xc5:
        opcode_map = read_u8(cursor) & (7 if prefix == EVEX else 31)
    sizes = read_u8(cursor)
    if prefix == EVEX:
        read_u8(cursor)
    opcode = read_u8(cursor)
    if prefix != EVEX and opcode_map == MAP_0F and opcode == 0x77:  # vzeroupper
        return True
    if not (8 <= opcode_map <= 10 if prefix == XOP else 1 <= opcode_map <= 7):
        return False
    modrm = read_modrm(cursor)
    if opcode_map == MAP_APX:
        take(cursor, apx_immediate_size(opcode, modrm, sizes & 0x83 == 1))
    elif opcode_map in (MAP_0F3A, 8) or (opcode_map == MAP_0F and AFTER_0F[opcode] == b"B"):
        take(cursor, 1)
    elif opcode_map in (7, 10):
        take(cursor, 4)
    return True


cdef inline size_t apx_immediate_size(uint8_t opcode, uint8_t modrm, bint narrow) noexcept nogil:
    cdef bint is_test = modrm & 0x38 == 0
    if opcode in (0x69, 0x81) or (opcode == 0xf7 and is_test):
        return 2 if narrow else 4
    return opcode in (0x24, 0x2c, 0x6b, 0x80, 0x83, 0xc0, 0xc1) or (opcode == 0xf6 and is_test)
