"""The interval join against the reference implementation, and `Index.matrix` against scoring each pair."""

import itertools
import random

import numpy as np
import pytest

import palmettopy
from index_builder.indexer.merge import merge_stores
from palmettopy.coherence.confirmation import CONFIRMATIONS
from palmettopy.coherence.named_measures import NAMED_MEASURES
from palmettopy.coherence.segmentation import SEGMENTATIONS
from palmettopy.counting import interval_join
from palmettopy.vocabulary import matrix
from tests.counting import reference_impl
from tests.counting.test_counting import MODELS, WORDS, build_converted_index, generate_documents, generate_topic
from tests.reference import CONFORMANCE

EDGE_CASE_WORDS = ["river", "Lake", "the", "absent", "of the", "rare7", "river", "coach", "river_lake"]


@pytest.fixture
def small_batches(monkeypatch):
    """Make every loop run several iterations, even for a few words."""
    monkeypatch.setattr(matrix, "TILE_WORDS", 5)
    monkeypatch.setattr(matrix, "BLOCK_WORDS", 2)
    monkeypatch.setattr(interval_join, "MIN_BATCH_POSTINGS", 16)


def score_each_pair(index, words, measure, **options):
    (scores,) = index.score([list(pair) for pair in itertools.product(words, words)], [measure], **options).values()
    return scores.reshape(len(words), len(words))


def assert_matrix_matches_scores(index, words, measure, **options):
    actual = index.matrix(words, measure, **options)
    expected = score_each_pair(index, words, measure, **options)
    np.testing.assert_allclose(actual, expected, rtol=1e-14, atol=1e-15, equal_nan=True, err_msg=str(measure))


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(12))
def test_matrix_counts_match_reference(seed, tmp_path, monkeypatch, request):
    """Odd seeds declare wrong document lengths, and two seeds in three use tiny batches."""
    rng = random.Random(seed)
    documents = generate_documents(rng, with_wrong_lengths=seed % 2)
    index = build_converted_index(documents, rng, tmp_path / "idx")
    if seed % 3:
        request.getfixturevalue("small_batches")
        monkeypatch.setattr(interval_join, "POSITIONS_BATCH_SIZE", 200)
    for model, window in MODELS:
        words = generate_topic(rng)
        counts = index.matrix(words, palmettopy.Measure(model=model, window=window), counts=True)
        assert counts.tolist() == reference_impl.count_cooccurrences(documents, words, model, window)[0], (
            model,
            window,
        )


@pytest.mark.parametrize("seed", range(4))
def test_matrix_matches_scores_with_out_of_range_positions(seed, tmp_path, small_batches):
    rng = random.Random(seed)
    index = build_converted_index(generate_documents(rng, with_wrong_lengths=True), rng, tmp_path / "idx")
    for settings in ("confirmation=joint", "confirmation=conditional,segmentation=one_preceding", "similarity=cosine"):
        assert_matrix_matches_scores(
            index, [*WORDS[:5], "a", "a b"], f"model=context,window=2,{settings}", min_count=4 * seed
        )


@pytest.mark.slow
@pytest.mark.parametrize("compat", ["palmettopy", "0.1.5", "0.1.0", "gensim"])
def test_matrix_matches_scores_in_each_compat_mode(conformance_index, small_batches, compat):
    for measure in ("c_v", "uci", "npmi", "umass") if compat == "gensim" else NAMED_MEASURES:
        assert_matrix_matches_scores(conformance_index, EDGE_CASE_WORDS, measure, compat=compat)


@pytest.mark.slow
@pytest.mark.parametrize("segmentation", SEGMENTATIONS)
def test_matrix_matches_scores_for_each_confirmation_and_segmentation(conformance_index, segmentation):
    for confirmation, model in zip(
        CONFIRMATIONS, itertools.cycle(["document", "sliding,window=9", "context,window=3"])
    ):
        measure = f"model={model},segmentation={segmentation},confirmation={confirmation}"
        assert_matrix_matches_scores(conformance_index, ["river", "lake", "absent", "rare7"], measure)


