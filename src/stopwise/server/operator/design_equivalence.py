"""Whether two stored designs give the same test."""

import hashlib
import json
from functools import cache

from stopwise.design.design import Design
from stopwise.design.snapshot import snapshot
from stopwise.files.banks.translations import evident_language
from stopwise.server.storage.store import Store, UnloadableError


class Likeness:
    """Titles, instructions, labels, translations, file names and the reporting scale make no difference."""

    def __init__(self, store: Store) -> None:
        self._store = store
        self._digest = cache(self._digest_of)

    def same_test(self, design_id: str, other_id: str) -> bool:
        return design_id == other_id or self._digest(design_id) == self._digest(other_id)

    def _digest_of(self, design_id: str) -> str:
        try:
            design = self._store.design(design_id)
        except UnloadableError:
            return design_id  # It needs a plugin that the served designs do not, so it is like none of them.
        return hashlib.sha256(json.dumps(_what_matters(design), sort_keys=True).encode()).hexdigest()


def _what_matters(design: Design) -> object:
    # A fresh snapshot, since another version of Stopwise may have written the stored one differently.
    tables = json.loads(snapshot(design, fitted=False))
    rules = tables.pop("design")["test"]
    for name in tables.keys() & {"attributes", "passages"}:
        tables[name] = {heading: cells for heading, cells in tables[name].items() if not evident_language(heading)}
    wording = json.dumps(tables, ensure_ascii=False)
    pictures = {name: picture.hex() for name, picture in design.bank.pictures.items() if name in wording}
    return [tables, pictures, rules, design.delivery.skip, design.delivery.time_limit]
