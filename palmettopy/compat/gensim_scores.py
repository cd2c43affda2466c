"""The statistics that gensim's `CoherenceModel` reports for each topic: mean, standard deviation and support.

The support is the number of confirmation values that the mean is taken over. `slots` has, for each topic and each of
its words, the word's tuple of index terms. A measure without a `window` counts whole documents: it is `u_mass`.
"""

import dataclasses
import functools
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np

from index_builder.errors import warn_user
from index_builder.stores.protocol import Store

from ..coherence.batching import score_topics
from ..coherence.compat_modes import CompatMode
from ..coherence.confirmation import EPSILON, Evidence, Values
from ..coherence.measure import Measure
from ..counting import counter
from ..counting.count_models import Phrase
from ..io.vectors import word_vectors
from ..rendering.messages import join_names


def score_with_counts(
    store: Store, slots: list[list[Phrase]], measure: Measure, mode: CompatMode, with_spread: bool
) -> tuple[Values, dict[int, list[int]]]:
    """Return a row for each topic of `slots`, and by topic index the positions of the words that `store` lacks.

    A row has the topic's score and, if `with_spread`, its standard deviation and support.
    """
    if measure.window is None:
        measure = dataclasses.replace(measure, confirmation=_compute_log_conditional)
    measures = {"mean": measure}
    if with_spread:
        measures["std"] = dataclasses.replace(measure, aggregation=np.std)
        measures["support"] = dataclasses.replace(measure, aggregation=len)
    # `scored.outcomes` has a record array for each of `measures`, in order, with a record for each topic.
    scored = score_topics(functools.partial(counter.count_cooccurrences, store), slots, measures, mode, None)
    rows = np.column_stack([outcomes["score"] for outcomes in scored.outcomes.values()])

    # `drops_unknown_words` removes unknown words from their topic. Otherwise they stay, with the count 0.
    if measure.window is not None and not mode.drops_unknown_words:
        # gensim divides by the probability of a word that is in no text, which is 0.
        undefined_rows = [topic_index for topic_index in scored.absent if not np.isnan(rows[topic_index, 0])]
        rows[undefined_rows, :2] = np.nan
        # `similarity` is set for a measure that compares context vectors, which here is `c_v`.
        rows[undefined_rows, 0] = np.nan if measure.similarity else np.inf
    return rows, scored.absent


def _compute_log_conditional(p: Evidence) -> Values:
    """Return ln P(a | b), from `p.j` = P(a, b) and `p.b` = P(b).

    Unlike Java Palmetto, gensim also applies this to a word a that never occurs.
    """
    return np.where(p.b > 0, np.log((p.j + EPSILON) / p.b), 0.0)


def score_with_vectors(source: Any, topics: Sequence[Sequence[str]]) -> Values:
    """Return the rows of `c_w2v`, which averages the cosines between each word's vector and its topic's centroid."""
    vectors = word_vectors(source, dict.fromkeys(word for words in topics for word in words))
    warn_about_words(vectors.missing, "Without a vector, so dropped from their topics")
    vector_by_word = {
        word: row.astype(float) for word, row in zip(vectors.words, vectors.matrix, strict=True) if row.any()
    }
    rows = np.full((len(topics), 3), np.nan)
    for row, words in zip(rows, topics, strict=True):
        matrix = np.array([vector_by_word[word] for word in words if word in vector_by_word])
        if len(matrix):
            centroid = matrix.mean(axis=0)
            cosines = matrix @ centroid / (np.linalg.norm(matrix, axis=1) * np.linalg.norm(centroid))
            row[:] = cosines.mean(), cosines.std(), len(cosines)
    return rows


def warn_about_words(words: Iterable[object], reason: str) -> None:
    """Warn about `words`, which gensim would ignore silently."""
    if distinct := list(dict.fromkeys(str(word) or "(an empty word)" for word in words)):
        warn_user(f"{reason}: {join_names(distinct, limit=10)}.")
