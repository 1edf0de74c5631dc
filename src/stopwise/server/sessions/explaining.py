"""A result in words and a picture, as HTML in one language. The end page and the score reports share it."""

import math
import re
from contextlib import suppress
from datetime import UTC, datetime
from statistics import fmean
from typing import Any
from zoneinfo import ZoneInfo

import jinja2
import numpy as np
from babel.dates import format_date
from markupsafe import Markup

from stopwise.design.design import Design
from stopwise.design.wording.languages import locale_of, marks_of, written_number
from stopwise.irt.estimators.base import OVERALL
from stopwise.server.storage.records import Json, SessionRow
from stopwise.simulation.population import Mixture, Normal, Profiles

_TEMPLATES = jinja2.Environment(loader=jinja2.PackageLoader("stopwise.server"), autoescape=True, auto_reload=False)


class Explainer:
    """It tells all that is in the result that it is given, so give it what `views.result_shown` allows the reader."""

    def __init__(self, design: Design, language: str | None) -> None:
        self.design, self.shown = design, design.presentation(language)

    def render(self, template: str, **values: Any) -> Markup:
        """One of `server/templates`, in which this is called `say`."""
        return Markup(_TEMPLATES.get_template(template).render(say=self, **values))

    def marked(self, words: Json) -> Markup:
        """A `text` in its own `language` and `direction`."""
        return Markup('<span lang="{language}" dir="{direction}">{text}</span>').format(**words)

    def label(self, name: str, **values: Any) -> Markup:
        """Each value is isolated, so that a minus sign stays in place in either direction."""
        known = {f"{{{key}}}": Markup("<bdi>{}</bdi>").format(value) for key, value in values.items()}
        text = Markup().join(known.get(part, part) for part in re.split(r"(\{\w+\})", self.shown.labels[name]))
        return self.marked({"text": text, **marks_of(self.shown.label_languages[name])})

    def number(self, value: float, digits: int | None = None) -> str:
        return written_number(value, digits, self.shown.language)

    def date(self, seconds: float, time_zone: str, length: str = "long") -> str:
        """In UTC if the zone is unknown."""
        moment = datetime.fromtimestamp(seconds, UTC)
        with suppress(KeyError, ValueError, OSError):
            moment = moment.astimezone(ZoneInfo(time_zone))
        return format_date(moment, length, locale_of(self.shown.language))

    def title(self, name: str) -> Markup:
        """A trait's. The only one of a bank has none unless the design gives it."""
        if title := self.shown.trait(name).get("title"):
            return self.marked(title)
        if not self.design.bank.structure:
            return Markup()
        return self.label(OVERALL) if name == OVERALL and self.design.overall else Markup.escape(name)

    def ending(self, row: SessionRow) -> list[Markup]:
        """Why the test ended early, apart from `time_up`."""
        result, names = row.result or {}, []
        reasons = [each["reason"] for each in (result, *result.get("traits", {}).values())]
        if result.get("complete") is False:
            names = ["incomplete", *[name for name in ("too_many_skips", "bank_exhausted") if name in reasons][:1]]
        # That a rule ended it would hint at a hidden score or, at a follow-up, at a change.
        elif self.design.delivery.show_score and not row.previous and result["length"] < self.design.max_items:
            by_a_rule = not re.match("items|max_items|blueprint_complete|time_limit", reasons[0])
            names = ["bank_exhausted"] if reasons[0] == "bank_exhausted" else ["enough"] * by_a_rule
        return list(map(self.label, names))

    def scores(self, result: Json, heading: int = 3) -> Markup:
        return Markup().join(self.each_score(result, heading).values())

    def each_score(self, result: Json, heading: int) -> dict[str, Markup]:
        """By name, a section for any overall score, and then one for each trait."""
        parts, averages = result.get("traits", {}), _averages(self.design)
        return {
            name: self._score(name, parts.get(name, result), averages.get(name), heading)
            for name in sorted(self.design._traits, key=parts.__contains__)
        }

    def _score(self, name: str, result: Json, average: float | None, heading: int) -> Markup:
        scale, trait, score = self.design.reporting_scale, self.design._traits[name], result["score"]
        cuts = [scale.of(cut, "place") for cut in trait.cuts]
        ends = [result[end] for end in ("score", "score_lower", "score_upper") if result[end] is not None]
        # In whole SDs, with room for the outer bands.
        thetas = [-3, 3, average or 0, *map(scale.theta_of, ends), *(c + d for c in trait.cuts for d in (-0.5, 0.5))]
        low, high = math.floor(min(thetas)), math.ceil(max(thetas))
        digits = 1 if scale.sd >= 5 else 2
        # A score just short of a cut must not be rounded up to it.
        while digits < 6 and score is not None and any(score < cut <= round(score, digits) for cut in cuts):
            digits += 1
        return self.render(
            "score.html",
            name=name,
            heading=heading,
            trait=trait,
            result=result,
            cuts=cuts,
            digits=digits,
            average=None if average is None else scale.of(average, "place"),
            ticks=[scale.of(theta, "place") for theta in range(low, high + 1, math.ceil((high - low) / 8))],
            across=lambda points: round(100 * (scale.theta_of(points) - low) / (high - low), 2),
        )


def _averages(design: Design) -> dict[str, float]:
    """The population's mean thetas by name. A grid or a list of values is a study's device, and gives none."""
    names, weights = design.bank.traits, design._unfitted.plan.estimator.overall
    match design.population:
        case Normal(mean=mean):
            means = [mean] * len(names)
        case Profiles(means=groups) if len(groups) == len(names):
            means = list(map(fmean, groups))
        case Mixture(means=group) if len(names) == 1:
            means = [fmean(group)]
        case _:
            return {}
    return dict(zip(names, means, strict=True)) | ({OVERALL: float(np.dot(weights, means))} if weights else {})
