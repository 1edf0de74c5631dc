import polars as pl
import pytest

import stopwise as sw
from stopwise.design.snapshot import from_snapshot, snapshot
from tests.design.wording.banks import design_in, items

STORY = 'It rained, <b>hard</b>.\n\n    "Stay in," she said.'


@pytest.mark.parametrize(("named", "headed"), [("passage", "text"), ("STID", "Text"), ("testlet", "Passage text")])
def test_a_passage_reaches_the_session_the_page_and_the_database(tmp_path, named, headed):
    design = design_in(tmp_path, items(**{named: ["p1", "p1"]}), {"id": ["p1"], headed: [STORY]})
    stored = sw.Design.assemble(*from_snapshot(snapshot(design)))
    assert design.start().next_item.passage.text == STORY
    expected = {"id": "p1", "text": STORY, "html": None, "language": "en", "direction": "ltr"}
    assert stored.presentation().item("q2")["passage"] == expected
    assert design.untranslated() == design.bank.unused_columns == []


@pytest.mark.parametrize("separator", [",", ";", "\t"])
@pytest.mark.parametrize(
    "text",
    [
        "One, two, three, four",
        "A tale\n\n| a | b |\n| 1 | 2 |",
        "A poem\n" + "red, white, blue\nand so on\n" * 400 + "End",
    ],
    ids=["commas", "table", "poem"],
)
def test_prose_does_not_pass_for_the_separators_of_its_file(tmp_path, separator, text):
    pl.DataFrame({"id": ["p1", "p2"], "text": [text, text]}).write_csv(tmp_path / "passages.csv", separator=separator)
    bank = sw.read_bank(items(passage=["p1", "p2"]), passages=tmp_path / "passages.csv")
    assert [bank.item(id).passage.text for id in bank.ids] == [text, text]


def test_an_item_may_stand_alone(tmp_path):
    design = design_in(tmp_path, items(passage="p1"), {"id": ["p1", "p9"], "text": ["A", "B"]})
    assert design.presentation().item("q2")["passage"] is None
    assert design.untranslated() == ["No item names these passages, so they are never shown: p9."]


@pytest.mark.parametrize(
    "passages", [{"id": ["p1", "p2"], "text": ["A", None]}, {"id": ["p1", "P2"], "text": ["A", "B"]}]
)
def test_a_passage_without_text_among_others_is_not_served(tmp_path, passages):
    design = design_in(tmp_path, items(passage=["p1", "p2"]), passages)
    with pytest.raises(sw.DesignError, match="Passage p2 has no text, though others have, and is named by q2"):
        snapshot(design)
    # Studies need no wording, and tests under way on a stored design must go on.
    stored = sw.Design.assemble(*from_snapshot(snapshot(design, fitted=False)))
    assert stored.presentation().item("q2")["passage"] is None


def test_texts_that_no_column_leads_to_are_not_served(tmp_path):
    design = design_in(tmp_path, items(story=["p1", "p1"]), {"id": ["p1"], "text": ["A"]})
    with pytest.raises(sw.DesignError, match="no item names its passage"):
        snapshot(design)


def test_passages_and_items_without_text_are_named(tmp_path):
    design = design_in(tmp_path, items(passage=["p1", "p1"], text=["One?", None]), {"id": ["p1"], "story": ["A"]})
    blank_items, blank_passages = design.untranslated()
    assert blank_items.endswith("shows their ids: q2.")
    assert "no passage has a text" in blank_passages


def test_an_item_changes_with_its_passages_text_but_not_with_its_id(tmp_path):
    def item(id, text):
        return design_in(tmp_path, items(passage=id), {"id": [id], "text": [text]}).bank.item("q1")

    assert item("p1", "A") == item("p2", "A") != item("p1", "B")
