"""Progress bars, on standard error."""

import contextlib
import sys
from collections.abc import Callable, Iterator
from typing import Any


def has_terminal() -> bool:
    """Test whether standard error is a terminal."""
    return sys.stderr is not None and sys.stderr.isatty()


def should_show_progress(progress: bool | None) -> bool:
    """Return the option `progress`, which defaults to whether standard error is a terminal."""
    return has_terminal() if progress is None else progress


@contextlib.contextmanager
def open_progress_bar(progress: bool | None, **options: Any) -> Iterator[Callable[[int], object]]:
    """Yield the function that advances a tqdm bar with these `options`. Without a bar, tqdm is not imported."""
    if not should_show_progress(progress):
        yield lambda _: None
        return
    from tqdm import tqdm

    with tqdm(leave=False, **options) as bar:
        yield bar.update
