"""The command that compares rules."""

import sys
from itertools import pairwise
from pathlib import Path
from typing import Annotated

import stopwise as sw
from stopwise.cli import contents, outputs, terminal
from stopwise.cli.evidence import EvidenceOptions
from stopwise.cli.groups import given
from stopwise.cli.inputs import design_from, response_arguments
from stopwise.cli.options import (
    EXAMINEES,
    OUTPUT,
    BankArgument,
    BankOptions,
    OutputOptions,
    PeopleOptions,
    ResponseOptions,
    ResponsesFile,
    RunOptions,
    ScoringOptions,
    Sources,
    Target,
    TestOptions,
    option,
)
from stopwise.cli.sources import design_file, files_read
from stopwise.spelling import for_shell


def compare(
    *,
    bank: BankArgument = None,
    rule: Annotated[
        list[str] | None, option('A rule such as "se(0.3) | curtail(0.3)". Repeatable. [default: a line-up]', "TEXT")
    ] = None,
    target: Target = None,
    responses: ResponsesFile = None,
    output: OutputOptions,
    save: Annotated[
        Path | None, option("Write a design file with the first rule named, or else the recommended one.", "FILE.toml")
    ] = None,
    refit: Annotated[
        bool, option("Fit the exposure parameters again, to this population.", None, "--refit", heading=EXAMINEES)
    ] = False,
    sources: Sources,
    test: TestOptions,
    people: PeopleOptions,
    scoring: ScoringOptions,
    bank_options: BankOptions,
    misfit: Annotated[
        list[str] | None,
        option("calibration_error(a, b) or (se=bank), careless(share) or guessing(share).", "TEXT", heading=EXAMINEES),
    ] = None,
    truth: Annotated[
        str | None, option("A bank, in the plain layout, that the simulated answers follow.", "FILE", heading=EXAMINEES)
    ] = None,
    reading: ResponseOptions,
    evidence: EvidenceOptions,
    hybrid: Annotated[
        bool, option("Simulate the answers that people did not give.", None, "--hybrid", heading=EXAMINEES)
    ] = False,
    keep_tests: Annotated[
        bool, option("Add a table with a row per examinee and rule.", None, "--keep-tests", heading=OUTPUT)
    ] = False,
    running: RunOptions,
) -> None:
    """Run stopping rules side by side."""
    from stopwise.design.saving import DesignTarget

    with terminal.progress_bar() as progress:
        own_rule = not rule or bool(evidence.change)  # A follow-up's first visit needs it.
        design = design_from(bank, sources, bank_options, scoring, test, responses, reading, own_rule)
        loaded, inputs = design_file(bank, sources), files_read(design, bank, sources, responses, truth)
        expected = contents.of_comparison(
            design,
            keep_tests,
            bool(evidence.by),
            bool(evidence.short_form),
            bool(evidence.change),
            len(rule or ()) + len(evidence.short_form or ()),
        )
        results = outputs.ResultOutput("compare", output, inputs, expected, save)
        if save:
            DesignTarget(save, results.guard, loaded).check()
        if loaded is None and people.population is not None:
            design = design.replace(population=people.population)
        study = sw.compare(
            design,
            rule or None,
            target=target,
            responses=responses,
            hybrid=hybrid,
            misfit=misfit or (),
            keep_tests=keep_tests,
            refit=refit,
            truth=None if truth is None else sw.read_bank(truth),
            progress=progress,
            **evidence.arguments(),
            **given(people),
            **given(running),
            **response_arguments(responses, reading, bank_options),
        )
    results.hand_over(
        study,
        study.methods.heading(),
        study.operational_digests(),
        study.topics,
        findings=study.findings,
        recommended=study.recommended,
        target=study.target,
        seed=people.seed,
    )
    chosen = study.rules.index(study.recommended or study.rules[0])
    if save:
        # Refitting a design file must not give a rule to one that has none.
        stop = design.stop if refit and loaded and not rule else study.arms[0 if rule else chosen].stopping.rule
        DesignTarget(save, results.guard, loaded).write(study.design.replace(stop=stop)._parts())
        outputs.wrote(save)
    if output.json:
        return
    edits = rule or test or scoring or bank_options or refit or (sources.design and bank)
    if ready := save or (sources.design or bank if design.stop is not None and not edits else None):
        plugins = [word for plugin in sources.plugin or () for word in ("--plugin", plugin)]
        terminal.say("", f"To take the test: {for_shell('stopwise', 'serve', ready, *plugins, '--try')}")
    else:
        terminal.say(
            "", f"To save the {'recommended' if study.recommended else 'first'} rule: {_saving(rule or [], chosen)}"
        )


def _saving(rules: list[str], chosen: int) -> str:
    """The command that was typed, so that it writes the same report again, but with the chosen rule first."""
    others = [word for before, word in pairwise(sys.argv) if "--rule" not in (before, word.partition("=")[0])]
    named = [word for each in dict.fromkeys([*rules[chosen : chosen + 1], *rules]) for word in ("--rule", each)]
    return for_shell("stopwise", *others, *named, "--save", outputs.new_design_name())
