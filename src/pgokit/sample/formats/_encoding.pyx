# cython: initializedcheck=False
"""Walks canonical tables and spells them out, in each of LLVM's forms."""

from libc.stdint cimport int64_t, uint8_t, uint32_t, uint64_t
from libc.string cimport memcpy, memset, strlen
from libcpp.string cimport string
from libcpp.vector cimport vector

import numpy as np

cimport cython

cdef enum:
    LONGEST_ULEB = 10


@cython.final
cdef class Output:
    """Bytes that grow. Unlike a std::string's, its appends are inlined."""

    cdef vector[char] storage
    cdef size_t size

    cdef inline char *room(self, size_t wanted) except NULL nogil:
        if self.size + wanted >= self.storage.size():
            self.storage.resize(2 * (self.size + wanted) + 1)
        return self.storage.data() + self.size

    cdef inline int append(self, const char *data, size_t length) except -1 nogil:
        memcpy(self.room(length), data, length)
        self.size += length
        return 0

    cdef inline int spaces(self, size_t width) except -1 nogil:
        memset(self.room(width), c" ", width)
        self.size += width
        return 0

    cdef inline int decimal(self, uint64_t value) except -1 nogil:
        cdef uint64_t rest = value // 10
        cdef size_t length = 1, place
        while rest:
            rest //= 10
            length += 1
        cdef char *digits = self.room(length)
        for place in range(length):
            digits[length - 1 - place] = c"0" + value % 10
            value //= 10
        self.size += length
        return 0

    cdef inline int uleb(self, uint64_t value) except -1 nogil:
        cdef char *start = self.room(LONGEST_ULEB)
        cdef size_t length = 0
        while value >= 0x80:
            start[length] = <char>(value | 0x80)
            value >>= 7
            length += 1
        start[length] = <char>value
        self.size += length + 1
        return 0

    cdef bytes take(self):
        size, self.size = self.size, 0
        return self.room(0)[:size]


def ulebs(const uint64_t[::1] values):
    cdef Output out = Output()
    cdef Py_ssize_t index
    with nogil:
        for index in range(values.shape[0]):
            out.uleb(values[index])
    return out.take()


@cython.final
cdef class TargetRows:
    cdef const int64_t[::1] starts, name
    cdef const uint64_t[::1] location, count

    def __init__(self, targets, instance_count):
        self.starts = np.concatenate([[0], np.cumsum(np.bincount(targets.instance, minlength=instance_count))])
        self.name, self.location, self.count = targets.name, targets.location, targets.count

    cdef int64_t skip(self, int64_t row, int64_t instance, uint64_t location) except -1 nogil:
        """The first row from `row` on that is not at this location of the instance."""
        while row < self.starts[instance + 1] and self.location[row] == location:
            row += 1
        return row

    cdef int64_t seek(self, int64_t instance, uint64_t location) except -1 nogil:
        """The instance's first row at this location or a later one."""
        cdef int64_t low = self.starts[instance], high = self.starts[instance + 1], middle
        while low < high:
            middle = (low + high) // 2
            if self.location[middle] < location:
                low = middle + 1
            else:
                high = middle
        return low


cdef class Encoder:
    cdef Output out
    cdef const int64_t[::1] parent, name, context, ends, line_starts, caller, context_name
    cdef const uint64_t[::1] site, total, head, checksum, attributes, location, count, context_site
    cdef TargetRows calls, vtables
    cdef vector[string] spellings
    # The instances that enclose the one being spelled, and the frames of a context, leaf first.
    cdef vector[int64_t] enclosing, frames

    cdef load(self, tables, calls, spellings):
        self.out = Output()
        instances, contexts = tables.instances, tables.contexts
        self.parent, self.site, self.name = instances.parent, instances.site, instances.name
        self.context, self.total, self.head = instances.context, instances.total, instances.head
        self.checksum, self.attributes = instances.checksum, instances.attributes
        self.ends, self.line_starts = tables.ends, tables.line_starts
        self.location, self.count = tables.lines.location, tables.lines.count
        self.caller, self.context_site, self.context_name = contexts.parent, contexts.site, contexts.name
        self.calls = TargetRows(calls, len(instances))
        self.vtables = TargetRows(tables.vtables, len(instances))
        self.spellings = spellings

    def encode(self, const int64_t[::1] roots, size_t enough):
        cdef vector[size_t] starts
        with nogil:
            while <Py_ssize_t>starts.size() < roots.shape[0] and self.out.size < enough:
                starts.push_back(self.out.size)
                self.walk(roots[starts.size() - 1])
        return self.out.take(), starts

    cdef int walk(self, int64_t root) except -1 nogil:
        cdef int64_t instance, done
        for instance in range(root, self.ends[root]):
            self.open(instance)
            self.enclosing.push_back(instance)
            while not self.enclosing.empty() and self.ends[self.enclosing.back()] == instance + 1:
                done = self.enclosing.back()
                self.enclosing.pop_back()
                self.close(done)
        return 0

    cdef int open(self, int64_t instance) except -1 nogil:
        """Spells what comes before the instance's inlinees."""
        return 0

    cdef int close(self, int64_t instance) except -1 nogil:
        """Spells what comes after them."""
        return 0

    cdef inline bint has_inlinees(self, int64_t instance) except -1 nogil:
        return self.ends[instance] > instance + 1

    cdef inline bint has_next_sibling(self, int64_t instance) except -1 nogil:
        return self.ends[instance] < self.ends[self.parent[instance]]

    cdef int load_frames(self, int64_t node) except -1 nogil:
        self.frames.clear()
        while node >= 0:
            self.frames.push_back(node)
            node = self.caller[node]
        return 0


