"""Comparing profiles. llvm-profdata is the judge of every figure."""

import random

import pytest

import pgokit
from pgokit.cli.llvm import profdata_overlap
from support.commands import FIXTURES, profdata, run

OVERLAP = FIXTURES / "overlap"
NAMES = ["main", "a", "b", "ab", "_Z1cv", "d", "e"]


def body(chance, kind, depth=1):
    indent = " " * depth
    places = ["1", "2", "2.1", "3", "10"]
    counts = [0, 1, 4, 8, 16, 64, chance.randrange(10**6)]
    text = "".join(
        f"{indent}{p}: {chance.choice(counts)}\n" for p in chance.sample(places, chance.randrange(1, 6))
    )
    for place in chance.sample(places[:2], chance.randrange(3) if depth < 4 and kind != "contexts" else 0):
        for callee in chance.sample(NAMES[:2], chance.randrange(1, 3)):
            text += f"{indent}{place}: {callee}:9\n{body(chance, kind, depth + 1)}"
    return text + (f"{indent}!CFGChecksum: {chance.randrange(1, 3)}\n" if kind == "probes" else "")


def random_profile(chance, kind):
    labels = NAMES
    if kind == "contexts":
        labels = [
            "[main]",
            "[a]",
            "[main:1 @ a]",
            "[main:2 @ a]",
            "[main:2.1 @ a]",
            "[main:1 @ a:3 @ b]",
            "[b:1 @ a]",
        ]
    return "".join(f"{label}:9:1\n{body(chance, kind)}" for label in chance.sample(labels, 5))


def with_ties_sorted(report):
    """LLVM lists functions of equal weight in a hash table's order."""
    summary, _, details = report.partition("Function name\n")
    rows = details.splitlines()
    return summary, [row[81:96] for row in rows], sorted(rows)


def assert_like_llvm(folder, *flags):
    arguments = ["--sample", *flags, str(folder / "base"), str(folder / "test")]
    profdata_overlap.run([*arguments, "-o", str(folder / "report")])
    expected = run("llvm-profdata-22", "overlap", *arguments).stdout
    assert with_ties_sorted((folder / "report").read_text()) == with_ties_sorted(expected)


@pytest.fixture
def compare(tmp_path):
    def compared(base, test):
        (tmp_path / "base").write_text(base)
        (tmp_path / "test").write_text(test)
        return pgokit.read(tmp_path / "base").overlap(pgokit.read(tmp_path / "test"))

    return compared


def test_the_report_is_llvms():
    ours = profdata("overlap", "-sample", "-value-cutoff=0", "base.txt", "test.txt", cwd=OVERLAP)
    assert ours.stdout == (OVERLAP / "report.txt").read_text()


def test_the_library_has_the_reports_figures():
    result = pgokit.read(OVERLAP / "base.txt").overlap(pgokit.read(OVERLAP / "test.txt"))
    report = (OVERLAP / "report.txt").read_text()
    assert f"profile similarity: {result.similarity:.3%}" in report
    assert f"Hot-block overlap: {result.hot_lines.overlap:.3%}" in report
    assert result.functions == pgokit.OverlapCounts(both=2, base_only=1, test_only=1)
    assert list(result.columns["name"]) == ["parse", "main", "old", "new"]
    assert list(result.columns["in_test"]) == [True, True, False, True]
    assert list(result.columns["base_samples"]) == [9000, 900, 100, 0]


@pytest.mark.parametrize("kind", ["lines", "probes", "contexts"])
@pytest.mark.parametrize("encoding", [["--text"], ["--extbinary", "--use-md5"]], ids=["text", "md5"])
@pytest.mark.parametrize("seed", range(4))
def test_random_profiles(tmp_path, kind, encoding, seed):
    chance = random.Random(f"{kind}{encoding}{seed}")
    for side in ("base", "test"):
        text = random_profile(chance, kind)
        run("llvm-profdata-22", "merge", "--sample", *encoding, "-", "-o", tmp_path / side, input=text)
    flags = [["--value-cutoff=0"], ["--value-cutoff", "65"], ["--similarity-cutoff=300000"], ["--function=a"]]
    assert_like_llvm(tmp_path, *flags[seed])


@pytest.mark.parametrize(("base", "test"), [(0, 0), (0, 5), (5, 0), (1, 1), (1, 500)])
def test_profiles_with_next_to_no_samples(tmp_path, base, test):
    (tmp_path / "base").write_text(f"f:9:1\n 1: {base}\n 2: 0\n 3: h:0\n  1: 0\n")
    (tmp_path / "test").write_text(f"f:9:1\n 1: {test}\n 4: 0\ng:0:0\n 1: 0\n")
    assert_like_llvm(tmp_path, "--value-cutoff=0")


def test_scaling_keeps_similarity_but_not_overlap(compare):
    result = compare("f:0:0\n 1: 10\n 2: g:0\n  1: 30\n", "f:0:0\n 1: 40\n 2: g:0\n  1: 120\n")
    assert (result.similarity, result.sample_overlap) == (1, 0.25)


def test_names_are_matched_with_their_md5s(tmp_path):
    named = pgokit.read(OVERLAP / "base.txt")
    run(
        "llvm-profdata-22",
        "merge",
        "--sample",
        "--extbinary",
        "--use-md5",
        OVERLAP / "base.txt",
        "-o",
        tmp_path / "md5",
    )
    result = named.overlap(pgokit.read(tmp_path / "md5"))
    assert result.similarity == 1
    assert list(result.columns["name"]) == ["parse", "main", "old"]


def test_empty_profiles_share_nothing():
    result = pgokit.SampleProfile().overlap(pgokit.SampleProfile())
    assert (result.similarity, result.sample_overlap, len(result.columns["name"])) == (0, 0, 0)


def test_deep_inlining(compare):
    deep = "f:1:0\n" + "".join(f"{' ' * depth}1: f:1\n" for depth in range(1, 2000)) + " " * 2000
    assert compare(deep + "1: 1\n 2: 1\n", deep + "2: 1\n 2: 1\n").similarity == 0.5


@pytest.mark.parametrize(
    ("text", "kind"),
    [("f:1:1\n 1: 1\n !CFGChecksum: 1\n", "pseudo probes"), ("[f]:1:1\n 1: 1\n", "calling contexts")],
)
def test_different_kinds_are_refused(compare, text, kind):
    with pytest.raises(pgokit.UsageError, match=f"only the test profile has {kind}"):
        compare("f:1:1\n 1: 1\n", text)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["base.txt", "test.txt"], "add --sample"),
        (["--sample", "base.txt"], "required: test"),
        (["--sample", "base.txt", "missing.txt"], "missing.txt: cannot read"),
        (["--sample", "--value-cutoff=-1", "base.txt", "test.txt"], "value-cutoff"),
    ],
)
def test_wrong_commands_fail(arguments, message):
    assert message in profdata("overlap", *arguments, cwd=OVERLAP, status=1).stderr
