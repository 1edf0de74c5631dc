"""Reading an item bank."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field

import numpy as np
import polars as pl

from stopwise._checks import choice, number
from stopwise._kernels import Floats
from stopwise.errors import BankError, UnsettledError, listed
from stopwise.files import headings, wording
from stopwise.files.layouts import LAYOUTS
from stopwise.files.layouts.base import Found
from stopwise.files.parameters import FORMS, Parameters
from stopwise.files.sheets import ROW, Sheet, Source, as_number, open_sheet, without_blanks
from stopwise.irt.bank import Bank
from stopwise.irt.models import MODELS
from stopwise.irt.models.base import Problem

MOST_ITEMS = 200_000
_LARGEST_SLOPE, _LARGEST_VALUE = 1_000, 1e9
_PASSAGE_HEADINGS = ("stid", "passage", "passageid", "stimulus", "testlet", "id")


@dataclass(frozen=True)
class BankOptions:
    """What the user says about a bank's file. `read_bank` describes each."""

    model: str | None = None
    D: float | None = None
    attributes: Source | None = None
    passages: Source | None = None
    columns: Mapping[str, str] = field(default_factory=dict)
    where: Mapping[str, object] = field(default_factory=dict)
    form: str | None = None
    padding: str | None = None


def load_bank(source: Source, options: BankOptions) -> Bank:
    """Read a bank, or say everything that is wrong with it."""
    found = _find_table(open_sheet(source, "bank"), options)
    name, header = found.table.name, found.table.header
    cells = _chosen_rows(found, options.where)
    roles = headings.roles_of(
        header,
        {
            role: heading
            for role, heading in options.columns.items()
            if role not in wording.WORDING or not options.attributes
        },
        name,
    )
    cells = _with_ids(cells, roles, header, name, bool(options.where))
    numeric = {role: str(index) for role, index in roles.items() if role not in headings.TEXT_ROLES}
    cells = cells.with_columns(without_blanks(pl.col(*numeric.values())))
    calibrated = pl.any_horizontal(
        pl.col(column for role, column in numeric.items() if role not in ("D", "categories")).is_not_null()
    )
    items, aside = cells.filter(calibrated), cells.filter(~calibrated)
    if not items.height:
        raise BankError(f"{name} has no items.")

    _check_nothing_overlooked(items, header, roles, options, name)

    problems: list[Problem] = []
    numbers = {role: _numbers(items, column, header[int(column)], problems) for role, column in numeric.items()}
    models = _stated_models(items, roles, options.model, problems)
    _notice_scale_column(numbers)
    unreadable = np.any([rows for rows, _ in problems], axis=0)
    implied = {headings.meaning(header[index])[1] for index in roles.values()} - {None}
    reader = Parameters(
        name, header, numbers, models,
        implied_model=_model(options.model) or (implied.pop() if len(implied) == 1 else None),
        form=options.form and choice("form", options.form, FORMS),
        padding=options.padding and choice("padding", options.padding, ("zero", "blank")),
    )  # fmt: skip
    try:
        plain = reader.plain()
        problems += [(rows & ~unreadable, say) for rows, say in [*reader.problems, *_model_problems(plain)]]
    finally:
        _refuse(problems, items, name)
    _check_model_applies(options.model, plain, name)
    scale = _scale(options.D, numbers.get("D"), found.scale or reader.scale, name)
    plain = plain.select(
        items["id"], "model", pl.Series("D", np.broadcast_to(scale, items.height)), pl.exclude("model")
    )

    others = [
        str(index) for index in range(len(header)) if index != roles.get("id") and str(index) not in numeric.values()
    ]
    own = pl.concat([items, aside]).select("id", *others)
    own.columns = wording.distinct_names(["id", *(header[int(column)] for column in others)])
    attributes = own if options.attributes is None else wording.with_attributes(own, options.attributes, items.height)
    attributes = wording.tidied(attributes, _wording_columns(attributes.columns, options.columns, name))
    used = ", ".join(header[index] for index in sorted(map(int, numeric.values())))
    bank = Bank(
        plain,
        attributes=attributes,
        passages=None
        if options.passages is None
        else wording.read_attribute_table(options.passages, "passages", _PASSAGE_HEADINGS)[1],
        name=name,
        layout="; ".join([found.layout or f"from the columns {used}", *reader.notes]),
        file_order=_file_order(cells, roles),
    )
    bank.wording = wording.wording_of(attributes, bank.categories.tolist(), name)
    return bank


