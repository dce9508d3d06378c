"""A flat profile straight from perf.data. llvm-profgen has `perf script` print it first."""

import sys

from benchmarks.harness import ROOT, ours
from benchmarks.harness import run as call
from benchmarks.workloads import SAMPLES, interpreter, recording


def run(bench):
    program, text = interpreter(bench), recording(bench)
    converter = ROOT / "tools/branchtrace/script_to_perfdata.py"
    folder = bench.made_once(
        "interpreter-perfdata",
        lambda folder: call(sys.executable, converter, text, program, folder / "perf.data"),
    )
    flags = [f"--binary={program}", f"--perfdata={folder / 'perf.data'}", "--format=text"]
    theirs, mine = folder / "llvm.txt", folder / "pgokit.txt"
    bench.race(
        f"perf.data with {SAMPLES:,} samples of 32 branches",
        llvm=["llvm-profgen-22", *flags, f"--output={theirs}"],
        pgokit=[ours("pgokit-profgen"), *flags, f"--output={mine}"],
        same=lambda: theirs.read_bytes() == mine.read_bytes(),
    )
