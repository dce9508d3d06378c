"""How many threads to use."""

import os

from pgokit.core.errors import UsageError


def thread_count(requested: int | None = None) -> int:
    """The requested number, or else one for each core that this process may run on."""
    if requested is None:
        return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    if requested < 1:
        raise UsageError(f"the number of threads must be at least 1, not {requested}")
    return requested
