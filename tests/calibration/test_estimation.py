import numpy as np
import polars as pl
import pytest
from scipy.optimize import approx_fprime
from scipy.special import logit, logsumexp
from scipy.stats import norm

from stopwise.calibration.free_items import DEFAULT_GUESSING, GUESSING_SD, INTERCEPT_PRIOR, MODELS, SLOPE_PRIOR
from stopwise.calibration.likelihood import Likelihood
from stopwise.calibration.trait_correlations import correlations
from stopwise.irt.bank import Bank
from tests import oracle
from tests.calibration.simulated import answers_to, covered, covered_in_pretests, errors_in_ses, fit, true_bank
from tests.helpers import outside_file, real

# mirt's IRTpars output pairs a GPCM item's first step with the gradient of its second. These are by the delta method on
# -d1 / a1, from the covariance matrix of the same fit in mirt 1.45.1.
GPCM_FIRST_STEP_SES = [
    *(0.026983, 0.034990, 0.026055, 0.031442, 0.030440, 0.028442, 0.022974),
    *(0.031500, 0.033455, 0.031974, 0.028204, 0.027533, 0.023741, 0.049840),
]


def dass(trait):
    return (pl.read_csv(real("dass/dass_responses.csv")).select(f"^.*_{trait}$").to_numpy() - 1).astype(np.int8)


@pytest.mark.parametrize(
    ("name", "model", "log_likelihood"),
    [
        ("dass_depression", "graded", -70_485.549),
        ("dass_depression", "gpcm", -70_895.464),
        ("ecpe", "2pl", -42_546.662),
    ],
)
def test_estimates_equal_mirts(name, model, log_likelihood):
    reference = pl.read_csv(outside_file(f"reference/calibration_{name}_{model}.csv"))
    if model == "gpcm":
        reference = reference.with_columns(b1_se=pl.Series(GPCM_FIRST_STEP_SES))
    ecpe = pl.read_csv(real("ecpe/ecpe_responses.csv")).to_numpy().astype(np.int8)
    estimates = fit(ecpe if name == "ecpe" else dass("D"), model)
    parameters, errors = estimates.parameters.drop("id", "model", "D"), estimates.standard_errors
    assert estimates.expectation.log_likelihood == pytest.approx(log_likelihood, abs=0.01)
    np.testing.assert_allclose(parameters, reference[parameters.columns], atol=0.002, rtol=0)
    np.testing.assert_allclose(errors, reference[errors.columns], rtol=0.02)


def test_correlations_are_near_those_of_mirts_joint_fit():
    joint = pl.read_csv(real("dass/dass_3d_mirt_cov.csv")).select("D", "A", "S")
    np.testing.assert_allclose(correlations([fit(dass(trait), "graded") for trait in "DAS"]), joint, atol=0.02, rtol=0)


@pytest.mark.parametrize("truth", [-0.5, 0.0, 0.97])
def test_a_correlation_is_recovered_when_some_people_skip_a_trait(truth):
    random = np.random.default_rng(1)
    thetas = random.multivariate_normal([0, 0], [[1, truth], [truth, 1]], 6000)
    first, second = (answers_to(random, true_bank(random, "2pl", 15), each) for each in thetas.T)
    first[:500], second[-500:] = -1, -1
    found = correlations([fit(first, "2pl"), fit(second, "2pl")])[0, 1]
    assert found == pytest.approx(truth, abs=0.015 if truth > 0.9 else 0.05)


