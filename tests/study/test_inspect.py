import re
from dataclasses import replace

import numpy as np
import polars as pl
import pytest

import stopwise as sw
from stopwise.report.core.supply import supplies_of
from stopwise.report.pages.inspection_findings import percent
from stopwise.study.needs import GoodItem, new_places
from tests.helpers import logistic_bank, made_up_bank
from tests.report.reading import digests


def test_information_reach_and_suspects():
    bank = logistic_bank(
        [*np.linspace(1.5, 2, 20), -1, 30, 0.05, 1, 1], [*np.linspace(-1, 1, 20), 0, 0.123, 0, 9, 0], [0] * 24 + [0.6]
    )
    found = sw.inspect(sw.Design(bank, max_items=10), 0.45, examinees=2000)
    row = found.information.filter(theta=1).row(0, named=True)
    assert row["reachable_se"] == pytest.approx((1 + np.sort(bank.information(1))[-10:].sum()) ** -0.5)
    assert found.items["peak_theta", "peak_information"].row(21) == pytest.approx((0.123, 225))
    assert set(found.suspects["id"]) == {"21", "22", "23", "24", "25"}
    assert found.unreachable == pytest.approx(
        1 - sw.compare(found.study.design, "se(0.45)", examinees=2000).summary["reached_target"][0]
    )


def ranges_in(text):
    """As a reader takes them: a list of (low, high)."""
    found = re.findall(r"from theta (-?\d+\.\d) to (-?\d+\.\d)|at theta (-?\d+\.\d)", text)
    return [(float(low or point), float(high or point)) for low, high, point in found]


def inside(theta, ranges):
    return any(low <= theta <= high for low, high in ranges)


def random_inspection(seed):
    random = np.random.default_rng(seed)
    model, size = str(random.choice(["logistic", "graded", "mixed"])), int(random.choice([6, 25, 60]))
    bank = made_up_bank(model, size, seed, slopes=(0.5, float(random.choice([1.5, 3, 8]))))
    settings = {
        "max_items": [None, 5, 12, 80][random.integers(4)],
        "estimator": str(random.choice(["eap", "eap", "map", "ml"])),
        "pretest": bank.ids[: random.integers(3)],
        "final_estimator": [None, None, "wle"][random.integers(3)],
        "scale": [None, (50, 10)][random.integers(2)],
    }
    return sw.inspect(sw.Design(bank, **settings), float(random.uniform(0.2, 0.7)), examinees=200, keep_tests=True)


@pytest.mark.parametrize("seed", range(30))
def test_the_sentences_agree_with_each_other_and_with_the_tables(seed):
    found = random_inspection(seed)
    design, target, tests = found.study.design, found.study.target, found.study.tests
    bound, simulated, needs = re.split(r"\. (?=[A-Z])", found.finding)[:3]
    scored = [id not in design.pretest for id in design.bank.ids]
    length = min(design.max_items, sum(scored))
    assert f" {length} items" in bound

    def allows(theta):
        best = np.sort(design.bank.information(theta)[scored])[-length:].sum()
        return best + (design.estimator != "ml") >= target**-2

    reach, lacking = ranges_in(bound), found.needs["from_theta", "to_theta"].rows()
    low, high = np.quantile(tests["true_theta"], [0.01, 0.99]).round(1)
    if "separate ranges" not in bound:
        assert all(inside(theta, reach) == allows(theta) for theta in np.arange(-60, 61) / 10)
        assert all(
            inside(theta, reach) == (se <= target) for theta, se in found.information["theta", "reachable_se"].rows()
        )
    assert all(
        inside(theta, lacking) == (low <= theta <= high and not allows(theta)) for theta in np.arange(-60, 61) / 10
    )
    assert set(ranges_in(needs)) <= set(lacking) and ("has enough" in needs) == (not lacking)
    for theta, score in re.findall(r"from theta (\S+) to \S+ \(scores (\S+)", found.finding):
        assert float(score) == pytest.approx(50 + 10 * float(theta))

    outside = np.mean([not allows(theta) for theta in tests["true_theta"].round(1)])
    missed, reported = (~tests["reason"].str.starts_with("se(")).mean(), (tests["se"] > target).mean()
    assert f" {percent(reported)} " in simulated
    assert f" {percent(missed)} cannot" in simulated and (not reach or f" {percent(outside)} of the" in bound)
    assert found.needs["share"].sum() <= outside + 1e-9
    if abs(missed - outside) > 0.051 or (outside in (0, 1) and missed != outside):
        assert ("more, because" if missed > outside else "fewer, because") in simulated


