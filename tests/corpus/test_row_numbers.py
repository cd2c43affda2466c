"""`documents_with` numbers documents as the input rows, which include empty texts."""

import random
import struct

import pytest

import palmettopy
from index_builder.indexer.inverter import _SectionBuffer
from palmettopy.compat import service_protocol

WORDS = ["river", "lake", "team"]


def generate_texts(seed, count=400):
    rng = random.Random(seed)
    texts = []
    while len(texts) < count:
        text = rng.choice(["", " ", "\u00a0\t", "...", "river", "river lake", "the team", "lake team"])
        texts += [text] * rng.choice([1, 1, 1, 2, 30])
    return texts


def find_rows(texts):
    return [[row for row, text in enumerate(texts) if word in text] for word in WORDS]


def list_documents(index, **options):
    return [numbers.tolist() for numbers in index.documents_with(WORDS, **options)]


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize(("store", "shard_size"), [("native", None), ("native", "200B"), ("whoosh", "900B")])
def test_documents_with_returns_input_rows(tmp_path, seed, store, shard_size):
    texts = generate_texts(seed)
    index = palmettopy.build_index(texts, tmp_path / "a.idx", store=store, shard_size=shard_size, jobs=1)
    assert list_documents(index) == find_rows(texts) == find_rows(index.tokenize(texts))
    assert list_documents(index, skip_empty=True) == find_rows([text for text in texts if text.strip()])
    assert list_documents(palmettopy.convert_index(index.path, tmp_path / "copy.idx")) == find_rows(texts)


def test_row_numbers_continue_across_blocks_and_sections(tmp_path, monkeypatch):
    monkeypatch.setattr("index_builder.corpus.records.BLOCK_BYTES", 16)
    monkeypatch.setattr(_SectionBuffer, "nbytes", 1 << 40)
    texts = [*generate_texts(0, 100), "river " * 40, [], ["team"], "", "lake"]
    index = palmettopy.build_index(texts, tmp_path / "a.idx", jobs=1)
    assert list_documents(index) == find_rows(texts)


def test_skipped_records_keep_their_rows(tmp_path):
    with pytest.warns(palmettopy.PalmettoWarning, match="Skipped 1 bad record"):
        index = palmettopy.build_index(["the river", 7, "the lake"], tmp_path / "a.idx", skip_bad=True)
    assert index.documents == 2
    assert list_documents(index) == [[0], [2], []]


def test_palmetto_route_keeps_java_numbering(tmp_path):
    index = palmettopy.build_index(["", "the lake", " ", "the river"], tmp_path / "a.idx")
    assert service_protocol.compute_reply(index, service_protocol.DF, ["river"], None) == struct.pack(">ii", 1, 1)


def test_list_and_iterator_give_one_index(tmp_path):
    rows = [["Short"], ["The river feeds the cold lake.", "It is deep."], None, ["The team won the game."]]
    first = palmettopy.build_index(rows, tmp_path / "list.idx")
    second = palmettopy.build_index(iter(rows), tmp_path / "iterator.idx")
    assert first.store.fingerprint == second.store.fingerprint
