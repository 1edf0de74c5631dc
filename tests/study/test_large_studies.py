"""Factorial studies and the cluster."""

import json
import os
import signal

import pytest
from distributed import Client, LocalCluster
from polars.testing import assert_frame_equal

import stopwise as sw
from stopwise.simulation import workers
from tests.cli.test_commands import run
from tests.helpers import made_up_bank, made_up_items, simulated_responses

pytestmark = pytest.mark.slow

BANKS = {"one": made_up_bank("graded"), "two": made_up_bank("logistic")}
FACTORS = {
    "estimators": ["eap", "ml"],
    "selectors": ["info", "random"],
    "vary": {"max_items": [12, 14]},
    "replications": 2,
    "examinees": 100,
}
RULES = ["se(0.4)", "items(10)"]


def test_a_factorial_study_is_compare_in_every_cell():
    table = sw.factorial(BANKS, RULES, seed=5, **FACTORS)
    assert table.height == 2**6
    cell = table.filter(bank="two", estimator="ml", selector="random", max_items=14, replication=2)
    expected = sw.compare(
        sw.Design(BANKS["two"], estimator="ml", selector="random", max_items=14), RULES, examinees=100, seed=6
    ).summary
    assert_frame_equal(cell.select(expected.columns), expected)


def test_an_interrupted_study_resumes_and_a_changed_one_does_not(tmp_path):
    blocks = []

    def study(interrupt_after=None, banks=BANKS):
        def progress(done, _):
            blocks.extend([done] * bool(done))
            if len(blocks) == interrupt_after:
                raise KeyboardInterrupt

        blocks.clear()
        return sw.factorial(banks, RULES, checkpoints=tmp_path, progress=progress, **FACTORS)

    with pytest.raises(KeyboardInterrupt):
        study(interrupt_after=11)
    assert_frame_equal(study(), sw.factorial(BANKS, RULES, **FACTORS))
    assert len(blocks) == 32 - 10
    study(banks=BANKS | {"two": made_up_bank("logistic", seed=1)})
    assert len(blocks) == 16


@pytest.fixture(scope="module")
def client():
    with (
        LocalCluster(n_workers=2, threads_per_worker=1, host="127.0.0.1", dashboard_address=None) as cluster,
        Client(cluster) as client,
    ):
        yield client


def test_a_study_file_runs_on_a_cluster(client, tmp_path):
    made_up_items("graded").write_csv(tmp_path / "bank.csv")
    (tmp_path / "study.toml").write_text(
        f'format = 1\nrules = {json.dumps(RULES)}\nestimators = ["eap", "map"]\nexaminees = 600\n'
        '[banks.one]\nfile = "bank.csv"\n[test]\nmax_items = 12'
    )
    printed = json.loads(
        run("factorial", tmp_path / "study.toml", "--scheduler", client.scheduler.address, "--json").stdout
    )
    assert (
        printed["summary"]
        == sw.factorial({"one": BANKS["one"]}, RULES, estimators=["eap", "map"], examinees=600, max_items=12).to_dicts()
    )


def test_tune_and_replicate_give_the_same_on_a_cluster(client):
    options = {"rmse": 0.45, "max_items": 6, "examinees": 600}
    assert_frame_equal(
        sw.tune(BANKS["one"], scheduler=client, **options).frontier,
        sw.tune(BANKS["one"], **options).frontier,
        check_exact=True,
    )
    remote, local = (
        sw.replicate("babcock-weiss-2012", draws=1, examinees=20, **where).cells
        for where in ({"scheduler": client}, {})
    )
    assert_frame_equal(remote, local)


def test_validity_is_the_same_on_a_cluster(client):
    options = {"responses": simulated_responses(BANKS["one"], 50), "withhold": 2}
    remote, local = (sw.compare(BANKS["one"], RULES, **options, **where) for where in ({"scheduler": client}, {}))
    assert_frame_equal(remote.summary, local.summary, check_exact=True)


def test_results_are_identical_even_if_a_worker_is_killed_midway(client, monkeypatch):
    monkeypatch.setattr(workers, "_BLOCKS_PER_REMOTE_TASK", 1)
    victim, done = next(iter(client.run(os.getpid).values())), []

    def progress(count, _):
        done.append(count)
        if len(done) == 3:
            os.kill(victim, signal.SIGKILL)

    rules = ["se(0.3)", lambda trace: trace.theta > 1]
    remote = sw.compare(BANKS["one"], rules, examinees=300_000, scheduler=client, progress=progress)
    assert len(done) > 10 and victim not in client.run(os.getpid).values()
    for name, table in sw.compare(BANKS["one"], rules, examinees=300_000).tables().items():
        assert_frame_equal(remote.tables()[name], table, check_exact=True)
