"""Against what LLVM 22 wrote and printed, as stored in fixtures/sample. No tool is needed."""

import pytest

import pgokit
from support.samples import STORED, drop_in, text_of

NAMES = ("lines", "probes", "contexts", "handmade")
pytestmark = pytest.mark.filterwarnings("ignore:the text output loses")


def stored(name):
    return (STORED / name).read_bytes()


@pytest.mark.parametrize("form", ["afdo", "txt"])
@pytest.mark.parametrize("name", NAMES)
def test_text_and_listing(name, form):
    assert drop_in("merge", "--text", STORED / f"{name}.{form}").output == stored(f"{name}.txt")
    assert drop_in("show", "--detailed-summary", STORED / f"{name}.{form}").output == stored(f"{name}.show")


@pytest.mark.parametrize(
    ("arguments", "expected"),
    [
        ("merge --text handmade.source.txt", "handmade.txt"),
        ("merge --text lines.binary.afdo", "lines.txt"),
        ("merge --text lines.compressed.afdo", "lines.txt"),
        ("merge --text lines.split.afdo", "lines.txt"),
        ("merge --text lines.md5.afdo", "lines.md5.txt"),
        ("merge --text lines.afdo --weighted-input=3,handmade.afdo", "weighted.txt"),
        ("merge --binary lines.afdo", "lines.binary.afdo"),
        ("merge --extbinary-write-vtable-type-prof handmade.txt", "handmade.afdo"),
        ("show --show-format=json handmade.afdo", "handmade.json"),
        ("show --function=main --topn=3 --show-prof-sym-list lines.afdo", "lines.top"),
        ("show --show-sec-info-only contexts.afdo", "contexts.sections"),
    ],
)
def test_commands(monkeypatch, arguments, expected):
    monkeypatch.chdir(STORED)
    assert drop_in(*arguments.split()).output == stored(expected)


@pytest.mark.parametrize(
    ("expected", "change"),
    [
        ("lines.flattened", lambda profile: profile.flatten()),
        ("contexts.flattened", lambda profile: profile.flatten()),
        ("contexts.nested", lambda profile: profile.nest()),
        ("contexts.merged", lambda profile: profile.merge_cold(below=900)),
        ("contexts.trimmed", lambda profile: profile.trim_cold(below=900)),
    ],
)
def test_library_transforms(tmp_path, expected, change):
    profile = pgokit.read(STORED / f"{expected.partition('.')[0]}.afdo")
    assert text_of(change(profile), tmp_path) == stored(f"{expected}.txt").decode()


def test_summary_has_llvms_figures():
    summary, shown = pgokit.read(STORED / "lines.afdo").summary(), stored("lines.show").decode()
    assert f"Total functions: {summary.functions}\nMaximum function count: {summary.max_head}\n" in shown
    assert f"Total number of blocks: {summary.lines}\nTotal count: {summary.samples}\n" in shown
    assert f"count >= {summary.hot_count} account for 99% " in shown
    assert f"count >= {summary.cold_count} account for 99.9999% " in shown
