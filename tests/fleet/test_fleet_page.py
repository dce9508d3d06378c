import shutil

import pytest

from pgokit.binary.program import Program
from support.fleet import LINES, PROBES, cut_recording, with_build_id
from support.pages import run_page


@pytest.mark.filterwarnings("ignore::pgokit.PgokitWarning")
def test_the_examples_of_the_page(tmp_path):
    shutil.copy(LINES / "app", tmp_path)
    cut_recording(tmp_path / "monday", 24)
    (tmp_path / "monday/host024").touch()
    for name, build, pieces in (("new", LINES, 20), ("old", PROBES, 4)):
        for piece in cut_recording(tmp_path / "tuesday" / name, pieces, build):
            with_build_id(piece, Program(build / "app").build_id.hex())
    run_page("fleet.md", tmp_path)
