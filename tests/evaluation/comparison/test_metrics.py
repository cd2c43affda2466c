"""Each metric against a reference implementation of its definition."""

import itertools
import random

import numpy as np
import pytest

import palmettopy
from palmettopy import Run
from palmettopy.clustering import score_clusters
from palmettopy.evaluation.comparison.metrics import METRICS
from tests.reference import CONFORMANCE

WORDS = [f"w{number}" for number in range(25)]


def sample_topics(seed, topics=5, words=6):
    generator = random.Random(seed)
    return [generator.sample(WORDS, words) for _ in range(topics)]


def compute_value(topics, metric, indexes=None, **keywords):
    (row,) = palmettopy.compare({"a": topics}, indexes, metric, **keywords).rows
    (estimate,) = row.values.values()
    return estimate.mean


def test_diversity_metrics_match_manual_calculation():
    topics = [["a", "b", "c", "d", "e"], ["a", "b", "c", "f", "g"], ["a", "b", "c", "h", "i"]]
    assert [compute_value(topics, name) for name in ("diversity", "uniqueness", "once")] == pytest.approx(
        [0.6, 0.6, 0.4]
    )
    assert compute_value(topics, "diversity@3") == pytest.approx(1 / 3)
    # Uniqueness is a mean over topics, so it differs from diversity where their lengths differ.
    ragged = [["a", "b", "c", "d"], ["a", "b"]]
    assert (compute_value(ragged, "diversity"), compute_value(ragged, "uniqueness")) == (4 / 6, (3 / 4 + 1 / 2) / 2)


@pytest.mark.parametrize("seed", range(5))
def test_irbo_matches_reference(seed):
    def compute_overlap(first, second, p=0.9):
        agreements = [len({*first[:depth]} & {*second[:depth]}) / depth for depth in range(1, 6)]
        return agreements[-1] * p**5 + (1 - p) / p * sum(value * p**depth for depth, value in enumerate(agreements, 1))

    topics = sample_topics(seed)
    expected = 1 - np.mean([compute_overlap(*pair) for pair in itertools.combinations(topics, 2)])
    assert compute_value(topics, "irbo@5") == pytest.approx(expected, abs=1e-12)


def test_irbo_handles_boundary_cases():
    assert compute_value([["a", "b"], ["a", "b"]], "irbo") == pytest.approx(0)
    assert compute_value([["a", "a"], ["c", "d"]], "irbo") == 1
    assert np.isnan(compute_value([["a", "b"]], "irbo"))


@pytest.mark.parametrize("sizes", [(4, 4, 4), (3, 5, 4)])
def test_stability_is_the_best_matching_over_all_pairs_of_seeds(sizes):
    def compute_agreement(first, second):
        fewer, more = sorted([first, second], key=len)
        return max(
            sum(len({*a} & {*b}) / len({*a, *b}) for a, b in zip(fewer, partners, strict=True))
            for partners in itertools.permutations(more, len(fewer))
        ) / len(more)

    models = [sample_topics(seed, size) for seed, size in enumerate(sizes)]
    runs = [*(Run(topics, "a", seed) for seed, topics in enumerate(models)), Run(sample_topics(9), "b", 0)]
    several, lone = (row.values["stability"] for row in palmettopy.compare(runs, None, "stability").rows)
    assert several.mean == pytest.approx(
        np.mean([compute_agreement(*pair) for pair in itertools.combinations(models, 2)])
    )
    assert np.isnan([several.sd, lone.mean]).all()


def test_embedding_skips_and_marks_words_without_vectors():
    vectors = dict(zip(WORDS[2:], np.random.default_rng(0).normal(size=(23, 4)).astype(np.float32), strict=True))

    def compute_cosine(a, b):
        return vectors[a] @ vectors[b] / np.linalg.norm(vectors[a]) / np.linalg.norm(vectors[b])

    topics = sample_topics(0)
    pairs = [itertools.combinations([word for word in words if word in vectors], 2) for words in topics]
    (row,) = palmettopy.compare({"a": topics}, None, "embedding", vectors=vectors).rows
    expected = np.mean([np.mean([compute_cosine(*pair) for pair in topic_pairs]) for topic_pairs in pairs])
    assert (row.values["embedding"].mean, row.values["embedding"].marks) == (pytest.approx(expected, abs=1e-6), "?")


