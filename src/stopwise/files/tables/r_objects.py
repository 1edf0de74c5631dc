"""The data frame or matrix in one of R's data files.

This walks rdata's parsed objects, since its conversion to pandas merges columns of one name and drops value labels.
"""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
from rdata.conversion import convert_char
from rdata.parser import RObject, RObjectType, parse_file

from stopwise.errors import FileError

Column = tuple[str, list[Any], list[tuple[Any, str]]]
"""Its heading, its values, and each code that has a label, with that label."""

_VECTORS = (RObjectType.LGL, RObjectType.INT, RObjectType.REAL, RObjectType.STR)
_SECONDS_PER_UNIT = {"Date": 86_400, "POSIXct": 1}


def columns_in(path: str) -> list[Column]:
    """Each column's heading, values and value labels. Row names come first, without a heading, as in write.csv."""
    content = parse_file(Path(path)).object
    # save() stores a list of named objects, and saveRDS() a single one.
    objects = dict(_pairs(content)) if content.info.type is RObjectType.LIST else {"": content}
    tables = {name: each for name, each in objects.items() if _is_frame(each) or len(_attribute(each, "dim")) == 2}
    if len(tables) != 1:
        found = f"the tables {', '.join(tables)}" if tables else "no data frame or matrix"
        raise FileError(f'it holds {found}. In R, save one table with saveRDS(table, "table.rds").')
    (table,) = tables.values()
    row_names, columns = _from_frame(table) if _is_frame(table) else _from_matrix(table)
    # Numbers as row names only count the rows.
    counted = [str(number) for number in range(1, len(row_names) + 1)]
    if row_names != counted and isinstance(row_names[0], str):
        columns.insert(0, ("", row_names, []))
    if len({len(values) for _, values, _ in columns}) > 1:
        raise FileError("one of its columns is a table itself. In R, spread it out with do.call(data.frame, table).")
    return columns


def _is_frame(node: RObject) -> bool:
    return "data.frame" in _attribute(node, "class")


def _from_frame(frame: RObject) -> tuple[list[Any], list[Column]]:
    columns = []
    for heading, column in zip(_attribute(frame, "names"), frame.value, strict=True):
        labels = dict(_pairs(column.attributes)).get("labels")
        pairs = zip(_values(labels), _attribute(labels, "names"), strict=False) if labels else ()
        columns.append((heading or "", _meanings(column), list(pairs)))
    return _attribute(frame, "row.names"), columns


def _from_matrix(matrix: RObject) -> tuple[list[Any], list[Column]]:
    height, width = _attribute(matrix, "dim")
    names = dict(_pairs(matrix.attributes)).get("dimnames")
    row_names, headings = map(_values, names.value) if names else ([], [])
    values = _values(matrix)
    if len(values) != height * width or not values:
        raise FileError("its matrix is empty or incomplete.")
    return row_names, [
        (heading or "", values[index * height : (index + 1) * height], [])
        for index, heading in enumerate(headings or [f"V{number}" for number in range(1, width + 1)])
    ]


def _meanings(column: RObject) -> list[Any]:
    """A column's values as R would print them, with None for whatever it counts as missing."""
    classes = _attribute(column, "class")
    if column.info.type is RObjectType.VEC and not _is_frame(column):
        return ["|".join(str(each).replace("|", r"\|") for each in _values(cell)) for cell in column.value]
    values = _values(column)
    if "factor" in classes:
        levels = _attribute(column, "levels")
        return [None if code is None else levels[code - 1] for code in values]
    if "integer64" in classes:
        whole = np.asarray(column.value, np.float64).view(np.int64)
        return list(np.ma.masked_equal(whole, np.iinfo(np.int64).min).tolist())
    for kind, seconds in _SECONDS_PER_UNIT.items():
        if kind in classes:
            times = (np.array(values, float) * seconds).astype("datetime64[s]")
            return list(times.astype("datetime64[D]" if kind == "Date" else times.dtype).tolist())
    # The package haven keeps SPSS's user-defined missing values in these two attributes.
    missing, span = _attribute(column, "na_values"), _attribute(column, "na_range")
    return [
        None if value is None or value in missing or (span and span[0] <= value <= span[1]) else value
        for value in values
    ]


def _attribute(node: RObject, name: str) -> list[Any]:
    found = dict(_pairs(node.attributes)).get(name)
    return _values(found) if found else []


def _values(node: RObject) -> list[Any]:
    if node.info.type not in _VECTORS:
        return []
    if node.info.type is RObjectType.STR:
        return [_text(each) for each in node.value]
    return list(node.value.tolist())


def _text(node: RObject) -> str | None:
    text: str | bytes | None = convert_char(node, default_encoding="utf-8")
    if isinstance(text, bytes):
        raise FileError("its text is not in UTF-8. In R, convert it with enc2utf8().")
    return text


def _pairs(node: RObject | None) -> Iterator[tuple[str, RObject]]:
    """The names and values of a pairlist, which is a linked list."""
    while node is not None and node.info.type is RObjectType.LIST and node.tag is not None:
        symbol = node.tag.referenced_object or node.tag
        value, node = node.value
        yield _text(symbol.value) or "", value
