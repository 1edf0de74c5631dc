"""A server's settings."""

from pydantic import BaseModel, Field

from stopwise.spelling import spelled


class Config(BaseModel):
    """What each worker is told.

    Attributes:
        serving: The stored design's id for each test's name.
        fhir_key: A key that opens FHIR and nothing else.
        public_url: The address under which examinees reach the server, if it is behind a proxy.
        rate_limit: Requests a second for each token, and for each address that has no valid credential.
        trying: The server is being tried out, so a token may mark its own answers.
        option_names: How the operator spells the options that a worker's messages name.
    """

    database: str
    serving: dict[str, str]
    api_key: str
    fhir_key: str | None = None
    open_fhir: bool = False
    public_url: str | None = None
    cors_origins: list[str] = []
    return_origins: list[str] = []
    rate_limit: float = 20
    plugins: list[str] = []
    trying: bool = False
    option_names: dict[str, str] = Field(default_factory=lambda: {n: spelled(n) for n in ("plugin", "allow_return")})
