"""Every model, estimator, selector, rule and constraint, one at a time, on banks of three sizes, beside Python mirt.

Usage: python -m benchmarks.sweep [--interfaces] [SIZE ...] [CELL ...]. --interfaces times the command line and HTTP.
"""

import sys
import tempfile
import time
import warnings
from functools import cache
from pathlib import Path

import httpx
import numpy as np
import polars as pl
from mirt import cat

import stopwise as sw
from benchmarks import python_mirt
from benchmarks.timing import STOPWISE, PatienceEnded, heading, live_steps, patience, process, rate, row, seconds
from tests.server.processes import OPERATOR, Server

SIZES, LONGEST, TARGET = (20, 500, 20_000), 20, 0.25
_PEER_SECONDS = 12
BLUEPRINT = pl.DataFrame({"TYPE": ["Number"], "CONDITION": ["area"], "LB": [2]})


@cache
def bank_of(model, size):
    random = np.random.default_rng([size, len(model)])
    a, b = random.lognormal(0.3, 0.25, size), random.normal(0, 1.2, size)
    steps = {f"b{k + 1}": b - 0.8 + 0.8 * k + random.uniform(-0.3, 0.3, size) for k in range(3)}
    columns = {
        "2pl": {"a": a, "b": b},
        "3pl": {"a": a, "b": b, "c": random.uniform(0.05, 0.25, size)},
        "graded": {"a": a, **steps},
        "gpcm": {"a": a / 1.5, **steps},
        "nominal": {
            **{f"a{k}": a * k / 1.5 for k in (1, 2, 3)},
            **{f"c{k}": random.normal(-a * k * b / 1.5, 0.5) for k in (1, 2, 3)},
        },
    }[model]
    return sw.read_bank(pl.DataFrame(columns | {"area": np.arange(size) % 4}), D=1, model=model)


def with_se(rule):
    return lambda model: {"stopping_rule": cat.CombinedStop([cat.StandardErrorStop(TARGET), rule(model)])}


def areas(model):
    return {
        "content_constraint": cat.ContentBlueprint(
            [cat.ContentArea(str(k), set(range(k, model.n_items, 4)), 2) for k in range(4)]
        )
    }


SE = f"se({TARGET})"
# Our settings and, where it has the same feature, the peer's. Its KL and MEI are variants of ours.
CELLS = {
    **{model: ({"model": model}, {}) for model in ("2pl", "3pl", "graded", "gpcm", "nominal")},
    **{name: ({"estimator": name}, {"scoring_method": name.upper()}) for name in ("map", "ml", "wle")},
    **{name: ({"selector": name}, None) for name in ("mlwi", "mpwi", "mepv", "klp")},
    **{
        ours: ({"selector": ours}, {"item_selection": theirs})
        for ours, theirs in (("mei", "MEI"), ("kl", "KL"), ("difficulty", "Urry"), ("random", "random"))
    },
    "items": ({"stop": f"items({LONGEST})"}, {"se_threshold": 1e-9}),
    "min_info": ({"stop": f"{SE} | min_info(0.2)"}, with_se(lambda model: cat.MinInformationStop(model, 0.2))),
    "theta_change": ({"stop": f"{SE} | theta_change(0.02)"}, with_se(lambda _: cat.ThetaChangeStop(0.02, 1))),
    "se_change": ({"stop": f"{SE} | se_change(0.005)"}, with_se(lambda _: cat.SEChangeStop(0.005))),
    "pser": ({"stop": f"pser({TARGET})"}, with_se(lambda model: cat.PredictedSEReductionStop(model))),
    "interval": ({"stop": "interval(0, level=0.9)"}, lambda _: {"stopping_rule": cat.ClassificationStop(0)}),
    **{
        rule.partition("(")[0]: ({"stop": f"{SE} | {rule}"}, None)
        for rule in ("all_lowest(5)", "curtail(0.25)", "curtail_clt(0.25)", "once(se_change(0.005))")
    },
    **{name: ({"stop": f"{name}(0, 0.2)"}, None) for name in ("sprt", "glr", "curtail_decision")},
    "randomesque": ({"exposure": "randomesque(5)"}, {"exposure_control": "randomesque"}),
    "progressive": ({"exposure": "progressive"}, {"exposure_control": "progressive"}),
    "sympson_hetter": ({"exposure": "sympson_hetter(0.25)"}, {"exposure_control": "sympson-hetter"}),
    "content": ({"content": {"area": dict.fromkeys(range(4), 1)}}, areas),
    "enemies": ({"enemies": [[k, k + 1] for k in range(1, 8, 2)]}, None),
    "blueprint": ({"blueprint": BLUEPRINT}, None),
}


