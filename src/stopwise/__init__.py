"""Computerized adaptive testing that knows when to stop."""

import re
from importlib import import_module
from pathlib import Path
from typing import Any

from stopwise._version import VERSION

__version__ = VERSION

# Names are loaded on first use, so that `stopwise --help` need not wait for Numba.
_LISTED = re.findall(r"^from (\S+) import (\w+) as", Path(__file__).with_suffix(".pyi").read_text(), re.MULTILINE)
_MODULES = {name: module for module, name in _LISTED}
__all__ = sorted(_MODULES)


def __getattr__(name: str) -> Any:
    if name not in _MODULES:
        raise AttributeError(f"module 'stopwise' has no attribute {name!r}")
    if _MODULES[name] == ".":
        return import_module(f".{name}", __name__)
    return getattr(import_module(_MODULES[name], __name__), name)


def __dir__() -> list[str]:
    return __all__
