"""What must hold but for chance, for every pair of features. `python -m benchmarks.promises` runs it at full size."""

import pytest

from tests.promises.rates import CASES, MOST_ERRORS, rates_of


@pytest.mark.slow
@pytest.mark.parametrize("case", CASES, ids=str)
def test_the_promised_rates_hold(case):
    rates = rates_of(case)
    assert rates and [rate for rate in rates if rate.errors_over > MOST_ERRORS] == []
