"""Simulated candidates whose level in one content area may differ from that in the rest."""

from collections import Counter

import numpy as np

import stopwise as sw
from tests.helpers import simulated_responses


def shares_of_verdicts(design, area, level, rest, people, seed=0):
    """In tests under the design's own rule. `level` and `rest` are distances from the first cut.

    Where both are 0, `any` is the share who are called below or above in any of their areas.
    """
    bank, areas = design.bank, design._areas
    own = (areas.attributes[0] == area).to_numpy()
    shape = (people, len(bank.traits)) if bank.structure else people
    inside, outside = (
        simulated_responses(bank, people, seed, np.full(shape, areas.cuts[0] + each)) for each in (level, rest)
    )
    answers = np.where(own, inside, outside)
    study = sw.compare(
        design, design._own_arm.stopping.rule, responses=answers, first_category=0, check_fit=False, keep_tests=True
    )
    every_area = [mask for column in areas.attributes for _, mask in areas.named(column, "en")]
    found = Counter()
    for ids, responses in study.tests["items", "responses"].rows():
        items, categories = bank.indexes(ids), np.array(responses)
        masks = [own, *every_area] if level == rest == 0 else [own]
        verdict, *others = (next(areas.verdicts(items[mask[items]], categories[mask[items]])) for mask in masks)
        found.update({verdict: 1, "items": own[items].sum(), "any": "below" in others or "above" in others})
    return {name: found[name] / people for name in ("below", "near", "above", "few", "items", "any")}
