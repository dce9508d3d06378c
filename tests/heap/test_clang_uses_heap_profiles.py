"""Record, convert, rebuild, and look at the hints that clang gave each allocation."""

import re
from dataclasses import replace

import pytest

import pgokit
from support.commands import pgokit_cli, run
from support.heap import APP_SOURCE, FOR_MATCHING, LIBRARY_SOURCE, profile_of, record, stored

COLD_AFTER_A_SECOND = ("-mllvm", "-memprof-ave-lifetime-cold-threshold=1")


def hints(clang, source, profile, *flags):
    """Each function's hint on its `new`: a verdict, or "by context" if that depends on its callers."""
    use = (f"-fmemory-profile-use={profile}", *COLD_AFTER_A_SECOND)
    text = run(f"clang++-{clang}", *FOR_MATCHING, *use, *flags, "-S", "-emit-llvm", source, "-o", "-").stdout
    verdicts = dict(re.findall(r'^attributes (#\d+) = .*"memprof"="(\w+)"', text, re.MULTILINE))
    found = {}
    for name, body in re.findall(r"^define [^@]*@(\w+)\((.*?)^}", text, re.MULTILINE | re.DOTALL):
        if call := re.search(r"@_Znam\(.*\) (#\d+)(.*)", body):
            found[name] = "by context" if "!memprof" in call[2] else verdicts.get(call[1])
    return found


@pytest.fixture(scope="module", params=[19, 22])
def clang(request):
    return request.param


@pytest.fixture(scope="module")
def profile(clang, tmp_path_factory):
    """From a fresh run, in the default form."""
    recording, path = record(clang, arguments=["1100"]), tmp_path_factory.mktemp("use") / "app.memprofdata"
    pgokit_cli("gen", recording.raw, "--binary", recording.app, "--binary", recording.library, "-o", path)
    return path


def test_the_cold_allocation_is_marked_cold_and_the_hot_one_is_not(clang, profile):
    found = hints(clang, APP_SOURCE, profile)
    assert found["_Z10cold_blockv"] == found["_Z7inlinedv"] == "cold"
    assert found["_Z9hot_blockv"] in ("notcold", "hot")
    assert found["_Z6eitheri"] == "by context"


def test_so_are_allocations_inside_a_shared_library(clang, profile):
    found = hints(clang, LIBRARY_SOURCE, profile, "-fPIC")
    assert found["_Z12library_coldv"] == "cold"
    assert found["_Z11library_hotv"] in ("notcold", "hot")


@pytest.mark.filterwarnings("ignore::pgokit.PgokitWarning")
@pytest.mark.parametrize(
    ("runtime", "full_schema", "version"),
    [(14, False, None), (14, True, 2), (16, True, None), (22, False, 2)],
)
def test_any_runtimes_dump_serves_either_clang(clang, runtime, full_schema, version, tmp_path):
    converted = stored(runtime).profile(full_schema=full_schema)
    converted.write(tmp_path / "out", compiler=f"clang-{clang}", version=version)
    found = hints(clang, LIBRARY_SOURCE, tmp_path / "out", "-fPIC")
    assert found["_Z12library_coldv"] == "cold"
    assert found["_Z11library_hotv"] in ("notcold", "hot")


@pytest.mark.filterwarnings("ignore::pgokit.PgokitWarning")
def test_a_context_listed_as_both_cold_and_not_cold_is_not_cold_until_it_is_folded(clang, tmp_path):
    def lasting(milliseconds):
        (measured,) = stored(22).profile()["_Z12library_coldv"].contexts
        return profile_of(replace(measured, counters={**measured.counters, "total_lifetime": milliseconds}))

    def hint(profiles, **options):
        pgokit.merge(profiles, **options).write(tmp_path / "out")
        return hints(clang, LIBRARY_SOURCE, tmp_path / "out", "-fPIC")["_Z12library_coldv"]

    both = [lasting(9000), lasting(0)]
    assert hint(both, keep_duplicates=True) == "notcold"
    assert hint(both) == "cold"
    # Where their sizes differ, clang 22 goes by the largest.
    assert hint(both, keep_duplicates=True, weights=[2, 1]) == {19: "notcold", 22: "cold"}[clang]
