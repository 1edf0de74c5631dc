"""Advice is tried before it is given: a setting is suggested only if the file then reads."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, Generic, NamedTuple, TypeVar

from stopwise.errors import FileError, StopwiseError, Suggestion, UnsettledError
from stopwise.spelling import spelled

Options = TypeVar("Options")
Result = TypeVar("Result")

_MOST_READS = 12  # For one suggestion, with the questions that follow from it.


def advised(read: Callable[[Options], Result], options: Options, first: Callable[[Result], str | list[str]]) -> Result:
    """`read(options)`. If that fails, its error keeps only the suggestions that work, and its message words them.

    Args:
        read: Reads the whole source afresh.
        options: A dataclass with a field for each setting that can be suggested.
        first: Describes the first item or person of a result, or the first few, so that readings can be told apart.
    """
    try:
        return read(options)
    except FileError as error:
        if not error.suggestions:
            raise
        question = error
    trials = [_Trial(read, first).of(options, suggestion) for suggestion in question.suggestions]
    working = [trial for trial in trials if isinstance(trial, _Reading)]
    faults = [trial for trial in trials if isinstance(trial, StopwiseError)]
    if not working and isinstance(question, UnsettledError) and len(faults) > 1 and len(set(map(str, faults))) == 1:
        # The fault is there whatever the answer, so it comes first.
        raise faults[0] from None
    lines = _worded(working)
    if not working and isinstance(question, UnsettledError):
        lines = [f"There is a further fault: {faults[0]}"]
    question.suggestions = tuple(reading.suggestion for reading in working)
    question.args = ("\n".join([str(question), *lines]),)
    raise question from None


def with_settings(options: Options, settings: Mapping[str, Any]) -> Options:
    """The options with those settings added, as repeating an option on the command line would add them."""
    changes = {name: added(getattr(options, name), value) for name, value in settings.items()}
    return replace(options, **changes)  # type: ignore[type-var]


def added(given: Any, value: Any) -> Any:
    """A setting's value after a suggestion for it: mappings and lists grow, and anything else is replaced."""
    if isinstance(value, Mapping):
        return {**(given or {}), **value}
    if isinstance(value, list | tuple):
        return [*([given] if isinstance(given, str | int | float) else given or ()), *value]
    return value


class _Reading(NamedTuple):
    """A suggestion that works, with the first item or person under it and what was assumed to get that far."""

    suggestion: Suggestion
    first: list[str]
    assumed: dict[str, Any]


@dataclass
class _Trial(Generic[Options, Result]):
    read: Callable[[Options], Result]
    first: Callable[[Result], str | list[str]]
    reads: int = 0

    def of(self, options: Options, suggestion: Suggestion, settled: Sequence[str] = ()) -> _Reading | StopwiseError:
        """The reading under a suggestion and the first answers that work to any further questions, or the fault."""
        self.reads += 1
        changed = with_settings(options, suggestion.settings)
        try:
            first = self.first(self.read(changed))
            return _Reading(suggestion, [first] if isinstance(first, str) else first, {})
        except StopwiseError as error:
            fault = error
        further = fault.suggestions if isinstance(fault, FileError) else ()
        # An answer that takes back an earlier one does not show that the earlier one works.
        settled = [
            *settled,
            *(name for name, value in suggestion.settings.items() if isinstance(value, str | float | int)),
        ]
        for answer in further:
            if self.reads >= _MOST_READS or any(name in settled for name in answer.settings):
                continue
            outcome = self.of(changed, answer, settled)
            if isinstance(outcome, _Reading):
                return _Reading(suggestion, outcome.first, {**answer.settings, **outcome.assumed})
            fault = outcome
        if isinstance(fault, FileError):
            fault.suggestions = ()
        return fault


def _worded(readings: list[_Reading]) -> list[str]:
    """A line for each suggestion, and under it the first item or person on which the readings differ."""
    side_by_side = zip(*(reading.first for reading in readings), strict=False)
    examples = next((each for each in side_by_side if len(set(each)) > 1), None)
    lines = []
    for index, ((settings, when), _, assumed) in enumerate(readings):
        lines.append(f"  Pass {spelled(**settings)} {when}".rstrip() + ".")
        if examples:
            assuming = f" (with {spelled(**assumed)})" if assumed else ""
            lines.append(f"    This gives{assuming} {examples[index]}")
    return lines
