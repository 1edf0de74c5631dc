"""Whether a study's people are those on whom its bank was calibrated.

For each item, the bank keeps a checksum of how many people gave each answer. That does not depend on the people's order
or on the other items, and tells nothing of any person.
"""

import zlib

import numpy as np

from stopwise._kernels import Mask
from stopwise.files.banks.headings import CALIBRATED_ON
from stopwise.irt.bank import Bank
from stopwise.irt.categories import Categories

_ITEMS_COMPARED = 25


def checksums(answers: Categories, held_out: Mask) -> str:
    """An item's cell in the bank. Each checksum is named for how many of its people were in the fit."""
    samples = {"all": answers[~held_out]} | ({"some": answers, "none": answers[held_out]} if held_out.any() else {})
    return " ".join(_checksum(name, each) for name, each in samples.items())


def in_calibration(bank: Bank, categories: Categories) -> str | None:
    """Whether "all", "some" or "none" of the people were in the fit of most items. None if the bank cannot tell."""
    cells = bank.attributes.get_column(CALIBRATED_ON, default=None)
    if cells is None:
        return None
    items = np.flatnonzero(cells[: len(bank)].is_not_null().to_numpy() & (categories >= 0).any(axis=0))
    items = items[:: len(items) // _ITEMS_COMPARED + 1].tolist()
    for name in ("all", "some", "none"):
        if 2 * sum(_checksum(name, categories[:, item]) in cells[item] for item in items) > len(items):
            return name
    return None


def _checksum(name: str, answers: Categories) -> str:
    return f"{name}:{zlib.crc32(str(np.bincount(answers[answers >= 0]).tolist()).encode()):08x}"
