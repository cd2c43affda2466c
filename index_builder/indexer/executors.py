"""The executors of a build's tasks: this process, a process pool, or a Dask cluster."""

import atexit
import contextlib
import gc
import multiprocessing
import os
import signal
import sys
import threading
import time
from collections.abc import Callable, Iterator
from concurrent.futures import CancelledError, Executor, Future
from dataclasses import dataclass
from typing import Any

from ..errors import InputError, PalmettoError, import_extra
from ..jit import load_kernels
from ..utils.limits import get_max_workers
from .budget import MemoryBudget, resolve_jobs
from .workspace import RESUME_HINT

_CONNECT_TIMEOUT_SECONDS = 20
_WORKER_KILLED_MESSAGE = f"A worker process was killed. If it ran out of memory, lower --memory. Then {RESUME_HINT}."
_SCHEDULER_LOST_MESSAGE = f"The connection to the Dask scheduler was lost. Restart it, and {RESUME_HINT}."


@dataclass(frozen=True)
class WorkerPool:
    """The workers that a build may use: local processes, or those of a Dask `client`."""

    worker_count: int
    section_bytes: int
    """The memory that each worker may fill with tokens before it flushes them to its shard file."""
    client: Any = None

    def start_executor(self, process_count: int) -> contextlib.AbstractContextManager[Executor]:
        """Start the executor. A local one has `process_count` processes, and with 1 it runs tasks in this process."""
        if self.client is not None:
            return _start_dask_executor(self.client)
        return contextlib.nullcontext(_InlineExecutor()) if process_count == 1 else _start_process_pool(process_count)

    def check_connection(self) -> None:
        """Raise an error if the Dask scheduler is lost. A task that is being sent or fetched then never ends."""
        if self.client is not None and self.client.status != "running":
            raise PalmettoError(_SCHEDULER_LOST_MESSAGE)


@contextlib.contextmanager
def open_worker_pool(
    jobs: int | None, memory: int | str, scheduler: str | None, library_bytes: int
) -> Iterator[WorkerPool]:
    """Provide up to `jobs` workers, as many as fit into `memory`. `scheduler` is the address of a Dask scheduler.

    `library_bytes` is the memory that optional libraries, such as a lemmatizer, add to each process.
    """
    local_jobs = resolve_jobs(jobs)
    # `budget.allocate_workers(requested_count)` returns the `worker_count` that fits, and `section_bytes`.
    budget = MemoryBudget(memory, library_bytes)
    # The kernels are compiled here once, instead of in every worker.
    load_kernels()
    if scheduler:
        with _connect_to_scheduler(scheduler) as client:
            yield WorkerPool(*budget.allocate_workers(jobs or sum(client.nthreads().values())), client)
    else:
        # A daemon, such as a worker of multiprocessing.Pool, may not have children.
        # `get_max_workers` is the bound that the limits on open files and address space impose.
        max_workers = 1 if multiprocessing.current_process().daemon else get_max_workers()
        yield WorkerPool(*budget.allocate_workers(min(local_jobs, max_workers)))


class _InlineExecutor(Executor):
    def submit(self, function: Callable[..., Any], /, *arguments: Any, **keywords: Any) -> Future[Any]:
        future: Future[Any] = Future()
        future.set_result(function(*arguments, **keywords))
        return future


@contextlib.contextmanager
def _start_process_pool(process_count: int) -> Iterator[Executor]:
    # Unlike the standard pool, loky's workers never run the user's script again, so it needs no __main__ guard.
    import loky

    # loky would take a large token buffer or a lemmatizer's dictionary for a leak, warn, and restart the worker.
    env = {"OPENBLAS_NUM_THREADS": "1", "LOKY_MAX_MEMORY_LEAK_SIZE": str(sys.maxsize)}
    # Otherwise glibc returns each block's memory to the system, and page-faults it in again for the next block.
    env |= {"MALLOC_MMAP_THRESHOLD_": str(8 << 20), "MALLOC_TRIM_THRESHOLD_": str(16 << 20)}
    pool = loky.ProcessPoolExecutor(process_count, initializer=_initialize_worker, initargs=(os.getpid(),), env=env)
    try:
        with _block_sigint():
            pool.submit(int)  # The first task starts the workers.
        yield pool
        pool.shutdown()
    except loky.BrokenProcessPool as error:
        raise PalmettoError(_WORKER_KILLED_MESSAGE) from error
    finally:
        pool.shutdown(kill_workers=True)


@contextlib.contextmanager
def _block_sigint() -> Iterator[None]:
    """Block SIGINT. New workers inherit the signal mask, so Ctrl-C cannot interrupt their imports with a traceback."""
    if sys.platform == "win32":
        yield
        return
    from multiprocessing import resource_tracker

    # The tracker is started first, because starting it would unblock the signal.
    resource_tracker.ensure_running()
    previous_mask = signal.pthread_sigmask(signal.SIG_BLOCK, {signal.SIGINT})
    try:
        yield
    finally:
        signal.pthread_sigmask(signal.SIG_SETMASK, previous_mask)


def _initialize_worker(parent_pid: int) -> None:
    """Ignore SIGINT, which the parent handles, and exit when the parent does, even after SIGKILL."""

    def watch_parent() -> None:
        while os.getppid() == parent_pid:
            time.sleep(0.2)
        os._exit(1)

    signal.signal(signal.SIGINT, signal.SIG_IGN)
    # The parent waits for this process to exit, which is faster without a final garbage collection.
    atexit.register(gc.freeze)
    # This cannot work on Windows, where a launcher starts the worker and a parent's id never changes.
    if os.name == "posix":
        threading.Thread(target=watch_parent, daemon=True).start()


@contextlib.contextmanager
def _connect_to_scheduler(address: str) -> Iterator[Any]:
    distributed = import_extra("distributed", "dask")
    try:
        client = distributed.Client(address, timeout=_CONNECT_TIMEOUT_SECONDS, set_as_default=False)
    except (OSError, ValueError) as error:
        raise InputError(f"--scheduler {address}: cannot connect ({error}). Start one with: dask scheduler") from error
    with client:
        try:
            client.wait_for_workers(1, timeout=_CONNECT_TIMEOUT_SECONDS)
        except TimeoutError:
            raise InputError(f"--scheduler {address} has no workers. Start some with: dask worker {address}") from None
        yield client


@contextlib.contextmanager
def _start_dask_executor(client: Any) -> Iterator[Executor]:
    from distributed import KilledWorker
    from distributed.client import ClosedClientError
    from distributed.comm import CommClosedError

    executor = client.get_executor(pure=False)
    try:
        yield executor
    except KilledWorker as error:
        raise PalmettoError(_WORKER_KILLED_MESSAGE) from error
    except (CancelledError, ClosedClientError, CommClosedError) as error:
        raise PalmettoError(_SCHEDULER_LOST_MESSAGE) from error
    finally:
        executor.shutdown(wait=False)
