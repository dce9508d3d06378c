"""`generate` and `generate_each`."""

import os
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, TypeAlias

from pgokit.api.kinds import Kind, detect_kind
from pgokit.binary.program import Program
from pgokit.core.errors import InputError, UsageError, warn
from pgokit.core.source import Progress, Source, StrPath
from pgokit.generation.accounting import warn_of_build_flags, why_empty
from pgokit.generation.options import ContextOptions, InlinerOptions, Options
from pgokit.generation.pipeline import Generated, complete, load_unsymbolized, require_symbolizable
from pgokit.generation.reducing import Reducer, Tally
from pgokit.generation.symbolizing import check_counts
from pgokit.recording.options import ReadOptions

if TYPE_CHECKING:
    from pgokit.heap.profile import HeapProfile
    from pgokit.sample.profile import SampleProfile

Paths: TypeAlias = StrPath | Sequence[StrPath]

_NEXT_STEPS = {
    Kind.SAMPLE_PROFILE: "it is made already; `pgokit merge` converts it",
    Kind.HEAP_PROFILE: "it is made already; `pgokit merge` converts it",
    Kind.ELF: "name the recording first, and the program as the binary",
    Kind.HEAP_DUMP: "heap dumps and perf recordings make different profiles, so give them separately",
    Kind.UNSYMBOLIZED: "give it alone, with one binary",
}


def generate(
    recordings: Paths,
    *,
    binary: Paths,
    debug_file: StrPath | None = None,
    dwp: StrPath | None = None,
    pid: int | None = None,
    event: str | None = None,
    contexts: bool = True,
    preinline: bool = True,
    probes: bool = True,
    trim_cold: bool = False,
    symbol_list: bool = False,
    for_gcc: bool = False,
    threads: int | None = None,
    progress: Progress | None = None,
) -> "SampleProfile | HeapProfile":
    """Makes a profile from recordings of a program. A sample profile comes with its `ledger`.

    Args:
        recordings: One or more of perf.data and perf script text, or of raw MemProf dumps.
        binary: The program or library that ran. For heap dumps, any number of the process's modules.
        debug_file: Where its debug info is, a file or a folder, if that is not found unaided.
        dwp: The package of its split debug info, if that is not `<binary>.dwp`.
        pid: Take only this process's samples.
        event: Take this event's samples, instead of the main event's.
        contexts: Keep calling contexts, if the recording has both branch records and call stacks.
        preinline: Keep only the contexts worth inlining, instead of all that are hot.
        probes: Key by pseudo probes, if the binary has them.
        trim_cold: Leave out cold functions.
        symbol_list: Store the names of all functions, so that clang can tell a cold one from a new one.
        for_gcc: Key names and lines as GCC does, for the gcc formats.
        threads: One for each core by default.
        progress: Called with the bytes read so far and their total, if known.

    Raises:
        InputError: An input cannot be used, or the profile would be empty. The message says why.
    """
    paths, binaries = as_list(recordings, "recording"), as_list(binary, "binary")
    with Source(paths[0]) as first:
        programs = open_programs(binaries, debug_file, dwp, threads)
        if detect_kind(first.head) is Kind.HEAP_DUMP:
            from pgokit.generation.heap import build_heap_profile

            return build_heap_profile(
                [first, *paths[1:]], binaries=programs, threads=threads, progress=progress
            )
        if len(programs) > 1:
            raise UsageError("a sample profile is of one binary; generate_each makes one for each of several")
        options = sample_options(
            pid, event, contexts, preinline, probes, trim_cold, symbol_list, for_gcc, threads
        )
        (generated,) = generate_samples(first, paths[1:], programs, options, progress)
    if isinstance(generated, InputError):
        raise generated
    return as_profile(generated)


