import json
import logging
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

import stopwise as sw
from stopwise.server.api.middleware import JsonLines
from stopwise.server.sessions.auditing import audit
from tests.helpers import made_up_items
from tests.server.conftest import exam
from tests.server.processes import OPERATOR

CHANGE = ("change", "change_se", "changed", "score_change", "score_change_se")
FOLLOW_UP = ("visit", "previous_id", "previous_visit", "not_compared", *CHANGE)
FROM_BASELINE = [f"{name}_from_baseline" for name in CHANGE]
BASELINE = ["baseline_id", "baseline_visit", "not_compared_with_baseline", *FROM_BASELINE]


class Sitting:
    def __init__(self, client, name="exam", **body):
        created = client.post(f"/v1/tests/{name}/sessions", headers=OPERATOR, json=body)
        assert created.status_code == 201, created.text
        self.client, self.state = client, created.json()
        self.url, self.secret = f"/v1/sessions/{self.state['id']}", self.state["token"]
        self.token = {"Authorization": f"Bearer {self.secret}"}

    def put(self, client=None, headers=None, **reply):
        body = {"item": self.state["item"]["id"], **reply}
        return (client or self.client).put(
            f"{self.url}/answers/{self.state['position']}", headers=headers or self.token, json=body
        )

    def answer(self, response, client=None):
        reply = self.put(client, response=response)
        assert reply.status_code == 200, reply.text
        self.state = reply.json()

    def finish(self, response=1):
        while self.state["item"]:
            self.answer(min(response, self.state["item"]["choices"] - 1))
        return self.client.get(self.url, headers=OPERATOR).json()["result"]


def test_the_server_applies_the_key_and_shows_the_examinee_nothing_secret(serve):
    client = serve(exam())
    sitting = Sitting(client)
    item = client.get(sitting.url, headers=sitting.token).json()["item"]
    assert set(item) == {"id", "text", "options", "choices", "html", "passage", "language", "direction"}
    assert sitting.put(score=1).status_code == 403
    right, wrong = sitting.finish(1), Sitting(client).finish(2)
    assert (right["decision"], wrong["decision"], sitting.state["result"]) == (1, 0, None)
    shown = Sitting(serve(exam(show_score=True)))
    in_full = shown.finish()
    withheld = {"items", "score_disagrees", "superseded", "alerts", "always", *FOLLOW_UP, *BASELINE}
    assert in_full.keys() - shown.state["result"].keys() == withheld
    assert shown.state["result"].items() <= in_full.items()


def test_a_refused_credential_is_told_which_one_would_do(serve):
    sitting = Sitting(serve(exam(fhir=True)))
    for path, wanted in (("/v1/tests", "the operator's key"), ("/fhir/Questionnaire", "the FHIR key")):
        assert f"Send {wanted}" in sitting.client.get(path, headers=sitting.token).text
    assert "Send the session's token" in sitting.client.get(sitting.url).text


def test_a_repeat_changes_nothing_and_another_answer_conflicts(serve, database):
    sitting = Sitting(serve(exam(), database))
    first = sitting.put(response=0)
    assert sitting.put(response=0).json() == first.json()
    assert sitting.put(response=2).status_code == 409
    assert sitting.put(headers=OPERATOR, score=0).json() == first.json()
    assert sitting.client.get(sitting.url, headers=sitting.token).json() == first.json()


@pytest.mark.parametrize(
    ("position", "body", "status"),
    [
        (1, {"response": 3}, 422),
        (1, {"response": -1}, 422),
        (1, {"response": "1"}, 422),
        (1, {}, 422),
        (1, {"skip": True}, 422),
        (1, {"response": 1, "theta": 3}, 422),
        (1, {"response": 1, "item": "Q\0"}, 409),
        (2, {"response": 1}, 409),
        (0, {"response": 1}, 409),
        (1, {"response": 1, "item": "x" * 70_000}, 413),
    ],
)
def test_bad_answers_change_nothing(serve, position, body, status):
    sitting = Sitting(serve(exam()))
    reply = sitting.client.put(
        f"{sitting.url}/answers/{position}", headers=sitting.token, json={"item": sitting.state["item"]["id"], **body}
    )
    assert reply.status_code == status
    assert sitting.client.get(sitting.url, headers=sitting.token).json()["position"] == 1


