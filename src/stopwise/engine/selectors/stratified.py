"""Selection that saves the steep items for later."""

import numpy as np

from stopwise._checks import whole
from stopwise._kernels import Floats
from stopwise.engine.selectors.difficulty import Difficulty
from stopwise.engine.selectors.registry import register
from stopwise.engine.view import View
from stopwise.irt.bank import Bank


@register("a_stratified")
def a_stratified(view: View, strata: int = 4) -> Floats:
    """The nearest difficulty within the stratum of slopes that is due, the flattest first (Chang & Ying, 1999).

    Strata hold equal shares of the bank and of `max_items`. Where the due one has no item left, the nearest serves.
    """
    strata = whole("strata", strata, most=len(view.bank))
    due = view.length * strata // view.max_items
    # Nearness lies between 0 and 1, spread or not, so it only orders the items within a stratum.
    return Difficulty().merit(view) + strata - np.abs(view.histories.setup.table(_stratum_of_item, strata) - due)


def _stratum_of_item(bank: Bank, strata: int) -> Floats:
    stratum = np.empty(len(bank))
    stratum[np.argsort(bank.steepness, kind="stable")] = np.arange(len(bank)) * strata // len(bank)
    return stratum
