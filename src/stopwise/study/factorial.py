"""Factorial studies: every combination of banks, settings, rules and replications, in one tidy table.

List `study file`: `stopwise factorial` reads these keys. Only the first three are needed.
    format: As in a design file.
    rules: A list of rules. They share each cell's examinees and answers.
    [banks.NAME]: A table for each bank, with the keys of `[bank]`.
    estimators, selectors: Lists of the levels of those two factors.
    [vary]: Further factors: any key of `[test]`, with a list of its levels.
    [test], [report]: The settings that all cells share, and a reporting scale.
    replications, seed: Replication r uses the seed `seed + r - 1` in every condition.
    examinees, target: As for `compare`, in each cell.

Table `summary` of `factorial`: The metrics for each cell and rule. A condition is a bank with one level of each
        factor, and a cell is one replication of it. Every table has a column for each factor.
    bank, replication: The bank's name, and the replication's number from 1.
    min_items, max_items: The limits that were in force for the rule.

Table `by_theta` of `factorial`: The same for each band of true `theta`.

Table `pooled` of `factorial`: The metrics for each condition and rule, from the examinees of all replications
        together.
    replications: How many were pooled.

Table `pooled_by_theta` of `factorial`: The same for each band of true `theta`.
"""

import itertools
import sys
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from typing import Any, Literal, overload

import polars as pl
from pydantic import Field

from stopwise._checks import one_or_many, whole
from stopwise.design.design import Design
from stopwise.design.planner import reporting_scale
from stopwise.design.settings import Settings
from stopwise.design.toml import BankTable, ReportTable, Strict, bank_of, read_toml, test_settings
from stopwise.errors import DesignError
from stopwise.files.output.writing import PathLike
from stopwise.irt.bank import Bank
from stopwise.progress import working
from stopwise.report import Document
from stopwise.report.core.methods import versions
from stopwise.report.core.terms import PLAIN, Terms
from stopwise.report.pages.factorial import factorial_document, of_factorial
from stopwise.rules import Rule
from stopwise.rules.text import RuleLike, as_rule
from stopwise.simulation.results import Results
from stopwise.simulation.run import named_target
from stopwise.simulation.workers import Progress, Sums, merge, workers
from stopwise.study.checkpoints import Checkpoint, identity
from stopwise.study.compare import compare, describe, methods_of, simulated_cohort
from stopwise.study.reportable import Reportable

Banks = Bank | Mapping[str, Bank] | Iterable[Bank]
_MOST_CELLS = 100_000


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Factorial(Reportable):
    """The outcome of `factorial` with `full=True`. A condition is a bank with one level of each factor.

    Attributes:
        summary: A row of `Study.summary` for each condition, replication and rule.
        by_theta: The same by band of true theta, and by trait if there are several.
        pooled: A row for each condition and rule, from the examinees of all replications together.
        pooled_by_theta: The same by band of true theta.
        factors: The columns that name a condition.
        terms: The reporting scale and the names of the sides, for what is printed. The tables stay in theta.
    """

    summary: pl.DataFrame
    by_theta: pl.DataFrame
    pooled: pl.DataFrame
    pooled_by_theta: pl.DataFrame
    factors: Sequence[str]
    methods: Mapping[str, str]
    terms: Terms
    sources: tuple[object, ...]
    _TABLES = ("summary", "by_theta", "pooled", "pooled_by_theta")

    @property
    def _varied(self) -> list[str]:
        return [name for name in self.factors if self.pooled[name].n_unique() > 1] or ["bank"]

    @property
    def finding(self) -> str:
        return of_factorial(self.pooled, self._varied, self.terms)

    def document(self) -> Document:
        return factorial_document(
            self.finding, self.pooled, self.pooled_by_theta, self._varied, self.methods, self.terms
        )


