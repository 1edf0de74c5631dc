"""What a bank's reader asks about, what it advises, and its account of rows and columns."""

import json
from pathlib import Path

import polars as pl
import pytest

import stopwise as sw
from stopwise.cli.options import as_flags
from stopwise.design.snapshot import from_snapshot, snapshot
from stopwise.files.banks.plain import plain_table
from stopwise.files.output.writing import write_table
from stopwise.spelling import spelling
from tests.files.banks.test_loading import values

CASES = Path(__file__).parents[2] / "data" / "cases"
TWO = {"id": ["Q1", "Q2"], "D": [1, 1], "a": [1.2, 0.8], "b": [-0.5, 0.4]}


def question(source, **options):
    with pytest.raises(sw.BankError) as raised:
        sw.read_bank(source, **options)
    return raised.value


def advice(source, **options):
    return [suggestion.settings for suggestion in question(source, **options).suggestions]


def test_a_question_that_begins_with_a_hash_is_an_item():
    assert sw.read_bank(CASES / "hash_row.csv").ids == ["T1", "T2", "T3"]


def test_rows_without_a_header_are_read_by_their_models():
    items = values(sw.read_bank(CASES / "headerless_mixed.par", D=1))
    assert (len(items), items[0], items[3]) == (5, ["logistic", 0.81, -1.2, 0.21], ["gpcm", 1.6, -1.9, -0.8, 0.3, 1.1])
    assert "column" in str(question(CASES / "headerless_mixed.par", D=1, columns={"a": 4, "b": 5}))


def test_steps_under_their_symbols_are_offsets():
    items = values(sw.read_bank(CASES / "steps_in_brackets.csv", D=1.7))
    assert items[0] == ["logistic", 1.41, 0.22, 0.3]
    assert items[2] == pytest.approx(["gpcm", 0.95, 0.5, 0.1])


@pytest.mark.parametrize(
    ("file", "options", "answer", "first"),
    [
        ("alpha_beta_gamma.csv", {"D": 1}, {"columns": {"c": "gamma"}}, ["logistic", 1.2, -0.9, 0.25]),
        ("thresholds_under_d.csv", {"D": 1, "model": "graded"}, {"form": "difficulty"}, ["graded", 1.5, -1, 0, 1]),
        ("two_traits.csv", {"D": 1}, {"model": "nominal"}, ["nominal", 1.4, 0, 1.1, -0.8]),
    ],
)
def test_the_first_suggestion_gives_the_right_items(file, options, answer, first):
    assert advice(CASES / file, **options)[0] == answer
    assert values(sw.read_bank(CASES / file, **options | answer))[0] == first


@pytest.mark.parametrize(
    ("file", "options", "message"),
    [
        ("mirt_5pl.csv", {}, "logS .* not supported"),
        ("pyirt.json", {}, "JSON, which is not read"),
        ("none_codes.csv", {}, "people's answers"),
    ],
)
def test_what_is_refused_is_called_by_its_name(file, options, message):
    with pytest.raises(sw.BankError, match=message):
        sw.read_bank(CASES / file, **options)


def test_answers_are_known_by_their_labels_and_under_headings_like_parameters():
    labels = pl.DataFrame({"id": ["p1", "p2"], "Q1": ["Never", "Often"], "Q2": ["Often", "Never"]})
    codes = pl.DataFrame({f"B{k}": [(person + k) % 4 + 1 for person in range(12)] for k in (1, 2, 3)})
    assert "people's answers" in str(question(labels))
    assert "people's answers" in str(question(codes, D=1, model="gpcm"))


def test_only_advice_that_works_is_given():
    asked = question(pl.DataFrame({"a": [1.0], "b1": [1.0], "b2": [-1.0], "b3": [0.5]}))
    assert (asked.option, asked.choices) == ("model", ("gpcm",))


def test_advice_is_quoted_for_the_shell_and_shows_each_reading():
    with spelling(as_flags):
        message = str(question(pl.DataFrame(TWO | {"gamma (est)": [0.2, 0.1]})))
    assert "--column 'c=gamma (est)'" in message
    assert "item Q1: logistic, a = 1.2, b = -0.5, c = 0.2\n" in message
    assert message.endswith("item Q1: logistic, a = 1.2, b = -0.5")


def test_a_selection_is_advised_only_if_it_tells_the_scales_apart():
    forms = pl.DataFrame({"id": list("xyxz"), "b": [0.5, 1, 0.5, 2], "open": list("nnny"), "form": list("AABB")})
    assert advice(forms, D=1) == [{"where": {"form": "A"}}]


@pytest.mark.parametrize(
    ("heading", "cells"),
    [("gamma", [0.2, 0.1]), ("p3", [1.1, 2.5]), ("V5", [0.9, 1.4]), ("azar", [0.2, 0.1]), ("seuil", [-0.3, 1.1])],
)
def test_an_unused_column_like_a_parameter_stops_the_read(heading, cells):
    frame = pl.DataFrame(TWO | {heading: cells})
    assert advice(frame)[-1] == {"ignore": [heading]}
    assert sw.read_bank(frame, ignore=[heading]).unused_columns == [heading]


def test_a_second_set_of_parameters_is_asked_about_unless_it_restates_the_first():
    assert advice(pl.DataFrame(TWO | {"intercept": [2.5, 1.5]})) == [{"ignore": ["intercept"]}]
    assert len(sw.read_bank(pl.DataFrame(TWO | {"intercept": [0.6, -0.32]}))) == 2


