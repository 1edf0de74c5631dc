"""Sharing the items out among their traits, and fitting each trait."""

from collections import Counter
from dataclasses import dataclass

import numpy as np
import polars as pl

from stopwise.calibration.answers import Answers
from stopwise.calibration.fitted import FittedTrait
from stopwise.calibration.fitting import FEWEST_PEOPLE, Pool, Reason, TraitFit
from stopwise.calibration.free_items import DEFAULT_GUESSING, WITH_COMMON_SLOPE
from stopwise.errors import DesignError, ResponseError, listed
from stopwise.files.answers.groups import Groups
from stopwise.files.banks.correlations import check_count
from stopwise.irt.bank import Bank
from stopwise.spelling import spelled

_HIGHEST_GUESSING = 0.4


@dataclass(frozen=True)
class Fits:
    """Every trait's fit.

    Attributes:
        trait_of: By id. The name is empty when there is only one trait.
        left_out: By id, why an item has no estimate.
        freed: The ids of the anchors that drifted.
    """

    pool: Pool
    traits: list[FittedTrait]
    trait_of: dict[str, str]
    left_out: dict[str, Reason]
    freed: list[str]


def fit_traits(
    answers: Answers, anchors: Bank | None, column: str | None, model: str | None, divisions: list[Groups]
) -> Fits:
    """Without a `model`, new items follow the anchors."""
    trait_of = _trait_of(answers, anchors, column)
    pool = _pool(answers, anchors, trait_of, model)
    divisions = [pool.for_every_row(groups) for groups in divisions]
    anchored, traits, freed = len(anchors or ()), [], []
    people = int((answers.responses.categories >= 0).any(axis=1).sum())
    needed = min((FEWEST_PEOPLE[each] for each in pool.models[anchored:]), default=min(FEWEST_PEOPLE.values()))
    if people < needed:
        raise ResponseError(
            f"{answers.raw.name} has answers from {people:,} people, and at least {needed} are needed. Collect more: "
            "500 or more give useful estimates."
        )
    left_out: dict[str, Reason] = {}
    for name in dict.fromkeys(trait_of.values()):
        items = [place for place, id in enumerate(pool.ids) if trait_of.get(id) == name]
        held = [place for place in items if place < anchored]
        own = anchors and anchors.of_trait(anchors.traits.index(name) if name else 0, np.array(held))
        fit = TraitFit(name, pool, items[len(held) :], held, own, divisions)
        if fitted := fit.run():
            traits.append(fitted)
        left_out |= {pool.ids[item]: why for item, why in fit.left_out.items()}
        freed += [pool.ids[item] for item in fit.freed]
    if not traits:
        reasons = listed([f"{id}: {why}" for id, (_, why) in left_out.items()])
        raise ResponseError(f"{answers.raw.name}: no item could be calibrated.\n{reasons}")
    # A bank may hold many items that are still waiting for their first answers.
    waiting = {id for id in anchors.uncalibrated if not pool.counts[pool.ids.index(id)].any()} if anchors else set()
    return Fits(pool, traits, trait_of, {id: why for id, why in left_out.items() if id not in waiting}, freed)


def _trait_of(answers: Answers, anchors: Bank | None, column: str | None) -> dict[str, str]:
    new = list(answers.models)
    if column is not None and (answers.table.attributes.width == 1 or not isinstance(column, str)):
        raise DesignError(
            f"{spelled('traits')} names a column of the table of items, so pass that as {spelled('items')}."
        )
    stated = {} if column is None else answers.table.traits(column)
    if anchors and anchors.structure:
        given = {answers.table.ids[item] for item in answers.raw.items}
        return _on_the_anchors_traits(anchors, {id: stated.get(id) for id in new if id in given or id in stated})
    if column is not None and (blank := [id for id in new if id not in stated]):
        raise DesignError(f"Item {blank[0]} has no trait in the column {column}. Give it one, or remove its row.")
    names = set(stated.values())
    if len(names) < 2:
        return dict.fromkeys(answers.table.ids, "")
    if anchors:
        raise DesignError(
            f"{anchors.name} is a bank of one trait, but the column {column} has {len(names)}. Calibrate one trait at "
            "a time, or use a bank of these traits as the anchors."
        )
    check_count(len(names), f"The column {column}")
    if len(set(map(str.casefold, names))) < len(names):
        raise DesignError(f"The column {column} spells a trait in two ways, among {', '.join(sorted(names))}.")
    return stated


