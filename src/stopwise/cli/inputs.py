"""From options to a design and recorded answers."""

import sys
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import typer

import stopwise as sw
from stopwise.cli.groups import given
from stopwise.cli.options import BankOptions, ResponseOptions, ScoringOptions, TestOptions
from stopwise.cli.terminal import printable


def load_plugins(paths: Iterable[Path] | None) -> None:
    for path in paths or ():
        sw.rules.load_plugin(path)


def response_arguments(options: ResponseOptions) -> dict[str, Any]:
    arguments = given(options, "no_check_fit") | ({"check_fit": False} if options.no_check_fit else {})
    return arguments | ({"reverse": _ids(options.reverse)} if options.reverse else {})


def design_from(
    source: str | None,
    bank_options: BankOptions,
    scoring: ScoringOptions,
    test: TestOptions | None = None,
    responses: str | None = None,
    reading: ResponseOptions | None = None,
    own_rule: bool = True,
) -> "sw.Design":
    """The design file, the bank, or the bundled bank, with every option that was given on top."""
    load_plugins(bank_options.plugin)
    design_file = bank_options.design
    if source is not None and source.lower().endswith(".toml") and design_file is None:
        design_file, source = Path(source), None
    settings = given(scoring) | (_test_settings(test) if test else {})
    arguments = given(bank_options, "design", "plugin", "column", "where")
    if bank_options.column:
        arguments["columns"] = {
            role: headings[-1] for role, headings in _pairs("--column", bank_options.column).items()
        }
    if bank_options.where:
        arguments["where"] = _pairs("--where", bank_options.where)
    design = None if design_file is None else sw.Design.load(design_file)
    if source is None:
        bank = sw.demo_bank() if design is None else design.bank
        if arguments:
            origin = bank.origin or {}
            arguments = origin | arguments | {"ignore": [*origin.get("ignore", ()), *arguments.get("ignore", ())]}
            source = arguments.pop("file")
    if source is not None:
        evidence = {"responses": responses, **response_arguments(reading)} if responses and reading else {}
        bank = _read_asking(source, arguments | evidence)
    if design is None:
        return sw.Design(bank, **settings)
    without_rule = {} if own_rule else {"stop": None, "cuts": design.cuts_in_force or None}
    return design.replace(bank=bank, **without_rule | settings)


def _read_asking(source: str, arguments: dict[str, Any]) -> "sw.Bank":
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


def _ids(text: str) -> list[str]:
    return [id.strip() for id in text.split(",") if id.strip()]


def _pairs(name: str, texts: Iterable[str]) -> dict[str, list[str]]:
    pairs: dict[str, list[str]] = {}
    for text in texts:
        key, equals, value = text.partition("=")
        if not equals:
            raise sw.DesignError(f"{name} takes NAME=VALUE, not {text!r}.")
        pairs.setdefault(key.strip(), []).append(value.strip())
    return pairs


def _test_settings(options: TestOptions) -> dict[str, Any]:
    settings: dict[str, Any] = given(options, "cut") | ({"cuts": options.cut} if options.cut else {})
    settings |= {name: _ids(settings[name]) for name in ("first_items", "pretest") if name in settings}
    if groups := options.enemies:
        settings["enemies"] = (
            groups[0] if len(groups) == 1 and "," not in groups[0] else [_ids(group) for group in groups]
        )
    if options.content:
        attribute, _, shares = options.content.partition(":")
        try:
            settings["content"] = {
                attribute: {area: float(share) for area, (share,) in _pairs("--content", shares.split(",")).items()}
            }
        except (ValueError, sw.DesignError):
            raise sw.DesignError(
                f"Write --content like area:algebra=0.6,geometry=0.4, not {options.content!r}."
            ) from None
    return settings
