"""Topic counts against the reference implementation, and at their limits."""

import random
import tracemalloc

import numpy as np
import pytest

import palmettopy
from index_builder.indexer.merge import merge_stores
from palmettopy.counting import counter, topic_group
from palmettopy.counting.count_models import CountModel

from . import reference_impl

WORDS = ["a", "b", "c", "d", "e", "f", "é", "long-word-number-one", "long-word-number-two"]
MODELS = [
    ("document", None),
    *((model, window) for model in ("sliding", "context", "gensim") for window in (1, 2, 5, 30, 10**12)),
]


def generate_documents(rng, with_wrong_lengths):
    documents = []
    for _ in range(rng.randint(2, 25)):
        tokens = rng.choices(WORDS, range(len(WORDS), 0, -1), k=rng.choice([0, 1, 2, 5, 16, 17, 60]))
        documents.append(
            (tokens, max(0, len(tokens) + rng.choice([0, 0, -1, -7, -40, 3])) if with_wrong_lengths else len(tokens))
        )
    return [*documents, (WORDS, len(WORDS))]


def generate_topic(rng):
    return rng.choices([*WORDS, "absent", "a b", "b a a", "a absent"], k=rng.choice([1, 2, 3, 5, 9, 17]))


def build_converted_index(documents, rng, path):
    split = rng.randrange(1, len(documents))
    segments = [reference_impl.ListSegment.from_documents(half) for half in (documents[:split], documents[split:])]
    return palmettopy.open_index(merge_stores([reference_impl.ListStore(segments)], path))


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(30))
def test_pair_counts_match_reference(seed, tmp_path, monkeypatch):
    """Odd seeds declare wrong document lengths, and every third seed reads in tiny chunks."""
    rng = random.Random(seed)
    documents = generate_documents(rng, with_wrong_lengths=seed % 2)
    if seed % 2:
        index = build_converted_index(documents, rng, tmp_path / "idx")
    else:
        corpus = (tokens for tokens, _ in documents)
        index = palmettopy.build_index(
            corpus, tmp_path / "idx", shard_size=rng.choice([200, 10**6]), jobs=1, merge=False
        )
    if seed % 3 == 0:
        monkeypatch.setattr(topic_group, "POSTINGS_BATCH_SIZE", 8)
    for model, window in MODELS:
        words = generate_topic(rng)
        counts = index.counts(words, model, window)
        assert (counts.matrix.tolist(), counts.total) == reference_impl.count_cooccurrences(
            documents, words, model, window
        ), (
            model,
            window,
        )
    expected_documents = [
        [document for document, (tokens, _) in enumerate(documents) if reference_impl.find_positions(tokens, word)]
        for word in words
    ]
    assert [numbers.tolist() for numbers in index.documents_with(words)] == expected_documents


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(6))
def test_sliding_counts_match_reference_for_sparse_bursts(seed, tmp_path):
    """Many batches of events, most of which have no other word nearby."""
    rng = random.Random(seed)

    def generate_burst():
        return [rng.choice(WORDS[:4]), *["filler"] * rng.randrange(3)] * rng.randint(1, 3) + ["gap"] * rng.randrange(9)

    texts = [[term for _ in range(rng.choice([1, 3, 60])) for term in generate_burst()] for _ in range(25)]
    documents = [(tokens, max(0, len(tokens) - rng.choice([0, 0, 2, 9]))) for tokens in texts]
    index = build_converted_index(documents, rng, tmp_path / "idx")
    words = [*["absent"] * (seed % 2 * 14), *WORDS[:4]]
    for model in ("sliding", "gensim"):
        for window in (3, 8, 20):
            assert (
                index.counts(words, model, window).matrix.tolist()
                == reference_impl.count_cooccurrences(documents, words, model, window)[0]
            )


@pytest.mark.parametrize("seed", range(10))
def test_subset_counts_match_reference(seed, tmp_path):
    rng = random.Random(seed)
    documents = generate_documents(rng, with_wrong_lengths=True)
    store = build_converted_index(documents, rng, tmp_path / "idx").store
    words = rng.choices([*WORDS, "a b"], k=5)
    for window in (None, 1, 4, 20):
        model = CountModel("sliding", window) if window else CountModel("document")
        counts = counter.count_cooccurrences(store, [[tuple(word.split()) for word in words]], [model], [model])[0][
            model
        ]
        masks = [
            sum(1 << slot for slot in slots) for slots in reference_impl.iter_window_slots(documents, words, window)
        ]
        assert counts.subsets[0, 1:].tolist() == [
            sum(mask & subset == subset for mask in masks) for subset in range(1, 32)
        ]


@pytest.mark.slow
def test_counts_of_1000_words_match_their_submatrix(conformance_index):
    words = [f"rare{number % 400}" for number in range(997)] + ["the", "river", "lake"]
    slots = [0, 3, 400, 997, 998, 999]
    for model, window in [("document", None), ("sliding", 110), ("context", 5)]:
        full_matrix = conformance_index.counts(words, model, window).matrix
        submatrix = conformance_index.counts([words[slot] for slot in slots], model, window).matrix
        assert full_matrix[np.ix_(slots, slots)].tolist() == submatrix.tolist()
    assert all(np.isfinite(values[0]) for values in conformance_index.score([words]).values())


def test_coherence_rejects_too_many_words(conformance_index):
    with pytest.raises(palmettopy.InputError, match=r"1,001 words.*at most 1,000.*--top"):
        conformance_index.coherence(["river"] * 1001)
    with pytest.raises(palmettopy.InputError, match="at most 20"):
        conformance_index.coherence(["river"] * 21, "npmi,segmentation=one_all")


def test_counts_support_positions_and_totals_past_32_bits(tmp_path):
    length = 2**31 - 1
    postings = {
        b"a": [(document, length - 3) for document in range(3)],
        b"b": [(document, length - 1) for document in range(3)],
    }
    index = palmettopy.open_index(
        merge_stores([reference_impl.ListStore([reference_impl.ListSegment(postings, [length] * 3)])], tmp_path / "idx")
    )
    assert index.store.segments[0].sections[0, 1] > 2**32
    assert index.terms == 3 * length
    counts = index.counts(["a", "b"], "sliding", 10)
    assert (counts.matrix.tolist(), counts.total) == ([[9, 3], [3, 3]], 3 * (length - 9))
    assert index.counts(["a", "b"], "context", 2).matrix.tolist() == [[3, 3], [3, 3]]


def test_context_counts_exceed_32_bits(tmp_path):
    """Each of 70,000 occurrences of one word is in the context of each occurrence of the other."""
    index = palmettopy.build_index(["a b " * 70_000], tmp_path / "idx")
    assert index.counts(["a", "b"], "context", 140_000).matrix[0, 1] == 70_000**2 > 2**32


@pytest.mark.slow
def test_score_memory_is_independent_of_term_frequency(tmp_path):
    index = palmettopy.build_index(("the of and " * 100 for _ in range(20_000)), tmp_path / "idx", shard_size="1GB")
    index.counts(["absent", "the"], "sliding", 1)
    tracemalloc.start()
    index.score([["the", "of", "and"]])
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    # The 6 million postings alone would take 48 MB.
    assert peak < 16_000_000
