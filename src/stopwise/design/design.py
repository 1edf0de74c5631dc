"""A design: everything that decides a test, for studies and for live use alike."""

import secrets
from collections.abc import Iterable
from dataclasses import replace
from functools import cached_property
from typing import Any

import polars as pl

from stopwise._checks import whole
from stopwise._settings import taking
from stopwise.design import kind, toml
from stopwise.design.alerts import Alerts
from stopwise.design.areas import Areas
from stopwise.design.exposure_fit import Fit, SavedFit, digest, fingerprint
from stopwise.design.left_out import bank_in_use, left_out_of, whole_of
from stopwise.design.planner import Planner, checked_settings, named_cuts, reporting_scale
from stopwise.design.saving import DesignTarget, LoadedFile, files_of_bank
from stopwise.design.scale_mistakes import ScaleCheck
from stopwise.design.settings import Settings
from stopwise.design.trait_planner import is_exam
from stopwise.design.traits import traits_of
from stopwise.design.wording.missing_wording import missing_wording
from stopwise.design.wording.presentation import Presentation
from stopwise.design.wording.wording import Wording
from stopwise.engine.constraints.exposure import ExposureCap
from stopwise.engine.randomness import LARGEST_SEED
from stopwise.engine.selectors.information import InformationAtCut
from stopwise.errors import DesignError
from stopwise.files.output.guard import Guard
from stopwise.files.output.writing import PathLike
from stopwise.files.reading import checked_bank, demo_bank
from stopwise.irt.bank import Bank
from stopwise.previous import Previous
from stopwise.rules import Rule
from stopwise.session import Session
from stopwise.simulation.exposure import fitting
from stopwise.simulation.population import Population, as_population
from stopwise.simulation.run import Arm
from stopwise.simulation.workers import Workers, available_threads
from stopwise.spelling import spelled

_DECIDE_THE_BANK = {"leave_out", "pretest", "always", "theta_range"}


