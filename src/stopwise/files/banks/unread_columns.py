"""Columns that no parameter was read from. One that looks like a parameter stops the read with a question."""

import re
from collections.abc import Iterator, Mapping

import numpy as np
import polars as pl

from stopwise._kernels import Floats
from stopwise.errors import Suggestion, UnsettledError
from stopwise.files.banks import headings
from stopwise.files.banks.item_rows import ItemRows
from stopwise.files.banks.translations import evident_language
from stopwise.files.options import BankOptions
from stopwise.files.tables import headers
from stopwise.files.tables.cells import as_number, without_blanks

# Each pattern is searched for in a heading's words, in lower case with spaces between them.
_STATISTIC = re.compile(
    r"\b(se[a-dgu]?\d*|[a-dgu]\d*se|s e|sd|sem|z|t|n|p|df|ci|lb|ub|lo|hi|[lu]cl|var|cov|sig|prob|[xgrhu]2|q[13]|zh)\b"
    r"|\b(lower|upper)\b(?! asym)|err|std|fit|msq|mnsq|chi|rms|bis|corr|pval|varian|classical|\bctt|delet|drop|loading"
)
_PARAMETER = re.compile(
    r"\b(alpha|beta|gamma|delta|tau|kappa|lambda|zeta|xs?i|log s|logs|par|para?ms?|diff|disc|[abcdgu])[ij]?\d*\b"
    r"|slope|discr|difficult|thresh|\bstep|guess|asym|intercept|location|parameter"
    r"|^([a-z] ?\d\d?|[a-ln-qs-z]|(column|unnamed|[vx])? ?\d*)$"
)
_ORDINARY = re.compile(
    r"time|second|minute|durat|latenc|word|length|count|read|grade|level|content|standard|objective|domain|topic|code"
    r"|version|weight|point|score|mean|average|median|prop|percent|pct|rate\b|expos|info|facil|omit|val\b|displ|drift"
    r"|theta|skew|kurt|resid|\b(m|r|rt|rit|rir|pt|dif|secs?|mins?|max|avg|age|key|rp\d*)\b"
)
_ASYMMETRY = re.compile(r"^s$|\blog ?s\b|asymm")
_LOWER_ASYMPTOTE = re.compile(r"guess|asympt|\b[cg]\b")
_LARGEST_USUAL_VALUE = 10
_MOST_TRIED = 3
_IF_NO_PARAMETER = "if that is no parameter of these items"
_MODELS_WITHOUT_SLOPE = ("rasch", "1pl", "pcm", "rsm")


