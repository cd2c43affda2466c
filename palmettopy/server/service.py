"""State that all routes share: the index, the settings, the limits and the work queues."""

import functools
import ipaddress
from collections.abc import Sequence, Sized
from typing import Literal

from starlette.exceptions import HTTPException

from index_builder.errors import InputError
from index_builder.stores.stored_documents import StoredDocuments

from ..api.index import Index
from ..coherence.compat_modes import CompatMode
from ..coherence.options import Options
from .queues import WorkQueue

# Limits for one request. The body limit is for the JSON routes, and the form limit for Java Palmetto's routes.
MAX_TOPICS = 10_000
MAX_MODELS = 50
MAX_BODY_BYTES = 4_000_000
LARGE_BODY_BYTES = 300_000
MAX_FORM_BYTES = 100_000
_SINGLE_TOPIC_BYTES = 1_000
# A filtered index takes memory for each document of the whole index.
_CACHED_FILTER_COUNT = 4

Publication = Literal["none", "metadata", "text", "all"]
"""Which stored data clients may read. `metadata` includes the documents' ids."""


def get_default_publication(address: str, proxy_host_names: Sequence[str]) -> Publication:
    """Publish stored data only if a server that is bound to the IP `address` has no clients on other machines."""
    return "all" if ipaddress.ip_address(address).is_loopback and not proxy_host_names else "none"


class Service:
    """A served index.

    A compatibility mode selects whose scores to reproduce: ours, a Java Palmetto release's, or gensim's. `compat` is
    the mode for requests that name none; None selects the index's. Each `WorkQueue` is a separate thread pool, so that
    small requests do not wait for large ones.
    """

    def __init__(self, index: Index, compat: str | None, max_words: int, publication: Publication = "none") -> None:
        self.index = index
        self.documents = StoredDocuments(index.store)
        self.publication = publication
        self._filter_documents = functools.lru_cache(_CACHED_FILTER_COUNT)(index.filter_documents)
        self.compat = compat
        self.max_words = max_words
        self.default_mode = Options.from_keywords(compat=compat).resolve_mode(index.store)
        self.single_topic_queue = WorkQueue(thread_count=16)
        # For searches of the vocabulary for replacement words, which are slow even for a small request.
        self.suggestion_queue = WorkQueue(thread_count=4)
        self.analysis_queue = WorkQueue(thread_count=2)
        self.group_queue = WorkQueue(thread_count=2)
        self._queues_by_max_bytes = {
            _SINGLE_TOPIC_BYTES: self.single_topic_queue,
            20_000: WorkQueue(thread_count=4),
            LARGE_BODY_BYTES: WorkQueue(thread_count=2),
            # One request of this size saturates all cores, so a second thread would only slow down small requests.
            MAX_BODY_BYTES: WorkQueue(thread_count=1),
        }

    def select_queue(self, body: bytes, is_filtered: bool = False) -> WorkQueue:
        """Select the queue for a JSON request by the size of its `body`, which estimates its cost."""
        # A filter reads a metadata field of every document, so it must not occupy the latency-critical queue.
        size = max(len(body), _SINGLE_TOPIC_BYTES + 1) if is_filtered else len(body)
        return next(queue for max_bytes, queue in self._queues_by_max_bytes.items() if size <= max_bytes)

    def publishes(self, kind: Literal["metadata", "text"]) -> bool:
        """Return whether clients may read stored data of this `kind`."""
        return self.publication in (kind, "all")

    def require_published(self, kind: Literal["metadata", "text"]) -> None:
        """Raise an error with status 403 unless clients may read stored data of this `kind`."""
        if not self.publishes(kind):
            raise HTTPException(
                403, f"This server does not publish the documents' {kind}. Its owner can allow that with --publish."
            )

    def filter_index(self, conditions: Sequence[str]) -> Index:
        """Return the index of the documents that match all `conditions`. This blocks, so call it in a queued job."""
        if not conditions:
            return self.index
        # The results and the error messages of a filter reveal the fields' values.
        self.require_published("metadata")
        return self._filter_documents(tuple(conditions))

    def get_default_measures(self, mode: CompatMode) -> tuple[str, ...]:
        """Return the measures for a request that names none. Only UMass works on an index without positions."""
        return mode.default_measures if self.index.store.has_positions else ("umass",)

    def check_topic_length(self, words: Sized, topic_label: str = "The topic", hint: str = "Send fewer") -> None:
        """Raise InputError if there are more than `max_words` words."""
        if len(words) > self.max_words:
            raise InputError(
                f"{topic_label} has {len(words):,} words; the limit is {self.max_words:,}. "
                f"{hint}, or start the server with a higher --max-words."
            )
