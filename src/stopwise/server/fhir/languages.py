"""Which of a design's languages a FHIR client gets."""

import re
from collections.abc import Sequence

from stopwise.server.sessions.steps import RefusalError

_WISH = re.compile(r"\s*([A-Za-z0-9-]{1,35}|\*)\s*(?:;\s*[qQ]=([01](?:\.[0-9]*)?))?\s*")


def language_for(offered: Sequence[str], accept_language: str, named: str | None = None) -> str:
    """A language that a resource names is a demand. The header is a wish, which browsers send unasked."""
    if named:
        if language := _nearest(offered, named):
            return language
        raise RefusalError(422, f"This questionnaire is not offered in {named!r}, only in {', '.join(offered)}.")
    wishes = [(wish[1], float(wish[2] or 1)) for wish in map(_WISH.fullmatch, accept_language.split(",")) if wish]
    for tag, weight in sorted(wishes, key=lambda wish: -wish[1]):
        if weight and (language := _nearest(offered, tag)):
            return language
    return offered[0]


def _nearest(offered: Sequence[str], wanted: str) -> str | None:
    """The tag that shares most subtags from the left, and of those the most general: fr-CA gets fr before fr-BE."""
    subtags = wanted.lower().split("-")
    longest = max(len(tag.split("-")) for tag in offered)
    for length in range(min(len(subtags), longest), 0, -1):
        if related := [tag for tag in offered if tag.lower().split("-")[:length] == subtags[:length]]:
            return min(related, key=lambda tag: tag.count("-"))
    return None
