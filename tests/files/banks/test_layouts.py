"""Other programs' parameter files. All numbers are made up, or estimated from made-up answers."""

import numpy as np
import polars as pl
import pytest
import xlsxwriter

import stopwise as sw
from tests.files.banks.layout_writers import WRITERS, plain
from tests.helpers import ROOT

CASES, FITS = ROOT / "tests" / "data" / "cases", ROOT / "tests" / "data" / "layouts"
THETAS = [-1.5, 0.2, 1.7]
RATINGS = ";ENTRY MEASURE ST COUNT SCORE G M NAME\n1 -.5 1 10 12 {} R A\n2 .5 1 10 9 {} R B\n3 1 1 10 4 {} R C\n"


@pytest.fixture
def read(tmp_path):
    def read(content, steps=None, **options):
        (tmp_path / "bank.txt").write_text(content, encoding="utf-8")
        if steps is not None:
            options["steps"] = tmp_path / "steps.txt"
            options["steps"].write_text(steps, encoding="utf-8")
        return sw.read_bank(tmp_path / "bank.txt", **options)

    return read


def case(name):
    return (CASES / name).read_text(encoding="utf-8")


def written(layout):
    items = WRITERS[layout].made_up(np.random.default_rng(0))
    return WRITERS[layout].write(items), sw.read_bank(pl.DataFrame(plain(items), infer_schema_length=None))


def assert_item(bank, id, model, *parameters):
    row = bank.parameters.filter(id=id).row(0, named=True)
    defaults = [("c", 0), ("d", 1)]
    found = [row[name] for name in row if name not in ("id", "D") and (name, row[name]) not in defaults]
    assert [value for value in found if value is not None] == pytest.approx([model, *parameters], abs=1e-3)


def suggested(read, content, **options):
    with pytest.raises(sw.BankError) as raised:
        read(content, **options)
    return [dict(each.settings) for each in raised.value.suggestions]


@pytest.mark.parametrize("layout", WRITERS)
def test_a_bank_survives_each_layout(read, layout):
    text, expected = written(layout)
    bank = read(text, **WRITERS[layout].options)
    assert bank.ids == expected.ids
    np.testing.assert_allclose(bank.probabilities(THETAS), expected.probabilities(THETAS), atol=1e-9)


@pytest.mark.parametrize("layout", WRITERS)
def test_a_damaged_line_is_never_passed_over_in_silence(read, layout):
    text, expected = written(layout)
    lines = text.splitlines()
    for index in [index for index, line in enumerate(lines) if "Q001" in line or "Q004" in line]:
        for damaged in ("?" + lines[index], lines[index].replace(".", "x.", 1)):
            try:
                bank = read("\n".join([*lines[:index], damaged, *lines[index + 1 :]]), **WRITERS[layout].options)
            except sw.FileError:
                continue
            assert len(bank) == len(expected) or index + 1 in [each.row for each in bank.set_aside]


@pytest.mark.parametrize(
    ("file", "options", "size", "item"),
    [
        ("conquest_items.prm", {}, 8, ("Z11_01", "logistic", 1, 0.42378)),
        ("concerto_flat.csv", {"D": 1, "model": "graded"}, 3, ("1", "graded", 1.3, -0.8, 0.7, 2.1)),
        ("tam_item.csv", {}, 3, ("w1", "logistic", 1.4, -0.75)),
        ("parscale_gpcm.PAR", {"D": 1}, 2, ("0001", "gpcm", 1, -0.5, 0.3, 1.7)),
        ("winsteps_status.txt", {}, 2, ("C", "logistic", 1, 0.4)),
        ("mirt_rsm.csv", {}, 3, ("i2", "gpcm", 1, -1.6, -0.5, 0.6)),
        ("mirt_grsm.csv", {}, 2, ("i1", "graded", 1.3, -1.538, -0.077, 0.923)),
        ("mirt_grsm.csv", {}, 2, ("i2", "graded", 1.1, -2.364, -0.636, 0.545)),
        ("flexmirt_gpcm-prm.txt", {}, 1, ("v1", "gpcm", 1.2, -0.917, 0.417)),
        ("steps_in_brackets.csv", {"D": 1.7}, 3, ("X01", "logistic", 1.41, 0.22, 0.3)),
        ("steps_in_brackets.csv", {"D": 1.7}, 3, ("X03", "gpcm", 0.95, 0.5, 0.1)),
    ],
)
def test_each_programs_file_gives_its_items(file, options, size, item):
    bank = sw.read_bank(CASES / file, **options)
    assert len(bank) == size
    assert_item(bank, *item)


