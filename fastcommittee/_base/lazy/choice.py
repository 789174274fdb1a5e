"""Which scheduler the user's Dask would take."""

from dask.base import get_scheduler

from .schedulers import LocalScheduler, Scheduler


def current_scheduler(n_jobs: int | None) -> Scheduler:
    """Return that of the active client or, without one, this machine's threads."""
    client = getattr(get_scheduler(), "__self__", None)
    if client is None or not hasattr(client, "scheduler_info"):
        return LocalScheduler(n_jobs)
    from ..parallel.cluster import is_on_worker  # these need distributed
    from .cluster import ClusterScheduler

    return LocalScheduler(n_jobs) if is_on_worker() else ClusterScheduler(client)
