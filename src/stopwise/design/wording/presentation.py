"""What an examinee is shown, in one language."""

import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import cached_property
from typing import TYPE_CHECKING, Any

from stopwise.design.delivery import Delivery
from stopwise.design.traits import table_of
from stopwise.design.wording.languages import direction_of, is_english, marks_of, shipped_labels
from stopwise.design.wording.translation import Translation
from stopwise.errors import DesignError
from stopwise.irt.bank import Bank
from stopwise.irt.item import Item, Passage
from stopwise.irt.passages import filled_cells

if TYPE_CHECKING:
    from stopwise.design.wording.markup import Markdown

_LEFT_TO_RIGHT = (
    "\N{LEFT-TO-RIGHT ISOLATE}\N{LEFT-TO-RIGHT OVERRIDE}\\g<0>\N{POP DIRECTIONAL FORMATTING}\N{POP DIRECTIONAL ISOLATE}"
)


class Presentation:
    """A design's wording in one language. Get one from `Design.presentation`.

    What is not translated is in the design's own language. HTML is sanitised, holds its pictures, and is None for
    plain text.

    Attributes:
        language: The tag, as the design spells it.
        direction: `ltr` or `rtl`.
        title: The page's heading.
        labels: Every one of the page's own words.
        label_languages: The tag of the language that each of them is in.
    """

    def __init__(self, bank: Bank, delivery: Delivery, name: str, language: str, markdown: "Markdown | None") -> None:
        self._bank, self._markdown, self._own_language = bank, markdown, delivery.language
        self.language, self.direction = language, direction_of(language)
        self._translation = Translation(bank, None if language == delivery.language else language)
        self._options_cells = filled_cells(bank.attributes, "options") if "options" in bank.attributes else {}
        words = delivery.languages.get(language, {})
        self.title: str = words.get("title") or delivery.title or name
        self._instructions: str | None = words.get("instructions") or delivery.instructions
        self.instructions = self._instructions and self._as_text(self._instructions)
        self._instructions_language = language if words.get("instructions") else delivery.language
        # English needs no stand-ins from another language.
        borrowed = {} if is_english(language) and not is_english(delivery.language) else delivery.labels
        shipped = [(tag, shipped_labels(tag)) for tag in ("en", delivery.language, language)]
        sources = [*shipped, (delivery.language, borrowed), (language, words.get("labels", {}))]
        self.labels: dict[str, str] = {name: text for _, labels in sources for name, text in labels.items()}
        self.label_languages = {name: tag for tag, labels in sources for name in labels}
        self._words_decisions = not words.get("labels", {}).keys().isdisjoint(("above", "below", "level"))
        self._messages = {alert["name"]: (alert["message"], delivery.language) for alert in delivery.alerts}
        self._messages |= {name: (text, language) for name, text in words.get("alerts", {}).items() if text}
        self._traits = [(delivery.language, delivery.traits), (language, words.get("traits", {}))]
        self._items: dict[str, dict[str, Any]] = {}
        self._passages: dict[str, dict[str, Any]] = {}

    @cached_property
    def instructions_html(self) -> str | None:
        with self._naming("The instructions", self._instructions_language):
            return self._as_html(self._instructions, top_heading=2)

    def alert(self, name: str) -> dict[str, str]:
        """An alert's `message`, which is plain text and may be empty, with its `language` and `direction`."""
        message, language = self._messages[name]
        if direction_of(language) == "rtl":
            # Or a telephone number's groups of digits would be drawn in reverse order.
            message = re.sub(r"\+?\(?\d+\)?(?:[ \xa0/-]+\(?\d+\)?)+|\+\d+", _LEFT_TO_RIGHT, message)
        return {"message": message, **marks_of(language)}

    def trait(self, name: str) -> dict[str, dict[str, Any]]:
        """Those of a trait's `title`, `about` and `sides` that it has, each as `text`, `language` and `direction`."""
        return {
            part: {"text": text, **marks_of(language)}
            for language, tables in self._traits
            for part, text in table_of(tables, self._bank, name).items()
            if text and part != "higher_is"
        }

    def sides(self, name: str, original: Sequence[str]) -> dict[str, Any] | None:
        """A trait's, in the same form. None if it has none, or if a translation's own labels word the decision."""
        sides = self.trait(name).get("sides") or {"text": original, **marks_of(self._own_language)}
        return sides if original and (sides["language"] == self.language or not self._words_decisions) else None

    def item(self, id: str) -> dict[str, Any]:
        """An item's `id`, `text`, `options`, `choices`, `html`, `passage`, `language` and `direction`, ready for JSON.

        It is rendered once, and the same dictionary is given to every caller.
        """
        if id not in self._items:
            self._items[id] = self._item(self._bank.item(id))
        return self._items[id]

    def _item(self, original: Item) -> dict[str, Any]:
        with self._naming(f"Item {original.id}", self.language):
            translated = self.language != self._own_language and self._translation.of(original)
        item, language = (translated, self.language) if translated else (original, self._own_language)
        html = None
        if self._markdown:
            with self._naming(f"Item {item.id}", language):
                cells = self._translation.options_cells if translated else self._options_cells
                self._markdown.check_options(cells.get(item.id, ""), item.options)
                options = list(map(self._markdown.option, item.options))
                html = {"text": self._as_html(item.text, top_heading=3), "options": options}
        return {
            "id": item.id,
            "text": item.text and self._as_text(item.text),
            "options": list(map(self._as_text, item.options)),
            "choices": item.choices,
            "html": html,
            **marks_of(language),
            "passage": item.passage and self._passage(item.passage),
        }

    def _passage(self, passage: Passage) -> dict[str, Any]:
        if passage.id not in self._passages:
            translated = self._translation.passages.get(passage.id)
            text, language = (translated, self.language) if translated else (passage.text, self._own_language)
            with self._naming(f"Passage {passage.id}", language):
                html = self._as_html(text, top_heading=2)
            self._passages[passage.id] = {
                "id": passage.id,
                "text": self._as_text(text),
                "html": html,
                **marks_of(language),
            }
        return self._passages[passage.id]

    def _as_text(self, source: str) -> str:
        return self._markdown.without_files(source) if self._markdown else source

    def _as_html(self, source: str | None, top_heading: int) -> str | None:
        return self._markdown.blocks(source, top_heading) if self._markdown and source else None

    @contextmanager
    def _naming(self, subject: str, language: str) -> Iterator[None]:
        """Says where it is, before each problem that is found meanwhile."""
        where = subject if language == self._own_language else f"{subject} in {language}"
        found = self._markdown.ambiguities if self._markdown else []
        earlier = len(found)
        try:
            yield
        except DesignError as error:
            raise DesignError(f"{where}: {error}") from None
        finally:
            found[earlier:] = [f"{where}: {each}" for each in found[earlier:]]
