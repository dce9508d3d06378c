"""Makes one heap profile from any mix of raw dumps, indexed files, YAML and profiles in memory."""

import contextlib
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import TYPE_CHECKING, Generic, TypeAlias, TypeVar

from pgokit.binary.program import Program
from pgokit.core.errors import InputError, UsageError, warn
from pgokit.core.source import Progress, Source, StrPath
from pgokit.core.threads import thread_count
from pgokit.generation.heap.modules import Module
from pgokit.generation.heap.reduction import HeapCounts, Plan, Survey, add_counts, reduce_raw
from pgokit.generation.heap.symbolizing import symbolize
from pgokit.heap import merging
from pgokit.heap.formats.buffer import Buffer
from pgokit.heap.profile import HeapProfile
from pgokit.heap.reading import is_raw, read_for_merging
from pgokit.heap.tables import HeapTables
from pgokit.heap.verdicts import HeapThresholds

if TYPE_CHECKING:
    from concurrent.futures import Future

# A Buffer holds a raw file.
HeapInput: TypeAlias = StrPath | Source | Buffer | HeapProfile
_Part = TypeVar("_Part", HeapCounts, HeapTables)
_Outcome: TypeAlias = HeapCounts | HeapTables | InputError


class NothingUsable(InputError):
    """Every input was skipped."""


def build_heap_profile(
    inputs: Sequence[HeapInput],
    *,
    binaries: Sequence[StrPath | Program] = (),
    weights: Sequence[int] | None = None,
    keep_duplicates: bool = False,
    full_schema: bool = False,
    thresholds: HeapThresholds | None = None,
    keep_whole_dumps: bool = False,
    skip_other_programs: bool = False,
    threads: int | None = None,
    progress: Progress | None = None,
    on_bad_input: Callable[[InputError], None] | None = None,
) -> HeapProfile:
    """`on_bad_input` is told of each input that cannot be used, which is then skipped."""
    weights = _checked_weights(weights, len(inputs))
    programs = open_programs(binaries, threads)
    plan = Plan(
        modules=tuple(map(Module.of, programs)),
        keep_duplicates=keep_duplicates,
        full_schema=full_schema,
        thresholds=thresholds,
        keep_whole_dumps=keep_whole_dumps,
        skip_other_programs=skip_other_programs,
    )
    counts = _RunningSum[HeapCounts](lambda parts: add_counts(parts, plan))
    tables = _RunningSum[HeapTables](lambda parts: merging.add_tables(parts, keep_duplicates=keep_duplicates))
    failure = None
    for done, outcome in enumerate(
        _reduce_all(zip(inputs, weights, strict=True), plan, min(thread_count(threads), len(inputs))), 1
    ):
        if isinstance(outcome, HeapCounts):
            counts.push(outcome)
        elif isinstance(outcome, HeapTables):
            tables.push(outcome)
        elif on_bad_input:
            on_bad_input(failure := outcome)
        else:
            raise outcome
        del outcome
        if progress:
            progress(done, len(inputs))
    if counts:
        total = counts.pop()
        report_survey(total.survey, plan)
        if total.survey.runs:
            tables.push(symbolize(total, programs))
        elif not tables:
            raise NothingUsable(
                next(iter(total.survey.notes.values())).path, "no dump is left to make a profile from"
            )
        del total
    if failure and not tables:
        raise NothingUsable(failure.path, "no input could be used")
    return HeapProfile._of(merging.finish(tables.pop(), thresholds))


def open_programs(binaries: Sequence[StrPath | Program], threads: int | None) -> list[Program]:
    """Opens each binary once, however often it is named."""
    programs: dict[object, Program] = {}
    for binary in binaries:
        program = binary if isinstance(binary, Program) else Program(binary, threads=threads)
        first = programs.setdefault(identity := program.build_id or program.path, program)
        if first is not program and not first.has_debug_info:
            programs[identity] = program
    return list(programs.values())


