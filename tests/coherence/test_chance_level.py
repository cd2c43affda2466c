"""Independent words score near chance, whatever the distribution of document lengths."""

import csv
import dataclasses
import itertools
import lzma

import numpy as np
import pytest

import palmettopy

from ..reference import SHARED, needs_shared

VOCABULARY = np.array([f"word{rank}" for rank in range(1000)])
TOKEN_COUNT = 60_000
# Chance is 0.12 for c_r, 1 / √n for c_v with n words, and 0 for the others.
MAX_NULL_SCORES = {"c_r": 0.25, "npmi": 0.05, "uci": 0.3, "c_p": 0.1, "c_v": 0.45, "c_v2": 0.25}
LENGTH_SAMPLERS = {
    "constant": lambda rng, size: np.full(size, rng.integers(5, 400)),
    "uniform": lambda rng, size: rng.integers(1, rng.integers(10, 500), size),
    "geometric": lambda rng, size: rng.geometric(1 / rng.uniform(4, 100), size),
    "lognormal": lambda rng, size: 1 + rng.lognormal(rng.uniform(2, 4.5), rng.uniform(0.3, 1.5), size),
    "pareto": lambda rng, size: (rng.integers(2, 30) * (1 + rng.pareto(rng.uniform(1, 3), size))).clip(max=5000),
    "few long": lambda rng, size: np.where(rng.random(size) < 0.005, rng.integers(300, 2000), rng.integers(3, 60)),
    "many empty": lambda rng, size: np.where(rng.random(size) < rng.uniform(0.05, 0.5), 0, rng.integers(10, 100)),
}


def split_tokens(tokens, lengths):
    iterator = iter(tokens)
    return [list(itertools.islice(iterator, length)) for length in lengths]


def generate_null_corpus(rng, lengths):
    """Return documents of independent Zipfian words, and topics of frequent words and of less frequent ones."""
    weights = 1 / np.arange(10, len(VOCABULARY) + 10)
    tokens = rng.choice(VOCABULARY, sum(lengths), p=weights / weights.sum()).tolist()
    topics = [rng.choice(pool, 10, replace=False).tolist() for pool in [VOCABULARY[:30], VOCABULARY[30:200]] * 4]
    return split_tokens(tokens, lengths), topics


def sample_lengths(rng, distribution):
    lengths = LENGTH_SAMPLERS[distribution](rng, TOKEN_COUNT).astype(int)
    return lengths[lengths.cumsum() <= TOKEN_COUNT].tolist()


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize("distribution", LENGTH_SAMPLERS)
def test_independent_words_score_near_chance(distribution, seed):
    rng = np.random.default_rng(seed)
    texts, topics = generate_null_corpus(rng, sample_lengths(rng, distribution))
    scores = palmettopy.score(topics, list(MAX_NULL_SCORES), texts=texts, warn=False)
    for measure, limit in MAX_NULL_SCORES.items():
        assert max(scores[measure][::2].mean(), scores[measure][1::2].mean()) < limit, measure


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("distribution", LENGTH_SAMPLERS)
@pytest.mark.parametrize(("measure", "max_window", "max_dispersion"), [("c_r", 250, 1.02), ("c_v", 110, 1.05)])
def test_window_is_largest_within_dispersion_limit(distribution, seed, measure, max_window, max_dispersion):
    lengths = [length for length in sample_lengths(np.random.default_rng(seed), distribution)[:60] if length]

    def compute_dispersion(window):
        sizes = np.concatenate([np.full(max(1, length - window + 1), min(length, window)) for length in lengths])
        return np.mean(sizes**2) / np.mean(sizes) ** 2

    scores = palmettopy.score([["a", "a"]], measure, texts=[["a"] * length for length in lengths])
    expected = next(window for window in range(max_window, 1, -1) if compute_dispersion(window) <= max_dispersion)
    assert scores.measures[measure].window == expected


