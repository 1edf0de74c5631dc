"""Codes for no answer that continue a scale, such as 0 or 6 beside 1 to 5, and so would pass for categories."""

from collections.abc import Collection, Iterator

import numpy as np

from stopwise._kernels import Floats, Mask
from stopwise.errors import ResponseError, Suggestion
from stopwise.files.answers.instrument import Instrument
from stopwise.files.answers.order import MOST_PEOPLE, order_of
from stopwise.files.answers.raw import RawAnswers
from stopwise.files.answers.responses import Responses
from stopwise.files.options import ResponseOptions
from stopwise.files.tables.cells import number_in
from stopwise.spelling import spelled

_MOST_CODES = 3
_RAREST_ZERO = 0.002


def ask_about_codes(
    raw: RawAnswers, responses: Responses, instrument: Instrument, estimated: Collection[str], options: ResponseOptions
) -> None:
    """Stop if those who gave the lowest or highest answer to the `estimated` items are out of order."""
    people = slice(None, None, len(responses) // MOST_PEOPLE + 1)
    ids, sizes = np.array(instrument.ids)[raw.items], instrument.categories[raw.items]
    categories, cells = responses.categories[people, raw.items], raw.cells[people]
    as_written = np.where(np.isin(ids, responses.reversed), sizes - 1 - categories, categories)
    values = np.where(categories < 0, np.nan, as_written)
    ratings = np.isin(ids, list(estimated)) & (sizes > 2)
    has_options = np.array([bool(instrument.item(item).options) for item in raw.items])

    def question(codes: Mask, why: str, is_highest: bool) -> ResponseError:
        indexes, items = np.unique(cells[codes]), codes.any(axis=0)
        words = sorted(raw.words[index] for index in indexes)
        some = ", ".join(ids[items][:3]) + (" and others" if items.sum() > 3 else "")
        message = f"{raw.name}: the answer {' or '.join(words)} to {some} {why}, so it may stand for no answer."
        is_zero = not is_highest and number_in(words[0]) == 0
        on_longer_scales = is_highest and np.isin(cells[:, sizes > sizes[items].max()], indexes).any()
        ways = []
        if has_options[items].any():
            message += f" If it does, take it out of the options in {spelled('items')}."
        elif on_longer_scales or not (is_highest or is_zero):
            message += " If it does, leave those cells blank."
        else:
            ways.append(Suggestion({"missing": words} | ({"first_category": 1} if is_zero else {}), "if it does"))
        ways.append(Suggestion({"first_category": 0} if is_zero else {"check_fit": False}, "if it is a real answer"))
        return ResponseError(message, ways)

    lowest = (values == 0) & ratings
    if lowest.any() and options.first_category is None and options.unanswered != "wrong":
        order = order_of(-values, lowest)
        if order.is_code:
            raise question(lowest, "comes from people whose other answers are not low", is_highest=False)
        # Somebody who gives nothing but 0s may as well have left the form empty.
        is_rare = lowest[(values > 0).any(axis=1)].sum() < _RAREST_ZERO * (values[:, ratings] > 0).sum()
        if is_rare and not order.is_beyond and responses.first_category == 0 and not has_options[ratings].any():
            raise question(lowest, "is very rare", is_highest=False)
    for codes in _codes_at_the_top(values, ratings):
        raise question(codes, "comes from people whose other answers are not high", is_highest=True)


def _codes_at_the_top(values: Floats, ratings: Mask) -> Iterator[Mask]:
    """Scales of each length are judged together. There may be a few codes, such as 6 and 7 after 1 to 5."""
    tops = np.fmax.reduce(values)
    for top in np.unique(tops[ratings & (tops >= 2)]).astype(int)[::-1]:
        on_scale = np.where(ratings & (tops == top), values, np.nan)
        for first in range(top, max(top - _MOST_CODES, 1), -1):
            order = order_of(np.where(on_scale > first, np.nan, values), on_scale == first)
            if order.is_code:
                yield on_scale >= first
            # After a code, a further one is neither in order nor out of it.
            if order.is_real:
                break
