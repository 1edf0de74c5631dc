"""What is known of the real people in a study, beyond their answers. It never goes to a cluster."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, field

import polars as pl


@dataclass(frozen=True)
class Sample:
    """Attributes:
    identities: A row per person, with the `id` and whatever else tells rows apart, if the source has any.
    subgroups: The subgroups' names, under the name of each way of dividing people. None stands for a blank.
    criteria: The name of what each trait's decisions are held against, where that is not the full bank.
    reversed: The items whose answers were turned around as they were read.
    """

    identities: pl.DataFrame = field(default_factory=pl.DataFrame)
    subgroups: Mapping[str, list[str | None]] = field(default_factory=dict)
    criteria: Mapping[str, str] = field(default_factory=dict)
    reversed: Collection[str] = ()
