"""The columns of a study's summary. Each is one `Metric`, which tallies, tables, plots and reports all read.

List `metrics`: Every study has these.
    mean_length, sd_length: The mean and SD of the number of items, with all `always` items but no pretest items.
    bias, rmse: The mean error and the root mean squared error, against the true theta.
    coverage: The share of 95% intervals that hold the true theta.
    mean_se: The mean standard error.
    reliability: 1 - RMSE² / the variance of true theta. For real people, 1 - the mean squared SE / the estimated
        variance of theta.
    rmsd_full_bank: For real people, the root mean squared distance from their score on all their answers.
    incomplete: The share whose answers ran out before `min_items` or the blueprint was met.

List `metrics`: These need a `target`, which by default is the first SE that a rule names.
    reached_target: The share who ended at or below the target.
    unreachable: The share who would not reach it at any item from `min_items` to `max_items`.
    wrongly_stopped: Of those who would have reached it, the share stopped before they did.
    false_alarms: Of those stopped short of it before `max_items`, the share who would have reached it.
    saved_on_unreachable: For the unreachable, the share of `max_items` that they were spared.

List `metrics`: These need a cut.
    passed: The share placed above the lowest cut.
    accuracy: The share of decisions that give the true level.
    false_pass, false_fail: The shares of all examinees who are placed too high, and too low.
    consistency, kappa: The agreement between two independent sittings, and Cohen's kappa for it.
    agreement_full_bank: For real people, the share of decisions that match the one from all their answers.
    score_disagrees: The share whose score lies across a cut from their decision.
    se_at_cut: The mean SE of the examinees whose true theta, or full-bank score, is within 0.25 of a cut.

List `metrics`: These need one cut, with `responses`, `sides` or `screens_for`. Each has Wilson's 95% interval in
        columns that end in `_lower` and `_upper`. For several, see the table `screening`.
    sensitivity, specificity: The share of cases, and of the others, who are placed correctly.
    ppv, npv: The share of positive decisions, and of negative ones, that are right.

List `metrics`: These need `responses`. The full-bank score is the score on all of a person's answers.
    mean_theta, mean_full_bank_theta: The mean of the test's scores, and of the full-bank scores.
    difference_full_bank: The mean of the test's score minus the full-bank score.
    agreement_lower, agreement_upper: That difference, minus and plus 1.96 of its SDs.
    correlation_full_bank: The correlation of the two scores.
    at_floor, at_ceiling: The share who gave every item the answer that scores lowest, or highest.

List `metrics`: These need `change`, and describe the second visit.
    changed_up, changed_down: The shares with a reliable rise, and with a reliable fall.
    power: Of those who truly changed, the share with a reliable change in that direction.
    false_findings: The share with a reliable change that did not happen, or in the wrong direction. For the rate among
        unchanged people, use a change of 0.
    change_bias, change_rmse: The error of the measured change against the true one.
"""

from collections.abc import Callable
from dataclasses import dataclass
from operator import attrgetter
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from stopwise._kernels import Floats, Mask
from stopwise.rules.monitor import NO_DECISION
from stopwise.scale import Unit
from stopwise.simulation.metrics import agreement, kappa, over_traits, screening
from stopwise.simulation.metrics.moments import Estimate, mean_and_error, with_total
from stopwise.simulation.metrics.outcomes import Outcomes
from stopwise.simulation.workers import Sums

_simulated = attrgetter("simulated")
_scored = attrgetter("scored")
_followed_up = attrgetter("followed_up")
_complete = attrgetter("complete")


def _mean(sums: Sums, name: str) -> Estimate | None:
    return mean_and_error(with_total(sums[name])) if name in sums else None


@dataclass(frozen=True)
class Metric:
    """By default, the mean of `value` over the examinees who are `among` those that it concerns.

    Attributes:
        topic: Which of a report's tables shows it. It needs a target for `target`, cuts for `decisions` and
            `screening`, recorded answers for `agreement`, and two visits for `change`.
        value: A number or a boolean for each examinee.
        needs: Whether the study has whatever else the value takes.
        finish: From the summed values to the column.
        share: Whether it is shown as a percentage.
        unit: Whether it is a place on the theta scale or a distance along it, and so has a value on another scale.
    """

    name: str
    label: str
    topic: Literal["overall", "target", "decisions", "screening", "agreement", "change"] | None
    value: Callable[[Outcomes], NDArray[Any]] | None = None
    among: Callable[[Outcomes], Mask] | None = None
    needs: Callable[[Outcomes], bool] = lambda _: True
    finish: Callable[[Sums, str], Estimate | None] = _mean
    share: bool = False
    decimals: int = 3
    unit: Unit | None = None

    def applies(self, tests: Outcomes) -> bool:
        return self.topic not in tests.lacking and self.needs(tests)

    def included(self, tests: Outcomes) -> Mask:
        return self.among(tests) if self.among else np.ones(len(tests.length), np.bool_)


def _root_mean(sums: Sums, name: str) -> Estimate | None:
    if (found := _mean(sums, name)) is None:
        return None
    root = np.sqrt(found[0])
    return root, found[1] / np.maximum(2 * root, 1e-12)


