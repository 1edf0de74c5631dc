"""The page's own words: those that ship, and a design's."""

import json
import re
from pathlib import Path

import pytest

import stopwise as sw
from stopwise.design.snapshot import from_snapshot, snapshot
from stopwise.design.wording import languages
from stopwise.design.wording.languages import LABELS, shipped_labels, written_number

FOLDER = Path(languages.__file__).with_name("labels")
SHIPPED = ["ar", "de", "es", "fr", "hi", "it", "ja", "pt", "ru", "zh"]


def design(**delivery):
    return sw.Design(sw.demo_bank(), cuts=0, delivery=sw.Delivery(**delivery))


def placeholders(labels):
    return {name: sorted(re.findall(r"\{\w*\}|[{}]", text)) for name, text in labels.items() if text}


@pytest.mark.parametrize("tag", sorted({*SHIPPED, *(file.stem for file in FOLDER.iterdir())}))
def test_every_language_has_every_word_with_the_same_placeholders_and_says_who_translated_it(tag):
    assert placeholders(shipped_labels(tag)) == placeholders(LABELS)
    assert "Model-translated" in (FOLDER / f"{tag}.toml").read_text("utf-8").splitlines()[0]
    assert design(language=tag, show_score=True, skip="missing", time_limit=60).untranslated() == []


@pytest.mark.parametrize(
    ("tag", "word"),
    [("de", "Weiter"), ("de-CH", "Weiter"), ("DEU", "Weiter"), ("zh-CN", "下一题"), ("zh-TW", "Next"), ("cy", "Next")],
)
def test_a_tag_is_enough_in_any_region_but_not_in_another_script(tag, word):
    for shown in (design(language=tag).presentation(), design(languages={tag: {}}).presentation(tag)):
        assert (shown.labels["next"], shown.label_languages["next"]) == (word, "en" if word == "Next" else tag)


def test_a_designs_own_words_win_and_are_named_where_they_are_not_translated():
    own = {"finished_text": "Go to the desk.", "next": "On"}
    chosen = design(labels=own, languages={"de": {"labels": {"next": "Los"}}})
    labels = chosen.presentation("de").labels
    assert [labels[name] for name in (*own, "finished")] == ["Go to the desk.", "Los", "Vielen Dank"]
    assert chosen.untranslated()[0].startswith("In de, these labels are left in English: finished_text.")
    assert design(language="de", languages={"cy": {}}).presentation("cy").labels["next"] == "Weiter"


@pytest.mark.parametrize(
    ("delivery", "message"),
    [
        ({"labels": {"question": "No. {postion}"}}, "has {postion} .* can hold {position}"),
        ({"labels": {"question": "No. {position"}}, "has { in"),
        ({"labels": {"question": "No. {{position}}"}}, "can hold {position}"),
        ({"languages": {"de": {"labels": {"next": "Weiter {position}"}}}}, "can hold no placeholder"),
        ({"return_url": "https://survey.example/{ref}"}, "can hold {id} and {reference}"),
    ],
)
def test_a_mistyped_placeholder_is_refused_unless_the_design_was_stored_with_it(delivery, message):
    with pytest.raises(sw.DesignError, match=message):
        design(**delivery)
    stored = json.loads(snapshot(design()))
    stored["design"] |= {"format": 1, "delivery": delivery}
    assert vars(sw.Design.assemble(*from_snapshot(json.dumps(stored))).delivery).items() >= delivery.items()


def test_numbers_are_written_as_the_language_does():
    written = [written_number(1234.5, 1, tag) for tag in ("en", "de", "de-DE-AT", "es-MX", "qqq")]
    assert written == ["1,234.5", "1.234,5", "1.234,5", "1,234.5", "1,234.5"]
    assert (written_number(-0.001, 2, "en"), written_number(50.0, None, "en")) == ("0.00", "50")
