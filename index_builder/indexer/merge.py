"""Merge indexes, or the shards of one build, into a few large shards."""

import contextlib
import hashlib
import json
import os
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from ..errors import BadIndexError, InputError
from ..stores.attachments import Attachment
from ..stores.native.global_positions import CELL_BITS, MAX_CELLS
from ..stores.native.shard import Shard
from ..stores.native.writer import SUFFIX
from ..stores.origins import Origin
from ..stores.protocol import Store, merge_histograms
from ..stores.word_map import merge_analyses
from ..utils import manifest
from ..utils.defaults import DEFAULT_MEMORY
from ..utils.limits import translate_limit_errors
from ..utils.progress import open_progress_bar
from ..utils.remote_path import IndexPath
from .budget import MergeBudget, allocate_merge_budget
from .commit import IndexContent, commit_index
from .convert import SegmentConverter
from .duplicates import find_duplicate_document
from .segment_merger import merge_shards
from .workspace import RESUME_HINT, Workspace

# A merged shard has about this many global positions at most. It is also the unit in which a merge resumes.
_MAX_MERGED_POSITIONS = 1 << 30


def merge_stores(
    sources: Sequence[Store],
    destination: str | os.PathLike[str],
    *,
    overwrite: bool = False,
    allow_duplicates: bool = False,
    jobs: int | None = None,
    memory: int | str = DEFAULT_MEMORY,
    progress: bool | None = None,
) -> Path:
    """Write the documents of `sources`, in order, as one native index, and return its absolute path.

    `destination` may be one of the sources, which is then closed.
    """
    _check_compatible(sources)
    # The common analysis settings, with the library versions of all sources.
    analysis = merge_analyses(sources)
    budget = allocate_merge_budget(jobs, memory)
    with (
        Workspace(destination, overwrite) as workspace,
        translate_limit_errors(f"merge into {destination}", f"and {RESUME_HINT}"),
    ):
        shards: list[Shard] = []
        for source in sources:
            # Another build may have committed between opening the index and taking the lock.
            source.require_unchanged()
            source_shards = _list_native_shards(source, workspace, progress)
            if shards and not allow_duplicates:
                _check_no_overlap(source, source_shards, shards)
            shards += source_shards
        if not shards:
            raise BadIndexError(f"{sources[0].path} holds no documents, so there is nothing to merge.")
        content = _combine_metadata(sources, analysis, workspace)
        content.shards = _merge_shard_groups(shards, workspace, budget, progress)
        # Windows cannot delete files that are mapped.
        del shards, source_shards
        for source in sources:
            if isinstance(source.path, Path) and source.path.resolve() == workspace.destination:
                source.close()
        commit_index(workspace, content)
    return workspace.destination


def merge_newest_shards(
    shards: list[tuple[Path, dict[str, Any]]],
    new_count: int,
    workspace: Workspace,
    budget: MergeBudget,
    progress: bool | None,
) -> list[tuple[Path, dict[str, Any]]]:
    """Merge the last `new_count` of `shards`, each a path and a manifest entry, and return the whole new list.

    This is a logarithmic merge policy: an older shard takes part only if it is no larger than all later ones together.
    So repeated appends keep the number of shards low, and each takes amortized time in proportion to its own text.
    """
    # "pages" is the file's size in fixed-size checksum pages.
    page_counts = [entry["pages"] for _, entry in shards]
    first = len(shards) - new_count
    while first and page_counts[first - 1] <= sum(page_counts[first:]):
        first -= 1
    newest_shards = [Shard(path, entry) for path, entry in shards[first:]]
    return [*shards[:first], *_merge_shard_groups(newest_shards, workspace, budget, progress)]


def _merge_shard_groups(
    shards: Sequence[Shard], workspace: Workspace, budget: MergeBudget, progress: bool | None
) -> list[tuple[Path, dict[str, Any]]]:
    """Merge `shards` into as few as the size limit allows, and return each one's path and manifest entry.

    A merged shard is a checkpoint, named by a hash of its sources, so an interrupted merge does not repeat it.
    """
    merged_shards = []
    token_count = sum(int(shard.lengths.sum()) for shard in shards) or None
    with open_progress_bar(progress, desc="Merging", total=token_count, unit=" tokens", unit_scale=True) as advance:
        for index, group in enumerate(_group_shards(shards)):
            digest = hashlib.sha256(repr((manifest.VERSION, [shard.entry for shard in group])).encode()).hexdigest()
            path = workspace.checkpoint_directory / f"merged-{index}-{digest[:32]}{SUFFIX}"
            entry = _load_checkpoint(path)
            if entry is None:
                entry = merge_shards(group, path, budget, advance)
                path.with_suffix(".json").write_text(json.dumps(entry))
            merged_shards.append((path, entry))
    return merged_shards


def _load_checkpoint(path: Path) -> dict[str, Any] | None:
    """Return the manifest entry of the merged shard at `path`, if that is complete and intact."""
    with contextlib.suppress(OSError, ValueError, KeyError):
        entry = json.loads(path.with_suffix(".json").read_bytes())
        Shard(path, entry).verify()
        return entry
    return None


