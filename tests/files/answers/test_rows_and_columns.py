"""Every row and column of an answer file is used or named, and all advice works."""

import csv
import io
import random
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
import pytest

import stopwise as sw
from stopwise.files.advice import added
from stopwise.files.answers.instrument import Instrument
from stopwise.files.answers.responses import raw_answers, responses_of
from stopwise.files.options import ResponseOptions
from tests.helpers import made_up_bank, made_up_items, simulated_responses

CASES = Path(__file__).parents[2] / "data" / "cases"
PAIN = sw.read_bank(CASES / "pain_bank.csv")
LABELS = ["None", "Mild", "Moderate", "Severe"]


@pytest.fixture
def file(tmp_path):
    def write(text):
        (tmp_path / "answers.csv").write_text(text)
        return tmp_path / "answers.csv"

    return write


def thetas(source, **options):
    return {id: round(theta, 2) for id, theta in sw.score(PAIN, source, **options)["id", "theta"].rows()}


def advice(source, bank=PAIN, **options):
    with pytest.raises(sw.ResponseError) as refusal:
        sw.read_responses(source, bank, **options)
    return [dict(suggestion.settings) for suggestion in refusal.value.suggestions]


@pytest.mark.parametrize("name", ["none_codes.csv", "none_labels.csv", "answers.sav"])
def test_an_option_called_none_is_an_answer(name):
    assert thetas(CASES / name) == {"p1": -0.81, "p2": 0.77, "p3": -1.34}


def test_a_frames_missing_values_are_not_the_option_none():
    frame = pd.DataFrame({"Q1": ["None", None], "Q2": ["Mild", "Mild"], "Q3": [np.nan, "None"]})
    assert sw.read_responses(frame, PAIN).categories.tolist() == [[0, 1, -1], [-1, 1, 0]]


def test_none_among_numbers_is_asked_about(file):
    assert advice(file("id,Q1,Q2,Q3\np1,0,None,1\np2,3,None,1")) == [{"missing": ["None"]}]


def test_a_zero_beside_the_top_of_a_scale_gets_both_readings():
    zero, four = advice(CASES / "zero_is_missing.csv")
    assert (zero, four) == ({"missing": [0], "first_category": 1}, {"missing": ["4"]})
    assert sw.score(PAIN, CASES / "zero_is_missing.csv", missing=[0])["theta"].round(2).to_list() == [-0.81, 0.77, None]
    with pytest.raises(sw.ResponseError, match=r"p1 the categories Q1 0, Q2 1(?s:.*)p1 the categories Q1 1, Q2 2"):
        sw.score(PAIN, CASES / "zero_is_missing.csv")


@pytest.mark.parametrize("dropped", [(), (2,), (1, 2)])
def test_qualtrics_is_read_with_any_number_of_header_rows(file, dropped):
    lines = (CASES / "qualtrics.csv").read_text().splitlines()
    path = file("\n".join(line for index, line in enumerate(lines) if index not in dropped))
    assert thetas(path) == thetas(pd.read_csv(path)) == {"R_aaa": -0.81, "R_bbb": 0.77}


@pytest.mark.parametrize(
    "rows", ["1,1,R_a,1,1,1\n0,0,R_b,2,4,", "Survey Preview,True,R_a,Mild,,\nIP Address,False,R_b,Mild,Severe,"]
)
def test_qualtrics_previews_are_set_aside_and_unfinished_responses_known(file, rows):
    read = sw.read_responses(file(f"Status,Finished,ResponseId,Q1,Q2,Q3\n{rows}"), PAIN)
    assert (read.categories.tolist(), read.cut_short.tolist()) == ([[1, 3, -1]], [True])
    assert read.set_aside == [(2, "R_a", "preview or test")]


def test_a_column_labelled_with_another_items_text_is_refused(file):
    with pytest.raises(sw.ResponseError, match="Q1 has the text of item Q3"):
        sw.score(PAIN, file("ResponseId,Q1,Q2,Q3\nResponse ID,Pain at night,Pain on stairs,Pain at rest\nR_a,0,1,2"))


