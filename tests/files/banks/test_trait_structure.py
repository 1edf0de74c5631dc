"""Reading banks of several traits, and writing them down again. All parameters here are made up."""

import json

import numpy as np
import pandas as pd
import polars as pl
import pytest
from scipy.special import expit, softmax

import stopwise as sw
from stopwise.design.saving import LoadedFile
from stopwise.design.snapshot import from_snapshot, snapshot
from stopwise.design.toml import BankTable, bank_of
from stopwise.files.banks.plain import plain_table
from stopwise.files.output.writing import write_table
from tests.cli.commands import design_of
from tests.helpers import ROOT, made_up_items, real

SLOPES = "id,a1,a2,a3,d\nq1,1.2,0,0,0.5\nq2,0.4,-1.5,0,-1\nq3,0,0.3,2,0.2\n"
BY_COLUMN = "id,D,a,b,domain\nq1,1,1.2,0,z\nq2,1,0.9,1,x\nq3,1,1.1,-1,y\n"
MATRIX = np.array([[1, 0.2, 0.3], [0.2, 1, 0.4], [0.3, 0.4, 1]])
NAMED = "x,y,z\n1,.2,.3\n.2,1,.4\n.3,.4,1\n"
THETA = np.array([0.7, -0.4, 1.1])


@pytest.fixture
def file(tmp_path):
    def written(text, name="bank.csv"):
        (tmp_path / name).write_text(text)
        return tmp_path / name

    return written


@pytest.fixture
def files(file):
    return {
        "mood": file("id,a1,d1,d2,reverse,position\nm1,1.5,1,-1,-1,2\nm2,2,0.5,-0.5,1,1\n", "mood.csv"),
        "worry": file("id,D,a,b,reverse,position\nw1,1.7,1,0,1,1\nnew,,,,0,2\nw2,1.7,0.8,1,0,3\n", "worry.csv"),
    }


def test_right_wrong_items_follow_mirts_formula(file):
    bank = sw.read_bank(file('"","a1","a2","d","g","u"\n"q1",1.2,-0.5,0.3,0.2,0.9\n"q2",0,-2,1,0,1\n'))
    right = [0.2 + 0.7 * expit(1.2 * 0.7 + 0.5 * 0.4 + 0.3), expit(0.8 + 1)]
    assert bank.probabilities(THETA[:2])[:, 1] == pytest.approx(right)
    assert "2 uncorrelated traits (F1, F2)" in bank.reading


def test_graded_and_partial_credit_items_follow_mirts_formulas(file):
    text = "id,a1,a2,ak0,ak1,ak2,d0,d1,d2\ngraded,1.2,0.5,NA,NA,NA,NA,1,-0.6\ncredit,0.4,0.9,0,1,2,0,0.8,0.3\n"
    graded, credit = sw.read_bank(file(text)).probabilities(THETA[:2])
    assert graded == pytest.approx(-np.diff([1, expit(0.64 + 1), expit(0.64 - 0.6), 0]))
    assert credit == pytest.approx(softmax(-0.08 * np.arange(3) + [0, 0.8, 0.3]))


def test_slopes_that_could_be_nominal_are_offered_both_ways():
    path = ROOT / "tests" / "data" / "cases" / "two_traits.csv"
    with pytest.raises(sw.UnsettledError, match=r"(?s)nominal.*several traits.*measuring F1") as question:
        sw.read_bank(path, D=1)
    nominal, graded = (sw.read_bank(path, D=1, **each.settings) for each in question.value.suggestions)
    assert (nominal.traits, graded.traits) == (("theta",), ("F1", "F2"))
    assert graded.probabilities([1, 0])[:2, 0] == pytest.approx(1 - expit([1.4 + 1.1, 0.7]))


