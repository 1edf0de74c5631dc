import base64
import gc
import re
from functools import partial

import polars as pl
import pytest
from matplotlib.figure import Figure

import stopwise as sw
from stopwise.report import Document, Panels, Section, display
from tests.helpers import made_up_items, simulated_responses
from tests.pages import assert_accessible
from tests.report import looks
from tests.report.reading import digests
from tests.trait_banks import battery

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
    "inspection": lambda: sw.inspect(sw.Design(BANK, scale=(500, 100)), 0.22, examinees=300),
    "factorial": lambda: sw.factorial(
        {HOSTILE: BANK}, ["se(0.4)", "items(4)"], estimators=["eap", "ml"], examinees=100, replications=2, full=True
    ),
    "tuning": lambda: sw.tune(sw.Design(BANK, first_items=[HOSTILE], max_items=8), rmse=0.5, examinees=500),
    "forecasts": lambda: sw.evaluate_forecasts(
        sw.Design(BANK, first_items=[HOSTILE], max_items=8), 0.4, methods=["mi", "curtail"], examinees=200
    ),
}


@pytest.mark.parametrize("name", RESULTS)
def test_a_report_opens_offline_keeps_text_as_text_and_fits_a_phone_and_paper(name, browser, tmp_path):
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
    assert noise == []
    looks.assert_reads_on_a_phone(page)
    looks.assert_fits_on_paper(page)
    page.close()


def test_a_report_of_several_traits_fits_a_phone_and_paper(page):
    rules = ["separately(se(0.4))", "each(se(0.4))"]
    page.set_content(sw.compare(sw.Design(battery(), items_per_trait=(1, 3)), rules, examinees=100).document().html())
    looks.assert_reads_on_a_phone(page)
    looks.assert_fits_on_paper(page)


def test_a_calibration_report_fits_a_phone_and_paper(page):
    bank = sw.read_bank(made_up_items("logistic", 6).drop("c", "upper"))
    page.set_content(sw.calibrate(simulated_responses(bank, 500), "2pl").document().html())
    looks.assert_reads_on_a_phone(page)
    looks.assert_fits_on_paper(page)


def test_the_forecasts_report_gives_rates_alike_and_explains_its_names():
    judged = RESULTS["forecasts"]()
    digest, (terms,) = digests(judged)[0], [each.terms for each in judged.document().sections if each.terms]
    row = dict(zip(digest.headings, digest.rows[0], strict=True))
    assert all(row[name] == f"{judged.overall[name.lower()][0]:.1%}" for name in ("FPR", "TPR", "PPV", "NPV"))
    assert set(terms) == {"mi", "curtail", *digest.headings[1:]}


def drawn(label, rows):
    return Panels([f"top of {label}"], rows=[f"r{k}" for k in range(rows)], xlabel=f"foot of {label}")


LONG_NAME = "se(0.3)|theta_change(0.02,times=2)|curtail_clt(0.3,projection=mpwi-n)|items(40)"
WIDE = pl.DataFrame({"rule": [LONG_NAME], "mean_length": 12.3, "rmse": 0.3, **{f"m{k}": -0.5 for k in range(30)}})


@pytest.fixture(scope="module")
def awkward():
    """Figures that fall at the foot of a page or are taller than one, and a table that is wider than one."""
    figures = [
        Section(f"Part {label}", f"About {label}.", label.lower(), [partial(drawn, label, rows)])
        for label, rows in zip("ABCD", (18, 18, 65, 28), strict=True)
    ]
    rows = display.of(pl.DataFrame({"row": [f"line {k}" for k in range(50)]}))
    tables = [Section("Rows", "Many rows.", tables=[rows]), Section("Wide", "Many columns.", tables=[display.of(WIDE)])]
    return Document("Awkward", "Nothing.", [*figures, *tables], {"Seed": "1"}).html()


def test_printed_pages_are_numbered_and_keep_a_figure_whole_under_its_heading(awkward, page):
    page.set_content(awkward)
    looks.assert_fits_on_paper(page)
    looks.assert_prints_alike_from_a_phone(page)
    pages = looks.printed_pages(page)
    assert all(f"{number}of{len(pages)}" in text for number, text in enumerate(pages, start=1))
    for label in "ABCD":
        (text,) = [text for text in pages if f"topof{label}" in text or f"footof{label}" in text]
        assert f"Part{label}About{label}." in text and f"topof{label}" in text and f"footof{label}" in text
    assert any("RowsManyrows." in text and "line0" in text for text in pages)
    assert all(f"m{k}" in "".join(pages) for k in range(30))


def test_each_part_of_a_wide_table_names_its_rows():
    parts = display.of(WIDE.select("rule", pl.lit("reading").alias("trait"), pl.exclude("rule"))).parts()
    assert len(parts) > 1 and all(part.rows[0][:2] == [LONG_NAME, "reading"] for part in parts)
    assert sum(len(part.headings) - 2 for part in parts) == WIDE.width - 1


def test_the_contents_lead_to_every_section(awkward, page):
    page.set_content(awkward)
    links = page.get_by_role("navigation", name="Contents").get_by_role("link").all()
    reached = [page.locator(f"{link.get_attribute('href')} h2").text_content() for link in links]
    assert reached == [link.text_content() for link in links] == page.locator("section h2").all_text_contents()
    page.set_viewport_size(looks.DESK)
    assert_accessible(page)


def test_on_a_phone_the_keyboard_scrolls_a_table_and_the_name_stays_in_view(awkward, page):
    page.set_content(awkward)
    looks.assert_reads_on_a_phone(page)
    assert "m8" in looks.columns_out_of_view(page)
    page.get_by_role("group", name="Table: Rows").focus()
    page.keyboard.press("Tab")
    for _ in range(4):
        page.keyboard.press("ArrowRight")
    page.wait_for_function("() => document.activeElement.scrollLeft >= 100")
    name = page.get_by_role("cell", name=LONG_NAME).first.bounding_box()
    assert 0 <= name["x"] < name["x"] + name["width"] <= looks.PHONE["width"]


@pytest.mark.slow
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


def test_a_page_has_the_ticks_and_labels_of_the_figure_and_leaves_the_collector_on():
    def draw():
        figure = Panels(["title"], rows=["one", "two"], xlabel="across", xticks=[1000, 1000.2, 1000.4, 1000.6])
        figure.axes[0].set_xlim(1000, 1000.4)
        figure.axes[0].plot([1000.1], [0], label="a line")
        return figure

    document = Document("Title", "Finding.", [Section("Heading", name="figure", figures=[draw])], {})
    pictures = [base64.b64decode(each).decode() for each in re.findall(r'base64,([^"]+)', document.html())]
    ticks = ["1000.0", "1000.2", "1000.4"]
    texts = [re.findall(r">([^<]+)</text>", picture) for picture in pictures]
    assert texts == [[*ticks, "across", "one", "two", "title"], ["a line"]]
    assert gc.isenabled()
