"""Computerized adaptive testing that knows when to stop."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from stopwise._version import VERSION
from stopwise.errors import (
    BankError,
    DesignError,
    FileError,
    ResponseError,
    RuleError,
    SessionError,
    StopwiseError,
    UnsettledError,
)

if TYPE_CHECKING:
    from stopwise import rules
    from stopwise.api.comparing import Study, compare
    from stopwise.api.design import Design
    from stopwise.api.factorial import factorial, run_study_file
    from stopwise.api.forecasting import ForecastEvaluation, evaluate_forecasts
    from stopwise.api.inspecting import Inspection, inspect
    from stopwise.api.reading import demo_bank, read_bank, read_responses
    from stopwise.api.scoring import score
    from stopwise.api.settings import Delivery
    from stopwise.api.tuning import Tuning, tune
    from stopwise.irt.bank import Bank
    from stopwise.irt.item import Item
    from stopwise.replications import Replication, replicate
    from stopwise.session import Event, Result, Session

__version__ = VERSION

# Loaded on first use, so that `stopwise --help` need not wait for Numba.
_MODULES = {
    "api.comparing": ("Study", "compare"),
    "api.design": ("Design",),
    "api.factorial": ("factorial", "run_study_file"),
    "api.forecasting": ("ForecastEvaluation", "evaluate_forecasts"),
    "api.inspecting": ("Inspection", "inspect"),
    "api.reading": ("demo_bank", "read_bank", "read_responses"),
    "api.scoring": ("score",),
    "api.settings": ("Delivery",),
    "api.tuning": ("Tuning", "tune"),
    "irt.bank": ("Bank",),
    "irt.item": ("Item",),
    "replications": ("Replication", "replicate"),
    "session": ("Event", "Result", "Session"),
}

__all__ = [
    "Bank", "BankError", "Delivery", "Design", "DesignError", "Event", "FileError", "ForecastEvaluation", "Inspection",
    "Item", "Replication", "ResponseError", "Result", "RuleError", "Session", "SessionError", "StopwiseError", "Study",
    "Tuning", "UnsettledError", "compare", "demo_bank", "evaluate_forecasts", "factorial", "inspect", "read_bank",
    "read_responses", "replicate", "rules", "run_study_file", "score", "tune",
]  # fmt: skip

if not TYPE_CHECKING:

    def __getattr__(name: str) -> Any:
        if name == "rules":
            return import_module("stopwise.rules")
        for module, names in _MODULES.items():
            if name in names:
                return getattr(import_module(f"stopwise.{module}"), name)
        raise AttributeError(f"module 'stopwise' has no attribute {name!r}")

    def __dir__() -> list[str]:
        return __all__
