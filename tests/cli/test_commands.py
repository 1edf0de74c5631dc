"""The command line, as a real process."""

import json
import os
import select
import signal
import subprocess
import sys

import polars as pl
import pytest

import stopwise as sw
from tests.helpers import made_up_bank, made_up_items, simulated_responses

STOPWISE = [sys.executable, "-m", "stopwise"]


def run(*arguments, status=0, cwd=None):
    done = subprocess.run(
        [*STOPWISE, *map(str, arguments)], capture_output=True, text=True, stdin=subprocess.DEVNULL, cwd=cwd
    )
    assert done.returncode == status, done.stderr
    assert "Traceback" not in done.stderr
    return done


@pytest.fixture
def folder(tmp_path):
    made_up_items("graded").drop("D").write_csv(tmp_path / "bank.csv")
    bank = made_up_bank("graded")
    pl.DataFrame(simulated_responses(bank, 300).astype(int) + 1, bank.ids).write_csv(tmp_path / "answers.csv")
    return tmp_path


def test_compare_with_no_arguments_says_how_the_bank_was_read_and_what_it_found():
    lines = run("compare").stdout.splitlines()
    assert lines[0].startswith("made_up_tiredness.csv: 40 graded items, D = 1")
    assert "4 to 30 items" in lines[1]
    assert "The recommended rule is se(0.3) | curtail(0.3)," in " ".join(lines)
    assert lines[-1].endswith("stopwise compare --save design.toml")


def test_json_is_one_object_with_pythons_summary_and_files_are_written(folder):
    options = [
        "--rule",
        "se(0.4)",
        "--rule",
        "items(5)",
        "--theta-range",
        -4,
        4,
        "--estimator",
        "ml",
        "--seed",
        3,
        "--examinees",
        200,
    ]
    files = ["--out", "tables", "--figures", "pdf", "--report", "report.html", "--save", "design.toml"]
    printed = json.loads(run("compare", "bank.csv", "--D", 1, *options, *files, "--json", cwd=folder).stdout)
    design = sw.Design(made_up_bank("graded"), estimator="ml", theta_range=(-4, 4))
    assert printed["summary"] == sw.compare(design, ["se(0.4)", "items(5)"], seed=3, examinees=200).summary.to_dicts()
    assert all((folder / name).stat().st_size for name in ("tables/summary.csv", "tables/frontier.pdf", "report.html"))
    again = json.loads(
        run("compare", "--design", "design.toml", "--seed", 3, "--examinees", 200, "--json", cwd=folder).stdout
    )
    assert again["summary"] == printed["summary"][:1]


def test_score_takes_d_and_the_first_category_from_the_answers(folder):
    lines = run("score", "bank.csv", "answers.csv", "--out", "scores.csv", cwd=folder).stdout.splitlines()
    assert "D from the fit" in lines[0] and "counted from 1" in lines[1]
    expected = sw.score(made_up_bank("graded"), simulated_responses(made_up_bank("graded"), 300))
    assert pl.read_csv(folder / "scores.csv")["score"].to_list() == pytest.approx(expected["score"].to_list())


def test_inspect_tune_and_forecast(folder):
    assert "cannot reach" in " ".join(
        run("inspect", "bank.csv", "--D", 1, "--write-bank", "plain.csv", cwd=folder).stdout.split()
    )
    (folder / "design.toml").write_text("mine")
    run(
        "tune",
        "plain.csv",
        "--rmse",
        0.4,
        "--max-items",
        10,
        "--examinees",
        1000,
        "--report",
        "tuning.html",
        cwd=folder,
    )
    assert (folder / "design.toml").read_text() == "mine"
    assert sw.Design.load(folder / "design-2.toml").max_items <= 10
    assert "mpwi-u" in run("forecast", "plain.csv", "--max-items", 8, "--examinees", 200, cwd=folder).stdout


def test_a_plugin_adds_a_rule(folder):
    (folder / "mine.py").write_text(
        "from stopwise.rules import register\n@register('third')\ndef third(trace): return trace.length == 3"
    )
    printed = run("compare", "--plugin", "mine.py", "--rule", "third()", "--min-items", 1, "--json", cwd=folder).stdout
    assert json.loads(printed)["summary"][0]["mean_length"] == 3


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("compare bank.csv", "--D 1.7"),
        ("compare gone.csv", "no such file"),
        ("compare --rule se(", "Cannot read"),
        ("compare --estimator mle", "Did you mean ml"),
        ("compare --design bank.csv", "not valid TOML"),
        ("compare --report bank.csv", ".html"),
        ("score bank.csv answers.csv --out answers.csv", "being read"),
        ("export", "no database"),
        ("audit --database bank.csv", "not a database"),
    ],
)
def test_a_mistake_gets_one_message_and_a_failing_status(folder, arguments, message):
    before = {path: path.read_bytes() for path in folder.iterdir()}
    errors = run(*arguments.split(), status=1, cwd=folder).stderr
    assert message in errors and errors.count("Error:") == 1
    assert {path: path.read_bytes() for path in folder.iterdir()} == before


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


def test_help_loads_no_heavy_library():
    code = "import sys, stopwise.cli; print({'numpy', 'numba', 'polars', 'pydantic'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"


@pytest.mark.skipif(sys.platform == "win32", reason="needs a pseudo-terminal")
def test_a_terminal_is_asked_for_d_shows_progress_and_obeys_ctrl_c(folder):
    ours, theirs = os.openpty()
    command = [*STOPWISE, "compare", "bank.csv", "--examinees", "1000000000"]
    process = subprocess.Popen(
        command,
        stdin=theirs,
        stdout=theirs,
        stderr=theirs,
        cwd=folder,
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
        wait_for(b"of 1,000,000,000 examinees")
        process.send_signal(signal.SIGINT)
        wait_for(b"Interrupted")
        assert process.wait(10) == 130
    finally:
        process.kill()


def test_score_gives_a_design_its_own_scale_and_a_bare_bank_t_scores(folder):
    sw.Design(sw.read_bank(folder / "bank.csv", D=1)).save(folder / "design.toml")
    for source, mean, sd in (("design.toml", 0, 1), ("bank.csv", 50, 10)):
        lines = run("score", source, "answers.csv", "--out", "scores.csv", cwd=folder).stdout.splitlines()
        scores = pl.read_csv(folder / "scores.csv")
        assert scores["score"].to_list() == pytest.approx((mean + sd * scores["theta"]).to_list())
        assert lines[2] == f"scores: {scores['scale'][0]}" and "scale" not in " ".join(lines[3:])


def test_a_saved_design_keeps_its_population_and_fit_until_refit_is_asked_for(folder):
    def saved(*arguments):
        run("compare", *arguments, "--examinees", 50, "--save", "design.toml", cwd=folder)
        design = sw.Design.load(folder / "design.toml")
        return str(design.population), design._own_fit

    first = saved("--rule", "items(5)", "--exposure", "sympson_hetter(0.6)", "--population", "normal(1, 1)")
    assert first[0] == "normal(1, 1)"
    assert saved("design.toml", "--population", "normal(-1, 1)") == first
    refitted = saved("design.toml", "--population", "normal(-1, 1)", "--refit")
    assert refitted[0] == "normal(-1, 1)" and refitted[1][1] != first[1][1]
