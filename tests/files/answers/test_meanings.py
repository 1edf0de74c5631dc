"""Numbers, letters and true or false, under items whose options or keys could claim them. The items are made up."""

import polars as pl
import pytest

import stopwise as sw

COLOURS = "red|green|blue|pink"


def bank_of(options, keys=None):
    columns = {"id": ["Q1", "Q2", "Q3"], "a": 1.2, "b": 0.0}
    if keys is None:
        del columns["b"]
        columns |= {"model": "graded", **{f"b{step}": step / 2 for step in range(1, options.count("|") + 1)}}
    wording = {"options": options, "key": keys and keys.split()}
    return sw.read_bank(pl.DataFrame(columns | {name: value for name, value in wording.items() if value}), D=1)


@pytest.fixture
def read(tmp_path):
    def read(bank, rows, **settings):
        lines = [f"p{number},{row}" for number, row in enumerate(rows.split())]
        (tmp_path / "answers.csv").write_text("\n".join(["id,Q1,Q2,Q3", *lines]))
        categories = sw.read_responses(tmp_path / "answers.csv", bank, **settings).categories
        return " ".join("".join("." if each < 0 else str(each) for each in row) for row in categories)

    return read


@pytest.mark.parametrize(
    ("options", "keys", "rows", "expected"),
    [
        ("1|2|3|4", "A A A", "1,1,1 2,4,1", "111 001"),
        ("1|2|3|4", "A A A", "1,0,1", "101"),
        ("0|1|2|3", "B A C", "1,0,2 3,1,0", "111 000"),
        ("-1|0|1|2", "A B C", "-1,0,1 2,1,1", "111 001"),
        ("0.5|1|1.5|2", "A B C", "0.5,1.0,1.50 2,2,1", "111 000"),
        (None, "1 2 1", "1,2,1 3,4,1", "111 001"),
        (None, "1 2 1", "1,0,1", "101"),
        (None, "A B A", "1,0,1", "101"),
        ("True|False", "A B A", "True,False,TRUE False,True,true", "111 001"),
        ("True|False", "A B A", "T,F,T N,Y,Y", "111 001"),
        ("Yes|No", "Yes No Yes", "Y,N,Y f,t,t", "111 001"),
        (None, "True False True", "True,False,True F,T,T", "111 001"),
        (COLOURS, "A B C", "1,2,3 4,4,3", "111 001"),
        (COLOURS, "A B C", "0,1,2 3,3,2", "111 001"),
        (COLOURS, "A B C", "1,1,1 0,0,1", "111 001"),
        (COLOURS, "A B C", "TRUE,TRUE,TRUE FALSE,FALSE,TRUE", "111 001"),
        ("C|N|O|H", "O O O", "C,C,C A,B,C", "111 001"),
        ("C|N|O|H", "O O O", "O,O,O C,N,O", "111 001"),
        ("1|2|3|4|5", None, "1,3,5", "024"),
        ("0|1|2|3", None, "0,1,3", "013"),
        ("0|2|4|6", None, "0,2,6", "013"),
        ("True|False", "A A A", "A,B,*", "100"),
    ],
)
def test_the_only_possible_reading_is_taken(read, options, keys, rows, expected):
    assert read(bank_of(options, keys), rows) == expected


@pytest.mark.parametrize(
    ("options", "keys", "rows", "readings"),
    [
        ("1|2|3|4", "A A A", "1,1,1 2,2,1", {"111 001", "000 110", "000 000"}),
        (None, "1 2 1", "1,2,1 2,2,1", {"111 011", "010 110"}),
        ("0|1|2|3", "B A C", "1,0,1", {"110", "101"}),
        ("-1|0|1|2", "A B C", "0,0,1", {"011", "001"}),
        ("0.5|1|1.5|2", "B B D", "1,1,2", {"111", "001", "000", "110"}),
        (COLOURS, "A B C", "1,2,2", {"110", "011", "001"}),
        (COLOURS, "A B C", "1,1,1", {"111", "100", "010"}),
        (COLOURS, "A B C", "0,1,1 1,0,2", {"110 001", "011 10."}),
        ("Yes|No", "Yes No Yes", "TRUE,FALSE,TRUE", {"111", "101"}),
        ("5|4|3|2|1", None, "5,4,1", {"014", "430"}),
        ("1|2|3|4|5", None, "2,3,4", {"123", "234"}),
        (None, "A B A", "1,0,9", {"10.", "000"}),
        (None, "1 2 1", "1,0,9", {"10.", "100"}),
        (COLOURS, "A B C", "1,2,3 4,9,3", {"111 0.1"}),
        (COLOURS, "A B C", "1,2,3 4,0,3", {"111 0.1"}),
        ("a|b|c|d", None, "1,2,4 0,9,3", {"013 ..2", "12. 0.3"}),
        ("a|b|c|d", None, "1,2,9", {"12.", "01."}),
    ],
)
def test_each_suggestion_gives_one_of_the_readings_when_passed_as_it_stands(read, options, keys, rows, readings):
    bank = bank_of(options, keys)
    with pytest.raises(sw.StopwiseError) as asked:
        read(bank, rows)
    assert {read(bank, rows, **each.settings) for each in asked.value.suggestions} == readings


@pytest.mark.parametrize("options", [COLOURS, None])
def test_a_letter_beyond_the_options_is_not_marked_wrong(read, options):
    with pytest.raises(sw.StopwiseError, match="not 'T'"):
        read(bank_of(options, "A B C"), "T,F,T")


def test_the_first_category_settles_ratings_whose_options_count_upward(read):
    assert [read(bank_of("1|2|3|4|5"), "2,3,4", first_category=first) for first in (0, 1)] == ["234", "123"]


def test_the_key_under_the_header_is_set_aside_but_a_person_named_key_is_not(tmp_path):
    (tmp_path / "answers.csv").write_text("id,Q1,Q2,Q3\nKEY,A,B,C\nAnn,A,A,A\nKey,B,B,B\n")
    answers = sw.read_responses(tmp_path / "answers.csv", bank_of(COLOURS, "A B C"))
    assert (answers.ids.to_list(), answers.set_aside) == (["Ann", "Key"], [(2, "KEY", "the key")])


def test_true_and_false_are_right_and_wrong_if_the_user_says_so(read):
    assert read(bank_of("True|False", "A B A"), "TRUE,FALSE,TRUE", numbers="scores") == "101"