cdef class BinaryEncoder(Encoder):
    cdef const int64_t[::1] keys

    cdef inline int uleb(self, uint64_t value) except -1 nogil:
        return self.out.uleb(value)

    cdef inline int place(self, uint64_t location) except -1 nogil:
        self.uleb(location >> 32)
        return self.uleb(<uint32_t>location)

    cdef int inlinee_count(self, int64_t instance) except -1 nogil:
        cdef int64_t child = instance + 1, count = 0
        while child < self.ends[instance]:
            child = self.ends[child]
            count += 1
        return self.uleb(count)


cdef class Bodies(BinaryEncoder):
    cdef bint with_vtables

    def __init__(self, tables, calls, keys, bint with_vtables):
        self.load(tables, calls, ())
        self.keys, self.with_vtables = keys, with_vtables

    cdef int open(self, int64_t instance) except -1 nogil:
        cdef int64_t line, call = self.calls.starts[instance]
        if self.enclosing.empty():
            self.uleb(self.head[instance])
        else:
            self.place(self.site[instance])
        self.uleb(self.keys[instance])
        self.uleb(self.total[instance])
        self.uleb(self.line_starts[instance + 1] - self.line_starts[instance])
        for line in range(self.line_starts[instance], self.line_starts[instance + 1]):
            self.place(self.location[line])
            self.uleb(self.count[line])
            call = self.targets(self.calls, call, instance, self.location[line])
        return self.inlinee_count(instance)

    cdef int close(self, int64_t instance) except -1 nogil:
        if not self.with_vtables:
            return 0
        cdef int64_t row = self.vtables.starts[instance], site_count = 0
        while row < self.vtables.starts[instance + 1]:
            row = self.vtables.skip(row, instance, self.vtables.location[row])
            site_count += 1
        self.uleb(site_count)
        row = self.vtables.starts[instance]
        while row < self.vtables.starts[instance + 1]:
            self.place(self.vtables.location[row])
            row = self.targets(self.vtables, row, instance, self.vtables.location[row])
        return 0

    cdef int64_t targets(self, TargetRows rows, int64_t first, int64_t instance, uint64_t at) except -1 nogil:
        cdef int64_t row, stop = rows.skip(first, instance, at)
        self.uleb(stop - first)
        for row in range(first, stop):
            self.uleb(rows.name[row])
            self.uleb(rows.count[row])
        return stop


cdef class Metadata(BinaryEncoder):
    cdef bint with_checksums, with_attributes, with_inlinees

    def __init__(self, tables, keys, bint with_checksums, bint with_attributes, bint with_inlinees):
        self.load(tables, tables.calls, ())
        self.keys, self.with_inlinees = keys, with_inlinees
        self.with_checksums, self.with_attributes = with_checksums, with_attributes

    cdef int open(self, int64_t instance) except -1 nogil:
        if not self.enclosing.empty():
            if not self.with_inlinees:
                return 0
            self.place(self.site[instance])
        self.uleb(self.keys[instance])
        if self.with_checksums:
            self.uleb(self.checksum[instance])
        if self.with_attributes:
            self.uleb(self.attributes[instance])
        return self.inlinee_count(instance) if self.with_inlinees else 0


cdef class ContextTable(BinaryEncoder):
    def __init__(self, tables):
        self.load(tables, tables.calls, ())

    cdef int walk(self, int64_t root) except -1 nogil:
        cdef Py_ssize_t frame
        self.load_frames(self.context[root])
        self.uleb(self.frames.size())
        for frame in range(<Py_ssize_t>self.frames.size() - 1, -1, -1):
            self.uleb(self.context_name[self.frames[frame]])
            self.place(self.context_site[self.frames[frame - 1]] if frame else 0)
        return 0