class PlainLikelihood:
    """By the oracle's curves, as a function of the reported parameters and then of the groups' means and SDs."""

    NODES = np.linspace(-9, 9, 121)

    def __init__(self, estimates, models, categories, anchors, groups):
        self.models, self.categories, self.groups = models, categories, groups
        self.items = estimates.parameters.to_dicts() + (anchors.parameters.to_dicts() if anchors else [])
        self.fixed_populations = [] if anchors else [estimates.populations[0]]
        rasch = [item for item, model in enumerate(models) if model in ("1pl", "pcm")]
        # Each parameter's name, and the items that have it.
        self.parameters = [("a", rasch)] + [
            (name, [item])
            for item in range(len(models))
            for name in estimates.parameters.columns[3:]
            if self.items[item][name] is not None and not (name == "a" and item in rasch)
        ]
        found = [self.items[items[0]][name] for name, items in self.parameters]
        self.estimate = np.append(found, estimates.populations[len(self.fixed_populations) :])

    def _of_item(self, column, item):
        no_answer = np.zeros_like(self.NODES)
        return np.vstack([oracle.log_probabilities(item, self.NODES), no_answer])[self.categories[:, column]]

    def logs(self, vector):
        """Of the likelihood, and of the prior."""
        items = [dict(item) for item in self.items]
        for (name, owners), value in zip(self.parameters, vector, strict=False):
            for item in owners:
                items[item][name] = value
        mean, sd = np.array([*self.fixed_populations, *vector[len(self.parameters) :].reshape(-1, 2)]).T
        weights = norm.logpdf(self.NODES, mean[:, None], sd[:, None]) + np.log(self.NODES[1] - self.NODES[0])
        joint = weights[self.groups] + sum(self._of_item(column, item) for column, item in enumerate(items))
        prior = sum(
            norm.logpdf(item["a"], *SLOPE_PRIOR)
            + norm.logpdf(-item["a"] * item["b"], *INTERCEPT_PRIOR)
            + norm.logpdf(logit(item["c"]), logit(DEFAULT_GUESSING), GUESSING_SD)
            for item, model in zip(items, self.models, strict=False)
            if model == "3pl"
        )
        return logsumexp(joint, axis=1).sum(), prior

    def on_the_banks_scale(self, vector):
        """The items' parameters. Without anchors, all the people together have mean 0 and SD 1."""
        found, populations = np.split(vector, [len(self.parameters)])
        if not self.fixed_populations:
            return found
        means, sds = np.array([*self.fixed_populations, *populations.reshape(-1, 2)])[self.groups].T
        mean, sd = means.mean(), np.sqrt(means.var() + (sds**2).mean())
        kinds = np.array([name[0] for name, _ in self.parameters])
        return np.select([kinds == "a", kinds == "b"], [found * sd, (found - mean) / sd], found)

    def derivatives(self, step=1e-3):
        """The gradient and the Hessian at the estimate."""
        steps, size = step * np.eye(len(self.estimate)), len(self.estimate)

        def either_side(shift):
            return np.array([sum(self.logs(self.estimate + sign * shift)) for sign in (1, -1)])

        here, sides = sum(self.logs(self.estimate)), np.array([either_side(shift) for shift in steps])
        bends = sides.sum(axis=1) - 2 * here
        hessian = np.diag(bends)
        for i, j in zip(*np.triu_indices(size, 1), strict=True):
            hessian[i, j] = hessian[j, i] = (
                either_side(steps[i] + steps[j]).sum() - 2 * here - bends[[i, j]].sum()
            ) / 2
        return (sides[:, 0] - sides[:, 1]) / (2 * step), hessian / step**2


@pytest.mark.parametrize("anchored", [False, True])
def test_mixed_models_with_gaps_and_groups_are_at_the_oracles_maximum_with_its_errors(anchored):
    random, models, people = np.random.default_rng(2), list(MODELS), 400
    anchors = true_bank(random, ["3pl", "graded", "gpcm"], prefix="Anchor") if anchored else None
    groups = np.arange(people) % 3 // 2
    thetas = random.normal(0.6 * groups, 1 + 0.2 * groups)
    categories = np.hstack([answers_to(random, bank, thetas) for bank in (true_bank(random, models), anchors) if bank])
    categories[random.random(categories.shape) < 0.15] = -1

    estimates = fit(categories, models, anchors, groups)
    plain = PlainLikelihood(estimates, models, categories, anchors, groups)
    gradient, hessian = plain.derivatives()
    covariance = np.linalg.inv(-hessian)
    assert estimates.expectation.log_likelihood == pytest.approx(plain.logs(plain.estimate)[0], abs=0.001)
    assert np.abs(covariance @ gradient).max() < 0.002
    errors = [estimates.standard_errors[f"{name}_se"][items[0]] for name, items in plain.parameters]
    jacobian = approx_fprime(plain.estimate, plain.on_the_banks_scale)
    np.testing.assert_allclose(errors, np.sqrt(np.diag(jacobian @ covariance @ jacobian.T)), rtol=0.005)
    np.testing.assert_allclose(plain.on_the_banks_scale(plain.estimate), plain.estimate[: len(errors)], atol=0.002)


