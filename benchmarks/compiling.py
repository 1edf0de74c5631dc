"""CPU seconds of each first call with an empty kernel cache, and the speed of the process that compiled.

Usage: python -m benchmarks.compiling. Set PYTHONPATH to another checkout's `src` to time that.
"""

import os
import tempfile

if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        # Numba reads this when it is imported.
        os.environ["NUMBA_CACHE_DIR"] = folder
        import numpy as np

        import stopwise as sw
        from benchmarks.blueprints import WORKLOADS, w4_bank
        from benchmarks.timing import heading, row, seconds

        random = np.random.default_rng(1)
        answers = (random.logistic(size=(500, 10)) < random.normal(size=(500, 1))).astype(int)
        blueprint = sw.Design(w4_bank(), blueprint=WORKLOADS / "blueprint_w4.csv")
        calls = {
            "`compare`": lambda: sw.compare(sw.demo_bank(), examinees=2000, threads=1),
            "Traits": lambda: sw.compare(sw.demo_bank("traits"), "each(se(0.3))", examinees=2000, threads=1),
            "`calibrate`": lambda: sw.calibrate(answers),
            "A blueprint": lambda: sw.compare(blueprint, examinees=200, threads=1),
        }
        heading("Call", "First, s", "Again, s")
        for name, call in calls.items():
            row(name, seconds(call)[0], seconds(call)[0])
