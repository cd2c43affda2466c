"""Launch Debian's Chromium and Firefox, and drive the page in them."""

import contextlib
import shutil

import pytest
from playwright.sync_api import expect

from ..waiting import wait_until

_CHROMIUM_FLAGS = ["--disable-gpu", "--disable-quic", "--disable-background-networking", "--disable-component-update"]
_LAUNCH_OPTIONS = {
    "chromium": {"args": _CHROMIUM_FLAGS},
    # The channel makes Playwright drive a stock Firefox through WebDriver BiDi. Playwright cannot follow a page into
    # the back-forward cache, so that is disabled.
    "firefox": {"channel": "moz-firefox", "firefox_user_prefs": {"browser.sessionhistory.max_total_viewers": 0}},
}
_EXECUTABLES = {"chromium": "chromium", "firefox": "firefox-esr"}
expect.set_options(timeout=60_000)


@contextlib.contextmanager
def launch_browser(playwright, name, download_directory):
    """Yield a browser context that saves files in `download_directory`."""
    if not (executable := shutil.which(_EXECUTABLES[name])):
        pytest.skip(f"{_EXECUTABLES[name]} is not on the PATH")
    launch = getattr(playwright, name).launch
    with launch(executable_path=executable, downloads_path=download_directory, **_LAUNCH_OPTIONS[name]) as browser:
        context = browser.new_context()
        context.set_default_timeout(60_000)
        yield context


def score_text(page, text):
    page.fill("#text", text)
    page.click("#score")
    wait_for_scores(page)


def open_files(page, **texts):
    """Open a file NAME.txt for each keyword argument."""
    files = [{"name": f"{name}.txt", "mimeType": "text/plain", "buffer": text.encode()} for name, text in texts.items()]
    page.set_input_files("#file", files)


def wait_for_scores(page):
    """Wait until the displayed scores match the form."""
    expect(page.locator("#results[aria-busy=false]:not(.stale)")).to_be_visible()


def reveal_option(page, name):
    page.evaluate("document.querySelector('#options').open = true")
    return page.locator(f"[name={name}]")


def capture_download(page, action):
    """Return the text of the one file that `action` downloads. Firefox does not report downloads to Playwright."""

    def read_new_file():
        # This call lets Playwright process the browser's events.
        page.evaluate("0")
        new_paths = set(page.download_directory.iterdir()) - old_paths
        # A browser writes to a temporary file, beside an empty one that it then replaces.
        with contextlib.suppress(FileNotFoundError):
            if new_paths and all(path.suffix in ("", ".csv") and path.stat().st_size for path in new_paths):
                (path,) = new_paths
                return path.read_text("utf-8")
        return None

    old_paths = set(page.download_directory.iterdir())
    action()
    return wait_until(read_new_file, interval=0.1)


def format_decimal(value, digits=3):
    """Format a number as the page does."""
    return f"{value:z.{digits}f}".replace("-", "−").replace("nan", "NaN")


def format_cells(scores):
    """Return the expected text of the topic table's score cells, in row-major order."""
    return [
        format_decimal(scores[measure][index]) + topic["marks"].get(measure, "")
        for index, topic in enumerate(scores.to_dict()["topics"])
        for measure in scores
    ]
