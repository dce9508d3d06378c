"""clang 22 takes what we generate, and optimises by it."""

import re

import pytest

from support.builds import FOR_PROFILING
from support.commands import PROGRAMS, pgokit_cli, run
from support.profgen import PROBES, program, recording


def compile_with(profile, *flags, source=PROGRAMS / "generation/quirks.c"):
    command = ("clang-22", *FOR_PROFILING, f"-fprofile-sample-use={profile}", *flags)
    return run(*command, "-S", "-emit-llvm", source, "-o", "-")


def generate(folder, *flags, stacks):
    binary = program("quirks", *flags)
    pgokit_cli(
        "gen", recording("quirks", binary, stacks=stacks), "--binary", binary, "-o", folder / "app.afdo"
    )
    return folder / "app.afdo"


def entry_count(module, function):
    node = re.search(rf"^define .*@{function}\(.*!prof (!\d+)", module, re.MULTILINE)[1]
    return int(re.search(rf'^{node} = !{{!"function_entry_count", i64 (-?\d+)', module, re.MULTILINE)[1])


@pytest.mark.parametrize("stacks", [False, True])
@pytest.mark.parametrize("flags", [(), (PROBES,)])
def test_the_profile_is_applied(flags, stacks, tmp_path):
    compiled = compile_with(generate(tmp_path, *flags, stacks=stacks), *flags)
    assert compiled.stderr == ""
    assert entry_count(compiled.stdout, "fibonacci") > 100
    assert entry_count(compiled.stdout, "never_called") <= 0
    assert compiled.stdout.count('"branch_weights"') > 20


def test_no_probe_checksum_differs_until_the_source_changes(tmp_path):
    profile = generate(tmp_path, PROBES, stacks=True)
    flags = (PROBES, "-mllvm", "-report-profile-staleness")
    report = r"\((\d+)/([1-9]\d*)\) of functions' profile are invalid"
    assert re.search(report, compile_with(profile, *flags).stderr)[1] == "0"

    edited = tmp_path / "quirks.c"
    source = (PROGRAMS / "generation/quirks.c").read_text()
    edited.write_text(source.replace("  printf(", "  if (sum != 7) printf("))
    assert re.search(report, compile_with(profile, *flags, source=edited).stderr)[1] == "1"
