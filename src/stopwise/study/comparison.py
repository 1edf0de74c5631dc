"""What `compare` returns: its tables, its findings and its report."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import polars as pl

from stopwise.report import Comparison, Document
from stopwise.report.core.registry import applying, sections_of
from stopwise.report.pages import findings, recommendation
from stopwise.report.pages.recommendation import Recommendation
from stopwise.report.sections import change
from stopwise.simulation.visits import FollowUp
from stopwise.study import suspects
from stopwise.study.reportable import Reportable


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Study(Comparison, Reportable):
    """The outcome of `compare`."""

    sources: tuple[object, ...] = ()

    @property
    def finding(self) -> str:
        """What the summary shows, in a sentence or two."""
        choice = self._recommendation
        found = change.finding(self) if choice is None else findings.of_comparison(self, choice)
        return f"{found} {suspects.remark(self)}".rstrip()

    @property
    def recommended(self) -> str | None:
        """The rule that the finding recommends. There is none if all stop too many wrongly, or in a study of change."""
        return self._recommendation and self._recommendation.rule

    @cached_property
    def _recommendation(self) -> Recommendation | None:
        return None if isinstance(self.cohort, FollowUp) else recommendation.of_comparison(self)

    @property
    def findings(self) -> dict[str, str]:
        """Further findings: `validity`, `short_forms`, `agreement`, `screening`, `decisions` and `by_group:NAME`."""
        return {section.name: section.finding for section in sections_of(self) if section.finding}

    def tables(self) -> dict[str, pl.DataFrame]:
        """Every table that has rows, by name."""
        tables = {name: get(self) for section in applying(self).values() for name, get in section.tables.items()}
        return {name: table for name, table in tables.items() if table.height}

    def document(self) -> Document:
        sections = [section for section in sections_of(self) if section.shown]
        return Document(f"Stopping rules for {self.design.bank.name}", self.finding, sections, self.methods.entries())

    @classmethod
    def _always_written(cls) -> tuple[Sequence[str], Sequence[str]]:
        return [name for section in applying(None).values() for name in section.tables], list(applying(None))
