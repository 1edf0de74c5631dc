"""Running a command in this process."""

import shlex
import sys
from unittest.mock import patch

from typer.testing import CliRunner

from stopwise.cli import app
from stopwise.cli.inputs import Inputs
from stopwise.cli.options import as_flags
from stopwise.spelling import spelling


def run(arguments):
    """What it prints. A mistake is raised."""
    words = shlex.split(arguments)
    with spelling(as_flags), patch.object(sys, "argv", ["stopwise", *words]):
        done = CliRunner().invoke(app, words, prog_name="stopwise", catch_exceptions=False)
    assert done.exit_code == 0, done.output
    return done.stdout


def design_of(argument, **how):
    """The design that a command makes of its argument."""
    return Inputs(bank=str(argument), test={}, scoring={}, bank_options={}, reading={}).read(**how)
