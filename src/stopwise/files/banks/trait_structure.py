"""Which traits a bank has, what they are called, and how they are correlated."""

import re
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import polars as pl

from stopwise._kernels import Floats
from stopwise.errors import BankError
from stopwise.files.banks.correlations import Matrix, check_count, from_cells, read_matrix
from stopwise.files.banks.headings import TRAIT, roles_of
from stopwise.files.banks.item_rows import ItemRows
from stopwise.files.banks.parameters import Parameters
from stopwise.files.options import BankOptions
from stopwise.files.tables import headers
from stopwise.files.tables.cells import column_at
from stopwise.files.tables.sheets import Table
from stopwise.irt.traits import Traits
from stopwise.spelling import spelled

COVARIANCE = "covariance"
"""In the plain layout, the model of the rows that hold the traits' matrix."""


def without_matrix(table: Table) -> tuple[Table, Matrix | None]:
    """The plain layout's rows of items, and the matrix in its other rows."""
    weights = [index for index, heading in enumerate(table.header) if heading.startswith(TRAIT)]
    roles = roles_of(table.header, {}, table.name) if weights else {}
    if not {"id", "model"} <= roles.keys():
        return table, None
    of_matrix = column_at(roles["model"]).str.strip_chars().str.to_lowercase().eq_missing(COVARIANCE)
    rows = table.cells().filter(of_matrix).select(map(str, [roles["id"], *weights])).fill_null("").rows()
    if not rows:
        return table, None
    names = tuple(id.removeprefix(TRAIT).strip() for id, *_ in rows)
    if names != _names_in(table.header):
        raise BankError(f"{table.name} needs a {COVARIANCE} row for each of its {TRAIT} columns, in the same order.")
    matrix = from_cells(table.name, names, [row[1:] for row in rows])
    return replace(table, body=table.body.filter(~of_matrix)), matrix


def traits_of(
    items: ItemRows, parameters: Parameters, attributes: pl.DataFrame, options: BankOptions, own: Matrix | None
) -> Traits | None:
    """None for a bank of one trait."""
    matrix = own if options.correlations is None else read_matrix(options.correlations)
    directions = parameters.directions
    if directions is None:
        if isinstance(options.traits, str):
            return _by_column(items, attributes, options.traits, matrix)
        if options.traits is not None or matrix:
            raise BankError(
                f"{items.name} has one slope for each item, and nothing says which trait an item measures. Name the "
                f"column that does, as in {spelled(traits='domain')}, or give a file for each trait."
            )
        return None
    names = _names_in(items.header)
    if isinstance(options.traits, str) or (names and options.traits is not None):
        advice = f"Drop {spelled('traits')}" + ("." if names else ", or give it a name for each slope.")
        raise BankError(f"{items.name} has a column for each trait, which says what its items measure. {advice}")
    if not names:
        names, matrix = _names_of_slopes(items.name, directions.shape[1], options.traits, matrix)
    crossing = (np.count_nonzero(directions, axis=1) > 1) & (parameters.table["model"] == "nominal").to_numpy()
    items.refuse([(crossing, "a nominal item can measure only one trait.")])
    return structure(items.name, names, directions, matrix)


def structure(source: str, names: Sequence[str], directions: Floats, matrix: Matrix | None) -> Traits | None:
    """The traits, checked. Without a matrix they are uncorrelated."""
    check_count(len(names), source)
    names = [name.strip() for name in names]
    folded = [name.casefold() for name in names]
    for name, weights in zip(names, directions.T, strict=True):
        if not name:
            raise BankError(f"{source}: a trait's name is blank.")
        if folded.count(name.casefold()) > 1:
            raise BankError(f"{source}: two traits are called {name!r}, letter case aside. Spell each trait one way.")
        if not weights.any():
            raise BankError(f"{source}: no item has a slope on the trait {name}. Remove the trait, or add its items.")
    covariance = matrix.for_traits(names) if matrix else np.eye(len(names))
    if len(names) == 1:
        return None
    return Traits(tuple(names), directions + 0.0, np.ascontiguousarray(covariance) + 0.0)


def _names_in(header: Sequence[str]) -> tuple[str, ...]:
    return tuple(heading.removeprefix(TRAIT).strip() for heading in header if heading.startswith(TRAIT))


def _names_of_slopes(
    source: str, count: int, given: Sequence[str] | None, matrix: Matrix | None
) -> tuple[tuple[str, ...], Matrix | None]:
    if matrix:
        matrix.check_size(count)
    if given is None:
        return (matrix and matrix.names) or tuple(f"F{place + 1}" for place in range(count)), matrix
    if len(given) != count:
        raise BankError(f"{source} has slopes for {count} traits, but {spelled('traits')} names {len(given)}.")
    if matrix and matrix.names:
        if not all(map(_could_rename, matrix.names, given)):
            raise BankError(
                f"{matrix.source} has the traits {', '.join(matrix.names)}, but {spelled('traits')} calls the slopes' "
                f"traits {', '.join(given)}. The slopes and the matrix must be in the same order: drop "
                f"{spelled('traits')} if they are, or else correct the matrix."
            )
        matrix = replace(matrix, names=())
    return tuple(given), matrix


def _could_rename(old: str, new: str) -> bool:
    """A number such as F1 takes any name, and D can become depression."""
    old, new = old.strip().casefold(), new.strip().casefold()
    return bool(re.fullmatch(r"[a-z_]*\d+", old)) or new.startswith(old) or old.startswith(new)


def _by_column(items: ItemRows, attributes: pl.DataFrame, heading: str, matrix: Matrix | None) -> Traits | None:
    column = attributes.columns[headers.find(attributes.columns, heading, items.name)]
    of_items = attributes[column].head(items.cells.height)
    items.refuse([(of_items.is_null().to_numpy(), f"its trait, in the column {column}, is blank.")])
    names = of_items.unique(maintain_order=True).to_list()
    check_count(len(names), f"{items.name}: the column {column}")
    if matrix and matrix.names:
        places = {name.casefold(): place for place, name in enumerate(matrix.names)}
        names.sort(key=lambda name: places.get(name.casefold(), len(places)))
    elif matrix:
        # A matrix without names could follow the file or the alphabet.
        values, alphabetical = matrix.for_traits(names), np.argsort([name.casefold() for name in names])
        if (values != values[np.ix_(alphabetical, alphabetical)]).any():
            raise BankError(
                f"{matrix.source} does not name its traits, so their order is in doubt. Head its columns with "
                f"{', '.join(names)}, in the order that it has them."
            )
    directions = (of_items.to_numpy()[:, None] == np.array(names, dtype=object)).astype(np.float64)
    return structure(items.name, names, directions, matrix)
