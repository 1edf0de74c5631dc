"""A few draws of each paper. The validation page has the figures for 50."""

from dataclasses import replace

import numpy as np
import polars as pl
import pytest

import stopwise as sw
from tests.report import looks
from tests.report.reading import digests

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def babcock():
    return sw.replicate("babcock-weiss-2012", draws=6, examinees=250)


@pytest.fixture(scope="module")
def tai():
    return sw.replicate("tai-2025", draws=2, examinees=200)


@pytest.fixture(params=["babcock", "tai"])
def either(request):
    return request.getfixturevalue(request.param)


def test_babcock_and_weiss(babcock):
    cells = babcock.cells
    assert cells.height == 164
    assert babcock.results["overall"].filter(draw=1).height == 4 * 14
    for statistic, tolerance in (("mean_length", 0.06), ("rmse", 0.04)):
        some = cells.filter(statistic=statistic)
        assert (some["mean"] / some["published"] - 1).abs().median() < tolerance
    assert {f"figure_{number}" for number in range(1, 6)} <= set(babcock.figures())


def test_tai_deweese_and_weiss(tai):
    assert tai.results["conditions"].filter(draw=1).height == 3195
    cells = tai.cells.filter(pl.col("bank").is_in(["high", "low"]))
    for statistic, tolerance in (("mae", 0.01), ("ppv", 0.03), ("tpr", 0.07), ("length_reduction_pct", 6)):
        some = cells.filter(statistic=statistic)
        assert (some["mean"] - some["published"]).abs().median() < tolerance
    assert cells["table"].n_unique() == 7


def test_the_plot_of_agreement_shows_every_cell_with_its_range(either):
    cells, shown = either.cells.drop_nulls("mean"), 0
    for panel, (_, own) in zip(
        either.figure("agreement").axes, cells.group_by("statistic", maintain_order=True), strict=True
    ):
        (left, right), (bottom, top) = panel.get_xlim(), panel.get_ylim()
        assert left < own["published"].min() and own["published"].max() < right
        assert bottom < own["lowest"].min() and own["highest"].max() < top
        shown += sum(np.size(line.get_xdata()) for line in panel.lines if line.get_marker() != "None")
    assert shown == cells.height


def test_every_name_is_explained_where_the_terminal_prints_it(either):
    banks, cells = digests(either)[0].text(), either.cells.with_columns(within=False)
    assert all(f"{bank}: " in banks for bank in cells["bank"].unique())
    for cell in cells.unique(["statistic", "condition"]).iter_slices(1):
        explained = replace(either, cells=cell)._misses().text()
        names = [line.partition(": ")[0] for line in explained.split("\n\n")[0].splitlines() if line[0] != " "]
        assert len(names) == len(cell["condition"][0].split(", ")) + 1 and cell["statistic"][0] in names


def test_the_report_explains_its_names_and_fits_a_phone_and_a_few_pages(either, page):
    document = either.document()
    # The five large figures of 2025 are alike, and slow to draw, so one stands for all.
    alike = ("bias", "ppv", "tpr", "fpr")
    sections = [section for section in document.sections if section.name not in alike]
    page.set_content(replace(document, sections=sections).html())
    assert all(meaning in page.inner_text("main") for meaning in either.terms.values())
    cells = page.locator("section:has(th:text-is('published'))").evaluate_all(
        "(all) => all.map((one) => (one.querySelector('details') ?? one).querySelectorAll('tbody tr').length)"
    )
    assert sum(cells) == either.cells.height
    looks.assert_reads_on_a_phone(page)
    looks.assert_fits_on_paper(page)
    pages = looks.printed_pages(page)
    assert "Contents" in pages[0] and len(pages) <= 12


def test_a_condition_has_one_colour_of_its_own_in_every_figure(babcock):
    lines = [
        line
        for name in ("figure_2", "figure_5")
        for line in babcock.figure(name).axes[0].lines
        if len(line.get_xdata())
    ]
    pairs = {(line.get_label(), line.get_color()) for line in lines}
    assert len(pairs) == len({name for name, _ in pairs}) == len({colour for _, colour in pairs}) == 8


def test_an_unknown_study_is_refused():
    with pytest.raises(sw.DesignError, match="tai-2025"):
        sw.replicate("tai")
