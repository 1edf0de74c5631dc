"""Tests under blueprints.

Usage: python -m benchmarks.blueprints [CHECKOUT]. With the folder of another checkout, that is timed in the same run.
"""

import json
import os
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import polars as pl

import stopwise as sw
from benchmarks.timing import heading, live_steps, row, seconds

ROOT = Path(__file__).parents[1]
WORKLOADS = ROOT / "benchmarks" / "workloads"
EXAMINEES = 2_000


def w4_bank():
    return sw.read_bank(WORKLOADS / "bank_3pl.csv", attributes=WORKLOADS / "bank_3pl_attributes.csv", D=1)


def of_testdesign(name, size):
    folder = Path(os.environ["STOPWISE_TEST_DATA"], "real-data", name)
    items, attributes, table = (
        folder / f"{kind}_{name}_{size}.csv" for kind in ("itempool", "itemattrib", "constraints")
    )
    return sw.Design(sw.read_bank(items, attributes=attributes), blueprint=table)


def exam():
    """W4 with 15 to 40 items, at least 2 of each area and 4 of each level, 2,400 seconds, and a cap."""
    table = pl.read_csv(WORKLOADS / "blueprint_w4.csv")
    enemies = [None] * (table.height - 4)
    table = table.with_columns(LB=pl.Series([15, 2, 4, None, *enemies]), UB=pl.Series([40, 10, 16, 2400, *enemies]))
    return sw.Design(w4_bank(), blueprint=table, stop="se(0.3)", exposure="eligibility(0.25)")


def figures():
    designs = {"W4": sw.Design(w4_bank(), blueprint=WORKLOADS / "blueprint_w4.csv")}
    if os.environ.get("STOPWISE_TEST_DATA"):
        designs |= {"`science`": of_testdesign("science", 1000), "`reading`": of_testdesign("reading", 303)}
        designs["`reading` under a cap"] = designs["`reading`"].replace(exposure="eligibility(0.25)")
    found = {}
    for name, design in designs.items():
        sw.compare(design, examinees=2, threads=1)
        took, study = seconds(lambda design=design: sw.compare(design, examinees=EXAMINEES, threads=1))
        step = 1000 * float(np.mean(live_steps(design, 100)))
        found[name] = EXAMINEES / took, study.summary["rmse"][0], study.compliance["met"].min(), step
    return found


def figures_of(checkout):
    code = "import json; from benchmarks.blueprints import figures; print(json.dumps(figures()))"
    environment = os.environ | {"PYTHONPATH": str(Path(checkout, "src").resolve())}
    return json.loads(subprocess.check_output([sys.executable, "-c", code], cwd=ROOT, env=environment))


if __name__ == "__main__":
    others = figures_of(sys.argv[1]) if sys.argv[1:] else {}
    heading("Blueprint", "Tests per CPU second", "RMSE", "Rows met", "Live step, ms", "Times the other", "Its RMSE")
    for name, (speed, rmse, met, step) in figures().items():
        other = (speed / others[name][0], f"{others[name][1]:.4f}") if others else (None, None)
        row(name, speed, f"{rmse:.4f}", f"{met:.0%}", step, *other)
    took, study = seconds(lambda: sw.compare(exam(), examinees=EXAMINEES), time.perf_counter)
    heading("A variable-length exam with a cap", "Seconds", "Mean length", "Highest exposure")
    row("Fitted, and compared", took, study.summary["mean_length"][0], study.overlap["max_exposure"][0])
