"""Who marks an answer. In an exam it is never the person who gives it."""

from functools import lru_cache

from stopwise.design.design import Design
from stopwise.errors import DesignError


def _keyed_and_not(design: Design) -> tuple[list[str], list[str]]:
    """The ids of the scored items that have a key, and of those that have none."""
    unscored = design._unfitted.plan.unscored_ids
    items = [design.bank.item(id) for id in design.bank.ids if id not in unscored]
    return [item.id for item in items if item.key is not None], [item.id for item in items if item.key is None]


@lru_cache(maxsize=256)
def kind_of(design: Design) -> str | None:
    """`exam` or `questionnaire`, as the design says or else as its bank shows; None if neither does."""
    keyed, unkeyed = _keyed_and_not(design)
    if design.delivery.kind or keyed:
        return design.delivery.kind or "exam"
    # Two categories may be wrong and right, and partial credit without options may be a marker's points.
    models = dict(design.bank.parameters["id", "model"].iter_rows())
    items = map(design.bank.item, set(unkeyed) - set(design.always) or unkeyed)  # A safety item is often yes/no.
    rated = all(item.categories > 2 and (item.options or models[item.id] == "graded") for item in items)
    return "questionnaire" if rated else None


def check_servable(design: Design) -> None:
    """Refuse a bank in which a key seems to have been forgotten, and wording that cannot be shown."""
    design.wording.check()
    keyed, unkeyed = _keyed_and_not(design)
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
    return frozenset(() if kind_of(design) == "questionnaire" else _keyed_and_not(design)[1])