@pytest.mark.parametrize(("mean", "sd"), [(4.5, 1), (-7, 1.5), (0, 3.5), (1, 0.25)])
def test_a_far_wide_or_narrow_population_is_not_cut_off(mean, sd):
    random = np.random.default_rng(3)
    spread = mean + sd * pl.col("b")
    truth, anchors = (Bank(true_bank(random, "2pl", size).parameters.with_columns(b=spread)) for size in (5, 30))
    thetas = random.normal(mean, sd, 4000)
    estimates = fit(np.hstack([answers_to(random, bank, thetas) for bank in (truth, anchors)]), "2pl", anchors)
    assert estimates.populations[0] == pytest.approx([thetas.mean(), thetas.std()], abs=0.04 * max(sd, 1))
    assert not estimates.unsettled.any()
    assert errors_in_ses(estimates, truth)["z"].abs().max() < 3.5
    assert estimates.expectation.posteriors[:, [0, -1]].max() < 1e-3


def test_a_population_far_from_its_anchors_is_found():
    random = np.random.default_rng(3)
    anchors, thetas = true_bank(random, "2pl", 40), random.normal(4, 1.5, 4000)
    estimates = fit(answers_to(random, anchors, thetas), "2pl", anchors)
    assert estimates.populations[0] == pytest.approx([4, 1.5], abs=0.1)


def test_with_anchors_the_search_reads_nothing_of_its_empty_changes_of_scale(monkeypatch):
    def empty_over_nan(self, values):
        return np.lib.stride_tricks.as_strided(np.full(1, np.nan), (0, *values.shape), (0, 0, 0))

    random = np.random.default_rng(3)
    anchors = true_bank(random, "2pl", 20)
    categories = answers_to(random, anchors, random.normal(1, 1, 1000))
    monkeypatch.setattr(Likelihood, "changes_of_scale", empty_over_nan)
    assert fit(categories, "2pl", anchors).populations[0] == pytest.approx([1, 1], abs=0.1)


def test_the_anchors_unit_does_not_matter():
    random = np.random.default_rng(3)
    truth, anchors, thetas = true_bank(random, "2pl", 3), true_bank(random, "2pl", 20), random.normal(size=1000)
    categories = np.hstack([answers_to(random, bank, thetas) for bank in (truth, anchors)])
    as_t_scores = {"a": pl.col("a") / 10, "b": 50 + 10 * pl.col("b")}
    expected = fit(categories, "2pl", anchors).parameters.select(**as_t_scores)
    found = fit(categories, "2pl", Bank(anchors.parameters.with_columns(**as_t_scores))).parameters
    np.testing.assert_allclose(found["a", "b"], expected, rtol=1e-3)


def anchored_rasch(anchors):
    random = np.random.default_rng(4)
    truth, thetas = true_bank(random, ["1pl", "pcm"] * 3), random.normal(0.5, 1.4, 3000)
    categories = np.hstack([answers_to(random, bank, thetas) for bank in (truth, anchors)])
    return fit(categories, ["1pl", "pcm"] * 3, anchors), truth


def test_new_rasch_items_take_the_slope_of_rasch_anchors_whatever_their_d():
    rasch = true_bank(np.random.default_rng(5), "1pl", 12).parameters
    estimates, truth = anchored_rasch(Bank(rasch.with_columns(D=1.7, a=pl.col("a") / 1.7)))
    assert estimates.parameters["a"].to_list() == pytest.approx([1.2] * 6)
    assert estimates.standard_errors["a_se"].to_list() == [0] * 6
    assert errors_in_ses(estimates, truth).filter(kind="b")["z"].abs().max() < 3.5


def test_new_rasch_items_get_one_slope_of_their_own_among_other_anchors():
    estimates, truth = anchored_rasch(true_bank(np.random.default_rng(5), "2pl", 12))
    assert estimates.parameters["a"].n_unique() == 1
    assert errors_in_ses(estimates, truth)["z"].abs().max() < 3.5


@pytest.mark.parametrize("model", MODELS)
@pytest.mark.slow
def test_intervals_cover_the_truth(model):
    assert 0.92 <= pl.concat(covered(model, seed) for seed in range(15))["covered"].mean() <= 0.98


@pytest.mark.slow
def test_intervals_cover_the_truth_for_items_pretested_in_adaptive_tests():
    samples = (covered_in_pretests("2pl", seed, people=2000, new=20, size=60) for seed in range(12))
    assert 0.92 <= pl.concat(samples)["covered"].mean() <= 0.98


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.slow
def test_a_common_slope_is_found_on_a_very_long_test(seed):
    random = np.random.default_rng(seed)
    answers = answers_to(random, true_bank(random, "pcm", 300), random.normal(size=300))
    assert fit(answers, "pcm").parameters["a"][0] == pytest.approx(1.2, abs=0.15)