def _find_table(sheet: Sheet, options: BankOptions) -> Found:
    for layout in LAYOUTS:
        if found := layout(sheet):
            return found
    mapped = {headings.squeezed(str(heading)) for heading in options.columns.values() if not str(heading).isdecimal()}
    header_row = sheet.find_header(
        lambda row: headings.parameter_count(row) + len(mapped & set(map(headings.squeezed, row)))
    )
    if header_row is not None:
        return Found(sheet.under(header_row))
    if not options.columns:
        raise BankError(
            f"{sheet.name} has no header that names item parameters, such as a, b, c or a, b1, b2. Add one, or say "
            "where they are with --column a=HEADING --column b=HEADING (a position such as 2 also serves)."
        )
    width = max(map(len, sheet.head))
    first = sheet.find_header(lambda row: sum(cell[-1:].isdecimal() for cell in row) >= len(options.columns)) or 0
    return Found(sheet.without_header(first, [f"column {position}" for position in range(1, width + 1)]))


def _chosen_rows(found: Found, where: Mapping[str, object]) -> pl.DataFrame:
    name, cells = found.table.name, found.table.cells()
    for heading, wanted in where.items():
        column = without_blanks(pl.col(str(headings.find(found.table.header, heading, name)))).fill_null("")
        values = wanted if isinstance(wanted, Iterable) and not isinstance(wanted, str) else [wanted]
        kept = cells.filter(
            column.str.to_lowercase().is_in(["" if value is None else str(value).strip().lower() for value in values])
        )
        if not kept.height:
            seen = cells.select(column.unique(maintain_order=True)).to_series()[:12]
            raise BankError(f"{name} has no row where {heading} is {wanted}. It has {', '.join(seen)}.")
        cells = kept
    if cells.height > MOST_ITEMS:
        raise BankError(f"{name} has {cells.height:,} rows; the limit is {MOST_ITEMS:,} items.")
    return cells


def _with_ids(cells: pl.DataFrame, roles: dict[str, int], header: list[str], name: str, filtered: bool) -> pl.DataFrame:
    """The rows with a column `id`, each item once."""
    if "id" in roles and cells[str(roles["id"])].null_count() == cells.height:
        del roles["id"]
    if "id" not in roles:
        for index in (index for index in (0, len(header) - 1) if index not in roles.values()):
            column = cells[str(index)]
            if column.n_unique() == cells.height > 1 and column.str.contains(r"^\S*\p{L}\S*$").all(ignore_nulls=False):
                roles.setdefault("id", index)
    parameters = [str(index) for role, index in roles.items() if role not in headings.TEXT_ROLES]
    if not {"b", "d", "intercept", "b1", "d1", "c1", "intercept1"} & roles.keys():
        raise BankError(
            f"{name} has no column of difficulties, thresholds or intercepts; its columns are {', '.join(header)}. "
            "Name it b, or pass --column b=HEADING."
        )
    if "id" not in roles:
        return cells.with_columns(id=pl.int_range(1, pl.len() + 1).cast(pl.String))
    cells = cells.with_columns(id=pl.col(str(roles["id"])))
    if filtered:
        cells = cells.unique(["id", *parameters], keep="first", maintain_order=True)
    first_rows = cells.select(pl.col(ROW).first().over("id")).to_series().to_numpy()
    blank = cells["id"].is_null().to_numpy()
    repeated = (first_rows != cells[ROW].to_numpy()) & ~blank
    advice = (
        "If the file holds several scales or forms, keep one with --where COLUMN=VALUE."
        if not filtered
        else "Its parameters differ."
    )
    _refuse(
        [
            (blank, lambda _: "the id is blank."),
            (repeated, lambda row: f"row {first_rows[row]} has this id too. {advice}"),
        ],
        cells,
        name,
        most=3,
    )
    return cells


