"""The report of a calibration."""

from importlib.metadata import version

import polars as pl

from stopwise.calibration.checks import Checks
from stopwise.irt.bank import Bank
from stopwise.report import Document, Section, display
from stopwise.report.core.methods import versions
from stopwise.report.pages import calibration_checks as checked
from stopwise.report.pages import calibration_methods as methods
from stopwise.report.pages.calibration_checks import shown


def calibration_document(
    finding: str, tables: dict[str, pl.DataFrame], bank: Bank, checks: Checks, log_likelihood: float, notes: list[str]
) -> Document:
    items, findings = tables["items"], tables["findings"]
    is_flagged = pl.col("id").is_in(items.drop_nulls("flags")["id"].implode())
    sections = [
        *_findings(findings),
        _parameters(items),
        checked.item_fit(checks, items.filter(status="anchor")["id"]),
        checked.dependence(checks),
        checked.dimension(checks),
        Section(
            "Options and categories",
            "The mean theta of those who chose an option should rise with its category. Flagged items come first.",
            folded={"Who chose each option": shown(tables["counts"].sort(~is_flagged, maintain_order=True))},
        ),
        *checked.invariance(checks),
        _people(bank, tables),
    ]
    summary = methods.summary(items, checks, grouped=tables["groups"]["group"].n_unique() > 1)
    entries = {
        "Summary": summary,
        "Answers": "; ".join(notes),
        "Log-likelihood": f"{log_likelihood:,.2f}",
        "Bank": bank.reading,
        "Bank fingerprint": bank.fingerprint,
        "Whole tables": "Long tables are cut short here. --out, or save_tables in Python, writes them whole.",
        "Software": f"{versions()}, SciPy {version('scipy')}",
    }
    citations = [paper for author, paper in methods.PAPERS.items() if author in summary]
    return Document("Calibration", f"{finding} {opening(findings)}", sections, entries, citations)


def opening(findings: pl.DataFrame) -> str:
    several = f"There are {findings.height} findings, ranked by the share of the items' information that is in doubt."
    one = "There is 1 finding, with the share of the items' information that is in doubt."
    return {0: "The checks found nothing.", 1: one}.get(findings.height, several)


def _findings(findings: pl.DataFrame) -> list[Section]:
    rows = enumerate(findings["why", "action", "cost"].rows(), 1)
    terms = {f"{place}. Cost {cost:.1%}": f"{why} {action}" for place, (why, action, cost) in rows}
    text = (
        "The cost is the share of the items' information that is lost, counted twice or in doubt. An item stays in the "
        "bank unless a finding says otherwise."
    )
    return [Section("Findings", text, terms=terms)] if terms else []


def _parameters(items: pl.DataFrame) -> Section:
    labels = [
        name for name in items.select("^(trait|model|status|D)$").columns if items[name].drop_nulls().n_unique() > 1
    ]
    table = items.select("id", *labels, "answers", r"^[a-d]\d*(_se)?$", "flags")
    digest = display.of(items, items.drop(r"^(D|(s|curve)_x2(_df)?|p|rmsd|(b\d+|c)_se)$").columns)
    scaling = " or ".join(f"{each:g}" for each in items["D"].drop_nulls().unique())
    text = f"Each estimate has its standard error after it. D is {scaling}."
    return Section(
        "Parameters",
        text,
        tables=[shown(table.rename(lambda name: name.replace("_se", "_error")))],
        digests=[digest],
    )


def _people(bank: Bank, frames: dict[str, pl.DataFrame]) -> Section:
    population, groups, correlations = (frames[name] for name in ("population", "groups", "correlations"))
    text = (
        "The anchors set the scale, and these people's mean and SD are estimated on it."
        if "anchor" in frames["items"]["status"]
        else "These people set the scale: their mean is 0 and their SD is 1. Scores compare others with them."
    )
    of_groups = [shown(groups)] if groups.height else []
    text += " Each group has its own mean and SD on that scale." * len(of_groups)
    tables = [shown(bank.as_shown(population)), *of_groups]
    if len(names := population["trait"].to_list()) > 1:
        # A trait's name is the user's text, so it must not be taken for a column that has a format of its own.
        rows = [[name, *(f"{value:z.2f}" for value in correlations[name])] for name in names]
        tables.append(display.DisplayTable(["correlation", *names], rows, [False, *[True] * len(names)]))
        text += (
            " Each trait was calibrated alone, so the log-likelihood is the sum of the traits' own. Each pair's "
            "correlation was then fitted with the items fixed, and error of measurement does not weaken it."
        )
    return Section("The people", text, tables=tables, digests=tables)
