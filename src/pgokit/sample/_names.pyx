# cython: initializedcheck=False
"""Numbers and sorts names without a Python object for each one that is already known."""

from libc.stdint cimport int64_t, uint8_t, uint16_t, uint64_t
from libcpp.algorithm cimport is_sorted, sort
from libcpp.pair cimport pair
from libcpp.string_view cimport string_view
from libcpp.vector cimport vector

from pgokit.core.kernel cimport BytesIndex

import numpy as np

# An MD5 is kept as a NUL, which no name holds, and its bytes from the highest down. So MD5s sort by value.
cdef enum:
    DIGEST_SIZE = 9

# Whether a name is spelled out, its bytes, and its number.
ctypedef pair[pair[bint, string_view], int64_t] SortKey


cdef inline uint16_t sketch(const uint8_t *name, size_t length) noexcept nogil:
    return length << 8 | name[length - 1] ^ name[length - 2] if length > 1 else 0


cdef class NameNumbers:
    cdef BytesIndex index

    def add(self, names, const int64_t[::1] places):
        result = np.empty(places.shape[0], np.int64)
        cdef int64_t[::1] numbers = result
        cdef Py_ssize_t step
        for step in range(places.shape[0]):
            name = names[places[step]]
            if isinstance(name, bytes):
                numbers[step] = self.index.intern(<const char *>name, len(<bytes>name))
            else:
                numbers[step] = self.add_digest(name)
        return result

    def add_digests(self, const uint64_t[::1] digests):
        result = np.empty(digests.shape[0], np.int64)
        cdef int64_t[::1] numbers = result
        cdef Py_ssize_t step
        with nogil:
            for step in range(digests.shape[0]):
                numbers[step] = self.add_digest(digests[step])
        return result

    def add_packed(self, const uint8_t[::1] data, const int64_t[::1] starts, const int64_t[::1] places):
        result = np.empty(places.shape[0], np.int64)
        cdef int64_t[::1] numbers = result
        cdef int64_t start, stop
        cdef Py_ssize_t step
        with nogil:
            for step in range(places.shape[0]):
                start, stop = starts[places[step]], starts[places[step] + 1]
                if not start < stop <= data.shape[0]:
                    raise IndexError("a name lies outside its table")
                numbers[step] = self.index.intern(&data[start], stop - start - 1)
        return result

    def holds_packed(self, const uint8_t[::1] data, const int64_t[::1] starts):
        result = np.zeros(starts.shape[0] - 1, bool)
        cdef uint8_t[::1] held = result.view(np.uint8)
        # Most names can be ruled out by their length and last bytes, without hashing them.
        cdef vector[uint8_t] may_be_held = vector[uint8_t](1 << 16)
        cdef size_t number, length
        cdef Py_ssize_t place
        with nogil:
            for number in range(self.index.size()):
                length = self.index.key_length(number)
                may_be_held[sketch(self.index.key(number), length)] = True
            for place in range(held.shape[0]):
                if not starts[place] < starts[place + 1] <= data.shape[0]:
                    raise IndexError("a name lies outside its table")
                length = starts[place + 1] - starts[place] - 1
                if may_be_held[sketch(&data[starts[place]], length)]:
                    held[place] = self.index.find(&data[starts[place]], length) >= 0
        return result

    def names(self):
        cdef size_t number
        return [self.name(number) for number in range(self.index.size())]

    def sorted_names(self):
        cdef vector[SortKey] keys = vector[SortKey](self.index.size())
        result = np.empty(keys.size(), np.int64)
        cdef int64_t[::1] ranks = result
        cdef size_t number
        with nogil:
            for number in range(keys.size()):
                keys[number].first.first = not self.is_digest(number)
                keys[number].first.second = self.view(number)
                keys[number].second = number
            if not is_sorted(keys.begin(), keys.end()):
                sort(keys.begin(), keys.end())
            for number in range(keys.size()):
                ranks[keys[number].second] = number
        return [self.name(keys[number].second) for number in range(keys.size())], result

    cdef int64_t add_digest(self, uint64_t digest) except -1 nogil:
        cdef uint8_t key[DIGEST_SIZE]
        cdef int place
        for place in range(DIGEST_SIZE - 1, -1, -1):
            key[place] = digest & 0xff
            digest >>= 8
        return self.index.intern(key, DIGEST_SIZE)

    cdef inline bint is_digest(self, size_t number) noexcept nogil:
        return self.index.key_length(number) == DIGEST_SIZE and self.index.key(number)[0] == 0

    cdef inline string_view view(self, size_t number) noexcept nogil:
        return string_view(<const char *>self.index.key(number), self.index.key_length(number))

    cdef object name(self, size_t number):
        cdef const uint8_t *key = self.index.key(number)
        cdef uint64_t digest = 0
        cdef int place
        if not self.is_digest(number):
            return key[: self.index.key_length(number)] if self.index.key_length(number) else b""
        for place in range(DIGEST_SIZE):
            digest = digest << 8 | key[place]
        return digest
