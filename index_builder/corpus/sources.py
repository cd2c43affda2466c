"""Resolve a corpus argument to files in a stable order, addresses to download, or documents.

An address is a URL or `wikipedia:LANG`.
"""

import glob
import os
import re
import stat
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

from ..errors import InputError, MissingFileError, warn_user
from ..utils.addresses import Address, is_address, redact_url
from ..utils.manifest import is_index_directory
from ..utils.tables import is_data_frame
from .iterables import Documents
from .options import DEFAULT_FIELD, FieldSelection

if TYPE_CHECKING:
    from ..utils.download import Download

STANDARD_INPUT = "-"
_MAX_PATH_LENGTH = 4096
# Matches `data/texts` and `notes.md`, but not as part of a URL. With a known suffix, spaces are allowed: `my
# texts.csv`.
_PATH_SHAPE = re.compile(
    r"(?!\w+://)(\S*[/\\]\S*|\S+\.[a-z]\w{0,7})|.*\.(txt|[ct]sv|jsonl?|xml|parquet|gz|bz2|xz|zst)", re.IGNORECASE
)
# Matches `corpus` or `part-*`, which could be a file name or a one-word text.
_BARE_NAME = re.compile(r"[\w*.-]+", re.ASCII)
# What Wikimedia publishes beside a dump: checksums, status files, and the table of contents of a multistream dump.
_DUMP_METADATA_NAME = re.compile(
    r"SHA256SUMS|_SUCCESS|dumpstatus\.json|.*-(md5|sha1)sums\.txt|.*\.bz2-rss\.xml|.*-multistream-index\d*\.txt.*"
)


@dataclass(frozen=True, slots=True)
class CorpusFile:
    """An input file, as it was when the corpus was listed."""

    name: str
    """The name for messages. `path` is the one to open."""
    path: str
    size: int = 0
    mtime_ns: int = 0
    is_pipe: bool = False
    """Whether it can be read only once, and only by this process."""
    in_directory: bool = False
    """Whether it was found by walking a directory, rather than named by the user."""
    download: "Download | None" = None
    """For a remote file, the download that writes to `path`."""


def resolve_source(
    source: Any, field: str | None = None, selection: FieldSelection | None = None
) -> tuple[list[str], list[CorpusFile | str] | Documents]:
    """Return the inputs' names for messages, and either their files and addresses or their documents.

    `field` and `selection` select the columns of a data frame.
    """
    if isinstance(source, str | os.PathLike):
        return _list_inputs([source])
    if is_data_frame(source):
        return ["the given texts"], Documents.from_frame(source, field or DEFAULT_FIELD, selection or FieldSelection())
    if isinstance(source, bytes | Mapping) or not (isinstance(source, Iterable) or hasattr(source, "__getitem__")):
        raise InputError(
            f"A corpus is a path, a list of paths, or an iterable of texts or token lists, not {type(source).__name__}."
        )
    if isinstance(source, list | tuple | set | frozenset) and _are_paths(source):
        return _list_inputs(sorted(source, key=str) if isinstance(source, set | frozenset) else source)
    documents = Documents(source)
    # `sample` holds the first items, which were read ahead. Iterating over `documents` still yields them.
    for first in documents.sample[:1]:
        if isinstance(first, os.PathLike):
            return _list_inputs(documents)
        if isinstance(first, str) and _has_path_shape(first) and os.path.isfile(first):
            raise InputError(f"The corpus's first text, {first!r}, names a file. To read files, pass a list of them.")
    return ["the given texts"], documents


def _are_paths(items: Any) -> bool:
    """Return whether `items` are paths rather than documents. Raise InputError if they could be either."""
    # An `Address` is a `str` that the caller has marked for download. `is_address` only checks a string's syntax.
    if any(issubclass(item_type, os.PathLike | Address) for item_type in set(map(type, items))):
        return True
    if not items or not all(isinstance(item, str) for item in items):
        return False
    if any(map(is_address, items)) and all(is_address(item) or _has_path_shape(item) for item in items):
        # Texts such as tweets can be nothing but a link, and those must never be fetched.
        raise InputError(
            "It is unclear whether the corpus lists texts or addresses to download. For texts, pass iter(texts). "
            "To download, give one URL as a string, or several to `palmetto index`."
        )
    path_like = [item for item in items if _has_path_shape(item)]
    if all(_has_path_shape(item) or _BARE_NAME.fullmatch(item) or os.path.exists(item) for item in items):
        if path_like or list(items) == [STANDARD_INPUT]:
            return True
        ambiguous = next(iter(items))
    else:
        ambiguous = next(filter(os.path.isfile, path_like), None)
    if ambiguous:
        raise InputError(
            f"It is unclear whether the corpus lists files or texts: see {ambiguous!r}. For files, pass pathlib.Path "
            "objects; for texts, pass iter(texts)."
        )
    return False


