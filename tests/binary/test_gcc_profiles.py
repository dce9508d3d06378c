"""`pgokit gen --format gcc` on programs that GCC built. GCC judges the result."""

import re

import pytest

import pgokit
from support.builds import build, trace
from support.commands import PROGRAMS, pgokit_cli, profgen, run

CALLS, SHAPES = PROGRAMS / "gcc/calls.c", PROGRAMS / "gcc/shapes.cpp"
ROUNDS = 50_000


def recorded(compiler, source, *flags, **options):
    binary = build(compiler, "-O2", "-g", *flags, source)
    return binary, trace(binary, ROUNDS, period=101, **options)


def generate(folder, binary, recording):
    """Returns the messages, and the profile as text."""
    done = pgokit_cli("gen", recording, "--binary", binary, "--format", "gcc", cwd=folder)
    pgokit.read(folder / "app.gcov").write(folder / "app.txt", format="text")
    return done.stderr, (folder / "app.txt").read_text()


def dump(folder, compiler, source):
    """What GCC's AutoFDO pass says, with the profile that `generate` wrote."""
    flags = ("-O2", "-g", "-S", "-fauto-profile=app.gcov", "-fdump-ipa-afdo-details-blocks=dump")
    run(compiler, *flags, source, cwd=folder)
    return (folder / "dump").read_text()


def block_counts(text, signature):
    """The counts that GCC gave the blocks of a function, from its last listing in the dump."""
    body = text.rpartition(f"\n{signature} (")[2].partition("\n}")[0]
    return [int(count) for count in re.findall(r"basic block \d+, .*count (\d+) \(auto FDO", body)]


@pytest.mark.parametrize("compiler", ["gcc-11", "gcc-12"])
def test_gcc_sees_how_often_each_function_ran(tmp_path, compiler):
    generate(tmp_path, *recorded(compiler, CALLS))
    text = dump(tmp_path, compiler, CALLS)
    each_round = max(block_counts(text, "unsigned int one_line"))
    # scaled was recorded as a clone.
    for name, share in {"scaled": 1, "step": 1, "rare": 1 / 16, "seldom": 1 / 64}.items():
        assert max(block_counts(text, f"unsigned int {name}")) == pytest.approx(share * each_round, rel=0.2)
    assert each_round > 1000


def test_gcc_makes_the_usual_target_of_an_indirect_call_direct(tmp_path):
    generate(tmp_path, *recorded("gcc-12", CALLS, "-fno-omit-frame-pointer", stacks=True))
    assert re.search(r"Indirect call -> direct call \w+ => often", dump(tmp_path, "gcc-12", CALLS))


def test_gcc_finds_constructors_and_overloads_with_internal_linkage(tmp_path):
    generate(tmp_path, *recorded("g++-12", SHAPES))
    text = dump(tmp_path, "g++-12", SHAPES)
    counts = block_counts(text, "unsigned int measure")
    # Each of these branches lies in an inlined function: in Guard's constructor, and in clipped.
    for share in (7 / 8, 1 / 64):
        assert pytest.approx(share * counts[0], rel=0.05 if share > 0.5 else 0.2) in counts
    assert max(block_counts(text, "void Tally::Tally")) == pytest.approx(counts[0] / 4, rel=0.1)
    one, _, two = text.rpartition("\nunsigned int {anonymous}::fold (")
    folds = [block_counts(part, "unsigned int {anonymous}::fold")[0] for part in (one, _ + two)]
    assert sorted(folds) == pytest.approx([counts[0] / 4, counts[0]], rel=0.1)


def test_parts_of_a_function_count_under_its_name(tmp_path):
    binary = build("g++-12", "-O2", "-g", PROGRAMS / "templates.cpp")
    assert re.search(r"\.(cold|part|isra)", run("nm", binary).stdout)
    _, text = generate(tmp_path, binary, trace(binary, 1, period=101))
    assert "\n_ZN8workload" in text
    assert not re.search(r"\.(cold|part|isra|constprop)", text)


@pytest.mark.parametrize(("release", "version", "guard"), [(11, 1, "C4"), (15, 2, "C4"), (16, 3, "C2")])
def test_the_version_and_the_names_follow_the_compiler(tmp_path, release, version, guard):
    binary, recording = recorded("g++-12", SHAPES)
    (app := tmp_path / "app").write_bytes(binary.read_bytes().replace(b"C++17 12.", b"C++17 %d." % release))
    _, text = generate(tmp_path, app, recording)
    assert (tmp_path / "app.gcov").read_bytes()[:8] == b"adcg" + bytes([version, 0, 0, 0])
    assert f" 1: _ZN5Guard{guard}Ej:" in text
    profgen(f"--binary={app}", f"--perfscript={recording}", "--format=gcc", "--output=again", cwd=tmp_path)
    assert (tmp_path / "again").read_bytes() == (tmp_path / "app.gcov").read_bytes()


def test_a_compiler_that_does_not_fit_the_format_is_pointed_out(tmp_path):
    messages, _ = generate(tmp_path, *recorded("clang-22", CALLS))
    assert "GCC did not build the sampled code" in messages
    binary, recording = recorded("gcc-12", CALLS)
    assert "reads only --format gcc" in pgokit_cli("gen", recording, "--binary", binary, cwd=tmp_path).stderr
