"""Merging indexes, and the merge that ends a build with many shards."""

import random

import numpy as np
import pytest

import palmettopy
from index_builder.indexer import budget, merge, segment_merger
from index_builder.stores.chunks import ReusableBuffer, read_chunks
from index_builder.stores.native import elias_fano
from index_builder.stores.protocol import CORRUPT, PackedTerms

from ..reference import CONFORMANCE, DATA, assert_java_scores

CORPUS = CONFORMANCE / "corpus.txt"


def generate_texts(rng, count):
    """Return texts over a Zipfian vocabulary in which many words share their first 8 bytes. Some texts are empty."""
    words = [f"{rng.choice(['', 'é', 'sharedprefix'])}w{rank}" for rank in range(3000)]
    weights = [1 / (rank + 1) for rank in range(len(words))]
    return [
        " ".join(rng.choices(words, weights, k=rng.choice([0, 1, 16, 17, 300]))) or rng.choice(["", "..."])
        for _ in range(count)
    ]


def read_postings(index, documents=None):
    """Return each term's postings in an index with one segment."""
    (segment,) = index.store.segments
    terms = [term for batch in segment.iter_terms() for term in batch]
    postings = {term: [] for term in terms}
    cursor = segment.open_cursor(PackedTerms.from_terms(terms), True)
    for chunk in read_chunks(cursor, segment.document_count, ReusableBuffer(), 5000, documents):
        for term, term_postings in zip(terms, np.split(chunk.postings, chunk.offsets[1:]), strict=False):
            postings[term] += term_postings.tolist()
    return postings


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(6))
def test_merge_equals_single_build(seed, tmp_path, monkeypatch):
    rng = random.Random(seed)
    monkeypatch.setattr(budget, "_MAX_RANGE_BYTES", rng.choice([1, 3000, 10**7]))
    parts = [[f"river {part}.", *generate_texts(rng, rng.choice([1, 20, 80]))] for part in range(rng.randint(1, 4))]
    paths = [tmp_path / f"part{number}" for number in range(len(parts))]
    for texts, path in zip(parts, paths, strict=True):
        store = rng.choice(["native", "native", "whoosh"])
        palmettopy.build_index(texts, path, shard_size=rng.choice([5000, None]), store=store, merge=False, jobs=1)
    expected = palmettopy.build_index([text for texts in parts for text in texts], tmp_path / "single", jobs=1)

    merged = palmettopy.merge_indexes(paths, tmp_path / "merged")
    merged.verify()
    assert len(merged.store.segments[0].sections) == 1
    assert read_postings(merged) == read_postings(expected)
    assert merged.store.histogram.tolist() == expected.store.histogram.tolist()
    topics = [list(expected.vocabulary(top=30))[start::3] for start in range(3)]
    assert merged.score(topics).to_dict()["topics"] == expected.score(topics).to_dict()["topics"]
    assert merged.documents_with(["river"])[0].tolist() == expected.documents_with(["river"])[0].tolist()
    # A merged dictionary has short blocks, and padding between its ranges of posting lists.
    assert read_postings(palmettopy.merge_indexes([merged.path], tmp_path / "again")) == read_postings(expected)


@pytest.mark.slow
@pytest.mark.parametrize("section_per_block", [False, True])
def test_cursor_seeks_to_any_document(section_per_block, tmp_path, monkeypatch):
    if section_per_block:
        monkeypatch.setattr("index_builder.indexer.inverter._SectionBuffer.nbytes", 1 << 40)
    texts = ["river", *generate_texts(random.Random(0), 2500 if section_per_block else 60)]
    index = palmettopy.build_index(texts, tmp_path / "index", jobs=1, shard_size="1GB")
    assert (len(index.store.segments[0].sections) > 1) == section_per_block
    all_postings = read_postings(index)
    for first in [1, 2, index.documents // 2, index.documents - 1, index.documents]:
        expected = {term: [each for each in postings if each >> 32 >= first] for term, postings in all_postings.items()}
        assert read_postings(index, range(first, index.documents)) == expected


def test_build_with_many_shards_ends_merged(tmp_path):
    options = {"tokenizer": "palmetto", "shard_size": 40_000, "jobs": 1}
    assert len(palmettopy.build_index(CORPUS, tmp_path / "many", merge=False, **options).store.segments) > 8
    index = palmettopy.build_index(CORPUS, tmp_path / "merged", **options)
    assert len(index.store.segments) == 1
    assert_java_scores(index, CONFORMANCE / "scores.tsv")


def test_merge_resumes_and_keeps_old_index_until_commit(conformance_index, tmp_path, monkeypatch):
    old = palmettopy.build_index(["the river"], tmp_path / "merged")
    monkeypatch.setattr(merge, "_MAX_MERGED_POSITIONS", conformance_index.terms * 2 // 3)
    merged_groups = []

    def fail_on_second_group(shards, *arguments):
        merged_groups.append([shard.file.path for shard in shards])
        if len(merged_groups) == 2:
            raise KeyboardInterrupt
        return segment_merger.merge_shards(shards, *arguments)

    monkeypatch.setattr(merge, "merge_shards", fail_on_second_group)
    with pytest.raises(KeyboardInterrupt):
        palmettopy.merge_indexes([conformance_index.path], old.path, overwrite=True)
    old.verify()
    index = palmettopy.merge_indexes([conformance_index.path], old.path, overwrite=True)
    assert merged_groups.count(merged_groups[0]) == 1
    assert len(index.store.segments) > 1
    assert_java_scores(index, CONFORMANCE / "scores.tsv")


def test_merge_command_compacts_index_in_place(palmetto, tmp_path):
    palmettopy.build_index(CORPUS, tmp_path / "idx", tokenizer="palmetto", shard_size=250_000, jobs=1)
    assert "Merged 1 input into idx" in palmetto("merge", "idx", "-o", "idx", "--overwrite").stderr
    assert len(list((tmp_path / "idx").iterdir())) == 2
    assert_java_scores(palmettopy.open_index(tmp_path / "idx"), CONFORMANCE / "scores.tsv")


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"stem": "en"}, r"stem \(None and 'en'\)"),
        ({"tokenizer": "whitespace"}, r"tokenizer \('unicode' and 'whitespace'\)"),
        ({"stopwords": ["lake"]}, r"stopwords \(\[\] and \['lake'\]\)"),
        ({}, "same index"),
    ],
)
def test_merge_refuses_different_analysis_or_same_index(options, message, tmp_path):
    first = palmettopy.build_index(["the river"], tmp_path / "first")
    second = palmettopy.build_index(["the river"], tmp_path / "second", **options)
    with pytest.raises(palmettopy.InputError, match=message):
        palmettopy.merge_indexes([first.path, second.path], tmp_path / "merged")
    assert not (tmp_path / "merged").exists()


