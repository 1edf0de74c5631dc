"""The results that the first release stored, so that an audit can confirm them by the rules of their day."""

import numpy as np

from stopwise.design.design import Design
from stopwise.server.sessions.steps import finite
from stopwise.server.storage.store import Row
from stopwise.session import Session


def wrote(design: Design, result: Row) -> bool:
    return "complete" not in result and design.bank.structure is None


def result_of(design: Design, live: Session, today: Row) -> Row:
    """What it stored for the test that has ended as `live`, with the result `today`.

    It scored a test without answers, decided on an incomplete one, and kept the fallback's standard error when it
    moved the ML estimate of unmixed answers.
    """
    plan, stopping = design._own_arm.plan, design._own_arm.stopping
    theta, se, decision = today["theta"] if live.length else live.theta, live.se, today["decision"]
    if live.length and plan.final_estimator:
        codes = design.bank.items.first_code[live.trace.items.T] + live.trace.responses.T
        se = float(plan.final_estimator.score(codes.astype(np.int32, order="C"))[1][0])
    if live.length and stopping.cuts and not today["complete"]:
        decider = stopping.decider
        levels = stopping.level_of(np.array([theta])) if decider is None else decider.decide(live.trace)
        decision = int(levels[0])
    scores = design.reporting_scale.scores(theta, se)
    numbers = {"theta": theta, "se": finite(se), "score": scores["score"], "score_se": finite(scores["score_se"])}
    unchanged = {name: today[name] for name in ("length", "items", "reason", "responses")}
    return numbers | unchanged | {"decision": decision}
