"""The Whoosh store returns the same data as the native store."""

import json
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import palmettopy
from index_builder.indexer.merge import merge_stores
from index_builder.stores import open_store
from index_builder.stores.protocol import PackedTerms
from index_builder.stores.whoosh import segment, writer

from ...reference import CONFORMANCE, assert_java_scores
from .support import build_test_index, generate_texts, read_segments


@pytest.fixture(scope="module")
def index(tmp_path_factory):
    path = tmp_path_factory.mktemp("whoosh") / "corpus.idx"
    return build_test_index(path, CONFORMANCE / "corpus.txt", tokenizer="palmetto", shard_size=250_000)


def test_scores_match_java(index):
    assert index.info()["store"] == "whoosh"
    assert len(index.store.segments) > 1
    assert_java_scores(index, CONFORMANCE / "scores.tsv")
    index.verify()
    assert set(index.store.list_files()) == set(index.path.iterdir())


def test_convert_gives_native_index(index, conformance_index, tmp_path):
    copy = open_store(merge_stores([index.store], tmp_path / "copy"))
    expected = open_store(merge_stores([conformance_index.store], tmp_path / "expected"))
    assert read_segments(copy) == read_segments(expected)


@pytest.mark.slow
@pytest.mark.parametrize(("seed", "capacity"), [(0, 7), (1, 300), (2, 1 << 19)])
def test_postings_match_native_store_at_any_capacity(tmp_path, monkeypatch, seed, capacity):
    monkeypatch.setattr(writer, "_BATCH_SIZE", capacity)
    monkeypatch.setattr(segment, "_TERM_BATCH_SIZE", 100)
    texts = generate_texts(seed)
    whoosh, native = (
        build_test_index(tmp_path / kind, texts, store=kind, shard_size=30_000).store for kind in ("whoosh", "native")
    )
    for with_positions in True, False:
        assert read_segments(whoosh, with_positions, max(capacity, 200)) == read_segments(native, with_positions)
    assert np.array_equal(whoosh.histogram, native.histogram)
    whoosh.verify()


def test_posting_counts_cover_absent_repeated_and_no_terms(tmp_path):
    (only_segment,) = build_test_index(tmp_path / "index", ["b b d", "b"]).store.segments
    terms = PackedTerms.from_terms([b"d", b"", b"a", b"b", b"bb", b"e", b"b"])
    assert only_segment.open_cursor(terms, True).posting_counts.tolist() == [1, 0, 0, 3, 0, 0, 3]
    assert only_segment.open_cursor(terms, False).posting_counts.tolist() == [1, 0, 0, 2, 0, 0, 2]
    assert only_segment.open_cursor(PackedTerms.from_terms([]), True).posting_counts.tolist() == []


def test_store_is_thread_safe_on_first_use(index, conformance_index):
    topics = list(palmettopy.read_topics(CONFORMANCE / "topics.txt"))[:8]
    reopened = palmettopy.open_index(index.path)
    with ThreadPoolExecutor(8) as pool:
        scores = list(pool.map(lambda _: reopened.score(topics, "c_p")["c_p"], range(16)))
    np.testing.assert_array_equal(scores, [conformance_index.score(topics, "c_p")["c_p"]] * 16)


@pytest.mark.slow
def test_commands_print_no_whoosh_syntax_warnings(palmetto, tmp_path):
    (tmp_path / "corpus.txt").write_text("\n".join(generate_texts(0)), "utf-8")
    (tmp_path / "topics.txt").write_text("river lake w1\n")
    assert palmetto("index", "corpus.txt", "-o", "w", "--store", "whoosh").returncode == 0
    assert palmetto("verify", "w").returncode == palmetto("convert", "w", "-o", "n").returncode == 0
    scores = [json.loads(palmetto("score", name, "topics.txt", "--format", "json").stdout)["mean"] for name in "wn"]
    assert scores[0] == scores[1]

    code = f"import sys, numpy; sys.pycache_prefix = {str(tmp_path / 'cold')!r}; import {writer.__name__}"
    assert subprocess.run([sys.executable, "-Wdefault", "-c", code], capture_output=True, check=True).stderr == b""
