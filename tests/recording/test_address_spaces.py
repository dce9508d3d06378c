"""Each sample counts for the binary that its process had at that address, at that time."""

import json
import shutil

import pytest
from hypothesis import given
from hypothesis import strategies as st

import pgokit
from support.commands import pgokit_cli, profgen
from support.perf_writer import PID, PLAIN, Event, PerfFile, Sample
from support.recordings import (
    APP,
    ELSEWHERE,
    FLAT,
    RECORDED_PATH,
    TRACE,
    build_id,
    functions,
    generate,
    halves,
    load_bias,
    saved,
)

BUILD_ID, OTHER_BUILD_ID = build_id(APP), bytes(range(1, 21))
EVEN, ODD = halves()


@pytest.fixture
def path(tmp_path):
    return tmp_path / "perf.data"


def with_pids(pid, trace):
    return "".join(f"{pid:5}/{pid:<5} {sample.as_text()}" for sample in trace.samples)


def test_two_processes_with_different_load_addresses(path):
    moved = ODD.at(ELSEWHERE)
    file = PerfFile()
    file.mapping(RECORDED_PATH, *EVEN[:3], pid=1)
    file.mapping(RECORDED_PATH, *moved[:3], pid=2)
    file.samples(EVEN.samples, pid=1)
    file.samples(moved.samples, pid=2)
    assert generate(file.write(path))[::2] == (FLAT, "")
    assert generate(path, pid=2).ledger.unused["other process"] == len(EVEN.samples)

    mappings = EVEN.mapping_text(RECORDED_PATH, 1) + moved.mapping_text(RECORDED_PATH, 2)
    without_pids = "".join(sample.as_text() for sample in EVEN.samples + moved.samples)
    for samples in with_pids(1, EVEN) + with_pids(2, moved), without_pids:
        text = saved(path.parent, mappings + samples)
        assert generate(text)[::2] == (FLAT, "")
        assert generate(text, pid=1).text == generate(path, pid=1).text != FLAT


def test_another_program_at_the_same_address(path):
    file = PerfFile().run(RECORDED_PATH, TRACE, pid=1).run("/bin/other", TRACE, pid=2)
    mappings = TRACE.mapping_text(RECORDED_PATH, 1) + TRACE.mapping_text("/bin/other", 2)
    text = saved(path.parent, mappings + with_pids(2, TRACE) + with_pids(1, TRACE))
    for recording in file.write(path), text:
        profile, ledger, warnings = generate(recording)
        assert (profile, warnings) == (FLAT, "")
        assert ledger.unused["other module: /bin/other"] == sum(
            each.stack[0] - TRACE.start < TRACE.size for each in TRACE.samples
        )


def test_conflicting_mappings_without_pids_give_a_warning(tmp_path):
    text = TRACE.mapping_text("/bin/other", 2) + TRACE.as_text(RECORDED_PATH)
    assert "mappings conflict" in generate(saved(tmp_path, text)).warnings


def test_a_printed_module_settles_a_conflict(tmp_path):
    ip = TRACE.samples[-1].stack[0]
    mappings = TRACE.mapping_text("/bin/other", 2) + TRACE.mapping_text(RECORDED_PATH)
    ledger = generate(
        saved(tmp_path, mappings + f" {ip:16x} (/bin/other)\n {ip:16x} ({RECORDED_PATH})\n")
    ).ledger
    assert (ledger.used, ledger.unused) == (1, {"other module: /bin/other": 1})


def test_a_child_inherits_the_mappings_that_its_parent_had(path):
    file = PerfFile()
    file.mapping(RECORDED_PATH, *TRACE[:3])
    file.fork(2)
    file.mapping("/bin/other", *TRACE[:3])
    file.fork(3, parent=2)
    file.samples(EVEN.samples, pid=2)
    file.samples(ODD.samples, pid=3, tid=4)
    file.samples(TRACE.samples, pid=PID)
    assert generate(file.write(path)).text == FLAT


@pytest.mark.parametrize(
    "fork", ["", f"PERF_RECORD_FORK(2:2):({PID}:{PID})\n"], ids=["unannounced", "announced"]
)
def test_a_child_in_text(tmp_path, fork):
    text = TRACE.mapping_text(RECORDED_PATH) + fork + with_pids(PID, EVEN) + with_pids(2, ODD)
    assert generate(saved(tmp_path, text))[::2] == (FLAT, "")


def test_exec_and_a_reused_pid_start_afresh(path):
    file = PerfFile().run(RECORDED_PATH, EVEN, pid=1).run(RECORDED_PATH, ODD, pid=2)
    file.command("other", pid=1, is_exec=True)
    file.fork(2, parent=1)
    for pid in 1, 2:
        file.samples(TRACE.samples, pid=pid)
    text, ledger, _ = generate(file.write(path))
    assert text == FLAT
    assert ledger.unused["no mapping"] >= 2 * len(TRACE.samples)


