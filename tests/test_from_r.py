"""The manual's R examples run, and give the scores that Python gives."""

import os
import subprocess
import sys
from pathlib import Path
from shutil import which

import polars as pl
import pytest

import stopwise as sw
from tests.helpers import ROOT, unavailable
from tests.test_docs import BLOCK

AFTERWARDS = """
logical <- answers
logical[-1] <- lapply(answers[-1], as.logical)
truths <- as_data_frame(sw$score(items, for_python(logical)))
saveRDS(answers, "answers.rds")
saved <- stopwise("score", "bank.csv", "answers.rds")$scores
stopifnot(study$mean_length == 2, compared$mean_length == 2)
stopifnot(inherits(try(suppressWarnings(stopwise("score", "bank.csv", "absent.csv"))), "try-error"))
write.csv(data.frame(scores$theta, scored$theta, truths$theta, saved$theta), "thetas.csv", row.names = FALSE)
"""


@pytest.mark.manual
def test_the_r_examples_give_pythons_scores(tmp_path):
    libraries = ["Rscript", "-e", "library(jsonlite); library(reticulate)"]
    if not which("Rscript") or subprocess.run(libraries, capture_output=True).returncode:
        unavailable("needs R: install r-base-core, r-cran-jsonlite and r-cran-reticulate")
    blocks = BLOCK.findall((ROOT / "docs" / "recipes" / "from-r.md").read_text())
    (tmp_path / "page.R").write_text("".join(code for language, _, code in blocks if language == "r") + AFTERWARDS)
    environment = os.environ | {
        "PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}",
        "RETICULATE_PYTHON": sys.executable,
    }
    done = subprocess.run(["Rscript", "page.R"], cwd=tmp_path, env=environment, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    expected = sw.score(sw.read_bank(tmp_path / "bank.csv"), [[0, None, 0], [1, 1, None]])["theta"].to_list()
    for thetas in pl.read_csv(tmp_path / "thetas.csv"):
        assert thetas.to_list() == pytest.approx(expected)
