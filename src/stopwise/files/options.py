"""What a user can say about a file."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from stopwise.files.sheets import Source


@dataclass(frozen=True)
class BankOptions:
    """What the user says about a bank's file. `read_bank` describes each."""

    model: str | None = None
    D: float | None = None
    attributes: Source | None = None
    passages: Source | None = None
    columns: Mapping[str, str] = field(default_factory=dict)
    where: Mapping[str, object] = field(default_factory=dict)
    form: str | None = None
    padding: str | None = None
    steps: Source | None = None
    ignore: Sequence[str] = ()
    keys: str | None = None
    bars: str | None = None


@dataclass(frozen=True)
class ResponseOptions:
    """What the user says about recorded answers. `read_responses` describes each."""

    first_category: int | None = None
    missing: Sequence[object] = ()
    reverse: Sequence[str] = ()
    unanswered: str = "missing"
    ignore: Sequence[str] = ()
