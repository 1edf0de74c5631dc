"""Does freeing this item, in this group, fit better? Drift and DIF both ask that.

Freed, an item's curves are read at theta + move + stretch * theta, which suits any model. The E-step gives the gradient
and information of those two numbers, so a score test needs no refit. A change that all of a group's items share is only
the group's scale, and one that all of an item's groups share is only the item's parameters, so both are fitted and
taken out. The worst items are then freed in turn, so that they neither hide each other nor cast blame on the rest.

The information is what it would be if theta were known. Nearly all that is lost of it belongs to the group's scale, and
the remainder makes the test err towards passing an item.
"""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import polars as pl
from numpy.typing import NDArray
from scipy import special

from stopwise._kernels import Floats, Mask
from stopwise.calibration.checks.evidence import FEWEST_ANSWERS, Evidence, significant
from stopwise.irt.quantities import Quantity, tabulate

LARGE_EFFECT = 0.05
"""The root mean squared change in the expected answer, as a share of the item's range."""
NO_COMPARISON = pl.DataFrame(
    schema=dict.fromkeys(("id", "by", "group", "against"), str)
    | {"answers": int}
    | dict.fromkeys(("shift", "slope_ratio", "effect", "x2", "p"), float)
    | {"flagged": bool}
)
_RIDGE = 1e-6 * np.eye(2)


class GroupScores(NamedTuple):
    """What one group's answers say about each item's move and stretch.

    Attributes:
        impact: The quadratic form that gives the square of their effect.
    """

    answers: Floats
    gradient: Floats
    information: Floats
    impact: Floats

    @classmethod
    def of(cls, evidence: Evidence) -> "GroupScores":
        basis, people = np.vander(evidence.nodes, 2, increasing=True), evidence.counts.sum(axis=1)
        score = evidence.by_item(tabulate(evidence.estimates.bank.items, Quantity.SCORE, evidence.nodes).T)
        slopes, answers = evidence.probabilities * score, people.sum(axis=1).round()
        rise = evidence.categories @ slopes / (evidence.sizes[:, None] - 1)
        by_node = [people * (slopes * score).sum(axis=1), people * rise**2 / np.maximum(answers, 1)[:, None]]
        information, impact = np.tensordot(by_node, basis[:, :, None] * basis[:, None], 1)
        return cls(answers, (evidence.counts * score).sum(axis=1) @ basis, information, impact)


