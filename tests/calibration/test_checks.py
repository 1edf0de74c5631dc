"""The checks flag few sound items, find planted faults, and agree with slow versions of themselves."""

import itertools

import numpy as np
import polars as pl
import pytest

from benchmarks import calibration_checks as simulated
from benchmarks.calibration_checks import (
    DESIGNS,
    MODELS,
    answer,
    by,
    fitted,
    flagged,
    given,
    items,
    shifted,
    with_errors,
)
from stopwise.calibration.checks import Checks, check, summed_scores
from stopwise.calibration.checks.drift import drifted
from stopwise.calibration.checks.evidence import Evidence
from stopwise.calibration.checks.residuals import Residuals
from stopwise.irt.bank import Bank
from tests.helpers import made_up_bank, outside_file, real


def sample(model, size, people, design="complete", seed=0):
    random = np.random.default_rng(seed)
    bank = items(random, model, size)
    return fitted(given(random, bank, answer(random, bank, random.normal(size=people)), design), model, bank)


@pytest.mark.parametrize(
    ("name", "source", "model", "first"),
    [
        ("dass_depression_graded", "dass", "graded", 1),
        ("dass_depression_gpcm", "dass", "gpcm", 1),
        ("ecpe_2pl", "ecpe", "2pl", 0),
    ],
)
def test_s_x2_is_mirts(name, source, model, first):
    reference = pl.read_csv(outside_file(f"reference/calibration_{name}.csv"))
    answers = pl.read_csv(real(f"{source}/{source}_responses.csv")).select(reference["item"].to_list())
    shape = items(np.random.default_rng(0), model, answers.width)
    fit = check(fitted((answers.to_numpy() - first).astype(np.int8), model, shape)).item_fit
    assert fit["s_x2_df"].to_list() == reference["s_x2_df"].to_list()
    assert fit["s_x2"].to_numpy() == pytest.approx(reference["s_x2"].to_numpy(), abs=0.02)


def test_counts_by_summed_score_are_those_of_listing_every_pattern():
    trait = sample("graded", 5, 500)
    evidence, scores = Evidence(trait), trait.likelihood.categories.sum(axis=1)
    patterns = np.array(list(itertools.product(range(4), repeat=5)))
    by_node = trait.bank.probabilities(evidence.nodes)[:, np.arange(5), patterns].prod(axis=2)
    chances = np.exp(-(evidence.nodes**2) / 2) @ by_node
    _, observed, expected = summed_scores.counts_by_score(evidence, trait.likelihood.categories)
    for item, category, score in np.ndindex(5, 4, 16):
        alike = patterns.sum(axis=1) == score
        share = chances[alike & (patterns[:, item] == category)].sum() / chances[alike].sum()
        assert expected[item, category, score] == pytest.approx(share * (scores == score).sum())
        assert observed[item, category, score] == (trait.likelihood.categories[scores == score, item] == category).sum()


def test_a_score_that_the_model_all_but_rules_out_does_no_harm():
    random = np.random.default_rng(0)
    bank = items(random, "3pl", 120)
    answers = answer(random, bank, random.normal(size=400))
    answers[0], answers[1] = 0, np.arange(120) == 0
    checks = check(fitted(answers, "3pl", bank, bank))
    assert checks.item_fit["s_x2"].max() < 2 * checks.item_fit["s_x2_df"].max()
    assert checks.curves["theta"].abs().max() < 2.5


def test_s_x2_merges_scores_until_each_cell_expects_one_person():
    observed = np.array([[9, 0], [4, 0], [3, 3], [2, 8], [0, 3], [0, 7]])
    expected = np.array([[9, 0], [3.5, 0.5], [4.5, 1.5], [3.5, 6.5], [0.5, 2.5], [0, 7]])
    by_hand = 1 / 8 + 1 / 2 + 4 / 4 + 4 / 9
    counts = summed_scores.ItemCounts(np.arange(6), observed.T[None], expected.T[None])
    assert np.ravel(summed_scores.s_x2(counts, np.array([2]))) == pytest.approx([by_hand, 2])


