"""Markdown as item writers need it: what an exam means literally stays, and what would be lost is refused."""

import re
from collections.abc import Iterator, Sequence
from html import escape
from itertools import pairwise
from typing import Any

import nh3
from markdown_it import MarkdownIt
from markdown_it.rules_block.table import escapedSplit
from markdown_it.rules_inline import StateInline
from markdown_it.token import Token
from math_core import LatexError, LatexToMathML
from mdit_py_plugins.dollarmath import dollarmath_plugin

from stopwise.design.wording.ambiguous_signs import restore_signs
from stopwise.design.wording.pictures import Pictures
from stopwise.errors import DesignError
from stopwise.irt.bank import Bank

_MATHML_TAGS = {
    *("math", "mrow", "mi", "mn", "mo", "mtext", "mspace", "mfrac", "msqrt", "mroot", "mstyle", "mpadded", "mphantom"),
    *("msub", "msup", "msubsup", "munder", "mover", "munderover", "mmultiscripts", "mprescripts"),
    *("mtable", "mtr", "mtd"),
}
_MATHML_ATTRIBUTES = {
    *("display", "displaystyle", "scriptlevel", "mathvariant", "mathcolor", "linethickness", "accent", "accentunder"),
    *("form", "stretchy", "symmetric", "largeop", "movablelimits", "minsize", "maxsize", "lspace", "rspace"),
    *("width", "height", "depth", "voffset", "columnalign", "columnspan", "rowspan", "aria-label"),
}
_TAGS = {
    *("p", "br", "em", "strong", "b", "i", "code", "pre", "blockquote", "ul", "ol", "li", "img"),
    *("h2", "h3", "h4", "h5", "h6", "table", "thead", "tbody", "tr", "th", "td"),
}
_ATTRIBUTES = {"img": {"src", "alt"}, "ol": {"start"}, "li": {"value", "type"}, "th": {"align"}, "td": {"align"}}
_CLEANER = nh3.Cleaner(
    tags=_TAGS | _MATHML_TAGS,
    attributes=_ATTRIBUTES | dict.fromkeys(_MATHML_TAGS, _MATHML_ATTRIBUTES) | {"*": set()},
    url_schemes={"data"},
)

# Underscores are blanks to fill in, and these stars are the products and powers in 2*3, (a+b)*c and x**2.
_LITERAL = re.compile(r"_+|(?<=[A-Za-z0-9)])(\*(?=[A-Za-z0-9(])|\*\*(?=\d))")
_PICTURE = re.compile(r"!\[(.*?)\]\((?:[^()]|\([^()]*\))*\)", re.DOTALL)
_LEFT_AS_TEXT = {
    r"!\[.*\]\(.*?\)": "is not read as a picture. Write ![what it shows](file.png), with <> around a name with spaces",
    r"\[[^][]*\]\((https?:|mailto:|www\.)[^)]*\)": "would lead out of the test. Remove the link",
    r"\\[A-Za-z]{2,}\{\S*|\$ ?\\[A-Za-z]+": "is outside a formula. Write $...$, with no space just inside the signs",
}
# What would be dropped without a word: by LaTeX itself, by Chromium, or for want of inline styles.
_LOST_IN_LATEX = {
    r"(?<!\\)%": "% hides the rest of a formula. Write \\%",
    r"(?s)^(?!.*\\(begin|substack)).*\\\\": "\\\\ starts a new line only within an environment such as aligned",
}
_LOST_IN_MATHML = {
    r"<menclose": "not every browser draws boxes and strokes. For a blank, write \\square",
    r'style="[^"]*border': "lines in an array are not drawn. Use a Markdown table",
}


def _mathml(latex: str, display: bool) -> str:
    """A formula in LaTeX as the MathML that browsers draw: within its line, or on `display` on a line of its own."""
    try:
        formula = LatexToMathML(fancy_error=False).convert_with_local_state(latex, displaystyle=display)
    except LatexError as error:
        raise _broken(latex, re.sub(r"^\d+: ", "", str(error)).rstrip(".")) from None
    for text, losses in ((latex, _LOST_IN_LATEX), (formula, _LOST_IN_MATHML)):
        for pattern, cause in losses.items():
            if re.search(pattern, text):
                raise _broken(latex, cause)
    # The page allows no inline style, and MathML has attributes for these two.
    formula = re.sub(r'style="color:\s*(#\w+)[^"]*"', r'mathcolor="\1"', formula)
    return re.sub(r'<mtd style="[^"]*text-align: (left|right)[^"]*"', r'<mtd columnalign="\1"', formula)


def _broken(latex: str, cause: str) -> DesignError:
    return DesignError(f"the formula ${latex.strip()}$ cannot be shown: {cause}. For a dollar sign, write \\$.")


def _literal_marks(state: StateInline, silent: bool) -> bool:
    marks = _LITERAL.match(state.src, state.pos, state.posMax)
    if marks is None:
        return False
    if not silent:
        state.pending += marks[0]
    state.pos = marks.end()
    return True


def _formula(renderer: Any, tokens: Sequence[Token], index: int, options: Any, env: Any) -> str:
    latex = tokens[index].content
    formula = _mathml(latex, display=tokens[index].type != "math_inline")
    # Chromium leaves formulas out of a radio button's name, so such an option would be read out as nothing.
    return formula.replace("<math", f'<math aria-label="{escape(latex)}"', 1) if env["is_option"] else formula


