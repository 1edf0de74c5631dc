"""One live test: a block of one examinee, on the engine that studies use."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Any, Literal, TypeVar

import numpy as np

from stopwise._checks import whole
from stopwise._kernels import Floats
from stopwise.engine import itemsets
from stopwise.engine.block import Block, Examinees
from stopwise.engine.constraints.base import Precedent
from stopwise.engine.plan import Plan
from stopwise.engine.randomness import examinee_keys
from stopwise.engine.trace import Trace
from stopwise.errors import DesignError, SessionError, StopwiseError
from stopwise.irt.item import Item
from stopwise.previous import Previous, as_scores, estimates_in
from stopwise.result import Answer, Result, TraitResult
from stopwise.rules.monitor import EXHAUSTED, NO_DECISION, TIME_LIMIT, TOO_MANY_SKIPS, Monitor, Outcome, Stopping
from stopwise.scale import Scale

_ONLY_ROW = np.zeros(1, np.int64)
_MOST_UNDOS = 10


@dataclass(frozen=True)
class Event:
    """Something that happened in a test. A skip has a category if it counts as a wrong answer.

    A forfeit is a wrong answer that nobody gave, with which `on_time_out = "rest_wrong"` finishes a test.
    An undo takes back the latest answer or skip that is still in force, and names its item.
    """

    kind: Literal["answer", "skip", "timeout", "forfeit", "undo"]
    item: str | None = None
    category: int | None = None


AnyEvent = TypeVar("AnyEvent", bound=Event)


def in_force(events: Iterable[AnyEvent]) -> list[AnyEvent]:
    """Without the undos and what they took back."""
    kept: list[AnyEvent] = []
    for event in events:
        if event.kind == "undo":
            del kept[-1:]
        else:
            kept.append(event)
    return kept


def undos_left(events: Iterable[Event]) -> int:
    return _MOST_UNDOS - sum(event.kind == "undo" for event in events)


class Session:
    """A test in progress. Make one with `Design.start`.

    Attributes:
        next_item: The item to show, or None when the test is over.
        result: The outcome, or None until then.
        events: All that has happened, which with `seed`, `examinee`, `exclude`, `previous` and `seen` can resume it.
        previous: At a follow-up, the earlier theta and SE by the name of the trait, and otherwise None.
        seen: At a retake, the ids of the items to avoid, with all those of the same passages.
    """

    def __init__(
        self,
        plan: Plan,
        stopping: Stopping,
        seed: int,
        examinee: int,
        exclude: Iterable[Any],
        scale: Scale,
        skips: str,
        sides: Sequence[Sequence[str]],
        previous: Previous | None,
        seen: frozenset[str],
        rest_wrong: bool,
        alerts_raised: Callable[[Iterable[Event], Result | None], list[str]],
        goes_back: bool,
    ) -> None:
        self._goes_back = goes_back
        self.seed, self.examinee, self.exclude = seed, examinee, [str(id) for id in exclude]
        self._plan, self._bank, self._scale, self._skips = plan, plan.bank, scale, skips
        scored = self._bank.indexes((id for id in self.exclude if id not in self._bank.uncalibrated), "exclude")
        excluded = itemsets.of(scored, len(self._bank)) if scored.size else None
        self._sides, self.previous = sides, None if previous is None else estimates_in(previous, plan, skips) or None
        earlier = as_scores(self.previous, plan) if self.previous else None
        self.seen, self._rest_wrong, self._alerts_raised = seen, rest_wrong, alerts_raised
        known = self._bank.indexes(seen.intersection(self._bank.ids))
        avoided = itemsets.of(known, len(self._bank)) if known.size else None
        self._examinee = Examinees(examinee_keys(seed, np.array([examinee])), excluded, earlier, seen=avoided)
        self._begin(stopping)
        if self.result is not None:
            raise DesignError("With those items excluded, no test can be given.")

    def _begin(self, stopping: Stopping) -> None:
        self.events: list[Event] = []
        self._in_force: list[Event] = []
        self.next_item: Item | None = None
        self.result: Result | None = None
        plan, keys = self._plan, self._examinee.keys
        self._block = Block.start(plan, self._examinee)
        self._monitor = Monitor(stopping, self._block)
        self._always = list(plan.always)
        self._pretests: list[tuple[int, str]] = []
        if pretest := plan.pretest:
            # No test needs a pretest item, so none is repeated.
            in_turn = (pretest.items[index] for index in replace(pretest, count=len(pretest.items)).assigned(keys)[0])
            unseen = (id for id in in_turn if id not in self.seen)
            drawn = zip(pretest.places(keys, stopping.min_items)[0].tolist(), unseen, strict=False)
            self._pretests = [(place, id) for place, id in drawn if id not in self.exclude]
        self._advance()

    def __repr__(self) -> str:
        state = (
            f"finished by {self.result.reason}" if self.result else f"next item {self.next_item and self.next_item.id}"
        )
        return f"<Session: {self.length} answered, theta {np.round(self.theta, 2)}, SE {np.round(self.se, 2)}, {state}>"

    @property
    def alerts(self) -> list[str]:
        """The names of those raised so far."""
        return self._alerts_raised(self.events, self.result)

    @property
    def length(self) -> int:
        """How many scored items have been answered."""
        return self._block.length

    @property
    def theta(self) -> Any:
        """The running estimate: a number or, for several traits without an overall score, a list in their order."""
        return _plain(self.trace.theta)

    @property
    def se(self) -> Any:
        """Its standard error; infinite while there is none."""
        return _plain(self.trace.se)

    @property
    def estimates(self) -> dict[str, tuple[float, float]]:
        """The running theta and SE of each measured trait by name, and then of any overall score."""
        return self.estimates_after(self.length)

    def estimates_after(self, length: int) -> dict[str, tuple[float, float]]:
        """The same after that many scored items."""
        theta, se = (each[length].ravel().tolist() for each in (self._block.theta, self._block.se))
        return {name: (theta[column], se[column]) for name, column in self._plan.scores.items()}

    @property
    def trace(self) -> Trace:
        """What the rules see."""
        return self._monitor.trace(_ONLY_ROW)

    def forecast_se(self, projection: str = "mpwi-u") -> float:
        """The standard error forecast for `max_items` (Tai, DeWeese & Weiss, 2025)."""
        if self._plan.measured:
            raise SessionError("This forecast is for one trait. With several, use chance_of_reaching.")
        return float(self.trace.forecast_se(projection)[0])

    def chance_of_reaching(self, target: float | None = None, draws: int = 100) -> Any:
        """The chance of an SE of at most `target` by `max_items`. The default is the first SE that the rule names."""
        if target is None:
            target = self._monitor.stopping.target
        if target is None:
            raise SessionError("The design's rule names no standard error, so pass a target.")
        return _plain(self.trace.chance_of_reaching(target, draws))

    def answer(self, item: Any, category: int) -> None:
        """Answer the pending item with a score category, counted from 0."""
        pending = self._pending(item)
        number = int(category) if isinstance(category, bool | np.bool_) else category
        try:
            category = whole(f"The answer to {pending.id}", number, least=0, most=pending.categories - 1)
        except DesignError as error:
            raise SessionError(f"{error} Categories count from 0.") from None
        self._happen(Event("answer", pending.id, category))

    def skip(self, item: Any) -> None:
        """Pass over the pending item. It counts as missing or as wrong, as the design's `delivery` says."""
        pending = self._pending(item)
        if self._skips == "no":
            raise SessionError('This design allows no skips. Give it delivery=Delivery(skip="missing") or "wrong".')
        self._happen(Event("skip", pending.id, 0 if self._skips == "wrong" else None))

    def undo(self) -> None:
        """Take back the latest answer or skip, so that its item is pending again. Any alert that it raised stays.

        The design must allow `go_back`. A test takes back up to ten, and none once it has ended.
        """
        self._pending(self.next_item)
        if not self._goes_back:
            raise SessionError("This design does not allow going back. See go_back under delivery.")
        if not self._in_force:
            raise SessionError("There is no answer to take back.")
        if undos_left(self.events) <= 0:
            raise SessionError(f"No more than {_MOST_UNDOS} answers can be taken back.")
        events = [*self.events, Event("undo", self._in_force[-1].item)]
        self._begin(self._monitor.stopping)
        self.resume(events)

    def time_out(self) -> None:
        """End the test because its time is up. It is scored on the answers so far, but has no decision.

        Under `on_time_out = "rest_wrong"` it instead goes on to its end with wrong answers, and decides.
        """
        self._pending(self.next_item)
        self._happen(Event("timeout"))
        while item := self.next_item:
            # The answer that speaks least for a high theta. With a negative slope, category 0 would earn credit.
            first = self._bank.items.first_code[self._bank.indexes([item.id])[0]]
            self._happen(Event("forfeit", item.id, int(self._bank.direction[first : first + item.categories].argmin())))

    def resume(self, events: Sequence[Event], pending: str | None = None) -> "Session":
        """Carry on after earlier `events`. Their items, and the `pending` one, win over what would be chosen now."""
        self.events += events
        if pending is None and events and events[-1].kind == "undo":
            pending = events[-1].item
        events = in_force(events)
        for number, event in enumerate(events, start=1):
            self._block.keep_up()
            if pending is None and number == len(events):
                self._step(event)
            elif self._record(event) or self._plan.measured:
                self._monitor.remember()
        if pending is not None:
            self.next_item = self._bank.item(pending)
            self._block.keep_up()
        return self

    def with_precedent(self, shown: Iterable[str], stopped: bool) -> "Session":
        """Begin again, and give the items that a stored test showed wherever they are as valid as those chosen now."""
        scored = self._bank.indexes(id for id in shown if id not in self._bank.uncalibrated)
        self._examinee = replace(self._examinee, precedent=Precedent(tuple(scored.tolist()), stopped))
        self._begin(self._monitor.stopping)
        return self

    def rescore(self, events: Sequence[Event]) -> Result:
        """The result if the test had been just those events, and complete. The session must be new."""
        self.events += events
        for event in in_force(events):
            self._record(event)
        self._monitor.end_as_given()
        self._monitor.complete[:] = True  # Even if a trait is left short of its minimum.
        self.next_item, self.result = None, self._outcome()
        return self.result

    def _pending(self, item: Any) -> Item:
        if self.next_item is None:
            raise SessionError("The test is over; see session.result.")
        if str(item.id if isinstance(item, Item) else item) != self.next_item.id:
            raise SessionError(f"The pending item is {self.next_item.id}, not {item}.")
        return self.next_item

    def _happen(self, event: Event) -> None:
        """Take the event whole or, if a rule or the search for an item fails, not at all."""
        pending = self.next_item.id if self.next_item else None
        self.events.append(event)
        try:
            self._step(event)
        except StopwiseError:
            earlier = self.events[:-1]
            self._begin(self._monitor.stopping)
            self.resume(earlier, pending)
            raise

    def _step(self, event: Event) -> None:
        scored = self._record(event, [self._monitor])
        skips = sum(each.category is None and each.item not in self._plan.always for each in self._in_force)
        if event.kind == "timeout":
            if not self._rest_wrong:
                self._monitor.end(self._block.active, TIME_LIMIT, complete=False)
        # Without a limit, skipping would show the whole bank.
        elif not scored and skips >= self._plan.max_items:
            self._monitor.end(self._block.active, TOO_MANY_SKIPS, complete=False)
        elif not scored and self._plan.measured:
            self._monitor.check()  # The skip may have taken a trait's last item.
        self._advance()

    def _record(self, event: Event, watchers: Sequence[Monitor] = ()) -> bool:
        """Whether the event is a scored answer."""
        self._in_force.append(event)
        self._always = [id for id in self._always if event.item not in (id, None)]
        if event.item is None or event.item in self._plan.unscored_ids:
            self._pretests = [(place, id) for place, id in self._pretests if event.item not in (id, None)]
            return False
        item = self._bank.indexes([event.item])
        if event.category is None:
            self._block.exclude(item)
            return False
        self._block.take(item, np.array([event.category]), watchers)
        return True

    def _advance(self) -> None:
        if self._monitor.running.size:
            if self._always:
                self._block.keep_up()
                self.next_item = self._bank.item(self._always[0])
                return
            for item in self._block.offer([self._monitor]):
                pretest_due = self._pretests and self._pretests[0][0] <= self.length
                self.next_item = self._bank.item(self._pretests[0][1] if pretest_due else self._bank.ids[item])
                return
            self._monitor.complete &= not self._could_go_on_but_for_skips()
        self.next_item, self.result = None, self._outcome()

    def _could_go_on_but_for_skips(self) -> bool:
        if all(event.category is not None for event in self._in_force):
            return False
        unskipped, trace = Block.start(self._plan, self._examinee), self.trace
        for items, categories in zip(trace.items.T, trace.responses.T, strict=True):
            unskipped.take(items, categories)
        return bool(unskipped.next_items()[0] >= 0)

    def _skips_used_up_a_trait(self) -> bool:
        measured = self._plan.measured
        if measured is None:
            return False
        skipped = {event.item for event in self._in_force if event.kind == "skip" and event.category is None}
        owners = measured.owner[self._bank.indexes(skipped.intersection(self._bank.ids))]
        return bool((self._monitor.closed_by[0, owners[owners >= 0]] == EXHAUSTED).any())

    @property
    def _forfeited(self) -> int:
        return sum(event.kind == "forfeit" for event in self.events)

    def _outcome(self) -> Result:
        monitor, trace = self._monitor, self.trace
        monitor.complete &= not self._skips_used_up_a_trait()
        parts = list(map(self._of_trait, monitor.outcomes, self._sides))
        judged = parts[self._plan.judged]
        score: dict[str, Any] = vars(*judged) if len(judged) == 1 else {}
        reason = monitor.stopping.reasons[TIME_LIMIT if self._forfeited else monitor.reason[0]]
        score = score | {"length": self.length, "reason": reason}
        shown = [event.item for event in self._in_force if event.kind != "forfeit"]
        result = Result(
            **score,
            always=always_answers(self._plan, self._in_force),
            repeated=len(self.seen.intersection(shown)) if self.seen else None,
            forfeited=self._forfeited or None,
            items=[self._bank.ids[item] for item in trace.items[0]],
            responses=trace.responses[0].tolist(),
            complete=bool(monitor.complete[0]),
            scale=str(self._scale),
            traits=dict(zip(self._plan.trait_names, parts, strict=False)) if self._plan.measured else {},
            answers=answers_in(self._plan, [(event, None) for event in self._in_force]),
        )
        return replace(result, alerts=self._alerts_raised(self.events, result))

    def _of_trait(self, outcome: Outcome, sides: Sequence[str]) -> TraitResult:
        unscored = TraitResult(length=int(outcome.length[0]), reason=outcome.reasons[outcome.reason[0]])
        if not self._plan.estimator.informs[self.trace.items[0], outcome.trait].any():
            return unscored
        theta, se = float(outcome.theta[0]), float(outcome.se[0])
        for_interval = float(self._monitor.error_for_interval(outcome, _ONLY_ROW)[0])
        scores: dict[str, Any] = self._scale.scores(theta, se, for_interval=for_interval)
        if outcome.level[0] != NO_DECISION:
            disagrees = bool(outcome.stopping.disagrees(outcome.theta, outcome.level)[0])
            scores |= {"decision": int(outcome.level[0]), "score_disagrees": disagrees}
            scores["side"] = sides[outcome.level[0]] if sides else None
        if outcome.change is not None:
            scores |= outcome.change.as_reported(self._scale.sd, self._monitor.complete[0] and not self._forfeited)
        return replace(unscored, theta=theta, se=se, **scores)


def answers_in(plan: Plan, events: Iterable[tuple[Event, int | None]]) -> list[Answer]:
    """Those to scored items. Each event comes with the option that was chosen, if that is known."""
    answers = []
    for event, chosen in events:
        if event.item is not None and event.item not in plan.unscored_ids:
            item, skipped = plan.bank.item(event.item), event.kind == "skip"
            if chosen is None and event.category is not None and not skipped:
                chosen = item.option(event.category)
            answers.append(Answer(item.id, event.category, skipped, chosen, item.labels))
    return answers


def always_answers(plan: Plan, events: Iterable[Event]) -> dict[str, str | None]:
    """The option chosen for each always item. A skip or a forfeit is no answer, whatever it was scored as."""
    answers: dict[str, str | None] = dict.fromkeys(plan.always)
    for event in events:
        if event.kind == "answer" and event.item in answers and event.category is not None:
            item = plan.bank.item(event.item)
            option = item.option(event.category)
            answers[item.id] = "a wrong option" if option is None else item.texts[option]
    return answers


def _plain(values: Floats) -> Any:
    return values.item() if values.size == 1 else values[0].tolist()