def _check_nothing_overlooked(
    items: pl.DataFrame, header: list[str], roles: dict[str, int], options: BankOptions, name: str
) -> None:
    """A missing slope means 1 and a missing asymptote 0, so either under an unknown heading would pass unnoticed."""
    rasch = headings.squeezed(str(options.model)) in ("rasch", "1pl", "pcm", "rsm")
    for role, what, low, high in (("a", "slope", 0.01, 10), ("c", "lower asymptote", 0, 0.99)):
        if {role, f"{role}1"} & {*roles, *options.columns} or rasch:
            continue
        for index, heading in enumerate(header):
            if index not in roles.values() and headings.could_hold(role, heading):
                values = items.select(as_number(pl.col(str(index)))).to_series().drop_nulls()
                if (values % 1 != 0).any() and values.is_between(low, high).all():
                    raise BankError(
                        f"{name} names no {what}, but the column {heading} could be one. Pass --column "
                        f"{role}={heading} if it is, or --column {role}= if the items have none."
                    )


def _numbers(items: pl.DataFrame, column: str, heading: str, problems: list[Problem]) -> Floats:
    text = items[column]
    values = items.select(as_number(pl.col(column))).to_series().to_numpy().copy()
    codes = np.isin(np.abs(values), (99, 999, 9999))
    problems.append(
        (
            np.isnan(values) & text.is_not_null().to_numpy(),
            lambda row: f"{heading} must be a number, not {text[row]!r}.",
        )
    )
    problems.append(
        (codes, lambda row: f"{heading} = {text[row]} looks like a code for a missing value. Leave the cell blank.")
    )
    problems.append(
        (np.abs(values) > _LARGEST_VALUE, lambda row: f"{heading} = {text[row]} is too large to be a parameter.")
    )
    values[np.abs(values) > _LARGEST_VALUE] = np.nan
    return values


def _model(name: str | None) -> str | None:
    if name is None:
        return None
    return headings.MODEL_NAMES.get(headings.squeezed(str(name))) or choice("model", name, MODELS)


def _stated_models(
    items: pl.DataFrame, roles: dict[str, int], asked: str | None, problems: list[Problem]
) -> np.ndarray[tuple[int], np.dtype[np.str_]]:
    if "model" not in roles:
        return np.full(items.height, "", dtype="U24")
    text = items[str(roles["model"])].fill_null("")
    known = {
        name: headings.MODEL_NAMES.get(headings.squeezed(name), name if name in MODELS else "")
        for name in text.unique()
    }
    models = text.replace_strict(known).to_numpy().astype("U24")
    problems.append(
        (
            (models == "") & (text != "").to_numpy(),
            lambda row: f"the model {text[row]!r} is none of {', '.join(MODELS)}.",
        )
    )
    if _model(asked) not in (None, "logistic"):
        differs = ~np.isin(models, ["", "logistic", _model(asked)])
        problems.append(
            (differs, lambda row: f"the file says {text[row]}, but --model says {asked}. Drop one of them.")
        )
    return models


def _notice_scale_column(numbers: dict[str, Floats]) -> None:
    """Where letter case is lost, `d` is the scaling constant if it can be nothing else."""
    d = numbers.get("d")
    if d is not None and "D" not in numbers and {"b", "b1"} & numbers.keys():
        if np.isin(d, (1.7, 1.701, 1.702)).all() or ((d == 1).all() and not {"b", "c"} & numbers.keys()):
            numbers["D"] = numbers.pop("d")


