"""A kernel module is read as the program that a linker would make of it at the same addresses."""

import lzma

import numpy as np
import pytest

from pgokit.binary.program import Program
from support.commands import run
from support.llvm_binary import all_instructions, assert_agrees_with_symbolizer, our_frames, small_program

# Start-up code comes first in the file, but the kernel loads it apart from the rest.
LAYOUT = """SECTIONS {
  .text 0x1000 : { *(.text .text.*) }
  .init.text ALIGN(0x1000) : { *(.init.text) }
  /DISCARD/ : { *(.eh_frame) }
}"""


@pytest.mark.parametrize(
    ("prefix", "command"),
    [
        ("", "gcc -mcmodel=kernel -gz"),
        ("", "clang-22 -mcmodel=kernel -gdwarf-5"),
        ("aarch64-linux-gnu-", "aarch64-linux-gnu-gcc -gdwarf-4 -mno-outline-atomics"),
    ],
)
def test_frames_and_call_targets(tmp_path, prefix, command):
    built = small_program(*command.split(), "-fno-pic", "-ffunction-sections", "-r", name="work.o")
    module, linked = tmp_path / "work.ko", tmp_path / "linked"
    run(f"{prefix}objcopy", "--rename-section", ".text.never_called=.init.text", built, module)
    (tmp_path / "layout").write_text(LAYOUT)
    run(f"{prefix}ld", "-T", tmp_path / "layout", module, "-o", linked)

    found, expected = all_instructions(Program(module)), all_instructions(Program(linked))
    # The linker pads between sections.
    rows = np.flatnonzero(np.isin(expected.address, found.address))
    assert len(rows) == len(found) > 100
    assert found.target.tolist() == expected.target[rows].tolist()
    frames = assert_agrees_with_symbolizer(linked, tmp_path, found.address, program=Program(module))
    assert {"main", "checksum", "never_called"} <= {chain[0][0] for chain in frames if chain}

    run(f"{prefix}objcopy", "--strip-debug", module, tmp_path / "stripped")
    (installed := tmp_path / "work.ko.xz").write_bytes(lzma.compress((tmp_path / "stripped").read_bytes()))
    assert our_frames(Program(installed, debug_file=module), found.address) == frames