def test_q3_is_the_correlation_of_residuals_among_those_who_answered_both():
    trait = sample("gpcm", 25, 600, "sparse")
    nodes, weights = trait.likelihood.nodes, trait.expectation.posteriors
    both = (trait.likelihood.categories[:, [3, 7]] >= 0).all(axis=1)
    answers, weights = trait.likelihood.categories[both][:, [3, 7]], weights[both]
    at_estimate = answers - (trait.bank.probabilities(weights @ nodes) @ np.arange(4))[:, [3, 7]]
    at_nodes = answers[:, None] - (trait.bank.probabilities(nodes) @ np.arange(4))[:, [3, 7]]
    moments = np.einsum("pq,pqi,pqj->ij", weights, at_nodes, at_nodes)
    residuals = Residuals.of(Evidence(trait))
    assert residuals.people[3, 7] == both.sum()
    assert residuals.q3[3, 7] == pytest.approx(np.corrcoef(at_estimate.T)[0, 1], abs=0.001)
    assert residuals.adjusted_q3[3, 7] == pytest.approx(
        moments[0, 1] / np.sqrt(moments[0, 0] * moments[1, 1]), abs=1e-5
    )


@pytest.mark.parametrize(("size", "design"), [(6, "complete"), (40, "adaptive")])
def test_adjusted_q3_has_lost_the_negative_bias(size, design):
    trait = sample("graded", size, 3000, design)
    residuals = Residuals.of(Evidence(trait))
    assert np.nanmean(residuals.q3) < -0.04
    assert np.nanmean(residuals.adjusted_q3) == pytest.approx(0, abs=0.01)


def test_pairs_seldom_seen_together_are_not_tested():
    random = np.random.default_rng(0)
    bank = items(random, "2pl", 10)
    answers = answer(random, bank, random.normal(size=1000))
    answers[:20, 1] = answers[:20, 0]
    answers[20:500, 0] = answers[500:, 1] = -1
    trait = fitted(answers, "2pl", bank)
    assert np.isnan(Residuals.of(Evidence(trait)).adjusted_q3[0, 1])
    assert not flagged(check(trait), "dependence")


@pytest.mark.parametrize("design", DESIGNS)
def test_few_sound_items_are_flagged(design):
    runs = [
        simulated.sound(0, model, design, people) for model, people in zip(MODELS, (3000, 1000, 300, 300), strict=True)
    ]
    assert max(pl.DataFrame(runs).mean().row(0)) <= 0.05


def test_the_noise_of_many_items_and_few_people_is_no_second_trait():
    dimension = check(sample("2pl", 100, 200)).dimension
    assert dimension["eigenvalue"].item() > 2
    assert not dimension["flagged"].item()


@pytest.mark.parametrize("fault", [simulated.dif, simulated.drift])
@pytest.mark.slow
def test_a_shift_of_a_half_is_found(fault):
    found, others = np.mean([fault(seed) for seed in range(20)], axis=0)
    assert found >= 0.9
    assert others <= 0.01


@pytest.mark.parametrize("fault", [simulated.dif, simulated.drift])
def test_many_shifted_items_neither_hide_nor_cast_blame(fault):
    found, others = np.mean([fault(seed, count=9) for seed in range(3)], axis=0)
    assert found >= 0.8
    assert others <= 0.05


@pytest.mark.parametrize("design", DESIGNS)
def test_misfit_a_dependent_pair_and_a_second_trait_are_found(design):
    assert simulated.misfit(0, design) == (1, 0)
    assert simulated.dependent_pair(0, design) == (1, 0)
    assert simulated.second_dimension(0, design)[0] == 1


@pytest.mark.parametrize("design", DESIGNS)
def test_the_curves_of_sound_items_agree(design):
    checks = check(sample("2pl", 30, 5000, design))
    assert checks.item_fit["s_x2" if design == "complete" else "curve_x2"].null_count() == 0
    assert checks.item_fit["curve_x2" if design == "complete" else "s_x2"].null_count() == 30
    assert (checks.curves["observed"] - checks.curves["expected"]).abs().mean() < 0.02
    people = checks.curves.group_by("id", maintain_order=True).agg(pl.sum("people"))["people"]
    assert people.to_numpy() == pytest.approx(checks.item_fit["answers"].to_numpy())


def anchored(size, count, shift, people=3000):
    """Ten new items, and anchors of which the first few have grown harder."""
    random = np.random.default_rng(0)
    bank, thetas = items(random, "2pl", size + 10), random.normal(0.5, 1, people)
    order = np.roll(np.arange(size + 10), 10)
    answers = shifted(random, bank, thetas, count, shift)[:, order]
    return fitted(answers, "2pl", bank.of_items(order), bank.of_items(np.arange(size)))


