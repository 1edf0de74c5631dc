"""Reading design files, and what a design looks like in one."""

import dataclasses
import hashlib
import json
import re
from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any, NamedTuple, cast

import numpy as np
import polars as pl
from pydantic import BaseModel, ConfigDict, Field, ValidationError, create_model

from stopwise._checks import suggestion
from stopwise._settings import made
from stopwise.design.delivery import Delivery
from stopwise.design.left_out import bank_in_use
from stopwise.design.lengths import counts_as, is_mixed
from stopwise.design.settings import Settings
from stopwise.errors import DesignError, FileError, StopwiseError, UnsettledError, listed
from stopwise.files.advice import added
from stopwise.files.options import BankOptions, with_paths
from stopwise.files.output.writing import PathLike
from stopwise.files.reading import read_bank
from stopwise.files.toml import load_toml
from stopwise.irt.bank import Bank
from stopwise.rules.base import Rule
from stopwise.rules.text import as_rule, parse
from stopwise.simulation.exposure.fitting import Admission
from stopwise.simulation.population import Values, as_population
from stopwise.spelling import spelled, spelling

FORMAT = 1
_OWN_TABLES = ("name", "scale", "delivery")
_MIXED_EXAM = (
    "CHECK: This design file gives a bank with some partial-credit items the short default lengths of a questionnaire. "
    'For those of an exam, set mixed_bank = "exam" under [test]'
)


class Parts(NamedTuple):
    """The arguments of `Design.assemble`."""

    bank: Bank
    settings: dict[str, Any]
    constraints: pl.DataFrame | None
    saved: tuple[str, Admission | None] | None
    stored: bool = False


class Strict(BaseModel):
    model_config = ConfigDict(extra="forbid", strict=True)


def table_of(model: Any, **required: Any) -> Any:
    """The table of a design file that holds a dataclass's settings. There, a path or a frame is a path."""
    fields: dict[str, Any] = {name: (kind, ...) for name, kind in required.items()}
    for field in dataclasses.fields(model):
        fields[field.name] = (cast(Any, str if field.type is Any else field.type) | None, None)
    return create_model(model.__name__, __base__=Strict, **fields)


BankTable: Any = table_of(BankOptions, file=str | dict[str, str])
DeliveryTable: Any = table_of(Delivery)


def bank_of(table: Any, folder: Path) -> Bank:
    given = with_paths(table.model_dump(exclude_none=True), lambda path: folder / Path(path).expanduser())
    file = given.pop("file")
    assumed: list[str] = []
    with spelling(_under_bank):
        while True:
            try:
                bank = read_bank(file, **given)
            except UnsettledError as question:
                # A design file keeps its meaning: tests that are under way depend on it.
                answer = question.in_design_files or {}
                answered = given | {name: added(given.get(name), value) for name, value in answer.items()}
                note = f"CHECK: {str(question).splitlines()[0]} Read as with {spelled(**answer)}"
                if not answer or note in assumed:
                    raise
                given, assumed = answered, [*assumed, note]
            else:
                bank.notes = [*assumed, *bank.notes]
                return bank


def _under_bank(settings: dict[str, Any]) -> str:
    """Settings as a design file spells them."""
    lines = [name if value is ... else f"{name} = {_in_toml(value)}" for name, value in settings.items()]
    return f"{' and '.join(lines)} under [bank]"


def _in_toml(value: Any) -> str:
    if isinstance(value, dict):
        return "{ " + ", ".join(f"{_in_toml(key)} = {_in_toml(each)}" for key, each in value.items()) + " }"
    return json.dumps(value, ensure_ascii=False)


class _Report(Strict):
    mean: float
    sd: float


class _Fit(Strict):
    fingerprint: str
    checksum: str | None = None  # Files of 0.1.0 have none.
    admission: dict[str, Annotated[float, Field(gt=0, le=1)]]


class DesignFile(Strict):
    format: int
    name: str | None = None
    bank: BankTable
    test: dict[str, Any] = Field(default_factory=dict)
    report: _Report | None = None
    delivery: DeliveryTable = Field(default_factory=DeliveryTable)
    exposure_fit: _Fit | None = None


def read_toml(path: Path, schema: type[Any]) -> Any:
    """A file's content, checked against a schema, with every fault reported at once."""
    content = load_toml(path)
    if content.get("format") != FORMAT:
        newer = isinstance(content.get("format"), int) and content["format"] > FORMAT
        raise FileError(
            f"{path.name} is in a newer format. Upgrade Stopwise."
            if newer
            else f"{path.name} must begin with format = {FORMAT}."
        )
    try:
        return schema.model_validate(content)
    except ValidationError as error:
        raise FileError(listed([f"{path.name}: {_fault(each)}." for each in error.errors()])) from None


def _fault(error: Any) -> str:
    plain = {"extra_forbidden": "is not a setting", "missing": "is missing"}.get(error["type"])
    return f"{'.'.join(map(str, error['loc']))} {plain or error['msg'].removeprefix('Input ').lower()}"


