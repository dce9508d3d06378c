# cython: initializedcheck=False
"""Parses the text and binary formats into columns."""

from cpython.buffer cimport PyBuffer_FillInfo
from libc.stdint cimport UINT32_MAX, UINT64_MAX, int64_t, uint8_t, uint32_t, uint64_t
from libc.stdlib cimport free, realloc
from libc.string cimport memchr, memcmp, strlen
from libcpp.pair cimport pair
from libcpp.vector cimport vector

from pgokit.core.cursor cimport Cursor, cursor_over, read_string, read_uleb, remaining
from pgokit.core.kernel cimport BytesIndex, TripleIndex

import numpy as np

cimport cython

ctypedef const uint8_t *Place

cdef enum:
    NONE = -1
    MAX_LINE_OFFSET = 0xffff
    # Text grows as the square of the depth.
    MAX_DEPTH = 10000


class Malformed(Exception):
    pass


cdef int refuse(const char *problem, size_t position) except -1 with gil:
    raise Malformed(problem.decode(), position)


@cython.final
cdef class Column:
    """Words that grow in place and that NumPy then borrows, so that none is ever copied."""

    cdef uint64_t *words
    cdef size_t size, capacity

    def __dealloc__(self):
        free(self.words)

    def __getbuffer__(self, Py_buffer *view, int flags):
        PyBuffer_FillInfo(view, self, self.words, 8 * self.size, False, flags)

    cdef inline int push(self, uint64_t word) except -1 nogil:
        if self.size == self.capacity:
            self.grow()
        self.words[self.size] = word
        self.size += 1
        return 0

    cdef int grow(self) except -1 nogil:
        cdef size_t capacity = max(<size_t>256, 2 * self.capacity)
        cdef void *words = realloc(self.words, 8 * capacity)
        if words == NULL:
            raise MemoryError()
        self.words, self.capacity = <uint64_t *>words, capacity
        return 0

    cdef array(self, dtype):
        return np.frombuffer(self, dtype) if self.size else np.empty(0, dtype)


@cython.final
cdef class InstanceRows:
    cdef Column parent, site, name, context, total, head, checksum, attributes

    def __init__(self):
        self.parent, self.site, self.name, self.context = Column(), Column(), Column(), Column()
        self.total, self.head, self.checksum, self.attributes = Column(), Column(), Column(), Column()

    cdef inline int64_t add(self, int64_t parent, uint64_t site, int64_t name, uint64_t total) except -1 nogil:
        self.parent.push(parent)
        self.site.push(site)
        self.name.push(name)
        self.total.push(total)
        return self.parent.size - 1

    cdef int set_last(self, Column column, uint64_t word) except -1 nogil:
        return self.set(column, self.parent.size - 1, word)

    cdef int set(self, Column column, size_t row, uint64_t word) except -1 nogil:
        """Sets a column that few rows use. It is zero for the others."""
        while column.size <= row:
            column.push(0)
        column.words[row] = word
        return 0

    cdef sparse(self, Column column):
        words = np.zeros(self.parent.size, np.uint64)
        words[: column.size] = column.array("u8")
        return words

    cdef columns(self):
        return {
            "parent": self.parent.array("i8"),
            "site": self.site.array("u8"),
            "name": self.name.array("i8"),
            "context": self.sparse(self.context).view("i8") - 1,
            "total": self.total.array("u8"),
            "head": self.sparse(self.head),
            "checksum": self.sparse(self.checksum),
            "attributes": self.sparse(self.attributes),
        }


@cython.final
cdef class CountRows:
    cdef Column instance, location, name, count

    def __init__(self):
        self.instance, self.location, self.name, self.count = Column(), Column(), Column(), Column()

    cdef inline int add(self, int64_t instance, uint64_t location, uint64_t count) except -1 nogil:
        self.instance.push(instance)
        self.location.push(location)
        return self.count.push(count)

    cdef columns(self):
        columns = {
            "instance": self.instance.array("i8"),
            "location": self.location.array("u8"),
            "count": self.count.array("u8"),
        }
        return {**columns, "name": self.name.array("i8")} if self.name.size else columns


