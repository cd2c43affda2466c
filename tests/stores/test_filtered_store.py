"""A filtered store gives exactly the results of an index that was built from its documents alone."""

import numpy as np
import pytest

import palmettopy
from index_builder.errors import BadIndexError
from index_builder.stores import open_store
from index_builder.stores.chunks import ReusableBuffer, read_chunks
from index_builder.stores.filtered import FilteredStore
from index_builder.stores.protocol import DOCUMENT_SHIFT, POSITION_MASK, PackedTerms
from palmettopy.coherence.compat_modes import COMPAT_MODES

from .lucene.indexes import LUCENE

DOCUMENT_COUNT = 400
# `only7` occurs in document 7 alone, and `w0_w1` is one term in document 9 and a phrase elsewhere.
TOPICS = [["w0", "w1", "w2", "w3"], ["w1", "w30", "w150", "only7"], ["w0 w1", "w0_w1", "w2", "absent"], ["w5", "w5"]]
SELECTIONS = {
    "half": lambda rng: rng.random(DOCUMENT_COUNT) < 0.5,
    "sparse": lambda rng: rng.random(DOCUMENT_COUNT) < 0.05,
    "suffix": lambda rng: np.arange(DOCUMENT_COUNT) >= rng.integers(100, 300),
    "both_ends": lambda rng: abs(np.arange(DOCUMENT_COUNT) - 200) > 185,
    "one": lambda rng: np.arange(DOCUMENT_COUNT) == rng.integers(DOCUMENT_COUNT),
}


@pytest.fixture(scope="module")
def texts():
    rng = np.random.default_rng(0)
    lengths = rng.geometric(1 / 60, DOCUMENT_COUNT) + 1
    texts = [" ".join(f"w{rank}" for rank in (rng.zipf(1.3, length) - 1) % 2000) for length in lengths]
    texts[7] += " only7"
    texts[9] += " w0_w1"
    return texts


@pytest.fixture(scope="module", params=["native", "whoosh"])
def index(request, texts, tmp_path_factory):
    path = tmp_path_factory.mktemp("filtered") / "all.idx"
    index = palmettopy.build_index(texts, path, tokenizer="whitespace", store=request.param, shard_size=30_000, jobs=1)
    assert len(index.store.segments) > 2
    return index


def drop_index_name(result):
    excluded = ("index", "index_fingerprint", "index_sources")
    return {key: value for key, value in result.to_dict().items() if key not in excluded}


@pytest.mark.slow
@pytest.mark.parametrize(("seed", "selection"), list(enumerate(SELECTIONS)))
def test_filtered_store_equals_rebuilt_index(index, texts, tmp_path, seed, selection):
    documents = np.flatnonzero(SELECTIONS[selection](np.random.default_rng(seed)))
    filtered = palmettopy.Index(FilteredStore(index.store, documents))
    rebuilt = palmettopy.build_index([texts[i] for i in documents], tmp_path / "part.idx", tokenizer="whitespace")

    assert (filtered.documents, filtered.terms) == (rebuilt.documents, rebuilt.terms)
    assert filtered.store.histogram.tolist() == rebuilt.store.histogram.tolist()
    queries = [
        *(lambda each, mode=mode: each.score(TOPICS, compat=mode) for mode in COMPAT_MODES),
        lambda each: each.score(TOPICS, ["c_v", "npmi,segmentation=one_any"], min_count=2),
        lambda each: each.vocabulary(),
        lambda each: each.vocabulary(20, max_documents=0.5),
        lambda each: each.related("w0", top=20),
        lambda each: each.explain(TOPICS[1], "npmi", suggest=True),
    ]
    for query in queries:
        assert drop_index_name(query(filtered)) == drop_index_name(query(rebuilt))
    words = [f"w{rank}" for rank in range(40)]
    for measure in ("npmi", "umass", "c_a"):
        np.testing.assert_array_equal(filtered.matrix(words, measure), rebuilt.matrix(words, measure))
    assert ("only7" in filtered) == (7 in documents)


def read_postings(store, terms, capacity):
    """Return each term's (document, position) pairs. Each segment of a store that can seek is read in two parts."""
    pairs = [[] for _ in range(len(terms))]
    first_document = 0
    for segment in store.segments:
        count = segment.document_count
        for part in [range(count // 2), range(count // 2, count)] if store.can_seek else [range(count)]:
            for chunk in read_chunks(segment.open_cursor(terms, True), count, ReusableBuffer(), capacity, part):
                for term, postings in enumerate(np.split(chunk.postings, chunk.offsets[1:])[:-1]):
                    documents = (postings >> DOCUMENT_SHIFT) + first_document
                    pairs[term] += zip(documents.tolist(), (postings & POSITION_MASK).tolist(), strict=True)
        first_document += count
    return pairs


@pytest.mark.slow
@pytest.mark.parametrize("capacity", [1, 40, 1 << 20])
@pytest.mark.parametrize("selection", SELECTIONS)
@pytest.mark.parametrize("is_lucene", [False, True])
def test_filtered_cursor_drops_and_renumbers_postings(index, is_lucene, selection, capacity):
    store = open_store(LUCENE / "loose") if is_lucene else index.store
    terms = PackedTerms.from_terms(word.encode() for word in ["absent", *palmettopy.Index(store).vocabulary(12)])
    documents = np.flatnonzero(SELECTIONS[selection](np.random.default_rng(capacity)))
    new_numbers = {document: number for number, document in enumerate(documents.tolist())}
    expected = [
        [(new_numbers[document], position) for document, position in pairs if document in new_numbers]
        for pairs in read_postings(store, terms, 1 << 20)
    ]
    assert any(expected)
    assert read_postings(FilteredStore(store, documents), terms, capacity) == expected


def test_filtered_cursor_skips_gap_in_bounded_memory(texts, tmp_path):
    store = palmettopy.build_index(texts, tmp_path / "one.idx", tokenizer="whitespace").store
    (segment,) = FilteredStore(store, np.array([0, DOCUMENT_COUNT - 1])).segments
    cursor = segment.open_cursor(PackedTerms.from_terms([b"w0"]), True)
    assert cursor.max_posting_counts[0] > 2000
    assert {len(chunk.postings) for chunk in read_chunks(cursor, 2, ReusableBuffer(), 200)} == {200}


def test_filtered_store_composes(index):
    first = FilteredStore(index.store, np.arange(1, DOCUMENT_COUNT, 2), ["a=1"])
    second = FilteredStore(first, np.array([0, 3, 100]), ["b=2"])
    assert second.to_base_documents(np.arange(3)).tolist() == [1, 7, 201]
    assert (second.base, second.conditions) == (index.store, ("a=1", "b=2"))


def test_filtered_store_close_leaves_base_open(index):
    filtered = FilteredStore(index.store, np.arange(5))
    filtered.close()
    with pytest.raises(BadIndexError, match="closed"):
        filtered.require_unchanged()
    assert "w0" in index
