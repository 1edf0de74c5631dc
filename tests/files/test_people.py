import subprocess
import sys
from pathlib import Path

import polars as pl
import pytest

from stopwise.errors import FileError
from stopwise.files.people import read_roster

CASES = Path(__file__).parents[1] / "data" / "cases"


@pytest.fixture
def file(tmp_path):
    def write(text):
        (tmp_path / "people.csv").write_text(text)
        return tmp_path / "people.csv"

    return write


def test_headings_may_carry_units():
    assert read_roster(CASES / "people_headings.csv").people[0] == {
        "reference": "A1",
        "extra_time": 600,
        "exclude": ["Q1"],
    }


def test_minutes_become_seconds(file):
    assert read_roster(file('reference,Extra time (min)\nA1,"7,5"')).people[0]["extra_time"] == 450


def test_a_comma_can_separate_thousands():
    assert read_roster(CASES / "people_thousands.csv").people[0]["extra_time"] == 1500


def test_a_total_gets_no_link_and_is_named():
    roster = read_roster(CASES / "people_total.csv")
    assert [person["reference"] for person in roster.people] == ["A1", "A2"]
    assert "row 4 (Total)" in roster.notes[0]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("reference,extra_time\nA1,1.500", "decimals or thousands"),
        ("reference,extra_time\nA1,1.5", "not a multiple"),
        ("reference,extra_time,Extra time (s)\nA1,60,90", "more than one column"),
        ("reference,accommodation\nA1,600", r"ignore=\['accommodation'\]"),
    ],
)
def test_doubtful_extra_time_is_refused(file, text, message):
    with pytest.raises(FileError, match=message):
        read_roster(file(text))


@pytest.mark.slow
def test_contacts_reach_the_links_but_not_the_database(file, tmp_path):
    people = file("reference,Name,E-mail,Phone,room\nA1,=Ann Quill,ann@example.org,0123,7")
    command = [sys.executable, "-m", "stopwise", "links", CASES / "pain.toml", "--people", people, "--ignore", "room"]
    done = subprocess.run(
        [*command, "--database", "tests.db", "--out", "links.csv"], cwd=tmp_path, capture_output=True, text=True
    )
    assert "columns not used: room" in done.stderr
    links = pl.read_csv(tmp_path / "links.csv", infer_schema=False)
    assert links.drop("id", "url").rows() == [("A1", "'=Ann Quill", "ann@example.org", "0123")]
    stored = b"".join(path.read_bytes() for path in tmp_path.glob("tests.db*"))
    assert b"A1" in stored and b"Quill" not in stored and b"ann@" not in stored


@pytest.mark.parametrize("text", ["reference\nSum\nMean\nA1", "reference,name\nA1,Al\nSum,Su\nMean,Mo"])
def test_people_called_sum_and_mean_get_links(file, text):
    assert {person["reference"] for person in read_roster(file(text)).people} == {"A1", "Sum", "Mean"}


@pytest.mark.parametrize(
    "text",
    [
        (CASES / "people_ditto.csv").read_text(),
        'reference,address,name\n1,5 High St,Al\n2,",Bo\n3,9 Low St,Cy\n4,",Di',
        'reference;name\n1;Al\n2;"\n3;"\n4;Di',
        'reference,name,address\n1,Al,here\n2,Bo,"The Elms\n3,Cy,The Oaks"\n4,Di,there',
    ],
)
def test_nobody_vanishes_between_two_stray_quotes(file, text):
    with pytest.raises(FileError, match="row 3: a quotation mark"):
        read_roster(file(text))


def test_an_address_may_have_several_lines(file):
    roster = read_roster(file('reference,name,address\n1,Al,"5 High St\nLeeds, LS1, UK"\n2,Bo,9 Low St'))
    assert roster.contacts["address"].to_list() == ["5 High St\nLeeds, LS1, UK", "9 Low St"]
