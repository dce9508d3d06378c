"""Text as people write and save it."""

import gzip

import pytest

import pgokit
from pgokit import FunctionProfile, SampleProfile
from support.samples import STORED, parse, text_of

TEXT = (STORED / "handmade.source.txt").read_text()
SAVED = {
    "crlf": TEXT.replace("\n", "\r\n").encode(),
    "byte-order mark": TEXT.encode("utf-8-sig"),
    "utf-16": TEXT.replace("\n", "\r\n").encode("utf-16"),
    "joined files with marks": TEXT.replace("main:", "\ufeffmain:").encode(),
    "blank lines": ("\n" + TEXT.replace("\n", "\n  \n\n")).encode(),
    "trailing blanks": TEXT.replace("\n", " \t\n").encode(),
    "indented comments": TEXT.replace("\n", "\n  # a: note\n").encode(),
    "a long preamble": ("# licence\n" * 10_000 + TEXT).encode(),
    "no last newline": TEXT.rstrip().encode(),
    "gzip": gzip.compress(TEXT.encode()),
}


@pytest.mark.parametrize("way", SAVED)
def test_how_it_was_saved_changes_nothing(tmp_path, way):
    assert text_of(parse(tmp_path, SAVED[way]), tmp_path) == (STORED / "handmade.txt").read_text()


@pytest.mark.parametrize(
    ("text", "line", "problem"),
    [
        (" 1: 5\n", 1, "no function comes before"),
        ("f:1\n", 1, "NAME:TOTAL:HEAD"),
        ("f:1:many\n", 1, "whole numbers"),
        (f"f:{2**64}:0\n", 1, "below 2^64"),
        (":1:1\n", 1, "name is missing"),
        ("[f:1 @ g:1:1\n", 1, "closing ]"),
        ("f:1:1\n\n# note\n -1: 5\n", 4, "not negative"),
        ("f:1:1\n 1.-3: 5\n", 2, "not negative"),
        ("f:1:1\n 65536: 5\n", 2, "below 65,536"),
        ("f:1:1\n 1: -5\n", 2, "not negative"),
        ("f:1:1\n 1: 5.5\n", 2, "whole number"),
        ("f:1:1\n 1:\n", 2, "then COUNT"),
        ("f:1:1\r\n 1: 5 g\r\n", 2, "NAME:COUNT"),
        ("f:1:1\r 1: 5\r", 1, "carriage return"),
        ("f:1:1\n\t1: 5\n", 2, "tab"),
        ("f:1:1\n !Checksum: 5\n", 2, "expected !CFGChecksum"),
        ("f:1:1\n !CFGChecksum: 5\n 1: 5\n", 3, "must come before"),
        ("<<<<<<< HEAD\nf:1:1\n", 1, "<<<<<<< HEAD"),
    ],
)
def test_an_error_gives_the_line(tmp_path, text, line, problem):
    with pytest.raises(pgokit.InputError) as caught:
        parse(tmp_path, text)
    assert str(caught.value).startswith(f"{tmp_path / 'parsed.txt'}:{line}: ")
    assert problem in str(caught.value)


@pytest.mark.parametrize(
    ("text", "problem"), [("", "empty"), ("\n \n", "empty"), ("# note\n", "only comments")]
)
def test_text_without_a_function_is_refused(tmp_path, text, problem):
    with pytest.raises(pgokit.InputError, match=problem):
        parse(tmp_path, text)


def test_json_is_called_that():
    with pytest.raises(pgokit.InputError, match="this file is JSON"):
        pgokit.read(STORED / "handmade.json")


def test_a_missing_space_is_read_as_clang_reads_it_and_reported(tmp_path):
    with pytest.warns(
        pgokit.PgokitWarning, match=r"parsed.txt:2: the space after the line offset is missing"
    ):
        assert parse(tmp_path, "f:1:1\n 1:250\n")["f"].lines[1] == 50


def test_nothing_is_lost_where_llvm_loses_it(tmp_path):
    text = (
        "[ns::f:1 @ ns::g]:9:1\n 1: 7 h:3 h:4\n 2: vtables v:2\n !Attributes: 1\n !CFGChecksum: 4\n !Flat\n"
    )
    expected = FunctionProfile(
        "ns::g",
        callers=[("ns::f", 1)],
        total=9,
        head=1,
        lines={1: 7},
        calls={1: {"h": 7}},
        vtables={2: {"v": 2}},
        attributes=1,
        checksum=4,
    )
    assert list(parse(tmp_path, text_of(parse(tmp_path, text), tmp_path)).values()) == [expected]


def test_names_need_not_be_utf8(tmp_path):
    profile = parse(tmp_path, b"caf\xe9:1:0\n 1: 1 \xff:1\n")
    profile.write(tmp_path / "again", format="text")
    assert list(profile) == ["caf\udce9"]
    assert (tmp_path / "again").read_bytes() == b"caf\xe9:1:0\n 1: 1 \xff:1\n"


@pytest.mark.parametrize(
    "function",
    [
        FunctionProfile("#f"),
        FunctionProfile("two\nlines"),
        FunctionProfile("f", calls={1: {"g:1 h": 1}}),
        FunctionProfile("f", inlinees={1: [FunctionProfile("3d")]}),
        FunctionProfile("g:3", callers=[("f", 1)]),
    ],
)
def test_a_name_that_would_be_misread_is_refused(tmp_path, function):
    with pytest.raises(pgokit.UsageError, match="cannot hold the name"):
        SampleProfile([function]).write(tmp_path / "out", format="text")
    assert not list(tmp_path.iterdir())
