"""This machine's workers, and the little that must be known about any executor."""

import contextlib
import os
import signal
import sys
import threading
import warnings
from collections.abc import Iterator
from concurrent.futures import BrokenExecutor, CancelledError, Executor, ThreadPoolExecutor

# With fewer inputs, starting processes and copying their sums costs more than sharing the GIL does.
_WORTH_FORKING = 12
_ASSUMED_CAPACITY = 32


@contextlib.contextmanager
def local_pool(cores: int, inputs: int, *, may_fork: bool) -> Iterator[Executor]:
    """Leaving it never waits for work that is no longer wanted."""
    workers = min(cores, inputs)
    with contextlib.ExitStack() as stack:
        pool: Executor | None = None
        if may_fork and inputs >= _WORTH_FORKING and sys.platform == "linux":
            # Some sandboxes have no semaphores, or allow no more processes.
            with contextlib.suppress(OSError, NotImplementedError):
                pool = stack.enter_context(_forked(workers))
        if pool is None:
            pool = ThreadPoolExecutor(workers)
            stack.callback(pool.shutdown, wait=False, cancel_futures=True)
        yield pool


@contextlib.contextmanager
def _forked(workers: int) -> Iterator[Executor]:
    import multiprocessing
    from concurrent.futures import ProcessPoolExecutor

    watched, held = os.pipe()
    with contextlib.ExitStack() as stack:
        stack.callback(os.close, watched)
        lifeline = stack.enter_context(os.fdopen(held, "wb"))
        pool = ProcessPoolExecutor(workers, multiprocessing.get_context("fork"), _start, (watched, held))
        stack.callback(pool.shutdown)
        stack.callback(lifeline.close)
        with warnings.catch_warnings():
            # The only other thread draws the progress bar, and workers never touch that.
            warnings.simplefilter("ignore", DeprecationWarning)
            pool.submit(int).result()
        yield pool


def _start(watched: int, held: int) -> None:
    """Ends this worker as soon as its parent closes the pipe, even if that is by being killed."""

    def watch() -> None:
        os.read(watched, 1)
        os._exit(0)

    os.close(held)
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=watch, daemon=True).start()


def shares_memory(executor: Executor) -> bool:
    return type(executor) is ThreadPoolExecutor


def capacity(executor: Executor) -> int:
    """How many tasks it runs at once. `Executor` has no way to ask, so this looks where each keeps it."""
    if client := getattr(executor, "_client", None):
        with contextlib.suppress(OSError, AttributeError):
            return sum(client.nthreads().values()) or 1
    return getattr(executor, "_max_workers", None) or _ASSUMED_CAPACITY


def explain(error: Exception) -> str:
    if isinstance(error, BrokenExecutor):
        return "its process ended, perhaps for want of memory; try fewer --threads"
    if isinstance(error, CancelledError):
        return "the task was cancelled; check that the scheduler is still running"
    return f"{type(error).__name__}: {error}"
