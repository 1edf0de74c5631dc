"""A server's settings."""

import ipaddress
from typing import Annotated

from pydantic import AfterValidator, BaseModel, Field

from stopwise.errors import DesignError
from stopwise.spelling import spelled


def _network(proxy: str) -> str:
    try:
        return str(ipaddress.ip_network(proxy, strict=False))
    except ValueError as error:
        forms = "an address such as 10.0.0.5 or a network such as 10.0.0.0/24"
        raise DesignError(f"{spelled('trusted_proxy')} takes {forms}: {error}.") from None


class Config(BaseModel):
    """What each worker is told.

    Attributes:
        fhir_key: A key that opens FHIR and nothing else.
        public_url: The address under which examinees reach the server, if it is behind a proxy.
        trusted_proxies: The addresses or networks whose X-Forwarded-For is believed. See `addresses` for the default.
        rate_limit: Requests a second for each token, and for each address that has no valid credential.
        address: Where the links in notifications lead.
        receivers: The address of each by its name, such as `webhook 1` or `notify 2`.
        trying: The ids of the designs that are being tried out, in which a token may mark its own answers.
        option_names: How the operator spells the options that a worker's messages name.
    """

    database: str
    api_key: str
    fhir_key: str | None = None
    open_fhir: bool = False
    public_url: str | None = None
    trusted_proxies: list[Annotated[str, AfterValidator(_network)]] = []
    cors_origins: list[str] = []
    return_origins: list[str] = []
    rate_limit: float = 20
    address: str = ""
    receivers: dict[str, str] = {}
    webhook_secret: str = ""
    plugins: list[str] = []
    trying: list[str] = []
    option_names: dict[str, str] = Field(default_factory=lambda: {n: spelled(n) for n in ("plugin", "allow_return")})
