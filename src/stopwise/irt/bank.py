"""A calibrated item bank."""

import hashlib
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import ArrayLike

from stopwise._checks import suggestion
from stopwise._kernels import Floats, Ints
from stopwise.errors import DesignError
from stopwise.irt.item import Item, Passage
from stopwise.irt.models import MODELS, ItemArrays
from stopwise.irt.passages import passage_ids, passage_texts
from stopwise.irt.quantities import Quantity, sum_over_answers, tabulate
from stopwise.irt.traits import Traits
from stopwise.spelling import spelled


class Bank:
    """Calibrated items of any mix of models. Make one with `read_bank`.

    Attributes:
        ids: The items' ids, in the file's order.
        parameters: A row per item in the plain layout: `id`, `model`, `D` and the model's parameters.
        attributes: The other columns as text, a row per item, followed by a row per uncalibrated item.
        traits: The names of the traits, in order; `theta` alone if there is one.
        structure: With several traits, the items' directions and the traits' covariance.
        uncalibrated: The ids of rows without parameters. They can be given as pretest items.
        passages: A row per passage, if the items belong to passages that have a text or attributes.
        picture_folder: Where the pictures that its wording names are looked for.
        pictures: In a bank from a database, the content of those pictures by their paths.
        file_order: Every id, in the order of the columns of a response file that has no header.
        origin: The file and the arguments of `read_bank`, if it came from files.
        set_aside: The file's rows that did not become items, each as its number, its id or opening, and the reason.
        unused_columns: The columns that gave neither parameters nor wording. Most are among the attributes.
        reading: One line that says how the file was read.
    """

    def __init__(
        self,
        parameters: pl.DataFrame,
        *,
        attributes: pl.DataFrame | None = None,
        passages: pl.DataFrame | None = None,
        name: str = "bank",
        layout: str = "plain layout",
        file_order: list[str] | None = None,
        structure: Traits | None = None,
    ) -> None:
        self.parameters = parameters
        self.attributes = parameters.select("id") if attributes is None else attributes
        self.passages = passages
        self.name = name
        self.layout = layout
        self.ids: list[str] = parameters["id"].to_list()
        self.uncalibrated: list[str] = self.attributes["id"][len(self.ids) :].to_list()
        self.file_order = file_order or self.ids
        self.wording: dict[str, Item] = {}
        self.picture_folder: Path | None = None
        self.pictures: dict[str, bytes] = {}
        self.set_aside: Sequence[tuple[int, str, str]] = []
        self.unused_columns: list[str] = []
        self.ignored: list[str] = []
        self.notes = [f"{len(self.uncalibrated)} without parameters set aside"] if self.uncalibrated else []
        self.origin: dict[str, Any] | None = None
        self.structure = structure
        self.traits: tuple[str, ...] = structure.names if structure else ("theta",)
        directions = np.ascontiguousarray(structure.directions) if structure else np.ones((len(self.ids), 1))
        self.items, self.steepness, self.location = packed(parameters, directions)

    def __len__(self) -> int:
        return len(self.ids)

    def __repr__(self) -> str:
        return f"<Bank {self.reading}>"

    def __hash__(self) -> int:
        return hash(self.fingerprint)

    def __eq__(self, other: object) -> bool:
        """Banks are equal when they have the same items with the same curves, so they can share tables."""
        return isinstance(other, Bank) and other.fingerprint == self.fingerprint

    @cached_property
    def fingerprint(self) -> str:
        """A digest of the ids and the response curves."""
        digest = hashlib.sha256("\0".join(self.ids).encode())
        for array in (self.items.curves, self.items.categories, self.items.values):
            digest.update(array.tobytes())
        if self.structure:
            digest.update("\0".join(self.traits).encode())
            digest.update(self.items.directions.tobytes() + self.structure.covariance.tobytes())
        return digest.hexdigest()[:16]

    @property
    def covariance(self) -> Floats:
        """Of the traits in the population."""
        return self.structure.covariance if self.structure else np.eye(1)

    @property
    def is_battery(self) -> bool:
        """Whether each item measures only one trait."""
        return self.structure is None or self.structure.is_battery

    def owners(self, measured: tuple[int, ...]) -> Ints:
        """For each item, the place in `measured` of the trait on which its slope is steepest, or else -1."""
        slopes = np.abs(self.items.directions[:, measured])
        return np.where(slopes.any(axis=1), slopes.argmax(axis=1), -1)

    def as_shown(self, by_trait: pl.DataFrame) -> pl.DataFrame:
        """A table without its column `trait`, if the bank has only one."""
        return by_trait if self.structure else by_trait.drop("trait", strict=False)

    @cached_property
    def along_directions(self) -> "Bank":
        """The same items with the position along each one's own direction as its one trait, for tables."""
        return Bank(self.parameters) if self.structure else self

    def of_items(self, rows: Ints) -> "Bank":
        structure = self.structure and self.structure.of_items(rows)
        return Bank(self.parameters[rows], attributes=self.attributes[rows], structure=structure)

    def of_trait(self, trait: int, rows: Ints) -> "Bank":
        """Those items as a bank of that trait alone."""
        if self.structure is None:
            return self.of_items(rows)
        parameters = self.structure.of_items(rows).projected(self.parameters[rows], trait)
        return Bank(parameters, attributes=self.attributes[rows], name=f"{self.name} ({self.traits[trait]})")

    @property
    def categories(self) -> Ints:
        """How many categories each item has."""
        return self.items.categories

    @cached_property
    def reading(self) -> str:
        kinds = Counter(self.parameters.select(_kind_of_item(self.parameters)).to_series())
        counts = ", ".join(f"{count:,} {kind}" for kind, count in kinds.most_common())
        described = f"{counts} items" if len(kinds) == 1 else f"{len(self):,} items ({counts})"
        scales = " and ".join(f"{scale:g}" for scale in self.parameters["D"].unique().sort())
        traits = []
        if self.structure:
            related = "correlated" if np.triu(self.structure.covariance, 1).any() else "uncorrelated"
            traits = [f"{len(self.traits)} {related} traits ({', '.join(self.traits)})"]
        return "; ".join([f"{self.name}: {described}, D = {scales}", *traits, self.layout, *self.notes])

    @cached_property
    def direction(self) -> Ints:
        """For each answer code, 1 if it grows ever likelier with theta, -1 if ever less likely, else 0."""
        score = tabulate(self.items, Quantity.SCORE, np.zeros(1))[0]
        starts, owner = self.items.first_code, self.items.item_of_code
        highest, lowest = np.maximum.reduceat(score, starts)[owner], np.minimum.reduceat(score, starts)[owner]
        return (score == highest).astype(np.int64) - (score == lowest)

    @cached_property
    def _index(self) -> dict[str, int]:
        return {id: index for index, id in enumerate(self.ids)}

    def indexes(self, ids: Iterable[Any], purpose: str = "The list") -> Ints:
        """The items' places in the bank."""
        try:
            return np.array([self._index[str(id)] for id in ids], dtype=np.int64)
        except KeyError as error:
            (id,) = error.args
            raise DesignError(f"{purpose} names item {id!r}, which is not in {self.name}.") from None

    def item(self, id: str) -> Item:
        """An item with its wording and its passage."""
        item = self.wording.get(id) or Item(id, int(self.categories[self._index[id]]) if id in self._index else 2)
        passage = self._passages.get(id)
        return replace(item, passage=passage) if passage else item

    @cached_property
    def _passages(self) -> dict[str, Passage]:
        """The passage of each item whose passage has a text."""
        by_id = {id: Passage(id, text) for id, text in passage_texts(self.passages).items()}
        return {item: by_id[id] for item, id in passage_ids(self.attributes).items() if id in by_id}

    def attribute(self, name: str) -> pl.Series:
        """A column of attributes for the calibrated items, whatever the letter case of its name."""
        columns = {column.casefold(): column for column in self.attributes.columns}
        if name.casefold() not in columns:
            raise DesignError(
                f"The items have no attribute {name!r}.{suggestion(name, self.attributes.columns)} They have "
                f"{', '.join(self.attributes.columns)}; {spelled('attributes')} adds more."
            )
        return self.attributes[columns[name.casefold()]][: len(self)]

    def probabilities(self, theta: ArrayLike) -> Floats:
        """Category probabilities, shaped (items, categories), with 0 where an item has no such category.

        An array of thetas adds its axes in front.
        """
        by_code = self._at(Quantity.PROBABILITY, theta)
        owner = self.items.item_of_code
        out = np.zeros((*by_code.shape[:-1], len(self), self.categories.max()))
        out[..., owner, np.arange(len(owner)) - self.items.first_code[owner]] = by_code
        return out

    def information(self, theta: ArrayLike) -> Floats:
        """Fisher information, shaped (items,). An array of thetas adds its axes in front.

        With several traits, theta's last axis is the traits, and this is the information along each item's direction.
        """
        return self._at(Quantity.INFORMATION, theta)

    def best_information(self, theta: ArrayLike, length: int) -> Floats:
        """The information of the `length` items that are the most informative at each theta."""
        skipped = max(len(self) - length, 0)
        return np.partition(self.information(theta), skipped, axis=-1)[..., skipped:].sum(axis=-1)

    def _at(self, quantity: Quantity, theta: ArrayLike) -> Floats:
        thetas = np.asarray(theta)
        if thetas.dtype.kind not in "fiu" or not np.isfinite(thetas).all():
            raise DesignError(f"theta must be a finite number or an array of them, not {theta!r}.")
        if not self.structure:
            table = tabulate(self.items, quantity, thetas.ravel())
            return table.reshape(*thetas.shape, table.shape[1])
        if thetas.shape[-1:] != (len(self.traits),):
            raise DesignError(f"theta needs a value for each of {', '.join(self.traits)}, along its last axis.")
        items = self.items
        codes = items.first_code if quantity >= Quantity.INFORMATION else np.arange(len(items.item_of_code))
        positions = thetas @ items.directions[items.item_of_code[codes]].T
        every_code = np.broadcast_to(codes, positions.shape).reshape(-1, 1)
        return sum_over_answers(items, quantity, every_code, positions.ravel()).reshape(positions.shape)


