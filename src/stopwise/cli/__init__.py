"""The command line. Heavy libraries are imported by the command that needs them, so that --help is instant."""

import atexit
import gc
import os
import sys
from typing import Annotated, Any, NoReturn

import typer

import stopwise as sw
from stopwise._version import VERSION
from stopwise.cli import banks, calibration, comparison, delivery, studies, tuning
from stopwise.cli.groups import option, with_option_groups
from stopwise.cli.help import Command, Commands
from stopwise.cli.options import as_flags
from stopwise.cli.terminal import announce_compiling, printable
from stopwise.spelling import spelling

_INTERRUPTED = 130


class _Running(Command):
    def invoke(self, ctx: Any) -> Any:
        """Any command may meet a kernel that is not yet compiled, or a plugin's rule."""
        announce_compiling()
        for path in ctx.params.get("plugin") or ():
            sw.rules.load_plugin(path)
        return super().invoke(ctx)


app = typer.Typer(
    cls=Commands,
    help="Computerized adaptive testing that knows when to stop.",
    epilog="\b\nTo see it work on a made-up bank: stopwise compare\n"
    "For a command's options and examples: stopwise COMMAND --help",
    no_args_is_help=True,
    add_completion=False,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help", "--help-all"], "max_content_width": 100},
)
for command in (
    calibration.calibrate,
    banks.inspect,
    banks.score,
    comparison.compare,
    tuning.tune,
    studies.forecast,
    studies.replicate,
    studies.factorial,
    *delivery.COMMANDS,
):
    app.command(cls=_Running)(with_option_groups(command))


@app.callback(invoke_without_command=True)
def _options(version: Annotated[bool, option("Show the version.", None, "--version")] = False) -> None:
    if version:
        print(f"stopwise {VERSION}")
        raise typer.Exit


def _leave_at_once() -> NoReturn:
    """A normal exit would wait for the blocks that are still running."""
    show_cursor = "\x1b[?25h" if sys.stderr.isatty() else ""
    print(f"{show_cursor}Interrupted.", file=sys.stderr, flush=True)
    os._exit(_INTERRUPTED)


def _on_unraisable(unraisable: Any) -> None:
    """Ctrl-C can land in one of the compiler's callbacks, where Python would drop it."""
    if unraisable.exc_type is KeyboardInterrupt:
        _leave_at_once()
    sys.__unraisablehook__(unraisable)


def main() -> None:
    # Our matrices are small, and idle BLAS threads would spin on the cores that the blocks need.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    # Importing Numba makes a million objects that never die. Searching them for garbage costs a fifth of start-up.
    gc.set_threshold(200_000)
    atexit.register(gc.freeze)
    sys.unraisablehook = _on_unraisable
    sys.stdout.reconfigure(errors="replace")  # type: ignore[union-attr]
    try:
        with spelling(as_flags):
            app(prog_name="stopwise")
    except sw.StopwiseError as error:
        sys.exit(f"Error: {printable(str(error))}")
    except MemoryError:
        sys.exit("Error: out of memory. Use fewer examinees, items or threads.")
    except KeyboardInterrupt:
        _leave_at_once()
    except SystemExit as leaving:
        if leaving.code == _INTERRUPTED:
            _leave_at_once()
        raise
