"""From options to a design and recorded answers."""

import os
import re
import sys
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import typer

import stopwise as sw
from stopwise.cli.options import BankOptions, ResponseOptions, ScoringOptions, Sources, TestOptions
from stopwise.cli.terminal import printable

_DEMO = "demo:"


def load_plugins(paths: Iterable[Path] | None) -> None:
    for path in paths or ():
        sw.rules.load_plugin(path)


def response_arguments(responses: str | None, reading: ResponseOptions, bank_options: BankOptions) -> dict[str, Any]:
    """One --ignore serves the bank and the answers."""
    if responses and "ignore" in bank_options:
        return reading | {"ignore": bank_options["ignore"]}
    return reading


def design_from(
    source: str | None,
    sources: Sources,
    bank_options: BankOptions,
    scoring: ScoringOptions,
    test: TestOptions | None = None,
    responses: str | None = None,
    reading: ResponseOptions | None = None,
    own_rule: bool = True,
) -> "sw.Design":
    """The design file, the bank, or the bundled bank, with every option that was given on top."""
    load_plugins(sources.plugin)
    design_file = sources.design
    if source is not None and source.lower().endswith(".toml") and design_file is None:
        design_file, source = Path(source), None
    settings = scoring | (test or {})
    arguments = dict(bank_options)
    design = None if design_file is None else sw.Design.load(design_file)
    files: Any = None
    if source is None or source.startswith(_DEMO):
        if source:
            bank = sw.demo_bank(source.removeprefix(_DEMO))
        elif design is None:
            bank = sw.demo_bank()
        else:
            bank = design.bank
        if arguments:
            origin = bank.origin or {}
            arguments = origin | arguments | {"ignore": [*origin.get("ignore", ()), *arguments.get("ignore", ())]}
            files = arguments.pop("file")
    else:
        files = _file_or_battery(source)
    if files is not None:
        evidence = {"responses": responses, **(reading or {})} if responses else {}
        bank = _read_asking(files, arguments | evidence)
    if design is None:
        if test is None and bank.structure:
            # No test is given, only scores, and a bank's scores are for all its traits.
            settings["measure"] = bank.traits
        return sw.Design(bank, **settings)
    # Cuts that belong to some traits only go with the rule that names them.
    same_for_all = len({own.cuts for own in design.planner.arm(design.stop).stopping.traits}) < 2
    cuts = design.cuts_in_force if same_for_all else design.settings.cuts
    without_rule = {} if own_rule else {"stop": None, "cuts": None if cuts == () else cuts}
    return design.replace(bank=bank, **without_rule | settings)


def _file_or_battery(source: str) -> str | dict[str, str]:
    """A battery is written TRAIT=FILE,TRAIT=FILE."""
    pairs = [part.partition("=") for part in re.split(r",(?=[^,=]*=)", source)]
    if len(pairs) < 2 or not all(file for _, _, file in pairs) or os.path.lexists(source):
        return source
    files = {trait.strip(): file.strip() for trait, _, file in pairs}
    if len(files) < len(pairs):
        raise sw.BankError(f"{source} names a trait twice. Give one file for each.")
    return files


def _read_asking(source: str | dict[str, str], arguments: dict[str, Any]) -> "sw.Bank":
    """At a terminal, ask what the file leaves open."""
    while True:
        try:
            return sw.read_bank(source, **arguments)
        except sw.UnsettledError as question:
            at_terminal = sys.stdin and sys.stdin.isatty() and sys.stderr.isatty()
            if not at_terminal or not question.choices:
                raise
            print(printable(str(question)), file=sys.stderr)
            answer = ""
            while answer not in question.choices:
                answer = (
                    typer.prompt(f"--{question.option} ({' or '.join(question.choices)})", err=True).strip().lower()
                )
            arguments[question.option] = float(answer) if question.option == "D" else answer
