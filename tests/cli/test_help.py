"""What a new user reads first."""

import re
import shlex
import subprocess
import sys

import pytest
import typer

import stopwise as sw
from stopwise.cli import app
from tests.cli.commands import run

COMMANDS = typer.main.get_command(app).commands


def options_in(help):
    return re.findall(r"(?m)^  (--[\w-]+)", help)


def examples_in(help):
    return re.findall(r"(?m)^  (stopwise .*)", help.partition("\nExamples:\n")[2])


def test_the_first_help_lists_every_command_once_under_a_job():
    listed = re.findall(r"(?m)^  ([a-z]+)  ", run("--help"))
    assert sorted(listed) == sorted(COMMANDS)
    assert "Commands:" not in run("--help") and "...\n" not in run("--help").partition("\n")[2]


@pytest.mark.parametrize("name", COMMANDS)
def test_help_is_short_and_help_all_has_every_option(name):
    short, full = run(f"{name} --help"), run(f"{name} --help-all")
    offered = [each.opts[0] for each in COMMANDS[name].params if each.param_type_name == "option"]
    assert len(options_in(short)) <= 15
    assert sorted(options_in(full)) == sorted(offered)
    assert ("--help-all" in short) == (short != full)
    assert max(map(len, full.splitlines())) <= 80


@pytest.mark.parametrize("name", COMMANDS)
def test_both_examples_are_accepted_and_use_only_the_options_shown(name):
    help = run(f"{name} -h")
    assert len(examples_in(help)) == 2
    for example in examples_in(help):
        _, command, *words = shlex.split(example)
        assert command == name
        assert {word for word in words if word.startswith("--")} <= set(options_in(help))
        COMMANDS[name].make_context(name, words)


def test_the_version_is_shown():
    assert run("--version") == f"stopwise {sw.__version__}\n"


def test_help_loads_no_heavy_library():
    code = (
        "import sys; from stopwise.cli import app; app(['compare', '--help-all'], standalone_mode=False);"
        "sys.exit(', '.join({'numpy', 'numba', 'polars', 'scipy', 'rich'} & set(sys.modules)) or None)"
    )
    done = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True)
    assert (done.returncode, done.stderr) == (0, "")