def test_embedding_prefers_original_case():
    vectors = {"Apple": [1, 0], "apple": [0, 1], "phone": [1, 0]}
    assert compute_value([["Apple", "Phone"]], "embedding", vectors=vectors) == 1


def test_fitted_model_provides_each_metrics_topic_length():
    weights = np.random.default_rng(0).random((4, 25))
    ranked = [[WORDS[column] for column in np.argsort(-row)] for row in weights]
    (row,) = palmettopy.compare([Run(weights, "a", vocabulary=WORDS)], None, ["once@15", "diversity"]).rows
    assert [cell.mean for cell in row.values.values()] == [
        compute_value(ranked, "once@15"),
        compute_value(ranked, "diversity@10"),
    ]


@pytest.mark.parametrize("compat", ["0.1.0", "palmettopy", "gensim"])
def test_coherence_matches_index_score(conformance_index, compat):
    topics = [words for words in palmettopy.read_topics(CONFORMANCE / "topics.txt") if len(words) == 10]
    models = [topics[:2], topics[2:6], topics[6:]]
    runs = [Run(model, "a", seed) for seed, model in enumerate(models)]
    metrics = ["CV@5", "npmi@5,10", "npmi,window=20@4", "quality@5/10", "coverage@7"]
    (row,) = palmettopy.compare(runs, conformance_index, metrics, compat=compat).rows

    def score_topics(topics, measure, topn):
        return conformance_index.score(topics, measure, topn=topn, compat=compat)[measure]

    expected = {
        "c_v@5": [np.nanmean(score_topics(model, "c_v", 5)) for model in models],
        "npmi@5,10": [
            np.nanmean(score_topics(model, "npmi", 5) + score_topics(model, "npmi", 10)) / 2 for model in models
        ],
        "npmi,window=20@4": [np.nanmean(score_topics(model, "npmi,window=20", 4)) for model in models],
        "quality@5/10": [
            np.nanmean(score_topics(model, "npmi", 5)) * compute_value(model, "diversity") for model in models
        ],
        "coverage@7": [conformance_index.compare({"a": model}, "umass", topn=7).coverage["a"] for model in models],
    }
    assert list(row.values) == list(expected)
    for label, by_seed in expected.items():
        estimate = row.values[label]
        assert estimate.by_seed == pytest.approx(by_seed, abs=1e-12)
        assert (estimate.mean, estimate.sd) == pytest.approx((np.mean(by_seed), np.std(by_seed, ddof=1)))


def test_metrics_without_length_match_index_compare(conformance_index):
    """These topics have from 2 to over 10 words."""
    models = {"a": CONFORMANCE / "topics.txt"}
    single = conformance_index.compare(models, "npmi")
    (row,) = palmettopy.compare(models, conformance_index, ["npmi", "coverage", "diversity", "once@2"]).rows
    expected = [single.means["a"]["npmi"], single.coverage["a"], single.diversity["a"]]
    assert [cell.mean for cell in row.values.values()][:3] == expected


def test_clustering_metrics_match_score_clusters():
    generator = np.random.default_rng(0)
    theta = generator.dirichlet(np.ones(5), 60)
    labels = generator.integers(3, size=60)
    names = [name for name, metric in METRICS.items() if metric.needs == "labels"]
    (row,) = palmettopy.compare([Run(sample_topics(0), "a", documents=theta)], None, names, labels=labels).rows
    expected = score_clusters(theta, labels).to_dict()
    assert {name: cell.mean for name, cell in row.values.items()} == {name: expected[name] for name in names}


@pytest.mark.parametrize(
    ("metric", "message"),
    [
        ("diversity@25", "diversity@25 needs 25 words of each topic, but most topics of model=a have fewer"),
        ("diversty", "Did you mean 'diversity'"),
        ("npmi", "needs a reference corpus"),
        ("wiki:npmi", "no index is named 'wiki'"),
        ("diversity@0", "after @ comes"),
        ("diversity@5/6", "after @ comes"),
        ("npmi@10,c_v@10", "an -m of its own"),
        ("ami@10", "leave out '@10'"),
        ("ami", "--labels"),
        ("embedding", "--vectors"),
        ([], "No metric"),
    ],
)
def test_compare_rejects_bad_input(metric, message):
    with pytest.raises(palmettopy.InputError, match=message):
        compute_value(sample_topics(0), metric)
