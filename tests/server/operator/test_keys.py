"""Named keys, their roles, and the log."""

import sqlalchemy as sa

from stopwise.server.storage import keys
from tests.server.api.test_session_routes import Sitting
from tests.server.conftest import exam
from tests.server.processes import OPERATOR
from tests.server.uploads import upload


def made(client, name, role="operator"):
    key = client.post("/v1/keys", headers=OPERATOR, json={"name": name, "role": role}).json()["key"]
    return {"Authorization": f"Bearer {key}"}


def test_a_key_works_in_every_worker_until_it_is_withdrawn_and_the_log_names_it(serve, database):
    one, other = serve(exam(), database), serve(exam(), database)
    desk, lead, sitting = made(one, "Desk"), made(one, "Lead", "admin"), Sitting(one)
    assert other.get("/v1/key", headers=desk).json() == {"name": "Desk", "role": "operator"}
    assert desk["Authorization"][-20:] not in str(keys.find(one.store.engine)) + one.get("/v1/keys", headers=lead).text
    assert other.post(f"{sitting.url}/cancel", headers=desk, json={"reason": "Wrong person"}).is_success
    assert other.get("/v1/tests/exam/export/results?reason=For the board", headers=desk).is_success
    assert other.put("/v1/tests/exam", headers=lead, json=upload(reason="A leak")).is_success
    left = one.post("/v1/keys/withdraw", headers=lead, json={"name": "Desk", "reason": "Left"}).json()
    assert left == [{"name": "Lead", "role": "admin"}]
    assert [other.get(path, headers=desk).status_code for path in ("/v1/tests", sitting.url)] == [401, 401]

    log = other.get("/v1/log?limit=5", headers=lead).json()
    assert [(each["actor"], each["action"], each["test"], each["reason"]) for each in log] == [
        ("Lead", "withdrew a key", None, "Left"),
        ("Lead", "published", "exam", "A leak"),
        ("Desk", "exported", "exam", "For the board"),
        ("Desk", "cancelled", "exam", "Wrong person"),
        ("STOPWISE_API_KEY", "made a key", None, None),
    ]
    assert len(other.get(f"/v1/log?before={log[-1]['number']}", headers=lead).json()) == 2


def test_an_operator_can_do_nothing_of_an_admins(serve):
    client = serve(exam())
    desk, paths = made(client, "Desk"), client.get("/openapi.json").json()["paths"]
    guarded = [(method, path) for path in paths for method, each in paths[path].items() if "admin" in each["tags"]]
    assert {("put", "/v1/tests/{name}"), ("post", "/v1/tests/{name}/versions"), ("post", "/v1/keys")} <= set(guarded)
    for method, path in guarded:
        assert client.request(method, path.format(name="exam"), headers=desk, json={}).status_code == 403


def test_no_key_can_pass_for_another_or_for_a_command(serve):
    client = serve(exam())
    made(client, "Desk")
    for name in (" Desk ", "STOPWISE_API_KEY", "stopwise serve --try", " ", "x" * 65):
        assert client.post("/v1/keys", headers=OPERATOR, json={"name": name, "role": "admin"}).status_code == 422


def test_an_examinees_answer_asks_about_neither_keys_nor_versions(serve):
    client, statements = serve(exam()), []
    sitting = Sitting(client)
    sitting.answer(1)

    def note(_connection, _cursor, statement, *_):
        if "GROUP BY" not in statement:  # A worker's own look for new versions.
            statements.append(statement)

    sa.event.listen(sa.Engine, "before_cursor_execute", note)
    sitting.answer(1)
    sa.event.remove(sa.Engine, "before_cursor_execute", note)
    assert statements and not any("stopwise_keys" in each or "stopwise_versions" in each for each in statements)
