import numpy as np
import pytest

import stopwise as sw
from stopwise.engine.randomness import examinee_keys
from stopwise.simulation.population import as_population, summarised


def test_a_summary_keeps_the_shape_of_patients_mixed_with_controls():
    rng = np.random.default_rng(1)
    people = np.concatenate([rng.normal(-1, 0.5, 700), rng.normal(1.8, 0.6, 300)])
    examinees = np.arange(50_000)
    drawn = as_population(str(summarised(people))).thetas(examinee_keys(1, examinees), examinees)
    assert (drawn.mean(), drawn.std()) == pytest.approx((people.mean(), people.std()), abs=0.02)
    for theta in np.arange(-2.5, 3.5, 0.5):
        assert (drawn < theta).mean() == pytest.approx((people < theta).mean(), abs=0.02)


@pytest.mark.parametrize("size", [20, 100, 1000])
def test_a_summary_does_not_determine_the_most_extreme_value(size):
    people = np.linspace(-2, 2, size)
    others = people.copy()
    others[-2:] += (-0.003, 0.003)
    assert summarised(others) == summarised(people)


@pytest.mark.parametrize("text", ["mixture(0, 1)", "mixture([], [])", "mixture([0, 1], [1])", "mixture([0], [-1])"])
def test_a_faulty_mixture_is_refused(text):
    with pytest.raises(sw.DesignError):
        as_population(text)
