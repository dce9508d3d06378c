"""Finds the binaries that were named among the segments of a process."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from pgokit.binary.program import Program
from pgokit.core.columns import I64, U64, Bool
from pgokit.core.errors import InputError
from pgokit.heap.formats.raw import LAYOUTS, Dump, HeapSegment

_PAGE_SIZES = (1 << 12, 1 << 14, 1 << 16)


class CodeSegment(NamedTuple):
    """`offset` is None in a debug file, which does not say where the code lay in the program's file."""

    offset: int | None
    address: int
    size: int


class Module(NamedTuple):
    """What it takes to recognise a binary in a dump. Unlike a Program, it can be sent to another machine."""

    path: str
    build_id: bytes
    is_program: bool
    is_movable: bool
    code: tuple[CodeSegment, ...]

    @classmethod
    def of(cls, program: Program) -> "Module":
        code = tuple(
            CodeSegment(s.offset if s.file_size == s.memory_size else None, s.address, s.memory_size)
            for s in program.segments
            if s.is_executable
        )
        is_movable = program.is_position_independent
        return cls(
            program.path, program.build_id, program.has_interpreter or not is_movable, is_movable, code
        )

    @property
    def description(self) -> str:
        return (
            f"{self.path} has build id {self.build_id.hex()}"
            if self.build_id
            else f"{self.path} has no build id"
        )


class Placement(NamedTuple):
    """A segment holds module number `module`, whose addresses the loader moved up by `bias`."""

    segment: HeapSegment
    module: int
    bias: int


def place_modules(path: str, dump: Dump, addresses: U64, modules: Sequence[Module]) -> list[Placement]:
    """Matches by build id, or by offset and size where the dump has no id."""
    placements: list[Placement] = []
    for number, module in enumerate(modules):
        found = [
            Placement(segment, number, bias)
            for segment in dump.segments
            if (bias := _bias(module, segment, LAYOUTS[dump.version].has_build_ids)) is not None
        ]
        if len({placement.bias for placement in found if not placement.segment.build_id}) > 1:
            found = [p for p in found if _holds(p.segment, addresses).any()] or found[:1]
            if len({placement.bias for placement in found}) > 1:
                raise _ambiguous(path, f"{module.path} has the offset and size of more than one module")
        for placement in found:
            if rival := next((other for other in placements if other.segment == placement.segment), None):
                raise _ambiguous(path, f"{module.path} and {modules[rival.module].path} fit the same segment")
        placements += found
    return placements


def is_of_these(placements: Sequence[Placement], modules: Sequence[Module]) -> bool:
    """Another program may load the same library, so a library is enough only if no program was named."""
    needs_program = any(module.is_program for module in modules)
    return any(modules[placement.module].is_program or not needs_program for placement in placements)


def locate(
    addresses: U64, segments: Sequence[HeapSegment], placements: Sequence[Placement]
) -> tuple[I64, U64]:
    """Each address's module and its link-time address there, which are the same in every run.

    A segment that holds none of the modules is known by the complement of its size, which is negative.
    """
    modules, places = np.full(len(addresses), -1), np.zeros(len(addresses), np.uint64)
    named = {placement.segment: (placement.module, placement.bias) for placement in placements}
    for segment in segments:
        module, bias = named.get(segment, (~((segment.end - segment.start) % 2**62), segment.start))
        rows = _holds(segment, addresses)
        modules[rows], places[rows] = module, addresses[rows] - np.uint64(bias % 2**64)
    return modules, places


def _holds(segment: HeapSegment, addresses: U64) -> Bool:
    return (addresses >= segment.start) & (addresses < segment.end)


def _bias(module: Module, segment: HeapSegment, has_build_ids: bool) -> int | None:
    """How far the module was moved, if this segment is its code."""
    if segment.build_id:
        # The runtime keeps only the first 32 bytes of a longer id.
        return segment.offset if segment.build_id == module.build_id[:32] else None
    size = segment.end - segment.start
    for code in module.code:
        if has_build_ids:
            if (segment.start - segment.offset, size) == (code.address, code.size):
                return segment.offset
            continue
        # Before version 3 a segment is a line of /proc/self/maps: whole pages, and their offset in the file.
        for page in _PAGE_SIZES:
            slack = code.address % page
            bias = segment.start + slack - code.address
            fits = size == -(-(slack + code.size) // page) * page and code.offset in (
                None,
                segment.offset + slack,
            )
            if fits and (module.is_movable or not bias):
                return bias
    return None


def _ambiguous(path: str, problem: str) -> InputError:
    return InputError(
        path,
        f"{problem}, and the dump has no build id to tell them apart",
        hint="leave that binary out, or link with --build-id and record with clang 17 or later",
    )
