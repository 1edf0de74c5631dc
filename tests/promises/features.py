"""The table of features, and the design that a row of it stands for. A new feature adds a row or a value here."""

from dataclasses import dataclass, replace
from functools import cache, cached_property

import numpy as np
import polars as pl

import stopwise as sw
from tests.helpers import made_up_depends, made_up_items
from tests.promises.pairs import covering

TRAITS, SIZE, CAP = ("x", "y", "z"), 54, 0.5
MOST_ITEMS, ITEMS_PER_TRAIT = 12, (2, 7)
OVERALL = {"x": 0.5, "y": 0.3, "z": 0.2}

ESTIMATORS = {
    "eap": {},
    "map": {"estimator": "map"},
    "ml": {"estimator": "ml"},
    "ml by steps": {"estimator": "ml", "ml_fallback": "step", "standard_error": "observed"},
    "wle": {"estimator": "wle"},
    "map, then eap": {"estimator": "map", "final_estimator": "eap"},
}
RULES = {
    "se": "se({t})",
    "items": "items(6)",
    "curtail": "se({t}) | curtail({t})",
    "curtail_clt": "se({t}) | curtail_clt({t})",
    "second rule": "se({t}) | (once(curtail({t})) & theta_change(0.1))",
    "min_info": "se({t}) | min_info(0.4) | se_change(0.01)",
    "pser": "pser({t})",
    "extremes": "all_lowest(2) | all_highest(2) | se({t})",
    "reliable_change": "reliable_change() | se({t})",
    "interval": "interval(0.3)",
    "sprt": "sprt(0.3, 0.3) | curtail_decision(0.3, 0.3)",
    "ellipse": "ellipse({t}) | curtail_ellipse({t})",
}
BLUEPRINT = pl.DataFrame(
    {"CONSTRAINT_ID": ["A", "B"], "TYPE": "Number", "WHAT": "Item", "CONDITION": ['area == "A"', 'area == "B"']}
).with_columns(LB=pl.Series([2, 1]), UB=pl.Series([9, 9]))
CONSTRAINTS = {
    "none": {},
    "content": {"content": {"area": {"A": 0.4, "B": 0.3, "C": 0.3}}},
    "enemies": {"enemies": [[f"Q{number}" for number in range(first, first + 3)] for first in range(1, 30, 3)]},
    "first items": {"first_items": ["Q5"]},
    "pretest": {"pretest": ["Q1", "Q8"], "leave_out": ["Q3"]},
    "randomesque": {"exposure": "randomesque(3)"},
    "cap": {"exposure": f"eligibility({CAP})"},
    "blueprint": {"blueprint": BLUEPRINT},
}

# Each feature's plainest value comes first.
FEATURES = {
    "model": ["graded", "logistic", "gpcm", "nominal", "mixed"],
    "estimator": list(ESTIMATORS),
    "selector": [
        *("info", "determinant", "random", "mlwi", "mpwi", "kl", "klp"),
        *("mei", "mepv", "difficulty", "a_stratified", "cut"),
    ],
    "rule": list(RULES),
    # Close traits are nearly one, and reach their hard target only with each other's help.
    "traits": ["one", "each", "separately", "together", "cross-loading", "close", "overall"],
    "reversed": ["no", "options", "slopes"],
    "skips": ["no", "missing", "wrong"],
    "constraints": list(CONSTRAINTS),
    # Q7 is scored, and SAFE has no parameters. Each comes with an alert on its answers, and one on the score.
    "always": ["no", "Q7", "Q7 SAFE"],
    "spread": ["no", "depends", "area"],
    # What was different at the visit before, if there was one.
    "visit": ["first", "same design", "other scoring", "other order of options", "other slopes"],
    "interface": ["python", "command line", "design file", "server"],
}


