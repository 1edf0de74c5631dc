"""Where compiled kernels are kept.

Numba notices a change in a kernel's own file only, yet it compiles in the helpers and constants of other files. Those
can reach a kernel only through imports, so its folder is named for every file that its own imports, however indirectly.
"""

import hashlib
import re
from functools import cache
from pathlib import Path

import llvmlite  # type: ignore[import-untyped]
import numba
import numpy as np
import platformdirs

_ROOT = Path(__file__).parent.parent
# Parsing the files would slow every start. An indented import is for types or for one function, and no kernel sees it.
_IMPORT = re.compile(rb"^from (stopwise[\w.]*) import (\([^)]*\)|.*)", re.MULTILINE)
_COMPILER = (numba.__version__, llvmlite.__version__, np.__version__, numba.config.OPT, numba.config.BOUNDSCHECK)
_CACHE = Path(numba.config.CACHE_DIR or platformdirs.user_cache_dir("stopwise"))


@cache
def cache_folder(module: str) -> str:
    """The folder for the kernels of a module, which is named in full."""
    digest = hashlib.sha256(repr(_COMPILER).encode())
    for name in sorted(modules_behind(module)):
        digest.update(_source(name))
    return str(_CACHE / digest.hexdigest()[:16])


def modules_behind(module: str) -> set[str]:
    """The module, and all that it imports from this package, directly or not."""
    found, waiting = set(), {module}
    while waiting:
        name = waiting.pop()
        found.add(name)
        waiting |= _imported_by(name) - found
    return found


@cache
def _imported_by(module: str) -> set[str]:
    imported = set()
    for origin, names in _IMPORT.findall(_source(module)):
        imported.add(origin.decode())
        # What comes from a package may be a module of it.
        if _path(origin.decode()).is_dir():
            imported |= {f"{origin.decode()}.{name}" for name in re.findall(r"\w+", names.decode())}
    return {name for name in imported if _source(name)}


@cache
def _source(module: str) -> bytes:
    """Empty if there is no such module."""
    path = _path(module)
    file = path / "__init__.py" if path.is_dir() else path.with_suffix(".py")
    return file.read_bytes() if file.is_file() else b""


def _path(module: str) -> Path:
    return _ROOT.joinpath(*module.split("."))
