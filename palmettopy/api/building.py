"""Build an index from a corpus, or from other indexes.

A native index has palmettopy's own format. It consists of shards, each with a consecutive range of documents.
"""

import contextlib
import os
import stat
import tempfile
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

from index_builder.errors import InputError, format_count, warn_user
from index_builder.stores import open_store
from index_builder.utils.atomic_write import reserve_temporary_path
from index_builder.utils.defaults import DEFAULT_MEMORY

from ..io.default_index import resolve_index_path
from .index import Index, open_index

Location = str | os.PathLike[str]


def build_index(
    corpus: Any,
    path: Location,
    *,
    limit: int | None = None,
    url: str | None = None,
    tokenizer: str | None = None,
    stopwords: Location | Iterable[str] | None = None,
    stem: str | None = None,
    lemmatize: str | None = None,
    keep_case: bool = False,
    format: str | None = None,
    field: str | int | None = None,
    id_field: str | int | None = None,
    metadata_fields: Iterable[str | int] | str | None = None,
    store_text: bool | None = None,
    encoding: str | None = None,
    skip_bad: bool = False,
    store: str = "native",
    overwrite: bool = False,
    append: bool = False,
    allow_duplicates: bool = False,
    jobs: int | None = None,
    memory: int | str = DEFAULT_MEMORY,
    shard_size: int | str | None = None,
    merge: bool = True,
    scheduler: str | None = None,
    progress: bool | None = None,
) -> Index:
    """Index a reference corpus into a directory, and open it.

    The index appears only when it is complete. After an interruption, the same call resumes from the shards that are
    finished and from what has been downloaded. The options are those of `palmetto index`.

    Args:
        corpus: A file, a directory, a glob, an http or https URL, `"wikipedia:LANG"`, or a list of those. Or a data
            frame, or any iterable of texts or of token lists; token lists skip the tokenizer.
        path: The directory to create.
        limit: Take only this many documents, from the start, and read or download no more than they need.
        url: A mirror of Wikimedia's dumps, for `"wikipedia:LANG"`.
        tokenizer: `"unicode"` splits at all spaces and punctuation, and is the default. `"icu"` also finds the words
            of Chinese, Japanese and Thai, and is the default for those languages' Wikipedias. `"palmetto"` is exactly
            Java Palmetto's, and `"whitespace"` is for prepared text.
        stopwords: A language, a file, or the words to remove before positions are counted.
        stem: The language in which to reduce words to their Snowball stems, such as `"en"`.
        lemmatize: The language in which to reduce words to their lemmas, with simplemma.
        keep_case: Do not lower-case the words.
        format: The files' format, such as `"lines"` or `"jsonl"`, if their names and first records do not tell.
        field: The column, by name or number, or the JSON field that holds the text. The default is `"text"`.
        id_field: The column or field that identifies a document. An article's default is its title, a file's its path.
        metadata_fields: The columns or fields to store, by which documents can be filtered and grouped.
        store_text: Keep the texts in the index, compressed, so that passages can be quoted.
        encoding: The files' encoding, if it is not UTF-8.
        skip_bad: Count bad records and warn of them, instead of stopping at the first.
        store: `"native"`, or `"whoosh"` for an index that Whoosh can search too.
        overwrite: Replace an index at `path`, once the new one is complete.
        append: Add the corpus to the index at `path`, with the analysis that it has recorded. `id_field`,
            `metadata_fields` and `store_text` then default to the index's.
        allow_duplicates: Append text even if the index has it already.
        jobs: The number of worker processes. The default is one for each core.
        memory: The memory for all of the build's processes together, in bytes or as text such as `"500MB"`.
        shard_size: How much text goes into each shard, in the same form. The default keeps all workers busy.
        merge: Whether a build with more than 8 shards ends by merging them, which makes queries faster.
        scheduler: The address of a Dask cluster to build on. Its workers must share your storage.
        progress: Whether to show progress bars. By default, only a terminal gets them.

    Returns:
        The open `Index`.

    >>> palmettopy.build_index("corpus.txt", "first.idx", limit=500).documents
    500
    >>> stems = palmettopy.build_index(["Rivers feed the lake.", "A river flows."], "stems.idx", stem="en")
    >>> stems.counts(["river", "lakes"]).matrix.tolist()
    [[2, 1], [1, 1]]
    """
    from index_builder.analysis import Analysis
    from index_builder.corpus import Corpus
    from index_builder.corpus.options import FieldSelection
    from index_builder.indexer.append import open_append_target
    from index_builder.indexer.builder import run_build
    from index_builder.stores.stored_documents import StoredDocuments

    # What the index stores of each document besides its terms: its id, metadata fields and text.
    selection = FieldSelection.from_arguments(id_field, metadata_fields, bool(store_text))
    analysis_options: dict[str, Any] = {
        "tokenizer": tokenizer,
        "stopwords": stopwords,
        "stem": stem,
        "lemmatize": lemmatize,
        "keep_case": keep_case,
    }
    if append and (overwrite or store != "native"):
        raise InputError("--append (append=True) adds to a native index, so it cannot go with --overwrite or --store.")
    old_store = None
    if append:
        old_store, analysis = open_append_target(path, analysis_options)
        selection = StoredDocuments(old_store).selection.with_overrides(selection, store_text)
    source = Corpus(
        corpus, format, field, encoding, skip_bad, limit=limit, mirror=url, progress=progress, selection=selection
    )
    if not append:
        # `is_unspaced`: the corpus is a Wikipedia without spaces between words. `Analysis.tokenizer` is the default.
        analysis_options["tokenizer"] = tokenizer or ("icu" if source.is_unspaced else Analysis.tokenizer)
        analysis = Analysis.from_options(**analysis_options)
    report = run_build(
        source,
        path,
        analysis,
        append_to=old_store,
        allow_duplicates=allow_duplicates,
        store=store,
        overwrite=overwrite,
        jobs=jobs,
        memory=memory,
        shard_size=shard_size,
        merge=merge,
        scheduler=scheduler,
        progress=progress,
    )
    if report.skipped.count:
        summary = f"Skipped {format_count(report.skipped.count, 'bad record')}, beginning with:"
        warn_user("\n  ".join([summary, *report.skipped.examples]))
    index = open_index(report.path)
    index.reused_shards = report.reused_shards
    index.read_as = report.read_as
    return index


