"""Making links, by the command and over HTTP."""

import io
import os
import shlex
import subprocess
import tempfile

import polars as pl
import pytest
import sqlalchemy as sa

import stopwise as sw
from stopwise.cli import delivery
from stopwise.cli.links import links_command
from stopwise.files.reading import DEMO_DESIGN
from stopwise.server import running
from stopwise.server.operator.file_routes import MOST_LINKS
from stopwise.server.sessions.auditing import audit
from stopwise.server.sessions.links import first_items
from tests.cli.test_commands import STOPWISE, run
from tests.engine.test_solver_limits import BANK, SUMS
from tests.helpers import made_up_bank, made_up_items
from tests.server.conftest import exam, profile
from tests.server.processes import OPERATOR

SURVEY = "https://redcap.example.org/surveys/?s="
PEOPLE = f"""reference,Name,language,Return URL,exclude,extra_time
Ł1,=Łucja,FR,{SURVEY}AAA,Q1|Q2,60
2,"Bo\vReed",,{SURVEY}BBB,,
3,,en,,,
"""


def bilingual(**delivery):
    return exam(languages={"fr": {"title": "Examen"}}, time_limit=600, **delivery)


def post(client, people=None, **parameters):
    content = people.encode() if isinstance(people, str) else people
    return client.post("/v1/tests/exam/links", headers=OPERATOR, params=parameters, content=content)


def stored(client):
    return client.store.page("exam", 0, 100)


def without_secrets(csv):
    table = pl.read_csv(io.BytesIO(csv), infer_schema=False)
    for secret in (*table["url"].str.split("#").list.last(), *table["id"]):
        csv = csv.replace(secret.encode(), b"")
    return csv


def test_each_link_opens_with_its_persons_settings(serve, database):
    client = serve(bilingual(return_url="https://redcap.example.org/done"), database)
    made = post(client, PEOPLE, filename="people.csv", language="fr").json()
    assert [(link["reference"], link["Name"]) for link in made["links"]] == [
        ("Ł1", "=Łucja"),
        ("2", "Bo\vReed"),
        ("3", None),
    ]
    assert [(row.language, row.time_limit, row.exclude) for row in stored(client)] == [
        ("fr", 660, ["Q1", "Q2"]),
        ("fr", 600, []),
        ("en", 600, []),
    ]
    returns = []
    for link in made["links"]:
        url, token = f"/v1/sessions/{link['id']}", {"Authorization": f"Bearer {link['url'].partition('#')[2]}"}
        state = client.get(url, headers=token).json()
        while state["item"]:
            answer = {"item": state["item"]["id"], "response": 1}
            state = client.put(f"{url}/answers/{state['position']}", headers=token, json=answer).json()
        returns.append(state["return_url"])
    assert returns == [f"{SURVEY}AAA", f"{SURVEY}BBB", "https://redcap.example.org/done"]
    found = audit(client.store)
    assert (found.tests, found.faults, found.unchecked) == (3, [], [])


def test_the_route_and_the_command_write_the_same_file(serve, tmp_path, capfdbinary):
    design, sites = bilingual(), ["https://redcap.example.org"]
    design.save(tmp_path / "design.toml")
    (tmp_path / "people.csv").write_text(PEOPLE, encoding="utf-8")
    made = post(serve(design, return_origins=sites, public_url="https://tests.example.org/cat"), PEOPLE).json()
    for out in (tmp_path / "links.csv", None):
        delivery.links(
            design=tmp_path / "design.toml", people=str(tmp_path / "people.csv"), allow_return=sites, out=out,
            url="https://tests.example.org/cat", database=str(tmp_path / "other.db"), live_links="add",
        )  # fmt: skip
    files = (made["csv"].encode(), (tmp_path / "links.csv").read_bytes(), capfdbinary.readouterr().out)
    assert len(set(map(without_secrets, files))) == 1
    assert "Ł1,,https://tests.example.org/cat/take/#,'=Łucja\n".encode() in without_secrets(files[0])