def test_two_workers_given_an_answer_at_once_record_it_once(serve, database):
    workers = [serve(exam(), database), serve(exam(), database)]
    with ThreadPoolExecutor(4) as pool:
        for _ in range(10):
            sitting = Sitting(workers[0])
            same = list(pool.map(lambda worker, sitting=sitting: sitting.put(worker, response=1), workers * 2))
            assert all(reply.status_code == 200 and reply.json() == same[0].json() for reply in same)
            sitting.state = same[0].json()
            rival = pool.map(
                lambda response, sitting=sitting: sitting.put(workers[response], response=response), (0, 1)
            )
            assert sorted(reply.status_code for reply in rival) == [200, 409]
    found = audit(workers[0].store)
    assert (found.answers, found.faults) == (20, [])


def test_editing_the_files_changes_no_running_test(serve, database, tmp_path):
    def served(seed):
        made_up_items("graded", 12, seed).write_csv(tmp_path / "bank.csv")
        return serve(sw.Design(sw.read_bank(tmp_path / "bank.csv"), name="exam", stop=f"items({4 + seed})"), database)

    before = served(0)
    expected, running = Sitting(before).finish(), Sitting(before)
    running.answer(1)
    running.client = served(1)
    assert running.finish() == expected
    assert Sitting(running.client).finish()["length"] == 5


def test_every_route_refuses_a_missing_wrong_or_other_persons_credential(serve):
    client = serve(exam(fhir=True), fhir_key="the-fhir-key", rate_limit=1e6)
    mine, other = Sitting(client), Sitting(client)
    checked = 0
    for path, operations in client.get("/openapi.json").json()["paths"].items():
        for method, operation in operations.items():
            if operation["security"]:
                url, (who,) = (
                    path.format(id=mine.state["id"], name="exam", position=1, table="results"),
                    operation["tags"],
                )
                refused = [
                    {},
                    {"Authorization": "Bearer wrong"},
                    {"Authorization": f"Basic {mine.secret}"},
                    other.token,
                ]
                refused += [mine.token] * (who != "token or operator") + [{"Authorization": "Bearer the-fhir-key"}] * (
                    who != "FHIR"
                )
                body = {"item": mine.state["item"]["id"], "response": 1} if method == "put" else {}
                assert {client.request(method, url, headers=headers, json=body).status_code for headers in refused} == {
                    401
                }, path
                checked += 1
    assert checked >= 19
    assert client.get(f"/v1/sessions/{'0' * 24}", headers=mine.token).status_code == 401
    assert client.get(mine.url, headers=mine.token).json()["position"] == 1


def test_no_token_or_answer_is_stored_or_logged(serve, tmp_path, caplog):
    with caplog.at_level(logging.INFO, "stopwise.server"):
        sitting = Sitting(serve(exam()), reference="Ann")
        sitting.client.get(f"/{sitting.secret}?token={sitting.secret}")
        sitting.finish()
    entries = [json.loads(JsonLines().format(record)) for record in caplog.records if record.name == "stopwise.server"]
    assert {tuple(entry) for entry in entries} == {("time", "level", "event", "method", "route", "status", "ms")}
    assert sitting.secret not in json.dumps(entries)
    assert all(sitting.secret.encode() not in path.read_bytes() for path in tmp_path.glob("tests.db*"))
    assert (tmp_path / "tests.db").stat().st_mode & 0o077 == 0


def test_the_rate_limit_holds_back_one_token_and_no_one_else(serve):
    client = serve(exam(), rate_limit=0.5)
    hasty, calm = Sitting(client), Sitting(client)
    assert [client.get(hasty.url, headers=hasty.token).status_code for _ in range(12)].count(429) >= 5
    assert [client.get(hasty.url).status_code for _ in range(12)].count(429) >= 5
    assert calm.finish()["length"] == 3


