"""The calls into binary formats' parsers, which `isolation` runs. Nothing slow to import belongs at the top."""

from typing import Any


def worksheet_sizes(path: str) -> dict[str, tuple[int, int]]:
    """Each worksheet's rows and columns, up to its furthest cell."""
    import fastexcel

    book = fastexcel.read_excel(path)
    sheets = (book.load_sheet(name, header_row=None, skip_rows=0) for name in book.sheet_names)
    return {sheet.name: (sheet.height, sheet.width) for sheet in sheets}


def spss_or_stata_columns(path: str) -> list[Any]:
    """Each is as `r_objects.Column` says. Values that the file declares missing come back as None."""
    import pyreadstat

    read = pyreadstat.read_dta if path.lower().endswith(".dta") else pyreadstat.read_sav
    columns, about = read(path, output_format="dict")
    return [
        (name, list(values), list(about.variable_value_labels.get(name, {}).items()))
        for name, values in columns.items()
    ]


def r_columns(path: str) -> list[Any]:
    from stopwise.files.tables.r_objects import columns_in

    return columns_in(path)