def test_every_bad_row_is_named_and_no_link_is_made(serve, tmp_path):
    people = """reference,exclude,language,return_url
1,,,
2,Q99,,
3,,de,
4,,,https://other.example.org/a
5,,,https://other.example.org/b
6,,,javascript:alert(1)
try,,,
"""
    client = serve(bilingual())
    refused = post(client, people, filename="spring.csv")
    expected = [
        "spring.csv, row 3: exclude names item 'Q99'",
        "spring.csv, row 4: exam is not offered in 'de'",
        "spring.csv, row 5 and 1 more: The return URL's origin is not allowed.",
        "spring.csv, row 7: 'javascript:alert(1)' must be a plain address",
        "spring.csv, row 8: The reference try marks trial sessions.",
    ]
    assert (refused.status_code, stored(client)) == (422, [])
    bilingual().save(tmp_path / "design.toml")
    (tmp_path / "spring.csv").write_text(people)
    with pytest.raises(sw.FileError, match=r"--allow-return https://other\.example\.org") as error:
        delivery.links(
            design=tmp_path / "design.toml", people=str(tmp_path / "spring.csv"), database=str(tmp_path / "new.db")
        )
    assert not (tmp_path / "new.db").exists()
    for message in (refused.json()["detail"], str(error.value)):
        assert all(line.startswith(start) for line, start in zip(message.splitlines(), expected, strict=True))


def test_requests_that_make_no_link(serve):
    client = serve(bilingual())
    too_many = "reference\n" + "\n".join(f"P{number}" for number in range(MOST_LINKS + 1))
    for people, parameters, message in (
        (None, {"count": 0}, "count must be"),
        (None, {"count": MOST_LINKS + 1}, "10,000"),
        (too_many, {}, "at most 10,000"),
        ("reference\nA", {"count": 1}, "not both"),
        (None, {"language": "de"}, "Choose from en, fr"),
        (None, {"filename": "people.csv"}, "people.csv is empty"),
        (f"reference\n{'x' * 1001}", {}, "row 2: a cell is longer"),
    ):
        refused = post(client, people, **parameters)
        assert (refused.status_code, message in refused.json()["detail"]) == (422, True), refused.text
    assert client.post("/v1/tests/exam/links").status_code == 401
    assert client.get("/v1/tests/exam/export/results").status_code == 401
    assert stored(client) == []
    assert [len(post(client, **parameters).json()["links"]) for parameters in ({}, {"count": 3})] == [1, 3]


def test_the_route_refuses_a_design_whose_tokens_cannot_answer(serve):
    unkeyed = sw.read_bank(made_up_items("logistic", 4).with_columns(options=pl.lit("one|two")))
    assert "could mark themselves" in post(serve(sw.Design(unkeyed, name="exam"))).json()["detail"]


def test_no_link_is_shown_or_kept_if_one_cannot_be_stored(serve):
    client = serve(exam())
    with client.store.engine.begin() as connection:
        refusal = "WHEN NEW.reference = 'B' BEGIN SELECT RAISE(FAIL, 'full'); END"
        connection.execute(sa.text(f"CREATE TRIGGER no BEFORE INSERT ON stopwise_sessions {refusal}"))
    assert (post(client, "reference\nA\nB").status_code, stored(client)) == (503, [])


def test_a_question_about_a_column_comes_with_its_answer(serve):
    client, people = serve(exam()), "reference,room,seat\nA,1,2"
    refused = post(client, people, filename="hall.csv", ignore="room").json()
    assert refused["suggested"] == {"ignore": ["room", "seat"]}
    assert "Pass ignore=seat if" in refused["detail"]
    made = post(client, people, filename="hall.csv", **refused["suggested"]).json()
    assert made["notes"] == ["hall.csv: columns not used: room, seat"]


def test_an_upload_is_known_by_its_own_name_and_is_not_kept(serve, tmp_path, monkeypatch):
    client, folder, parquet = serve(exam()), tmp_path / "temporary", io.BytesIO()
    folder.mkdir()
    monkeypatch.setattr(tempfile, "tempdir", str(folder))
    for filename, shown in (("Łódź.xlsx", "Łódź.xlsx"), ("a.parquet", "a.parquet"), ("C:\\lists\\~b.csv", "~b.csv")):
        detail = post(client, b"PK\x03\x04\0\0damaged", filename=filename).json()["detail"]
        assert shown in detail and "temporary" not in detail and "lists" not in detail
    pl.DataFrame({"reference": ["007"]}).write_parquet(parquet)
    assert post(client, parquet.getvalue(), filename="../a.parquet").json()["links"][0]["reference"] == "007"
    assert not [*folder.iterdir(), *tmp_path.glob("*.parquet")]


