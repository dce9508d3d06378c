import argparse
import os
import re
import shutil
import subprocess
import sys
import tempfile
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from fuzz import sanitized

sys.path.append(str(sanitized.ROOT / "tests"))

from fuzz.targets import TARGETS

QUICK_CASES, QUICK_SEED = 60, "quick"
_MOST_FAILURES = 25


def parse_arguments():
    cache = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache")
    parser = argparse.ArgumentParser("python -m fuzz", description=sys.modules["fuzz"].__doc__)
    add = parser.add_argument
    add("targets", nargs="*", metavar="TARGET", help=f"any of {', '.join(TARGETS)} (default: all)")
    add("--cases", type=int, default=500, help="for each target (default: 500)")
    add("--seed", default=os.urandom(4).hex(), help="the same seed gives the same cases (default: a new one)")
    add("--quick", action="store_true", help=f"the round that CI runs: {QUICK_CASES} fixed cases a target")
    add("--plain", action="store_true", help="use the installed kernels: faster, but blind to memory errors")
    add("--jobs", type=int, default=os.cpu_count(), help="default: one for each core")
    add("--work", type=Path, default=cache / "pgokit-fuzz", help="where the build and the findings are kept")
    arguments = parser.parse_args()
    if unknown := set(arguments.targets) - set(TARGETS):
        parser.error(f"no such target: {', '.join(sorted(unknown))}")
    if arguments.quick:
        arguments.cases, arguments.seed = QUICK_CASES, QUICK_SEED
    return arguments


def fuzz(target, arguments, environment):
    """Starts a worker again after each case that ends it. Returns whether none did."""
    outcomes, seen, first = Counter(), set(), 0
    while first < arguments.cases and outcomes["failed"] < _MOST_FAILURES:
        with tempfile.TemporaryDirectory() as name:
            folder = Path(name)
            words = (target, arguments.seed, first, arguments.cases, folder)
            command = [sys.executable, "-m", "fuzz.worker", *map(str, words)]
            done = subprocess.run(command, env=environment, capture_output=True, text=True, errors="replace")
            outcomes.update(done.stdout.split())
            if not done.returncode:
                break
            if not (folder / "case").exists():
                print(f"{target}: could not start\n{done.stderr}", flush=True)
                return False
            number, seed, victim = (folder / "case").read_text().split()
            outcomes["failed"], first = outcomes["failed"] + 1, int(number) + 1
            if (signature := _signature(done.stderr)) not in seen:
                seen.add(signature)
                kept = arguments.work / "findings" / f"{target}.{seed}.{arguments.seed}-{number}"
                shutil.copy(folder / "files" / victim, kept)
                print(f"FINDING {kept} (status {done.returncode})\n{done.stderr}", flush=True)
    print(
        f"{target}: " + ", ".join(f"{count:,} {what}" for what, count in sorted(outcomes.items())), flush=True
    )
    return not seen


def _signature(report):
    """Where it went wrong, so that one fault is reported once."""
    places = re.findall(r'File "[^"]*pgokit/[^"]*", line \d+|SUMMARY: .*|\S+ runtime error', report)
    return places[-1] if places else report[-80:]


def main():
    arguments = parse_arguments()
    arguments.work = arguments.work.resolve()
    (arguments.work / "findings").mkdir(parents=True, exist_ok=True)
    environment = os.environ | {"PYTHONPATH": f"{sanitized.ROOT}{os.pathsep}{sanitized.ROOT / 'tests'}"}
    if not arguments.plain:
        environment = sanitized.environment(sanitized.build(arguments.work, arguments.jobs))
        sanitized.allow_shadow_memory()
    print(f"seed {arguments.seed}", flush=True)
    with ThreadPoolExecutor(arguments.jobs) as pool:
        passed = list(
            pool.map(lambda target: fuzz(target, arguments, environment), arguments.targets or TARGETS)
        )
    return 0 if all(passed) else 1


sys.exit(main())
