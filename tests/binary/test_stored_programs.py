"""Small stored programs give the answers that LLVM 22 gave for them. These tests need no tools."""

import json

import numpy as np
import pytest

from pgokit.binary.program import Program
from support.commands import FIXTURES
from support.llvm_binary import assert_decodes_as, our_frames, our_probes

NAMES = ["clang-probes", "clang-aarch64", "gcc-dwarf4"]


def stored(name, **options):
    """The program, and for each instruction LLVM's address, text, frames and probes."""
    lines = (FIXTURES / f"binary/{name}.jsonl").read_text().splitlines()
    return Program(FIXTURES / "binary" / name, **options), [json.loads(line) for line in lines]


@pytest.mark.parametrize("name", NAMES)
def test_instructions(name):
    program, rows = stored(name)
    assert_decodes_as(program, [row[:2] for row in rows])


@pytest.mark.parametrize("threads", [1, 3])
@pytest.mark.parametrize("name", NAMES)
def test_frames_in_any_order_and_over_several_calls(name, threads):
    program, rows = stored(name, threads=threads)
    chance = np.random.default_rng(1)
    for some in ([], [0], chance.integers(len(rows), size=50), chance.permutation(len(rows))):
        addresses = np.array([rows[row][0] for row in some], np.uint64)
        assert our_frames(program, addresses) == [list(map(tuple, rows[row][2])) for row in some]


def test_addresses_outside_the_code_have_no_frames():
    program, _ = stored("gcc-dwarf4")
    assert our_frames(program, np.array([0, 2**63, 2**64 - 1], np.uint64)) == [[], [], []]


def test_only_the_function_that_is_asked_for_is_decoded():
    program, rows = stored("gcc-dwarf4")
    start = program.code_symbols.address_of(b"checksum")
    decoded = program.instructions([start + 9], [start + 10]).address.tolist()
    assert decoded[0] == start
    assert {frames[0][0] for address, _, frames, _ in rows if address in decoded and frames} == {"checksum"}


def test_probes():
    program, rows = stored("clang-probes")
    assert sorted(our_probes(program)) == sorted((row[0], probe) for row in rows for probe in row[3])


def test_probes_of_one_function():
    program, _ = stored("clang-probes")
    descriptors = program.probes.descriptors
    guid = descriptors.guid[descriptors.names(np.arange(len(descriptors))).index(b"checksum")]
    some, whole = program.probes.decode([guid]), our_probes(program)
    assert some.address.tolist() == [address for address, text in whole if " checksum" in text]


def test_declarations_include_functions_that_were_only_inlined():
    program, rows = stored("gcc-dwarf4")
    info = program.debug_info
    found = info.declarations()
    names = [info.names[name].decode() for name in found.name]
    assert set(names) == {frame[0] for row in rows for frame in row[2]} - {""}
    row = names.index("rotate")
    assert (info.file_paths(found.file)[row], found.first_line[row]) == (b"/src/shapes.h", 2)
