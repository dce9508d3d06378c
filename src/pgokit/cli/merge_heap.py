"""The heap side of `pgokit gen` and `pgokit merge`. Nothing heavy is imported for sample profiles."""

import argparse
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

from pgokit.core.source import StrPath
from pgokit.fleet.summing import Spread

if TYPE_CHECKING:
    from pgokit.api.heap_building import HeapInput
    from pgokit.binary.program import Program
    from pgokit.heap.profile import HeapProfile
    from pgokit.heap.verdicts import HeapThresholds

_SWITCHES = {
    "keep_duplicates": "keep equal contexts apart, as LLVM does",
    "full_schema": "keep every counter, not only the four that clang reads",
    "keep_whole_dumps": "use the whole dumps of a raw file that is cut short",
    "skip_other_programs": "skip raw files that are not of these binaries",
}
_THRESHOLDS = {
    "cold_density": ("D", "cold is fewer accesses per byte per second than this (default: 0.05)"),
    "cold_lifetime": ("SECONDS", "and a mean lifetime of at least this (default: 200)"),
    "hot_density": ("D", "hot is more accesses per byte per second than this (default: 1000)"),
}


def add_options(parser: argparse.ArgumentParser) -> None:
    group = parser.add_argument_group("heap profiles")
    for name, meaning in _SWITCHES.items():
        group.add_argument(_flag(name), action="store_true", default=None, help=meaning)
    group.add_argument(
        "--memprof-version", type=int, choices=(2, 3, 4), help="default: 3, or the newest that --for reads"
    )
    add_threshold_options(group)


def add_threshold_options(parser: argparse._ActionsContainer) -> None:
    for name, (metavar, meaning) in _THRESHOLDS.items():
        parser.add_argument(_flag(name), type=float, metavar=metavar, help=meaning)


def given_options(arguments: argparse.Namespace) -> list[str]:
    """The flags for heap profiles that were typed."""
    names = (*_SWITCHES, "memprof_version", *_THRESHOLDS)
    return [_flag(name) for name in names if getattr(arguments, name, None) is not None]


def thresholds(arguments: argparse.Namespace) -> "HeapThresholds | None":
    from pgokit.heap.verdicts import HeapThresholds

    given = {name: value for name in _THRESHOLDS if (value := getattr(arguments, name)) is not None}
    return HeapThresholds(**given) if given else None


def run(
    arguments: argparse.Namespace,
    inputs: "Sequence[HeapInput]",
    *,
    binaries: "Sequence[StrPath | Program]" = (),
    weights: Sequence[int] | None = None,
    new_names: Mapping[bytes | int, bytes] | None = None,
    spread: Spread,
) -> "HeapProfile":
    """Makes the profile and writes it, as `output`, `format`, `compiler` and our own options say."""
    from pgokit.api.heap_building import build_heap_profile
    from pgokit.heap.forms import choose_form

    format: Any = arguments.format or "indexed"
    version = arguments.memprof_version
    choose_form(format, arguments.compiler, version)  # Refuses a wrong form before any work is done.
    limits = thresholds(arguments)
    profile = build_heap_profile(
        inputs,
        binaries=binaries,
        weights=weights,
        thresholds=limits,
        spread=spread,
        **{name: bool(getattr(arguments, name)) for name in _SWITCHES},
    )
    if new_names:
        from pgokit.heap.renaming import renamed

        profile = profile._of(renamed(profile._tables, new_names))
    profile.write(
        arguments.output, format=format, compiler=arguments.compiler, version=version, thresholds=limits
    )
    return profile


def summary(profile: "HeapProfile") -> dict[str, int]:
    return {
        "functions": len(profile),
        "contexts": len(profile._tables.contexts),
        "allocations": profile.total_allocations,
        "bytes": profile.total_bytes,
    }


def _flag(name: str) -> str:
    return "--" + name.replace("_", "-")
