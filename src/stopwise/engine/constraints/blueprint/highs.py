"""The integer solver, HiGHS: beside whatever else in the process uses it, and within reach of Ctrl-C."""

import threading
from concurrent.futures import ThreadPoolExecutor, wait
from typing import Any

import highspy
import numpy as np

from stopwise._kernels import Mask
from stopwise.engine.constraints.blueprint.basis import Matrix
from stopwise.engine.constraints.blueprint.branching import GAP, GAP_OF_UNGIVEN, Problems

_MOST_NODES = 500
_OPTIONS = {"output_flag": False, "threads": 1, "simplex_scale_strategy": 0, "mip_rel_gap": GAP, "mip_abs_gap": 0.0}
_SETTLED = (
    highspy.HighsModelStatus.kOptimal,
    highspy.HighsModelStatus.kInfeasible,
    highspy.HighsModelStatus.kUnboundedOrInfeasible,
)


def solve_in_integers(matrix: Matrix, problem: Problems, start: Mask | None) -> tuple[Mask | None, bool]:
    """For one examinee, the best test found or else `start`, and whether the search ran to its end."""
    model: Any = highspy.Highs()
    columns, nothing = matrix.columns, np.empty(0)
    for option, value in (_OPTIONS | {"mip_max_nodes": _MOST_NODES}).items():
        model.setOptionValue(option, value)
    model.addRows(len(matrix.least_totals), matrix.least_totals, matrix.most_totals, 0, nothing, nothing, nothing)
    starts, rows, weights = matrix.by_variable
    entries = starts[columns]
    model.addCols(
        columns, problem.values, problem.required, problem.allowed,
        entries, starts[:columns], rows[:entries] - columns, weights[:entries],
    )  # fmt: skip
    model.changeColsIntegrality(columns, np.arange(columns), np.ones(columns, np.uint8))
    model.changeObjectiveSense(highspy.ObjSense.kMaximize)
    # Without the required items' worth, a relative gap is a share of the others'.
    model.changeObjectiveOffset(-problem.values[problem.required].sum())
    if start is not None:
        model.setSolution(columns, np.arange(columns, dtype=np.int32), start.astype(float))
        worth, ungiven = problem.values[start].sum(), problem.values[start & ~problem.required].sum()
        model.setOptionValue("mip_abs_gap", min(GAP * worth, GAP_OF_UNGIVEN * ungiven))
    _run_interruptibly(model)
    found = model.getInfo().primal_solution_status == highspy.kSolutionStatusFeasible
    test = np.array(model.getSolution().col_value) > 0.5 if found else start
    return test, model.getModelStatus() in _SETTLED


def _run_interruptibly(model: Any) -> None:
    """Solve an integer model. Python hears Ctrl-C only while its main thread is free, so that thread only waits."""

    def run() -> None:
        # The first run on a thread makes a scheduler, and HiGHS then refuses every model that asks for another number
        # of threads. Dropping it costs its owner nothing, since any run makes a new one.
        highspy.Highs.resetGlobalScheduler(True)
        try:
            model.run()
        finally:
            highspy.Highs.resetGlobalScheduler(True)

    if threading.current_thread() is not threading.main_thread():
        run()
        return
    abandoned = threading.Event()
    model.cbMipInterrupt.subscribe(lambda event: event.interrupt(abandoned.is_set()))
    pool = ThreadPoolExecutor(1)
    try:
        running = pool.submit(run)
        while not running.done():
            wait([running], timeout=0.05)  # A wait without end can sleep through a signal.
        running.result()
    finally:
        abandoned.set()
        pool.shutdown(wait=False)
