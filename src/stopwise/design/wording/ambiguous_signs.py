"""Signs that Markdown takes for marks, where the author may have meant the signs themselves.

Each is put back as it was typed, so that a design that is already stored loses nothing. A new one is refused.
"""

import re
import unicodedata
from collections.abc import Iterator
from itertools import accumulate

from markdown_it.token import Token

# A formula with one character before it and two after, whose dollar signs more likely belong to two prices.
_PRICES = re.compile(
    r"""
      [A-Z]\$[\d./][^\\]*\$                       # US$5 or US$ 6
    | .\$\d[^\\]*[A-Z]\$\s\d                      # $5/US$ 6
    | .\$\d(.*\s.*|.*-)\$[A-Za-z\\].$             # $5 each ($n$ in all)
    | .\$[),/][^\\]+\$                            # cost ($) and tax ($)
    | .\$[^\\]*[:/]\$[A-Za-z]                     # $A1:$B2
    | .\$[^\\]*[\w,]\s+[^\W\d]{2,}\s+\w[^\\]*\$   # $5 or 6$
    """,
    re.VERBOSE,
)
# The next two are matched against a `_shape`. This is emphasis with one character on either side.
_PRODUCTS = re.compile(
    r"""
      [aW0)\]}!%°]\*[^*]                          # 2*π*r
    | .\*[^*].*a$                                 # 2 *π*r
    | [a0)]\*\*.*[\s+*/=^-].*\*\*[a0(]            # x**n + y**n
    """,
    re.VERBOSE,
)
_SUM = re.compile(
    r"""
      (?!aa$)(?!.*(aaa|W))                        # It has no word,
    | ((?!aaa)[^\sW])+(\s*[+=÷^]|\s[-*/<>\u2212\u00d7]\s)   # or begins with a term and an operator.
    """,
    re.VERBOSE,
)
_FUNCTIONS = re.compile(r"\\[A-Za-z]+|\b(sin|cos|tan|log|exp|sqrt)(?= ?\S)\b")
_FOR_THE_MARK = {
    "math_inline": r"Within a formula, put words in \text{...}",
    "em_open": "For emphasis within a word, use ** on each side",
    "strong_open": "For emphasis, put a space before it",
    "list_item_open": "For a list, begin each line with *",
    "blockquote_open": "For a quotation, use quotation marks",
    "heading_open": "For a heading, begin with ##",
}


def restore_signs(tokens: list[Token]) -> list[str]:
    """Changes the tokens, and gives a sentence for each case that says what to write instead."""
    within_lines = [case for token in tokens for case in _within_a_line(token.children or [])]
    return [*reversed(list(_at_line_starts(tokens))), *within_lines]


def _within_a_line(tokens: list[Token]) -> Iterator[str]:
    typed = list(map(_as_typed, tokens))
    for start, token in enumerate(tokens):
        if token.type not in ("math_inline", "em_open", "strong_open"):
            continue
        end, sign = _end_of(tokens, start), token.markup[0]
        before, span, after = ("".join(part) for part in (typed[:start], typed[start : end + 1], typed[end + 1 :]))
        before, after = f" {before}", f"{after}  "
        if sign == "$":
            ambiguous = _PRICES.match(before[-1] + span + after[:2])
        else:
            ambiguous = _PRODUCTS.match(_shape(re.sub(r"\$[^$]+\$", "x", before)[-1] + span + after[0]))
        if ambiguous:
            head, tail = re.split(r"\s", before[-20:])[-1], re.split(r"\s(?!\d)", after[:20])[0]
            # The second dollar sign may open a true formula.
            escaped = f"\\{span}" if sign == "$" else span.replace("*", r"\*")
            words, kept = head + span + tail, head + escaped + tail
            yield f"{words} would lose its {sign} signs. Write {kept} to keep them. {_FOR_THE_MARK[token.type]}."
            for at in (start, end):
                tokens[at].type, tokens[at].content = "text", typed[at]


def _at_line_starts(tokens: list[Token]) -> Iterator[str]:
    """A line "- x + 2" may be a sum, "> 5" a comparison, and "# of eggs" a count."""
    for start, token in reversed(list(enumerate(tokens))):
        sign, is_point = token.markup, token.type == "list_item_open"
        if token.type not in _FOR_THE_MARK or sign not in ("-", "+", ">", "#"):
            continue
        end = _end_of(tokens, start)
        texts = [each.content for each in tokens[start:end] if each.type == "inline"]
        line = texts[0].split("\n")[0] if texts else ""
        alone = len(texts) == 1 and not (is_point and "li" in (tokens[start - 1].tag, tokens[end + 1].tag))
        if sign == "#":
            ambiguous = re.match(r"of\b|=|$", line)
        else:
            ambiguous = _SUM.match(_shape(_FUNCTIONS.sub("", line).strip())) or (
                re.match(r"[\d=]", line) if alone else None
            )
        if ambiguous:
            words = f"{sign} {line[:40]}".strip()
            yield f"the line {words} would lose its {sign}. Write \\{words} to keep it. {_FOR_THE_MARK[token.type]}."
            first = start + 1 + (tokens[start + 1].type == "paragraph_open")
            tokens.insert(first, Token("text", "", 0, content=f"{sign} "))
            if is_point:
                token.attrs["type"] = "none"


def _end_of(tokens: list[Token], start: int) -> int:
    return start + list(accumulate(token.nesting for token in tokens[start:])).index(0)


def _as_typed(token: Token) -> str:
    if token.type.startswith(("math", "code")):
        return token.markup + token.content + token.markup
    return "\n" if token.type.endswith("break") else token.markup if token.nesting else token.content


def _shape(text: str) -> str:
    """With 0 for each digit, `a` for each letter, and `W` for one of a script in which a letter can be a word."""

    def shape(character: str) -> str:
        if unicodedata.category(character)[0] in "LM":
            return "W" if unicodedata.east_asian_width(character) == "W" else "a"
        return "0" if character.isnumeric() else character

    return "".join(map(shape, text))
