"""Run one with `python -m benchmarks.NAME`, while nothing else runs."""

import os

# Peers are compared per CPU second, and idle threads that spin would count against them.
for _variable in ("OPENBLAS_NUM_THREADS", "RAYON_NUM_THREADS"):
    os.environ.setdefault(_variable, "1")