def test_statistics_and_ordinary_attributes_are_listed_without_a_question():
    more = {heading: [0.21, 0.12] for heading in ("se_b", "SE(a)", "b.se", "p-value", "ptbis", "RMSEA", "exposure")}
    more |= {"infit": [1.1, 0.9], "seconds": [4.5, 8.5], "words": [12, 7], "content": [1.1, 2.3], "side": [1, -1]}
    bank = sw.read_bank(pl.DataFrame(TWO | more), attributes=pl.DataFrame({"id": ["Q1", "Q2"], "area": ["x", "y"]}))
    assert bank.unused_columns == [*more, "area"]
    assert "columns not used in scoring: se_b" in bank.reading


def test_every_row_is_an_item_or_named(tmp_path):
    (tmp_path / "bank.csv").write_text("Made up\nid,a,b,form\nQ1,1,0.5,A\nQ2,,,A\nQ1,1,0.5,A\nQ3,1,0.1,B\n")
    bank = sw.read_bank(tmp_path / "bank.csv", D=1, where={"form": "A"})
    assert bank.ids == ["Q1"]
    assert bank.set_aside == [
        (1, "Made up", "title"),
        (4, "Q2", "no parameters"),
        (5, "Q1", "repeats an item"),
        (6, "Q3", "not selected"),
    ]


def assert_wording_survives(bank, tmp_path):
    write_table(tmp_path / "plain.csv", plain_table(bank))
    assert sw.read_bank(tmp_path / "plain.csv").wording == bank.wording
    assert from_snapshot(snapshot(sw.Design(bank)))[0].wording == bank.wording


@pytest.mark.parametrize(("keys", "right"), [("letter", 2), ("text", 0)])
def test_a_key_that_is_a_letter_and_a_text(keys, right, tmp_path):
    assert question(CASES / "key_is_option.csv").choices == ("letter", "text")
    bank = sw.read_bank(CASES / "key_is_option.csv", keys=keys)
    assert bank.item("k1").key == right
    assert_wording_survives(bank, tmp_path)


@pytest.mark.parametrize(("bars", "count", "right"), [("text", 4, "P(A)"), ("separators", 5, "B)")])
def test_a_bar_within_brackets(bars, count, right, tmp_path):
    assert question(CASES / "bar_in_option.csv").choices == ("text", "separators")
    bank = sw.read_bank(CASES / "bar_in_option.csv", bars=bars)
    assert (len(bank.item("k2").options), bank.item("k2").options[bank.item("k2").key]) == (count, right)
    assert_wording_survives(bank, tmp_path)


def test_a_backslash_keeps_a_bar_in_its_option(tmp_path):
    bank = sw.read_bank(pl.DataFrame(TWO | {"options": [r"\|x\||\ |x", "B|A"], "key": ["A", "option 1"]}))
    assert [(item.options, item.key) for item in bank.wording.values()] == [(("|x|", "\\", "x"), 0), (("B", "A"), 0)]
    assert_wording_survives(bank, tmp_path)


def test_a_snapshot_without_the_mark_splits_at_every_bar_and_takes_keys_as_texts():
    content = json.loads(snapshot(sw.Design(sw.read_bank(pl.DataFrame(TWO)))))
    content["design"] |= {"format": 1, "bank": {"file": "bank"}}
    content["attributes"] |= {"options": [r"/|\|P(A|B)", "C|N|O"], "key": ["B", "C"]}
    bank = from_snapshot(json.dumps(content))[0]
    assert (bank.item("Q1").options, bank.item("Q2").key) == (("/", "\\", "P(A", "B)"), 0)
    assert from_snapshot(snapshot(sw.Design(bank))).bank.wording == bank.wording


def test_the_plain_layout_reads_back_whatever_its_attributes_are_called(tmp_path):
    names = ["gamma", "a", "difficulty", "b2", "logS", "D", "seuil", "categories"]
    attributes = pl.DataFrame({"id": TWO["id"], **{name: [-0.25, 0.5] for name in names}})
    bank = sw.read_bank(pl.DataFrame(TWO), attributes=attributes)
    write_table(tmp_path / "plain.csv", plain_table(bank))
    again = sw.read_bank(tmp_path / "plain.csv")
    assert again == bank
    assert again.attributes.select(names).equals(bank.attributes.select(names))


def design_file(tmp_path, case, settings=""):
    (tmp_path / "design.toml").write_text(f"format = 2\n[bank]\nfile = '{CASES / case}'\n{settings}")
    return tmp_path / "design.toml"


def test_a_design_files_advice_is_spelled_as_toml(tmp_path):
    with pytest.raises(sw.UnsettledError, match=r"D = 1\.7 under \[bank\]"):
        sw.Design.load(design_file(tmp_path, "headerless_mixed.par"))


@pytest.mark.parametrize(
    "source",
    [
        CASES / "mirt_nested_logit.csv",
        CASES / "mirt_5pl_irtpars.csv",
        pl.DataFrame({"a": 1.2, "b": 0.4, "g": 0, "u": 1, "a1": -0.5, "a2": 0.5, "c1": 0.3, "c2": -0.3}),
        pl.DataFrame({"a1": [1.2, 1], "a2": [0.8, 1.1], "d1": [1.5, 1], "d2": [0.5, 0.2], "g": 0, "u": 1}),
    ],
)
def test_mirts_other_models_are_refused_with_no_advice(source):
    with pytest.raises(sw.BankError, match="not supported") as refusal:
        sw.read_bank(source)
    assert not refusal.value.suggestions
