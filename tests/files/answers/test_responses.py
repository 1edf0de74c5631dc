import numpy as np
import pandas as pd
import polars as pl
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

import stopwise as sw
from tests.files.banks.test_loading import mutated
from tests.helpers import made_up_bank, made_up_items, simulated_responses

ITEMS = pl.DataFrame({"id": ["Q1", "Q2", "Q3"], "a": 1, "b1": -1, "b2": [1, 1, None]})
BANK = sw.read_bank(ITEMS, D=1, model="graded")
EXPECTED = [[0, 2, 1], [1, -1, 0]]
WIDE = "id,Q1,Q2,Q3\nann,0,2,1\nbob,1,,0\n"
LONG = "person,item,response\nann,Q1,0\nann,Q2,2\nbob,Q3,0\nann,Q3,1\nbob,Q1,1\nbob,other,7\n"


@pytest.fixture
def read(tmp_path):
    def read(text, bank=BANK, **options):
        (tmp_path / "answers.csv").write_text(text)
        return sw.read_responses(tmp_path / "answers.csv", bank, **options)

    return read


@pytest.mark.parametrize(
    ("text", "options"),
    [
        (WIDE, {}),
        (LONG, {}),
        ("Wave 2\n\n" + WIDE.replace(",", ";").replace("\n", "\r\n;;;\r\n"), {}),
        ("q3,age,Subject,q2,q1\n 1 ,40,ann,2.0,0\n0,31,bob,NA,1", {}),
        ("ann,0,2,1\nbob,1,.,0", {}),
        ("id,V1,V2,V3\nann,0,2,1\nbob,1,,0", {}),
        ("id,Q1,Q2,Q3\nann,1,3,2\nbob,2,,1", {}),
        ("id,Q1,Q2,Q3\nann,1,3,2\nbob,2,0,1", {"missing": [0]}),
        ("id,Q1,Q2,Q3\nann,0,2,TRUE\nbob,1,-99.0,FALSE", {"missing": ["-99"]}),
        ("id,Q1,Q2,Q3\nann,2,2,1\nbob,1,,0", {"reverse": ["Q1"]}),
    ],
)
def test_every_form_gives_the_same_answers_and_ids(read, text, options):
    responses = read(text, **options)
    assert (responses.categories.tolist(), responses.ids.to_list()) == (EXPECTED, ["ann", "bob"])


def test_arrays_frames_and_files_without_header_or_ids(read):
    array = np.array([[0, 2, 1], [1, np.nan, 0]])
    for source in (
        array,
        array.tolist(),
        pd.DataFrame(array, columns=BANK.ids),
        pl.DataFrame(array),
        pd.DataFrame(array),
    ):
        assert sw.read_responses(source, BANK).categories.tolist() == EXPECTED
    assert read("0,2,1\n1,,0").categories.tolist() == EXPECTED


def test_a_row_of_answers_is_not_taken_for_a_header_of_numbered_items(read):
    bank = sw.read_bank(ITEMS.drop("id"), D=1, model="graded")
    assert read("1,2,1\n1,2,0", bank).categories.tolist() == [[1, 2, 1], [1, 2, 0]]
    assert read("1,2,3\n1,2,0", bank).categories.tolist() == [[1, 2, 0]]


def test_letters_and_options_are_scored_by_the_bank(read):
    bank = sw.read_bank(
        ITEMS.with_columns(
            key=pl.Series([None, None, "B"]),
            options=pl.Series(["no|maybe|yes", "no|maybe|yes", None]),
            reverse=pl.Series([0, 1, 0]),
        ),
        D=1,
        model="graded",
    )
    assert read("Q1,Q2,Q3\nNo,no,b\nmaybe,,D", bank).categories.tolist() == EXPECTED


@pytest.mark.parametrize(
    ("text", "options", "message"),
    [
        (WIDE.replace(",,", ",9,"), {}, "row 3: item Q2 takes 0 to 2, not '9'(?s:.*)missing=\\['9'\\]"),
        (WIDE.replace(",,", ",3,"), {}, r"missing=\[0\], first_category=1"),
        (WIDE.replace(",,", ",1.5,"), {}, "not '1.5'"),
        (WIDE.replace(",,", ",B,"), {}, "key"),
        ("Q1,Q2,Q3\n1,2,1", {}, "first_category=0(?s:.*)first_category=1"),
        (WIDE, {"first_category": 1}, "first_category=0"),
        ("id,Q1,Q1,Q3\nann,0,0,0", {}, "more than one column"),
        ("mood,sleep,pain\n0,1,1", {}, "match no id"),
        ("0,1\n1,1", {}, "cannot be the 3 items"),
        ("0,1,1,0\n0,1,1,1", {}, "one column more"),
        (LONG + "ann,Q1,1", {}, "row 8: ann has already answered Q1"),
        ("id,Q1,Q2,Q3\n", {}, "no people"),
        (LONG + "Bob,Q2,1", {}, "is 'Bob' the 'bob'"),
    ],
)
def test_faults_name_their_row_and_remedy(read, text, options, message):
    with pytest.raises(sw.ResponseError, match=message):
        read(text, **options)


