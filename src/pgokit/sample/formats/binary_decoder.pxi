# The sections of the binary formats.

cdef inline Cursor cursor_at(const uint8_t[::1] data, size_t at):
    return cursor_over(&data[0] if data.shape[0] else NULL, data.shape[0], at)


cdef inline uint64_t number(Cursor *cursor) except? 0xffffffffffffffff nogil:
    if cursor.at < cursor.end and cursor.data[cursor.at] < 0x80:
        cursor.at += 1
        return cursor.data[cursor.at - 1]
    if remaining(cursor) > 1 and cursor.data[cursor.at + 1] < 0x80:
        cursor.at += 2
        return cursor.data[cursor.at - 1] << 7 | cursor.data[cursor.at - 2] & 0x7f
    return long_number(cursor)


cdef uint64_t long_number(Cursor *cursor) except? 0xffffffffffffffff nogil:
    cdef size_t left = remaining(cursor)
    cdef uint64_t value = read_uleb(cursor)
    if cursor.failed:
        refuse("the data ends too soon" if left < 10 else "a number has more than 64 bits", cursor.at)
    return value


cdef inline uint64_t below(
    Cursor *cursor, uint64_t limit, const char *problem
) except? 0xffffffffffffffff nogil:
    cdef size_t at = cursor.at
    cdef uint64_t value = number(cursor)
    if value >= limit:
        refuse(problem, at)
    return value


cdef inline uint64_t read_line(Cursor *cursor) except? 0xffffffffffffffff nogil:
    cdef uint64_t offset = below(cursor, MAX_LINE_OFFSET + 1, "a line offset is above 65,535")
    return offset << 32 | <uint32_t>number(cursor)


cdef inline uint64_t read_site(Cursor *cursor) except? 0xffffffffffffffff nogil:
    cdef uint64_t offset = number(cursor)
    return offset << 32 | <uint32_t>number(cursor)


def read_numbers(const uint8_t[::1] data, size_t at, uint64_t count):
    cdef Cursor cursor = cursor_at(data, at)
    cdef Column numbers = Column()
    with nogil:
        while numbers.size < count:
            numbers.push(number(&cursor))
    return numbers.array("u8"), cursor.at


def string_starts(const uint8_t[::1] data, size_t at, uint64_t count):
    cdef Cursor cursor = cursor_at(data, at)
    cdef Column starts = Column()
    cdef size_t length
    with nogil:
        starts.push(at)
        while starts.size <= count:
            if read_string(&cursor, &length) == NULL:
                refuse("the names end too soon", cursor.at)
            starts.push(cursor.at)
    return starts.array("i8")


