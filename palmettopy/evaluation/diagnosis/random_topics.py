"""Compare topics with random topics whose words have the same frequencies.

The index's terms are stratified by frequency. A random topic replaces each word by a term of the same stratum, without
replacement. All random topics draw on one small sample of each stratum, whose co-occurrences are counted once, so
scoring them reads no postings. The draws depend only on the seed, so a topic's result is the same in any batch.

A word is given as a **phrase**: the sequence of index terms that it is analyzed into. `TopicTerms` has the phrases of
each topic.
"""

import itertools
from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Sequence
from typing import NamedTuple

import numpy as np

from index_builder.jit import Int64Array, Int64Matrix
from index_builder.stores.protocol import Store
from index_builder.utils.progress import open_progress_bar

from ...coherence.batching import TopicTerms, score_topics
from ...coherence.options import Options
from ...counting.count_models import DOCUMENT_MODEL, CountModel, Phrase
from ...counting.counter import BatchCounts, count_cooccurrences
from ...counting.interval_join import WordBatches
from ...counting.interval_kernels import DOCUMENT_FREQUENCY, MARGINAL_COUNT
from ...counting.term_frequencies import read_term_frequencies
from ...counting.tiles import Tile
from ...counting.totals import compute_total, count_documents, count_occurrences
from ...vocabulary.listing import decode_terms, encode_words

RANDOM_TOPIC_COUNT = 200
# The frequencies within a stratum differ by less than a factor of √2.
_STRATA_PER_OCTAVE = 2
# The number of terms sampled from a stratum. A topic with more words in one stratum uses further blocks of this size.
_BLOCK_SIZE = 32
# If random topics have a larger fraction of the topic's own words, they are not a baseline.
_MAX_SHARED_FRACTION = 0.5
_NO_TERMS: Phrase = ()


class Baseline(NamedTuple):
    """The median score of a topic's random topics, and the percentage of them that score lower than the topic."""

    median: float
    percentile: float


class RandomTopicSampler:
    """Draws `RANDOM_TOPIC_COUNT` random topics for any of `topics`.

    Attributes:
        pool: Every word that the random topics contain.
    """

    def __init__(self, store: Store, topics: TopicTerms, seed: int) -> None:
        self._stratum_by_phrase = _stratify_phrases(store, itertools.chain.from_iterable(topics))
        self._terms = read_term_frequencies(store)
        self._term_strata = _compute_strata(self._terms.counts)
        self._seed = seed
        max_counts: Counter[int] = Counter()
        for topic in topics:
            max_counts |= Counter(self._stratum_by_phrase[phrase] for phrase in self._stratum_by_phrase.keys() & topic)
        self._draws = {stratum: self._draw_terms(stratum, count) for stratum, count in max_counts.items()}
        self.pool = sorted({phrase for draws in self._draws.values() for column in draws for phrase in column})

    def _draw_terms(self, stratum: int, word_count: int) -> list[list[Phrase]]:
        """Return a list of draws for each of `word_count` words, or for fewer if `stratum` has too few terms."""
        rng = np.random.default_rng([self._seed, stratum])
        term_ids = rng.permutation(np.flatnonzero(self._term_strata == stratum))
        draws = []
        for start in range(0, word_count, _BLOCK_SIZE):
            block = encode_words(decode_terms(self._terms.select_terms(term_ids[start : start + _BLOCK_SIZE])))
            # Shape (terms of the block, random topics). Each column is a permutation of the block.
            permutations = rng.random((len(block), RANDOM_TOPIC_COUNT)).argsort(axis=0)
            draws += [[block[index] for index in row] for row in permutations.tolist()]
        return draws

    def draw_topics(self, topic: Sequence[Phrase]) -> TopicTerms:
        """Return random topics with the unknown words and the repeats of `topic`, or none if too few terms match."""
        unused_draws = {stratum: iter(draws) for stratum, draws in self._draws.items()}
        draws_by_phrase = {}
        for phrase in dict.fromkeys(topic):
            if phrase in self._stratum_by_phrase:
                draws_by_phrase[phrase] = next(unused_draws[self._stratum_by_phrase[phrase]], [])
        draws = list(itertools.chain.from_iterable(draws_by_phrase.values()))
        if sum(map(draws_by_phrase.__contains__, draws)) >= _MAX_SHARED_FRACTION * len(draws):
            return []
        unknown = [_NO_TERMS] * RANDOM_TOPIC_COUNT
        # A phrase can be in a stratum without enough terms. Its draws are then empty, and so is the result.
        return list(zip(*(draws_by_phrase.get(phrase, unknown) for phrase in topic), strict=False))


