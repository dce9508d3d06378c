"""Debug info that lies outside the program is found, and gives the profile of the unstripped program."""

import json
import shutil
from pathlib import Path

import pytest

import pgokit
from pgokit import InputError
from pgokit.binary.program import Program
from support.builds import trace
from support.commands import need, pgokit_cli, run
from support.llvm_binary import all_instructions, cpp_program, our_frames, small_program
from support.profgen import llvms, ours

PYTHON = Path("/usr/bin/python3.11")


def frames(path, **options):
    program = Program(path, **options)
    return our_frames(program, all_instructions(program).address)


def split(original, folder, *, link=True, compression="none"):
    """Returns a stripped copy in `folder/bin`, and its debug file in `folder`."""
    (folder / "bin").mkdir()
    stripped, debug = folder / "bin/app", folder / "app.debug"
    run("objcopy", "--only-keep-debug", f"--compress-debug-sections={compression}", original, debug)
    run("objcopy", "--strip-all", *[f"--add-gnu-debuglink={debug}"] * link, original, stripped)
    return stripped, debug


def move(path, target):
    target.parent.mkdir(parents=True, exist_ok=True)
    return path.rename(target)


@pytest.fixture
def original():
    return small_program("gcc", "-Wl,--build-id=0xabcdef12")


@pytest.mark.parametrize("place", ["bin/app.debug", "bin/.debug/app.debug", "symbols/app.debug"])
@pytest.mark.parametrize("build_id", ["0xabcdef12", "none"])
def test_by_debug_link(tmp_path, place, build_id):
    original = small_program("gcc", f"-Wl,--build-id={build_id}")
    stripped, debug = split(original, tmp_path)
    (tmp_path / "symbols").mkdir()
    move(debug, tmp_path / place)
    (tmp_path / "link").symlink_to(stripped)
    assert frames(tmp_path / "link", debug_file=tmp_path / "symbols") == frames(original)


@pytest.mark.parametrize(
    "place",
    [
        "symbols/.build-id/ab/cdef12.debug",
        "home/.debug/.build-id/ab/cdef12/debug",
        "home/.cache/debuginfod_client/abcdef12/debuginfo",
    ],
)
def test_by_build_id(original, tmp_path, monkeypatch, place):
    stripped, debug = split(original, tmp_path, link=False, compression="zlib")
    (tmp_path / "symbols").mkdir()
    monkeypatch.setenv("HOME", str(tmp_path / "home"))
    move(debug, tmp_path / place)
    assert frames(stripped, debug_file=tmp_path / "symbols") == frames(original)


def test_gnu_style_compression():
    assert frames(small_program("gcc", "-gz=zlib-gnu")) == frames(small_program("gcc"))


@pytest.mark.parametrize(
    ("strip", "named"),
    [
        (["--strip-all"], True),
        (["--strip-sections"], True),
        (["--strip-all", "--keep-section=.debug*", "--wildcard"], False),
    ],
)
def test_a_stripped_program_gives_llvms_profile_of_the_whole_one(tmp_path, strip, named):
    original = cpp_program("clang++-22", "-fuse-ld=lld", "-fdebug-info-for-profiling")
    recording, (stripped, debug) = trace(original, period=53), split(original, tmp_path, link=False)
    run("llvm-objcopy-22", *strip, original, stripped)
    text, _ = ours(tmp_path, stripped, "--perfscript", recording, *[f"--debug-binary={debug}"] * named)
    assert text == llvms(tmp_path, original, "--perfscript", recording)


@pytest.mark.parametrize("build_id", ["sha1", "none"])
def test_a_debug_file_of_another_build_is_passed_over(tmp_path, build_id):
    stripped, debug = split(small_program("gcc", f"-Wl,--build-id={build_id}"), tmp_path)
    with pytest.raises(InputError, match=r"its debug file app\.debug was not found; install"):
        frames(stripped)
    run("objcopy", "--only-keep-debug", small_program("gcc", "-O1"), stripped.with_name(debug.name))
    with pytest.raises(InputError, match=r"app\.debug is from another build"):
        frames(stripped)


