"""Locate a Lucene index directory, its latest commit and its histogram file."""

import os
import re
from pathlib import Path

from ...errors import BadIndexError

_COMMIT_PATTERN = re.compile(r"segments_([0-9a-z]+)")


def find_index_directory(path: Path) -> Path | None:
    """Return `path` if it is a Lucene index of any version, or else its only subdirectory that is one.

    The official Wikipedia index unzips to a directory that contains the index directory.
    """
    if find_latest_commit(path):
        return path
    candidates = [path / name for name in sorted(_list_names(path)) if find_latest_commit(path / name)]
    if len(candidates) > 1:
        raise BadIndexError(
            f"{path} contains several Lucene indexes. Specify one of them: {', '.join(map(str, candidates))}."
        )
    return candidates[0] if candidates else None


def find_latest_commit(directory: Path) -> Path | None:
    """Return the `segments_N` file with the highest generation N, which is in base 36."""
    matches = map(_COMMIT_PATTERN.fullmatch, _list_names(directory))
    names_by_generation = {int(match[1], 36): match[0] for match in matches if match}
    return directory / names_by_generation[max(names_by_generation)] if names_by_generation else None


def find_histogram_file(directory: Path) -> Path | None:
    """Return `NAME.histogram`, next to `directory` or in it, or else the `.histogram` in it.

    Java Palmetto appends ".histogram" to the path as typed, so it needs the latter after a trailing slash.
    """
    for absolute in (Path(os.path.abspath(directory)), directory.resolve()):
        name = f"{absolute.name}.histogram"
        for path in (absolute.parent / name, absolute / ".histogram", absolute / name):
            if path.is_file():
                return path
    return None


def _list_names(directory: Path) -> list[str]:
    try:
        return os.listdir(directory)
    except OSError:
        return []