@pytest.mark.parametrize(
    ("misread", "message"),
    [
        (lambda items, answers: (items.with_columns(D=1.7), answers), "with D = 1:"),
        (lambda items, answers: (items.with_columns(b=-pl.col("a") * pl.col("b")), answers), "intercepts"),
        (lambda items, answers: (items, 1 - answers), "every item's categories reversed"),
        (
            lambda items, answers: (items, np.where(np.isin(np.arange(40), [1, 4]), 1 - answers, answers)),
            r"reverse=\['Q2', 'Q5'\] ",
        ),
    ],
)
def test_a_misreading_is_stopped_and_named(misread, message):
    items, answers = misread(made_up_items("logistic"), simulated_responses(made_up_bank("logistic"), 800))
    with pytest.raises(sw.ResponseError, match=message):
        sw.score(sw.read_bank(items), answers)
    assert sw.score(sw.read_bank(items), answers, check_fit=False).height == 800


def test_shifted_categories_are_noticed_even_when_every_value_is_legal():
    bank = sw.read_bank(made_up_items("graded").with_columns(b1=-1.0, b2=0.0, b3=1.0, b4=40.0))
    with pytest.raises(sw.ResponseError, match="first_category=1"):
        sw.score(bank, simulated_responses(bank, 300) + 1)


@pytest.mark.parametrize(("mean", "sd"), [(0, 1), (1.5, 0.5), (-1, 2.2), (0, 0.4)])
@pytest.mark.parametrize("model", ["logistic", "graded", "mixed"])
def test_an_unusual_sample_is_not_taken_for_a_misreading(model, mean, sd):
    bank = made_up_bank(model, negative=0.2)
    answers = simulated_responses(bank, 1000, thetas=np.random.default_rng(1).normal(mean, sd, 1000))
    assert sw.score(bank, answers)["theta"].mean() == pytest.approx(mean, abs=0.3)


def test_scores_come_with_interval_scale_and_no_score_without_answers():
    scores = sw.score(BANK, [[0, 2, 1], [np.nan] * 3], scale=(100, 15), level=0.9).to_dicts()
    theta, se = scores[0]["theta"], scores[0]["se"]
    assert [scores[0][name] for name in ("lower", "upper", "score", "score_se", "answered")] == pytest.approx(
        [theta - 1.644854 * se, theta + 1.644854 * se, 100 + 15 * theta, 15 * se, 3]
    )
    assert (scores[1]["theta"], scores[1]["answered"]) == (None, 0)


@pytest.mark.slow
@pytest.mark.parametrize("sample", [WIDE, LONG, "0,2,1\n1,,0\n"])
@settings(
    derandomize=True, deadline=None, max_examples=120, suppress_health_check=[HealthCheck.function_scoped_fixture]
)
@given(data=st.data())
def test_a_damaged_file_gives_legal_answers_or_our_error(read, sample, data):
    try:
        categories = read(mutated(data, sample)).categories
    except sw.StopwiseError as error:
        assert "answers.csv" in str(error)
    else:
        assert ((categories >= -1) & (categories < BANK.categories)).all()


def test_a_frame_that_could_count_from_0_or_1_is_asked_about_like_a_file():
    bank = sw.demo_bank()
    frame = pl.DataFrame({id: [1, 2, 4] for id in bank.ids})
    with pytest.raises(sw.ResponseError, match="first_category"):
        sw.score(bank, frame)
    assert sw.read_responses(frame, bank, first_category=1).categories[:, 0].tolist() == [0, 1, 3]


def test_two_columns_that_could_hold_a_long_files_answers_are_asked_about():
    frame = pl.DataFrame({"person": "p", "item": ["T01", "T02"], "response": [0, 4], "score": [4, 0]})
    with pytest.raises(sw.ResponseError, match="response and score"):
        sw.read_responses(frame, sw.demo_bank())
