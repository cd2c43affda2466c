"""Each sampler against its model's joint probability, which is summed over every state of a tiny case."""

import itertools
import math
from collections import Counter
from types import SimpleNamespace

import numpy as np
import pytest
from scipy import optimize, sparse, special, stats

from palmettopy.clustering import LCTM, TOLDA, latent_features
from palmettopy.clustering.lctm import ConceptSampler
from palmettopy.clustering.mixture_sampler import MixtureSampler
from palmettopy.clustering.sampling import allocate_weights, count_pairs, draw_index, expand_tokens
from palmettopy.clustering.tolda import Window
from palmettopy.clustering.topic_sampler import TopicSampler

COUNTS = sparse.csr_array([[2, 1], [0, 1]])
TEXTS, WORDS = expand_tokens(COUNTS)
LATENT = np.float32([[0.9, 0.3], [0.1, 0.7]])


def compute_polya_probability(table, prior):
    """Return the probability of draws with these counts, where each row has Dirichlet-distributed proportions."""
    prior = np.broadcast_to(prior, table.shape)
    cells = special.gammaln(table + prior) - special.gammaln(prior)
    return np.exp(cells.sum() - (special.gammaln((table + prior).sum(1)) - special.gammaln(prior.sum(1))).sum())


def compute_word_likelihood(topics, is_latent, beta, latent_probability):
    counted = is_latent == 0
    sources = np.where(counted, 1 - latent_probability, latent_probability * LATENT[WORDS, topics]).prod()
    return sources * compute_polya_probability(count_pairs(topics[counted], WORDS[counted], (2, 2)), beta)


def assert_visits_match(draw_state, compute_joint, bit_count, sweeps=12_000):
    """Each pair of the state's bits must have its exact joint distribution, and so must the state as a whole."""
    states = np.array(list(itertools.product((0, 1), repeat=bit_count)))
    exact = np.array([compute_joint(state) for state in states])
    exact /= exact.sum()
    visits = Counter(tuple(draw_state().tolist()) for _ in range(sweeps))
    observed = np.array([visits[tuple(state)] for state in states.tolist()]) / sweeps
    assert abs(states.T @ ((observed - exact)[:, None] * states)).max() < 3 / math.sqrt(sweeps)
    assert abs(observed - exact).sum() < 1.5 * np.sqrt(exact / sweeps).sum()


@pytest.mark.parametrize("latent_probability", [0, 0.4], ids=["gsdmm", "lfdmm"])
@pytest.mark.slow
def test_mixture_sampler_has_the_exact_posterior(latent_probability):
    sampler = MixtureSampler(COUNTS, 2, 0.7, 0.4, np.random.default_rng(0))

    def draw_state():
        sampler.sweep(LATENT if latent_probability else None, latent_probability)
        return np.r_[sampler.labels, sampler.is_latent]

    def compute_joint(state):
        sizes = np.bincount(state[:2], minlength=2)[None]
        return compute_polya_probability(sizes, 0.7) * compute_word_likelihood(
            state[:2][TEXTS], state[2:], 0.4, latent_probability
        )

    assert_visits_match(draw_state, compute_joint, 6)


@pytest.mark.parametrize(
    ("alpha", "beta", "latent_probability"),
    [(0.7, 0.4, 0.4), (np.array([[0.3, 2], [1, 0.5]]), np.array([[3, 0.4], [0.6, 1]]), 0)],
    ids=["lflda", "tolda"],
)
@pytest.mark.slow
def test_topic_sampler_has_the_exact_posterior(alpha, beta, latent_probability):
    sampler = TopicSampler(
        texts=TEXTS,
        words=WORDS,
        topics=np.zeros(4, np.int64),
        text_count=2,
        word_count=2,
        topic_count=2,
        alpha=alpha,
        beta=beta,
        rng=np.random.default_rng(0),
    )

    def draw_state():
        sampler.sweep(LATENT if latent_probability else None, latent_probability)
        return np.r_[sampler.topics, sampler.is_latent]

    def compute_joint(state):
        topics = compute_polya_probability(count_pairs(TEXTS, state[:4], (2, 2)), alpha)
        return topics * compute_word_likelihood(state[:4], state[4:], np.transpose(beta), latent_probability)

    assert_visits_match(draw_state, compute_joint, 8)


@pytest.mark.slow
def test_concept_sampler_has_the_exact_posterior():
    model = LCTM(2, alpha=0.7, beta=0.8, variance=0.6, prior_variance=1.5)
    vectors = np.float32([[1, -0.5], [-0.6, 0.3]])
    sampler = ConceptSampler(model, COUNTS, vectors, np.array([0, 1]), np.random.default_rng(0))

    def draw_state():
        sampler.sweep()
        # Topics and concepts are interchangeable, so only which tokens share one with the first is compared.
        return np.r_[sampler.topics[1:] ^ sampler.topics[0], sampler.concepts[1:] ^ sampler.concepts[0]]

    def compute_joint(state):
        topics = np.r_[0, state[:3]]
        concepts = np.r_[0, state[3:]]
        # With the concepts' means integrated out, the tokens of a concept are correlated Gaussians.
        covariance = 0.6 * np.eye(4) + 1.5 * np.equal.outer(concepts, concepts)
        density = stats.multivariate_normal(cov=covariance).pdf(vectors[WORDS].T).prod()
        return (
            compute_polya_probability(count_pairs(TEXTS, topics, (2, 2)), 0.7)
            * compute_polya_probability(count_pairs(topics, concepts, (2, 2)), 0.8)
            * density
        )

    assert_visits_match(draw_state, compute_joint, 6, sweeps=4000)