def test_settings(test: dict[str, Any], path: Path) -> dict[str, Any]:
    """The `[test]` table as keyword arguments of `Design`."""
    known = [field.name for field in dataclasses.fields(Settings) if field.name not in _OWN_TABLES]
    if unknown := [
        f"{path.name}: test.{name} is not a setting.{suggestion(name, known)}" for name in test if name not in known
    ]:
        raise FileError(listed(unknown))
    return test | ({"blueprint": (path.parent / str(test["blueprint"])).absolute()} if "blueprint" in test else {})


def load(source: PathLike) -> Parts:
    path = Path(source).expanduser()
    document: DesignFile = read_toml(path, DesignFile)
    bank = bank_of(document.bank, path.parent)
    name = document.name or re.sub(r"[^A-Za-z0-9_.-]+", "-", path.stem).strip("_.-")[:64] or None
    return parts_of(bank, document, test_settings(document.test, path) | {"name": name}, None, stored=False)


def parts_of(
    bank: Bank, document: DesignFile, settings: dict[str, Any], constraints: pl.DataFrame | None, stored: bool
) -> Parts:
    settings = settings | {
        "scale": document.report and (document.report.mean, document.report.sd),
        "delivery": Delivery(**document.delivery.model_dump(exclude_none=True)),
    }
    if "mixed_bank" not in settings and _needs_a_kind(bank, settings):
        # Files and databases that do not say were studied, fitted and served so.
        settings["mixed_bank"] = "questionnaire"
        if not stored and counts_as(bank) == "exam":
            bank.notes = [_MIXED_EXAM, *bank.notes]
    if (fit := document.exposure_fit) is None:
        return Parts(bank, settings, constraints, None, stored)
    admission = None
    if "leave_out" in settings:
        bank = bank_in_use(bank, made(Settings, "Design", settings))  # The fit counts places in what is left.
    if set(fit.admission) <= set(bank.ids) and fit.checksum in (None, checksum_of(fit.admission)):
        admission = tuple(zip(bank.indexes(fit.admission).tolist(), fit.admission.values(), strict=True))
    return Parts(bank, settings, constraints, (fit.fingerprint, admission), stored)


def _needs_a_kind(bank: Bank, settings: dict[str, Any]) -> bool:
    """Whether any length of the test depends on `mixed_bank`."""
    stated = settings.get("items_per_trait" if bank.structure else "min_items")
    return is_mixed(bank) and (stated is None or isinstance(stated, Mapping))  # Limits by name may omit a trait.


def checksum_of(admission: dict[str, float]) -> str:
    """It shows whether the probabilities are still those that were fitted, without which the cap does not hold."""
    return hashlib.sha256(json.dumps(admission, sort_keys=True).encode()).hexdigest()[:16]


def plain(value: Any) -> Any:
    """Lists, dictionaries and numbers that TOML and JSON can hold."""
    if isinstance(value, np.ndarray | np.generic):
        return value.tolist()
    if isinstance(value, dict):
        return {str(key): plain(each) for key, each in value.items()}
    if isinstance(value, list | tuple | set | range | pl.Series):
        return [plain("" if each is None else each) for each in value]
    return value


def _changed(value: Any, defaults: Any) -> dict[str, Any]:
    given, usual = plain(vars(value)), plain(vars(defaults))
    return {
        name: each for name, each in given.items() if each is not None and name != "blueprint" and each != usual[name]
    }


def document_of(parts: Parts) -> dict[str, Any]:
    """Everything but where the bank and the blueprint are."""
    settings = made(Settings, "Design", parts.settings)
    population = as_population(settings.population)
    is_mixed_exam = _needs_a_kind(parts.bank, parts.settings) and counts_as(parts.bank, settings.mixed_bank) == "exam"
    as_text = dataclasses.replace(
        settings,
        mixed_bank="exam" if is_mixed_exam else None,
        stop=None if settings.stop is None else _as_text(as_rule(settings.stop)),
        population=population.values if isinstance(population, Values) and not population.text else str(population),
    )
    changed = {name: value for name, value in _changed(as_text, Settings()).items() if name not in _OWN_TABLES}
    test = {"estimator": settings.estimator} | changed
    document: dict[str, Any] = {"format": FORMAT, "name": settings.name, "bank": {"file": ""}, "test": test}
    if settings.scale is not None:
        document["report"] = dict(zip(("mean", "sd"), settings.scale, strict=True))
    if delivery := _changed(settings.delivery, Delivery()):
        document["delivery"] = delivery
    if parts.saved:
        fingerprint, admission = parts.saved
        chances = {parts.bank.ids[item]: chance for item, chance in admission or ()}
        document["exposure_fit"] = {"fingerprint": fingerprint, "admission": chances}
    return document


def _as_text(rule: Rule) -> str:
    try:
        parse(str(rule))
    except StopwiseError:
        raise DesignError(
            f"The rule {rule} cannot be written as text. Give it a name with stopwise.rules.register."
        ) from None
    return str(rule)
