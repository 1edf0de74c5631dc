"""The groups that get a mean and SD of their own (Bock & Zimowski, 1997), and whether the forms need theirs."""

from collections.abc import Mapping, Sequence

import numpy as np
from scipy import special

from stopwise._kernels import Mask
from stopwise.calibration.checks.evidence import FEWEST_ANSWERS
from stopwise.calibration.estimation import Likelihood, estimate
from stopwise.calibration.fitted import FittedTrait
from stopwise.errors import ResponseError, Suggestion
from stopwise.files.answers.groups import Groups
from stopwise.spelling import spelled

_SIGNIFICANT, _LARGE_GAP = 0.001, 0.1


def labelled(divisions: Mapping[str, Groups]) -> list[Groups]:
    """Among several divisions, a group's name begins with its column's."""
    return [
        Groups([f"{by} {name or 'blank'}" if len(divisions) > 1 else name for name in names], places)
        for by, (names, places) in divisions.items()
    ]


def crossed(divisions: Sequence[Groups], answered: Mask) -> Groups:
    """A group for each combination in which enough people answered.

    The rest are divided without the last division, and so on. If the last of them are too few, they join the largest.
    """
    names: list[str | None] = []
    places = np.full(len(answered), -1)
    for count in range(len(divisions), -1, -1):
        cells = np.zeros(len(answered), np.int64)
        for division in divisions[:count]:
            cells = np.unique(cells * len(division.names) + division.places, return_inverse=True)[1]
        for cell in np.flatnonzero(np.bincount(cells[answered & (places < 0)]) >= FEWEST_ANSWERS):
            members = (cells == cell) & (places < 0)
            labels = [each.names[each.places[members.argmax()]] or "blank" for each in divisions[:count]]
            places[members] = len(names)
            names.append(", ".join(labels if count == len(divisions) else [*labels, "the rest"]))
    largest = np.bincount(places[answered & (places >= 0)], minlength=1).argmax()
    return Groups(names or ["the rest"], np.where(places < 0, largest, places))


def check_forms(name: str, forms: Groups, of_new_items: Groups, traits: Sequence[FittedTrait], routed: bool) -> None:
    """Stop if the forms' people differ, unless answers that are in the likelihood decided the forms.

    A trait's likelihood lacks the other traits' answers, so among several traits only anchors may have been routed.
    """
    of_several = _first_difference(of_new_items, traits) if len(traits) > 1 else None
    difference = of_several or (None if routed else _first_difference(forms, traits))
    if difference is None:
        return
    ways = [Suggestion({"forms": "groups"}, "if they went to different groups, such as grades or clinics")]
    if not of_several:
        when = "if answers in this file decided them, as in a multistage or adaptive test"
        ways.append(Suggestion({"forms": "routed"}, when))
    lines = [
        f"{name} has {difference}. How were the forms assigned?",
        *(f"  Pass {spelled(**way.settings)} {way.when}." for way in ways),
        f"If a column holds such groups, {spelled('by')} can name it instead.",
    ]
    if of_several:
        lines.append(
            "If answers decided the forms, several traits cannot be calibrated here. Where each trait's own answers "
            "chose its items, calibrate one at a time."
        )
    raise ResponseError("\n".join(lines), ways)


def _first_difference(forms: Groups, traits: Sequence[FittedTrait]) -> str | None:
    for trait in traits:
        if difference := _difference(forms, trait):
            on = f" on {trait.name}" if trait.name else ""
            return f"{len(forms.names)} forms, whose people differ{on}: {difference}"
    return None


def _difference(forms: Groups, trait: FittedTrait) -> str | None:
    """How the forms' people differ within the groups that were fitted, if that is significant and large."""
    before, likelihood = trait.estimates, trait.estimates.likelihood
    answered = likelihood.answered
    if len(np.unique((forms.places * likelihood.group_count + likelihood.groups)[answered])) == likelihood.group_count:
        return None
    finer = crossed([forms, Groups(list(trait.groups), likelihood.groups)], answered)
    after = estimate(Likelihood(trait.categories, likelihood.items, likelihood.anchors, finer.places))
    gain = max(2 * (after.at.objective - before.at.objective), 0)
    if special.chdtrc(2 * max(len(finer.names) - likelihood.group_count, len(forms.names) - 1), gain) > _SIGNIFICANT:
        return None
    # How far each form's people have moved in mean and in SD.
    moves = (after.populations[finer.places] - before.populations[likelihood.groups])[answered] / before.everybody[1]
    places, sizes = forms.places[answered], np.maximum(np.bincount(forms.places[answered]), 1)
    means, sds = (np.bincount(places, each) / sizes for each in moves.T)
    if np.abs(means).max() >= _LARGE_GAP:
        high, low = forms.names[means.argmax()], forms.names[means.argmin()]
        return f"those of form {high} seem {np.ptp(means):.1f} SD above those of form {low}"
    if np.abs(sds).max() >= _LARGE_GAP:
        return f"those of form {forms.names[sds.argmax()]} vary more than those of form {forms.names[sds.argmin()]}"
    return None