def _has_path_shape(text: str) -> bool:
    if len(text) > _MAX_PATH_LENGTH:
        return False
    directory = os.path.dirname(text)
    return bool(_PATH_SHAPE.fullmatch(text) or (directory.strip("/.") and os.path.isdir(directory)))


def _list_inputs(paths: Iterable[Any]) -> tuple[list[str], list[CorpusFile | str]]:
    names: list[str] = []
    inputs: list[CorpusFile | str] = []
    for path in paths:
        if not isinstance(path, str | os.PathLike):
            raise InputError(f"The corpus mixes paths with a {type(path).__name__}. Pass only paths or only documents.")
        name = os.fsdecode(path)
        if isinstance(path, Address) or is_address(path):
            names.append(redact_url(name))
            inputs.append(name)
        elif name == STANDARD_INPUT:
            names.append("standard input")
            inputs.append(CorpusFile(names[-1], name, is_pipe=True))
        else:
            names.append(name)
            inputs += _expand_pattern(name)
    return names, _drop_dump_metadata(inputs)


def _drop_dump_metadata(inputs: list[CorpusFile | str]) -> list[CorpusFile | str]:
    """Drop the checksum, status and index files that lie beside a dump, whose lines are not documents."""
    kept = []
    metadata_names = []
    for source in inputs:
        name = redact_url(source) if isinstance(source, str) else source.name
        if not _DUMP_METADATA_NAME.fullmatch(os.path.basename(name)):
            kept.append(source)
        elif not name.endswith("_SUCCESS"):  # Spark writes this empty file too, which needs no warning.
            metadata_names.append(name)
    if metadata_names and not kept:
        raise InputError(
            f"{metadata_names[0]} only describes a dump, and contains no articles. Give the dump's .xml.bz2 files."
        )
    if metadata_names:
        warn_user(f"Left out files such as {metadata_names[0]}, which describe a dump and contain no articles.")
    return kept


def _expand_pattern(name: str) -> list[CorpusFile]:
    pattern = os.path.expanduser(name)
    matches = [pattern] if os.path.exists(pattern) else sorted(glob.glob(pattern, recursive=True))
    if not matches:
        raise MissingFileError(
            f"The corpus {name[:200]!r} does not exist. Check the path. Only http and https URLs are downloaded. "
            "From Python, pass texts in a list, or as iter(texts) if they look like paths."
        )
    try:
        # `**` matches a directory as well as the files in it.
        files = list({file.path: file for match in matches for file in _walk_files(match)}.values())
    except OSError as error:
        raise InputError(f"Cannot read {error.filename}: {error.strerror}.") from error
    if not files:
        raise InputError(f"The corpus is empty: {name} contains no files.")
    return files


def _walk_files(name: str, ancestors: tuple[str, ...] = ()) -> Iterator[CorpusFile]:
    """Yield the file `name`, or the visible files below it. `ancestors` are the directories being walked."""
    status = os.stat(name)
    if stat.S_ISREG(status.st_mode):
        # Workers get the real path, because for them /dev/stdin and its like would mean another file.
        path = os.path.abspath(name) if ancestors else os.path.realpath(name)
        yield CorpusFile(name, path, status.st_size, status.st_mtime_ns, in_directory=bool(ancestors))
    elif not stat.S_ISDIR(status.st_mode):
        yield CorpusFile(name, os.path.abspath(name), is_pipe=True, in_directory=bool(ancestors))
    elif is_index_directory(Path(name)):
        # An index is often kept in the directory of its corpus.
        if not ancestors:
            raise InputError(f"{name} is an index, not a corpus. Name only the files of text.")
    elif (directory := os.path.realpath(name)) not in ancestors:  # A symbolic link may point to an ancestor.
        for entry in sorted(os.listdir(name)):
            if not entry.startswith("."):
                yield from _walk_files(os.path.join(name, entry), (*ancestors, directory))
