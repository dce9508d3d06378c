"""What real hardware does to a trace costs us the same ranges and contexts as it costs llvm-profgen."""

import pytest

from support.damaged_traces import BRANCH_FLAWS, STACK_FLAWS, damage
from support.profgen import PROBES, STAGES, assert_same_as_llvm, program, recording


@pytest.mark.parametrize("flaw", BRANCH_FLAWS + STACK_FLAWS)
def test_each_flaw(flaw, tmp_path):
    binary = program("quirks")
    for stacks in (True, False) if flaw in BRANCH_FLAWS else (True,):
        trace = damage(recording("quirks", binary, stacks=stacks), tmp_path / "trace", [flaw])
        assert_same_as_llvm(tmp_path, binary, "--perfscript", trace, "--skip-symbolization")


@pytest.mark.parametrize("flags", [(), (PROBES,)])
@pytest.mark.parametrize("name", ["quirks", "templates"])
def test_all_flaws_together(name, flags, tmp_path):
    binary = program(name, *flags)
    trace = damage(recording(name, binary, stacks=True), tmp_path / "stacks", BRANCH_FLAWS + STACK_FLAWS)
    for stage in STAGES.values():
        assert_same_as_llvm(tmp_path, binary, "--perfscript", trace, *stage)
    trace = damage(recording(name, binary), tmp_path / "branches", BRANCH_FLAWS)
    _, messages = assert_same_as_llvm(tmp_path, binary, "--perfscript", trace)
    assert "not used: invalid range" in messages
