"""Running a fit's tasks on the Dask cluster that the user has made joblib's backend.

This talks to the backend's client itself. joblib would scatter the shared data to one
worker, whose death would then lose the fit. Here the data is a task: the scheduler keeps
it, each worker fetches it once, and whatever a dead worker held is made again.
"""

import warnings
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import partial
from typing import Any, TypeVar

from distributed import Client, as_completed, get_worker
from sklearn import config_context, get_config

Shared = TypeVar("Shared")
Result = TypeVar("Result")


def is_on_worker() -> bool:
    """Tell whether this is itself a task, which must not wait for other tasks."""
    try:
        get_worker()
    except ValueError:
        return False
    return True


def map_on_cluster(
    client: Client,
    calls: Sequence[Callable[[Shared], Result]],
    shared: Shared,
    options: Mapping[str, Any],
) -> Iterator[tuple[int, Result]]:
    """Yield the place and the result of each ``call(shared)`` as it ends.

    The options are the user's for ``Client.submit``, such as ``retries`` and ``resources``.
    """
    options, config = {**options, "pure": False}, get_config()
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Sending large graph")
        # Inside a partial, so that Dask does not search the data for its own objects.
        data = client.submit(partial(shared_data, shared), **options)
    places = {}
    try:
        for place, call in enumerate(calls):
            task = partial(fit_task, call, config)
            places[client.submit(task, data, **options)] = place
        for future in as_completed(places, loop=client.loop):
            yield places[future], future.result()
    finally:
        client.cancel([*places, data])


def fit_task(
    call: Callable[[Shared], Result], config: Mapping[str, object], shared: Shared
) -> Result:
    """Make a call under the configuration that scikit-learn had in the user's thread."""
    with config_context(**config):
        return call(shared)


def shared_data(shared: Shared) -> Shared:
    """Return the data; Dask names its task after this function."""
    return shared
