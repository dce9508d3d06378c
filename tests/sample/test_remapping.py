"""Matching mangled names. Compilers say which names are one function, and llvm-cxxmap what rules mean."""

import gzip
import random

import pytest

from pgokit.core.errors import InputError, PgokitWarning, UsageError
from pgokit.sample.remapping import Remapping, new_names, read_symbols
from support.commands import FIXTURES, PROGRAMS, need, run

RULES = PROGRAMS / "remapping/rules.map"
PAIRS = [
    line.split() for line in gzip.decompress((FIXTURES / "remapping/pairs.txt.gz").read_bytes()).splitlines()
]
OLD, NEW = ([pair[side].decode() for pair in PAIRS] for side in (0, 1))
STRING_ABI = "name 3std St7__cxx11\nname Sb St12basic_string\ntype Ss SbIcSt11char_traitsIcESaIcEE\n"

# Rules, two symbols, and whether they are the same function.
CASES = [
    ("name 3foo 3bar", "_Z3fooi", "_Z3bari", True),
    ("name 3foo 3bar", "_Z3fooi", "_Z3barl", False),
    ("name 3foo 3bar", "_Z4foodi", "_Z4bardi", False),
    ("name 1A N1B1CE", "_ZN1A1fEPS_S0_", "_ZN1B1C1fEPS0_S1_", True),
    ("name 1A N1B1CE", "_ZN1A1fEPS_S0_", "_ZN1B1C1fEPS0_S0_", False),
    ("name 1A N1A6detailE", "_ZN1A1fEv", "_ZN1A6detail1fEv", True),
    ("name N1A1fE N1B1gE", "_ZNK1A1fEv", "_ZNK1B1gEv", True),
    ("name N1A1fE N1B1gE", "_ZNK1A1fEv", "_ZN1B1gEv", False),
    ("name 1A 1B", "_ZN1AC1Ev", "_ZN1BC1Ev", True),
    ("name 1A 1B", "_ZN1AC1Ev", "_ZN1BC2Ev", False),
    ("name 1A 1B\nname 1B 1C", "_Z1f1A", "_Z1f1C", True),
    ("name St St3__1", "_ZSt4swapRi", "_ZNSt3__14swapERi", True),
    ("name St St3__1\nname Sa NSt3__19allocatorE", "_Z1fSaIiES_", "_Z1fNSt3__19allocatorIiEES1_", True),
    ("name 1A 1B", "_ZNW3mod1A1fEPS0_", "_ZNW3mod1B1fEPS0_", True),
    ("name 5cxx11 5cxx17", "_Z1fB5cxx11v", "_Z1fB5cxx17v", False),
    ("type i l", "_Z1fIiEvT_", "_Z1fIlEvT_", True),
    ("type i l", "_Z1fPiPl", "_Z1fPlS_", True),
    ("type i l", "_Z1fILi3EEvv", "_Z1fILl3EEvv", False),
    ("type PKc 4View", "_Z1fPKcS0_", "_Z1f4ViewS_", True),
    ("type 1AIiE 1B", "_Z1fIiEv1AIT_E", "_Z1fIiEv1B", True),
    ("type FviE FvlE", "_Z1fPFviE", "_Z1fPFvlE", True),
    (STRING_ABI, "_Z1fSsRKSs", "_Z1fNSt7__cxx1112basic_stringIcSt11char_traitsIcESaIcEEERKS4_", True),
    ("encoding 6memcpy 7memmove", "memcpy", "memmove", True),
    ("encoding 1fi 1gl", "_Z1fi", "_Z1gl", True),
    ("encoding 1fi 1gl", "_Z1fl", "_Z1gl", False),
    ("encoding 1fi 1gl", "_ZZ1fiENKUlvE_clEv", "_ZZ1glENKUlvE_clEv", True),
    ("name 1f 1g", "_Z1fv.__uniq.12", "_Z1gv.__uniq.12", True),
    ("name 1f 1g", "_Z1fv.__uniq.12", "_Z1gv.__uniq.13", False),
    ("name 1f 1g", "___Z1fv_block_invoke", "___Z1gv_block_invoke_2", True),
    ("", "_ZThn8_N1A1fEv", "_ZThn16_N1A1fEv", True),
    ("", "_ZL1fv", "_Z1fv", True),
    ("", "_Z1fv", "_Z1gv", False),
]


