"""What examinees, operators, exports and FHIR clients are told of a result, and who may mark an answer."""

import polars as pl
import pytest

import stopwise as sw
from stopwise.files.output.writing import write_table
from stopwise.server.sessions import marking
from tests.helpers import made_up_bank, made_up_items
from tests.server.api.test_session_routes import Sitting
from tests.server.conftest import exam
from tests.server.fhir.test_next_question import HEADERS, NEXT, answered, opening
from tests.server.processes import OPERATOR
from tests.server.stored import exported


def disagreeing(**delivery):
    """Three right answers pass by the likelihood ratio, while the prior holds the score below the cut."""
    return exam(**delivery).replace(stop="sprt(2.5, 0.2) | items(3)", cuts=None)


def skip_the_rest(sitting):
    while sitting.state["item"]:
        sitting.state = sitting.put(skip=True).json()


def test_an_incomplete_test_has_no_decision_anywhere(serve, tmp_path):
    design = exam(skip="missing", show_score=True).replace(max_items=3, scale=(50, 10))
    client = serve(design)
    perfect, one_right, silent = Sitting(client), Sitting(client), Sitting(client)
    perfect.finish()
    one_right.answer(1)
    skip_the_rest(one_right)
    skip_the_rest(silent)
    assert (one_right.state["status"], one_right.state["result"]["decision"]) == ("incomplete", None)

    tables = exported(client.store)
    results = tables["results"]
    assert results["status", "complete", "decision", "reason", "scale"].rows() == [
        ("finished", True, 1, "items(3)", "T-score"),
        *[("incomplete", False, None, "too_many_skips", "T-score")] * 2,
    ]
    assert results["score"].is_null().to_list() == [False, False, True]

    write_table(tmp_path / "answers.csv", tables["answers"])
    rescored = sw.score(design, tmp_path / "answers.csv")
    assert rescored["id", "complete", "decision"].equals(results["id", "complete", "decision"])
    assert rescored["score"].to_list() == pytest.approx(results["score"].to_list())


def test_an_export_is_scored_by_its_categories_not_by_the_options_chosen(serve, tmp_path):
    items = made_up_items("graded", 6).with_columns(b3=None, b4=None, options=pl.lit("a|b|c"), reverse=pl.lit("yes"))
    keyed = made_up_items("logistic", 6).with_columns(options=pl.lit("right|wrong"), key=pl.lit("A"))
    for number, table in enumerate((items, keyed)):
        design = sw.Design(sw.read_bank(table), name="exam", stop="items(4)")
        client = serve(design, str(tmp_path / f"{number}.db"))
        result = Sitting(client).finish(0)
        assert sw.score(design, exported(client.store)["answers"])["theta"][0] == pytest.approx(result["theta"])
        assert result["theta"] > 0.5


def test_the_examinee_sees_only_the_decision_where_the_score_disagrees(serve):
    sitting = Sitting(serve(disagreeing(show_score=True)))
    in_full, shown = sitting.finish(), sitting.state["result"]
    assert in_full["theta"] < 2.5 and (in_full["decision"], in_full["score_disagrees"]) == (1, True)
    assert shown["decision"] == 1 and not any(isinstance(value, float) for value in shown.values())
    assert exported(sitting.client.store)["results"]["score_disagrees", "theta"].row(0) == (True, in_full["theta"])


def through_fhir(client, skip=False):
    resource = client.post(NEXT, headers=HEADERS, json=opening(id="exam")).json()
    while resource["status"] == "in-progress":
        resource = client.post(NEXT, headers=HEADERS, json=resource if skip else answered(resource, 1)).json()
    return resource["status"], {item["linkId"][9:] for item in resource.get("item", []) if "stopwise" in item["linkId"]}


def test_fhir_tells_of_an_exam_only_what_the_examinee_may_see(serve):
    assert through_fhir(serve(exam(fhir=True))) == ("completed", set())
    assert through_fhir(serve(exam(fhir=True, show_score=True)))[1] == {"theta", "se", "score", "score-se", "decision"}
    assert through_fhir(serve(disagreeing(fhir=True, show_score=True)))[1] == {"decision"}
    assert through_fhir(serve(exam(fhir=True, show_score=True, skip="missing")), skip=True) == ("stopped", set())


def unkeyed(model="logistic", **delivery):
    return sw.Design(made_up_bank(model), name="exam", stop="items(2)", delivery=sw.Delivery(**delivery))


@pytest.mark.parametrize(
    ("design", "trying", "status"),
    [
        (unkeyed(), False, 403),
        (unkeyed("gpcm"), False, 403),
        (unkeyed("graded", kind="exam"), False, 403),
        (unkeyed("graded"), False, 200),
        (unkeyed(kind="questionnaire"), False, 200),
        (unkeyed(), True, 200),
    ],
)
def test_a_token_gives_its_own_category_only_in_a_questionnaire_or_a_trial(serve, design, trying, status):
    client = serve(design, trying=trying)
    sitting = Sitting(client)
    assert client.get(f"{sitting.url}/page", headers=sitting.token).json()["available"] == (status == 200)
    assert sitting.put(response=1).status_code == status
    assert Sitting(client).put(headers=OPERATOR, score=1).status_code == 200


def test_earlier_links_work_once_the_design_says_that_it_is_a_questionnaire(serve):
    sitting = Sitting(serve(unkeyed()))
    assert sitting.put(serve(unkeyed(kind="questionnaire")), response=1).status_code == 200


@pytest.mark.parametrize("kind", [None, "exam", "questionnaire"])
def test_a_partly_keyed_bank_is_not_served(kind):
    items = made_up_items("logistic", 3).with_columns(options=pl.lit("True|False"), key=pl.Series(["A", None, "B"]))
    design = sw.Design(sw.read_bank(items), delivery=sw.Delivery(kind=kind))
    with pytest.raises(sw.DesignError, match=r"1 have none \(Q2\)"):
        marking.check_servable(design)
    marking.check_servable(design.replace(pretest=["Q2"]))


def test_a_trial_opens_no_other_test_in_the_database(serve):
    sitting = Sitting(serve(unkeyed()))
    assert sitting.put(serve(unkeyed("graded").replace(name="demo"), trying=True), response=1).status_code == 403
