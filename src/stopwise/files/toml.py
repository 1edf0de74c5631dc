"""Reading TOML in bounded time and memory."""

import re
import tomllib
from pathlib import Path
from typing import Any

from stopwise.errors import FileError
from stopwise.files.tables.delimited import read_text

_MOST_MEGABYTES = 20  # An exposure fit for the largest bank takes about half of it.
_MOST_KEY_PARTS = 16
_MOST_TABLES = 100_000

_STRING_OR_COMMENT = re.compile(
    r'''"""(?:[^\\"]|\\.|"(?!""))*+"{0,5}|\'\'\'(?:[^']|'(?!''))*+'{0,5}|"(?:[^\\"\n]|\\.)*+"?|'[^'\n]*+'?|#[^\n]*+''',
    re.DOTALL,
)
_NUMBER = re.compile(r"(?<=[=,\[])\s*+[-+]?\d++\.\d++(?![ \t]*[.=])")
_LONG_KEY = re.compile(rf"(?:\.[ \t\w-]*+){{{_MOST_KEY_PARTS}}}")


def read_toml_text(path: Path) -> str:
    """A file's text, if it is safe to parse. A parser's memory grows with the square of a dotted key's length."""
    if path.is_file() and path.stat().st_size > _MOST_MEGABYTES * 1e6:
        raise FileError(f"{path.name} is larger than the limit of {_MOST_MEGABYTES} MB for a design or study file.")
    text = read_text(path)
    # Each string becomes a letter, and its line breaks stay so that lines can be counted.
    bare = _STRING_OR_COMMENT.sub(lambda found: "s" + "\n" * found[0].count("\n"), text)
    if long_key := _LONG_KEY.search(bare):
        line = bare.count("\n", 0, long_key.start()) + 1
        raise FileError(f"{path.name}, line {line}: a key has more than {_MOST_KEY_PARTS} parts. No setting does.")
    if _NUMBER.sub("", bare).count(".") + bare.count("[") + bare.count("{") > _MOST_TABLES:
        raise FileError(f"{path.name} has more than the limit of {_MOST_TABLES:,} tables and lists.")
    return text


def load_toml(path: Path) -> dict[str, Any]:
    try:
        return tomllib.loads(read_toml_text(path))
    except (ValueError, RecursionError) as error:  # A number of thousands of digits raises a plain ValueError.
        raise FileError(f"{path.name} is not valid TOML: {error}.") from None