def merge_indexes(
    sources: Iterable[Index | Location],
    path: Location,
    *,
    overwrite: bool = False,
    allow_duplicates: bool = False,
    jobs: int | None = None,
    memory: int | str = DEFAULT_MEMORY,
    progress: bool | None = None,
) -> Index:
    """Join indexes that have the same analysis into one native index with few shards, and open it.

    The scores are exactly those of a single build of all the texts. The index appears only when it is complete, and
    after an interruption the same call resumes.

    Args:
        sources: The indexes or their paths, in the order in which their documents are to be numbered.
        path: The directory to create. With `overwrite`, it may be one of the sources.
        allow_duplicates: Merge the indexes even if one repeats the text of another.
        overwrite, jobs, memory, progress: As for `build_index`.

    Returns:
        The open `Index`.

    >>> _ = palmettopy.build_index(["A river feeds the lake."], "2023.idx")
    >>> _ = palmettopy.build_index(["The lake froze."], "2024.idx")
    >>> palmettopy.merge_indexes(["2023.idx", "2024.idx"], "all.idx").counts(["river", "lake"]).matrix.tolist()
    [[1, 1], [1, 2]]
    """
    from index_builder.indexer.merge import merge_stores

    if isinstance(sources, str | os.PathLike | Index):
        sources = [sources]
    stores = [
        source.store if isinstance(source, Index) else open_store(resolve_index_path(source)) for source in sources
    ]
    # `base` is the unfiltered store, which is `store` itself unless `filter_documents` made it.
    if any(store.base is not store for store in stores):
        raise InputError("An index from filter_documents cannot be merged. Pass the whole index.")
    merged_path = merge_stores(
        stores,
        path,
        overwrite=overwrite,
        allow_duplicates=allow_duplicates,
        jobs=jobs,
        memory=memory,
        progress=progress,
    )
    return open_index(merged_path)


def convert_index(source: Location, path: Location, *, overwrite: bool = False, progress: bool | None = None) -> Index:
    """Copy any index into a native one, and open that. This is `merge_indexes` with one source.

    The copy gives the same scores and document numbers. That of a Java Palmetto or Whoosh index is smaller and faster.

    Args:
        source: The index to copy, or `"default"`.
        path: The directory to create.
        overwrite, progress: As for `build_index`.

    Returns:
        The open `Index`.

    >>> copy = palmettopy.convert_index(index.path, "copy.idx")
    >>> copy.coherence(["river", "lake", "water"]) == index.coherence(["river", "lake", "water"])
    True
    """
    return merge_indexes([source], path, overwrite=overwrite, progress=progress)


@contextlib.contextmanager
def build_temporary_index(corpus: Any, name: str, **options: Any) -> Iterator[Index]:
    """Yield an index that is deleted on exit, and is `name` in results. The options are those of `build_index`."""
    with reserve_temporary_path(Path(tempfile.gettempdir(), "index")) as directory:
        directory.mkdir(stat.S_IRWXU)
        with build_index(corpus, directory / "index", **options) as index:
            index.store.name = name
            # A content hash would identify nothing: the index is deleted, and its files depend on the number of cores.
            index.store.fingerprint = None
            yield index
