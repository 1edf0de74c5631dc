"""The apostrophe that keeps a spreadsheet from running text as a formula: putting it in, and taking it out again."""

import polars as pl

# Some spreadsheets take the full-width signs for the plain ones.
_EQUALS = r"=@\uff1d\uff20"
_SIGNS = r"+\-\uff0b\uff0d"
_OPENING = rf"\s*[{_EQUALS}{_SIGNS}\t\r]"
# A signed number stays as it is. Text with an apostrophe of its own there gets a second, and so keeps the first.
_AT_START = rf"(?s)^(\s*[{_EQUALS}\t\r]|\s*[{_SIGNS}].*[^\d.,\s]|'+{_OPENING})"

# A spreadsheet that expects another separator starts a cell at these, quoted or not. After one, a sign counts only if
# it leads to a function or a link, so that lists of dashed lines stay as they are.
_BREAKS = r";\t\r\n"
_AFTER_BREAK = rf"""'*[ "]*(?:[{_EQUALS}]|[{_SIGNS}][^{_BREAKS}]*[(!])"""


def defused(text: pl.Expr) -> pl.Expr:
    return text.str.replace_all(rf"([{_BREAKS}])({_AFTER_BREAK})", "${1}'${2}").str.replace(_AT_START, "'$1")


def restored(text: pl.Expr) -> pl.Expr:
    """The text as it was before `defused`. Spreadsheets put the same apostrophe at the start of a cell."""
    return text.str.replace(rf"^'('*{_OPENING})", "$1").str.replace_all(rf"([{_BREAKS}])'({_AFTER_BREAK})", "$1$2")
