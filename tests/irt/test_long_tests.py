import numba
import numpy as np
import pytest

from stopwise.irt.estimators.eap import _between_nodes


@numba.njit
def between_nodes(curve, nodes):
    return _between_nodes(curve, nodes)


def log_posterior(nodes, slopes, locations, right):
    logits = np.where(right, 1, -1) * slopes * (nodes[:, None] - locations)
    return -np.logaddexp(0, -logits).sum(axis=1) - nodes**2 / 2


@pytest.mark.parametrize("count", [96, 528])
def test_a_posterior_narrower_than_the_grid_is_integrated_between_its_nodes(count):
    random = np.random.default_rng(0)
    slopes, locations = random.uniform(0.7, 2.5, 5000), random.normal(0.4, 0.5, 5000)
    answers = slopes, locations, random.logistic(size=5000) < slopes * (0.4 - locations)
    nodes, fine = np.linspace(-6, 6, count), np.linspace(0.1, 0.7, 600)
    exact = log_posterior(fine, *answers)
    weights = np.exp(exact - exact.max())
    mean = np.average(fine, weights=weights)
    sd = np.average((fine - mean) ** 2, weights=weights) ** 0.5
    assert between_nodes(log_posterior(nodes, *answers), nodes) == pytest.approx((mean, sd, True), abs=1e-6)


def test_a_corner_or_an_end_of_the_range_is_left_to_exact_evaluation():
    nodes = np.linspace(-6, 6, 96)
    assert not between_nodes(-300 * np.abs(nodes - 0.1), nodes)[2]
    assert not between_nodes(-300 * (nodes - 5.9) ** 2, nodes)[2]
