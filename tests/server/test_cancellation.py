"""Cooperative cancellation of a query, as the server uses it."""

import threading
from concurrent.futures import CancelledError

import pytest

from palmettopy.counting import threads, topic_group

from .servers import TOPIC


def test_cancellation_stops_worker_threads(monkeypatch):
    monkeypatch.setattr(threads, "count_usable_cores", lambda: 2)
    cancelled = threading.Event()
    barrier = threading.Barrier(2)
    finished_tasks = []

    def run_task():
        barrier.wait(30)
        cancelled.set()
        finished_tasks.append(True)

    with pytest.raises(CancelledError):
        threads.run_cancellable(lambda: threads.run_in_parallel([run_task] * 100), cancelled)
    assert len(finished_tasks) == 2


def test_cancellation_stops_query_between_chunks_without_affecting_the_next(conformance_index, monkeypatch):
    expected = conformance_index.coherence(TOPIC)
    cancelled = threading.Event()
    chunks = []
    read_chunks = topic_group.read_chunks

    def read_chunks_and_cancel(cursor, document_count, buffer, _, documents):
        for chunk in read_chunks(cursor, document_count, buffer, 64, documents):
            chunks.append(chunk)
            cancelled.set()
            yield chunk

    with monkeypatch.context() as patch:
        patch.setattr(topic_group, "read_chunks", read_chunks_and_cancel)
        patch.setattr(threads, "count_usable_cores", lambda: 1)
        with pytest.raises(CancelledError):
            threads.run_cancellable(lambda: conformance_index.coherence(TOPIC), cancelled)
    assert len(chunks) == 1
    assert conformance_index.coherence(TOPIC) == expected
