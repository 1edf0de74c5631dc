"""Whether a test is an exam or a questionnaire, and so whether its answers can be taken back."""

from stopwise.design.settings import Settings
from stopwise.errors import DesignError
from stopwise.irt.bank import Bank


def keyed_and_not(bank: Bank, settings: Settings) -> tuple[list[str], list[str]]:
    """The ids of the scored items that have a key, and of those that have none."""
    unscored = set(settings.pretest)
    items = [bank.item(id) for id in bank.ids if id not in unscored]
    return [item.id for item in items if item.key is not None], [item.id for item in items if item.key is None]


def kind_of(bank: Bank, settings: Settings) -> str | None:
    """`exam` or `questionnaire`, as the design says or else as its bank shows; None if neither does."""
    keyed, unkeyed = keyed_and_not(bank, settings)
    if settings.delivery.kind or keyed:
        return settings.delivery.kind or "exam"
    # Two categories may be wrong and right, and partial credit without options may be a marker's points.
    models = dict(bank.parameters["id", "model"].iter_rows())
    items = map(bank.item, set(unkeyed) - set(settings.always) or unkeyed)  # A safety item is often yes/no.
    rated = all(item.categories > 2 and (item.options or models[item.id] == "graded") for item in items)
    return "questionnaire" if rated else None


def goes_back(bank: Bank, settings: Settings) -> bool:
    wanted = settings.delivery.go_back
    if settings.delivery.kind == "exam" or any(item.key is not None for item in bank.wording.values()):
        if wanted:
            raise DesignError("go_back is refused in an exam or with keys: the next item tells if an answer was right.")
        return False
    return kind_of(bank, settings) == "questionnaire" if wanted is None else wanted
