# cython: boundscheck=False, initializedcheck=False
"""Parses mangled names into trees that share every equal subtree, so that a whole name is one number.

The parser keeps its own stack and never backtracks: time and memory are linear in the name.
"""

from cpython.exc cimport PyErr_CheckSignals
from libc.stdint cimport int32_t, int64_t, uint8_t, uint32_t, uint64_t
from libc.string cimport memcmp, memcpy
from libcpp.vector cimport vector

from pgokit.core.cursor cimport Cursor, cursor_over, fail, remaining, take
from pgokit.core.kernel cimport BytesIndex, to_array


cpdef enum Op:
    # What the grammar's notation compiles to.
    FAIL, SKIP, EXPECT, ACCEPT, CALL, RETURN, JUMP, JUMP_IF_FLAG, JUMP_IF_TAG, SET, CLEAR, NODE
    # Push a text: one with its length in front; digits; a literal's value; all that is left; `std`.
    IDENTIFIER, NUMBER, VALUE, REST, STD
    # Step over one digit, or a base-36 number. Push the flags. Pop a value.
    DIGIT, SEQUENCE, FLAGS, DROP
    # Substitutions: add the last value; take back the last one added; push the one that the input numbers.
    SAVE, UNSAVE, RECALL
    # Template parameters: add the last value; forget them all; push the one that the input numbers.
    BIND, UNBIND, PARAMETER
    # Open and close an encoding, which has its own flags and template parameters.
    ENTER, LEAVE


cdef enum:
    # Set in a value that is a text and not a node.
    TEXT = 0x40000000
    # Longer names are not parsed, which bounds the stack.
    LONGEST_NAME = 1 << 20


cdef struct Frame:
    int32_t address
    uint32_t first_value
    uint32_t flags
    bint keeps_flags


cdef struct Node:
    uint32_t stands_for
    uint64_t last_parse
    bint in_rule


cdef inline uint8_t peek(const Cursor *name, size_t ahead) noexcept nogil:
    return name.data[name.at + ahead] if ahead < remaining(name) else 0


cdef inline bint is_digit(uint8_t byte) noexcept nogil:
    return c'0' <= byte <= c'9'


cdef size_t read_number(Cursor *name, size_t base) noexcept nogil:
    """Saturates at a number that no length or index in a name can reach."""
    cdef size_t number = 0
    cdef uint8_t byte = peek(name, 0)
    while is_digit(byte) or (base == 36 and c'A' <= byte <= c'Z'):
        number = min(number * base + byte - (c'0' if is_digit(byte) else c'A' - 10), <size_t>LONGEST_NAME)
        name.at += 1
        byte = peek(name, 0)
    return number


cdef inline size_t read_index(Cursor *name, size_t base) noexcept nogil:
    return 0 if peek(name, 0) == c'_' else read_number(name, base) + 1