def packed(parameters: pl.DataFrame, directions: Floats) -> tuple[ItemArrays, Floats, Floats]:
    """The items as kernels see them, with their steepness and location."""
    size, names = parameters.height, parameters["model"].to_numpy()
    groups = [
        (rows, model.curves, model.pack(parameters[rows] if len(rows) < size else parameters))
        for name, model in MODELS.items()
        if len(rows := np.flatnonzero(names == name))
    ]
    values = np.zeros((size, max(1 + each.values.shape[1] for _, _, each in groups)))
    curves, categories = np.zeros(size, np.int64), np.zeros(size, np.int64)
    steepness, location = np.zeros(size), np.zeros(size)
    for rows, kind, each in groups:
        values[rows, : each.values.shape[1]] = np.nan_to_num(each.values) + 0.0
        curves[rows], categories[rows] = kind, each.categories
        steepness[rows], location[rows] = each.steepness, each.location
    values = np.ascontiguousarray(values[:, : max(4, 2 * categories.max())])
    first_code = np.cumsum(categories) - categories
    return (
        ItemArrays(curves, values, categories, first_code, np.repeat(np.arange(size), categories), directions),
        steepness,
        location,
    )


def _kind_of_item(parameters: pl.DataFrame) -> pl.Expr:
    def differs(name: str, usual: float) -> pl.Expr:
        return pl.col(name).fill_null(usual) != usual if name in parameters.columns else pl.lit(False)

    return (
        pl.when(pl.col("model") != "logistic")
        .then("model")
        .when(differs("d", 1))
        .then(pl.lit("4PL"))
        .when(differs("c", 0))
        .then(pl.lit("3PL"))
        .when(differs("a", 1))
        .then(pl.lit("2PL"))
        .otherwise(pl.lit("1PL"))
    )
