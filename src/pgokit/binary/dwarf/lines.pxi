# Line tables: their headers, their programs, and finding the row of an address.

cdef enum:
    EXTENDED = 0
    COPY = 1
    ADVANCE_PC = 2
    ADVANCE_LINE = 3
    SET_FILE = 4
    SET_COLUMN = 5
    CONST_ADD_PC = 8
    FIXED_ADVANCE_PC = 9

cdef enum:
    END_SEQUENCE = 1
    SET_ADDRESS = 2
    SET_DISCRIMINATOR = 4

cdef enum:
    CONTENT_PATH = 1
    CONTENT_DIRECTORY = 2


cdef struct PathEntry:
    uint64_t name
    uint64_t directory


cdef struct Row:
    uint64_t address
    uint32_t line
    uint32_t discriminator
    uint16_t column
    uint16_t file


cdef struct Sequence:
    uint64_t start
    uint64_t end
    size_t first_row
    size_t end_row


cdef struct LineTable:
    Encoding encoding
    uint8_t instruction_size
    int8_t line_base
    uint8_t line_range
    uint8_t opcode_base
    const uint8_t *operand_counts
    # Numbered as rows use them. Before DWARF 5 that is from 1, and entry 0 is left empty.
    vector[PathEntry] directories
    vector[PathEntry] files
    Cursor program
    vector[Row] rows
    vector[Sequence] sequences
    bint has_discriminators


cdef struct Location:
    int64_t file
    uint32_t line
    uint32_t column
    uint32_t discriminator
    int32_t scope


cdef int open_line_table(Unit *unit, LineTable *table) except -1 nogil:
    """Reads the header. A unit without a table gets an empty one."""
    cdef Value listed = unit.root.values[<int>STMT_LIST]
    cdef Cursor cursor = section_cursor(unit.image, LINE, listed.number)
    table.encoding, table.has_discriminators = unit.encoding, False
    table.program = cursor_over(NULL, 0, 0)
    if not listed.form:
        return 0
    table.encoding.offset_size = read_length(&cursor)
    table.encoding.version = read_u16(&cursor)
    if table.encoding.version >= 5:
        take(&cursor, 2)
    cdef uint64_t header_size = read_unsigned(&cursor, table.encoding.offset_size)
    table.program = cursor
    take(&table.program, header_size)
    table.instruction_size = read_u8(&cursor)
    take(&cursor, 2 if table.encoding.version >= 4 else 1)
    table.line_base = <int8_t>read_u8(&cursor)
    table.line_range = read_u8(&cursor)
    table.opcode_base = read_u8(&cursor)
    table.operand_counts = take(&cursor, table.opcode_base - 1)
    if table.encoding.version >= 5:
        read_described_paths(unit, &cursor, table.encoding, &table.directories)
        read_described_paths(unit, &cursor, table.encoding, &table.files)
    else:
        read_plain_paths(unit, &cursor, False, &table.directories)
        read_plain_paths(unit, &cursor, True, &table.files)
    if cursor.failed or table.program.failed or not table.line_range or not 2 <= table.encoding.version <= 5:
        damaged(unit.image, LINE, listed.number, "a line table has a bad header")
    return 0


cdef int read_plain_paths(
    Unit *unit, Cursor *cursor, bint are_files, vector[PathEntry] *paths
) except -1 nogil:
    cdef PathEntry path
    cdef Value name
    paths.resize(1)
    while True:
        name = read_value(cursor, FORM_STRING, VARIABLE_SIZE, unit.encoding)
        if cursor.at <= name.number + 1:
            return 0
        path.name, path.directory = string_place(unit, name, LINE), 0
        if are_files:
            path.directory = read_uleb(cursor)
            read_uleb(cursor)
            read_uleb(cursor)
        paths.push_back(path)


cdef int read_described_paths(
    Unit *unit, Cursor *cursor, Encoding encoding, vector[PathEntry] *paths
) except -1 nogil:
    cdef uint64_t contents[255]
    cdef uint64_t forms[255]
    cdef size_t field, field_count = read_u8(cursor)
    cdef PathEntry path
    cdef Value value
    for field in range(field_count):
        contents[field] = read_uleb(cursor)
        forms[field] = read_uleb(cursor)
    cdef uint64_t count = read_uleb(cursor)
    if count > remaining(cursor):
        fail(cursor)
    while paths.size() < count and not cursor.failed:
        path.name = path.directory = 0
        for field in range(field_count):
            value = read_value(cursor, forms[field], form_size(forms[field], encoding), encoding)
            if contents[field] == CONTENT_PATH:
                path.name = string_place(unit, value, LINE)
            elif contents[field] == CONTENT_DIRECTORY:
                path.directory = value.number
        paths.push_back(path)
    return 0


cdef bint ends_earlier(const Sequence &a, const Sequence &b) noexcept nogil:
    return a.end < b.end


