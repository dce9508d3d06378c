"""Committed recordings against llvm-profgen's committed profiles. Nothing here needs LLVM."""

import gzip
import random

import pytest

import pgokit
from support.commands import profgen
from support.damaged_traces import parse
from support.profgen import RECORDED, STAGES, ours

ALL_STAGES = {**STAGES, "flat": ("--ignore-stack-samples",)}
by_lines_and_probes = pytest.mark.parametrize("name", ["lines", "probes"])


def expected(name, stage):
    return (RECORDED / f"{name}.{stage}.txt").read_text()


def unpacked(name, folder):
    path = folder / "run.perfscript"
    path.write_bytes(gzip.decompress((RECORDED / f"{name}.perfscript.gz").read_bytes()))
    return path


def as_text(profile, folder):
    profile.write(folder / "profile.txt", format="text")
    return (folder / "profile.txt").read_text()


@by_lines_and_probes
@pytest.mark.parametrize("stage", ALL_STAGES)
def test_each_stage_is_llvms(name, stage):
    recording = RECORDED / f"{name}.perfscript.gz"
    flags = ("--binary", RECORDED / name, "--perfscript", recording, "--format=text", "-o", "-")
    assert profgen(*flags, *ALL_STAGES[stage]).stdout == expected(name, stage)


@by_lines_and_probes
@pytest.mark.parametrize("threads", [1, 3])
def test_the_library_gives_llvms_default(name, threads, tmp_path):
    profile = pgokit.generate(unpacked(name, tmp_path), binary=RECORDED / name, threads=threads)
    assert as_text(profile, tmp_path) == expected(name, "default")


@by_lines_and_probes
def test_the_order_of_samples_does_not_matter(name, tmp_path):
    header, samples = parse(unpacked(name, tmp_path))
    random.Random(1).shuffle(samples)
    (tmp_path / "shuffled").write_text(header + "".join(map(str, samples)))
    assert ours(tmp_path, RECORDED / name, "--ps", tmp_path / "shuffled")[0] == expected(name, "default")


@by_lines_and_probes
def test_a_recording_in_parts_gives_the_same_profile(name, tmp_path):
    header, samples = parse(unpacked(name, tmp_path))
    parts = [tmp_path / f"part{number}" for number in range(3)]
    for number, part in enumerate(parts):
        part.write_text(header + "".join(map(str, samples[number::3])))
    assert as_text(pgokit.generate(parts, binary=RECORDED / name), tmp_path) == expected(name, "default")


@by_lines_and_probes
def test_an_aggregated_count_stands_for_repeats(name, tmp_path):
    header, samples = parse(unpacked(name, tmp_path))
    (tmp_path / "repeated").write_text(header + "".join(map(str, samples * 3)))
    for sample in samples:
        sample.count = 3
    (tmp_path / "counted").write_text(header + "; three of each\n" + "".join(map(str, samples)))
    repeated, counted = (
        ours(tmp_path, RECORDED / name, "--ps", tmp_path / f)[0] for f in ("repeated", "counted")
    )
    assert counted == repeated != expected(name, "default")


@by_lines_and_probes
def test_the_ledger_names_the_mode_and_adds_up(name, tmp_path):
    recording = unpacked(name, tmp_path)
    ledger = pgokit.generate(recording, binary=RECORDED / name).ledger
    assert ledger.mode.startswith("context-sensitive profile by " + name.replace("probes", "pseudo probes"))
    assert ledger.samples == len(parse(recording)[1]) == ledger.used + sum(ledger.unused.values())
    assert ledger.unused["in a prologue or epilogue"] > 0


def test_probe_contexts_survive_the_unsymbolized_form(tmp_path):
    """llvm-profgen 22 crashes on this file, although it wrote it."""
    text, _ = ours(tmp_path, RECORDED / "probes", "--unsymbolized-profile", RECORDED / "probes.unwound.txt")
    assert text == expected("probes", "default")


@by_lines_and_probes
def test_preinlining_without_folding_recursion_keeps_every_function(name, tmp_path):
    """llvm-profgen 22 crashes here."""
    ours(tmp_path, RECORDED / name, "--ps", RECORDED / f"{name}.perfscript.gz", "--compress-recursion=0")
    flat = pgokit.read(tmp_path / "ours.txt").flatten()
    assert set(flat) == set(pgokit.read(RECORDED / f"{name}.default.txt").flatten())