cdef class TextEncoder(Encoder):
    cdef inline int put(self, const char *text) except -1 nogil:
        return self.out.append(text, strlen(text))

    cdef inline int indent(self, size_t width, const char *text) except -1 nogil:
        self.out.spaces(width)
        return self.put(text)

    cdef inline int number(self, const char *prefix, uint64_t value) except -1 nogil:
        self.put(prefix)
        return self.out.decimal(value)

    cdef inline int spell(self, int64_t name) except -1 nogil:
        return self.out.append(self.spellings.at(name).data(), self.spellings[name].size())

    cdef inline int place(self, size_t width, uint64_t location) except -1 nogil:
        self.out.spaces(width)
        self.out.decimal(location >> 32)
        return self.number(".", <uint32_t>location) if <uint32_t>location else 0

    cdef int label(self, int64_t root) except -1 nogil:
        cdef Py_ssize_t frame
        self.load_frames(self.context[root])
        for frame in range(<Py_ssize_t>self.frames.size() - 1, 0, -1):
            self.spell(self.context_name[self.frames[frame]])
            self.put(":")
            self.place(0, self.context_site[self.frames[frame - 1]])
            self.put(" @ ")
        return self.spell(self.name[root])

    cdef int targets(self, TargetRows rows, int64_t first, int64_t stop) except -1 nogil:
        cdef int64_t row
        for row in range(first, stop):
            self.put(" ")
            self.spell(rows.name[row])
            self.number(":", rows.count[row])
        return 0

    cdef int body(self, int64_t instance, size_t width, const char *before_calls) except -1 nogil:
        cdef int64_t line, stop, call = self.calls.starts[instance]
        for line in range(self.line_starts[instance], self.line_starts[instance + 1]):
            self.place(width, self.location[line])
            self.number(": ", self.count[line])
            stop = self.calls.skip(call, instance, self.location[line])
            if stop > call:
                self.put(before_calls)
                self.targets(self.calls, call, stop)
                call = stop
            self.put("\n")
            self.vtables_at(instance, self.location[line], width)
        return 0

    cdef inline int vtables_after(self, int64_t inlinee, size_t width) except -1 nogil:
        """Spells the vtables of a call site, once its last inlinee is done."""
        if self.has_next_sibling(inlinee) and self.site[self.ends[inlinee]] == self.site[inlinee]:
            return 0
        return self.vtables_at(self.parent[inlinee], self.site[inlinee], width)

    cdef inline int vtables_at(self, int64_t instance, uint64_t location, size_t width) except -1 nogil:
        if not self.vtables.name.shape[0]:
            return 0
        cdef int64_t first = self.vtables.seek(instance, location)
        cdef int64_t stop = self.vtables.skip(first, instance, location)
        return self.vtable_line(first, stop, width) if stop > first else 0

    cdef int vtable_line(self, int64_t first, int64_t stop, size_t width) except -1 nogil:
        return 0


cdef class Labels(TextEncoder):
    def __init__(self, tables, spellings):
        self.load(tables, tables.calls, spellings)

    cdef int walk(self, int64_t root) except -1 nogil:
        return self.label(root)


cdef class Text(TextEncoder):
    cdef bint with_checksums, mark_flat
    cdef uint8_t[::1] vtables_spelled

    def __init__(self, tables, calls, spellings, bint with_checksums, bint mark_flat):
        self.load(tables, calls, spellings)
        self.with_checksums, self.mark_flat = with_checksums, mark_flat
        self.vtables_spelled = np.zeros(len(tables.vtables), np.uint8)

    cdef int open(self, int64_t instance) except -1 nogil:
        cdef size_t depth = self.enclosing.size()
        cdef bint bracketed = self.context[instance] >= 0
        if depth:
            self.place(depth, self.site[instance])
            self.put(": ")
            self.spell(self.name[instance])
            self.number(":", self.total[instance])
        else:
            if bracketed:
                self.put("[")
            self.label(instance)
            if bracketed:
                self.put("]")
            self.number(":", self.total[instance])
            self.number(":", self.head[instance])
        self.put("\n")
        return self.body(instance, depth + 1, "")

    cdef int close(self, int64_t instance) except -1 nogil:
        cdef size_t depth = self.enclosing.size()
        cdef int64_t row
        for row in range(self.vtables.starts[instance], self.vtables.starts[instance + 1]):
            if not self.vtables_spelled[row]:
                self.vtables_at(instance, self.vtables.location[row], depth + 1)
        if self.with_checksums:
            self.metadata(depth + 1, "!CFGChecksum: ", self.checksum[instance])
        if self.attributes[instance]:
            self.metadata(depth + 1, "!Attributes: ", self.attributes[instance])
        if depth:
            self.vtables_after(instance, depth)
        elif self.mark_flat and not self.has_inlinees(instance):
            self.put(" !Flat\n")
        return 0

    cdef int metadata(self, size_t width, const char *key, uint64_t value) except -1 nogil:
        self.indent(width, key)
        self.number("", value)
        return self.put("\n")

    cdef int vtable_line(self, int64_t first, int64_t stop, size_t width) except -1 nogil:
        # A reader adds up repeated lines, so a location with both samples and inlinees gets only one.
        cdef int64_t row
        if self.vtables_spelled[first]:
            return 0
        for row in range(first, stop):
            self.vtables_spelled[row] = True
        self.place(width, self.vtables.location[first])
        self.put(": vtables")
        self.targets(self.vtables, first, stop)
        return self.put(" \n")