class CountedPool:
    """The counts of every pair of `phrases` under `model`, from which `count` gathers those of any topic.

    `model` says what counts as a co-occurrence, such as a sliding window of some size. The `Tile` is the matrix of
    joint counts, and its `row_statistics` has the counts of single phrases.
    """

    def __init__(self, store: Store, phrases: Sequence[Phrase], model: CountModel) -> None:
        self._store = store
        self._row_by_phrase = {phrase: row for row, phrase in enumerate(phrases)}
        words = WordBatches(store, phrases)
        self._tile = Tile(store, model, rows=words, columns=words, on_progress=lambda _: None)
        rows = slice(0, len(phrases))
        self._joint_counts = self._tile.get_joint_counts(rows, rows)

    def count(
        self, topics: TopicTerms, models: Collection[CountModel], with_subsets: Collection[CountModel]
    ) -> tuple[dict[CountModel, BatchCounts], Int64Matrix]:
        """Return what `count_cooccurrences` does: the counts by model, and a (topics, words) matrix of frequencies.

        The frequencies count documents instead of occurrences, which suffices to tell the unknown words, with 0.
        `with_subsets` has the models that also need the counts of larger sets of words than pairs.
        """
        if with_subsets or self._tile.out_of_range_pairs:
            # These counts depend on the whole topic. An occurrence is out of range if its position exceeds the
            # document's declared length, as it can in an index from Java Palmetto.
            return count_cooccurrences(self._store, topics, models, with_subsets)
        (model,) = models
        phrases = itertools.chain.from_iterable(topics)
        rows = np.fromiter(map(self._row_by_phrase.__getitem__, phrases), np.int64).reshape(len(topics), -1)
        # `rows` has shape (topics, words), and `pairs` (topics, words, words), with marginal counts on the diagonal.
        pairs = self._joint_counts[rows[:, :, None], rows[:, None, :]]
        positions = np.arange(rows.shape[1])
        pairs[:, positions, positions] = self._tile.row_statistics[rows, MARGINAL_COUNT]
        counts = BatchCounts(model, pairs, compute_total(self._store, model), count_documents(self._store))
        return {model: counts}, self._tile.row_statistics[rows, DOCUMENT_FREQUENCY]


def iter_baselines(
    store: Store, topics: TopicTerms, scores: Iterable[float], options: Options, seed: int
) -> Iterator[Baseline]:
    """Yield the baseline of each topic, given its score under the one measure of `options`. It is NaN if undefined."""
    measures = options.resolve_measures(store)
    mode = options.resolve_mode(store)
    ((label, measure),) = measures.items()
    sampler = RandomTopicSampler(store, topics, seed)
    pool = CountedPool(store, [_NO_TERMS, *sampler.pool], measure.count_model)
    with open_progress_bar(
        options.progress, desc="Random topics", total=len(topics), unit=" topics", delay=0.5
    ) as advance:
        for topic, score in zip(topics, scores, strict=True):
            random_topics = [] if np.isnan(score) else sampler.draw_topics(topic)
            if random_topics:
                random_scores = score_topics(pool.count, random_topics, measures, mode, progress=False)
                values = random_scores.outcomes[label]["score"]
                yield Baseline(float(np.median(values)), 100 * int(np.sum(values < score)) / len(values))
            else:
                yield Baseline(np.nan, np.nan)
            advance(1)


def _compute_strata(frequencies: Int64Array) -> Int64Array:
    """Return the stratum of each frequency. Frequency 0 has stratum 0, and frequency 1 has stratum 2."""
    return (_STRATA_PER_OCTAVE * np.log2(np.maximum(2 * frequencies, 1))).astype(np.int64)


def _stratify_phrases(store: Store, phrases: Iterable[Phrase]) -> dict[Phrase, int]:
    """Return the stratum of each of `phrases` that occurs in `store`."""
    distinct = [phrase for phrase in dict.fromkeys(phrases) if phrase]
    frequencies = count_occurrences(store, [phrase[0] for phrase in distinct])
    # The term dictionary has only the frequencies of single terms.
    if indices := [index for index, phrase in enumerate(distinct) if len(phrase) > 1]:
        _, posting_counts = count_cooccurrences(store, [[distinct[index]] for index in indices], [DOCUMENT_MODEL])
        frequencies[indices] = posting_counts[:, 0]
    strata = _compute_strata(frequencies).tolist()
    return {phrase: stratum for phrase, stratum in zip(distinct, strata, strict=True) if stratum}
