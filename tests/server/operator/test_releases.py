"""Publishing over the API: checks, unused links, races, and what an upload may name."""

import pickle
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

import stopwise as sw
from stopwise.server.sessions import auditing, moving
from stopwise.server.sessions.uploads import as_upload
from stopwise.server.storage.store import Store
from tests.server.api.test_session_routes import Sitting
from tests.server.conftest import exam
from tests.server.processes import OPERATOR
from tests.server.reading import reading_exam
from tests.server.test_openapi import NEXT_QUESTION, answers_to
from tests.server.uploads import BANK, design_text, upload


def put(client, *arguments, name="exam", **terms):
    return client.put(f"/v1/tests/{name}", headers=OPERATOR, json=upload(*arguments, **terms))


def versions_of(client):
    return client.get("/v1/tests/exam/versions", headers=OPERATOR).json()


def opened(client, sitting):
    sitting.state = client.get(sitting.url, headers=sitting.token).json()
    return client.store.record(sitting.state["id"])


def test_every_worker_serves_a_new_version_at_once_and_the_operator_can_go_back(serve, database):
    one, other = serve(exam(), database), serve(exam(), database)
    running, unused, spare = Sitting(other), Sitting(other), Sitting(other)
    running.answer(1)
    published = put(one, reason="A leak").json()
    assert (published["version"], published["actor"], published["reason"]) == (2, "STOPWISE_API_KEY", "A leak")
    assert Sitting(other).state["item"]["id"].startswith("N")
    assert opened(other, unused).design_id == published["design_id"]

    assert other.post("/v1/tests/exam/versions", headers=OPERATOR, json={"version": 9}).status_code == 404
    back = other.post("/v1/tests/exam/versions", headers=OPERATOR, json={"version": 1}).json()
    assert [each["version"] for each in versions_of(one)] == [3, 2, 1]
    assert opened(one, spare).design_id == back["design_id"] != published["design_id"]
    for sitting, length in ((running, 3), (unused, 4), (spare, 3)):
        sitting.finish()
        assert one.store.record(sitting.state["id"]).result["length"] == length
    assert auditing.audit(one.store, None, ()).faults == []


def test_links_that_were_kept_move_with_the_next_version_that_takes_them(serve):
    client = serve(exam())
    first, second, third = (Sitting(client) for _ in range(3))
    put(client, keep_links=True)
    assert not opened(client, first).pending.startswith("N")
    moving_one = put(client, design_text(stop="items(5)")).json()
    put(client, design_text(stop="items(6)"), keep_links=True)
    assert opened(client, second).design_id == moving_one["design_id"]
    assert client.post(f"{third.url}/cancel", headers=OPERATOR, json={"reason": "x"}).is_success
    client.get(third.url, headers=OPERATOR)
    assert client.store.record(third.state["id"]).design_id == versions_of(client)[-1]["design_id"]


def test_a_moved_link_keeps_what_is_the_persons_own(serve):
    old = exam(time_limit=60, languages={"fr": {}, "de": {}}, return_url="https://a.example/old")
    client = serve(old)
    french = Sitting(client, language="fr", extra_time=30, exclude=list(old.bank.ids[:2]))
    german = Sitting(client, language="de", return_url="https://a.example/own")
    bank = BANK.replace("N4,", f"{old.bank.ids[0]},")  # The best item to begin with.
    delivery = 'time_limit = 600\nreturn_url = "https://a.example/new"\n[delivery.languages.fr]'
    (note,) = put(client, design_text(delivery=delivery), {"bank.csv": bank}).json()["notes"]
    assert "no language de" in note
    assert client.get(f"{french.url}/page", headers=french.token).json()["time_limit"] == 630
    rows = [opened(client, each) for each in (french, german)]
    assert [(row.language, row.time_limit, row.exclude, row.return_url[18:]) for row in rows] == [
        ("fr", 630, [old.bank.ids[0]], "new"),
        (None, 600, [], "own"),
    ]
    assert rows[0].pending != rows[1].pending == old.bank.ids[0]


def test_extra_time_follows_the_version_that_an_unused_link_will_get(serve):
    client = serve(exam())
    sitting = Sitting(client)
    put(client, design_text(delivery="time_limit = 600"))
    assert client.patch(sitting.url, headers=OPERATOR, json={"extra_time": 60}).is_success
    assert opened(client, sitting).time_limit == 660