cdef class Decoder:
    cdef InstanceRows instances
    cdef CountRows lines, calls, vtables
    # Keyed by (parent, site, name). `path` holds the nodes of the context that was read last.
    cdef TripleIndex contexts
    cdef vector[int64_t] path

    def __init__(self):
        self.instances = InstanceRows()
        self.lines, self.calls, self.vtables = CountRows(), CountRows(), CountRows()

    def finish(self):
        nodes = np.empty((3, self.contexts.size()), np.uint64)
        cdef uint64_t[:, ::1] keys = nodes
        cdef size_t node, column
        for node in range(self.contexts.size()):
            for column in range(3):
                keys[column, node] = self.contexts.key(node, column)
        tables = {
            "instances": self.instances.columns(),
            "lines": self.lines.columns(),
            "calls": self.calls.columns(),
            "vtables": self.vtables.columns(),
            "contexts": {"parent": nodes[0].view("i8"), "site": nodes[1], "name": nodes[2].view("i8")},
        }
        Decoder.__init__(self)
        return tables

    cdef int64_t frame(self, size_t depth, uint64_t site, uint64_t name, size_t position) except -1 nogil:
        """The node of a context's next frame. Contexts often begin as the one before did."""
        if depth < self.path.size():
            if self.contexts.key(self.path[depth], 1) == site and self.contexts.key(self.path[depth], 2) == name:
                return self.path[depth]
            self.path.resize(depth)
        if depth == MAX_DEPTH:
            refuse("a context has more than 10,000 frames", position)
        self.path.push_back(self.contexts.intern(self.path.back() if depth else NONE, site, name))
        return self.path.back()

    cdef int64_t function(self, int64_t name, int64_t context, uint64_t total, uint64_t head) except -1 nogil:
        cdef int64_t row = self.instances.add(NONE, 0, name, total)
        self.instances.set_last(self.instances.head, head)
        if context != NONE:
            self.instances.set_last(self.instances.context, context + 1)
        return row


