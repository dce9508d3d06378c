"""A recording cut into a fleet's worth of pieces, a web server for them, and a Dask cluster on loopback."""

import contextlib
import functools
import gzip
import http.server
import json
import os
import re
import subprocess
import sys
import threading
import time
from pathlib import Path

from support.commands import FIXTURES

LINES, PROBES = FIXTURES / "fleet/lines", FIXTURES / "fleet/probes"


def cut_recording(folder, pieces, build=LINES):
    """Deals the samples out to `pieces` files, which add up to the whole recording."""
    mapping, *samples = gzip.decompress((build / "run.perfscript.gz").read_bytes()).split(b"\n\n")
    folder.mkdir(parents=True, exist_ok=True)
    paths = [folder / f"host{number:03}" for number in range(pieces)]
    for number, path in enumerate(paths):
        path.write_bytes(b"\n\n".join([mapping, *samples[number::pieces]]).rstrip(b"\n") + b"\n")
    return paths


def with_build_id(path, build_id):
    """Rewrites a piece as `perf record --buildid-mmap` would have recorded it."""
    path.write_text(re.sub(r"08:01 1 1\]", f"<{build_id}>]", path.read_text(), count=1))


def wait_until(condition, what):
    deadline = time.monotonic() + 120
    while not (result := condition()):
        assert time.monotonic() < deadline, f"gave up waiting until {what}"
        time.sleep(0.02)
    return result


class WebServer(http.server.ThreadingHTTPServer):
    """Serves a folder. Requests for the names in `held` wait, listed in `waiting`, until `release` is set."""

    def __init__(self, folder):
        self.held, self.waiting, self.release = set(), [], threading.Event()
        super().__init__(("127.0.0.1", 0), functools.partial(_Handler, directory=folder))
        threading.Thread(target=self.serve_forever, args=[0.02], daemon=True).start()

    def url(self, path):
        return f"http://127.0.0.1:{self.server_port}/{Path(path).name}"

    def handle_error(self, request, client_address):
        """A client that was killed is expected to hang up."""

    def __exit__(self, *_):
        self.release.set()
        self.shutdown()
        self.server_close()


class _Handler(http.server.SimpleHTTPRequestHandler):
    def send_head(self):
        if self.path[1:] in self.server.held and not self.server.release.is_set():
            self.server.waiting.append(self.path)
            self.server.release.wait()
        return super().send_head()

    def log_message(self, *_):
        pass


class Cluster(contextlib.ExitStack):
    """`dask scheduler` and `dask worker` processes, whose working folder is not their client's."""

    def __init__(self, folder):
        super().__init__()
        self._folder, self.workers = folder, []

    def start(self, workers=2):
        file = self._folder / "scheduler.json"
        self.scheduler = self._run("scheduler", "--port", "0", "--scheduler-file", file)
        wait_until(lambda: file.exists() and file.read_text().endswith("}"), "the scheduler starts")
        self.address = json.loads(file.read_text())["address"]
        for _ in range(workers):
            self.workers.append(self._run("worker", self.address, "--no-nanny", "--nthreads", "1"))
        with self.client() as client:
            client.wait_for_workers(workers, timeout=120)
        return self

    def client(self):
        from distributed import Client

        return Client(self.address, set_as_default=False)

    def _run(self, role, *arguments):
        private = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]
        process = subprocess.Popen(
            [sys.executable, "-m", "dask", role, *arguments, *private],
            cwd=self._folder,
            env={**os.environ, "DASK_TEMPORARY_DIRECTORY": str(self._folder)},
            stderr=self.enter_context((self._folder / "log").open("a")),
        )
        self.callback(process.wait)
        self.callback(process.kill)
        return process
