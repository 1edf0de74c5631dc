"""A design's wording in all its languages, and the check that all of it can be shown."""

from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import TYPE_CHECKING

from stopwise.design.delivery import Delivery
from stopwise.design.wording.presentation import Presentation
from stopwise.errors import DesignError, listed
from stopwise.irt.bank import Bank
from stopwise.irt.passages import PASSAGE_COLUMNS, passage_ids, passage_texts

if TYPE_CHECKING:
    from stopwise.design.wording.markup import Markdown

_MOST_NAMED = 10


class Wording:
    """Everything that examinees can be shown.

    Attributes:
        ids: The items that can be given, pretest items included.
    """

    def __init__(self, bank: Bank, delivery: Delivery, name: str, ids: Sequence[str]) -> None:
        self.bank, self.delivery, self.name, self.ids = bank, delivery, name, ids
        self.languages = (delivery.language, *delivery.languages)
        self._presentations: dict[str, Presentation] = {}

    def presentation(self, language: str | None = None) -> Presentation:
        wanted = str(language or self.delivery.language).lower()
        tag = next((tag for tag in self.languages if tag.lower() == wanted), None)
        if tag is None:
            raise DesignError(f"{self.name} is not offered in {language!r}. Choose from {', '.join(self.languages)}.")
        if tag not in self._presentations:
            self._presentations[tag] = Presentation(self.bank, self.delivery, self.name, tag, self._markdown)
        return self._presentations[tag]

    @cached_property
    def _markdown(self) -> "Markdown | None":
        if self.delivery.markup == "plain":
            return None
        from stopwise.design.wording.markup import Markdown

        return Markdown(self.bank)

    def pictures(self) -> dict[str, bytes]:
        """The content of every picture that is shown, by its path, after a `check`."""
        self.check()
        return dict(sorted(self._markdown.pictures.used.items())) if self._markdown else {}

    def check(self) -> None:
        """Refuse, in one message, everything that would be shown wrongly or not at all."""
        problems = list(self._passage_problems())
        for language in self.languages if self._markdown or self.delivery.languages else ():
            shown = self.presentation(language)
            for id in (None, *self.ids):
                try:
                    _ = shown.instructions_html if id is None else shown.item(id)
                except DesignError as error:
                    problems.append(str(error))
        problems += self._markdown.ambiguities if self._markdown else []
        if problems:
            raise DesignError(f"{self.name} cannot be served.\n{listed(list(dict.fromkeys(problems)))}")

    @cached_property
    def items_of_passages(self) -> dict[str, list[str]]:
        """For each passage that items name, whether or not it has a text."""
        named, items = passage_ids(self.bank.attributes), dict[str, list[str]]()
        for id in filter(named.__contains__, self.ids):
            items.setdefault(named[id], []).append(id)
        return items

    def _passage_problems(self) -> Iterator[str]:
        texts = passage_texts(self.bank.passages)
        if not texts:
            return
        if not passage_ids(self.bank.attributes):
            yield (
                "The passages have texts, but no item names its passage. Give the bank a column headed with one of "
                f"{', '.join(PASSAGE_COLUMNS)}."
            )
        for passage, items in self.items_of_passages.items():
            if passage not in texts:
                yield (
                    f"Passage {passage} has no text, though others have, and is named by {some(items)}. Give it one "
                    "under that id in the table of passages."
                )


def some(names: Sequence[str]) -> str:
    more = f" and {len(names) - _MOST_NAMED:,} more" if len(names) > _MOST_NAMED else ""
    return ", ".join(names[:_MOST_NAMED]) + more
