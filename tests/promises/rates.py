"""The rates that the manual promises, measured for one combination of features."""

import os
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import polars as pl

import stopwise as sw
from stopwise.simulation.cohorts import Simulated
from tests.area_profiles import shares_of_verdicts
from tests.helpers import simulated_responses
from tests.promises.features import CAP, TRAITS, cases
from tests.visit_series import verdicts

ALPHA, RISK, MISSED, MOST_ERRORS = 0.05, 0.05, 0.05, 3.5
SIZE = float(os.environ.get("STOPWISE_SWEEP_SIZE", 1))
_VARIED = ("model", "estimator", "selector", "rule", "traits", "reversed", "skips", "constraints")
# Few of those rows have a rule that promises a risk, so it also meets every model with every kind of traits.
_CURTAILED = [replace(case, rule="curtail") for case in cases("model", "traits")]
CASES = [case for case in dict.fromkeys([*cases(*_VARIED), *_CURTAILED]) if not case.refusal]


class Rate(NamedTuple):
    promise: str
    found: float
    most: float
    error: float

    @property
    def errors_over(self):
        return (self.found - self.most) / self.error


def among(promise, found, most, people):
    """The Monte Carlo error is that of a rate which just keeps the promise."""
    return Rate(promise, float(found), most, np.sqrt(most * (1 - most) / people))


def rates_of(case, size=SIZE):
    costly = "curtail(" in case.own_rule or case.rule == "ellipse" or case.constraints == "blueprint"
    people = round(size * (1_000 if costly else 4_000))
    rates = list(_of_first_visits(case, people))
    if case.skips == "no":
        rates += [*_of_follow_ups(case, people), *_from_the_baseline(case, people), _of_areas(case, people // 2)]
    return rates


def _of_first_visits(case, people):
    """Skips that count as wrong are no part of the model, and promise nothing."""
    design, random = case.design, np.random.default_rng(people)
    if case.skips == "missing":
        covariance = design.bank.structure.covariance if design.bank.structure else np.eye(1)
        thetas = random.multivariate_normal(np.zeros(len(covariance)), covariance, people)
        answers = simulated_responses(design.bank, people, 1, thetas if design.bank.structure else thetas[:, 0])
        answers[random.random(answers.shape) < 0.1] = np.nan
        study = sw.compare(design, responses=answers, first_category=0, check_fit=False, keep_tests=True)
        missed = _missed_in_replays(design, study.tests, thetas)
    else:
        study = sw.compare(design, examinees=people)
        missed = 1 - study.by_trait["coverage"]
    for rate in missed:
        yield among("intervals that miss", rate, MISSED, people)
    row = study.summary.row(0, named=True)
    if case.rule in ("curtail", "ellipse") and row["false_alarms"]:
        # Scores of one person go together, so the study's own error says how many they count for.
        stopped = row["false_alarms"] * (1 - row["false_alarms"]) / max(row["false_alarms_error"], 1e-9) ** 2
        yield among("false alarms", row["false_alarms"], RISK, max(stopped, 1))
    if case.constraints == "cap" and case.skips != "missing":
        yield among("exposure", study.overlap["max_exposure"][0], CAP, people)


def _missed_in_replays(design, tests, thetas):
    """A study of recorded answers knows no true values, so the answers that each test took are scored."""
    given = tests["examinee", "items", "responses"].explode("items", "responses").drop_nulls()
    answers = np.full((len(thetas), len(design.bank)), np.nan)
    answers[given["examinee"], design.bank.indexes(given["items"])] = given["responses"]
    scores = sw.score(design, answers, first_category=0, check_fit=False, person_fit=False)
    if design.overall:
        thetas = np.column_stack([thetas, thetas @ list(design.overall.values())])
    lower, upper = (scores[end].to_numpy().reshape(thetas.shape) for end in ("lower", "upper"))
    return ((thetas < lower) | (thetas > upper)).mean(axis=0)


def _of_follow_ups(case, people):
    """With several traits, one falls far and the others stay."""
    design = case.design
    for change in [0] if case.traits == "one" else [0, {TRAITS[0]: -1.5}]:
        by_trait = sw.compare(design, change=change, examinees=people).by_trait
        for found in by_trait.filter(pl.col("power").is_null())["false_findings"]:
            yield among("false findings", found, ALPHA, people)


def _from_the_baseline(case, people):
    """People are back where they began, after a step that can end the last test early."""
    design = case.design
    thetas = Simulated(design.bank, design.population, people, 0).group(0, people).reference
    for found in verdicts(design, [thetas, thetas + 0.7, thetas])[1]:
        yield among("false findings from the baseline", np.mean(found != 0), ALPHA, people)


def _of_areas(case, people):
    """People are exactly at the cut, where both verdicts are wrong."""
    cuts = {} if case.design.cuts_in_force else {"cuts": 0.3}
    design = case.design.replace(delivery=replace(case.design.delivery, areas=["area"]), **cuts)
    found = shares_of_verdicts(design, "A", 0, 0, people)
    return among("areas called wrongly", found["below"] + found["above"], ALPHA, people)
