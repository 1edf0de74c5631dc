"""The default lengths of exams and questionnaires. All parameters are made up."""

import numpy as np
import polars as pl
import pytest

import stopwise as sw
from stopwise.design.snapshot import from_snapshot, snapshot


def items(right_or_wrong, size=80):
    b = np.linspace(-2, 2, size)
    steps = [None if place % (size // 2) < right_or_wrong // 2 else b[place] + 1 for place in range(size)]
    columns = {"id": [f"Q{n}" for n in range(size)], "model": "gpcm", "a": 1.2, "b1": b}
    return pl.DataFrame(columns | {"b2": pl.Series(steps, dtype=pl.Float64)})


def bank(right_or_wrong, traits=False):
    if not traits:
        return sw.read_bank(items(right_or_wrong), D=1)
    table = items(right_or_wrong).with_columns(part=pl.Series(["x"] * 40 + ["y"] * 40))
    return sw.read_bank(table, D=1, traits="part", correlations=np.eye(2))


def limits(design):
    measured = design._own_arm.plan.measured
    return (measured.fewest[0], measured.most[0]) if measured else design.min_items


@pytest.mark.parametrize(
    ("right_or_wrong", "fewest", "most"), [(80, 10, 30), (76, 10, 30), (40, 10, 30), (38, 4, 12), (0, 4, 12)]
)
def test_a_bank_is_an_exam_if_at_least_half_of_its_items_are_right_or_wrong(right_or_wrong, fewest, most):
    assert limits(sw.Design(bank(right_or_wrong), stop="se(0.5)")) == fewest
    assert limits(sw.Design(bank(right_or_wrong, traits=True), stop="se(0.5)", cuts=0)) == (fewest, most)


@pytest.mark.parametrize("traits", [False, True])
@pytest.mark.parametrize(("right_or_wrong", "kind"), [(76, None), (76, "questionnaire"), (4, None), (4, "exam")])
def test_files_and_snapshots_keep_the_lengths(right_or_wrong, kind, traits, tmp_path):
    design = sw.Design(bank(right_or_wrong, traits), stop="se(0.5)", cuts=0, mixed_bank=kind)
    design.save(tmp_path / "design.toml")
    stored = sw.Design.assemble(*from_snapshot(snapshot(design)))
    assert limits(sw.Design.load(tmp_path / "design.toml")) == limits(stored) == limits(design)


def test_a_trait_without_limits_of_its_own_keeps_its_lengths_in_a_snapshot():
    design = sw.Design(bank(76, traits=True), stop="se(0.5)", cuts=0, items_per_trait={"y": (2, 5)})
    assert limits(sw.Design.assemble(*from_snapshot(snapshot(design)))) == (10, 30)


@pytest.mark.parametrize(("traits", "before", "now"), [(False, 4, 10), (True, (4, 12), (10, 30))])
def test_format_1_keeps_a_questionnaires_lengths_also_when_saved_as_format_2(traits, before, now, tmp_path):
    path, design = tmp_path / "design.toml", sw.Design(bank(76, traits), stop="se(0.5)", cuts=0)
    design.save(path)
    assert limits(sw.Design.load(path)) == now and "mixed_bank" not in path.read_text()
    path.write_text(path.read_text().replace("format = 2", "format = 1"))
    stored = sw.Design.assemble(*from_snapshot(snapshot(design).replace('"format":2', '"format":1')))
    loaded = sw.Design.load(path)
    assert limits(loaded) == limits(stored) == before
    assert limits(loaded.replace(bank=bank(80, traits))) == now
    loaded.save(path)
    assert path.read_text().startswith("format = 2") and limits(sw.Design.load(path)) == before