@pytest.mark.parametrize(
    "stage",
    [
        {"aggregation": "quadratic"},
        {"aggregation": "geometric"},
        {"aggregation": lambda values: values[0], "confirmation": "conditional"},
        {"confirmation": lambda p: np.stack([p.a, p.b, p.j]).mean(axis=0) - p.a},
        {"segmentation": lambda slots: [([0], [1])], "confirmation": "conditional"},
        {"similarity": lambda u, v: (u * v)[..., 0]},
    ],
)
def test_matrix_matches_scores_with_custom_stages(conformance_index, small_batches, stage):
    assert_matrix_matches_scores(conformance_index, EDGE_CASE_WORDS[:6], palmettopy.Measure(window=10, **stage))


@pytest.mark.parametrize(
    ("name", "measures"), [("loose", ["npmi", "c_a", "c_v", "umass"]), ("no-positions", ["umass"])]
)
def test_matrix_matches_scores_on_lucene_indexes(name, measures, small_batches):
    index = palmettopy.open_index(CONFORMANCE / "lucene" / name)
    for measure in measures:
        assert_matrix_matches_scores(index, [word for word in EDGE_CASE_WORDS if " " not in word], measure)


def test_matrix_matches_scores_with_analysis_options_on_whoosh(tmp_path):
    texts = ["The rivers flow into a white house", "A river of white water", "The house of the lakes"] * 3
    index = palmettopy.build_index(texts, tmp_path / "idx", store="whoosh", stem="en", stopwords="en", jobs=1)
    assert_matrix_matches_scores(index, ["rivers", "the", "white_house", "lake", "river"], "npmi", phrase_separator="_")


@pytest.mark.parametrize(("model", "window"), [("document", None), ("sliding", 110), ("context", 5), ("gensim", 10)])
def test_counts_of_over_1000_words_match_topic_kernels(model, window):
    """The two extra words do not occur, so they do not change what Java credits to the first word."""
    index = palmettopy.open_index(CONFORMANCE / "lucene" / "loose")
    words = (list(index.vocabulary(300)) + [f"absent{number}" for number in range(702)])[:1002]
    large = index.counts(words, model, window)
    small = index.counts(words[:300], model, window)
    assert np.array_equal(large.matrix[:300, :300], small.matrix)
    assert (large.total, large.matrix[300:].any()) == (small.total, False)
    assert "the first 30 of 1,002 words" in repr(large)


def test_matrix_matches_topic_kernels_on_dense_text(tmp_path):
    """Its words are in every window, so their intervals are merged up to the maximum length."""
    rng = random.Random(0)
    index = palmettopy.build_index([rng.choices(WORDS, k=size) for size in (200_000, 3, 50)], tmp_path / "i", jobs=1)
    for model in ("sliding", "gensim", "context"):
        expected = index.counts(WORDS, model, 40).matrix
        assert np.array_equal(index.matrix(WORDS, f"model={model},window=40", counts=True), expected)
        actual = index.related("a", f"model={model},window=40,confirmation=joint", among=WORDS)
        total = index.counts("a", model, 40).total
        assert dict(actual) == dict(zip(WORDS[1:], expected[0, 1:] / total, strict=True))


def test_matrix_supports_positions_and_counts_past_32_bits(tmp_path):
    length = 2**31 - 1
    postings = {
        b"a": [(document, length - 3) for document in range(3)],
        b"b": [(document, length - 1) for document in range(3)],
    }
    store = reference_impl.ListStore([reference_impl.ListSegment(postings, [length] * 3)])
    index = palmettopy.open_index(merge_stores([store], tmp_path / "idx"))
    for model, window in [("sliding", 10), ("sliding", 2**30), ("context", 2), ("context", 2**31)]:
        counts = index.matrix(["a", "b"], f"model={model},window={window}", counts=True)
        assert counts.tolist() == index.counts(["a", "b"], model, window).matrix.tolist()
    postings = {
        b"a": [(document, 2**30) for document in range(5)],
        b"b": [(document, 2**30 + 1) for document in range(5)],
    }
    store = reference_impl.ListStore([reference_impl.ListSegment(postings, [length] * 5)])
    index = palmettopy.open_index(merge_stores([store], tmp_path / "middle"))
    assert index.matrix(["a", "b"], f"window={2**30}", counts=True)[0, 1] == 5 * (2**30 - 2) > 2**32