@pytest.mark.parametrize(
    "header",
    [
        "study_no,redcap_event_name,redcap_repeat_instance,Q1,Q2,Q3",
        "Record ID,Event Name,Repeat Instance,Pain at rest,Pain on stairs,Pain at night",
    ],
)
def test_redcaps_events_go_beside_the_scores(file, header):
    path = file(f"{header}\n007,consent,,,,\n007,visit,1,0,1,0\n007,visit,2,1,3,2")
    scores = sw.score(PAIN, path).select("id", *header.split(",")[1:3], pl.col("theta").round(2))
    assert scores.rows() == [("007", "visit", "1", -0.81), ("007", "visit", "2", 0.77)]
    assert sw.read_responses(path, PAIN).set_aside == [(2, "007", "no answers at this event")]


def test_a_row_of_units_is_named_and_so_is_an_unused_column():
    read = sw.read_responses(CASES / "units_row.csv", PAIN)
    assert (len(read), [row for row, *_ in read.set_aside], read.unused_columns) == (2, [2], ["minutes"])
    assert read.reading.endswith("no id and no answers: row 2 (-); columns not used: minutes")


@pytest.mark.parametrize("heading", ["Q_03", "Q3_1", "pre_Q3", "night"])
def test_a_column_that_may_be_an_items_is_asked_about(file, heading):
    path = file(f"id,Q1,Q2,{heading}\np1,0,1,2")
    assert advice(path) == [{"ignore": [heading]}]
    assert sw.read_responses(path, PAIN, ignore=heading).unused_columns == [heading]


def test_a_short_form_with_background_columns_needs_no_option(file):
    read = sw.read_responses(file("id,sex,T01,T02,T01_time\np1,1,0,4,12.5"), sw.demo_bank())
    assert read.unused_columns == ["sex", "T01_time"]


def test_numbered_headings_out_of_order_are_not_taken_in_order(file):
    with pytest.raises(sw.ResponseError, match="match no id"):
        sw.score(PAIN, file("id,V3,V1,V2\np1,0,1,2"))


def test_either_of_a_long_files_answer_columns_can_be_ignored(file):
    path = file("person,item,response,score\np,Q1,0,3\np,Q2,3,0")
    assert advice(path) == [{"ignore": ["score"]}, {"ignore": ["response"]}]
    assert sw.read_responses(path, PAIN, ignore=["response"]).categories.tolist() == [[3, 0, -1]]


def test_a_long_files_person_with_only_other_items_is_named(file):
    read = sw.read_responses(file("person,item,response\nann,Q1,0\nbob,age,40"), PAIN)
    assert (3, "bob", "no answer to an item of the bank") in read.set_aside


def test_the_fit_check_tries_its_advice_on_the_banks_file(tmp_path):
    made_up_items("logistic").drop("D").write_csv(tmp_path / "bank.csv")
    answers = simulated_responses(made_up_bank("logistic"), 800)
    assert advice(answers, sw.read_bank(tmp_path / "bank.csv", D=1.7)) == [{"D": 1}]


def test_the_fit_check_does_not_advise_reversing_what_was_reversed():
    bank = made_up_bank("logistic")
    assert advice(simulated_responses(bank, 800), bank, reverse=["Q2"]) == []


def test_answers_can_be_read_without_a_calibration():
    instrument = Instrument("draft", ["Q3", "Q1", "Q2"], np.array([4, 4, 4]))
    raw = raw_answers(CASES / "none_codes.csv", instrument, ResponseOptions())
    assert responses_of(raw, instrument, ResponseOptions()).categories[1].tolist() == [2, 1, 3]