@pytest.mark.parametrize(("length", "target"), [(15, 0.35), (30, 0.25)])
def test_adding_the_items_that_it_asks_for_fills_the_gap(length, target):
    a, b = np.linspace(1.4, 2.4, 30), np.tile(np.linspace(-2.6, -0.6, 10), 3)
    bank = logistic_bank([*a, 9], [*b, -2])
    found = sw.inspect(sw.Design(bank, max_items=length), target, examinees=500)
    need = found.needs.row(-1, named=True)
    slope, thetas = a[bank.ids.index(need["like"])], np.arange(need["from_theta"], need["to_theta"] + 0.01, 0.1)
    assert slope == pytest.approx(np.quantile(a, 0.75), abs=0.04)

    def suffices(places):
        larger = logistic_bank([*a, 9, *[slope] * len(places)], [*b, -2, *places])
        return (larger.best_information(thetas, length) + 1 >= target**-2 - 1e-3).all()

    good = GoodItem.of(replace(supplies_of(found.study.arms[0].plan)["theta"], length=length), ["31"])
    places = new_places(bank.information(thetas), good, thetas, length, target**-2 - 1)
    assert len(places) == need["new_items"] and suffices(places)
    # The count is not wasteful: no even spread of a fifth fewer does it.
    starts, ends = np.linspace(thetas[0] - 0.5, thetas.mean(), 5), np.linspace(thetas.mean(), thetas[-1] + 0.5, 5)
    assert not any(suffices(np.linspace(start, end, int(0.8 * len(places)))) for start in starts for end in ends)


def test_tests_too_short_for_any_number_of_items_are_called_so():
    found = sw.inspect(sw.Design(logistic_bank(1, np.linspace(-2, 2, 20)), max_items=10), 0.3, examinees=50)
    assert found.needs["new_items", "test_length"].rows() == [(None, 41)]  # (1 / 0.09 - 1) / 0.25 = 40.4
    assert "at least 41 items" in found.finding


def test_a_passage_column_is_used_when_there_are_passages():
    items = pl.DataFrame({"a": [1.1, 1.2], "b": [0.1, 1.0], "passage": "P1"})
    bank = sw.read_bank(items, D=1, passages=pl.DataFrame({"id": ["P1"], "text": ["Once upon a time."]}))
    assert "not used" not in sw.inspect(bank, examinees=5).study.methods.heading()[0]


def test_what_is_printed_and_drawn_is_on_the_reporting_scale():
    found = sw.inspect(sw.Design(sw.demo_bank(), scale=(500, 100)), examinees=100, threads=1)
    table, middle = digests(found)[0], found.information.filter(theta=1)["reachable_se"][0]
    row = dict(zip(table.headings, next(row for row in table.rows if row[0] == "600"), strict=True))
    assert float(row["theta"]) == 1 and float(row["reachable SE (points)"]) == pytest.approx(100 * middle, abs=0.05)
    needs = digests(found)[1]
    worst = float(needs.rows[0][needs.headings.index("worst SE (points)")])
    assert worst == pytest.approx(100 * found.needs["worst_se"][0], abs=0.05)
    assert "SE 0.3 in theta (30 score points)" in found.finding
    for panel in (panel for figure in found.figures().values() for panel in figure.axes):
        assert panel.get_xlabel().endswith("score") and panel.xaxis.get_major_formatter()(1, 0) == "600"
