"""A design's settings. Each field is an argument of `Design`, a key in a design file and, if it says so, an option."""

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING, Any, cast

from stopwise._calls import NUMBER
from stopwise._checks import MOST_ITEMS, number, one_of, pair, short_name, whole
from stopwise._settings import Checked, Option, ids, pairs, setting
from stopwise.design.delivery import Delivery, side_names
from stopwise.errors import DesignError

if TYPE_CHECKING:
    from numpy.typing import ArrayLike

    from stopwise.files.tables.sheets import Source
    from stopwise.rules import Rule
    from stopwise.rules.text import RuleLike

ESTIMATORS = ("eap", "map", "ml", "wle")
TEST, SCORING, CONSTRAINTS, TRAITS = "The test", "Scoring", "Constraints", "Several traits"


def _of_kind(kind: type, wanted: str, name: str, value: Any) -> Any:
    if not isinstance(value, kind):
        raise DesignError(f"{name} must be {wanted}, not {value!r}.")
    return value


def _scale(name: str, value: Any) -> tuple[float, float]:
    mean, sd = pair(name, value)
    return mean, number("The scale's SD", sd, above=0)


def _spread(name: str, value: Any) -> str:
    text = {"true": "depends", "yes": "depends", "false": "no", "no": "no"}.get(str(value).strip().lower(), value)
    return cast(str, _of_kind(str, "the name of an attribute, or no", name, text))


def listed_ids(name: str, value: Any) -> tuple[str, ...]:
    listed = [value] if isinstance(value, str | int) else value
    is_list = isinstance(listed, Iterable) and not isinstance(listed, Mapping) and not hasattr(listed, "columns")
    if not is_list or isinstance(value, bool):
        raise DesignError(f"{name} must be a list of item ids, not {type(value).__name__}.")
    return tuple(map(str, listed))


def _enemies(groups: list[str]) -> str | list[list[str]]:
    """One word alone is an attribute."""
    return groups[0] if len(groups) == 1 and "," not in groups[0] else [ids(group) for group in groups]


def _content(text: str) -> dict[str, dict[str, float]]:
    attribute, _, shares = text.partition(":")
    try:
        return {attribute: {area: float(share) for area, (share,) in pairs(shares.split(",")).items()}}
    except (ValueError, DesignError):
        raise DesignError(f"Write the content like area:algebra=0.6,geometry=0.4, not {text!r}.") from None


def _weights(text: str) -> str | dict[str, float]:
    """A trait's name may hold commas. Any other text is left for the design to refuse."""
    pair = rf"([^=]+)=\s*({NUMBER})\s*(?:,|$)"
    found = re.findall(pair, text)
    weights = {name.strip(): float(weight) for name, weight in found}
    return text if re.sub(pair, "", text) or len(weights) < len(found) else weights


_length = partial(whole, most=MOST_ITEMS)
_IDS = Option(CONSTRAINTS, "ID,ID", parse=ids)


