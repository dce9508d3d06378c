"""Files with which the fuzzer broke pgokit. Each is named TARGET.SEED.WHAT, as `python -m fuzz` keeps it."""

import functools

import pytest

from fuzz import worker
from fuzz.targets import TARGETS
from support.commands import FIXTURES


@functools.cache
def seeds_of(target):
    return {seed.name: seed for seed in TARGETS[target].seeds()}


@pytest.mark.parametrize(
    "finding", sorted((FIXTURES / "fuzz/findings").glob("*")), ids=lambda path: path.name
)
def test_only_a_result_or_an_error(finding, tmp_path):
    target, seed, _ = finding.name.split(".")
    worker.lay_out(seeds_of(target)[seed], finding.read_bytes(), tmp_path)
    for command in TARGETS[target].commands:
        assert worker.run(command, tmp_path) in (0, 1, 2)
