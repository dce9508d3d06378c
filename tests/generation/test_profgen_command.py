"""pgokit-profgen's command line, and what it says about bad input."""

import pytest

from support.commands import profgen
from support.profgen import RECORDED, ours

BINARY, RECORDING = RECORDED / "lines", RECORDED / "lines.perfscript.gz"
FLAT = (RECORDED / "lines.flat.txt").read_text()


def test_every_spelling_of_a_flag(tmp_path):
    (tmp_path / "flags").write_text(f"-ps '{RECORDING}'\r\n--format text\n-trim-cold-profile=false\n")
    words = ("-binary", BINARY, f"@{tmp_path}/flags", "--ignore-stack-samples=1", "-o=-")
    assert profgen(*words).stdout == FLAT


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["--show-disassembly-only"], "llvm-objdump"),
        (["--disassemble-functions=main"], "llvm-objdump"),
        (["--no-such-flag"], "--no-such-flag is not a supported flag"),
        (["--use-md5=maybe"], "--use-md5"),
        (["--compress-recursion=lots"], "--compress-recursion"),
        (["--perfdata=too"], "exactly one input"),
        (["--pid"], "--pid needs a value"),
    ],
)
def test_wrong_usage(words, message, tmp_path):
    done = profgen("--binary", BINARY, "--perfscript", RECORDING, "-o", tmp_path / "out", *words, status=1)
    assert message in done.stderr
    assert not (tmp_path / "out").exists()


@pytest.mark.parametrize(
    ("flag", "contents", "message"),
    [
        ("--binary", None, "No such file"),
        ("--binary", BINARY.read_bytes()[:5000], "cut"),
        ("--binary", b"#!/bin/sh\n", "ELF"),
        ("--perfscript", None, "No such file"),
        ("--perfscript", b"", "empty"),
        ("--perfscript", BINARY.read_bytes(), "is an ELF file"),
        ("--perfscript", FLAT.encode(), "is a sample profile"),
        ("--perfscript", b"Dear reader,\nthis is no recording.\n", "perf script"),
    ],
    ids=range(8),
)
def test_bad_input_is_named_and_leaves_the_output_alone(flag, contents, message, tmp_path):
    bad, output = tmp_path / "bad", tmp_path / "out"
    if contents is not None:
        bad.write_bytes(contents)
    output.write_text("old")
    files = {"--binary": BINARY, "--perfscript": RECORDING, flag: bad}
    done = profgen(*(f"{name}={path}" for name, path in files.items()), "-o", output, status=1)
    assert str(bad) in done.stderr
    assert message in done.stderr
    assert output.read_text() == "old"


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("2\n190-1a6:3\n", ":2: the file ends where a range should follow"),
        ("1\n190:3\n0\n", ":2: expected a range"),
        ("1\n1a6-190:3\n0\n", ":2: the range '1a6-190:3' ends before it starts"),
        ("0\nmany\n", ":2: expected the number of branch lines"),
        ("[main @ foo]\n0\n0\n", ":1: expected a caller"),
        ("[0x190]\n0\n0\n", ":1: this context is for a profile by pseudo probes"),
    ],
)
def test_bad_unsymbolized_text(text, message, tmp_path):
    (tmp_path / "counts").write_text(text)
    done = profgen("--binary", BINARY, "--up", tmp_path / "counts", "-o", tmp_path / "out", status=1)
    assert f"{tmp_path}/counts{message}" in done.stderr


def test_unsymbolized_text_as_windows_saves_it(tmp_path):
    counts, _ = ours(tmp_path, BINARY, "--ps", RECORDING, "--ignore-stack-samples", "--skip-symbolization")
    (tmp_path / "counts").write_text(counts.rstrip(), encoding="utf-8-sig", newline="\r\n")
    assert ours(tmp_path, BINARY, "--up", tmp_path / "counts")[0] == FLAT
