"""Starting the server's processes."""

import gc
import logging
import os
import socket
import tempfile
import threading
from contextlib import ExitStack
from typing import Any

import uvicorn
from fastapi import FastAPI

from stopwise.errors import DesignError
from stopwise.rules.text import load_plugin
from stopwise.server.app import create_app
from stopwise.server.config import Config
from stopwise.spelling import spelled

# Workers are new processes, and the environment, unlike a command line, is hidden from other users.
_CONFIG_VARIABLE = "STOPWISE_WORKER_CONFIG"
_REQUESTS_SECONDS, _CLOSING_SECONDS = 10, 5
_LOGGING: dict[str, Any] = {
    "version": 1,
    "disable_existing_loggers": False,
    "formatters": {"json": {"()": "stopwise.server.api.middleware.JsonLines"}},
    "handlers": {"stderr": {"class": "logging.StreamHandler", "formatter": "json"}},
    "root": {"handlers": ["stderr"], "level": "WARNING"},
    "loggers": {"stopwise.server": {"level": "INFO"}},
}


def free_port(host: str, port: int) -> int:
    """The port, which is any free one for 0, after checking that it can be had."""
    try:
        family = socket.AF_INET6 if ":" in host else socket.AF_INET
        with socket.create_server((host, port), family=family) as probe:
            return int(probe.getsockname()[1])
    except (OSError, OverflowError) as error:
        cause, advice = str(error).partition(" (")[0], f"Pass another {spelled('port')} or {spelled('host')}."
        raise DesignError(f"Cannot listen on {host} port {port} ({cause}). {advice}") from None


def _leave_soon() -> None:
    """A thread that is stuck in the database or a plugin cannot be stopped. All that was acknowledged is on disk."""

    def leave() -> None:
        logging.getLogger("stopwise.server").error("shutdown cut short")
        os._exit(1)

    timer = threading.Timer(_CLOSING_SECONDS, leave)
    timer.daemon = True
    timer.start()


def worker_app() -> FastAPI:
    config = Config.model_validate_json(os.environ[_CONFIG_VARIABLE])
    for path in config.plugins:
        load_plugin(path)
    app = create_app(config, on_closing=_leave_soon)
    gc.freeze()  # Or each full collection would pause every request to walk the libraries' millions of objects.
    return app


def run(config: Config, host: str, port: int, workers: int) -> None:
    """Serve until SIGINT or SIGTERM, and then finish the requests in hand."""
    os.environ[_CONFIG_VARIABLE] = config.model_dump_json()
    with ExitStack() as stack:
        if workers > 1:
            os.environ["PROMETHEUS_MULTIPROC_DIR"] = stack.enter_context(tempfile.TemporaryDirectory())
        # Which proxy is believed is decided in `addresses`, from the address that really connected.
        uvicorn.run(
            f"{__name__}:worker_app", factory=True, host=host, port=port, workers=workers, log_config=_LOGGING,
            access_log=False, server_header=False, timeout_graceful_shutdown=_REQUESTS_SECONDS,
            timeout_worker_healthcheck=60, proxy_headers=False,
        )  # fmt: skip
