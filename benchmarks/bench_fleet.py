"""2,000 inputs against 200: at most 11 times the time, in the same memory for the largest process."""

import math
import sys

import pgokit
from benchmarks import workloads
from benchmarks.harness import measure, median, ours
from benchmarks.harness import run as run_command

PIECES, COPIES = 200, 10
MOST_TIME, MOST_MEMORY = 11, 1.1
RECORDINGS_A_DAY = 100_000


def pieces(bench, *, stacks):
    """The interpreter's recording as 200 different ones, which add up to it."""
    whole = workloads.recording(bench, stacks=stacks)

    def cut(folder):
        with whole.open("rb") as lines:
            mapping = next(lines)
            for number in range(PIECES):
                with (folder / f"host{number:03}").open("wb") as piece:
                    piece.write(mapping)
                    for _ in range(workloads.SAMPLES // PIECES):
                        while b"/0x" not in (line := next(lines)):
                            piece.write(line)
                        piece.write(line)

    return bench.made_once(f"fleet-{whole.parent.name}", cut)


def profiles(bench, program, recordings):
    def make(folder):
        for recording in sorted(recordings.glob("host*"))[:20]:
            run_gen(recording, program, folder / recording.name)
            for copy in range(1, PIECES // 20):
                (folder / f"{recording.name}-{copy}").hardlink_to(folder / recording.name)

    return bench.made_once("fleet-profiles", make)


def run_gen(recording, program, output):
    run_command(ours("pgokit"), "gen", recording, "--binary", program, "-o", output)


def scale(bench, job, verb, folder, *flags):
    """Returns the timing of the 2,000, and leaves the profile of the 200 in `few.afdo`."""
    few, many = (
        median(
            [
                measure([ours("pgokit"), verb, *[folder] * copies, *flags, "-o", bench.work / name])
                for _ in range(bench.repeats)
            ]
        )
        for copies, name in ((1, "few.afdo"), (COPIES, "many.afdo"))
    )
    time, memory = many.seconds / few.seconds, many.peak_mib / few.peak_mib
    bench.note(
        job,
        f"200 inputs {few.seconds:.2f} s, {few.peak_mib:.0f} MiB; 2,000 inputs {many.seconds:.2f} s, "
        f"{many.peak_mib:.0f} MiB, {many.cpu_seconds:.2f} s CPU; "
        f"{time:.1f}x the time in {memory:.2f}x the memory",
    )
    # Not exactly, as the pre-inliner's choices may shift.
    totals = [pgokit.read(bench.work / name).total for name in ("few.afdo", "many.afdo")]
    if not math.isclose(totals[1], COPIES * totals[0], rel_tol=0.001):
        sys.exit(f"{job}: ten times the inputs did not give ten times the counts")
    if time > MOST_TIME or memory > MOST_MEMORY:
        sys.exit(f"{job}: the limits are {MOST_TIME}x the time and {MOST_MEMORY}x the memory")
    return many


def run(bench):
    program = workloads.interpreter(bench)
    for stacks, job in ((False, "fleet, branches"), (True, "fleet, branches and stacks")):
        folder = pieces(bench, stacks=stacks)
        timing = scale(bench, job, "gen", folder, "--binary", program)
        run_gen(workloads.recording(bench, stacks=stacks), program, bench.work / "whole.afdo")
        if (bench.work / "whole.afdo").read_bytes() != (bench.work / "few.afdo").read_bytes():
            sys.exit(f"{job}: the pieces do not add up to the whole recording")
        # An upper bound, as longer recordings spread each one's fixed cost over more samples.
        rate = COPIES * workloads.SAMPLES / timing.cpu_seconds
        hours = RECORDINGS_A_DAY * 100_000 / rate / 3600
        bench.note(
            job,
            f"{rate:,.0f} samples a CPU second, so {RECORDINGS_A_DAY:,} recordings of 100,000 samples "
            f"take at most {hours:.1f} CPU hours",
        )
    scale(bench, "fleet, merging profiles", "merge", profiles(bench, program, pieces(bench, stacks=False)))