@pytest.mark.parametrize("fit", ["mirt_rsm", "mirt_grsm", "tam_pcm", "tam_gpcm", "tam_2pl"])
def test_the_curves_are_those_of_the_program_that_wrote_the_file(fit):
    bank = sw.read_bank(FITS / f"{fit}.csv", model="graded" if fit == "mirt_grsm" else None)
    curves = bank.probabilities(0.7)
    np.testing.assert_allclose(curves[curves > 0], pl.read_csv(FITS / f"{fit}_curves.csv")["p"], atol=1e-4)


def test_mirts_rating_scales_are_asked_about_where_both_fit(read):
    assert suggested(read, (FITS / "mirt_grsm.csv").read_text()) == [{"model": "graded"}, {"model": "gpcm"}]


def test_a_lower_asymptote_is_not_taken_for_mirts_shift(read):
    bank = read("id,a1,b1,b2,c\nA,2,0.5,,0.2\nB,1,-1,1,0\nC,1.5,-1,1,0\n", D=1, model="graded")
    assert_item(bank, "A", "logistic", 2, 0.5, 0.2)


@pytest.mark.parametrize("file", [FITS / "mirt_rsm.csv", FITS / "tam_pcm.csv", CASES / "conquest_items.prm"])
def test_a_rasch_fit_is_said_to_have_its_own_population(file):
    assert "need not be N(0, 1)" in sw.read_bank(file).reading


def test_tams_guessing_is_the_lower_asymptote(read):
    bank = read("item,N,M,est.guess,guess,AXsi_.Cat1,B.Cat1.Dim1\nA,300,0.5,1,0.2,1,2\nB,300,0.4,2,0.1,1,1\n")
    assert_item(bank, "A", "logistic", 2, 0.5, 0.2)


def test_parscales_even_codes_are_asked_about(read):
    text = case("parscale_gpcm.PAR").replace("    7    0", "    8    0")
    assert suggested(read, text, D=1) == [{"form": "minus"}, {"form": "plus"}]
    assert_item(read(text, D=1, form="minus"), "0001", "gpcm", 1, -0.5, 0.3, 1.7)
    assert_item(read(text, D=1, form="plus"), "0001", "gpcm", 1, 1.5, 0.7, -0.7)


@pytest.mark.parametrize(
    ("values", "slopes", "intercepts"),
    [("0 1.0 0.5 2.0 0 0.3 0.8", [0, 3, 4], [0, 1.1, 0.6]), ("1 1.0 0.5 2.0 1 0.3 0.8", [0, 1, 4], [0, 0.3, 0.8])],
    ids=["trend", "identity"],
)
def test_flexmirts_nominal_items(read, values, slopes, intercepts):
    bank = read(f"1 N 1 1 3 3 {values}\n1 G 1 1 2 3 1.0 -1.0 2.0\n1 R 1 1 2 2 1.0 2.0\n".replace(" ", "\t"))
    odds = np.exp(0.4 * np.array(slopes) + intercepts)
    np.testing.assert_allclose(bank.probabilities(0.4)[0], odds / odds.sum())
    assert_item(bank, "G", "graded", 2, -0.5, 0.5)


def test_flexmirts_groups_are_chosen_and_its_populations_named(read):
    text = "1 A 1 1 2 2 1.0 2.0\n1 A 2 1 2 2 -1.0 2.0\n0 G1 1 1 0 0.0 1.0\n0 G2 2 1 0 0.5 1.44\n".replace(" ", "\t")
    assert suggested(read, text) == [{"where": {"group": "1"}}]
    bank = read(text, where={"group": "2"})
    assert_item(bank, "A", "logistic", 2, 0.5)
    assert (4, "G2: mean 0.5, variance 1.44", "population") in bank.set_aside


def test_one_of_bilogs_subtests_is_chosen(read):
    text = written("bilog")[0].replace("Q006    MADEUP", "Q006    SECOND")
    assert suggested(read, text, D=1) == [{"where": {"subtest": "MADEUP"}}, {"where": {"subtest": "SECOND"}}]
    assert read(text, D=1, where={"subtest": "SECOND"}).ids == ["Q006"]


def test_winsteps_items_without_a_measure_are_named(read):
    bank = read(case("winsteps_status.txt") + ";    4   5.10  0  75.0   0.0 1.8 D d\n")
    assert bank.ids == ["A", "C"]
    assert sorted(bank.set_aside) == [(3, "B", "not measured (status -2)"), (5, "D d", "commented out")]


def test_winsteps_status_counts_wherever_its_column_stands(read):
    assert read("NAME,STATUS,MEASURE,ENTRY\nA,1,-.4,1\nB,-3,0,2\n").ids == ["A"]
    assert read(case("winsteps_status.txt").replace(" ", "\N{NO-BREAK SPACE}")).ids == ["A", "C"]


