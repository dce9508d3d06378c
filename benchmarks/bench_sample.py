"""Merging, converting and partly reading sample profiles.

With `--data`, the inputs are the production profiles in its android-afdo/. Otherwise they are made up, in
like sizes and shapes.
"""

import filecmp
import random
import shutil
import statistics
import time

import pgokit
from benchmarks import harness
from benchmarks.harness import ours

LLVM = "llvm-profdata-22"
COPIES = 10
# How many inlined copies each made-up profile has.
SIZES = (225_000, 60_000, 35_000, 14_000, 13_000, 5_000, 4_000, 4_000, 2_000, 1_500)


def run(bench):
    production = sorted(bench.data.glob("android-afdo/*.afdo")) if bench.data else []
    label = "production" if production else "made-up"
    folder = bench.made_once(f"sample-{label}", lambda folder: prepare(folder, production))
    inputs = sorted((folder / "fleet").iterdir())
    job = f"merge {len(inputs)} {label} profiles, {megabytes(*inputs)}"
    race(bench, job, folder, inputs, "extbinary")
    race(bench, f"{job}, by `pgokit merge`", folder, inputs, "extbinary", drop_in=False)
    for name in ("largest", "large"):
        text, extbinary = folder / f"{name}.txt", folder / f"{name}.afdo"
        race(bench, f"{megabytes(text)} of text to extbinary", folder, [text], "extbinary")
        race(bench, f"{megabytes(extbinary)} of extbinary to text", folder, [extbinary], "text")
    read_one_function(bench, folder / "large.afdo")


def race(bench, job, folder, inputs, format, *, drop_in=True):
    theirs, mine = folder / "llvm.out", folder / "pgokit.out"
    flags = ["merge", "--sample", f"--{format}", *inputs, "-o"]

    def same():
        # Both go through LLVM's reader, so that no fault of ours can hide another.
        for path in (theirs, mine) if format != "text" else ():
            convert(path, path, "--text")
        return filecmp.cmp(theirs, mine, shallow=False)

    command = [ours("pgokit-profdata"), *flags] if drop_in else [ours("pgokit"), "merge", *inputs, "-o"]
    bench.race(job, llvm=[LLVM, *flags, theirs], pgokit=[*command, mine], same=same)


def read_one_function(bench, path):
    def timed(**options):
        start = time.perf_counter()
        profile = pgokit.read(path, **options)
        return time.perf_counter() - start, profile

    whole = pgokit.read(path)
    all_seconds = statistics.median(timed()[0] for _ in range(bench.repeats))
    names, seconds = list(whole), []
    for name in names[:: len(names) // 20]:
        elapsed, profile = timed(functions=[name])
        if list(profile.values()) != [whole[name]]:
            raise SystemExit(f"{name} differs when it is read alone")
        seconds.append(elapsed)
    bench.note(
        f"read one function of {megabytes(path)}, in-process",
        f"all {all_seconds * 1000:.0f} ms; one {statistics.median(seconds) * 1000:.1f} ms, "
        f"{statistics.median(seconds) / all_seconds:.1%} (the slowest of {len(seconds)}: "
        f"{max(seconds) / all_seconds:.1%})",
    )


def prepare(folder, profiles):
    """Makes fleet/ with copies of each profile; `largest`, one of them; and `large`, over 10 MB as binary."""
    profiles = profiles or [make_up(folder / f"library{n}.afdo", size) for n, size in enumerate(SIZES)]
    (folder / "fleet").mkdir(exist_ok=True)
    for copy in range(COPIES):
        for path in profiles:
            shutil.copyfile(path, folder / "fleet" / f"{copy}-{path.name}")

    shutil.copyfile(max(profiles, key=lambda path: path.stat().st_size), folder / "largest.afdo")
    merged = pgokit.merge(profiles)
    pgokit.merge([merged, merged.rename(lambda name: f"{name}.twin")]).write(folder / "large.afdo")
    convert(folder / "large.afdo", folder / "large.afdo", "--extbinary")
    for name in ("largest", "large"):
        convert(folder / f"{name}.afdo", folder / f"{name}.txt", "--text")


def make_up(path, inlinees):
    """Optimised C++: long names, few functions, and deep inlining with a line or so in each copy."""
    chance = random.Random(path.name)
    words = [
        "".join(chance.choices("abcdefghijklmnopqrstuvwxyz", k=chance.randint(4, 14))) for _ in range(200)
    ]
    names = [
        "_ZN"
        + "".join(f"{len(word)}{word}" for word in chance.choices(words, k=chance.randint(3, 18)))
        + "Ev"
        for _ in range(inlinees // 20)
    ]

    def count():
        return int(chance.paretovariate(0.5)) % 10**7

    def place():
        return f"{chance.randrange(90)}{chance.choice(['', '', '.1', '.256', '.16896'])}"

    lines, depth = [], 0
    for _ in range(inlinees):
        if not lines or chance.random() < 0.012:
            depth = 0
            lines.append(f"{chance.choice(names)}:{count()}:{count()}\n")
        else:
            depth = max(1, min(depth + chance.choice([1, 1, 1, 0, -1, -3]), 20))
            lines.append(f"{' ' * depth}{place()}: {chance.choice(names)}:{count()}\n")
        for _ in range(chance.choice([0, 1, 1, 3])):
            call = f" {chance.choice(names)}:{count()}" if chance.random() < 0.03 else ""
            lines.append(f"{' ' * depth} {place()}: {count()}{call}\n")
    path.write_text("".join(lines))
    convert(path, path, "--extbinary")
    return path


def convert(source, target, flag):
    draft = target.with_suffix(".draft")
    harness.run(LLVM, "merge", "--sample", flag, source, "-o", draft)
    draft.replace(target)


def megabytes(*paths):
    return f"{sum(path.stat().st_size for path in paths) / 1e6:.0f} MB"
