"""The pages and their files. They hold no data; their scripts fetch it with a credential."""

import mimetypes
from pathlib import Path
from urllib.parse import quote

from fastapi import FastAPI, Request
from fastapi.responses import FileResponse, RedirectResponse, Response
from fastapi.staticfiles import StaticFiles

from stopwise.server.config import Config

_STATIC = Path(__file__).parents[1] / "static"
# Python would ask the system, and the registry of Windows often calls scripts plain text, which browsers do not run.
_MEDIA_TYPES = {".html": "text/html", ".css": "text/css", ".js": "text/javascript"}


def add_page_routes(app: FastAPI, config: Config) -> None:
    """Call this last: it takes every address that ends in a slash."""
    for suffix, media_type in _MEDIA_TYPES.items():
        mimetypes.add_type(media_type, suffix)

    def add_page(path: str, file: str) -> None:
        async def page(_: Request) -> Response:
            return FileResponse(_STATIC / file)

        app.add_route(path, page)

    async def redirect(request: Request) -> Response:
        """Without a public address it is relative, which is right under any proxy's prefix."""
        up_to_the_root = "../" * (request.scope["raw_path"].count(b"/") - 1)
        root = f"{config.public_url.rstrip('/')}/" if config.public_url else f"./{up_to_the_root}"
        path = request.path_params.get("path", "operator").strip("/")
        query = request.scope["query_string"].decode("latin-1")
        return RedirectResponse(root + quote(path, safe="/$") + (f"?{query}" if query else ""))

    add_page("/take/{id}", "take.html")
    add_page("/operator", "operator.html")
    add_page("/docs", "docs.html")
    app.mount("/static/swagger", StaticFiles(packages=[("fastapi_offline", "static")]))
    app.mount("/static", StaticFiles(directory=_STATIC))
    app.add_route("/", redirect)
    app.add_route("/{path:path}/", redirect, ["GET", "POST", "PUT", "PATCH"])
