"""The report of a calibration. All parameters here are made up."""

from dataclasses import replace
from html import escape

import numpy as np
import polars as pl
import pytest

import stopwise as sw

HOSTILE = "<b>$x_{$</b>"


def ids_of(count):
    return [HOSTILE, *(f"Q{k}" for k in range(1, count))]


def chances(theta, count):
    return 1 / (1 + np.exp(-1.5 * (theta - np.linspace(-1, 1, count))))


def answers(chances, random):
    return pl.DataFrame((random.random(chances.shape) < chances).astype(int), ids_of(chances.shape[1]), orient="row")


@pytest.fixture(scope="module")
def anchored():
    """The first anchor has drifted, Q27 is harder for one group, Q28 misfits, and Q29 runs backwards."""
    random = np.random.default_rng(0)
    theta, second = random.normal(0.5, 1, (2_000, 1)), np.arange(2_000) % 2
    p = chances(theta, 30)
    p[:, 0], p[:, 27] = chances(theta - 1, 30)[:, 0], chances(theta - second[:, None], 30)[:, 27]
    p[:, 28], p[:, 29] = 0.15 + 0.8 * np.exp(-((theta[:, 0] - 1.2) ** 2)), 1 - p[:, 29]
    bank = sw.read_bank(pl.DataFrame({"id": ids_of(30), "a": 1.5, "b": np.linspace(-1, 1, 30), "D": 1.0})[:20])
    groups = np.array(["<i>one</i>", "two"])[second]
    return sw.calibrate(answers(p, random), "2pl", items=ids_of(30)[20:], anchors=bank, by=groups.tolist())


def sections(fit):
    return {section.heading: section for section in fit.document().sections}


def test_the_report_opens_with_the_findings(anchored):
    document = anchored.document()
    assert "There are 4 findings" in document.finding
    assert len(document.sections[0].terms) == 4
    assert dict(anchored.findings["check", "id"].rows()) == {
        "drift": HOSTILE,
        "dif": "Q27",
        "fit": "Q28",
        "backwards": "Q29",
    }


def test_parameters_have_their_standard_errors_and_anchors_come_last(anchored):
    (table,) = sections(anchored)["Parameters"].tables
    rows = {row[0]: dict(zip(table.headings, row, strict=True)) for row in table.rows}
    b, error = anchored.items.filter(id="Q20")["b", "b_se"].row(0)
    assert (rows["Q20"]["b"], rows["Q1"]["a"], rows["Q29"]["a"]) == (f"{b:.3f} ±{error:.3f}", "1.500", "-")
    assert list(rows)[-19:] == ids_of(20)[1:]


def test_the_plots_are_bounded_and_begin_with_the_item_that_misfits(anchored):
    panels = anchored.figure("item_fit").axes
    assert (len(panels), panels[0].get_title("left")) == (24, "Q28")
    curve = anchored.checks.curves.filter(id="Q28")
    assert [line.get_ydata().tolist() for line in panels[0].lines[:2]] == [
        curve[name].to_list() for name in ("expected", "observed")
    ]


def test_users_text_stays_text(anchored, tmp_path):
    curves_of_one = replace(anchored.checks, item_fit=anchored.checks.item_fit.filter(id=HOSTILE))
    replace(anchored, checks=curves_of_one).report(tmp_path / "fit.html")
    page = (tmp_path / "fit.html").read_text(encoding="utf-8")
    assert escape(HOSTILE) in page and escape("<i>one</i>") in page
    assert "<b>" not in page and "<i>" not in page


def test_several_traits_have_their_correlations_and_only_the_checks_that_were_made():
    random = np.random.default_rng(0)
    theta = random.multivariate_normal([0, 0], [[1, 0.5], [0.5, 1]], 1_000)
    p = np.hstack([chances(theta[:, :1], 6), chances(theta[:, 1:], 6)])
    items = pl.DataFrame({"id": ids_of(12), "trait": np.repeat(["share", "p"], 6)})
    fit = sw.calibrate(answers(p, random), "2pl", items=items, traits="trait")
    document, correlation = fit.document(), f"{fit.correlations['p'][0]:.2f}"
    assert document.finding.endswith("The checks found nothing.")
    assert document.sections[-1].tables[1].rows == [["share", "1.00", correlation], ["p", correlation, "1.00"]]
    said = " ".join([document.methods["Summary"], *sections(fit)])
    assert "two-parameter" in said and not any(word in said for word in ("DIF", "anchor", "prior"))
