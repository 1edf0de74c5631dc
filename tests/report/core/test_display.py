import polars as pl
import pytest

from stopwise.report import display


@pytest.mark.parametrize(
    ("mean", "sd", "shown"), [(0, 1, ["1.23", "0.30", "0.63", "1.83"]), (50, 10, ["62.3", "3.0", "56.3", "68.3"])]
)
def test_scores_have_two_decimals_on_the_theta_scale_and_one_on_another(mean, sd, shown):
    score = mean + sd * pl.col("theta")
    table = pl.DataFrame({"theta": [1.234, None]}).with_columns(
        score=score, score_se=0.3 * sd, score_lower=score - 0.6 * sd, score_upper=score + 0.6 * sd
    )
    assert display.of(table).rows[0] == ["1.23", *shown]
