"""The server as a real process."""

import asyncio
import json
import re
import sys

import aiohttp
import httpx
import pytest

import stopwise as sw
from stopwise.files.reading import DEMO_DESIGN
from tests.cli.test_commands import run
from tests.server import faults
from tests.server.processes import OPERATOR, Server

pytestmark = pytest.mark.slow


def test_a_thousand_examinees_over_http_get_what_compare_gives(tmp_path):
    design = sw.Design.load(DEMO_DESIGN).replace(exposure="randomesque(3)")
    design.save(tmp_path / "design.toml")
    tests = sw.compare(design, examinees=1000, seed=7, keep_tests=True).tests.to_dicts()

    async def drive(http, url, some):
        for test in some:
            state = await (
                await http.post(f"{url}/v1/tests/demo/sessions", json={"seed": 7, "examinee": test["examinee"]})
            ).json()
            for item, response in zip(test["items"], test["responses"], strict=True):
                assert state["item"]["id"] == item
                state = await (
                    await http.put(
                        f"{url}/v1/sessions/{state['id']}/answers/{state['position']}",
                        json={"item": item, "response": response},
                    )
                ).json()
            assert all(state["result"][name] == test[name] for name in ("theta", "se", "length", "reason", "items"))

    async def drive_all(url):
        async with aiohttp.ClientSession(headers=OPERATOR) as http:
            await asyncio.gather(*(drive(http, url, tests[first::25]) for first in range(25)))

    with Server(tmp_path / "design.toml", "--database", tmp_path / "tests.db", "--workers", 2) as server:
        asyncio.run(drive_all(server.url))
        metrics = httpx.get(f"{server.url}/metrics", headers=OPERATOR, trust_env=False).text
    assert 'stopwise_sessions_total{test="demo"} 1000.0' in metrics


@pytest.mark.skipif(sys.platform != "linux", reason="limits another process's file size, which needs Linux")
def test_no_acknowledged_answer_or_action_is_lost_to_kills_crashes_or_failed_writes(database, request):
    postgres = request.getfixturevalue("postgres") if database.startswith("postgresql") else None
    acknowledged = faults.run(database, kills=2, postgres=postgres)
    assert acknowledged["answer"] > 200 and acknowledged["alert"] > 5
    assert acknowledged.keys() == {"answer", "undo", "alert", "publish", *faults.ACTIONS}


def test_the_demo_links_export_and_audit(tmp_path):
    database, log = tmp_path / "tests.db", tmp_path / "log"
    (tmp_path / "people.csv").write_text("Reference;Extra time;exclude\n=Ann;;T01 | T02\nBob;;\n")
    with Server("--database", database, log=log, key="") as server, httpx.Client(trust_env=False) as http:
        key = re.search(r"keep one\): (\S+)", log.read_text())[1]
        assert http.get(f"{server.url}/v1/tests", headers={"Authorization": f"Bearer {key}"}).json() == ["demo"]
        assert http.get(f"{server.url}/v1/tests", headers={"Authorization": "Bearer"}).status_code == 401
        assert "--port" in run("serve", "--port", server.port, "--database", database, status=1).stderr
        table = run(
            "links", DEMO_DESIGN, "--people", tmp_path / "people.csv", "--url", server.url, "--database", database
        ).stdout
        links = re.findall(r"/take/(\w+)#(\S+)", log.read_text() + table)
        assert len(links) == 3 and "'=Ann" in table
        for id, token in links:
            url, headers = f"{server.url}/v1/sessions/{id}", {"Authorization": f"Bearer {token}"}
            item = http.get(url, headers=headers).json()["item"]["id"]
            assert http.put(f"{url}/answers/1", headers=headers, json={"item": item, "response": 1}).is_success
    assert not (tmp_path / "tests.db-wal").exists(), "the shutdown was not clean"
    assert "3 sessions, 3 answers" in run("export", "--database", database, "--out", tmp_path / "out").stdout
    assert json.loads(run("audit", "--database", database, "--json").stdout) == {
        "tests": 3,
        "answers": 3,
        "faults": [],
        "unchecked": [],
        "outdated": [],
    }