def _model_problems(plain: pl.DataFrame) -> list[Problem]:
    problems = []
    for name, model in MODELS.items():
        own = (plain["model"] == name).to_numpy()
        if own.any():
            problems += [(rows & own, say) for rows, say in model.problems(plain)]
    for column in (column for column in plain.columns if column[0] == "a"):
        steep = (plain[column].abs() > _LARGEST_SLOPE).fill_null(False).to_numpy()
        problems.append(
            (steep, lambda _: f"the slope is beyond the limit of {_LARGEST_SLOPE:,}. Is a decimal point missing?")
        )
    return problems


def _refuse(problems: list[Problem], items: pl.DataFrame, name: str, most: int = 25) -> None:
    found = sorted((int(row), order) for order, (rows, _) in enumerate(problems) for row in np.flatnonzero(rows)[:most])
    if found:
        places = {
            row: f"{name}, row {items[ROW][row]}" + (f" (item {items['id'][row]})" if items["id"][row] else "")
            for row, _ in found
        }
        lines = [f"{places[row]}: {problems[order][1](row)}" for row, order in found[:most]]
        raise BankError(listed(lines, sum(int(rows.sum()) for rows, _ in problems))) from None


def _check_model_applies(asked: str | None, plain: pl.DataFrame, name: str) -> None:
    model = _model(asked)
    # With two categories and no asymptote, every model is the 2PL.
    if (
        model is not None
        and model not in plain["model"]
        and ({"c", "d"} & set(plain.columns) or "b" not in plain.columns)
    ):
        raise BankError(
            f"{name}: --model says {asked}, but the columns describe {plain['model'][0]} items. Name thresholds b1, "
            "b2, ... and nominal parameters a1, c1, a2, c2, ..., or map them with --column b1=HEADING."
        )


def _scale(asked: float | None, column: Floats | None, fixed: float | None, name: str) -> Floats | float:
    if asked is not None:
        asked = number("D", asked, above=0, most=10)
    if column is not None and not np.isnan(column).all():
        stated = np.unique(column[np.isfinite(column)])
        if stated[0] <= 0 or stated[-1] > 10 or (len(stated) > 1 and np.isnan(column).any()):
            raise BankError(f"{name}: the column D must hold the scaling constant, such as 1 or 1.7, for every item.")
        if asked is not None and np.abs(stated - asked).max() > 0.005:
            raise BankError(f"{name} has D = {stated[-1]:g} in its column D, but --D says {asked:g}. Drop one of them.")
        return np.where(np.isnan(column), stated[0], column)
    scale = asked or fixed
    if scale is None:
        raise UnsettledError(
            f"{name} does not give the scaling constant D, and the wrong one misstates information by up to 2.9 times. "
            "Pass --D 1 if the slopes are in the logistic metric (mirt, flexMIRT, IRTPRO, catR's default, PROMIS), or "
            "--D 1.7 if they are in the normal metric (the default of BILOG-MG, NAEP).", "D", ("1", "1.7"),
        )  # fmt: skip
    return scale


def _wording_columns(columns: list[str], mapping: Mapping[str, str], name: str) -> dict[str, str]:
    by_meaning = {headings.meaning(column)[0]: column for column in reversed(columns[1:])}
    by_name = {column.casefold(): column for column in columns}
    return {
        role: columns[headings.find(columns, mapping[role], name)]
        if role in mapping
        else by_name.get(role, by_meaning[role])
        for role in wording.WORDING
        if role in mapping or role in by_meaning
    }


def _file_order(cells: pl.DataFrame, roles: dict[str, int]) -> list[str]:
    if "position" in roles:
        cells = cells.sort(as_number(pl.col(str(roles["position"]))), maintain_order=True)
    return cells["id"].to_list()
