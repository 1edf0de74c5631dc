"""What the sweep measures: its made-up banks, and each cell's settings for Stopwise and for Python mirt."""

from collections.abc import Callable
from functools import cache
from typing import NamedTuple

import numpy as np
import polars as pl
from mirt import cat

import stopwise as sw
from stopwise.calibration.free_items import MODELS
from stopwise.engine.selectors.registry import SELECTORS
from stopwise.irt.traits import Traits, slopes_and_directions

SIZES, LONGEST, TARGET, TRAIT_TARGET = (20, 500, 20_000), 20, 0.25, 0.35
SE, TRAIT_SE, ELLIPSE = f"se({TARGET})", f"se({TRAIT_TARGET})", f"ellipse({TRAIT_TARGET})"
BLUEPRINT = pl.DataFrame({"TYPE": ["Number"], "CONDITION": ["area"], "LB": [2]})
STRUCTURES = ("battery", "correlated", "bifactor")
# Items, people and each one's answers. `calibrate` takes at most 5,000 parameters, so 1,000 items stand in for 20,000.
SAMPLES = {20: (20, 2_000, 20), 500: (500, 1_000, 500), 20_000: (1_000, 5_000, 100)}
CALIBRATIONS = {f"calibrate_{model}": model for model in MODELS}


@cache
def bank_of(model, size):
    if model in STRUCTURES:
        return _of_three_traits(model, size)
    random = np.random.default_rng([size, len(model)])
    a, b = random.lognormal(0.3, 0.25, size), random.normal(0, 1.2, size)
    steps = {f"b{k + 1}": b - 0.8 + 0.8 * k + random.uniform(-0.3, 0.3, size) for k in range(3)}
    columns = {
        "2pl": {"a": a, "b": b},
        "3pl": {"a": a, "b": b, "c": random.uniform(0.05, 0.25, size)},
        "graded": {"a": a, **steps},
        "gpcm": {"a": a / 1.5, **steps},
        "nominal": {
            **{f"a{k}": a * k / 1.5 for k in (1, 2, 3)},
            **{f"c{k}": random.normal(-a * k * b / 1.5, 0.5) for k in (1, 2, 3)},
        },
    }[model]
    return sw.read_bank(pl.DataFrame(columns | {"area": np.arange(size) % 4}), D=1, model=model)


def _of_three_traits(kind, size):
    """Graded items. A battery is uncorrelated, and a bifactor bank has a general trait and two specific ones."""
    parameters, items = bank_of("graded", size).parameters, np.arange(size)
    directions, covariance = np.eye(3)[items % 3], np.eye(3)
    if kind == "correlated":
        covariance = 0.7 + 0.3 * covariance
    if kind == "bifactor":
        specific = np.random.default_rng(size).uniform(0.4, 1, (size, 1)) * np.eye(2)[items % 2]
        _, directions = slopes_and_directions(np.column_stack([np.ones(size), specific]))
    return sw.Bank(parameters, structure=Traits(("x", "y", "z"), directions, covariance))


class Cell(NamedTuple):
    """Our design's settings, the peer's given its model if it has the feature, and further arguments of `compare`."""

    ours: dict
    peer: Callable | None = None
    study: dict | None = None


def same(**settings):
    return lambda _: settings


def with_se(rule):
    return lambda model: {"stopping_rule": cat.CombinedStop([cat.StandardErrorStop(TARGET), rule(model)])}


def areas(model):
    return cat.ContentBlueprint([cat.ContentArea(str(k), set(range(k, model.n_items, 4)), 2) for k in range(4)])


def _cells_of_traits(kind):
    ours = {"model": kind, "measure": ("x", "y", "z"), "min_items": 3, "items_per_trait": (1, LONGEST)}
    each, ellipse = cat.MaxSEStop(TRAIT_TARGET), cat.CovarianceDeterminantStop(TRAIT_TARGET**6)
    cells = {
        "each": Cell(ours | {"stop": f"each({TRAIT_SE})"}, same(stopping_rule=each)),
        "ellipse": Cell(ours | {"stop": ELLIPSE}, same(stopping_rule=ellipse)),
        "determinant": Cell(
            ours | {"stop": ELLIPSE, "selector": "determinant"},
            same(stopping_rule=ellipse, item_selection="D-optimality"),
        ),
    }
    if kind == "correlated":
        cells |= {
            "map": Cell(ours | {"stop": TRAIT_SE, "estimator": "map"}, same(stopping_rule=each, scoring_method="MAP")),
            "separately": Cell(ours | {"stop": f"separately({TRAIT_SE})"}),
            "curtail": Cell(ours | {"stop": f"each({TRAIT_SE} | curtail({TRAIT_TARGET}))"}),
            "curtail_ellipse": Cell(ours | {"stop": f"{ELLIPSE} | curtail_{ELLIPSE}"}),
        }
    return {f"{kind}_{name}": cell for name, cell in cells.items()}