def test_code_moved_onto_huge_pages_stays_the_programs(path):
    file = PerfFile().run(RECORDED_PATH, EVEN)
    file.mapping("/anon_hugepage (deleted)", TRACE.start, TRACE.size)
    file.samples(ODD.samples)
    assert generate(file.write(path)).text == FLAT


@given(
    st.lists(
        st.tuples(
            st.sampled_from(["ours", "other", "fork", "exec", "sample", "sample"]), *[st.integers(1, 3)] * 2
        ),
        max_size=30,
    )
)
def test_any_history_agrees_with_a_plain_model(tmp_path, steps):
    bias = load_bias(APP, TRACE)
    inside = functions(APP)["fibonacci"].start + bias - TRACE.start
    file, spaces, expected = PerfFile(Event(fields=PLAIN)), {1: {}, 2: {}, 3: {}}, 0
    for action, pid, other in [*steps, ("ours", 1, 1), ("sample", 1, 1)]:
        start = other << 32
        if action in ("ours", "other"):
            file.mapping(RECORDED_PATH if action == "ours" else "/bin/other", start, *TRACE[1:3], pid=pid)
            spaces[pid][start] = action
        elif action == "fork" and pid != other:
            file.fork(pid, parent=other)
            spaces[pid] = dict(spaces[other])
        elif action == "exec":
            file.command("new", pid=pid, is_exec=True)
            spaces[pid] = {}
        elif action == "sample":
            file.samples([Sample((start + inside,))], pid=pid)
            expected += spaces[pid].get(start) == "ours"
    file.records.reverse()
    assert generate(file.write(tmp_path / "perf.data")).ledger.used == expected


@pytest.mark.parametrize("in_mapping", [False, True], ids=["in the table", "in the mapping"])
def test_the_build_id_decides(path, in_mapping):
    def recording(*runs):
        file = PerfFile()
        for pid, (name, number) in enumerate(runs, 1):
            file.mapping(name, *TRACE[:3], pid=pid, build_id=number * in_mapping)
            file.build_ids |= {} if in_mapping else {name: number}
            file.samples(TRACE.samples, pid=pid)
        return file.write(path)

    assert generate(recording(("/opt/renamed", BUILD_ID), ("/old/app", OTHER_BUILD_ID))).text == FLAT
    output = path.with_name("app.afdo")
    recording((RECORDED_PATH, OTHER_BUILD_ID))
    for done in (
        pgokit_cli("gen", path, "--binary", APP, "-o", output, status=1),
        profgen("--perfdata", path, "--binary", APP, "-o", output, status=1),
    ):
        assert BUILD_ID.hex() in done.stderr and OTHER_BUILD_ID.hex() in done.stderr
    assert not output.exists()
    with pytest.raises(pgokit.InputError, match=f"{BUILD_ID.hex()}.*{OTHER_BUILD_ID.hex()}"):
        generate(recording(("/opt/renamed", OTHER_BUILD_ID)))


def test_symlinks_and_copies_without_a_recorded_build_id(tmp_path):
    copy, link = tmp_path / "server-1.2", tmp_path / "server"
    shutil.copy(APP, copy)
    link.symlink_to(copy)
    for recorded, binary in (copy, link), (link, copy), (copy, APP), ("/srv/server-1.2", link):
        assert generate(saved(tmp_path, TRACE.as_text(recorded)), binary)[::2] == (FLAT, "")


def test_the_real_path_is_preferred_to_the_name(path):
    file = PerfFile().run("/usr/bin/app", TRACE, pid=1).run(APP, TRACE, pid=2)
    assert generate(file.write(path)).text == FLAT


def test_several_binaries_in_one_pass(path):
    library = path.with_name("libtwin.so")
    library.write_bytes(APP.read_bytes().replace(BUILD_ID, OTHER_BUILD_ID))
    file = PerfFile().run(RECORDED_PATH, TRACE)
    file.mapping("/lib/libtwin.so", *ODD.at(ELSEWHERE)[:3])
    file.samples(ODD.at(ELSEWHERE).samples)
    binaries = "--binary", APP, "--binary", library
    data = file.write(path, pipe=True).read_bytes()
    done = pgokit_cli(
        "gen", "-", *binaries, "--format=text", "--json", "-o", path.parent, input=data, text=False
    )
    assert path.with_name("app.afdo").read_text() == FLAT
    assert (
        path.with_name("libtwin.so.afdo").read_text() == generate(saved(path.parent, ODD.as_text(APP))).text
    )
    assert [ledger["samples"] for ledger in json.loads(done.stdout)] == 2 * [len(TRACE.samples + ODD.samples)]
