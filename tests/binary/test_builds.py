"""Across compilers, linkers and DWARF forms, every instruction and each profile is as LLVM 22 has it."""

import re

import pytest

import pgokit
from pgokit.binary.program import Program
from support.builds import build, interpreter, trace, trace_interpreter
from support.commands import need, run
from support.llvm_binary import (
    CPP_SOURCES,
    all_instructions,
    assert_agrees_with_symbolizer,
    assert_decodes_as,
    cpp_program,
    our_probes,
    packaged,
    profgen_instructions,
    profgen_probes,
    rust_program,
    small_program,
)
from support.profgen import PROBES, assert_same_as_llvm, llvms, program, recording

DISCARD = "-ffunction-sections -Wl,--gc-sections"
C_BUILDS = [
    "clang-14 -gdwarf-2",
    "clang-14 -gdwarf-4 -gsplit-dwarf",
    "clang-16 -gdwarf-3 -no-pie",
    "clang-19 -gdwarf-5 -gdwarf64",
    "clang-22 -gline-tables-only",
    "clang-22 -gsplit-dwarf -fsplit-dwarf-inlining",
    "clang-22 -gsplit-dwarf -mllvm -minimize-addr-in-v5=Form",
    "clang-22 -fuse-ld=lld -flto -gz=zstd",
    "clang-22 -fuse-ld=lld -flto=thin -gsplit-dwarf",
    f"clang-22 -fuse-ld=lld {DISCARD} -Wl,--icf=all",
    f"clang-22 -fuse-ld=gold {DISCARD} -gdwarf-4",
    f"clang-22 -fuse-ld=mold {DISCARD} -gz=zlib",
    f"clang-22 -fuse-ld=bfd {DISCARD} -Wl,-z,noseparate-code,-z,max-page-size=0x200000",
    "gcc -gdwarf-2 -gstrict-dwarf",
    "gcc -gdwarf-5 -gsplit-dwarf",
    "gcc -flto -gz",
    "gcc -no-pie -ffunction-sections -Wl,--section-start=.fini=0x900000,--section-start=.init=0x800000",
    f"gcc -fuse-ld=mold {DISCARD} -Wl,--icf=all",
]
CPP_BUILDS = [
    "clang++-14 -fuse-ld=gold -gdwarf-4",
    "clang++-22 -fuse-ld=lld -fdebug-info-for-profiling",
    "clang++-22 -fuse-ld=mold -gline-tables-only",
    "g++ -O0 -fuse-ld=gold",
    "g++ -fuse-ld=mold",
    "g++ -gsplit-dwarf -fdebug-types-section",
]


def check(binary, folder, *arguments, period=53):
    """Returns the frames of each instruction, and the profile."""
    assert_decodes_as(Program(binary), profgen_instructions(binary))
    frames = assert_agrees_with_symbolizer(binary, folder)
    text, _ = assert_same_as_llvm(folder, binary, "--perfscript", trace(binary, *arguments, period=period))
    return frames, text


def words(command):
    need(*(f"ld.{linker}" for linker in ("gold", "mold") if f"={linker}" in command))
    return command.split()


@pytest.mark.parametrize("command", C_BUILDS)
def test_c(command, tmp_path):
    frames, _ = check(small_program(*words(command)), tmp_path, period=29)
    assert max(map(len, frames)) >= 2


@pytest.mark.parametrize("command", CPP_BUILDS)
def test_cpp_units_that_share_templates(command, tmp_path):
    _, text = check(cpp_program(*words(command)), tmp_path)
    assert "spread" in text


@pytest.mark.filterwarnings("ignore:too few samples")
def test_only_the_drop_in_follows_llvm_in_listing_code_that_never_ran(tmp_path):
    binary = cpp_program(*words("g++ -O0 -fuse-ld=gold"))
    recorded = trace(binary, period=53)
    pgokit.generate(recorded, binary=binary).write(tmp_path / "gen.txt", format="text")
    text = (tmp_path / "gen.txt").read_text()
    assert text != llvms(tmp_path, binary, "--perfscript", recorded)
    # Another linker puts the same code above the discarded copies.
    moved = cpp_program("g++", "-O0")
    expected = llvms(tmp_path, moved, "--perfscript", trace(moved, period=53))
    assert lines_of_fill(text) == lines_of_fill(expected)


def lines_of_fill(text):
    body = re.search(r"^_Z4fillPji:.*\n((?: .*\n)+)", text, re.MULTILINE)[1]
    return [line.partition(":")[0] for line in body.splitlines()]


