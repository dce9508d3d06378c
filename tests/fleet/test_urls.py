"""Inputs that are fsspec URLs."""

import gzip
import sys
import zipfile

import fsspec
import pytest

import pgokit
from support.commands import pgokit_cli
from support.fleet import LINES, WebServer, cut_recording
from support.perf_writer import STACKS, Event, PerfFile, Trace

EXPECTED = (LINES / "contexts.txt").read_text()

pytestmark = pytest.mark.filterwarnings("ignore::pgokit.PgokitWarning")


@pytest.fixture
def memory():
    system = fsspec.filesystem("memory")
    yield system
    system.store.clear()


@pytest.mark.parametrize("url", ["memory://day", "memory://day/", "memory://day/*/host*"])
def test_a_folder_or_a_pattern(tmp_path, memory, url):
    for piece in cut_recording(tmp_path, 6):
        memory.pipe(f"/day/noon/{piece.name}", gzip.compress(piece.read_bytes()))
    memory.pipe("/day/.uploads/host", b"half")
    memory.pipe("/app", (LINES / "app").read_bytes())
    pgokit.generate(url, binary="memory://app").write(tmp_path / "out", format="text")
    assert (tmp_path / "out").read_text() == EXPECTED


def test_threads_may_read_one_url_at_once(memory):
    text = "".join(f"f{number}:10:1\n 1: 10\n" for number in range(20_000))
    memory.pipe("/large", text.encode())
    assert pgokit.merge(["memory://large"] * 4, threads=4).total == 4 * 10 * 20_000


def test_file_urls_archives_and_perf_data_over_http(tmp_path):
    pieces = cut_recording(tmp_path, 5)
    with zipfile.ZipFile(tmp_path / "day.zip", "w") as archive:
        archive.write(pieces[0], "day/a")
        archive.write(pieces[1], "day/b")
    PerfFile(Event(fields=STACKS)).run("/srv/app", Trace.read(pieces[2])).write(tmp_path / "perf.data")
    with WebServer(tmp_path) as server:
        (tmp_path / "list").write_text(server.url(pieces[3]) + "\n")
        inputs = (f"zip://day::{tmp_path}/day.zip", server.url("perf.data"), "@" + server.url("list"))
        done = pgokit_cli(
            "gen", *inputs, pieces[4].as_uri(), "--binary", LINES / "app", "--format=text", "-o-"
        )
    assert done.stdout == EXPECTED


def test_forked_workers_read_urls_after_their_parent_has(tmp_path):
    with WebServer(tmp_path) as server:
        urls = map(server.url, cut_recording(tmp_path, 16))
        done = pgokit_cli("gen", *urls, "--binary", LINES / "app", "--format=text", "-o-", "--threads=2")
    assert done.stdout == EXPECTED


def test_a_url_that_fails_is_named(tmp_path, memory):
    with WebServer(tmp_path) as server:
        for url, problem in [
            (server.url("gone"), "404"),
            ("memory://gone", "No such"),
            ("nosuch://a", "not known"),
        ]:
            with pytest.raises(pgokit.InputError, match=f"^{url}: cannot read: .*{problem}"):
                pgokit.merge([url])
    with pytest.raises(pgokit.InputError, match="no files"):
        pgokit.merge(["memory://gone/*"])


def test_without_the_extra_the_error_says_what_to_install(monkeypatch):
    monkeypatch.setitem(sys.modules, "fsspec.core", None)
    with pytest.raises(pgokit.InputError, match=r"pgokit\[fleet\]"):
        pgokit.read("memory://a")