def disturbed_file(draw, shape, truth):
    """The text of a file that holds those answers, and its coding's `first_category`."""
    first = draw.choice([0, 1])
    words = draw.choice([LABELS, [str(first + category) for category in range(4)]])
    words = [*words, draw.choice(["", "NA", "-99"])]
    names = list(PAIN.ids)
    if shape != "positional" and draw.random() < 0.4:
        names[draw.randrange(3)] += draw.choice(["_1", "r", " (night)"])
    if shape == "long":
        header = ["person", "item", "response"]
        rows = [[id, name, words[k]] for id, answers in truth.items() for name, k in zip(names, answers, strict=True)]
    else:
        header = [{"qualtrics": "ResponseId", "redcap": "record_id"}.get(shape, "id"), *names]
        rows = [[id, *(words[category] for category in answers)] for id, answers in truth.items()]
    if shape == "positional":
        header[1:] = ["V1", "V2", "V3"]
    else:
        extras = draw.sample([("age", "41"), ("site", "2"), ("note", "None"), ("date", "2025-01-02")], 2)
        for heading, value in extras + ([("redcap_event_name", "visit")] if shape == "redcap" else []):
            header, rows = [*header, heading], [[*row, value] for row in rows]
    draw.shuffle(rows)
    width = len(header)
    for odd in draw.sample([header, ["Total", *["12"] * (width - 1)], [""] * width, ["# checked by hand"]], 2):
        rows.insert(draw.randint(0, len(rows)), odd + [""] * (width - len(odd)))
    if shape == "qualtrics":
        rows.insert(0, ["Response ID", *(f"Question {name}" for name in header[1:])])
    elif shape != "long" and draw.random() < 0.5:
        rows.insert(0, ["", *["(points)"] * (width - 1)])
    moved = shape != "positional" and not any(row[0].startswith("#") for row in rows)
    order = draw.sample(range(width), width) if moved else range(width)
    text = io.StringIO()
    text.write(draw.choice(["", "Pain study\n\n"]))
    csv.writer(text).writerows([row[column] for column in order] for row in [header, *rows])
    return text.getvalue(), first


def readings(path, options):
    """What the file gives under every chain of suggested options."""
    try:
        return [(options, sw.read_responses(path, PAIN, **options))]
    except sw.ResponseError as refusal:
        assert refusal.suggestions, f"{refusal}\n{path.read_text()}"
        followed = [
            options | {name: added(options.get(name), value) for name, value in suggestion.settings.items()}
            for suggestion in refusal.suggestions
        ]
    return [reading for each in followed for reading in readings(path, each)]


@pytest.mark.parametrize("shape", ["wide", "long", "positional", "qualtrics", "redcap"])
def test_no_answer_changes_and_nobody_is_lost_without_a_word(file, shape):
    draw = random.Random(shape)
    for _ in range(25):
        truth = {f"p{number}": [draw.randint(-1, 3) for _ in range(3)] for number in range(draw.randint(2, 5))}
        truth["p9"] = [draw.randint(1, 2)] * 3
        text, first = disturbed_file(draw, shape, truth)
        found = readings(file(text), {})
        # Where the coding is asked about, the user knows it.
        honest = [read for options, read in found if options.get("first_category", first) == first]
        assert honest, text
        for read in honest:
            named = [*read.unused_columns, *(what for _, what, _ in read.set_aside)]
            told = [any(name.startswith(id) for name in named) for id in PAIN.ids]
            expected = {id: np.where(told, -1, answers).tolist() for id, answers in truth.items()}
            assert dict(zip(read.ids, read.categories.tolist(), strict=True)) == expected, text
            assert len(read) == len(truth), text


def test_the_top_of_a_scale_is_not_offered_as_missing():
    bank = sw.read_bank(CASES / "zero_bank.csv")
    (settings,) = advice(CASES / "zero_missing.csv", bank)
    read = sw.read_responses(CASES / "zero_missing.csv", bank, **settings)
    assert np.array_equal(read.categories, pl.read_csv(CASES / "zero_missing.csv").to_numpy() - 1)


def test_a_real_zero_is_not_offered_as_missing():
    bank = sw.read_bank(CASES / "zero_bank.csv")
    answers = simulated_responses(bank, 300)
    answers[np.random.default_rng(0).random(answers.shape) < 0.05] = 5
    assert advice(pl.DataFrame(answers.astype(int), bank.ids, orient="row"), bank) == [{"missing": ["5"]}]


@pytest.mark.parametrize(
    ("written", "instead_of", "share", "offered"),
    [
        ("Slight", "Mild", 1, False),
        ("Nothing", "None", 0.5, False),
        ("Moderat", "Moderate", 0.1, False),
        ("Do not know", "", 0.1, True),
    ],
)
def test_a_word_is_offered_as_missing_only_if_it_is_no_options_other_name(written, instead_of, share, offered):
    words = np.take(LABELS, simulated_responses(PAIN, 400).astype(int)).astype("U20")
    changed = np.random.default_rng(0).random(400) < share
    words[changed & np.isin(words[:, 0], [instead_of] if instead_of else LABELS), 0] = written
    assert advice(pl.DataFrame(words, PAIN.ids, orient="row")) == [{"missing": [written]}] * offered


