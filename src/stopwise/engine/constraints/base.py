"""What a constraint provides."""

from typing import NamedTuple

from stopwise._kernels import Bits, Ints, Mask
from stopwise.engine import itemsets
from stopwise.engine.histories import Histories


class Precedent(NamedTuple):
    """The items that a stored test showed, and whether its rule then stopped it."""

    items: tuple[int, ...]
    stopped: bool

    def next_item(self, tests: Histories) -> int | None:
        """The first that the only examinee has not answered, skipped or been barred from."""
        blocked = itemsets.unpacked(tests.blocked[0], len(tests.setup.bank))
        return next((item for item in self.items if not blocked[item]), None)


class Constraint:
    """A frozen value that overrides the hooks that it needs. By default each does nothing."""

    def following(self, tests: Histories) -> "Constraint":
        """What follows those tests: the constraint itself, or a copy if it must remember anything of them."""
        return self

    def follow_precedent(self, precedent: Precedent) -> None:
        """Called in an audit: where several choices are equally valid, make the one that the stored test made."""

    def avoid_repeats(self, seen: Bits) -> None:
        """Called at a retake with the only examinee's earlier items, for a constraint that does the choosing."""

    def begin(self, tests: Histories) -> None:
        """Called before the first item."""

    def choose(self, tests: Histories, rows: Ints) -> Ints | None:
        """Each examinee's next item, or -1 for none, if this constraint does the choosing."""
        return None

    def avoided(self, tests: Histories) -> Bits | None:
        """The items to pass over for as long as there are others: a set for each examinee, or one for all."""
        return None

    def overrule(self, tests: Histories, rows: Ints, items: Ints) -> None:
        """Change the selector's choices, in place."""

    def after(self, tests: Histories, items: Ints) -> None:
        """Called when the active examinees have answered those items."""

    def reconsider(self) -> None:
        """Called when the eligible items have changed without an answer."""

    def keep_up(self, tests: Histories) -> None:
        """Called in place of a choice when a test is resumed."""

    def may_stop(self, tests: Histories, rows: Ints) -> Mask | None:
        """Whose tests may end now, if not everyone's."""
        return None

    def fulfilled(self, tests: Histories, rows: Ints) -> Mask | None:
        """Whose items meet what this asks of a finished test, if it asks anything."""
        return None
