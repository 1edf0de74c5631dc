import numpy as np

from tests.report.reading import words
from tests.report.studies import patients


def test_a_small_subgroup_is_shown_but_not_judged():
    finding = patients().findings["by_group:site"]
    assert finding.endswith('Too small to judge, with fewer than 20 people: "west".')
    assert finding.count("west") == 1
    figure = patients().figure("by_group")
    assert "site west (5)" in words(figure)
    assert [np.ptp(bar[:, 0]) > 0 for bar in figure.axes[0].collections[0].get_segments()] == [True, True, False]
