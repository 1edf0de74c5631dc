"""What a live test ends with.

List `result`: A live test's result has these fields, in Python, over HTTP and in exports.
    theta, se: The estimate and its standard error. A test without answers has none, and no score.
    score, score_se, score_lower, score_upper: The same on the reporting scale, with its 95% interval. That is 1.96 SE
        to each side or, under MAP, ML and WLE, more where that would cover too seldom.
    scale: That scale's name: `theta`, `T-score`, or its mean and SD.
    length, items: How many scored items were answered, and their ids in order.
    reason: What ended the test.
    complete: False if time or skips ended the test, or it ended short of `min_items` or its blueprint.
    repeated: At a retake that avoids earlier items, how many it had to repeat all the same.
    forfeited: Under `rest_wrong`, how many of the last `items` count as wrong because the time was up.
    alerts: The names of the alerts that it raised.
    always: The answer to each `always` item by id, or None if it has none. An export has columns such as
        `always.SAFE1`, and writes `unanswered`.
    decision: With cuts, how many of them the examinee is placed above. An incomplete test has none.
    side: The decision's name, if the design names its `sides`.
    score_disagrees: Whether the score lies across a cut from the decision, as it can under `sprt`.
    change, change_se: At a follow-up, theta less the earlier theta, and the root of the two variances' sum.
    score_change, score_change_se: The same on the reporting scale.
    changed: 1 for a reliable rise, -1 for a reliable fall, and otherwise 0. An incomplete test has none.

List `reason`: A test's `reason` is the text of the first part of its rule that held, or one of these.
    max_items: No part held in time.
    bank_exhausted: No eligible item was left.
    blueprint_complete: The blueprint is met, and has room for no further item.
    time_limit: A live test ran out of time. It is incomplete, unless `on_time_out` is `"rest_wrong"`.
    too_many_skips: A live test had `max_items` skips, a limit that keeps skipping from showing the whole bank. It is
        incomplete.
"""

from dataclasses import dataclass, field
from typing import NamedTuple

from stopwise.scale import THETA


class Answer(NamedTuple):
    """An answer or a skip, with enough about its item to score it again after the bank has been edited.

    Attributes:
        category: None for a skip that counted as missing.
        chosen: The place of the option, if it is known.
        options: The labels of all, which are blank if the bank has none.
    """

    item: str
    category: int | None
    skipped: bool = False
    chosen: int | None = None
    options: tuple[str, ...] = ()


@dataclass(frozen=True, kw_only=True)
class TraitResult:
    """One trait's part of a result. It has no score if no answered item has a slope on it.

    Attributes:
        length: How many of the answered items count toward it.
        reason: What closed it or, if it was still open, what ended the test.
    """

    length: int
    reason: str
    theta: float | None = None
    se: float | None = None
    score: float | None = None
    score_se: float | None = None
    score_lower: float | None = None
    score_upper: float | None = None
    decision: int | None = None
    score_disagrees: bool = False
    side: str | None = None
    change: float | None = None
    change_se: float | None = None
    changed: int | None = None
    score_change: float | None = None
    score_change_se: float | None = None


@dataclass(frozen=True, kw_only=True)
class Result(TraitResult):
    """A test that has ended. One without answers has no theta, standard error or score.

    Attributes:
        length: How many scored items were answered.
        items: Their ids, in order.
        reason: The text of the rule that ended the test, or the limit that did.
        score: Theta on the design's reporting scale, which `scale` names.
        score_lower: With `score_upper`, its 95% interval.
        decision: With cuts, how many of them the examinee was placed above. An incomplete test has none.
        complete: False if time or skips ended the test, or it fell short of its minimum or its blueprint.
        score_disagrees: Whether the score lies on the other side of a cut from the decision, as it can under `sprt`.
        traits: In a bank of several traits, each measured one by name. If several are measured, the whole test's
            theta, score, decision and change are those of the design's `overall` score, and otherwise None.
        side: The decision's name, if the design names the `sides` of its cuts.
        change: At a follow-up, theta less the earlier theta. `score_change` is the same on the reporting scale.
        changed: 1 for a reliable rise, -1 for a reliable fall, and otherwise 0. An incomplete test has None.
        repeated: At a retake, how many of the items that were `seen` it had to repeat.
        forfeited: How many of the last `items` count as wrong because the time was up, if any do.
        answers: What a follow-up needs to score this test again.
    """

    items: list[str]
    responses: list[int]
    complete: bool = True
    repeated: int | None = None
    forfeited: int | None = None
    alerts: list[str] = field(default_factory=list)
    always: dict[str, str | None] = field(default_factory=dict)
    scale: str = str(THETA)
    traits: dict[str, TraitResult] = field(default_factory=dict)
    answers: list[Answer] = field(default_factory=list, repr=False, compare=False)
