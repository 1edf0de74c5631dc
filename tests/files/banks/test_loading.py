import io

import numpy as np
import pandas as pd
import polars as pl
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

import stopwise as sw
from stopwise.errors import UnsettledError
from stopwise.files.banks import item_rows

CLEAN = "id,a,b,c\nQ1,1.25,-0.5,0.2\nQé,0.8,1.5,0\nQ3,2,0.25,0.125\n"
EXPECTED = [("Q1", 1.25, -0.5, 0.2), ("Qé", 0.8, 1.5, 0), ("Q3", 2, 0.25, 0.125)]
# Made-up items, in the layouts of five programs.
VENDORS = {
    "testdesign": "ID,MODEL,PAR1,PAR2,PAR3\nA,1PL,0.5,,\nB,PC,-1,1,\nC,GR,2,-1,1\nD,3PL,2,0.5,0.2\n",
    "flexmirt": "1\tA\t1\t1\t1\t2\t0.0\t-1.0\t2.0\n1\tB\t1\t1\t2\t3\t2.0\t-2.0\t2.0\n0\tGroup1\t1\t1\t0\t0.0\t1.0\n",
    "wingen": "1\t3PLM\t2\t2\t0.5\t0.2\n2\tGRM\t3\t2\t-1\t1\n",
    "winsteps": "; ITEM\n;ENTRY MEASURE ST COUNT SCORE NAME\n"
    "  1  -.50  1 10.0 5.0 Item one\n; 2  .00 -3 0 0 Gone\n  3  1.25  1 10.0 2.0 Two\n",
    "bilog": "title\n\n   1   1\n   1\nA       TEST      -1.00000   0.10000   2.00000   0.10000   0.50000   0.10000"
    "   0.70000   0.10000   0.20000   0.10000   0.00000   0.00000   110\n",
    "parscale": "title\nmore\nTEST        1    2    3    0    1\n    2\nGROUP 01\n"
    "BLOCK       30001   2.00000   0.10000   0.25000   0.10000   0.00000   0.00000\n"
    "BLOCK       30002   1.00000   0.10000-100.25000   0.10000   0.00000   0.00000\n"
    "   1.00000  -1.00000   0.00000\n   0.10000   0.10000   0.00000\n",
}


@pytest.fixture
def read(tmp_path):
    def read(content, **options):
        path = tmp_path / "bank.csv"
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return sw.read_bank(path, **options)

    return read


def values(bank):
    """Each item's model and parameters, without the blanks."""
    return [[value for value in row if value is not None] for row in bank.parameters.drop("id", "D").rows()]


@pytest.mark.parametrize(
    "content",
    [
        *(CLEAN.encode(encoding) for encoding in ("utf-8-sig", "utf-16", "cp1252")),
        *(CLEAN.replace("\n", end) for end in ("\r\n", "\r", "\n\n", "\n,,,\n", ",\n")),
        *(CLEAN.replace(",", separator) for separator in (";", "\t", "|", " ", "   ", " , ")),
        CLEAN.replace(",", ";").replace(".", ","),
        CLEAN.replace(",", "\t").replace(".", ","),
        CLEAN.replace("-", "\N{MINUS SIGN}").rstrip(),
        "sep=;\n" + CLEAN.replace(",", ";"),
        "Calibration of May 3, 2026 (3PL)\n\n" + CLEAN + "# checked\n",
        CLEAN.replace("id,a,b,c", "ID,A,B,C"),
        CLEAN.replace("id,a,b,c", "Item Name,Discrimination (a),b-parameter,IRT_Guessing"),
        CLEAN.replace("id,a,b,c", "a b c").replace(",", " "),
        "c,se_b,b,slope,label\n0.2,9,-0.5,1.25,Q1\n0,9,1.5,0.8,Qé\n0.125,9,0.25,2,Q3",
        '"","item","a","b","c"\n"1","Q1","1,25","-0,5","0,2"\n"2", "Qé",.8,1.5,0\n"3","Q3",2e0,+0.25,0.125',
    ],
)
def test_a_file_as_people_save_it_gives_the_clean_result(read, content):
    assert read(content, D=1).parameters["id", "a", "b", "c"].rows() == EXPECTED