def generate_each(
    recordings: Paths,
    *,
    binaries: Sequence[StrPath],
    debug_file: StrPath | None = None,
    pid: int | None = None,
    event: str | None = None,
    contexts: bool = True,
    preinline: bool = True,
    probes: bool = True,
    trim_cold: bool = False,
    symbol_list: bool = False,
    for_gcc: bool = False,
    threads: int | None = None,
    progress: Progress | None = None,
) -> "dict[str, SampleProfile]":
    """Like `generate`, but makes a sample profile for each binary in one pass, keyed by its path.

    A binary whose profile would be empty is left out with a warning, unless all would be.
    """
    paths = as_list(recordings, "recording")
    options = sample_options(
        pid, event, contexts, preinline, probes, trim_cold, symbol_list, for_gcc, threads
    )
    with Source(paths[0]) as first:
        programs = open_programs(as_list(binaries, "binary"), debug_file, None, threads)
        results = list(generate_samples(first, paths[1:], programs, options, progress))
    failures = [result for result in results if isinstance(result, InputError)]
    if len(failures) == len(results):
        raise failures[0]
    for failure in failures:
        warn(str(failure))
    return {
        result.code.program.path: as_profile(result) for result in results if isinstance(result, Generated)
    }


def as_list(paths: Paths, what: str) -> list[StrPath]:
    if not (listed := [paths] if isinstance(paths, str | os.PathLike) else list(paths)):
        raise UsageError(f"name at least one {what}")
    return listed


def open_programs(
    binaries: Sequence[StrPath], debug_file: StrPath | None, dwp: StrPath | None, threads: int | None
) -> list[Program]:
    if len(binaries) > 1 and (dwp or (debug_file and not os.path.isdir(debug_file))):  # noqa: PTH112
        raise UsageError(
            "a debug file or .dwp belongs to one binary; for several, name the folder of their debug files"
        )
    return [Program(binary, debug_file, dwp, threads) for binary in binaries]


def sample_options(
    pid: int | None,
    event: str | None,
    contexts: bool,
    preinline: bool,
    probes: bool,
    trim_cold: bool,
    symbol_list: bool,
    for_gcc: bool,
    threads: int | None,
) -> Options:
    return Options(
        reading=ReadOptions(pid=pid, events=(event,) if event else (), threads=threads),
        use_stacks=contexts,
        contexts=ContextOptions(inliner=InlinerOptions() if preinline else None),
        use_probes=probes,
        trim_cold=trim_cold,
        symbol_list=symbol_list,
        for_gcc=for_gcc,
    )


def generate_samples(
    first: Source,
    others: Sequence[StrPath],
    programs: Sequence[Program],
    options: Options,
    progress: Progress | None,
) -> Iterator[Generated | InputError]:
    """Yields each binary's profile, or the reason why it would be empty."""
    for program in programs:
        require_symbolizable(program, options)
    if detect_kind(first.head) is Kind.UNSYMBOLIZED and not others and len(programs) == 1:
        from pgokit.generation.unsymbolized_text import base_address

        unsymbolized = load_unsymbolized(first, programs[0], base_address(programs[0]), options)
        yield _checked(first.name, complete(unsymbolized, None, options), None, options)
        return

    reducer = Reducer(programs, options)
    tallies = reducer.reduce(_recording(first), progress)
    for path in others:
        with Source(path) as source:
            more = reducer.reduce(_recording(source), progress)
        tallies = [tally + added for tally, added in zip(tallies, more, strict=True)]
    for program, tally in zip(programs, tallies, strict=True):
        yield _checked(
            tally.source, complete(check_counts(program, tally, options), tally, options), tally, options
        )


def as_profile(generated: Generated) -> "SampleProfile":
    from pgokit.sample.profile import SampleProfile

    profile = SampleProfile._of(generated.tables)
    profile.ledger = generated.ledger
    return profile


def _recording(source: Source) -> Source:
    # Text in a form that we do not recognise at a glance gets the better message from the reader.
    if (kind := detect_kind(source.head)) not in (Kind.PERF_DATA, Kind.PERF_SCRIPT, Kind.OTHER_TEXT):
        hint = _NEXT_STEPS.get(
            kind, "give perf.data, the text that `perf script` prints, or a raw MemProf dump"
        )
        raise InputError(source.name, f"is {kind.value}", hint=hint)
    return source


def _checked(
    recording: str, generated: Generated, tally: Tally | None, options: Options
) -> Generated | InputError:
    code, ledger = generated.code, generated.ledger
    if not generated.tables.lines.count.any():
        causes = ", ".join(f"{count:,} {cause}" for cause, count in list(ledger.unused.items())[:3])
        problem = f"gives an empty profile for {code.program.path}"
        problem += f" (of {ledger.samples:,} samples: {causes})" if causes else ""
        return InputError(recording, problem, hint=why_empty(tally, code, ledger))
    if not options.for_gcc:
        warn_of_build_flags(code)
    return generated
