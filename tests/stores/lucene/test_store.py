import gzip
import json
import random
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from index_builder.stores.lucene import LuceneStore, term_dictionary
from index_builder.stores.protocol import PackedTerms, compute_length_histogram

from .indexes import LUCENE, copy_index, drop_positions, list_terms, read_store_postings
from .writer import TEXTS, encode_vint, invert_texts, write_index


def load_expected(name):
    return json.loads(gzip.decompress((LUCENE / f"{name}.postings.json.gz").read_bytes()))


@pytest.mark.slow
@pytest.mark.parametrize("name", ["edges", "empty-segment"])
@pytest.mark.parametrize("capacity", [1 << 20, 3001, 100])
def test_postings_match_lucene_at_any_capacity(name, capacity):
    store = LuceneStore(LUCENE / name)
    expected = load_expected(name)["postings"]
    assert read_store_postings(store, True, capacity) == expected
    assert read_store_postings(store, False, capacity) == drop_positions(expected)


@pytest.mark.parametrize("name", ["edges", "empty-segment"])
def test_lengths_match_lucene_from_any_thread(name):
    store = LuceneStore(LUCENE / name)
    with ThreadPoolExecutor(4) as pool:
        results = pool.map(lambda _: np.concatenate([segment.lengths for segment in store.segments]).tolist(), range(8))
    assert list(results) == [load_expected(name)["lengths"]] * 8
    assert store.missing_data is None


def test_iter_terms_is_sorted_across_batches(monkeypatch):
    monkeypatch.setattr(term_dictionary, "_TERM_BATCH_SIZE", 7)
    [segment] = LuceneStore(LUCENE / "edges").segments
    assert max(map(len, segment.iter_terms())) == 7
    assert list_terms(segment) == sorted(term.encode() for term in load_expected("edges")["postings"])


def test_posting_counts_are_correct_for_terms_and_near_misses():
    postings = {term.encode(): rows for term, rows in load_expected("edges")["postings"].items()}
    words = [b"", b"\xff", b"a" * 40_000]
    for term in postings:
        words += [term, term[:-1], term + b"\0", term + b"a", term[:-1] + bytes([term[-1] + 1])]
    random.Random(0).shuffle(words)
    [segment] = LuceneStore(LUCENE / "edges").segments
    assert segment.open_cursor(PackedTerms.from_terms(words), False).posting_counts.tolist() == [
        len(postings.get(word, [])) for word in words
    ]
    occurrences = [sum(len(positions) for _, positions in postings.get(word, [])) for word in words]
    assert segment.open_cursor(PackedTerms.from_terms(words), True).posting_counts.tolist() == occurrences


def test_cursor_does_not_advance_without_capacity():
    segment = LuceneStore(LUCENE / "exact").segments[0]
    terms = PackedTerms.from_terms([b"river", b"absent", b"lake", b"river"])
    cursor = segment.open_cursor(terms, True)
    offsets = np.empty(5, np.int64)
    postings, expected = np.empty((2, cursor.posting_counts.sum()), np.int64)
    assert segment.open_cursor(terms, True).read(segment.document_count, expected, offsets)
    assert not cursor.read(segment.document_count, postings[:-1], offsets)
    assert cursor.read(segment.document_count, postings, offsets)
    assert postings.tolist() == expected.tolist()
    assert np.diff(offsets).tolist() == cursor.posting_counts.tolist()


def list_terms_by_document(store):
    """Sorted, because Lucene reorders documents when it merges segments."""
    documents = {}
    for term, rows in read_store_postings(store, False, 5000).items():
        for document, _ in rows:
            documents.setdefault(document, []).append(term)
    return sorted(map(sorted, documents.values()))


def test_store_reads_frequencies_without_positions():
    store = LuceneStore(LUCENE / "no-positions")
    assert store.missing_data == "positions"
    assert list_terms_by_document(store) == list_terms_by_document(LuceneStore(LUCENE / "exact"))


