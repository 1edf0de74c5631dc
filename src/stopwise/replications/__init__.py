"""The two papers, run again through the public API alone."""

from typing import Any

from stopwise._checks import choice, whole
from stopwise.progress import working
from stopwise.replications import babcock_weiss, tai
from stopwise.replications.outcome import Replication

__all__ = ["STUDIES", "Replication", "replicate"]

STUDIES = {"babcock-weiss-2012": babcock_weiss.run, "tai-2025": tai.run}


@working("replicating")
def replicate(study: str, *, draws: int = 5, seed: int = 1, examinees: int = 1_000, **running: Any) -> Replication:
    """Run a paper's study on banks drawn as it describes, and put each published cell beside their spread.

    Args:
        study: `babcock-weiss-2012` or `tai-2025`.
        draws: How often the banks are drawn. The originals are not available, and one draw can move a cell by 10%.
        seed: The first draw's seed; the others follow it.
        examinees: At each true theta. Both papers used 1,000.
        **running: `threads`, `scheduler` or `progress`, as for `compare`.
    """
    first = whole("seed", seed, least=0, most=2**62)
    seeds = range(first, first + whole("draws", draws, most=10_000))
    return STUDIES[choice("study", study, STUDIES)](seeds, whole("examinees", examinees, least=10, most=10**6), running)
