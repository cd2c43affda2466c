import random

import numpy as np
import pytest

import palmettopy
from palmettopy.coherence.options import Options
from palmettopy.evaluation.diagnosis.themes import find_themes, split_themes
from tests.reference import SHARED, needs_shared

from .support import FILLER, SUBJECTS

# The thresholds were chosen on the other rating sets.
HELD_OUT_SETS = ["lau2016_news_top10", "hoyle2021_wikitext"]


def list_themes(index, topics):
    return find_themes(index.store, palmettopy.Topics(topics), Options.from_keywords())


@pytest.mark.parametrize("sizes", [(3, 3), (3, 7), (5, 5), (8, 17), (25, 25), (30, 70)])
def test_split_themes_recovers_planted_partition(sizes):
    rng = np.random.default_rng(0)
    labels = rng.permutation(np.repeat([0, 1], sizes))
    noise = rng.uniform(-0.1, 0.1, (len(labels), len(labels)))
    associations = np.where(np.equal.outer(labels, labels), 0.8, 0.2) + noise + noise.T
    assert split_themes(associations).tolist() == (labels == labels[0]).tolist()


@pytest.mark.parametrize("size", [5, 12, 25])
def test_find_themes_separates_two_subjects(subject_index, size):
    first = SUBJECTS[0][:size]
    second = SUBJECTS[1][:size]
    interleaved = [word for pair in zip(first, second, strict=True) for word in pair]
    assert list_themes(subject_index, [interleaved]) == [[first, second]]


def test_find_themes_ignores_topics_without_two_themes(subject_index):
    topics = [
        SUBJECTS[0][:10],
        SUBJECTS[0],
        FILLER[:10],
        SUBJECTS[0][:9] + SUBJECTS[1][:1],
        SUBJECTS[0][:5] + FILLER[:5],
        SUBJECTS[0][:5] + ["absent"] * 5,
        # Repeats of one word are not a theme.
        SUBJECTS[0][:5] + ["b0"] * 5,
        SUBJECTS[0][:2] + SUBJECTS[1][:2],
        [],
    ]
    assert list_themes(subject_index, topics) == [[]] * len(topics)


def test_find_themes_omits_unknown_and_repeated_words(subject_index):
    topic = ["absent", "a0", "b0", "a0", "a1", "b1", "a2", "b2"]
    assert list_themes(subject_index, [topic]) == [[["a0", "a1", "a2"], ["b0", "b1", "b2"]]]


def read_well_rated_topics(name):
    topics = palmettopy.read_topics(SHARED / "ratings" / f"{name}.topics.txt")
    ratings = np.loadtxt(SHARED / "ratings" / f"{name}.gold.txt")
    return [words for words, rating in zip(topics, ratings, strict=True) if rating >= 2.5]


def mix_topics(index, topics):
    """Return a mixture of the first five words of two random topics, three times as often as there are `topics`.

    The two must be unrelated. That is judged on their other five words, which the mixture does not contain.
    """
    rng = random.Random(0)
    words = sorted({word for topic in topics for word in topic[5:]})
    associations = np.asarray(index.matrix(words, "c_r", warn=False))
    mixtures = []
    while len(mixtures) < 3 * len(topics):
        first, second = rng.sample(topics, 2)
        block = np.ix_(np.searchsorted(words, first[5:]), np.searchsorted(words, second[5:]))
        if set(first).isdisjoint(second) and associations[block].mean() < 0.2:
            mixtures.append(first[:5] + second[:5])
    return mixtures


def list_correct_splits(index, mixtures):
    """Return whether each mixture is split exactly into its two halves' known words."""
    shuffled = [random.Random(seed).sample(words, len(words)) for seed, words in enumerate(mixtures)]
    unknown = {word for words in index.score(mixtures, "c_r", warn=False).unknown for word in words}
    return [
        set(map(frozenset, themes)) == {frozenset(words[:5]) - unknown, frozenset(words[5:]) - unknown}
        for words, themes in zip(mixtures, list_themes(index, shuffled), strict=True)
    ]


@needs_shared
@pytest.mark.slow
def test_find_themes_meets_error_bounds_on_held_out_ratings(wikipedia_index):
    rating_sets = list(map(read_well_rated_topics, HELD_OUT_SETS))
    mixtures = [words for topics in rating_sets for words in mix_topics(wikipedia_index, topics)]
    assert np.mean(list_correct_splits(wikipedia_index, mixtures)) >= 0.85
    for topics in rating_sets:
        assert np.mean(list(map(bool, list_themes(wikipedia_index, topics)))) <= 0.08
