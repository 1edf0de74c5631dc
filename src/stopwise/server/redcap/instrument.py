"""A test as a REDCap instrument: the form that defines the fields of its results."""

import html
import io
import re
import unicodedata
import zipfile
from collections.abc import Iterable
from typing import NamedTuple

import polars as pl
import sqlalchemy as sa

from stopwise.errors import DesignError
from stopwise.server.exports.spooling import as_csv
from stopwise.server.exports.tables import NoSessionsError
from stopwise.server.sessions import steps
from stopwise.server.storage.database import select_stored
from stopwise.server.storage.schema import sessions
from stopwise.server.storage.store import Store, UnloadableError
from stopwise.spelling import spelled

# Keeps the fields apart from the project's own, whose values an import would replace.
_PREFIX = "sw"
_LONGEST_WORD = 20
_DICTIONARY = (
    "Variable / Field Name", "Form Name", "Section Header", "Field Type", "Field Label",
    "Choices, Calculations, OR Slider Labels", "Field Note", "Text Validation Type OR Show Slider Number",
    "Text Validation Min", "Text Validation Max", "Identifier?", "Branching Logic (Show field only if...)",
    "Required Field?", "Custom Alignment", "Question Number (surveys only)", "Matrix Group Name", "Matrix Ranking?",
    "Field Annotation",
)  # fmt: skip


MOMENT = "datetime_seconds_ymd"
# For each column of the results, its label, and REDCap's validation or else its field type.
_OF_THE_SESSION = {
    "id": ("Stopwise session", "text"),
    "status": ("Status (finished or incomplete)", "text"),
    "started_at": ("Started (UTC)", MOMENT),
    "finished_at": ("Ended (UTC)", MOMENT),
    "scale": ("Scale of the score", "text"),
}
_OF_A_SCORE = {
    "length": ("Items answered", "integer"),
    "reason": ("Reason for stopping", "text"),
    "score": ("Score", "number"),
    "score_se": ("Standard error of the score", "number"),
    "score_lower": ("Lower end of the 95% interval", "number"),
    "score_upper": ("Upper end of the 95% interval", "number"),
    "theta": ("Theta", "number"),
    "se": ("Standard error of theta", "number"),
    "decision": ("Decision (cut scores that the person was placed above)", "integer"),
    "score_disagrees": ("Score lies across a cut from the decision", "yesno"),
}
_OF_A_VISIT = {
    "visit": ("Visit", "text"),
    "previous_visit": ("Visit of the earlier result", "text"),
    "previous_id": ("Stopwise session of the earlier result", "text"),
    "not_compared": ("Why no change was measured", "text"),
    "baseline_visit": ("Visit of the baseline", "text"),
    "baseline_id": ("Stopwise session of the baseline", "text"),
    "not_compared_with_baseline": ("Why no change from the baseline was measured", "text"),
}
_OF_A_CHANGE = {
    "score_change": ("Change in the score", "number"),
    "score_change_se": ("Standard error of the change in the score", "number"),
    "change": ("Change in theta", "number"),
    "change_se": ("Standard error of the change in theta", "number"),
    "changed": ("Reliable change (1 a rise, -1 a fall, 0 neither)", "integer"),
}
_OF_A_CHANGE |= {
    f"{column}_from_baseline": (f"{label}, from the baseline", kind) for column, (label, kind) in _OF_A_CHANGE.items()
}
_RENAMED = {
    "id": "session",
    "started_at": "started",
    "finished_at": "finished",
    "previous_id": "previous_session",
    "baseline_id": "baseline_session",
}
# A trait called "score" would give its SE the name of the whole test's score_se, and so on.
_NOT_FOR_TRAITS = ("score", "change")


class _Field(NamedTuple):
    variable: str
    column: str
    label: str
    kind: str


