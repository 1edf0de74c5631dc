"""The page of every table's columns."""

from stopwise.cli.help import JOBS
from tools.reference.docstrings import listed, tables_of
from tools.reference.markdown import paragraphs, table

_INTRODUCTION = """A command's `--out` writes each of its tables as a CSV file, and `--json` prints them. In Python they
are Polars frames, such as `study.summary`, and `study.tables()` has them all. A table or a column appears only where it
applies. Values are in theta, unless their name says `score`, and a share runs from 0 to 1."""
EVERYWHERE = {
    "rule": "The stopping rule, as text.",
    "trait": "The trait's name, where there are several.",
    "examinees": "How many examinees the row stands for.",
    "..._error": "The Monte Carlo standard error of the column of that name.",
}


def blocks():
    yield "# Columns"
    yield paragraphs(_INTRODUCTION)
    yield table(("In any table", "Meaning"), [(f"`{name}`", meaning) for name, meaning in EVERYWHERE.items()])
    yield "## Banks"
    yield from listed("bank", "Column")
    yield from listed("model", "Model")
    yield "## Results"
    yield from listed("result", "Field")
    yield "### `reason`"
    yield from listed("reason", "Reason")
    yield "## Metrics"
    yield from listed("metrics", "Column")
    for command in (name for names in JOBS.values() for name in names if tables_of(name)):
        yield f"## `{command}`"
        for section in tables_of(command):
            about, columns = section.blocks("Column")
            yield f"**`{section.name}`**\n{about}"
            yield columns
