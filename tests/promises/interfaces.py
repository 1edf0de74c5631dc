"""One person, who gives the same answers through any interface."""

import io
import re
import shlex
import sys
from contextlib import redirect_stderr, redirect_stdout
from dataclasses import asdict, replace
from unittest.mock import patch

import numpy as np

from stopwise.cli import app
from stopwise.cli.options import as_flags
from stopwise.session import Event
from stopwise.spelling import spelling
from tests.helpers import simulated_responses
from tests.server.processes import OPERATOR

SEED = 7
_OF_A_SCORE = ("theta", "se", "score", "score_lower", "length", "reason", "decision", "change", "change_se", "changed")


class Person:
    """`answers` has the label that they choose on each item, or None where they skip."""

    def __init__(self, case, seed):
        bank, random = replace(case, reversed="no").design.bank, np.random.default_rng(seed)
        theta = random.normal(0, 1.5) + random.normal(0, 0.8, (1, len(bank.traits)))
        (categories,) = simulated_responses(bank, 1, seed, theta if bank.structure else theta[0]).astype(int)
        self.answers = {id: f"answer {category}" for id, category in zip(bank.ids, categories, strict=True)}
        self.seed = seed
        self.answers["SAFE"] = f"answer {seed % 2}"
        if case.skips != "no":
            self.answers |= dict.fromkeys(random.choice(bank.ids, len(bank) // 6))

    def category(self, item):
        return item.category(item.options.index(self.answers[item.id]))

    def takes(self, design, previous=None, seen=()):
        session = design.start(SEED, previous=previous, seen=seen)
        while item := session.next_item:
            if self.answers[item.id] is None:
                session.skip(item)
            else:
                session.answer(item, self.category(item))
        return session

    def wavers(self, design, previous=None, seen=()):
        """They give the same answers in the end, but now and then stray for a few items and go back."""
        session, random = design.start(SEED, previous=previous, seen=seen), np.random.default_rng(self.seed)
        left = 10
        while item := session.next_item:
            strays = 0
            for _ in range(min(left, random.integers(4))):
                stray, trial = session.next_item, design.start(SEED, previous=previous, seen=seen)
                skips, category = (
                    design.delivery.skip != "no" and random.random() < 0.3,
                    random.integers(stray.categories),
                )
                for each in (trial.resume(session.events, stray.id), session):
                    each.skip(stray) if skips else each.answer(stray, category)
                    if trial.result:
                        break
                else:
                    strays += 1
            for _ in range(strays):
                session.undo()
            left -= strays
            assert session.next_item == item
            session.skip(item) if self.answers[item.id] is None else session.answer(item, self.category(item))
        return session

    def events(self, design, ids):
        """If they were given just those items, whatever the design would choose."""
        skipped = 0 if design.delivery.skip == "wrong" else None
        return [
            Event("answer", id, self.category(design.bank.item(id))) if self.answers[id] else Event("skip", id, skipped)
            for id in ids
        ]

    def visits(self, client, visit, wavering=False):
        """The result that the operator sees, and the one that the person does."""
        body = {"seed": SEED, "reference": "ann", "visit": visit}
        created = client.post("/v1/tests/sweep/sessions", headers=OPERATOR, json=body).json()
        url, token = f"/v1/sessions/{created['id']}", {"Authorization": f"Bearer {created['token']}"}
        state = client.get(url, headers=token).json()
        while item := state["item"]:
            if wavering and state["undos_left"]:
                stray = {"item": item["id"], "response": 0, "may_end": False}
                if client.put(at := f"{url}/answers/{state['position']}", headers=token, json=stray).is_success:
                    state = client.delete(at, headers=token).raise_for_status().json()
            label = self.answers[item["id"]]
            reply = {"item": item["id"]} | ({"response": item["options"].index(label)} if label else {"skip": True})
            state = client.put(f"{url}/answers/{state['position']}", headers=token, json=reply).json()
        self.end_page = state["explanation_html"]
        self.report = client.get(f"{url}/report", headers=OPERATOR).raise_for_status().text
        return client.get(url, headers=OPERATOR).json()["result"], state["result"]


def outcome(result):
    """What every interface tells of a result, in one flat mapping."""
    whole = result if isinstance(result, dict) else asdict(result)
    parts = {"": whole, **whole.get("traits", {})}
    flat = {f"{field} {name}": part[field] for name, part in parts.items() for field in _OF_A_SCORE}
    # JSON has no infinity, which is the standard error while ML is stepping.
    flat = {name: None if value in (np.inf, -np.inf) else value for name, value in flat.items()}
    safety = f"{whole['alerts']} {whole['always']}"
    return flat | {"items": " ".join(whole["items"]), "complete": whole["complete"], "safety": safety}


def stopwise(*words):
    """What the command prints. It runs in this process, and a server stops short of listening."""
    printed, words = io.TextIOWrapper(io.BytesIO(), "utf-8"), list(map(str, words))
    with redirect_stdout(printed), redirect_stderr(io.StringIO()), spelling(as_flags):
        with patch.object(sys, "argv", ["stopwise", *words]), patch("stopwise.server.running.run"):
            app(words, standalone_mode=False)
        printed.seek(0)
        return printed.read()


def suggested_commands(text):
    return [shlex.split(command) for command in re.findall(r"(?m)\bstopwise ([a-z]+ .*)$", text)]


def suggested_options(text):
    """Those that come with a value, as in `pass --change 0.5`."""
    return [shlex.split(words) for words in re.findall(r"--[a-z-]+ -?\d+(?:\.\d+)?", " ".join(text.split()))]


def as_options(settings):
    """Typed as a user would, not by the code that spells them in messages."""
    words = []
    for name, value in settings.items():
        flag = {"stop": "--rule", "cuts": "--cut"}.get(name, f"--{name.replace('_', '-')}")
        if name == "blueprint":
            value.write_csv("blueprint.csv")
            words += [flag, "blueprint.csv"]
        elif name == "content":
            words += [flag, "area:" + ",".join(f"{area}={share}" for area, share in value["area"].items())]
        elif name == "overall":
            words += [flag, ",".join(f"{trait}={weight}" for trait, weight in value.items())]
        elif name == "enemies":
            words += [word for group in value for word in (flag, ",".join(group))]
        elif isinstance(value, bool):
            words += [flag] * value
        elif name != "name":
            words += [flag, *value] if isinstance(value, tuple) else [flag, ",".join(map(str, np.atleast_1d(value)))]
    return words
