"""The outcome of a factorial study."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import polars as pl

from stopwise.report import Document
from stopwise.report.core.terms import PLAIN, Terms
from stopwise.report.pages.factorial import factorial_document, of_factorial
from stopwise.study.reportable import Reportable


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Factorial(Reportable):
    """The outcome of `factorial` with `full=True`. A condition is a bank with one level of each factor.

    Attributes:
        summary: A row of `Study.summary` for each condition, replication and rule.
        by_theta: The same by band of true theta, and by trait if there are several.
        pooled: A row for each condition and rule, from the examinees of all replications together.
        pooled_by_theta: The same by band of true theta.
        factors: The columns that name a condition.
        terms: The reporting scale and the names of the sides, for what is printed. The tables stay in theta.
    """

    summary: pl.DataFrame
    by_theta: pl.DataFrame
    pooled: pl.DataFrame
    pooled_by_theta: pl.DataFrame
    factors: Sequence[str]
    methods: Mapping[str, str]
    terms: Terms = PLAIN
    sources: tuple[object, ...] = ()
    _TABLES = ("summary", "by_theta", "pooled", "pooled_by_theta")

    @property
    def _varied(self) -> list[str]:
        return [name for name in self.factors if self.pooled[name].n_unique() > 1] or ["bank"]

    @property
    def finding(self) -> str:
        return of_factorial(self.pooled, self._varied, self.terms)

    def document(self) -> Document:
        return factorial_document(
            self.finding, self.pooled, self.pooled_by_theta, self._varied, self.methods, self.terms
        )
