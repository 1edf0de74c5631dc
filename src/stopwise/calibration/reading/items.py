"""What is known of the items before they have parameters: their ids, wording, models and traits."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import polars as pl

from stopwise._checks import choice
from stopwise.calibration.free_items import MODELS
from stopwise.errors import BankError, DesignError
from stopwise.files.banks import headings, wording
from stopwise.files.banks.attributes import read_item_table, stacked, without_marks
from stopwise.files.banks.trait_structure import COVARIANCE
from stopwise.files.tables import headers
from stopwise.irt.bank import Bank
from stopwise.irt.item import Item
from stopwise.spelling import spelled

RIGHT_OR_WRONG = ("1pl", "2pl", "3pl")
_OTHER_NAMES = {"rasch": "1pl", "grm": "graded"}


@dataclass(frozen=True)
class ItemTable:
    """Items that are to be calibrated.

    Attributes:
        attributes: `id` and any other columns, as text.
        models: By id, the models that the table states.
    """

    attributes: pl.DataFrame
    wording: dict[str, Item] = field(default_factory=dict)
    models: dict[str, str] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)

    @cached_property
    def ids(self) -> list[str]:
        return self.attributes["id"].to_list()

    @classmethod
    def of_ids(cls, ids: Sequence[object]) -> "ItemTable":
        names = [str(id).strip() for id in ids]
        for name, count in Counter(names).items():
            if count > 1 or not name:
                raise DesignError(f"{spelled('items')} must name each item once, but has {name!r} {count} times.")
        return cls(pl.DataFrame({"id": names}, {"id": pl.String}))

    @classmethod
    def read(cls, source: Any, keys: str | None, bars: str | None) -> "ItemTable":
        """From a list of ids or a table. A bank will do as the table, and its parameters are passed over."""
        if isinstance(source, list | tuple | range | pl.Series) or hasattr(source, "tolist"):
            return cls.of_ids(list(source))
        notes: list[str] = []
        name, table = read_item_table(source, notes)
        if "id" not in table.columns or table["id"].has_nulls():
            raise BankError(f"{name} needs a column headed id, with each item's id as the answers have it.")
        models = {}
        if column := next((each for each in table.columns if headings.role_of(each) == "model"), None):
            table = table.filter(pl.col(column).ne_missing(COVARIANCE))
            for id, model in table["id", column].drop_nulls().rows():
                try:
                    # A bank's own word does not say how many parameters the item is to have.
                    if model.lower() != "logistic":
                        models[id] = model_called(model)
                except DesignError as error:
                    raise BankError(f"{name}, item {id}: {error}") from None
            table = table.drop(column)
        if earlier := [each for each in table.columns[1:] if _is_of_a_calibration(each, table)]:
            notes.append(f"{name}: columns not used: {', '.join(earlier)}")
        table = table.drop(earlier)
        table = without_marks(wording.with_wording_named(table, wording.sources(table.columns, {}, name)))
        items = wording.wording_in(name, table, [], keys, bars)
        return cls(wording.with_reverse_as_words(wording.settled(table, items, 0), items), items, models, notes)

    def beside(self, anchors: Bank) -> "ItemTable":
        """The anchors' rows and then the others. What this table says of an item is added to what their bank says."""
        theirs = wording.with_reverse_as_words(wording.settled_attributes(anchors), anchors.wording)
        theirs = theirs.drop(name for name in theirs.columns if headings.role_of(name) == "model")
        rows = stacked([theirs, self.attributes]).group_by("id", maintain_order=True).agg(pl.all().drop_nulls().last())
        items = wording.wording_in(anchors.name, rows, anchors.categories.tolist())
        for id in filter(items.__contains__, anchors.ids):
            own, anchor = items[id], anchors.item(id)
            if anchor.key not in (None, own.key) or ("reverse" in theirs and own.reverse != anchor.reverse):
                raise BankError(
                    f"Item {id} is scored one way in {anchors.name} and another in the table of items. Its parameters "
                    "hold for one only, so correct the table, or take the item out of the anchors."
                )
        return ItemTable(rows, items, self.models, self.notes)

    def traits(self, column: str) -> dict[str, str]:
        """By id, the trait of each item that has one."""
        found = self.attributes.columns[headers.find(self.attributes.columns, column, "The table of items")]
        return dict(self.attributes.select("id", pl.col(found).alias("trait")).drop_nulls().iter_rows())


def model_called(name: object) -> str:
    word = str(name).strip().lower()
    return choice("The model", _OTHER_NAMES.get(word, word), MODELS)


def _is_of_a_calibration(heading: str, table: pl.DataFrame) -> bool:
    """A column such as `difficulty` may as well hold words, and is then an attribute."""
    if heading == headings.CALIBRATED_ON or headings.STANDARD_ERROR.fullmatch(heading.removeprefix(headings.ATTRIBUTE)):
        return True
    are_numbers = table[heading].cast(pl.Float64, strict=False).is_not_null().any() or table[heading].is_null().all()
    return headings.is_parameter(headings.role_of(heading)) and are_numbers
