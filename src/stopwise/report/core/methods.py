"""What a reader needs in order to repeat a result."""

import itertools
import platform
from dataclasses import dataclass
from importlib.metadata import version

import numpy as np

from stopwise._version import VERSION
from stopwise.irt.bank import Bank

_MOST_PAIRS = 45

PAPERS = {
    "babcock-weiss-2012": "Babcock, B., & Weiss, D. J. (2012). Termination criteria in computerized adaptive tests: Do "
    "variable-length CATs provide efficient and effective measurement? Journal of Computerized Adaptive Testing, 1(1). "
    "doi:10.7333/1212-0101001",
    "tai-2025": "Tai, M. H., DeWeese, J. N., & Weiss, D. J. (2025). Stochastic curtailment: A new approach to improve "
    "efficiency of variable-length computerized adaptive tests. Journal of Computerized Adaptive Testing, 12(4). "
    "doi:10.7333/2508-1204165",
}


def versions() -> str:
    return f"Stopwise {VERSION}, Python {platform.python_version()}, NumPy {version('numpy')}, Numba {version('numba')}"


def correlations(bank: Bank) -> str:
    """Each pair's or, where there are too many to read, their range; and the SDs unless all are 1."""
    sds = np.sqrt(np.diag(bank.covariance))
    values = (bank.covariance / np.outer(sds, sds))[np.triu_indices(len(sds), 1)]
    if set(values) == {0}:
        text = "none: the traits are taken to be uncorrelated"
    elif len(values) > 1 and np.ptp(values) < 1e-9:
        text = f"{values[0]:z.2f} between every two traits"
    elif len(values) > _MOST_PAIRS:
        text = f"from {values.min():z.2f} to {values.max():z.2f}, with median {np.median(values):z.2f}"
    else:
        pairs = zip(itertools.combinations(bank.traits, 2), values, strict=True)
        text = "; ".join(f"{first} with {second} {value:z.2f}" for (first, second), value in pairs)
    if np.allclose(sds, 1):
        return text
    return f"{text}. SDs: " + ", ".join(f"{name} {sd:.2f}" for name, sd in zip(bank.traits, sds, strict=True))


@dataclass(frozen=True)
class Methods:
    """A result's bank, design, examinees and seed."""

    bank: Bank
    design: str
    details: dict[str, str]
    examinees: str
    seed: int | None

    def heading(self) -> list[str]:
        """The lines that open a command's output. The first says how the bank was read."""
        return [self.bank.reading, self.design, self.examinees + ("" if self.seed is None else f"; seed {self.seed}")]

    def entries(self) -> dict[str, str]:
        entries = {
            "Bank": self.bank.reading,
            "Bank fingerprint": self.bank.fingerprint,
            "Correlations": correlations(self.bank),
            "Design": self.design,
            **self.details,
            "Examinees": self.examinees,
            "Seed": self.seed,
            "Software": versions(),
        }
        return {name: str(value) for name, value in entries.items() if value not in ("", None)}
