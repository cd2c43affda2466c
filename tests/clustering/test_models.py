"""Each model on texts from its own generative process, and the default method on labeled texts."""

import tracemalloc

import numpy as np
import pytest
from scipy import sparse
from scipy.cluster.hierarchy import cut_tree, linkage
from scipy.special import softmax

from palmettopy.clustering import (
    GSDMM,
    HDP,
    LCTM,
    LFDMM,
    LFLDA,
    TOLDA,
    EmbeddingClusterer,
    MergedGSDMM,
    OnlineLDA,
    count_words,
    embedding,
    score_clusters,
)
from palmettopy.clustering.assigner import center_vectors, compute_mean_direction
from palmettopy.clustering.hierarchy import Hierarchy
from tests.reference import SHARED, needs_shared


@pytest.fixture
def rng():
    return np.random.default_rng(0)


def draw_corpus(rng, topics, text_count, length, alpha=None):
    """Return counts and each text's largest topic. Without `alpha`, a text has one topic."""
    size = len(topics)
    proportions = (
        np.eye(size)[rng.integers(size, size=text_count)]
        if alpha is None
        else rng.dirichlet([alpha] * size, text_count)
    )
    return rng.multinomial(length, proportions @ topics), proportions.argmax(axis=1)


def compute_accuracy(labels_pred, classes):
    return score_clusters(labels_pred, classes).accuracy


def assert_recovered(model, counts, classes, min_score, vectors=None):
    """Fit on three quarters of the texts, and check the labels of those and the predictions for the rest."""
    split = len(classes) * 3 // 4
    train_vectors, test_vectors = (None, None) if vectors is None else (vectors[:split], vectors[split:])
    labels = model.fit(counts[:split], vectors=train_vectors).labels_
    predicted = model.predict(counts[split:], vectors=test_vectors)
    assert compute_accuracy(labels, classes[:split]) >= min_score
    cluster_classes = np.array([np.bincount(classes[:split][labels == k]).argmax() for k in range(model.n_clusters_)])
    assert np.mean((cluster_classes[predicted] == classes[split:]) & (predicted >= 0)) >= min_score


@pytest.mark.slow
@pytest.mark.parametrize(
    ("model", "alpha", "min_score"),
    [(GSDMM(20), None, 0.97), (MergedGSDMM(), None, 0.97), (OnlineLDA(4), 0.05, 0.85), (HDP(10), 0.05, 0.85)],
    ids=["gsdmm", "gsdmm-merge", "lda", "hdp"],
)
def test_count_models_recover_generated_classes(rng, model, alpha, min_score):
    counts, classes = draw_corpus(rng, rng.dirichlet([0.05] * 200, 4), 600, 12, alpha)
    assert_recovered(model.set_params(random_state=0), counts, classes, min_score)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("model_class", "max_clusters", "alpha", "min_score"), [(LFDMM, 10, None, 0.95), (LFLDA, 4, 0.05, 0.85)]
)
def test_latent_feature_models_recover_generated_classes(rng, model_class, max_clusters, alpha, min_score):
    vectors = rng.normal(size=(2000, 8))
    topics = 0.4 * rng.dirichlet([0.005] * 2000, 4) + 0.6 * softmax(np.eye(4, 8) * 1.5 @ vectors.T, axis=1)
    counts, classes = draw_corpus(rng, topics, 400, 10, alpha)
    model = model_class(max_clusters, word_vectors=vectors, random_state=0)
    assert_recovered(model, counts, classes, min_score)
    # Words that no fitted text holds are assigned by their vectors alone.
    unseen = np.flatnonzero(counts[:300].sum(axis=0) == 0)
    typical = unseen[vectors[unseen, :4].argmax(axis=0)]
    expected = [np.bincount(model.labels_[classes[:300] == topic]).argmax() for topic in range(4)]
    assert model.predict(np.eye(2000, dtype=int)[typical]).tolist() == expected


def test_lctm_finds_topics_although_no_word_occurs_twice(rng):
    by_concept, classes = draw_corpus(rng, rng.dirichlet([0.1] * 24, 3), 200, 10, alpha=0.05)
    texts, concepts = np.nonzero(by_concept)
    texts, concepts = (np.repeat(column, by_concept[texts, concepts]) for column in (texts, concepts))
    vectors = rng.normal(size=(24, 16))[concepts] + rng.normal(0, 0.5, (len(texts), 16))
    counts = sparse.csr_array((np.ones(len(texts)), (texts, np.arange(len(texts)))))
    assert_recovered(LCTM(3, word_vectors=vectors, concepts=30, random_state=0), counts, classes, 0.85)


def test_lctm_gives_no_cluster_to_a_text_without_vectors():
    model = LCTM(2, word_vectors=[[1, 0], [0, 0], [0, 1]], random_state=0).fit([[3, 1, 0], [0, 2, 0], [0, 0, 3]])
    assert model.labels_[1] == model.predict([[0, 5, 0]])[0] == -1


