"""Concerto's flat item table: question, p1, p2, ... in catR's order, and a label and a score for each option.

The model and D are settings of the test, and are not in the table.
"""

from stopwise.errors import BankError, Suggestion, UnsettledError
from stopwise.files.banks.layouts.base import Found, Record, in_turn, with_steps
from stopwise.files.banks.layouts.headed import Columns, header_with
from stopwise.files.banks.layouts.lines import without_last_blanks
from stopwise.files.banks.options_and_keys import key_cell, options_cell
from stopwise.files.options import BankOptions
from stopwise.files.tables.cells import ROW
from stopwise.files.tables.headers import squeezed
from stopwise.files.tables.sheets import Sheet


def read(sheet: Sheet, options: BankOptions) -> Found | None:
    header_row = header_with(sheet, options, "responseScore1", "responseLabel1", "p1")
    if header_row is None:
        return None
    columns = Columns.under(sheet, header_row)
    p_columns, label_columns = columns.series(r"p(\d+)"), columns.series(r"responselabel(\d+)")
    score_columns = columns.series(r"responsescore(\d+)")
    parameters, all_scores = columns.numbers(p_columns), columns.numbers(score_columns)
    all_labels = columns.cells.select(map(str, label_columns)).fill_null("").rows()
    is_rating_scale = _is_rating_scale(parameters, all_scores, options.model, sheet.name)
    records = []
    for number, values, labels, scores in zip(columns.cells[ROW], parameters, all_labels, all_scores, strict=True):
        place = f"{sheet.name}, row {number}"
        wording = _wording(list(labels), scores, place)
        categories = len(set(scores))
        records.append(wording | (_parameters(values, categories, is_rating_scale, place) if values else {}))
    return Found(columns.converted([*p_columns, *label_columns, *score_columns], records), "Concerto items")


def _is_rating_scale(parameters: list[list[float]], scores: list[list[float]], model: str | None, name: str) -> bool:
    """In catR's rating scale, p1 is a location, and all items share the rest."""
    if model is not None:
        return squeezed(model) in ("rsm", "ratingscale")
    calibrated = [(values, len(set(own))) for values, own in zip(parameters, scores, strict=True) if values]
    could_be = all(len(values) == categories > 2 for values, categories in calibrated)
    if could_be and len(calibrated) > 1 and len({tuple(values[1:]) for values, _ in calibrated}) == 1:
        choices = [Suggestion({"model": each}, f"if it is {each.upper()}") for each in ("rsm", "grm", "gpcm")]
        raise UnsettledError(f"{name} does not give the model, which is a setting of the test in Concerto.", choices)
    return False


def _parameters(values: list[float], categories: int, is_rating_scale: bool, place: str) -> Record:
    if len(values) == categories - 1:
        return with_steps("gpcm", 1, values)
    if len(values) == categories and is_rating_scale:
        return with_steps("gpcm", 1, [values[0] + offset for offset in values[1:]])
    if len(values) == categories:
        return with_steps(None, values[0], values[1:])
    if categories == 2 and len(values) <= 4:
        return in_turn("logistic", values)
    raise BankError(
        f"{place}: {len(values)} parameters do not fit {categories} scores. Concerto's right/wrong, GRM, PCM, GPCM "
        "and RSM items can be read, but not its MGRM and NRM items."
    )


def _wording(labels: list[str], scores: list[float], place: str) -> Record:
    labels[len(scores) :] = without_last_blanks([label if label != "NA" else "" for label in labels[len(scores) :]])
    if len(labels) != len(scores) or len(scores) < 2 or not all(labels):
        raise BankError(f"{place}: an item needs two or more options, each with a label and a score.")
    record: Record = {"options": options_cell(tuple(labels))}
    rising = list(range(len(scores)))
    if sorted(scores) == [0] * (len(scores) - 1) + [1]:
        return record | {"key": key_cell(scores.index(1), tuple(labels))}
    if scores in (rising, rising[::-1]):
        return record | {"reverse": "no" if scores == rising else "yes"}
    raise BankError(f"{place}: the scores must run 0, 1, 2, ... up or down, or give 1 to one option and 0 to the rest.")
