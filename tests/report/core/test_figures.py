"""Every rule is in every figure, under its whole name and with one look."""

from functools import cache
from itertools import combinations

import numpy as np
import pytest
from matplotlib.colors import to_hex

import stopwise as sw
from stopwise.report.core.figures import COLOURS
from stopwise.report.core.pictures import house_style
from tests.helpers import made_up_bank, simulated_responses
from tests.report.reading import section, words
from tests.trait_banks import battery

BANK = made_up_bank("graded", 20)
LONG = "se(0.4) | theta_change(0.02, times=2) | se_change(0.001) | min_info(0.{})"
WITH_LINES = ("frontier", "by_theta", "exposure", "paths")


@cache
def nine():
    """The last rule runs longer than the design's tests, and so on a plan of its own."""
    rules = [*(LONG.format(number) for number in range(1, 9)), "items(35)"]
    study = sw.compare(made_up_bank("graded", 40), rules, examinees=60)
    return study, study.figures()


def many(count):
    return sw.compare(sw.Design(BANK, max_items=6), [f"se(0.{301 + 2 * n})" for n in range(count)], examinees=20)


def legends(figure):
    return [legend for part in figure.subfigs or [figure] for legend in part.legends]


def all_keys(part):
    return {name: own for legend in part.legends for name, own in keys(legend).items()}


def look(line):
    return to_hex(line.get_color()), line.get_marker()


def keys(legend):
    pairs = zip(legend.get_texts(), legend.legend_handles, strict=True)
    return {" ".join(text.get_text().split()): look(handle) for text, handle in pairs}


def named_looks(figure, rules):
    return {rule: own for legend in legends(figure) for rule, own in keys(legend).items() if rule in rules}


@pytest.mark.parametrize("name", [*WITH_LINES, "reasons", "curtailment"])
def test_nine_long_rules_are_all_named_in_full(name):
    study, figures = nine()
    assert set(study.rules) <= set(words(figures[name]))


@pytest.mark.parametrize("name", WITH_LINES)
def test_each_rule_is_drawn_as_its_legend_says_and_alike_in_every_figure(name):
    study, figures = nine()
    assert named_looks(figures[name], study.rules) == named_looks(figures["frontier"], study.rules)
    for part in figures[name].subfigs:
        own = [each for rule, each in all_keys(part).items() if rule in study.rules]
        assert len({marker for _, marker in own}) == len({colour for colour, _ in own}) == len(own)
        assert all(set(own) <= {look(line) for line in panel.lines} for panel in part.axes)


def test_groups_of_rules_share_their_scales():
    upper, lower = nine()[1]["by_theta"].subfigs
    assert [panel.get_ylim() for panel in upper.axes] == [panel.get_ylim() for panel in lower.axes]


def test_bars_have_their_rules_colours_and_reasons_have_others():
    study, figures = nine()
    colours = [colour for colour, _ in named_looks(figures["frontier"], study.rules).values()]
    assert [to_hex(bar.get_facecolor()) for bar in figures["curtailment"].axes[0].patches] == colours
    shares, lengths = figures["reasons"].axes
    assert [to_hex(bars.get_facecolor()[0]) for bars in lengths.collections] == colours
    assert not {to_hex(bar.get_facecolor()) for bar in shares.patches} & set(map(to_hex, COLOURS))
    assert sum(bar.get_width() for bar in shares.patches) == pytest.approx(9)


def test_a_very_long_name_is_wrapped_within_the_figure():
    rule = " | ".join(f"se(0.{number})" for number in range(31, 70, 2))
    study = sw.compare(BANK, [rule], examinees=20)
    for name in ("frontier", "curtailment"):
        figure = study.figure(name)
        with house_style():
            figure.draw_without_rendering()
            box = figure.get_tightbbox()
        assert rule in words(figure)
        assert box.x0 >= 0 and box.x1 <= figure.get_figwidth()


@pytest.mark.parametrize("rules", [3, 9])
def test_in_a_saved_figure_no_legend_covers_a_panel_or_the_other_legend(rules):
    figure = many(rules).figure("frontier")
    with house_style():
        figure.draw_without_rendering()
        boxes = [each.get_tightbbox() for each in (*figure.axes, *legends(figure))]
    assert not any(one.overlaps(other) for one, other in combinations(boxes, 2))