def test_a_retired_first_item_cannot_be_answered(serve):
    client = serve(exam())
    sitting = Sitting(client)
    put(client)
    assert sitting.put(response=1).status_code == 409
    assert opened(client, sitting).position == 1


def test_a_link_that_another_worker_opens_during_its_move_stays_as_it_was_shown(serve, database):
    client = serve(exam(), database)
    sitting = Sitting(client)
    read = client.store.record(sitting.state["id"])
    begun, id = opened(client, sitting), put(client).json()["design_id"]
    moving.move(client.store, read, id, client.store.design(id))
    assert client.store.record(read.id) == begun


def test_an_answer_that_waits_to_be_written_during_a_publish_is_kept(serve, database, monkeypatch):
    one, other = serve(exam(), database), serve(exam(), database)
    sitting, apply = Sitting(one), Store.apply
    opened(one, sitting)

    def publish_first(store, writes):
        monkeypatch.undo()
        assert put(other).is_success
        return apply(store, writes)

    monkeypatch.setattr(Store, "apply", publish_first)
    sitting.answer(1)
    sitting.finish()
    assert len(versions_of(one)) == 2 and one.store.record(sitting.state["id"]).result["length"] == 3


def test_a_first_answer_that_loses_to_its_links_move_is_refused_and_not_stored(serve, database, monkeypatch):
    one, other = serve(exam(), database), serve(exam(), database)
    sitting, apply = Sitting(one), Store.apply

    def move_first(store, writes):
        monkeypatch.undo()
        assert put(other).is_success and other.get(sitting.url, headers=OPERATOR).is_success
        return apply(store, writes)

    monkeypatch.setattr(Store, "apply", move_first)
    assert sitting.put(response=1).status_code == 409
    assert opened(one, sitting).events == ()
    assert all(item.startswith("N") for item in sitting.finish()["items"])


def test_a_retake_that_moves_still_avoids_the_items_seen(serve):
    client = serve(exam())
    put(client)
    first = Sitting(client, reference="Ann").finish()
    retake = Sitting(client, reference="Ann")
    put(client, design_text(stop="items(3)"))
    opened(client, retake)
    items = retake.finish()["items"]
    assert len(items) == 3 and not set(items) & set(first["items"])


@pytest.mark.slow
def test_people_who_open_and_answer_during_many_releases_each_get_one_whole_version(serve, database):
    workers, done = [serve(exam(), database, rate_limit=1e6) for _ in range(2)], threading.Event()
    sittings = [Sitting(workers[n % 2]) for n in range(40)]
    put(workers[0])

    def release():
        while not done.wait(0.02):
            version = 1 + len(versions_of(workers[0])) % 2
            assert workers[0].post("/v1/tests/exam/versions", headers=OPERATOR, json={"version": version}).is_success

    def take(sitting):
        tabs = [
            threading.Thread(target=each.get, args=[sitting.url], kwargs={"headers": sitting.token}) for each in workers
        ]
        for tab in tabs:
            tab.start()
        opened(workers[1], sitting)
        sitting.finish()
        for tab in tabs:
            tab.join()
        return workers[0].store.record(sitting.state["id"])

    with ThreadPoolExecutor(5) as pool:
        releasing = pool.submit(release)
        try:
            records = list(pool.map(take, sittings))
        finally:
            done.set()
        releasing.result()
    kinds = {tuple(item.startswith("N") for item in record.result["items"]) for record in records}
    assert kinds == {(False,) * 3, (True,) * 4}
    assert auditing.audit(workers[0].store, None, ()).faults == []


def test_a_fhir_test_under_way_finishes_on_its_version(serve):
    client = serve(exam(fhir=True))
    wanted = {"resourceType": "Questionnaire", "id": "q", "derivedFrom": ["Questionnaire/exam"]}
    fresh = {"resourceType": "QuestionnaireResponse", "contained": [wanted]}
    response = client.post(NEXT_QUESTION, headers=OPERATOR, json=fresh).json()
    put(client, design_text(delivery="fhir = true"))
    while response["status"] != "completed":
        response["item"] = answers_to(response["contained"][0]["item"])
        response = client.post(NEXT_QUESTION, headers=OPERATOR, json=response).json()
    assert '"N4"' in client.post(NEXT_QUESTION, headers=OPERATOR, json=fresh).text
    put(client)
    assert client.post(NEXT_QUESTION, headers=OPERATOR, json=fresh).status_code == 404


