"""From raw answers to a bank.

Table `items` of `calibrate`: A row per item, with its parameters as in a bank, and their standard errors in columns
        such as `a_se`.
    id, answers: The item, and how many people answered it.
    status: `estimated`, `anchor`, `freed` for an anchor that drifted, or `left out`.
    s_x2, s_x2_df, curve_x2, curve_x2_df, p, rmsd: As in `item_fit`.
    flags: The checks that it failed.

Table `findings` of `calibrate`: At most ten things to decide on, the costliest first.
    items, id: The items concerned, and the first of them. Both are blank for a finding about the whole test.
    check, why, action: The check, what it found, and what was done or should be.
    cost: The share of the items' information that is lost, counted twice or in doubt.

Table `flags` of `calibrate`: All that the findings are made from: a row for each item or cluster that a check flags.
    check, what, action, items: As in `findings`.
    detail: What was found of these items.
    doubt: The share of their own information that is in doubt.

Table `counts` of `calibrate`: A row per item and option.
    id, option, category: The item, the option, and the category that it counts as.
    count, share, mean_theta: How many chose it, their share, and their mean theta.

Table `population` of `calibrate`: A row per trait.
    people, mean, sd: How many people there are, and the mean and SD of their theta.

Table `groups` of `calibrate`: The same for each group of `by` or `forms`.
    group, people, mean, sd: The group, its size, and the mean and SD of its theta.

Table `correlations` of `calibrate`: The traits' correlations among these people, with a row and a column for each.

Table `item_fit` of `calibrate`: Whether each item's answers follow its curve. In this and the tables below, `p` is for
        one test alone. A flag needs both a large effect and significance at 5% for all of a check's tests together.
    id, answers: The item, and how many people answered it.
    s_x2, s_x2_df: Orlando and Thissen's S-X² and its degrees of freedom, if 90% of people answered everything.
    curve_x2, curve_x2_df: Otherwise, a test for slow waves around the curve.
    rmsd: The root mean squared gap between the observed and expected shares at or below a category.
    p, flagged: A flag needs an `rmsd` of 0.03, or at least 0.05 for an anchor.

Table `curves` of `calibrate`: Up to ten rows per item.
    id, theta, people: The item, and a group of people of about the same theta.
    observed, expected: Their mean category, and the model's.

Table `dependence` of `calibrate`: Pairs of items that agree beyond the trait: the flagged ones, and the 20 next most
        significant.
    id, other, people: The two items, and how many answered both.
    q3: Yen's correlation of their residuals, which is biased below zero.
    adjusted_q3: The same averaged over each person's posterior, which centres on zero.
    p, flagged: A flag needs an `adjusted_q3` of 0.2.

Table `depends` of `calibrate`: What the bank's column of that name is made from.
    id, other, correlation: An item, one of its strongest partners, and their adjusted Q3 with its noise shrunk away.

Table `dimension` of `calibrate`: Whether the residuals hold a second trait.
    eigenvalue: That of the first principal component of the adjusted Q3 matrix.
    residual_correlation: What is typical of the items that load on it.
    beyond_chance, flagged: A flag needs an `eigenvalue` of 2 that is beyond chance, with a `residual_correlation` of
        0.03.

Table `dif` of `calibrate`: Whether a group answers an item otherwise at the same theta. The table `drift` says
        likewise whether an anchor is answered otherwise than its parameters say.
    id, answers: The item, and how many of the group answered it.
    by, group, against: The column of groups, the group, and whom it is compared with.
    shift, slope_ratio: The change in the item's location, which is positive if it is harder, and in its slope. Large
        ones are rough.
    effect: The root mean squared change in the expected answer, as a share of the item's range.
    x2, p, flagged: A score test. A flag needs an `effect` of 0.05.

List `calibrate`: Each `--model` needs the number of answers to an item that is given here. Aim for 500, and for 1,000
        under the 3PL.
    graded, gpcm: A slope, and thresholds or steps. For an item of two categories they are the 2PL. They need 100.
    2pl: A slope and a difficulty. It needs 100.
    1pl, pcm: Difficulties or steps, and one slope for all such items. They need 50.
    3pl: A slope, a difficulty and a lower asymptote, under priors. It needs 200.

List `calibrate`: The table of `--items` may have these columns. Any other is an attribute, and goes into the bank. One
        run takes up to 2,000 items of up to 15 categories, 5,000 parameters on a trait, 1,000,000 people, and
        200,000,000 people times items.
    id: The item's column in the answers.
    text, options, key, reverse: The wording, as in a bank. Keys and options score letters and words.
    model: The item's own model, in place of `--model`.
"""