@dataclass(frozen=True, kw_only=True, eq=False)
class Settings(Checked):
    """The keyword arguments of `Design`. What involves the bank or several of them is checked by the planner.

    Attributes:
        min_items: No rule stops a test sooner. The default shrinks to fit the bank, the maximum, or a length that the
            rule names.
        max_items: The default shrinks to fit the bank, and yields to a length that the rule names. The limit is
            10,000. With several traits, both limits are by default the sums of the traits' own.
        measure: A bifactor bank must state it, since specific traits can seldom be measured well.
        items_per_trait: It is one pair, or a pair for each name. A trait with a cut gets at least 4, or 10 in an exam,
            as far as the test's limits leave room. An item counts toward the measured trait on which it is steepest.
        overall: Weights cannot be negative, and are scaled to add up to 1. A trait that is not named has none. In a
            file, write `{ algebra = 0.3, geometry = 0.7 }`.
        traits_together: A trait that has been left is not reopened, and `max_items` is shared out equally.
        spread: An attribute is used beside `depends`. The PROMIS rules spread only if this is set.
        estimator: Several traits allow `eap` and `map`.
        standard_error: EAP always reports the posterior SD.
        theta_range: It must lie within ±50.
        final_estimator: Rules still see the running estimate.
        ml_fallback: `step` moves the estimate by 0.5, and has no SE.
        quadrature: By default it is chosen to suit the bank. It never affects an estimate.
        content: Each item comes from the area furthest behind its share. It cannot be combined with a blueprint.
            In a file, write `{ area = { algebra = 0.6, geometry = 0.4 } }`.
        enemies: A test holds at most one item of each group. In a file, write `[["Q1", "Q2"]]`.
        always: Those without parameters are unscored, and come on top of `min_items` and `max_items`.
        pretest: They come at random places before `min_items`, and count toward no length or constraint.
    """

    stop: "RuleLike | None" = setting(None, "The stopping rule, or its text. Without one, a test runs to max_items.")
    min_items: int | None = setting(
        None,
        "The shortest test: by default 4 items, or 10 if at least half of the bank is right/wrong.",
        Option(TEST, "N", int),
        _length,
    )
    max_items: int | None = setting(None, "The longest test: by default 30 items.", Option(TEST, "N", int), _length)
    mixed_bank: str | None = setting(
        None,
        "Whose default lengths a bank of right/wrong items and others gets: exam or questionnaire. By default those "
        "of an exam, if at least half are right/wrong.",
        check=one_of("exam", "questionnaire"),
    )
    cuts: float | str | Sequence[float | str] | None = setting(
        None,
        "Cut scores, if the rule names none: theta, or points as in 60pt.",
        Option(TEST, "CUT", list[str], flag="--cut"),
    )
    sides: Sequence[str] = setting(
        (), "Names for the sides of the cuts, from the lowest up.", Option(TEST, "NAME,NAME", parse=ids), side_names
    )
    screens_for: str | None = setting(
        None,
        "The side where the cases are, for sensitivity: above (default) or below the cut, or its name.",
        Option(TEST, "SIDE"),
    )
    selector: str = setting(
        "info",
        "How items are chosen: info (default), mlwi, mpwi, mei, mepv, kl, klp, difficulty, a_stratified, random, cut "
        "or determinant.",
        Option(TEST),
    )
    spread: str | None = setting(
        None,
        "Keep similar items apart: by the bank's column depends (default), by an attribute such as facet, or no.",
        Option(TEST, "NAME"),
        _spread,
    )
    measure: Sequence[str] | None = setting(
        None, "The traits that matter; by default all.", Option(TRAITS, "NAME,NAME", parse=ids)
    )
    items_per_trait: Sequence[int] | Mapping[str, Sequence[int]] | None = setting(
        None,
        "The fewest and most items of each trait; by default 1 to 12, or 30 for an exam.",
        Option(TRAITS, "FEWEST MOST", tuple[int, int]),
    )
    overall: str | Mapping[str, float] | None = setting(
        None,
        "Report a weighted mean of the traits too: equal, or weights as in algebra=0.3,geometry=0.7. Cuts, and rules "
        "outside each, are then about it.",
        Option(TRAITS, "WEIGHTS", parse=_weights),
    )
    same_direction: bool = setting(
        False, "All traits run the same way, so one list of sides serves them.", Option(TRAITS, kind=bool)
    )
    traits_together: bool = setting(
        False,
        "Finish one trait's questions before the next one's.",
        Option(TRAITS, kind=bool),
        partial(_of_kind, bool, "true or false"),
    )
    estimator: str = setting(
        "eap", "How theta is estimated: eap (default), map, ml or wle.", Option(SCORING), one_of(*ESTIMATORS)
    )
    standard_error: str = setting(
        "expected", "From expected (default) or observed information.", Option(SCORING), one_of("expected", "observed")
    )
    prior: str | Sequence[float] = setting(
        "normal(0, 1)", "normal(0, 1) (default) or uniform(low, high).", Option(SCORING, "TEXT")
    )
    theta_range: Sequence[float] = setting(
        (-6.0, 6.0),
        "The range of every estimate; by default -6 to 6.",
        Option(SCORING, "LO HI", tuple[float, float]),
        pair,
    )
    scale: Sequence[float] | None = setting(
        None,
        "The reporting scale's mean and SD, such as 50 and 10.",
        Option(SCORING, "MEAN SD", tuple[float, float]),
        _scale,
    )
    final_estimator: str | None = setting(
        None, "Another estimator for the reported score.", Option(TEST), one_of(*ESTIMATORS)
    )
    ml_fallback: str = setting(
        "map", "Until the answers are mixed: map (default) or step.", Option(TEST), one_of("map", "step")
    )
    start_theta: float | None = setting(
        None, "Where the first item is aimed; by default the prior's mean.", Option(TEST, "THETA", float)
    )
    quadrature: int | None = setting(
        None,
        "Points for the selectors' and forecasts' integrals.",
        Option(TEST, "N", int),
        partial(whole, least=9, most=2048),
    )
    population: "str | ArrayLike" = setting("normal(0, 1)", "Whom studies simulate, and exposure caps are fitted to.")
    exposure: str | None = setting(
        None,
        "Limit how often items are given: randomesque(5), progressive, sympson_hetter(0.25) or eligibility(0.25).",
        Option(CONSTRAINTS, "TEXT"),
    )
    blueprint: "Source | None" = setting(
        None, "A table of constraints in TestDesign's layout.", Option(CONSTRAINTS, "FILE")
    )
    content: Mapping[str, Mapping[Any, float]] | None = setting(
        None,
        "An attribute's target shares, as in area:algebra=0.6,geometry=0.4.",
        Option(CONSTRAINTS, "TEXT", parse=_content),
    )
    enemies: str | Sequence[Sequence[Any]] = setting(
        (),
        "Items that exclude each other, or an attribute that groups them.",
        Option(CONSTRAINTS, "ID,ID", list[str], _enemies),
    )
    always: Sequence[Any] = setting((), "Items that everyone is asked first, whatever the rule.", _IDS, listed_ids)
    first_items: Sequence[Any] = setting((), "Items that open every test.", _IDS, listed_ids)
    leave_out: str | Sequence[Any] = setting(
        (),
        "Items that are neither given nor scored. The word suspects stands for all that inspect lists.",
        _IDS,
        listed_ids,
    )
    pretest: Sequence[Any] = setting((), "Unscored items.", _IDS, listed_ids)
    pretest_count: int | None = setting(
        None, "How many pretest items each examinee gets; by default one.", Option(CONSTRAINTS, "N", int)
    )
    name: str | None = setting(
        None, "The test's name in addresses and exports; by default its file's, or else test.", check=short_name
    )
    delivery: Delivery = setting(
        Delivery, "How the test is served.", check=partial(_of_kind, Delivery, "a stopwise.Delivery")
    )

    @property
    def rule(self) -> "Rule | None":
        """`stop`, once `checked_settings` has parsed it."""
        return cast("Rule | None", self.stop)
