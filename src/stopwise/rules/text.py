"""Rules by name: the registry, and the text form that the command line and design files share."""

import ast
import inspect
import os
import runpy
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from stopwise import _calls
from stopwise._kernels import Mask
from stopwise.engine.trace import Trace
from stopwise.errors import DesignError, RuleError
from stopwise.rules.base import Rule
from stopwise.scale import THETA, Scale, Unit

RuleLike = Rule | str | Callable[[Trace], Mask]

RULES: dict[str, Callable[..., Rule]] = {}
_BUILT_IN: set[str] = set()
MOST_PARTS = 100
_UNITS: dict[str, Unit] = {"cut": "place", **dict.fromkeys(("t", "x", "delta", "hypo", "hyper"), "distance")}
"""The parameters of built-in rules that can be written in points."""


@dataclass(frozen=True)
class FunctionRule(Rule):
    """A user's function of the trace, with the arguments that follow it."""

    function: Callable[..., Mask]
    label: str
    arguments: tuple[Any, ...] = ()
    keywords: tuple[tuple[str, Any], ...] = ()

    def stops(self, trace: Trace) -> Mask:
        return self.function(trace, *self.arguments, **dict(self.keywords))

    def __str__(self) -> str:
        named = [f"{key}={_calls.written_value(value)}" for key, value in self.keywords]
        return f"{self.label}({', '.join([*map(_calls.written_value, self.arguments), *named])})"


def register(name: str) -> Callable[[Any], Any]:
    """Make a `Rule` subclass, or a function `(trace, *arguments) -> mask`, available in rule text under `name`."""
    if not name.isidentifier() or name != name.lower():
        raise RuleError(f"A rule's name must be a lower-case word such as my_rule, not {name!r}.")
    if name in _BUILT_IN:
        raise RuleError(f"{name} is a built-in rule. Choose another name.")

    def registered(definition: Any) -> Any:
        if isinstance(definition, type):
            if not issubclass(definition, Rule):
                raise RuleError(f"{definition.__name__} must be a subclass of stopwise.rules.Rule.")
            definition.name = name
            maker: Any = definition
        else:

            def maker(*arguments: Any, **keywords: Any) -> Rule:
                return FunctionRule(definition, name, arguments, tuple(keywords.items()))

            signature = inspect.signature(definition)
            maker.__signature__ = signature.replace(parameters=list(signature.parameters.values())[1:])
            maker.__doc__ = definition.__doc__
        RULES[name] = maker
        if definition.__module__.startswith("stopwise."):
            _BUILT_IN.add(name)
        return maker

    return registered


def load_plugin(path: str | os.PathLike[str]) -> None:
    """Run a Python file that registers rules. A design file never does this by itself."""
    try:
        runpy.run_path(os.fspath(path))
    except Exception as error:
        raise RuleError(f"Cannot load the plugin {path}: {type(error).__name__}: {error}") from None


def parse(text: str, scale: Scale = THETA) -> Rule:
    """The rule that `text` describes, such as `se(0.3) | curtail(0.3)`. Text is parsed, never evaluated.

    A design passes its `scale`, by which values such as `3pt` become theta.
    """
    try:
        tree = _calls.syntax_tree(text, '"se(0.3) | items(20)"')
        if sum(isinstance(node, ast.Call | ast.BinOp) for node in ast.walk(tree)) > 2 * MOST_PARTS:
            raise RuleError(f"A rule can have at most {MOST_PARTS} parts.")
        return _build(tree, scale)
    except DesignError as error:
        raise RuleError(f"In the rule {text[:80]!r}: {error}") from None


def _build(node: ast.expr, scale: Scale) -> Rule:
    if isinstance(node, ast.BinOp) and isinstance(node.op, ast.BitOr | ast.BitAnd):
        left, right = _build(node.left, scale), _build(node.right, scale)
        return left | right if isinstance(node.op, ast.BitOr) else left & right
    if isinstance(node, ast.BoolOp):
        raise RuleError("Combine rules with | and &, not with `or` and `and`.")

    def argument(node: ast.expr) -> Any:
        return _build(node, scale) if isinstance(node, ast.Call | ast.BinOp) else _calls.literal(node)

    def on_theta(name: str, parameter: str, value: Any) -> Any:
        has_unit = parameter in _UNITS and name in _BUILT_IN and name != "min_info"  # Its x is information.
        return scale.read(value, _UNITS[parameter]) if has_unit else value

    return _calls.build(node, "rule", RULES, argument, on_theta)


def as_rule(rule: RuleLike, scale: Scale = THETA) -> Rule:
    """A rule from itself, from its text, or from a function of the trace."""
    if isinstance(rule, Rule):
        return rule
    if isinstance(rule, str):
        return parse(rule, scale)
    if callable(rule) and not isinstance(rule, type) and rule not in list[object](RULES.values()):
        return FunctionRule(rule, getattr(rule, "__name__", "rule").strip("<>"))
    raise RuleError(f"Expected a rule such as se(0.3), not {rule!r}.")
