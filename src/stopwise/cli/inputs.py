"""What a command reads: a bank or a design with the options on top of it, recorded answers, and plugins."""

import os
import re
import sys
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any

import typer

import stopwise as sw
from stopwise.cli.groups import From
from stopwise.cli.options import Plugins, ResponseOptions, option
from stopwise.cli.terminal import note
from stopwise.design.settings import CONSTRAINTS, SCORING, TEST, TRAITS, Settings
from stopwise.files.options import BankOptions

_DEMO = "demo:"


@dataclass(kw_only=True)
class Inputs:
    bank: Annotated[
        str | None,
        typer.Argument(
            help="An item bank, a design file, or a bank for each trait as TRAIT=FILE,TRAIT=FILE. By default a "
            "made-up bank; demo:traits is one with three traits."
        ),
    ] = None
    responses: Annotated[str | None, option("Real people's answers, in place of simulated ones.", "FILE")] = None
    design: Annotated[Path | None, option("A design file; other options override it.", "FILE")] = None
    plugin: Plugins = None
    test: Annotated[dict[str, Any], From(Settings, TEST, CONSTRAINTS, TRAITS)]
    scoring: Annotated[dict[str, Any], From(Settings, SCORING)]
    bank_options: Annotated[dict[str, Any], From(BankOptions)]
    reading: ResponseOptions

    def __post_init__(self) -> None:
        if self.bank and self.bank.lower().endswith(".toml") and not self.design:
            self.design, self.bank = Path(self.bank), None

    def answers(self) -> dict[str, Any]:
        """The arguments that name the answers and say how to read them. One --ignore serves them and the bank."""
        arguments = {"responses": self.responses, **self.reading}
        if self.responses and "ignore" in self.bank_options:
            arguments["ignore"] = self.bank_options["ignore"]
        return arguments

    def why_not_to_save(self, design: "sw.Design") -> str:
        """--reverse turns only the recorded answers around, so a live test would score those items the other way."""
        named = set(self.reading.get("reverse", ()))
        lacking = [id for id in design.bank.ids if id in named and not design.bank.item(id).reverse]
        if not lacking:
            return ""
        return (
            f"A saved design would not reverse {', '.join(lacking)}. In place of --reverse, put yes beside them in a "
            "column reverse of the bank, or of a file for --attributes."
        )

    def files(self, design: "sw.Design") -> list[object]:
        """All that are read, which the outputs must leave alone."""
        return [*design.files(), *(self.plugin or ()), self.responses]

    def read(self, own_rule: bool = True, every_trait: bool = False) -> "sw.Design":
        """The design file, the bank, or the bundled bank, with every option that was given on top.

        Args:
            own_rule: Whether a design file keeps its rule.
            every_trait: Whether a bare bank is measured on all its traits, as when no test is given, only scores.
        """
        settings = self.scoring | self.test
        if not self.design:
            bank = self._bank()
            if every_trait and bank.structure:
                settings["measure"] = bank.traits
            return sw.Design(bank, **settings)
        design = sw.Design.load(self.design)
        if not own_rule:
            # Cuts that belong to some traits only go with the rule that names them.
            same_for_all = len({own.cuts for own in design._unfitted.stopping.traits}) < 2
            cuts = design.cuts_in_force if same_for_all else design.settings.cuts
            settings = {"stop": None, "cuts": None if cuts == () else cuts} | settings
        return design.replace(bank=self._bank(design), **settings)

    def _bank(self, design: "sw.Design | None" = None) -> "sw.Bank":
        arguments = self.bank_options | (self.answers() if self.responses else {})
        if self.bank is None:
            bank = design.bank if design else sw.demo_bank()
        elif self.bank.startswith(_DEMO):
            bank = sw.demo_bank(self.bank.removeprefix(_DEMO))
        else:
            return _read_asking(_file_or_battery(self.bank), arguments)
        if not self.bank_options:
            return bank
        origin = bank.origin or {}
        arguments = origin | arguments | {"ignore": [*origin.get("ignore", ()), *arguments.get("ignore", ())]}
        return _read_asking(arguments.pop("file"), arguments)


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
            if not (question.choices and sys.stdin and sys.stdin.isatty() and sys.stderr.isatty()):
                raise
            note(str(question))
            answer = ""
            while answer not in question.choices:
                answer = (
                    typer.prompt(f"--{question.option} ({' or '.join(question.choices)})", err=True).strip().lower()
                )
            arguments[question.option] = float(answer) if question.option == "D" else answer
