# cython: boundscheck=False
"""Walks perf.data records, and decodes the samples among them."""

cimport cython
from libc.stdint cimport int32_t, int64_t, uint8_t, uint32_t, uint64_t
from libc.string cimport memcpy
from libcpp.vector cimport vector

from pgokit.core.cursor cimport Cursor, cursor_over, fail, read_u16, read_u32, read_u64, remaining, take
from pgokit.core.kernel cimport WordIndex
from pgokit.recording._raw cimport NO_NAME, NO_PID, Branch, RawSamples, Sample

cdef enum:
    HEADER_SIZE = 8
    BRANCH_SIZE = 24

cdef enum:  # record types
    SAMPLE = 9
    HEADER_ATTR = 64
    TRACING_DATA = 66
    AUXTRACE = 71
    COMPRESSED = 81
    COMPRESSED2 = 83

cdef enum:  # sample_type
    IP = 1 << 0
    TID = 1 << 1
    TIME = 1 << 2
    ADDR = 1 << 3
    READ = 1 << 4
    CALLCHAIN = 1 << 5
    ID = 1 << 6
    CPU = 1 << 7
    PERIOD = 1 << 8
    STREAM_ID = 1 << 9
    RAW = 1 << 10
    BRANCH_STACK = 1 << 11
    IDENTIFIER = 1 << 16

cdef enum:  # read_format
    TIME_ENABLED = 1 << 0
    TIME_RUNNING = 1 << 1
    VALUE_ID = 1 << 2
    GROUP = 1 << 3
    VALUE_LOST = 1 << 4

cdef enum:  # branch_sample_type
    HARDWARE_INDEX = 1 << 17

# Entries of a call chain from here up only say whose frames follow.
cdef uint64_t FIRST_MARKER = <uint64_t>-4095
cdef uint64_t DEFERRED_MARKER = <uint64_t>-640

cdef extern from *:
    int count_bits "__builtin_popcountll"(uint64_t) nogil

cdef struct Layout:
    uint64_t fields
    uint64_t read_format
    uint64_t branch_type
    bint with_branches
    bint with_stacks


cdef inline bint next_record(Cursor *records, uint32_t *kind, Cursor *body) noexcept nogil:
    """Steps over a whole record. Otherwise stays, and returns False."""
    body[0] = records[0]
    kind[0] = read_u32(body)
    read_u16(body)
    cdef size_t size = read_u16(body)
    if size < HEADER_SIZE or size > remaining(records):
        return False
    records.at += size
    body.end = records.at
    return True


cdef inline Cursor records_in(const uint8_t[::1] data) noexcept nogil:
    return cursor_over(&data[0] if data.shape[0] else NULL, data.shape[0], 0)


def ordinary_size(const uint8_t[::1] data):
    cdef Cursor records = records_in(data), body
    cdef uint32_t kind
    cdef size_t size = 0
    while next_record(&records, &kind, &body):
        if kind in (HEADER_ATTR, TRACING_DATA, AUXTRACE, COMPRESSED, COMPRESSED2):
            break
        size = records.at
    return size


cdef inline const uint8_t *take_items(Cursor *body, uint64_t count, size_t size) noexcept nogil:
    if count > remaining(body):
        fail(body)
    return take(body, count * size) if not body.failed else NULL