@overload
def factorial(banks: Banks, rules: Iterable[RuleLike], *, full: Literal[True], **options: Any) -> Factorial: ...
@overload
def factorial(
    banks: Banks, rules: Iterable[RuleLike], *, full: Literal[False] = ..., **options: Any
) -> pl.DataFrame: ...
def factorial(
    banks: Banks,
    rules: Iterable[RuleLike],
    *,
    estimators: Sequence[str] = ("eap",),
    selectors: Sequence[str] = ("info",),
    vary: Mapping[str, Sequence[Any]] | None = None,
    replications: int = 1,
    examinees: int | None = None,
    target: float | str | None = None,
    seed: int = 1,
    checkpoints: PathLike | None = None,
    threads: int | None = None,
    scheduler: Any = None,
    progress: Progress | None = None,
    notify: Callable[[str], None] | None = None,
    full: bool = False,
    **settings: Any,
) -> pl.DataFrame | Factorial:
    """Cross the factors, and return a row of `Study.summary` for each combination and rule.

    Args:
        banks: One bank or several, by name if they are given in a dictionary.
        rules: They share each cell's examinees and answers.
        estimators: The levels of `estimator`.
        selectors: The levels of `selector`.
        vary: Levels of further `Design` settings, such as `{"max_items": [20, 30]}`.
        replications: Replication r uses the seed `seed + r - 1` in every cell.
        checkpoints: A folder for finished cells. A later call reuses those whose inputs and code are the same. That
            cannot be known of a user's own rule or selector, so a cell with one is always run.
        notify: Told how many cells were reused. By default that is printed on standard error.
        full: Return a `Factorial`, which also has results by theta, pooled replications, figures and a report.
        examinees: As for `compare`, and so are `target`, `seed`, `threads`, `scheduler` and `progress`.
        **settings: `Design` settings that all cells share.
    """
    if not isinstance(banks, Mapping):
        listed = one_or_many(banks)
        banks = {getattr(bank, "name", ""): bank for bank in listed}
        if len(banks) < len(listed):
            raise DesignError("Two banks have the same name. Pass a dictionary of banks by name.")
    scale = reporting_scale(Settings(scale=settings.get("scale")))
    chosen = [as_rule(rule, scale) for rule in one_or_many(rules)]
    factors: dict[str, Sequence[Any]] = {"estimator": estimators, "selector": selectors, **(vary or {})}
    factors |= {name: [settings.pop(name)] for name in ("estimator", "selector") if name in settings}
    for name, levels in {"banks": list(banks), "rules": chosen, **factors}.items():
        if isinstance(levels, str) or not isinstance(levels, Sequence) or not levels:
            raise DesignError(f"The levels of {name} must be a list with something in it, not {levels!r}.")
    cells = list(itertools.islice(itertools.product(banks.items(), *factors.values()), _MOST_CELLS + 1))
    if len(cells) * whole("replications", replications) > _MOST_CELLS:
        raise DesignError(f"A study can have at most {_MOST_CELLS:,} cells.")

    def design_of(bank: Bank, levels: Sequence[Any]) -> Design:
        return Design(bank, **settings | dict(zip(factors, levels, strict=True)))

    for (_, bank), *levels in cells:  # A faulty cell should not wait for hours to show itself.
        design = design_of(bank, levels)
        for rule in chosen:
            design.planner.arm(rule)
    seeds = range(whole("seed", seed, least=0), seed + replications)
    folder = None if checkpoints is None else Path(checkpoints).expanduser()
    tables: dict[str, list[pl.DataFrame]] = defaultdict(list)
    sources: dict[object, None] = {}
    with working("running conditions", len(cells)) as advance, workers(threads, scheduler) as pool:
        running = {"threads": threads, "scheduler": pool.client, "progress": progress}
        runner = _Runner(chosen, seeds, examinees, scale.read(target, "distance"), folder, running)
        for (name, bank), *levels in cells:
            design = design_of(bank, levels)
            shown = [each if isinstance(each, int | float) else str(each) for each in levels]
            for key, table in runner.tables(design, {"bank": name, **dict(zip(factors, shown, strict=True))}):
                if full or key == "summary":
                    tables[key].append(table)
            sources |= dict.fromkeys(file for file in design.files() if isinstance(file, str | Path))
            advance(1)
    if checkpoints is not None:
        (notify or partial(print, file=sys.stderr))(runner.account(checkpoints))
    stacked = {key: pl.concat(parts, how="diagonal_relaxed") for key, parts in tables.items()}
    if not full:
        return stacked["summary"]
    first = design_of(cells[0][0][1], cells[0][1:])
    methods = _methods(banks, factors, first, runner)
    # Conditions that differ in their terms can be compared only in the plain ones.
    terms = PLAIN if factors.keys() & {"scale", "sides"} else Terms(first.reporting_scale, first._common_sides)
    return Factorial(**stacked, factors=["bank", *factors], methods=methods, terms=terms, sources=tuple(sources))


