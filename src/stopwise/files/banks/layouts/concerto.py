"""Concerto's flat item table: question, p1, p2, ... in catR's order, and a label and a score for each option.

The model and D are settings of the test, and are not in the table.
"""

from stopwise.errors import BankError
from stopwise.files.advice import question
from stopwise.files.banks.layouts.base import Found, Record, in_turn, with_steps
from stopwise.files.banks.layouts.headed import Columns
from stopwise.files.banks.options_and_keys import key_cell, options_cell
from stopwise.files.tables.headers import squeezed


def read(columns: Columns) -> Found:
    parameters = columns.numbers(columns.series(r"p(\d+)"))
    all_scores = columns.numbers(columns.series(r"responsescore(\d+)"))
    is_rating_scale = _is_rating_scale(parameters, all_scores, columns)

    def item(values: list[float], labels: tuple[str, ...], scores: list[float]) -> Record:
        return _wording(labels, scores) | (_parameters(values, len(set(scores)), is_rating_scale) if values else {})

    all_labels = columns.texts(columns.series(r"responselabel(\d+)"))
    return Found(columns.converted(item, parameters, all_labels, all_scores), "Concerto items")


def _is_rating_scale(parameters: list[list[float]], scores: list[list[float]], columns: Columns) -> bool:
    """In catR's rating scale, p1 is a location, and all items share the rest."""
    if (model := columns.options.model) is not None:
        return squeezed(model) in ("rsm", "ratingscale")
    calibrated = [(values, len(set(own))) for values, own in zip(parameters, scores, strict=True) if values]
    could_be = all(len(values) == categories > 2 for values, categories in calibrated)
    if could_be and len(calibrated) > 1 and len({tuple(values[1:]) for values, _ in calibrated}) == 1:
        message = f"{columns.sheet.name} does not give the model, which is a setting of the test in Concerto."
        raise question(message, "model", rsm="if it is RSM", grm="if it is GRM", gpcm="if it is GPCM")
    return False


def _parameters(values: list[float], categories: int, is_rating_scale: bool) -> Record:
    if len(values) == categories - 1:
        return with_steps("gpcm", 1, values)
    if len(values) == categories and is_rating_scale:
        return with_steps("gpcm", 1, [values[0] + offset for offset in values[1:]])
    if len(values) == categories:
        return with_steps(None, values[0], values[1:])
    if categories == 2 and len(values) <= 4:
        return in_turn("logistic", values)
    raise BankError(
        f"{len(values)} parameters do not fit {categories} scores. Concerto's right/wrong, GRM, PCM, GPCM "
        "and RSM items can be read, but not its MGRM and NRM items."
    )


def _wording(cells: tuple[str, ...], scores: list[float]) -> Record:
    labels, beyond = cells[: len(scores)], set(cells[len(scores) :]) - {"", "NA"}
    if beyond or len(labels) != len(scores) or len(scores) < 2 or not all(labels):
        raise BankError("an item needs two or more options, each with a label and a score.")
    record: Record = {"options": options_cell(labels)}
    rising = list(range(len(scores)))
    if sorted(scores) == [0] * (len(scores) - 1) + [1]:
        return record | {"key": key_cell(scores.index(1), labels)}
    if scores in (rising, rising[::-1]):
        return record | {"reverse": "no" if scores == rising else "yes"}
    raise BankError("the scores must run 0, 1, 2, ... up or down, or give 1 to one option and 0 to the rest.")