def _picture(renderer: Any, tokens: Sequence[Token], index: int, options: Any, env: Any) -> str:
    address, description = str(tokens[index].attrs["src"]), tokens[index].content.strip()
    uri = env["pictures"].uri(address)
    if not description:
        raise DesignError(
            f"the picture {address} has no description for those who cannot see it. Write ![what it shows]({address})."
        )
    return f'<img src="{uri}" alt="{escape(description)}">'


def _parser() -> MarkdownIt:
    parser = MarkdownIt("commonmark", {"html": False, "breaks": True}).enable("table")
    # An indented paragraph, a line to write on and a note such as "[1]: see" are all text in an exam.
    parser.disable(["code", "hr", "lheading", "reference", "link", "autolink"])
    parser.use(dollarmath_plugin, allow_labels=False, allow_space=False, allow_digits=False, double_inline=True)
    # The rule for blocks drops what follows the formula on its last line. $$ is found within paragraphs anyway.
    parser.disable("math_block")
    parser.inline.ruler.before("emphasis", "literal_marks", _literal_marks)
    parser.add_render_rule("math_inline", _formula)
    parser.add_render_rule("math_inline_double", _formula)
    parser.add_render_rule("image", _picture)
    return parser


_PARSER = _parser()


class Markdown:
    """Renders a design's wording as HTML that is safe to put in the page.

    What can be read in two ways is shown as typed, and described in `ambiguities`.
    """

    def __init__(self, bank: Bank) -> None:
        self.pictures = Pictures(bank)
        self.ambiguities: list[str] = []

    def option(self, text: str) -> str:
        """With no blocks, so that "1.", "- 3" and "> 5" stay as they are."""
        return self._html(text, _PARSER.parseInline(text), is_option=True)

    def blocks(self, text: str, top_heading: int) -> str:
        """With paragraphs, lists and tables, and headings from that level down. A single line is just a line."""
        if "\n" not in text.strip():
            return f"<p>{self._html(text, _PARSER.parseInline(text.strip()))}</p>"
        tokens = _PARSER.parse(text)
        _check_tables(tokens, re.split(r"\r\n?|\n", text))
        _restyle(tokens, top_heading)
        return self._html(text, tokens)

    def _html(self, text: str, tokens: list[Token], is_option: bool = False) -> str:
        _check_text(text, tokens)
        self.ambiguities += restore_signs(tokens)
        _drop_breaks_beside_displays(tokens)
        html = _PARSER.renderer.render(tokens, _PARSER.options, {"pictures": self.pictures, "is_option": is_option})
        return _CLEANER.clean(html).strip()

    @staticmethod
    def without_files(text: str) -> str:
        """The text with each picture's description in its place. A file's name could give the answer away."""
        return _PICTURE.sub(r"\1", text)

    @staticmethod
    def check_options(cell: str, options: Sequence[str]) -> None:
        """Refuse a cell that was split into these options in the middle of a formula."""
        for token in _inline(_PARSER.parseInline(cell)):
            latex = token.content.replace("\\|", "|")
            if token.type.startswith("math") and "|" in latex and not any(latex in option for option in options):
                raise DesignError(
                    f"a bar separates options, but there is one within the formula ${token.content}$. Write \\| for "
                    "a bar that is part of an option, and \\$ for a dollar sign."
                )


def _inline(tokens: list[Token]) -> Iterator[Token]:
    return (child for token in tokens for child in token.children or ())


def _check_text(source: str, tokens: list[Token]) -> None:
    for text in (token.content for token in _inline(tokens) if token.type == "text"):
        if (bracketed := re.search(r"\\\((.+?)\\\)", source)) and f"({bracketed[1]})" in text:
            raise DesignError(f"{bracketed[0]} is not read as a formula. Write ${bracketed[1].strip()}$.")
        for pattern, cause in _LEFT_AS_TEXT.items():
            if found := re.search(pattern, text):
                raise DesignError(f"{found[0][:80]} {cause}.")


def _check_tables(tokens: list[Token], lines: list[str]) -> None:
    """Markdown drops the cells for which a table has no heading."""
    for start, end in (token.map for token in tokens if token.type == "table_open" and token.map):
        widths = [
            len(escapedSplit(line.strip(" \t>").removeprefix("|").removesuffix("|"))) for line in lines[start:end]
        ]
        if max(widths) > widths[0]:
            row = lines[start + widths.index(max(widths))].strip()
            raise DesignError(
                f"the row {row} has more cells than its table has headings. Write \\| for a bar in a cell."
            )


def _drop_breaks_beside_displays(tokens: list[Token]) -> None:
    """Such a formula has a line of its own already."""
    for before, after in pairwise(_inline(tokens)):
        if {before.type, after.type} == {"softbreak", "math_inline_double"}:
            line_break = before if before.type == "softbreak" else after
            line_break.type, line_break.content = "text", " "


def _restyle(tokens: list[Token], top_heading: int) -> None:
    """Fit headings under the page's own, keep a list's numbers as written, and align cells without inline styles."""
    headings = sorted({token.tag for token in tokens if token.type == "heading_open"})
    for token in tokens:
        if token.tag in headings:
            token.tag = f"h{min(top_heading + headings.index(token.tag), 6)}"
        elif token.type == "list_item_open" and token.info:
            token.attrs["value"] = token.info
        elif style := token.attrs.pop("style", None):
            token.attrs["align"] = str(style).removeprefix("text-align:")
