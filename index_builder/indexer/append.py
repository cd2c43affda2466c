"""Append to an index. Its files stay where they are, and one new manifest lists them together with the new ones."""

import dataclasses
import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from ..analysis import Analysis
from ..analysis.libraries import get_simplemma_versions, merge_versions, require_recorded_versions
from ..errors import InputError, MissingFileError
from ..stores import open_store
from ..stores.native import NativeStore
from ..stores.native.shard import Shard
from ..stores.protocol import compute_length_histogram, merge_histograms
from ..stores.word_map import WordMap
from .commit import IndexContent
from .duplicates import find_duplicate_document
from .workspace import require_local_destination


def open_append_target(
    path: str | os.PathLike[str], analysis_options: Mapping[str, Any]
) -> tuple[NativeStore, Analysis]:
    """Return the index at `path` and its recorded analysis. `analysis_options` that are set must agree with that."""
    require_local_destination(path)
    if not os.path.exists(os.path.expanduser(path)):
        raise MissingFileError(f"{path}: no such index to append to. Check the path, or build it without --append.")
    store = open_store(path)
    if store.analysis is None:
        raise InputError(
            f"Cannot append to {path}: Java Palmetto built it, so its analysis is not recorded. "
            "Index all the texts with `palmetto index --tokenizer palmetto`."
        )
    if not isinstance(store, NativeStore):
        raise InputError(f"Cannot append to the Whoosh index {path}. Copy it first: palmetto merge {path} -o NEW")
    recorded = Analysis(**store.analysis)
    given_options = {name: value for name, value in analysis_options.items() if value}
    requested = Analysis.from_options(**given_options)
    if names := [name for name in given_options if getattr(requested, name) != getattr(recorded, name)]:
        raise InputError(
            f"Cannot append to {path} with another setting of {', '.join(names)}. Leave that out: the new text gets "
            f"the index's own analysis, which is: {recorded}."
        )
    return store, _adapt_to_installed_versions(store, recorded)


def _adapt_to_installed_versions(store: NativeStore, recorded: Analysis) -> Analysis:
    """Return the analysis for new text: with another simplemma, the words of `store` keep their recorded terms."""
    analysis = recorded
    # The word map records each word's term. It `is_needed` if another simplemma version built the index, and
    # `is_complete` if it covers all documents. As the `reducer`, it replaces the stop word, lemma and stem filters.
    if recorded.lemmatize and (word_map := WordMap(store)).is_needed and word_map.is_complete:
        versions = merge_versions(dict(recorded.versions), get_simplemma_versions())
        analysis = dataclasses.replace(recorded, versions=tuple(versions.items()), reducer=word_map)
    require_recorded_versions(dict(analysis.versions))
    return analysis


def describe_duplicates(store: NativeStore, content: IndexContent) -> str | None:
    """Return an error message if `content` repeats text that is already in `store`."""
    # The `segments` of a native store are its shards, each the inverted index of a range of documents.
    document = find_duplicate_document([Shard(path, entry) for path, entry in content.shards], store.segments)
    if document is None:
        return None
    return (
        f"all or part of this text is already in {store.path}, for instance as its document {document:,}. "
        "Append only new text, or add --allow-duplicates (allow_duplicates=True) to count it twice."
    )


def prepend_index(store: NativeStore, content: IndexContent) -> IndexContent:
    """Return the index that has the documents of `store`, and then those of `content`."""
    document_count = sum(shard.document_count for shard in store.segments)
    new_histogram = compute_length_histogram(Shard(path, entry) for path, entry in content.shards)
    old_attachments = [(Path(attachment.path), attachment.entry) for attachment in store.attachments]
    # An attachment is a file of stored ids, texts or a word map. `empty_rows` are the input rows without a document.
    # `histogram` has rows of (document length, document count).
    combined = IndexContent(
        fields=content.fields,
        origins=[*store.origins, *content.origins],
        shards=[*((Path(shard.file.path), shard.entry) for shard in store.segments), *content.shards],
        attachments=old_attachments,
        empty_rows=list(store.empty_rows),
        histogram=merge_histograms([store.histogram, new_histogram]),
    )
    combined.add_document_data(content.attachments, content.empty_rows, document_count)
    return combined
