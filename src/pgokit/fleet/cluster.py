"""A Dask cluster as an executor."""

import contextlib
import logging
import warnings
from collections.abc import Iterator
from concurrent.futures import Executor

from pgokit.core.errors import PgokitError, UsageError, warn


@contextlib.contextmanager
def connect(address: str) -> Iterator[Executor]:
    """For a command, as it silences logging. Dask's own configuration supplies time-outs and TLS."""
    if not address:
        raise UsageError("--scheduler needs an address, like tcp://HOST:8786")
    try:
        from distributed import Client
    except ImportError as error:
        raise UsageError("--scheduler needs Dask; install it with `pip install 'pgokit[fleet]'`") from error
    # Dask logs, with tracebacks, the same failures that it raises, right up to the end of the process.
    logging.disable()
    warnings.filterwarnings("ignore", "Sending large graph")
    try:
        client = Client(address, set_as_default=False)  # type: ignore[no-untyped-call]
    except (ValueError, TypeError) as error:
        raise UsageError(
            f"--scheduler takes an address like tcp://HOST:8786, not {address!r}: {error}"
        ) from error
    except (OSError, RuntimeError) as error:
        raise PgokitError(
            f"{address}: no scheduler answers ({error}); start one with `dask scheduler`"
        ) from error
    with client:
        if not client.nthreads():  # type: ignore[no-untyped-call]
            warn(
                f"{address} has no workers, so the work waits for one; start it with `dask worker {address}`"
            )
        yield client.get_executor(pure=False)  # type: ignore[no-untyped-call]
