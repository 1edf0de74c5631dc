"""A design's wording in all its languages, and the check that all of it can be shown."""

from collections.abc import Iterator, Sequence
from functools import cached_property

from stopwise.design.delivery import Delivery
from stopwise.design.wording.presentation import Presentation
from stopwise.errors import DesignError, listed
from stopwise.files.tables.account import some
from stopwise.irt.bank import Bank
from stopwise.irt.passages import PASSAGE_COLUMNS, passage_ids, passage_texts


class Wording:
    """Everything that examinees can be shown.

    Attributes:
        ids: The items that can be given, pretest items included.
    """

    def __init__(self, bank: Bank, delivery: Delivery, name: str, ids: Sequence[str]) -> None:
        self.bank, self.delivery, self.name, self.ids = bank, delivery, name, ids
        self.languages = (delivery.language, *delivery.languages)
        self.passage_texts = passage_texts(bank.passages)
        self._markdown = None
        if delivery.markup == "markdown":
            from stopwise.design.wording.markup import Markdown

            self._markdown = Markdown(bank)
        self._presentations = {
            tag.lower(): Presentation(bank, delivery, name, tag, self._markdown) for tag in self.languages
        }

    def presentation(self, language: str | None = None) -> Presentation:
        if found := self._presentations.get(str(language or self.delivery.language).lower()):
            return found
        raise DesignError(f"{self.name} is not offered in {language!r}. Choose from {', '.join(self.languages)}.")

    def pictures(self) -> dict[str, bytes]:
        """The content of every picture that is shown, by its path, after a `check`."""
        self.check()
        return dict(sorted(self._markdown.pictures.used.items())) if self._markdown else {}

    def check(self) -> None:
        """Refuse, in one message, everything that would be shown wrongly or not at all."""
        problems = list(self._passage_problems())
        for shown in self._presentations.values() if self._markdown or self.delivery.languages else ():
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
        if not self.passage_texts:
            return
        if not passage_ids(self.bank.attributes):
            yield (
                "The passages have texts, but no item names its passage. Give the bank a column headed with one of "
                f"{', '.join(PASSAGE_COLUMNS)}."
            )
        for passage, items in self.items_of_passages.items():
            if passage not in self.passage_texts:
                yield (
                    f"Passage {passage} has no text, though others have, and is named by {some(items)}. Give it one "
                    "under that id in the table of passages."
                )