def _group_shards(shards: Sequence[Shard]) -> list[list[Shard]]:
    """Split `shards` into consecutive groups of about equal size, by where each shard's midpoint falls."""
    # `position_count` is the number of global positions: the shard's tokens, plus the padding after each document.
    sizes = np.array([shard.position_count for shard in shards])
    group_count = -(-sizes.sum() // _MAX_MERGED_POSITIONS)
    labels = (np.cumsum(sizes) - sizes / 2) * group_count // sizes.sum()
    groups: list[list[Shard]] = [[]]
    group_size = 0
    for shard, starts_group in zip(shards, np.diff(labels, prepend=labels[0]), strict=True):
        # `MAX_CELLS << CELL_BITS` is the maximum number of global positions in the shard format.
        if starts_group or group_size + shard.position_count > MAX_CELLS << CELL_BITS:
            groups.append([])
            group_size = 0
        groups[-1].append(shard)
        group_size += shard.position_count
    return groups


def _list_native_shards(source: Store, workspace: Workspace, progress: bool | None) -> list[Shard]:
    """Return the segments that have documents. Those of a Lucene or Whoosh index are converted first."""
    shards = []
    with open_progress_bar(progress, desc="Converting", unit=" tokens", unit_scale=True, delay=0.5) as advance:
        for segment in source.segments:
            if isinstance(segment, Shard):
                shards.append(segment)
            elif segment.document_count:
                path = workspace.scratch_directory / os.urandom(8).hex()
                shards.append(Shard(path, SegmentConverter(source, segment).write_shard(path, advance)))
    return shards


def _check_no_overlap(source: Store, shards: Sequence[Shard], earlier_shards: Sequence[Shard]) -> None:
    """Raise an InputError if `shards`, which are those of `source`, repeat text from the sources before it."""
    if find_duplicate_document(shards, earlier_shards) is not None:
        raise InputError(
            f"All or part of the text in {source.path} is also in an index that is named before it. Merge only indexes "
            "of different texts, or add --allow-duplicates (allow_duplicates=True) to count it twice."
        )


def _check_compatible(sources: Sequence[Store]) -> None:
    """Raise an InputError if two sources are the same index, or if their terms or data differ in kind."""
    if not sources:
        raise InputError("There is nothing to merge. Give at least one index.")
    first = sources[0]
    paths_by_fingerprint: dict[str | None, IndexPath] = {}
    for source in sources:
        # The fingerprint is a content hash, so it is equal for copies of an index.
        if source.fingerprint in paths_by_fingerprint:
            raise InputError(
                f"{source.path} is the same index as {paths_by_fingerprint[source.fingerprint]}, so every document "
                "would count twice. Name it only once."
            )
        paths_by_fingerprint[source.fingerprint] = source.path
        if differences := _list_differences(first, source):
            raise InputError(
                f"Cannot merge {first.path} and {source.path}, because they differ in {'; '.join(differences)}. "
                "Rebuild one of them with the options of the other: `palmetto info` shows them."
            )


def _list_differences(first: Store, second: Store) -> list[str]:
    """Describe each setting in which two stores differ, with both values."""
    if (first.analysis is None) != (second.analysis is None):
        return ["their origin: Java Palmetto built one of them, and its analysis is not recorded"]
    # `missing_data` is None, or what the index lacks for counting windows: "positions" or "document lengths".
    left, right = ({**(store.analysis or {}), "missing data": store.missing_data} for store in (first, second))
    differences = []
    # `merge_analyses` compares the versions.
    for name in sorted((left.keys() | right.keys()) - {"versions"}):
        values = [settings.get(name) for settings in (left, right)]
        if name == "stopwords":
            # A stop word list is long, so only some of the words that the other list lacks are shown.
            values = [sorted({*(own or ())} - {*(other or ())})[:5] for own, other in (values, values[::-1])]
        if values[0] != values[1]:
            differences.append(f"{name} ({values[0]!r} and {values[1]!r})")
    return differences


def _combine_metadata(sources: Sequence[Store], analysis: dict[str, Any] | None, workspace: Workspace) -> IndexContent:
    """Return everything about the merged index but its shards."""
    # A histogram has rows of (document length, document count).
    content = IndexContent(
        fields={"analysis": analysis, "missing": sources[0].missing_data},
        histogram=merge_histograms([source.histogram for source in sources if source.has_positions]),
    )
    first_document = 0
    for source in sources:
        # An attachment is a file of stored ids, texts or a word map. `empty_rows` are input rows without a document.
        attachments = [(_copy_attachment(attachment, workspace), attachment.entry) for attachment in source.attachments]
        content.add_document_data(attachments, source.empty_rows, first_document)
        document_count = sum(segment.document_count for segment in source.segments)
        content.origins += source.origins or [Origin([f"Java Palmetto's index {source.path.name}"], document_count)]
        first_document += document_count
    return content


def _copy_attachment(attachment: Attachment, workspace: Workspace) -> Path:
    path = workspace.scratch_directory / os.urandom(8).hex()
    # `read` verifies the checksums. `file.data` is the whole memory-mapped file.
    attachment.file.read(0, attachment.file.content_size)
    path.write_bytes(attachment.file.data.data)
    attachment.close()
    return path