def run_reference_sweep(counts, labels, cluster_count, alpha, beta, rng):
    """Sample from GSDMM's conditional in its log-gamma form, recomputing all counts for each text."""
    order = rng.permutation(len(labels))
    draws = rng.random(len(labels))
    for text in order:
        labels[text] = -1
        logs = []
        for cluster in range(cluster_count):
            before = counts[labels == cluster].sum(axis=0) + beta
            after = before + counts[text]
            words = sum(map(math.lgamma, after)) - sum(map(math.lgamma, before))
            lengths = math.lgamma(after.sum()) - math.lgamma(before.sum())
            logs.append(math.log((labels == cluster).sum() + alpha) + words - lengths)
        weights = np.exp(np.array(logs) - max(logs))
        labels[text] = np.searchsorted(weights.cumsum(), draws[text] * weights.sum())


def assert_same_sweeps(counts, labels, cluster_count, beta, seed):
    initial_rng = SimpleNamespace(integers=lambda high, size: labels.copy())
    sampler = MixtureSampler(sparse.csr_array(counts), cluster_count, 0.3, beta, initial_rng)
    sampler.rng = np.random.default_rng(seed)
    reference_rng = np.random.default_rng(seed)
    for _ in range(3):
        sampler.sweep()
        run_reference_sweep(counts, labels, cluster_count, 0.3, beta, reference_rng)
        assert sampler.labels.tolist() == labels.tolist()


@pytest.mark.parametrize(("length", "beta"), [(3, 0.1), (4, 1e-6), (20, 1e-6), (150, 30), (400, 1e3), (5000, 0.1)])
def test_mixture_sampler_equals_reference_at_any_text_length(length, beta):
    rng = np.random.default_rng(length)
    counts = np.array([rng.multinomial(rng.integers(1, 2 * length), rng.dirichlet(np.ones(30))) for _ in range(25)])
    assert_same_sweeps(counts, rng.integers(11, size=25), 11, beta, length)


@pytest.mark.parametrize("seed", range(4))
def test_mixture_sampler_avoids_underflow_on_long_texts(seed):
    # The last text's first 1,000 words favour cluster 0 by far more than a float holds, and its other 2,000 cluster 1.
    counts = np.zeros((3, 3000), int)
    counts[0, :1000] = 2
    counts[1, 1000:] = 1
    counts[2] = 1
    assert_same_sweeps(counts, np.array([0, 1, 0]), 2, 0.01, seed)


@pytest.mark.parametrize("size", [1, 7, 8, 9, 16, 100])
def test_draw_index_finds_the_quantile(size):
    rng = np.random.default_rng(size)
    weights, sums = allocate_weights(size, np.float64)
    weights[:size] = rng.integers(4, size=size) + np.eye(size)[-1]
    for draw in [0, *rng.random(50), 1 - 1e-12]:
        assert draw_index(weights, sums, size, draw) == np.searchsorted(weights.cumsum(), draw * weights.sum(), "right")


def test_topic_vectors_reach_the_minimum_of_the_papers_loss():
    rng = np.random.default_rng(0)
    vectors = rng.normal(1, [1, 2, 0.3], (12, 3)).astype(np.float32)
    words = rng.integers(5, size=60)
    topics = rng.choice(2, 60, p=[0.9, 0.1])
    fitter = latent_features.TopicVectors(vectors, 3, penalty=0.05)
    for _ in range(5):
        fitted = fitter.fit_tokens(words, topics)
    for topic in range(3):

        def compute_loss(tau, topic=topic):
            return -special.log_softmax(vectors @ tau)[words[topics == topic]].sum() + 0.05 * tau @ tau

        best = optimize.minimize(compute_loss, np.zeros(3)).x
        assert fitted[:, topic] == pytest.approx(special.softmax(vectors @ best), abs=1e-3)


def test_tolda_computes_priors_from_the_previous_window():
    previous = Window(np.array([0, 1]), np.array([3, 5]), np.array([[3, 1], [0, 4]]), np.array([[2, 0], [1, 5]]))
    alpha, beta = TOLDA(2, alpha=0.1, beta=0.01)._compute_priors(previous, np.array([1, 2]), np.array([4, 5, 6]))
    # There were 8 tokens in 2 texts, and there are 2 topics and now 3 words. Text 1 and word 5 stay.
    assert alpha == pytest.approx(np.array([[0, 4 / 8 * 2 * 2 * 0.1], [0.1, 0.1]]))
    kept = [0.005 + 0.5 * count / 8 * 2 * 3 * 0.01 for count in (1, 5)]
    assert beta == pytest.approx(np.array([[0.01, 0.01], kept, [0.01, 0.01]]))
