"""Where a person may be sent after a test."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

from stopwise.design.design import Design
from stopwise.errors import DesignError
from stopwise.server.config import Config
from stopwise.server.sessions.steps import origin_of


@dataclass(frozen=True)
class ReturnSites:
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
