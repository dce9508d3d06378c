"""The Python API of sample profiles."""

import pickle
from fractions import Fraction

import pytest

import pgokit
from pgokit import FunctionProfile, SampleProfile
from support.samples import STORED, llvm, parse, text_of

TEXT = """\
main:1000:1
 1: 100
 2.1: 200 parse:150 log:50
 3: parse:700
  1: 400
  2: log:300
   0: 300
parse:55:150
 1: 55 log:5
"""


@pytest.fixture
def profile(tmp_path):
    return parse(tmp_path, TEXT)


def test_mapping_access(profile):
    main = profile["main"]
    assert (list(profile), len(profile), profile.total) == (["main", "parse"], 2, 1055)
    assert (main.name, main.total, main.head) == ("main", 1000, 1)
    assert main.lines == {(1, 0): 100, (2, 1): 200}
    assert main.calls[2, 1] == {"parse": 150, "log": 50}
    assert main.inlinees[3]["parse"].inlinees[2]["log"].lines[0] == 300
    assert not any(key in profile for key in ("log", "", 7, -1, None, 1.5, b"main"))
    assert profile[15822663052811949562] == main != profile["parse"]
    with pytest.raises(AttributeError, match="replace"):
        main.total = 3


def test_contexts_are_keys(tmp_path):
    profile = parse(tmp_path, "[main:3.1 @ ns::f]:9:2\n 1: 9\n[main]:4:1\n")
    assert list(profile) == ["main:3.1 @ ns::f", "main"]
    assert profile["[main:3.1 @ ns::f]"].callers == (("main", (3, 1)),)


def test_building_from_python(profile):
    log = FunctionProfile("log", lines={0: 300})
    main = FunctionProfile(
        "main",
        head=1,
        lines={1: 100, (2, 1): 200},
        calls={(2, 1): {"parse": 150, "log": 50}},
        inlinees={3: [FunctionProfile("parse", lines={1: 400}, inlinees={2: [log]})]},
    )
    assert SampleProfile([profile["parse"], main]) == profile
    assert pickle.loads(pickle.dumps(main)) == profile["main"]


def test_columns(profile):
    lines, calls = profile.columns("lines"), profile.columns("calls")
    assert lines["function"].tolist() == ["main"] * 4 + ["parse"]
    assert lines["name"].tolist() == ["main", "main", "parse", "log", "parse"]
    assert lines["count"].tolist() == [100, 200, 400, 300, 55]
    assert (calls["target"].tolist(), calls["discriminator"].tolist()) == (["log", "parse", "log"], [1, 1, 0])
    assert profile.columns("instances")["parent"].tolist() == [-1, 0, 1, -1]
    lines["count"][:] = 0
    assert profile["main"].lines[1] == 100


@pytest.mark.parametrize(
    ("change", "expected"),
    [
        (lambda p: p.filter(lambda f: f.head > 1), "parse:55:150\n 1: 55 log:5\n"),
        (lambda p: p.filter(lambda f: f.head > 1).scale(0.1), "parse:6:15\n 1: 6 log:1\n"),
        (lambda p: p.scale(Fraction(1, 3)).trim_cold(below=334), ""),
        (
            lambda p: p.drop_inlinees().drop_calls(),
            "main:300:1\n 1: 100\n 2.1: 200\nparse:55:150\n 1: 55\n",
        ),
        (
            lambda p: p.drop_inlinees(lambda f: f.name == "log").drop_calls(lambda _, count: count <= 50),
            "main:700:1\n 1: 100\n 2.1: 200 parse:150\n 3: parse:400\n  1: 400\nparse:55:150\n 1: 55\n",
        ),
        (
            lambda p: p.drop_inlinees().rename({"parse": "main", "log": "main"}),
            "main:355:151\n 1: 155 main:5\n 2.1: 200 main:200\n",
        ),
        (
            lambda p: p.rename(str.upper),
            TEXT.upper(),
        ),
    ],
)
@pytest.mark.filterwarnings("ignore:the text output loses all sign")
def test_edits_return_new_profiles(profile, tmp_path, change, expected):
    assert text_of(change(profile), tmp_path) == expected
    assert text_of(profile, tmp_path) == TEXT