def test_one_redcap_survey_link_for_many_people_is_pointed_out(serve):
    client = serve(exam(return_url=SURVEY + "NEXT&record={reference}"))
    assert "a public survey link makes a new one" in post(client, "reference\nA\nB").json()["notes"][0]
    assert post(client, f"reference,return_url\nC,{SURVEY}A\nD,{SURVEY}B").json()["notes"] == []


def test_serve_names_what_is_untranslated_and_passes_on_its_proxies(tmp_path, monkeypatch, capsys):
    configs = []
    monkeypatch.setattr(running, "run", lambda config, *_: configs.append(config))
    bilingual().save(tmp_path / "design.toml")
    delivery.serve(
        designs=[tmp_path / "design.toml"], database=str(tmp_path / "tests.db"), port=0, trusted_proxy=["10.0.0.5"]
    )
    printed, gaps = capsys.readouterr().out, bilingual().untranslated()
    assert gaps and all(gap in printed for gap in gaps)
    assert configs[0].trusted_proxies == ["10.0.0.5/32"]


def test_nothing_is_stored_for_wording_that_cannot_be_shown(tmp_path):
    design, database = tmp_path / "design.toml", tmp_path / "tests.db"
    made_up_items("graded", 4).with_columns(text=pl.lit("![A chart](missing.png)")).write_csv(tmp_path / "bank.csv")
    design.write_text('format = 1\n[bank]\nfile = "bank.csv"\n[delivery]\nmarkup = "markdown"\n')
    with pytest.raises(sw.StopwiseError, match=r"missing\.png"):
        delivery.links(design=design, database=str(database))
    with pytest.raises(sw.StopwiseError, match=r"missing\.png"):
        delivery.serve(designs=[design], database=str(database), port=0)
    assert not database.exists()


def with_blueprint(**settings):
    return sw.Design(sw.read_bank(BANK), blueprint=pl.read_csv(SUMS).head(1), **settings)


@pytest.mark.parametrize(
    "design",
    [
        lambda: sw.Design(made_up_bank(), exposure="randomesque(5)"),
        lambda: sw.Design(made_up_bank(), selector="random", pretest=["Q1", "Q2", "Q3"], pretest_count=2, min_items=4),
        lambda: profile().replace(exposure="randomesque(3)"),
        lambda: with_blueprint(exposure="randomesque(3)"),
    ],
    ids=["exposure", "pretest", "traits", "blueprint"],
)
def test_first_items_chosen_together_are_those_of_live_sessions(design):
    design = design()
    together = list(first_items(design, 7, 70))
    assert together == [design.start(7, examinee).next_item.id for examinee in range(70)]
    assert len(set(together)) > 1


@pytest.mark.slow
def test_redirected_output_is_utf8_under_a_windows_code_page(tmp_path):
    def printed(*arguments):
        environment = os.environ | {"PYTHONIOENCODING": "cp1252"}
        return subprocess.check_output([*STOPWISE, *arguments], cwd=tmp_path, env=environment).decode()

    (tmp_path / "people.csv").write_text("reference\nŁ1", encoding="utf-8")
    (tmp_path / "Łódź.csv").write_text("id,a,b,D\nQ1,1,0,1\nQ2,1.2,1,1")
    assert "Ł1" in printed("links", DEMO_DESIGN, "--people", "people.csv")
    assert "Ł1" in printed("export", "--json")
    assert "Łódź" in printed("inspect", "Łódź.csv")


@pytest.mark.slow
def test_the_command_that_serve_suggests_makes_links_in_its_database(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    monkeypatch.delenv("STOPWISE_DATABASE", raising=False)
    monkeypatch.setattr(running, "run", lambda *_: None)
    design = tmp_path / "my exam.toml"
    exam().save(design)
    delivery.serve(designs=[design], port=0, database="my clinic.db")
    suggested = shlex.split(capsys.readouterr().out.split("for examinees with: stopwise")[1])
    assert "new database" not in run(*suggested).stderr
    assert not (tmp_path / "stopwise.db").exists()
    delivery.links(design=design, out=tmp_path / "links.csv")
    assert "stopwise.db is a new database" in capsys.readouterr().err
    assert "secret" not in links_command(design, "http://a", "postgresql://ann:secret@host/tests", [])
