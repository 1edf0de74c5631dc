"""The sweep of promises at full size: for each, the combination of features that comes nearest to breaking it.

An argument sets the size, as a multiple of that in the tests.
"""

import os
import subprocess
import sys
from collections import defaultdict

from benchmarks.timing import heading, row
from tests.promises.rates import CASES, MOST_ERRORS, rates_of

FULL_SIZE = 5


def main(size):
    found = defaultdict(list)
    for case in CASES:
        for rate in rates_of(case, size):
            found[rate.promise].append((rate, case))
    heading("Promise", "Rates", "Broken", "Mean", "Worst", "Monte Carlo errors over", "Its features")
    for promise, rates in found.items():
        broken = [(rate, case) for rate, case in rates if rate.errors_over > MOST_ERRORS]
        mean = sum(rate.found for rate, _ in rates) / len(rates)
        for rate, case in broken or [max(rates, key=lambda pair: pair[0].errors_over)]:
            row(promise, len(rates), len(broken), f"{mean:.1%}", f"{rate.found:.1%}", f"{rate.errors_over:.1f}", case)
    tests = [f"tests/promises/test_{job}.py" for job in ("calibration", "tuning")]
    command = [sys.executable, "-m", "pytest", "-q", "-m", "slow", *tests]
    sys.exit(subprocess.call(command, env=os.environ | {"STOPWISE_SWEEP_SIZE": f"{size:g}"}))


if __name__ == "__main__":
    main(float(sys.argv[1]) if sys.argv[1:] else FULL_SIZE)
