"""Compute an `Explanation`: select one topic, count its words once, and score it without each word.

`topic.typed` has the words in their original spelling, and `slots` the tuple of index terms for each word. A word is
unknown if the index lacks it. A count below the measure's minimum count is treated as 0.
"""

from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from index_builder.errors import InputError
from index_builder.stores.protocol import Store
from index_builder.stores.stored_documents import StoredDocuments
from index_builder.utils.defaults import PASSAGE_WINDOW

from ..coherence import pipeline
from ..coherence.lookup import look_up_terms
from ..coherence.options import Options
from ..coherence.orientation import check_orientation
from ..coherence.scoring import check_topic_lengths, score
from ..counting.count_models import DOCUMENT_MODEL
from ..counting.subtopics import CountedTopic
from ..rendering.messages import join_names
from ..topics import Topics
from ..vocabulary.corrections import suggest_corrections
from .explanation import Explanation
from .passage_search import rank_passages
from .passages import Passage
from .replacements import suggest_replacements

# The topic is scored again without each word, so the cost is cubic in its length.
MAX_EXPLAINED_WORDS = 100


def explain(
    store: Store, topics: Topics, topic_id: str | None, options: Options, suggest: bool, with_passage: bool
) -> Explanation:
    """Explain the topic `topic_id`, or else the one with the lowest score. `options` has one measure."""
    topic = _select_topic(store, topics, topic_id, options) if any(topics.typed) else topics
    if not any(topic.typed):
        raise InputError("There are no words to explain.")
    check_topic_lengths(lambda _: MAX_EXPLAINED_WORDS, topic, "explain")
    (measure,) = options.resolve_measures(store).values()
    # With `split_unknown`, `new_york` is read as a phrase if the index lacks that term.
    (slots,) = look_up_terms(store, topic, options, measure.split_unknown).slots
    # `counted.count` gives the counts of the topic's subtopics to `score`. `DOCUMENT_MODEL` counts whole documents.
    counted = CountedTopic(store, slots, {measure.count_model, DOCUMENT_MODEL})
    scores = score(store, topic, options, counted.count)
    (words,) = topic.typed
    subtopics = Topics([words[:index] + words[index + 1 :] for index in range(len(words))])
    (scores_without,) = score(store, subtopics, replace(options, warn=False), counted.count).values()

    counts = counted.counts_by_model[measure.count_model]
    # `pairs` has the joint counts, of shape (1 topic, words, words), with single words' counts on the diagonal.
    document_frequencies = counted.counts_by_model[DOCUMENT_MODEL].pairs[0].diagonal()
    under_minimum = pipeline.is_below_min_count(measure, counts)[0]
    confirmations = pipeline.compute_pair_confirmations(measure, counts)[0] if counts.total > 0 else np.nan
    # In gensim's mode, an unknown word has no part in the score. It has no pair values and cannot be the weakest.
    is_unknown = document_frequencies == 0
    is_dropped = is_unknown & scores.provenance.mode.drops_unknown_words
    passages: list[Passage] = []
    # `store.base` is the index without any document filter.
    if with_passage and StoredDocuments(store.base).has_text:
        _, passages = rank_passages(store, scores.topics[0], slots, document_frequencies.tolist(), 1, PASSAGE_WINDOW)
    explanation = Explanation(
        scores=scores,
        counts=counts.pairs[0],
        total=counts.total,
        documents=document_frequencies,
        pair_values=np.where(np.logical_or.outer(is_dropped, is_dropped), np.nan, confirmations),
        under_minimum=under_minimum,
        without=scores_without,
        weakest_place=_find_weakest(np.where(is_dropped, np.nan, scores_without), is_unknown & ~is_dropped),
        close_terms=suggest_corrections(store, scores.topics[0], slots),
        passage=passages[0] if passages else None,
    )
    if not suggest:
        return explanation
    return replace(explanation, suggestions=suggest_replacements(store, words, slots, explanation, options))


def _select_topic(store: Store, topics: Topics, topic_id: str | None, options: Options) -> Topics:
    """Return the topic to explain, with a note that identifies it."""
    if topic_id is None:
        if len(topics) == 1:
            return topics
        (values,) = score(store, topics, replace(options, warn=False)).values()
        index = int(values.argsort(kind="stable")[0])  # NaN sorts last.
        reason = ", which has the lowest score. --topic ID (topic=ID) picks another"
    elif topics.ids.count(topic_id) == 1:
        # Rejects a transposed topic file. `score` cannot detect that from the selected topic alone.
        check_orientation(store, topics, options)
        index = topics.ids.index(topic_id)
        reason = ""
    else:
        problem = "several topics" if topic_id in topics.ids else "no topic"
        raise InputError(f"{topics.name} has {problem} {topic_id!r}. Its topics are: {join_names(topics.ids)}.")
    topic = topics[index : index + 1]
    topic.notes.insert(0, f"This is topic {topics.ids[index]} of {topics.name}{reason}.")
    return topic


def _find_weakest(scores_without: NDArray[np.float64], is_unknown: NDArray[np.bool_]) -> int | None:
    """Return the index of the word whose removal gives the highest score, or None if no removal gives a score.

    Unknown words take precedence, because in Java's modes their pairs can score higher than real pairs.
    """
    candidates = np.flatnonzero(is_unknown if is_unknown.any() else ~np.isnan(scores_without))
    if not len(candidates):
        return None
    return int(candidates[np.argsort(-scores_without[candidates], kind="stable")[0]])
