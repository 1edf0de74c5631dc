"""Commands in messages can be pasted into a shell."""

import shlex
import subprocess
import sys
from pathlib import PureWindowsPath

import pytest

import stopwise as sw
from stopwise.cli.links import links_command
from stopwise.cli.options import as_flags
from stopwise.spelling import for_shell
from tests.cli.test_commands import run


@pytest.fixture
def windows(monkeypatch):
    monkeypatch.setattr(sys, "platform", "win32")


@pytest.mark.usefixtures("windows")
@pytest.mark.parametrize("word", ["", "a=slope", "two words", r"C:\tests\bank.csv", "\\\\server\\my share\\"])
def test_windows_words_reach_the_program_as_pythons_own_quoting_would_send_them(word):
    assert for_shell(word) == subprocess.list2cmdline([word])


@pytest.mark.usefixtures("windows")
def test_what_cmd_or_powershell_would_act_on_is_in_double_quotes():
    assert as_flags({"stop": "se(0.3)|items(9)", "reverse": ["A", "B"]}) == '--rule "se(0.3)|items(9)" --reverse "A,B"'
    assert as_flags({"ignore": ['5" & up']}) == '--ignore "5"" & up"'
    command = links_command(PureWindowsPath(r"C:\R&D\exam.toml"), "http://127.0.0.1:8000", "stopwise.db", [])
    assert command == r'stopwise links "C:\R&D\exam.toml" --url http://127.0.0.1:8000'


def test_the_command_that_turns_a_bank_into_a_design_runs(tmp_path):
    (tmp_path / "my bank.csv").write_text("id,a,b,D\n" + "".join(f"Q{n},1.5,{n / 4 - 2},1\n" for n in range(16)))
    advice = run("links", "my bank.csv", status=1, cwd=tmp_path).stderr.partition("with: stopwise ")[2]
    run(*shlex.split(advice), cwd=tmp_path)
    assert sw.Design.load(tmp_path / "design.toml").stop == sw.rules.se(0.3)
