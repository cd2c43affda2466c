"""Compare topics by the words that they share, through an inverted index from words to topics.

A **run** is the topics of one training of a model, such as with one seed.
"""

from collections import defaultdict
from collections.abc import Hashable, Iterator, Sequence, Set
from typing import NamedTuple

import numpy as np

# Two topics are duplicates if they share this many words, and this fraction of the shorter topic's words.
MIN_DUPLICATE_WORDS = 2
MIN_DUPLICATE_FRACTION = 0.5


class Overlap(NamedTuple):
    """A topic's relation to the other topics."""

    nearest_index: int | None
    """The topic of the same run with the highest Jaccard similarity, or None if no topic shares a word."""
    shared_word_count: int
    """The number of words shared with the nearest topic."""
    is_duplicate: bool
    """Whether the nearest topic is a duplicate."""
    recurrence_count: int
    """The number of runs that have this topic or a duplicate of it."""


def iter_overlaps(topics: Sequence[Set[Hashable]], run_indices: Sequence[int]) -> Iterator[Overlap]:
    """Yield the `Overlap` of each topic. `run_indices` has the run of each."""
    topic_lists = defaultdict(list)
    for index, words in enumerate(topics):
        for word in words:
            topic_lists[word].append(index)
    topics_by_word = {word: np.array(indices) for word, indices in topic_lists.items()}
    runs = np.array(run_indices)
    lengths = np.array(list(map(len, topics)))
    for index, words in enumerate(topics):
        shared_counts = np.zeros(len(topics), np.int64)
        for word in words:
            shared_counts[topics_by_word[word]] += 1
        shared_counts[index] = 0
        min_counts = np.maximum(MIN_DUPLICATE_WORDS, MIN_DUPLICATE_FRACTION * lengths.clip(max=len(words)))
        is_duplicate = shared_counts >= min_counts
        recurrence_count = len({run_indices[index], *runs[is_duplicate].tolist()})
        jaccard = (runs == runs[index]) * shared_counts / np.maximum(1, lengths + len(words) - shared_counts)
        nearest = int(jaccard.argmax())
        if jaccard[nearest]:
            yield Overlap(nearest, int(shared_counts[nearest]), bool(is_duplicate[nearest]), recurrence_count)
        else:
            yield Overlap(None, 0, False, recurrence_count)
