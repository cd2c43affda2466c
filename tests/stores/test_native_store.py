"""The native format: round trips, and detection of corruption."""

import contextlib
import json
import random
import shutil
import zlib

import numpy as np
import pytest

import palmettopy
from index_builder.analysis import Analysis
from index_builder.corpus.blocks import Block
from index_builder.indexer.inverter import invert_blocks
from index_builder.stores.chunks import ReusableBuffer, read_chunks
from index_builder.stores.native.shard import Shard
from index_builder.stores.page_checksums import PAGE_SIZE, compute_page_checksums
from index_builder.stores.protocol import PackedTerms
from index_builder.stores.stored_documents import StoredDocument, StoredDocuments
from index_builder.utils import manifest

from ..counting import reference_impl
from ..reference import CONFORMANCE, DATA, SHARED, assert_java_scores, needs_shared


def read_postings(segment, terms):
    postings = {term: [] for term in terms}
    for chunk in read_chunks(
        segment.open_cursor(PackedTerms.from_terms(terms), True), segment.document_count, ReusableBuffer(), 500
    ):
        for term_id, term in enumerate(terms):
            packed = chunk.postings[chunk.offsets[term_id] : chunk.offsets[term_id + 1]].tolist()
            postings[term] += [divmod(key, 2**32) for key in packed]
    return {term: term_postings for term, term_postings in postings.items() if term_postings}


@pytest.mark.slow
@pytest.mark.parametrize("memory", [1, 10**9], ids=["a section per block", "one section"])
@pytest.mark.parametrize("seed", range(3))
def test_shard_round_trips_its_text(seed, memory, tmp_path):
    """Words with long shared prefixes, in blocks that end in the middle of documents."""
    rng = random.Random(seed)

    def generate_word():
        return rng.choice(["", "", "prefixed", "prefixed-twice-over"]) + "".join(
            rng.choices("ab\0é", k=rng.randint(1, 7))
        )

    documents = [[generate_word() for _ in range(rng.choice([1, 3, 16, 700]))] for _ in range(60)] + [["x" * 70_000]]
    tokens = [
        term + ("\n" if position == len(terms) else " ")
        for terms in documents
        for position, term in enumerate(terms, 1)
    ]
    blocks = [Block("".join(tokens[first : first + 1000]).encode()) for first in range(0, len(tokens), 1000)]
    shard = Shard(tmp_path / "shard", invert_blocks(blocks, Analysis("whitespace"), memory, tmp_path / "shard"))

    expected = reference_impl.ListSegment.from_documents([(terms, len(terms)) for terms in documents])
    assert len(shard.sections) == (len(blocks) if memory == 1 else 1)
    assert shard.lengths.tolist() == expected.lengths.tolist()
    assert [term for batch in shard.iter_terms() for term in batch] == sorted(expected.postings)
    queries = {*expected.postings, *(generate_word().encode() for _ in range(2000)), b"", b"\xff"}
    assert read_postings(shard, sorted(queries, key=zlib.crc32)) == expected.postings


@pytest.fixture
def index_copy(conformance_index, tmp_path):
    return shutil.copytree(conformance_index.path, tmp_path / "copy.idx")


@pytest.mark.slow
def test_bit_flip_is_detected_or_harmless(conformance_index, index_copy):
    rng = random.Random(0)
    topics = palmettopy.read_topics(CONFORMANCE / "topics.txt")
    expected = conformance_index.score(topics).to_dict()["topics"]
    detected_count = 0
    for _ in range(150):
        path = rng.choice(sorted(index_copy.iterdir()))
        original_bytes = path.read_bytes()
        corrupted = bytearray(original_bytes)
        corrupted[rng.randrange(len(original_bytes) - 1)] ^= 1 << rng.randrange(8)
        path.write_bytes(corrupted)
        try:
            assert palmettopy.open_index(index_copy).score(topics).to_dict()["topics"] == expected
        except palmettopy.BadIndexError:
            detected_count += 1
        if path.suffix == ".shard":
            with pytest.raises(palmettopy.BadIndexError, match=path.name):
                palmettopy.open_index(index_copy).verify()
        path.write_bytes(original_bytes)
    assert detected_count > 100


