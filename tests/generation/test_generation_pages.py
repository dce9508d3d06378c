import re

import pytest

from pgokit.cli.llvm.profgen_flags import build_parser
from support.commands import ROOT, run
from support.pages import DOCS, run_page

FLAG = r"(?<![\w-])--[a-z][\w-]+"


@pytest.mark.parametrize("page", ["generating.md", "profgen.md", "../README.md"])
def test_examples(page, tmp_path):
    (tmp_path / "examples").symlink_to(ROOT / "examples")
    run_page(page, tmp_path)


def test_every_flag_of_ours_and_of_llvms_is_listed():
    listed = set(re.findall(FLAG, (DOCS / "profgen.md").read_text()))
    ours = set(re.findall(FLAG, build_parser().format_help()))
    llvms = set(re.findall(rf"(?m)^  ({FLAG})", run("llvm-profgen-22", "--help-hidden").stdout))
    assert len(llvms) > 30
    assert (ours | llvms) - listed == set()
