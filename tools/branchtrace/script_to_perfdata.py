#!/usr/bin/env python3
"""Converts a branchtrace recording (perf script text, with or without stacks) to a perf.data file.

Usage: script_to_perfdata.py IN.perfscript BINARY OUT.data

The mapping is made to name BINARY by its absolute path. The text has no times or periods, so these
are invented. Only the one mapping that branchtrace prints is written, and no build ID.
"""

import functools
import os
import re
import struct
import sys
from pathlib import Path

PID, PERIOD, NANOSECONDS_APART, RECORDS_PER_ROUND = 4242, 10007, 10_000, 1000

# From linux/perf_event.h and perf's perf.data-file-format.txt.
COMM, SAMPLE, MMAP2, FINISHED_ROUND = 3, 9, 10, 68
IP, TID, TIME, CALLCHAIN, SAMPLE_PERIOD, BRANCH_STACK = 1, 2, 4, 1 << 5, 1 << 8, 1 << 11
ATTR_FLAGS = sum(1 << bit for bit in (5, 6, 8, 9, 18, 23))  # user only, mmap, comm, sample_id_all, mmap2
HARDWARE, BRANCH_INSTRUCTIONS, USER_BRANCHES, ANY_BRANCH = 0, 4, 1, 8
MISC_USER, CONTEXT_USER, READ_EXECUTE, MAP_PRIVATE = 2, 2**64 - 512, 5, 2
HEADER_SIZE, ATTR_SIZE, FILE_ATTR_SIZE, FEATURE_BRANCH_STACK = 104, 128, 144, 15
PREDICTION = {"-": 0, "M": 1, "P": 2}
MAPPING = re.compile(r"PERF_RECORD_MMAP2 .*\[(\w+)\((\w+)\) @ (\w+) ")


def words(*values):
    return struct.pack(f"<{len(values)}Q", *values)


def record(kind, body=b""):
    return struct.pack("<IHH", kind, MISC_USER, 8 + len(body)) + body


def named_record(kind, fields, name, time):
    name = os.fsencode(name)
    ids = struct.pack("<II", PID, PID)
    return record(kind, ids + fields + name + bytes(8 - len(name) % 8) + ids + words(time))


@functools.cache
def branch(text):
    source, target, prediction = text.split("/")[:3]
    return words(int(source, 16), int(target, 16), PREDICTION[prediction])


def records(lines, binary, with_stacks):
    time, stack = NANOSECONDS_APART, []
    yield named_record(COMM, b"", binary.name[:15], time)
    for line in lines:
        if mapping := MAPPING.match(line):
            place = words(*(int(field, 16) for field in mapping.groups()))
            device_and_mode = struct.pack("<IIQQII", 8, 1, 1, 1, READ_EXECUTE, MAP_PRIVATE)
            yield named_record(MMAP2, place + device_and_mode, binary, time)
            continue
        fields = line.split()
        if fields and "/" not in fields[0]:
            stack.append(int(fields.pop(0), 16))
        if fields:
            time += NANOSECONDS_APART
            body = struct.pack("<QIIQQ", stack[0], PID, PID, time, PERIOD)
            if with_stacks:
                body += words(1 + len(stack), CONTEXT_USER, *stack)
            yield record(SAMPLE, body + words(len(fields)) + b"".join(map(branch, fields)))
            stack = []


def file_attr(with_stacks):
    fields = IP | TID | TIME | SAMPLE_PERIOD | BRANCH_STACK | (CALLCHAIN if with_stacks else 0)
    attr = struct.pack(
        "<IIQQQ8xQ24xQ",
        HARDWARE,
        ATTR_SIZE,
        BRANCH_INSTRUCTIONS,
        PERIOD,
        fields,
        ATTR_FLAGS,
        USER_BRANCHES | ANY_BRANCH,
    )
    return attr.ljust(FILE_ATTR_SIZE, b"\0")


def convert(script, binary, output):
    with script.open() as lines, output.open("wb") as out:
        with_stacks = "\n\t" in lines.read(1 << 16)
        lines.seek(0)
        out.write(bytes(HEADER_SIZE) + file_attr(with_stacks))
        start = out.tell()
        for count, data in enumerate(records(lines, binary.absolute(), with_stacks), 1):
            out.write(data)
            if count % RECORDS_PER_ROUND == 0:
                out.write(record(FINISHED_ROUND))
        end = out.tell()
        out.write(words(end + 16, 0))  # The section of the one feature, which is empty.
        out.seek(0)
        out.write(b"PERFILE2" + words(HEADER_SIZE, FILE_ATTR_SIZE, HEADER_SIZE, FILE_ATTR_SIZE))
        out.write(words(start, end - start, 0, 0, 1 << FEATURE_BRANCH_STACK))


if __name__ == "__main__":
    if len(sys.argv) != 4:
        sys.exit(__doc__)
    convert(*map(Path, sys.argv[1:]))
