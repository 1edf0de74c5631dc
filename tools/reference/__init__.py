"""Generates the pages under docs/reference from the code. Run `python -m tools.reference` in the project's root."""

from pathlib import Path

from tools.reference import columns, commands, design_file, python

FOLDER = Path(__file__).parents[2] / "docs" / "reference"
_NOTICE = "<!-- Generated from the code by `python -m tools.reference`. Edit the docstrings, not this page. -->"


def pages():
    """Each page's text by its path."""
    makers = {"commands": commands, "design-file": design_file, "columns": columns, "python": python}
    return {
        FOLDER / f"{name}.md": "\n\n".join([*filter(None, maker.blocks()), _NOTICE]) + "\n"
        for name, maker in makers.items()
    }
