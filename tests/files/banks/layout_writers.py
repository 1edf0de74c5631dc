"""Writes a made-up bank in each program's layout.

An item is a dict with `id`, `model` and `a`, and either `b` and `c` (logistic) or `steps` (graded, gpcm). A writer
takes a list of them and returns the file's text. `WRITERS` says what each layout can hold.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np


class Writer(NamedTuple):
    """A layout, with its models, the options that reading it needs, and its limits."""

    write: Callable
    models: tuple
    options: dict
    guessing: bool = True
    rasch: bool = False
    shared_steps: bool = False

    def made_up(self, random, size=6):
        """Items that fit the layout, with ids of four characters and numbers of three decimals."""
        items, shared = [], np.array([-1.125, 0.25, 0.875])
        for index in range(size):
            model = self.models[index % len(self.models)]
            slope = 1.0 if self.rasch else round(random.uniform(0.6, 2.4), 3)
            location = round(random.uniform(-2, 2), 3)
            item = {"id": f"Q{index + 1:03}", "model": model, "a": slope}
            if model == "logistic":
                item |= {"b": location, "c": round(random.uniform(0.1, 0.3), 3) if self.guessing else 0.0}
            else:
                own = np.cumsum(random.uniform(0.3, 1, random.integers(2, 5))) - 1.2
                item["steps"] = (location + (shared if self.shared_steps else own)).round(3).tolist()
            items.append(item)
        return items


def plain(items):
    """The items as rows of the plain layout, with D = 1."""
    rows = []
    for item in items:
        steps = {f"b{k}": step for k, step in enumerate(item.get("steps", ()), start=1)}
        own = {name: value for name, value in item.items() if name != "steps"}
        rows.append({**own, "D": 1.0, **steps, "categories": len(_steps(item)) + 1})
    return rows


def _steps(item):
    return item.get("steps") or [item["b"]]


def _after_slope(item):
    return item.get("steps") or [item["b"], item["c"]]


def _padded(values, width):
    return [*values, *[""] * (width - len(values))]


def _numbered(pattern, count):
    return [pattern.format(k) for k in range(1, count + 1)]


def _text(rows, separator=","):
    return "".join(separator.join(map(str, row)) + "\n" for row in rows)


def _fixed(values):
    return "".join(f"{value:10.5f}" for value in values)


def pool(items):
    names = {"logistic": "3PL", "graded": "GR", "gpcm": "GPC"}
    rows = [[item["id"], names[item["model"]], item["a"], *_padded(_after_slope(item), 4)] for item in items]
    return _text([["ID", "MODEL", *_numbered("PAR{}", 5)], *rows])


def wingen(items):
    names = {"logistic": "3PLM", "graded": "GRM", "gpcm": "GPCM"}
    rows = [[item["id"], names[item["model"]], len(_steps(item)) + 1, item["a"], *_after_slope(item)] for item in items]
    return _text(rows, "\t")


def flexmirt(items):
    rows = []
    for item in items:
        intercepts = [-item["a"] * step for step in _steps(item)]
        if item["model"] == "logistic":
            code, values = 1, [np.log(item["c"] / (1 - item["c"])), *intercepts, item["a"]]
        elif item["model"] == "graded":
            code, values = 2, [*intercepts, item["a"]]
        else:
            code, values = 3, [0, 1.0, *[0.0] * (len(intercepts) - 1), item["a"], 1, *np.cumsum(intercepts)]
        rows.append([1, item["id"], 1, 1, code, len(intercepts) + 1, *values])
    return _text([*rows, [0, "Group1", 1, 1, 0, 0.0, 1.0]], "\t")


def parscale(items):
    is_gpcm = any(item["model"] == "gpcm" for item in items)
    summary = f"MADEUP  {len(items):5}{len(items):5}{7 if is_gpcm else 3:5}    0    1"
    lines = ["Made-up items", "", summary, "    1" * len(items), "GROUP 01"]
    for item in items:
        location = _steps(item)[0]
        offsets = [location - step for step in _steps(item)]
        estimates = _fixed([item["a"], 0.1, location, 0.1, item.get("c", 0), 0])
        lines.append(f"BLOCK   {len(offsets) + 1:5}{item['id']:4}{estimates}")
        lines += [_fixed([0, *offsets] if is_gpcm else [*offsets, 0]), _fixed([0.1] * (len(offsets) + 1))]
    return "\n".join(lines) + "\n"


def bilog(items):
    lines = ["Made-up items", "", f"   1{len(items):4}", f"{len(items):4}"]
    for position, item in enumerate(items, start=1):
        a, b = item["a"], item["b"]
        values = [-a * b, 0.1, a, 0.1, b, 0.1, a / np.hypot(1, a), 0.1, item["c"], 0.1, 0, 0]
        lines.append(f"{item['id']:8}MADEUP  {_fixed(values)}{position:14}10")
    return "\n".join(lines) + "\n"


def winsteps(items):
    rows = [[entry, item["b"], 1, "80.0", "40.0", ".25", item["id"]] for entry, item in enumerate(items, start=1)]
    return "; ITEM  Made-up items\n;ENTRY MEASURE ST COUNT SCORE MODLSE NAME\n" + _text(rows, "  ")


def conquest(items):
    return "".join(f"{k:10}{item['b']:10.5f}   /* item {item['id']} */\n" for k, item in enumerate(items, start=1))


def tam(items):
    rows = [["", "item", "N", "M", "xsi.item", *_numbered("AXsi_.Cat{}", 4), *_numbered("B.Cat{}.Dim1", 4)]]
    for item in items:
        xsi = item["a"] * np.cumsum(_steps(item))
        slopes = [item["a"] * k if k <= len(xsi) else 0 for k in range(1, 5)]
        rows.append([item["id"], item["id"], 500, 0.5, xsi[-1] / len(xsi), *_padded(xsi, 4), *slopes])
    return _text(rows)


def mirt_rsm(items):
    shared = items[0]["steps"]
    rows = [[item["id"], item["a"], *shared, item["a"] * (shared[0] - item["steps"][0])] for item in items]
    return _text([["", "a1", *_numbered("b{}", len(shared)), "c"], *rows])


def mirt_grsm(items):
    shared = [-step for step in items[0]["steps"]]
    rows = [[item["id"], item["a"], *shared, -item["steps"][0] - shared[0]] for item in items]
    return _text([["", "a1", *_numbered("b{}", len(shared)), "c"], *rows])


def timss(items):
    headings = ["Slope (aj)", "Location (bj)", "Guessing (cj)", *_numbered("Step {0} (dj{0})", 4)]
    rows = [["Item", *(cell for heading in headings for cell in (heading, ""))]]
    for item in items:
        location = round(np.mean(_steps(item)), 3)
        offsets = [round(location - step, 3) for step in item.get("steps", ())]
        values = [item["a"], location, item.get("c", ""), *_padded(offsets, 4)]
        rows.append([item["id"], *(cell for value in values for cell in (value, "" if value == "" else "(0.05)"))])
    return _text(rows)


def concerto(items):
    options = [heading for k in range(1, 6) for heading in (f"responseLabel{k}", f"responseScore{k}")]
    rows = [["id", "question", *_numbered("p{}", 5), *options]]
    for item in items:
        scored = [cell for score in range(len(_steps(item)) + 1) for cell in (f"Option {score}", score)]
        rows.append(
            [item["id"], "A made-up question", item["a"], *_padded(_after_slope(item), 4), *_padded(scored, 10)]
        )
    return _text(rows)


_ALL = ("logistic", "graded", "gpcm")
WRITERS = {
    "testdesign": Writer(pool, _ALL, {}),
    "wingen": Writer(wingen, _ALL, {"D": 1}),
    "flexmirt": Writer(flexmirt, _ALL, {}),
    "parscale_graded": Writer(parscale, ("logistic", "graded"), {"D": 1}),
    "parscale_gpcm": Writer(parscale, ("logistic", "gpcm"), {"D": 1}),
    "bilog": Writer(bilog, ("logistic",), {"D": 1}),
    "winsteps": Writer(winsteps, ("logistic",), {}, guessing=False, rasch=True),
    "conquest": Writer(conquest, ("logistic",), {}, guessing=False, rasch=True),
    "tam": Writer(tam, ("logistic", "gpcm"), {}, guessing=False),
    "mirt_rsm": Writer(mirt_rsm, ("gpcm",), {}, rasch=True, shared_steps=True),
    "mirt_grsm": Writer(mirt_grsm, ("graded",), {"model": "graded"}, shared_steps=True),
    "timss": Writer(timss, ("logistic", "gpcm"), {"D": 1}),
    "concerto": Writer(concerto, ("logistic", "graded"), {"D": 1, "model": "graded"}),
}
