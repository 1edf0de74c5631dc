"""What only a real process shows: its status, its imports and its terminal."""

import os
import select
import signal
import subprocess
import sys

import pytest

from tests.helpers import made_up_items

STOPWISE = [sys.executable, "-m", "stopwise"]


def run(*arguments, status=0, cwd=None):
    done = subprocess.run(
        [*STOPWISE, *map(str, arguments)], capture_output=True, text=True, stdin=subprocess.DEVNULL, cwd=cwd
    )
    assert done.returncode == status, done.stderr
    assert "Traceback" not in done.stderr
    return done


def test_a_mistake_gets_one_message_and_a_failing_status():
    errors = run("compare", "--estimator", "mle", status=1).stderr
    assert "Did you mean ml" in errors and errors.count("Error:") == 1


@pytest.mark.slow
@pytest.mark.parametrize(
    ("module", "arguments", "extra"),
    [
        ("fastapi", ["serve"], "serve"),
        ("sqlalchemy", ["export"], "serve"),
        ("distributed", ["compare", "--scheduler", "x"], "cluster"),
    ],
)
def test_a_missing_extra_says_what_to_install(module, arguments, extra):
    code = f"import sys; sys.modules[{module!r}] = None; from stopwise.cli import main; main()"
    assert (
        f'pip install ".[{extra}]"'
        in subprocess.run([sys.executable, "-c", code, *arguments], capture_output=True, text=True).stderr
    )


@pytest.mark.slow
@pytest.mark.skipif(sys.platform == "win32", reason="needs a pseudo-terminal")
def test_a_terminal_is_asked_for_d_shows_progress_and_obeys_ctrl_c(tmp_path):
    made_up_items("graded").drop("D").write_csv(tmp_path / "bank.csv")
    ours, theirs = os.openpty()
    command = [*STOPWISE, "compare", "bank.csv", "--examinees", "1000000000"]
    process = subprocess.Popen(
        command,
        stdin=theirs,
        stdout=theirs,
        stderr=theirs,
        cwd=tmp_path,
        env=os.environ | {"TERM": "xterm"},
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.default_int_handler),
    )

    def wait_for(text):
        seen = b""
        while text not in seen:
            assert select.select([ours], [], [], 90)[0], seen
            seen += os.read(ours, 4096)

    try:
        wait_for(b"(1 or 1.7)")
        os.write(ours, b"1\n")
        wait_for(b"of 1,000,000,000)")
        process.send_signal(signal.SIGINT)
        wait_for(b"Interrupted")
        assert process.wait(10) == 130
    finally:
        process.kill()