cdef class Forest:
    cdef const int32_t[:, ::1] choices
    cdef const int32_t[:, ::1] code
    cdef BytesIndex texts, shapes
    cdef vector[Node] nodes
    cdef uint64_t parses

    cdef Cursor name
    cdef vector[Frame] frames
    cdef vector[uint32_t] values, substitutions, parameters, scopes
    cdef bint met_rule

    def __init__(self, choices, code):
        self.choices = choices
        self.code = code

    def __len__(self):
        return self.nodes.size()

    def parse(self, names, int32_t rule):
        cdef vector[int64_t] roots
        cdef vector[uint8_t] met_rule
        cdef bytes name
        if not 0 <= rule < self.choices.shape[0]:
            raise IndexError(rule)
        for name in names:
            PyErr_CheckSignals()
            self.name = cursor_over(name, len(name), 0)
            with nogil:
                roots.push_back(self.run(rule))
                met_rule.push_back(self.met_rule)
        return to_array(roots.data(), roots.size(), "i8"), to_array(met_rule.data(), roots.size(), "?")

    def in_last_name(self, size_t node):
        return self.nodes.at(node).last_parse == self.parses

    def replace(self, size_t node, size_t replacement):
        self.nodes.at(replacement).in_rule = True
        self.nodes.at(node).stands_for = replacement

    cdef int64_t run(self, int32_t rule) except -2 nogil:
        cdef uint32_t flags = 0
        cdef int32_t address, op, a, b
        cdef Frame frame
        self.reset()
        address = self.choose(rule)
        while not self.name.failed and not self.frames.empty():
            op, a, b = self.code[address, 0], self.code[address, 1], self.code[address, 2]
            address += 1
            if op == CALL:
                self.frames.push_back(Frame(address, self.values.size(), flags, b))
                address = self.choose(a)
            elif op == RETURN:
                frame = self.frames.back()
                self.frames.pop_back()
                address = frame.address
                flags = flags if frame.keeps_flags else frame.flags
            elif op == JUMP:
                address = self.choose(a)
            elif op == JUMP_IF_FLAG:
                if flags & b:
                    address = self.choose(a)
            elif op == JUMP_IF_TAG:
                if self.last_value_has_tag(b):
                    address = self.choose(a)
            elif op == SKIP:
                take(&self.name, a)
            elif op == NODE:
                self.push_node(a, self.frames.back().first_value if b < 0 else self.values.size() - b)
            elif op == SET:
                flags |= a
            elif op == CLEAR:
                flags &= ~a
            elif op == FLAGS:
                self.values.push_back(flags | TEXT)
            elif op == ENTER:
                flags = 0
                self.scopes.push_back(self.parameters.size())
            elif SAVE <= op <= LEAVE:
                self.refer(op)
            else:
                self.scan(op, a)
        if self.name.failed or remaining(&self.name) or self.values.size() != 1:
            return -1
        return self.values[0]

    cdef int reset(self) except -1 nogil:
        self.parses += 1
        self.met_rule = False
        self.values.clear()
        self.substitutions.clear()
        self.parameters.clear()
        self.scopes.assign(1, 0)
        self.frames.assign(1, Frame(0, 0, 0, False))
        if remaining(&self.name) >= LONGEST_NAME:
            fail(&self.name)
        return 0

    cdef inline int32_t choose(self, int32_t rule) noexcept nogil:
        cdef size_t ahead = 0
        cdef int32_t choice = ~rule
        while choice < 0:
            choice = self.choices[~choice, peek(&self.name, ahead)]
            ahead += 1
        return choice

    cdef int scan(self, int32_t op, int32_t byte) except -1 nogil:
        """The operations that read bytes."""
        cdef Cursor *name = &self.name
        cdef size_t start = name.at, length
        if op == EXPECT or op == ACCEPT:
            if peek(name, 0) == byte:
                name.at += 1
            elif op == EXPECT:
                fail(name)
        elif op == IDENTIFIER:
            length = read_number(name, 10)
            start = name.at
            if not length or not take(name, length):
                fail(name)
            elif length > 10 and not memcmp(name.data + start, b"_GLOBAL__N", 10):
                self.push_text(name.data + start, 10)  # Every anonymous namespace is the same one.
            else:
                self.push_text(name.data + start, length)
        elif op == NUMBER or op == VALUE or op == REST:
            if op == NUMBER:
                name.at += peek(name, 0) == c'n'
                read_number(name, 10)
            while op != NUMBER and remaining(name) and (op == REST or peek(name, 0) != c'E'):
                name.at += 1
            self.push_text(name.data + start, name.at - start)
        elif op == STD:
            self.push_text(b"std", 3)
        elif op == DIGIT:
            take(name, 1)
        elif op == SEQUENCE:
            read_number(name, 36)
        elif op == DROP and not self.values.empty():
            self.values.pop_back()
        else:
            fail(name)
        return 0

    cdef int refer(self, int32_t op) except -1 nogil:
        """The operations on what later parts of the name can refer back to."""
        cdef size_t start = self.name.at, index
        if op == SAVE and not self.values.empty():
            self.substitutions.push_back(self.values.back())
        elif op == UNSAVE and not self.substitutions.empty():
            self.substitutions.pop_back()
        elif op == RECALL:
            index = read_index(&self.name, 36)
            if index < self.substitutions.size():
                self.values.push_back(self.substitutions[index])
            else:
                fail(&self.name)
        elif op == BIND and not self.values.empty():
            self.parameters.push_back(self.values.back())
        elif op == PARAMETER:
            index = self.scopes.back() + read_index(&self.name, 10)
            if index < self.parameters.size():
                self.values.push_back(self.parameters[index])
            else:
                self.push_text(self.name.data + start, self.name.at - start)
        elif op == UNBIND or op == LEAVE:
            self.parameters.resize(self.scopes.back())
            if op == LEAVE:
                self.scopes.pop_back()
        else:
            fail(&self.name)
        return 0

    cdef int push_text(self, const void *text, size_t length) except -1 nogil:
        self.values.push_back(self.texts.intern(text, length) | TEXT)
        return 0

    cdef int push_node(self, uint32_t tag, size_t first) except -1 nogil:
        """Replaces the values from `first` on by the node that has them as children."""
        cdef uint32_t node
        if first > self.values.size() or max(self.nodes.size(), self.texts.size()) >= TEXT:
            fail(&self.name)
            return 0
        self.values.push_back(tag)
        node = self.shapes.intern(&self.values[first], (self.values.size() - first) * sizeof(uint32_t))
        if node == self.nodes.size():
            self.nodes.push_back(Node(node, 0, False))
        node = self.nodes[node].stands_for
        self.nodes[node].last_parse = self.parses
        self.met_rule |= self.nodes[node].in_rule
        self.values.resize(first)
        self.values.push_back(node)
        return 0

    cdef bint last_value_has_tag(self, uint32_t tag) noexcept nogil:
        cdef uint32_t node, found
        if self.values.empty() or self.values.back() & TEXT:
            return False
        node = self.values.back()
        memcpy(&found, self.shapes.key(node) + self.shapes.key_length(node) - sizeof(found), sizeof(found))
        return found == tag
