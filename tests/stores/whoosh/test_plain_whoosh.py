"""Whoosh reads the same data from our index as from one that it wrote itself."""

import shutil
from pathlib import Path

import pytest
from whoosh.fields import TEXT, Schema
from whoosh.index import create_in, open_dir
from whoosh.qparser import QueryParser

import palmettopy
from index_builder.errors import BadIndexError
from index_builder.stores.whoosh import term_dictionary, writer

from ...reference import DATA
from .support import build_test_index, generate_texts, read_segments

# The last documents exceed each integer width of pickle, and Whoosh's maximum length.
TEXTS = [*generate_texts(3), "far " + "river " * 107_000 + "far", "far " * 49, "far " * 50]


def search(path, query):
    index = open_dir(str(path))
    with index.searcher() as searcher:
        hits = searcher.search(QueryParser("text", index.schema).parse(query), limit=None)
        return {hit.docnum: hit.score for hit in hits if hit.fields() == {}}


def read_with_whoosh(path):
    with open_dir(str(path)).reader() as reader:
        terms = {}
        for term in reader.lexicon("text"):
            info = reader.term_info("text", term)
            matcher = reader.postings("text", term)
            postings = []
            while matcher.is_active():
                postings.append((matcher.id(), matcher.weight(), matcher.value_as("positions")))
                matcher.next()
            totals = info.weight(), info.doc_frequency(), info.max_weight(), info.min_length(), info.max_length()
            terms[term] = totals, info.min_id(), info.max_id(), postings
        lengths = [reader.doc_field_length(document, "text") for document in reader.all_doc_ids()]
        return terms, lengths, reader.field_length("text")


@pytest.fixture(scope="module")
def index_paths(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(writer, "_BATCH_SIZE", 500)
        patch.setattr(term_dictionary, "_ENTRY_BATCH_SIZE", 40)
        palmetto_index = build_test_index(tmp_path_factory.mktemp("ours"), TEXTS, shard_size=30_000)
    assert len(palmetto_index.store.segments) > 1
    reference_path = tmp_path_factory.mktemp("theirs")
    with create_in(
        str(reference_path), Schema(text=TEXT(analyzer=palmetto_index.analysis.analyzer))
    ).writer() as whoosh_writer:
        for text in TEXTS:
            whoosh_writer.add_document(text=text)
    return palmetto_index.path, reference_path


@pytest.mark.slow
def test_whoosh_reads_same_terms_postings_and_statistics(index_paths):
    assert read_with_whoosh(index_paths[0]) == read_with_whoosh(index_paths[1])


@pytest.mark.parametrize(
    "query", ["RIVER", "Água", "湖 OR far", "lake w7", '"lake w0"', '"w1 w2"~3', "w1*", "[w10 TO w12]", "w3 NOT lake"]
)
def test_whoosh_gives_same_bm25_scores(index_paths, query):
    expected = search(index_paths[1], query)
    assert expected
    assert search(index_paths[0], query) == pytest.approx(expected)


def test_whoosh_top_hits_are_correct_with_block_skipping(index_paths):
    with open_dir(str(index_paths[0])).searcher() as searcher:
        top = [hit.score for hit in searcher.find("text", "lake", limit=5)]
    assert top == pytest.approx(sorted(search(index_paths[1], "lake").values(), reverse=True)[:5])


def test_store_keeps_document_numbers_and_exact_lengths(index_paths):
    index = palmettopy.open_index(index_paths[0])
    assert sorted(search(index_paths[0], "w5")) == index.documents_with("w5")[0].tolist()
    lengths = [length for segment in index.store.segments for length in segment.lengths.tolist()]
    assert lengths == [len(text.strip(".").split()) for text in TEXTS]


def test_whoosh_queries_use_recorded_analyzer(tmp_path):
    build_test_index(tmp_path, ["A lake.", "Rivers of the north", "north rivers"], stopwords="en", stem="en")
    assert list(search(tmp_path, '"RIVER in the North"')) == [1]


def test_store_supports_segment_without_terms(tmp_path):
    index = build_test_index(tmp_path, ["..."] * 300 + ["river"], shard_size=500)
    assert read_segments(index.store)[0][1] == {}
    index.verify()
    assert list(search(tmp_path, "river")) == list(search(tmp_path, "riv*")) == [300]


def add_document(path, **options):
    whoosh_writer = open_dir(str(path)).writer()
    whoosh_writer.add_document(text="added river")
    whoosh_writer.commit(**options)


CHANGES = {
    "add": lambda path: add_document(path, merge=False),
    "add and merge": lambda path: add_document(path, optimize=True),
    "delete": lambda path: open_dir(str(path)).delete_by_term("text", "lake"),
    "start again": lambda path: create_in(str(path), Schema(text=TEXT)).writer().commit(),
}


@pytest.mark.parametrize("change", CHANGES)
def test_store_rejects_whoosh_commit_until_rebuilt(tmp_path, change):
    opened = build_test_index(tmp_path, ["river lake", "river"])
    CHANGES[change](tmp_path)
    for operation in opened.store.verify, lambda: palmettopy.open_index(tmp_path):
        with pytest.raises(BadIndexError, match=r"changed with Whoosh.*--overwrite"):
            operation()
    assert build_test_index(tmp_path, ["sea", "sea", "river"], overwrite=True).documents == 3
    assert list(search(tmp_path, "river")) == [2]


def test_store_detects_whoosh_commit_beside_old_files(tmp_path):
    build_test_index(tmp_path / "index", ["river lake", "river"])
    shutil.copytree(tmp_path / "index", tmp_path / "changed")
    add_document(tmp_path / "changed", optimize=True)
    assert sorted(search(tmp_path / "changed", "river")) == [0, 1, 2]
    shutil.copytree(tmp_path / "changed", tmp_path / "index", dirs_exist_ok=True)
    with pytest.raises(BadIndexError, match="changed with Whoosh"):
        palmettopy.open_index(tmp_path / "index")


def test_overwrite_uses_new_file_names_and_survives_interruption(tmp_path, monkeypatch):
    old = set(build_test_index(tmp_path, ["old river"]).store.list_files())
    replace = Path.replace

    def replace_unless_manifest(source, target):
        if Path(target) == tmp_path / "manifest.json":
            raise KeyboardInterrupt
        return replace(source, target)

    with monkeypatch.context() as patch:
        patch.setattr(Path, "replace", replace_unless_manifest)
        with pytest.raises(KeyboardInterrupt):
            build_test_index(tmp_path, ["interrupted", "river"], overwrite=True)
    old_index = palmettopy.open_index(tmp_path)
    old_index.verify()
    assert old_index.documents == 1

    new = set(build_test_index(tmp_path, ["new", "new", "river"], overwrite=True).store.list_files())
    assert {path.name for path in old & new} == {path.name for path in old if path.exists()} == {"manifest.json"}
    assert list(search(tmp_path, "river")) == [2]


@pytest.mark.parametrize(
    ("query", "documents"),
    [
        ("Rivers", [0, 3]),
        ("LAKE", [0, 2, 3]),
        ("café", [2]),
        ("the", []),
        ('"lakes river"', [0]),
        ("rivers NOT lake", []),
    ],
)
def test_whoosh_still_searches_format_1(query, documents):
    """The index pickles the paths and attributes of the analysis classes, so they must stay where they are."""
    assert sorted(search(DATA / "format-1" / "whoosh", query)) == documents
