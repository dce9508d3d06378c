"""What became of a recording's samples, as seen from one target."""

from collections import Counter
from dataclasses import dataclass, field
from enum import StrEnum
from pathlib import PurePosixPath
from typing import Self

from pgokit.recording.changes import Mapping
from pgokit.recording.target import Target, WrongBuildError


class Cause(StrEnum):
    OTHER_MODULE = "other module"
    KERNEL = "kernel"
    NO_MAPPING = "no mapping"
    OTHER_EVENT = "other event"
    OTHER_PROCESS = "other process"
    NO_BRANCHES = "no branch records"
    NOT_CODE = "outside the text sections"
    UNREADABLE = "unreadable"


@dataclass
class Report:
    """Reports add up. A sample with an aggregated count of N is N samples.

    Attributes:
        in_target: The samples that have a branch in the target or, without branch records, their address.
        unused: The others, by cause and by the module or event concerned, which may be "".
        lost: Samples that the kernel dropped. They were never read, so they are not part of `samples`.
        mapped: Whether the recording says where the target was loaded.
        mappings: Those of every file, in order.
        other_build: Set if another build of the target was recorded, and this one was not.
    """

    in_target: int = 0
    unused: dict[tuple[Cause, str], int] = field(default_factory=dict)
    lost: int = 0
    mapped: bool = False
    mappings: list[Mapping] = field(default_factory=list)
    other_build: WrongBuildError | None = None

    @property
    def samples(self) -> int:
        return self.in_target + sum(self.unused.values())

    def __add__(self, other: Self) -> Self:
        return type(self)(
            self.in_target + other.in_target,
            ranked(Counter(self.unused) + Counter(other.unused)),
            self.lost + other.lost,
            self.mapped or other.mapped,
            self.mappings + other.mappings,
            self.other_build or other.other_build,
        )

    def advice(self, target: Target) -> str:
        """The likely reason why no sample fell in the target, and what to do about it."""
        causes: Counter[Cause] = Counter()
        for (cause, _), count in self.unused.items():
            causes[cause] += count
        if not self.samples:
            return "the recording has no samples; record a longer run, or sample more often with `perf record -F`"
        if causes[Cause.OTHER_PROCESS] + causes[Cause.OTHER_EVENT] == self.samples:
            return (
                "no sample is of the chosen process and event; `pgokit show` lists those that were recorded"
            )
        if not self.mappings:
            return (
                "the recording does not say where anything was loaded; use `perf script --show-mmap-events`"
            )
        if causes[Cause.NO_BRANCHES]:
            return f"the samples in {target.path} have no branch records there; record with `-j any,u`, or without -b"
        if target.kind != "program" and not causes[Cause.KERNEL]:
            return "the recording has no kernel samples; record as root, with `perf record -a -e cycles:k`"
        if self.mapped:
            return f"{target.path} was loaded, but {self._busiest()}; record a run that spends time in it"
        name = PurePosixPath(target.path).name
        if namesake := next((m.path for m in self.mappings if PurePosixPath(m.path).name == name), None):
            return f"{namesake} was recorded, but not in this process or with this layout; check --binary and --pid"
        return (
            f"the recording never loads {name}, and {self._busiest()}; pass the binary that ran as --binary"
        )

    def _busiest(self) -> str:
        modules = [
            name for cause, name in self.unused if name and cause in (Cause.OTHER_MODULE, Cause.KERNEL)
        ]
        return f"its samples are in {', '.join(modules[:3])}" if modules else "no sample is in a known file"


def ranked(unused: dict[tuple[Cause, str], int]) -> dict[tuple[Cause, str], int]:
    return dict(
        sorted(((key, count) for key, count in unused.items() if count), key=lambda row: (-row[1], row[0]))
    )
