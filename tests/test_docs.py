"""The manual's examples run, and print the numbers that it shows.

On each page, in order: a block with a title is written to that file, or added to it if the title begins "Add to"; a
`diff` is applied; an `sh` block is run; and an `output` block quotes rows of what that printed. The `python` blocks are
then run as one program. Commands that cannot run unattended are in `text` blocks.
"""

import os
import re
import shlex
import shutil
import socket
import subprocess
import sys
import time
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

import pytest

from tests.helpers import ROOT

BLOCK = re.compile(r'^```(\w+)(?: title="(.+?)")?\n(.*?)^```$', re.MULTILINE | re.DOTALL)
NUMBER = re.compile(r"-?\d+(?:[.,]\d+)*")
DOCS = ROOT / "docs"
PAGES = [
    page
    for page in sorted(DOCS.rglob("*.md"))
    if page.parent.name != "reference" and re.search("```(python|sh)", page.read_text())
]


def patch(path, diff):
    lines = diff.splitlines(keepends=True)
    old, new = ("".join(line[1:] for line in lines if line[0] in kept) for kept in (" -", " +"))
    assert old in path.read_text()
    path.write_text(path.read_text().replace(old, new, 1))


def quotes(row, line):
    """A page may leave out columns, so the row's numbers need only come in the line's order."""
    printed = iter(NUMBER.findall(line))
    return all(number in printed for number in NUMBER.findall(row))


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


@contextmanager
def serving(command, port, **where):
    with subprocess.Popen(
        shlex.split(command), stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL, **where
    ) as server:
        try:
            while True:
                assert server.poll() is None, f"{command} ended"
                with suppress(ConnectionRefusedError), socket.create_connection(("127.0.0.1", port)):
                    break
                time.sleep(0.1)
            yield
        finally:
            server.terminate()


@contextmanager
def followed(page, folder):
    """Does what the page says. Its server, if it starts one, runs until the context ends."""
    environment = os.environ | {"PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"}
    if "```diff" in page.read_text():
        # Examples that change the package do so in a copy.
        environment["PYTHONPATH"] = str(shutil.copytree(ROOT / "src", folder / "src"))
    where = {"cwd": folder, "env": environment, "stdin": subprocess.DEVNULL}

    def run(*command):
        done = subprocess.run(command, capture_output=True, text=True, **where)
        assert done.returncode == 0, f"{command[-1]}\n{done.stdout}{done.stderr}"
        return done.stdout

    port, printed, program = free_port(), "", []
    with ExitStack() as servers:
        for language, title, code in BLOCK.findall(re.sub(r"(--port |:)8000", rf"\g<1>{port}", page.read_text())):
            if language == "diff":
                patch(folder / title, code)
            elif title:
                with (folder / title.removeprefix("Add to ")).open("a" if title.startswith("Add to ") else "w") as file:
                    file.write(code)
            elif language == "sh" and code.startswith("stopwise serve"):
                servers.enter_context(serving(code, port, **where))
            elif language == "sh":
                printed = run("bash", "-ec", code)
            elif language == "output":
                for row in code.splitlines():
                    assert any(quotes(row, line) for line in printed.splitlines()), f"{row}\nis not in\n{printed}"
            elif language == "python":
                program.append(code)
        run(sys.executable, "-c", "\n".join(program))
        yield


@pytest.mark.manual
@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.stem)
def test_the_examples_run(page, tmp_path):
    with followed(page, tmp_path):
        pass


def test_a_quoted_row_may_lack_columns_but_not_differ():
    assert quotes("se(0.3)  6.9  77.9%", "se(0.3)  6.9  2.35  77.9%")
    assert not quotes("se(0.3)  6.9  78.9%", "se(0.3)  6.9  2.35  77.9%")
    assert not quotes("se(0.3)  77.9%  6.9", "se(0.3)  6.9  2.35  77.9%")


def test_the_readme_shows_real_output_and_the_command_that_ci_runs():
    blocks = [code for _, _, code in BLOCK.findall((ROOT / "README.md").read_text())]
    assert subprocess.check_output([sys.executable, "-m", "stopwise", "compare"], text=True) in blocks
    (test_command,) = (line for block in blocks for line in block.splitlines() if "pytest" in line)
    assert test_command in (ROOT / ".ci" / "run").read_text().splitlines()