@dataclass(frozen=True)
class _Runner:
    """Runs the replications of one condition after another, and counts where their results came from."""

    rules: list[Rule]
    seeds: range
    examinees: int | None
    target: float | None
    folder: Path | None
    running: dict[str, Any]
    counts: Counter[str] = field(default_factory=Counter)

    def tables(self, design: Design, labels: dict[str, Any]) -> Iterator[tuple[str, pl.DataFrame]]:
        """Adding up the sums makes one study of all the examinees, in which an RMSE or a share is as it should be."""
        arms = [design.planner.arm(rule) for rule in self.rules]
        cohort = simulated_cohort(design, self.examinees, None, self.seeds[0])
        inputs = identity(design, self.rules) if self.folder else None
        totals: list[Sums] = [{} for _ in arms]
        for replication, seed in enumerate(self.seeds, start=1):
            sums = self._sums(design, seed, inputs)
            results, named = Results(arms, sums, cohort, self.target), labels | {"replication": replication}
            yield "summary", _labelled(results.summary, named)
            yield "by_theta", _labelled(results.by_theta, named)
            totals = list(map(merge, totals, sums))
        results = Results(arms, totals, replace(cohort, size=cohort.size * len(self.seeds)), self.target)
        named = labels | {"replications": len(self.seeds)}
        yield "pooled", _labelled(results.summary, named)
        yield "pooled_by_theta", _labelled(results.by_theta, named)

    def _sums(self, design: Design, seed: int, inputs: str | None) -> list[Sums]:
        options: dict[str, Any] = {"examinees": self.examinees, "target": self.target, "seed": seed}
        saved = Checkpoint(self.folder, f"{inputs}{options}") if self.folder and inputs else None
        self.counts.update(["cells"] if saved else ["cells", "unprovable"])
        if saved and saved.path.exists():
            sums = saved.read()
            self.counts.update(["reused" if sums else "damaged"])
            if sums:
                return sums
        sums = compare(design, self.rules, **options, **self.running).sums
        for each in sums:
            del each["exposure_by_band"]  # No table of a factorial study needs it.
        if saved:
            saved.write(sums)
        return sums

    def account(self, folder: PathLike) -> str:
        counts = self.counts
        parts = [f"{counts['reused']:,} of {counts['cells']:,} cells reused from {folder}"]
        if counts["unprovable"]:
            parts.append(f"{counts['unprovable']:,} use your own rule or selector, and are always run")
        if counts["damaged"]:
            parts.append(f"{counts['damaged']:,} damaged, and run again")
        return "; ".join(parts)


def _labelled(table: pl.DataFrame, labels: dict[str, Any]) -> pl.DataFrame:
    columns = (pl.lit(pl.Series(label, [value])).first() for label, value in labels.items())
    return table.select(*columns, pl.exclude(labels))


def _methods(
    banks: Mapping[str, Bank], factors: dict[str, Sequence[Any]], first: Design, runner: _Runner
) -> dict[str, str]:
    seeds, arms = runner.seeds, [first.planner.arm(rule) for rule in runner.rules]
    who = describe(simulated_cohort(first, runner.examinees, None, seeds[0]))
    methods = methods_of(first, who, None, arms, runner.target or named_target(arms))
    return {
        **{f"Bank {name}": f"{bank.reading}; fingerprint {bank.fingerprint}" for name, bank in banks.items()},
        **{f"Levels of {name}": "; ".join(map(str, levels)) for name, levels in factors.items()},
        "First condition": f"{methods.design}; {who} in each replication. The lines below are for it too.",
        **methods.details,
        "Seeds": f"{seeds[0]} to {seeds[-1]}, one for each replication" if len(seeds) > 1 else str(seeds[0]),
        "Software": versions(),
    }


class _StudyFile(Strict):
    format: int
    rules: list[str]
    banks: dict[str, BankTable]
    estimators: list[str] | None = None
    selectors: list[str] | None = None
    vary: dict[str, list[Any]] | None = None
    replications: int | None = None
    examinees: int | None = None
    target: float | str | None = None
    seed: int | None = None
    test: dict[str, Any] = Field(default_factory=dict)
    report: ReportTable | None = None


@overload
def run_study_file(path: PathLike, *, full: Literal[True], **options: Any) -> Factorial: ...
@overload
def run_study_file(path: PathLike, *, full: Literal[False] = ..., **options: Any) -> pl.DataFrame: ...
def run_study_file(path: PathLike, **options: Any) -> pl.DataFrame | Factorial:
    """Run the factorial study that a TOML file describes. Finished cells go into a folder beside it.

    Args:
        path: The study file.
        **options: `full`, `checkpoints`, `threads`, `scheduler`, `progress` or `notify`, as for `factorial`.
    """
    path = Path(path).expanduser()
    study: _StudyFile = read_toml(path, _StudyFile)
    banks = {name: bank_of(table, path.parent, study.format) for name, table in study.banks.items()}
    given = study.model_dump(exclude_none=True, exclude={"format", "banks", "test", "report"})
    if study.report:
        given["scale"] = (study.report.mean, study.report.sd)
    arguments = {"checkpoints": path.with_suffix(".cells"), **given, **test_settings(study.test, path), **options}
    found: pl.DataFrame | Factorial = factorial(banks, **arguments)
    return replace(found, sources=(*found.sources, path)) if isinstance(found, Factorial) else found
