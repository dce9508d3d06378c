"""What is not a usable program gets a message that says why. These tests need no tools."""

import gzip
import lzma
import random
import struct
import warnings
import zlib

import numpy as np
import pytest
import zstandard

from pgokit import InputError
from pgokit.binary.program import Program
from support.commands import FIXTURES, pgokit_cli, profgen
from support.dwarf_writer import write_program
from support.llvm_binary import all_instructions, our_frames

WHOLE = (FIXTURES / "binary/clang-probes").read_bytes()


def changed(offset, replacement):
    return WHOLE[:offset] + replacement + WHOLE[offset + len(replacement) :]


def read_everything(path):
    program = Program(path)
    frames = program.debug_info.symbolize(all_instructions(program).address)
    program.debug_info.file_paths(np.unique(frames.file))
    program.debug_info.declarations()
    return len(program.probes.descriptors), program.probes.decode(None)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"", "is empty"),
        (b"int main() {}\n", "is not an ELF file; name the executable"),
        (b"#!/bin/sh\nexec app\n", "is a script.*name the program that it runs"),
        (b"!<arch>\n", "is a static library"),
        (b"\xcf\xfa\xed\xfe\7\0\0\1", "is a Mach-O file"),
        (b"MZ\x90\0", "is a Windows program"),
        (b"PERFILE2", "is a recording"),
        (changed(4, b"\1"), "is a 32-bit ELF file"),
        (changed(5, b"\2"), "is a big-endian ELF file"),
        (changed(16, b"\4"), "is an ELF file, but not a program"),
        (changed(16, b"\1"), "is an object file.*name the program that it was linked into"),
        (WHOLE[:30], "is cut short or damaged: the ELF header ends at byte 64 of 30"),
        (WHOLE[:3000], "is cut short or damaged: the section table ends"),
        (lzma.compress(WHOLE)[:-100], "the compressed data is cut short"),
        (lzma.compress(WHOLE)[:8] + bytes(99), "the compressed data is damaged"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_files_that_are_no_program(tmp_path, content, message):
    (tmp_path / "app").write_bytes(content)
    with pytest.raises(InputError, match=f"app: {message}"):
        Program(tmp_path / "app")


@pytest.mark.parametrize("compress", [gzip.compress, lzma.compress, zstandard.compress])
def test_a_compressed_file_is_read(tmp_path, compress):
    (tmp_path / "app").write_bytes(compress(WHOLE))
    plain = Program(FIXTURES / "binary/clang-probes")
    addresses = all_instructions(plain).address
    assert our_frames(Program(tmp_path / "app"), addresses) == our_frames(plain, addresses)


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda path: None, "cannot read: No such file"),
        (lambda path: path.write_bytes(WHOLE[:-10]), "is cut short"),
        (lambda path: path.write_text("text\n"), "is not an ELF file"),
        (write_program, "has no debug info; build it with -g"),
    ],
)
def test_both_commands_explain_and_leave_the_output_alone(tmp_path, make, message):
    make(app := tmp_path / "app")
    (recording := tmp_path / "run.perfscript").write_text(" 1000 0x1000/0x1004/P/-/-/0\n")
    (output := tmp_path / "out").write_text("earlier")
    for done in (
        pgokit_cli("gen", recording, "--binary", app, "-o", output, status=1),
        profgen(f"--binary={app}", f"--perfscript={recording}", f"--output={output}", status=1),
    ):
        assert f"{app}: {message}" in done.stderr
    assert output.read_text() == "earlier"


@pytest.mark.parametrize(
    ("size", "packed", "message"),
    [
        (2**60, zlib.compress(b"data"), "claims to hold"),
        (5, zlib.compress(b"data"), "does not decompress to the size"),
        (5, zlib.compress(bytes(10**6)), "does not decompress to the size"),
        (4, b"junk", "cannot be decompressed"),
    ],
    ids=["huge", "short", "long", "junk"],
)
def test_bad_compressed_sections(tmp_path, size, packed, message):
    path = write_program(tmp_path / "app", {".zdebug_info": b"ZLIB" + struct.pack(">Q", size) + packed})
    with pytest.raises(InputError, match=f"section .zdebug_info {message}"):
        _ = Program(path).debug_info


@pytest.mark.parametrize("name", [".pseudo_probe", ".pseudo_probe_desc"])
def test_cut_probes(tmp_path, name):
    sections = {".pseudo_probe": bytes(10), ".pseudo_probe_desc": bytes(17)}
    probes = Program(write_program(tmp_path / "app", sections | {name: bytes(9)})).probes
    with pytest.raises(InputError, match=f"{name} at offset 0x[89]: a record is cut short"):
        _ = probes.descriptors, probes.decode(None)


def test_damage_anywhere_gives_a_result_or_an_input_error(tmp_path):
    chance, refused = random.Random(4), 0
    for _ in range(400):
        damaged = bytearray(WHOLE)
        for _ in range(8):
            damaged[chance.randrange(len(damaged))] = chance.choice([0, 0x80, 0xFF, chance.randrange(256)])
        (tmp_path / "app").write_bytes(damaged)
        with warnings.catch_warnings(action="ignore"):
            try:
                read_everything(tmp_path / "app")
            except InputError:
                refused += 1
    assert 0 < refused < 400
