import stopwise as sw
from tests.report.reading import digests
from tests.report.studies import BANK


def test_a_controlled_exposure_is_shown_with_its_error_and_by_ability():
    study = sw.compare(sw.Design(BANK, exposure="randomesque(3)", max_items=4), "items(4)", examinees=200)
    overall, by_band = digests(study)[1:]
    assert "±" in overall.text() and "true theta" in by_band.headings
    assert {"exposure", "exposure_by_theta"} <= set(study.document().drawings)
