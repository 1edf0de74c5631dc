"""W1 to W3 beside Python mirt and catsim, in one run."""

import time
import warnings

import numpy as np
from catsim import estimation, initialization, selection, simulation, stopping

import stopwise as sw
from benchmarks import python_mirt
from benchmarks.timing import heading, live_steps, rate, row, seconds
from tests.helpers import workload

GRID = np.linspace(-3, 3, 13)
# The bank, the estimator, the target SE, the length limits, and true values for so many examinees.
WORKLOADS = {
    "W1": ("3pl", "ml", 0.315, (1, 100), lambda count: np.resize(GRID, count)),
    "W2": ("3pl", "eap", None, (30, 30), lambda count: np.random.default_rng(1).normal(size=count)),
    "W3": ("grm", "eap", 0.3, (4, 12), lambda count: np.random.default_rng(1).normal(size=count)),
}


def catsim(bank, target, limits, thetas):
    """It has ML only, and right/wrong items only."""
    items = np.column_stack([bank.parameters["a", "b", "c"].to_numpy(), np.ones(len(bank))])
    stopper = stopping.MinErrorStopper(target or 1e-9, *limits)
    simulator = simulation.Simulator(
        items,
        thetas,
        initialization.FixedPointInitializer(0),
        selection.MaxInfoSelector(),
        estimation.NumericalSearchEstimator(),
        stopper,
    )
    simulator.simulate()
    return float(np.mean([len(given) for given in simulator.administered_items])), float(simulator.rmse)


def measure(name, bank_name, estimator, target, limits, thetas):
    bank = workload(bank_name)
    design = sw.Design(
        bank, estimator=estimator, stop=target and f"se({target})", min_items=limits[0], max_items=limits[1]
    )
    engine = python_mirt.engine(
        python_mirt.model_of(bank),
        scoring_method=estimator.upper(),
        se_threshold=target or 1e-9,
        min_items=limits[0],
        max_items=limits[1],
    )

    def ours(count, threads=1):
        study = sw.compare(
            design,
            design._own_arm.stopping.rule,
            examinees=count,
            population=GRID if name == "W1" else None,
            threads=threads,
        )
        return study.summary["mean_length", "rmse"].row(0)

    peers = {"mirt": rate(lambda count: python_mirt.simulate(engine, thetas(count)), 130, 10**6, budget=12)}
    if bank_name == "3pl":
        peers["catsim (ML)"] = rate(lambda count: catsim(bank, target, limits, thetas(count)), 13, 10**6, budget=8)
    speed, work = rate(ours, 1000, 10**7, budget=4)
    one, two = (
        seconds(lambda threads=threads: ours(int(4 * speed), threads), time.perf_counter)[0] for threads in (1, 2)
    )
    row(
        name,
        "Stopwise",
        speed,
        *work,
        1000 * live_steps(design).mean(),
        f"{speed / max(each for each, _ in peers.values()):,.0f}x; two threads {one / two:.2f}x",
    )
    for peer, (peer_speed, peer_work) in peers.items():
        row(
            "",
            peer,
            peer_speed,
            *peer_work,
            1000 * python_mirt.live_step(engine, bank) if peer == "mirt" else None,
            None,
        )


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    heading("", "", "Tests per CPU second", "Mean length", "RMSE", "Live step, ms", "Against the faster peer")
    for name, settings in WORKLOADS.items():
        measure(name, *settings)
