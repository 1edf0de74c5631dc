"""What a study shows of change, short forms, agreement, subgroups and screening, in sentences that can be quoted."""

import polars as pl

from stopwise.report import intervals, trait_tables
from stopwise.report.evidence_verdicts import BETTER, CLOSE, UNFAIR, WORSE, remarks, verdict
from stopwise.report.findings import Row, length, share, side_effects
from stopwise.report.pooled_bands import FEWEST_IN_BAND
from stopwise.report.terms import Terms, terms_of
from stopwise.simulation.cohorts import Recorded
from stopwise.simulation.metrics.screening import RATES
from stopwise.simulation.population import Population
from stopwise.simulation.results import Results
from stopwise.simulation.visits import FollowUp, TrueChange
from stopwise.spelling import spelled

MOST_TOLD = 4
_RATE_NAMES = {"ppv": "positive predictive value", "npv": "negative predictive value"}
_STANDARDS = {"true theta": "the true theta", "full bank": "the score on the full bank"}
_CAUTIONS = {
    "true theta": "These simulated people follow the model; an outside criterion usually agrees less.",
    "full bank": "The full bank contains the test's own answers; an outside criterion usually agrees less.",
}


def listed(words: list[str]) -> str:
    return " and ".join(filter(None, [", ".join(words[:-1]), *words[-1:]]))


def without_twins(results: Results, table: pl.DataFrame) -> pl.DataFrame:
    """Each rule once, without the fixed lengths that a line-up adds."""
    return table.filter(~pl.col("rule").is_in(list(results.twins.values()))).unique(maintain_order=True)


def rest(count: int, what: str) -> list[str]:
    return [f"The table has the other {what}."] if count > MOST_TOLD else []


def _on_trait(results: Results, row: Row) -> str:
    return f" on {row['trait']}" if len(trait_tables.names(results)) > 1 else ""


def of_change(results: Results) -> str:
    assert isinstance(results.cohort, FollowUp)
    rows = without_twins(results, results.summary).to_dicts()
    whom = "scores" if len(trait_tables.names(results)) > 1 else "people"
    changes = dict(zip(results.cohort.truth.traits, results.cohort.changes, strict=True))
    unchanged = [name for name in trait_tables.names(results) if changes[name] == 0]
    nobody_changed = len(unchanged) == len(trait_tables.names(results))
    sentences = ["Nobody truly changed." if nobody_changed else f"The true change is {true_change(results)}."]
    for row in rows[:MOST_TOLD]:
        if row["false_findings"] is None:
            sentences.append(f"Under {row['rule']}, nobody has a complete test at both visits.")
            continue
        false = intervals.of_share(
            row["false_findings"], intervals.people_behind(results, row["rule"], "false_findings")
        )
        if row["power"] is None:
            found = f"wrongly calls {false} of {whom} changed"
        else:
            power = intervals.of_share(row["power"], intervals.people_behind(results, row["rule"], "power"))
            found = f"finds it in {power} of {'changed scores' if unchanged else whom}"
            found += f", and errs on {false} of all scores" if unchanged else ""
        sentences.append(f"{row['rule']} {found}, in {length(row)}.")
    sentences += rest(len(rows), "rules")
    if nobody_changed:
        sentences.append(f"For power, pass a change such as {spelled(change=0.5)}.")
    elif not unchanged:
        worst = max(row["false_findings"] or 0 for row in rows)
        rate = f"at most {share(worst)} under these rules" if worst else "and there were none"
        sentences.append(
            f"False findings here are changes in the wrong direction, {rate}; "
            f"{spelled(change=0)} gives their rate among unchanged people."
        )
    return " ".join([*sentences, intervals.NOTE, *side_effects(rows, [])])


def true_change(results: Results) -> str:
    assert isinstance(results.cohort, FollowUp)
    terms, names = terms_of(results), trait_tables.names(results)
    written = {
        name: _change(change, terms)
        for name, change in zip(results.cohort.truth.traits, results.cohort.changes, strict=True)
        if name in names
    }
    if len(set(written.values())) > 1:
        traits = {change: [name for name in written if written[name] == change] for change in written.values()}
        return ", and ".join(f"{change} for {listed(own)}" for change, own in traits.items())
    return written[names[0]] + (" for each trait" if len(names) > 1 else "")


def _change(change: TrueChange, terms: Terms) -> str:
    if isinstance(change, Population):
        return f"{change} in theta"
    if change == 0:
        return "0"
    return terms.setting(change) if terms.scaled else f"{change:g} in theta"