import os
from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import polars as pl

from stopwise._checks import choice, number, whole
from stopwise._settings import listing, made
from stopwise.calibration import new_bank
from stopwise.calibration.assignment import fit_as_assigned
from stopwise.calibration.checks import Checks, check
from stopwise.calibration.findings import findings_of
from stopwise.calibration.fitting import Fits
from stopwise.calibration.flags import flags_of
from stopwise.calibration.item_pool import item_pool
from stopwise.calibration.option_counts import counts_of
from stopwise.calibration.populations import groups_table, population_table
from stopwise.calibration.reading import held_out
from stopwise.calibration.reading.answers import Reader
from stopwise.calibration.reading.items import ItemTable, model_called
from stopwise.calibration.samples import checksums
from stopwise.calibration.trait_correlations import correlations
from stopwise.design.saving import files_of_bank
from stopwise.design.scale_mistakes import BEYOND_ANY_THETA
from stopwise.errors import BankError, DesignError, UnsettledError
from stopwise.files.advice import advised
from stopwise.files.answers.groups import AboutPeople
from stopwise.files.banks.plain import plain_table
from stopwise.files.options import BankOptions, ResponseOptions
from stopwise.files.output.guard import TableFile
from stopwise.files.output.writing import PathLike, real_path
from stopwise.files.reading import read_bank
from stopwise.files.tables.sheets import Source
from stopwise.irt.bank import Bank
from stopwise.progress import working
from stopwise.report import Document, display
from stopwise.report.pages.calibration import calibration_document, opening
from stopwise.spelling import spelled
from stopwise.study.reportable import Reportable

_MOST_NAMED = 30
_AMPLE_PEOPLE = 500


