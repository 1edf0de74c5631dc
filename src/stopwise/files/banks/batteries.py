"""A battery: a bank of one trait for each name, joined into one."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np
import polars as pl

from stopwise.errors import BankError, UnsettledError
from stopwise.files.banks.attributes import stacked
from stopwise.files.banks.correlations import check_count, read_matrix
from stopwise.files.banks.headings import role_of
from stopwise.files.banks.loading import load_bank
from stopwise.files.banks.trait_structure import structure
from stopwise.files.banks.wording import with_reverse_as_words
from stopwise.files.options import BankOptions
from stopwise.files.tables.sheets import Source
from stopwise.irt.bank import Bank
from stopwise.spelling import spelled


def load_battery(sources: Mapping[str, Source | Bank], options: BankOptions) -> Bank:
    """The options apply to every file. One that needs its own is given as a bank."""
    if not sources or not all(isinstance(name, str) for name in sources):
        raise BankError("A battery needs a name and a file for each trait, such as depression and dep.csv.")
    if options.traits is not None:
        raise BankError(f"A battery's traits are named with their files. Drop {spelled('traits')}.")
    check_count(len(sources), "The battery")
    of_each = replace(options, correlations=None)
    banks = {name: _part(name, source, of_each) for name, source in sources.items()}
    _check_constant(sources, of_each)
    _check_ids(banks)
    parts = list(banks.values())
    directions = np.repeat(np.eye(len(parts)), list(map(len, parts)), axis=0)
    matrix = None if options.correlations is None else read_matrix(options.correlations)
    order = [id for part in parts for id in part.file_order]
    passages = [part.passages for part in parts if part.passages is not None]
    wording = {id: item for part in parts for id, item in part.wording.items()}
    battery = Bank(
        pl.concat([part.parameters for part in parts], how="diagonal"),
        attributes=with_reverse_as_words(_attributes(parts, order), wording),
        passages=pl.concat(passages, how="diagonal").unique(maintain_order=True) if passages else None,
        name=" + ".join(part.name for part in parts),
        layout="; ".join(dict.fromkeys(part.layout for part in parts)),
        file_order=order,
        structure=structure("The battery", list(banks), directions, matrix),
    )
    battery.wording = wording
    battery.notes = [f"{name}: {note}" for name, part in banks.items() for note in part.notes]
    battery.set_aside = [(row, id, f"{why} ({part.name})") for part in parts for row, id, why in part.set_aside]
    battery.unused_columns = list(dict.fromkeys(column for part in parts for column in part.unused_columns))
    battery.ignored = list(dict.fromkeys(heading for part in parts for heading in part.ignored))
    return battery


def _part(name: str, source: Source | Bank, options: BankOptions) -> Bank:
    if isinstance(source, Mapping | list | tuple | np.ndarray):
        raise BankError(
            "A dictionary is read as a battery, with a file, a frame or a bank for each trait, but "
            f"{name!r} has a {type(source).__name__}. If these are columns, make a data frame of them."
        )
    bank = source if isinstance(source, Bank) else load_bank(source, options)
    if bank.structure:
        raise BankError(
            f"{bank.name}, given for {name}, has several traits itself. A battery takes one from each file."
        )
    return bank


def _check_constant(sources: Mapping[str, Source | Bank], options: BankOptions) -> None:
    """A D that answers one file's question must not overrule the layout of another."""
    if options.D is None:
        return
    asking, overruled = [], []
    for name, source in sources.items():
        if isinstance(source, Bank):
            continue
        try:
            own = load_bank(source, replace(options, D=None)).parameters["D"][0]
        except UnsettledError:
            asking.append(name)
        else:
            overruled += [f"{name} has D = {own:g}"] if abs(own - options.D) > 0.005 else []
    if asking and overruled:
        raise BankError(
            f"{spelled(D=options.D)} would apply to every file, but that of {overruled[0]} by its layout. Add a "
            f"column D to the file of {' and of '.join(asking)} instead."
        )


def _check_ids(banks: Mapping[str, Bank]) -> None:
    owners: dict[str, str] = {}
    for name, bank in banks.items():
        for id in bank.attributes["id"]:
            if owners.setdefault(id, name) != name:
                raise BankError(
                    f"Both {owners[id]} and {name} have an item {id!r}. Give each file an id column, with ids that "
                    "no other file has, so that answers can be told apart."
                )


def _attributes(parts: list[Bank], order: list[str]) -> pl.DataFrame:
    """The calibrated items' rows first. Each file counts positions in its own way, so they are counted afresh."""
    table, uncalibrated = stacked(part.attributes for part in parts), [id for part in parts for id in part.uncalibrated]
    places = pl.col("id").replace_strict({id: str(place) for place, id in enumerate(order, start=1)})
    table = table.with_columns(places.alias(name) for name in table.columns if role_of(name) == "position")
    return table.sort(pl.col("id").is_in(uncalibrated), maintain_order=True)