@cython.final
cdef class SampleDecoder:
    cdef vector[Layout] layouts
    cdef WordIndex ids
    cdef vector[int32_t] event_of_id
    cdef readonly vector[uint64_t] sample_counts

    def add_event(self, uint64_t fields, uint64_t read_format, uint64_t branch_type, kind, ids):
        for number in ids:
            if self.ids.intern(number) == self.event_of_id.size():
                self.event_of_id.push_back(self.layouts.size())
        self.layouts.push_back(Layout(fields, read_format, branch_type, kind.branches, kind.stacks))
        self.sample_counts.push_back(0)

    def event_with_id(self, uint64_t number):
        cdef int64_t row = self.ids.find(number)
        return None if row < 0 else self.event_of_id[row]

    cdef int32_t event_of(self, Cursor body) noexcept nogil:
        """perf makes sure that all events have their id in the same place."""
        if self.layouts.size() <= 1:
            return <int32_t>self.layouts.size() - 1
        cdef uint64_t fields = self.layouts[0].fields
        if not fields & (IDENTIFIER | ID):
            return 0
        if not fields & IDENTIFIER:
            take(&body, 8 * count_bits(fields & (IP | TID | TIME | ADDR)))
        cdef uint64_t number = read_u64(&body)
        cdef int64_t row = self.ids.find(number)
        return self.event_of_id[row] if row >= 0 else 0 if number == 0 else -1

    def survey(self, const uint8_t[::1] data):
        cdef Cursor records = records_in(data), body
        cdef vector[size_t] others
        cdef uint32_t kind
        cdef int32_t event
        cdef size_t samples = 0
        while next_record(&records, &kind, &body):
            if kind != SAMPLE:
                others.push_back(body.at - HEADER_SIZE)
                continue
            samples += 1
            event = self.event_of(body)
            if event >= 0:
                self.sample_counts[event] += 1
        return samples, others

    def decode(self, const uint8_t[::1] data, RawSamples raw not None, list names, first_time):
        cdef Cursor records = records_in(data), body
        cdef vector[int32_t] name_numbers
        cdef uint32_t kind
        cdef int32_t event
        cdef size_t unreadable = 0
        cdef bint by_place = first_time is not None
        cdef uint64_t start_time = first_time or 0
        cdef Sample sample
        cdef bytes name
        if <size_t>len(names) != self.layouts.size():
            raise ValueError("each event needs a name")
        for name in names:
            name_numbers.push_back(raw.events.intern(<const char *>name, len(name)))
        with nogil:
            raw.clear()
            while next_record(&records, &kind, &body):
                if kind != SAMPLE:
                    continue
                event = self.event_of(body)
                if event < 0 or not read_sample(body, &self.layouts[event], raw, &sample):
                    unreadable += 1
                    continue
                sample.event = name_numbers[event]
                if by_place:
                    sample.time = start_time + body.at
                raw.samples.push_back(sample)
        return unreadable


cdef int read_sample(Cursor body, const Layout *layout, RawSamples raw, Sample *sample) except -1 nogil:
    """Adds the frames and branches to `raw`, unless the sample is too short. Later fields are not needed."""
    cdef uint64_t fields = layout.fields, frame_count = 0, branch_count = 0
    cdef const uint8_t *frames = NULL
    cdef const uint8_t *branches = NULL
    sample[0] = Sample(0, 1, 0, 0, 0, NO_PID, True, NO_NAME, NO_NAME)
    take(&body, 8 * count_bits(fields & IDENTIFIER))
    if fields & IP:
        sample.ip = read_u64(&body)
    if fields & TID:
        sample.pid = <int32_t>read_u64(&body)
    if fields & TIME:
        sample.time = read_u64(&body)
    take(&body, 8 * count_bits(fields & (ADDR | ID | STREAM_ID | CPU | PERIOD)))
    if fields & READ:
        skip_counters(&body, layout.read_format)
    if fields & CALLCHAIN:
        frame_count = read_u64(&body)
        frames = take_items(&body, frame_count, 8)
    if fields & RAW:
        take(&body, read_u32(&body))
    if fields & BRANCH_STACK:
        branch_count = read_u64(&body)
        take(&body, 8 * count_bits(layout.branch_type & HARDWARE_INDEX))
        branches = take_items(&body, branch_count, BRANCH_SIZE)
    if body.failed:
        return False
    add_frames(raw, frames, frame_count if layout.with_stacks else 0)
    add_branches(raw, branches, branch_count if layout.with_branches else 0)
    sample.frame_end, sample.branch_end = raw.frames.size(), raw.branches.size()
    return True


cdef void skip_counters(Cursor *body, uint64_t read_format) noexcept nogil:
    cdef uint64_t count = read_u64(body) if read_format & GROUP else 1
    take(body, 8 * count_bits(read_format & (TIME_ENABLED | TIME_RUNNING)))
    take_items(body, count, 8 + 8 * count_bits(read_format & (VALUE_ID | VALUE_LOST)))


cdef int add_frames(RawSamples raw, const uint8_t *frames, size_t count) except -1 nogil:
    cdef uint64_t frame
    cdef size_t index
    for index in range(count):
        memcpy(&frame, frames + 8 * index, 8)
        if frame == DEFERRED_MARKER:
            break
        if frame < FIRST_MARKER:
            raw.frames.push_back(frame)
            raw.frame_modules.push_back(NO_NAME)
    return 0


cdef int add_branches(RawSamples raw, const uint8_t *branches, size_t count) except -1 nogil:
    cdef size_t index, first = raw.branches.size()
    raw.branches.resize(first + count)
    cdef Branch *added = raw.branches.data() + first
    for index in range(count):
        memcpy(added + index, branches + BRANCH_SIZE * index, sizeof(Branch))
    return 0
