"""What a design says of each score that it reports: its cuts, the names of their sides, and which way it runs."""

from collections.abc import Mapping
from typing import Any, NamedTuple

from stopwise.design.settings import Settings
from stopwise.errors import DesignError
from stopwise.irt.bank import Bank
from stopwise.irt.estimators.base import OVERALL
from stopwise.simulation.run import Arm
from stopwise.spelling import spelled


class Trait(NamedTuple):
    """A measured trait, or the overall score. The cuts are in theta."""

    cuts: tuple[float, ...]
    sides: tuple[str, ...]
    higher_is: str | None


def traits_of(settings: Settings, arm: Arm) -> dict[str, Trait]:
    """Each of the plan's `scores`, checked. A rule without cuts decides nothing, so any sides can stand beside it."""
    bank, delivery, traits, sharing = arm.plan.bank, settings.delivery, {}, {}
    translations = {tag: words.get("traits", {}) for tag, words in delivery.languages.items()}
    _check_names(bank, [delivery.traits, *translations.values()])
    for name, stopping in zip(arm.plan.scores, arm.stopping.of_each_trait, strict=True):
        own, needed = table_of(delivery.traits, bank, name), len(stopping.cuts) + 1
        traits[name] = trait = Trait(stopping.cuts, tuple(own.get("sides", settings.sides)), own.get("higher_is"))
        if trait.cuts and trait.sides and len(trait.sides) != needed:
            raise DesignError(
                f"{f'sides of {name}' if 'sides' in own else spelled('sides')} needs {needed} names, from below the "
                f"lowest cut to above the highest, but has {len(trait.sides)}."
            )
        for tag, tables in translations.items():
            if len(table_of(tables, bank, name).get("sides", trait.sides)) != len(trait.sides):
                raise DesignError(f"The sides of {name} in {tag} must be as many as the original's {len(trait.sides)}.")
        if trait.cuts and trait.sides and "sides" not in own:
            sharing[name] = trait.higher_is
    ways = set(sharing.values())
    if len(sharing) > 1 and (ways >= {"better", "worse"} or (None in ways and not settings.same_direction)):
        raise DesignError(
            f"{spelled('sides')} would name the bands of {', '.join(sharing)} alike, but a high score may be good on "
            "one and bad on another. Give each its own sides under [delivery.traits.NAME]. If they all run the same "
            f"way, pass {spelled(same_direction=True)}, or give each the same higher_is."
        )
    return traits


def table_of(tables: Mapping[str, Any], bank: Bank, name: str) -> Any:
    """A bank of one trait has no name for it, so the design may choose any."""
    return tables.get(name, {}) if bank.structure else next(iter(tables.values()), {})


def _check_names(bank: Bank, each_language: list[Mapping[str, Any]]) -> None:
    names = [name for tables in each_language for name in tables]
    # A study may leave the overall score out of a design that has words for it.
    known = [*bank.traits, OVERALL] if bank.structure else names[:1]
    for name in names:
        if name not in known:
            raise DesignError(f"A table of traits is called {name!r}, but this test has only {', '.join(known)}.")
