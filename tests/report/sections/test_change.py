import pytest

import stopwise as sw
from tests.report.reading import words
from tests.report.studies import BANK, wilson
from tests.trait_banks import battery


@pytest.mark.parametrize(
    ("change", "told"), [(0, "wrongly calls {} of people changed"), (-1, "finds it in {} of people")]
)
def test_change_is_told_with_its_interval(change, told):
    study = sw.compare(sw.Design(BANK, max_items=8), "reliable_change()", change=change, examinees=400, keep_tests=True)
    found = (study.tests["changed"] == -1) if change else (study.tests["changed"] != 0)
    assert told.format(wilson(found.sum(), 400)) in study.finding
    assert f"true change of {change} in theta" in study.document().methods["Change"]
    assert "true theta, first visit" in words(study.figure("change"))


def test_a_change_in_one_trait_is_told_briefly_and_screening_names_its_visit():
    design = sw.Design(battery(), items_per_trait=(1, 2), cuts=0, sides=["well", "ill"], same_direction=True)
    study = sw.compare(design, "se(0.5)", change={"y": -1}, examinees=50)
    assert study.finding.startswith("The true change is 0 for x and z, and -1 in theta for y.")
    assert "second visit's decisions" in study.findings["screening"]
