import numpy as np
import pytest

import stopwise as sw
from tests.helpers import logistic_bank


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
