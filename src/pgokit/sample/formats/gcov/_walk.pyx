# cython: boundscheck=False
"""Finds where each record of a gcov function section starts."""

from libc.stdint cimport int64_t, uint32_t, uint64_t
from libcpp.vector cimport vector

from pgokit.core.kernel cimport to_array


cdef struct Caller:
    int64_t instance
    uint64_t inlinees_left


def walk(const uint32_t[::1] words, uint64_t function_count, size_t head_words):
    cdef vector[int64_t] instances, parents, lines, owners
    cdef vector[Caller] callers
    cdef size_t at = 0, end = words.shape[0]
    cdef uint64_t lines_left = 0
    callers.push_back(Caller(-1, function_count))
    with nogil:
        while at <= end and not callers.empty():
            if lines_left:
                lines.push_back(at)
                owners.push_back(callers.back().instance)
                lines_left -= 1
                at += 4
                if at <= end:
                    at += 5 * <uint64_t>words[at - 3]
            elif callers.back().inlinees_left:
                callers[callers.size() - 1].inlinees_left -= 1
                at += head_words if callers.size() == 1 else 1
                parents.push_back(callers.back().instance)
                instances.push_back(at)
                at += 3
                if at <= end:
                    lines_left = words[at - 2]
                    callers.push_back(Caller(instances.size() - 1, words[at - 1]))
            else:
                callers.pop_back()
    return (
        to_array(instances.data(), instances.size(), "i8"),
        to_array(parents.data(), parents.size(), "i8"),
        to_array(lines.data(), lines.size(), "i8"),
        to_array(owners.data(), owners.size(), "i8"),
        at,
    )
