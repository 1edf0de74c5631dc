"""One live test: a block of one examinee, on the engine that studies use."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np

from stopwise._checks import whole
from stopwise.engine import itemsets
from stopwise.engine.block import Block
from stopwise.engine.choice import next_items
from stopwise.engine.plan import Plan
from stopwise.engine.randomness import examinee_keys
from stopwise.engine.trace import Trace
from stopwise.errors import DesignError, SessionError
from stopwise.irt.item import Item
from stopwise.rules.monitor import TIME_LIMIT, TOO_MANY_SKIPS, Monitor, Stopping


@dataclass(frozen=True)
class Event:
    """Something that happened in a test. A skip has a category if it counts as a wrong answer."""

    kind: Literal["answer", "skip", "timeout"]
    item: str | None = None
    category: int | None = None


@dataclass(frozen=True)
class Result:
    """A finished test.

    Attributes:
        length: How many scored items were answered.
        items: Their ids, in order.
        reason: The text of the rule that ended the test, or the limit that did.
        score: Theta on the design's reporting scale.
        decision: With cuts, how many of them the examinee was placed above.
    """

    theta: float
    se: float
    length: int
    items: list[str]
    reason: str
    responses: list[int]
    score: float
    score_se: float
    decision: int | None = None


class Session:
    """A test in progress. Make one with `Design.start`.

    Attributes:
        next_item: The item to show, or None when the test is over.
        result: The outcome, or None until then.
        events: All that has happened, which with `seed`, `examinee` and `exclude` is enough to resume.
    """

    def __init__(
        self,
        plan: Plan,
        stopping: Stopping,
        seed: int,
        examinee: int = 0,
        exclude: Iterable[Any] = (),
        scale: tuple[float, float] = (0.0, 1.0),
        skipped: str = "missing",
    ) -> None:
        self.seed, self.examinee, self.exclude = seed, examinee, [str(id) for id in exclude]
        self.events: list[Event] = []
        self.next_item: Item | None = None
        self.result: Result | None = None
        self._plan, self._bank, self._scale, self._skip_is_wrong = plan, plan.bank, scale, skipped == "wrong"
        keys = examinee_keys(seed, np.array([examinee]))
        scored = self._bank.indexes((id for id in self.exclude if id not in self._bank.uncalibrated), "exclude")
        self._block = Block.start(plan, keys, itemsets.of(scored, len(self._bank)) if scored.size else None)
        self._monitor = Monitor(stopping, self._block)
        self._pretests: list[tuple[int, str]] = []
        if plan.pretest:
            places, chosen = plan.pretest.places(keys, stopping.min_items)[0], plan.pretest.assigned(keys)[0]
            drawn = ((int(place), plan.pretest.items[index]) for place, index in zip(places, chosen, strict=True))
            self._pretests = [(place, id) for place, id in drawn if id not in self.exclude]
        self._advance()
        if self.result is not None:
            raise DesignError("With those items excluded, no test can be given.")

    def __repr__(self) -> str:
        state = (
            f"finished by {self.result.reason}" if self.result else f"next item {self.next_item and self.next_item.id}"
        )
        return f"<Session: {self.length} answered, theta {self.theta:.2f}, SE {self.se:.2f}, {state}>"

    @property
    def length(self) -> int:
        """How many scored items have been answered."""
        return self._block.length

    @property
    def theta(self) -> float:
        """The running estimate."""
        return float(self._block.theta[self.length, 0])

    @property
    def se(self) -> float:
        """Its standard error; infinite while there is none."""
        return float(self._block.se[self.length, 0])

    @property
    def trace(self) -> Trace:
        """What the rules see."""
        return Trace(self._block, self._block.active, self._monitor.stopping.min_items)

    def forecast_se(self, projection: str = "mpwi-u") -> float:
        """The standard error forecast for `max_items` (Tai, DeWeese & Weiss, 2025)."""
        return float(self.trace.forecast_se(projection)[0])

    def chance_of_reaching(self, target: float | None = None, draws: int = 100) -> float:
        """The chance of an SE of at most `target` by `max_items`. The default is the first SE that the rule names."""
        if target is None:
            target = self._monitor.stopping.target
        if target is None:
            raise SessionError("The design's rule names no standard error, so pass a target.")
        return float(self.trace.chance_of_reaching(target, draws)[0])

    def answer(self, item: Any, category: int) -> None:
        """Answer the pending item with a score category, counted from 0."""
        pending = self._pending(item)
        if type(category) is not int or not 0 <= category < pending.categories:
            try:
                number = int(category) if isinstance(category, bool | np.bool_) else category
                category = whole(f"The answer to {pending.id}", number, least=0, most=pending.categories - 1)
            except DesignError as error:
                raise SessionError(f"{error} Categories count from 0.") from None
        self._happen(Event("answer", pending.id, category))

    def skip(self, item: Any) -> None:
        """Pass over the pending item. It counts as missing or as wrong, as the design says."""
        self._happen(Event("skip", self._pending(item).id, 0 if self._skip_is_wrong else None))

    def time_out(self) -> None:
        """End the test because its time is up. It is scored on the answers so far."""
        self._pending(self.next_item and self.next_item.id)
        self._happen(Event("timeout"))

    def resume(self, events: Sequence[Event], pending: str | None = None) -> "Session":
        """Carry on after earlier `events`. Their items, and the `pending` one, win over what would be chosen now."""
        for number, event in enumerate(events, start=1):
            if self._block.shadows:
                next_items(self._block)  # Each shadow test starts from the one before.
            if pending is None and number == len(events):
                self._happen(event)
            elif self._record(event):
                self._monitor.remember()
        if pending is not None:
            self.next_item = self._bank.item(pending)
            if self._block.shadows:
                next_items(self._block)
        return self

    def _pending(self, item: Any) -> Item:
        if self.next_item is None:
            raise SessionError("The test is over; see session.result.")
        if str(item.id if isinstance(item, Item) else item) != self.next_item.id:
            raise SessionError(f"The pending item is {self.next_item.id}, not {item}.")
        return self.next_item

    def _happen(self, event: Event) -> None:
        if self._record(event):
            self._monitor.check()
        elif event.kind == "timeout":
            self._monitor.end(self._block.active, TIME_LIMIT)
        # Without a limit, skipping would show the whole bank.
        elif sum(each.category is None for each in self.events) >= self._plan.max_items:
            self._monitor.end(self._block.active, TOO_MANY_SKIPS)
        self._advance()

    def _record(self, event: Event) -> bool:
        """Whether the event is a scored answer."""
        self.events.append(event)
        if event.item is None or (self._plan.pretest and event.item in self._plan.pretest.items):
            self._pretests = [(place, id) for place, id in self._pretests if id != event.item]
            return False
        item = self._bank.indexes([event.item])
        if event.category is None:
            self._block.exclude(item)
            return False
        self._block.record(item, np.array([event.category]))
        return True

    def _advance(self) -> None:
        if self._monitor.running.size:
            (item,) = next_items(self._block)
            if item >= 0:
                pretest_due = self._pretests and self._pretests[0][0] <= self.length
                self.next_item = self._bank.item(self._pretests[0][1] if pretest_due else self._bank.ids[item])
                return
            self._monitor.end_for_lack_of_items(self._block.active)
        self.next_item, self.result = None, self._outcome()

    def _outcome(self) -> Result:
        monitor, trace, (mean, sd) = self._monitor, self.trace, self._scale
        thetas, errors = monitor.scores() if self.length else (trace.theta, trace.se)
        theta, se = float(thetas[0]), float(errors[0])
        return Result(
            theta=theta,
            se=se,
            length=self.length,
            items=[self._bank.ids[item] for item in trace.items[0]],
            reason=monitor.stopping.reasons[monitor.reason[0]],
            responses=trace.responses[0].tolist(),
            score=mean + sd * theta,
            score_se=sd * se,
            decision=int(monitor.levels(thetas)[0]) if monitor.stopping.cuts and self.length else None,
        )
