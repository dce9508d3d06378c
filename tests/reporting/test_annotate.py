import json
import shutil

import pytest

import pgokit
from support.builds import FOR_PROFILING, build
from support.commands import pgokit_cli, run
from support.reports import SERVER, WORDS, flat_text, server_profile, words_profile, written


def counted(result, *keys):
    return [tuple(line[key] for key in keys) for line in result.functions[0]["lines"] if "own" in line]


def test_counts_stand_beside_their_lines(tmp_path):
    profile = written(tmp_path, "find:99:0\n 2.1: 5\n 2.2: 6 other:4\n 3: 0\n 1: hash:7\n  2: 7\n")
    result = pgokit.annotate(profile, "find", binary=WORDS)
    text = WORDS.with_suffix(".c").read_text().splitlines()
    start = next(number for number, line in enumerate(text) if "*find(" in line)
    assert [line["text"] for line in result.functions[0]["lines"]] == text[start : start + 5]
    assert counted(result, "line", "own", "inclusive", "blocks") == [
        (start + 2, 0, 7, {}),
        (start + 3, 11, 11, {"2.1": 5, "2.2": 6}),
        (start + 4, 0, 0, {"3": 0}),
    ]
    (callees, _), (_, calls), _ = counted(result, "callees", "calls")
    assert callees == [{"function": "hash", "symbol": "hash", "samples": 7, "inlined": True}]
    assert [(call["function"], call["calls"]) for call in calls] == [("other", 4)]


def test_bytes_stand_beside_the_calls_that_lead_to_them():
    lines = counted(
        pgokit.annotate(server_profile(), "main", binary=SERVER), "text", "inclusive", "inclusive_cold"
    )
    assert lines[0] == ("  Buffer *crash_report = reserve_crash_report();", (1 << 20) + 16, (1 << 20) + 16)
    assert lines[2] == ("  Buffer *index = load_index();", (64 << 10) + 16, 0)


def test_wrapped_offsets_are_explained(tmp_path):
    (tmp_path / "step.inc").write_text("\n" * 49 + "sink = 3;\n")
    source = (
        "volatile int sink;\nstruct S {\n  int x = sink;\n"
        + "\n" * 31
        + '  S() {\n#include "step.inc"\n  }\n};\nint main() { S s; }\n'
    )
    run("clang++-22", *FOR_PROFILING, written(tmp_path, source, "s.cpp"), "-o", tmp_path / "s")
    profile = written(tmp_path, "main:6:0\n 0: _ZN1SC2Ev:6\n  15: 1\n  65501: 2\n  65504: 3\n")
    lines = {
        own: rest
        for own, *rest in counted(
            pgokit.annotate(profile, "S::S", binary=tmp_path / "s"), "own", "line", "text", "note"
        )
    }
    assert lines[1][:2] == [50, "sink = 3;"] and "another file" in lines[1][2]
    assert lines[2][:2] == [0, None] and "65501 is -35 wrapped around: line 0" in lines[2][2]
    assert lines[3][:2] == [3, "  int x = sink;"] and "a line above" in lines[3][2]
    assert "if the function begins on line 35" in pgokit_cli("annotate", profile, "S").stdout


def test_line_zero_of_a_function_far_down_a_long_file(tmp_path):
    source = written(tmp_path, "\n" * 69999 + "int main(void) {\n  return 0;\n}\n", "long.c")
    profile = written(tmp_path, f"main:3:0\n 1: 1\n {-70000 % 65536}: 2\n")
    result = pgokit.annotate(profile, "main", binary=build("clang-22", *FOR_PROFILING, source))
    assert counted(result, "line", "own") == [(70001, 1), (0, 2)]


def test_moved_sources_are_found_by_a_map(tmp_path):
    program = build(
        "clang-22", *FOR_PROFILING, f"-ffile-prefix-map={WORDS.parent}=/build/app", WORDS.with_suffix(".c")
    )
    command = ("annotate", words_profile(), "hash", "--binary", program)
    assert (
        "cannot read /build/app/words.c; say where it is now with --source-map" in pgokit_cli(*command).stdout
    )

    # As an editor on Windows might have saved it.
    (tmp_path / "words.c").write_bytes(
        b"\xef\xbb\xbf/*\xe9\x0c*/" + WORDS.with_suffix(".c").read_bytes().replace(b"\n", b"\r\n")
    )
    maps = (
        "--source-map",
        "/build=/nowhere",
        "--source-map",
        "/build/ap=/",
        f"--source-map=/build/app/={tmp_path}",
    )
    result = json.loads(pgokit_cli(*command, *maps, "--json").stdout)
    assert (result["functions"][0]["lines"][0]["text"], result["notes"]) == (
        "static unsigned hash(const char *word) {",
        [],
    )

    (tmp_path / "words.c").write_text("// Cut short.\n")
    assert "must have changed" in pgokit_cli(*command, *maps).stdout


def test_a_separate_debug_file_and_none(tmp_path):
    shutil.copy(WORDS.with_suffix(".c"), tmp_path)
    run("objcopy", "--strip-debug", WORDS, tmp_path / "words")
    result = pgokit.annotate(words_profile(), "hash", binary=tmp_path / "words", debug_file=WORDS)
    assert result == pgokit.annotate(words_profile(), "hash", binary=WORDS)
    with pytest.warns(pgokit.PgokitWarning) as warnings:
        result = pgokit.annotate(words_profile(), "hash", binary=tmp_path / "words")
    assert "has no debug info" in str(warnings[0].message)
    assert {line for (line,) in counted(result, "line")} == {None}


@pytest.mark.parametrize(
    ("wanted", "found"),
    [
        ("_ZN6Parser4nextEi", ["Parser::next(int)"]),
        ("Parser::next()", ["Parser::next()"]),
        ("next", ["Parser::next()", "Parser::next(int)"]),
        ("next_", ["next_line"]),
        ("line$|^Parser.*int", ["Parser::next(int)", "next_line"]),
        ("operator+(", ["operator+(A, A)"]),
    ],
)
def test_the_most_exact_kind_of_match_wins(wanted, found, tmp_path):
    counts = {"_ZN6Parser4nextEv": 4, "_ZN6Parser4nextEi": 3, "next_line": 2, "_Zpl1AS_": 1}
    result = pgokit.annotate(written(tmp_path, flat_text(counts)), wanted)
    assert [function["function"] for function in result.functions] == found


def test_an_unknown_function_gets_a_hint():
    assert "did you mean make_word?" in pgokit_cli("annotate", words_profile(), "makeword", status=1).stderr
    assert (
        "name the program with --binary" in pgokit_cli("annotate", server_profile(), "serve", status=1).stderr
    )
    assert pgokit.annotate(server_profile(), "main").found == 1, "a linkage name is found by its hash"