@dataclass(frozen=True)
class Case:
    model: str = "graded"
    estimator: str = "eap"
    selector: str = "info"
    rule: str = "se"
    traits: str = "one"
    reversed: str = "no"
    skips: str = "no"
    constraints: str = "none"
    always: str = "no"
    spread: str = "no"
    visit: str = "first"
    interface: str = "python"

    def __str__(self):
        """Only what is not plain."""
        unusual = [f"{name}={value}" for name in FEATURES if (value := getattr(self, name)) != FEATURES[name][0]]
        return ",".join(unusual).replace(" ", "_") or "plain"

    @property
    def refusal(self):
        """Words of the message, if this combination must be refused."""
        several = self.traits != "one"
        refusals = {
            "nominal": self.traits == "cross-loading" and self.model in ("nominal", "mixed"),
            "eap or map": several and ESTIMATORS[self.estimator].get("estimator") in ("ml", "wle"),
            "info, determinant or random": several and self.selector not in ("info", "determinant", "random"),
            "a rule for one trait": self.traits == "separately" and self.rule == "ellipse",
            "own items": self.traits == "overall" and self.rule in ("curtail_clt", "min_info", "pser", "sprt"),
            "traits_together": self.traits == "together"
            and (self.rule == "ellipse" or self.constraints in ("content", "first items", "blueprint")),
        }
        return "|".join(words for words, refused in refusals.items() if refused)

    @property
    def is_slow(self):
        """Fitting a cap to forecasts of several traits takes minutes. Other rows hold each two of the three."""
        return self.constraints == "cap" and self.traits != "one" and "curtail" in self.own_rule

    @property
    def target(self):
        """Within reach of some people, and not of others."""
        targets = {"logistic": 0.45, "nominal": 0.4}
        usual = targets.get(self.model, 0.33) + (0.1 if self.selector == "random" else 0)
        return round(usual * (0.7 if self.traits in ("close", "overall") else 1), 2)

    @property
    def own_rule(self):
        return RULES[self.rule].format(t=self.target)

    @property
    def settings(self):
        stop = self.own_rule
        if self.traits == "separately" or (self.traits not in ("one", "overall") and self.rule != "ellipse"):
            stop = f"{'separately' if self.traits == 'separately' else 'each'}({stop})"
        limits = {"min_items": 2, "max_items": MOST_ITEMS}
        if self.traits != "one":
            limits = {"items_per_trait": ITEMS_PER_TRAIT, "traits_together": self.traits == "together"}
        if self.traits == "overall":
            limits["overall"] = OVERALL
        cuts = {"cuts": 0.3} if self.selector == "cut" else {}
        general = {"name": "sweep", "stop": stop, "selector": self.selector, "scale": (50, 10), "spread": self.spread}
        if self.always != "no":
            general["always"] = self.always.split()
        return general | limits | cuts | ESTIMATORS[self.estimator] | CONSTRAINTS[self.constraints]

    @property
    def items(self):
        items = _items(self.model, self.traits, self.reversed)
        unscored = pl.DataFrame({"id": ["SAFE"], "text": "Are you safe?", "options": "answer 0|answer 1"})
        return pl.concat([items, unscored], how="diagonal") if "SAFE" in self.always else items

    @property
    def alerts(self):
        on_answers = [{"name": id, "item": id, "options": ["answer 1"]} for id in self.settings.get("always", ())]
        on_score = {"name": "high", "score_above": 50} | ({} if self.traits in ("one", "overall") else {"trait": "x"})
        return on_answers and [*on_answers, on_score]

    @cached_property
    def design(self):
        return self._design(self.items, self.settings)

    @cached_property
    def earlier_design(self):
        items, settings = self.items, self.settings
        if self.visit == "other order of options":
            items = items.with_columns(pl.col("options").str.split("|").list.reverse().list.join("|"))
        elif self.visit == "other slopes":
            items = items.with_columns(pl.col(r"^a\d?$") * 1.2)
        elif self.visit == "other scoring" and self.traits in ("each", "separately") and self.rule != "ellipse":
            settings = replace(self, traits="each" if self.traits == "separately" else "separately").settings
        elif self.visit == "other scoring":
            settings = settings | {"prior": "normal(1, 2)", "final_estimator": "map"}
        return self.design if self.visit == "same design" else self._design(items, settings)

    def _design(self, items, settings):
        names = (*TRAITS * (self.traits != "one"), *["overall"] * (self.traits in ("one", "overall")))
        traits = {name: {"sides": [f"low {name}", f"high {name}"]} for name in names}
        delivery = sw.Delivery(
            traits=traits, skip=self.skips, show_score=True, kind="questionnaire", alerts=self.alerts
        )
        return sw.Design(_bank(items.write_csv()), delivery=delivery, **settings)


@cache
def cases(*features):
    """Every pair of those features' values, or else of all."""
    table = {name: FEATURES[name] for name in features or FEATURES}
    return [Case(**row) for row in covering(table, lambda row: not (Case(**row).refusal or Case(**row).is_slow))]


@cache
def _bank(text):
    return sw.read_bank(pl.read_csv(text.encode(), infer_schema_length=None))


@cache
def _items(model, traits, reversed):
    """A made-up bank in the plain layout. However items are reversed, the option `answer k` means the same."""
    rows = made_up_items(model, SIZE, slopes=(1.3, 3.0)).to_dicts()
    depends = made_up_depends([row["id"] for row in rows])
    for place, row in enumerate(rows):
        labels = [f"answer {k}" for k in range(1 + max(len(_numbered(row, "b")), len(_numbered(row, "a")), 1))]
        turned = reversed != "no" and place % 5 < 2
        row |= {"options": "|".join(labels[:: -1 if turned else 1]), "text": f"Question {place + 1}"}
        row["depends"] = depends[place]
        row["reverse"] = "yes" if turned and reversed == "options" else "no"
        if turned and reversed == "slopes":
            row |= _mirrored(row)
        if traits != "one":
            weights = np.eye(3)[place // 3 % 3]
            if traits == "cross-loading" and place % 2:
                weights = 0.7 * weights + 0.3 * np.roll(weights, 1)
            row |= {f"trait:{name}": weight for name, weight in zip(TRAITS, weights, strict=True)}
    correlation = 0.95 if traits == "close" else 0.75
    for name in TRAITS if traits != "one" else ():
        covariances = {f"trait:{other}": 1.0 if other == name else correlation for other in TRAITS}
        rows.append({"id": f"trait:{name}", "model": "covariance"} | covariances)
    return pl.DataFrame(rows, infer_schema_length=None)


def _numbered(row, letter):
    return [row[f"{letter}{k}"] for k in range(1, 6) if row.get(f"{letter}{k}") is not None]


def _mirrored(row):
    """The parameters under which the categories have each other's curves, in the opposite order."""
    if row["model"] == "logistic":
        return {"a": -row["a"], "c": 1 - row["upper"], "upper": 1 - row["c"]}
    if row["model"] != "nominal":
        return {"a": -row["a"]} | {f"b{k}": b for k, b in enumerate(_numbered(row, "b")[::-1], start=1)}
    mirrored = {}
    for letter in "ac":
        first, *others = [0, *_numbered(row, letter)][::-1]
        mirrored |= {f"{letter}{k}": value - first for k, value in enumerate(others, start=1)}
    return mirrored
