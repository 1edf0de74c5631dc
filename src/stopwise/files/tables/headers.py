"""Finding and naming the columns of a header."""

import re
from collections.abc import Callable, Iterable, Sequence

from stopwise._checks import suggestion
from stopwise.errors import BankError


def squeezed(heading: str) -> str:
    return re.sub(r"[\W_]", "", heading).lower()


def find(header: list[str], heading: str, name: str) -> int:
    """The column with that heading, in any letter case, or at that position counted from 1."""
    for spelling in (str, squeezed):
        if spelling(heading) in (names := [spelling(each) for each in header]):
            return names.index(spelling(heading))
    if heading.isdecimal() and 1 <= int(heading) <= len(header):
        return int(heading) - 1
    raise BankError(f"{name} has no column {heading!r}.{suggestion(heading, header)} It has {', '.join(header)}.")


def reference(header: list[str], index: int) -> str:
    """What `find` takes to give that column: its heading or, if that is blank or repeated, its position."""
    heading = header[index]
    is_own = heading and header.count(heading) == 1 and heading != f"column {index + 1}"
    return heading if is_own else str(index + 1)


def heading_of(header: Sequence[str], column: int) -> str:
    return header[column] or f"column {column + 1}"


def ignored_columns(
    header: Sequence[str], ignore: Iterable[str], spelling: Callable[[str], str] = str.casefold
) -> set[int]:
    names = {spelling(name.strip()) for name in ignore}
    return {column for column in range(len(header)) if spelling(heading_of(header, column)) in names}


def distinct_names(headings: list[str]) -> list[str]:
    names: dict[str, str] = {}
    for position, heading in enumerate(headings, start=1):
        name = heading or f"column_{position}"
        while name.casefold() in names:
            name = f"{name}_{position}"
        names[name.casefold()] = name
    return list(names.values())