def test_c_r_keeps_a_window_in_which_words_can_cooccur():
    texts = [["one"]] * 500 + [["river", "lake"]] * 100 + [["game", "team"]] * 400
    assert palmettopy.score([["river", "lake"]], "c_r", texts=texts)["c_r"][0] > 0.9


def test_results_name_the_window_and_an_explicit_window_is_kept():
    texts, topics = generate_null_corpus(np.random.default_rng(0), [40] * 5000 + [400] * 10)
    scores = palmettopy.score(topics[::2], ["c_r", "c_r,window=250", "c_v", "c_v,window=110", "npmi"], texts=texts)
    assert scores.mean["c_r"] < MAX_NULL_SCORES["c_r"] < 0.8 < scores.mean["c_r,window=250"]
    assert "(c_r window 53; c_v window 62)" in scores.text()
    assert [settings["window"] for settings in scores.to_dict()["measures"].values()] == [53, 250, 62, 110, 10]


@pytest.mark.slow
@pytest.mark.parametrize(
    ("measure", "options", "expected"),
    [
        ("c_v", {}, 62),
        ("c_v,gamma=2", {}, 62),
        ("c_v", {"compat": "0.1.5"}, 110),
        ("c_v", {"compat": "gensim"}, 110),
        ("c_v", {"tokenizer": "palmetto"}, 110),
        ("c_r", {"compat": "0.1.5"}, 53),
        (palmettopy.Measure(window=110), {}, 110),
        (dataclasses.replace(palmettopy.Measure.parse("c_v"), window=100), {}, 100),
    ],
)
def test_window_is_fitted_only_by_default(measure, options, expected):
    texts = [["a", "b"] * 20] * 5000 + [["a", "c"] * 200] * 10
    scores = palmettopy.score([["a", "b"]], measure, texts=texts, warn=False, **options)
    (applied,) = scores.measures.values()
    assert applied.window == expected


@pytest.mark.parametrize("short_document_count", [0, 500, 900, 990, 1000, 3000])
def test_c_a_keeps_its_ranking_as_the_mean_length_falls_to_its_window(short_document_count):
    """At 1,000 short documents, the total of Palmetto's context model is 0."""
    rng = np.random.default_rng(0)
    themes = VOCABULARY[:100].reshape(10, 10)
    texts = [rng.choice(themes[number % 10], 5, replace=False).tolist() for number in range(1000)]
    texts += [rng.choice(VOCABULARY[:100], 3).tolist() for _ in range(short_document_count)]
    coherent, mixed = palmettopy.score([themes[0].tolist(), themes[:, 0].tolist()], "c_a", texts=texts)["c_a"]
    assert coherent > mixed + 0.3


@needs_shared
@pytest.mark.slow
def test_shuffled_speeches_score_near_chance(tmp_path):
    with lzma.open(SHARED / "speeches" / "paragraphs.csv.xz", "rt", encoding="utf-8", newline="") as file:
        paragraphs = [row["text"] for row in csv.DictReader(file)]
    index = palmettopy.build_index(paragraphs, tmp_path / "index", stopwords="en", jobs=1)
    texts = index.tokenize(paragraphs)
    shuffled = split_tokens(np.random.default_rng(0).permutation(np.concatenate(texts)).tolist(), map(len, texts))
    topics = [
        ["tax", "taxes", "income", "revenue", "corporations", "rates"],
        ["school", "education", "students", "teachers", "college", "children"],
        ["nuclear", "soviet", "weapons", "arms", "defense", "strategic"],
    ]
    real_means = index.score(topics, list(MAX_NULL_SCORES)).mean
    shuffled_means = palmettopy.score(topics, list(MAX_NULL_SCORES), texts=shuffled).mean
    assert real_means["c_r"] > 0.65
    for measure, limit in MAX_NULL_SCORES.items():
        assert shuffled_means[measure] < limit < real_means[measure], measure
