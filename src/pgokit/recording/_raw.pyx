"""What the decoders fill and the translator reads: samples with their run-time addresses."""

from pgokit.core.kernel cimport to_array

_COLUMNS = [
    ("time", "u8"), ("weight", "u8"), ("ip", "u8"), ("frame_end", "u4"), ("branch_end", "u4"),
    ("pid", "i4"), ("pid_is_exact", "i4"), ("event", "i4"), ("module", "i4"),
]


cdef list names_from(BytesIndex *index, size_t first):
    return [index.key(number)[:index.key_length(number)] for number in range(first, index.size())]


cdef class RawSamples:
    cdef void clear(self) noexcept nogil:
        self.samples.clear()
        self.frames.clear()
        self.frame_modules.clear()
        self.branches.clear()

    def sizes(self):
        return self.samples.size(), self.frames.size(), self.branches.size()

    def table(self):
        return to_array(self.samples.data(), self.samples.size(), _COLUMNS)

    def event_names(self, size_t first=0):
        return names_from(&self.events, first)

    def module_names(self, size_t first=0):
        return names_from(&self.modules, first)