def compare(groups: Sequence[GroupScores]) -> dict[str, NDArray[Any]]:
    """Each group against the others together. Of two groups, only the second is tested.

    Each array has a row per tested group and a column per item, with NaN where no test was made. `shift` is how much
    harder the item is, in theta, for the people who answered it. `freed` is whether it was left out of the group's
    scale, as fewer than half of a group's items are.
    """
    scores = GroupScores(*map(np.stack, zip(*groups, strict=True)))
    enough = scores.answers >= FEWEST_ANSWERS
    tested = enough & (enough.sum(axis=0) > 1)
    tested &= tested.sum(axis=1, keepdims=True) > 1
    usable, freed, first = tested.copy(), np.zeros_like(tested), int(len(groups) == 2)
    tested[:first] = False
    while True:
        result = _tested(scores, usable & ~freed, tested)
        # Items that are off together make each other look smaller, so half of a large effect is enough to be freed.
        suspect = significant(result["p"]) & (result["effect"] >= LARGE_EFFECT / 2) & ~freed
        room = (tested.sum(axis=1) - 1) // 2 - freed.sum(axis=1)
        x2 = np.where(suspect & (room > 0)[:, None] & ((usable & ~freed).sum(axis=0) > 1), result["x2"], 0)
        if not x2.any():
            break
        worst = np.argsort(-x2.max(axis=0))[: max(1, min(x2.any(axis=0).sum() // 10, room[room > 0].min()))]
        freed[x2[:, worst].argmax(axis=0), worst] = True
    flagged = significant(result["p"]) & (result["effect"] >= LARGE_EFFECT)
    columns = {"answers": scores.answers.astype(np.int64), **result, "flagged": flagged, "freed": freed}
    return {name: each[first:] for name, each in columns.items()}


def table_of(ids: list[str], result: dict[str, NDArray[Any]]) -> pl.DataFrame:
    """A row per tested group and item."""
    columns = {name: each.ravel() for name, each in result.items()}
    return pl.DataFrame({"id": ids * len(result["p"]), **columns}, nan_to_null=True)


def _tested(scores: GroupScores, kept: Mask, tested: Mask) -> dict[str, Floats]:
    information = scores.information + _RIDGE
    fitted, covariance = _shared(scores.gradient * kept[..., None], information * kept[..., None, None])
    gradient = scores.gradient - np.einsum("gist,git->gis", information, fitted)
    # A kept item has drawn the fit towards itself, whereas a freed one meets the fit's error on top of its own.
    variance = information + np.where(kept, -1, 1)[..., None, None] * (information @ covariance @ information)
    weighed = np.einsum("gist,git->gis", np.linalg.pinv(variance, hermitian=True), gradient)
    change = np.where(kept[..., None], weighed, np.linalg.solve(information, gradient[..., None])[..., 0])
    change[~tested] = np.nan
    x2 = np.where(tested, np.maximum((gradient * weighed).sum(axis=-1), 0), np.nan)
    effect = np.sqrt(np.abs(np.einsum("gis,gist,git->gi", change, scores.impact, change)))
    # DIF distorts the slope that was fitted to everybody, so the change is put in terms of the other groups' slope.
    others_stretch = fitted[..., 1] - kept * (covariance @ information @ change[..., None])[..., 1, 0]
    change /= np.clip(1 + others_stretch, 0.5, 2)[..., None]
    shift = -(information[..., 0] * change).sum(axis=-1) / information[..., 0, 0]
    return {"shift": shift, "slope_ratio": 1 + change[..., 1], "effect": effect, "x2": x2, "p": special.chdtrc(2, x2)}


def _shared(gradient: Floats, information: Floats) -> tuple[Floats, Floats]:
    """The weighted least-squares fit of an item's part plus a group's part, and its covariance, by group and item."""
    groups, items = gradient.shape[:2]
    item_covariance = np.linalg.inv(information.sum(axis=0) + _RIDGE)
    item_part = np.einsum("ist,it->is", item_covariance, gradient.sum(axis=0))
    # The first group's part is zero. The others' are solved for with the items' parts eliminated.
    own = np.eye(2 * groups)[:, 2:].reshape(groups, 1, 2, -1)
    taken_by_item = item_covariance @ information[1:].transpose(1, 2, 0, 3).reshape(items, 2, -1)
    # A group at a time, since the design of all together can fill the memory.
    normal, target = _RIDGE[0, 0] * np.eye(2 * groups - 2), np.zeros(2 * groups - 2)
    for group in range(groups):
        design = own[group] - taken_by_item
        normal += np.tensordot(design, information[group] @ design, ((0, 1), (0, 1)))
        target += np.tensordot(gradient[group], design)
    inverse = np.linalg.inv(normal)
    covariance = [item_covariance + design @ inverse @ design.mT for design in (each - taken_by_item for each in own)]
    return item_part + own @ inverse @ target - taken_by_item @ inverse @ target, np.array(covariance)


def described(shift: float, slope_ratio: float) -> str:
    """Such as "0.52 harder"."""
    moved = f"{abs(shift):.2f} {'harder' if shift > 0 else 'easier'}"
    if abs(slope_ratio - 1) < 0.3:
        return moved
    sharpness = f"{'more' if slope_ratio > 1 else 'less'} discriminating"
    return sharpness if abs(shift) < 0.15 else f"{moved} and {sharpness}"
