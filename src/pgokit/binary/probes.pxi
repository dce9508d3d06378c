# The two pseudo-probe sections. Each function returns the offset of the first bad byte, or -1, last.

cdef enum:
    ADDRESS_IS_DELTA = 0x80
    IS_SENTINEL = 2
    HAS_DISCRIMINATOR = 4

DESCRIPTOR = np.dtype([("guid", "u8"), ("checksum", "u8"), ("name_start", "u8"), ("name_end", "u8")])
NODE = np.dtype([("guid", "u8"), ("parent", "i8"), ("site", "u8")])
PROBE = np.dtype([
    ("address", "u8"), ("node", "u4"), ("index", "u4"), ("discriminator", "u4"),
    ("type", "u2"), ("attributes", "u2"),
])


cdef struct Node:
    uint64_t guid
    int64_t parent
    uint64_t site


cdef struct Probe:
    uint64_t address
    uint32_t node
    uint32_t index
    uint32_t discriminator
    unsigned short type
    unsigned short attributes


cdef struct OpenNode:
    int64_t number
    uint64_t children_left


cdef struct ProbeReader:
    Cursor cursor
    WordIndex start_guids
    vector[uint64_t] start_addresses
    uint64_t last_address
    bint addresses_are_absolute  # as clang wrote them before version 16
    vector[Node] nodes
    vector[Probe] probes


def read_descriptors(const uint8_t[::1] data):
    cdef Cursor cursor = cursor_at(data, 0)
    cdef vector[uint64_t] fields
    cdef uint64_t length
    with nogil:
        while remaining(&cursor):
            fields.push_back(read_u64(&cursor))
            fields.push_back(read_u64(&cursor))
            length = read_uleb(&cursor)
            fields.push_back(cursor.at)
            take(&cursor, length)
            fields.push_back(cursor.at)
    records = to_array(fields.data(), fields.size() // 4, DESCRIPTOR)
    return records, <int64_t>cursor.at if cursor.failed else -1


def read_probes(
    const uint8_t[::1] data, const uint64_t[::1] wanted_guids, const uint64_t[::1] start_guids,
    const uint64_t[::1] start_addresses,
):
    cdef ProbeReader reader
    cdef WordIndex wanted
    cdef bint wants_all = wanted_guids is None
    cdef Py_ssize_t index
    cdef size_t number
    cdef uint64_t guid
    reader.cursor, reader.last_address, reader.addresses_are_absolute = cursor_at(data, 0), 0, False
    with nogil:
        for index in range(0 if wants_all else wanted_guids.shape[0]):
            wanted.intern(wanted_guids[index])
        for index in range(start_guids.shape[0]):
            number = reader.start_guids.intern(start_guids[index])
            reader.start_addresses.resize(reader.start_guids.size())
            reader.start_addresses[number] = start_addresses[index]
        while remaining(&reader.cursor):
            guid = read_u64(&reader.cursor)
            read_function(&reader, guid, wants_all or wanted.find(guid) >= 0)
    return (
        to_array(reader.nodes.data(), reader.nodes.size(), NODE),
        to_array(reader.probes.data(), reader.probes.size(), PROBE),
        <int64_t>reader.cursor.at if reader.cursor.failed else -1,
    )


cdef inline uint32_t read_number(Cursor *cursor) noexcept nogil:
    cdef uint64_t number = read_uleb(cursor)
    if number > UINT32_MAX:
        fail(cursor)
    return number


cdef inline uint64_t function_start(ProbeReader *reader, uint64_t guid, uint64_t otherwise) noexcept nogil:
    cdef int64_t number = reader.start_guids.find(guid)
    return otherwise if number < 0 else reader.start_addresses[number]


cdef int read_function(ProbeReader *reader, uint64_t guid, bint keep) except -1 nogil:
    """Reads a top-level function and all that was inlined into it."""
    cdef vector[OpenNode] path
    cdef Node node = Node(guid, -1, 0)
    cdef uint32_t probe_count
    if keep and not reader.addresses_are_absolute:
        reader.last_address = function_start(reader, guid, reader.last_address)
    while not reader.cursor.failed:
        probe_count = read_number(&reader.cursor)
        path.push_back(OpenNode(reader.nodes.size(), read_number(&reader.cursor)))
        while probe_count and not reader.cursor.failed:
            read_probe(reader, keep)
            probe_count -= 1
        if keep:
            reader.nodes.push_back(node)
        while not path.back().children_left:
            path.pop_back()
            if path.empty():
                return 0
        path[path.size() - 1].children_left -= 1
        node.parent = path.back().number
        node.site = read_number(&reader.cursor)
        node.guid = read_u64(&reader.cursor)
    return 0


cdef inline int read_probe(ProbeReader *reader, bint keep) except -1 nogil:
    cdef Probe probe
    probe.node, probe.index = reader.nodes.size(), read_number(&reader.cursor)
    cdef uint8_t flags = read_u8(&reader.cursor)
    probe.type, probe.attributes = flags & 0xf, flags >> 4 & 7
    if flags & ADDRESS_IS_DELTA:
        probe.address = reader.last_address + read_sleb(&reader.cursor)
    else:
        probe.address = read_u64(&reader.cursor)
        if probe.attributes & IS_SENTINEL:
            # A sentinel names the split-off part of the function that the next probes lie in.
            probe.address = function_start(reader, probe.address, probe.address)
        else:
            reader.addresses_are_absolute = True
    probe.discriminator = read_number(&reader.cursor) if probe.attributes & HAS_DISCRIMINATOR else 0
    reader.last_address = probe.address
    if keep and not probe.attributes & IS_SENTINEL:
        reader.probes.push_back(probe)
    return 0