@pytest.mark.slow
def test_shard_survives_corruption_with_valid_checksums(conformance_index, tmp_path):
    """Kernels check no bounds, so a corrupt shard with recomputed checksums must still be safe to read."""
    rng = random.Random(1)
    original = conformance_index.store.segments[0]
    terms = [term for batch in original.iter_terms() for term in batch][::8]
    entry = manifest.read_manifest(conformance_index.path)["shards"][0]
    rejected_count = 0
    for trial in range(200):
        data = original.file.data.copy()
        content = data[: entry["pages"] * PAGE_SIZE]
        checksums = data[entry["pages"] * PAGE_SIZE :].view(np.int64)
        start = rng.randrange(entry["lengths_at"]) if trial % 2 else entry["lengths_at"] - rng.randrange(-500, 3000)
        content[start : start + rng.choice([1, 8, 200])] = rng.choice([0, 255, rng.randrange(256)])
        compute_page_checksums(content, checksums)
        path = tmp_path / str(trial)
        path.write_bytes(data.tobytes())
        try:
            shard = Shard(path, {**entry, "checksum": zlib.crc32(checksums.data)})
            postings = read_postings(shard, terms)
            list(shard.iter_terms())
        except palmettopy.BadIndexError:
            rejected_count += 1
        else:
            assert all(
                0 <= document < shard.document_count
                for term_postings in postings.values()
                for document, _ in term_postings
            )
    assert rejected_count > 20


@pytest.mark.slow
def test_counting_survives_wrong_lengths_with_valid_checksums(index_copy):
    """The lengths determine the global positions, so wrong ones give the kernels postings that no build would."""
    rng = random.Random(2)
    content = manifest.read_manifest(index_copy)
    scored_count = 0
    path = index_copy / content["files"][0]
    entry = content["shards"][0]
    original_bytes = path.read_bytes()
    topics = list(palmettopy.read_topics(CONFORMANCE / "topics.txt"))[:4]
    for _ in range(40):
        data = np.frombuffer(bytearray(original_bytes), np.uint8)
        lengths = data[entry["lengths_at"] :][: 4 * entry["documents"]].view(np.int32)
        first = rng.randrange(len(lengths))
        lengths[first : first + rng.choice([1, 1, 5])] = rng.choice([0, 1, 17, 10**6, -1, -(2**31)])
        checksums = data[entry["pages"] * PAGE_SIZE :].view(np.int64)
        compute_page_checksums(data, checksums)
        path.write_bytes(data.tobytes())
        entry["checksum"] = zlib.crc32(checksums.data)
        manifest.write_manifest(index_copy, content)
        with contextlib.suppress(palmettopy.BadIndexError):
            palmettopy.open_index(index_copy).score(topics)
            assert lengths.min() >= 0
            scored_count += 1
    assert 10 < scored_count < 40


@pytest.mark.parametrize("kept_fraction", [0, 0.5, None], ids=["emptied", "halved", "deleted"])
@pytest.mark.parametrize("pattern", ["*.shard", "*.json"])
def test_open_index_names_truncated_file(index_copy, pattern, kept_fraction):
    path = next(index_copy.glob(pattern))
    if kept_fraction is None:
        path.unlink()
    else:
        path.write_bytes(path.read_bytes()[: int(kept_fraction * path.stat().st_size)])
    with pytest.raises(palmettopy.BadIndexError, match=f"(?s)(?=.*{path.name}).*rebuild"):
        palmettopy.open_index(index_copy)


def test_open_index_rejects_newer_format(index_copy):
    path = index_copy / manifest.FILE_NAME
    path.write_text(json.dumps({**json.loads(path.read_text()), "version": manifest.VERSION + 1}))
    with pytest.raises(palmettopy.BadIndexError, match=r"newer.*Upgrade palmettopy"):
        palmettopy.open_index(index_copy)