def test_frames_parquet_and_excel(tmp_path):
    frame = pl.read_csv(CLEAN.encode()).with_columns(pl.col("a") + 1e-12)
    frame.write_parquet(tmp_path / "bank.parquet")
    frame.write_excel(tmp_path / "bank.xlsx", position="B3")
    indexed = pd.read_csv(io.StringIO(frame.write_csv()), index_col="id")
    for source in (
        frame,
        indexed,
        indexed.reset_index(),
        tmp_path / "bank.parquet",
        tmp_path / "bank.xlsx",
        f"{tmp_path}/bank.xlsx#Sheet1",
    ):
        assert sw.read_bank(source, D=1).parameters["id", "a", "b", "c"].rows() == frame.rows()


@pytest.mark.parametrize(
    ("content", "options", "expected"),
    [
        ("a,b,c,d\n2,1,0.1,0.9", {"D": 1}, [["logistic", 2, 1, 0.1, 0.9]]),
        ("A,B,C,D\n2,1,0.1,0.9", {"D": 1}, [["logistic", 2, 1, 0.1, 0.9]]),
        ("a,b,d\n2,1,-2", {"D": 1}, [["logistic", 2, 1]]),
        ("a1,d,g,u\n2,1,0.1,1", {}, [["logistic", 2, -0.5, 0.1, 1]]),
        ("a,d\n2,1", {"D": 1, "form": "intercept"}, [["logistic", 2, -0.5]]),
        ("slope,intercept\n2,1", {"D": 1}, [["logistic", 2, -0.5]]),
        ("difficulty\n0.5\n-1", {"D": 1}, [["logistic", 1, 0.5], ["logistic", 1, -1]]),
        ("a1,d,d1,d2\n2,1,NA,NA\n2,NA,2,-1", {}, [["logistic", 2, -0.5], ["graded", 2, -1, 0.5]]),
        ("a1,ak0,ak1,ak2,d0,d1,d2\n2,0,1,2,0,2,1", {}, [["gpcm", 2, -1, 0.5]]),
        ("a1,ak0,ak1,ak2,d0,d1,d2\n2,0,1.5,2,0,2,1", {}, [["nominal", 3, 4, 2, 1]]),
        ("a1,a2,a3,c1,c2,c3\n-1,0.25,0.75,0.5,0,-0.5", {"D": 1}, [["nominal", 1.25, 1.75, -0.5, -1]]),
        ("alphaj,betaj1,betaj2\n2,-1,1", {"D": 1}, [["graded", 2, -1, 1]]),
        ("a,step 1,step 2\n2,1,-1", {"D": 1}, [["gpcm", 2, 1, -1]]),
        ("a,b,d1,d2\n2,1,0.5,-0.5", {"D": 1, "form": "minus", "model": "gpcm"}, [["gpcm", 2, 0.5, 1.5]]),
        ("a,b,d1,d2\n2,1,0.5,-0.5", {"D": 1, "form": "plus", "model": "gpcm"}, [["gpcm", 2, 1.5, 0.5]]),
        ("a,b1,b2,b3\n-2,1,-1,", {"D": 1, "model": "graded"}, [["graded", -2, 1, -1]]),
        (
            "a,b1,b2,b3\n2,-2.1234,-1.1234,0\n2,1.1234,2.1234,3.1234",
            {"D": 1, "model": "graded"},
            [["graded", 2, -2.1234, -1.1234], ["graded", 2, 1.1234, 2.1234, 3.1234]],
        ),
        ("a,b1,b2\n2,-1,0", {"D": 1, "model": "graded"}, [["graded", 2, -1, 0]]),
        ("a,b1,b2,b3,ncat\n2,-1,0,0,3", {"D": 1, "model": "graded"}, [["graded", 2, -1, 0]]),
        (
            "a,b,c,b1,b2\n2,1,0.2,0,0\n2,0,0,-1,1",
            {"D": 1, "model": "gpcm"},
            [["logistic", 2, 1, 0.2], ["gpcm", 2, -1, 1]],
        ),
        ("P,Q\n2,1", {"D": 1, "columns": {"a": "p", "b": "Q"}}, [["logistic", 2, 1]]),
        ("2,1\n3,4", {"D": 1, "columns": {"a": 1, "b": 2}}, [["logistic", 2, 1], ["logistic", 3, 4]]),
        (
            VENDORS["testdesign"],
            {},
            [["logistic", 1, 0.5], ["gpcm", 1, -1, 1], ["graded", 2, -1, 1], ["logistic", 2, 0.5, 0.2]],
        ),
        (VENDORS["flexmirt"], {}, [["logistic", 2, 0.5, 0.5], ["graded", 2, -1, 1]]),
        (VENDORS["wingen"], {"D": 1}, [["logistic", 2, 0.5, 0.2], ["graded", 2, -1, 1]]),
        (VENDORS["winsteps"], {}, [["logistic", 1, -0.5], ["logistic", 1, 1.25]]),
        (VENDORS["bilog"], {"D": 1.7}, [["logistic", 2, 0.5, 0.2]]),
        (VENDORS["parscale"], {"D": 1}, [["graded", 2, -0.75, 1.25], ["graded", 1, -101.25, -99.25]]),
    ],
)
def test_what_the_columns_mean(read, content, options, expected):
    assert values(read(content, **options)) == expected


