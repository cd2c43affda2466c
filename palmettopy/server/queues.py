"""Run blocking work on threads, and cancel it when its client disconnects."""

import asyncio
import threading
from collections.abc import Awaitable, Callable
from concurrent.futures import ThreadPoolExecutor

from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect, Request

from ..counting.threads import run_cancellable

_PERMIT_COUNT = 2
_PERMIT_TIMEOUT_SECONDS = 0.05
_DISCONNECT_POLL_SECONDS = 0.1


class WorkQueue:
    """A thread pool with admission control, for requests of similar size.

    Concurrent threads contend for the GIL, so a job needs one of `_PERMIT_COUNT` permits to start. A job that is still
    running after `_PERMIT_TIMEOUT_SECONDS` releases its permit and continues on its thread.
    """

    def __init__(self, thread_count: int) -> None:
        self._semaphore = asyncio.Semaphore(_PERMIT_COUNT)
        self._executor = ThreadPoolExecutor(thread_count, "request")

    async def run[Result](self, job: Callable[[], Result], on_start: Callable[[], None] = lambda: None) -> Result:
        """Return `job()`. `on_start` is called on the event loop when the job gets a permit.

        If the caller is cancelled, the job either never starts or stops at its next cancellation check.
        """
        cancelled = threading.Event()
        await self._semaphore.acquire()
        on_start()
        future = asyncio.get_running_loop().run_in_executor(self._executor, run_cancellable, job, cancelled)
        try:
            try:
                await asyncio.wait([future], timeout=_PERMIT_TIMEOUT_SECONDS)
            finally:
                self._semaphore.release()
            return await future
        finally:
            cancelled.set()
            future.cancel()


async def await_while_connected[Result](request: Request, awaitable: Awaitable[Result]) -> Result:
    """Await `awaitable`, and cancel it on a client disconnect or a forced shutdown. The body must have been read."""
    future = asyncio.ensure_future(awaitable)
    try:
        while True:
            await asyncio.wait([future], timeout=_DISCONNECT_POLL_SECONDS)
            if future.done():
                return future.result()
            if await request.is_disconnected():
                raise ClientDisconnect
    except asyncio.CancelledError:
        raise HTTPException(503, "The server was shut down before the request finished.") from None
    finally:
        future.cancel()
