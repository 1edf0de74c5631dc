"""The manual's examples run.

On each page, in order: a block with a title is written to that file, a `diff` is applied to it, and `python` and `sh`
blocks are run. Commands that cannot run unattended are in `text` blocks.
"""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from tests.helpers import ROOT

BLOCK = re.compile(r'^```(\w+)(?: title="(.+?)")?\n(.*?)^```$', re.MULTILINE | re.DOTALL)
PAGES = [page for page in sorted((ROOT / "docs").glob("*.md")) if re.search("```(python|sh)", page.read_text())]


def patch(path, diff):
    lines = diff.splitlines(keepends=True)
    old, new = ("".join(line[1:] for line in lines if line[0] in kept) for kept in (" -", " +"))
    assert old in path.read_text()
    path.write_text(path.read_text().replace(old, new, 1))


@pytest.mark.manual
@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.stem)
def test_the_examples_run(page, tmp_path):
    # Examples that change the package do so in a copy.
    shutil.copytree(ROOT / "src", tmp_path / "src")
    environment = os.environ | {
        "PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}",
        "PYTHONPATH": str(tmp_path / "src"),
    }
    commands, program = [], []
    for language, title, code in BLOCK.findall(page.read_text()):
        if language == "diff":
            patch(tmp_path / title, code)
        elif title:
            (tmp_path / title).write_text(code)
        elif language in ("sh", "python"):
            (commands if language == "sh" else program).append(code)
    for command in (["bash", "-ec", "\n".join(commands)], [sys.executable, "-c", "\n".join(program)]):
        done = subprocess.run(
            command, cwd=tmp_path, env=environment, capture_output=True, text=True, stdin=subprocess.DEVNULL
        )
        assert done.returncode == 0, done.stderr


def test_the_readme_shows_real_output_and_the_command_that_ci_runs():
    blocks = [code for _, _, code in BLOCK.findall((ROOT / "README.md").read_text())]
    assert subprocess.check_output([sys.executable, "-m", "stopwise", "compare"], text=True) in blocks
    (test_command,) = (line for block in blocks for line in block.splitlines() if "pytest" in line)
    assert test_command in (ROOT / ".ci" / "run").read_text().splitlines()