def test_store_reads_documents_without_frequencies(tmp_path):
    store = LuceneStore(write_index("documents-only", tmp_path))
    store.verify()
    assert store.missing_data == "positions"
    assert read_store_postings(store, False, 50) == drop_positions(invert_texts(TEXTS))


def test_store_reads_positions_without_lengths(tmp_path):
    store = LuceneStore(write_index("no-lengths", tmp_path))
    store.verify()
    assert store.missing_data == "document lengths"
    assert read_store_postings(store) == invert_texts(TEXTS)


def test_store_skips_other_fields(tmp_path):
    store = LuceneStore(write_index("other-fields", tmp_path))
    store.verify()
    assert read_store_postings(store) == invert_texts(TEXTS)
    assert store.segments[0].lengths.tolist() == list(map(len, TEXTS))


@pytest.mark.parametrize("name", ["exact", "loose", "edges", "empty-segment"])
def test_histogram_matches_lengths_with_or_without_its_file(name, tmp_path):
    store = LuceneStore(LUCENE / name)
    directory = copy_index(LUCENE / name, tmp_path)
    (tmp_path / f"{name}.histogram").unlink()
    assert (
        store.histogram.tolist()
        == compute_length_histogram(store.segments).tolist()
        == LuceneStore(directory).histogram.tolist()
    )


def write_sparse(path, content_by_offset):
    with open(path, "wb") as file:
        for offset, content in content_by_offset.items():
            file.seek(offset)
            file.write(content)


LARGE_OFFSET = 5 << 30


def test_store_supports_pointers_past_4_gib(tmp_path):
    """The first segment's postings become those of `cat dog cat`, `dog` and `ant cat`, each file's after a hole."""
    directory = copy_index(LUCENE / "exact", tmp_path)
    suffixes = b"\3ant\3cat\3dog"
    meta = (
        encode_vint(2)
        + encode_vint(LARGE_OFFSET)
        + encode_vint(LARGE_OFFSET)
        + encode_vint(1)
        + encode_vint(3)
        + encode_vint(3)
    )
    block = (
        encode_vint(3 << 1 | 1)
        + encode_vint(len(suffixes) << 1 | 1)
        + suffixes
        + bytes([6, 1, 0, 2, 1, 2, 0])
        + encode_vint(len(meta))
        + meta
    )
    root = encode_vint(LARGE_OFFSET << 2)
    summary = (
        encode_vint(1)
        + encode_vint(0)
        + encode_vint(3)
        + encode_vint(len(root))
        + root
        + encode_vint(6)
        + encode_vint(5)
        + encode_vint(3)
        + (LARGE_OFFSET + len(block)).to_bytes(8)
    )
    for suffix, header_size, content in [
        ("tim", 68, block + summary),
        ("doc", 67, bytes([0, 2, 5, 1, 3])),
        ("pos", 34, bytes([0, 0, 2, 1, 1, 0])),
    ]:
        path = directory / f"_a_Lucene41_0.{suffix}"
        write_sparse(path, {0: path.read_bytes()[:header_size], LARGE_OFFSET: content})
    store = LuceneStore(directory)
    store.verify()
    store.segments = store.segments[:1]
    assert read_store_postings(store) == {
        "ant": [[2, [0]]],
        "cat": [[0, [0, 2]], [2, [1]]],
        "dog": [[0, [1]], [1, [0]]],
    }


def test_store_supports_compound_offsets_past_4_gib(tmp_path):
    directory = copy_index(LUCENE / "edges", tmp_path)
    entries = bytearray((directory / "_0.cfe").read_bytes())
    compound_bytes = (directory / "_0.cfs").read_bytes()
    offset = 35
    while offset < len(entries):
        offset += 1 + entries[offset]
        entries[offset : offset + 8] = (int.from_bytes(entries[offset : offset + 8]) + LARGE_OFFSET).to_bytes(8)
        offset += 16
    (directory / "_0.cfe").write_bytes(entries)
    write_sparse(directory / "_0.cfs", {0: compound_bytes[:31], LARGE_OFFSET: compound_bytes})
    assert read_store_postings(LuceneStore(directory)) == load_expected("edges")["postings"]
