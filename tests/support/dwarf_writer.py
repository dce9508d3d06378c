"""Writes small ELF files with any DWARF, for encodings and faults that no compiler produces on request."""

import struct
from dataclasses import dataclass, field

CODE = 0x1000

COMPILE_UNIT, SUBPROGRAM, INLINED, BLOCK, VARIABLE = 0x11, 0x2E, 0x1D, 0x0B, 0x34
NAME, LINKAGE_NAME, LOW_PC, HIGH_PC, RANGES, STMT_LIST = 0x03, 0x6E, 0x11, 0x12, 0x55, 0x10
ORIGIN, SPECIFICATION, DECL_LINE, CALL_FILE, CALL_LINE, LOCATION = 0x31, 0x47, 0x3B, 0x58, 0x59, 0x02
ADDR, DATA1, DATA4, STRING, STRP, UDATA, REF_ADDR, REF4, SEC_OFFSET = 1, 11, 6, 8, 14, 15, 16, 19, 23


def uleb(number):
    return bytes([number]) if number < 0x80 else bytes([number & 0x7F | 0x80]) + uleb(number >> 7)


def sleb(number):
    return bytes([number & 0x7F]) if -64 <= number < 64 else bytes([number & 0x7F | 0x80]) + sleb(number >> 7)


def u32(*numbers):
    return struct.pack(f"<{len(numbers)}I", *numbers)


def u64(*numbers):
    return struct.pack(f"<{len(numbers)}Q", *numbers)


def sized(body):
    return u32(len(body)) + body


@dataclass(eq=False)
class Entry:
    """Attributes are (name, form, value). A value is its bytes, or the Entry that it refers to."""

    tag: int
    attributes: list
    children: list = field(default_factory=list)
    offset: int = 0


def named(name):
    return [(NAME, STRING, name.encode() + b"\0")]


def covering(start, end):
    return [(LOW_PC, ADDR, u64(start)), (HIGH_PC, ADDR, u64(end))]


def called_at(line):
    return [(CALL_FILE, DATA1, b"\1"), (CALL_LINE, UDATA, uleb(line))]


def unit(*children, start=CODE, end=CODE + 0x100, lines=0, extra=()):
    attributes = [*covering(start, end), (STMT_LIST, SEC_OFFSET, u32(lines)), *extra]
    return Entry(COMPILE_UNIT, attributes, list(children))


def units(*roots, version=4, codes=lambda number: number + 1):
    """The .debug_info and .debug_abbrev sections. `codes` chooses the abbreviation codes."""
    for _ in range(2):  # The first pass finds the offsets that references need.
        info, abbreviations = bytearray(), {}
        for root in roots:
            start = len(info)
            info += (
                bytes(4)
                + struct.pack("<H", version)
                + (b"\1\10" + u32(0) if version == 5 else u32(0) + b"\10")
            )
            _write_tree(root, info, start, abbreviations, codes)
            info[start : start + 4] = u32(len(info) - start - 4)
    table = b"".join(uleb(code) + shape for shape, code in abbreviations.items())
    return {".debug_info": bytes(info), ".debug_abbrev": table + b"\0"}


def _write_tree(root, info, unit_start, abbreviations, codes):
    pending = [root]
    while pending:
        entry = pending.pop()
        if entry is None:
            info.append(0)
            continue
        pairs = b"".join(uleb(name) + uleb(form) for name, form, _ in entry.attributes)
        shape = uleb(entry.tag) + bytes([bool(entry.children)]) + pairs + b"\0\0"
        entry.offset = len(info)
        info += uleb(abbreviations.setdefault(shape, codes(len(abbreviations))))
        for _, form, value in entry.attributes:
            is_reference = isinstance(value, Entry)
            info += u32(max(value.offset - unit_start * (form == REF4), 0)) if is_reference else value
        if entry.children:
            pending += [None, *reversed(entry.children)]


def extended(opcode, operands=b""):
    return b"\0" + uleb(1 + len(operands)) + bytes([opcode]) + operands


def sequence(start, rows, end):
    """A line program's sequence, from rows of (distance from the last, line)."""
    program, line = extended(2, u64(start)), 1
    for step, next_line in rows:
        program += b"\2" + uleb(step) + b"\3" + sleb(next_line - line) + b"\1"
        start, line = start + step, next_line
    return program + b"\2" + uleb(end - start) + extended(1)


def line_table(program, *, instruction_size=1, operand_counts=bytes([0, 1, 1, 1, 1, 0, 0, 0, 1, 0, 0, 1])):
    """A table of DWARF 3, with the files /src/a.c and /src/b.h."""
    settings = struct.pack("<BBbBB", instruction_size, 1, -5, 14, len(operand_counts) + 1) + operand_counts
    return sized(b"\3\0" + sized(settings + b"/src\0\0" + b"a.c\0\1\0\0b.h\0\1\0\0\0") + program)


def write_program(path, sections=None, *, code=b"\x90" * 0x100, symbols=(("start", 0, 0),), machine=62):
    """Writes an executable with `code` at CODE. Symbols are functions: (name, offset in the code, size)."""
    strings, table = bytearray(1), bytearray(24)
    for name, offset, size in symbols:
        table += struct.pack("<IBxHQQ", len(strings), 0x12, 1, CODE + offset, size)
        strings += name.encode() + b"\0"
    contents = {".text": code, ".strtab": strings, ".symtab": table, **(sections or {})}
    contents[".shstrtab"] = b"\0" + b"".join(name.encode() + b"\0" for name in [*contents, ".shstrtab"])
    body, headers, name_at = bytearray(CODE), bytearray(64), 1
    for name, data in contents.items():
        kind = {".symtab": 2, ".strtab": 3, ".shstrtab": 3}.get(name, 1)
        flags, address = (6, CODE) if name == ".text" else (0, 0)
        links = (2, 1, 1, 24) if name == ".symtab" else (0, 0, 1, 0)
        headers += struct.pack("<IIQQQQIIQQ", name_at, kind, flags, address, len(body), len(data), *links)
        body += data + bytes(-len(data) % 8)
        name_at += len(name) + 1
    counts = (64, 56, 1, 64, len(contents) + 1, len(contents))
    body[:64] = struct.pack("<16sHHIQQQI6H", b"\x7fELF\2\1\1", 2, machine, 1, CODE, 64, len(body), 0, *counts)
    body[64:120] = struct.pack("<II6Q", 1, 5, CODE, CODE, CODE, len(code), len(code), 0x1000)
    path.write_bytes(body + headers)
    return path
