"""Notes that explain scores to the user. Each function returns an empty list if its note does not apply.

The minimum count is the threshold below which a co-occurrence count becomes 0. A word is known if the index has it.
`raw_scores.outcomes` has, by measure label, each topic's `score`, its number of known words (`known_count`), and the
number of nonzero counts that the minimum count set to 0 (`zeroed_count`).
"""

from collections import defaultdict
from collections.abc import Mapping, Sequence

import numpy as np

from index_builder.stores.protocol import Store

from ..counting.totals import count_documents, count_occurrences, count_tokens
from ..io.default_index import OFFICIAL_DOCUMENT_COUNT
from .batching import RawScores
from .compat_modes import NATIVE_MODE
from .lookup import get_analysis
from .measure import Measure
from .options import Options

# Java's minimum count was chosen for 1.2 billion tokens.
_MAX_SMALL_CORPUS_TOKENS = 500_000_000
MAX_CUT_PAIR_FRACTION = 0.25


def is_official_index(store: Store) -> bool:
    """Return whether `store` has the format and size of the Wikipedia index that Palmetto's authors publish."""
    # `analysis` is None if the index does not record its text analysis, as Java Palmetto's do not.
    return store.analysis is None and count_documents(store) == OFFICIAL_DOCUMENT_COUNT


def describe_zeroed_counts(store: Store, raw_scores: RawScores, options: Options) -> list[str]:
    """Warn if Java's minimum count sets more than `MAX_CUT_PAIR_FRACTION` of some measure's counts to 0."""
    labels = []
    exceeds_limit = False
    for label, outcomes in raw_scores.outcomes.items():
        # `options.measures` are as requested, so None means that the minimum count is the mode's default.
        if options.measures[label].min_count is None and (zeroed_count := outcomes["zeroed_count"].sum()):
            labels.append(label)
            pair_count = outcomes["known_count"] @ (outcomes["known_count"] - 1) / 2
            exceeds_limit |= zeroed_count > MAX_CUT_PAIR_FRACTION * pair_count
    return describe_java_min_count(store, labels, options) if exceeds_limit else []


def describe_java_min_count(store: Store, labels: Sequence[str], options: Options) -> list[str]:
    """Warn that Java's minimum count changed the measures in `labels`, if `store` is too small for that minimum.

    The message has no figures, so that Python shows it only once in a loop.
    """
    # A mode has the rules of one tool. `NATIVE_MODE` is palmettopy's, whose minimum count scales with the index.
    if options.resolve_mode(store) is NATIVE_MODE or (count_tokens(store) or 0) > _MAX_SMALL_CORPUS_TOKENS:
        return []
    hint = "add --compat palmettopy (compat='palmettopy')"
    if any(measure.compat for measure in options.measures.values()):
        hint = "write compat=palmettopy in the measure"
    return [
        f"Java Palmetto's minimum count has moved scores of {', '.join(labels)}: many word pairs are below it, and so "
        f"count as never co-occurring. It suits a billion tokens. For a minimum that fits this index, {hint}."
    ]


def describe_uninformative_scores(
    raw_scores: RawScores, topics: Sequence[Sequence[str]], measures: Mapping[str, Measure]
) -> list[str]:
    """Give the cause of each NaN, and warn of scores that a topic gets without any pair of known words."""
    is_short = np.array([len(words) < 2 for words in topics], bool)
    labels_by_case = defaultdict(list)
    notes = []
    for label, outcomes in raw_scores.outcomes.items():
        measure = measures[label]
        # The number of documents or windows that the measure's counts are divided by.
        if (total := raw_scores.totals.get(label, 1)) <= 0:
            notes.append(describe_invalid_total(label, measure, total))
            continue
        is_nan = np.isnan(outcomes["score"])
        has_no_pair = outcomes["known_count"] < 2
        cases = {
            "of fewer than two words scores NaN": is_nan & is_short,
            "with fewer than two known words scores NaN": is_nan & has_no_pair & ~is_short,
            "that needs the logarithm or the root of a negative number scores NaN": is_nan & ~has_no_pair,
        }
        if measure.model == "gensim":
            cases["with only one known word scores 1"] = ~is_nan & (outcomes["known_count"] == 1)
        elif measure.zero_rule or measure.confirmation == "association":
            # The zero rule and c_r's confirmation, "association", give a pair with an unknown word a fixed low value.
            cases["with fewer than two known words scores as unrelated words do"] = ~is_nan & has_no_pair
        for case, mask in cases.items():
            if topic_count := np.count_nonzero(mask):
                labels_by_case[case, topic_count].append(label)
    for (case, topic_count), labels in labels_by_case.items():
        scope = f" in {', '.join(labels)}" if len(labels) < len(measures) else ""
        notes.append(f"A topic {case}{scope}: {topic_count:,} of {len(topics):,} here.")
    return notes


def describe_invalid_total(label: str, measure: Measure, total: int) -> str:
    """Return the explanation for a measure whose denominator `total` is not positive."""
    return (
        f"{label} is NaN: the documents are on average shorter than its {measure.count_model}, so the "
        f"denominator of its probabilities is {total:,}. Use another measure, or longer documents."
    )


def describe_joined_words(store: Store, unknown: Sequence[str], options: Options) -> list[str]:
    """Suggest `phrase_separator` if an `unknown` word looks like a joined phrase, as gensim's `Phrases` makes them."""
    example = next((word for word in unknown if "_" in word.strip("_")), None)
    if not example or options.phrase_separator or not store.has_positions:
        return []
    return [
        f"The index lacks words such as {example}. If they are phrases, add --phrase-separator _ "
        "(phrase_separator='_'), so that every measure reads them as phrases."
    ]


def describe_double_stemming(store: Store, unknown: Sequence[Sequence[str]], options: Options) -> list[str]:
    """Suggest `stemmed` if a word is `unknown` after stemming but is itself a term, so it is probably a stem."""
    analysis = get_analysis(store)
    words = [word for topic in unknown for word in topic]
    if options.stemmed or not (words and (analysis.stem or analysis.lemmatize)):
        return []
    counts = count_occurrences(store, words)
    if not counts.any():
        return []
    return [
        f"Words such as {words[counts.argmax()]} look stemmed or lemmatised already, and this index reduces them once "
        "more. If they are, add --stemmed (stemmed=True)."
    ]


def describe_lemmatization(store: Store, lemmatized: Mapping[str, str], options: Options) -> list[str]:
    """List the `lemmatized` words, or suggest `lemmatize` on the official index."""
    if lemmatized:
        return [f"Lemmatised: {', '.join(f'{word} → {lemma}' for word, lemma in lemmatized.items())}."]
    if is_official_index(store) and not (options.lemmatize or options.stemmed):
        return [
            "This looks like Palmetto's Wikipedia index, which is lemmatised: words such as 'rivers' score badly "
            "on it. If your topics are not lemmatised, add --lemmatize en (lemmatize='en')."
        ]
    return []
