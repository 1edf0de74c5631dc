"""A bank as a table in the plain layout."""

import polars as pl

from stopwise.files.banks.headings import ATTRIBUTE, TRAIT, is_parameter, role_of
from stopwise.files.banks.trait_structure import COVARIANCE
from stopwise.files.banks.unread_columns import possible_parameters
from stopwise.files.banks.wording import WORDING, settled_attributes
from stopwise.irt.bank import Bank


def plain_table(bank: Bank) -> pl.DataFrame:
    """A bank in the plain layout, which settles every question that reading it could raise."""
    parameters = bank.parameters
    if "b1" in parameters.columns:
        parameters = parameters.with_columns(categories=bank.categories)
    if "d" in parameters.columns:
        # Only letter case would tell d from D.
        parameters = parameters.rename({"d": "upper"}) if (parameters["d"] != 1).any() else parameters.drop("d")
    if bank.structure:
        names = [TRAIT + name for name in bank.traits]
        parameters = parameters.hstack(pl.DataFrame(bank.structure.directions, names, orient="row"))
    attributes = settled_attributes(bank)
    # The file's own column of models is restated by the parameters.
    attributes = attributes.drop([name for name in attributes.columns if role_of(name) == "model"][:1])
    attributes = attributes.rename(
        {name: ATTRIBUTE + name for name in attributes.columns[1:] if _could_be_mistaken(name, attributes)}
    )
    rows = attributes.join(parameters, on="id", how="left", maintain_order="left")
    rows = rows.select(*parameters.columns, *attributes.columns[1:])
    if not bank.structure:
        return rows
    matrix = pl.DataFrame(bank.covariance, names, orient="row")
    return pl.concat([rows, matrix.with_columns(id=pl.Series(names), model=pl.lit(COVARIANCE))], how="diagonal")


def _could_be_mistaken(name: str, attributes: pl.DataFrame) -> bool:
    """Whether an attribute's name or values would make it pass for something else."""
    role = role_of(name)
    if role in WORDING:
        return role not in attributes.columns
    if role == "model" or is_parameter(role) or name.startswith(ATTRIBUTE):
        return True
    return bool(possible_parameters(attributes, {name: name}))
