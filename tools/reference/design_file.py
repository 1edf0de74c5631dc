"""The page of a design file's keys, and of the rules, selectors and other values that they take."""

import dataclasses
import inspect
import json

import stopwise as sw
from stopwise.design.settings import Settings
from stopwise.files.options import BankOptions
from tools.reference.docstrings import limits, listed, parts
from tools.reference.markdown import code, filled, inline, listing, paragraphs, table

EXAMPLE = """format = 2
name = "depression"

[bank]
file = "bank.csv"
D = 1.0

[test]
stop = "se(0.3) | curtail(0.3)"
max_items = 12

[report]
mean = 50
sd = 10

[delivery]
title = "How have you been?\""""
_OUTSIDE_TEST = ("name", "scale", "delivery")
_POINTS = """Where there is a reporting scale, a cut, a target or a change may be written on it, with the ending `pt`:
`cuts = "60pt"`, or `se(3pt)` in a rule. A bare number is always theta, and so are priors and populations."""


def blocks():
    yield "# Design files"
    yield listing(EXAMPLE)
    yield from listed("design file", "Key")
    yield "## `[bank]`"
    yield "These are also the arguments of `read_bank`. [Columns](columns.md#banks) describes the bank itself."
    yield _keys(BankOptions, first=[("`file`", "", "The bank, or a table with a file for each trait. It is needed.")])
    yield "## `[test]`"
    yield "These are also the arguments of `Design`."
    yield _keys(Settings, without=_OUTSIDE_TEST)
    yield "## `[report]`"
    yield from listed("report", "Key")
    yield paragraphs(_POINTS)
    yield "## `[delivery]`"
    yield "These are also the arguments of `Delivery`. They change nothing in a study."
    yield _keys(sw.Delivery)
    yield "### Labels"
    yield "`[delivery.labels]` replaces any of the test page's own words."
    labels = sw.Design(sw.demo_bank()).presentation().labels
    yield table(("Label", "In English"), [(code(name), text) for name, text in labels.items()])
    yield "## Rules"
    yield paragraphs(parts(sw.rules)[0])
    yield table(("Rule", "Meaning"), _rules())
    yield filled(
        "In these rules `t` is a standard error, and `cut` may be a list. The PROMIS presets are meant for EAP. "
        " A result records [why its test ended](columns.md#reason)."
    )
    for name in ("selector", "exposure", "blueprint", "population", "misfit"):
        yield f"## `{name}`"
        yield from listed(name, "Name")
    yield "## Study files"
    yield from listed("study file", "Key")


def _keys(model, first=(), without=()):
    more = limits(model)
    rows = [
        (code(field.name), _default(field.default), inline(f"{field.metadata['help']} {more.get(field.name, '')}"))
        for field in dataclasses.fields(model)
        if field.name not in without
    ]
    return table(("Key", "Default", "Meaning"), [*first, *rows])


def _default(value):
    return "" if value in (None, (), dataclasses.MISSING) else code(json.dumps(value))


def _rules():
    """In the order in which the package names them, which keeps a family together."""
    for name, rule in vars(sw.rules).items():
        if name in sw.rules.__all__ and name == getattr(rule, "name", None):
            arguments = [
                each.name if each.default is each.empty else f"{each.name}={each.default!r}".replace("'", '"')
                for each in inspect.signature(rule).parameters.values()
            ]
            yield code(f"{name}({', '.join(arguments)})"), inline(parts(rule)[0])
