"""A factorial study's finished cells, kept as the sums from which all their tables follow."""

import hashlib
import json
from dataclasses import dataclass
from functools import cache
from importlib.metadata import version
from pathlib import Path

import numpy as np

from stopwise.design.design import Design
from stopwise.design.snapshot import snapshot
from stopwise.engine.selectors.registry import is_built_in
from stopwise.files.output.writing import explained, write_text
from stopwise.rules import Rule
from stopwise.simulation.workers import Sums


def identity(design: Design, rules: list[Rule]) -> str | None:
    """All that a cell's results depend on; None if that includes a user's code, which can read anything at all."""
    plan = design.planner.arm(None).plan
    own_rules = [*rules, *([] if design.stop is None else [design.stop])]
    if not all(rule.built_in for rule in own_rules) or not is_built_in(plan.selector):
        return None
    return repr((_software(), snapshot(design, fitted=False), plan.selector, [str(rule) for rule in rules]))


@cache
def _software() -> str:
    """The package's source, which can change without its version, and the libraries that compute."""
    digest = hashlib.sha256()
    for path in sorted(Path(__file__).parent.parent.rglob("*.py")):
        digest.update(path.read_bytes())
    return " ".join([digest.hexdigest(), *map(version, ("numpy", "numba", "highspy"))])


@dataclass(frozen=True)
class Checkpoint:
    """The file's first line is a digest of `inputs` and the rest, so a damaged or misplaced one is never believed."""

    folder: Path
    inputs: str

    @property
    def path(self) -> Path:
        return self.folder / f"{self._digest('')[:24]}.sums"

    def _digest(self, text: str) -> str:
        return hashlib.sha256((self.inputs + text).encode()).hexdigest()

    def read(self) -> list[Sums] | None:
        """None if it is damaged."""
        with explained(self.path):
            digest, _, text = self.path.read_text("ascii", errors="replace").partition("\n")
        return json.loads(text, object_hook=_restored) if digest == self._digest(text) else None

    def write(self, sums: list[Sums]) -> None:
        """As JSON, which unlike a pickle cannot run code."""
        text = json.dumps(sums, separators=(",", ":"), default=np.ndarray.tolist)
        write_text(self.path, f"{self._digest(text)}\n{text}")


def _restored(sums: Sums) -> Sums:
    return {name: each if isinstance(each, dict) else np.array(each, object) for name, each in sums.items()}
