"""Our test programs, and llvm-profgen as the judge of what their recordings give."""

import contextlib
import io

from pgokit.cli.llvm.profgen import main
from support.builds import FOR_PROFILING, build, trace
from support.commands import FIXTURES, PROGRAMS, run

RECORDED = FIXTURES / "generation"
PROBES = "-fpseudo-probe-for-profiling"
# llvm-profgen's flags that stop at each stage of making a context profile.
STAGES = {
    "unwound": ("--skip-symbolization",),
    "contexts": ("--csspgo-preinliner=0", "--gen-cs-nested-profile=0"),
    "default": (),
}
SOURCES = {
    "quirks": (PROGRAMS / "generation/quirks.c", PROGRAMS / "generation/twin.c"),
    "templates": ("-std=c++17", PROGRAMS / "templates.cpp"),
    "coroutines": ("-std=c++20", PROGRAMS / "generation/coroutines.cpp"),
}
_ROUNDS = {"quirks": 12, "templates": 1, "coroutines": 10}


def program(name, *flags, compiler="clang-22"):
    base = FOR_PROFILING if "clang" in compiler else ("-O2", "-g")
    if name != "quirks":
        compiler = compiler.replace("clang", "clang++").replace("gcc", "g++")
    return build(compiler, *base, "-fno-omit-frame-pointer", *flags, *SOURCES[name])


def recording(name, binary, *, stacks=False):
    return trace(binary, _ROUNDS[name], period=101, stacks=stacks)


def ours(folder, binary, *flags):
    """The text that pgokit-profgen writes, and its messages. It runs in this process, which is quicker."""
    output, messages = folder / "ours.txt", io.StringIO()
    with contextlib.redirect_stderr(messages):
        status = main([f"--binary={binary}", "--format=text", f"--output={output}", *map(str, flags)])
    assert status == 0, messages.getvalue()
    return output.read_text(), messages.getvalue()


def llvms(folder, binary, *flags):
    output = folder / "llvm.txt"
    run("llvm-profgen-22", f"--binary={binary}", "--format=text", f"--output={output}", *flags)
    return output.read_text()


def assert_same_as_llvm(folder, binary, *flags):
    """Returns the text that both wrote, and our messages."""
    expected = llvms(folder, binary, *flags)
    text, messages = ours(folder, binary, *flags)
    assert expected, "an empty profile shows nothing"
    # Lists, as pytest takes minutes to explain how two long strings differ.
    assert text.splitlines(keepends=True) == expected.splitlines(keepends=True)
    return text, messages
