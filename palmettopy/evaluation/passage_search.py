"""Find a topic's passages: rank windows by the postings alone, then read the best documents' ids, metadata and text.

A word's **phrase** is the sequence of terms that it is analyzed into. `slots` lists the phrases of a topic's words, and
a **slot** is an index in it. A document's **row** is its number in the corpus, which also counts the empty documents
that the index omits.
"""

import itertools

import numpy as np

from index_builder.analysis.offsets import locate_tokens
from index_builder.corpus.blocks import INNER_SPACE
from index_builder.errors import InputError
from index_builder.stores.empty_rows import convert_to_row_numbers
from index_builder.stores.protocol import Store
from index_builder.stores.stored_documents import StoredDocument, StoredDocuments
from index_builder.utils.home_directory import abbreviate_home

from ..coherence.lookup import get_analysis
from ..coherence.notes import describe_double_stemming
from ..coherence.options import Options
from ..coherence.scoring import check_topic_lengths
from ..counting.best_windows import Window, find_best_windows
from ..counting.count_models import DOCUMENT_MODEL, MAX_WORDS, Phrase
from ..counting.counter import count_cooccurrences
from ..topics import Topics
from ..vocabulary.axis import build_axis, format_examples
from ..vocabulary.spelling import suggest_terms
from .passages import Match, Passage, Passages

# Costs are logarithms in fixed point, so that their sums are exact.
_COST_SCALE = 1 << 20


def find_passages(store: Store, topic: Topics, top: int, window: int, options: Options) -> Passages:
    """Return the `top` passages of `window` tokens for the words of the single `topic`."""
    if not store.has_positions:
        raise InputError(f"{store.path} has no {store.missing_data}, which passages need. Use an index with positions.")
    check_topic_lengths(lambda _: MAX_WORDS, topic, "passages")
    # `query` has the topic's words, their phrases, and notes on their lookup.
    query = build_axis(store, topic, options, options.resolve_mode(store).should_split_unknown(store))
    counts_by_model, _ = count_cooccurrences(store, [query.slots], [DOCUMENT_MODEL])
    # `pairs` has shape (1 topic, words, words). Its diagonal has the words' document frequencies.
    frequencies = counts_by_model[DOCUMENT_MODEL].pairs[0].diagonal()
    unknown = list(itertools.compress(query.words, frequencies == 0))
    if not frequencies.any():
        similar = list(itertools.chain(*suggest_terms(store, unknown[:10]).values()))
        hint = f" It has: {format_examples(similar)}." if similar else ""
        raise InputError(f"Not in the index: {format_examples(unknown)}.{hint}")
    warnings = [f"Not in the index, so left out: {format_examples(unknown)}."] if unknown else []
    # Warns if an unknown word seems to be a stem that the index has stemmed again.
    warnings += describe_double_stemming(store, [unknown], options)
    options.emit_warnings(warnings)
    notes = query.notes + warnings
    words, passages = rank_passages(store, query.words, query.slots, frequencies.tolist(), top, window)
    if any(passage.text is None for passage in passages):
        # Only an index that Java Palmetto built records no `analysis`.
        numbering = "count the corpus's rows from 0" if store.analysis else "are Lucene's, which can reorder a corpus"
        notes.append(
            "The index lacks the passages' text. To read it, index the corpus with --store-text "
            f"(store_text=True). The document numbers {numbering}."
        )
    return Passages(passages, words, window, abbreviate_home(store.name), store.conditions, notes)


def rank_passages(
    store: Store, words: list[str], slots: list[Phrase], frequencies: list[int], top: int, window_size: int
) -> tuple[list[str], list[Passage]]:
    """Return the known `words` with distinct terms, and their `top` passages.

    `slots` and `frequencies` have each word's terms and document frequency. Among equally good windows, the one with
    the smallest product of document frequencies wins.
    """
    indices = [index for index, phrase in enumerate(slots) if frequencies[index] and slots.index(phrase) == index]
    if not indices:
        return [], []
    words = [words[index] for index in indices]
    slots = [slots[index] for index in indices]
    costs = (_COST_SCALE * np.log([frequencies[index] for index in indices])).astype(np.int64)
    windows = find_best_windows(store, slots, costs, window_size, top)
    # A filtered store renumbers its documents. `store.base` is the whole index.
    numbers = store.to_base_documents(np.array([window.document for window in windows], np.int64))
    (rows,) = convert_to_row_numbers([numbers], store.base.empty_rows)
    documents = map(StoredDocuments(store.base).read_document, numbers.tolist())
    return words, [
        _build_passage(store, window, row, document, words, slots)
        for window, row, document in zip(windows, rows.tolist(), documents, strict=True)
    ]


def _build_passage(
    store: Store, window: Window, row: int, document: StoredDocument, words: list[str], slots: list[Phrase]
) -> Passage:
    """Return the passage of `window`. It is extended to the end of a phrase that starts in the window."""
    # `positions` is the window's range of token positions, and `matches` has a (position, slot) for each occurrence.
    start = window.positions.start
    match_ranges = [range(position, position + len(slots[slot])) for position, slot in window.matches]
    stop = max(window.positions.stop, *(positions.stop for positions in match_ranges))
    text = None
    highlights = []
    if document.text is not None:
        # The (start, stop) character offsets of each token of the passage.
        offsets = locate_tokens(get_analysis(store), document.text, document.is_tokenized, range(start, stop))
        # At either end of the document, the punctuation and stop words outside the tokens are included.
        text_start = offsets[0][0] if start else 0
        text_stop = offsets[-1][1] if stop < window.document_length else len(document.text)
        text = document.text[text_start:text_stop]
        if document.is_tokenized:
            # A token list is stored with spaces between its tokens, and INNER_SPACE for a space within a token.
            text = text.replace(INNER_SPACE, " ")
        highlights = [
            (offsets[positions[0] - start][0] - text_start, offsets[positions[-1] - start][1] - text_start)
            for positions in match_ranges
        ]
    return Passage(
        document=row,
        id=document.id,
        metadata=document.metadata,
        words=[words[slot] for slot in sorted({slot for _, slot in window.matches})],
        start=start,
        stop=stop,
        document_length=window.document_length,
        matches=[Match(words[slot], position) for position, slot in window.matches],
        text=text,
        highlights=highlights,
    )
