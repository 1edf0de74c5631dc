"""Ending slow work on a thread whose result nobody waits for. Python cannot exit until that thread does."""

import threading
from concurrent.futures import CancelledError

_this_thread = threading.local()


def watch(abandoned: threading.Event) -> None:
    """Let the work on this thread end once `abandoned` is set."""
    _this_thread.abandoned = abandoned


def stop_if_abandoned() -> None:
    if hasattr(_this_thread, "abandoned") and _this_thread.abandoned.is_set():
        raise CancelledError
