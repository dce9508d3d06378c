"""Branch samples as text to a flat profile."""

from benchmarks.harness import measure, ours
from benchmarks.workloads import SAMPLES, interpreter, race_profgen, recording


def run(bench):
    program, text = interpreter(bench), recording(bench)
    _, whole = race_profgen(bench, f"flat, {SAMPLES:,} samples", program, "--perfscript", text)

    def triple(folder):
        (folder / "run.perfscript").write_bytes(text.read_bytes() * 3)

    longer = bench.made_once("interpreter-branches-tripled", triple) / "run.perfscript"
    timing = measure([ours("pgokit"), "gen", longer, "--binary", program, "-o", bench.work / "tripled.afdo"])
    bench.note(
        "flat, three times the samples", f"{timing.peak_mib:.0f} MiB, against {whole.peak_mib:.0f} MiB"
    )
