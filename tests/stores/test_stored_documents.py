"""Ids, metadata and texts stay with their documents, however the index is built."""

import csv
import gzip
import json
import random
import tracemalloc

import numpy as np
import pandas as pd
import pytest

import palmettopy
from index_builder.corpus import records
from index_builder.corpus.blocks import Block
from index_builder.corpus.options import FieldSelection
from index_builder.errors import BadIndexError, InputError
from index_builder.indexer import builder, document_writer
from index_builder.stores.page_checksums import PAGE_SIZE
from index_builder.stores.protocol import DOCUMENT_SHIFT, PackedTerms
from index_builder.stores.stored_documents import MISSING, StoredDocument, StoredDocuments

from ..file_server import run_file_server
from ..indexer.test_build_processes import cluster  # noqa: F401 (a fixture)
from .test_remote_store import cache_directory, publish_index  # noqa: F401 (a fixture)

OPTIONS = {"id_field": "id", "metadata_fields": ["group"], "store_text": True, "jobs": 1}
BAD_ROW = None
NOTHING_STORED = StoredDocument(None, {}, None)


def generate_rows(seed, count=120):
    """Return rows whose id is the first token of their text. Some are blank, long or bad."""
    rng = random.Random(seed)
    rows = []
    for number in range(count):
        row_id = f"s{seed}n{number}"
        words = rng.choices(["river", "naïve", "вода", '"a,b"', "\u00a0"], k=rng.choice([0, 3, 10, 200]))
        text = " ".join([row_id, *words]) if rng.random() < 0.8 else rng.choice(["", " ", "\u2003 " * 90])
        row = {"id": row_id, "group": rng.choice(["", "red", "green", "a, b", "é"]), "text": text}
        rows.append(row if number < 5 or rng.random() < 0.9 else BAD_ROW)
    return rows


def write_rows(rows, path):
    """Return a corpus of `rows`, in the format of the suffix of `path`."""
    if path.suffix in (".frame", ".parquet"):
        bad_row = {"id": "bad", "group": "bad", "text": b"\xff"}
        frame = pd.DataFrame([row | {"text": row["text"].encode()} if row else bad_row for row in rows])
        if path.suffix == ".frame":
            return frame
        frame.to_parquet(path, row_group_size=17)
        return path
    with (gzip.open if path.suffix == ".gz" else open)(path, "wt", encoding="utf-8", newline="") as file:
        if ".csv" in path.suffixes:
            csv.writer(file).writerows([list(rows[0]), *(row.values() if row else ["short", "row"] for row in rows)])
        elif ".jsonl" in path.suffixes:
            file.writelines(json.dumps(row) + "\n" if row else "{broken\n" for row in rows)
        else:
            json.dump([row or {"id": "bad", "group": "bad", "text": 1} for row in rows], file)
    return path


def list_expected(rows):
    return [
        StoredDocument(row["id"], {"group": row["group"]} if row["group"] else {}, row["text"])
        for row in rows
        if row and row["text"].strip()
    ]


def find_documents(store, term):
    """Return the numbers of the documents whose postings have `term`."""
    numbers = []
    first_document = 0
    for segment in store.segments:
        cursor = segment.open_cursor(PackedTerms.from_terms([term.encode()]), False)
        postings = np.empty(cursor.posting_counts.sum() + 1, np.int64)
        offsets = np.empty(2, np.int64)
        assert cursor.read(segment.document_count, postings, offsets)
        numbers += (first_document + (postings[: offsets[1]] >> DOCUMENT_SHIFT)).tolist()
        first_document += segment.document_count
    return numbers


def read_documents(index):
    return list(map(StoredDocuments(index.store).read_document, range(index.documents)))


def assert_aligned(index, expected):
    assert read_documents(index) == expected
    documents = StoredDocuments(index.store)
    for name in documents.field_names:
        column = documents.read_column(name)
        values = [None if code == MISSING else column.values[code] for code in column.codes]
        assert values == [document.metadata.get(name) for document in expected]
    for number, document in enumerate(expected):
        if document.id:
            assert find_documents(index.store, document.id) == [number]


