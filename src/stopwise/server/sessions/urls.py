"""The address of a test, and where a person may be sent after it."""

from collections.abc import Sequence
from typing import NamedTuple, Self
from urllib.parse import quote, urlsplit

from stopwise.design.design import Design
from stopwise.errors import DesignError
from stopwise.server.config import Config
from stopwise.server.storage.records import SessionRow


def origin_of(url: str) -> str:
    try:
        parts = urlsplit(url)
        plain = parts.scheme in ("http", "https") and parts.hostname and parts.port != 0
    except ValueError:
        plain = False
    if not plain or any(character in parts.netloc for character in "@{\\") or not url.isprintable() or " " in url:
        raise DesignError(f"{url!r} must be a plain address that starts with http:// or https://.")
    return f"{parts.scheme}://{parts.netloc.lower()}"


def return_address(row: SessionRow) -> str | None:
    reference = quote(row.reference or "", safe="")
    return row.return_url and row.return_url.replace("{id}", row.id).replace("{reference}", reference)


def link(base_url: str, id: str, token: str) -> str:
    """The token follows the #, so browsers send it to no server, proxy or log."""
    return f"{base_url.rstrip('/')}/take/{id}#{token}"


class ReturnSites(NamedTuple):
    """The sites that are allowed besides that of a design's own return address.

    Attributes:
        advice: How to allow another, with `{origin}` in its place.
    """

    origins: Sequence[str]
    advice: str

    @classmethod
    def of_server(cls, config: Config) -> Self:
        return cls(config.return_origins, f"Start the server with {config.option_names['allow_return']} {{origin}}")

    def check(self, design: Design, return_url: str | None) -> None:
        if return_url is None:
            return
        origin, own = origin_of(return_url), design.delivery.return_url
        if origin not in self.origins and not (own and origin == origin_of(own)):
            raise DesignError(f"The return URL's origin is not allowed. {self.advice.format(origin=origin)}")
