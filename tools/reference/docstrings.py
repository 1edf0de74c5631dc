"""Reading the sections of docstrings.

Besides `Args:` and `Attributes:`, any docstring in the package may hold sections of these two kinds:

    Table `lengths` of `compare`: What a row is.
        length, share: What those columns hold. A line that continues
            is indented further.

    List `selector`: What the entries are.
        info: What it does.
"""

import ast
import inspect
import re
from functools import cache
from pathlib import Path
from typing import NamedTuple

import stopwise as sw
from tools.reference.markdown import code, inline, paragraphs, table

_SECTION = re.compile(r"^(\S.*)\n?((?: {4}.*\n?)*)", re.MULTILINE)
_HEADING = re.compile(r"(?:Table `(.+?)` of|List) `(.+?)`: (.*)")


class Section(NamedTuple):
    name: str | None
    owner: str
    about: str
    entries: list[tuple[str, str]]

    def names(self):
        return [name for names, _ in self.entries for name in _split(names)]

    def blocks(self, heading):
        rows = [(", ".join(map(code, _split(names))), inline(text)) for names, text in self.entries]
        return [paragraphs(self.about), table((heading, "Meaning"), rows)]


def _split(names):
    return re.split(r", (?![^(]*\))", names)


def _unfolded(docstring):
    return re.sub(r"\n {8,}", " ", docstring)


def _entries(lines):
    return [tuple(line.strip().split(": ", 1)) for line in lines.splitlines()]


def parts(thing):
    """A docstring's prose, and the entries of each section such as `Args`. Sections of the other kinds are left out."""
    prose, sections = [], {}
    for block in re.split(r"\n\n+", _unfolded(inspect.getdoc(thing) or "")):
        heading, _, lines = block.partition("\n")
        if heading in ("Args:", "Keyword Args:", "Attributes:"):
            sections[heading[:-1]] = _entries(lines)
        elif heading in ("Returns:", "Raises:"):
            prose.append(f"{heading} {lines}")
        elif not _HEADING.match(heading):
            prose.append(block)
    return "\n\n".join(prose), sections


@cache
def _sections():
    found = []
    for path in sorted(Path(sw.__file__).parent.rglob("*.py")):
        for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
            if isinstance(node, ast.Module | ast.ClassDef | ast.FunctionDef):
                for heading, lines in _SECTION.findall(_unfolded(ast.get_docstring(node) or "")):
                    if match := _HEADING.match(heading):
                        found.append(Section(*match.groups(), _entries(lines)))
    return found


def tables_of(command):
    return [section for section in _sections() if section.name and section.owner == command]


def lists_of(name):
    return [section for section in _sections() if not section.name and section.owner == name]


def listed(name, heading):
    if not lists_of(name):
        raise LookupError(f"No docstring has a section that begins: List `{name}`:")
    return [block for section in lists_of(name) for block in section.blocks(heading)]


def limits(model):
    """What a class of settings says of each, beyond the one line that --help shows."""
    return dict(parts(model)[1].get("Attributes", ()))
