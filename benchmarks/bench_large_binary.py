"""A flat profile of a C++ program with over 100 MB of DWARF, a tenth of which runs."""

import os

from benchmarks.harness import ROOT
from benchmarks.harness import run as call
from benchmarks.workloads import FLAGS, keep_samples, race_profgen

COPIES = 500
SAMPLES = 100_000
LEAST_DWARF = 100_000_000


def build_program(folder):
    """Links renamed copies of one object. As in any C++ program, they share some of their templates."""
    original = folder / "original.o"
    call(
        "clang++-22",
        *FLAGS,
        "-Dmain=workload_main",
        "-c",
        ROOT / "tests/programs/templates.cpp",
        "-o",
        original,
    )
    # A name of the same length can be swapped in the symbols and the DWARF alike.
    names = [f"copy{number:04}" for number in range(COPIES)]
    objects = [folder / f"{name}.o" for name in names]
    for name, path in zip(names, objects, strict=True):
        path.write_bytes(original.read_bytes().replace(b"workload", name.encode()))
    declarations = "".join(f"namespace {name} {{ unsigned long run(int); }}\n" for name in names)
    calls = "".join(f"  {name}::run(1);\n" for name in names[::10])
    (folder / "main.cpp").write_text(f"{declarations}int main() {{\n{calls}}}\n")
    call("clang++-22", *FLAGS, "-fuse-ld=lld", folder / "main.cpp", *objects, "-o", folder / "app")
    for path in objects:
        path.unlink()


def dwarf_size(program):
    rows = [line.split() for line in call("llvm-size-22", "-A", program).splitlines()]
    return sum(int(row[1]) for row in rows if row and row[0].startswith(".debug_"))


def record(program, folder):
    env = {**os.environ, "PERIOD": "383"}
    call(ROOT / "tools/branchtrace/branchtrace", folder / "run.perfscript", program, env=env)
    keep_samples(folder / "run.perfscript", SAMPLES)


def run(bench):
    program = bench.made_once("large-binary", build_program) / "app"
    size = dwarf_size(program)
    if size < LEAST_DWARF:
        raise SystemExit(f"{program} has only {size:,} bytes of DWARF")
    folder = bench.made_once("large-binary-branches", lambda folder: record(program, folder))
    job = f"{SAMPLES:,} samples in a C++ program with {size / 1e6:.0f} MB of DWARF"
    race_profgen(bench, job, program, "--perfscript", folder / "run.perfscript")
