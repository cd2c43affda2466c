"""Open a command's INDEX argument, which may also be a corpus file."""

import contextlib
import os
import shlex
from collections.abc import Iterable, Iterator
from pathlib import Path

import palmettopy

from ..io.default_index import DEFAULT
from .info import summarize_index
from .output import print_stderr

_MIN_TOPIC_LENGTH = 5
_MAX_USUAL_TOPIC_LENGTH = 30


@contextlib.contextmanager
def open_reference(location: str, models: Iterable["palmettopy.Topics"]) -> Iterator["palmettopy.Index"]:
    """Open an index, or build a temporary one if `location` is a file. `models` are the topics to be scored."""
    # Every kind of index is a directory.
    if location == DEFAULT or os.path.isdir(location) or not os.path.exists(location):
        yield palmettopy.open_index(location)
        return
    from index_builder.corpus.formats.detection import ArchiveError

    from ..api.building import build_temporary_index

    index_command = f"palmetto index {shlex.quote(location)} -o my.idx"
    with contextlib.ExitStack() as stack:
        try:
            index = stack.enter_context(build_temporary_index(Path(location), location))
        except ArchiveError:
            raise
        except palmettopy.InputError as error:
            raise palmettopy.InputError(
                f"{error}\n{location} is read as a corpus, since it is not an index. For options, run: {index_command}"
            ) from error
        if _looks_like_topics(index, models):
            raise palmettopy.InputError(
                f"{location} looks like a file of topics, but the first argument must be an index or a corpus. "
                f"If it is a corpus, index it first: {index_command}"
            )
        print_stderr(
            f"Indexed {location} for this run only: {summarize_index(index)}. To keep an index, run: {index_command}"
        )
        yield index


def _looks_like_topics(index: "palmettopy.Index", models: Iterable["palmettopy.Topics"]) -> bool:
    """Return whether the corpus seems to be a topic file: the user omitted the index, or swapped the arguments.

    Nearly all lines of a topic file have its maximum length, and a corpus has more tokens than the topics `models`.
    """
    # `histogram` has a (length, document count) row for each document length. `index.terms` is the token count.
    max_length, line_count = max(index.store.histogram.tolist(), default=(0, 0))
    fraction = line_count / index.documents
    is_uniform = fraction == 1 or (fraction > 0.8 and max_length <= _MAX_USUAL_TOPIC_LENGTH)
    if is_uniform and max_length >= _MIN_TOPIC_LENGTH and index.documents > 1:
        return True
    return any((index.terms or 0) <= sum(map(len, topics)) for topics in models)
