"""DWARF that the standard allows but compilers do not write on request, and DWARF that is wrong."""

import numpy as np
import pytest

from pgokit import InputError, PgokitWarning
from pgokit.binary.program import Program
from support import dwarf_writer as dw
from support.dwarf_writer import CODE, Entry, covering, named, u32, u64
from support.llvm_binary import assert_agrees_with_symbolizer, our_frames

EVERYWHERE = np.arange(CODE - 1, CODE + 0x101, dtype=np.uint64)
LINES = dw.line_table(dw.sequence(CODE, [(0, 10), (0x10, 20), (0x10, 30)], CODE + 0x100))


def function(name, start=0, end=0x100, *children, extra=()):
    return Entry(dw.SUBPROGRAM, [*named(name), *covering(CODE + start, CODE + end), *extra], list(children))


def inlined(origin, start, end, *children, form=dw.REF4):
    attributes = [(dw.ORIGIN, form, origin), *covering(CODE + start, CODE + end), *dw.called_at(7)]
    return Entry(dw.INLINED, attributes, list(children))


@pytest.fixture
def written(tmp_path):
    def write(*units, sections=None, **options):
        contents = {".debug_line": LINES, **dw.units(*units, **options), **(sections or {})}
        return dw.write_program(tmp_path / "app", contents)

    return write


def names_at(path, offset):
    return [frame[0] for frame in our_frames(Program(path), np.array([CODE + offset]))[0]]


def test_sparse_codes_and_every_form_of_ignored_attribute(written):
    blocks = [(3, b"\2\0ab"), (4, u32(1) + b"a"), (9, b"\1a"), (10, b"\0"), (0x18, b"\1a"), (0x1E, bytes(16))]
    numbers = [(0x0D, dw.sleb(-999)), (0x0F, dw.uleb(999)), (0x19, b""), (0x20, u64(1)), (0x16, b"\x0b\5")]
    ignored = [(0x3000 + number, *value) for number, value in enumerate(blocks + numbers)]
    unit = dw.unit(Entry(dw.VARIABLE, ignored), function("f", extra=ignored))
    path = written(unit, version=5, codes=lambda number: 9000 - 7 * number)
    assert names_at(path, 0) == ["f"]
    assert_agrees_with_symbolizer(path, path.parent, EVERYWHERE)


def test_a_name_comes_through_origin_and_specification_in_another_unit(written):
    declared = Entry(dw.SUBPROGRAM, [*named("g"), (dw.LINKAGE_NAME, dw.STRING, b"_Z1gv\0")])
    abstract = Entry(dw.SUBPROGRAM, [(dw.SPECIFICATION, dw.REF4, declared), (dw.DECL_LINE, dw.DATA1, b"\3")])
    block = Entry(dw.BLOCK, covering(CODE + 8, CODE + 32), [inlined(abstract, 16, 24, form=dw.REF_ADDR)])
    path = written(dw.unit(function("f", 0, 64, block)), dw.unit(declared, abstract, start=0, end=0))
    assert names_at(path, 16) == ["f", "_Z1gv"]
    assert_agrees_with_symbolizer(path, path.parent, EVERYWHERE)


def test_overlapping_functions_and_units_are_settled_as_llvm_settles_them(written):
    first = dw.unit(function("a", 0, 64), function("b", 0, 32), function("c", 16, 128), end=CODE + 128)
    path = written(first, dw.unit(function("d", 64, 256), start=CODE + 64))
    frames = assert_agrees_with_symbolizer(path, path.parent, EVERYWHERE)
    assert {chain[0][0] for chain in frames if chain} >= {"b", "c", "d"}