def test_an_empty_profile_takes_every_method(tmp_path):
    empty = SampleProfile()
    changed = empty.flatten().nest().merge_cold().trim_cold().scale(2).drop_calls().drop_inlinees().rename({})
    changed.write(tmp_path / "empty")
    assert pgokit.merge([tmp_path / "empty", empty]) == empty
    assert empty.summary().samples == len(empty.columns("lines")["count"]) == 0


@pytest.mark.parametrize(
    ("call", "problem"),
    [
        (lambda p: p.scale(-1), "not negative"),
        (lambda p: p.scale(float("nan")), "finite"),
        (lambda p: p.columns("rows"), "no table"),
        (lambda p: p.summary(hot=99), "at most 1"),
        (lambda p: p.write("unwritten", format="yaml"), "no format"),
        (lambda p: p.write("unwritten", format="text", md5=True), "no md5 option"),
        (lambda p: p.write("unwritten", compiler="clang"), "with its version"),
        (lambda p: p["main"].replace(lines={1: -1}), "whole number"),
        (lambda p: p["main"].replace(lines={70000: 1}), "a line must be"),
        (lambda p: SampleProfile(p), r"values\(\)"),
        (lambda p: pgokit.merge([]), "nothing to merge"),
        (lambda p: pgokit.merge(p), "put this one in a list"),
        (lambda p: pgokit.merge([p], weights=[0.5]), "scale"),
        (lambda p: pgokit.merge([p, p], weights=[1]), "more inputs than weights"),
        (lambda p: pgokit.read(STORED / "lines.afdo", functions="main"), "takes several"),
    ],
)
def test_wrong_arguments(profile, call, problem):
    with pytest.raises(pgokit.UsageError, match=problem):
        call(profile)


@pytest.mark.parametrize(
    ("name", "options", "lost"),
    [
        ("lines", {"format": "text"}, "the list of 18 symbols"),
        ("lines", {"md5": True}, "the spelling of 19 names"),
        ("lines.md5", {"format": "text"}, "no compiler will match them"),
        ("handmade", {"format": "binary"}, "the vtable counts"),
        ("handmade", {"compiler": "clang-19"}, "vtable counts, which clang 19 cannot read"),
        ("contexts", {"format": "json"}, "the calling contexts; the checksums"),
    ],
)
def test_writing_says_what_is_lost(tmp_path, name, options, lost):
    with pytest.warns(pgokit.PgokitWarning, match=lost):
        pgokit.read(STORED / f"{name}.afdo").write(tmp_path / "out", **options)


def test_a_sum_is_partial_only_if_every_input_is(profile):
    partial = profile.replace(partial=True)
    assert pgokit.merge([partial, partial]).is_partial
    assert not pgokit.merge([partial, profile]).is_partial


def deep_text(depth):
    return "f:7:1\n" + "".join(f"{' ' * level}1: 7\n{' ' * level}2: f:7\n" for level in range(1, depth + 1))


@pytest.mark.parametrize("format", ["text", "binary", "extbinary"])
def test_inlined_1000_deep(tmp_path, format):
    deep = parse(tmp_path, deep_text(1000))
    deep.write(tmp_path / "deep", format=format)
    assert text_of(pgokit.read(tmp_path / "deep"), tmp_path) == deep_text(1000)
    assert pgokit.merge([deep, tmp_path / "deep"])["f"] == deep.scale(2)["f"] != deep["f"]
    assert SampleProfile(deep.values()) == deep
    assert deep.flatten()["f"].lines[1] == 7000
    assert deep.overlap(deep).similarity == 1


def test_llvm_agrees_1000_deep(tmp_path):
    deep = parse(tmp_path, deep_text(1000))
    deep.write(tmp_path / "deep")
    deep.write(tmp_path / "json", format="json")
    assert (tmp_path / "json").read_bytes() == llvm("show", "--show-format=json", tmp_path / "deep")


def test_contexts_of_1000_frames(tmp_path):
    chain = SampleProfile(
        FunctionProfile("f", callers=[("f", 1)] * n, lines={0: 1}) for n in range(0, 1000, 333)
    )
    chain.write(tmp_path / "chain")
    assert pgokit.read(tmp_path / "chain") == chain
    assert chain.nest()["f"].total == chain.flatten()["f"].total == 4


def test_nesting_past_the_limit_is_refused(tmp_path):
    with pytest.raises(pgokit.InputError, match="more than 4,000 frames"):
        parse(tmp_path, f"[{'f:1 @ ' * 10_000}f]:1:1\n")
