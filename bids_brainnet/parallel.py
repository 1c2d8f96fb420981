"""Spreading work over cores or a Dask cluster. Each task computes on one thread, so results never depend on either."""

import logging
import os
import pickle
import shutil
import tempfile
import threading
import time
import warnings
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import BrokenExecutor, CancelledError, ThreadPoolExecutor
from contextlib import contextmanager
from contextvars import ContextVar
from functools import partial
from importlib.metadata import version
from pathlib import Path
from typing import Any, TypeVar

from threadpoolctl import threadpool_limits

from .console import log, progress
from .errors import InputMissing, WorkerLost, WrongUsage

Item = TypeVar("Item")
Result = TypeVar("Result")
CLUSTER: ContextVar[Any] = ContextVar("cluster", default=None)
ALLOCATIONS = ("SLURM_CPUS_PER_TASK", "SLURM_CPUS_ON_NODE", "NSLOTS", "NCPUS", "LSB_DJOB_NUMPROC")
WORTH_PROCESSES = 100  # small tasks; fewer do not repay the start of the workers
ROOM_TO_SHARE_ARRAYS = 2**31  # in bytes; `apptainer --containall` offers 64 MB


def available_cpus() -> int:
    """Respects CPU affinity and cgroup quotas, and the word of a batch system that enforces neither."""
    import joblib

    given = next((int(count) for name in ALLOCATIONS if (count := os.environ.get(name, "")).isdecimal()), 0)
    return int(min(joblib.cpu_count(), given or joblib.cpu_count()))


def in_threads(function: Callable[[Item], Result], items: Iterable[Item], n_cpus: int, label: str = "") -> list[Result]:
    """For work that releases the GIL: decompression, linear algebra, Arrow's readers."""
    items = list(items)
    pool = ThreadPoolExecutor(n_cpus)
    try:
        with threadpool_limits(1):
            return list(progress(pool.map(function, items), len(items), label))
    finally:
        pool.shutdown(cancel_futures=True)


def spread(
    function: Callable[[Item], Result], items: Iterable[Item], n_cpus: int, label: str = "", processes: bool = False
) -> list[Result]:
    """Run tasks on the Dask cluster if one is connected, else in local threads or processes.

    A task may run twice, and far from the user's screen: it returns its problems rather than logging them.
    """
    items = list(items)
    if CLUSTER.get():
        results = _on_cluster(CLUSTER.get(), function, items)
    elif not processes:
        return in_threads(function, items, n_cpus, label)
    elif (workers := min(n_cpus, len(items))) > 1:
        results = _in_processes(function, items, workers)
    else:
        results = (_alone(item, function) for item in items)
    return list(progress(results, len(items), label))


def _alone(item: Item, function: Callable[[Item], Result]) -> Result:
    with threadpool_limits(1):
        return function(item)


def _in_processes(function: Callable[[Item], Result], items: list[Item], workers: int) -> Iterator[Result]:
    from joblib import Parallel, delayed, parallel_config

    # Large arrays reach the workers as one mapped file where there is room for it, else as a copy for each task.
    scratch = os.environ.get("JOBLIB_TEMP_FOLDER") or tempfile.gettempdir()
    mapped_from = "1M" if shutil.disk_usage(scratch).free > ROOM_TO_SHARE_ARRAYS else None
    # loky takes a fold's memory for a leak and renews the worker between tasks, which loses nothing.
    warnings.filterwarnings("ignore", "A worker stopped while some jobs were given")
    with parallel_config("loky", inner_max_num_threads=1, initializer=_end_with, initargs=(os.getpid(),)):
        pool = Parallel(workers, return_as="generator", max_nbytes=mapped_from)
    try:
        yield from pool(delayed(function)(item) for item in items)
    except BrokenExecutor as error:
        raise WorkerLost(
            "A worker process was killed, most likely for lack of memory. "
            "Give the job more memory or lower --n-cpus, then rerun: finished work is kept."
        ) from error


def _end_with(parent: int) -> None:
    """The workers of a killed job would otherwise go on writing, then hold their memory for minutes."""

    def watch() -> None:
        while os.getppid() == parent:
            time.sleep(0.2)
        os._exit(1)

    threading.Thread(target=watch, daemon=True).start()


def _on_cluster(client: Any, function: Callable[[Item], Result], items: list[Item]) -> Iterator[Result]:
    """The function may carry a whole cohort, so it is sent once. As a task's result, it outlives any worker."""
    import cloudpickle
    from distributed import KilledWorker

    try:
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "Sending large graph")
            shared = client.submit(pickle.loads, cloudpickle.dumps(function), pure=False)
        futures = [client.submit(partial(_alone, item), shared, pure=False) for item in items]
        yield from (future.result() for future in futures)
    except KilledWorker as error:
        raise WorkerLost(
            "One task killed several Dask workers in turn, most likely for lack of memory. "
            "Give the workers more, then rerun: finished work is kept."
        ) from error
    except CancelledError as error:
        raise WorkerLost("The Dask scheduler is gone. Start it again, then rerun: finished work is kept.") from error


@contextmanager
def cluster(scheduler: str | None) -> Iterator[None]:
    """Send the tasks of `spread` to a Dask scheduler, given by its address or its scheduler file."""
    if scheduler is None:
        yield
        return
    with _connect(scheduler) as client:
        releases = client.run(version, "bids_brainnet", on_error="return")
        if others := [worker for worker, release in releases.items() if release != version("bids_brainnet")]:
            raise WrongUsage(f"The Dask worker {others[0]} lacks this release of bids_brainnet. Install it there.")
        log.info("The Dask cluster has %s.", f"{len(releases)} worker(s)" if releases else "no worker yet; waiting")
        token = CLUSTER.set(client)
        try:
            yield
        finally:
            CLUSTER.reset(token)


def _connect(scheduler: str) -> Any:
    try:
        from distributed import Client
    except ImportError as error:
        raise WrongUsage("--dask-scheduler needs Dask: install bids_brainnet with its `cluster` extra.") from error
    logging.getLogger("distributed.client").setLevel(logging.CRITICAL)  # it logs tracebacks of what it then raises
    is_file = Path(scheduler).is_file()
    if not is_file and ":" not in scheduler:
        raise InputMissing(f"--dask-scheduler {scheduler} is neither a scheduler file nor an address with a port.")
    try:
        return Client(**{"scheduler_file" if is_file else "address": scheduler}, set_as_default=False)
    except (OSError, ValueError) as error:
        raise InputMissing(f"No Dask scheduler answers at {scheduler}: {error}") from error
