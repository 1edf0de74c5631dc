"""What a simulation expects of each served design."""

import asyncio

from stopwise.server.storage.store import Store
from stopwise.study.compare import Study, compare


class Predictions:
    """Each is simulated once, however many ask for it meanwhile, and those who wait hold no thread."""

    def __init__(self, store: Store) -> None:
        self._store = store
        self._studies: dict[str, asyncio.Task[Study]] = {}

    async def of(self, design_id: str) -> Study:
        if design_id not in self._studies:
            self._studies[design_id] = asyncio.create_task(asyncio.to_thread(self._simulate, design_id))
        return await asyncio.shield(self._studies[design_id])

    def _simulate(self, design_id: str) -> Study:
        design = self._store.design(design_id)
        arm = design._own_arm
        examinees = 1_000 if arm.plan.measured else 4_000
        return compare(design, [arm.stopping.rule], examinees=100 if arm.plan.blueprint else examinees, threads=1)
