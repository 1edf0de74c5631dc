"""Stored alerts, the outbox and its receivers."""

import json
import time
from concurrent.futures import ThreadPoolExecutor

import pytest
import sqlalchemy as sa

import stopwise as sw
from stopwise.server import app
from stopwise.server.config import Config
from stopwise.server.sending import check_receivers
from stopwise.server.storage import outbox, schema
from stopwise.server.storage.database import writing
from tests.cli.test_commands import run
from tests.server.fhir.test_next_question import HEADERS, NEXT, answered, opening
from tests.server.processes import OPERATOR
from tests.server.receivers import HIDDEN, SECRET, Receiver
from tests.server.sessions.test_going_back import Waverer
from tests.server.test_safety import Patient, design


@pytest.fixture
def hook():
    with Receiver() as receiver:
        yield receiver


@pytest.fixture
def sending(serve, monkeypatch):
    monkeypatch.setattr(app, "_SENDING_SECONDS", 0.02)
    monkeypatch.setattr("stopwise.server.sending._PATIENCE_SECONDS", 100)
    monkeypatch.setattr(outbox, "_LONGEST_WAIT", 0.05)

    def sending(design, *database, **receivers):
        named = {f"{kind} 1": url for kind, url in receivers.items()}
        return serve(design, *database, receivers=named, webhook_secret=SECRET, address="https://tests.example.org")

    return sending


def eventually(condition):
    patience = time.monotonic() + 30
    while not condition():
        assert time.monotonic() < patience
        time.sleep(0.02)


def listed(client, part="alerts", **query):
    return client.get("/v1/alerts", headers=OPERATOR, params=query).raise_for_status().json()[part]


def drained(client):
    eventually(lambda: not any(each["waiting"] for each in listed(client, "deliveries")))


def rows(client, table):
    with client.store.engine.connect() as connection:
        return connection.execute(table.select()).all()


def test_an_alert_waits_until_it_is_acknowledged_however_the_test_ended(sending, database, hook):
    client = sending(design(time_limit=600), database, webhook=hook.url)
    people = {name: Waverer(client, name) for name in ("left", "late", "cancelled", "done", "well")}
    for response in (3, 0, 4):  # Taken back, and then given again, it is still one alert.
        people["left"].says(response)
        people["left"].back().raise_for_status()
    people["cancelled"].says(3)
    for _ in range(2):
        people["cancelled"].cancel()
    people["done"].says(0, 4, 4, 4, 4)
    people["well"].says(0, 0, 0, 0, 0)
    people["late"].says(4, 4, 4, 4)
    people["late"].alter(deadline=time.time() - 1)
    eventually(lambda: len(listed(client)) == 5)  # Only the sweeper looks at it.
    raised = [("cancelled", "safety"), ("done", "high"), ("late", "high"), ("late", "safety"), ("left", "safety")]
    assert sorted((alert["reference"], alert["name"]) for alert in listed(client)) == raised

    drained(client)
    sent = sorted((event["type"], event["data"]["reference"]) for _, event in hook.events())
    ends = [("test.cancelled", "cancelled"), *(("test.ended", name) for name in ("done", "late", "well"))]
    assert sent == [("alert.raised", name) for name, _ in raised] + ends
    results = {row["id"]: row for row in client.get("/v1/tests/exam/results", headers=OPERATOR).json()["results"]}
    assert all(event["data"] == results[event["data"]["id"]] for _, event in hook.events() if "test" in event["type"])

    key = client.post("/v1/keys", headers=OPERATOR, json={"name": "Nurse", "role": "operator"}).json()["key"]
    nurse, url = {"Authorization": f"Bearer {key}"}, f"/v1/alerts/{listed(client)[0]['id']}/acknowledge"
    for method, path in (("GET", "/v1/alerts"), ("POST", url), ("POST", "/v1/deliveries/test")):
        assert client.request(method, path, headers=people["late"].token).status_code == 401
    first = client.post(url, headers=nurse).json()
    assert first["acknowledged_by"] == "Nurse" and client.post(url, headers=OPERATOR).json() == first
    assert len(listed(client)) == 4 and listed(client, acknowledged=True) == [first]
    assert [line.actor for line in rows(client, schema.log) if "alert" in line.action] == ["Nurse"]
    assert client.post("/v1/alerts/%00/acknowledge", headers=nurse).status_code == 404
    assert client.post("/v1/deliveries/webhook 1/discard", headers=nurse).status_code == 403