cdef int run_line_program(Unit *unit, LineTable *table, const uint64_t *wanted, size_t count) except -1 nogil:
    """Keeps the rows only of sequences that hold one of the sorted `wanted` addresses."""
    cdef Sequence sequence
    cdef const uint64_t *first
    while remaining(&table.program):
        sequence.first_row = table.rows.size()
        sequence.end = run_sequence(table)
        if table.rows.size() == sequence.first_row:
            continue
        sequence.start = table.rows[sequence.first_row].address
        first = lower_bound(wanted, wanted + count, sequence.start)
        if sequence.start == tombstone(unit):
            sequence.end = 0
        if first == wanted + count or first[0] >= sequence.end:
            table.rows.resize(sequence.first_row)
        sequence.end_row = table.rows.size()
        if sequence.start < sequence.end:
            table.sequences.push_back(sequence)
    if table.program.failed:
        damaged(unit.image, LINE, table.program.at, "a line program runs past the end of its table")
    stable_sort(table.sequences.begin(), table.sequences.end(), &ends_earlier)
    return 0


cdef uint64_t run_sequence(LineTable *table) except? 0 nogil:
    """Appends one sequence's rows. Returns the address where it ends, or 0 if it never does."""
    cdef Cursor *cursor = &table.program
    cdef Cursor operands
    cdef Row row
    cdef uint8_t opcode, step
    cdef uint64_t size
    row.address, row.line, row.discriminator, row.column, row.file = 0, 1, 0, 0, 1
    while remaining(cursor):
        opcode = read_u8(cursor)
        if opcode >= table.opcode_base or opcode == COPY:
            if opcode >= table.opcode_base:
                step = opcode - table.opcode_base
                row.address += step // table.line_range * table.instruction_size
                row.line += table.line_base + step % table.line_range
            table.rows.push_back(row)
            row.discriminator = 0
        elif opcode == EXTENDED:
            size = read_uleb(cursor)
            operands = cursor[0]
            take(cursor, size)
            operands.end = cursor.at
            opcode = read_u8(&operands)
            if opcode == END_SEQUENCE:
                return row.address
            if opcode == SET_ADDRESS:
                row.address = read_unsigned(&operands, remaining(&operands))
            elif opcode == SET_DISCRIMINATOR:
                row.discriminator = read_uleb(&operands)
                table.has_discriminators |= row.discriminator != 0
        elif opcode == ADVANCE_PC:
            row.address += read_uleb(cursor) * table.instruction_size
        elif opcode == ADVANCE_LINE:
            row.line += <uint32_t>read_sleb(cursor)
        elif opcode == SET_FILE:
            row.file = read_uleb(cursor)
        elif opcode == SET_COLUMN:
            row.column = read_uleb(cursor)
        elif opcode == CONST_ADD_PC:
            row.address += (255 - table.opcode_base) // table.line_range * table.instruction_size
        elif opcode == FIXED_ADVANCE_PC:
            row.address += read_u16(cursor)
        else:
            for _ in range(table.operand_counts[opcode - 1]):
                read_uleb(cursor)
    return 0


cdef struct RowSearch:
    size_t sequence
    size_t row


cdef inline const Row *find_row(const LineTable *table, RowSearch *search, uint64_t address) noexcept nogil:
    """The last row at or before the address, or NULL. Each search goes on from the one before."""
    while search.sequence < table.sequences.size() and table.sequences[search.sequence].end <= address:
        search.sequence += 1
    if search.sequence == table.sequences.size() or address < table.sequences[search.sequence].start:
        return NULL
    cdef const Sequence *sequence = table.sequences.const_data() + search.sequence
    if not sequence.first_row <= search.row < sequence.end_row:
        search.row = sequence.first_row
    while search.row + 1 < sequence.end_row and table.rows[search.row + 1].address <= address:
        search.row += 1
    cdef const Row *row = table.rows.const_data() + search.row
    if search.row == sequence.end_row or row.file >= table.files.size():
        return NULL
    return row if row.file or table.encoding.version >= 5 else NULL


cdef int locate_all(
    Unit *unit, LineTable *table, const Range[::1] pieces, const uint64_t[::1] addresses,
    int64_t[::1] numbers, vector[Location] *locations,
) except -1 nogil:
    """Numbers the distinct pairs of scope and source position that the sorted addresses have."""
    cdef RowSearch search = RowSearch(0, 0)
    cdef TripleIndex distinct
    cdef Location location
    cdef const Row *row
    cdef const Row *last_row = NULL
    cdef Py_ssize_t index, after = 0
    cdef int32_t scope
    for index in range(addresses.shape[0]):
        while after < pieces.shape[0] and pieces[after].start <= addresses[index]:
            after += 1
        scope = pieces[after - 1].owner if after and addresses[index] < pieces[after - 1].end else NO_SCOPE
        row = find_row(table, &search, addresses[index])
        if index and row == last_row and scope == location.scope:
            numbers[index] = numbers[index - 1]
            continue
        last_row = row
        location = Location(-1, 0, 0, 0, scope)
        if row != NULL:
            location = Location(file_id(unit, row.file), row.line, row.column, row.discriminator, scope)
        numbers[index] = distinct.intern(
            location.file, <uint64_t>location.line << 32 | location.column,
            <uint64_t>location.discriminator << 32 | <uint32_t>scope,
        )
        if distinct.size() > locations.size():
            locations.push_back(location)
    return 0
