"""A factorial study reuses only the cells that are provably the same."""

import numpy as np

import stopwise as sw
from stopwise.engine.selectors.registry import SELECTORS


def run(folder, rule, **options):
    said = []
    table = sw.factorial(sw.demo_bank(), [rule], examinees=50, checkpoints=folder, notify=said.append, **options)
    return table, said[0]


def test_it_says_how_many_cells_were_reused(tmp_path):
    first, said = run(tmp_path, "se(0.3)")
    assert said.startswith("0 of 1 cells reused")
    more, said = run(tmp_path, "se(0.3)", replications=2)
    assert said.startswith("1 of 2 cells reused") and more.head(1).equals(first)


def test_a_users_rule_is_run_again_because_what_it_reads_may_have_changed(tmp_path):
    table = np.array([5])

    def rule(trace):
        return trace.length >= table[0]

    assert run(tmp_path, rule)[0]["mean_length"][0] == 5
    table[0] = 9
    changed, said = run(tmp_path, rule)
    assert changed["mean_length"][0] == 9 and "always run" in said


def test_a_changed_selector_is_run_again(tmp_path, monkeypatch):
    informed = run(tmp_path, "items(5)")[0]
    monkeypatch.setitem(SELECTORS, "info", SELECTORS["random"])
    assert run(tmp_path, "items(5)")[0]["rmse"][0] > informed["rmse"][0]
