"""How much of a profile a compiler can still use on another build."""

from pgokit.reporting.fit.result import Fit, check

__all__ = ["Fit", "check"]
