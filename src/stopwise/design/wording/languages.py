"""The test page's own words, which a design may replace for each language, and what follows from a language's tag."""

import tomllib
from functools import cache
from itertools import takewhile
from pathlib import Path

REPORT_LABELS = {
    "report": "Score report",
    "reference": "Reference: {reference}",
    "superseded": "This test was taken again, and the later result counts in its place.",
    "areas": "Content areas",
    "area_cut": "Against the cut score of {score}",
    "area_below": "Below",
    "area_near": "Near",
    "area_above": "Above",
    "area_few": "Too few questions to say",
    "areas_note": "Near means that your answers do not show clearly on which side of the cut score you are.",
    "visits": "Scores over time",
    "rose": "Clearly higher than at {visit}.",
    "fell": "Clearly lower than at {visit}.",
    "unchanged": "No clear change since {visit}.",
}

LABELS = {
    # Before the first question.
    "timed": "You have {time}, counted from when you begin.",
    "length": "Most people are asked {count} questions.",
    "final": "Each answer is final: you cannot go back to a question.",
    "skip_missing": "A skipped question is left out of the result.",
    "skip_wrong": "A skipped question counts as a wrong answer.",
    "rest_wrong": "When the time is up, the rest of the test counts as wrong answers.",
    "begin": "Begin",
    "early": "This test opens on {time}. Please come back then, or leave this page open.",
    "too_soon": "It is too soon after your last attempt. You can take this test again from {time}.",
    "no_attempts": "You have used all your attempts at this test, so it cannot be taken again.",
    "closes": "This link closes on {time}.",
    # With each question.
    "question": "Question {position}",
    "progress": "Progress",
    "passage": "Passage",
    "more": "Scroll for more",
    "time_left": "Time left: {time}",
    "next": "Next",
    "skip": "Skip",
    "confirm_skip": "Skip this question? No answer will be saved.",
    "back": "Back",
    "confirm_end": "That was the last question. Once you finish, you cannot change your answers.",
    "finish": "Finish",
    # When something goes wrong.
    "choose": "Choose an answer first.",
    "offline": "The connection was lost. Trying again…",
    "late": "The time ran out before your answer to question {position} arrived, so that answer does not count.",
    "answered": "Question {position} was already answered, perhaps in another window. Only that first answer counts.",
    "replaced": "This page was out of date. Please answer this question instead.",
    "invalid": "This link is not valid.",
    "closed": "This test closed on {time}. If you still need to take it, please tell the person who sent you the link.",
    "cancelled": "This test has been cancelled. If you did not expect that, please ask the person who sent the link.",
    "unavailable": "This test cannot be taken on this page. Please tell the person who sent you the link.",
    # At the end.
    "finished": "Thank you",
    "finished_text": "You have finished. Your answers have been saved.",
    "time_up": "The time is up. The answers that arrived in time have been saved.",
    "incomplete": "The test ended before it was complete.",
    "too_many_skips": "Too many questions were skipped.",
    "bank_exhausted": "No suitable questions were left.",
    "enough": "The test stopped here because more questions would have added little to your result.",
    "visit": "Visit: {visit}",
    "taken": "Taken on {time}",
    "overall": "Overall",
    "above": "Your result: the cut score was reached.",
    "below": "Your result: the cut score was not reached.",
    "level": "Your result: {level} of the {cuts} cut scores reached.",
    "side": "Your result: {side}",
    "undecided": "Your result: no decision could be made.",
    "score": "Your score: {score} (standard error {se})",
    "likely": "No test is exact: your true score is most likely between {low} and {high}.",
    "above_average": "That is above the average.",
    "below_average": "That is below the average.",
    "near_average": "That range includes the average.",
    "higher_better": "A higher score is better.",
    "higher_worse": "A lower score is better.",
    "range": "Your score and its likely range",
    "average": "Average: {score}",
    "cut": "Cut score: {score}",
    "continue": "Continue",
    **REPORT_LABELS,
}

# Codes of ISO 15924.
_RIGHT_TO_LEFT = {
    "Adlm",
    "Arab",
    "Aran",
    "Gara",
    "Hebr",
    "Mand",
    "Mend",
    "Nkoo",
    "Rohg",
    "Samr",
    "Syrc",
    "Thaa",
    "Yezi",
}


def _canonical(tag: str) -> list[str]:
    """The language's usual code and then the subtags, without extensions: prs is fa-AF, and urd is ur."""
    from babel.core import get_global

    language, *subtags = takewhile(lambda subtag: len(subtag) > 1, tag.lower().split("-"))
    language, *implied = get_global("language_aliases").get(language, language).split("_")
    return [language, *subtags, *implied]


def is_english(tag: str) -> bool:
    return _canonical(tag)[0] == "en"


@cache
def _script(tag: str) -> str | None:
    """The one that the tag names, or else the one usual for its language and region."""
    from babel.core import get_global

    language, *subtags = _canonical(tag)
    scripts = [subtag.title() for subtag in subtags if len(subtag) == 4 and subtag.isalpha()]
    if not scripts:
        # Unicode's table gives, say, pa_Arab_PK for pa_PK, and covers languages that Babel has no locale for.
        likely = get_global("likely_subtags")
        spellings = [*(f"{language}_{region.upper()}" for region in subtags), language]
        scripts = [likely[spelling].split("_")[1] for spelling in spellings if spelling in likely]
    return scripts[0] if scripts else None


def direction_of(tag: str) -> str:
    return "rtl" if _script(tag) in _RIGHT_TO_LEFT else "ltr"


@cache
def shipped_labels(tag: str) -> dict[str, str]:
    """Those in the folder `labels`. A file serves every region, but no other script: zh is not for zh-TW."""
    language = _canonical(tag)[0]
    if language == "en":
        return LABELS
    file = Path(__file__).with_name("labels") / f"{language}.toml"
    return tomllib.loads(file.read_text("utf-8")) if file.is_file() and _script(tag) == _script(language) else {}


def marks_of(tag: str) -> dict[str, str]:
    """What goes with a text, so that it is laid out and read aloud in that language."""
    return {"language": tag, "direction": direction_of(tag)}


@cache
def locale_of(tag: str) -> str:
    """The nearest that Babel has."""
    from babel.localedata import exists

    language, *subtags = _canonical(tag)
    return next(filter(exists, [*(f"{language}_{region.upper()}" for region in subtags), language, "en"]))


def written_number(value: float, digits: int | None, tag: str) -> str:
    """With that many decimals, or else with as few as it needs, up to three."""
    from babel.numbers import format_decimal

    pattern = None if digits is None else f"#,##0.{'0' * digits}".rstrip(".")
    return format_decimal(round(value, 3 if digits is None else digits) + 0.0, pattern, locale_of(tag))
