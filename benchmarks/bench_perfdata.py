"""A flat profile straight from perf.data. llvm-profgen has `perf script` print it first."""

import sys

from benchmarks.harness import ROOT
from benchmarks.harness import run as call
from benchmarks.workloads import SAMPLES, interpreter, race_profgen, recording


def run(bench):
    program, text = interpreter(bench), recording(bench)
    converter = ROOT / "tools/branchtrace/script_to_perfdata.py"
    folder = bench.made_once(
        "interpreter-perfdata",
        lambda folder: call(sys.executable, converter, text, program, folder / "perf.data"),
    )
    race_profgen(bench, f"perf.data, {SAMPLES:,} samples", program, "--perfdata", folder / "perf.data")
