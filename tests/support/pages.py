"""Runs the examples of a Markdown page, and compares what they print with what the page shows.

- In a `console` block, a line that starts with `$ ` is a command, and the lines after it are its output:
  standard output and standard error together. A command goes on after a line that ends with a backslash.
  Variables and the working folder carry over. A command must succeed, unless the next one is `echo $?`.
- A `python` or `pycon` block that starts with `>>> ` runs as a doctest, with `pgokit` imported.
- A block whose opening fence says `title="NAME"` is written to the file NAME.
- `<!-- not run -->` on the line before a block leaves it out. After `<!-- varies -->` it runs, and may
  print anything.
- In shown output, `...` stands for any text, or on a line of its own for any lines.

With PGOKIT_UPDATE_PAGES=1, output that has no `...` is replaced on the page by what was printed.
"""

import contextlib
import doctest
import os
import re
import subprocess
import sys
import tempfile
from pathlib import Path

import pgokit
from support.commands import ROOT

DOCS = ROOT / "docs"

_BLOCK = re.compile(r"^(?:<!-- (not run|varies) -->\n)?```(\w*)(.*)\n((?s:.*?))^```$", re.MULTILINE)
_COMMAND = re.compile(r"^\$ ((?:.*\\\n)*.*)\n((?:(?!\$ ).*\n)*)", re.MULTILINE)
_NUMBER = re.compile(r"[-+]?\d[\d,.]*( [KMGT]?i?B\b)?")


def run_page(page, folder, *, exact=True, env=None):
    """Runs the page's examples in the folder. Returns what each command printed, by command.

    With `exact=False`, numbers and spacing may differ from the page, for output that depends on the build.
    """
    page, shell, names = DOCS / page, _Shell(folder, env), {"pgokit": pgokit}
    text, printed, updates = page.read_text(), {}, []
    for block in _BLOCK.finditer(text):
        mark, language, attributes, body = block.groups()
        if mark == "not run":
            continue
        if title := re.search(r'title="(.+?)"', attributes):
            (shell.folder / title[1]).write_text(body)
        elif language in ("python", "pycon") and body.startswith(">>> "):
            _run_python(body, names, shell.folder, page)
        elif language == "console":
            examples = list(_COMMAND.finditer(text, *block.span(4)))
            for example, following in zip(examples, [*examples[1:], None], strict=True):
                command, shown = example.groups()
                output = printed[command] = shell.run(command)
                may_fail = following is not None and following[1] == "echo $?"
                assert may_fail or shell.status == 0, f"`{command}` exited {shell.status}:\n{output}"
                if os.environ.get("PGOKIT_UPDATE_PAGES") == "1" and "..." not in shown:
                    updates.append((example.span(2), output))
                elif mark != "varies":
                    assert _matches(shown, output, exact), f"{page.name}: `{command}` printed:\n{output}"
    for (start, end), output in reversed(updates):
        text = text[:start] + output + text[end:]
    if updates:
        page.write_text(text)
    assert printed or len(names) > 1, f"{page.name} has no examples"
    return printed


class _Shell:
    """Each command gets a new bash, with the variables, folder and status that the last one left."""

    def __init__(self, folder, env):
        path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
        self._env = {**os.environ, "PATH": path, **(env or {})}
        self.folder, self.status = Path(folder), 0

    def run(self, command):
        with tempfile.NamedTemporaryFile() as state:
            script = f"set -a -o pipefail; trap 'env -0 > {state.name}' EXIT; (exit {self.status})\n{command}"
            done = subprocess.run(
                ["bash", "-c", script],
                cwd=self.folder,
                env=self._env,
                stdin=subprocess.DEVNULL,
                stdout=subprocess.PIPE,
                stderr=subprocess.STDOUT,
                text=True,
                timeout=600,
            )
            self._env = dict(pair.split("=", 1) for pair in os.fsdecode(state.read()).split("\0")[:-1])
        self.folder, self.status = Path(self._env["PWD"]), done.returncode
        return done.stdout


def _run_python(body, names, folder, page):
    test = doctest.DocTestParser().get_doctest(body, names, page.name, str(page), 0)
    report = []
    with contextlib.chdir(folder):
        runner = doctest.DocTestRunner(optionflags=doctest.ELLIPSIS | doctest.NORMALIZE_WHITESPACE)
        failures, _ = runner.run(test, out=report.append, clear_globs=False)
    names.update(test.globs)
    assert not failures, "".join(report)


def _matches(shown, output, exact):
    def lines(text):
        plain = (line.rstrip() for line in text.strip("\n").splitlines())
        return [line if exact else " ".join(_loosened(line).split()) for line in plain]

    pattern = "".join(
        r"(?:.*\n)*?" if line.strip() == "..." else re.escape(line).replace(r"\.\.\.", ".*") + "\n"
        for line in lines(shown)
    )
    return re.fullmatch(pattern, "".join(line + "\n" for line in lines(output))) is not None


def _loosened(line):
    return "...".join(_NUMBER.sub("0", part) for part in line.split("..."))