@pytest.fixture
def remapping(tmp_path):
    def read(text):
        (tmp_path / "rules.map").write_bytes(text.encode() if isinstance(text, str) else text)
        return Remapping(tmp_path / "rules.map")

    return read


def cxxmap(folder, old, new, status=0):
    (folder / "old").write_text("\n".join(old) + "\n")
    (folder / "new").write_text("\n".join(new) + "\n")
    done = run("llvm-cxxmap-22", "-r", "rules.map", "old", "new", cwd=folder, status=status)
    return dict(map(str.split, done.stdout.splitlines()))


@pytest.mark.parametrize(("rules", "old", "new", "same"), CASES)
def test_rules(remapping, rules, old, new, same):
    assert remapping(rules).equivalent(old, new) is same
    assert remapping(rules).equivalent(new, old) is same


@pytest.mark.parametrize(("rules", "old", "new", "same"), CASES)
def test_llvm_agrees_with_the_cases(tmp_path, rules, old, new, same):
    (tmp_path / "rules.map").write_text(rules)
    assert cxxmap(tmp_path, [old], [new]) == ({old: new} if same else {})


def test_every_function_of_a_renamed_library_is_found():
    assert Remapping(RULES).match(OLD, NEW) == dict(zip(OLD, NEW, strict=True))


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("_ZN1AcvPT_IiEEv", "_ZN1BcvPT_IiEEv"),
        ("_ZN1AcvSt6vectorIiSaIiEEEv", "_ZN1BcvSt6vectorIiSaIiEEEv"),
        ("_Z1fI1AEDTcldtfp_5beginEERT_", "_Z1fI1BEDTcldtfp_5beginEERT_"),
        ("_ZGTtN1A1fEv", "_ZGTtN1B1fEv"),
        ("_Z1fP1AU17pass_object_size0", "_Z1fP1BU17pass_object_size0"),
    ],
)
def test_names_that_llvm_loses_are_found(remapping, old, new):
    assert remapping("name 1A 1B").equivalent(old, new)
    assert not remapping("name 1A 1C").equivalent(old, new)


@pytest.mark.parametrize("rules", [STRING_ABI, "type i l\ntype c w\ntype Pv PKc\nname 5begin 3end\n"])
def test_libstdcxx_is_matched_as_llvm_matches_it(tmp_path, remapping, rules):
    library = run("g++", "-print-file-name=libstdc++.so").stdout.strip()
    need(library)
    (tmp_path / "symbols").write_text(run("nm", "-D", library).stdout)
    names = sorted({name.decode() for name in read_symbols(tmp_path / "symbols")})
    random.Random(0).shuffle(names)
    old, new = names[::2], names[1::2]
    ours = remapping(rules).match(old, new)
    theirs = cxxmap(tmp_path, old, new)
    assert len(theirs) > 300
    assert {name: match for name, match in ours.items() if not name.startswith("_ZGTt")} == theirs


def test_own_spelling_comes_before_an_equivalent(remapping):
    rules = remapping("type i l\ntype l x")
    assert rules.match(["_Z1fl", "_Z1fx", "_Z1gi"], ["_Z1fi", "_Z1fl"]) == {
        "_Z1fl": "_Z1fl",
        "_Z1fx": "_Z1fi",
    }


def test_a_name_that_does_not_parse_matches_only_itself(remapping):
    assert remapping("").match(["_Z9x", "_Z8x", ""], ["_Z7x", "_Z9x"]) == {"_Z9x": "_Z9x"}


