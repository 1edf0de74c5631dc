"""From a docstring's or an option's words to Markdown that reads well as it is, on GitHub and on the site."""

import html
import re
import textwrap

_WIDTH = 120
# A help text has no backticks, since it is also printed in a terminal.
_CODE = re.compile(r'`([^`]+)`|("[^"]*\([^"]*"|\b[a-z_]{4,}\([^()]*\)|--[a-zA-Z][\w-]*|\b[a-zA-Z]+(?:_[a-zA-Z]+)+\b)')


def code(text):
    return f"`{text}`"


def inline(text):
    """On one line, with names as code, and without a sign that Markdown would take for its own."""
    pieces = _CODE.split(" ".join(text.split()))
    prose = [re.sub(r"[*\[\]]", r"\\\g<0>", piece).replace("<", "&lt;") for piece in pieces[::3]]
    names = [code(marked or bare) for marked, bare in zip(pieces[1::3], pieces[2::3], strict=True)]
    return "".join(part for pair in zip(prose, [*names, ""], strict=True) for part in pair)


def filled(text, indent=""):
    """Code and links are not broken, and no line begins with what would open a list or a quotation."""
    unbroken = r"`[^`]+`|\[[^\]]+\]\(| (?=([-+>]|\d+\.) )"
    glued = re.sub(unbroken, lambda match: match[0].replace(" ", "\0"), " ".join(text.split()))
    lines = textwrap.fill(glued, _WIDTH, subsequent_indent=indent, break_on_hyphens=False, break_long_words=False)
    return lines.replace("\0", " ")


def paragraphs(text):
    return "\n\n".join(filled(inline(part)) for part in text.split("\n\n") if part.strip())


def bullets(entries):
    return "\n".join(filled(f"- {code(name)}: {inline(text)}", "  ") for name, text in entries)


def listing(text):
    """A block that the manual's tests do not run."""
    return f"```text\n{text}\n```"


def _cell(text):
    """A bar would end the cell, and GitHub and the site have no escape for it in common."""

    def without_bars(match):
        return f"<code>{html.escape(match[1], quote=False)}</code>" if "|" in match[1] else match[0]

    return re.sub(r"`([^`]+)`", without_bars, text).replace("|", "&#124;")


def table(headings, rows):
    lines = [headings, ["---"] * len(headings), *rows]
    return "\n".join(f"| {' | '.join(map(_cell, line))} |" for line in lines) if len(lines) > 2 else ""