# The peer's KL and MEI are variants of ours.
_PEERS_SELECTORS = {"mei": "MEI", "kl": "KL", "difficulty": "Urry", "random": "random", "a_stratified": "a-stratified"}
_PRESETS = ("promis_standard", "promis_recommended", "promis_screener", "promis_pediatric")
CELLS = {
    **{model: Cell({"model": model}, same()) for model in ("2pl", "3pl", "graded", "gpcm", "nominal")},
    **{name: Cell({"estimator": name}, same(scoring_method=name.upper())) for name in ("map", "ml", "wle")},
    **{name: Cell({"selector": name}) for name in ("mlwi", "mpwi", "mepv", "klp")},
    **{ours: Cell({"selector": ours}, same(item_selection=theirs)) for ours, theirs in _PEERS_SELECTORS.items()},
    "cut": Cell({"selector": "cut", "stop": "interval(0, level=0.9)"}),
    "items": Cell({"stop": f"items({LONGEST})"}, same(se_threshold=1e-9)),
    "min_info": Cell({"stop": f"{SE} | min_info(0.2)"}, with_se(lambda model: cat.MinInformationStop(model, 0.2))),
    "theta_change": Cell({"stop": f"{SE} | theta_change(0.02)"}, with_se(lambda _: cat.ThetaChangeStop(0.02, 1))),
    "se_change": Cell({"stop": f"{SE} | se_change(0.005)"}, with_se(lambda _: cat.SEChangeStop(0.005))),
    "pser": Cell({"stop": f"pser({TARGET})"}, with_se(cat.PredictedSEReductionStop)),
    "interval": Cell({"stop": "interval(0, level=0.9)"}, lambda _: {"stopping_rule": cat.ClassificationStop(0)}),
    **{
        rule.partition("(")[0]: Cell({"stop": f"{SE} | {rule}"})
        for rule in ("all_lowest(5)", "all_highest(5)", "curtail(0.25)", "curtail_clt(0.25)", "once(se_change(0.005))")
    },
    **{name: Cell({"stop": f"{name}(0, 0.2)"}) for name in ("sprt", "glr", "curtail_decision")},
    **{name: Cell({"model": "graded", "stop": f"{name}()", "min_items": None, "max_items": None}) for name in _PRESETS},
    "reliable_change": Cell({"stop": f"{SE} | reliable_change()"}, study={"change": 0.5}),
    "short_form": Cell({}, study={"short_forms": [8]}),
    "randomesque": Cell({"exposure": "randomesque(5)"}, same(exposure_control="randomesque")),
    "progressive": Cell({"exposure": "progressive"}, same(exposure_control="progressive")),
    "sympson_hetter": Cell({"exposure": "sympson_hetter(0.25)"}, same(exposure_control="sympson-hetter")),
    "eligibility": Cell({"exposure": "eligibility(0.25)"}),
    "eligibility_bands": Cell({"exposure": "eligibility(0.25, bands=[-1.5, -0.5, 0.5, 1.5])"}),
    "content": Cell(
        {"content": {"area": dict.fromkeys(range(4), 1)}}, lambda model: {"content_constraint": areas(model)}
    ),
    "enemies": Cell({"enemies": [[k, k + 1] for k in range(1, 8, 2)]}),
    "blueprint": Cell({"blueprint": BLUEPRINT}),
    **{name: cell for kind in STRUCTURES for name, cell in _cells_of_traits(kind).items()},
}


def design_of(name, size):
    settings = {"stop": SE, "min_items": 5, "max_items": LONGEST, "name": f"{name}-{size}", **CELLS[name].ours}
    if "0.25" in settings.get("exposure", "") and size < 100:
        # Twenty items cannot meet the cap in longer tests.
        settings |= {"max_items": 5, "exposure": settings["exposure"].replace("0.25", "0.4")}
    return sw.Design(bank_of(settings.pop("model", "3pl"), size), **settings)


def without_a_cell():
    """Built-in selectors and rules that the sweep leaves out."""
    selectors = {cell.ours.get("selector", "info") for cell in CELLS.values()}
    rules = " ".join(cell.ours.get("stop", SE) for cell in CELLS.values()).replace("(", " ").split()
    return sorted((SELECTORS.keys() - selectors) | (sw.rules.RULES.keys() - set(rules)))
