import polars as pl
import pytest
from matplotlib.figure import Figure

import stopwise as sw
from tests.helpers import made_up_items, simulated_responses

HOSTILE = r"<script>alert(1)</script>$\frac$"
BANK = sw.read_bank(made_up_items("graded", 20).with_columns(pl.col("id").replace("Q1", HOSTILE)))
BLUEPRINT = pl.DataFrame({"ID": [HOSTILE], "TYPE": ["Number"], "CONDITION": ["area"], "LB": [1]})
RESULTS = {
    "line-up": lambda: sw.compare(sw.Design(BANK, first_items=[HOSTILE], max_items=10), target=0.4, examinees=300),
    "operational": lambda: sw.compare(
        sw.Design(BANK, blueprint=BLUEPRINT, cuts=0, max_items=6), ["se(0.5)", "sprt(0, 0.5)"], examinees=20
    ),
    "recorded": lambda: sw.compare(
        sw.Design(BANK, estimator="ml", first_items=[HOSTILE]), "items(3)", responses=simulated_responses(BANK, 1)
    ),
    "inspection": lambda: sw.inspect(BANK, examinees=300),
    "tuning": lambda: sw.tune(sw.Design(BANK, first_items=[HOSTILE], max_items=8), rmse=0.5, examinees=500),
    "forecasts": lambda: sw.evaluate_forecasts(
        sw.Design(BANK, first_items=[HOSTILE], max_items=8), 0.4, methods=["mi", "curtail"], examinees=200
    ),
}


@pytest.mark.parametrize("name", RESULTS)
def test_a_report_opens_offline_without_errors_and_keeps_text_as_text(name, browser, tmp_path):
    result, page, noise = RESULTS[name](), browser.new_page(offline=True, viewport={"width": 1280, "height": 800}), []
    result.report(tmp_path / "report.html")
    page.on("console", lambda message: noise.append(message.text))
    page.on("request", lambda request: request.url.startswith(("file:", "data:")) or noise.append(request.url))
    page.goto((tmp_path / "report.html").as_uri())
    assert page.locator(".finding").inner_text() == result.finding
    assert HOSTILE in page.inner_text("body") and BANK.fingerprint in page.inner_text("body")
    assert page.evaluate(
        "document.scripts.length === 0 && [...document.images].every((image) => image.naturalWidth > 0)"
    )
    page.emulate_media(media="print")
    page.set_viewport_size({"width": 672, "height": 900})
    assert page.evaluate("document.documentElement.scrollWidth <= innerWidth")
    assert noise == []


def test_figures_and_notebook_display(tmp_path):
    study = sw.compare(BANK, ["se(0.4)", "items(5)"], examinees=100)
    figure = study.figure("frontier")
    assert isinstance(figure, Figure) and figure._repr_png_().startswith(b"\x89PNG")
    assert figure.axes[0].lines[0].get_xydata().tolist() == [list(study.summary["mean_length", "rmse"].row(0))]
    study.save_figures(tmp_path, "svg")
    assert {path.stem for path in tmp_path.iterdir()} == {
        "frontier",
        "information",
        "by_theta",
        "reasons",
        "curtailment",
        "exposure",
        "paths",
    }
    assert "<td" in study._repr_html_() and "items(5)" in repr(study)