@pytest.fixture
def small_blocks(monkeypatch):
    """Make documents span the corpus's blocks, and give each column many compressed blocks."""
    monkeypatch.setattr(records, "BLOCK_BYTES", 100)
    monkeypatch.setattr(document_writer, "_BLOCK_BYTES", 30)


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore:Skipped")
@pytest.mark.usefixtures("small_blocks")
@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize("name", ["a.csv", "a.csv.gz", "a.jsonl", "a.jsonl.gz", "a.json", "a.parquet", "a.frame"])
def test_build_keeps_documents_aligned(name, seed, tmp_path):
    rows = generate_rows(seed)
    options = [{}, {"shard_size": "3kB"}, {"shard_size": "9kB", "limit": 61}, {"shard_size": "9kB", "store": "whoosh"}][
        seed
    ]
    corpus = write_rows(rows, tmp_path / name)
    index = palmettopy.build_index(corpus, tmp_path / "idx", skip_bad=True, **OPTIONS, **options)
    assert_aligned(index, list_expected(rows)[: options.get("limit")])
    assert (len(index.store.attachments) > 1) == ("shard_size" in options)


def build_rows(seed, directory, name, **options):
    rows = list(filter(None, generate_rows(seed, 30)))
    corpus = write_rows(rows, directory / f"{seed}.csv")
    return palmettopy.build_index(corpus, directory / name, shard_size="3kB", **options), list_expected(rows)


def test_merge_keeps_documents_aligned_among_indexes_without_metadata(tmp_path):
    plain, plain_documents = build_rows(0, tmp_path, "plain", jobs=1)
    first, first_documents = build_rows(1, tmp_path, "first", **OPTIONS)
    other, other_documents = build_rows(2, tmp_path, "other", metadata_fields="id", store="whoosh", jobs=1)
    last, last_documents = build_rows(3, tmp_path, "last", **OPTIONS)
    inner = palmettopy.merge_indexes([plain.path, first.path], tmp_path / "inner")
    merged = palmettopy.merge_indexes([other.path, inner.path, last.path], tmp_path / "merged")
    expected = [StoredDocument(None, {"id": document.id}, None) for document in other_documents]
    assert_aligned(merged, expected + [NOTHING_STORED] * len(plain_documents) + first_documents + last_documents)


def test_append_defaults_to_fields_of_index(tmp_path):
    _, plain_documents = build_rows(0, tmp_path, "idx", jobs=1)
    expected = [NOTHING_STORED] * len(plain_documents)
    expected += build_rows(1, tmp_path, "idx", append=True, **OPTIONS)[1]
    expected += build_rows(2, tmp_path, "idx", append=True, jobs=1)[1]
    (tmp_path / "lines.txt").write_text("one more line\n")
    with pytest.warns(palmettopy.PalmettoWarning, match="lacks the index's field"):
        palmettopy.build_index(tmp_path / "lines.txt", tmp_path / "idx", append=True)
    expected.append(StoredDocument(None, {}, "one more line"))
    index, documents = build_rows(3, tmp_path, "idx", append=True, metadata_fields=["id"], store_text=False, jobs=1)
    expected += [StoredDocument(document.id, document.metadata | {"id": document.id}, None) for document in documents]
    assert_aligned(index, expected)


@pytest.mark.slow
@pytest.mark.parametrize("change", ["none", "options", "corrupt attachment"])
@pytest.mark.parametrize("name", ["a.csv", "a.frame"])
def test_resumed_build_reuses_only_matching_attachments(name, change, tmp_path, monkeypatch):
    def interrupt_build(*arguments):
        raise KeyboardInterrupt

    rows = list(filter(None, generate_rows(0)))
    corpus = write_rows(rows, tmp_path / name)
    monkeypatch.setattr(builder, "commit_index", interrupt_build)
    with pytest.raises(KeyboardInterrupt):
        palmettopy.build_index(
            corpus, tmp_path / "idx", shard_size="9kB", **OPTIONS | {"store_text": change != "options"}
        )
    monkeypatch.undo()
    paths = list(tmp_path.glob(".idx.building/finished/*.data"))
    if change == "corrupt attachment":
        paths[0].write_bytes(b"?" + paths[0].read_bytes()[1:])
    index = palmettopy.build_index(corpus, tmp_path / "idx", shard_size="9kB", **OPTIONS)
    assert len(paths) > 1
    assert index.reused_shards == {"none": len(paths), "options": 0, "corrupt attachment": len(paths) - 1}[change]
    assert_aligned(index, list_expected(rows))


