"""`check` says what will become of a profile after an edit. Clang then shows what does."""

import re
from collections import Counter

import pytest

import pgokit
from support.builds import FOR_PROFILING, build, made_once, trace
from support.commands import PROGRAMS, pgokit_cli, run
from support.heap import FOR_MATCHING, INSTRUMENTED, dump_of

LEDGER, BUFFERS = PROGRAMS / "reporting/ledger.c", PROGRAMS / "reporting/buffers.cpp"
# Each edit has a folder of its own, and a unique name is made from the path of the source.
UNIQUE_NAMES = (*FOR_PROFILING, "-fpseudo-probe-for-profiling")
PROBES = (*UNIQUE_NAMES, "-fno-unique-internal-linkage-names")

RENAMED = ("tally", "add_up")
REMOVED = (("    obsolete(key);\n", "\n"), ("KEEP void obsolete", "static void unused"))
# The old offsets of the lines after the new one land on other statements.
SHIFTED = ("  cells[10] -=", "  cells[15] = 1;\n  cells[10] -=")
BRANCH_ADDED = ("  cells[13] -=", "  if (key == 77) cells[15] = 1;\n  cells[13] -=")
# Offsets count from the start of each function, so this moves nothing.
COMMENT_ON_TOP = ("#define", "// One.\n// Two.\n#define")


def edited(source, *edits):
    text = source.read_text()
    for old, new in edits:
        assert old in text
        text = text.replace(old, new)
    return (
        made_once((source.name, text), lambda folder: (folder / source.name).write_text(text)) / source.name
    )


def sample_profile(flags):
    """Made by LLVM, so that only `check` is on trial."""
    program = build("clang-22", *flags, edited(LEDGER))
    command = ("llvm-profgen-22", f"--binary={program}", f"--perfscript={trace(program, period=101)}")
    return made_once(command, lambda folder: run(*command, "--output=app.afdo", cwd=folder)) / "app.afdo"


def problems(fit):
    return {row["function"]: row["problem"] for row in fit.functions}


def applied(source, profile, *, only_right=False):
    """The counts that clang gives to each statement, by its text. A right one is where it was recorded."""
    remarks = ("-Rpass-analysis=sample-profile", "-fno-caret-diagnostics", "-S", "-o", "-")
    printed = run("clang-22", *FOR_PROFILING, f"-fprofile-sample-use={profile}", *remarks, source).stderr
    lines, counts = source.read_text().splitlines(), Counter()
    old_lines = LEDGER.read_text().splitlines()
    for remark in re.findall(r":(\d+):\d+: remark: Applied (\d+) samples .*offset: (\d+)", printed):
        line, count, offset = map(int, remark)
        text, heading = lines[line - 1], lines[line - 1 - offset]
        if not only_right or text.replace(*RENAMED[::-1]) == old_lines[old_lines.index(heading) + offset]:
            counts[text.strip()] += count
    return counts


@pytest.mark.parametrize("flags", [FOR_PROFILING, PROBES], ids=["lines", "probes"])
def test_moving_whole_functions_loses_nothing(flags):
    fit = pgokit.check(
        sample_profile(flags), binary=build("clang-22", *flags, edited(LEDGER, COMMENT_ON_TOP))
    )
    assert fit.functions == fit.renames == fit.notes == []
    assert fit.matched == fit.total > 0


def test_lines_agree_with_the_counts_that_clang_applies(tmp_path):
    profile, source = sample_profile(FOR_PROFILING), edited(LEDGER, RENAMED, *REMOVED, SHIFTED)
    fit = pgokit.check(profile, binary=build("clang-22", *FOR_PROFILING, source))
    assert problems(fit) == {"tally": "gone", "obsolete": "gone", "balance": "moved", "main": "moved"}

    before, after = applied(edited(LEDGER), profile), applied(source, profile)
    assert not any("cells[5]" in text or "cells[3]" in text for text in after)
    # Clang has no remark for a line that only jumps or returns, so the shares are close and not equal.
    assert after.total() / before.total() == pytest.approx(
        (fit.matched + fit.misplaced) / fit.total, abs=0.05
    )
    right = applied(source, profile, only_right=True).total()
    assert right / before.total() == pytest.approx(fit.share, abs=0.05)
    assert after["cells[15] = 1;"] == before["cells[10] -= key + 3;"] > 0, (
        "a count lands on the new statement"
    )

    lines = pgokit.read(profile)["balance"].lines
    moved = sum(count for (offset, _), count in lines.items() if offset >= 4)
    assert [row["lost"] for row in fit.functions if row["function"] == "balance"] == [moved]

    fit.write_renames(tmp_path / "pairs")
    assert (tmp_path / "pairs").read_text() == "tally add_up\n"
    pgokit_cli("merge", profile, "--rename", tmp_path / "pairs", "-o", tmp_path / "renamed")
    rescued = applied(source, tmp_path / "renamed")
    for statement in ("cells[5] += key * 5;", "cells[3] += key >> 2;"):
        assert rescued[statement] == before[statement] > 0
    again = pgokit.check(tmp_path / "renamed", binary=build("clang-22", *FOR_PROFILING, source))
    assert again.share == fit.share_after_renames > fit.share