def test_tolda_follows_topics_whose_words_all_change(rng):
    # In each of 8 slices, each of 3 topics loses 4 of its 20 words and gains 4 new ones.
    topics = [np.kron(np.eye(3), np.roll(np.arange(50) < 20, 4 * time)) / 20 for time in range(8)]
    counts, classes = map(
        np.concatenate,
        zip(*(draw_corpus(rng, slice_topics, 60, 12, alpha=0.02) for slice_topics in topics), strict=True),
    )
    order = rng.permutation(480)
    model = TOLDA(3, slices=np.repeat(np.arange(8), 60)[order], alpha=0.1, random_state=0).fit(counts[order])
    assert compute_accuracy(model.labels_, classes[order]) >= 0.9
    assert np.mean(model.predict(counts[order][order >= 420]) == model.labels_[order >= 420]) >= 0.9
    assert not counts[:60].sum(axis=0) @ counts[420:].sum(axis=0)
    memoryless = model.set_params(contribution=0, window=1).fit(counts[order])
    assert compute_accuracy(memoryless.labels_, classes[order]) < 0.7


def make_blobs(rng, class_count, text_count):
    labels = rng.integers(class_count, size=text_count)
    # The constant puts all vectors in a narrow cone, as many encoders do.
    return 5 + rng.normal(size=(class_count, 64))[labels] + rng.normal(0, 0.8, (text_count, 64)), labels


def test_embedding_estimates_cluster_count_from_a_subsample(rng, monkeypatch):
    vectors, classes = make_blobs(rng, 5, 400)
    monkeypatch.setattr(embedding, "_MAX_TREE_SIZE", 100)
    assert_recovered(EmbeddingClusterer(random_state=0), np.ones((400, 1)), classes, 1, vectors)


@pytest.mark.parametrize(("method", "metric"), [("average", "cosine"), ("ward", "euclidean")])
def test_embedding_equals_scipy_linkage(rng, method, metric):
    vectors = rng.normal(size=(60, 5)).astype(np.float32)
    expected = cut_tree(linkage(center_vectors(vectors, compute_mean_direction(vectors)), method, metric), 7)[:, 0]
    labels_pred = EmbeddingClusterer(n_clusters=7, linkage=method).fit_predict(np.ones((60, 1)), vectors=vectors)
    assert compute_accuracy(labels_pred, expected) == 1


@pytest.mark.slow
@pytest.mark.parametrize("classes", [2, 3, 10, 40])
def test_merged_gsdmm_recovers_classes_from_words_or_vectors(rng, classes):
    counts, labels = draw_corpus(rng, rng.dirichlet([0.01] * 2000, classes), 1000, 8)
    assert compute_accuracy(MergedGSDMM(random_state=0).fit_predict(counts), labels) >= 0.95
    vectors, labels = make_blobs(rng, classes, 1000)
    assert compute_accuracy(MergedGSDMM(random_state=0).fit_predict(sparse.eye(1000), vectors=vectors), labels) >= 0.95
    # Words that texts share by chance split small groups off a class, but must not mix the classes.
    noise = rng.multinomial(3, [1 / 2000] * 2000, 1000)
    assert score_clusters(MergedGSDMM(random_state=0).fit_predict(noise, vectors=vectors), labels).purity >= 0.95


def test_hierarchy_equals_brute_force_merging(rng):
    sums = rng.normal(size=(12, 6)) * 9
    sizes = rng.integers(1, 20, 12)
    hierarchy = Hierarchy(sums @ sums.T, sizes, 0.3)
    groups = [[cluster] for cluster in range(12)]

    def compute_cost(pair):
        (a, m), (b, n) = ((sums[group].sum(axis=0), sizes[group].sum()) for group in pair)
        return (1 - a @ b / np.sqrt((a @ a - 0.7 * m) * (b @ b - 0.7 * n))) * (m * n / (m + n)) ** 0.3

    while len(groups) > 1:
        first, second = min(((a, b) for a in groups for b in groups if a < b), key=compute_cost)
        groups = [group for group in groups if group not in (first, second)] + [sorted(first + second)]
        cut = hierarchy.cut_tree(len(groups))
        assert sorted(np.flatnonzero(cut == root).tolist() for root in set(cut)) == sorted(groups)


@pytest.mark.slow
def test_merged_gsdmm_allocates_no_pairwise_matrix(rng):
    vectors, labels = make_blobs(rng, 10, 20_000)
    counts = sparse.csr_array((np.ones(20_000), (np.arange(20_000), labels * 50 + rng.integers(50, size=20_000))))
    model = MergedGSDMM(start_clusters=200, sweeps=2, passes=2, random_state=0)
    tracemalloc.start()
    model.fit(counts, vectors=vectors)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 20_000**2 / 8


@needs_shared
@pytest.mark.parametrize(
    ("name", "clusters", "min_score"), [("tweets", None, 0.88), ("news-titles", None, 0.88), ("stackoverflow", 20, 0.7)]
)
@pytest.mark.slow
def test_merged_gsdmm_reaches_min_ami_on_labeled_texts(name, clusters, min_score):
    counts, _ = count_words(SHARED / "short-texts" / f"{name}.txt")
    labels_pred = [MergedGSDMM(n_clusters=clusters, random_state=seed).fit_predict(counts) for seed in range(2)]
    labels = SHARED / "short-texts" / f"{name}.labels.txt"
    assert np.mean([score_clusters(run_labels, labels).ami for run_labels in labels_pred]) >= min_score