@pytest.mark.parametrize(
    ("given", "names"),
    [
        (NAMED, "x y z"),
        ('"","x","y","z"\n"x",1,NA,NA\n"y",.2,1,NA\n"z",.3,.4,1\n', "x y z"),
        ("trait;x;y;z\nx;1;0,2;0,3\ny;;1;0,4\nz;;;1\n", "x y z"),
        ("x y z\nx 1 .2 .3\ny .2 1 .4\nz .3 .4 1\n", "x y z"),
        ("x,1\ny,.2,1\nz,.3,.4,1\n", "x y z"),
        ("1\n.2,1\n.3,.4,1\n", "F1 F2 F3"),
        ("1,.2,.3\n.2,1,.4\n.3,.4,1\n", "F1 F2 F3"),
        ('"","V1","V2","V3"\n"1",1,.2,.3\n"2",.2,1,.4\n"3",.3,.4,1\n', "F1 F2 F3"),
        (pd.DataFrame(MATRIX).to_csv(), "F1 F2 F3"),
        (pd.DataFrame(MATRIX, index=list("xyz"), columns=list("xyz")), "x y z"),
        (pl.DataFrame(MATRIX), "F1 F2 F3"),
        (MATRIX, "F1 F2 F3"),
        (np.tril(MATRIX), "F1 F2 F3"),
        ([[1], [0.2, 1], [0.3, 0.4, 1]], "F1 F2 F3"),
    ],
)
def test_a_matrix_is_read_however_it_is_written(file, given, names):
    bank = sw.read_bank(file(SLOPES), correlations=file(given, "cov.csv") if isinstance(given, str) else given)
    assert bank.traits == tuple(names.split())
    np.testing.assert_array_equal(bank.structure.covariance, MATRIX)
    assert "3 correlated traits" in bank.reading


def test_variances_are_kept(file, files):
    bank = sw.read_bank(files, correlations=file("1\n1.2,4\n", "cov.csv"))
    assert bank.structure.covariance.tolist() == [[1, 1.2], [1.2, 4]]


def test_a_matrix_is_matched_to_the_traits_by_name(file):
    matrix = file(NAMED, "cov.csv")
    by_column = sw.read_bank(file(BY_COLUMN), traits="Domain", correlations=matrix)
    assert [by_column.traits[place] for place in by_column.structure.directions.argmax(axis=1)] == ["z", "x", "y"]
    np.testing.assert_array_equal(by_column.structure.covariance, MATRIX)
    renamed = sw.read_bank(file(SLOPES), traits=["Xenia", "youth", "zeal"], correlations=matrix)
    np.testing.assert_array_equal(renamed.structure.covariance, MATRIX)


def test_a_column_gives_traits_only_if_it_is_named(file):
    assert sw.read_bank(file(BY_COLUMN.replace("domain", "trait"))).structure is None
    assert sw.read_bank(file(BY_COLUMN), traits="domain", where={"domain": "x"}).structure is None


@pytest.mark.parametrize(
    ("matrix", "message"),
    [
        ("x,y,z\n1,.2,.3\n.25,1,.4\n.3,.4,1\n", "cov.csv is not symmetric: x with y is both 0.2 and 0.25"),
        ("1\n.9,1\n-.9,.9,1\n", "cov.csv is not positive definite"),
        ("x,y,z\n1\n2,1\n.3,.4,1\n", "not positive definite: x with y is 2"),
        ("0\n.2,0\n.3,.4,0\n", "not positive definite: trait 1 with itself"),
        ("x,y,z\n1\n,1\n.3,.4,1\n", "no value for x with y"),
        ("x,y,z\n1\n.2**,1\n.3,.4,1\n", r"'.2\*\*', in the row of y, must be a number"),
        ("x,y,w\n1\n.2,1\n.3,.4,1\n", "has the traits x, y, w, but the bank has x, y, z"),
        (",x,y,z\ny,1\nx,.2,1\nz,.3,.4,1\n", "the rows are y, x, z, but the columns are x, y, z"),
        ("1,.2\n.2,1\n", "2 traits, but the bank has 3"),
        ("1,.2,.3\n.2,1,.4\n", "square"),
        ("x,y,z\n", "square"),
        ("1\n.2,1\n.3,.4,1\n", "order is in doubt"),
    ],
)
def test_a_faulty_matrix_is_refused_by_name(file, matrix, message):
    with pytest.raises(sw.BankError, match=message):
        sw.read_bank(file(BY_COLUMN), traits="domain", correlations=file(matrix, "cov.csv"))


