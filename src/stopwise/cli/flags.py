"""How the command line spells a setting, quoted so that it can be pasted into a shell."""

from collections.abc import Mapping
from typing import Any

from stopwise._settings import ids
from stopwise.cli.groups import From
from stopwise.design.settings import Settings
from stopwise.files.options import BankOptions, ResponseOptions
from stopwise.spelling import for_shell

_MODELS = (Settings, BankOptions, ResponseOptions)
_OPTIONS = {field.name: field.metadata["option"] for model in _MODELS for field in From(model).fields()}
_FLAGS = {name: option.flag for name, option in _OPTIONS.items()} | {"stop": "--rule", "short_forms": "--short-form"}
_PAIRS = ("across", *(name for name, option in _OPTIONS.items() if option.kind == tuple[float, float]))
_JOINED_BY_COMMAS = ("items", *(name for name, option in _OPTIONS.items() if option.parse is ids))


def as_flags(settings: dict[str, Any]) -> str:
    return for_shell(*(word for name, value in settings.items() for word in _words(name, value)))


def _words(name: str, value: Any) -> list[str]:
    flag = _FLAGS.get(name) or f"--{name.replace('_', '-')}"
    if value is ... or isinstance(value, bool):
        return [flag]
    if name in _PAIRS:
        return [flag, *map(str, value)]
    if isinstance(value, Mapping):
        texts = [f"{key}={each}" for key, values in value.items() for each in _listed(values)]
    elif name in _JOINED_BY_COMMAS:
        texts = [",".join(map(str, _listed(value)))]
    else:
        texts = list(map(str, _listed(value)))
    return [word for text in texts for word in (flag, text)]


def _listed(value: Any) -> list[Any]:
    return list(value) if isinstance(value, list | tuple) else [value]
