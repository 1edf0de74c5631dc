"""Selectors by name."""

import inspect
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, TypeVar

import numpy as np

from stopwise import _calls
from stopwise._kernels import Floats
from stopwise.engine.selectors.base import Selector
from stopwise.engine.view import View
from stopwise.errors import DesignError, StopwiseError

F = TypeVar("F", bound=Callable[..., Floats])
SELECTORS: dict[str, Callable[..., Selector]] = {}
_BUILT_IN: set[str] = set()


@dataclass(frozen=True)
class FunctionSelector(Selector):
    """A function of the view, with the arguments that follow it."""

    function: Callable[..., Floats]
    arguments: tuple[tuple[str, Any], ...]
    label: str

    @property
    def several_traits(self) -> bool:  # type: ignore[override]
        """A user's function then sees a column of theta for each of the bank's traits."""
        return self.label not in _BUILT_IN

    @property
    def personal(self) -> bool:  # type: ignore[override]
        """A user's function may draw on the examinee's luck."""
        return self.label not in _BUILT_IN

    def merit(self, view: View) -> Floats:
        """A built-in function does its own spreading."""
        return self.values(view) if self.label in _BUILT_IN else super().merit(view)

    def values(self, view: View) -> Floats:
        try:
            values = np.asarray(self.function(view, **dict(self.arguments)), dtype=float)
        except StopwiseError:
            raise
        except Exception as error:
            raise DesignError(f"The selector {self.label} failed: {type(error).__name__}: {error}") from error
        shape = (len(view), len(view.bank))
        if values.shape not in (shape, shape[1:]) or not np.isfinite(values).all():
            raise DesignError(f"The selector {self.label} must return a finite number for each examinee and item.")
        return np.broadcast_to(values, shape).copy() if values.ndim == 1 else values


def add(name: str, maker: Callable[..., Selector], built_in: bool = True) -> None:
    if not name.isidentifier() or name != name.lower() or name in _BUILT_IN:
        raise DesignError(f"A selector needs a lower-case name that no built-in one has, not {name!r}.")
    SELECTORS[name] = maker
    if built_in:
        _BUILT_IN.add(name)


def register(name: str) -> Callable[[F], F]:
    """Make a function `(view, *arguments) -> values` available as `selector="name"` or `"name(arguments)"`.

    It returns a row per examinee and a column per item, and the eligible item of highest value is given.
    """

    def registered(function: F) -> F:
        signature = inspect.signature(function)
        signature = signature.replace(parameters=list(signature.parameters.values())[1:])

        def maker(*arguments: Any, **keywords: Any) -> Selector:
            return FunctionSelector(function, tuple(signature.bind(*arguments, **keywords).arguments.items()), name)

        maker.__signature__ = signature  # type: ignore[attr-defined]
        add(name, maker, function.__module__.startswith("stopwise."))
        return function

    return registered


def is_built_in(selector: Selector) -> bool:
    return getattr(selector, "function", type(selector)).__module__.startswith("stopwise.")


def parse_selector(text: str) -> Selector:
    name, bracket, arguments = str(text).strip().partition("(")
    return _calls.parse(name.replace("-", "_") + bracket + arguments, "selector", SELECTORS, "info")
