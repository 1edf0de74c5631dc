"""Made-up banks, and where the test data are."""

import os
from functools import cache
from pathlib import Path

import numpy as np
import polars as pl
import pytest

import stopwise as sw

ROOT = Path(__file__).parent.parent
REFERENCE = ROOT / "tests" / "data" / "reference"
WORKLOADS = ROOT / "benchmarks" / "workloads"
MODELS = ("logistic", "graded", "gpcm", "nominal", "mixed")


def unavailable(reason):
    """Skip a test for want of something outside the repository. In CI, that is a failure."""
    (pytest.fail if os.environ.get("STOPWISE_REQUIRE_ALL") else pytest.skip)(reason)


def outside_file(name):
    folder = os.environ.get("STOPWISE_TEST_DATA")
    if not folder or not (Path(folder) / name).exists():
        (unavailable if folder else pytest.skip)("needs data that cannot be redistributed: set STOPWISE_TEST_DATA")
    return Path(folder) / name


def real(name):
    return outside_file(f"real-data/{name}")


def made_up_items(model, size=40, seed=0, slopes=(0.7, 2.5), negative=0.0):
    random, rows = np.random.default_rng(seed), []
    for index in range(size):
        kind = MODELS[index % 4] if model == "mixed" else model
        slope = random.uniform(*slopes) * (-1 if random.random() < negative else 1)
        steps = random.normal(0, 1) + np.cumsum(random.uniform(0.3, 1, random.integers(2, 5))) - 1.2
        row = {"id": f"Q{index + 1}", "model": kind, "D": 1.0}
        if kind == "logistic":
            row |= {
                "a": slope,
                "b": random.normal(0, 1.3),
                "c": random.choice([0, 0.2, 0.3]),
                "upper": random.choice([1, 1, 0.95]),
            }
        elif kind == "nominal":
            for k in range(1, len(steps) + 1):
                row |= {f"a{k}": slope * random.uniform(-0.3, 1.3), f"c{k}": random.normal()}
        else:
            steps = random.permutation(steps) if kind == "gpcm" else steps[:: int(np.sign(slope))]
            row |= {
                "a": slope / (1.5 if kind == "gpcm" else 1),
                **{f"b{k}": step for k, step in enumerate(steps, start=1)},
            }
        rows.append(row | {"area": "ABC"[index % 3]})
    return pl.DataFrame(rows, infer_schema_length=None)


@cache
def made_up_bank(model="mixed", size=40, seed=0, slopes=(0.7, 2.5), negative=0.0):
    return sw.read_bank(made_up_items(model, size, seed, slopes, negative))


def made_up_depends(ids, seed=0, partners=4):
    """Cells of the column `depends`, each naming some of the items before it."""
    random = np.random.default_rng(seed)
    return [
        " ".join(f"{ids[other]}={random.uniform(-0.15, 0.3):.2f}" for other in random.permutation(place)[:partners])
        for place in range(len(ids))
    ]


@cache
def dependent_bank(model="mixed", size=40, slopes=(0.7, 2.5), negative=0.0):
    items = made_up_items(model, size, slopes=slopes, negative=negative)
    return sw.read_bank(items.with_columns(depends=pl.Series(made_up_depends(items["id"].to_list()))))


def logistic_bank(a, b, c=0.0):
    a, b, c = (values.astype(float) for values in np.broadcast_arrays(a, b, c))
    return sw.read_bank(pl.DataFrame({"a": a, "b": b, "c": c}), D=1)


@cache
def workload(name):
    attributes = WORKLOADS / "bank_3pl_attributes.csv" if name == "3pl" else None
    return sw.read_bank(
        WORKLOADS / f"bank_{name}.csv", D=1, model="graded" if name == "grm" else None, attributes=attributes
    )


def simulated_responses(bank, people, seed=0, thetas=None):
    random = np.random.default_rng(seed)
    thetas = random.normal(size=people) if thetas is None else thetas
    cumulative = bank.probabilities(thetas).cumsum(axis=2)
    return (random.random((people, len(bank), 1)) > cumulative[:, :, :-1]).sum(axis=2).astype(float)


def as_row(bank, items, responses):
    row = np.full(len(bank), np.nan)
    row[items] = responses
    return row


def take(session, answer):
    """Finish a test, with `answer(item)` giving each category."""
    while (item := session.next_item) is not None:
        session.answer(item.id, answer(item))
    return session.result


def replay(design, test, seed, previous=None):
    """Give a live session the answers in a row of `study.tests`."""
    answers = dict(zip(test["items"], test["responses"], strict=True))
    return take(design.start(seed, test["examinee"], previous=previous), lambda item: answers.get(item.id, 0))