def test_an_answer_is_stored_with_its_alert_or_not_at_all(serve, monkeypatch):
    ann = Patient(serve(design()))

    def fail(*_, data=None):
        if data:  # The answer and its alert have been written by now.
            raise sa.exc.OperationalError("", None, Exception())

    with monkeypatch.context() as patch:
        patch.setattr(outbox, "queue", fail)
        assert "detail" in ann.says(4)
    assert ann.says()["position"] == 1 and listed(ann.client) == []
    assert ann.says(4)["position"] == 2 and len(listed(ann.client)) == 1


def test_nothing_is_lost_while_a_receiver_is_down_and_no_address_is_told(sending, database, caplog):
    with Receiver(listening=False) as hook, Receiver(listening=False) as chat:
        client = sending(design(), database, webhook=hook.url, notify=chat.for_apprise)
        (ann := Patient(client, "Ann Quill")).says(4, 0, 0, 0, 0)

        def failures():
            return [(each["waiting"], each["failure"]) for each in listed(client, "deliveries")]

        eventually(lambda: failures() == [(2, "ConnectionError"), (1, "Not reached, or refused")])
        hook.status = 307
        hook.listen()
        eventually(lambda: failures()[0] == (2, "Status 307") and len(hook.posts) >= 4)
        assert "Sending to notify 1 failed" in caplog.text
        assert HIDDEN not in str([caplog.text, rows(client, schema.messages), listed(client, "deliveries")])
        hook.status = 200
        chat.listen()
        drained(client)
    assert len(hook.events()) == len({(post.headers["webhook-id"], post.body) for post in hook.posts}) == 2
    (told,) = (json.loads(post.body) for post in chat.posts)
    link = f"Open https://tests.example.org/operator#{ann.id}"
    assert (told["title"], told["message"]) == ("Stopwise: an alert in exam", link)


def test_a_receiver_that_hangs_holds_up_no_answer_and_no_other_receiver(sending, hook):
    with Receiver() as chat:
        hook.awake.clear()
        client = sending(design(), webhook=hook.url, notify=chat.for_apprise)
        Patient(client).says(4)
        eventually(lambda: hook.posts)
        for number in range(10):
            assert Patient(client, f"p{number}").says(4)["position"] == 2
        eventually(lambda: len(chat.posts) == 11)
        assert listed(client, "deliveries")[0] | {"since": 0} == {
            "receiver": "webhook 1", "waiting": 11, "since": 0, "failure": None
        }  # fmt: skip
    hook.awake.set()
    drained(client)


def test_waits_double_and_workers_never_take_the_same_message(serve, database, monkeypatch):
    engine, now = serve(design(), database).store.engine, time.time()
    monkeypatch.setattr(outbox, "time", type("Clock", (), {"time": lambda: now}))
    with writing(engine) as connection:
        for number in range(40):
            outbox.queue(connection, ["webhook 1"], "test.ended", str(number))
        outbox.add_alerts(connection, ["webhook 1"], ["safety"], "last", "exam", None)
    claimed = outbox.claim(engine, "webhook 1")
    assert claimed[0].type == "alert.raised"
    with ThreadPoolExecutor(4) as pool:
        claimed += [each for some in pool.map(outbox.claim, [engine] * 12, ["webhook 1"] * 12) for each in some]
    assert len(claimed) == len({message.id for message in claimed}) == 41
    outbox.settle(engine, [(message, None) for message in claimed[1:]])
    for wait in (30, 1, 2, 4, 8, 16, 32, 64, 128, 256, 300, 300):  # The first is for a worker that was killed.
        now += wait - 0.25
        assert outbox.claim(engine, "webhook 1") == []
        now += 0.25
        (message,) = outbox.claim(engine, "webhook 1")
        outbox.settle(engine, [(message, "Status 500")])