@pytest.mark.parametrize(
    ("text", "options", "message"),
    [
        (SLOPES + "q4,0,0,0,1\n", {}, r"row 5 \(item q4\): it has no slope"),
        ("a1,a2,a3,d\n1,0,0,1\n0,1,0,1\n", {}, "no item has a slope on the trait F3"),
        (",".join(f"a{k}" for k in range(1, 32)) + ",d\n" + "0.5," * 31 + "1\n", {}, "limit of 30"),
        (SLOPES, {"traits": ["x", "y"]}, "slopes for 3 traits, but traits names 2"),
        (SLOPES, {"traits": ["x", "", "z"]}, "name is blank"),
        (SLOPES, {"traits": "id"}, "a name for each slope"),
        (SLOPES.replace(",d\n", ",b\n"), {"D": 1}, "define a difficulty in different ways"),
        ("a1,a2,d1,d2,g,u\n1,1.5,1,0.5,0,1\n", {}, "partially compensatory"),
        ("a1,a2,ak0,ak1,ak2,d0,d1,d2\n1,0.5,0,1.4,2,0,1,0.5\n", {}, "nominal item can measure only one trait"),
        (BY_COLUMN + "q4,1,1,0,\n", {"traits": "domain"}, r"\(item q4\): its trait, in the column domain, is blank"),
        (BY_COLUMN + "q4,1,1,0,X\n", {"traits": "domain"}, "two traits are called 'x'"),
        (BY_COLUMN, {"traits": "domian"}, "no column 'domian'"),
        (BY_COLUMN, {"correlations": MATRIX}, "nothing says which trait"),
        ("id,D,a,b,trait:x,trait:y\nq1,1,1,0,1,1\nq2,1,1,0,0,1\n", {}, "must sum to 1"),
    ],
)
def test_a_faulty_bank_is_refused_by_name(file, text, options, message):
    with pytest.raises(sw.BankError, match=message):
        sw.read_bank(file(text), **options)


def test_a_battery_keeps_each_files_curves_and_reversals(files):
    bank = sw.read_bank(files)
    assert "2 uncorrelated traits (mood, worry)" in bank.reading
    assert bank.information(THETA[:2]) == pytest.approx(
        np.concatenate(
            [sw.read_bank(path).information(theta) for path, theta in zip(files.values(), THETA[:2], strict=True)]
        )
    )
    assert [id for id in bank.ids if bank.item(id).reverse] == ["m1", "w1"]
    assert sw.read_bank(plain_table(bank)).file_order == bank.file_order == ["m2", "m1", "w1", "new", "w2"]


def test_a_battery_refuses_ids_that_clash(files):
    with pytest.raises(sw.BankError, match="Both mood and worry have an item 'm1'"):
        sw.read_bank(files | {"worry": files["mood"]})


def test_one_files_constant_does_not_overrule_anothers_layout(file, files):
    files["worry"] = file("id,a,b\nw1,1,0.5\n", "worry.csv")
    with pytest.raises(sw.UnsettledError, match=r"worry\.csv does not give the scaling constant"):
        sw.read_bank(files)
    with pytest.raises(sw.BankError, match="that of mood has D = 1"):
        sw.read_bank(files, D=1.7)
    bank = sw.read_bank(files | {"worry": sw.read_bank(files["worry"], D=1.7)})
    assert bank.parameters["D"].to_list() == [1, 1, 1.7]


@pytest.fixture(params=["slopes", "column", "battery", "bundled"])
def bank(request, file, files):
    readers = {
        "slopes": lambda: sw.read_bank(file(SLOPES), traits=["q1", "=b", "c, d"], correlations=MATRIX),
        "column": lambda: sw.read_bank(
            made_up_items("mixed", 12, negative=0.3), traits="area", correlations=MATRIX / 3
        ),
        "battery": lambda: sw.read_bank(files, correlations=file("worry,mood\n1,.5\n.5,2\n", "cov.csv")),
        "bundled": lambda: sw.demo_bank("traits"),
    }
    return readers[request.param]()