class Design:
    """A bank and the way to test with it. A design never changes; `replace` makes another.

    The keyword arguments are those of `Settings`, and can be read back as attributes.

    Attributes:
        bank: The bank, without any items that are left out.
        stop: The stopping rule, or None.
        name: The name that was given, or that of the file it was loaded from, or else `test`.
        min_items: The fewest items in force for that rule.
        max_items: The most.
        cuts_in_force: The cut scores that the rule names, or else the `cuts` setting.
    """

    @taking(Settings)
    def __init__(self, bank: Bank, **settings: Any) -> None:
        self._set_up(bank, checked_settings(settings))
        if self.planner.cuts not in ((), self.cuts_in_force):
            raise DesignError(f"cuts is {self.settings.cuts}, but {self.stop} decides by its own. Drop one of them.")

    def _set_up(
        self,
        bank: Bank,
        settings: Settings,
        saved: SavedFit | None = None,
        constraints: pl.DataFrame | None = None,
        stored: bool = False,
    ) -> None:
        self.settings, self.stop, self.name = settings, settings.rule, settings.name or toml.UNNAMED
        self.bank = bank_in_use(checked_bank(bank), settings)
        self._scale_check = ScaleCheck(settings)
        if not stored:  # People have taken a stored design as it is, and their tests must still open.
            self._scale_check.check_settings()
            settings.delivery._check_placeholders()
        self.population: Population = as_population(settings.population)
        self.planner = Planner(self.bank, settings, constraints)
        if settings.delivery.rest_wrong:
            _check_wrong_answers(self.bank, settings)
        if settings.delivery.go_back:
            kind.goes_back(self.bank, settings)
        self.reporting_scale = reporting_scale(settings)
        self._unfitted = arm = self.planner.arm(self.stop)
        self._alerts = Alerts(settings, arm.plan, self.reporting_scale)
        self._traits = traits_of(settings, arm)
        # What a study or a total may call the sides of every trait that decides.
        lists = {each.sides for each in self._traits.values() if each.cuts or not arm.stopping.has_cuts}
        self._common_sides = lists.pop() if len(lists) == 1 else ()
        self._areas = Areas(arm, settings, self.planner.constraints)
        self._fits: dict[str, Fit] = {}
        self.loaded_from: LoadedFile | None = None
        self.min_items, self.max_items = arm.stopping.min_items, arm.max_items
        self.cuts_in_force = arm.stopping.cuts
        if self.stop is not None:
            _check_aim(arm)
        if saved and isinstance(arm.plan.exposure, ExposureCap):
            key, chances, admission = fingerprint(arm, self.population), saved.admission, None
            unedited = stored or (saved.fingerprint, saved.checksum) == (key, digest(chances))
            if unedited and chances.keys() <= set(self.bank.ids):
                admission = tuple(zip(self.bank.indexes(chances).tolist(), chances.values(), strict=True))
            self._fits[key] = Fit(arm.stopping.rule, admission, saved=True)

    @classmethod
    def assemble(cls, *parts: Any) -> "Design":
        """A design from `toml.Parts`, which are already read."""
        design = cls.__new__(cls)
        design._set_up(*parts)
        return design

    def __getattr__(self, name: str) -> Any:
        if name in Settings.__dataclass_fields__:
            return getattr(self.settings, name)
        raise AttributeError(f"Design has no attribute {name!r}")

    def __repr__(self) -> str:
        return f"<Design {self.name}: {self.description}; stop = {self._unfitted.stopping.rule}>"

    @property
    def description(self) -> str:
        """The settings that decide the path, in one line."""
        plan = self._unfitted.plan
        final = f", final {plan.final_estimator.method.upper()}" if plan.final_estimator else ""
        lengths = " to ".join(map(str, sorted({self.min_items, self.max_items})))
        constraints, weights = self.planner.constraints, zip(self.bank.traits, plan.estimator.overall, strict=False)
        left_out = constraints is not None and constraints.row(0, named=True).get("left_out")
        parts = (
            f"{plan.estimator.method.upper()}{final} scoring",
            f"{self.settings.selector} selection",
            f"{lengths} items",
            plan.measured and plan.measured.description,
            plan.spread and f"items spread by {plan.spread.by}",
            plan.estimator.overall and f"overall = {' + '.join(f'{w:.3g} {name}' for name, w in weights if w)}",
            plan.exposure.name != "none" and f"exposure {plan.exposure}",
            plan.blueprint and f"a blueprint of {len(plan.blueprint.labels)} constraints",
            plan.content and "content shares",
            plan.enemies and "enemy items",
            plan.always and f"{len(plan.always)} always asked",
            plan.pretest and f"{plan.pretest.count} pretest",
            left_out and f"in the blueprint {left_out}",
            self.cuts_in_force and f"cut at theta {' and '.join(f'{cut:g}' for cut in self.cuts_in_force)}",
        )
        return ", ".join(map(str, filter(None, parts)))

    def replace(self, **changes: Any) -> "Design":
        """The same design with some settings, or the `bank`, changed. None restores a default."""
        constraints = None if "blueprint" in changes else self.planner.constraints
        bank = changes.pop("bank", self.bank)
        settings = checked_settings(vars(self.settings) | changes)
        if bank is self.bank and self.settings.leave_out and changes.keys() & _DECIDE_THE_BANK:
            bank = whole_of(bank)
        if "cuts" not in changes and "stop" in changes and named_cuts(settings.rule, settings):
            settings = replace(settings, cuts=None)  # Or the design would state two pass marks.
        design = Design.assemble(bank, settings, None, constraints)
        design._fits, design.loaded_from = dict(self._fits), self.loaded_from
        return design

    def refit(self, population: Any = None) -> "Design":
        """The same design with its exposure parameters to be fitted afresh, to another population if one is given."""
        design = self.replace() if population is None else self.replace(population=population)
        design._fits = {}
        return design

    def _arm(self, rule: Rule | None, workers: Workers) -> Arm:
        """What the engine runs for a rule. Exposure parameters are those saved, or else fitted to the `population`."""
        arm = self.planner.arm(rule)
        _check_aim(arm)
        if not isinstance(arm.plan.exposure, ExposureCap):
            return arm
        fit = self._fit(arm)
        if fit is None:
            fit = Fit(arm.stopping.rule, fitting.fit_admission(arm.plan, arm.stopping, self.population, workers))
            self._fits[fingerprint(arm, self.population)] = fit
        if fit.admission is None:
            raise DesignError(
                f"The exposure parameters saved with the design {self.name} were fitted before its bank or "
                f"settings changed, or have been edited. Run compare on it with {spelled(refit=True)}, and save the "
                "design again."
            )
        baseline_plan = arm.baseline_plan and fitting.with_admission(arm.baseline_plan, fit.admission)
        return replace(arm, plan=fitting.with_admission(arm.plan, fit.admission), baseline_plan=baseline_plan)

    def _fit(self, arm: Arm) -> Fit | None:
        fit = self._fits.get(fingerprint(arm, self.population))
        # Two functions of a user's can have the same text.
        return fit if fit is not None and (fit.rule,) == (arm.stopping.rule,) else None

    def has_saved_fit(self, arm: Arm) -> bool:
        fit = self._fit(arm)
        return fit is not None and fit.saved

    @cached_property
    def _own_arm(self) -> Arm:
        return self._arm(self.stop, Workers(available_threads()))

    @property
    def _own_fit(self) -> SavedFit | None:
        """The exposure parameters of the design's own rule, if it needs any."""
        exposure = self._own_arm.plan.exposure
        if not isinstance(exposure, ExposureCap):
            return None
        chances = {self.bank.ids[item]: chance for item, chance in exposure.admission}
        key = fingerprint(self._own_arm, self.population)
        return SavedFit(fingerprint=key, checksum=digest(chances), admission=chances)

    def start(
        self,
        seed: int | None = None,
        examinee: int = 0,
        exclude: Iterable[Any] = (),
        previous: Previous | None = None,
        seen: Iterable[Any] = (),
    ) -> Session:
        """Begin a live test.

        Args:
            seed: With `examinee`, reproduces that examinee of `compare`. By default a fresh one is drawn.
            examinee: The examinee's number, from 0.
            exclude: Ids of items that this examinee must not get. Those in `always` are asked all the same.
            previous: For a follow-up, the earlier result, or its (theta, se), or such a pair for each trait by name.
                With an overall score, one pair is that score's.
                The test starts there and reports the change. It never enters the score.
            seen: For a retake, the ids of the items that were shown before. The test avoids them and their passages,
                and repeats as few as its constraints allow. Ids that the bank no longer has are passed over.
        """
        seed = secrets.randbelow(2**53) if seed is None else whole("seed", seed, least=0, most=LARGEST_SEED)
        examinee = whole("examinee", examinee, least=0, most=2**53)
        always = set(self.settings.always)
        ids = [id for id in ([exclude] if isinstance(exclude, str) else exclude) if str(id) not in always]
        avoided = ({seen} if isinstance(seen, str) else set(map(str, seen))) - always
        for passage in self.wording.items_of_passages.values() if avoided else ():
            if avoided.intersection(passage):
                avoided.update(passage)
        return Session(
            self._own_arm.plan,
            self._own_arm.stopping,
            seed,
            examinee,
            ids,
            self.reporting_scale,
            self.settings.delivery.skip,
            [trait.sides for trait in self._traits.values()],
            previous,
            frozenset(avoided - always),
            self.settings.delivery.rest_wrong,
            self._alerts.raised,
            self._goes_back,
        )

    @cached_property
    def _goes_back(self) -> bool:
        return kind.goes_back(self.bank, self.settings)

    @cached_property
    def wording(self) -> Wording:
        pretest = self._unfitted.plan.pretest
        ids = dict.fromkeys([*self.bank.ids, *self.settings.always, *(pretest.items if pretest else ())])
        return Wording(self.bank, self.settings.delivery, self.name, list(ids))

    @property
    def languages(self) -> tuple[str, ...]:
        """The tags of the languages in which it is offered, its own first."""
        return self.wording.languages

    def presentation(self, language: str | None = None) -> Presentation:
        """What an examinee is shown in one of the `languages`, by default the design's own."""
        return self.wording.presentation(language)

    def untranslated(self) -> list[str]:
        """Sentences that name what a language leaves untranslated, and other gaps in the wording.

        Wording that cannot be shown at all, such as a broken formula, raises a `DesignError`.
        """
        unused = ["final"] if self._goes_back else ["back", "confirm_end", "finish"]
        if kind.kind_of(self.bank, self.settings) != "questionnaire":
            unused += ["length", "progress"]
        return missing_wording(self.wording, self._traits, unused)

    def save(self, path: PathLike, *, force: bool = False) -> None:
        """Write a design file. A bank or blueprint that came from a frame is written beside it.

        The file that the design was loaded from keeps its comments. Any other needs `force`, unless it is an unchanged
        design that this method wrote. A design without a `name` takes the file's.
        """
        DesignTarget(path, Guard("Design.save", self.files(), force), self.loaded_from).write(self._parts())

    @staticmethod
    def load(path: PathLike) -> "Design":
        """Read a design file."""
        loaded = LoadedFile.at(path)
        try:
            design = Design.assemble(*toml.load(loaded.path))
        except DesignError as error:
            raise type(error)(f"{loaded.path.name}: {error}") from None
        design.loaded_from = loaded
        return design

    def _parts(self, fitted: bool = True) -> toml.Parts:
        """What `assemble` would make this design from."""
        # Ids, so that a later release's idea of a suspect item cannot change a saved test.
        settings = replace(self.settings, leave_out=left_out_of(self.bank))
        return toml.Parts(self.bank, settings, self._own_fit if fitted else None, self.planner.constraints)

    def files(self) -> list[object]:
        """Those that it was read from, which no output may replace."""
        named = self.loaded_from.files() if self.loaded_from else []
        return [*files_of_bank(self.bank), self.settings.blueprint, *named]


def _check_aim(arm: Arm) -> None:
    if isinstance(arm.plan.selector, InformationAtCut) and not arm.plan.cuts:
        raise DesignError(
            f"The selector cut needs a cut score, but {arm.stopping.rule} names none. Pass {spelled('cuts')}."
        )


def _check_wrong_answers(bank: Bank, settings: Settings) -> None:
    kind, refused = settings.delivery.kind, 'on_time_out = "rest_wrong"'
    if kind == "questionnaire" or not (kind or is_exam(bank, settings.mixed_bank)):
        raise DesignError(f'{refused} is for exams. If this is one, set kind = "exam" under [delivery].')
    if (bank.items.directions < 0).any() or (bank.covariance < 0).any():
        raise DesignError(f"{refused} cannot be used: in this bank a wrong answer can raise another trait's score.")


def as_design(design: Design | Bank | None) -> Design:
    """A design from itself, or with default settings from a bank or the bundled one."""
    return design if isinstance(design, Design) else Design(demo_bank() if design is None else design)
