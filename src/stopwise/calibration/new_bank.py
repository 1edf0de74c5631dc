"""The bank that a calibration gives: its estimates, beside any anchors, with the items' wording."""

from collections.abc import Collection

import numpy as np
import polars as pl
import polars.selectors as cs

from stopwise._kernels import Floats
from stopwise.calibration.fitting import Fits
from stopwise.calibration.reading.answers import Answers
from stopwise.files.banks.headings import CALIBRATED_ON, STANDARD_ERROR
from stopwise.files.banks.wording import wording_of
from stopwise.irt.bank import Bank
from stopwise.irt.dependence import DEPENDS, cells_of, has_depends, pairs_in
from stopwise.irt.traits import Traits

ERRORS = cs.matches(f"^{STANDARD_ERROR.pattern}$")
_FIRST_COLUMNS = cs.by_name("id", "model", "D", "a", "b", "c", "d", require_all=False)
_DECIMALS = 6


def bank_of(
    fits: Fits, correlations: Floats, pairs: pl.DataFrame, reverse: Collection[str], checksums: dict[str, str]
) -> Bank:
    """The anchors come first. Their bank's items without parameters stay so unless they have been estimated."""
    answers, anchors, estimated = fits.answers, fits.anchors, _estimated(fits)
    kept = [anchors.parameters.filter(~pl.col("id").is_in(fits.freed))] if anchors else []
    parameters = pl.concat([*kept, estimated.drop(ERRORS)], how="diagonal")
    parameters = answers.table.attributes.select("id").join(parameters, on="id", maintain_order="left")
    parameters = parameters.select(_FIRST_COLUMNS, ~_FIRST_COLUMNS)
    waiting = [id for id in anchors.uncalibrated if id not in estimated["id"]] if anchors else []
    ids = pl.DataFrame({"id": [*parameters["id"], *waiting]})

    attributes = ids.join(answers.table.attributes, on="id", how="left", maintain_order="left")
    attributes = attributes.with_columns(pl.when(~pl.col("id").is_in(estimated["id"].implode())).then(ERRORS))
    errors = estimated.select("id", ERRORS.cast(pl.String), pl.col("id").replace(checksums).alias(CALIBRATED_ON))
    attributes = pl.concat([attributes, errors.clear()], how="diagonal").update(errors, on="id")
    if anchors and has_depends(anchors):
        # What their bank says of two anchors stays, as their parameters do.
        is_new = pl.any_horizontal(pl.col("id", "other").is_in(estimated["id"].implode()))
        pairs = pl.concat([pairs_in(anchors).filter(~is_new), pairs.filter(is_new)])
    attributes = attributes.drop(cs.matches(f"(?i)^{DEPENDS}$"))
    attributes = attributes.join(cells_of(pairs), on="id", how="left", maintain_order="left")
    if turned := set(reverse) & set(answers.models):
        attributes = attributes.with_columns(reverse=pl.Series([_reversal(answers, id, turned) for id in ids["id"]]))
    bank = Bank(
        parameters,
        attributes=attributes,
        passages=anchors.passages if anchors else None,
        name="the calibrated bank",
        layout=f"from {answers.raw.name}",
        structure=_structure(parameters["id"], fits, correlations),
    )
    bank.wording = wording_of(bank, None, None)
    return bank


def _estimated(fits: Fits) -> pl.DataFrame:
    """A row per estimated item, in the plain layout with standard errors, and with the anchors' D if they have one."""
    tables = [each.parameters.hstack(each.standard_errors) for each in fits.traits.values() if each.likelihood.free]
    if not tables:
        return pl.DataFrame(schema={"id": pl.String})
    table = pl.concat(tables, how="diagonal")
    if fits.anchors and len(scalings := fits.anchors.parameters["D"].unique()) == 1:
        table = table.with_columns(pl.col("a", "a_se") / scalings[0], D=scalings[0])
    return table.with_columns(pl.exclude("id", "model", "D").round(_DECIMALS))


def _reversal(answers: Answers, id: str, turned: set[str]) -> str:
    """An item that was reversed for the calibration must be reversed when it is served."""
    stated = answers.instrument.item(answers.instrument.places[id]).reverse
    # Scores come with the table's own reversals already made, so turning them once more undoes those.
    is_reversed = stated != (id in turned) if answers.raw.scored else stated or id in turned
    return "yes" if is_reversed else "no"


def _structure(ids: pl.Series, fits: Fits, correlations: Floats) -> Traits | None:
    """The anchors' covariances belong to their scale, so they stay."""
    names, covariance = tuple(fits.traits), correlations.round(_DECIMALS)
    if fits.anchors:
        names, covariance = fits.anchors.traits, fits.anchors.covariance
    if len(names) == 1:
        return None
    return Traits(names, np.eye(len(names))[[names.index(fits.pool[id].trait) for id in ids]], covariance)


def without(bank: Bank, ids: Collection[str]) -> Bank:
    rows = np.flatnonzero([id not in ids for id in bank.ids])
    smaller = Bank(
        bank.parameters[rows],
        attributes=bank.attributes.filter(~pl.col("id").is_in(ids)),
        passages=bank.passages,
        name=bank.name,
        layout=bank.layout,
        structure=bank.structure and bank.structure.of_items(rows),
    )
    smaller.wording = {id: item for id, item in bank.wording.items() if id not in ids}
    return smaller