def possible_parameters(cells: pl.DataFrame, header: Mapping[str, str]) -> dict[str, Floats]:
    """The numbers of those columns that some bank would be asked about: estimates, not headed as something else.

    `header` has the heading of each column to look at. They are stacked, since there can be thousands.
    """
    names = [name for name, heading in header.items() if not _is_headed_otherwise(heading)]
    if not names:
        return {}
    stacked = pl.concat([cells[name].cast(pl.String) for name in names]).to_frame("text")
    stacked = stacked.with_columns(without_blanks(pl.col("text")), column=pl.int_range(pl.len()) // cells.height)
    stacked = stacked.with_columns(value=as_number(pl.col("text")))
    value = pl.col("value")
    # Counts and codes are whole and positive.
    are_estimates = ((value % 1 != 0) | (value < 0)).any()
    are_usual = (value.abs() <= _LARGEST_USUAL_VALUE).sum() >= value.count() / 2
    distinct = stacked.drop_nulls("text").unique(["column", "text"]).group_by("column")
    kept = distinct.agg(kept=(value.count() > pl.len() / 2) & are_estimates & are_usual).filter("kept")
    numbers = stacked["value"].to_numpy().reshape(len(names), cells.height)
    return {names[column]: numbers[column] for column in sorted(kept["column"])}


def _is_headed_otherwise(heading: str) -> bool:
    words = _words(heading)
    is_ordinary = _ORDINARY.search(words) and not _PARAMETER.search(words)
    is_no_number = heading.startswith(headings.ATTRIBUTE) or evident_language(heading)
    return bool(_STATISTIC.search(words) or is_ordinary or is_no_number)


def check_unrecognised(items: ItemRows, options: BankOptions, in_layout: bool) -> None:
    """Ask about every column of estimates whose heading was not understood."""
    free = [index for index in items.free_columns if index not in items.ignored]
    _check_model_columns(items, free, options)
    # A role that is understood but free is one for which the user has chosen another column, or none.
    unknown = {str(index): items.header[index] for index in free if headings.role_of(items.header[index]) is None}
    doubted, lacking = [], ""
    for name, numbers in possible_parameters(items.cells, unknown).items():
        words, values = _words(unknown[name]), numbers[~np.isnan(numbers)]
        if _ASYMMETRY.search(words):
            raise UnsettledError(
                f"{items.name}: the column {unknown[name]} looks like the asymmetry of a five-parameter model, which "
                "is not supported.",
                # In mirt's own table it is nothing else.
                [] if {"g", "u"} <= set(items.header) else [Suggestion({"ignore": [unknown[name]]}, _IF_NO_PARAMETER)],
            )
        if (values % 1).any() or _PARAMETER.search(words):
            doubted.append(int(name))
            if _lacks("a", items, options) and values.min() >= 0.01 and values.max() <= _LARGEST_USUAL_VALUE:
                lacking = "slope"
            elif _lacks("c", items, options) and _LOWER_ASYMPTOTE.search(words):
                lacking = "lower asymptote"
    if doubted:
        labels = list(map(items.label, doubted))
        subject = f"each of the columns {', '.join(labels)}" if labels[1:] else f"the column {labels[0]}"
        without = lacking and f" Without it the items have no {lacking}."
        # A layout has converted its own columns, so a raw one cannot be put among them.
        remedy = "" if in_layout else " Head any thresholds b1, b2, ..., and any offsets from b as d1, d2, ..."
        raise UnsettledError(
            f"{items.name}: {subject} looks like a parameter, but would not be used.{without}{remedy}",
            [*(() if in_layout else _readings(items, doubted)), Suggestion({"ignore": labels}, _IF_NO_PARAMETER)],
        )


def check_spare(items: ItemRows, spare: set[int]) -> None:
    """Ask about columns that are headed as parameters, but have no place beside the others."""
    labels = [items.label(index) for index in sorted(spare - items.ignored)]
    if labels:
        raise UnsettledError(
            f"{items.name}: the items are complete without {', '.join(labels)}, so the file holds two sets of "
            "parameters, or a model that Stopwise does not have. Delete the columns that do not apply.",
            [Suggestion({"ignore": labels}, "to do without them")],
        )


def _words(heading: str) -> str:
    return re.sub(r"[\W_]+", " ", re.sub(r"(?<=[a-z]{2})(?=[A-Z])", " ", heading)).lower().strip()


def _lacks(role: str, items: ItemRows, options: BankOptions) -> bool:
    """Whether a slope or lower asymptote would take its default without the user having said so."""
    settled = {role, f"{role}1"} & {*items.roles, *options.columns}
    return not settled and headers.squeezed(str(options.model)) not in _MODELS_WITHOUT_SLOPE


def _check_model_columns(items: ItemRows, free: list[int], options: BankOptions) -> None:
    if "model" in items.roles or "model" in options.columns:
        return
    harmless = {"logistic", headings.model_named(str(options.model))}
    for index in free:
        names = items.text(index).drop_nulls()
        if names.is_empty() or headings.model_named(names[0]) is None:
            continue
        models, label = set(map(headings.model_named, names.unique())), items.label(index)
        if None not in models and models - harmless:
            raise UnsettledError(
                f"{items.name}: the column {label} would not be used, but it holds names of models.",
                [
                    Suggestion({"columns": {"model": items.reference(index)}}, "if they are the items' models"),
                    Suggestion({"ignore": [label]}, "if they are not"),
                ],
            )


def _readings(items: ItemRows, doubted: list[int]) -> Iterator[Suggestion]:
    """The roles that the bank lacks. Those that the values do not allow fail when they are tried."""
    for role, meaning in (("a", "slope"), ("c", "lower asymptote"), ("upper", "upper asymptote")):
        for index in () if {role, f"{role}1"} & items.roles.keys() else doubted[:_MOST_TRIED]:
            if role != "upper" or ("b1" not in items.roles and items.numbers(index).is_between(0.5, 1).all()):
                yield Suggestion(
                    {"columns": {role: items.reference(index)}}, f"if {items.label(index)} is the {meaning}"
                )