@cython.final
cdef class BinaryDecoder(Decoder):
    cdef public bint has_contexts, has_vtables
    cdef public size_t first_name, name_count
    # The node of each entry in the context table.
    cdef vector[int64_t] listed_contexts
    # The instances that are open, and how many more inlinees each has.
    cdef vector[pair[int64_t, uint64_t]] enclosing

    def read_contexts(self, const uint8_t[::1] data, size_t at, uint64_t count):
        cdef Cursor cursor = cursor_at(data, at)
        cdef uint64_t depth, frame_count, site, name
        cdef int64_t node
        with nogil:
            self.listed_contexts.clear()
            while self.listed_contexts.size() < count:
                frame_count, site, node = number(&cursor), 0, NONE
                if frame_count == 0:
                    refuse("a context has no frame", cursor.at - 1)
                for depth in range(frame_count):
                    name = self.name(&cursor)
                    node = self.frame(depth, site, name, cursor.at)
                    site = read_line(&cursor)
                self.listed_contexts.push_back(node)
        return cursor.at

    def context_table(self):
        cdef Column nodes = Column(), parents = Column(), names = Column()
        cdef size_t node
        for node in self.listed_contexts:
            nodes.push(node)
        for node in range(self.contexts.size()):
            parents.push(self.contexts.key(node, 0))
            names.push(self.contexts.key(node, 2))
        return nodes.array("i8"), parents.array("i8"), names.array("i8")

    def read_bodies(self, const uint8_t[::1] data, size_t at, size_t enough):
        cdef Cursor cursor = cursor_at(data, at)
        cdef uint64_t head, site
        cdef int64_t row, name
        with nogil:
            while cursor.at == at or (remaining(&cursor) and cursor.at - at < enough):
                head = number(&cursor)
                row = self.top_level(&cursor, head)
                self.instances.total.words[row] = number(&cursor)
                self.body(&cursor, row)
                while self.next_inlinee(&cursor, self.has_vtables):
                    site = read_site(&cursor)
                    name = self.name(&cursor)
                    row = self.instances.add(self.enclosing.back().first, site, name, number(&cursor))
                    self.body(&cursor, row)
        return cursor.at

    def read_metadata(self, const uint8_t[::1] data, bint has_checksums, bint has_attributes):
        cdef Cursor cursor = cursor_at(data, 0)
        cdef InstanceRows bodies = self.instances
        cdef uint64_t site, attributes
        cdef int64_t row
        self.instances = InstanceRows()
        with nogil:
            while remaining(&cursor):
                row = self.top_level(&cursor, 0)
                while True:
                    if has_checksums:
                        self.instances.set_last(self.instances.checksum, number(&cursor))
                    if has_attributes:
                        attributes = below(&cursor, 1ULL << 32, "attributes have more than 32 bits")
                        self.instances.set_last(self.instances.attributes, attributes)
                    if not self.has_contexts:
                        self.open(&cursor, row)
                    if not self.next_inlinee(&cursor, False):
                        break
                    site = read_site(&cursor)
                    row = self.instances.add(self.enclosing.back().first, site, self.name(&cursor), 0)
        notes, self.instances = self.instances.columns(), bodies
        return notes

    cdef inline int64_t name(self, Cursor *cursor) except -1 nogil:
        return self.first_name + below(cursor, self.name_count, "a name's index is past the name table")

    cdef int64_t top_level(self, Cursor *cursor, uint64_t head) except -1 nogil:
        if not self.has_contexts:
            return self.function(self.name(cursor), NONE, 0, head)
        cdef size_t index = below(cursor, self.listed_contexts.size(), "a context's index is past its table")
        cdef int64_t node = self.listed_contexts[index]
        return self.function(self.contexts.key(node, 2), node, 0, head)

    cdef inline int body(self, Cursor *cursor, int64_t instance) except -1 nogil:
        cdef uint64_t location, left = number(cursor)
        while left:
            location = read_line(cursor)
            self.lines.add(instance, location, number(cursor))
            self.targets(cursor, self.calls, instance, location)
            left -= 1
        return self.open(cursor, instance)

    cdef inline int open(self, Cursor *cursor, int64_t instance) except -1 nogil:
        if self.enclosing.size() > MAX_DEPTH:
            refuse("functions are inlined more than 4,000 deep", cursor.at)
        self.enclosing.push_back(pair[int64_t, uint64_t](instance, number(cursor)))
        return 0

    cdef inline bint next_inlinee(self, Cursor *cursor, bint has_vtables) except -1 nogil:
        """Closes the instances that have no inlinee left, and says whether one that has is still open."""
        cdef uint64_t left
        while not self.enclosing.empty():
            if self.enclosing.back().second:
                self.enclosing[self.enclosing.size() - 1].second -= 1
                return True
            left = number(cursor) if has_vtables else 0
            while left:
                self.targets(cursor, self.vtables, self.enclosing.back().first, read_line(cursor))
                left -= 1
            self.enclosing.pop_back()
        return False

    cdef inline int targets(
        self, Cursor *cursor, CountRows rows, int64_t instance, uint64_t at
    ) except -1 nogil:
        cdef uint64_t left = number(cursor)
        while left:
            rows.name.push(self.name(cursor))
            rows.add(instance, at, number(cursor))
            left -= 1
        return 0
