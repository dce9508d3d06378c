"""Running outside tools, and pgokit's own commands."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
FIXTURES = ROOT / "tests" / "fixtures"
PROGRAMS = ROOT / "tests" / "programs"


def need(*tools):
    """Skips the test unless each tool is on the PATH, or is an absolute path that exists."""
    for tool in map(str, tools):
        if not (Path(tool).exists() if tool.startswith("/") else shutil.which(tool)):
            pytest.skip(f"{tool} is not installed")


def run(*command, status=0, env=None, text=True, **options):
    """Runs a command, skipping the test if it is missing. `status=None` accepts any exit status."""
    need(command[0])
    done = subprocess.run(
        [str(word) for word in command],
        capture_output=True,
        text=text,
        env={**os.environ, **(env or {})},
        timeout=600,
        **options,
    )
    assert status is None or done.returncode == status, f"{command} exited {done.returncode}:\n{done.stderr}"
    return done


def _ours(name):
    def command(*arguments, **options):
        script = Path(sys.executable).with_name(name)
        assert script.exists(), f"{name} is not installed beside {sys.executable}"
        done = run(script, *arguments, **options)
        assert "Traceback" not in str(done.stderr), done.stderr
        return done

    return command


pgokit_cli = _ours("pgokit")
profgen = _ours("pgokit-profgen")
profdata = _ours("pgokit-profdata")
