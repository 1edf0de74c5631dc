"""Searching the questionnaires, by the rules of FHIR R4 (hl7.org/fhir/R4/search.html).

R4 advises ignoring an unknown parameter. That would hand every instrument to a client that asked for one, and most take
the first, so it is refused unless the client sends `Prefer: handling=lenient`.
"""

import re
from collections.abc import Callable, Sequence
from typing import NamedTuple
from urllib.parse import urlencode

from fastapi import HTTPException

from stopwise.server.storage.indexed_columns import folded
from stopwise.server.storage.records import Json

_Query = list[tuple[str, str]]
_Match = Callable[[str, str], bool]

_STATUS_SYSTEM = "http://hl7.org/fhir/publication-status"
_PAGING = {"_count": r"[0-9]{1,9}", "_offset": r"[0-9]{1,9}", "_summary": "true|false|data|count"}
_FORMATTING = ("_format", "_pretty")
# These never change which instruments match, so only a strict client needs to hear that they were ignored.
_HARMLESS = ("_sort", "_elements", "_total")


_STRING: dict[str, _Match] = {
    "": lambda held, wanted: folded(held).startswith(folded(wanted)),
    "contains": lambda held, wanted: folded(wanted) in folded(held),
    "exact": str.__eq__,
}


def _is_status(held: str, wanted: str) -> bool:
    return wanted in (held, f"{_STATUS_SYSTEM}|{held}", f"{_STATUS_SYSTEM}|")


class Parameter(NamedTuple):
    """A search parameter, and how it matches under each modifier. It reads the element of its name."""

    type: str
    documentation: str
    matches: dict[str, _Match]


PARAMETERS = {
    "_id": Parameter("token", "The id, exactly.", {"": str.__eq__}),
    "url": Parameter(
        "uri",
        "The canonical URL, exactly. No questionnaire has a version, so url|version matches none.",
        {"": lambda held, wanted: held == wanted.removesuffix("|")},
    ),
    "version": Parameter("token", "No questionnaire has a version, so this matches none.", {"": str.__eq__}),
    "name": Parameter("string", "The start of the design's name. Takes :exact and :contains.", _STRING),
    "title": Parameter("string", "The start of the title in any language. Takes :exact and :contains.", _STRING),
    "status": Parameter("token", "Every questionnaire is active.", {"": _is_status}),
}


class QuestionnaireSearch:
    """One search. A comma between values means "or", and every parameter must hold, repeated ones too."""

    def __init__(self, query: _Query, prefer: str) -> None:
        asked = re.search(r'handling\s*=\s*"?(strict|lenient)', prefer.lower())
        handling = asked[1] if asked else None
        self._filters: _Query = []
        self._paging: dict[str, str] = {}
        for key, value in query:
            name, _, modifier = key.partition(":")
            if not value or key in _FORMATTING:
                continue
            if name in PARAMETERS:
                if modifier not in PARAMETERS[name].matches:
                    raise HTTPException(400, f"The search parameter {name} does not take :{modifier}.")
                self._filters.append((key, value))
            elif key in _PAGING:
                if not re.fullmatch(_PAGING[key], value):
                    raise HTTPException(400, f"{key} cannot be {value!r}.")
                self._paging[key] = value
            elif handling == "strict" or (handling is None and key not in _HARMLESS):
                raise HTTPException(400, f"There is no search parameter {key!r}. Search by {', '.join(PARAMETERS)}.")

    def finds(self, translations: Sequence[Json]) -> bool:
        """Whether an instrument matches, given its Questionnaire in each language."""
        return all(any(_holds(key, value, each) for each in translations) for key, value in self._filters)

    def bundle(self, found: list[Json], address: str) -> Json:
        """One page. Its self link has the parameters that were used, and no others."""
        first = int(self._paging.get("_offset", 0))
        count = 0 if self._paging.get("_summary") == "count" else int(self._paging.get("_count", len(found)))
        pages = {"self": self._paging}
        if count and first + count < len(found):
            pages["next"] = self._paging | {"_offset": str(first + count)}
        links = [
            {"relation": relation, "url": f"{address}?{urlencode([*self._filters, *paging.items()])}".removesuffix("?")}
            for relation, paging in pages.items()
        ]
        entries = [
            {"fullUrl": each["url"], "resource": each, "search": {"mode": "match"}}
            for each in found[first : first + count]
        ]
        bundle = {"resourceType": "Bundle", "type": "searchset", "total": len(found), "link": links}
        return bundle | {"entry": entries} if entries else bundle


def _holds(key: str, values: str, resource: Json) -> bool:
    name, _, modifier = key.partition(":")
    held, matches = resource.get(name.lstrip("_")), PARAMETERS[name].matches[modifier]
    # A backslash makes the comma, bar, dollar or backslash after it part of the value.
    alternatives = (re.sub(r"\\([,|$\\])", r"\1", each) for each in re.findall(r"(?:\\.|[^,])+", values))
    return held is not None and any(matches(held, wanted) for wanted in alternatives)
