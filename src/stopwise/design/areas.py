"""Whether a candidate's answers in a content area put them below or above a cut.

An area is below if its answers are 20 times as likely from 1 to 2 below the cut as they are at it, and likewise above.
For somebody who is not below, that ratio is a supermartingale. So by Ville's inequality it reaches 20 for at most 5% of
them, however the items are chosen and whenever the test stops, which a test for a fixed length does not promise.
"""

import re
from collections.abc import Iterator
from functools import cached_property
from typing import Any

import numpy as np
import polars as pl

from stopwise._kernels import Floats, Ints, Mask
from stopwise.design.settings import Settings
from stopwise.engine.constraints.blueprint.conditions import find_column
from stopwise.files.banks.wording import WORDING
from stopwise.irt.passages import PASSAGE_COLUMNS
from stopwise.simulation.run import Arm

_FEWEST = 4  # A verdict on fewer answers would all but tell which were right.
_ODDS = 20
_FROM_THE_CUT = (0, -1, -1.5, -2, 1, 1.5, 2)
_ONE_ATTRIBUTE = r"`?([\w. ]+?)`?\s*((=|%in%)[^&|]*)?"
_ABOUT_ITEMS = {"id", "test", *WORDING, *PASSAGE_COLUMNS}


class Areas:
    """Those of a design.

    Attributes:
        cuts: Those of the whole test, or those that all its traits share.
        attributes: Columns of the bank. Each of their values is an area.
    """

    def __init__(self, arm: Arm, settings: Settings, constraints: pl.DataFrame | None) -> None:
        self._plan, names = arm.plan, settings.delivery.areas
        judged = {each.cuts for each in arm.stopping.of_each_trait[arm.plan.judged]}
        self.cuts = judged.pop() if len(judged) == 1 else ()
        if names is None:
            known = set(map(str.lower, arm.plan.bank.attributes.columns)) - _ABOUT_ITEMS
            names = [name for name in settings.content or _counted(constraints) if name.lower() in known]
        self.attributes = list({column.name: column for column in map(arm.plan.bank.attribute, names)}.values())

    def named(self, attribute: pl.Series, language: str) -> Iterator[tuple[str, Mask]]:
        """The name and the items of each of its areas. A value that hardly any items share would name those items."""
        translated = find_column(self._plan.bank.attributes, f"{attribute.name}_{language}")
        values = attribute.drop_nulls().unique(maintain_order=True)
        for value in sorted(values, key=lambda value: value.zfill(9) * value.isdigit()):
            own = attribute.eq_missing(value).to_numpy()
            if own.sum() >= _FEWEST:
                name = None if translated is None else translated[int(own.argmax())]
                yield name or (value if any(map(str.isalpha, value)) else f"{attribute.name} {value}"), own

    @cached_property
    def _evidence(self) -> Floats:
        """Log likelihood ratios by cut, side, distance, item and category. Every measured trait moves together."""
        bank, levels = self._plan.bank, np.add.outer(self.cuts, _FROM_THE_CUT)
        if bank.structure:
            levels = np.multiply.outer(levels, np.isin(range(len(bank.traits)), self._plan.traits.traits))
        chances = bank.probabilities(levels)
        logs = np.log(chances + 1e-300)
        ratios = np.where(chances[:, :1] > 0, logs[:, 1:] - logs[:, :1], -np.inf)
        return np.stack(np.split(ratios, 2, axis=1), axis=1)

    def verdicts(self, items: Ints, categories: Ints) -> Iterator[str]:
        """For each cut `below`, `above`, `near`, or `few` if no answers could have shown the side that these favour."""
        for evidence in self._evidence[..., items, :]:
            odds = _odds(evidence[..., range(len(items)), categories])
            side = odds.argmax()
            if len(items) < _FEWEST or _odds(evidence[side].max(axis=-1)) < _ODDS:
                yield "few"
            else:
                yield ("below", "above")[side] if odds[side] >= _ODDS else "near"


def _odds(evidence: Floats) -> Any:
    return np.exp(np.minimum(evidence.sum(axis=-1), 100)).mean(axis=-1)


def _counted(constraints: pl.DataFrame | None) -> Iterator[str]:
    """The attributes of which a blueprint asks for some items. A row without a lower bound only keeps items out."""
    for row in () if constraints is None else constraints.iter_rows(named=True):
        found = re.fullmatch(_ONE_ATTRIBUTE, row["condition"] or "")
        if found and row["lb"] and row["type"].lower() in ("number", "count"):
            yield found[1]
