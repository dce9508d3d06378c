"""Inputs that are fsspec URLs, such as s3://bucket/key."""

import contextlib
import io
import os
import re
from collections.abc import Iterator
from typing import Any, BinaryIO

from pgokit.core.errors import InputError

_URL = r"(\w+::)*[a-zA-Z][a-zA-Z0-9+.-]+://"


def is_url(path: str | os.PathLike[str]) -> bool:
    return isinstance(path, str) and "://" in path and re.match(_URL, path) is not None


def open_url(url: str) -> BinaryIO:
    """A stream whose failures are all OSErrors."""
    with _failures():
        system, path = _locate(url)
        if "file" in _protocols(system):
            return open(path, "rb")  # noqa: PTH123
        # One request for the whole file, as not every web server answers for a range.
        options = {"block_size": 0} if "http" in _protocols(system) else {}
        return io.BufferedReader(_Remote(system, system.open(path, "rb", **options)))


def files_at(url: str) -> list[str]:
    """The URL itself, or the files of the folder or pattern that it is, by name and without hidden ones."""
    try:
        with _failures():
            system, path = _locate(url)
            # To fsspec any web page is a folder of its links, and `?` starts a pattern.
            if "http" in _protocols(system):
                return [url]
            if re.search(r"[*?\[]", path) and not system.exists(path):
                found = [
                    name for name, info in system.glob(path, detail=True).items() if info["type"] == "file"
                ]
                base = len(re.split(r"[*?\[]", path)[0].rpartition("/")[0])
            elif system.isdir(path):
                found, base = system.find(path), len(path.rstrip("/"))
            else:
                return [url]
    except OSError as error:
        raise InputError(url, f"cannot read: {error.strerror or error}") from error
    scheme, _, rest = url.partition("://")
    outer = "".join(rest.partition("::")[1:])
    if not (
        files := [f"{scheme}://{name}{outer}" for name in sorted(found) if "/." not in f"/{name[base:]}"]
    ):
        raise InputError(url, "there are no files here")
    return files


def _locate(url: str) -> tuple[Any, str]:
    try:
        from fsspec.core import url_to_fs  # type: ignore[import-untyped]
    except ImportError as error:
        raise OSError("URLs need fsspec; install it with `pip install 'pgokit[fleet]'`") from error
    system, path = url_to_fs(url)
    return system, path


def _protocols(system: Any) -> tuple[str, ...]:
    return (system.protocol,) if isinstance(system.protocol, str) else tuple(system.protocol)


@contextlib.contextmanager
def _failures() -> Iterator[None]:
    """Each of fsspec's back ends raises its own library's exceptions."""
    try:
        yield
    except FileNotFoundError as error:
        raise OSError(str(error.__cause__ or "") or "No such file or directory") from error
    except (OSError, MemoryError):
        raise
    except Exception as error:
        raise OSError(str(error) or type(error).__name__) from error


class _Remote(io.RawIOBase):
    def __init__(self, system: Any, file: Any) -> None:
        # An archive closes when its file system is dropped.
        self._system, self._file, self._at = system, file, 0

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: memoryview) -> int:  # type: ignore[override]
        with _failures():
            # memory:// hands every reader the same file object.
            if self._file.seekable():
                self._file.seek(self._at)
            block = self._file.read(len(buffer))
        buffer[: len(block)] = block
        self._at += len(block)
        return len(block)

    def close(self) -> None:
        with contextlib.suppress(Exception):
            self._file.close()
        super().close()
