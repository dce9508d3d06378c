"""AArch64 programs in every mode, against llvm-profgen 22."""

import re

import pytest

from support.builds import FOR_PROFILING, build, trace
from support.commands import PROGRAMS, need, profgen, run
from support.perf_writer import BRANCHES, PLAIN, STACKS, Event, PerfFile, Trace
from support.recordings import generate, llvm_profile, saved, similarity, timed

LIBRARIES = "/usr/aarch64-linux-gnu"
SOURCES = PROGRAMS / "generation/quirks.c", PROGRAMS / "generation/twin.c"
CLANG = "clang-22", "--target=aarch64-linux-gnu", *FOR_PROFILING, "-fno-omit-frame-pointer"
PROBES = "-fpseudo-probe-for-profiling"
SMALL, LARGE = 0x1000, 0x10000
BUILDS = {
    "lld, 4 KiB": (SMALL, *CLANG, "-fuse-ld=lld"),
    "lld, 64 KiB, probes": (LARGE, *CLANG, "-fuse-ld=lld", PROBES),
    "lld, 64 KiB, not PIE": (LARGE, *CLANG, "-fuse-ld=lld", "-no-pie"),
    "bfd, 4 KiB, probes": (SMALL, *CLANG, PROBES),
    "bfd, 64 KiB, pointer authentication": (LARGE, *CLANG, "-mbranch-protection=standard"),
    "gcc, 64 KiB": (LARGE, "aarch64-linux-gnu-gcc", "-O2", "-g"),
}


def recorded(name):
    need("aarch64-linux-gnu-gcc", LIBRARIES)
    page, *command = BUILDS[name]
    program = build(*command, f"-Wl,-z,max-page-size={page}", *SOURCES)
    text = trace(program, 30, stacks=True, arch="aarch64", period=211, env={"QEMU_LD_PREFIX": LIBRARIES})
    return program, Trace.read(text), page


def on_pages_of(page, run):
    """The mapping that a kernel with such pages reports. QEMU's have 4 KiB."""
    slack = run.offset % page
    moved = run.at(0xAAAA_C000_0000 + slack)
    return Trace(
        moved.start - slack, -(-(run.size + slack) // page) * page, run.offset - slack, moved.samples
    )


@pytest.mark.parametrize("stacks", [False, True], ids=["flat", "contexts"])
@pytest.mark.parametrize("name", BUILDS)
def test_profiles_equal_llvms(tmp_path, name, stacks):
    program, original, page = recorded(name)
    text = saved(tmp_path, original.as_text(program, stacks=stacks))
    expected = llvm_profile(text, program)
    assert "fibonacci" in expected
    assert profgen("--binary", program, "--ps", text, "--format=text", "-o", "-").stdout == expected

    file = PerfFile(Event(fields=STACKS if stacks else BRANCHES)).run(program, on_pages_of(page, original))
    assert generate(file.write(tmp_path / "perf.data"), program).text == expected


def test_frames_that_perf_prints_as_offsets(tmp_path):
    program, original, page = recorded("lld, 64 KiB, probes")
    data = (
        PerfFile(Event(fields=STACKS)).run(program, on_pages_of(page, original)).write(tmp_path / "perf.data")
    )
    printed = run("perf", "script", "--show-mmap-events", "-F", "ip,brstack", "-i", data).stdout
    assert re.search(r"^\t +\w{3,4}$", printed, re.MULTILINE)
    assert generate(saved(tmp_path, printed), program).text == generate(data, program).text


@pytest.mark.parametrize("name", ["lld, 4 KiB", "lld, 64 KiB, probes"])
def test_plain_samples(tmp_path, name):
    program, original, page = recorded(name)
    expected = llvm_profile(saved(tmp_path, original.as_text(program)), program)
    samples = timed(on_pages_of(page, original), program)
    file = PerfFile(Event(fields=PLAIN)).run(program, samples)
    assert similarity(tmp_path, generate(file.write(tmp_path / "perf.data"), program).text, expected) > 0.9
