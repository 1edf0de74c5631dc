import pytest

import stopwise as sw
from stopwise.design.snapshot import from_snapshot, snapshot
from stopwise.design.wording.languages import LABELS, direction_of, is_english
from tests.design.wording.banks import design_in, items

EVERY_LABEL = dict.fromkeys(LABELS, "…")
WITH_A_SCORE = {"enough", "overall", "score", "likely", "range", "cut", "higher_better", "higher_worse"}
WITH_A_SCORE |= {"average", "above_average", "below_average", "near_average"}


def in_french(folder, **columns):
    return design_in(folder, items(**columns), languages={"fr": {"labels": EVERY_LABEL}})


@pytest.mark.parametrize(
    "columns",
    [
        {"text_pt-BR": "Um?", "options_pt-BR": "None|-3,5"},
        {"text.pt.BR": "Um?", "OPTIONS_PT_BR": "None | -3,5"},
        {"Text (pt-br)": "Um?", "Choices [pt-BR]": "None|-3,5"},
        {"Question pt-BR": "Um?", "option1_pt-BR": "None", "option2_pt-BR": "-3,5"},
        {"Item text (pt-BR)": "Um?", "Option B (pt-BR)": "-3,5", "Option A (pt-BR)": "None"},
    ],
)
def test_translated_columns_are_read_however_they_are_headed(tmp_path, columns):
    design = design_in(tmp_path, items(**columns), languages={"pt-BR": {"title": "Prova"}})
    assert design.bank.unused_columns == []
    design.save(tmp_path / "exam.toml")
    design.replace(bank=sw.read_bank(items(**columns))).save(tmp_path / "frame.toml")
    saved = [sw.Design.load(tmp_path / name) for name in ("exam.toml", "frame.toml")]
    for each in (*saved, sw.Design.assemble(*from_snapshot(snapshot(design)))):
        shown = each.presentation("PT-br")
        assert (each.languages, shown.language, shown.title) == (("en", "pt-BR"), "pt-BR", "Prova")
        assert (shown.item("q1")["text"], shown.item("q1")["options"]) == ("Um?", ["None", "-3,5"])
        assert each.presentation().item("q1")["options"] == ["yes", "no"]


def test_a_translation_leaves_the_item_and_its_scoring_alone(tmp_path):
    original = in_french(tmp_path).bank.item("q1")
    assert in_french(tmp_path, text_fr="Un?", options_fr="oui|non", key_fr="B").bank.item("q1") == original


@pytest.mark.parametrize(
    ("columns", "cause"),
    [
        ({"options_fr": "oui|non|bof"}, "Item q1 in fr: it has 3 options, but the original has 2"),
        ({"option2_fr": "non"}, "Item q1 in fr: option 1 is blank"),
        ({"options_fr": "no|yes"}, "another order"),
        ({"options_fr": "oui|non", "option1_fr": "oui"}, "Keep one"),
        ({"text": [None, "Two?"], "text_fr": "Un?"}, "the original has none"),
        ({"text_fr": "Un?", "Text (fr)": "Une?"}, "same wording"),
    ],
)
def test_a_translation_that_does_not_match_its_original_is_not_served(tmp_path, columns, cause):
    with pytest.raises(sw.DesignError, match=cause):
        snapshot(in_french(tmp_path, **columns))


def test_what_falls_back_keeps_its_language_and_is_named(tmp_path):
    table = items(options="3|$x$", text_ar=["CAT واحد", "اثنان"], passage=["p1", "p2"])
    passages = {"id": ["p1", "p2"], "text": ["A", "B"], "text_ar": [None, "نص"]}
    design = design_in(tmp_path, table, passages, title="Exam", languages={"ar": {"labels": EVERY_LABEL}})
    first, second = map(design.presentation("ar").item, ("q1", "q2"))
    marks = [(each["language"], each["direction"]) for each in (first, first["passage"], second, second["passage"])]
    assert marks == [("ar", "rtl"), ("en", "ltr"), ("en", "ltr"), ("ar", "rtl")]
    assert (first["options"], second["text"]) == (["3", "$x$"], "Two?")
    assert [sentence.split(". ")[0] for sentence in design.untranslated()] == [
        "In ar, left in English: the title",
        "In ar, these items are left in English: q2",
        "In ar, these passages are left in English: p1",
    ]


