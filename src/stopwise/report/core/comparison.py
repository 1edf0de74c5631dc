"""A study as its sections see it: the results, and the few ways in which all of them cut those down for a reader."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial

import numpy as np
import polars as pl

from stopwise._kernels import Floats
from stopwise.design.design import Design
from stopwise.engine.plan import Plan
from stopwise.irt.estimators.base import in_column
from stopwise.irt.sum_scores import by_sum_score, points_of_categories
from stopwise.report.core.display import DisplayTable, of
from stopwise.report.core.figures import MOST_DRAWN, Looks, Panels, divided, dots_by_row, looks_of
from stopwise.report.core.methods import Methods
from stopwise.report.core.supply import Supply, supplies_of
from stopwise.report.core.terms import Terms, Wording, wording_for
from stopwise.simulation.results import Results, stacked
from stopwise.simulation.run import leading_place

_MOST_PANELS = 20


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Comparison(Results):
    design: Design
    methods: Methods

    @cached_property
    def short_forms(self) -> pl.DataFrame:
        """A row for each item of each short form, with the `points` that its options add to the sum."""
        rows, bank = [], self.design.bank
        for form, plan in self.forms.items():
            places = np.array(plan.first_items)
            for place, points in zip(places, points_of_categories(bank.of_items(places)), strict=True):
                item = bank.item(bank.ids[place])
                item = replace(item, reverse=item.reverse or item.id in self.sample.reversed)
                key = " ".join(str(points[item.category(option)]) for option in range(item.choices))
                rows.append((form, item.id, key))
        return pl.DataFrame(rows, dict.fromkeys(("rule", "item", "points"), pl.String), orient="row")

    @cached_property
    def sum_scores(self) -> pl.DataFrame:
        """For each short form, the score that goes with each sum of its points, counted from 0 and from 1.

        A trait of a battery is scored from its own items alone. Items that measure several traits have no such table.
        """
        rows = []
        for form, plan in self.forms.items():
            items = np.array(plan.first_items)
            for place, trait in enumerate(plan.traits.traits if plan.bank.is_battery else ()):
                if (own := items[plan.traits.owner[items] == place]).size:
                    theta, se, share = by_sum_score(
                        replace(plan.estimator.for_trait(trait, own, len(own)), method="eap")
                    )
                    sums = np.arange(len(theta))
                    columns = {"sum_score": sums, "sum_score_from_1": sums + len(own), "theta": theta, "se": se}
                    columns |= self.terms.scale.scores(theta, se) | {"share": share}
                    rows.append({"rule": form, "trait": self.traits[place]} | columns)
        return self._as_shown(stacked(rows))

    @cached_property
    def terms(self) -> Terms:
        return Terms(self.design.reporting_scale, self.design._common_sides)

    @cached_property
    def supplies(self) -> dict[str, Supply]:
        return supplies_of(self.plan)

    def thetas(self, most: int = 20_000) -> dict[str, Floats]:
        """The first examinees' on each measured trait."""
        thetas = self.cohort.group(0, min(self.cohort.size, most)).reference
        return {trait: in_column(thetas, self.plan.bank.traits.index(trait)) for trait in self.traits}

    @property
    def wording(self) -> Wording:
        return wording_for(self.plan)

    @property
    def reference(self) -> str:
        """By what people are placed. Real people have no true theta."""
        return f"{'full-bank' if self.recorded else 'true'} {self.terms.score}"

    @cached_property
    def forms(self) -> dict[str, Plan]:
        """The rules that are short forms, with the plans that hold their items."""
        return {rule: arm.plan for rule, arm, _ in self._runs if arm.plan.fixed_form}

    @cached_property
    def leading_rule(self) -> str:
        """The one that stands for all where there is room for only one: the first that tests the traits jointly."""
        return self.rules[leading_place(self.arms)]

    @property
    def unspread(self) -> str | None:
        """The row for the test without spreading."""
        return next((arm.name for arm in self.arms if arm.unspread), None)

    @property
    def judged(self) -> pl.DataFrame:
        """The rows of `by_trait` on which the summary rests."""
        return self.by_trait.filter(pl.col("trait").is_in(self.scores[self.plan.judged]))

    @cached_property
    def looks(self) -> Looks:
        """The colour and marker of each rule that figures name."""
        return looks_of(self.without_twins(self.summary)["rule"][:MOST_DRAWN].to_list())

    def without_twins(self, table: pl.DataFrame) -> pl.DataFrame:
        """Each rule once, without the fixed lengths that a line-up adds as a yardstick."""
        return table.filter(~(pl.col("rule").str.starts_with("items(") & bool(self.twins))).unique(maintain_order=True)

    def by_subgroup(self, table: pl.DataFrame) -> pl.DataFrame:
        """Without twins, with everyone's rows first and then each subgroup's together."""
        table = self.without_twins(table).with_row_index()
        table = table.sort(pl.col("index").min().over("by", "group"), "index")
        return table.with_columns(group=pl.when(pl.col("by").is_not_null()).then(pl.col("group").fill_null("(blank)")))

    def display(
        self, table: pl.DataFrame, columns: Sequence[str], errors: bool = False, title: str = ""
    ) -> DisplayTable:
        """Those columns for a reader, on the reporting scale, after the ones that say whose row it is."""
        return of(self._as_shown(table), ["group", "rule", "trait", *columns], errors, table.height, self.terms, title)

    def cut_short(self, shown: DisplayTable, most_rows: int = 24) -> DisplayTable:
        """All rules if they fit, and otherwise the leading one and the short forms."""
        main = [row for row in shown.rows if row[shown.headings.index("rule")] in (self.leading_rule, *self.forms)]
        rows = main[: max(most_rows, 24)] if main and len(shown.rows) > most_rows else shown.rows
        return replace(shown, rows=rows, hidden_rows=len(shown.rows) - len(rows))

    def for_each_trait(self, titles: Sequence[str], traits: Sequence[str] = ()) -> dict[str, tuple[str, int]]:
        """By its title, each panel's trait and place among `titles`. Many traits leave room for only the first ones."""
        traits = traits or self.traits
        kept = list(enumerate(titles))[: max(_MOST_PANELS // len(traits), 1)]
        return {title + self.wording.on(trait): (trait, place) for trait in traits for place, title in kept}

    def dots(
        self, table: pl.DataFrame, measures: Sequence[str], most_rows: int = 100, most: int = 24
    ) -> list[Callable[[], Panels]]:
        """`dots_by_row`, as often as it takes for so many rules."""
        return self.in_figures(lambda _, looks: dots_by_row(table, measures, looks, self.terms, most_rows), most=most)

    def in_figures(self, draw: Callable[..., Panels], *more: object, most: int = 24) -> list[Callable[[], Panels]]:
        """`draw(study, looks, *more)`, as often as it takes for so many rules."""
        return [partial(draw, self, looks, *more) for looks in divided(self.looks, most)]
