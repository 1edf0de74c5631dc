"""Advice is tried before it is given: a setting is suggested only if the file then reads."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import replace
from itertools import islice
from typing import Any, NamedTuple, TypeVar

from stopwise._checks import one_or_many
from stopwise.errors import BankError, FileError, StopwiseError, Suggestion, UnsettledError
from stopwise.spelling import spelled

Options = TypeVar("Options")
Result = TypeVar("Result")

_MOST_TRIALS = 12  # For one suggestion, with the questions that follow from it.


class _Reading(NamedTuple):
    """Suggestions that work, each for the question that the last one left, and the first items or person under them."""

    steps: list[Suggestion]
    first: list[str]


def advised(
    read: Callable[[Options], Result], options: Options, first: Callable[[Result], list[str]], in_full: bool = False
) -> Result:
    """`read(options)`. If that fails, its error keeps only the suggestions that work, and its message words them.

    Args:
        read: Reads the whole source afresh.
        options: A dataclass with a field for each setting that can be suggested.
        first: Describes the first items or the first person of a result, so that readings can be told apart.
        in_full: Whether a suggestion is made once with each set of answers to the questions that follow from it.
    """
    try:
        return read(options)
    except FileError as error:
        if not error.suggestions:
            raise
        asked = error
    faults: list[StopwiseError] = []

    def trials(steps: list[Suggestion]) -> Iterator[_Reading | None]:
        settings = _joined(steps).settings
        changes = {name: added(getattr(options, name), value) for name, value in settings.items()}
        try:
            yield _Reading(steps, first(read(replace(options, **changes))))  # type: ignore[type-var]
        except StopwiseError as fault:
            faults.append(fault)
            yield None
            # An answer that takes back an earlier one does not show that the earlier one works.
            for answer in getattr(fault, "suggestions", ()):
                if all(isinstance(settings.get(name, []), list | dict) for name in answer.settings):
                    yield from trials([*steps, answer])

    working: list[_Reading] = []
    last_faults = []
    for suggestion in asked.suggestions:
        working += islice(filter(None, islice(trials([suggestion]), _MOST_TRIALS)), None if in_full else 1)
        last_faults += faults[-1:]
    if in_full:
        working = [_Reading([_joined(steps)], example) for steps, example in working]
    lines = _worded(working)
    if not working and isinstance(asked, UnsettledError):
        if len(last_faults) > 1 and len(set(map(str, last_faults))) == 1:
            # The fault is there whatever the answer, so it comes first.
            raise BankError(str(last_faults[0])) from None
        lines = [f"There is a further fault: {last_faults[0]}"]
    asked.suggestions = tuple(steps[0] for steps, _ in working)
    asked.args = ("\n".join([str(asked), *lines]),)
    raise asked from None


def question(message: str, option: str, **when: str) -> UnsettledError:
    """One that a word settles. `when` has each word that `option` can be, and says when it is the right one."""
    return UnsettledError(message, [Suggestion({option: word}, condition) for word, condition in when.items()])


def _joined(steps: list[Suggestion]) -> Suggestion:
    settings: dict[str, Any] = {}
    for step in steps:
        settings |= {name: added(settings.get(name), value) for name, value in step.settings.items()}
    return Suggestion(settings, ", and ".join(step.when for step in steps))


def added(given: Any, value: Any) -> Any:
    """A setting's value after a suggestion for it: mappings and lists grow, and anything else is replaced."""
    if isinstance(value, Mapping):
        return {**(given or {}), **value}
    if isinstance(value, list | tuple):
        return [*(() if given is None else one_or_many(given)), *value]
    return value


def _worded(readings: list[_Reading]) -> list[str]:
    """A line for each suggestion, and under it the first item or person on which the readings differ."""
    side_by_side = zip(*(reading.first for reading in readings), strict=False)
    examples = next((each for each in side_by_side if len(set(each)) > 1), None)
    lines = []
    for index, ([(settings, when), *further], _) in enumerate(readings):
        lines.append(f"  Pass {spelled(**settings)} {when}".rstrip() + ".")
        if examples:
            assuming = f" (with {spelled(**_joined(further).settings)})" if further else ""
            lines.append(f"    This gives{assuming} {examples[index]}")
    return lines
