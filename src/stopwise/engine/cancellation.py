"""Ending slow work on a thread whose result nobody waits for. Python cannot exit until that thread does."""

import threading
from concurrent.futures import CancelledError

_this_thread = threading.local()


def watch(cancelled: threading.Event) -> None:
    """Let the work on this thread end once `cancelled` is set."""
    _this_thread.cancelled = cancelled


def stop_if_cancelled() -> None:
    if hasattr(_this_thread, "cancelled") and _this_thread.cancelled.is_set():
        raise CancelledError
