import numpy as np
import pytest

import stopwise as sw
from tests.helpers import made_up_bank, simulated_responses


@pytest.mark.parametrize("seed", range(8))
def test_sound_answers_pass_although_the_file_is_sorted_by_ability(seed):
    bank, thetas = made_up_bank("graded", 5, seed), np.sort(np.random.default_rng(seed).normal(size=1_000))
    answers = simulated_responses(bank, len(thetas), seed, thetas)
    assert np.array_equal(sw.read_responses(answers, bank).categories, answers)
