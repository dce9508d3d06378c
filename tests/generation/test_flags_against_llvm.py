"""Each of llvm-profgen's flags does what it does there."""

import gzip

import pytest

from support.commands import profgen, run
from support.profgen import RECORDED, STAGES, assert_same_as_llvm, llvms

FLAT = "--ignore-stack-samples"
CONTEXTS = " ".join(STAGES["contexts"])
FLAGS = [
    f"{FLAT} --fill-zero-for-all-funcs",
    f"{FLAT} --update-total-samples",
    f"{FLAT} --trim-cold-profile --profile-summary-cold-count=3000",
    f"{FLAT} --trim-cold-profile --profile-summary-cutoff-cold=900000",
    f"{FLAT} --use-dwarf-correlation",
    f"{FLAT} --skip-symbolization --use-offset=0",
    f"{FLAT} --skip-symbolization --use-first-loadable-segment-as-base",
    "--update-total-samples",
    "--use-dwarf-correlation",
    "--load-function-from-symbol=0",
    "--trim-cold-profile --profile-summary-hot-count=500",
    f"{CONTEXTS} --trim-cold-profile --csprof-merge-cold-context=0",
    f"{CONTEXTS} --profile-summary-cutoff-hot=500000",
    f"{CONTEXTS} --compress-recursion=0",
    f"{CONTEXTS} --compress-recursion=1",
    "--compress-recursion=2",
    "--csprof-max-context-depth=0",
    f"{CONTEXTS} --csprof-max-context-depth=2",
    f"{CONTEXTS} --csprof-max-unsymbolized-context-depth=1",
    f"{CONTEXTS} --csprof-max-cold-context-depth=2",
    "--csprof-merge-cold-context",
    f"{CONTEXTS} --infer-missing-frames=0",
    f"{CONTEXTS} --max-search-depth=1",
    "--csspgo-replay-preinline",
    "--csspgo-preinliner=0",
    "--gen-cs-nested-profile=0",
    "--generate-merged-base-profiles",
    "--use-context-cost-for-preinliner=0",
    "--sample-profile-hot-inline-threshold=1",
    "--sample-profile-cold-inline-threshold=100",
    "--sample-profile-inline-limit-max=120",
    "--sample-profile-inline-growth-limit=1 --sample-profile-inline-limit-min=10",
    "--sort-profiled-scc-member=0",
]


@pytest.fixture(params=["lines", "probes"])
def inputs(request, tmp_path):
    """A binary, and the flag that names its recording."""
    recording = tmp_path / "run.perfscript"
    recording.write_bytes(gzip.decompress((RECORDED / f"{request.param}.perfscript.gz").read_bytes()))
    return RECORDED / request.param, f"--perfscript={recording}"


@pytest.mark.parametrize("flags", FLAGS)
def test_text(inputs, flags, tmp_path):
    assert_same_as_llvm(tmp_path, *inputs, *flags.split())


@pytest.mark.parametrize(
    "flags", ["", "--gen-cs-nested-profile=0", f"{FLAT} --use-md5", f"{FLAT} --populate-profile-symbol-list"]
)
def test_extbinary_and_reports(inputs, flags, tmp_path):
    binary, recording = inputs
    reports = ("--show-density", "--show-mmap-events", "--show-pseudo-probe")
    listing = ["--detailed-summary", *(["--show-prof-sym-list"] if "symbol-list" in flags else [])]

    def results(tool):
        printed = tool("--binary", binary, recording, *flags.split(), *reports, "-o", tmp_path / "out").stdout
        shown = (
            run("llvm-profdata-22", "show", "--sample", *words, tmp_path / "out").stdout
            for words in ([], listing)
        )
        return printed, *shown

    assert results(profgen) == results(lambda *words: run("llvm-profgen-22", *words))


@pytest.mark.parametrize("flags", [FLAT, f"{FLAT} --use-offset=0", "--use-dwarf-correlation"])
def test_unsymbolized_input(inputs, flags, tmp_path):
    counts = tmp_path / "counts.txt"
    counts.write_text(llvms(tmp_path, *inputs, "--skip-symbolization", *flags.split()))
    assert_same_as_llvm(tmp_path, inputs[0], "--unsymbolized-profile", counts, *flags.split())


@pytest.mark.parametrize(("stage", "flags"), [("contexts", []), ("flat", ["--trim-cold-profile"])])
def test_sample_profile_input(inputs, stage, flags, tmp_path):
    binary = inputs[0]
    assert_same_as_llvm(tmp_path, binary, "--llvm-sample-profile", f"{binary}.{stage}.txt", *flags)
