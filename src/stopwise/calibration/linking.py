"""Which items the people's answers put on one scale, and which only repeat another."""

import numpy as np
from scipy import sparse

from stopwise._kernels import Floats, Mask
from stopwise.irt.categories import Categories

FEWEST_LINKING = 50
_COPY, _PEOPLE_SAMPLED = 0.97, 5_000


def linked(answered: Mask, anchors: Mask) -> Mask:
    """The items on the anchors' scale or, without anchors, the largest set of items on one scale."""
    if np.count_nonzero(answered.all(axis=1)) >= FEWEST_LINKING:
        return np.ones_like(anchors)
    matrix = sparse.csr_array(answered, dtype=np.int32)
    if anchors.any():
        return _grown(matrix, anchors)
    counts, largest, left = answered.sum(axis=0), anchors, ~anchors
    while left.sum() > largest.sum():
        found = _grown(matrix, np.arange(len(left)) == (counts * left).argmax())
        largest, left = max(largest, found, key=np.count_nonzero), left & ~found
    return largest


def _grown(answered: sparse.csr_array, inside: Mask) -> Mask:
    """The set takes in the items that share most people with it, while enough people answered both it and the rest."""
    while np.count_nonzero(linking := (answered @ inside > 0) & (answered @ ~inside > 0)) >= FEWEST_LINKING:
        shared = (linking @ answered) * ~inside
        inside = inside | (shared >= min(FEWEST_LINKING, shared.max() / 2))
    return inside


def copies(categories: Categories) -> dict[int, int]:
    """For each column that all but repeats an earlier one, perhaps reversed, that earlier one."""
    # A sample is enough to find the pairs that are worth comparing in full.
    likely = np.triu(abs(likeness(categories[:: -(-len(categories) // _PEOPLE_SAMPLED)])) > _COPY - 0.1, 1)
    pairs = reversed(np.argwhere(likely).tolist())
    return {later: first for first, later in pairs if abs(likeness(categories[:, [first, later]])[0, 1]) > _COPY}


def likeness(categories: Categories) -> Floats:
    """Each two columns' correlation, with a blank taken as the column's mean."""
    given = categories >= 0
    means = np.where(given, categories, 0).sum(axis=0) / np.maximum(given.sum(axis=0), 1)
    centred = (categories - means.astype(np.float32)) * given
    centred /= np.maximum(np.linalg.norm(centred, axis=0), 1e-6)
    return centred.T @ centred
