"""Sample profiles for tests: random ones, and ways to run commands on them without starting a process."""

import contextlib
import io
import re
from typing import NamedTuple

import pgokit
from pgokit.cli import main as pgokit_main
from pgokit.cli.llvm import profdata as profdata_main
from support.commands import FIXTURES, run

STORED = FIXTURES / "sample"
KINDS = ("lines", "probes", "contexts", "probe contexts")

_NAMES = ("main", "a", "b", "ab", "_Z1cv", "_ZN2ns1dEi", "e.llvm.12", "f")
_PLACES = ("0", "1", "2", "2.1", "2.300", "3.1048577", "3.70000", "10", "65535")


class Outcome(NamedTuple):
    status: int
    output: bytes
    messages: str


def in_process(main, *arguments):
    output, messages = io.TextIOWrapper(io.BytesIO()), io.StringIO()
    with contextlib.redirect_stdout(output), contextlib.redirect_stderr(messages):
        status = main([str(word) for word in arguments])
    return Outcome(status, output.buffer.getvalue(), messages.getvalue())


def command(*arguments, status=0):
    """Runs `pgokit`."""
    outcome = in_process(pgokit_main.main, *arguments)
    assert outcome.status == status, outcome.messages
    return outcome


def drop_in(subcommand, *arguments, status=0):
    """Runs `pgokit-profdata SUBCOMMAND --sample`."""
    outcome = in_process(profdata_main.main, subcommand, "--sample", *arguments)
    assert outcome.status == status, outcome.messages
    return outcome


def llvm(subcommand, *arguments):
    """What `llvm-profdata-22 SUBCOMMAND --sample` prints."""
    return run("llvm-profdata-22", subcommand, "--sample", *arguments, text=False).stdout


def as_llvm_reads(path):
    """A binary profile's functions, summary, sections and flags, but not where each lies."""
    sections = re.sub(rb"Offset: \d+|Size: \d+", b"", llvm("show", "--show-sec-info-only", path))
    return llvm("show", "--detailed-summary", path), sections


def parse(folder, text):
    (folder / "parsed.txt").write_bytes(text if isinstance(text, bytes) else text.encode())
    return pgokit.read(folder / "parsed.txt")


def text_of(profile, folder):
    profile.write(folder / "written.txt", format="text")
    return (folder / "written.txt").read_text()


def random_text(chance, kind):
    """A text profile in no order, with repeated keys. No two functions are likely to have equal totals."""
    text = ""
    for _ in range(14):
        name = label = chance.choice(_NAMES)
        if "contexts" in kind:
            callers = [f"{chance.choice(_NAMES[:2])}:{chance.choice(_PLACES[2:4])}" for _ in range(3)]
            name = chance.choice(_NAMES[:4])
            label = f"[{' @ '.join([*callers[: chance.randrange(4)], name])}]"
        total = chance.randrange(10 ** chance.randrange(4, 8))
        text += f"{label}:{total}:{chance.randrange(3)}\n{_random_body(chance, kind, name, 1)}"
    return text


def _random_body(chance, kind, name, depth):
    def count():
        return chance.choice([0, 1, 5, chance.randrange(10**3), chance.randrange(10**6)])

    lines = []
    for place in chance.choices(_PLACES, k=chance.randrange(5)):
        targets = "".join(f" {callee}:{count()}" for callee in chance.sample(_NAMES, chance.randrange(3)))
        lines.append(f"{place}: {count()}{targets}\n")
    for place in chance.choices(
        _PLACES[1:6], k=0 if "contexts" in kind or depth > 3 else chance.randrange(3)
    ):
        callee = chance.choice(_NAMES)
        lines.append(f"{place}: {callee}:{count()}\n{_random_body(chance, kind, callee, depth + 1)}")
    chance.shuffle(lines)
    if "probe" in kind:
        lines.append(f"!CFGChecksum: {_NAMES.index(name) + 2**60}\n")
    if "contexts" in kind:
        lines.append(f"!Attributes: {(2, 2, 1, 0)[_NAMES.index(name)]}\n")
    return "".join(" " * depth + line for line in lines)