@dataclass(frozen=True, eq=False, repr=False)
class Calibration(Reportable):
    """The outcome of `calibrate`.

    Attributes:
        bank: Any anchors, and the items whose estimates can be trusted. Standard errors are attributes such as `a_se`.
        log_likelihood: Of the answers to those items. With several traits, the sum of each trait's own.
        items: A row per item that was answered or listed: its `status` (estimated, anchor, freed or left out),
            parameters, standard errors and fit, and in `flags` the checks that it failed. New items come first.
        counts: A row per option: `id`, `option`, `category`, `count`, `share`, and its choosers' `mean_theta`.
        population: A row per trait: `people`, `mean` and `sd`.
        groups: A row per group of `by` or `forms`: `group`, `people`, `mean` and `sd`, and first any `trait`.
        correlations: Of the traits among these people; a row and a column for each.
        findings: At most ten, the costliest first: the `check`, `why`, the `action`, the `cost` and the `items`.
        checks: The tables behind the findings.
        held_out: The answers of those whom `hold_out` kept out of the fit, as `compare` and `tune` take `responses`.
        notes: How the files were read.
    """

    bank: Bank
    log_likelihood: float
    items: pl.DataFrame
    counts: pl.DataFrame
    population: pl.DataFrame
    groups: pl.DataFrame
    correlations: pl.DataFrame
    findings: pl.DataFrame
    checks: Checks
    held_out: pl.DataFrame | None
    notes: list[str]
    sources: Sequence[object]
    _TABLES = ("items", "findings", "counts", "population", "groups", "correlations")

    @property
    def finding(self) -> str:
        status = self.items["status"].to_list()
        wording = {"estimated": "estimated", "anchor": "from the anchors", "freed": "freed for drift"}
        parts = [f"{status.count(kind):,} {said}" for kind, said in wording.items() if kind in status]
        left_out = self.items.filter(status="left out")["id"]
        more = ", ..." if len(left_out) > _MOST_NAMED else ""
        rest = f" Left out: {', '.join(left_out[:_MOST_NAMED])}{more}." if len(left_out) else ""
        return f"The bank has {len(self.bank):,} items: {', '.join(parts)}.{rest}"

    def attention(self) -> list[str]:
        """The findings in words, under a line that counts them."""
        rows = self.findings["cost", "why", "action"].rows()
        return [opening(self.findings), *(f"{cost:5.1%}  {why} {action}" for cost, why, action in rows)]

    def tables(self) -> dict[str, pl.DataFrame]:
        return super().tables() | vars(self.checks)

    def _printed(self) -> list[display.DisplayTable | str]:
        return [*self.attention(), *super()._printed()]

    def without(self, ids: Collection[str]) -> "Calibration":
        """With those items taken out of `bank`, `items` and `held_out`. Nothing is estimated again."""
        return replace(
            self,
            bank=new_bank.without(self.bank, ids),
            items=self.items.remove(pl.col("id").is_in(ids)),
            held_out=None if self.held_out is None else self.held_out.remove(pl.col("item").is_in(ids)),
        )

    def save_bank(self, path: PathLike, *, force: bool = False) -> None:
        """Write the bank in the plain layout, which needs no options to be read."""
        answers = self.sources[0]
        origin = real_path(answers) if isinstance(answers, str | os.PathLike) else self.bank.fingerprint
        # What is there may be a bank's only copy, so unasked it gives way only to one from the same answers.
        TableFile(path, f"calibrate for {origin}", self.sources, force).write(plain_table(self.bank))

    def document(self) -> Document:
        return calibration_document(
            self.finding, self.tables(), self.bank, self.checks, self.log_likelihood, self.notes
        )


@working("calibrating")
@listing(ResponseOptions)
def calibrate(
    answers: Source,
    model: str | None = None,
    *,
    items: Source | Sequence[str] | None = None,
    traits: str | None = None,
    anchors: Bank | Source | None = None,
    by: AboutPeople = None,
    forms: str | None = None,
    hold_out: float = 0,
    seed: int = 1,
    keys: str | None = None,
    bars: str | None = None,
    **reading: Any,
) -> Calibration:
    """Estimate item parameters from answers, and check them. An item without a trustworthy estimate is left out.

    Args:
        answers: A path, frame or array, in any form that `read_responses` takes.
        model: 1pl, 2pl, 3pl, graded, gpcm or pcm. With two categories, graded and gpcm are the 2PL. By default the
            anchors' model, or else graded.
        items: The items' ids, or a table with an `id` and any of `text`, `options`, `key`, `reverse`, `model` and
            attributes. By default, the numbered series of columns that hold answers.
        traits: The column of that table that holds each item's trait.
        anchors: A bank or its file. Its items keep their parameters unless they have drifted, and set the scale.
        by: The column of the answers that holds people's groups, a list of such columns, or a group for each person.
            Each group gets its own mean and SD, and each column a check of DIF.
        forms: "groups" if different forms went to different groups, or "routed" if answers in the file decided them.
            It is asked for only if the forms' people differ.
        hold_out: The share of the people to keep out of the fit, such as 0.25. Their answers are in `held_out`, with
            their ids and any columns of `by` and `ignore`.
        seed: It decides who is held out.
        keys: As in `read_bank`, for the table of items.
        bars: The same.
        **reading: How to read the answers.
    """
    options = made(ResponseOptions, "calibrate", reading, "argument")
    model = None if model is None else model_called(model)
    forms = None if forms is None else choice(spelled("forms"), forms, ("groups", "routed"))
    table = None if items is None else _item_table(items, BankOptions(keys=keys, bars=bars))
    known = None if anchors is None else _anchor_bank(anchors)
    if known is not None and abs(middle := np.median(known.location)) > BEYOND_ANY_THETA:
        raise DesignError(
            f"The anchors' difficulties lie around {middle:.0f}, which looks like a reporting scale. Give their "
            "parameters on the theta scale."
        )
    hold_out, seed = number(spelled("hold_out"), hold_out, least=0, below=1), whole(spelled("seed"), seed, least=0)
    everybody = Reader(answers, table, known, model or "graded", by, hold_out > 0).read(options)
    held = held_out.drawn(everybody, hold_out, seed)
    read = held_out.without(everybody, held) if hold_out else everybody
    fits, divisions = fit_as_assigned(read, known, item_pool(read, known, traits, model), forms)

    estimates = list(fits.traits.values())
    matrix, population, counts = correlations(estimates), population_table(estimates), counts_of(fits)
    checks = Checks.joined([check(each, divisions) for each in estimates])
    sums = {id: checksums(everybody.responses.categories[:, item.column], held) for id, item in fits.pool.items()}
    bank = new_bank.bank_of(fits, matrix, checks.depends, options.reverse, sums)
    checks = replace(checks, flags=pl.concat([flags_of(fits, counts, bank), checks.flags]))
    items_table = _items(fits, bank, checks)
    notes = [read.responses.reading, *read.table.notes]
    if held.any():
        notes.append(f"{held.sum():,} of the people held out of the fit, with seed {seed}")
    if known:
        notes.append(f"anchors from {known.reading}")
    if (~held).sum() < _AMPLE_PEOPLE:
        notes.append(f"with fewer than {_AMPLE_PEOPLE} people the estimates are rough, and the checks miss much")
    return Calibration(
        bank=bank,
        log_likelihood=sum(each.expectation.log_likelihood for each in estimates),
        items=bank.as_shown(items_table),
        counts=counts,
        population=population,
        groups=bank.as_shown(groups_table(estimates if divisions else [])),
        correlations=pl.DataFrame(matrix, population["trait"].to_list(), orient="row"),
        findings=findings_of(checks.flags, estimates, items_table.height),
        checks=checks,
        held_out=held_out.as_export(everybody, held, bank.ids) if held.any() else None,
        notes=notes,
        sources=[answers, items, *(files_of_bank(known) if known else ())],
    )