def test_what_waits_is_shown_without_its_address_and_goes_to_a_corrected_one(sending, hook):
    client = sending(design())
    assert client.post("/v1/deliveries/test", headers=OPERATOR).json() == []
    with writing(client.store.engine) as connection:
        outbox.queue(connection, ["webhook 1", "webhook 2"], "trial", None)
    assert all("without this address" in each["failure"] for each in listed(client, "deliveries"))
    client.post("/v1/deliveries/webhook 2/discard", headers=OPERATOR)
    assert [each["receiver"] for each in listed(client, "deliveries")] == ["webhook 1"]
    client = sending(design(), webhook=hook.url)
    assert client.post("/v1/deliveries/test", headers=OPERATOR).json() == ["webhook 1"]
    drained(client)
    assert [event["type"] for event in dict(hook.events()).values()] == ["trial", "trial"]


def over_fhir(client, **fields):
    reply = client.post(NEXT, headers=HEADERS, json=opening(url="exam") | fields).json()
    while reply["status"] == "in-progress":
        for _ in range(2):
            again = client.post(NEXT, headers=HEADERS, json=answered(reply, 4)).raise_for_status().json()
        reply = again


def test_fhir_stores_each_alert_once_and_erasing_removes_alerts_and_messages(sending, database):
    with Receiver(listening=False) as down:
        client = sending(design(fhir=True), database, webhook=down.url)
        over_fhir(client, subject={"reference": "Patient/7"})
        over_fhir(client, subject={"identifier": {"value": "Ann Quill"}})
        over_fhir(client, subject=["\0"])
        Patient(client, "Ann Quill").says(4, 0, 0, 0, 0)
        people = [(alert["reference"], alert["fhir"]) for alert in reversed(listed(client))]
        assert people == [
            *[("Patient/7", True)] * 2,
            *[("Ann Quill", True)] * 2,
            *[(None, True)] * 2,
            ("Ann Quill", False),
        ]
        assert len(rows(client, schema.messages)) == 8
        for reference in ("Ann Quill", "Patient/7"):
            client.post("/v1/people/erase", headers=OPERATOR, json={"reference": reference}).raise_for_status()
        assert [alert["reference"] for alert in listed(client)] == [None, None]
        assert [message.data["reference"] for message in rows(client, schema.messages)] == [None, None]


@pytest.mark.parametrize(
    ("name", "url", "secret", "message"),
    [
        ("notify 1", f"pigeon://{HIDDEN}", "", "notify 1 is none of Apprise's"),
        ("webhook 2", f"localhost/{HIDDEN}", SECRET, "webhook 2 must start with"),
        ("webhook 1", f"http://127.0.0.1/{HIDDEN}", "", "Set STOPWISE_WEBHOOK_SECRET"),
        ("webhook 1", f"http://127.0.0.1/{HIDDEN}", "whsec_c2hvcnQ=", "Set STOPWISE_WEBHOOK_SECRET"),
    ],
)
def test_a_bad_address_is_refused_and_not_quoted(name, url, secret, message):
    with pytest.raises(sw.DesignError, match=message) as refusal:
        check_receivers(Config(database="", api_key="", receivers={name: url}, webhook_secret=secret))
    assert HIDDEN not in str(refusal.value)


@pytest.mark.slow
def test_addresses_are_read_from_the_environment(tmp_path, monkeypatch):
    monkeypatch.setenv("STOPWISE_NOTIFY", f"json://127.0.0.1/{HIDDEN} pigeon://{HIDDEN}")
    said = run("serve", "--port", 0, "--database", tmp_path / "tests.db", status=1).stderr
    assert "notify 2" in said and HIDDEN not in said
