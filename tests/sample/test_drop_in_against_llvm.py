"""pgokit-profdata and llvm-profdata 22, side by side on random profiles of each kind."""

import random

import pytest

from support.samples import KINDS, STORED, as_llvm_reads, drop_in, llvm, random_text

LAYOUT = "--convert-sample-profile-layout="
COLD = "--profile-summary-cold-count=200000"
FLAT_KINDS, CONTEXT_KINDS = KINDS[:2], KINDS[2:]


def cases(*rows):
    return [
        pytest.param(kind, flags.split(), id=f"{kind}: {flags}") for kinds, flags in rows for kind in kinds
    ]


def random_files(folder, kind, seed, count=2):
    chance = random.Random(f"{kind} {seed}")
    for number in range(count):
        (folder / f"{number}.txt").write_text(random_text(chance, kind))
    return [folder / f"{number}.txt" for number in range(count)]


@pytest.mark.parametrize(
    ("kind", "flags"),
    cases(
        (KINDS, ""),
        (KINDS, f"{LAYOUT}flat"),
        (CONTEXT_KINDS, f"{LAYOUT}nest"),
        (CONTEXT_KINDS, f"{LAYOUT}nest --generate-merged-base-profiles"),
        (CONTEXT_KINDS, f"--sample-merge-cold-context {COLD}"),
        (CONTEXT_KINDS, f"--sample-merge-cold-context --sample-frame-depth-for-cold-context=2 {COLD}"),
        (CONTEXT_KINDS, f"--sample-merge-cold-context --sample-trim-cold-context {COLD}"),
        (KINDS, "--sample-trim-cold-context --profile-summary-cutoff-cold=900000"),
        (KINDS[::2], "--function=^[[:lower:]]+$"),
        (KINDS[::2], "--function=a --no-function=main|b"),
        (KINDS[::2], "--output-size-limit=1500"),
        (FLAT_KINDS, "--split-layout"),
        (KINDS[::2], "--profile-isfs --fs-discriminator-pass=Base"),
        (KINDS[:1], "--profile-isfs --fs-discriminator-pass=Pass2"),
        (KINDS[:1], "--fs-discriminator-pass=Base"),
    ),
)
def test_merged_text_is_llvms(tmp_path, kind, flags):
    first, second = random_files(tmp_path, kind, flags)
    arguments = [first, f"--weighted-input=3,{second}", "--text", *flags]
    llvm("merge", *arguments, "-o", tmp_path / "llvm")
    assert drop_in("merge", *arguments).output == (tmp_path / "llvm").read_bytes() != b""


@pytest.mark.parametrize(
    ("kind", "flags"),
    cases(
        (KINDS, ""),
        (KINDS[::3], "--use-md5"),
        (KINDS[::3], "--compress-all-sections --gen-partial-profile"),
        (FLAT_KINDS, "--split-layout"),
        (KINDS[:1], "--binary"),
        (KINDS[:1], "--profile-isfs"),
        (KINDS[:1], "--output-size-limit=1000"),
        (KINDS[2:3], "--profile-summary-contextless=0"),
        (KINDS[3:], f"{LAYOUT}nest --generate-merged-base-profiles"),
    ),
)
def test_each_tool_reads_the_others_binary_files(tmp_path, kind, flags):
    inputs, ours, theirs = random_files(tmp_path, kind, flags), tmp_path / "ours", tmp_path / "theirs"
    llvm("merge", *inputs, *flags, "-o", theirs)
    drop_in("merge", *inputs, *flags, "-o", ours)
    expected = as_llvm_reads(theirs)
    assert as_llvm_reads(ours) == expected
    assert drop_in("show", "--detailed-summary", theirs).output == expected[0]


