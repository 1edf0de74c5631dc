import polars as pl
import pytest

import stopwise as sw
from tests.helpers import simulated_responses
from tests.report.studies import BANK


def test_real_people_are_named_by_their_ids():
    answers = pl.DataFrame(simulated_responses(BANK, 30), list(BANK.ids), orient="row")
    answers = answers.with_columns(id=pl.format("P-{}", 100 - pl.int_range(30)))
    study = sw.compare(BANK, "items(4)", responses=answers, keep_tests=True)
    for panel in study.figure("paths").axes:
        (test,) = study.tests.filter(id=panel.get_title("left").removeprefix("Examinee ")).to_dicts()
        path, reference = panel.lines[:2]
        assert (path.get_ydata()[-1], reference.get_ydata()[0]) == pytest.approx(
            (test["theta"], test["full_bank_theta"])
        )