def test_probes_agree_with_clang_s_own_report_of_staleness():
    profile, source = sample_profile(PROBES), edited(LEDGER, RENAMED, SHIFTED, BRANCH_ADDED)
    fit = pgokit.check(profile, binary=build("clang-22", *PROBES, source))
    report = ("-mllvm", "-report-profile-staleness", "-mllvm", "-salvage-unused-profile=0", "-S", "-o", "-")
    printed = run("clang-22", *PROBES, f"-fprofile-sample-use={profile}", *report, source).stderr
    discarded, found = map(int, re.search(r"\((\d+)/(\d+)\) of samples are discarded", printed).groups())
    assert (fit.checksum, fit.moved) == (discarded, 0)
    # Clang adds up stated totals, which leave out what a line gained to cover its calls.
    assert fit.total - fit.gone == pytest.approx(found, rel=0.02)
    assert problems(fit) == {"tally": "gone", "balance": "checksum"}
    assert [(row["old"], row["new"]) for row in fit.renames] == [RENAMED]


def test_probes_do_not_mind_new_lines():
    fit = pgokit.check(sample_profile(PROBES), binary=build("clang-22", *PROBES, edited(LEDGER, SHIFTED)))
    assert fit.share == 1


def test_a_static_function_is_found_again_after_its_file_has_moved():
    program = build("clang-22", *UNIQUE_NAMES, edited(LEDGER, COMMENT_ON_TOP))
    printed = pgokit_cli("check", sample_profile(UNIQUE_NAMES), "--binary", program).stdout
    assert re.search(r"_ZL4notej.__uniq.\d+\n +-> _ZL4notej.__uniq.\d+\n", printed)
    assert "100.0% would match" in printed
    assert "compile it by the same path" in printed


def test_renames_apply_to_a_profile_of_md5s(tmp_path):
    hashed, program = (
        tmp_path / "hashed",
        build("clang-22", *FOR_PROFILING, source := edited(LEDGER, RENAMED)),
    )
    run(
        "llvm-profdata-22",
        "merge",
        "--sample",
        "--extbinary",
        "--use-md5",
        sample_profile(FOR_PROFILING),
        "-o",
        hashed,
    )
    pgokit_cli("check", hashed, "--binary", program, "--renames", tmp_path / "pairs", status=1)
    assert re.fullmatch(r"\d+ add_up\n", (tmp_path / "pairs").read_text())
    pgokit_cli("merge", hashed, "--rename", tmp_path / "pairs", "--md5", "-o", hashed)
    pgokit_cli("check", hashed, "--binary", program, "--fail-under", "100")
    assert applied(source, hashed)["cells[5] += key * 5;"] > 0


def test_a_function_that_takes_another_s_place_is_no_rename():
    other = ("  cells[14] += key * 13;\n", "\n\n  while (key >>= 1)\n    cells[14]++;\n")
    source = edited(LEDGER, ("obsolete", "count_bits"), other)
    fit = pgokit.check(sample_profile(FOR_PROFILING), binary=build("clang-22", *FOR_PROFILING, source))
    assert (problems(fit), fit.renames) == ({"obsolete": "gone"}, [])


def cold_blocks(source, profile):
    """The sizes that reach `operator new` with a cold hint, once clang has cloned what it needs to."""
    use = (f"-fmemory-profile-use={profile}", "-mllvm", "-memprof-ave-lifetime-cold-threshold=0")
    options = ("enable-memprof-context-disambiguation", "optimize-hot-cold-new", "supports-hot-cold-new")
    link = ("-flto=thin", "-fuse-ld=lld-22", *(f"-Wl,-mllvm,-{option}" for option in options))
    allocator = build("clang++-22", "-c", PROGRAMS / "reporting/print_hints.cpp", name="hints.o")
    return set(
        map(int, run(build("clang++-22", *FOR_MATCHING, *use, *link, source, allocator)).stdout.split())
    )


def test_heap_bytes_agree_with_the_hints_at_run_time(tmp_path):
    recorded = build("clang++-22", *FOR_MATCHING, *INSTRUMENTED, edited(BUFFERS))
    profile, at_once = tmp_path / "app.memprofdata", pgokit.HeapThresholds(cold_lifetime=0)
    run("llvm-profdata-22", "merge", dump_of(recorded), f"--profiled-binary={recorded}", "-o", profile)
    cold, busy = {1000, 2000, 8000, 16000, 32000}, 4000
    assert cold_blocks(edited(BUFFERS), profile) == cold

    source = edited(
        BUFFERS,
        ("other_cold_caller", "second_caller"),
        ("spare", "set_aside"),
        ("void reserve() {\n", "void reserve() {\n\n"),
    )
    program = build("clang++-22", *FOR_MATCHING, source)
    fit = pgokit.check(profile, binary=program, thresholds=at_once)
    assert fit.matched == sum(cold_blocks(source, profile)) + busy
    assert (fit.gone, fit.moved) == (2000 + 16000, 32000)

    fit.write_renames(tmp_path / "pairs")
    pgokit_cli("merge", profile, "--rename", tmp_path / "pairs", "-o", tmp_path / "renamed")
    rescued = cold_blocks(source, tmp_path / "renamed")
    assert rescued == cold - {32000}
    assert fit.share_after_renames == (sum(rescued) + busy) / fit.total

    # No verdict depends on where `main` makes its calls.
    source = edited(BUFFERS, ("int main() {\n", "int main() {\n\n\n"))
    fit = pgokit.check(profile, binary=build("clang++-22", *FOR_MATCHING, source), thresholds=at_once)
    assert (fit.share, cold_blocks(source, profile)) == (1, cold)
    assert "outer callers changed" in fit.notes[0]
