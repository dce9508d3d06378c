"""Output that is either whole or absent."""

import contextlib
import os
import stat
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import BinaryIO

from pgokit.core.errors import OutputError


@contextlib.contextmanager
def open_output(path: str | os.PathLike[str]) -> Iterator[BinaryIO]:
    """Yields a stream that replaces `path` when the block ends without an error. `-` is standard output."""
    name = os.fspath(path)
    try:
        if name == "-":
            sys.stdout.flush()
            yield sys.stdout.buffer
            sys.stdout.buffer.flush()
        elif _is_stream(Path(name)):
            with Path(name).open("ab") as stream:
                yield stream
        else:
            # Resolved, so that a symbolic link keeps pointing at the new contents.
            with _replacing(Path(os.path.realpath(name))) as stream:
                yield stream
    except BrokenPipeError:
        raise
    except OSError as error:
        shown = "standard output" if name == "-" else name
        raise OutputError(f"{shown}: cannot write: {error.strerror or error}") from error


def _is_stream(path: Path) -> bool:
    """Whether `path` is a device, a pipe or an inherited descriptor, none of which a rename can replace."""
    if str(path).startswith(("/dev/stdout", "/dev/stderr", "/dev/fd/", "/proc/self/fd/")):
        return True
    return path.exists() and not path.is_file()


@contextlib.contextmanager
def _replacing(target: Path) -> Iterator[BinaryIO]:
    draft = target.with_name(f".{target.name[:64]}.{os.urandom(6).hex()}.tmp")
    try:
        with draft.open("xb") as stream:
            if target.exists():
                draft.chmod(stat.S_IMODE(target.stat().st_mode))
            yield stream
        draft.replace(target)
    except BaseException:
        with contextlib.suppress(OSError):
            draft.unlink()
        raise