def _item_table(source: Source, options: BankOptions) -> ItemTable:
    if isinstance(source, Bank):
        source = plain_table(source)
    return advised(lambda tried: ItemTable.read(source, tried.keys, tried.bars), options, lambda _: [])


def _anchor_bank(anchors: Bank | Source) -> Bank:
    if isinstance(anchors, Bank):
        return anchors
    try:
        return read_bank(anchors)
    except UnsettledError as question:
        raise BankError(
            "The anchors' file leaves something open. Settle it with read_bank, or run stopwise inspect on that file "
            f"with --write-bank and the options below, and take the result as the anchors.\n{question}"
        ) from None


def _items(fits: Fits, bank: Bank, checks: Checks) -> pl.DataFrame:
    new, rows = fits.answers.models, []
    changed = (
        dict.fromkeys(new, "estimated") | dict.fromkeys(fits.freed, "freed") | dict.fromkeys(fits.left_out, "left out")
    )
    for id, item in sorted(fits.pool.items(), key=lambda pair: (pair[0] not in new, pair[0] not in changed)):
        if id in changed or item.counts.any():
            model = item.model if id in changed else None
            rows.append((id, item.trait, model, changed.get(id, "anchor"), item.counts.sum()))
    items = pl.DataFrame(rows, {"id": str, "trait": str, "model": str, "status": str, "answers": int}, orient="row")
    for table in (
        bank.parameters.drop("model"),
        bank.attributes.select("id", new_bank.ERRORS.cast(pl.Float64, strict=False)),
        checks.item_fit.select("id", "s_x2", "s_x2_df", "curve_x2", "curve_x2_df", "p", "rmsd"),
        checks.flags.explode("items")
        .group_by(id="items")
        .agg(flags=pl.col("check").unique(maintain_order=True).str.join(", ")),
    ):
        items = items.join(table, on="id", how="left", maintain_order="left")
    return items
