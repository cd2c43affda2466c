"""Score topics on a store: look up their words, compute the scores, and collect the notes and the provenance.

A store is an open index. `topics.typed` has the words in their original spelling, and `lookup.slots` the tuple of index
terms for each word. A measure with `split_unknown` reads `new_york` as a phrase if the index lacks that term.
`raw_scores.absent` has, by topic index, the positions of the words that the index lacks.
"""

import functools
from collections import defaultdict
from collections.abc import Callable, Sequence

from index_builder.errors import InputError
from index_builder.stores.protocol import Store

from ..counting import counter
from ..counting.count_models import Phrase
from ..topics import Topics
from . import notes
from .batching import CountFunction, score_topics
from .lookup import PHRASE_JOINER, get_analysis, look_up_terms
from .options import Options
from .orientation import check_orientation
from .provenance import IndexIdentity, Provenance, TopicLength
from .scores import Scores
from .stems import describe_unexpected_stems


def score(store: Store, topics: Topics, options: Options, count: CountFunction | None = None) -> Scores:
    """Score every topic with every measure. A caller that already has the counts supplies them through `count`."""
    # Raises `InputError` if the topic file seems to be transposed, or to have a title that was read as a topic.
    check_orientation(store, topics, options)
    provenance = build_provenance(store, options, TopicLength.from_topics(topics.typed))
    measures = provenance.measures
    count = count or functools.partial(counter.count_cooccurrences, store)
    for label, measure in measures.items():
        check_topic_lengths(measure.get_max_length, topics, label)
    splitting_measures = {label: measure for label, measure in measures.items() if measure.split_unknown}
    all_split = len(splitting_measures) == len(measures)
    lookup = look_up_terms(store, topics, options, split_unknown=all_split)
    raw_scores = score_topics(count, lookup.slots, measures, provenance.mode, options.progress)

    unknown: list[list[str]] = [[] for _ in lookup.words]
    stop_words: list[list[str]] = [[] for _ in lookup.words]
    for index, positions in raw_scores.absent.items():
        phrase_by_word = {lookup.words[index][position]: lookup.slots[index][position] for position in positions}
        for word, phrase in phrase_by_word.items():
            # The text analysis leaves no term of a stop word.
            (unknown if phrase else stop_words)[index].append(word)

    remarks = topics.notes + notes.describe_lemmatization(store, lookup.lemmatized, options)
    joined_indices = [index for index in raw_scores.absent if PHRASE_JOINER in "".join(unknown[index])]
    if joined_indices and not all_split:
        remarks += notes.describe_joined_words(store, [word for words in unknown for word in words], options)
        if splitting_measures:
            # Only these measures read an unknown `new_york` as a phrase, so they score such topics again.
            joined_topics = Topics([topics.typed[index] for index in joined_indices])
            split = look_up_terms(store, joined_topics, options, split_unknown=True)
            rescored = score_topics(count, split.slots, splitting_measures, provenance.mode, options.progress)
            for label, outcomes in rescored.outcomes.items():
                raw_scores.outcomes[label][joined_indices] = outcomes

    warnings = [
        *lookup.warnings,
        *notes.describe_uninformative_scores(raw_scores, lookup.words, measures),
        *notes.describe_zeroed_counts(store, raw_scores, options),
        *notes.describe_double_stemming(store, unknown, options),
        *describe_unexpected_stems(store, lookup.words, unknown),
    ]
    options.emit_warnings(warnings)
    lengths = list(map(len, lookup.words))
    # By measure, a record for each topic. `below_minimum` counts its pairs under the minimum count, `zeroed_count` the
    # nonzero counts that this threshold set to 0, and `known_count` its words that the index has.
    labeled_outcomes = raw_scores.outcomes.items()
    return Scores(
        provenance=provenance,
        read_as=topics.read_as,
        ids=topics.ids,
        topics=lookup.words,
        by_measure={label: outcomes["score"].copy() for label, outcomes in labeled_outcomes},
        below_minimum={label: outcomes["below_minimum"].copy() for label, outcomes in labeled_outcomes},
        moved_by_minimum={label: outcomes["zeroed_count"] > 0 for label, outcomes in labeled_outcomes},
        moved_by_unknown={label: outcomes["known_count"] < lengths for label, outcomes in labeled_outcomes},
        unknown=unknown,
        stop_words=stop_words,
        merged=list(map(_find_merged_words, lookup.words, lookup.slots)),
        lemmatized=lookup.lemmatized,
        notes=remarks + warnings,
    )


def build_provenance(store: Store, options: Options, topic_length: TopicLength | None = None) -> Provenance:
    """Resolve `options` against `store`, and return everything that determines the scores."""
    analysis = str(get_analysis(store)) if store.analysis else None
    # The mode is the tool whose scores are reproduced. Resolving fills in the defaults that depend on it or on `store`.
    mode = options.resolve_mode(store)
    measures = options.resolve_measures(store)
    return Provenance(IndexIdentity.from_store(store), analysis, mode, measures, options, topic_length)


def check_topic_lengths(get_max_length: Callable[[int], int], topics: Topics, operation: str) -> None:
    """Raise `InputError` for the first topic that is longer than `get_max_length` of its length."""
    limits = {length: get_max_length(length) for length in set(map(len, topics.typed))}
    for topic_id, length in zip(topics.ids, map(len, topics.typed), strict=True):
        if length > limits[length]:
            raise InputError(
                f"{topics.name}, topic {topic_id}: {length:,} words are too many; {operation} takes at most "
                f"{limits[length]:,}. If these are topics, and not a corpus, cut them with --top 10 (topn=10)."
            )


def _find_merged_words(words: Sequence[str], phrases: Sequence[Phrase]) -> list[list[str]]:
    """Return the groups of different `words` that have the same terms."""
    if len(set(phrases)) == len(phrases):
        return []
    groups = defaultdict(list)
    for word, phrase in dict(zip(words, phrases, strict=True)).items():
        groups[phrase].append(word)
    return [group for phrase, group in groups.items() if phrase and len(group) > 1]
