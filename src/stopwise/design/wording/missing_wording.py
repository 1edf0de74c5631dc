"""What a design's wording lacks, though it can be served: sentences for whoever serves it."""

from collections.abc import Iterator, Mapping, Sequence

from stopwise.design.traits import Trait
from stopwise.design.wording.languages import LABELS, REPORT_LABELS, is_english
from stopwise.design.wording.wording import Wording
from stopwise.files.banks.translations import evident_language
from stopwise.files.tables.account import some

_WITH_A_SCORE = (
    "enough",
    "overall",
    "score",
    "likely",
    "above_average",
    "below_average",
    "near_average",
    "higher_better",
    "higher_worse",
    "range",
    "average",
    "cut",
)


def missing_wording(wording: Wording, traits: Mapping[str, Trait], unused: list[str]) -> list[str]:
    wording.check()
    labels = _labels_shown(
        wording, [len(each.cuts) for each in traits.values()], any(each.sides for each in traits.values())
    )
    labels = [label for label in labels if label not in unused]
    sentences = [*_missing_texts(wording), *_languages_not_offered(wording)]
    for language in wording.languages:
        sentences += _labels_left(wording, language, labels)
        if language != wording.delivery.language:
            sentences += _wording_left(wording, language, traits)
    return sentences


def _missing_texts(wording: Wording) -> Iterator[str]:
    blank = [id for id in wording.ids if not wording.bank.item(id).text]
    if 0 < len(blank) < len(wording.ids):
        yield f"These items have no text, so the page shows their ids: {some(blank)}."
    texts, named = wording.passage_texts, wording.items_of_passages
    if named and not texts:
        yield (
            "The items belong to passages, but no passage has a text, so none is shown. To show them, give a table "
            "with the columns id and text as passages under [bank]."
        )
    if unnamed := [passage for passage in texts if passage not in named]:
        yield f"No item names these passages, so they are never shown: {some(unnamed)}."


def _languages_not_offered(wording: Wording) -> Iterator[str]:
    bank, offered = wording.bank, [tag.lower() for tag in wording.languages]
    headings = [*bank.attributes.columns, *([] if bank.passages is None else bank.passages.columns)]
    columns: dict[str, list[str]] = {}
    for heading in dict.fromkeys(headings):
        if language := evident_language(heading):
            columns.setdefault(language, []).append(heading)
    for language, names in columns.items():
        if language not in offered:
            yield f"Not shown: the columns {some(names)}. To offer that language, add [delivery.languages.{language}]."
        elif language == offered[0] and not any(item.text or item.options for item in bank.wording.values()):
            yield f"Not shown: the columns {some(names)}. Head the design's own wording text and options."


def _labels_shown(wording: Wording, cut_counts: Sequence[int], names_sides: bool) -> list[str]:
    delivery, has_passages = wording.delivery, bool(wording.passage_texts)
    cuts = cut_counts if delivery.show_score else []
    only_if = {
        **dict.fromkeys(("timed", "begin", "time_left", "late", "time_up"), delivery.time_limit is not None),
        **dict.fromkeys(("skip", "confirm_skip", "too_many_skips"), delivery.skip != "no"),
        "skip_missing": delivery.skip == "missing",
        "skip_wrong": delivery.skip == "wrong",
        "rest_wrong": delivery.rest_wrong,
        "too_soon": bool(delivery.wait_days),
        "no_attempts": bool(delivery.attempts),
        **dict.fromkeys(REPORT_LABELS, delivery.show_report),
        "passage": has_passages,
        "more": has_passages or delivery.markup == "markdown",
        **dict.fromkeys(_WITH_A_SCORE, delivery.show_score),
        **dict.fromkeys(("above", "below"), 1 in cuts),
        "level": any(count > 1 for count in cuts),
        "side": names_sides and any(cuts),
        "undecided": any(cuts),
    }
    return [label for label in LABELS if only_if.get(label, True)]


def _labels_left(wording: Wording, language: str, labels: list[str]) -> Iterator[str]:
    tags, is_own = wording.presentation(language).label_languages, language == wording.delivery.language
    left: dict[str, list[str]] = {}
    for label in labels:
        source = "English" if is_english(tags[label]) else tags[label]
        if tags[label] != language and not is_english(language):
            left.setdefault(source, []).append(label)
    table = "delivery.labels" if is_own else f"delivery.languages.{language}.labels"
    for source, names in left.items():
        yield f"In {language}, these labels are left in {source}: {', '.join(names)}. Give them under [{table}]."


def _wording_left(wording: Wording, language: str, traits: Mapping[str, Trait]) -> Iterator[str]:
    delivery, shown = wording.delivery, wording.presentation(language)
    source = "English" if is_english(delivery.language) else delivery.language
    words = delivery.languages[language]
    parts = [part for part in ("title", "instructions") if getattr(delivery, part) and not words.get(part)]
    for name, trait in traits.items() if delivery.show_score else ():
        given = {part: each["language"] for part, each in shown.trait(name).items()}
        given = ({"sides": None} if trait.cuts and trait.sides else {}) | given
        parts += [f"{part} of {name}" for part in given if given[part] != language]
    told = (alert["name"] for alert in delivery.alerts if alert["message"])
    if parts := parts + [f"alert {name}" for name in told if shown.alert(name)["language"] != language]:
        yield f"In {language}, left in {source}: the {' and '.join(parts)}. See [delivery.languages.{language}]."
    items = [shown.item(id) for id in wording.ids]
    if ids := [item["id"] for item in items if item["language"] != language]:
        yield (
            f"In {language}, these items are left in {source}: {some(ids)}. Fill in both text_{language} and "
            f"options_{language}, even where the words are the same."
        )
    passages = [item["passage"] for item in items if item["passage"]]
    if ids := list(dict.fromkeys(passage["id"] for passage in passages if passage["language"] != language)):
        yield f"In {language}, these passages are left in {source}: {some(ids)}. Fill in text_{language}."
