"""Exact and near duplicates must not change how the original texts are clustered."""

import random

import numpy as np
import pytest
from scipy import sparse

from index_builder.errors import InputError
from palmettopy.clustering import METHODS, OnlineLDA, cluster_texts, count_words, duplicates, score_clusters
from tests.reference import SHARED, needs_shared

_rng = np.random.default_rng(0)
CLASSES = _rng.integers(5, size=200)
TEXTS = [" ".join(f"s{label}w{word}" for word in _rng.choice(40, 8, replace=False)) for label in CLASSES]
WORD_VECTORS = {
    f"s{label}w{word}": 4 * np.eye(5)[label] + _rng.normal(size=5) for label in range(5) for word in range(40)
}
DUPLICATE_KINDS = ["deleted", "twice", "retweets", "viral", "spam", "edits"]


def make_duplicates(kind, texts):
    """Return the duplicates to append to `texts`."""
    rng = random.Random(0)
    words = sorted({word for text in texts for word in text.split()})
    return {
        "deleted": ["[deleted]"] * 500,
        "twice": texts,
        "retweets": [f"RT @u{rng.randrange(300)}: {text} http://t.co/{rng.getrandbits(32):x}" for text in texts],
        "viral": [f"RT @u{rng.randrange(300)} {rng.choice(texts[:5])}" for _ in range(1000)],
        "spam": [f"win a free phone click here {rng.choice(words)} {rng.getrandbits(32):x}" for _ in range(500)],
        "edits": [f"{text.partition(' ')[2]} {rng.choice(words)}" for text in texts],
    }[kind]


def fit_texts(texts, method, **options):
    vectors = WORD_VECTORS if method in ("lflda", "lfdmm", "lctm", "embedding") else None
    return cluster_texts(texts, method, vectors=vectors, **options)


@pytest.mark.slow
@pytest.mark.parametrize("method", METHODS)
def test_exact_copies_leave_the_labels_unchanged(method):
    expected = fit_texts(TEXTS, method, max_clusters=8).assignments.tolist()
    clustering = fit_texts(TEXTS * 3, method, max_clusters=8)
    assert clustering.assignments.tolist() == expected * 3
    assert clustering.estimator.n_duplicates_ >= 400


@pytest.mark.parametrize("kind", DUPLICATE_KINDS)
def test_duplicates_leave_clean_classes_intact(kind):
    labels = cluster_texts(TEXTS + make_duplicates(kind, TEXTS)).assignments
    assert score_clusters(labels[: len(TEXTS)], CLASSES).ami == 1
    if kind in ("twice", "retweets", "edits"):
        assert labels[len(TEXTS) :].tolist() == labels[: len(TEXTS)].tolist()


@pytest.mark.slow
@pytest.mark.parametrize("method", METHODS)
def test_placeholder_leaves_the_labels_unchanged(method):
    expected = fit_texts(TEXTS, method, clusters=8).assignments.tolist()
    clustering = fit_texts(["[deleted]"] * 500 + TEXTS, method, clusters=8)
    assert clustering.assignments.tolist() == [-1] * 500 + expected
    assert clustering.predict(["[deleted]"]).tolist() == [-1]


def test_spam_does_not_inflate_an_unrelated_cluster():
    spam = "win a free phone now and click on this link s0w0"
    assert cluster_texts(TEXTS + [spam] * 500, clusters=5).assignments[len(TEXTS) :].tolist() == [-1] * 500


def test_mass_duplicate_of_a_typical_text_keeps_its_cluster():
    expected = cluster_texts(TEXTS).assignments
    labels = cluster_texts(TEXTS + TEXTS[:1] * 500).assignments
    assert score_clusters(labels, [*expected, *[expected[0]] * 500]).accuracy == 1
    assert labels.min() == 0


