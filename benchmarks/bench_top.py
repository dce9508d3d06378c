"""A look at a heap profile of 250,000 contexts: `pgokit top` against `llvm-profdata show --memory`."""

import json

from benchmarks import bench_heap
from benchmarks.harness import measure, median, ours
from benchmarks.harness import run as call


def heap_profile(bench):
    """Returns the program, and the indexed profile that LLVM makes of its first dump."""
    dumps = bench.made_once("heap", bench_heap.record)

    def index(folder):
        call(
            "llvm-profdata-22",
            "merge",
            dumps / "0.raw",
            f"--profiled-binary={dumps / 'app'}",
            "-o",
            folder / "app.memprofdata",
        )

    return dumps / "app", bench.made_once("heap-indexed", index) / "app.memprofdata"


def same_largest_sizes(profile):
    """LLVM lists a context under each function inlined at its allocation, so only distinct sizes compare."""
    shown = call("sh", "-c", 'llvm-profdata-22 show --memory "$0" | grep -F " TotalSize:"', profile)
    theirs = sorted({int(size) for size in shown.split()[1::2]}, reverse=True)
    rows = json.loads(call(ours("pgokit"), "top", profile, "--json", "--limit", 200))["rows"]
    mine = list(dict.fromkeys(row["bytes"] for row in rows))
    return bool(mine) and mine == theirs[: len(mine)]


def run(bench):
    program, profile = heap_profile(bench)
    show, top = ["llvm-profdata-22", "show", "--memory", profile], [ours("pgokit"), "top", profile]
    theirs, _ = bench.race(
        "top of 250,000 heap contexts", llvm=show, pgokit=top, same=lambda: same_largest_sizes(profile)
    )
    for job, options in {
        "with names and lines": [],
        "by function": ["--functions"],
        "mixed sites": ["--mixed"],
    }.items():
        command = [*top, "--binary", program, "--cold-lifetime", 1, *options]
        mine = median([measure(command) for _ in range(bench.repeats)])
        bench.note(
            f"top of 250,000 heap contexts, {job}",
            f"pgokit {mine.seconds:.2f} s, {mine.peak_mib:.0f} MiB, {mine.cpu_seconds:.2f} s CPU; "
            f"{theirs.seconds / mine.seconds:.1f}x the speed of that show",
        )
