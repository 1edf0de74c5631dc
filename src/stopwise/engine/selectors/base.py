"""What a selector provides."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING, ClassVar

import numpy as np

from stopwise._kernels import Floats, Ints
from stopwise.engine.ranking import Search, highest_valued
from stopwise.irt.quantities import Quantity, tabulate

if TYPE_CHECKING:
    from stopwise.engine.block import A, Block


@dataclass(frozen=True)
class Selector:
    """A way to value items. The eligible item of highest value is given; ties go to the first in the bank."""

    personal: ClassVar[bool] = False
    """Whether values can differ between examinees who have given the same answers."""

    def for_each(self, block: "Block", rows: Ints, compute: Callable[[Ints], "A"]) -> "A":
        """`compute(rows)` for something that reads this selector: once for each history, unless it is personal."""
        return compute(rows) if self.personal else block.per_history(rows, compute)

    def values(self, block: "Block", rows: Ints) -> Floats:
        """A row per examinee and a column per item."""
        raise NotImplementedError

    def best(self, block: "Block", search: Search, width: int) -> Ints:
        """Each examinee's best items, the last of them in its exact rank, padded with -1 to `width`."""

        def best_of(part: slice) -> Ints:
            some = search._replace(rows=search.rows[part], counts=search.counts[part])
            return highest_valued(self.values(block, some.rows), some, width)

        return block.in_parts(len(search.rows), best_of)


def expected_over_answers(block: "Block", rows: Ints, by_code: Floats) -> Floats:
    """For each item, the mean of a value per answer, weighted by the answers' probabilities at the estimate."""
    items = block.plan.bank.items
    weighted = tabulate(items, Quantity.PROBABILITY, block.estimates(rows)) * by_code
    return np.asarray(np.add.reduceat(weighted, items.first_code, axis=1))
