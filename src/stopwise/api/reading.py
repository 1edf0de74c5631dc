"""Reading banks and recorded answers."""

import os
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from importlib.resources import files
from pathlib import Path
from typing import Any

from stopwise._checks import choice
from stopwise.api.answers import answers_to
from stopwise.errors import DesignError, UnsettledError
from stopwise.files import fit
from stopwise.files.advice import advised
from stopwise.files.answers.responses import Responses
from stopwise.files.banks import first_items, load_bank
from stopwise.files.options import BankOptions, ResponseOptions
from stopwise.files.options_and_keys import BARS, KEYS
from stopwise.files.sheets import Source
from stopwise.irt.bank import Bank

DEMO_DESIGN = Path(str(files("stopwise") / "data" / "demo.toml"))
PATH_KEYS = ("file", "attributes", "passages", "steps")


def read_bank(
    source: Source,
    *,
    model: str | None = None,
    D: float | None = None,
    attributes: Source | None = None,
    passages: Source | None = None,
    columns: Mapping[str, str] | None = None,
    where: Mapping[str, object] | None = None,
    form: str | None = None,
    padding: str | None = None,
    steps: Source | None = None,
    keys: str | None = None,
    bars: str | None = None,
    ignore: Sequence[str] = (),
    responses: Source | None = None,
    **response_options: Any,
) -> Bank:
    """Read a calibrated item bank. Where a file allows two readings, this stops and names the argument that settles it.

    Args:
        source: A path (text, Excel, Parquet, or a calibration program's file) or a pandas or Polars frame.
        model: `logistic`, `graded`, `gpcm` or `nominal`, if the file does not say. Right/wrong items can be mixed in.
        D: The scaling constant, usually 1 or 1.7, if the file does not settle it.
        attributes: A table of further columns for the items, matched by id, or by position if it has none.
        passages: A table of attributes for the passages.
        columns: Headings by role, such as `{"a": "SLOPE_EST", "id": "CODE"}`.
        where: Keeps the rows whose column has that value, or one of a list, such as `{"SG_AREA": "MT"}`.
        form: `intercept` or `difficulty` for b or d columns; `minus` or `plus` for offsets from a location.
        padding: `zero` if trailing zeros only fill the row, `blank` if they are real thresholds.
        steps: Winsteps' step file (SFILE), for the rating items of its item file.
        keys: `letter` or `text`, if a key could be one option's letter and another's text.
        bars: `text` or `separators`, for bars within the brackets of an option.
        ignore: Headings of columns that hold no parameter, whatever they look like.
        responses: Answers whose fit settles D, if nothing else does.
        **response_options: How to read those answers; see `read_responses`.
    """
    if response_options and responses is None:
        raise DesignError(f"read_bank has no argument {next(iter(response_options))}.")
    options = BankOptions(
        model=model,
        D=D,
        attributes=attributes,
        passages=passages,
        columns=_mapping("columns", columns),
        where=_mapping("where", where),
        form=form,
        padding=padding,
        steps=steps,
        keys=keys and choice("keys", keys, KEYS),
        bars=bars and choice("bars", bars, BARS),
        ignore=[ignore] if isinstance(ignore, str) else list(map(str, ignore or ())),
    )

    def read(options: BankOptions) -> Bank:
        return advised(lambda tried: load_bank(source, tried), options, first_items)

    try:
        bank = read(options)
    except UnsettledError as unsettled:
        if unsettled.option != "D" or responses is None:
            raise
        trial = read(replace(options, D=1.0))
        unchecked = {**response_options, "ignore": options.ignore, "check_fit": False}
        scale = fit.better_scale(trial, read_responses(responses, trial, **unchecked))
        if scale is None:
            raise
        options = replace(options, D=scale)
        bank = read(options)
        bank.layout += "; D from the fit of the responses"
    bank.origin = _origin(source, replace(options, ignore=bank.ignored))
    return bank


def _origin(source: Source, options: BankOptions) -> dict[str, Any] | None:
    """The arguments that read the bank again, if all of it came from files."""
    given = {name: value for name, value in {"file": source, **vars(options)}.items() if value is not None}
    paths = {name: given.pop(name) for name in PATH_KEYS if name in given}
    if not all(isinstance(path, str | os.PathLike) for path in paths.values()):
        return None
    settings = {name: value for name, value in given.items() if value not in ({}, [])}
    return {name: Path(path).expanduser().absolute() for name, path in paths.items()} | settings


def _mapping(name: str, value: Mapping[str, Any] | None) -> dict[str, Any]:
    if not isinstance(value, Mapping | None):
        raise DesignError(f"{name} must be a dictionary, not {value!r}.")
    return dict(value or {})


def demo_bank() -> Bank:
    """The bundled bank: 40 questions about tiredness, whose parameters are made up."""
    return read_bank(DEMO_DESIGN.with_name("made_up_tiredness.csv"))


def read_responses(
    source: Source | Responses,
    bank: Bank,
    *,
    first_category: int | None = None,
    missing: Sequence[object] = (),
    reverse: Sequence[str] = (),
    unanswered: str = "missing",
    ignore: Sequence[str] = (),
    check_fit: bool = True,
) -> Responses:
    """Read recorded answers, and check them against the bank. `compare` and `score` take the same arguments.

    Args:
        source: A path or frame, wide or long; or an array of categories with a column per item, NaN where unanswered.
        bank: The bank that was answered. Its `key` and `reverse` columns apply to files and frames.
        first_category: 0 or 1. By default it follows from the values; an array counts from 0.
        missing: Further values that mean no answer, such as 9 or -99.
        reverse: Ids of further items whose categories run the other way.
        unanswered: Whether a blank is `missing` or `wrong`.
        ignore: Headings of columns to leave unused, even if they look like answers.
        check_fit: Whether to stop if another reading of the bank or the answers fits overwhelmingly better.
    """
    if isinstance(source, Responses):
        if source.categories.shape[1] != len(bank):
            raise DesignError(f"{source.name} was read for another bank.")
        return source
    options = ResponseOptions(first_category, _texts(missing), _texts(reverse), unanswered, _texts(ignore))
    return answers_to(checked_bank(bank), source, options, check_fit, read_bank)


def _texts(given: object) -> list[str]:
    """One value or several."""
    if given is None:
        return []
    return list(map(str, given)) if isinstance(given, Iterable) and not isinstance(given, str) else [str(given)]


def checked_bank(bank: object) -> Bank:
    if not isinstance(bank, Bank):
        raise DesignError(f"Expected a bank from read_bank, not {type(bank).__name__}.")
    return bank
