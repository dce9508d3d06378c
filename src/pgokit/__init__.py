"""Profile-guided optimisation: turn recordings into compiler profiles, then read, merge and edit them.

Only the names in `__all__` are public. Each is imported on first use, to keep start-up short.
"""

from importlib import import_module
from typing import TYPE_CHECKING

from pgokit.core.errors import InputError, OutputError, PgokitError, PgokitWarning, UsageError

__version__ = "0.1.0"

_HOMES = {
    "HeapProfile": "heap.profile",
    "SampleProfile": "sample.profile",
    "generate": "api.generating",
    "merge": "api.merging",
    "read": "api.reading",
}

__all__ = [
    "HeapProfile",
    "InputError",
    "OutputError",
    "PgokitError",
    "PgokitWarning",
    "SampleProfile",
    "UsageError",
    "generate",
    "merge",
    "read",
]

if TYPE_CHECKING:
    from pgokit.api.generating import generate
    from pgokit.api.merging import merge
    from pgokit.api.reading import read
    from pgokit.heap.profile import HeapProfile
    from pgokit.sample.profile import SampleProfile
else:

    def __getattr__(name):
        if name not in _HOMES:
            raise AttributeError(f"module 'pgokit' has no attribute {name!r}")
        return getattr(import_module(f"pgokit.{_HOMES[name]}"), name)

    def __dir__():
        return [*__all__, "__version__"]
