"""The page of the public Python names."""

import dataclasses
import inspect
import re
import textwrap
from functools import cached_property
from pkgutil import resolve_name

import stopwise as sw
from tools.reference.docstrings import parts
from tools.reference.markdown import bullets, code, filled, listing, paragraphs

TOPICS = {
    "Banks and answers": "read_bank demo_bank Bank Item Passage read_responses score inspect Inspection",
    "Calibrating": "calibrate Calibration",
    "Designs and live tests": "Design Delivery Presentation Session Event Result TraitResult",
    "Studies": "compare Study tune Tuning evaluate_forecasts ForecastEvaluation factorial run_study_file Factorial "
    "replicate Replication",
    "Writing rules": "rules.Trace rules.Rule rules.register rules.parse rules.load_plugin",
    "Writing selectors": "selectors.View selectors.register",
    "Writing report sections": "report.register report.Section report.Panels",
    "Errors": "StopwiseError BankError DesignError FileError ResponseError RuleError SessionError UnsettledError "
    "Suggestion",
}
_OF_A_REPORT = "finding tables report figures figure save_figures save_tables"
# The members that users may rely on. A class that is not listed offers all that have a docstring.
_MEMBERS = {
    "Bank": "probabilities information best_information categories item attribute fingerprint",
    "Design": "start replace refit save load description languages presentation untranslated",
    "Session": "length theta se trace forecast_se chance_of_reaching answer skip time_out resume rescore",
    "Rule": "stops named_length named_target",
    "Study": f"recommended findings {_OF_A_REPORT}",
    **dict.fromkeys(("Inspection", "Calibration", "Tuning", "ForecastEvaluation", "Factorial", "Replication"), ""),
}
_CONSTRUCTED = ("Design", "Delivery", "report.Section", "report.Panels")
_READING = "The other arguments say how to [read the answers](commands.md#reading-answers)."
_FIELDS = "[Columns](columns.md#results) describes the other fields."
_ELSEWHERE = {
    "read_bank": "The other arguments are the keys of [`[bank]`](design-file.md#bank), and those of `read_responses`.",
    "read_responses": _READING,
    "calibrate": _READING,
    "Design": "The arguments are described with the keys of [`[test]`](design-file.md#test).",
    "Delivery": "The arguments are described with the keys of [`[delivery]`](design-file.md#delivery).",
    "Result": _FIELDS,
    "TraitResult": _FIELDS,
    "Study": "Each of its [tables](columns.md#compare) is an attribute, such as `summary` and `by_theta`.",
}
_INTRODUCTION = """These names come from `import stopwise as sw`. The keyword arguments of `Design`, `Delivery` and
`read_bank` are the keys of a [design file](design-file.md), and that page lists the [rules](design-file.md#rules) too.
[Columns](columns.md) describes the tables. Whatever a user can get wrong raises a `StopwiseError`."""


def blocks():
    yield "# Python"
    yield filled(_INTRODUCTION)
    for topic, paths in TOPICS.items():
        yield f"## {topic}"
        for path in paths.split():
            yield from _entry(path, resolve_name(f"stopwise.{path}"))


def _entry(path, thing):
    prose, sections = parts(thing)
    is_class = isinstance(thing, type)
    yield f"### `{thing.__name__ if is_class else path}`"
    if not is_class or path in _CONSTRUCTED:
        name = f"stopwise.{path}" if "." in path else f"sw.{path}"
        call = re.sub(r"(?<!,) ", "\0", f"{name}{_signature(thing)}")
        yield listing(textwrap.fill(call, 100, subsequent_indent="    ").replace("\0", " "))
    yield paragraphs(prose)
    is_spread = "Keyword Args" in sections
    arguments = [entry for entry in sections.get("Args", ()) if not (is_spread and entry[0].startswith("**"))]
    attributes = () if thing is sw.Delivery else sections.get("Attributes", ())
    yield bullets([*arguments, *attributes, *_members(thing)])
    if path in _ELSEWHERE:
        yield _ELSEWHERE[path]
    elif is_class and hasattr(thing, "save_tables"):
        yield filled(f"It has {', '.join(map(code, _OF_A_REPORT.split()))}, as a [`Study`](#study) does.")
    elif dataclasses.is_dataclass(thing) and not sections:
        yield filled(f"Its fields are: {', '.join(code(each.name) for each in dataclasses.fields(thing))}.")


def _signature(function):
    """Without the types, which an editor shows."""
    signature = inspect.signature(function)
    bare = [each.replace(annotation=each.empty) for each in signature.parameters.values() if each.name != "self"]
    text = str(signature.replace(parameters=bare, return_annotation=signature.empty))
    return re.sub(r"<.*?>", "...", text).replace("'", '"')


def _members(thing):
    if not isinstance(thing, type):
        return
    own = [name for name in vars(thing) if not name.startswith("_")]
    for name in _MEMBERS[thing.__name__].split() if thing.__name__ in _MEMBERS else own:
        member = getattr(thing, name)
        is_method = inspect.isroutine(member) and not isinstance(member, cached_property)
        if (is_method or isinstance(member, property | cached_property)) and inspect.getdoc(member):
            prose, sections = parts(member)
            arguments = [f"{code(argument)}: {text}" for argument, text in sections.get("Args", ())]
            yield name + (_signature(member) if is_method else ""), " ".join([prose, *arguments])
