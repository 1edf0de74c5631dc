"""What `compare` returns: its tables, its findings and its report."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING

import polars as pl

from stopwise.design.design import Design
from stopwise.report import (
    display,
    evidence,
    evidence_findings,
    exam_findings,
    exposure,
    findings,
    recommendation,
    trait_tables,
)
from stopwise.report.display import DisplayTable
from stopwise.report.methods import Methods
from stopwise.report.recommendation import Recommendation
from stopwise.report.terms import terms_of
from stopwise.simulation.cohorts import Recorded
from stopwise.simulation.results import Results
from stopwise.simulation.visits import FollowUp
from stopwise.study import suspects
from stopwise.study.reportable import Reportable
from stopwise.study.short_forms import items_of, sum_score_tables

if TYPE_CHECKING:
    from stopwise.report.document import Document


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Study(Results, Reportable):
    """The outcome of `compare`."""

    design: Design
    methods: Methods
    sources: tuple[object, ...] = ()

    @property
    def finding(self) -> str:
        """What the summary shows, in a sentence or two."""
        choice = self._recommendation
        found = evidence_findings.of_change(self) if choice is None else findings.of_comparison(self, choice)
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
        """Further findings: `short_forms`, `agreement`, `screening`, `by_group:NAME` for each `by`, and `decisions`."""
        found = {topic.name: topic.finding for topic in self.topics}
        return found | ({"decisions": exam_findings.of_decisions(self)} if self.screening.height else {})

    @cached_property
    def topics(self) -> list[evidence.Topic]:
        settings = self.design.settings
        screens = bool(settings.sides or settings.screens_for or isinstance(self.cohort, Recorded))
        return evidence.topics(self, self.short_forms, self.sum_scores, screens)

    @cached_property
    def short_forms(self) -> pl.DataFrame:
        """A row for each item of each short form, with the `points` that its options add to the sum."""
        return items_of([arm for arm in self.arms if arm.plan.fixed_form], self.design.bank, self.sample.reversed)

    @cached_property
    def sum_scores(self) -> pl.DataFrame:
        """For each short form, the score that goes with each sum of its points, counted from 0 and from 1."""
        return sum_score_tables([arm for arm in self.arms if arm.plan.fixed_form], self.design.reporting_scale)

    def tables(self) -> dict[str, pl.DataFrame]:
        of_forms = {"short_forms": self.short_forms, "sum_scores": self.sum_scores}
        return super().tables() | {name: table for name, table in of_forms.items() if table.height}

    def digest(self) -> DisplayTable:
        terms = terms_of(self)
        return replace(display.of_summary(self.summary, terms), preface=terms.note)

    def __repr__(self) -> str:
        parts = [Reportable.__repr__(self)]
        for topic in self.topics:
            parts += [*(table.text() for table in topic.digests), topic.finding]
        return "\n\n".join(parts)

    def _repr_html_(self) -> str:
        return super()._repr_html_() + "".join(topic.tables[0].html(topic.finding) for topic in self.topics)

    def operational_digests(self) -> list[DisplayTable]:
        """Each of several traits; and exposure, broken constraints and content shares, if the design controls them."""
        plan, tables = self.arms[0].plan, []
        if plan.blueprint:
            tables.append(
                self.compliance.group_by("rule", maintain_order=True).agg(
                    constraints=pl.len(), always_met=(pl.col("met") == 1).sum()
                )
            )
        if plan.content:
            tables.append(self.content.filter(rule=self.rules[0]))
        by_trait = [trait_tables.digest(self)] if len(plan.trait_names) > 1 else []
        return [*by_trait, *exposure.digests(self), *map(display.of, tables)]

    def document(self) -> "Document":
        from stopwise.report.comparison import comparison_document

        return comparison_document(self, self.methods, self.finding, self.topics)
