"""Written traces of main -> sort_values -> qsort -> by_scrambled -> scramble, where qsort is in a library."""

import re
from types import SimpleNamespace

import pytest

from support.commands import run
from support.damaged_traces import KERNEL, LIBRARY, Sample
from support.profgen import RECORDED, STAGES, assert_same_as_llvm

LOAD_BIAS = 0x555555554000
QSORT, MERGE_SORT = LIBRARY + 0x100, LIBRARY + 0x900


def places(binary):
    """The loaded addresses that the traces need, found in LLVM's disassembly."""
    listing = run("llvm-objdump-22", "--disassemble", "--no-show-raw-insn", binary).stdout

    def find(function, text=""):
        """The first such instruction of the function, and the one after it."""
        body = re.search(rf"<\w*{function}\w*(\.\S+)?>:\n(.+\n)+", listing)[0]
        found = re.search(rf"^ +(\w+):.*{text}.*\n +(\w+):", body, re.MULTILINE)
        return [LOAD_BIAS + int(address, 16) for address in found.groups()]

    at = SimpleNamespace()
    at.call_sort, at.after_sort = find("\\bmain", "call.*sort_values")
    at.sort, _ = find("sort_values")
    at.call_qsort, at.after_qsort = find("sort_values", "call.*qsort")
    _, at.sort_return = find("sort_values", r"popq\s+%rbp")
    at.compare, at.compare_prologue = find("by_scrambled")
    at.call_scramble, at.after_scramble = find("by_scrambled", "call")
    at.scramble, _ = find("(?<!by_)scramble")
    at.skip_rounds, _ = find("(?<!by_)scramble", "je")
    at.scramble_epilogue, at.scramble_return = find("(?<!by_)scramble", r"popq\s+%rbp")
    return at


def cases(at):
    """Each case's sample, a context that it must yield, and what the ledger must say."""
    into_library = [(at.call_qsort, QSORT), (at.call_sort, at.sort)]
    callback = [(MERGE_SORT + 8, at.compare), (QSORT + 8, MERGE_SORT), *into_library]
    scrambling = [
        *((at.scramble_return, at.after_scramble), (at.skip_rounds, at.scramble_epilogue)),
        (at.call_scramble, at.scramble),
    ]
    callers = [MERGE_SORT + 13, QSORT + 13, at.after_qsort, at.after_sort]
    interrupt = [(KERNEL + 8, at.after_scramble), (at.after_scramble, KERNEL)]
    return {
        "leaf in a library": (
            Sample([MERGE_SORT, QSORT + 13, at.after_qsort, at.after_sort], callback[1:]),
            r"\[main:\S+ @ sort_values\]",
            "leaf frame is outside",
        ),
        "range before the first outgoing branch": (
            Sample([QSORT, at.after_qsort, at.after_sort], into_library),
            r"\[main:\S+ @ sort_values\]",
            "leaf frame is outside",
        ),
        "callback under several external frames": (
            Sample([at.after_scramble, *callers], scrambling + callback),
            r"\[\w*by_scrambled\S*:\S+ @ \w*scramble\S*\]",
            "",
        ),
        "return from a library": (
            Sample(
                [at.after_sort],
                [(at.sort_return, at.after_sort), (QSORT + 20, at.after_qsort), *into_library],
            ),
            r"\[main:\S+ @ sort_values\]",
            "",
        ),
        "return into a library": (
            Sample(
                [MERGE_SORT + 13, *callers[1:]], [(at.scramble_return, MERGE_SORT + 13), *scrambling[1:2]]
            ),
            r"\[\w*scramble\S*\]",
            "leaf frame is outside",
        ),
        "interrupt": (
            Sample([at.after_scramble, *callers], interrupt + scrambling),
            r"\[\w*by_scrambled\S*:\S+ @ \w*scramble\S*\]",
            "",
        ),
        "interrupt of which only the return was recorded": (
            Sample([at.after_scramble, *callers], interrupt[:1] + scrambling),
            r"\[\w*scramble\S*\]",
            "unpaired jump",
        ),
        "prologue": (Sample([at.compare_prologue, *callers[1:]], callback), None, "prologue or epilogue"),
        "epilogue": (Sample([at.scramble_return, *callers], scrambling[1:]), None, "prologue or epilogue"),
        "invalid return address": (
            Sample([at.after_scramble, at.call_qsort, at.after_sort], scrambling),
            r"\[\w*by_scrambled\S*:\S+ @ \w*scramble\S*\]",
            "invalid return address",
        ),
        "range that runs backwards": (
            Sample(
                [at.after_scramble, *callers], [scrambling[0], (at.call_sort, at.after_sort), *scrambling[1:]]
            ),
            r"\[\w*scramble\S*\]",
            "invalid range",
        ),
    }


class _Anywhere:
    def __getattr__(self, name):
        return 0


@pytest.mark.parametrize("name", ["lines", "probes"])
@pytest.mark.parametrize("case", cases(_Anywhere()))
def test_case(case, name, tmp_path):
    binary, trace = RECORDED / name, tmp_path / "trace"
    at = places(binary)
    sample, context, cause = cases(at)[case]
    # One sound sample, so that no profile is empty.
    returned = [(at.sort_return, at.after_sort), (QSORT + 20, at.after_qsort)]
    sound = Sample([at.after_sort], [*returned, (at.call_qsort, QSORT), (at.call_sort, at.sort)])
    mapping = f"[{LOAD_BIAS + 0x1000:#x}(0x1000) @ 0x1000 08:01 1 1]: r-xp /app/{name}"
    trace.write_text(f"PERF_RECORD_MMAP2 7/7: {mapping}\n{sound}{sample}")

    for stage in STAGES.values():
        assert_same_as_llvm(tmp_path, binary, "--perfscript", trace, *stage)
    flags = (*STAGES["contexts"], "--csprof-merge-cold-context=0")
    text, messages = assert_same_as_llvm(tmp_path, binary, "--perfscript", trace, *flags)
    assert re.search(context, text) if context else "scramble" not in text
    assert messages.count(cause) == 1 if cause else "unwinding:" not in messages
