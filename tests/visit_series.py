"""Simulated people at several visits, each of which starts from the one before, as live visits do."""

from dataclasses import replace

import numpy as np

from stopwise.engine.histories import Scores
from stopwise.engine.randomness import examinee_keys
from stopwise.previous import changes_since
from stopwise.simulation.cohorts import Simulated
from stopwise.simulation.run import administer


def verdicts(design, thetas_by_visit, baseline_design=None, seed=0):
    """For each later visit against the last, and for the final one against the baseline. Each has a row per score."""
    people = np.arange(len(thetas_by_visit[0]))
    cohort, scores, from_the_last = Simulated(design.bank, design.population, len(people), seed), [], []
    for number, thetas in enumerate(thetas_by_visit):
        arm = (design if number else baseline_design or design)._own_arm
        group = cohort.sitting(people, examinee_keys(100 * seed + number, people), thetas)
        (monitor,) = administer(arm.plan, [arm.stopping], replace(group, previous=scores[-1] if number else None))
        scores.append(Scores(*monitor.scores()))
        if number:
            from_the_last.append(np.array([outcome.change.reliable for outcome in monitor.outcomes]))
    changes = changes_since(scores[0], scores[-1], arm.plan, arm.stopping)
    return from_the_last, np.array([change.reliable for change in changes])
