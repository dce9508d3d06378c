"""--version, --help and shell completion."""

import importlib.metadata
import re
import shlex
import sys

import pytest

from pgokit.cli.main import VERBS, build_parser
from support.commands import pgokit_cli, profdata, profgen, run


def test_every_command_gives_the_version():
    version = importlib.metadata.version("pgokit")
    assert pgokit_cli("--version").stdout == f"pgokit {version}\n"
    assert run(sys.executable, "-m", "pgokit", "--version").stdout == f"pgokit {version}\n"
    assert version in profgen("--version").stdout
    assert version in profdata("--version").stdout


@pytest.mark.parametrize("verb", [None, *VERBS])
def test_help_has_examples_that_parse(verb, capsys):
    parser = build_parser(list(VERBS))
    with pytest.raises(SystemExit):
        parser.parse_args([verb, "--help"] if verb else ["--help"])
    examples = re.findall(
        r"^  pgokit (.*?)(?:  | [>|]|$)", capsys.readouterr().out.partition("examples:")[2], re.M
    )
    shown = {parser.parse_args(shlex.split(example)).run.__module__ for example in examples}
    assert f"pgokit.cli.{verb or 'gen'}" in shown


@pytest.mark.parametrize(
    ("typed", "offered"),
    [
        ("me", ["merge"]),
        ("gen --sch", ["--scheduler"]),
        ("merge --format ext", ["extbinary"]),
        ("gen --binary se", ["server"]),
        ("show se", ["server"]),
    ],
)
@pytest.mark.parametrize("shell", ["bash", "fish"])
def test_completion(tmp_path, scripts, shell, typed, offered):
    (tmp_path / "server").touch()
    if shell == "fish":
        done = run(
            "fish", "--no-config", "-c", f"source {scripts}/fish; complete -C 'pgokit {typed}'", cwd=tmp_path
        )
    else:
        function = "$(complete -p pgokit | sed 's/.*-F //; s/ .*//')"
        words = f"COMP_WORDS=(pgokit {typed}); COMP_CWORD={len(typed.split())}; COMP_LINE='pgokit {typed}'"
        script = f'source {scripts}/bash; {words}; {function}; printf "%s\\n" "${{COMPREPLY[@]}}"'
        done = run("bash", "-c", script, cwd=tmp_path)
    assert [line.split()[0] for line in done.stdout.splitlines()] == offered


def test_zsh_takes_its_script(scripts):
    script = f"fpath=({scripts} $fpath); autoload compinit; compinit -D -u; print $_comps[pgokit]"
    assert run("zsh", "-fc", script).stdout == "_pgokit\n"
    run("zsh", "-n", scripts / "_pgokit")


@pytest.fixture(scope="module")
def scripts(tmp_path_factory):
    folder = tmp_path_factory.mktemp("completions")
    for shell, name in (("bash", "bash"), ("fish", "fish"), ("zsh", "_pgokit")):
        (folder / name).write_text(pgokit_cli("completion", shell).stdout)
    return folder
