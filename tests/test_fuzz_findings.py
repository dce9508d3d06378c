"""Files with which the fuzzer broke pgokit. Each is named TARGET.SEED.WHAT, as `python -m fuzz` keeps it."""

import pytest

from fuzz import worker
from fuzz.targets import TARGETS


@pytest.mark.parametrize("finding", sorted(worker.FINDINGS.iterdir()), ids=lambda path: path.name)
def test_only_a_result_or_an_error(finding, tmp_path):
    target = TARGETS[finding.name.split(".")[0]]
    worker.lay_out(worker.seed_of(finding, target.seeds()), finding.read_bytes(), tmp_path)
    for command in target.commands:
        assert worker.run(command, tmp_path) in (0, 1, 2)
