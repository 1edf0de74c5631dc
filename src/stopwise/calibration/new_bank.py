"""The bank that a calibration gives: its estimates, beside any anchors, with the items' wording."""

from collections.abc import Collection

import numpy as np
import polars as pl

from stopwise._kernels import Floats
from stopwise.calibration.answers import Answers
from stopwise.calibration.fitted import FittedTrait
from stopwise.calibration.item_pool import Fits
from stopwise.files.banks.headings import STANDARD_ERROR
from stopwise.files.banks.wording import wording_of
from stopwise.irt.bank import Bank
from stopwise.irt.traits import Traits

_DECIMALS = 6


def estimates_of(fits: Fits, anchors: Bank | None) -> pl.DataFrame:
    """A row per estimated item, in the plain layout with standard errors, and with the anchors' D if they have one."""
    tables = [_estimates(trait) for trait in fits.traits if trait.estimates.likelihood.free]
    if not tables:
        return pl.DataFrame(schema={"id": pl.String, "model": pl.String, "D": pl.Float64})
    table = pl.concat(tables, how="diagonal")
    if anchors and anchors.parameters["D"].n_unique() == 1:
        scaling = anchors.parameters["D"][0]
        table = table.with_columns(pl.col("a", "a_se") / scaling, D=pl.lit(scaling, pl.Float64))
    return table.with_columns(pl.exclude("id", "model", "D").round(_DECIMALS))


def _estimates(trait: FittedTrait) -> pl.DataFrame:
    ids = pl.Series("id", trait.bank.ids[: trait.estimates.likelihood.free])
    return trait.estimates.parameters.select(ids, pl.all()).hstack(trait.estimates.standard_errors)


def bank_of(answers: Answers, fits: Fits, anchors: Bank | None, correlations: Floats, reverse: Collection[str]) -> Bank:
    """The anchors come first. Their bank's items without parameters stay so unless they have been estimated."""
    estimated = estimates_of(fits, anchors)
    errors = [name for name in estimated.columns if STANDARD_ERROR.fullmatch(name)]
    kept = [anchors.parameters.filter(~pl.col("id").is_in(fits.freed))] if anchors else []
    parameters = pl.concat([*kept, estimated.drop(errors)], how="diagonal")
    parameters = answers.table.attributes.select("id").join(parameters, on="id", maintain_order="left")
    parameters = parameters.select(sorted(parameters.columns, key=column_order))
    waiting = [id for id in anchors.uncalibrated if id not in estimated["id"]] if anchors else []
    ids = pl.DataFrame({"id": [*parameters["id"], *waiting]})

    attributes = ids.join(answers.table.attributes, on="id", how="left", maintain_order="left")
    earlier_errors = pl.col(name for name in attributes.columns if STANDARD_ERROR.fullmatch(name))
    attributes = attributes.with_columns(pl.when(~pl.col("id").is_in(estimated["id"].implode())).then(earlier_errors))
    attributes = attributes.with_columns(
        pl.lit(None, pl.String).alias(name) for name in errors if name not in attributes
    )
    attributes = attributes.update(estimated.select("id", pl.col(errors).cast(pl.String)), on="id")

    if turned := set(reverse) & set(answers.models):
        attributes = attributes.with_columns(reverse=pl.Series([_reversal(answers, id, turned) for id in ids["id"]]))
    bank = Bank(
        parameters,
        attributes=attributes,
        passages=anchors.passages if anchors else None,
        name="the calibrated bank",
        layout=f"from {answers.raw.name}",
        structure=_structure(parameters["id"].to_list(), fits, anchors, correlations),
    )
    bank.wording = wording_of(bank, None, None)
    return bank


def column_order(name: str) -> tuple[bool, int, int]:
    """The plain layout's, followed by the standard errors."""
    stem = name.removesuffix("_se").rstrip("0123456789")
    number = int(name.removesuffix("_se").removeprefix(stem) or 0)
    order = ("id", "model", "D", "a", "b", "c", "d")
    return (
        name.endswith("_se"),
        (order.index(stem) if stem in order else len(order)) + len(order) * bool(number),
        number,
    )


def _reversal(answers: Answers, id: str, turned: set[str]) -> str:
    """An item that was reversed for the calibration must be reversed when it is served."""
    stated = answers.instrument.item(answers.instrument.places[id]).reverse
    # Scores come with the table's own reversals already made, so turning them once more undoes those.
    is_reversed = stated != (id in turned) if answers.raw.scored else stated or id in turned
    return "yes" if is_reversed else "no"


def _structure(ids: list[str], fits: Fits, anchors: Bank | None, correlations: Floats) -> Traits | None:
    """The anchors' covariances belong to their scale, so they stay."""
    if anchors and anchors.structure:
        names, covariance = anchors.traits, anchors.structure.covariance
    else:
        names, covariance = tuple(trait.name for trait in fits.traits), correlations.round(_DECIMALS)
    if len(names) == 1:
        return None
    return Traits(names, np.eye(len(names))[[names.index(fits.trait_of[id]) for id in ids]], covariance)


def without(bank: Bank, ids: Collection[str]) -> Bank:
    rows = np.flatnonzero([id not in ids for id in bank.ids])
    smaller = Bank(
        bank.parameters[rows],
        attributes=bank.attributes.filter(~pl.col("id").is_in(list(ids))),
        passages=bank.passages,
        name=bank.name,
        layout=bank.layout,
        structure=bank.structure and bank.structure.of_items(rows),
    )
    smaller.wording = {id: item for id, item in bank.wording.items() if id not in ids}
    return smaller