@pytest.mark.parametrize(
    ("version", "name", "ranges"),
    [
        (4, ".debug_ranges", u64(4, 8, 2**64 - 2, 2**64 - 2, 2**64 - 1, CODE + 32, 0, 4, 0, 0)),
        (5, ".debug_rnglists", b"\4\4\10\7" + u64(2**64 - 1) + b"\4\6" + u64(CODE + 32, CODE + 36) + b"\0"),
    ],
    ids=["4", "5"],
)
def test_range_lists_with_bases_and_tombstones(written, version, name, ranges):
    split = Entry(dw.SUBPROGRAM, [*named("f"), (dw.RANGES, dw.SEC_OFFSET, u32(0))])
    found = Program(written(dw.unit(split), version=version, sections={name: ranges})).debug_info
    ranges = found.function_ranges(None)
    assert ((ranges.start - CODE).tolist(), (ranges.end - CODE).tolist()) == ([4, 32], [8, 36])


def test_line_programs_with_unknown_opcodes_and_sequences_out_of_order(written):
    unknown = b"\15\1\2" + dw.extended(0x80, b"abc")
    late = dw.extended(2, u64(CODE + 128)) + unknown + b"\4\2\1\11\6\0\x25\10\x33\2\4" + dw.extended(1)
    early = dw.sequence(CODE, [(0, 5), (0, 6), (9, 0)], CODE + 64)
    table = dw.line_table(late + early, operand_counts=bytes([0, 1, 1, 1, 1, 0, 0, 0, 1, 0, 0, 1, 2]))
    path = written(dw.unit(function("f")), sections={".debug_line": table})
    frames = assert_agrees_with_symbolizer(path, path.parent, EVERYWHERE)
    assert {chain[0][1] for chain in frames if chain} >= {"/src/a.c", "/src/b.h"}


def test_inlining_thousands_deep(written):
    origin = Entry(dw.SUBPROGRAM, named("g"))
    chain = inlined(origin, 0, 8)
    for _ in range(4999):
        chain = inlined(origin, 0, 8, chain)
    assert names_at(written(dw.unit(origin, function("f", 0, 8, chain))), 0) == ["f"] + ["g"] * 5000


def test_a_cycle_of_references_ends(written):
    origin = Entry(dw.SUBPROGRAM, [])
    origin.attributes.append((dw.SPECIFICATION, dw.REF4, origin))
    assert names_at(written(dw.unit(origin, function("f", 0, 8, inlined(origin, 0, 8)))), 0) == ["f", ""]


def test_references_that_lead_nowhere_are_counted(written):
    lost_name = Entry(dw.SUBPROGRAM, [(dw.NAME, dw.STRP, u32(99)), *covering(CODE + 8, CODE + 16)])
    path = written(dw.unit(function("f", 0, 8, inlined(u32(2**31), 0, 8)), lost_name))
    with pytest.warns(PgokitWarning, match="2 references in the debug info lead nowhere"):
        assert names_at(path, 0) == ["f", ""]


def test_units_that_are_not_asked_about_are_not_read(written):
    broken = dw.unit(function("g", 128, 256, extra=[(0x3000, 0x7F, b"")]), start=CODE + 128)
    path = written(dw.unit(function("f", 0, 128), end=CODE + 128), broken)
    assert names_at(path, 0) == ["f"]
    with pytest.raises(InputError, match=r"\.debug_abbrev at offset 0x\w+: an attribute has an unknown form"):
        names_at(path, 128)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"version": 6}, "info at offset 0x0: a unit is not of DWARF version 2 to 5"),
        ({"sections": {".debug_info": u32(99, 0)}}, "info at offset 0x0: a unit runs past the end"),
        ({"sections": {".debug_abbrev": b"\0"}}, "info at offset 0xb: .* code that is not defined"),
        ({"sections": {".debug_line": LINES[:20]}}, "line at offset 0x0: a line table has a bad header"),
        ({"sections": {".debug_line": dw.line_table(b"\2\x80")}}, "line at .*: a line program runs past"),
    ],
)
def test_damage_is_reported_with_its_section_and_offset(written, options, message):
    with pytest.raises(InputError, match=rf"app: \.debug_{message}"):
        names_at(written(dw.unit(function("f")), **options), 0)