@np.errstate(invalid="ignore", divide="ignore")
def _length(sums: Sums, name: str) -> Estimate:
    counts = with_total(sums["lengths"])
    size, lengths = counts.sum(axis=1), np.arange(counts.shape[1])
    mean = (counts * lengths).sum(axis=1) / size
    second, fourth = ((counts * (lengths - mean[:, None]) ** power).sum(axis=1) / size for power in (2, 4))
    sd = np.sqrt(second * size / np.maximum(size - 1, 1))
    sd_error = np.sqrt(np.maximum(fourth - second**2, 0) / size) / np.maximum(2 * sd, 1e-12)
    return (mean, sd / np.sqrt(size)) if name == "mean_length" else (sd, sd_error)


def _reliability(sums: Sums, name: str) -> Estimate | None:
    """From the sums of the true values: 1 - RMSE^2 / their variance."""
    if (found := _root_mean(sums, "rmse")) is None:
        return agreement.empirical_reliability(sums)
    (rmse, error), overall = found, with_total(sums[name])[-1]
    variance = mean_and_error(overall)[1] ** 2 * max(overall[0] - 1, 1)
    if variance <= 1e-4:
        return None
    # The sample's variance has an error too, taken to be that of a normal population.
    relative_error = np.hypot(2 * error / np.maximum(rmse, 1e-12), np.sqrt(2 / overall[0]))
    return 1 - rmse**2 / variance, rmse**2 / variance * relative_error


def _kappa(sums: Sums, name: str) -> Estimate | None:
    return kappa.of_tables(with_total(sums["sittings"])) if "sittings" in sums else None


def _recorded(tests: Outcomes) -> bool:
    return not tests.simulated


def _adaptive(tests: Outcomes) -> bool:
    return not tests.monitor.block.plan.fixed_form


# fmt: off
_METRICS = (
    Metric("mean_length", "mean length", "overall", finish=_length, decimals=1),
    Metric("sd_length", "SD", "overall", finish=_length, decimals=1),
    Metric("bias", "bias", "overall", lambda t: t.error, needs=_simulated, unit="distance"),
    Metric("rmse", "RMSE", "overall",
           lambda t: t.error * t.error, needs=_simulated, finish=_root_mean, unit="distance"),
    Metric("coverage", "coverage", "overall", lambda t: t.covered, needs=_simulated, share=True),
    Metric("reached_target", "reached target", "target", lambda t: np.less_equal(t.se, t.target or 0), share=True),
    Metric("wrongly_stopped", "wrongly stopped", "target",
           lambda t: t.on_target.too_soon, lambda t: t.on_target.reachable, _adaptive, share=True),
    Metric("false_alarms", "false alarms", "target",
           lambda t: t.on_target.too_soon, lambda t: t.on_target.stopped_short, _adaptive, share=True),
    Metric("saved_on_unreachable", "saved on unreachable", "target",
           lambda t: t.on_target.saved, lambda t: ~t.on_target.reachable, _adaptive, share=True),
    Metric("unreachable", "unreachable", "target", lambda t: ~t.on_target.reachable, needs=_adaptive, share=True),
    Metric("rmsd_full_bank", "RMSD full bank", "overall",
           lambda t: t.error * t.error, _scored, _recorded, _root_mean, unit="distance"),
    Metric("mean_se", "mean SE", "overall", lambda t: t.se, lambda t: np.isfinite(t.se), unit="distance"),
    Metric("reliability", "reliability", None, lambda t: t.reference, needs=_simulated, finish=_reliability),
    Metric("incomplete", "incomplete", None, lambda t: ~t.complete, share=True),
    Metric("passed", "passed", "decisions", lambda t: t.level > 0, share=True),
    Metric("accuracy", "accuracy", "decisions", lambda t: t.level == t.deserved, _complete, _simulated, share=True),
    Metric("consistency", "consistency", "decisions", lambda t: t.level == t.second_level,
           lambda t: t.complete & (t.second_level != NO_DECISION), lambda t: t.second_level is not None, share=True),
    Metric("kappa", "kappa", "decisions", finish=_kappa),
    Metric("false_pass", "false pass", "decisions", lambda t: t.level > t.deserved, needs=_simulated, share=True),
    Metric("false_fail", "false fail", "decisions",
           lambda t: t.complete & (t.level < t.deserved), needs=_simulated, share=True),
    Metric("agreement_full_bank", "agrees with full bank", "decisions",
           lambda t: t.level == t.deserved, _complete, _recorded, share=True),
    Metric("score_disagrees", "score disagrees", "decisions",
           lambda t: t.stopping.disagrees(t.theta, t.level), share=True),
    Metric("se_at_cut", "SE at the cut", "decisions",
           lambda t: t.se, lambda t: np.logical_or.reduce(t.near_cuts), unit="distance"),
    Metric("sensitivity", "sensitivity", "screening", share=True),
    Metric("specificity", "specificity", "screening", share=True),
    Metric("ppv", "PPV", "screening", share=True),
    Metric("npv", "NPV", "screening", share=True),
    Metric("mean_theta", "mean score", "agreement", lambda t: t.theta, _scored, unit="place"),
    Metric("mean_full_bank_theta", "mean full bank", "agreement", lambda t: t.reference, _scored, unit="place"),
    Metric("difference_full_bank", "mean difference", "agreement", lambda t: t.error, _scored, unit="distance"),
    Metric("agreement_lower", "lower limit", "agreement", finish=agreement.limit_of_agreement, unit="distance"),
    Metric("agreement_upper", "upper limit", "agreement", finish=agreement.limit_of_agreement, unit="distance"),
    Metric("correlation_full_bank", "correlation", "agreement", finish=agreement.correlation),
    Metric("at_floor", "at floor", "agreement", lambda t: t.extreme < 0, _scored, share=True),
    Metric("at_ceiling", "at ceiling", "agreement", lambda t: t.extreme > 0, _scored, share=True),
    Metric("changed_up", "changed up", "change", lambda t: t.since_first_visit.reliable > 0, _followed_up, share=True),
    Metric("changed_down", "changed down", "change",
           lambda t: t.since_first_visit.reliable < 0, _followed_up, share=True),
    Metric("power", "power", "change", lambda t: t.since_first_visit.reliable == np.sign(t.true_change),
           lambda t: t.followed_up & (t.true_change != 0), share=True),
    Metric("false_findings", "false findings", "change",
           lambda t: (t.since_first_visit.reliable != 0) & (t.since_first_visit.reliable != np.sign(t.true_change)),
           _followed_up, share=True),
    Metric("change_bias", "bias of change", "change", lambda t: t.change_error, _followed_up, unit="distance"),
    Metric("change_rmse", "RMSE of change", "change",
           lambda t: t.change_error**2, _followed_up, finish=_root_mean, unit="distance"),
)
INGREDIENTS = (
    Metric("squared_se", "", "agreement", lambda t: t.se**2, lambda t: t.scored & np.isfinite(t.se)),
    Metric("lost_to_shrinkage", "", "agreement",
           lambda t: np.where(t.monitor.block.plan.shrinkage(t.trait)[1] > 0, t.se**2, 0), _scored),
)
"""Summed like metrics, but only for others to be finished from."""
# fmt: on
_OF_ANY_STUDY = ("overall", "target", None)
METRICS = {metric.name: metric for metric in _METRICS}


