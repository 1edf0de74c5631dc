"""The report's sections on decisions and on the blueprint."""

import polars as pl

from stopwise.report import display, exam_findings, trait_sections, trait_tables
from stopwise.report.comparison_plots import is_simulated, reference_name
from stopwise.report.display import DisplayTable
from stopwise.report.document import Section
from stopwise.report.findings import share
from stopwise.report.terms import terms_of
from stopwise.simulation.metrics.columns import about
from stopwise.simulation.results import Results

_DEFINITIONS = {
    "accuracy": "The share of decisions that put the examinee at their true level.",
    "consistency": "The share of examinees who get the same decision at two independent sittings.",
    "kappa": "Consistency beyond chance (Cohen's kappa): 0 if the sittings are unrelated, and 1 if they always agree.",
    "false_pass": "A decision above the true level, as a share of all examinees.",
    "false_fail": "A decision below the true level, as a share of all examinees.",
    "agreement_full_bank": "Real people have no true level, so each decision is set against the one from all of that "
    "person's answers. Those contain the test's own, so agreement tends to overstate accuracy.",
    "score_disagrees": "The share whose final score lies on the other side of a cut from their decision, as can "
    "happen when a rule decides by a test of its own.",
    "incomplete": "The share whose test ended short of its minimum or blueprint. They have no decision.",
}


def decisions(results: Results) -> list[Section]:
    summary, terms = results.summary, terms_of(results)
    if "passed" not in summary.columns:
        return []
    text = exam_findings.of_decisions(results)
    if len(trait_tables.names(results)) > 1:
        text += (
            " Each trait with cuts has a decision of its own. The first table counts pairs of person and trait, so "
            "fewer people than it shows have every decision right." + trait_sections.about_colours(results)
        )
    definitions = {terms.title(name): words for name, words in _DEFINITIONS.items() if name in summary.columns}
    definitions["SE at the cut"] = exam_findings.about_se_at_cut(results, reference_name(results))
    if is_simulated(results):
        definitions["Examinees"] = "Simulated, as Methods says. A population nearer the cut gets more wrong decisions."
    columns = ["mean_length", *(name for name in about("decisions") if name != "se_at_cut")]
    tables = [
        display.of(summary, ["rule", *columns, "incomplete"], True, summary.height, terms),
        *trait_sections.table_by_trait(results, columns),
        exam_findings.table_of_cuts(results),
    ]
    section = Section("Decisions", text, "decisions", tables=tables, terms=definitions)
    drawn = ["passed", "accuracy", "false_pass", "false_fail", "agreement_full_bank"]
    return trait_sections.with_figures_by_theta(section, results, *drawn)


def blueprint(results: Results) -> list[Section]:
    if not results.compliance.height:
        return []
    worst = results.compliance.group_by("constraint", maintain_order=True).agg(pl.col("met").min())
    broken = worst.filter(pl.col("met") < 1)
    rules = results.compliance["rule"].n_unique()
    tests = f"All {results.cohort.size:,} tests" + (", under each adaptive rule," if len(results.rules) > 1 else "")
    text = f"{tests} met all {worst.height} constraints." if worst.height > 1 else f"{tests} met the one constraint."
    if broken.height:
        text = (
            f"Some tests missed {broken.height} of the {worst.height} constraints. They ended early, without a "
            "decision, because the items left to them could not complete the blueprint."
        )
        text += " Each share is the lowest under any rule." if rules > 1 else ""
    sentences = _sentences(results)
    rows = [[label, sentences.get(label, ""), share(met)] for label, met in worst.rows()]
    table = DisplayTable(["constraint", "in words", "tests that met it"], rows, [False, False, True])
    return [Section("Blueprint", text, tables=[table])]


def _sentences(results: Results) -> dict[str, str]:
    """By label, which several rows may share. Bare results have no design, and so no table of constraints."""
    from stopwise.report.blueprint_words import sentence

    design = getattr(results, "design", None)
    sentences: dict[str, list[str]] = {}
    for row in design.planner.constraints.to_dicts() if design else ():
        sentences.setdefault(row["label"], []).append(sentence(row))
    return {label: " ".join(own) for label, own in sentences.items()}