@pytest.mark.slow
def test_dask_build_keeps_documents_aligned(cluster, tmp_path):  # noqa: F811
    index, expected = build_rows(0, tmp_path, "idx", scheduler=cluster[0], **OPTIONS | {"jobs": 2})
    assert len(index.store.attachments) > 1
    assert_aligned(index, expected)


def test_build_stores_token_lists_and_texts(tmp_path):
    index = palmettopy.build_index([["c++", "code"], [], "", "two\nlines", "..."], tmp_path / "idx", store_text=True)
    assert [(document.text, document.is_tokenized) for document in read_documents(index)] == [
        ("c++ code", True),
        ("", True),
        ("two lines", False),
        ("...", False),
    ]


def test_build_options_change_no_shard(tmp_path):
    corpus = write_rows(list(filter(None, generate_rows(0))), tmp_path / "a.csv")
    plain = palmettopy.build_index(corpus, tmp_path / "plain")
    stored = palmettopy.build_index(corpus, tmp_path / "stored", **OPTIONS)
    [shard] = plain.path.glob("*.shard")
    assert {path.name for path in plain.path.iterdir()} == {shard.name, "manifest.json"}
    assert shard.read_bytes() == (stored.path / shard.name).read_bytes()
    assert read_documents(plain)[0] == NOTHING_STORED


@pytest.fixture
def random_index(tmp_path):
    """An index with 1 MB of text that compresses poorly."""
    rng = random.Random(0)
    frame = pd.DataFrame(
        {"id": range(1000), "group": "red", "text": [rng.randbytes(500).hex(" ") for _ in range(1000)]}
    )
    return palmettopy.build_index(frame, tmp_path / "idx", **OPTIONS)


def test_reads_touch_only_their_blocks(random_index):
    documents = StoredDocuments(random_index.store)
    pages = random_index.store.attachments[0].file.verified_pages
    assert len(pages) * PAGE_SIZE > 500_000
    documents.read_column("group")
    assert pages.sum() == 1
    assert documents.read_document(500).id == "500"
    assert pages.sum() * PAGE_SIZE < 64_000


def test_remote_index_fetches_only_requested_blocks(random_index, monkeypatch):
    with run_file_server(monkeypatch) as server:
        store = palmettopy.open_index(publish_index(server, random_index.path)).store
        documents = StoredDocuments(store)
        assert documents.read_document(500) == StoredDocuments(random_index.store).read_document(500)
        assert documents.read_column("group").values == ["red"]
        assert store.attachments[0].file.verified_pages.sum() * PAGE_SIZE < 64_000


def test_read_document_detects_corruption(random_index):
    random_index.close()
    [path] = random_index.path.glob("*.data")
    path.write_bytes(b"?" + path.read_bytes()[1:])
    with pytest.raises(BadIndexError, match="corrupt"):
        StoredDocuments(palmettopy.open_index(random_index.path).store).read_document(0)


def test_read_column_lists_fields_for_unknown_name(random_index):
    with pytest.raises(InputError, match=r"no metadata field 'year'\. Its fields are: 'group'"):
        StoredDocuments(random_index.store).read_column("year")


def test_document_writer_streams_long_document(tmp_path):
    block = Block(random.Random(0).randbytes(30_000).hex(" ").encode() + b" ")
    with document_writer.DocumentWriter(tmp_path / "data", FieldSelection(store_text=True)) as writer:
        tracemalloc.start()
        for _ in range(100):
            writer.add_block(block, np.empty(0, np.uint8), True)
        writer.add_block(Block(b"\n"), np.ones(1, np.uint8), False)
        _, peak_bytes = tracemalloc.get_traced_memory()
        tracemalloc.stop()
        assert writer.finish().entry["documents"] == 1
    assert peak_bytes < 1_500_000 < (tmp_path / "data").stat().st_size