def test_of_many_copies_of_a_function_few_are_read(tmp_path):
    idle = build("g++", "-O2", "-g", "-c", CPP_SOURCES[2], name="idle.o").read_bytes()
    copies = [tmp_path / f"{number}.o" for number in range(40)]
    for number, copy in enumerate(copies):
        copy.write_bytes(idle.replace(b"idle\0", b"id%02d\0" % number))
    run("g++", "-O2", "-g", *CPP_SOURCES[:2], *copies, "-o", binary := tmp_path / "app")
    assert_same_as_llvm(tmp_path, binary, "--perfscript", trace(binary, period=53))
    opened = Program(binary)
    opened.debug_info.function_ranges([opened.code_symbols.address_of(b"_Z6spreadILi5EEjj")])
    assert 0 < sum(name.startswith(b"id") for name in opened.debug_info.names) < 10


@pytest.mark.parametrize("compiler", ["clang-22", "gcc"])
def test_template_heavy_cpp(compiler, tmp_path):
    binary = program("templates", compiler=compiler)
    assert max(map(len, assert_agrees_with_symbolizer(binary, tmp_path))) > 8
    assert_same_as_llvm(tmp_path, binary, "--perfscript", recording("templates", binary))


def test_data_within_a_sampled_function_is_reported(tmp_path):
    (source := tmp_path / "data.c").write_text(
        "int main(void) {\n  for (int round = 0; round < 999; round++)\n"
        '    asm volatile("jmp 1f; .byte 0x06, 0xff, 0xff; 1:");\n}\n'
    )
    run("clang-22", "-O1", "-g", source, "-o", binary := tmp_path / "app")
    _, messages = assert_same_as_llvm(tmp_path, binary, "--perfscript", trace(binary, period=53))
    assert "app: 3 bytes of sampled" in messages


def test_rust(tmp_path):
    binary = rust_program("-Csplit-debuginfo=packed")
    addresses = all_instructions(Program(binary)).address
    assert_agrees_with_symbolizer(binary, tmp_path, addresses[::5])
    recorded = trace(binary, "pack my box with five dozen liquor jugs" * 30, period=53)
    assert "btree" in assert_same_as_llvm(tmp_path, binary, "--perfscript", recorded)[0]


def test_an_interpreter_linked_by_gold(tmp_path):
    binary = interpreter(link=words("-fuse-ld=gold"))
    assert len(assert_agrees_with_symbolizer(binary, tmp_path)) > 50_000
    assert_same_as_llvm(tmp_path, binary, "--perfscript", trace_interpreter(binary, rounds=1))


@pytest.mark.parametrize(
    ("command", "tool"), [("clang-22 -gdwarf-5", "llvm-dwp-22"), ("gcc -gdwarf-4", "dwp")]
)
def test_dwarf_packages(command, tool, tmp_path):
    # The program cannot say where its .dwo files are.
    split = small_program(*command.split(), "-gsplit-dwarf", "-fdebug-prefix-map=/=.//")
    frames, _ = check(packaged(split, tool), tmp_path)
    assert max(map(len, frames)) >= 2


@pytest.mark.parametrize("compiler", ["clang-22 --target=aarch64-linux-gnu", "aarch64-linux-gnu-gcc"])
def test_aarch64(compiler, tmp_path):
    need("aarch64-linux-gnu-gcc")
    binary = small_program(*compiler.split(), "-mbranch-protection=standard")
    assert_decodes_as(Program(binary), profgen_instructions(binary))
    assert_agrees_with_symbolizer(binary, tmp_path)


def test_a_shared_library_of_mixed_versions(tmp_path):
    old = small_program("gcc", "-gdwarf-2", "-fPIC", "-r", name="old.o")
    new = cpp_program("clang++-22", "-Dmain=sort_keys", "-fPIC", "-shared", old)
    names = {frame[0] for chain in assert_agrees_with_symbolizer(new, tmp_path) for frame in chain}
    assert {"checksum", "_Z4fillPji"} <= names


@pytest.mark.parametrize(
    "command",
    [
        "clang-14",
        "clang-16 -fuse-ld=gold",
        "clang-19 -fbasic-block-sections=all",
        f"clang-22 -fuse-ld=lld -flto=thin {DISCARD}",
        "clang-22 -mllvm -enable-fs-discriminator",
    ],
)
def test_pseudo_probes(command):
    binary = small_program(*words(command), PROBES)
    expected = profgen_probes(binary)
    # LLVM lists only those at an instruction, and a probe may lie past its function's end.
    listed = set(all_instructions(Program(binary)).address.tolist())
    assert len(expected) > 50
    assert sorted(probe for probe in our_probes(Program(binary)) if probe[0] in listed) == sorted(expected)
