"""The command that compares rules."""

import sys
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path
from typing import Annotated, Any

import stopwise as sw
from stopwise._settings import ids
from stopwise.cli import outputs, terminal
from stopwise.cli.groups import given
from stopwise.cli.inputs import Inputs
from stopwise.cli.options import EXAMINEES, OUTPUT, OutputOptions, StudyOptions, Target, option
from stopwise.spelling import for_shell

_EVIDENCE = "Follow-ups and clinical evidence"


@dataclass
class CompareOptions(StudyOptions):
    """Those that go to `sw.compare` as they are."""

    target: Target = None
    refit: Annotated[
        bool, option("Fit the exposure parameters again, to this population.", None, "--refit", heading=EXAMINEES)
    ] = False
    misfit: Annotated[
        list[str] | None,
        option(
            "Simulate calibration_error(a, b) or (se=bank), careless(share) or guessing(share). Repeatable.",
            "TEXT",
            heading=EXAMINEES,
        ),
    ] = None
    hybrid: Annotated[
        bool, option("Simulate the answers that real people did not give.", None, "--hybrid", heading=EXAMINEES)
    ] = False
    withhold: Annotated[
        int | None, option("Judge validity against this many of each person's answers.", "N", heading=EXAMINEES)
    ] = None
    keep_tests: Annotated[
        bool, option("Add a table with a row per examinee and rule.", None, "--keep-tests", heading=OUTPUT)
    ] = False


def compare(
    *,
    inputs: Inputs,
    rule: Annotated[
        list[str] | None,
        option(
            'A stopping rule, such as "items(10)", "se(0.3)", "se(0.3) | curtail(0.3)" or, for pass or fail, '
            '"interval(0)". Repeatable.',
            "TEXT",
        ),
    ] = None,
    save: Annotated[
        Path | None, option("Write a design file with the first --rule, or else the recommended one.", "FILE.toml")
    ] = None,
    change: Annotated[
        list[str] | None,
        option(
            "Simulate a follow-up after this true change, such as 0.5, -10pt or normal(0.5,0.3). With several "
            "traits, also TRAIT=CHANGE, repeated.",
            "TEXT",
            heading=_EVIDENCE,
        ),
    ] = None,
    short_form: Annotated[
        list[str] | None,
        option(
            "A fixed form: its items, or a length for the best ones. Repeatable.",
            "N|ID,ID",
            heading=_EVIDENCE,
        ),
    ] = None,
    by: Annotated[
        list[str] | None, option("A column of --responses with subgroups. Repeatable.", "HEADING", heading=_EVIDENCE)
    ] = None,
    criterion: Annotated[
        list[str] | None,
        option(
            "A column of --responses that says who is a case: 1, yes or true, or a side's name. With several traits, "
            "TRAIT=HEADING, repeated.",
            "HEADING",
            heading=_EVIDENCE,
        ),
    ] = None,
    options: CompareOptions,
    truth: Annotated[
        str | None, option("A bank, in the plain layout, that the simulated answers follow.", "FILE", heading=EXAMINEES)
    ] = None,
    output: OutputOptions,
) -> None:
    """Run stopping rules side by side, and save a design.

    Without --rule, it runs a design file's own rule, or else a line-up of good ones, and recommends one.

    Examples:
      stopwise compare bank.csv --target 0.3 --max-items 12 --report report.html
      stopwise compare bank.csv --rule "se(0.3)" --scale 50 10 --save design.toml
    """
    from stopwise.design.saving import DesignTarget

    design = inputs.read(own_rule=not rule or bool(change))  # A follow-up's first visit needs it.
    loaded = design.loaded_from
    results = outputs.ResultOutput("compare", output, [*inputs.files(design), truth], sw.Study, save)
    unsaveable = inputs.why_not_to_save(design)
    if save and unsaveable:
        raise sw.DesignError(unsaveable)
    if save:
        DesignTarget(save, results.guard, loaded).check()
    if not loaded and options.population is not None:
        design = design.replace(population=options.population)
    study = sw.compare(
        design,
        rule or None,
        truth=None if truth is None else sw.read_bank(truth),
        change=_one_or_by_trait("--change", change),
        short_forms=[int(form) if form.strip().isdecimal() else ids(form) for form in short_form or ()],
        by=list(dict.fromkeys(by)) if by else None,
        criterion=_one_or_by_trait("--criterion", criterion),
        **given(options),
        **inputs.answers(),
    )
    results.hand_over(
        study,
        study.methods.heading(),
        findings=study.findings,
        recommended=study.recommended,
        target=study.target,
        seed=options.seed,
    )
    chosen = study.rules.index(study.recommended or study.rules[0])
    if save:
        # Refitting a design file must not give a rule to one that has none.
        stop = design.stop if options.refit and loaded and not rule else study.arms[0 if rule else chosen].stopping.rule
        DesignTarget(save, results.guard, loaded).write(study.design.replace(stop=stop)._parts())
        outputs.wrote(save)
    if output.json:
        return
    edits = rule or options.refit or inputs.bank or inputs.test or inputs.scoring or inputs.bank_options
    if unsaveable:
        terminal.show(unsaveable)
    elif ready := save or (inputs.design if design.stop is not None and not edits else None):
        plugins = [word for plugin in inputs.plugin or () for word in ("--plugin", plugin)]
        terminal.say("", f"To take the test: {for_shell('stopwise', 'serve', ready, *plugins, '--try')}")
    else:
        terminal.say(
            "", f"To save the {'recommended' if study.recommended else 'first'} rule: {_saving(rule or [], chosen)}"
        )


def _one_or_by_trait(flag: str, texts: list[str] | None) -> Any:
    if not texts:
        return None
    # In normal(mean=0.5), what precedes the sign is no trait.
    parts = [text.partition("=") for text in texts if "=" in text.partition("(")[0]]
    by_trait = {trait.strip(): value.strip() for trait, _, value in parts}
    if len(by_trait) == len(texts):
        return by_trait
    if len(texts) > 1:
        raise sw.DesignError(f"Give {flag} once, or once for each trait as TRAIT=VALUE.")
    return texts[0]


def _saving(rules: list[str], chosen: int) -> str:
    """The command that was typed, so that it writes the same report again, but with the chosen rule first."""
    others = [word for before, word in pairwise(sys.argv) if "--rule" not in (before, word.partition("=")[0])]
    named = [word for each in dict.fromkeys([*rules[chosen : chosen + 1], *rules]) for word in ("--rule", each)]
    return for_shell("stopwise", *others, *named, "--save", outputs.new_design_name())