def test_one_of_few_anchors_takes_the_whole_blame():
    trait = anchored(5, 1, 0.8)
    checks = check(trait)
    assert drifted(trait) == flagged(checks, "drift") == ["Q1"]
    assert checks.drift["shift"].to_list() == pytest.approx([0.8, 0, 0, 0, 0], abs=0.15)
    assert "harder" in checks.flags.filter(check="drift")["detail"][0]


def test_two_anchors_that_disagree_put_the_scale_in_doubt():
    trait = anchored(2, 1, 1.0)
    assert drifted(trait) == []
    assert "scale is in doubt" in check(trait).flags.filter(check="drift")["what"][0]


def test_a_lone_anchor_is_not_tested():
    assert check(anchored(1, 1, 1.0)).drift["p"].to_list() == [None]


def test_a_significant_but_small_shift_is_not_flagged():
    drift = check(anchored(10, 1, 0.12, people=40_000)).drift
    assert drift["p"][0] < 1e-6
    assert not drift["flagged"].any()


@pytest.mark.parametrize("errors_are_stated", [True, False])
def test_error_in_the_anchors_is_neither_drift_nor_misfit(errors_are_stated):
    random = np.random.default_rng(0)
    bank = items(random, "2pl")
    anchors = with_errors(fitted(answer(random, bank, random.normal(size=200)), "2pl", bank))
    later = answer(random, bank, random.normal(size=5000))
    checks = check(fitted(later, "2pl", bank, anchors if errors_are_stated else Bank(anchors.parameters)))
    assert checks.drift["flagged"].mean() <= 0.05
    assert checks.item_fit["flagged"].mean() <= 0.05
    assert ("without standard errors" in " ".join(checks.flags["what"])) != errors_are_stated


def test_drift_is_found_in_anchors_of_any_model():
    random, bank = np.random.default_rng(0), made_up_bank("mixed", 24)
    assert drifted(fitted(shifted(random, bank, random.normal(size=3000), 4, 0.8), "2pl", bank, bank)) == bank.ids[:4]


def test_dif_names_the_one_group_of_several_that_differs():
    random = np.random.default_rng(0)
    bank = items(random, "graded", 12)
    parts = [shifted(random, bank, random.normal(mean, 1, 800), int(mean == 1), -0.7) for mean in (-1, 0, 0.5, 1)]
    labels = by([*["rare"] * 10, *[None] * 90, *["a"] * 700, *np.repeat(["b", "c", "d"], 800)])
    checks = check(fitted(np.vstack(parts), "graded", bank), labels)
    assert checks.dif.filter("flagged").select("id", "group").rows() == [("Q1", "d")]
    sd_of_all = np.sqrt(1 + np.var([-1, 0, 0.5, 1]))
    assert checks.dif.filter("flagged")["shift"][0] == pytest.approx(-0.7 / sd_of_all, abs=0.15)
    skipped, item = checks.flags.filter(check="dif").to_dicts()
    assert "easier for d" in item["detail"]
    assert "not checked for rare" in skipped["what"]


def test_a_different_slope_is_dif():
    random = np.random.default_rng(0)
    bank, thetas = items(random, "2pl", 20), random.normal(size=3000)
    answers = answer(random, bank, thetas)
    answers[:1400, 0] = answer(random, bank, 0.4 * thetas[:1400])[:, 0]
    (flag,) = check(fitted(answers, "2pl", bank), by(np.arange(3000) < 1400)).flags.filter(check="dif").to_dicts()
    assert (flag["items"], flag["detail"]) == (["Q1"], "less discriminating for true")


@pytest.mark.parametrize("labels", [["one"] * 300, [None] * 300, list(range(300))])
def test_dif_says_when_it_has_no_groups_to_compare(labels):
    checks = check(sample("2pl", 8, 300), by(labels))
    assert checks.dif.is_empty()
    assert "DIF by group was not checked" in checks.flags.filter(check="dif")["what"].item()


def test_the_checks_of_unlike_traits_join():
    parts = [
        check(sample("2pl", 3, 300), by(["a", "b"] * 150)),
        check(sample("graded", 20, 100, "sparse")),
        check(anchored(3, 0, 0, people=25)),
    ]
    joined = Checks.joined(parts)
    assert (joined.item_fit.height, joined.dimension.height, joined.dif.height, joined.drift.height) == (36, 3, 3, 3)
