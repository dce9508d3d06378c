"""How good a profile from timer samples is, beside one from branch records.

Each program is rebuilt with both profiles, and callgrind counts the instructions that it then runs.
"""

import os
import re
from dataclasses import dataclass

from benchmarks import workloads
from benchmarks.harness import ROOT, ours
from benchmarks.harness import run as call

LEAST_SAVING_KEPT, LEAST_SIMILARITY = 0.95, 0.65


@dataclass(frozen=True)
class Workload:
    """One run is short enough for QEMU and callgrind, so the timer samples it `repeats` times."""

    name: str
    compile: list
    arguments: list
    repeats: int

    def build(self, output, *flags):
        call(self.compile[0], *workloads.FLAGS, *flags, *self.compile[1:], "-o", output)

    def command(self, program):
        return [program, *self.arguments]


WORKLOADS = [
    Workload("interpreter", ["clang-22", *workloads.SOURCES, "-lm"], [workloads.SCRIPT, 30], 250),
    Workload("documents", ["clang++-22", ROOT / "tests/programs/recording/documents.cpp"], [10], 1000),
]


def instructions(workload, program):
    # Valgrind 3.19 cannot read clang's DWARF 5.
    stripped, counts = program.with_name("stripped"), program.with_name("callgrind.out")
    call("strip", "-g", program, "-o", stripped)
    call("valgrind", "--tool=callgrind", f"--callgrind-out-file={counts}", *workload.command(stripped))
    return int(re.search(r"^summary: (\d+)", counts.read_text(), re.MULTILINE)[1])


def instructions_when_rebuilt(workload, profile):
    program = profile.with_suffix("")
    workload.build(program, f"-fprofile-sample-use={profile}")
    return instructions(workload, program)


def make_references(workload, folder):
    """The plain build, and the one with llvm-profgen's profile from branch records."""
    program, text, profile = folder / "app", folder / "run.perfscript", folder / "branches.afdo"
    workload.build(program)
    tracer = ROOT / "tools/branchtrace/branchtrace"
    call(tracer, text, *workload.command(program), env={**os.environ, "PERIOD": "307"})
    call("llvm-profgen-22", f"--binary={program}", f"--perfscript={text}", f"--output={profile}")
    counts = instructions(workload, program), instructions_when_rebuilt(workload, profile)
    (folder / "instructions").write_text(" ".join(map(str, counts)))


def similarity(first, second):
    report = call("llvm-profdata-22", "overlap", "--sample", first, second)
    return float(re.search(r"Whole program profile similarity: ([\d.]+)%", report)[1]) / 100


def judge(bench, workload):
    """Returns whether the estimate is good enough."""
    folder = bench.made_once(f"timer-{workload.name}", lambda folder: make_references(workload, folder))
    plain, best = map(int, (folder / "instructions").read_text().split())
    program, recording, profile = folder / "app", folder / "perf.data", folder / "timer.afdo"
    record = ["perf", "record", "-N", "-e", "cpu-clock:u", "-F", 10_000, "-g", "-o", recording]
    repeat = ["sh", "-c", 'for _ in $(seq $0); do "$@"; done', workload.repeats]
    call(*record, *repeat, *workload.command(program))
    call(ours("pgokit"), "gen", recording, "--binary", program, "-o", profile)
    estimated = instructions_when_rebuilt(workload, profile)
    kept, similar = (plain - estimated) / (plain - best), similarity(folder / "branches.afdo", profile)
    bench.note(
        f"{workload.name}, rebuilt from timer samples",
        f"{1 - estimated / plain:.1%} fewer instructions, against {1 - best / plain:.1%} from branch "
        f"records; {kept:.1%} of the saving, with {similar:.1%} similarity",
    )
    return kept >= LEAST_SAVING_KEPT and similar >= LEAST_SIMILARITY


def run(bench):
    if missed := [workload.name for workload in WORKLOADS if not judge(bench, workload)]:
        bench.note(
            "timer samples",
            f"{' and '.join(missed)} missed the target of {LEAST_SAVING_KEPT:.0%} and {LEAST_SIMILARITY:.0%}",
        )