def test_a_string_is_no_list_of_names(remapping):
    with pytest.raises(UsageError, match="lists of names"):
        remapping("").match("_Z1fv", ["_Z1fv"])


def test_new_names_report_guesses_and_leftovers(remapping):
    rules = remapping("name 1f 1g\ntype i l")
    with pytest.warns(PgokitWarning) as caught:
        renames = new_names(
            rules, [b"_Z1fv", b"_Z1fi", b"_Z1fc", b"main"], [b"_Z1gv.llvm.7", b"_Z1gl", b"_Z1gi", b"_Z1hv"]
        )
    assert renames == {b"_Z1fv": b"_Z1gv", b"_Z1fi": b"_Z1gl"}
    assert [str(warning.message) for warning in caught] == [
        "1 of 4 names match several symbols, and took the first (such as _Z1fi)",
        "1 of 4 names come under a rule but match no symbol, and keep their spelling (such as _Z1fc)",
    ]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("# a\n\nname 3foo", r"rules.map:3: expected `name`, `type` or `encoding` and two manglings"),
        ("name 1a 1b 1c", "rules.map:1: expected"),
        ("_Z1fv _Z1gv", "pairs are for pgokit-profdata"),
        ("class 1a 1b", "unknown kind 'class'"),
        ("name foo 3bar", "'foo' is not a mangled name; write it like 3foo"),
        ("type i 4bar", "'4bar' is not a mangled type"),
        ("type ii l", "'ii' is not a mangled type"),
        ("encoding _Z1fv _Z1gv", "without the _Z"),
        ("type P1A P1B\nname 1A 1B", "rules.map:2: earlier rules use both 1A and 1B; move this rule above"),
    ],
)
def test_bad_rules_are_refused_as_by_llvm(tmp_path, remapping, text, message):
    with pytest.raises(InputError, match=message):
        remapping(text)
    cxxmap(tmp_path, [], [], status=1)


def test_rules_as_editors_save_them(remapping):
    assert remapping(b"\xef\xbb\xbf  # note\r\n\r\n name\t1f  1g \r\ntype i l").equivalent("_Z1fi", "_Z1gl")


def test_symbols_come_from_a_list_or_from_nm(tmp_path):
    (tmp_path / "symbols").write_text("_Z1fv\n0000000000001139 T main\n     U puts@GLIBC_2.2.5\n")
    assert read_symbols(tmp_path / "symbols") == [b"_Z1fv", b"main", b"puts"]
    (tmp_path / "symbols").write_text("main\n0000000000001139 T f(int, char)\n")
    with pytest.raises(InputError, match="symbols:2: the names are demangled; run nm without -C"):
        read_symbols(tmp_path / "symbols")


@pytest.mark.parametrize(("opening", "closing"), [("P", ""), ("1AI", "E"), ("Fv", "E"), ("DTst", "E")])
def test_deep_names_need_no_recursion(remapping, opening, closing):
    old, new = (f"_Z1f{opening * 100_000}{leaf}{closing * 100_000}" for leaf in "il")
    assert remapping("type i l").equivalent(old, new)


def test_a_name_that_doubles_at_each_step_takes_linear_time(remapping):
    doubling = "".join(f"FvS{step}_S{step}_E" for step in "0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZ")
    assert remapping("type i l").equivalent(f"_Z1fPPi{doubling}", f"_Z1fPPl{doubling}")


def test_damaged_names_match_no_other_function(remapping):
    chance = random.Random(1)
    damaged = []
    for name in OLD * 30:
        at = chance.randrange(len(name))
        damaged.append(name[:at] + chance.choice(["", "\0", "S_", "E", "9" * 30, name[at // 2 :]]))
    matches = remapping("").match(damaged, ["_Z5otherv", *OLD])
    assert "_Z5otherv" not in matches.values()
    assert not any("\0" in name.partition(".")[0] for name in matches)
