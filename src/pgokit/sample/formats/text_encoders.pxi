# The text format, and LLVM's listing and JSON.

cdef class TextEncoder(Encoder):
    @cython.final
    cdef inline int put(self, const char *text) except -1 nogil:
        return self.out.append(text, strlen(text))

    @cython.final
    cdef inline int indent(self, size_t width, const char *text) except -1 nogil:
        self.out.spaces(width)
        return self.put(text)

    @cython.final
    cdef inline int number(self, const char *prefix, uint64_t value) except -1 nogil:
        while prefix[0]:
            self.out.append(prefix, 1)
            prefix += 1
        return self.out.decimal(value)

    @cython.final
    cdef inline int spell(self, int64_t name) except -1 nogil:
        return self.out.append(self.spellings.at(name).data(), self.spellings[name].size())

    @cython.final
    cdef inline int place(self, size_t width, uint64_t location) except -1 nogil:
        self.out.spaces(width)
        self.out.decimal(location >> 32)
        return self.number(".", <uint32_t>location) if <uint32_t>location else 0

    @cython.final
    cdef inline int fetch_names_after(self, int64_t instance) except -1 nogil:
        """A large profile's names do not fit the cache, and waiting for each would take most of the time."""
        cdef const char *spelling
        if instance + 8 < self.name.shape[0]:
            prefetch(&self.spellings.at(self.name[instance + 8]))
            spelling = self.spellings.at(self.name[instance + 4]).data()
            prefetch(spelling)
            prefetch(spelling + 64)
        return 0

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

    @cython.final
    cdef inline int vtables_after(self, int64_t inlinee, size_t width) except -1 nogil:
        """Spells the vtables of a call site, once its last inlinee is done."""
        if self.has_next_sibling(inlinee) and self.site[self.ends[inlinee]] == self.site[inlinee]:
            return 0
        return self.vtables_at(self.parent[inlinee], self.site[inlinee], width)

    @cython.final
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
        self.fetch_names_after(instance)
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