@pytest.mark.parametrize(
    "content",
    ["a,b,D\n2,1,1.7", "A,B,D\n2,1,1.7", "a,b,d\n2,1,1.7", "A,B,D,D\n2,1,1,1.7", "a,b,Scaling constant\n2,1,1.7"],
)
def test_d_as_the_scaling_constant(read, content):
    assert read(content).information(1)[0] == pytest.approx(3.4**2 / 4)


@pytest.mark.parametrize(
    ("content", "options", "message"),
    [
        ("a,b,c,d\n2,1,0,1", {}, "D=1 "),
        ("A,B,C,D\n2,1,0,1", {}, "D=1 "),
        ("a,b,D\n2,1,1", {"D": 1.7}, "column D"),
        ("a,b1,b2\n2,0.1,0.2", {"D": 1}, "model='graded'"),
        ("a,b,c\n2,0.1,0.2", {"D": 1, "model": "graded"}, "b1"),
        ("a,d\n2,1", {"D": 1}, "form='intercept'"),
        ("a,d1,d2\n2,1,-1", {"D": 1, "model": "graded"}, "form='intercept'"),
        ("a,b,d1,d2\n2,1,1,-1", {"D": 1, "model": "gpcm"}, "form='minus'"),
        ("a,b1,b2\n2,1,0\n1,1,2", {"D": 1, "model": "gpcm"}, "padding='zero'"),
        ("a,b1,b2\n2,1,999", {"D": 1, "model": "graded"}, "missing value"),
        ("a,b1,b2,b3\n2,1,,2", {"D": 1, "model": "graded"}, "b2 is missing"),
        ("model,a,b1,b2\nGR,2,1,2", {"D": 1, "model": "gpcm"}, "the file says GR"),
        ("a,slope,b\n1,2,3", {"D": 1}, "columns={'a': 'slope'}"),
        ("id,b,difficulty_se,discr_x\nQ,1,2,1.3", {"D": 1}, "discr_x"),
        ("a,b\n1,5,0,3\n1,2,0,4", {"D": 1}, "row 2: there are more cells"),
        ('id,a,b\n"Q1,1,2\nQ2,1,2', {"D": 1}, "quote"),
        ("1.2,0.3\n1.4,0.1", {"D": 1}, "no header"),
        ("a,b\n", {"D": 1}, "no items"),
        (CLEAN + "Mean,1.35,0.42,0.11", {"D": 1}, "row 5 .* summary"),
        ("", {}, "empty"),
        (b"\x89PNG\0\0\1", {}, "not plain text"),
        ("a,b,options\n1,1,x|y|z", {"D": 1}, "key"),
    ],
)
def test_what_cannot_be_settled_names_its_cause(read, content, options, message):
    with pytest.raises(sw.FileError, match=message):
        read(content, **options)


