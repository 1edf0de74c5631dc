"""Reading design files, and what a design looks like in one."""

import dataclasses
import json
import re
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple, cast

import numpy as np
import polars as pl
from pydantic import BaseModel, ValidationError, create_model

from stopwise._checks import suggestion
from stopwise.design.delivery import Delivery
from stopwise.design.exposure_fit import SavedFit
from stopwise.design.format_1 import upgraded
from stopwise.design.planner import checked_settings
from stopwise.design.settings import Settings
from stopwise.errors import DesignError, FileError, StopwiseError, listed
from stopwise.files.options import BankOptions, with_paths
from stopwise.files.reading import read_bank
from stopwise.files.toml import load_toml
from stopwise.irt.bank import Bank
from stopwise.rules.base import Rule
from stopwise.rules.text import parse
from stopwise.simulation.population import Values, as_population
from stopwise.spelling import spelling

FORMAT = 2
UNNAMED = "test"
_OWN_TABLES = ("name", "scale", "delivery")


class Parts(NamedTuple):
    """The arguments of `Design.assemble`."""

    bank: Bank
    settings: Settings
    saved: SavedFit | None
    constraints: pl.DataFrame | None
    stored: bool = False


class Strict(BaseModel, extra="forbid", strict=True):
    """A table of a design or study file."""


def table_of(model: Any, **fields: Any) -> Any:
    """A design file's table of a dataclass's settings, after any required `fields`. A path or a frame is a path."""
    for field in dataclasses.fields(model):
        fields[field.name] = (cast(Any, str if field.type is Any else field.type) | None, None)
    return create_model(model.__name__, __base__=Strict, **fields)


BankTable: Any = table_of(BankOptions, file=str | dict[str, str])
DeliveryTable: Any = table_of(Delivery)


def bank_of(table: Any, folder: Path, format: int = FORMAT) -> Bank:
    """A bank of a study file."""
    return parts_of(DesignFile(format=format, bank=table), partial(_read_bank, folder), {}).bank


def _read_bank(folder: Path, **options: Any) -> Bank:
    given = with_paths(options, lambda path: folder / Path(path).expanduser())
    with spelling(_under_bank):
        return read_bank(given.pop("file"), **given)


def _under_bank(settings: dict[str, Any]) -> str:
    """Settings as a design file spells them."""
    lines = [name if value is ... else f"{name} = {_in_toml(value)}" for name, value in settings.items()]
    return f"{' and '.join(lines)} under [bank]"


def _in_toml(value: Any) -> str:
    if isinstance(value, dict):
        return "{ " + ", ".join(f"{_in_toml(key)} = {_in_toml(each)}" for key, each in value.items()) + " }"
    return json.dumps(value, ensure_ascii=False)


class ReportTable(Strict):
    mean: float
    sd: float


class DesignFile(Strict):
    format: int
    name: str | None = None
    bank: BankTable
    test: dict[str, Any] = {}
    report: ReportTable | None = None
    delivery: DeliveryTable = DeliveryTable()
    exposure_fit: SavedFit | None = None


def read_toml(path: Path, schema: type[Any]) -> Any:
    """A file's content, checked against a schema, with every fault reported at once."""
    content = load_toml(path)
    if (format := content.get("format")) not in (1, FORMAT):
        newer = isinstance(format, int) and format > FORMAT
        problem = "is in a newer format. Upgrade Stopwise" if newer else f"must begin with format = {FORMAT}"
        raise FileError(f"{path.name} {problem}.")
    try:
        return schema.model_validate(content)
    except ValidationError as error:
        raise FileError(listed([f"{path.name}: {_fault(each)}." for each in error.errors()])) from None


def _fault(error: Any) -> str:
    plain = {"extra_forbidden": "is not a setting", "missing": "is missing"}.get(error["type"])
    return f"{'.'.join(map(str, error['loc']))} {plain or error['msg'].removeprefix('Input ').lower()}"


def test_settings(test: dict[str, Any], path: Path) -> dict[str, Any]:
    """The `[test]` table as keyword arguments of `Design`."""
    known = [name for name in vars(Settings()) if name not in _OWN_TABLES]
    if unknown := [
        f"{path.name}: test.{name} is not a setting.{suggestion(name, known)}" for name in test if name not in known
    ]:
        raise FileError(listed(unknown))
    return test | ({"blueprint": (path.parent / str(test["blueprint"])).absolute()} if "blueprint" in test else {})


def name_of(path: Path) -> str:
    """For a design that states none."""
    return re.sub(r"[^A-Za-z0-9_.-]+", "-", path.stem).strip("_.-")[:64] or UNNAMED


def load(path: Path) -> Parts:
    document: DesignFile = read_toml(path, DesignFile)
    document.name = document.name or name_of(path)
    return parts_of(document, partial(_read_bank, path.parent), test_settings(document.test, path))


def parts_of(
    document: DesignFile,
    read: Callable[..., Bank],
    test: dict[str, Any],
    constraints: pl.DataFrame | None = None,
    stored: bool = False,
) -> Parts:
    """`read` gives the bank from the options under `[bank]`."""
    scale = document.report and (document.report.mean, document.report.sd)
    delivery = Delivery(**document.delivery.model_dump(exclude_none=True))
    settings = checked_settings(test | {"name": document.name, "scale": scale, "delivery": delivery})
    options, fit = document.bank.model_dump(exclude_none=True), document.exposure_fit
    if document.format == 1:
        return Parts(*upgraded(read, options, settings, fit, stored), constraints, stored)
    return Parts(read(**options), settings, fit, constraints, stored)


def plain(value: Any) -> Any:
    """Lists, dictionaries and numbers that TOML and JSON can hold."""
    if isinstance(value, np.ndarray | np.generic):
        return value.tolist()
    if isinstance(value, dict):
        return {str(key): plain(each) for key, each in value.items()}
    if isinstance(value, list | tuple | set | range | pl.Series):
        return [plain("" if each is None else each) for each in value]
    return value


def _changed(values: dict[str, Any], defaults: Any) -> dict[str, Any]:
    usual = plain(vars(defaults))
    return {name: each for name, each in plain(values).items() if each is not None and each != usual[name]}


def document_of(parts: Parts, default_name: str = UNNAMED) -> dict[str, Any]:
    """Everything but where the bank and the blueprint are."""
    settings = parts.settings
    population = as_population(settings.population)
    as_text = vars(settings) | dict.fromkeys((*_OWN_TABLES, "blueprint"))
    as_text["stop"] = None if settings.rule is None else _as_text(settings.rule)
    as_text["population"] = (
        population.values if isinstance(population, Values) and not population.text else str(population)
    )
    tables = {
        "format": FORMAT,
        "name": settings.name or default_name,
        "bank": {"file": ""},
        "test": {"estimator": settings.estimator} | _changed(as_text, Settings()),
        "report": settings.scale and {"mean": settings.scale[0], "sd": settings.scale[1]},
        "delivery": _changed(vars(settings.delivery), Delivery()),
        "exposure_fit": parts.saved and parts.saved.model_dump(),
    }
    return {name: table for name, table in tables.items() if table}


def _as_text(rule: Rule) -> str:
    try:
        parse(str(rule))
    except StopwiseError:
        raise DesignError(
            f"The rule {rule} cannot be written as text. Give it a name with stopwise.rules.register."
        ) from None
    return str(rule)
