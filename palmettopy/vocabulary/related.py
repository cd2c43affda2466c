"""Rank candidate words by their mean pair score with some query words.

A pair score is the coherence of a two-word topic. A slot is a word's tuple of index terms, and a `Tile` has the
co-occurrence counts of the candidates (rows) with the query words (columns). A count below the measure's minimum count
is treated as 0.
"""

import functools
import itertools
import math
import weakref
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from index_builder.errors import InputError
from index_builder.jit import Int64Matrix
from index_builder.stores.protocol import Store
from index_builder.utils.progress import open_progress_bar

from ..coherence import pipeline
from ..coherence.measure import Measure
from ..coherence.notes import describe_double_stemming
from ..coherence.options import Options
from ..coherence.scoring import build_provenance
from ..counting.count_models import MAX_WORDS, Phrase
from ..counting.interval_join import WordBatches
from ..counting.interval_kernels import DOCUMENT_FREQUENCY
from ..counting.term_frequencies import read_term_frequencies
from ..counting.threads import run_in_parallel
from ..counting.tiles import Tile
from ..counting.totals import count_documents
from .axis import WordSource, build_axis, format_examples
from .listing import argsort_top, decode_terms, encode_words, split_range
from .min_count import MinCountMonitor
from .spelling import count_phrases, suggest_terms
from .word_lists import Related, RelatedWord

MAX_CANDIDATES = 20_000
MIN_CANDIDATE_COUNT = 5
_ROW_BATCH_SIZE = 2048


class Candidates(NamedTuple):
    """The words to rank, their postings, and the document frequency below which a word is skipped."""

    words: list[str]
    batches: WordBatches
    min_document_frequency: int


# Finding the most frequent terms takes a pass over the term dictionary, so they are cached while the store is alive.
_candidate_cache: weakref.WeakKeyDictionary[Store, Candidates] = weakref.WeakKeyDictionary()


def get_default_measure(store: Store) -> str:
    """Return NPMI in C_V's window, which finds words of the same subject. A narrow window finds collocations.

    It has no minimum count, since on a small index Java's would leave only words such as `through` and `into`.
    """
    return f"npmi,{'window=110' if store.has_positions else 'model=document'},min_count=0"


def get_default_candidates(store: Store) -> Candidates:
    """Return the most frequent terms. A rare word that co-occurs once or twice would score high by chance."""
    if store not in _candidate_cache:
        terms = read_term_frequencies(store)
        term_ids = argsort_top(terms.counts, MAX_CANDIDATES)
        words = decode_terms(terms.select_terms(term_ids[terms.counts[term_ids] >= MIN_CANDIDATE_COUNT]))
        min_document_frequency = math.ceil(count_documents(store) ** (1 / 3) / 2)
        _candidate_cache[store] = Candidates(words, WordBatches(store, encode_words(words)), min_document_frequency)
    return _candidate_cache[store]


def find_related_words(
    store: Store, words: WordSource, top: int, among: WordSource | None, options: Options
) -> Related:
    """Return the `top` words of `among`, or of the default candidates, for `words`. `options` has one measure."""
    provenance = build_provenance(store, options)
    ((label, measure),) = provenance.measures.items()
    # Looks up each word's slot. With `split_unknown`, `new_york` is a phrase if the index lacks that term.
    query = build_axis(store, words, options, measure.split_unknown)
    if len(query.words) > MAX_WORDS:
        raise InputError(f"{len(query.words):,} words are too many; related takes at most {MAX_WORDS:,}.")
    frequencies = count_phrases(store, query.slots)
    is_known = np.array([frequencies[phrase] > 0 for phrase in query.slots])
    unknown = list(itertools.compress(query.words, ~is_known))
    if not is_known.any():
        similar = list(itertools.chain(*suggest_terms(store, unknown[:10]).values()))
        hint = f" It has: {format_examples(similar)}." if similar else ""
        raise InputError(f"Not in the index: {format_examples(unknown)}.{hint}")
    notes = query.notes
    if among is None:
        candidates = get_default_candidates(store)
    else:
        axis = build_axis(store, among, options, measure.split_unknown)
        candidates = Candidates(axis.words, WordBatches(store, axis.slots), min_document_frequency=1)
        notes = notes + axis.notes

    # Warns if the default minimum count sets many of the nonzero joint counts to 0.
    monitor = MinCountMonitor(store, options)
    known_slots = list(itertools.compress(query.slots, is_known))
    ranked = rank_candidates(store, known_slots, candidates, measure, top, options.progress, monitor.record_counts)
    warnings = [f"Not in the index, so left out: {format_examples(unknown)}."] if unknown else []
    warnings += describe_double_stemming(store, [unknown], options) + monitor.list_warnings()
    if not ranked:
        warning = f"No candidate has a value of {label} and co-occurs with these words"
        if measure.min_count:
            warning += f", with the minimum count of {measure.min_count:,}"
        if among is None:
            warning += (
                f". Candidates occur at least {MIN_CANDIDATE_COUNT} times, in at least "
                f"{candidates.min_document_frequency:,} documents; --among FILE (among=) gives others"
            )
        warnings.append(f"{warning}.")
    options.emit_warnings(warnings)
    known_words = list(itertools.compress(query.words, is_known))
    return Related([word for word, _ in ranked], known_words, provenance, notes + warnings)


def rank_candidates(
    store: Store,
    slots: list[Phrase],
    candidates: Candidates,
    measure: Measure,
    top: int,
    progress: bool | None,
    on_joint_counts: Callable[[Int64Matrix], None] = lambda _: None,
) -> list[tuple[RelatedWord, Phrase]]:
    """Return the `top` candidates with their terms, by the mean score of the topics (candidate, slot) over `slots`.

    `on_joint_counts` is called with each batch of those pairs' counts, from any thread.
    """
    with open_progress_bar(
        progress, desc="Counting", total=count_documents(store), unit=" documents", delay=0.5
    ) as advance:
        tile = Tile(store, measure.count_model, candidates.batches, WordBatches(store, slots), advance)
    values = np.full(len(candidates.words), np.nan)

    def score_rows(rows: slice) -> None:
        # `joint` has shape (candidates, query words). Their marginal counts, `first` and `second`, broadcast to it.
        counts = tile.get_pair_counts(rows, slice(0, len(slots)))
        on_joint_counts(counts.joint)
        # An undefined formula gives 0, which is UMass's maximum. So a candidate must really co-occur with a word.
        smallest_counts = np.minimum(np.minimum(counts.first, counts.second), counts.joint)
        cooccurs = (smallest_counts >= (measure.min_count or 1)).any(axis=1)
        is_frequent = tile.row_statistics[rows, DOCUMENT_FREQUENCY] >= candidates.min_document_frequency
        scores = pipeline.compute_pair_scores(measure, counts).mean(axis=1)
        values[rows] = np.where(cooccurs & is_frequent, scores, np.nan)

    run_in_parallel([functools.partial(score_rows, rows) for rows in split_range(len(values), _ROW_BATCH_SIZE)])
    ranked: list[tuple[RelatedWord, Phrase]] = []
    seen = set(slots)
    # NaN sorts last.
    for index in np.argsort(-values, kind="stable").tolist():
        if len(ranked) == top or np.isnan(values[index]):
            break
        if (phrase := candidates.batches.slots[index]) not in seen:
            seen.add(phrase)
            ranked.append((RelatedWord(candidates.words[index], float(values[index])), phrase))
    return ranked
