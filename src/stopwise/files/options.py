"""What a user can say about a file. Each field is an argument, an option and, for a bank, a key under `[bank]`."""

import os
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from stopwise._checks import one_of, one_or_many
from stopwise._settings import Checked, Option, ids, pairs, setting
from stopwise.errors import DesignError

BANK, ANSWERS = "Reading the bank", "Reading answers"
_FILE, _FOLDER = Option(BANK, "FILE"), Option(BANK, "FOLDER")


def _mapping(name: str, value: Any) -> dict[str, Any]:
    if not isinstance(value, Mapping):
        raise DesignError(f"{name} must be a dictionary, not {value!r}.")
    return dict(value)


def _folder(name: str, value: Any) -> Any:
    if not isinstance(value, str | os.PathLike):
        raise DesignError(f"{name} must be the path of a folder, not {value!r}.")
    return value


def _texts(name: str, given: Any) -> list[str]:
    return list(map(str, one_or_many(given)))


def _column_or_names(name: str, given: Any) -> str | list[str]:
    return given if isinstance(given, str) else _texts(name, given)


def _split_at_commas(text: str) -> str | list[str]:
    return [name.strip() for name in text.split(",")] if "," in text else text


def _last_of_each(texts: list[str]) -> dict[str, str]:
    return {name: values[-1] for name, values in pairs(texts).items()}


@dataclass(frozen=True, kw_only=True)
class BankOptions(Checked):
    """How to read a bank. `attributes`, `passages`, `correlations` and `steps` take a path or a frame.

    Attributes:
        model: It says what `b1, b2, ...` are. `nominal` says that `a1, a2, c1, c2` belong to categories, and not to
            traits.
        columns: A column is named by its heading or position, and `a=` says that there is none. In a file, write
            `{ a = "SLOPE" }`.
        where: Items that then recur unchanged count once. In a file, write `{ grade = "4" }`.
        form: `intercept` means that the logit is a θ + d. `minus` and `plus` say whether a step is b - d or b + d.
        padding: A `categories` column settles it too.
        ignore: A bank keeps it as an attribute.
    """

    model: str | None = setting(None, "logistic, graded, gpcm or nominal, if the file does not say.", Option(BANK))
    D: float | None = setting(
        None, "The scaling constant, 1 or 1.7, if the file does not say.", Option(BANK, "NUMBER", float)
    )
    attributes: Any = setting(None, "A table of item attributes or wording, matched by id or position.", _FILE)
    passages: Any = setting(None, "A table of the passages' text or attributes.", _FILE)
    pictures: Any = setting(None, "The folder of the wording's pictures, if not the bank's own.", _FOLDER, _folder)
    traits: str | Sequence[str] | None = setting(
        None,
        "The column that holds each item's trait, or names for the slopes a1, a2, ...",
        Option(BANK, "COLUMN|NAME,NAME", parse=_split_at_commas),
        _column_or_names,
    )
    correlations: Any = setting(None, "The traits' correlations or covariances; by default they have none.", _FILE)
    columns: Mapping[str, Any] = setting(
        dict,
        "Which column holds what, as in a=SLOPE.",
        Option(BANK, "ROLE=HEADING", list[str], _last_of_each, "--column"),
        _mapping,
    )
    where: Mapping[str, Any] = setting(
        dict,
        "Keep only the rows whose column has that value.",
        Option(BANK, "COLUMN=VALUE", list[str], pairs),
        _mapping,
    )
    form: str | None = setting(
        None,
        "What the b or d columns are: difficulty, intercept, minus or plus.",
        Option(BANK),
        one_of("difficulty", "intercept", "minus", "plus"),
    )
    padding: str | None = setting(
        None, "zero if trailing zeros only fill a row; blank if they are real.", Option(BANK), one_of("zero", "blank")
    )
    steps: Any = setting(None, "Winsteps' step file, for rating items.", _FILE)
    keys: str | None = setting(
        None, "letter or text, if a key could be either.", Option(BANK), one_of("letter", "text")
    )
    bars: str | None = setting(
        None, "text or separators, for bars within an option's brackets.", Option(BANK), one_of("text", "separators")
    )
    ignore: Sequence[str] = setting(
        list, "A column to leave unused, whatever it looks like.", Option(BANK, "HEADING", list[str]), _texts
    )


@dataclass(frozen=True, kw_only=True)
class ResponseOptions(Checked):
    """How to read answers.

    Attributes:
        first_category: It is needed only if the answers hold neither a 0 nor the top of a scale from 1.
        numbers: So a 2 is a score, the option that reads 2, the third option, or the second.
        missing: It holds even if the value is an option.
        unanswered: A wrong answer counts as the lowest category.
    """

    first_category: int | None = setting(
        None, "Whether the answers count from 0 or 1. An array counts from 0.", Option(ANSWERS, "N", int)
    )
    numbers: str | None = setting(
        None,
        "What numbers are, if an item has a key or numbers as options: scores, texts, positions-from-0 or "
        "positions-from-1.",
        Option(ANSWERS),
        one_of("scores", "texts", "positions-from-0", "positions-from-1"),
    )
    missing: Sequence[object] = setting(
        list, "A value that means no answer, as a blank does.", Option(ANSWERS, "VALUE", list[str]), _texts
    )
    reverse: Sequence[str] = setting(
        list,
        "Reverse-keyed items, beyond any that a reverse column marks.",
        Option(ANSWERS, "ID,ID", parse=ids),
        _texts,
    )
    unanswered: str = setting(
        "missing", "Whether a blank is missing (default) or wrong.", Option(ANSWERS), one_of("missing", "wrong")
    )
    ignore: Sequence[str] = setting(list, "A column to leave unused, even if it looks like answers.", check=_texts)
    check_fit: bool = setting(
        True,
        "Whether to stop if another reading fits far better.",
        Option(
            ANSWERS,
            kind=bool,
            parse=lambda _: False,
            flag="--no-check-fit",
            help="Go on even if another reading fits far better.",
        ),
    )


PATH_KEYS = (
    "file",
    *(name for name, field in BankOptions.__dataclass_fields__.items() if field.metadata["option"] in (_FILE, _FOLDER)),
)


def files_in(value: Any) -> list[Any]:
    """The files under one of `PATH_KEYS`. A battery has one for each trait."""
    return list(value.values()) if isinstance(value, Mapping) else [value]


def with_paths(arguments: Mapping[str, Any], change: Callable[[Any], Any]) -> dict[str, Any]:
    """A bank's arguments, with each file's path changed."""

    def changed(value: Any) -> Any:
        return {trait: change(path) for trait, path in value.items()} if isinstance(value, Mapping) else change(value)

    return {name: changed(value) if name in PATH_KEYS else value for name, value in arguments.items()}
