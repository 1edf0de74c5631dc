"""Files of format 1 keep their meaning, and those of format 2 leave nothing open. All parameters are made up."""

import re
import tomllib

import pytest

import stopwise as sw
from tests.helpers import ROOT, take

DATA = ROOT / "tests" / "data"
PARSCALE = (DATA / "cases" / "parscale_gpcm.PAR").read_text()


def case(name):
    return (DATA / "cases" / name).read_text()


@pytest.fixture
def write(tmp_path):
    def write(bank, given, format=1):
        (tmp_path / "bank.csv").write_text(bank)
        (tmp_path / "old.toml").write_text(f"# Ours.\nformat = {format}\n[bank]\nfile = 'bank.csv'\n{given}\n")
        return tmp_path / "old.toml"

    return write


IMPLIED = [
    (case("bar_in_option.csv"), "", {"bars": "separators"}),
    (case("key_is_option.csv"), "", {"keys": "text"}),
    (case("alpha_beta_gamma.csv"), "D = 1", {"ignore": ["gamma"]}),
    ("a,b,intercept\n1.5,-1,0.3\n1.2,0.4,0.9\n", "D = 1", {"ignore": ["intercept"]}),
    (case("mirt_5pl.csv"), "", {"ignore": ["logS"]}),
    (case("mirt_5pl_irtpars.csv"), "D = 1", {"ignore": ["S"]}),
    (
        re.sub(r"(?m)^   0.00000(.*-.*)", r"\1   0.00000", PARSCALE.replace("    7    0", "    4    0")),
        "D = 1",
        {"form": "minus"},
    ),
    ("ENTRY,MEASURE,STATUS,WEIGHT,NAME\n1,-.5,1,1.00,A\n2,.5,1,2.00,B\n", "", {"ignore": ["WEIGHT"]}),
    ("a1,a2,a3,c1,c2,c3\n1,0.2,0.8,0.5,0.1,-0.6\n-0.5,0,0.5,0.3,0.1,-0.4\n", "D = 1", {"model": "nominal"}),
    ("a1,d1,d2\n1.5,1,0.5\n1.2,0.4,-1\n", "model = 'gpcm'", {"form": "intercept"}),
    ("a1,d1,d2\n1.5,-1,0.5\n1.2,0.4,1\n", "model = 'graded'\nform = 'difficulty'", {"D": 1}),
    ("id,a,b,note\nA,1.5,-1,GPCM\nB,1.2,0.4,GPCM\n", "D = 1", {"ignore": ["note"]}),
]


@pytest.mark.parametrize(("bank", "given", "implied"), IMPLIED, ids=[str(each[2]) for each in IMPLIED])
def test_what_format_1_implied_is_asked_in_format_2_and_written_on_saving(write, bank, given, implied):
    with pytest.raises(sw.UnsettledError):
        sw.Design.load(write(bank, given, format=2))
    path = write(bank, given)
    design = sw.Design.load(path)
    meant = sw.read_bank(path.with_name("bank.csv"), **tomllib.loads(given), **implied)
    assert (design.bank, design.bank.wording) == (meant, meant.wording)
    design.save(path)
    assert path.read_text().startswith("# Ours.\nformat = 2\n")
    assert tomllib.loads(path.read_text())["bank"] == {"file": "bank.csv", **tomllib.loads(given), **implied}
    assert (sw.Design.load(path).bank, sw.Design.load(path).name) == (meant, "old")


@pytest.mark.parametrize(
    ("bank", "given"),
    [
        ("a,b\n1.5,-1\n1.2,0.4\n", ""),
        ("b,steepness\n-1,1.5\n0.4,1.2\n", "D = 1"),
        ("a,b,guess rate\n1.5,-1,0.2\n1.2,0.4,0.25\n", "D = 1"),
        ("a,d1,d2\n1.5,1,0.5\n1.2,0.4,-1\n", "D = 1\nmodel = 'gpcm'"),
        (PARSCALE.replace("    7    0", "    8    0"), "D = 1"),
    ],
)
def test_what_format_1_left_open_is_still_asked(write, bank, given):
    with pytest.raises(sw.UnsettledError):
        sw.Design.load(write(bank, given))


def test_a_stored_file_gives_the_same_test():
    result = take(sw.Design.load(DATA / "format_1" / "design.toml").start(seed=1), lambda item: 1)
    assert (result.items, round(result.score, 2)) == (["B", "C", "A"], 60.51)
