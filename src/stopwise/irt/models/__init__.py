"""The item response models. A model is one function; everything else is written once over `evaluate`."""

from typing import NamedTuple

from stopwise._kernels import Floats, Ints, inline
from stopwise.irt.models import graded, logistic, nominal, partial_credit
from stopwise.irt.models.base import Model

_LOGISTIC, _GRADED, _NOMINAL = range(3)

MODELS = {
    model.name: model
    for model in (
        Model("logistic", _LOGISTIC, logistic.problems, logistic.pack),
        Model("graded", _GRADED, graded.problems, graded.pack),
        Model("gpcm", _NOMINAL, partial_credit.problems, partial_credit.pack),
        Model("nominal", _NOMINAL, nominal.problems, nominal.pack),
    )
}


class ItemArrays(NamedTuple):
    """A bank as kernels see it.

    An answer is one number, its *code*: the item's `first_code` plus the category.
    """

    curves: Ints
    values: Floats
    categories: Ints
    first_code: Ints
    item_of_code: Ints
    directions: Floats
    """A row per item. Its curves are functions of this row times theta; with one trait it is 1."""


@inline
def evaluate(items: ItemArrays, item: int, theta: float, out: Floats) -> int:
    """Fill `out` with each category's probability and the first two derivatives of its log; return how many."""
    kind, values, categories = items.curves[item], items.values[item], items.categories[item]
    if kind == _LOGISTIC:
        logistic.curves(values, theta, out)
    elif kind == _GRADED:
        graded.curves(values, categories, theta, out)
    else:
        nominal.curves(values, categories, theta, out)
    return categories