def test_origins_and_return_urls_come_from_allow_lists(serve):
    client = serve(
        exam(return_url="https://redcap.example/s?r={reference}"),
        cors_origins=["https://survey.example"],
        return_origins=["https://other.example"],
    )
    allowed = [
        client.get("/health", headers={"Origin": origin}).headers.get("access-control-allow-origin")
        for origin in ("https://survey.example", "https://evil.example")
    ]
    assert allowed == ["https://survey.example", None]
    for url in (
        "https://evil.example/",
        "javascript:alert(1)",
        "https://other.example@evil.example",
        "https://other.example.evil.example",
        "https://other.example\\@evil.example",
    ):
        assert client.post("/v1/tests/exam/sessions", headers=OPERATOR, json={"return_url": url}).status_code == 422
    for body, expected in (
        ({"reference": "a&b=c"}, "https://redcap.example/s?r=a%26b%3Dc"),
        ({"return_url": "https://other.example/x"}, "https://other.example/x"),
    ):
        sitting = Sitting(client, **body)
        sitting.finish()
        assert sitting.state["return_url"] == expected


def test_the_clock_starts_at_first_sight_and_extra_time_is_personal(serve, database, monkeypatch):
    client, clock = serve(exam(time_limit=600), database), [time.time()]
    monkeypatch.setattr(time, "time", lambda: clock[0])
    plain, extended = Sitting(client), Sitting(client, extra_time=300)
    clock[0] += 10_000
    assert [client.get(each.url, headers=each.token).json()["seconds_left"] for each in (plain, extended)] == [600, 900]
    plain.answer(1)
    clock[0] += 700
    assert (plain.put(response=1).status_code, extended.put(response=1).status_code) == (409, 200)
    result = client.get(plain.url, headers=OPERATOR).json()["result"]
    assert (result["reason"], result["length"]) == ("time_limit", 1)
    clock[0] += 700
    assert client.store.overdue(clock[0]) in ([extended.state["id"]], [])
    assert client.get(extended.url, headers=extended.token).json()["timed_out"]
    assert audit(client.store).faults == []


@pytest.mark.parametrize(("policy", "length"), [("missing", 3), ("wrong", 2)])
def test_skips(serve, policy, length):
    sitting = Sitting(serve(exam(skip=policy)))
    skipped = sitting.put(skip=True).json()
    assert (sitting.put(skip=True).json(), sitting.put(response=0).status_code) == (skipped, 409)
    sitting.state = skipped
    sitting.finish()
    assert sitting.state["position"] == 2 + length


def test_results_are_paged_and_the_operator_sees_overview_path_and_metrics(serve, database):
    client = serve(exam(), database)
    sittings = [Sitting(client, reference=f"person {number}", exclude=["Q1"]) for number in range(5)]
    sittings[0].finish()
    seen, after = [], 0
    while after is not None:
        page = client.get("/v1/tests/exam/results", params={"after": after, "limit": 2}, headers=OPERATOR).json()
        seen, after = seen + page["results"], page["next"]
    assert [(row["reference"][-1], row["status"]) for row in seen] == [
        ("0", "finished"),
        *((digit, "waiting") for digit in "1234"),
    ]
    assert client.get("/v1/tests/exam/overview", headers=OPERATOR).json()["reasons"] == [
        {"name": "items(3)", "live": 1, "predicted": 1}
    ]
    assert [
        answer["item"] for answer in client.get(f"{sittings[0].url}/path", headers=OPERATOR).json()["answers"]
    ] == seen[0]["items"]
    assert 'stopwise_answers_total{test="exam"} 3.0' in client.get("/metrics", headers=OPERATOR).text
    assert client.post("/v1/tests/other/sessions", headers=OPERATOR).status_code == 404
    assert client.post("/v1/tests/exam/sessions", headers=OPERATOR, json={"exclude": ["nonsense"]}).status_code == 422
