"""Score topics on texts that have no index."""

import os
from collections.abc import Iterator, Sized
from typing import Any, Unpack

from index_builder.analysis import Analysis
from index_builder.errors import InputError

from ..coherence import scoring
from ..coherence.lookup import list_candidate_terms
from ..coherence.measure import Measures
from ..coherence.options import OptionKeywords, Options
from ..coherence.scores import Scores
from ..counting.posting_lists import encode_terms
from ..topics import as_topics
from .building import build_temporary_index

__all__ = ["score"]


def score(
    topics: Any,
    measures: Measures = None,
    *,
    texts: Any,
    tokenizer: str | None = None,
    vocabulary: Any = None,
    **options: Unpack[OptionKeywords],
) -> Scores:
    """Score topics on your own texts, without keeping an index.

    Args:
        topics, measures, vocabulary, options: As for `Index.score`.
        texts: The reference corpus: strings, lists of tokens, or anything else that `build_index` takes. Under
            `compat="gensim"`, tokens keep their case, as they do in gensim.
        tokenizer: How strings are split into terms, as for `build_index`.

    Returns:
        The `Scores`.

    >>> texts = ["the river feeds the lake", "a lake and a river", "the team won the game"]
    >>> palmettopy.score([["river", "lake"], ["river", "team"]], "npmi", texts=texts)["npmi"].round(2).tolist()
    [1.0, -0.25]
    """
    # Validate the options and the topics before the build, which is expensive.
    validated = Options.from_keywords(measures, **options)
    topics = as_topics(topics, vocabulary=vocabulary, topn=validated.topn)
    if texts is None:
        raise InputError("Give the reference corpus as texts=..., or use open_index(path).score(topics).")
    analysis_options: dict[str, Any] = {"tokenizer": tokenizer} if tokenizer is not None else {}
    # `compat` has the rules of the tool whose scores are reproduced. Only gensim's set `keeps_token_case`.
    if validated.compat and validated.compat.keeps_token_case:
        texts, are_tokens = _detect_token_lists(texts)
        if are_tokens:
            analysis_options = {"tokenizer": "whitespace", **analysis_options, "keep_case": True}
    if isinstance(texts, Sized) and not isinstance(texts, str):
        from index_builder.corpus import Corpus
        from index_builder.indexer.in_memory import index_in_memory

        # `has_files` is true if `texts` lists paths or URLs instead of the texts themselves.
        if not (corpus := Corpus(texts)).has_files:
            # A collection in memory is indexed in memory, and only for the terms that scoring can request.
            analysis = Analysis.from_options(**analysis_options)
            query_terms = list(encode_terms(list_candidate_terms(analysis, topics, validated)))
            return scoring.score(index_in_memory(corpus, analysis, query_terms, validated.progress), topics, validated)
    # Files and streams may be of any size, so they are indexed on all cores.
    with build_temporary_index(texts, "the given texts", progress=validated.progress, **analysis_options) as index:
        return scoring.score(index.store, topics, validated)


def _detect_token_lists(texts: Any) -> tuple[Any, bool]:
    """Return an equivalent corpus, and whether its documents are token lists."""
    from index_builder.corpus.iterables import Documents
    from index_builder.corpus.sources import resolve_source

    # `resolve_source(...)[1]` is a list of files and URLs, or else `Documents`: an iterable of texts or token lists
    # whose first items are read ahead into `sample`. Its `are_sentences` is true if the lists hold sentences.
    documents = Documents(texts) if isinstance(texts, Iterator) else resolve_source(texts)[1]
    if not isinstance(documents, Documents):
        return texts, False
    has_texts = any(isinstance(document, str | os.PathLike) and document != "" for document in documents.sample)
    are_tokens = not (documents.are_sentences or has_texts)
    # Sampling may have consumed the first documents of anything but a list or tuple.
    return texts if isinstance(texts, list | tuple) else documents, are_tokens