@pytest.mark.parametrize(
    ("kind", "flags"),
    cases(
        (KINDS, "--detailed-summary --hot-func-list"),
        (KINDS[::3], "--show-format=json"),
        (KINDS[::3], "--function=main --topn=2"),
        (KINDS[:1], "--function=absent"),
    ),
)
def test_show_prints_what_llvm_prints(tmp_path, kind, flags):
    (path,) = random_files(tmp_path, kind, flags, 1)
    assert drop_in("show", *flags, path).output == llvm("show", *flags, path)


def test_a_changed_checksum_keeps_the_first_and_reports_the_rest(tmp_path):
    body = "main:{0}:1\n 1: {0}\n 2: inner:7\n  1: 7\n  !CFGChecksum: {1}\n !CFGChecksum: 1\n"
    (tmp_path / "a").write_text(body.format(10, 5) + "moved:4:0\n 1: 4\n !CFGChecksum: 8\n")
    (tmp_path / "b").write_text(body.format(20, 6) + "moved:900:0\n 1: 900\n !CFGChecksum: 9\n")
    merged = drop_in("merge", "--text", tmp_path / "a", tmp_path / "b")
    assert merged.output == llvm("merge", "--text", tmp_path / "a", tmp_path / "b")
    assert "left out 907 samples of another version" in merged.messages
    assert "(inner, moved)" in merged.messages


def test_renaming(tmp_path):
    inputs = random_files(tmp_path, "lines", "renaming")
    (tmp_path / "pairs").write_text("# a comment\na b\nb a\nmain _Z1cv\nabsent f\n")
    arguments = [*inputs, "--text", "--remapping-file", tmp_path / "pairs"]
    assert drop_in("merge", *arguments).output == llvm("merge", *arguments)


@pytest.mark.parametrize("flags", [[], ["--drop-profile-symbol-list"], ["--compress-all-sections"]])
def test_symbol_lists(tmp_path, flags):
    (tmp_path / "symbols").write_text("zebra\n\nmain\n")
    arguments = [STORED / "lines.afdo", f"--prof-sym-list={tmp_path / 'symbols'}", *flags, "-o"]
    llvm("merge", *arguments, tmp_path / "theirs")
    drop_in("merge", *arguments, tmp_path / "ours")
    expected = llvm("show", "--show-prof-sym-list", tmp_path / "theirs")
    assert b"zebra" in expected
    assert llvm("show", "--show-prof-sym-list", tmp_path / "ours") == expected


def test_input_lists_and_folders(tmp_path):
    (folder := tmp_path / "folder").mkdir()
    (path,) = random_files(folder, "lines", "lists", 1)
    (tmp_path / "list").write_text(f"# a comment\n7,{path}\n\n{folder}\n")
    arguments = ["-f", tmp_path / "list", f"-weighted-input=2,{folder}", path]
    for flag in ("--text", "--dump-input-file-list"):
        assert drop_in("merge", *arguments, flag).output == llvm("merge", *arguments, flag)


def test_llvm_reads_our_vtables_and_split_contexts(tmp_path):
    for name, flag in (("handmade", "--extbinary-write-vtable-type-prof"), ("contexts", "--split-layout")):
        drop_in("merge", STORED / f"{name}.txt", flag, "-o", tmp_path / name)
        assert llvm("merge", "--text", tmp_path / name) == (STORED / f"{name}.txt").read_bytes()


@pytest.mark.parametrize("flag", ["--function=main", "--no-function=main", "--function=^1"])
def test_filtering_md5_names(flag):
    arguments = [STORED / "lines.md5.afdo", "--text", flag]
    assert drop_in("merge", *arguments).output == llvm("merge", *arguments)


def test_md5s_that_went_through_text_become_md5s_again(tmp_path):
    drop_in("merge", STORED / "lines.md5.txt", "--use-md5", "-o", tmp_path / "again")
    assert b"Function: 15822663052811949562: 22747," in llvm("show", "--function=main", tmp_path / "again")


def test_symbol_list_cutoff():
    arguments = ["--profile-symbol-list-cutoff=3", "--show-prof-sym-list", STORED / "lines.afdo"]
    assert drop_in("show", *arguments).output == llvm("show", *arguments)
