"""The one list of a study's sections, which the terminal, the HTML report, `--out` and `--json` all walk."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import replace
from operator import attrgetter
from typing import NamedTuple, TypeVar

import polars as pl

from stopwise._checks import one_or_many
from stopwise.errors import DesignError
from stopwise.report.core.comparison import Comparison
from stopwise.report.core.document import Section

Writer = Callable[[Comparison], Section | Iterable[Section]]
W = TypeVar("W", bound=Writer)
Tables = Mapping[str, Callable[[Comparison], pl.DataFrame]]


class Registered(NamedTuple):
    write: Writer
    applies: Callable[[Comparison], object] | None
    tables: Tables


# Sections that are not named here follow these.
_ORDER = (
    "change frontier validity traits short_forms screening decisions agreement by_group blueprint information "
    "by_theta by_gap reasons reasons_by_trait curtailment exposure content pretest paths tests"
)
_REGISTERED: dict[str, Registered | None] = dict.fromkeys(_ORDER.split())


def register(
    name: str, applies: Callable[[Comparison], object] | None = None, tables: Tables | None = None
) -> Callable[[W], W]:
    """Add a section to every study. The function takes the study, and returns a `Section` or yields any number.

    Args:
        name: Its key in `study.findings`, and the name of its figure.
        applies: Whether a study has the section; by default every study does.
        tables: By name, how to get each of its frames for `study.tables()`, `--out` and `--json`.
    """

    def registered(write: W) -> W:
        if name in _ORDER.split() and not write.__module__.startswith("stopwise."):
            raise DesignError(f"Stopwise has a section called {name}. Give yours another name.")
        _REGISTERED[name] = Registered(write, applies, tables or {})
        return write

    return registered


def frames(*names: str) -> Tables:
    """The study's own frames of those names."""
    return {name: attrgetter(name) for name in names}


def applying(study: Comparison | None) -> dict[str, Registered]:
    """Without a study, those that every study has."""
    return {
        name: each
        for name, each in _REGISTERED.items()
        if each and (not each.applies or (study and each.applies(study)))
    }


def sections_of(study: Comparison) -> list[Section]:
    return [
        replace(section, name=section.name or name)
        for name, each in applying(study).items()
        for section in one_or_many(each.write(study))
    ]