def about(topic: str) -> list[str]:
    return [metric.name for metric in _METRICS if metric.topic == topic]


def of_each_trait(sums: Sums) -> list[Sums]:
    """A rule's sums for each measured trait."""
    return list(sums["traits"].values())


def metrics_of(sums: Sums, traits: list[Sums]) -> dict[str, Floats]:
    """Each metric by band of theta and, last, overall. One that does not apply is NaN, or else absent.

    The length is read from `sums`, and the others are taken over the `traits`.
    """
    examinees = with_total(sums["lengths"]).sum(axis=1)
    columns, blank = {"examinees": examinees}, np.full(len(examinees), np.nan)
    for name, metric in METRICS.items():
        people = sums.get(f"{name}_per_person")
        found = _length(sums, name) if metric.finish is _length else _over_traits(metric, traits, people)
        if found or metric.topic in _OF_ANY_STUDY:
            columns[name], columns[f"{name}_error"] = found or (blank, blank)
    # Each cut has cases of its own, so with several no one figure stands for all.
    cuts = [counts for each in traits if "confusion" in each for counts in each["confusion"].swapaxes(0, 1)]
    return columns | screening.rates(with_total(cuts[0])) if len(cuts) == 1 else columns


def per_person(traits: list[Outcomes]) -> Sums:
    """What the errors of figures over several traits need beyond each trait's own sums."""
    sums = {}
    for metric in _METRICS:
        having = [tests for tests in traits if metric.applies(tests)]
        if metric.value and metric.finish in (_mean, _root_mean) and having:
            values = [metric.value(tests) for tests in having]
            included = [metric.included(tests) for tests in having]
            sums[f"{metric.name}_per_person"] = over_traits.per_person(values, included)
    return sums


def _over_traits(metric: Metric, traits: list[Sums], people: NDArray[Any] | None) -> Estimate | None:
    """The traits' mean. A share among some examinees counts pairs of examinee and trait instead.

    Where the sums of `people` cannot tell how far the traits err together, as in a band, they are taken to do so fully.
    """
    counted = [each[metric.name] for each in traits if metric.name in each]
    if counted and metric.among and metric.share:
        value, error = mean_and_error(with_total(np.sum(counted, axis=0)))
        error *= len(counted) ** 0.5
    elif found := [estimate for each in traits if (estimate := metric.finish(each, metric.name))]:
        value, error = np.mean(found, axis=0)
    else:
        return None
    if people is not None:
        error[-1] = over_traits.error_of_pooled(people) / (
            max(2 * value[-1], 1e-12) if metric.finish is _root_mean else 1
        )
    return value, error
