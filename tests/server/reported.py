"""Made-up candidates and patients whose score reports are read."""

import numpy as np
import polars as pl

import stopwise as sw
from tests.server.stored import Stored
from tests.trait_banks import equal_correlations

DAY = 86_400
DOMAINS = ("adding", "subtracting", "<b>times</b>", "dividing")
ABOUT = "How much this has got in the way of your everyday life during the past seven days."


def licence(domains=DOMAINS, length=26, **delivery):
    """Its right option is the second. The last domain gets two items, if the test has 26."""
    size = 10 * len(domains)
    items = pl.DataFrame({"id": [f"SECRET{number}" for number in range(size)], "domain": list(domains) * 10})
    items = items.with_columns(a=1.7, b=0.0, D=1.0, text=pl.lit("SECRET?"), options=pl.lit("x|y"), key=pl.lit("B"))
    items = items.with_columns(domain_ar=pl.col("domain").replace_strict({"adding": "الجمع"}, default=None))
    weights = np.array([4] * (len(domains) - 1) + [1])
    return sw.Design(
        sw.read_bank(items),
        name="licence",
        stop=f"items({length})",
        cuts=0.1,
        sides=["fail", "pass"],
        scale=(500, 100),
        content={"domain": dict(zip(domains, (weights / weights.sum()).tolist(), strict=True))},
        delivery=sw.Delivery(**{"title": "Arithmetic", "languages": {"ar": {"title": "الحساب"}}} | delivery),
    )


def sit(store, design, answers=None, at=0, **settings):
    """Gets the first domain wrong, the second right, and every other item of the rest right."""
    sitting, seen = Stored(store, design, seed=1, **settings).begin(at), []
    while (item := sitting.record.pending) and len(seen) != answers:
        seen.append(domain := int(item.removeprefix("SECRET")) % (len(design.bank) // 10))
        sitting.answer(at + 1, domain if domain < 2 else seen.count(domain) % 2)
    return sitting


def clinic(traits=1, slope=2.5, **delivery):
    names = [f"Symptom {number + 1}" for number in range(traits)]
    items = pl.DataFrame({"id": [f"SECRET{number}" for number in range(3 * traits)], "trait": names * 3})
    items = items.with_columns(a=slope, b1=-1.0, b2=0.0, b3=1.0, D=1.0, options=pl.lit("Never|Rarely|Often|Always"))
    several = {"traits": "trait", "correlations": pl.DataFrame(equal_correlations(traits, 0.3), names)}
    words = {"about": ABOUT, "higher_is": "worse", "sides": ["well", "mild", "severe"]}
    usual = {"title": "Your health", "traits": dict.fromkeys(names, words), "languages": {"ar": {"title": "صحتك"}}}
    return sw.Design(
        sw.read_bank(items, model="graded", **(several if traits > 1 else {})),
        name="clinic",
        stop=f"items({3 * traits})",
        cuts=[0.5, 1.5],
        scale=(50, 10),
        delivery=sw.Delivery(**usual | delivery),
    )


def attend(store, design, responses, reference="P1", **settings):
    """A visit a week, with one response to everything at each."""
    return [
        Stored(store, design, reference=reference, visit=f"week {week}", **settings)
        .begin(7 * DAY * week)
        .finish(7 * DAY * week + 60, response)
        for week, response in enumerate(responses)
    ]
