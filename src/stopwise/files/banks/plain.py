"""A bank as a table in the plain layout."""

import polars as pl

from stopwise.files.banks.headings import ATTRIBUTE, TRAIT, is_parameter, meaning
from stopwise.files.banks.trait_structure import COVARIANCE
from stopwise.files.banks.unread_columns import possible_parameters
from stopwise.files.banks.wording import WORDING, settled_attributes
from stopwise.irt.bank import Bank
from stopwise.irt.traits import Traits


def plain_table(bank: Bank) -> pl.DataFrame:
    """A bank in the plain layout, which settles every question that reading it could raise."""
    parameters = bank.parameters
    if "b1" in parameters.columns:
        parameters = parameters.with_columns(categories=bank.categories)
    if "d" in parameters.columns:
        # Only letter case would tell d from D.
        parameters = parameters.rename({"d": "upper"}) if (parameters["d"] != 1).any() else parameters.drop("d")
    attributes = settled_attributes(bank)
    # The file's own column of models is restated by the parameters.
    attributes = attributes.drop([name for name in attributes.columns if meaning(name)[0] == "model"][:1])
    attributes = attributes.rename(
        {name: ATTRIBUTE + name for name in attributes.columns[1:] if _could_be_mistaken(name, attributes)}
    )
    rows = attributes.join(parameters, on="id", how="left", maintain_order="left")
    rows = rows.select(*parameters.columns, *attributes.columns[1:])
    return _with_traits(rows, bank.structure, after=parameters.width) if bank.structure else rows


def _could_be_mistaken(name: str, attributes: pl.DataFrame) -> bool:
    """Whether an attribute's name or values would make it pass for something else."""
    role = meaning(name)[0]
    if role in WORDING:
        return role not in attributes.columns
    if role == "model" or is_parameter(role) or name.startswith(ATTRIBUTE):
        return True
    return bool(possible_parameters(attributes, {name: name}))


def _with_traits(table: pl.DataFrame, traits: Traits, after: int) -> pl.DataFrame:
    """The plain layout with a column of weights for each trait after so many others, and the matrix below."""
    names = [TRAIT + name for name in traits.names]
    weights = pl.DataFrame(traits.directions, schema=names, orient="row")
    matrix = pl.DataFrame(traits.covariance, schema=names, orient="row")
    matrix = matrix.with_columns(id=pl.Series(names), model=pl.lit(COVARIANCE))
    blanks = weights.clear(table.height - weights.height)
    whole = pl.concat([table.hstack(pl.concat([weights, blanks])), matrix], how="diagonal")
    return whole.select(pl.col(name) for name in (*table.columns[:after], *names, *table.columns[after:]))
