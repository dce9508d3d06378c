"""Reading and writing LLVM's YAML."""

import json

import pytest
import yaml

import pgokit
from pgokit import InputError
from support.commands import run
from support.heap import HEAP, entries_of, entries_of_yaml, guid, llvm_show, unzipped

pytestmark = pytest.mark.filterwarnings("error")

LISTING = unzipped("22-annotated.yaml")
RECORDS = LISTING[LISTING.rindex("---") :]
SOURCE = (HEAP / "annotated.yaml").read_text()


def read_text(text, folder, encoding="utf-8"):
    (folder / "in.yaml").write_bytes(text.encode(encoding))
    return pgokit.read(folder / "in.yaml")


def as_text(profile, folder):
    profile.write(folder / "out.yaml", format="yaml")
    return (folder / "out.yaml").read_text()


@pytest.mark.parametrize("name", ["22-version3", "22-full", "22-annotated"])
def test_what_llvm_prints_is_read_and_printed_again_to_the_byte(name, tmp_path):
    listing = unzipped(f"{name}.yaml")
    profile = read_text(listing, tmp_path)
    assert entries_of(profile) == entries_of_yaml(listing)
    assert as_text(profile, tmp_path) == listing[listing.rindex("---") :]


def test_names_are_hashed_as_llvm_hashes_them(tmp_path):
    profile = pgokit.read(HEAP / "annotated.yaml")
    assert as_text(profile, tmp_path) == RECORDS
    assert profile[guid("main")].name == "main"


@pytest.mark.parametrize(
    "saved",
    [
        pytest.param(SOURCE.replace("\n", "\r\n"), id="crlf"),
        pytest.param(LISTING.replace("\n", "\r\n"), id="crlf-listing"),
        pytest.param("\ufeff" + LISTING, id="byte-order-mark"),
        pytest.param("# made on Monday\n\n" + SOURCE.removeprefix("---\n").removesuffix("...\n"), id="bare"),
        pytest.param("%YAML 1.2\n" + SOURCE.rstrip(), id="directive"),
        pytest.param(LISTING.replace("false }\n", "false }  # a note\n\n"), id="comments"),
        pytest.param(SOURCE.replace("false", "False").replace("4096", "0x1000"), id="spellings"),
        pytest.param(SOURCE.replace("  main", " \u00a0main"), id="no-break-space"),
        pytest.param(yaml.dump(yaml.load(RECORDS, yaml.BaseLoader), sort_keys=False), id="block-style"),
        pytest.param(json.dumps(yaml.load(RECORDS, yaml.BaseLoader), indent=1), id="json"),
    ],
)
def test_a_file_reads_however_it_was_saved(saved, tmp_path):
    assert as_text(read_text(saved, tmp_path), tmp_path) == RECORDS


def test_a_listing_that_was_cut_between_lines_is_warned_of(tmp_path):
    with pytest.warns(pgokit.PgokitWarning, match="may be cut short"):
        read_text(LISTING[: LISTING.index("DataAccessProfiles")], tmp_path)


def test_documents_joined_with_cat_add_up(tmp_path):
    profile = read_text(LISTING + LISTING, tmp_path)
    assert (len(profile), profile.total_bytes) == (2, 8192)
    assert "AccessCount:     1000" in as_text(profile, tmp_path)


def test_llvm_reads_our_yaml(tmp_path):
    as_text(pgokit.read(HEAP / "llvm/22-annotated"), tmp_path)
    run("llvm-profdata-22", "merge", "--memprof-version=4", tmp_path / "out.yaml", "-o", tmp_path / "indexed")
    assert llvm_show(tmp_path / "indexed") == LISTING


def test_odd_symbols_are_quoted_as_llvm_quotes_them(tmp_path):
    names = [
        "a b",
        "it's",
        "a:b",
        "-x",
        "12",
        "null",
        "$s4main",
        "x#y",
        "größe",
        "a,b",
        "[x]",
        "_Z1x.__uniq.1",
    ]
    text = "---\nDataAccessProfiles:\n  KnownColdSymbols:\n"
    profile = read_text(text + "".join(f'    - "{name}"\n' for name in names), tmp_path)
    run("llvm-profdata-22", "merge", "--memprof-version=4", tmp_path / "in.yaml", "-o", tmp_path / "indexed")
    theirs = llvm_show(tmp_path / "indexed")
    assert as_text(profile, tmp_path) == theirs[theirs.rindex("---") :]


@pytest.mark.parametrize(
    ("old", "new", "line", "message"),
    [
        ("TotalSize:", "Size:", 11, "unknown key 'Size'; the keys here are AllocCount"),
        ("4096", "-1", 11, "'-1' is not a whole number"),
        ("4096", "4,096", 11, "'4,096' is not a whole number"),
        ("TotalLifetime: ", "TotalSize: ", 12, "TotalSize is given twice"),
        ("LineOffset: 3, ", "", 6, "LineOffset is missing"),
        ("Column: 12", "Column: 4294967296", 6, "not a whole number from 0 to 4294967295"),
        ("0x968f4cde3c4c047f", "1234", 3, "its GUID in hexadecimal"),
        ("IsInlineFrame: true", "IsInlineFrame: 2", 7, "neither true nor false"),
        ("    CallSites:", "\tCallSites:", 15, "not valid YAML"),
        ("    AllocSites:", "    AllocSites: 5\n    Others:", 4, "expected a list"),
    ],
)
def test_a_mistake_is_reported_at_its_line(old, new, line, message, tmp_path):
    with pytest.raises(InputError, match=message) as caught:
        read_text(RECORDS.replace(old, new, 1), tmp_path)
    assert caught.value.line == line


def test_llvms_listing_of_a_raw_file_is_explained(tmp_path):
    with pytest.raises(InputError, match=r"listing of a raw dump.*give the raw dump itself"):
        read_text(unzipped("22-run-listing"), tmp_path)