def test_an_item_whose_options_are_all_reworded_is_not_offered_as_missing():
    answers = simulated_responses(PAIN, 400).astype(int)
    frame = pl.DataFrame(np.take(LABELS, answers), PAIN.ids, orient="row")
    assert advice(frame.with_columns(Q1=np.take(["Aucune", "Faible", "Moyenne", "Forte"], answers[:, 0]))) == []


PEOPLE = "id,Q1,Q2,Q3\nAnn,0,1,3\nSum,1,2,0\nMean,3,1,1\nTotal,0,0,1\nMax,3,3,3\nBob,1,,2\n"


@pytest.mark.parametrize(
    "footer",
    [
        "",
        "Sum,8,7,10",
        ",8,7,10",
        "Mean,1.33,1.4,1.67",
        "Total (%),44,47,56",
        "Total,,,",
        "N,6,5,6\nSD,1.4,1.1,1.2",
    ],
)
def test_what_a_row_holds_decides_whether_it_is_a_person(file, footer):
    read = sw.read_responses(file(PEOPLE + footer), PAIN)
    assert read.ids.to_list() == ["Ann", "Sum", "Mean", "Total", "Max", "Bob"]
    assert len(read.set_aside) == len(footer.splitlines())


@pytest.mark.parametrize(
    "footer",
    [
        "Whole class,1.33,1.4,1.67",
        "Mean,1,1,2",
        "Median,1,1,1.5",
        "Min,0,0,0\nSD,1.4,1.1,1.2",
    ],
)
def test_a_last_row_that_could_be_a_person_or_a_summary_is_asked_about(file, footer):
    with pytest.raises(sw.ResponseError, match="row 8: "):
        sw.read_responses(file(PEOPLE + footer), PAIN)


@pytest.mark.parametrize("last", ["Sum,3,0,0", "Key,0,1,2", "Cy,99,99,99", ",99,99,1"])
def test_the_last_row_is_otherwise_a_person(file, last):
    assert len(sw.read_responses(file(PEOPLE + last), PAIN, missing=[99])) == 7


def test_a_last_person_called_mean_may_answer_in_words(file):
    assert len(sw.read_responses(file("id,Q1\nAnn,Mild\nBob,None\nMean,Severe"), PAIN)) == 3


def test_codes_for_no_answer_do_not_make_a_person_a_summary(file):
    rows = "\n".join(f"{id},1,99,99" for id in ("Ann", "Sum", "Bob", "Cy", "Di"))
    assert len(sw.read_responses(file(f"id,Q1,Q2,Q3\n{rows}"), PAIN, missing=[99], first_category=0)) == 5


@pytest.mark.parametrize("name", ["Sum", "Mean", "Total", "Average", "Median"])
def test_what_a_long_files_rows_hold_decides_too(file, name):
    read = sw.read_responses(file(f"person,item,response\nBo,Q1,0\n{name},Q1,3\nAnn,Q2,1\nSD,Q1,2.12"), PAIN)
    assert read.categories.tolist() == [[0, -1, -1], [3, -1, -1], [-1, 1, -1]]
    assert read.set_aside == [(5, "SD", "not a person")]


def test_a_long_files_faulty_answer_is_named_by_its_own_row(file):
    with pytest.raises(sw.ResponseError, match="row 5: item Q2"):
        sw.read_responses(file("person,item,response\nTotal,Q1,17\nAnn,Q1,0\nBo,Q1,1\nAnn,Q2,8"), PAIN)


def test_a_long_files_columns_about_people_go_with_each_occasion(file):
    rows = "id,wave,arm,item,response\nAnn,1,None,Q1,0\nAnn,1,,Q2,1\nAnn,2,drug,Q1,3\nBo,1,NA,Q1,1"
    read = sw.read_responses(file(rows), PAIN, about=["arm", "wave"])
    assert (read.about.rows(), read.unused_columns) == ([("None", "1"), ("drug", "2"), (None, "1")], [])
    with pytest.raises(sw.ResponseError, match="Bo has more than one arm"):
        sw.read_responses(file(rows + "\nBo,1,a,Q2,1\nBo,1,b,Q3,1"), PAIN, about=["arm"])