@pytest.mark.slow
def test_repeated_merge_into_input_is_refused(palmetto, tmp_path):
    lines = CORPUS.read_text("utf-8").split("\n")
    first = palmettopy.build_index(lines[:300], tmp_path / "all", jobs=1)
    second = palmettopy.build_index(lines[300:400], tmp_path / "new", jobs=1)
    command = ("merge", "all", "new", "-o", "all", "--overwrite")
    assert palmetto(*command).returncode == 0
    assert "--allow-duplicates" in palmetto(*command).stderr
    assert palmettopy.open_index(first.path).documents == first.documents + second.documents
    assert palmetto(*command, "--allow-duplicates").returncode == 0
    assert palmettopy.open_index(first.path).documents == first.documents + 2 * second.documents


def test_merge_does_not_overwrite_concurrent_append(tmp_path):
    stale = palmettopy.build_index(["the river"], tmp_path / "idx")
    palmettopy.build_index(["a lake"], stale.path, append=True)
    with pytest.raises(palmettopy.BadIndexError, match="changed since it was opened"):
        merge.merge_stores([stale.store], stale.path, overwrite=True)
    assert palmettopy.open_index(stale.path).documents == 2


@pytest.mark.parametrize("batch_size", [1, 2])
def test_transcoding_rejects_descending_positions_across_batches(batch_size):
    span = 64
    term_ids = np.zeros(1, np.int64)
    counts = np.array([2])
    write_cursors = np.empty((1, 2), np.int64)
    source, output = np.zeros((2, 4), np.int64)
    elias_fano.allocate_lists(term_ids, counts, span, write_cursors)
    elias_fano.encode_positions(np.zeros(2, np.int32), np.array([5, 3]), write_cursors.copy(), source)
    bit_offsets = np.zeros(1, np.int64)
    buffer = np.empty(batch_size, np.int64)
    status = elias_fano.transcode_lists(
        source.view(np.uint8), span, 0, span, counts, bit_offsets, term_ids, buffer, write_cursors, output
    )
    assert status == CORRUPT


def test_merge_refuses_java_index_beside_ours(conformance_index, tmp_path):
    with pytest.raises(palmettopy.InputError, match="Java Palmetto built one"):
        palmettopy.merge_indexes([conformance_index.path, CONFORMANCE / "lucene" / "exact"], tmp_path / "merged")


@pytest.mark.parametrize("fixture", ["format-1/native", "format-1/whoosh", "format-2/native", "format-2/whoosh"])
def test_merge_upgrades_older_formats(fixture, tmp_path):
    old = palmettopy.open_index(DATA / fixture)
    new = palmettopy.merge_indexes([old.path], tmp_path / "new")
    words = list(old.vocabulary())
    assert (new.analysis, list(new.vocabulary())) == (old.analysis, words)
    assert new.counts(words, "sliding", 2).matrix.tolist() == old.counts(words, "sliding", 2).matrix.tolist()


def test_merge_takes_open_indexes(conformance_index, tmp_path):
    assert palmettopy.merge_indexes([conformance_index], tmp_path / "copy").terms == conformance_index.terms


def test_merge_refuses_too_little_memory(conformance_index, tmp_path):
    with pytest.raises(palmettopy.InputError, match="at least 250MB"):
        palmettopy.merge_indexes([conformance_index.path], tmp_path / "copy", memory="1MB")


def test_merge_refuses_filtered_index(tmp_path):
    (tmp_path / "texts.csv").write_text("year,text\n2023,river lake\n2024,game team\n")
    index = palmettopy.build_index(tmp_path / "texts.csv", tmp_path / "idx", metadata_fields=["year"])
    with pytest.raises(palmettopy.InputError, match="filter_documents"):
        palmettopy.merge_indexes([index.filter_documents(["year=2023"])], tmp_path / "copy")
