"""Factorial studies: every combination of banks, settings, rules and replications, in one tidy table."""

import hashlib
import itertools
import sys
from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import cache, partial
from importlib.metadata import version
from pathlib import Path
from typing import Any

import polars as pl
from pydantic import Field

from stopwise._checks import whole
from stopwise.design.design import Design
from stopwise.design.snapshot import snapshot
from stopwise.design.toml import BankTable, Strict, bank_of, read_toml, test_settings
from stopwise.engine.selectors.registry import is_built_in
from stopwise.errors import DesignError
from stopwise.files.writing import PathLike, write_table
from stopwise.irt.bank import Bank
from stopwise.rules import Rule
from stopwise.rules.text import RuleLike, as_rule
from stopwise.simulation.workers import Progress, workers
from stopwise.study.compare import compare

_MOST_CELLS = 100_000


def factorial(
    banks: Bank | Mapping[str, Bank] | Iterable[Bank],
    rules: Iterable[RuleLike],
    *,
    estimators: Sequence[str] = ("eap",),
    selectors: Sequence[str] = ("info",),
    vary: Mapping[str, Sequence[Any]] | None = None,
    replications: int = 1,
    examinees: int | None = None,
    target: float | None = None,
    seed: int = 1,
    checkpoints: PathLike | None = None,
    threads: int | None = None,
    scheduler: Any = None,
    progress: Progress | None = None,
    notify: Callable[[str], None] | None = None,
    **settings: Any,
) -> pl.DataFrame:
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
        examinees: As for `compare`, and so are `target`, `seed`, `threads`, `scheduler` and `progress`.
        **settings: `Design` settings that all cells share.
    """
    listed = [banks] if isinstance(banks, Bank) else list(banks.values() if isinstance(banks, Mapping) else banks)
    names = list(banks) if isinstance(banks, Mapping) else [getattr(bank, "name", "") for bank in listed]
    if len(set(names)) < len(names):
        raise DesignError("Two banks have the same name. Pass a dictionary of banks by name.")
    chosen = [
        as_rule(rule) for rule in ([rules] if isinstance(rules, str) or not isinstance(rules, Iterable) else rules)
    ]
    factors: dict[str, Sequence[Any]] = {"estimator": estimators, "selector": selectors, **(vary or {})}
    factors |= {name: [settings.pop(name)] for name in ("estimator", "selector") if name in settings}
    for name, levels in {"banks": listed, "rules": chosen, **factors}.items():
        if isinstance(levels, str) or not isinstance(levels, Sequence) or not levels:
            raise DesignError(f"The levels of {name} must be a list with something in it, not {levels!r}.")
    cells = list(
        itertools.islice(itertools.product(zip(names, listed, strict=True), *factors.values()), _MOST_CELLS + 1)
    )
    if len(cells) * whole("replications", replications) > _MOST_CELLS:
        raise DesignError(f"A study can have at most {_MOST_CELLS:,} cells.")

    def design_of(bank: Bank, levels: Sequence[Any]) -> Design:
        return Design(bank, **settings | dict(zip(factors, levels, strict=True)))

    for (_, bank), *levels in cells:  # A faulty cell should not wait for hours to show itself.
        design = design_of(bank, levels)
        for rule in chosen:
            design.planner.arm(rule)
    tables, reused, unprovable = [], 0, 0
    with workers(threads, scheduler) as pool:
        for (name, bank), *levels in cells:
            design = design_of(bank, levels)
            identity = None if checkpoints is None else _identity(design, chosen)
            for replication in range(1, replications + 1):
                options: dict[str, Any] = {
                    "examinees": examinees,
                    "target": target,
                    "seed": whole("seed", seed, least=0) + replication - 1,
                }
                saved = None
                if checkpoints is not None and identity is not None:
                    key = hashlib.sha256(f"{identity}{options}".encode()).hexdigest()[:24]
                    saved = Path(checkpoints).expanduser() / f"{key}.parquet"
                unprovable += saved is None
                if saved is not None and saved.exists():
                    summary, reused = pl.read_parquet(saved, glob=False), reused + 1
                else:
                    summary = compare(
                        design, chosen, threads=threads, scheduler=pool.client, progress=progress, **options
                    ).summary
                    if saved is not None:
                        write_table(saved, summary)
                labels = {
                    "bank": name,
                    **{
                        factor: level if isinstance(level, int | float) else str(level)
                        for factor, level in zip(factors, levels, strict=True)
                    },
                    "replication": replication,
                }
                tables.append(
                    summary.select(
                        *(pl.lit(pl.Series(label, [value])).first() for label, value in labels.items()),
                        pl.exclude(labels),
                    )
                )
    if checkpoints is not None:
        why = f"; {unprovable:,} use your own rule or selector, and are always run" if unprovable else ""
        (notify or partial(print, file=sys.stderr))(
            f"{reused:,} of {len(tables):,} cells reused from {checkpoints}{why}"
        )
    return pl.concat(tables, how="diagonal_relaxed")


def _identity(design: Design, rules: list[Rule]) -> str | None:
    """All that a cell's results depend on; None if that includes a user's code, which can read anything at all."""
    plan = design.planner.arm(None).plan
    own_rules = [*rules, *([] if design.stop is None else [design.stop])]
    if not all(rule.built_in for rule in own_rules) or not is_built_in(plan.selector):
        return None
    return repr((_software(), snapshot(design, fitted=False), plan.selector, [str(rule) for rule in rules]))


@cache
def _software() -> str:
    """The package's source, which can change without its version, and the libraries that compute."""
    digest = hashlib.sha256()
    for path in sorted(Path(__file__).parent.parent.rglob("*.py")):
        digest.update(path.read_bytes())
    return " ".join([digest.hexdigest(), *map(version, ("numpy", "numba", "highspy"))])


class _StudyFile(Strict):
    format: int
    rules: list[str]
    banks: dict[str, BankTable]
    estimators: list[str] | None = None
    selectors: list[str] | None = None
    vary: dict[str, list[Any]] | None = None
    replications: int | None = None
    examinees: int | None = None
    target: float | None = None
    seed: int | None = None
    test: dict[str, Any] = Field(default_factory=dict)


def run_study_file(path: PathLike, **options: Any) -> pl.DataFrame:
    """Run the factorial study that a TOML file describes. Finished cells go into a folder beside it.

    Args:
        path: The study file.
        **options: `checkpoints`, `threads`, `scheduler`, `progress` or `notify`, as for `factorial`.
    """
    path = Path(path).expanduser()
    study: _StudyFile = read_toml(path, _StudyFile)
    banks = {name: bank_of(table, path.parent) for name, table in study.banks.items()}
    given = study.model_dump(exclude_none=True, exclude={"format", "banks", "test"})
    return factorial(
        banks, **{"checkpoints": path.with_suffix(".cells"), **given, **test_settings(study.test, path), **options}
    )
