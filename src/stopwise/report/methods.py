"""What a reader needs in order to repeat a result."""

import platform
from dataclasses import dataclass
from importlib.metadata import version

from stopwise._version import VERSION
from stopwise.irt.bank import Bank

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
        return {
            "Bank": self.bank.reading,
            "Bank fingerprint": self.bank.fingerprint,
            "Design": "; ".join([self.design, *(f"{name}: {value}" for name, value in self.details.items())]),
            "Examinees": self.examinees,
            **({} if self.seed is None else {"Seed": str(self.seed)}),
            "Software": versions(),
        }