def test_lda_transform_accepts_words_that_only_duplicates_have():
    counts, _ = count_words(TEXTS + make_duplicates("retweets", TEXTS))
    assert OnlineLDA(5, passes=1).fit(counts).transform(counts).shape == (400, 5)


def test_encoder_rounding_does_not_separate_copies():
    class NoisyEncoder:
        def encode(self, texts):
            noise = np.random.default_rng(0).normal(0, 1e-5, (len(texts), 5))
            return noise + [WORD_VECTORS.get(text.split()[0], np.ones(5)) for text in texts]

    expected = cluster_texts(TEXTS, encoder=NoisyEncoder()).assignments.tolist()
    assert cluster_texts(TEXTS * 2, encoder=NoisyEncoder()).assignments.tolist() == expected * 2


def test_levels_cover_duplicates():
    clustering = cluster_texts(["", *TEXTS, *make_duplicates("retweets", TEXTS)], clusters=5, levels=[2, 5])
    assert clustering.levels[5].tolist() == clustering.assignments.tolist()
    assert set(clustering.levels[2][1:]) == {0, 1}


def test_placeholder_texts_are_clustered_by_their_vectors():
    vectors = 8 * np.eye(5)[CLASSES] + np.random.default_rng(0).normal(size=(200, 5))
    clustering = cluster_texts([f"doc {row}" for row in range(200)], "embedding", vectors=vectors)
    assert clustering.estimator.n_duplicates_ == 0
    assert score_clusters(clustering.assignments, CLASSES).ami == 1


@pytest.mark.parametrize(
    ("method", "vectors"),
    [
        ("gsdmm-merge", np.ones((200, 4))),
        ("gsdmm-merge", np.zeros((200, 4))),
        ("embedding", np.outer(np.arange(1, 201), [0.3, 0.7])),
        *((method, dict.fromkeys(WORD_VECTORS, (1, 2))) for method in ("gsdmm-merge", "lflda", "lfdmm", "lctm")),
    ],
)
def test_constant_vectors_are_an_error(method, vectors):
    with pytest.raises(InputError, match="are constant"):
        cluster_texts(TEXTS, method, vectors=vectors)


@pytest.mark.parametrize("seed", range(5))
def test_find_leaders_equals_brute_force(seed):
    rng = np.random.default_rng(seed)
    counts = rng.multinomial(rng.integers(9, size=120), rng.dirichlet(np.full(40, 0.3)))
    leaders = duplicates._find_leaders(sparse.csr_array(counts))
    is_unique_word = np.count_nonzero(counts, axis=0) == 1
    shared = counts[:, ~is_unique_word]
    earlier_leaders = []
    for row in np.argsort(counts @ is_unique_word, kind="stable"):
        jaccard = np.minimum(shared, shared[row]).sum(1) / np.maximum(np.maximum(shared, shared[row]).sum(1), 1)
        best = jaccard[earlier_leaders].max(initial=0)
        if best < 0.6:
            assert leaders[row] == row
            earlier_leaders.append(row)
        else:
            assert leaders[row] in earlier_leaders
            assert jaccard[leaders[row]] == best
    assert 10 < len(earlier_leaders) < 110


@needs_shared
@pytest.mark.slow
@pytest.mark.parametrize("method", ["gsdmm-merge", "gsdmm"])
def test_duplicates_keep_the_ami_of_real_tweets(method):
    texts = (SHARED / "short-texts" / "tweets.txt").read_text("utf-8").splitlines()

    def compute_ami(copies):
        runs = [cluster_texts(texts + copies, method, seed=seed).assignments[: len(texts)] for seed in range(2)]
        return np.mean([score_clusters(labels, SHARED / "short-texts" / "tweets.labels.txt").ami for labels in runs])

    expected = dict.fromkeys(DUPLICATE_KINDS, compute_ami([]))
    assert {name: compute_ami(make_duplicates(name, texts)) for name in DUPLICATE_KINDS} == pytest.approx(
        expected, abs=0.03
    )
