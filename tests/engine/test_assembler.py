"""The search for shadow tests, against SciPy's integer solver. Every bank but `reading` is made up."""

import numpy as np
import polars as pl
import pytest
from scipy.optimize import Bounds, LinearConstraint, milp

import stopwise as sw
from stopwise.engine.constraints.blueprint import basis, solver
from stopwise.engine.constraints.blueprint.branching import Problems
from stopwise.engine.constraints.blueprint.requirements import Requirement
from tests.engine.test_blueprints import W4, pool
from tests.helpers import made_up_items, workload


def dense(requirements, columns):
    weights = np.zeros((len(requirements), columns))
    for place, row in enumerate(requirements):
        weights[place, row.columns] = row.weights
    return LinearConstraint(weights, [row.low for row in requirements], [row.high for row in requirements])


def rows_of(blueprint):
    return dense(blueprint.rows + blueprint._limits + blueprint._links, blueprint.columns)


def check(rows, problem, chosen, found):
    bounds = Bounds(problem.required, problem.allowed)
    best = milp(-problem.values, constraints=rows, integrality=1, bounds=bounds, options={"mip_rel_gap": 1e-6})
    assert found == (best.status == 0)
    if found:
        assert np.min(rows.residual(chosen)) > -1e-6
        assert (problem.required <= chosen).all() and (chosen <= problem.allowed).all()
        worth, given = problem.values[chosen].sum(), problem.values[problem.required].sum()
        assert worth >= -0.99 * best.fun - 1e-8
        assert worth - given >= 0.98 * (-best.fun - given) - 1e-8


def random_requirements(random, size):
    """Overlapping counts, enemies, pairs that go together, a sum and a mean. Some cannot all be met."""
    length = random.integers(4, 10)
    everything = np.arange(size)
    rows = [Requirement("", everything, np.ones(size), length - random.integers(3), length)]
    for _ in range(random.integers(6)):
        group, least = random.choice(size, random.integers(3, size // 2), replace=False), random.integers(3)
        rows.append(Requirement("", group, np.ones(len(group)), least, least + random.integers(3)))
    for _ in range(random.integers(8)):
        weights, most = ([1.0, 1.0], 1) if random.random() < 0.7 else ([1.0, -1.0], 0)
        rows.append(Requirement("", random.choice(size, 2, replace=False), np.array(weights), 0, most))
    seconds = random.integers(30, 120, size).astype(float)
    rows.append(Requirement("", everything, seconds, random.choice([-np.inf, 62 * length]), 65 * length))
    rows.append(Requirement("", everything, random.normal(size=size), 0, np.inf))
    return rows


@pytest.mark.parametrize("most_working_rows", [3, 100])
def test_random_blueprints_get_nearly_the_best_test_or_rightly_none(most_working_rows, monkeypatch):
    monkeypatch.setattr(basis, "_MOST_WORKING_ROWS", most_working_rows)
    random, size, outcomes = np.random.default_rng(most_working_rows), 30, set()
    for _ in range(40 if most_working_rows > 3 else 8):
        requirements = random_requirements(random, size)
        assembler = solver.Assembler(basis.matrix_of(requirements, size, size, (1, size)), np.zeros(size, bool))
        assemblies, values = assembler.empty(1), random.random(size)
        required, allowed = np.zeros(size, bool), np.ones(size, bool)
        for _ in range(3):
            # Rounding makes many values equal.
            values = np.round(values * random.uniform(0.7, 1.3, size), random.choice([1, 6])) + 1e-6
            problem = Problems(values, required.copy(), allowed.copy())
            assembler.improve(problem.of(None), np.array([0]), assemblies)
            check(dense(requirements, size), problem, assemblies.chosen[0], assemblies.found[0])
            outcomes.add(bool(assemblies.found[0]))
            given, skipped = random.choice(size, 2)
            required[given] = allowed[given]
            allowed[skipped] = required[skipped]
    assert outcomes == {True, False}


def random_passages(random):
    """Some items stand alone, some passages are too short to use, and some rows call for a poor passage."""
    passages = random.permutation([f"P{each}" for each in random.integers(12, size=55)] + [None] * 5)
    items = made_up_items("graded", 60).with_columns(passage=pl.Series(passages.tolist()))
    fewest = int(random.integers(1, 4))
    rows = [
        ("Number", "Item", None, 12, 12),
        ("Number", "Item", "area", 2, 6),
        ("Number", "Item", "Per Passage", fewest, fewest + int(random.integers(1, 3))),
        ("Number", "Passage", None, 3, 4),
        ("Include", "Passage", f"passage == '{next(filter(None, passages))}'", None, None),
    ]
    kept = rows[:2] + [row for row in rows[2:] if random.random() < 0.7]
    table = pl.DataFrame(kept, schema=["TYPE", "WHAT", "CONDITION", "LB", "UB"], orient="row")
    return sw.Design(sw.read_bank(items), blueprint=table)._own_arm.plan.blueprint


@pytest.mark.slow
def test_passages_that_wait_outside_the_relaxation_cost_no_better_test(monkeypatch):
    monkeypatch.setattr(solver, "solve_in_integers", None)  # Our own search must do.
    random, outcomes = np.random.default_rng(1), set()
    for _ in range(25):
        blueprint = random_passages(random)
        assembler, is_item = blueprint.assembler(), np.arange(blueprint.columns) < blueprint.size
        assemblies, required = assembler.empty(1), np.zeros_like(is_item)
        for share_closed in (0, 0.3, 0.3, 0.6, 0.7):
            allowed = required | ~is_item | (random.random(len(is_item)) >= share_closed)
            problem = Problems(is_item * random.random(len(is_item)) ** 3, required.copy(), allowed)
            assembler.improve(problem.of(None), np.array([0]), assemblies)
            check(rows_of(blueprint), problem, assemblies.chosen[0], assemblies.found[0])
            outcomes.add(bool(assemblies.found[0]))
            required[random.integers(blueprint.size)] = random.random() < 0.5
    assert outcomes == {True, False}


@pytest.mark.parametrize("name", ["W4", "reading"])
def test_each_shadow_test_of_a_study_is_within_one_percent_of_the_optimum(name, monkeypatch):
    solved, improve = [], solver.Assembler.improve

    def recording(self, problems, rows, assemblies):
        improve(self, problems, rows, assemblies)
        solved.append((problems.of(0), assemblies.chosen[rows[0]].copy(), assemblies.found[rows[0]]))

    monkeypatch.setattr(solver.Assembler, "improve", recording)
    monkeypatch.setattr(solver, "solve_in_integers", None)  # Our own search must do.
    bank, _, table = (workload("3pl"), None, W4) if name == "W4" else pool(name)
    design = sw.Design(bank, blueprint=table)
    sw.compare(design, examinees=1, threads=1)
    blueprint = design._own_arm.plan.blueprint
    assert len(solved) >= 30
    for each in solved[1::3]:
        check(rows_of(blueprint), *each)


def test_a_test_does_not_depend_on_who_else_is_in_the_study():
    table = pl.read_csv(W4)
    design = sw.Design(workload("3pl"), blueprint=table, exposure="randomesque(2)")
    many, few = (sw.compare(design, examinees=n, threads=t, keep_tests=True).tests for n, t in ((300, 2), (40, 1)))
    assert many["items"][:40].equals(few["items"])