def test_the_bank_comes_back_whole_from_wherever_it_is_kept(bank, tmp_path):
    design = sw.Design(bank, max_items=3)
    design.save(tmp_path / "designs" / "one.toml")
    copies = [sw.Design.load(tmp_path / "designs" / "one.toml").bank, from_snapshot(snapshot(design)).bank]
    for name in ("plain.csv", "plain.parquet"):
        write_table(tmp_path / name, plain_table(bank))
        copies.append(sw.read_bank(tmp_path / name))
    for copy in copies:
        assert (copy.fingerprint, copy.uncalibrated, copy.wording) == (
            bank.fingerprint,
            bank.uncalibrated,
            bank.wording,
        )


def test_a_snapshot_of_one_trait_says_nothing_of_traits():
    assert list(json.loads(snapshot(sw.Design(sw.demo_bank())))) == ["design", "parameters", "attributes"]


def test_a_batterys_files_are_inputs_that_nothing_replaces(file, files, tmp_path):
    matrix = file("1\n.5,1\n", "cov.csv")
    design = sw.Design(sw.read_bank(files, correlations=matrix))
    design.save(tmp_path / "one.toml")
    assert set(LoadedFile.at(tmp_path / "one.toml").files()) == {tmp_path / "one.toml", matrix, *files.values()}
    for path in (matrix, *files.values()):
        with pytest.raises(sw.FileError, match="being read"):
            design.save(path, force=True)


def test_the_command_line_takes_a_battery_and_the_bundled_bank(files):
    argument = ",".join(f"{trait}={path}" for trait, path in files.items())
    assert design_of(argument, every_trait=True).bank == sw.read_bank(files)
    bundled = design_of("demo:traits", every_trait=True).bank
    assert bundled.traits == ("mood", "worry", "tension")
    assert all(bundled.item(id).text and len(bundled.item(id).options) == 5 for id in bundled.ids)


@pytest.mark.parametrize(
    ("name", "slopes", "intercept", "lower"),
    [
        ("m3pl/sample_ipar.csv", [0.594, 0.194, 0.179], 1.226, 0.05),
        ("dass/dass_3d_mirt.csv", [0, 0, 2.257356], 3.135585, 0),
        ("spi/three_traits_mirt_slope_intercept.csv", [1.306943, 0, 0], 2.553912, 0),
    ],
)
def test_real_banks_are_read_with_no_option(name, slopes, intercept, lower):
    lowest = sw.read_bank(real(name)).probabilities(THETA)[0, 0]
    assert lowest == pytest.approx((1 - lower) * expit(-THETA @ slopes - intercept), rel=1e-5)


def test_a_bank_table_of_a_design_or_study_file_takes_a_battery(file, files):
    file("1\n.5,1\n", "cov.csv")
    table = BankTable(file={trait: path.name for trait, path in files.items()}, correlations="cov.csv")
    assert bank_of(table, files["mood"].parent) == sw.read_bank(files, correlations=[[1], [0.5, 1]])


@pytest.mark.parametrize("names", [["A", "D", "S"], ["stress", "anxiety", "depression"], ["Extra", "Neuro", "Consc"]])
def test_names_for_the_slopes_must_agree_with_the_matrix(names):
    slopes, matrix = real("dass/dass_3d_mirt.csv"), real("dass/dass_3d_mirt_cov.csv")
    assert sw.read_bank(slopes, correlations=matrix, traits=["depression", "anx", "S"]).traits[0] == "depression"
    with pytest.raises(sw.BankError, match="same order"):
        sw.read_bank(slopes, correlations=matrix, traits=names)


def test_a_replaced_rule_takes_its_traits_cuts_with_it(tmp_path):
    stop = "each(interval(0), traits='mood') & each(interval(1), traits='worry')"
    sw.Design(sw.demo_bank("traits"), stop=stop).save(tmp_path / "design.toml")
    assert design_of(str(tmp_path / "design.toml"), own_rule=False).cuts_in_force == ()