def test_what_the_command_sends_is_the_same_design_with_its_pictures(serve, tmp_path):
    path, client = tmp_path / "designs" / "exam.toml", serve(exam())
    path.parent.mkdir()
    reading_exam(tmp_path).save(path)
    design = sw.Design.load(path)
    name, files = as_upload(design, path)
    assert design.wording.pictures() and not any(file.endswith(".db") for file in files)
    assert put(client, None, files, design=name).json()["design_id"] == client.store.keep_design(design)


class Planted:
    def __init__(self, path):
        self.path = path

    def __reduce__(self):
        return self.path.touch, ()


def test_a_design_reads_nothing_outside_its_upload_and_runs_no_code(serve, tmp_path):
    client, outside, mark = serve(exam()), tmp_path / "outside.csv", tmp_path / "ran"
    outside.write_text(BANK)
    climbing = "../" * 20 + str(tmp_path)[1:]
    places = [outside, f"{climbing}/outside.csv", "~/outside.csv", f"{climbing}/a.xlsx#Sheet", "../a.xlsx#/../b"]
    for place in places:
        banks = [f'file = "{place}"', f'file = {{ mood = "{place}" }}']
        banks += [
            f'file = "bank.csv"\n{key} = "{place}"'
            for key in ("attributes", "passages", "pictures", "steps", "correlations")
        ]
        for text in (*map(design_text, banks), design_text(test=f'blueprint = "{place}"')):
            assert "lies outside the upload" in put(client, text).json()["detail"], text
    disguised = design_text(test=f'blueprint = {{ "/{climbing}/a.xlsx#" = 1 }}')
    assert "lies outside the upload" in put(client, disguised).json()["detail"]
    for name in (str(mark), f"{climbing}/ran"):
        assert "lies outside the upload" in put(client, None, {name: "x"}).json()["detail"]

    markdown, code = design_text(delivery='markup = "markdown"'), f"open({str(mark)!r}, 'w')"
    for picture, why in (
        (f"{climbing}/a.png", "outside"),
        (tmp_path / "a.png", "outside"),
        ("https://a.invalid/a.png", "not a file"),
    ):
        assert why in put(client, markdown, {"bank.csv": BANK.replace("What?", f"![a]({picture})")}).json()["detail"]
    for text, files in [
        (design_text('file = "https://a.invalid/bank.csv"'), {}),
        (design_text('file = "bank.pkl"'), {"bank.pkl": pickle.dumps(Planted(mark))}),
        (design_text('file = "bank.rds"'), {"bank.rds": pickle.dumps(Planted(mark))}),
        (design_text(stop=code), {}),
        (design_text(test='plugin = "rules.py"'), {"rules.py": code}),
        (design_text(stop="mine(3)"), {"mine.py": code}),
    ]:
        assert put(client, text, files).status_code == 422, text
    assert not mark.exists() and len(versions_of(client)) == 1


@pytest.mark.parametrize(
    ("arguments", "terms", "words"),
    [
        ([design_text('file = "other.csv"')], {}, "design.toml names other.csv, which is not in the upload"),
        ([None, {"bank.csv": BANK.replace("B\n", "\n", 1)}], {}, "exam cannot be served"),
        ([design_text(delivery='return_url = "javascript:1"')], {}, "must be a plain address"),
        (["not TOML"], {}, "design.toml"),
        ([], {"name": "other"}, "This design is called exam"),
        ([None, {"bank.csv/more": ""}], {}, "bank.csv"),
        ([None, {"old.toml": design_text()}], {}, "Send one .toml file"),
        ([], {"design": "exam.toml"}, "Send exam.toml"),
        ([None, {"": ""}], {}, "the upload"),
    ],
)
def test_a_bad_design_is_refused_in_the_uploads_own_terms(serve, arguments, terms, words):
    client = serve(exam())
    reply = put(client, *arguments, **terms)
    assert reply.status_code == 422 and words in reply.json()["detail"] and "tmp" not in reply.text
    assert len(versions_of(client)) == 1


def test_an_upload_has_a_limit_and_is_read_only_after_the_key(serve):
    client = serve(exam())
    assert client.put("/v1/tests/exam", headers=OPERATOR, content=b" " * 21 * 2**20).status_code == 413
    assert client.put("/v1/tests/exam", content=b"{" * 21 * 2**20).status_code == 401
