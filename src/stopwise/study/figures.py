"""From a rule's sums to its figures, each with its Monte Carlo error."""

import numpy as np

from stopwise._kernels import Floats
from stopwise.study.moments import mean_and_error, with_total
from stopwise.study.workers import Sums

ALWAYS_SHOWN = (
    *("mean_length", "sd_length", "bias", "rmse", "coverage"),
    *("reached_target", "wrongly_stopped", "false_alarms", "saved_on_unreachable", "unreachable"),
    *("rmsd_full_bank", "mean_se", "reliability", "incomplete"),
)
DECISIONS = ("passed", "accuracy", "consistency", "false_pass", "false_fail", "agreement_full_bank", "score_disagrees")
_ROOTS = ("rmse", "rmsd_full_bank")


def figures(sums: Sums) -> dict[str, Floats]:
    """Each figure for every band of theta and, last, overall. One that does not apply is NaN."""
    lengths = with_total(sums["lengths"])
    found = _length_figures(lengths)
    for name in (*ALWAYS_SHOWN, *DECISIONS):
        if name in sums:
            mean, error = mean_and_error(with_total(sums[name]))
            found[name] = (
                (np.sqrt(mean), error / np.maximum(2 * np.sqrt(mean), 1e-12)) if name in _ROOTS else (mean, error)
            )
    if "true_theta" in sums:
        overall = with_total(sums["true_theta"])[-1]
        variance = mean_and_error(overall)[1] ** 2 * max(overall[0] - 1, 1)
        if variance > 1e-4:
            rmse, error = found["rmse"]
            # The sample's variance has an error too, taken to be that of a normal population.
            relative_error = np.hypot(2 * error / np.maximum(rmse, 1e-12), np.sqrt(2 / overall[0]))
            found["reliability"] = (1 - rmse**2 / variance, rmse**2 / variance * relative_error)
    blank = np.full(len(lengths), np.nan)
    columns = {"examinees": lengths.sum(axis=1)}
    for name in (*ALWAYS_SHOWN, *(name for name in DECISIONS if name in found)):
        columns[name], columns[f"{name}_error"] = found.get(name, (blank, blank))
    return columns


def _length_figures(counts: Floats) -> dict[str, tuple[Floats, Floats]]:
    size, lengths = counts.sum(axis=1), np.arange(counts.shape[1])
    with np.errstate(invalid="ignore", divide="ignore"):
        mean = (counts * lengths).sum(axis=1) / size
        second, fourth = ((counts * (lengths - mean[:, None]) ** power).sum(axis=1) / size for power in (2, 4))
        sd = np.sqrt(second * size / np.maximum(size - 1, 1))
        sd_error = np.sqrt(np.maximum(fourth - second**2, 0) / size) / np.maximum(2 * sd, 1e-12)
        return {"mean_length": (mean, sd / np.sqrt(size)), "sd_length": (sd, sd_error)}
