"""The build recipes and the page on binaries, run from their own text."""

import pytest

from support.commands import need
from support.pages import run_page

TOOLS = {
    "cmake.md": ("cmake", "make", "clang-22", "perf"),
    "cargo.md": ("cargo", "perf"),
    "gcc.md": ("gcc", "perf"),
    "binaries.md": ("gcc", "objcopy", "perf"),
}


@pytest.mark.parametrize("page", TOOLS)
def test_page(page, tmp_path):
    need(*TOOLS[page])
    run_page(page, tmp_path, exact=False)
