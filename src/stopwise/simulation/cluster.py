"""Blocks on Dask distributed. Dask does the scheduling, and runs a block again if its worker dies."""

import uuid
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from operator import call
from typing import Any

from stopwise._extras import needs_extra
from stopwise._version import VERSION
from stopwise.errors import DesignError

with needs_extra("cluster", "Running on a cluster"):
    import cloudpickle
    from distributed import Client

_PATIENCE_SECONDS = 20


@contextmanager
def connected(scheduler: Any) -> Iterator[Any]:
    """The user's client, or one of our own for an address."""
    if not isinstance(scheduler, str | Client):
        raise DesignError(f"scheduler must be an address or a distributed.Client, not {scheduler!r}.")
    client: Any = scheduler
    with ExitStack() as stack:
        if isinstance(scheduler, str):
            try:
                client = Client(scheduler, timeout=_PATIENCE_SECONDS / 2, set_as_default=False)
            except (OSError, ValueError) as error:
                raise DesignError(f"Cannot reach a Dask scheduler at {scheduler}: {error}") from None
            stack.callback(client.close)
        try:
            client.wait_for_workers(1, timeout=_PATIENCE_SECONDS)
        except TimeoutError:
            raise DesignError("The scheduler has no workers. Start one with: dask worker ADDRESS") from None
        yield client


def remote_submitter(client: Any, job: Any) -> Callable[[int, int], Any]:
    # As a task, unlike scattered data, the job can be rebuilt when the only worker that holds it dies.
    shared = client.submit(_load, cloudpickle.dumps(job), VERSION, key=f"stopwise-job-{uuid.uuid4().hex}")
    return lambda first, count: client.submit(call, shared, first, count, key=f"stopwise-block-{uuid.uuid4().hex}")


def _load(pickled: bytes, version: str) -> Any:
    if version != VERSION:
        raise DesignError(f"A worker runs Stopwise {VERSION}, not {version}. Install the same version everywhere.")
    return cloudpickle.loads(pickled)
