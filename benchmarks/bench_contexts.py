"""Branch samples with call stacks to a context-sensitive profile."""

from benchmarks.workloads import SAMPLES, interpreter, race_profgen, recording


def run(bench):
    for key, probes in (("lines", False), ("probes", True)):
        program, text = interpreter(bench, probes=probes), recording(bench, probes=probes, stacks=True)
        race_profgen(bench, f"contexts by {key}, {SAMPLES:,} samples", program, "--perfscript", text)
