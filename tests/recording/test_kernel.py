"""The kernel and its modules, played by ordinary programs whose traces are moved to kernel addresses."""

import pytest

import pgokit
from support.builds import FOR_PROFILING, build, trace
from support.commands import PROGRAMS, pgokit_cli, profgen
from support.perf_writer import PLAIN, STACKS, Event, PerfFile, Sample, Trace
from support.recordings import (
    APP,
    CONTEXTS,
    FLAT,
    TRACE,
    build_id,
    functions,
    generate,
    llvm_profile,
    load_bias,
    saved,
    similarity,
    timed,
)

LINKED, MODULES = 0xFFFF_FFFF_8100_0000, 0xFFFF_FFFF_C040_0000
IMAGE = "[kernel.kallsyms]_text"
QUIRKS, TWIN = PROGRAMS / "generation/quirks.c", PROGRAMS / "generation/twin.c"
FLAGS = *FOR_PROFILING, "-fno-omit-frame-pointer"
with_and_without_kaslr = pytest.mark.parametrize("slide", [0, 0x1C20_0000], ids=["fixed", "KASLR"])


def as_text(run, name=IMAGE, *, stacks=False):
    mapping = f"PERF_RECORD_MMAP -1/0: [{run.start:#x}({run.size:#x}) @ {run.start:#x}]: x {name}\n"
    return mapping + "".join(sample.as_text(stacks=stacks) for sample in run.samples)


@with_and_without_kaslr
@pytest.mark.parametrize("stacks", [False, True])
def test_the_flag_takes_any_binary_for_the_kernel(tmp_path, slide, stacks):
    text = saved(tmp_path, as_text(TRACE.at(LINKED + slide), stacks=stacks))
    expected = CONTEXTS if stacks else FLAT
    assert pgokit_cli("gen", text, "--kernel", "--binary", APP, "--format=text", "-o", "-").stdout == expected
    assert profgen("--kernel", "--ps", text, "--binary", APP, "--format=text", "-o", "-").stdout == expected
    assert llvm_profile(text, APP, "--kernel") == expected


@pytest.fixture(scope="module")
def kernel():
    """A program linked where Linux is, and a trace of it there."""
    link = "clang-22", *FLAGS, QUIRKS, TWIN, "-fuse-ld=lld", "-Wl,-z,separate-code"
    runnable = build(*link)
    image = build(*link, f"-Wl,--image-base={LINKED - 0x1000:#x},--defsym=_stext=main", name="vmlinux")
    run = Trace.read(trace(runnable, 20, stacks=True))
    shift = functions(image)["main"].start - functions(runnable)["main"].start
    return image, run.at(run.start - load_bias(runnable, run) + shift)


@with_and_without_kaslr
def test_a_kernel_needs_no_flag(tmp_path, kernel, slide):
    image, run = kernel
    run = run.at(run.start + slide)
    text = saved(tmp_path, as_text(run, stacks=True))
    expected = llvm_profile(text, image, "--kernel")
    assert "fibonacci" in expected
    assert generate(text, image)[::2] == (expected, "")

    # perf gives the address of the symbol that ends the name, and the kernel is in every process.
    anchor = functions(image)["main"].start + slide
    file = PerfFile(Event(fields=STACKS))
    file.mapping("[kernel.kallsyms]_stext", anchor, run.size, anchor, pid=-1, old=True)
    file.samples(run.samples[::2], pid=0)
    file.samples(run.samples[1::2], pid=77)
    file.build_ids["[kernel.kallsyms]"] = build_id(image)
    assert generate(file.write(tmp_path / "perf.data"), image)[::2] == (expected, "")

    file.build_ids["[kernel.kallsyms]"] = b"\7" * 20
    with pytest.raises(pgokit.InputError, match=f"{'07' * 20}.*{build_id(image).hex()}"):
        generate(file.write(tmp_path / "perf.data"), image)


def test_text_without_the_kernels_mapping_is_taken_to_have_no_slide(tmp_path, kernel):
    image, run = kernel
    profile, _, warnings = generate(saved(tmp_path, as_text(run).partition("\n")[2]), image)
    assert profile == llvm_profile(saved(tmp_path, as_text(run)), image, "--kernel")
    assert "link-time addresses" in warnings


@pytest.mark.parametrize("writes_zeros", [False, True])
def test_hidden_kernel_addresses_are_explained(tmp_path, kernel, writes_zeros):
    image, run = kernel
    file = PerfFile()
    file.mapping("/bin/sh", *TRACE[:3])
    if writes_zeros:
        file.mapping(IMAGE, 0, 2**64 - 1, 0, pid=-1, old=True)
    file.samples(run.samples)
    with pytest.raises(pgokit.InputError, match="kptr_restrict"):
        generate(file.write(tmp_path / "perf.data"), image)


def test_a_recording_without_the_kernel_is_explained(tmp_path, kernel):
    with pytest.raises(pgokit.InputError, match=r"no kernel samples.*cycles:k"):
        generate(PerfFile().run("/bin/sh", TRACE).write(tmp_path / "perf.data"), kernel[0])


@pytest.mark.parametrize("name", ["/lib/modules/6.1.0/kernel/net/nf-quirks.ko.xz", "[nf_quirks]"])
def test_a_module(tmp_path, name):
    """llvm-profgen cannot read a module, so it gets the program that the same object is linked into."""
    module = build("clang-22", *FLAGS, "-Dcold=used", "-c", QUIRKS, name="nf-quirks.ko")
    program = build("clang-22", *FLAGS, "-Dscramble=namesake", module, TWIN)
    run = Trace.read(trace(program, 20))
    start = load_bias(program, run) + functions(program)["main"].start - functions(module)["main"].start
    size = max(code.stop for code in functions(module).values())

    def placed(base, run=run):
        def move(address):
            return address - start + base if 0 <= address - start < size else LINKED

        return [sample.moved(move) for sample in run.samples]

    expected = llvm_profile(saved(tmp_path, run._replace(samples=placed(start)).as_text(program)), program)
    file = PerfFile()
    file.mapping(IMAGE, LINKED, 0x100_0000, LINKED, pid=-1, old=True)
    file.mapping(name, MODULES, 0x9000, pid=-1, old=True)
    # Since Linux 6.4 a module's size includes data that lies elsewhere, so these two seem to overlap it.
    file.mapping("[before]", MODULES - 0x1000, 0x9000, pid=-1, old=True)
    file.mapping("[after]", MODULES + 0x2000, 0x9000, pid=-1, old=True)
    file.samples([*placed(MODULES), Sample((MODULES + 0x2000,))])
    text, ledger, _ = generate(file.write(tmp_path / "perf.data"), module)
    assert text == expected
    assert "fibonacci" in text
    assert ledger.unused["kernel: [after]"] == 1 and ledger.unused["kernel"] > 0

    plain = PerfFile(Event(fields=PLAIN))
    plain.mapping(name, MODULES, 0x9000, pid=-1, old=True)
    plain.samples(placed(MODULES, timed(run, program)))
    assert similarity(tmp_path, generate(plain.write(tmp_path / "perf.data"), module).text, expected) > 0.8
