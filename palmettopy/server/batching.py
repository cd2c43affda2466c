"""Dynamic batching of single-topic requests.

Scoring one topic is dominated by Python overhead under the GIL. A batch amortizes that overhead and gives
bit-identical scores. Batching adds no latency: a batch only collects the requests that arrive while it is queued.
"""

import asyncio
from dataclasses import dataclass, field
from functools import partial
from weakref import WeakValueDictionary

from index_builder.errors import InputError

from ..api.index import Index
from ..compat.service_protocol import compute_score_replies
from .queues import WorkQueue

_MAX_BATCH_SIZE = 16


@dataclass
class _Batch:
    task: "asyncio.Task[list[bytes]]" = field(init=False)
    topics: list[list[str]] = field(default_factory=list)
    client_count: int = 0
    is_closed: bool = False

    def close(self) -> None:
        self.is_closed = True


class ScoreBatcher:
    """Scores single topics in batches, on the threads of `queue`."""

    def __init__(self, index: Index, queue: WorkQueue) -> None:
        self._index = index
        self._queue = queue
        self._latest_batches = WeakValueDictionary[object, _Batch]()

    async def score_topic(self, measure: str, words: list[str], release: str) -> bytes:
        """Return the response body of Palmetto's route for `measure`."""
        score_topics = partial(compute_score_replies, self._index, measure, release)
        # The topic length is part of the key, so a short topic never waits for a long one.
        key = (measure, release, len(words))
        batch = self._latest_batches.get(key)
        if batch is None or batch.is_closed or len(batch.topics) == _MAX_BATCH_SIZE:
            batch = self._latest_batches[key] = _Batch()
            batch.task = asyncio.create_task(self._queue.run(partial(score_topics, batch.topics), batch.close))
        topic_index = len(batch.topics)
        batch.topics.append(words)
        batch.client_count += 1
        try:
            return (await asyncio.shield(batch.task))[topic_index]
        except InputError:
            # Another client's topic may have caused the error, so retry this one alone.
            return (await self._queue.run(partial(score_topics, [words])))[0]
        finally:
            batch.client_count -= 1
            if not batch.client_count:
                batch.close()
                batch.task.cancel()
