"""The pages and their files. They hold no data; their scripts fetch it with a credential."""

import os
from pathlib import Path
from typing import Any
from urllib.parse import quote

from fastapi import FastAPI, Request
from fastapi.responses import FileResponse, RedirectResponse, Response
from fastapi.staticfiles import StaticFiles

from stopwise.server.config import Config

_STATIC = Path(__file__).parents[1] / "static"
# Python would ask the system, and the registry of Windows often calls scripts plain text, which browsers do not run.
_MEDIA_TYPES = {
    ".html": "text/html; charset=utf-8",
    ".css": "text/css; charset=utf-8",
    ".js": "text/javascript; charset=utf-8",
}


class _Files(StaticFiles):
    def file_response(self, full_path: str | os.PathLike[str], *arguments: Any, **settings: Any) -> Response:
        response = super().file_response(full_path, *arguments, **settings)
        if media_type := _MEDIA_TYPES.get(Path(full_path).suffix):
            response.headers["content-type"] = media_type
        return response


def add_page_routes(app: FastAPI, config: Config) -> None:
    """Call this last: it takes every address that ends in a slash."""

    def add_page(path: str, file: str) -> None:
        async def page(_: Request) -> Response:
            return FileResponse(_STATIC / file, media_type=_MEDIA_TYPES[".html"])

        app.add_route(path, page, include_in_schema=False)

    def redirect(request: Request, path: str) -> Response:
        """Without a public address it is relative, which is right under any proxy's prefix."""
        up_to_the_root = "../" * (request.scope["raw_path"].count(b"/") - 1)
        root = f"{config.public_url.rstrip('/')}/" if config.public_url else f"./{up_to_the_root}"
        query = request.scope["query_string"].decode("latin-1")
        return RedirectResponse(root + quote(path, safe="/$") + (f"?{query}" if query else ""))

    async def home(request: Request) -> Response:
        return redirect(request, "operator")

    async def without_the_slash(request: Request) -> Response:
        return redirect(request, request.path_params["path"].strip("/"))

    add_page("/take/{id}", "take.html")
    add_page("/operator", "operator.html")
    add_page("/docs", "docs.html")
    app.mount("/static/swagger", _Files(packages=[("fastapi_offline", "static")]))
    app.mount("/static", _Files(directory=_STATIC))
    app.add_route("/", home, include_in_schema=False)
    app.add_route("/{path:path}/", without_the_slash, ["GET", "POST", "PUT"], include_in_schema=False)
