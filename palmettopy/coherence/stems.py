"""Detect topics of English stems on an index that does not stem.

Unknown words alone do not show it: a large corpus has `colleg` and `polic` a few times, as misspellings.
"""

import itertools
from collections.abc import Sequence

from index_builder.analysis import Analysis
from index_builder.stores.in_memory import MemoryStore
from index_builder.stores.protocol import Store

from ..counting.totals import count_occurrences
from .lookup import get_analysis

_SAMPLE_WORD_COUNT = 100
# Suffixes whose removal usually leaves a string that is not a word.
_SUFFIXES = ("e", "y", "es", "ed", "ing", "ion", "ation", "ate", "ity", "al", "ent", "ment", "ence", "ance", "ive")
# A stem is this many times rarer than the word that it comes from.
_MIN_FREQUENCY_RATIO = 20
# The hint requires at least this many stems, and at least this fraction of the sampled words.
_MIN_STEM_COUNT = 2
_MIN_STEM_FRACTION = 0.1


def describe_unexpected_stems(
    store: Store, topics: Sequence[Sequence[str]], unknown: Sequence[Sequence[str]]
) -> list[str]:
    """Return a hint if an `unknown` word and many other words look like stems of far more frequent terms of `store`."""
    # A `MemoryStore` has counts only for the topics' own words.
    if not any(unknown) or isinstance(store, MemoryStore) or get_analysis(store).stem:
        return []
    # The few unknown words are tested first, so that an ordinary call stays cheap.
    if not _find_stems(store, _sample_words(unknown)):
        return []
    words = _sample_words(topics)
    stems = _find_stems(store, words)
    if len(stems) < max(_MIN_STEM_COUNT, _MIN_STEM_FRACTION * len(words)):
        return []
    return [
        f"Words such as {', '.join(sorted(stems)[:3])} look like stems, but this index has unstemmed terms. "
        "Build one with --stem en (stem='en'), and score on it with --stemmed (stemmed=True)."
    ]


def _sample_words(topics: Sequence[Sequence[str]]) -> list[str]:
    return list(dict.fromkeys(itertools.chain.from_iterable(topics)))[:_SAMPLE_WORD_COUNT]


def _find_stems(store: Store, words: list[str]) -> set[str]:
    """Return the `words` that are the English stem of a far more frequent term."""
    word_by_form = {word + suffix: word for word in words for suffix in _SUFFIXES}
    # The stemmer turns a final y into i.
    word_by_form |= {word[:-1] + "y": word for word in words if word.endswith("i")}
    terms = [*words, *word_by_form]
    counts = dict(zip(terms, count_occurrences(store, terms).tolist(), strict=True))
    return {
        word
        for form, word in word_by_form.items()
        if counts[form] > _MIN_FREQUENCY_RATIO * counts[word] and Analysis(stem="en").filter_tokens(form) == word
    }
