"""Who marks an answer. In an exam it is never the person who gives it."""

from functools import lru_cache

from stopwise.design import kind
from stopwise.design.design import Design
from stopwise.errors import DesignError


@lru_cache(maxsize=256)
def kind_of(design: Design) -> str | None:
    return kind.kind_of(design.bank, design.settings)


def check_servable(design: Design) -> None:
    """Refuse a bank in which a key seems to have been forgotten, and wording that cannot be shown."""
    design.wording.check()
    keyed, unkeyed = kind.keyed_and_not(design.bank, design.settings)
    if design.delivery.kind == "exam":
        unkeyed = [id for id in unkeyed if design.bank.item(id).categories == 2]
    if keyed and unkeyed:
        advice = "Give each a key, or remove them."
        if any(design.bank.item(id).categories > 2 for id in unkeyed):
            advice += ' If your own client marks those of several categories, set kind = "exam" under [delivery].'
        raise DesignError(
            f"{design.name} cannot be served: {len(keyed):,} of its items have a key, but {len(unkeyed):,} have none "
            f"({', '.join(unkeyed[:5])}), so examinees would mark those themselves. {advice}"
        )


def why_tokens_cannot_answer(design: Design) -> str | None:
    """None if examinees can take the whole test themselves."""
    if not self_marked_items(design):
        return None
    if kind_of(design) == "exam":
        return f"{design.name} is an exam with items that have no key, so only the operator's key can answer those."
    return (
        f"The items of {design.name} have no key, so examinees could mark themselves, and only the operator's key can "
        'answer. For an exam, give the bank a key column. For a questionnaire, set kind = "questionnaire" under '
        "[delivery] in the design file."
    )


@lru_cache(maxsize=256)
def self_marked_items(design: Design) -> frozenset[str]:
    """The items on which an examinee's response would be a mark of their own choosing."""
    return frozenset(() if kind_of(design) == "questionnaire" else kind.keyed_and_not(design.bank, design.settings)[1])