def of_short_forms(results: Results) -> str:
    rows, terms = {row["rule"]: row for row in results.summary.to_dicts()}, terms_of(results)
    recorded = isinstance(results.cohort, Recorded)
    name, error = ("rmsd_full_bank", "an RMSD from the full bank") if recorded else ("rmse", "an RMSE")
    rule, forms = rows[trait_tables.leading_rule(results)], trait_tables.short_forms(results)
    if rule[name] is None:
        return "Some trait has no scores, so the forms cannot be set against the adaptive test."
    sentences = [
        f"The adaptive test {rule['rule']} has {error} of {intervals.of_error(rule, name, terms)}, in {length(rule)}."
    ]
    verdicts = []
    for form in (rows[each] for each in forms[:MOST_TOLD]):
        if form[name] is None:
            sentences.append(f"{form['rule']} leaves some trait without scores.")
            continue
        verdicts.append(verdict(results, rule, form, name))
        told = verdicts[-1] + _on_single_traits(results, form["rule"], name, verdicts[-1])
        sentences.append(f"{form['rule']} has {intervals.of_error(form, name, terms)}, in {length(form)}: {told}.")
    sentences += [*rest(len(forms), "forms"), *remarks(verdicts)]
    if len(trait_tables.names(results)) > 1:
        sentences.append("Errors are means over the traits.")
    if isinstance(results.cohort, FollowUp):
        sentences.append("These are the errors of the second visit's scores.")
    return " ".join([*sentences, intervals.NOTE])


def _on_single_traits(results: Results, form: str, name: str, overall: str) -> str:
    """The clear differences that a verdict on the mean over the traits would hide."""
    if len(trait_tables.names(results)) == 1:
        return ""
    rows = (results.by_trait.filter(rule=rule) for rule in (trait_tables.leading_rule(results), form))
    tests, forms = (each.unique("trait", maintain_order=True).to_dicts() for each in rows)
    verdicts = {
        own["trait"]: verdict(results, test, own, name)
        for test, own in zip(tests, forms, strict=True)
        if test[name] is not None and own[name] is not None
    }
    others = _by_verdict(verdicts, [each for each in (WORSE, BETTER) if each != overall], "on", "traits")
    return f" overall, but {others}" if others else ""


def _by_verdict(verdicts: dict[str, str], told: list[str], preposition: str, plural: str) -> str:
    parts = []
    for each in told:
        if names := [name for name, own in verdicts.items() if own == each]:
            parts.append(f"{each} {preposition} {_some(names, plural)}")
    return "; ".join(parts)


def _some(names: list[str], plural: str) -> str:
    return listed(names) if len(names) <= MOST_TOLD else f"{len(names)} {plural}"


def of_agreement(results: Results) -> str:
    terms, rule = terms_of(results), trait_tables.leading_rule(results)
    rows = results.by_trait.filter(rule=rule).unique("trait", maintain_order=True).to_dicts()
    sentences = []
    for row in rows[:MOST_TOLD]:
        subject = f"Under {rule}, scores{_on_trait(results, row)}"
        if row["correlation_full_bank"] is None or row["reliability"] is None:
            sentences.append(f"{subject} are too few, or too much alike, to be set against the full bank's.")
            continue
        limits = f"{terms.number(row['agreement_lower'])} to {terms.distance(row['agreement_upper'])}"
        sentences.append(
            f"{subject} correlate {row['correlation_full_bank']:.3f} with the full bank's, with 95% limits of "
            f"agreement from {limits}, and have a reliability of {row['reliability']:.2f}; "
            f"{share(row['at_floor'])} are at the floor and {share(row['at_ceiling'])} at the ceiling."
        )
    sentences += rest(len(rows), "traits")
    sentences.append("The full bank contains the test's own answers, so a separate measure would agree less.")
    if getattr(results.cohort, "hybrid", False):
        sentences.append("Answers that people did not give were simulated.")
    return " ".join(sentences)


def named_groups(table: pl.DataFrame) -> pl.DataFrame:
    return table.with_columns(group=pl.col("group").fill_null("(blank)"))


