"""Inputs in any wrapping, and outputs that are whole or absent."""

import bz2
import gzip
import lzma
import random

import pytest
import zstandard

from pgokit import InputError, OutputError
from pgokit.core.output import open_output
from pgokit.core.source import Source

DATA = random.Random(0).randbytes(150_000)
PACKERS = {"gzip": gzip.compress, "zstd": zstandard.compress, "xz": lzma.compress, "bzip2": bz2.compress}


@pytest.mark.parametrize("pack", [bytes, *PACKERS.values()])
def test_parts_joined_with_cat_read_as_one(pack, tmp_path):
    (tmp_path / "file").write_bytes(pack(DATA[:100]) + pack(DATA[100:]))
    with Source(tmp_path / "file") as source:
        assert source.head == DATA[:65536]
        assert bytes(source.contents()) == DATA


@pytest.mark.parametrize("packer", PACKERS)
def test_cut_compressed_data_is_an_error(packer, tmp_path):
    (tmp_path / "file").write_bytes(PACKERS[packer](DATA)[:-10])
    with pytest.raises(InputError, match=r"file: .* cut short"), Source(tmp_path / "file") as source:
        source.contents()


@pytest.mark.parametrize("packer", ["gzip", "xz", "bzip2"])
def test_damaged_compressed_data_is_an_error(packer, tmp_path):
    packed = PACKERS[packer](DATA)
    (tmp_path / "file").write_bytes(packed[:1000] + bytes(50) + packed[1050:])
    with pytest.raises(InputError, match="file: "), Source(tmp_path / "file") as source:
        source.contents()


def test_a_failure_while_writing_leaves_only_the_old_file(tmp_path):
    (tmp_path / "out").write_text("old")
    with pytest.raises(ZeroDivisionError), open_output(tmp_path / "out") as stream:
        stream.write(b"new")
        raise ZeroDivisionError
    assert {path.name: path.read_text() for path in tmp_path.iterdir()} == {"out": "old"}


def test_replacing_keeps_the_link_and_the_permissions(tmp_path):
    (tmp_path / "real").touch(0o600)
    (tmp_path / "link").symlink_to("real")
    with open_output(tmp_path / "link") as stream:
        stream.write(b"new")
    assert (tmp_path / "link").is_symlink()
    assert (tmp_path / "real").read_text() == "new"
    assert (tmp_path / "real").stat().st_mode & 0o777 == 0o600


def test_a_missing_folder_is_named(tmp_path):
    with pytest.raises(OutputError, match="absent/out: cannot write"), open_output(tmp_path / "absent/out"):
        pass
