import csv
import io
import re
import sys
from collections import Counter

import pytest
from hypothesis import given
from pyarrow import parquet

import pgokit
from support.commands import pgokit_cli, run
from support.reports import (
    AWKWARD_NAMES,
    SERVER,
    STACKS,
    WORDS,
    as_text,
    flat_text,
    server_profile,
    words_profile,
    written,
)

pytestmark = pytest.mark.usefixtures("address_space")


def pprof(path, *options):
    """Returns what pprof prints, and the rows of its table: flat and cum by name."""
    done = run("go", "tool", "pprof", "-nodefraction=0", *options, path)
    assert not done.stderr
    rows = re.findall(
        r"(?m)^ *(\d+)B? +\S+% +\S+% +(\d+)B? +\S+%  (.+?)(?: \((?:partial-)?inline\))?$", done.stdout
    )
    return done.stdout, {name: (int(flat), int(cum)) for flat, cum, name in rows}


def test_pprof_works_out_the_same_table(tmp_path):
    pgokit_cli("export", words_profile(), "--binary", WORDS, "-o", out := tmp_path / "words.pb.gz")
    rows = pgokit.top(words_profile(), by="inclusive").rows
    assert pprof(out, "-top")[1] == {row["function"]: (row["own"], row["inclusive"]) for row in rows}
    assert set(pprof(out, "-top", "-noinlines")[1]) == {"main", "find", "make_word"}
    listed = pprof(out, "-list=^hash$", f"-source_path={WORDS.parent}")[0]
    assert re.search(rf"{rows[-1]['own']} +29: +while \(\*word\)", listed)


def test_pprof_reads_a_heap_profile(tmp_path):
    pgokit.export(server_profile(), out := tmp_path / "server.pprof", binary=SERVER)
    assert pprof(out, "-top", "-unit=byte")[1]["serve(int)"] == (0, 1050 * (512 + 2048 + 32))
    assert pprof(out, "-top", "-alloc_objects")[1]["make_buffer(unsigned int)"] == (2103, 4206)
    cold = pprof(out, "-top", "-unit=byte", "-sample_index=cold_space")[1]
    assert cold == pprof(out, "-top", "-unit=byte", "-tagfocus=verdict=^cold")[1]
    assert cold["reserve_audit_log()"] == (0, (256 << 10) + 16)


def test_pprof_takes_awkward_names_and_the_largest_counts(tmp_path):
    counts = {name: 127**power for power, name in enumerate(AWKWARD_NAMES)}
    pgokit.export(written(tmp_path, flat_text(counts)), out := tmp_path / "out.pb.gz")
    assert pprof(out, "-top", "-symbolize=none")[1] == {
        name: (count, count) for name, count in counts.items()
    }
    with pytest.warns(pgokit.PgokitWarning, match="1 were cut"):
        pgokit.export(written(tmp_path, flat_text({"f": 2**64 - 1})), out)
    assert f"{2**63 - 1}: 1" in pprof(out, "-raw")[0]


@given(STACKS)
def test_folded_stacks_add_up_equal_functions(tmp_path, stacks):
    pgokit.export(written(tmp_path, as_text(stacks, contexts=True)), out := tmp_path / "out.folded")
    expected = Counter()
    for frames, count in stacks.items():
        expected[";".join(name for name, _ in frames)] += count
    assert sorted(out.read_text().splitlines()) == sorted(
        f"{stack} {count}" for stack, count in expected.items()
    )


def test_folded_stacks_by_another_measure_and_with_a_semicolon(tmp_path):
    command = ("export", server_profile(), "--binary", SERVER, "--format", "folded", "--by", "count")
    assert "main;serve(int);render_reply();make_buffer(unsigned int) 1050\n" in pgokit_cli(*command).stdout
    assert (
        pgokit_cli("export", written(tmp_path, flat_text({"a[u8;4]": 1})), "--format=folded").stdout
        == "a[u8:4] 1\n"
    )


def test_csv_cells_stay_text(tmp_path):
    risky = [
        "=1+1",
        "+cmd",
        "-2",
        "@SUM(A1)",
        "'quoted",
        "1e5",
        "12345678901234567890",
        "TRUE",
        "dec1",
        "3-Mar",
        "1/2",
    ]
    plain = ["main", 'say"a,b"', "größe", "e", "decode1", "_1"]
    pgokit.export(written(tmp_path, flat_text(dict.fromkeys(risky + plain, 1))), out := tmp_path / "out.csv")
    assert out.read_bytes().startswith(b"\xef\xbb\xbf")
    rows = list(csv.DictReader(io.StringIO(out.read_text("utf-8-sig"))))
    for key in ("function", "symbol", "stack"):
        assert {row[key] for row in rows} == {f"'{name}" for name in risky} | set(plain)


def test_a_cell_is_no_longer_than_a_spreadsheet_holds(tmp_path):
    with pytest.warns(pgokit.PgokitWarning, match="1 cells were too long"):
        pgokit.export(
            written(tmp_path, f"[{'a_long_name:1 @ ' * 3000}leaf]:1:0\n 1: 1\n"), out := tmp_path / "out.csv"
        )
    (row,) = csv.DictReader(io.StringIO(out.read_text()))
    assert len(row["stack"]) < 32_767
    assert re.fullmatch(r"\.\.\..* @ a_long_name @ leaf", row["stack"])


@pytest.mark.parametrize("table", ["stacks", "functions", "lines", "calls"])
def test_csv_and_parquet_hold_the_same_and_lose_nothing(table, tmp_path):
    for profile, program in ((words_profile(), WORDS), (server_profile(), SERVER)):
        for name in ("out.csv", "out.parquet"):
            pgokit.export(profile, tmp_path / name, table=table, binary=program)
        rows = parquet.read_table(tmp_path / "out.parquet").to_pylist()
        as_cells = [
            {
                key: " @ ".join(cell) if key == "stack" else "" if cell is None else str(cell)
                for key, cell in row.items()
            }
            for row in rows
        ]
        assert as_cells == list(csv.DictReader(io.StringIO((tmp_path / "out.csv").read_text()))) != []
        if table != "calls":
            (key,) = rows[0].keys() & {"own", "samples", "bytes"}
            assert sum(row[key] for row in rows) == pgokit.top(profile).total


def test_parquet_says_what_to_install(monkeypatch, tmp_path):
    monkeypatch.setitem(sys.modules, "pyarrow.parquet", None)
    with pytest.raises(pgokit.PgokitError, match="extra `parquet`"):
        pgokit.export(words_profile(), tmp_path / "out.parquet")
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    ("output", "options", "message"),
    [
        ("out.xls", {}, "cannot tell a format"),
        ("out.folded", {"table": "lines"}, "only csv and parquet"),
        ("out.folded", {"by": "count"}, "can be weighed by samples"),
        ("profile.txt", {"format": "csv"}, "is an input"),
    ],
)
def test_a_wrong_request_writes_nothing(output, options, message, tmp_path):
    profile = written(tmp_path, text := flat_text({"f": 1}))
    with pytest.raises(pgokit.UsageError, match=message):
        pgokit.export(profile, tmp_path / output, **options)
    assert [path.read_text() for path in tmp_path.iterdir()] == [text]