@pytest.mark.parametrize(
    ("settings", "further"),
    [
        ({}, set()),
        ({"skip": "wrong"}, {"skip", "confirm_skip", "skip_wrong", "too_many_skips"}),
        ({"markup": "markdown"}, {"more"}),
        ({"time_limit": 60}, {"timed", "begin", "time_left", "late", "time_up"}),
        ({"stop": "sprt(0, 0.3)"}, set()),
        ({"show_score": True}, WITH_A_SCORE),
        ({"show_score": True, "stop": "sprt(0, 0.3)"}, WITH_A_SCORE | {"above", "below", "undecided"}),
    ],
)
def test_only_labels_that_the_design_can_show_are_named(tmp_path, settings, further):
    def named(**settings):
        (sentence,) = design_in(tmp_path, items(), language="cy", labels={"Next": "Nesaf"}, **settings).untranslated()
        return set(sentence.split(": ")[1].split(". ")[0].split(", "))

    always = named()
    assert {"finished", "offline"} <= always
    assert "next" not in always
    assert named(**settings) - always == further


def test_labels_fall_back_to_the_designs_own_but_english_has_its_own(tmp_path):
    design = design_in(tmp_path, items(), language="de", labels={"next": "Weiter"}, languages={"fr": {}, "en-GB": {}})
    assert [design.presentation(tag).labels["next"] for tag in design.languages] == ["Weiter", "Weiter", "Next"]
    assert any(sentence.startswith("In fr, these labels are left in de: next.") for sentence in design.untranslated())


def test_columns_of_a_language_that_is_not_offered_are_named(tmp_path):
    design = design_in(tmp_path, items(text_fr="Un?", text_len="4", question_id="7", question_no="1"))
    assert design.untranslated() == [
        "Not shown: the columns text_fr. To offer that language, add [delivery.languages.fr]."
    ]
    assert design.bank.unused_columns == ["text_len", "question_id", "question_no"]
    with pytest.raises(sw.DesignError, match=r"not offered in 'fr'\. Choose from en"):
        design.presentation("fr")


def test_direction_follows_the_language_and_its_script():
    assert set(map(direction_of, ["ar", "he", "fa-IR", "UR", "ckb", "dv", "yi", "az-Arab", "pa-PK"])) == {"rtl"}
    assert set(map(direction_of, ["en", "ar-Latn", "az", "pa", "zh-Hant-TW", "de-1996", "es-419", "qqq"])) == {"ltr"}


def test_every_code_of_a_language_means_the_same():
    codes = ["prs", "pes", "PES-IR", "fas", "per", "arb", "heb", "urd", "pnb", "pbu", "ydd", "pan-PK", "uzn-AF"]
    assert {direction_of(code) for code in [*codes, "ar-u-nu-latn", "he-x-test", "fa-1990"]} == {"rtl"}
    assert set(map(direction_of, ["prs-Latn", "pan", "sh", "eng", "en-u-nu-arab", "pa-x-pk"])) == {"ltr"}
    assert is_english("eng-GB")


@pytest.mark.parametrize(
    ("languages", "cause"),
    [
        (["fr"], "must be a dictionary"),
        ({"French": {}}, "a tag such as"),
        ({"EN": {}}, "named twice"),
        ({"fr": {"titel": "x"}}, "fr.titel is not a setting"),
        ({"fr": {"title": 3}}, "must be text"),
        ({"fr": {"labels": {"nxt": "x"}}}, "Did you mean next"),
        ({"fr": {"labels": "x"}}, "must be a dictionary"),
    ],
)
def test_malformed_languages_are_refused(languages, cause):
    with pytest.raises(sw.DesignError, match=cause):
        sw.Delivery(languages=languages)