@pytest.mark.slow
def test_sixty_rules_continue_in_further_figures():
    study = many(60)
    figures = [study.figure(name) for name in ("exposure", "exposure_2", "exposure_3")]
    looks = {rule: own for figure in figures for rule, own in named_looks(figure, study.rules).items()}
    assert list(looks) == study.rules and len(set(looks.values())) == 60
    assert max(len(all_keys(part)) for figure in figures for part in figure.subfigs) <= 8


def test_past_the_limit_the_report_says_what_is_shown():
    sections = many(75).document().sections
    assert "only the first 72 of the 75 rules; the tables have them all" in sections[0].text
    assert all(len(table.rows) == 75 for each in sections for table in each.tables)


@pytest.mark.slow
def test_figures_of_traits_name_every_rule_with_the_same_look():
    design = sw.Design(battery(), items_per_trait=(1, 3))
    study = sw.compare(design, [LONG.format(number) for number in range(1, 10)], examinees=20)
    expected = named_looks(study.figure("frontier"), study.rules)
    assert list(expected) == study.rules
    for names in (["traits"], ["by_gap", "by_gap_2"], ["by_theta", "by_theta_2"]):
        found = [named_looks(study.figure(name), study.rules) for name in names]
        assert {rule: own for each in found for rule, own in each.items()} == expected
    assert set(study.rules) <= set(words(study.figure("reasons_by_trait")))


def test_a_forecast_method_keeps_its_look_among_any_others():
    def judged(*methods):
        return sw.evaluate_forecasts(sw.Design(BANK, max_items=7), 0.4, methods=methods, examinees=20)

    both = judged("mi", "curtail")
    expected = all_keys(both.figure("mae"))
    assert all_keys(judged("curtail", "mi").figure("fpr")) == expected
    assert look(both.figure("calibration").axes[0].lines[-1]) == expected["curtail"]


def test_the_chosen_design_looks_in_the_search_as_it_does_afterwards():
    tuning = sw.tune(sw.Design(BANK, max_items=5), rmse=0.7, examinees=100)
    (afterwards,) = all_keys(tuning.figure("by_theta")).values()
    (chosen,) = (line for line in tuning.figure("search").axes[0].lines if line.get_label().startswith("the chosen"))
    assert look(chosen) == afterwards


@pytest.mark.parametrize("study", [sw.inspect, sw.compare])
def test_real_people_are_not_said_to_have_a_true_theta(study):
    options = {"rules": "se(0.4)"} if study is sw.compare else {}
    found = study(sw.Design(BANK, max_items=6), responses=simulated_responses(BANK, 30), **options)
    document = found.document()
    said = [document.finding, *(each.finding + each.text for each in document.sections)]
    drawn = [text for figure in found.figures().values() for text in words(figure)]
    assert "full-bank theta" in drawn
    assert "true" not in " ".join(said + drawn).replace("Real people have no true theta", "")


@pytest.mark.parametrize(
    ("settings", "caption"),
    [
        ({}, "includes the prior, as EAP does. It adds 1 "),
        ({"estimator": "map", "prior": "normal(0, 0.5)"}, "includes the prior, as MAP does. It adds 4 "),
        ({"estimator": "ml"}, "No prior is included"),
    ],
)
def test_the_curve_and_the_table_of_the_se_agree_about_the_prior(settings, caption):
    found = sw.inspect(sw.Design(BANK, max_items=6, **settings), 0.4, examinees=20)
    information, error = found.figure("information").axes
    table = found.information.filter(found.information["theta"].abs() <= 3)
    curve = np.interp(table["theta"], *error.lines[1].get_data())
    assert curve == pytest.approx(table["reachable_se"].to_numpy(), rel=0.005)
    needed, target = information.lines[2].get_ydata()[0], error.lines[2].get_ydata()[0]
    assert target == pytest.approx(0.4)
    assert ((table["best_information"] >= needed) == (table["reachable_se"] <= 0.4)).all()
    assert caption in section(found, "information").text
