# The sections of the binary formats.

cdef class BinaryEncoder(Encoder):
    cdef const int64_t[::1] keys

    @cython.final
    cdef inline int uleb(self, uint64_t value) except -1 nogil:
        return self.out.uleb(value)

    @cython.final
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