class Instrument(NamedTuple):
    """A test as a REDCap form. Its names stay the same as sessions, designs and tests are added to the database."""

    test: str
    form: str
    fields: list[_Field]

    def dictionary(self) -> pl.DataFrame:
        rows = [
            {
                "Variable / Field Name": variable,
                "Form Name": self.form,
                "Field Type": "yesno" if kind == "yesno" else "text",
                "Field Label": label,
                "Text Validation Type OR Show Slider Number": None if kind in ("text", "yesno") else kind,
            }
            for variable, _, label, kind in self.fields
        ]
        return pl.DataFrame(rows, dict.fromkeys(_DICTIONARY, pl.String))

    def zipped(self) -> bytes:
        """REDCap adds a zipped instrument to a project, whereas a bare data dictionary replaces all its others."""
        content = io.BytesIO()
        with zipfile.ZipFile(content, "w") as archive:
            archive.writestr(zipfile.ZipInfo("instrument.csv"), as_csv(self.dictionary()))
        return content.getvalue()


def instrument_of(store: Store, name: str | None) -> Instrument:
    """That of the named test, or of the database's only one."""
    edition = sessions.c.name, sessions.c.design_id
    with store.engine.connect() as connection:
        visit = select_stored(connection, sessions).selected_columns.get("visit", sa.null())
        query = sa.select(*edition, sa.func.count(visit)).group_by(*edition).order_by(sa.func.min(sessions.c.number))
        used = connection.execute(query).all()
    tests = _words((test for test, _, _ in used), "test")
    if name is None and len(tests) > 1:
        raise DesignError(f"REDCap takes one test at a time. Pass {spelled('name')} with one of: {', '.join(tests)}.")
    name = next(iter(tests), None) if name is None else name
    if name is None or name not in tests:
        raise NoSessionsError(name)
    try:
        designs = [store.design(design_id) for test, design_id, _ in used if test == name]
    except UnloadableError as error:
        advice = f"If it needs a plugin, pass {spelled('plugin')}."
        raise DesignError(f"A design of {name} cannot be loaded. {error} {advice}") from None
    form = f"{_PREFIX}_{tests[name]}"
    of_the_session, of_a_score = dict(_OF_THE_SESSION), dict(_OF_A_SCORE)
    if any(trait.sides for design in designs for trait in design._traits.values()):
        of_a_score["side"] = ("Decision (its name)", "text")
    if any(visits for test, _, visits in used if test == name):
        of_the_session |= _OF_A_VISIT
        of_a_score |= _OF_A_CHANGE
    fields = [
        _Field(f"{form}_{_RENAMED.get(column, column)}", column, *about)
        for column, about in (of_the_session | of_a_score).items()
    ]
    if any(design.delivery.alerts for design in designs):
        fields.append(_Field(f"{form}_alerts", "alerts", "Alerts", "text"))
    for id, word in _words((id for design in designs for id in design.always), "item").items():
        fields.append(_Field(f"{form}_always_{word}", f"always.{id}", f"Answer to {html.escape(id)}", "text"))
    traits = (trait for design in designs for trait in steps.measured_traits(design))
    for trait, word in _words(traits, "trait", *_NOT_FOR_TRAITS).items():
        fields += [
            _Field(f"{form}_{word}_{column}", f"{column}.{trait}", f"{label}: {html.escape(trait)}", kind)
            for column, (label, kind) in of_a_score.items()
        ]
    return Instrument(name, form, fields)


def _words(names: Iterable[str], fallback: str, *reserved: str) -> dict[str, str]:
    """A different word for each name; of two alike, the later is numbered. None has the underscore that joins them."""
    words: dict[str, str] = {}
    for name in dict.fromkeys(names):
        letters = re.sub("[^a-z0-9]", "", unicodedata.normalize("NFKD", name).casefold())
        word = stem = letters[:_LONGEST_WORD] or fallback
        number = 1
        while word in (*reserved, *words.values()):
            number += 1
            word = f"{stem}{number}"
        words[name] = word
    return words
