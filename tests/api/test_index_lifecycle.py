"""An open index detects changes to its files, and survives a fork."""

import os
import pickle
import signal
import subprocess
import sys
import threading
from functools import cached_property

import joblib
import pytest

import palmettopy
from palmettopy import BadIndexError

from .support import TEXTS, TOPIC


@pytest.mark.parametrize("jobs", [1, 2])
@pytest.mark.slow
def test_rebuilt_index_raises_in_any_process(jobs, tmp_path):
    index = palmettopy.build_index(TEXTS, tmp_path / "idx")
    pickled = pickle.dumps(index)
    palmettopy.build_index(["river game", "lake team"], tmp_path / "idx", overwrite=True)
    with pytest.raises((BadIndexError, pickle.PicklingError)) as raised:
        joblib.Parallel(jobs)(joblib.delayed(index.coherence)(TOPIC, "npmi") for _ in range(2))
    assert "has changed since it was opened" in f"{raised.value} {raised.value.__cause__}"
    with pytest.raises(BadIndexError, match="now holds another index"):
        pickle.loads(pickled)


def test_queries_raise_on_changed_or_closed_index(tmp_path):
    changed = palmettopy.build_index(TEXTS, tmp_path / "idx")
    changed.coherence(TOPIC)
    with palmettopy.open_index(changed.path) as closed:
        closed.coherence(TOPIC)
    next(changed.path.glob("*.shard")).write_bytes(b"")
    queries = {"coherence": TOPIC, "score": [TOPIC], "explain": TOPIC, "compare": {"a": [TOPIC]}, "counts": TOPIC}
    for name, argument in {**queries, "documents_with": TOPIC}.items():
        for index, message in ((changed, "has changed"), (closed, "closed")):
            with pytest.raises(BadIndexError, match=message):
                getattr(index, name)(argument)


@pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning")
def test_fork_during_cached_property_does_not_deadlock():
    started = threading.Event()
    release = threading.Event()

    class Slow:
        @cached_property
        def value(self):
            started.set()
            return threading.current_thread() is threading.main_thread() or release.wait(60)

    thread = threading.Thread(target=lambda: Slow().value)
    thread.start()
    started.wait()
    if not (child := os.fork()):
        signal.signal(signal.SIGALRM, signal.SIG_DFL)
        signal.alarm(20)
        release.set()
        os._exit(0 if Slow().value else 1)
    release.set()
    assert os.waitpid(child, 0)[1] == 0


@pytest.mark.slow
def test_fork_during_first_query_does_not_deadlock(small_index):
    program = """
import os, signal, sys, threading, time, palmettopy
index = palmettopy.open_index(sys.argv[1])
index.analysis.terms("imports are done first, since Python's own import locks do not survive a fork")
threading.Thread(target=index.score, args=([["river", "lake"]],)).start()
children = []
for _ in range(5):
    time.sleep(0.005)
    if not (child := os.fork()):
        signal.alarm(100)
        os._exit(0 if index.coherence("river lake", "npmi") > 0 else 1)
    children.append(child)
sys.exit(any([os.waitpid(child, 0)[1] for child in children]))
"""
    small_index.score([TOPIC])
    subprocess.run([sys.executable, "-W", "ignore", "-c", program, small_index.path], check=True, timeout=200)