def test_a_named_debug_file_of_another_build_is_refused(original):
    with pytest.raises(InputError, match=r"has build id \w{40}, but .* has abcdef12"):
        Program(original, debug_file=small_program("gcc", "-Wl,--build-id=sha1"))


def test_a_debug_file_is_no_binary(original, tmp_path):
    with pytest.raises(InputError, match="has no code; name the program as the binary"):
        pgokit.generate(trace(original), binary=split(original, tmp_path)[1])


@pytest.mark.parametrize("flags", [[], ["--dwarf-5"]])
def test_what_dwz_moved_to_a_shared_file(tmp_path, flags):
    original = cpp_program("g++")
    for name in ("app", "twin"):
        shutil.copy(original, tmp_path / name)
    run("dwz", *flags, "--multifile", "shared.debug", "--relative", "app", "twin", cwd=tmp_path)
    assert frames(tmp_path / "app") == frames(original)
    (tmp_path / "shared.debug").unlink()
    with pytest.raises(InputError, match=r"part of its debug info is in shared\.debug, which was not found"):
        frames(tmp_path / "app")


def test_an_unpacked_debug_package(tmp_path):
    original = cpp_program("g++", "-Wl,--build-id=0xabcdef12")
    stripped, debug = split(original, tmp_path)
    shutil.copy(debug, tmp_path / "twin")
    run("dwz", "-m", "shared", "-M", "/usr/lib/debug/.dwz/app.debug", debug, "twin", cwd=tmp_path)
    folder = tmp_path / "package/usr/lib/debug"
    move(tmp_path / "shared", folder / ".dwz/app.debug")
    move(debug, folder / ".build-id/ab/cdef12.debug")
    assert frames(stripped, debug_file=folder) == frames(original)


def test_dwo_files_that_moved_with_the_program_or_were_lost(tmp_path):
    built = small_program("clang-22", "-gsplit-dwarf", "-fdebug-compilation-dir=/elsewhere")
    recording = trace(built, period=7)
    shutil.copytree(built.parent, tmp_path, dirs_exist_ok=True)
    command = ("gen", recording, "--binary", "app", "--json")
    assert "missing .dwo" not in json.loads(pgokit_cli(*command, cwd=tmp_path).stdout)["unused"]
    (tmp_path / "app-second.dwo").unlink()
    done = pgokit_cli(*command, cwd=tmp_path)
    assert "/elsewhere/app-second.dwo" in done.stderr
    assert json.loads(done.stdout)["unused"]["missing .dwo"] > 0


def test_a_package_must_be_one(tmp_path):
    built = small_program("clang-22", "-gsplit-dwarf", "-fdebug-compilation-dir=/elsewhere")
    with pytest.raises(InputError, match="is not a DWARF package"):
        frames(built, dwp=built)


def test_debians_python_with_its_debug_package(tmp_path):
    need(PYTHON, "/usr/bin/python3.11-dbg")
    work = "def fib(n): return n if n < 2 else fib(n - 1) + fib(n - 2)\nfib(32)"
    record = ("perf", "record", "-o", "perf.data", "-N", "-e", "cpu-clock:u", "-F", "4000")
    run(*record, PYTHON, "-c", work, cwd=tmp_path)
    ledger = json.loads(pgokit_cli("gen", "perf.data", "--binary", PYTHON, "--json", cwd=tmp_path).stdout)
    assert ledger["used"] > 0.8 * ledger["samples"]
    text = run("llvm-profdata-22", "merge", "--sample", "--text", tmp_path / "python3.11.afdo").stdout
    assert text.startswith("_PyEval_EvalFrameDefault:")
    assert ": _PyFrame_" in text, "inlined functions are missing"
