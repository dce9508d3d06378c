"""Raw heap dumps and text can be joined with `cat`. In other formats that must not lose a file silently."""

import pytest

import pgokit
from support.commands import FIXTURES
from support.perf_writer import BRANCHES, Event, PerfFile
from support.recordings import FLAT, RECORDED_PATH, TRACE, generate


@pytest.mark.parametrize("name", ["sample/lines.afdo", "sample/lines.compressed.afdo", "gcc/version1.afdo"])
def test_joined_sample_profiles_give_a_warning(tmp_path, name):
    (tmp_path / "joined").write_bytes((FIXTURES / name).read_bytes() * 2)
    with pytest.warns(pgokit.PgokitWarning, match="only the first of several joined profiles"):
        joined = pgokit.read(tmp_path / "joined")
    assert joined == pgokit.read(FIXTURES / name)


def test_a_joined_heap_profile_is_not_taken_for_instrumentation_counts(tmp_path):
    (tmp_path / "joined").write_bytes((FIXTURES / "heap/llvm/22-version3").read_bytes() * 2)
    with pytest.raises(pgokit.InputError, match="another profile is joined"):
        pgokit.read(tmp_path / "joined")


def test_joined_recordings_give_a_warning(tmp_path):
    path = PerfFile(Event(fields=BRANCHES)).run(RECORDED_PATH, TRACE).write(tmp_path / "perf.data")
    path.write_bytes(path.read_bytes() * 2)
    text, _, warnings = generate(path)
    assert text == FLAT
    assert "only the first of several joined recordings" in warnings
