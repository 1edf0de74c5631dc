"""The items of a design's earlier versions, matched with those of its latest."""

from collections.abc import Collection
from dataclasses import replace

import numpy as np
import polars as pl

from stopwise.files.tables.account import some
from stopwise.irt.bank import Bank


class Versions:
    """An item is the same in two versions if its id, wording, key and categories are. Its parameters may differ.

    Attributes:
        bank: The latest version's.
        retired: The scored items of earlier versions that it lacks. One that was changed is `ID (earlier)`.
    """

    def __init__(self, latest: Bank, pretest: Collection[str]) -> None:
        self.bank = latest
        self.retired: list[str] = []
        self.notes: list[str] = []
        self._present = set(self.bank.attributes["id"])
        self._scored = [id for id in self.bank.ids if id not in pretest]
        self._origins: dict[str, tuple[Bank, str]] = {id: (self.bank, id) for id in self._scored}

    @property
    def ids(self) -> list[str]:
        return [*self.bank.attributes["id"], *self.retired]

    def add(self, bank: Bank, pretest: Collection[str], answered: Collection[str]) -> dict[str, str] | None:
        """The id under which the answers to each item count, or None if the version's tests cannot be used.

        Answers to a scored item chose the later items, so they are either kept or go with all the version's tests.
        """
        same = {id: id for id in answered if id in self._present and bank.item(id) == self.bank.item(id)}
        gone = sorted(set(answered) - same.keys())
        scored = [id for id in gone if id not in pretest]
        if scored and not self._shares_the_scale(bank):
            self.notes.append(
                f"the tests of an earlier design left out: its bank has other parameters, and scored {some(scored)}, "
                "since changed or removed"
            )
            return None
        if scored:
            self.notes.append(f"{some(scored)}, since changed or removed, counted with an earlier design's parameters")
        if unscored := [id for id in gone if id in pretest]:
            self.notes.append(f"earlier pretest answers to {some(unscored)} left out, since changed or removed")
        return same | {id: self._retire(bank, id) for id in scored}

    def anchors(self) -> Bank:
        """The latest version's scored items, and then the retired ones."""
        origins = [(bank, int(bank.indexes([id])[0])) for bank, id in self._origins.values()]
        ids = pl.Series("id", list(self._origins))
        parameters = pl.concat([bank.parameters[row] for bank, row in origins], how="diagonal").with_columns(ids)
        attributes = pl.concat([bank.attributes[row] for bank, row in origins], how="diagonal").with_columns(ids)
        structure = self.bank.structure
        if structure:
            structure = replace(structure, directions=np.array([bank.items.directions[row] for bank, row in origins]))
        anchors = Bank(parameters, attributes=attributes, name=self.bank.name, structure=structure)
        anchors.wording = {new: replace(bank.item(id), id=new) for new, (bank, id) in self._origins.items()}
        return anchors

    def _retire(self, bank: Bank, id: str) -> str:
        new = id
        while new in self._present or new in self._origins:
            if new in self.retired and self._origins[new][0].item(self._origins[new][1]) == bank.item(id):
                return new
            new += " (earlier)"
        self._origins[new] = bank, id
        self.retired.append(new)
        return new

    def _shares_the_scale(self, bank: Bank) -> bool:
        """Whether most of the items that both have kept their curves, as they do not when a bank is rescaled."""
        shared = sorted(set(bank.ids).intersection(self._scored))
        if bank.traits != self.bank.traits or not shared:
            return False
        thetas = np.linspace(-2, 2, 5)
        earlier, latest = (
            each.along_directions.information(thetas)[:, each.indexes(shared)] for each in (bank, self.bank)
        )
        return bool(np.isclose(earlier, latest, rtol=0.01).all(axis=0).mean() > 0.5)
