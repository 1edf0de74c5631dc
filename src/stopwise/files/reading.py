"""Reading banks and recorded answers."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from importlib.resources import files
from pathlib import Path
from typing import Any

from stopwise._checks import choice, one_or_many
from stopwise._settings import listing, made, names_of
from stopwise.errors import DesignError, UnsettledError
from stopwise.files import reading_check
from stopwise.files.advice import advised
from stopwise.files.answers.instrument import Instrument
from stopwise.files.answers.responses import Responses, first_person, raw_answers, responses_of
from stopwise.files.banks.batteries import load_battery
from stopwise.files.banks.loading import first_items, load_bank
from stopwise.files.options import PATH_KEYS, BankOptions, ResponseOptions, files_in, with_paths
from stopwise.files.tables.sheets import Source, split_worksheet
from stopwise.irt.bank import Bank
from stopwise.progress import working

DEMO_DESIGN = Path(str(files("stopwise") / "data" / "demo.toml"))
DEMO_BANKS = ("tiredness", "traits")


@working("reading the bank")
@listing(BankOptions, ResponseOptions)
def read_bank(source: Source, *, responses: Source | None = None, **settings: Any) -> Bank:
    """Read a calibrated item bank. Where a file allows two readings, this stops and names the argument that settles it.

    Args:
        source: A path (text, Excel, Parquet, or a calibration program's file) or a pandas or Polars frame.
            For a battery, a dictionary with one of those, or a bank, under each trait's name.
        responses: Answers whose fit settles D, if nothing else does.
        **settings: How to read the bank, and those answers.
    """
    of_answers = set(names_of(ResponseOptions)) - {"ignore"} if responses is not None else set()
    response_options = {name: settings.pop(name) for name in of_answers & settings.keys()}
    options = made(BankOptions, "read_bank", settings, "argument")
    load = partial(load_battery, source) if isinstance(source, Mapping) else partial(load_bank, source)
    try:
        bank = advised(load, options, first_items)
    except UnsettledError as unsettled:
        if unsettled.option != "D" or responses is None:
            raise
        trial = advised(load, replace(options, D=1.0), first_items)
        unchecked: dict[str, Any] = response_options | {"ignore": options.ignore, "check_fit": False}
        D = reading_check.better_scaling_constant(trial, read_responses(responses, trial, **unchecked))
        if D is None:
            raise
        options = replace(options, D=D)
        bank = advised(load, options, first_items)
        bank.layout += "; D from the fit of the responses"
    bank.origin = _origin(source, replace(options, ignore=bank.ignored))
    bank.picture_folder = Path(options.pictures).expanduser().absolute() if options.pictures else _folder_of(source)
    return bank


def _folder_of(source: Any) -> Path | None:
    """None for a frame, and for a battery whose files are in several folders."""
    if isinstance(source, Mapping):
        folders = set(map(_folder_of, source.values()))
        return folders.pop() if len(folders) == 1 else None
    if isinstance(source, str | os.PathLike):
        return split_worksheet(source)[0].expanduser().absolute().parent
    return source.picture_folder if isinstance(source, Bank) else None


def _origin(source: Source, options: BankOptions) -> dict[str, Any] | None:
    """The arguments that read the bank again, if all of it came from files."""
    given = {name: value for name, value in {"file": source, **vars(options)}.items() if value is not None}
    paths = {name: given.pop(name) for name in PATH_KEYS if name in given}
    if not all(isinstance(path, str | os.PathLike) for each in paths.values() for path in files_in(each)):
        return None
    settings = {name: value for name, value in given.items() if value not in ({}, [])}
    return with_paths(paths, lambda path: Path(path).expanduser().absolute()) | settings


def demo_bank(name: str = "tiredness") -> Bank:
    """A bundled bank, whose parameters are made up.

    Args:
        name: `tiredness` for 40 questions on one trait, or `traits` for 14 each on mood, worry and tension.
    """
    return read_bank(DEMO_DESIGN.with_name(f"made_up_{choice('The bundled bank', name, DEMO_BANKS)}.csv"))


@dataclass(frozen=True, kw_only=True)
class _BothOptions(ResponseOptions):
    """A misfit may be the bank's fault, so its advice can name these settings of the bank too."""

    D: float | None = None
    form: str | None = None
    model: str | None = None


@working("reading the answers")
@listing(ResponseOptions)
def read_responses(source: Source | Responses, bank: Bank, *, about: Sequence[str] = (), **settings: Any) -> Responses:
    """Read recorded answers, and check them against the bank. `compare` and `score` take the same arguments.

    Args:
        source: A path or frame, wide or long; or an array of categories with a column per item, NaN where unanswered.
        bank: The bank that was answered. Its `key` and `reverse` columns apply to files and frames.
        about: The headings of further columns to keep, such as a group.
        **settings: How to read them.
    """
    if isinstance(source, Responses):
        if source.categories.shape[1] != len(bank):
            raise DesignError(f"{source.name} was read for another bank.")
        return source
    options = made(ResponseOptions, "read_responses", settings, "argument")
    instrument = Instrument.of(checked_bank(bank))

    def read(tried: _BothOptions) -> Responses:
        responses = responses_of(raw_answers(source, instrument, tried, one_or_many(about)), instrument, tried)
        if options.check_fit:
            changes = {name: value for name in reading_check.BANK_SETTINGS if (value := getattr(tried, name))}
            arguments = (bank.origin or {}) | changes
            reading_check.check_fit(read_bank(arguments.pop("file"), **arguments) if changes else bank, responses)
        return responses

    return advised(read, _BothOptions(**vars(options)), lambda each: first_person(each, instrument), in_full=True)


def checked_bank(bank: object) -> Bank:
    if not isinstance(bank, Bank):
        raise DesignError(f"Expected a bank from read_bank, not {type(bank).__name__}.")
    return bank