def report_survey(survey: Survey, plan: Plan) -> None:
    """Warns once of each thing noted. A binary that no run loaded is an error, as it is likely a stale build."""
    for message, note in survey.notes.items():
        others = f", and {note.files - 1:,} more files" if note.files > 1 else ""
        warn(f"{message} ({note.path}{note.particulars}{others})")
    for number, module in enumerate(plan.modules):
        runs = survey.runs_with_module[number]
        if survey.runs and not runs:
            ids = ", ".join(build_id.hex() for build_id in survey.unclaimed_ids)
            own = f"its build id is {module.build_id.hex()}" if module.build_id else "it has no build id"
            theirs = (
                f"the other modules of the first dump have {ids}"
                if ids
                else "no segment has its offset and size"
            )
            raise InputError(
                module.path,
                f"no dump holds this binary: {own}, and {theirs}",
                hint="give the very file that was loaded, or leave it out",
            )
        if runs < survey.runs and not module.is_program:
            warn(
                f"{module.path} is in only {runs:,} of {survey.runs:,} runs; the others did not load this build of it"
            )


def _checked_weights(weights: Sequence[int] | None, input_count: int) -> Sequence[int]:
    if not input_count:
        raise UsageError("there are no inputs")
    if weights is None:
        return [1] * input_count
    if len(weights) != input_count:
        raise UsageError(f"there are {input_count} inputs and {len(weights)} weights")
    for weight in weights:
        if not hasattr(weight, "__index__") or not 1 <= weight < 2**64:
            raise UsageError(f"a weight must be a whole number from 1 up, not {weight!r}")
    return [int(weight) for weight in weights]


def _reduce(item: HeapInput, weight: int, plan: Plan) -> _Outcome:
    try:
        if isinstance(item, HeapProfile):
            return merging.prepare(item._tables, weight, plan.thresholds)
        if isinstance(item, Buffer):
            return reduce_raw(item, plan, weight)
        with contextlib.nullcontext(item) if isinstance(item, Source) else Source(item) as source:
            if is_raw(source.head):
                return reduce_raw(source, plan, weight)
            return merging.prepare(read_for_merging(source), weight, plan.thresholds)
    except InputError as error:
        return error


def _reduce_all(inputs: Iterable[tuple[HeapInput, int]], plan: Plan, threads: int) -> Iterator[_Outcome]:
    """In order, and only as far ahead as keeps the threads busy."""
    if threads == 1:
        yield from (_reduce(item, weight, plan) for item, weight in inputs)
        return
    from concurrent.futures import ThreadPoolExecutor

    pending: deque[Future[_Outcome]] = deque()
    with ThreadPoolExecutor(threads) as pool:
        for item, weight in inputs:
            if len(pending) == threads:
                yield pending.popleft().result()
            pending.append(pool.submit(_reduce, item, weight, plan))
        while pending:
            yield pending.popleft().result()


class _RunningSum(Generic[_Part]):
    """Adds parts once they outweigh the sum so far, which keeps both time and memory linear."""

    # In contexts: what is never worth adding early, and what a part weighs even if it is empty.
    _FLOOR, _OVERHEAD = 1 << 20, 1 << 13

    def __init__(self, add: Callable[[list[_Part]], _Part]) -> None:
        self._add: Callable[[list[_Part]], _Part] = add
        self._parts: list[_Part] = []
        self._waiting = 0

    def __bool__(self) -> bool:
        return bool(self._parts)

    def push(self, part: _Part) -> None:
        if len(self._parts) > 1 and self._waiting > max(self._FLOOR, len(self._parts[0].contexts)):
            self._parts, self._waiting = [self._add(self._parts)], 0
        self._parts.append(part)
        self._waiting += len(part.contexts) + self._OVERHEAD

    def pop(self) -> _Part:
        parts, self._parts = self._parts, []
        return self._add(parts)