def test_all_errors_come_together_by_row(read):
    with pytest.raises(sw.BankError) as refusal:
        read("Title\nid,a,b,c,b1,b2\nQ1,x,1,0\n\nQ2,1,1,1.5\nQ3,1,,,0.97,0.41\nQ4,0,1\nQ5,1,1", D=1, model="graded")
    lines = str(refusal.value).splitlines()
    assert [line.partition(":")[0] for line in lines] == [
        f"bank.csv, row {row} (item Q{k})" for k, row in enumerate((3, 5, 6, 7), start=1)
    ]
    assert "b2 = 0.41 follows b1 = 0.97" in lines[2]


def test_wording_keys_and_reversal(read):
    bank = read(
        "id,a,b1,b2,Text,Options,Key,Reverse\nQ1,1,0,,Pick,None|two|three,c,\nQ2,1,-1,1,Rate,lo|mid|hi,,yes",
        D=1,
        model="graded",
    )
    assert [[bank.item(id).category(option) for option in range(3)] for id in bank.ids] == [[0, 0, 1], [2, 1, 0]]
    assert (bank.item("Q1").text, bank.item("Q1").options) == ("Pick", ("None", "two", "three"))


def test_attributes_join_by_id_and_must_cover_the_bank(read):
    attributes = pl.DataFrame({"area": ["x", "y", "z", "w"], "Item": ["q3", "Q1", "Qé", "other"]})
    assert read(CLEAN, D=1, attributes=attributes).attribute("Area").to_list() == ["y", "z", "x"]
    with pytest.raises(sw.BankError, match="no row for 1"):
        read(CLEAN, D=1, attributes=attributes.tail(3))


def test_past_the_limits_a_bank_is_refused(read, monkeypatch):
    monkeypatch.setattr(item_rows, "MOST_ITEMS", 2)
    with pytest.raises(sw.BankError, match="limit is 2 items"):
        read(CLEAN, D=1)
    with pytest.raises(sw.BankError, match="limit is 50 categories"):
        read("a,b1,b999\n1,1,2", D=1)


PIECES = st.sampled_from(
    ["", *',;\t \n"-.0912|#', "1e9", "1e-320", "NA", "a1", "b0", "c1", "d1", "D", "ak1", "inf", "model", "é", "²", "id"]
)
SAMPLES = [
    CLEAN,
    "id,a,b1,b2,options\nA,1,-1,1,x|y|z\nB,2,0,,x|y\n",
    "a1,c1,a2,c2\n1,0.5,2,1\n1,0,,\n",
    "a1,d1,d2\n1,1,-1\n",
    *VENDORS.values(),
]


def mutated(data, text):
    for _ in range(data.draw(st.integers(1, 4))):
        start = data.draw(st.integers(0, len(text)))
        text = text[:start] + data.draw(PIECES) + text[start + data.draw(st.sampled_from([0, 1, 2, 3, 30])) :]
    return text


@pytest.mark.slow
@pytest.mark.parametrize("sample", SAMPLES, ids=range(len(SAMPLES)))
@settings(derandomize=True, deadline=None, max_examples=80, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(data=st.data())
def test_a_damaged_file_gives_a_sound_bank_or_our_error(read, sample, data):
    try:
        bank = read(mutated(data, sample), D=1, model=data.draw(st.sampled_from([None, "graded"])))
    except sw.StopwiseError as error:
        assert "bank.csv" in str(error)
    else:
        for theta in (-3, 0, 0.5):
            on_every_trait = [theta] * len(bank.traits)
            np.testing.assert_allclose(bank.probabilities(on_every_trait).sum(axis=-1), 1)
            assert np.isfinite(bank.information(on_every_trait)).all()


def test_a_bar_within_a_listed_option_stays_in_that_option():
    options = ["|x|", "a | b", "neither"]
    frame = pl.DataFrame({"id": ["Q"], "a": [1.0], "b": [0.0], "text": ["Which?"], "options": [options], "key": ["C"]})
    assert list(sw.read_bank(frame, D=1).item("Q").options) == options


def test_a_bank_without_a_header_is_offered_the_usual_orders(tmp_path):
    (tmp_path / "bank.csv").write_text("1.2,-0.5,0.2\n0.8,1.5,0.25\n1.6,0.1,0.15\n")
    with pytest.raises(UnsettledError) as question:
        sw.read_bank(tmp_path / "bank.csv", D=1)
    assert question.value.suggestions[0].settings == {"columns": {"a": "1", "b": "2", "c": "3"}}
