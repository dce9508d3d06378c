"""What became of every sample."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

_MODULES_SHOWN = 5


@dataclass(frozen=True, kw_only=True)
class Ledger:
    """How a profile was made, and what became of each sample: `samples == used + sum(unused.values())`.

    Attributes:
        mode: What the profile was made from and is keyed by, in words.
        is_estimate: Whether counts are estimated from plain samples, for want of branch records.
        unused: Samples by cause, such as "kernel" or "other module: /usr/lib/libc.so.6".
        lost: Samples that the kernel dropped. They were never read, so they are not among `samples`.
        unwinding: How often each thing happened that cost a sample some of its calling contexts.
        density: The mean count of a line in the sparsest hot function. 50 or more is enough.
        recordings: How many were used.
        other_builds: The recordings that were set apart, by the build id that they have for the binary.
    """

    mode: str
    is_estimate: bool = False
    samples: int = 0
    used: int = 0
    unused: Mapping[str, int] = field(default_factory=dict)
    lost: int = 0
    unwinding: Mapping[str, int] = field(default_factory=dict)
    density: float = 0
    recordings: int = 1
    other_builds: Mapping[str, Sequence[str]] = field(default_factory=dict)

    def __str__(self) -> str:
        width = len(f"{max(self.samples, self.lost, *self.unwinding.values()):,}") + 2

        def row(count: int, label: str) -> str:
            return f"{count:{width},}  {count / self.samples:6.1%}  {label}"

        lines = [self.mode]
        if self.samples:
            origin = f" from {self.recordings:,} recordings" if self.recordings > 1 else ""
            lines += [row(self.samples, f"samples read{origin}"), row(self.used, "used")]
            lines += [row(count, f"not used: {cause}") for cause, count in self._chief_causes()]
            lines += [row(self.lost, "more were lost while recording")] if self.lost else []
            lines += [row(count, f"unwinding: {mishap}") for mishap, count in self.unwinding.items()]
        return "\n".join(lines)

    def _chief_causes(self) -> list[tuple[str, int]]:
        """A whole machine's recording has hundreds of modules, so the lesser ones share a row."""
        modules = [cause for cause in self.unused if cause.startswith(("other module: ", "kernel: "))]
        folded = set(modules[_MODULES_SHOWN:] if len(modules) > _MODULES_SHOWN + 1 else ())
        rows = [(cause, count) for cause, count in self.unused.items() if cause not in folded]
        rest = f"{len(folded):,} more modules", sum(self.unused[cause] for cause in folded)
        return [*rows, rest] if folded else rows
