"""What a stopping rule is, and how rules combine."""

import dataclasses
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import ClassVar

import numpy as np

from stopwise import _calls
from stopwise._kernels import Ints, Mask
from stopwise.engine.trace import Trace
from stopwise.errors import RuleError, StopwiseError


class Rule(_calls.Call):
    """A frozen value that reads the trace and says whose test ends. `a | b` stops when either does, `a & b` both.

    A subclass is a frozen dataclass that overrides `stops`.
    """

    name: ClassVar[str] = ""

    def stops(self, trace: Trace) -> Mask:
        """For each examinee, whether the test ends now."""
        raise NotImplementedError(f"{type(self).__name__} must define stops(self, trace).")

    def __str__(self) -> str:
        name = self.name or type(self).__name__
        return _calls.written(name, self) if dataclasses.is_dataclass(self) else f"{name}()"

    def __or__(self, other: "Rule") -> "Rule":
        return Either(Either.operands(self) + Either.operands(other))

    def __and__(self, other: "Rule") -> "Rule":
        return Both(Both.operands(self) + Both.operands(other))

    def __bool__(self) -> bool:
        raise RuleError("Combine rules with | and &, not with `or` and `and`.")

    @property
    def built_in(self) -> bool:
        """Whether all of the rule is Stopwise's own code, so that its text says all that it does."""
        definitions = (getattr(part, "function", type(part)) for part in self.walk())
        return all(getattr(each, "__module__", "").startswith("stopwise.") for each in definitions)

    @property
    def parts(self) -> tuple["Rule", ...]:
        """The rules that this one is made of."""
        return ()

    @property
    def named_length(self) -> int | None:
        """A test length that the rule names. The default limits make room for it."""
        return None

    @property
    def named_target(self) -> float | None:
        """A standard error that the rule aims at."""
        return None

    @property
    def reasons(self) -> tuple["Rule", ...]:
        """The alternatives that can end a test, in the order in which they are asked."""
        return (self,)

    costly: ClassVar[bool] = False
    """Whether asking the rule can take milliseconds, so that a server should do it in a thread."""

    remembers: ClassVar[bool] = False
    """Whether the rule must be asked after every item, even when its answer cannot end the test."""

    joint: ClassVar[bool] = False
    """Whether the rule is about all traits together. Any other is applied to each."""

    def walk(self, into_traits: bool = True) -> Iterator["Rule"]:
        """This rule and all those inside it, or only those that are not applied to each trait."""
        yield self
        for part in self.parts if into_traits or not self.joint else ():
            yield from part.walk(into_traits)

    def checked(self, trace: Trace) -> Mask:
        """`stops`, with a clear error if a user's rule fails or returns something else than a mask."""
        try:
            verdict = np.asarray(self.stops(trace))
        except StopwiseError:
            raise
        except Exception as error:
            raise RuleError(f"The rule {self} failed: {type(error).__name__}: {error}") from error
        if verdict.dtype != np.bool_ or verdict.shape not in ((), (len(trace),)):
            raise RuleError(
                f"The rule {self} must return one True or False for each examinee, "
                f"not {verdict.dtype} values of shape {verdict.shape}."
            )
        return verdict if verdict.ndim else np.full(len(trace), verdict)


def first_to_hold(rules: tuple[Rule, ...], trace: Trace, holds: bool = True) -> Ints:
    """For each examinee, 1 + the index of the first rule whose verdict is `holds`, or 0. Later ones are not asked."""
    found = (rules[0].checked(trace) == holds).astype(np.int64)
    for number, rule in enumerate(rules[1:], start=2):
        undecided = found == 0
        if not undecided.any():
            break
        found[undecided] = number * (rule.checked(trace.only(undecided)) == holds)
    return found


@dataclass(frozen=True)
class _Combination(Rule):
    rules: tuple[Rule, ...]
    symbol: ClassVar[str]

    @classmethod
    def operands(cls, rule: object) -> tuple[Rule, ...]:
        if not isinstance(rule, Rule):
            raise RuleError(f"Only rules can be combined with | and &, not {rule!r}.")
        return rule.rules if isinstance(rule, cls) else (rule,)

    @property
    def parts(self) -> tuple[Rule, ...]:
        return self.rules

    def __str__(self) -> str:
        return self.symbol.join(f"({rule})" if isinstance(rule, _Combination) else str(rule) for rule in self.rules)


class Either(_Combination):
    symbol = " | "

    def stops(self, trace: Trace) -> Mask:
        return first_to_hold(self.rules, trace) > 0

    @cached_property
    def reasons(self) -> tuple[Rule, ...]:
        return tuple(reason for rule in self.rules for reason in rule.reasons)


class Both(_Combination):
    symbol = " & "

    def stops(self, trace: Trace) -> Mask:
        return first_to_hold(self.rules, trace, holds=False) == 0