def test_winsteps_discrimination_is_no_slope_and_its_weights_are_asked_about(read):
    text = "ENTRY,MEASURE,STATUS,WEIGHT,DISCRIM,LOWER,NAME\n1,-.5,1,1.00,1.3,.1,A\n2,.5,1,2.00,.7,0,B\n"
    assert suggested(read, text) == [{"ignore": ["WEIGHT"]}]
    bank = read(text, ignore=["WEIGHT"])
    assert_item(bank, "A", "logistic", 1, -0.5)
    assert {"DISCRIM", "LOWER"} <= set(bank.unused_columns)
    assert list(bank.origin["ignore"]) == ["WEIGHT"]


@pytest.mark.parametrize(
    ("groups", "steps", "second", "third"),
    [
        ("111", "; CATEGORY threshold\n0 .00 ; bottom\n1 -.8\n2 .8\n", ("gpcm", 1, -0.3, 1.3), ("gpcm", 1, 0.2, 1.8)),
        ("AAB", "1,0,0\n1,1,-1\n1,2,1\n3,0,0\n3,1,0\n", ("gpcm", 1, -0.5, 1.5), ("logistic", 1, 1)),
        (
            "000",
            "STRUCTURE FILE\n1 1 0\n1 2 -1\n1 3 1\n2 0 0\n2 1 .5\n2 2 -.5\n3 0 0\n3 1 -2\n3 2 0\n3 3 2\n",
            ("gpcm", 1, 1, 0),
            ("gpcm", 1, -1, 1, 3),
        ),
    ],
    ids=["rating scale", "groups", "partial credit"],
)
def test_winsteps_steps_are_added_to_the_measures(read, groups, steps, second, third):
    bank = read(RATINGS.format(*groups), steps)
    assert_item(bank, "B", *second)
    assert_item(bank, "C", *third)


@pytest.mark.parametrize(
    ("steps", "message"),
    [
        (None, "SFILE.*steps"),
        ("1 0 0\n1 1 -1\n1 2 1\n", "row 3: the step file has no steps"),
        ("0 0\n1 0\n", "row 2: the step file has no steps"),
        ("9 0 0\n9 1 0\n", "entry 9"),
        ("0 0\n1 -1\n3 1\n", "row 3: a scale must"),
        ("1 -1\n2 1\n", "row 1: a scale must"),
        ("0 0\n1 -1\ntwo 1\n", "row 3: expected 2 numbers"),
        (RATINGS, "not a Winsteps step file"),
    ],
)
def test_steps_that_do_not_fit_the_items_are_refused(read, steps, message):
    with pytest.raises(sw.BankError, match=message):
        read(RATINGS.format(*"000"), steps)


def test_steps_are_refused_for_any_other_bank(read):
    with pytest.raises(sw.BankError, match="Winsteps"):
        read("a,b\n1,0\n", "0 0\n1 0\n", D=1)


def test_timss_workbooks_with_merged_headings(tmp_path):
    with xlsxwriter.Workbook(tmp_path / "items.xlsx") as book:
        sheet = book.add_worksheet()
        sheet.write(0, 0, "Made-up parameters in the layout of TIMSS")
        headings = ["Item", "RMSD", "Slope (aj)", "Location (bj)", "Guessing (cj)", "Step 1 (dj1)", "Step 2 (dj2)"]
        for index, heading in enumerate(headings):
            sheet.merge_range(2, 2 * index, 2, 2 * index + 1, heading)
        sheet.write_row(3, 2, [2015, 2019])
        sheet.write_row(4, 0, ["M01", "X1", 0.02, 0.03, 1.41, 0.05, 0.22, 0.03, 0.3, 0.01])
        sheet.write_row(5, 0, [None, "X2", 0.02, 0.01, 0.95, 0.04, 0.3, 0.02, None, None, -0.2, 0.03, 0.2, 0.04])
        sheet.write(7, 0, "* A footnote")
    bank = sw.read_bank(tmp_path / "items.xlsx")
    assert (bank.ids, bank.parameters["D"][0]) == (["X1", "X2"], 1.7)
    assert_item(bank, "X1", "logistic", 1.41, 0.22, 0.3)
    assert_item(bank, "X2", "gpcm", 0.95, 0.5, 0.1)
    assert {each.row for each in bank.set_aside} == {1, 4, 8}
    assert "SE of Slope (aj)" in bank.unused_columns


def test_zeros_in_place_of_timss_blank_steps_are_asked_about(read):
    text = case("steps_in_brackets.csv").replace("0.30,,\n", ",,\n").replace(",,\n", ",0,0\n")
    assert suggested(read, text, D=1.7) == [{"padding": "zero"}, {"padding": "blank"}]
    assert_item(read(text, D=1.7, padding="zero"), "X02", "logistic", 0.9, 0.5)


