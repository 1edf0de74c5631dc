"""Running another library's parser in a process of its own, with a budget.

A few bytes of a binary file can ask for any amount of memory, and a parser in C or Rust then aborts its process.
"""

import faulthandler
import importlib
import json
import math
import os
import subprocess
import sys
import time
from collections.abc import Callable
from contextlib import suppress
from functools import lru_cache
from pathlib import Path
from typing import Any, NamedTuple

from stopwise.errors import FileError

_BASE_SECONDS = 5
_CLOCK_ALLOWANCE = 4  # On a busy machine, a second of work takes several.


class Budget(NamedTuple):
    """What a parser may use. Each grows with the file, so that no honest file is too large for it."""

    base_bytes: int
    bytes_per_byte: int
    seconds_per_megabyte: int


def isolated(parse: Callable[[str], Any], library: str, path: Path, budget: Budget) -> Any:
    """What `parse(path)` returns, which must be plain JSON data. Importing its `library` is not counted."""
    status = path.stat()
    memory = budget.base_bytes + budget.bytes_per_byte * status.st_size
    seconds = _BASE_SECONDS + budget.seconds_per_megabyte * status.st_size // 10**6
    arguments = (parse.__module__, parse.__name__, str(path.absolute()), library, str(memory), str(seconds))
    reply = json.loads(_reply(arguments, status.st_ctime_ns, status.st_mtime_ns))
    if "error" in reply:
        raise FileError(f"Cannot read {path.name}: {reply['error']}")
    return reply["value"]


@lru_cache(maxsize=2)
def _reply(arguments: tuple[str, ...], *version: int) -> bytes:
    """Kept for each version of a file, because trying advice reads it again and again."""
    environment = os.environ | {
        "PYTHONPATH": os.pathsep.join(filter(None, sys.path)),
        "OPENBLAS_NUM_THREADS": "1",
        "RUST_BACKTRACE": "0",
    }
    command = [sys.executable, "-P", "-m", __name__, *arguments]
    done = subprocess.run(command, env=environment, stdin=subprocess.DEVNULL, capture_output=True)
    if done.returncode:
        raise FileError(
            f"Cannot read {Path(arguments[2]).name}: it is damaged, or unpacks to far more than its size suggests. "
            "Save its table as CSV or, in a workbook, look for a stray cell far from the table (Ctrl+End goes there)."
        )
    return done.stdout


def _limit(memory: int, seconds: int) -> None:
    # Windows has no other limit. This timer is a thread in C, so it fires even while a parser holds Python's lock.
    faulthandler.dump_traceback_later(_CLOCK_ALLOWANCE * seconds, exit=True)
    if sys.platform == "win32":
        return
    import resource

    limits = {resource.RLIMIT_CPU: seconds + math.ceil(time.process_time()), resource.RLIMIT_CORE: 0}
    if sys.platform == "linux":  # Other systems do not enforce a limit on memory.
        pages_in_use = int(Path("/proc/self/statm").read_text().split()[0])
        limits[resource.RLIMIT_AS] = pages_in_use * resource.getpagesize() + memory
    for kind, most in limits.items():
        with suppress(ValueError):  # The process already has a lower limit.
            resource.setrlimit(kind, (most, most))


def _serve(module: str, function: str, path: str, library: str, memory: str, seconds: str) -> None:
    parse = getattr(importlib.import_module(module), function)
    importlib.import_module(library)
    _limit(int(memory), int(seconds))
    try:
        reply = {"value": parse(path)}
    except MemoryError:
        raise
    except FileError as error:
        reply = {"error": str(error)}
    except Exception as error:  # A parser can raise anything on a damaged file.
        cause = (str(error) or type(error).__name__).splitlines()[0][:120]
        reply = {"error": f"it is damaged, or is no {Path(path).suffix} file ({cause})."}
    sys.stdout.write(json.dumps(reply, separators=(",", ":"), default=str))


if __name__ == "__main__":
    _serve(*sys.argv[1:])
