"""Each row of a blueprint as a plain sentence, with the share of tests that met it."""

import re

import polars as pl

from stopwise.engine.constraints.blueprint.requirements import PASSAGE_WORDS, TYPES
from stopwise.report import Comparison, Section, display, frames, register
from stopwise.report.core.words import Row, share

_VALUE = r"""(?:"[^"]*"|'[^']*'|[^\s,()"']+)"""
_PART = re.compile(
    rf"""(?P<quoted>"[^"]*"|'[^']*'|`[^`]*`)
    | %in%\s*c\s*\((?P<options>(?:\s*{_VALUE}\s*,?)*+)\s*\)
    | (?P<negated>!\s*)?is\.na\s*\((?P<blank>[^()]*)\)
    | (?P<span>\b\d+:\d+\b)
    | (?P<operator>%in%|&&?|\|\|?|[!<>=]=|[<>=!])""",
    re.VERBOSE | re.IGNORECASE,
)
_OPERATORS = {
    "==": "is", "=": "is", "%in%": "is", "!=": "is not", "!": "not",
    "<": "is below", "<=": "is at most", ">": "is above", ">=": "is at least",
    "&": "and", "&&": "and", "|": "or", "||": "or",
}  # fmt: skip
_OF_THOSE = {
    "enemy": "No test has more than one of the {}.",
    "include": "Every test has all the {}.",
    "exclude": "No test has any of the {}.",
    "allornone": "A test has all of the {}, or none of them.",
}


@register("blueprint", lambda study: study.compliance.height, frames("compliance"))
def blueprint(study: Comparison) -> Section:
    worst = study.compliance.group_by("constraint", maintain_order=True).agg(pl.col("met").min())
    tests = f"All {study.cohort.size:,} tests" + (", under each adaptive rule," if len(study.rules) > 1 else "")
    text = f"{tests} met all {worst.height} constraints." if worst.height > 1 else f"{tests} met the one constraint."
    if broken := (worst["met"] < 1).sum():
        text = (
            f"Some tests missed {broken} of the {worst.height} constraints. They ended early, without a decision, "
            "because the items left to them could not complete the blueprint. Each share is the lowest under any rule."
        )
    stated = study.design.planner.constraints
    assert stated is not None
    rows = [
        [label, " ".join(map(sentence, stated.filter(label=label).to_dicts())), share(met)]
        for label, met in worst.rows()
    ]
    counts = study.compliance.group_by("rule", maintain_order=True).agg(
        constraints=pl.len(), always_met=(pl.col("met") == 1).sum()
    )
    table = display.DisplayTable(["constraint", "in words", "tests that met it"], rows, [False, False, True])
    return Section("Blueprint", text, tables=[table], digests=[display.of(counts)])


def sentence(row: Row) -> str:
    """For a row as `read_constraints` gives it, which a design has accepted."""
    kind = TYPES[re.sub(r"[\W_]", "", row["type"]).lower()]
    thing = "item" if (row["what"] or "item").lower() == "item" else "passage"
    condition = (row["condition"] or "").strip()
    if kind == "order":
        return f"{thing.capitalize()}s come in rising order of {condition}."
    if kind in _OF_THOSE:
        return _OF_THOSE[kind].format(f"{thing}s where {in_words(condition)}")
    bounds = _bounds(row["lb"], row["ub"])
    if kind == "number":
        return _about_number(condition, f"{bounds} {thing}{'' if bounds.endswith(' 1') else 's'}")
    name, restriction = [*re.split(r"[\[,]", condition.removesuffix("]"), maxsplit=1), ""][:2]
    summed = f"The sum of {name.strip()} over a test's {thing}s"
    summed += f" where {in_words(restriction)}" if restriction else ""
    if kind == "sum":
        return f"{summed} is {bounds}."
    if restriction:
        return f"{summed}, divided by the number of all its {thing}s, is {bounds}."
    return f"The mean of {name.strip()} over a test's {thing}s is {bounds}."


def _about_number(condition: str, so_many: str) -> str:
    if condition.lower() in ("", "test", "per test"):
        return f"A test has {so_many}."
    if condition.lower() in [f"per {word}" for word in PASSAGE_WORDS]:
        return f"A test has {so_many} from each passage that it uses."
    if re.fullmatch(r"[\w. ]+|`[^`]+`", condition):
        return f"A test has {so_many} for each value of {condition.strip('`')}."
    return f"A test has {so_many} where {in_words(condition)}."


def _bounds(low: float | None, high: float | None) -> str:
    if low == high:
        return f"exactly {low:,.10g}"
    if low is None or high is None:
        return f"at most {high:,.10g}" if low is None else f"at least {low:,.10g}"
    return f"from {low:,.10g} to {high:,.10g}"


def in_words(condition: str) -> str:
    """The operators become words, and the brackets stay, so the meaning does."""

    def translated(part: re.Match[str]) -> str:
        if part["quoted"]:
            return part["quoted"].strip("`")
        if part["options"] is not None:
            options = [in_words(option) for option in re.findall(_VALUE, part["options"])]
            return f" is {' or '.join(options)}" if len(options) == 1 else f" is one of ({', '.join(options)})"
        if part["blank"]:
            return f"{part['blank']} is {'not ' if part['negated'] else ''}blank"
        if part["span"]:
            return "a whole number from {} to {}".format(*part["span"].split(":"))
        return f" {_OPERATORS[part['operator'].lower()]} "

    return " ".join(_PART.sub(translated, condition.translate(str.maketrans("“”", '""'))).split()).replace("( ", "(")