def test_concertos_wording_and_scores(read):
    header = "id,question,p1,p2,p3,p4," + ",".join(f"responseLabel{k},responseScore{k}" for k in (1, 2, 3))
    rows = "1,How much?,1.5,-1,1,,Much,2,Some,1,None,0\n2,Which?,2,0.5,0.2,1,x,0,|x|,1,-x,0\n3,New?,,,,,No,0,Yes,1,,\n"
    bank = read(f"{header}\n{rows}", D=1, model="graded")
    assert bank.item("1") == sw.Item("1", 3, "How much?", ("Much", "Some", "None"), reverse=True)
    assert bank.item("2") == sw.Item("2", 2, "Which?", ("x", "|x|", "-x"), key=1)
    assert_item(bank, "2", "logistic", 2, 0.5, 0.2)
    assert bank.ids == ["1", "2"]


def test_concertos_model_is_asked_for_unless_the_count_of_parameters_settles_it(read):
    assert suggested(read, case("concerto_flat.csv"), D=1) == [{"model": "graded"}, {"model": "gpcm"}]
    header = "id,p1,p2,p3," + ",".join(f"responseLabel{k},responseScore{k}" for k in (1, 2, 3))
    assert_item(read(f"{header}\n1,0.5,1.5,,x,0,y,1,z,2\n", D=1), "1", "gpcm", 1, 0.5, 1.5)
    shared = f"{header}\n1,0.5,-1,1,x,0,y,1,z,2\n2,1.5,-1,1,x,0,y,1,z,2\n"
    assert {"model": "rsm"} in suggested(read, shared, D=1)
    assert_item(read(shared, D=1, model="rsm"), "2", "gpcm", 1, 0.5, 2.5)


def test_zeros_may_fill_a_row(read):
    assert_item(read("ID,MODEL,PAR1,PAR2,PAR3,PAR4\nA,3PL,2,0.5,0.2,0\n"), "A", "logistic", 2, 0.5, 0.2)
    assert_item(read("1\t3PLM\t2\t2\t0.5\t0.2\t0.000\n", D=1), "1", "logistic", 2, 0.5, 0.2)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("ID,MODEL,PAR1,PAR2\nA,1PL,1.2,0.5\n", "row 2: PAR2 is 0.5"),
        ("ID,MODEL,PAR1,PAR2,PAR3,PAR4,PAR5\nA,3PL,1,0,0.2,,0.7\n", "row 2: PAR5 is 0.7"),
        ("ID,MODEL,PAR1,PAR2,PAR9\nA,GR,1,0,0.2\n", "skip or repeat"),
        ("1\t2PLM\t2\t1\t0.5\t0.2\n", "expected 2 numbers"),
        ("1\t3PLM\t2\t1\t0.5\n", "expected 3 numbers"),
        ("1\tA\t1\t1\t2\t2\t1.0\t2.0\t0.7\n", "expected 2 numbers"),
        ("1\tA\t1\t1\t2\t2\t1.0\t0.0\n", "slope is 0"),
        ("1\tA\t1\t1\t3\t2\t2\t0\t1\t1.0\t1.2\t0\t0.3\n", "user's matrix"),
        (case("conquest_items.prm") + "  9  0.5  /* item Z14_03 step 1 */\n", "row 9.*ConQuest's files with steps"),
        (case("conquest_items.prm") + "  9  0.5  /* gender male */\n", "row 9.*ConQuest's files with steps"),
        ("item,AXsi_.Cat1,B.Cat1.Dim1,B.Cat1.Dim2\nA,1,1,0\n", "multidimensional"),
        ("item,alpha,beta,tau.Cat1,tau.Cat2\nA,1,0.5,-1,1\n", r"TAM's tables, only `\$item`"),
        (case("parscale_gpcm.PAR").replace("    7    0", "    3    0"), "do not fit PARSCALE's model 3"),
        (case("parscale_gpcm.PAR").replace("    7    0", "    9    0"), "code is 9"),
        (case("parscale_gpcm.PAR").rpartition("BLOCK2")[0], "counts 2 items, but 1 follow"),
        (case("parscale_gpcm.PAR").replace("BLOCK2", "GROUP 02\nBLOCK2"), "second group"),
        (case("parscale_gpcm.PAR").replace("0.02000   0.00000", "0.02000   0.20000"), "lower asymptote"),
        (written("bilog")[0].replace("   0.00000   0.00000", "   0.30000   0.10000"), "drifts"),
        (RATINGS.format(*"111").replace(" R ", " S "), "model R"),
        (case("concerto_flat.csv").replace("Always,3", "Always,5"), "scores must run"),
        (case("concerto_flat.csv").replace(",Always,3", ",,"), "MGRM and NRM"),
    ],
    ids=lambda value: value[:24],
)
def test_a_value_that_would_change_a_curve_is_not_dropped(read, content, message):
    with pytest.raises(sw.BankError, match=message):
        read(content, D=1)
