"""Who was given which items. Unless the likelihood holds what decided that, the estimates are biased."""

import numpy as np
from scipy import special

from stopwise.calibration.booklets import forms_in
from stopwise.calibration.estimation import Estimates
from stopwise.calibration.fitting import Fits, fit_traits
from stopwise.calibration.item_pool import PoolItem
from stopwise.calibration.likelihood import Likelihood
from stopwise.calibration.maximization import estimate
from stopwise.calibration.populations import crossed
from stopwise.calibration.reading.answers import Answers
from stopwise.errors import ResponseError, Suggestion
from stopwise.files.answers.groups import Groups
from stopwise.irt.bank import Bank
from stopwise.progress import working
from stopwise.spelling import spelled

_SIGNIFICANT, _LARGE_GAP = 0.001, 0.1
_WAYS_OF_ASSIGNING = (
    Suggestion({"forms": "groups"}, "if they went to different groups, such as grades or clinics"),
    Suggestion({"forms": "routed"}, "if answers in this file decided them, as in a multistage or adaptive test"),
)


@working("fitting the items")
def fit_as_assigned(
    answers: Answers, anchors: Bank | None, pool: dict[str, PoolItem], forms: str | None
) -> tuple[Fits, dict[str, Groups]]:
    """With the divisions of the people, among which are the forms if those went to groups."""
    name, divisions, columns = answers.raw.name, dict(answers.divisions), answers.raw.items
    # Our own export's items were chosen by the answers in it, so its forms need no question.
    asks = forms is None and answers.chosen is None
    # Where groups are too small to be crossed, the last division gives way.
    order = sorted(divisions, key=lambda by: len(divisions[by].names))
    if asks or forms == "groups":
        booklets = forms_in(
            answers.responses.categories[:, columns] >= 0, [answers.table.ids[item] for item in columns]
        )
    if forms == "groups" and len(booklets.names) > 1:
        order.insert(0, "booklet" if "form" in divisions else "form")
        divisions[order[0]] = booklets
    elif forms == "groups" and not divisions:
        raise ResponseError(f"The blanks of {name} show no forms. Name the groups' column with {spelled('by')}.")
    populations = {by: divisions[by] for by in order}
    fits = fit_traits(Fits(answers, anchors, pool, populations))
    if _steered(fits, fits.freed):
        # Steering can pass for drift, and a new estimate would be biased. So such anchors are only flagged.
        fits = fit_traits(Fits(answers, anchors, pool, populations, frees_anchors=False))
    for estimates in fits.traits.values():
        if asks and (difference := _difference(booklets, estimates)):
            advice = "".join(f"  Pass {spelled(**way.settings)} {way.when}.\n" for way in _WAYS_OF_ASSIGNING)
            raise ResponseError(
                f"{name} has {len(booklets.names)} forms, whose people differ{estimates.on_trait}: {difference}. "
                f"How were the forms assigned?\n{advice}"
                f"If a column holds such groups, {spelled('by')} can name it instead.",
                _WAYS_OF_ASSIGNING,
            )
    if steered := _steered(fits, list(answers.models)):
        raise ResponseError(
            f"{name}: answers on other traits seem to have decided who got the items{steered.on_trait}, as in an "
            "adaptive test of correlated traits. Each trait is fitted alone, so the estimates would be biased. Give "
            f"new items at random, as pretest items are, and the others as {spelled('anchors')}. If the items went to "
            f"different groups, name their column with {spelled('by')}."
        )
    return fits, divisions


def _difference(forms: Groups, before: Estimates) -> str | None:
    """How the forms' people differ within the groups that were fitted, if that is significant and large."""
    fitted = before.likelihood
    answered = fitted.answered
    if len(np.unique((forms.places * fitted.group_count + fitted.groups)[answered])) == fitted.group_count:
        return None
    finer = crossed({"form": forms, "group": Groups(fitted.group_names, fitted.groups)}, answered)
    after = estimate(Likelihood(fitted.categories, fitted.items, fitted.anchors, finer))
    gain = max(2 * (after.at.objective - before.at.objective), 0)
    if special.chdtrc(2 * max(len(finer.names) - fitted.group_count, len(forms.names) - 1), gain) > _SIGNIFICANT:
        return None
    # How far each form's people have moved in mean and in SD.
    moves = (after.populations[finer.places] - before.populations[fitted.groups])[answered] / before.everybody[1]
    places, sizes = forms.places[answered], np.maximum(np.bincount(forms.places[answered]), 1)
    means, sds = (np.bincount(places, each) / sizes for each in moves.T)
    if np.abs(means).max() >= _LARGE_GAP:
        high, low = forms.names[means.argmax()], forms.names[means.argmin()]
        return f"those of form {high} seem {np.ptp(means):.1f} SD above those of form {low}"
    if np.abs(sds).max() >= _LARGE_GAP:
        return f"those of form {forms.names[sds.argmax()]} vary more than those of form {forms.names[sds.argmin()]}"
    return None


def _steered(fits: Fits, ids: list[str]) -> Estimates | None:
    """A trait on which other traits' answers, which its likelihood lacks, decided who got these items.

    Those who got such an item stand higher or lower on another trait than their answers on its own trait predict.
    """
    traits = fits.traits.values()
    if len(traits) == 1 or not ids:
        return None
    thetas = np.column_stack(
        [(each.thetas - each.populations[each.likelihood.groups, 0]) / each.everybody[1] for each in traits]
    )
    for own, estimates in zip(thetas.T, traits, strict=True):
        answered = estimates.likelihood.answered
        line = np.vander(own[answered], 2)
        unexplained = thetas[answered] - line @ np.linalg.lstsq(line, thetas[answered])[0]
        given = estimates.likelihood.categories[np.ix_(answered, np.isin(estimates.bank.ids, ids))] >= 0
        # For each trait, the squared gap of each item's people, summed over the answers.
        squares = sum(unexplained[people].sum(axis=0) ** 2 / people.sum() for people in given.T)
        by_chance = special.chdtri(given.shape[1], _SIGNIFICANT) * unexplained.var(axis=0)
        if (squares - by_chance > _LARGE_GAP**2 * given.sum()).any():
            return estimates
    return None
