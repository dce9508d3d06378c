"""The binary whose samples are wanted, as far as a recording needs to know it."""

from dataclasses import dataclass
from typing import Literal, NamedTuple

from pgokit.core.errors import InputError


class Segment(NamedTuple):
    """An executable load segment."""

    address: int
    offset: int
    size: int


@dataclass(frozen=True)
class Target:
    """A program, shared library, kernel or kernel module.

    Attributes:
        build_id: Empty if it has none.
        segments: In file order.
        code: The half-open ranges of link-time addresses that count as inside it.
        anchors: For a kernel, the addresses of `_text` and `_stext`, by which perf says where it was loaded.
    """

    path: str
    build_id: bytes
    segments: tuple[Segment, ...]
    code: tuple[tuple[int, int], ...]
    kind: Literal["program", "kernel", "module"] = "program"
    anchors: tuple[tuple[str, int], ...] = ()

    def merged_code(self) -> list[tuple[int, int]]:
        """The code in ascending order, with ranges that touch joined."""
        merged: list[tuple[int, int]] = []
        for start, stop in sorted(self.code):
            stop = min(stop, 2**64 - 1)
            if merged and start <= merged[-1][1]:
                merged[-1] = merged[-1][0], max(merged[-1][1], stop)
            elif start < stop:
                merged.append((start, stop))
        return merged


class WrongBuildError(InputError):
    """The recording was made with another build of the binary."""

    recorded: bytes
    expected: bytes

    @classmethod
    def between(
        cls, recording: str, recorded_path: str, recorded: bytes, target: Target
    ) -> "WrongBuildError":
        error = cls(
            recording,
            f"{recorded_path} had build id {recorded.hex()} when it was recorded, "
            f"but {target.path} has build id {target.build_id.hex()}",
            hint="use the binary that ran (`perf buildid-cache --list` may have a copy), or record again",
        )
        error.recorded, error.expected = recorded, target.build_id
        return error
