"""Run tasks on a shared thread pool, with cooperative cancellation. Kernels release the GIL, so threads suffice."""

import contextvars
import functools
import os
import threading
from collections.abc import Callable, Sequence
from concurrent.futures import CancelledError, ThreadPoolExecutor

from index_builder.utils.cores import count_usable_cores

_cancel_event: contextvars.ContextVar[threading.Event | None] = contextvars.ContextVar("cancel_event", default=None)


def run_cancellable[Result](function: Callable[[], Result], cancel_event: threading.Event) -> Result:
    """Return `function()`, or raise `CancelledError` soon after another thread sets `cancel_event`."""
    token = _cancel_event.set(cancel_event)
    try:
        return function()
    finally:
        _cancel_event.reset(token)


def raise_if_cancelled() -> None:
    """A cancellation point for long loops: raise `CancelledError` if the enclosing `run_cancellable` is cancelled."""
    if (event := _cancel_event.get()) and event.is_set():
        raise CancelledError


@functools.cache
def _get_thread_pool() -> ThreadPoolExecutor:
    return ThreadPoolExecutor(max(1, count_usable_cores() - 1), "palmettopy")


if hasattr(os, "register_at_fork"):
    # A forked child inherits the pool object, but none of its threads.
    os.register_at_fork(after_in_child=_get_thread_pool.cache_clear)


def run_in_parallel(tasks: Sequence[Callable[[], None]], max_threads: int | None = None) -> None:
    """Run `tasks` on up to `max_threads` threads, by default one per core. The first exception skips the rest.

    The calling thread runs tasks too, and never waits for a worker to start, so a busy pool cannot block a small query.
    """
    pending = list(reversed(tasks))
    has_failed = threading.Event()

    def run_pending_tasks() -> None:
        try:
            while not has_failed.is_set():
                try:
                    task = pending.pop()
                except IndexError:
                    return
                raise_if_cancelled()
                task()
        except BaseException:
            has_failed.set()
            raise

    worker_count = min(max_threads or count_usable_cores(), len(tasks)) - 1
    # The workers run in a copy of the caller's context, so they see its cancel event.
    workers = [
        _get_thread_pool().submit(contextvars.copy_context().run, run_pending_tasks) for _ in range(worker_count)
    ]
    try:
        run_pending_tasks()
    finally:
        # Even after a failure, no worker may still be reading the index when this function returns.
        for worker in workers:
            if not worker.cancel():
                worker.result()
