#!/usr/bin/env python3
"""Installs the last commit as a wheel, as an sdist and from git, and runs it outside the checkout.

Usage: tools/check_release.py python3.11 python3.12 python3.13

Each install gets a new virtual environment, and each compiles the kernels; CXX="ccache g++" saves most of
that time. The wheels and the sdist are left in dist/.
"""

import argparse
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
WAYS = ("wheel", "sdist", "git")


def run(*command, cwd):
    done = subprocess.run([str(word) for word in command], cwd=cwd, capture_output=True, text=True)
    if done.returncode:
        sys.exit(f"{' '.join(map(str, command))} exited {done.returncode}:\n{done.stdout}{done.stderr}")
    return done.stdout


def new_environment(python, folder, requirement):
    run(python, "-m", "venv", "--clear", folder, cwd=folder.parent)
    run(folder / "bin/pip", "install", "--no-compile", requirement, cwd=folder.parent)
    return folder / "bin"


def exercise(commands, source, folder):
    """The main jobs, whose results are llvm-profgen's, and whatever needs a file besides the code."""
    for build in ("lines", "probes"):
        fixture = source / "tests/fixtures/fleet" / build
        given = (fixture / "run.perfscript.gz", "--binary", fixture / "app")
        run(commands / "pgokit", "gen", *given, "-o", "app.afdo", cwd=folder)
        merged = run(commands / "pgokit-profdata", "merge", "--sample", "--text", "app.afdo", cwd=folder)
        direct = run(
            commands / "pgokit-profgen", "--perfscript", *given, "--format=text", "--output=-", cwd=folder
        )
        if not merged == direct == (fixture / "contexts.txt").read_text():
            sys.exit(f"the profile of {fixture} is not llvm-profgen's")
    heap = source / "examples/heap"
    run(commands / "pgokit", "gen", heap / "memprof.profraw", "--binary", heap / "server", cwd=folder)
    run(commands / "pgokit", "report", "server.memprofdata", "-o", "report.html", cwd=folder)
    run(commands / "pgokit", "completion", "bash", cwd=folder)
    return run(commands / "pgokit", "--version", cwd=folder).strip()


def check(pythons, ways, work):
    source, built, elsewhere = work / "source", work / "dist", work / "elsewhere"
    run("git", "clone", ROOT, source, cwd=work)
    elsewhere.mkdir()
    run(
        new_environment(pythons[0], work / "venv", "build") / "python",
        "-m",
        "build",
        "--sdist",
        "-o",
        built,
        cwd=source,
    )
    (sdist,) = built.iterdir()
    for python in pythons:
        for way in ways:
            requirement = sdist if way == "sdist" else f"git+{source.as_uri()}"
            if way == "wheel":
                earlier = set(built.iterdir())
                run(python, "-m", "venv", "--clear", work / "venv", cwd=work)
                run(
                    work / "venv/bin/pip",
                    "wheel",
                    "--no-deps",
                    "--no-cache-dir",
                    "-w",
                    built,
                    sdist,
                    cwd=work,
                )
                (requirement,) = set(built.iterdir()) - earlier
            version = exercise(new_environment(python, work / "venv", requirement), source, elsewhere)
            print(f"{run(python, '--version', cwd=work).strip()}, {way}: {version} works", flush=True)
    shutil.copytree(built, ROOT / "dist", dirs_exist_ok=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("pythons", nargs="*", metavar="PYTHON", default=[sys.executable])
    parser.add_argument("--only", choices=WAYS, help="check one way to install")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        check(arguments.pythons, [arguments.only] if arguments.only else WAYS, Path(scratch))