@pytest.mark.parametrize("store", ["native", "whoosh"])
def test_format_1_still_opens(store):
    """Never rebuild these files: every release must read them. tests/data/README.md says what they hold."""
    index = palmettopy.open_index(DATA / "format-1" / store)
    index.verify()
    assert (index.documents, index.terms, index.analysis.stem) == (4, 8, "en")
    counts = index.counts(["Rivers", "lake", "café", "the"], "sliding", 2)
    assert counts.matrix.tolist() == [[4, 3, 0, 0], [3, 4, 1, 0], [0, 1, 1, 0], [0, 0, 0, 0]]
    assert counts.total == 6


@pytest.mark.parametrize("store", ["native", "whoosh"])
def test_format_3_still_opens(store, monkeypatch):
    """With another version of the lemmatizer, which changes no word, only the stored word map can find `Mice`."""
    monkeypatch.setattr("simplemma.__version__", "0.0")
    monkeypatch.setattr("index_builder.analysis.steps.Lemmatise.build_reducer", staticmethod(lambda language: str))
    index = palmettopy.open_index(DATA / "format-3" / store)
    index.verify()
    assert (index.documents, index.terms) == (3, 12)
    assert index.counts(["Rivers", "lakes", "Mice"]).matrix.tolist() == [[2, 2, 1], [2, 3, 1], [1, 1, 1]]
    assert index.documents_with(["lake"])[0].tolist() == [0, 2, 3]
    assert index.filter_documents(["year>2023"]).terms == 3
    documents = StoredDocuments(index.store)
    assert documents.read_document(1) == StoredDocument("c", {}, "The Café of lakes")
    assert documents.read_document(2) == StoredDocument("d", {"year": "2024"}, "Mice, river lake")


@pytest.mark.parametrize("store", ["native", "whoosh"])
def test_format_2_still_opens(store):
    index = palmettopy.open_index(DATA / "format-2" / store)
    index.verify()
    assert (index.documents, index.terms, index.analysis.tokenizer) == (3, 10, "icu")
    assert index.counts(["河流", "湖泊", "river"]).matrix.tolist() == [[2, 2, 1], [2, 2, 1], [1, 1, 1]]


@pytest.mark.parametrize(
    ("source", "scores", "measures"),
    [("exact", "scores.tsv", None), ("loose", "scores-loose.tsv", None), ("no-positions", "scores.tsv", ["umass"])],
)
def test_convert_keeps_scores_and_document_numbers(source, scores, measures, tmp_path, monkeypatch):
    monkeypatch.setattr("index_builder.indexer.convert._MAX_SECTION_TOKENS", 1)
    once = palmettopy.convert_index(CONFORMANCE / "lucene" / source, tmp_path / "once")
    twice = palmettopy.convert_index(once.path, tmp_path / "twice")
    original = palmettopy.open_index(CONFORMANCE / "lucene" / source)
    for index in (once, twice):
        assert (index.store.kind, index.store.missing_data) == ("native", original.store.missing_data)
        assert_java_scores(index, CONFORMANCE / scores, measures)
        assert index.documents_with(["river"])[0].tolist() == original.documents_with(["river"])[0].tolist()


@pytest.mark.slow
@pytest.mark.parametrize("name", ["edges", "empty-segment"])
def test_convert_keeps_every_posting(name, tmp_path):
    source = palmettopy.open_index(CONFORMANCE / "lucene" / name)
    index_copy = palmettopy.convert_index(source.path, tmp_path / "copy")
    expected = {}
    lengths = []
    for segment in source.store.segments:
        terms = [term for batch in segment.iter_terms() for term in batch]
        for term, postings in read_postings(segment, terms).items():
            expected.setdefault(term, []).extend((len(lengths) + document, position) for document, position in postings)
        lengths += segment.lengths.tolist()
    (converted_segment,) = index_copy.store.segments
    assert read_postings(converted_segment, list(expected)) == expected
    assert converted_segment.lengths.tolist() == lengths


@pytest.mark.slow
@needs_shared
@pytest.mark.parametrize("name", ["first-11500", "palmetto-2014"])
def test_convert_keeps_scores_of_wikipedia_indexes(name, tmp_path):
    directory = SHARED / "wikipedia" / "lucene"
    assert_java_scores(palmettopy.convert_index(directory / name, tmp_path / "copy"), directory / f"{name}-scores.tsv")
