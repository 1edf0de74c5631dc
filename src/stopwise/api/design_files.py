"""Design files, and the self-contained form in which a database keeps a design."""

import dataclasses
import json
import re
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import numpy as np
import polars as pl
from pydantic import BaseModel, ConfigDict, Field, ValidationError

from stopwise._checks import suggestion
from stopwise.api.reading import PATH_KEYS as PATH_KEYS
from stopwise.api.reading import read_bank
from stopwise.api.settings import Delivery, Settings
from stopwise.errors import DesignError, FileError, StopwiseError, UnsettledError, listed
from stopwise.files.advice import added
from stopwise.files.options_and_keys import EVERY_BAR
from stopwise.files.toml import load_toml
from stopwise.files.wording import settled_attributes, wording_of
from stopwise.files.writing import PathLike
from stopwise.irt.bank import Bank
from stopwise.rules import parse
from stopwise.spelling import spelled, spelling
from stopwise.study.fitting import Admission
from stopwise.study.population import Values

if TYPE_CHECKING:
    from stopwise.api.design import Design

FORMAT = 1
Parts = tuple[Bank, dict[str, Any], pl.DataFrame | None, tuple[str, Admission | None] | None, bool]


class Section(BaseModel):
    model_config = ConfigDict(extra="forbid", strict=True)


class BankSection(Section):
    file: str
    model: str | None = None
    D: float | None = None
    attributes: str | None = None
    passages: str | None = None
    columns: dict[str, str | int] | None = None
    where: dict[str, Any] | None = None
    form: str | None = None
    padding: str | None = None
    steps: str | None = None
    keys: str | None = None
    bars: str | None = None
    ignore: list[str] | None = None

    def read(self, folder: Path) -> Bank:
        given = self.model_dump(exclude_none=True)
        given |= {name: folder / Path(given[name]).expanduser() for name in PATH_KEYS if name in given}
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


class _Report(Section):
    mean: float
    sd: float


class _Delivery(Section):
    title: str | None = None
    instructions: str | None = None
    skip: str | None = None
    time_limit: float | None = None
    show_score: bool | None = None
    kind: str | None = None
    return_url: str | None = None
    fhir: bool | None = None
    language: str | None = None
    labels: dict[str, str] | None = None


class _Fit(Section):
    fingerprint: str
    admission: dict[str, Annotated[float, Field(gt=0, le=1)]]


class _Document(Section):
    format: int
    name: str | None = None
    bank: BankSection
    test: dict[str, Any] = Field(default_factory=dict)
    report: _Report | None = None
    delivery: _Delivery = Field(default_factory=_Delivery)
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
    known = [field.name for field in dataclasses.fields(Settings) if field.name not in ("name", "scale", "delivery")]
    if unknown := [
        f"{path.name}: test.{name} is not a setting.{suggestion(name, known)}" for name in test if name not in known
    ]:
        raise FileError(listed(unknown))
    return test | ({"blueprint": (path.parent / str(test["blueprint"])).absolute()} if "blueprint" in test else {})


def load(source: PathLike) -> Parts:
    path = Path(source).expanduser()
    document: _Document = read_toml(path, _Document)
    bank = document.bank.read(path.parent)
    name = document.name or re.sub(r"[^A-Za-z0-9_.-]+", "-", path.stem).strip("_.-")[:64] or None
    return _parts(bank, document, test_settings(document.test, path) | {"name": name}, None, stored=False)


def _parts(
    bank: Bank, document: _Document, settings: dict[str, Any], constraints: pl.DataFrame | None, stored: bool
) -> Parts:
    settings = settings | {
        "scale": document.report and (document.report.mean, document.report.sd),
        "delivery": Delivery(**document.delivery.model_dump(exclude_none=True)),
    }
    if (fit := document.exposure_fit) is None:
        return bank, settings, constraints, None, stored
    admission = None
    if set(fit.admission) <= set(bank.ids):
        admission = tuple(zip(bank.indexes(fit.admission).tolist(), fit.admission.values(), strict=True))
    return bank, settings, constraints, (fit.fingerprint, admission), stored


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


def document_of(design: "Design", fitted: bool = True) -> dict[str, Any]:
    """Everything but where the bank and the blueprint are."""
    settings = design.settings
    population = design.population
    as_text = dataclasses.replace(
        settings,
        stop=None if design.stop is None else str(design.stop),
        population=population.values if isinstance(population, Values) and not population.text else str(population),
    )
    if design.stop is not None:
        try:
            parse(str(design.stop))
        except StopwiseError:
            raise DesignError(
                f"The rule {design.stop} cannot be written as text. Give it a name with stopwise.rules.register."
            ) from None
    test = {"estimator": settings.estimator} | {
        name: value
        for name, value in _changed(as_text, Settings()).items()
        if name not in ("name", "scale", "delivery")
    }
    document: dict[str, Any] = {"format": FORMAT, "name": settings.name, "bank": {"file": ""}, "test": test}
    if settings.scale is not None:
        document["report"] = dict(zip(("mean", "sd"), plain(settings.scale), strict=True))
    if delivery := _changed(settings.delivery, Delivery()):
        document["delivery"] = delivery
    if fitted and (fit := design.own_fit):
        fingerprint, admission = fit
        document["exposure_fit"] = {
            "fingerprint": fingerprint,
            "admission": {design.bank.ids[item]: chance for item, chance in admission},
        }
    return document


def snapshot(design: "Design", fitted: bool = True) -> str:
    """The design with its bank and blueprint inside, as JSON."""
    bank = design.bank
    # Without the mark, every bar in a snapshot separates options, and a key is a text before it is a letter.
    has_bars = any("|" in option for item in bank.wording.values() for option in item.options)
    section = {"file": bank.name, "bars": "separators"} if has_bars else {"file": bank.name}
    frames = {
        "parameters": bank.parameters,
        "attributes": settled_attributes(bank, "text", section.get("bars", EVERY_BAR)),
        "passages": bank.passages,
        "constraints": design.planner.constraints,
    }
    tables = {name: frame.to_dict(as_series=False) for name, frame in frames.items() if frame is not None}
    return json.dumps({"design": document_of(design, fitted) | {"bank": section}, **tables}, separators=(",", ":"))


def from_snapshot(text: str) -> Parts:
    content = json.loads(text)
    document = _Document.model_validate(content.pop("design"))
    frames = {
        name: pl.DataFrame(columns).cast({pl.Null: pl.Float64 if name == "parameters" else pl.String})
        for name, columns in content.items()
    }
    bank = Bank(
        frames["parameters"], attributes=frames["attributes"], passages=frames.get("passages"), name=document.bank.file
    )
    bank.wording = wording_of(bank, "text", document.bank.bars or EVERY_BAR)
    return _parts(bank, document, document.test | {"name": document.name}, frames.get("constraints"), stored=True)
