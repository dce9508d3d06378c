"""Runs one target's cases in this process: `python -m fuzz.worker TARGET SEED FIRST STOP FOLDER`.

Case N depends only on the target, the seed and N. Before each, FOLDER/case names it and FOLDER/files holds
it, so that whoever started this process can tell what killed it.
"""

import contextlib
import faulthandler
import io
import os
import random
import shutil
import signal
import sys
import traceback
import warnings
from pathlib import Path

from fuzz.mutations import mutate
from fuzz.targets import TARGETS
from pgokit import PgokitWarning
from pgokit.cli import main
from pgokit.cli.llvm import profdata, profgen
from support.commands import FIXTURES

# Earlier findings, which are the first cases of each round.
FINDINGS = FIXTURES / "fuzz/findings"

_PROGRAMS = {"pgokit": main.main, "pgokit-profgen": profgen.main, "pgokit-profdata": profdata.main}
_CPU_SECONDS_PER_CASE = 20
_FURTHER_COMMANDS = 2


def seed_of(finding, seeds):
    return next(seed for seed in seeds if seed.name == finding.name.split(".")[1])


def lay_out(seed, damaged, folder):
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir(parents=True)
    for name, data in (seed.files | {"original": seed.files[seed.victim], seed.victim: damaged}).items():
        (folder / name).write_bytes(data)


def run(command, folder):
    """Returns the exit status. Anything but a result or a PgokitError is raised, as are Python's warnings."""
    program, *words = command.split()
    with (
        contextlib.chdir(folder),
        contextlib.redirect_stdout(io.TextIOWrapper(io.BytesIO())),
        contextlib.redirect_stderr(io.StringIO()) as messages,
        warnings.catch_warnings(action="error"),
    ):
        warnings.simplefilter("ignore", PgokitWarning)
        try:
            status = _PROGRAMS[program](words)
        except SystemExit as refusal:
            status = refusal.code
    if "error: out of memory" in messages.getvalue():
        raise MemoryError(command)
    return status


def _check_seeds(target, seeds, folder):
    """A seed that is refused as it is would make its cases prove nothing."""
    for seed in seeds:
        lay_out(seed, seed.files[seed.victim], folder)
        if run(target.commands[0], folder):
            sys.exit(f"`{target.commands[0]}` refuses the undamaged seed {seed.name}")


def _fuzz(name, salt, cases, folder):
    target, files = TARGETS[name], folder / "files"
    seeds = list(target.seeds())
    _check_seeds(target, seeds, files)
    faulthandler.register(signal.SIGPROF, chain=True)
    known = sorted(FINDINGS.glob(f"{name}.*"))
    for number in cases:
        chance = random.Random(f"{name} {salt} {number}")
        if is_known := number < len(known):
            seed, damaged = seed_of(known[number], seeds), known[number].read_bytes()
        else:
            seed = seeds[number % len(seeds)]
            damaged = mutate(seed.files[seed.victim], seed.regions, chance).translate(None, target.banned)
        lay_out(seed, damaged, files)
        (folder / "case").write_text(f"{number} {seed.name} {seed.victim}")
        signal.setitimer(signal.ITIMER_PROF, _CPU_SECONDS_PER_CASE)
        command, *others = target.commands
        try:
            is_accepted = run(command, files) == 0
            chance.shuffle(others)
            for command in others if is_known else others[: _FURTHER_COMMANDS * is_accepted]:
                run(command, files)
        except Exception:
            sys.exit(f"$ {command}\n{traceback.format_exc()}")
        print("accepted" if is_accepted else "refused", flush=True)


if __name__ == "__main__":
    import mmap

    def _cannot_map(*_, **__):
        raise OSError("ASan knows where a copy ends, but not where a mapping does")

    mmap.mmap = type("mmap", (mmap.mmap,), {"__new__": _cannot_map})
    _name, _salt, _first, _stop, _folder = sys.argv[1:]
    _fuzz(_name, _salt, range(int(_first), int(_stop)), Path(_folder))
    os._exit(0)
