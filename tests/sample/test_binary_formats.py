"""Binary files that llvm-profdata never writes, damaged ones, and reading only some functions."""

import hashlib
import struct
import warnings

import pytest

import pgokit
from pgokit import FunctionProfile
from support.samples import STORED, llvm

SUMMARY, NAMES, SYMBOLS, OFFSETS, BODIES = 1, 2, 3, 4, 32
MD5, FIXED_LENGTH = 1 << 32, 1 << 33
EXTBINARY = int.from_bytes(b"SPROF42\x04")


def md5(name):
    return int.from_bytes(hashlib.md5(name.encode()).digest()[:8], "little")


def ulebs(*numbers):
    def uleb(number):
        return bytes([number]) if number < 128 else bytes([number & 127 | 128]) + uleb(number >> 7)

    return b"".join(map(uleb, numbers))


def body(name, count):
    """A function that was called once, and has `count` samples at line 1."""
    return ulebs(1, name, count, 1, 1, 0, count, 0, 0)


def extbinary(path, *sections, magic=EXTBINARY, version=103):
    sections = [(SUMMARY, 0, bytes(6)), *sections]
    header = ulebs(magic, version) + struct.pack("<Q", len(sections))
    offset = len(header) + 32 * len(sections)
    for kind, flags, data in sections:
        header += struct.pack("<4Q", kind, flags, offset, len(data))
        offset += len(data)
    path.write_bytes(header + b"".join(data for *_, data in sections))
    return path


@pytest.fixture
def mixed(tmp_path):
    """Name tables of all three kinds, each with its own bodies."""
    return extbinary(
        tmp_path / "mixed",
        (NAMES, 0, b"\2f\0g\0"),
        (BODIES, 0, body(0, 10) + body(1, 20)),
        (NAMES, MD5, ulebs(1, md5("h"))),
        (BODIES, 0, body(0, 30)),
        (NAMES, MD5 | FIXED_LENGTH, b"\2" + struct.pack("<2Q", md5("i"), md5("f"))),
        (BODIES, 0, body(0, 40) + body(1, 500)),
    )


def test_mixed_name_tables(mixed):
    totals = {name: function.total for name, function in pgokit.read(mixed).items()}
    assert totals == {"f": 510, md5("i"): 40, md5("h"): 30, "g": 20}
    assert pgokit.read(mixed, functions=["f", "h"]).total == 540


def test_llvm_reads_the_same_from_mixed_name_tables(mixed):
    headers = [line.split(b":") for line in llvm("merge", "--text", mixed).splitlines()[::2]]
    assert [int(total) for _, total, _ in headers] == [510, 40, 30, 20]


def test_an_unknown_section_is_skipped_with_a_notice(tmp_path):
    path = extbinary(tmp_path / "new", (NAMES, 0, b"\1f\0"), (77, 0, b"later"), (BODIES, 0, body(0, 5)))
    with pytest.warns(pgokit.PgokitWarning, match="unknown type 77"):
        assert list(pgokit.read(path).values()) == [FunctionProfile("f", head=1, lines={1: 5})]


@pytest.mark.parametrize(
    ("sections", "options", "problem"),
    [
        ([], {"version": 104}, "version 104"),
        ([], {"magic": EXTBINARY - 2}, "compact format"),
        ([(NAMES, 0, b"\1f\0"), (BODIES, 0, body(1, 5))], {}, "0x7c: in the bodies section, a name's index"),
        ([(NAMES, 0, b"\2f\0g")], {}, "names end too soon"),
        ([(NAMES, 0, b"\xff" * 12)], {}, "more than 64 bits"),
        ([(NAMES, MD5 | FIXED_LENGTH, ulebs(2**60))], {}, "no room"),
        ([(SYMBOLS, 1, ulebs(2**40, 1, 0))], {}, "limit is 2 GiB"),
        ([(SYMBOLS, 1, ulebs(9, 4) + b"junk")], {}, "compressed data is not valid"),
    ],
)
def test_a_bad_file_is_explained(tmp_path, sections, options, problem):
    with pytest.raises(pgokit.InputError, match=problem):
        pgokit.read(extbinary(tmp_path / "bad", *sections, **options))


@pytest.mark.parametrize("name", ["handmade", "contexts", "lines.compressed", "lines.md5"])
def test_a_cut_file_is_always_refused(tmp_path, name):
    data = (STORED / f"{name}.afdo").read_bytes()
    for size in range(0, len(data), 13):
        (tmp_path / "cut").write_bytes(data[:size])
        with pytest.raises(pgokit.InputError):
            pgokit.read(tmp_path / "cut")


@pytest.mark.parametrize("name", ["handmade", "contexts", "probes", "lines.binary"])
def test_a_changed_byte_gives_a_profile_or_an_input_error(tmp_path, name):
    data, refused = (STORED / f"{name}.afdo").read_bytes(), 0
    for at in range(0, len(data), 11):
        (tmp_path / "changed").write_bytes(data[:at] + bytes([data[at] ^ 0xC1]) + data[at + 1 :])
        try:
            with warnings.catch_warnings(action="ignore"):
                pgokit.read(tmp_path / "changed", functions=["main"] if at % 2 else None)
        except pgokit.InputError:
            refused += 1
    assert refused


@pytest.mark.parametrize("form", ["afdo", "txt", "binary.afdo", "compressed.afdo", "split.afdo", "md5.afdo"])
def test_reading_some_functions(form):
    whole = pgokit.read(STORED / f"lines.{form}")
    some = pgokit.read(STORED / f"lines.{form}", functions=["main", md5("ping"), "absent"])
    assert list(some.values()) == [whole["main"], whole["ping"]]
    assert not some.symbols


@pytest.mark.parametrize("form", ["afdo", "txt"])
def test_reading_a_function_brings_the_contexts_beneath_it(form):
    whole = pgokit.read(STORED / f"contexts.{form}")
    some = pgokit.read(STORED / f"contexts.{form}", functions=["two_ways"])
    assert dict(some) == {key: function for key, function in whole.items() if "two_ways" in key}
    assert "main:25 @ two_ways:5 @ right_hop" in some


def test_other_functions_are_not_decoded(tmp_path):
    garbage = b"\xff" * 30
    offsets = (OFFSETS, 0, ulebs(2, 0, 0, 1, len(garbage)))
    path = extbinary(tmp_path / "half", (NAMES, 0, b"\2f\0g\0"), offsets, (BODIES, 0, garbage + body(1, 8)))
    assert pgokit.read(path, functions=["g"])["g"].total == 8
    with pytest.raises(pgokit.InputError):
        pgokit.read(path)