cdef inline bint is_number(Place start, Place stop, uint64_t limit, uint64_t *number) noexcept nogil:
    cdef uint64_t value = 0
    cdef uint8_t digit
    if start >= stop:
        return False
    while start < stop:
        digit = start[0] - c"0"
        if digit > 9 or (value >= UINT64_MAX // 10 and value > (UINT64_MAX - digit) // 10):
            return False
        value = 10 * value + digit
        start += 1
    number[0] = value
    return value <= limit


cdef inline Place find(Place start, Place stop, uint8_t byte) noexcept nogil:
    """The first such byte, or `stop`."""
    cdef Place found = <Place>memchr(start, byte, stop - start)
    return found if found else stop


cdef inline Place find_near(Place start, Place stop, uint8_t byte) noexcept nogil:
    while start < stop and start[0] != byte:
        start += 1
    return start


cdef inline Place after_last(Place start, Place stop, uint8_t byte) noexcept nogil:
    """What follows the last such byte, or `start`."""
    while stop > start and (stop - 1)[0] != byte:
        stop -= 1
    return stop


cdef inline Place skip_spaces(Place start, Place stop) noexcept nogil:
    while start < stop and start[0] == c" ":
        start += 1
    return start


cdef inline Place after(const char *prefix, Place start, Place stop) noexcept nogil:
    """What follows the prefix, or NULL if the text does not start with it."""
    cdef size_t length = strlen(prefix)
    return start + length if <size_t>(stop - start) >= length and memcmp(start, prefix, length) == 0 else NULL


cdef inline bint is_location(Place start, Place stop, uint64_t *location) noexcept nogil:
    cdef Place dot = find_near(start, stop, c".")
    cdef uint64_t offset, discriminator = 0
    if not is_number(start, dot, UINT32_MAX, &offset):
        return False
    if dot < stop and not is_number(dot + 1, stop, UINT32_MAX, &discriminator):
        return False
    location[0] = offset << 32 | discriminator
    return True


@cython.final
cdef class TextDecoder(Decoder):
    cdef BytesIndex name_index
    # The instances that the current line lies in, and the indent at which metadata ended a body.
    cdef vector[int64_t] enclosing
    cdef size_t closed_indent, line_number
    cdef readonly vector[size_t] unspaced_lines

    def feed(self, const uint8_t[::1] text, size_t at, size_t enough):
        cdef size_t size = text.shape[0], until = min(size, at + enough)
        cdef Place start, stop
        with nogil:
            while at < until:
                start = &text[at]
                stop = find(start, start + size - at, c"\n")
                at += stop - start + 1
                self.line_number += 1
                self.line(start, stop)
        return at

    def names(self):
        return [
            self.name_index.key(number)[: self.name_index.key_length(number)]
            for number in range(self.name_index.size())
        ]

    cdef int fail(self, const char *problem) except -1 nogil:
        return refuse(problem, self.line_number)

    cdef int64_t intern(self, Place start, Place stop) except -1 nogil:
        cdef size_t known = self.name_index.size()
        if start >= stop:
            self.fail("a name is missing")
        cdef size_t number = self.name_index.intern(start, stop - start)
        if number == known and (find(start, stop, 0) < stop or find(start, stop, c"\r") < stop):
            self.fail("a name holds a NUL or a carriage return")
        return number

    cdef int line(self, Place start, Place stop) except -1 nogil:
        while stop > start and (stop - 1)[0] in b" \t\r":
            stop -= 1
        # Files joined with `cat` can have a byte-order mark before any line.
        if after("\xef\xbb\xbf", start, stop):
            start += 3
        cdef Place content = skip_spaces(start, stop)
        cdef size_t indent = content - start
        if content == stop or content[0] == c"#":
            return 0
        if content[0] == c"\t":
            self.fail("this line is indented with a tab, where each level needs one space")
        if indent == 0:
            return self.header(start, stop)
        if self.enclosing.empty():
            self.fail("this line is indented, but no function comes before it")
        if self.enclosing.size() > indent:
            self.enclosing.resize(indent)
        if content[0] == c"!":
            self.closed_indent = indent
            return self.metadata(content, stop, indent)
        if indent == self.closed_indent:
            self.fail("samples must come before the function's !CFGChecksum and !Attributes")
        return self.record(content, stop)

    cdef int header(self, Place start, Place stop) except -1 nogil:
        cdef Place head_at = after_last(start, stop, c":")
        cdef Place total_at = after_last(start, head_at - 1, c":") if head_at > start else start
        cdef uint64_t total = 0, head = 0
        cdef int64_t name, context = NONE
        if total_at == start:
            self.fail("expected a function's NAME:TOTAL:HEAD, or else an indented line")
        if not is_number(total_at, head_at - 1, UINT64_MAX, &total) or not is_number(head_at, stop, UINT64_MAX, &head):
            self.fail("the counts in NAME:TOTAL:HEAD must be whole numbers below 2^64")
        if start[0] != c"[":
            name = self.intern(start, total_at - 1)
        elif (total_at - 2)[0] != c"]":
            self.fail("this context lacks its closing ]")
        else:
            context = self.context(start + 1, total_at - 2)
            name = self.contexts.key(context, 2)
        self.enclosing.assign(1, self.function(name, context, total, head))
        self.closed_indent = 0
        return 0

    cdef int64_t context(self, Place start, Place stop) except -1 nogil:
        cdef Place end, colon, name_end
        cdef uint64_t site = 0, next_site
        cdef size_t depth = 0
        cdef int64_t node
        while True:
            end = find(start, stop, c" ")
            while end < stop and not after(" @ ", end, stop):
                end = find(end + 1, stop, c" ")
            colon, name_end, next_site = after_last(start, end, c":"), end, 0
            if colon > start and is_location(colon, end, &next_site):
                name_end = colon - 1
            elif colon > start and after("-", colon, end) and is_location(colon + 1, end, &next_site):
                name_end, next_site = colon - 1, -(next_site >> 32) << 32 | <uint32_t>next_site
            node = self.frame(depth, site, self.intern(start, name_end), self.line_number)
            if end == stop:
                return node
            start, site, depth = end + 3, next_site, depth + 1

    cdef int metadata(self, Place start, Place stop, size_t indent) except -1 nogil:
        cdef Place checksum = after("!CFGChecksum:", start, stop), attributes = after("!Attributes:", start, stop)
        cdef uint64_t value = 0
        if checksum and is_number(skip_spaces(checksum, stop), stop, UINT64_MAX, &value):
            return self.instances.set(self.instances.checksum, self.enclosing.back(), value)
        if attributes and is_number(skip_spaces(attributes, stop), stop, UINT32_MAX, &value):
            return self.instances.set(self.instances.attributes, self.enclosing.back(), value)
        if indent > 1 or after("!Flat", start, stop) != stop:
            self.fail("expected !CFGChecksum: NUMBER, !Attributes: NUMBER, or a top-level function's !Flat")
        return 0

    cdef int record(self, Place start, Place stop) except -1 nogil:
        cdef Place colon = find_near(start, stop, c":"), rest, word_end, names
        cdef uint64_t location = 0, count = 0
        if colon == stop or not is_location(start, colon, &location):
            self.fail("expected LINE: or LINE.DISCRIMINATOR:, as whole numbers that are not negative")
        if location >> 32 > MAX_LINE_OFFSET and find_near(start, colon, c".") == colon:
            self.fail("a line offset must be below 65,536")
        if stop - colon < 3:
            self.fail("expected a space after the line offset, then COUNT or NAME:TOTAL")
        if colon[1] not in b" \t":
            self.unspaced_lines.push_back(self.line_number)
        rest = skip_spaces(colon + 2, stop)
        if c"0" <= rest[0] <= c"9":
            word_end = find_near(rest, stop, c" ")
            if is_number(rest, word_end, UINT64_MAX, &count):
                self.lines.add(self.enclosing.back(), location, count)
                return self.targets(self.calls, location, word_end, stop)
            # Only an inlinee that is known by its MD5 may also start with a digit.
            if word_end < stop or not is_number(rest, find_near(rest, stop, c":"), UINT64_MAX, &count):
                self.fail("a count must be a whole number below 2^64")
        names = after("vtables ", rest, stop)
        if names:
            return self.targets(self.vtables, location, names, stop)
        return self.inlinee(location, rest, stop)

    cdef int inlinee(self, uint64_t site, Place start, Place stop) except -1 nogil:
        cdef Place total_at = after_last(start, stop, c":")
        cdef uint64_t total = 0
        if total_at == start or not is_number(total_at, stop, UINT64_MAX, &total):
            self.fail("expected a count that is not negative, or an inlinee's NAME:TOTAL")
        if self.enclosing.size() > MAX_DEPTH:
            self.fail("functions are inlined more than 10,000 deep")
        self.enclosing.push_back(self.instances.add(self.enclosing.back(), site, self.intern(start, total_at - 1), total))
        self.closed_indent = 0
        return 0

    cdef int targets(self, CountRows rows, uint64_t location, Place start, Place stop) except -1 nogil:
        """A name may hold spaces and colons, so it runs to the first word that ends in `:COUNT`."""
        cdef Place word, end, count_at
        cdef uint64_t count = 0
        while start < stop:
            word = start = skip_spaces(start, stop)
            while True:
                end = find(word, stop, c" ")
                count_at = after_last(word, end, c":")
                if count_at > word and is_number(count_at, end, UINT64_MAX, &count):
                    break
                if end == stop:
                    self.fail("expected each target as NAME:COUNT")
                word = end + 1
            rows.name.push(self.intern(start, count_at - 1))
            rows.add(self.enclosing.back(), location, count)
            start = end
        return 0


cdef inline Cursor cursor_at(const uint8_t[::1] data, size_t at):
    return cursor_over(&data[0] if data.shape[0] else NULL, data.shape[0], at)


cdef inline uint64_t number(Cursor *cursor) except? 0xffffffffffffffff nogil:
    if cursor.at < cursor.end and cursor.data[cursor.at] < 0x80:
        cursor.at += 1
        return cursor.data[cursor.at - 1]
    cdef uint64_t value = read_uleb(cursor)
    if cursor.failed:
        refuse("the data ends too soon" if remaining(cursor) < 10 else "a number has more than 64 bits", cursor.at)
    return value


cdef inline uint64_t below(Cursor *cursor, uint64_t limit, const char *problem) except? 0xffffffffffffffff nogil:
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
                    self.body(&cursor, self.instances.add(self.enclosing.back().first, site, name, number(&cursor)))
        return cursor.at

    def read_metadata(self, const uint8_t[::1] data, bint has_checksums, bint has_attributes):
        cdef Cursor cursor = cursor_at(data, 0)
        cdef InstanceRows bodies = self.instances
        cdef uint64_t site
        cdef int64_t row
        self.instances = InstanceRows()
        with nogil:
            while remaining(&cursor):
                row = self.top_level(&cursor, 0)
                while True:
                    if has_checksums:
                        self.instances.set_last(self.instances.checksum, number(&cursor))
                    if has_attributes:
                        self.instances.set_last(self.instances.attributes, below(&cursor, 1ULL << 32, "attributes have more than 32 bits"))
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
        cdef size_t index = below(cursor, self.listed_contexts.size(), "a context's index is past the context table")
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
            refuse("functions are inlined more than 10,000 deep", cursor.at)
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

    cdef inline int targets(self, Cursor *cursor, CountRows rows, int64_t instance, uint64_t at) except -1 nogil:
        cdef uint64_t left = number(cursor)
        while left:
            rows.name.push(self.name(cursor))
            rows.add(instance, at, number(cursor))
            left -= 1
        return 0
