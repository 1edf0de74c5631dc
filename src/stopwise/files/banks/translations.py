"""Columns that hold wording in another language, such as `text_fr`, `Options (pt-BR)` and `option2_fr`."""

import re
import string
from typing import NamedTuple

from stopwise.irt.passages import PASSAGE_TEXT

_HEADING = re.compile(
    rf"(?:item[\W_]*)?(?:(?P<text>{PASSAGE_TEXT}|question[\W_]*text|question|stem|prompt)|options|choices"
    r"|(?:option|choice)[\W_]*(?P<place>[1-9]\d?|[a-z]))"
    r"[\W_]+(?P<language>[a-z]{2,3}(?:[-_.](?:[a-z]{2,8}|\d{3}))*)[.)\]]?",
    re.IGNORECASE | re.ASCII,
)
# The ends of headings such as question_id and question_no, though they are Indonesian's and Norwegian's tags too.
_NUMBERING = ("id", "no", "nr")


class Translated(NamedTuple):
    """What a column translates.

    Attributes:
        language: The tag, in lower case.
        part: `text`, `options`, or the index of one option.
    """

    language: str
    part: str | int


def translated(heading: str) -> Translated | None:
    """What the column would translate, if the end of its heading is taken for a language."""
    found = _HEADING.fullmatch(heading)
    if found is None:
        return None
    language = re.sub(r"[_.]", "-", found["language"].lower())
    if place := found["place"]:
        return Translated(
            language, int(place) - 1 if place.isdecimal() else string.ascii_lowercase.index(place.lower())
        )
    return Translated(language, "text" if found["text"] else "options")


def evident_language(heading: str) -> str | None:
    """The language of a column that can hardly be anything but a translation, unlike `text_len`."""
    column = translated(heading)
    if column is None or (column.part == "text" and column.language in _NUMBERING):
        return None
    from babel import localedata

    return column.language if localedata.exists(column.language.split("-")[0]) else None


def is_translated_option(heading: str) -> bool:
    column = translated(heading)
    return column is not None and isinstance(column.part, int) and evident_language(heading) is not None