def _on_the_anchors_traits(anchors: Bank, stated: dict[str, str | None]) -> dict[str, str]:
    if not anchors.structure or not anchors.structure.is_battery:
        raise DesignError(f"{anchors.name} has items that measure several traits at once, which cannot be anchors.")
    owners = np.abs(anchors.structure.directions).argmax(axis=1)
    trait_of = {id: anchors.traits[owner] for id, owner in zip(anchors.ids, owners, strict=True)}
    spellings = {name.casefold(): name for name in anchors.traits}
    for id, name in stated.items():
        if name is None or name.casefold() not in spellings:
            raise DesignError(
                f"Item {id} needs one of the anchors' traits ({', '.join(anchors.traits)}). Put it in a column of "
                f"{spelled('items')}, and name that column with {spelled('traits')}."
            )
        trait_of[id] = spellings[name.casefold()]
    return trait_of


def _pool(answers: Answers, anchors: Bank | None, trait_of: dict[str, str], model: str | None) -> Pool:
    instrument, new = answers.instrument, dict(answers.models)
    known = _models_of(anchors, trait_of, model) if anchors else []
    if anchors and model is None:
        new |= _following(answers, known, trait_of)
    models = [*known, *new.values()]
    # With two categories, the models for ratings are those for right and wrong.
    simpler = {"graded": "2pl", "gpcm": "2pl", "pcm": "1pl"}
    models = [
        simpler.get(each, each) if size == 2 else each for each, size in zip(models, instrument.categories, strict=True)
    ]
    items = map(instrument.item, range(len(instrument)))
    guessing = [1 / len(item.options) if item.options and item.key is not None else DEFAULT_GUESSING for item in items]
    categories, sizes = answers.responses.categories, instrument.categories
    return Pool.of(answers.table.ids, categories, models, sizes, np.minimum(guessing, _HIGHEST_GUESSING))


def _models_of(anchors: Bank, trait_of: dict[str, str], asked: str | None) -> list[str]:
    """The model that each anchor gets if it is freed, or "" if none. Unless one is asked for, the slopes show it."""
    slope, trait = (pl.col("a") * pl.col("D")).round(4), pl.Series([trait_of[id] for id in anchors.ids])
    rows = anchors.parameters.with_columns(trait=trait)
    shared = (slope.n_unique().over("trait") == 1) & (pl.len().over("trait") > 1)
    models = []
    for row in rows.with_columns(shared=asked in WITH_COMMON_SLOPE if asked else shared).iter_rows(named=True):
        if row["model"] == "logistic" and row.get("d") in (None, 1):
            models.append("3pl" if row.get("c") else "1pl" if row["shared"] else "2pl")
        elif row["model"] == "gpcm" and row["shared"]:
            models.append("pcm")
        else:
            models.append(row["model"] if row["model"] in ("graded", "gpcm") else "")
    return models


def _following(answers: Answers, known: list[str], trait_of: dict[str, str]) -> dict[str, str]:
    """For each new item whose row names no model, the commonest among the anchors that are most like it."""
    instrument = answers.instrument

    def kinds(place: int) -> list[tuple[object, ...]]:
        """From the narrowest to the widest. Choosing among options allows a guess, where writing an answer does not."""
        item = instrument.item(place)
        kind = (item.categories > 2, trait_of.get(item.id), bool(item.options))
        return [kind, kind[:2], kind[:1], ()]

    votes: dict[tuple[object, ...], Counter[str]] = {}
    for place, model in enumerate(known):
        for kind in kinds(place) if model else ():
            votes.setdefault(kind, Counter())[model] += 1
    models = {}
    for id in answers.models.keys() - answers.table.models.keys():
        place = instrument.places[id]
        model = next((votes[kind].most_common(1)[0][0] for kind in kinds(place) if kind in votes), "graded")
        is_rating = instrument.categories[place] > 2
        models[id] = {"1pl": "pcm", "2pl": "graded", "3pl": "graded"}.get(model, model) if is_rating else model
    return models
