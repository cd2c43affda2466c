"""A pytest plugin that exposes race conditions: scripts/test -p tests.stalls

While a test runs, the processes that it has started are paused at random, as on a busy machine. In the page's tests,
the browser's requests and the test's own steps are delayed too. `STALL` sets the longest delay, in seconds.
"""

import contextlib
import inspect
import os
import random
import threading
import time

import psutil
import pytest
from playwright.sync_api import Locator, Page

MAX_DELAY_SECONDS = float(os.environ.get("STALL", "0.5"))
DELAY_FETCH_SCRIPT = """{
    const originalFetch = fetch;
    const delay = () => new Promise((resolve) => setTimeout(resolve, %f * Math.random() ** 4));
    window.fetch = async (...request) => (await delay(), originalFetch(...request).finally(delay));
}"""
DELAYED_METHODS = ["click", "dblclick", "fill", "evaluate", "select_option", "set_input_files"]


def draw_delay():
    """Return a delay in seconds. The distribution is heavy-tailed, so that either side of a race can win."""
    return MAX_DELAY_SECONDS * random.SystemRandom().random() ** 4


def stall_children(done):
    while not done.wait(draw_delay() / 4):
        with contextlib.suppress(psutil.Error, IndexError):
            child = random.SystemRandom().choice(psutil.Process().children(recursive=True))
            child.suspend()
            done.wait(draw_delay())
            child.resume()


@pytest.fixture(autouse=True)
def _inject_stalls(request, monkeypatch):
    if "browser" in request.fixturenames:
        page = request.getfixturevalue("page")
        page.add_init_script(DELAY_FETCH_SCRIPT % (MAX_DELAY_SECONDS * 1000))
        page.evaluate(DELAY_FETCH_SCRIPT % (MAX_DELAY_SECONDS * 1000) + "0")
        for playwright_class in (Page, Locator):
            for name in DELAYED_METHODS:
                method = getattr(playwright_class, name)
                monkeypatch.setattr(
                    playwright_class, name, lambda *a, method=method, **k: time.sleep(draw_delay()) or method(*a, **k)
                )
    done = threading.Event()
    # Resuming a process would spoil a test that pauses it on purpose.
    if "SIGSTOP" in inspect.getsource(request.function):
        done.set()
    staller = threading.Thread(target=stall_children, args=[done])
    staller.start()
    yield
    done.set()
    staller.join()