def of_subgroups(results: Results, by: str) -> str:
    table = named_groups(results.by_group.filter(by=by)).filter(pl.col("rmsd_full_bank").is_not_null())
    small = table.filter(pl.col("examinees") < FEWEST_IN_BAND)["group"].unique(maintain_order=True).to_list()
    table = table.filter(~pl.col("group").is_in(small))
    traits = table.partition_by("trait") if "trait" in table.columns else [table]
    verdicts = [_verdicts_by_group(results, own) for own in traits[:MOST_TOLD]]
    sentences = [
        each for own, found in zip(traits, verdicts, strict=False) for each in _across_groups(results, own, by, found)
    ]
    sentences += rest(len(traits), "traits")
    sentences += remarks([each for by_form in verdicts for own in by_form.values() for each in own.values()])
    if sentences:
        sentences.append(intervals.NOTE)
    if small:
        names = _some([f'"{name}"' for name in small], "subgroups")
        sentences.append(f"Too small to judge, with fewer than {FEWEST_IN_BAND} people: {names}.")
    return " ".join(sentences)


def _verdicts_by_group(results: Results, table: pl.DataFrame) -> dict[str, dict[str, str]]:
    """On each short form, in each subgroup."""
    tests = {row["group"]: row for row in table.filter(rule=trait_tables.leading_rule(results)).to_dicts()}
    return {
        form: {
            f'"{row["group"]}"': verdict(results, tests[row["group"]], row, "rmsd_full_bank")
            for row in table.filter(rule=form).to_dicts()
            if row["group"] in tests
        }
        for form in trait_tables.short_forms(results)[:MOST_TOLD]
    }


def _across_groups(results: Results, table: pl.DataFrame, by: str, verdicts: dict[str, dict[str, str]]) -> list[str]:
    terms, rule, name = terms_of(results), trait_tables.leading_rule(results), "rmsd_full_bank"
    rows = table.filter(rule=rule).unique("group", maintain_order=True).sort(name).to_dicts()
    if not rows:
        return []
    ends = [f'{intervals.of_error(row, name, terms)} for {by} "{row["group"]}"' for row in (rows[0], rows[-1])]
    span = f"runs from {ends[0]} to {ends[1]}" if len(rows) > 1 else f"is {ends[0]}"
    sentences = [f"Under {rule}, the RMSD from the full bank{_on_trait(results, rows[0])} {span}."]
    return sentences + [
        f"{form} is {_by_verdict(own, [WORSE, BETTER, CLOSE, UNFAIR], 'for', 'subgroups')}."
        for form, own in verdicts.items()
        if own
    ]


def of_screening(results: Results) -> str:
    table, terms = overall_screening(results), terms_of(results)
    leading = trait_tables.leading_rule(results)
    rule = leading if leading in table["rule"] else table["rule"][0]
    rows, sentences = table.filter(rule=rule).to_dicts(), []
    for row in rows[:MOST_TOLD]:
        if not row["examinees"]:
            sentences.append(f"Under {rule}, nobody has a decision{_on_trait(results, row)} to be judged.")
            continue
        cases = row["true_positives"] + row["false_negatives"]
        sentences.append(
            f"Judged against {_STANDARDS.get(row['against'], row['against'])}, with {cases:,} cases among "
            f"{row['examinees']:,} people, {rule} screens{_on_trait(results, row)} for "
            f"{_cases(row, rows, terms)} with {_rates(row, *RATES)}."
        )
    sentences += rest(len(rows), "cuts")
    forms = table.filter(pl.col("rule").is_in(trait_tables.short_forms(results)[:MOST_TOLD]))
    if len(rows) == 1:
        sentences += [f"{row['rule']} has {_rates(row, 'sensitivity', 'specificity')}." for row in forms.to_dicts()]
    if isinstance(results.cohort, FollowUp):
        sentences.append("These are the second visit's decisions, and the cases are those after the change.")
    sentences += [intervals.NOTE, "Predictive values hold only where cases are as common as here."]
    return " ".join(sentences + [caution for against, caution in _CAUTIONS.items() if against in table["against"]])


def overall_screening(results: Results) -> pl.DataFrame:
    table = results.screening.unique(maintain_order=True)
    return table.filter(pl.col("by").is_null()) if "by" in table.columns else table


def _cases(row: Row, rows: list[Row], terms: Terms) -> str:
    """The side that is looked for. `rows` has every cut of the same rule."""
    below, cut = row["cases"] == "below", terms.cut(row["cut"])
    if not terms.sides:
        return f"people below {cut}" if below else f"people at or above {cut}"
    place = [each["cut"] for each in rows if each.get("trait") == row.get("trait")].index(row["cut"]) + 1
    sides = terms.sides[:place] if below else terms.sides[place:]
    return " or ".join(f'"{side}"' for side in sides) + f", at a cut of {cut},"


def _rates(row: Row, *names: str) -> str:
    known = [f"{_RATE_NAMES.get(name, name)} {intervals.of_rate(row, name)}" for name in names if row[name] is not None]
    return listed(known) or "no decisions"