def design_of(name, size):
    settings = {"stop": SE, "min_items": 5, "max_items": LONGEST, "name": f"{name}-{size}", **CELLS[name][0]}
    if name == "sympson_hetter" and size < 100:
        settings["max_items"] = 5  # Twenty items cannot meet the cap in longer tests.
        settings["exposure"] = "sympson_hetter(0.4)"
    return sw.Design(bank_of(settings.pop("model", "3pl"), size), **settings)


def in_python(name, design):
    def ours(count):
        return sw.compare(design, examinees=count, threads=1).summary["mean_length"][0]

    speed, length = rate(ours, 5, 10_000, budget=3)
    small = 100 / speed if speed < 100 else seconds(lambda: ours(100))[0]
    step, peer = live_steps(design, 40, budget=0.5).mean(), CELLS[name][1]
    if peer is None:
        return length, 1000 * small, speed, None, None, 1000 * step, None
    model = python_mirt.model_of(design.bank)
    settings = {"se_threshold": TARGET, "min_items": 5, "max_items": design.max_items} | (
        peer(model) if callable(peer) else peer
    )
    engine = python_mirt.engine(model, **settings)
    try:
        with patience(_PEER_SECONDS):
            peer_speed, (peer_length, _) = rate(
                lambda count: python_mirt.simulate(engine, np.random.default_rng(1).normal(size=count)), 1, 10_000
            )
        times = speed / peer_speed
    except PatienceEnded:
        # Its search for a study size runs at most three studies of one second, or of one examinee if that takes longer.
        peer_length, times = None, f"over {speed * _PEER_SECONDS / 4:,.0f}"
    return (
        length,
        1000 * small,
        speed,
        peer_length,
        times,
        1000 * step,
        python_mirt.live_step(engine, design.bank, 0.3) / step,
    )


def through_interfaces(designs, folder):
    heading("Cell", "Command line adds, s", "HTTP answer, ms")
    for design in designs:
        design.save(folder / f"{design.name}.toml")
    with (
        Server(*folder.glob("*.toml"), "--database", folder / "tests.db") as server,
        httpx.Client(base_url=server.url, headers=OPERATOR, trust_env=False, timeout=60) as http,
    ):
        for design in designs:
            command, _ = process([*STOPWISE, "compare", folder / f"{design.name}.toml", "--examinees", 10])
            warm, _ = seconds(lambda design=design: sw.compare(design, examinees=10), time.perf_counter)
            state, steps = http.post(f"/v1/tests/{design.name}/sessions").json(), []
            while state["item"]:
                url, body = (
                    f"/v1/sessions/{state['id']}/answers/{state['position']}",
                    {"item": state["item"]["id"], "score": len(steps) % 2},
                )
                took, reply = seconds(lambda url=url, body=body: http.put(url, json=body), time.perf_counter)
                state, steps = reply.json(), [*steps, took]
            row(design.name, command - warm, 1000 * float(np.median(steps)))


def beside_the_peer(designs):
    heading(
        "Cell",
        "Items",
        "Mean length",
        "100 examinees, ms",
        "Tests per CPU second",
        "Peer's length",
        "Times the peer",
        "Live step, ms",
        "Times the peer",
    )
    for (name, size), design in designs.items():
        row(name, size, *in_python(name, design))


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    sizes, names = [int(word) for word in sys.argv if word.isdigit()], [word for word in sys.argv if word in CELLS]
    designs = {(name, size): design_of(name, size) for size in sizes or SIZES for name in names or CELLS}
    if "--interfaces" in sys.argv:
        with tempfile.TemporaryDirectory() as folder:
            through_interfaces(list(designs.values()), Path(folder))
    else:
        beside_the_peer(designs)