cdef class Listing(TextEncoder):
    def __init__(self, tables, calls, spellings):
        self.load(tables, calls, spellings)

    cdef int open(self, int64_t instance) except -1 nogil:
        cdef size_t width = 4 * self.enclosing.size()
        cdef int64_t line_count = self.line_starts[instance + 1] - self.line_starts[instance]
        if width:
            self.place(width - 2, self.site[instance])
            self.put(": inlined callee: ")
        else:
            self.put("Function: ")
        self.label(instance)
        self.put(": ")
        if self.checksum[instance]:
            self.number("CFG checksum ", self.checksum[instance])
            self.put("\n")
        self.number("", self.total[instance])
        self.number(", ", self.head[instance])
        self.number(", ", line_count)
        self.put(" sampled lines\n")
        if line_count:
            self.indent(width, "Samples collected in the function's body {\n")
            self.body(instance, width + 2, ", calls:")
            self.indent(width, "}\n")
        else:
            self.indent(width, "No samples collected in the function's body\n")
        if self.has_inlinees(instance):
            return self.indent(width, "Samples collected in inlined callsites {\n")
        return self.indent(width, "No inlined callsites in this function\n")

    cdef int close(self, int64_t instance) except -1 nogil:
        cdef size_t width = 4 * self.enclosing.size()
        if self.has_inlinees(instance):
            self.indent(width, "}\n")
        return self.vtables_after(instance, width - 2) if width else 0

    cdef int vtable_line(self, int64_t first, int64_t stop, size_t width) except -1 nogil:
        self.place(width, self.vtables.location[first])
        self.put(": vtables:")
        self.targets(self.vtables, first, stop)
        return self.put(" \n")


cdef class Json(TextEncoder):
    # How many arrays and objects are open, and whether the innermost has no member yet.
    cdef size_t level
    cdef bint is_bare

    def __init__(self, tables, calls, spellings):
        self.load(tables, calls, spellings)
        self.level, self.is_bare = 1, True

    cdef int open(self, int64_t instance) except -1 nogil:
        cdef int64_t line, call = self.calls.starts[instance]
        if not self.enclosing.empty():
            self.begin_location(self.site[instance])
            self.begin('"samples": [')
        self.begin("{")
        self.member('"name": ')
        self.spell(self.name[instance])
        self.integer('"total": ', self.total[instance])
        if self.enclosing.empty():
            self.integer('"head": ', self.head[instance])
        if self.line_starts[instance] < self.line_starts[instance + 1]:
            self.begin('"body": [')
            for line in range(self.line_starts[instance], self.line_starts[instance + 1]):
                call = self.line(instance, line, call)
            self.end("]")
        return self.begin('"callsites": [') if self.has_inlinees(instance) else 0

    cdef int close(self, int64_t instance) except -1 nogil:
        if self.has_inlinees(instance):
            self.end("]")
        if not self.enclosing.empty():
            self.end("}")
            self.end("]")
        return self.end("}")

    cdef int64_t line(self, int64_t instance, int64_t line, int64_t first_call) except -1 nogil:
        cdef int64_t call, stop = self.calls.skip(first_call, instance, self.location[line])
        self.begin_location(self.location[line])
        self.integer('"samples": ', self.count[line])
        if stop > first_call:
            self.begin('"calls": [')
            for call in range(first_call, stop):
                self.begin("{")
                self.member('"function": ')
                self.spell(self.calls.name[call])
                self.integer('"samples": ', self.calls.count[call])
                self.end("}")
            self.end("]")
        self.end("}")
        return stop

    cdef int begin_location(self, uint64_t location) except -1 nogil:
        self.begin("{")
        self.integer('"line": ', location >> 32)
        return self.integer('"discriminator": ', <uint32_t>location) if <uint32_t>location else 0

    cdef int member(self, const char *text) except -1 nogil:
        if not self.is_bare:
            self.put(",")
        self.is_bare = False
        self.put("\n")
        return self.indent(2 * self.level, text)

    cdef int integer(self, const char *key, uint64_t value) except -1 nogil:
        self.member(key)
        return self.number("", value)

    cdef int begin(self, const char *text) except -1 nogil:
        self.member(text)
        self.level += 1
        self.is_bare = True
        return 0

    cdef int end(self, const char *bracket) except -1 nogil:
        self.level -= 1
        self.put("\n")
        return self.indent(2 * self.level, bracket)
