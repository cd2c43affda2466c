"""`Index.vocabulary`, against reference counts of the corpus."""

import csv
import io
import json
import pickle
from collections import Counter

import pytest

import palmettopy
from palmettopy.vocabulary import listing
from tests.counting import reference_impl
from tests.reference import CONFORMANCE


@pytest.fixture(scope="module")
def expected_rows():
    """(word, count, documents) for each word, by descending count and then by UTF-8 bytes."""
    texts = [reference_impl.tokenize(line) for line in (CONFORMANCE / "corpus.txt").read_text("utf-8").split("\n")]
    counts = Counter(word for text in texts for word in text)
    documents = Counter(word for text in texts for word in set(text))
    return [(word, counts[word], documents[word]) for word in sorted(counts, key=lambda w: (-counts[w], w.encode()))]


def list_rows(vocabulary):
    return list(zip(vocabulary, vocabulary.counts.tolist(), vocabulary.documents.tolist(), strict=True))


@pytest.mark.slow
def test_vocabulary_is_equal_across_stores(conformance_index, expected_rows, tmp_path):
    whoosh = palmettopy.build_index(
        CONFORMANCE / "corpus.txt", tmp_path / "i", tokenizer="palmetto", store="whoosh", jobs=1
    )
    for index in (conformance_index, whoosh, palmettopy.open_index(CONFORMANCE / "lucene" / "loose")):
        assert list_rows(index.vocabulary()) == expected_rows


def test_vocabulary_without_positions_counts_documents(expected_rows):
    vocabulary = palmettopy.open_index(CONFORMANCE / "lucene" / "no-positions").vocabulary()
    assert sorted(list_rows(vocabulary)) == sorted((word, documents, documents) for word, _, documents in expected_rows)
    assert "a word's count is its document frequency" in repr(vocabulary)


@pytest.mark.parametrize(
    ("limits", "is_kept"),
    [
        ({}, lambda count, documents: True),
        ({"min_count": 30, "max_count": 300}, lambda count, documents: 30 <= count <= 300),
        ({"min_documents": 40}, lambda count, documents: documents >= 40),
        ({"max_documents": 1}, lambda count, documents: documents <= 1),
        ({"min_documents": 0.01, "max_documents": 0.1}, lambda count, documents: 12 <= documents <= 119),
        ({"min_count": 10**9}, lambda count, documents: False),
    ],
)
@pytest.mark.parametrize("top", [None, 1, 333])
def test_vocabulary_applies_limits(conformance_index, expected_rows, limits, is_kept, top, monkeypatch):
    monkeypatch.setattr(listing, "_TERM_BATCH_SIZE", 100)
    assert (
        list_rows(conformance_index.vocabulary(top, **limits))
        == [row for row in expected_rows if is_kept(*row[1:])][:top]
    )


@pytest.mark.parametrize(
    ("limits", "message"),
    [
        ({"top": 0}, "1 or more"),
        ({"min_count": 0.5}, "whole number"),
        ({"max_documents": 1.5}, "a fraction from"),
        ({"min_documents": "5"}, "whole number"),
        ({"min_count": 5, "max_count": 4}, "is above"),
    ],
)
def test_vocabulary_rejects_invalid_limits(conformance_index, limits, message):
    with pytest.raises(palmettopy.InputError, match=message):
        conformance_index.vocabulary(**limits)


def test_vocabulary_is_a_sequence(conformance_index, expected_rows):
    vocabulary = pickle.loads(pickle.dumps(conformance_index.vocabulary(50)))
    assert list_rows(vocabulary[10:13]) == expected_rows[10:13]
    assert (vocabulary[-1], vocabulary.index(expected_rows[7][0])) == (expected_rows[49][0], 7)
    assert (expected_rows[49][0] in vocabulary, expected_rows[50][0] in vocabulary) == (True, False)
    assert vocabulary.to_pandas().loc["the"].tolist() == list(expected_rows[0][1:])
    assert "The first 20 of 50 words" in vocabulary._repr_html_()


def test_vocabulary_table_is_not_widened_by_one_long_word(tmp_path):
    words = ["x" * 5000, *(f"w{number}" for number in range(3000))]
    lines = palmettopy.build_index([words], tmp_path / "idx").vocabulary().text().splitlines()
    assert {len(line) for line in lines[:-1]} == {len("w1000  count  documents")}
    assert lines[-1].split() == [words[0], "1", "1"]


def test_index_contains_analyzed_words(tmp_path):
    index = palmettopy.build_index(["The rivers of New York"], tmp_path / "idx", stopwords="en", stem="en", jobs=1)
    assert all(word in index for word in ("river", "RIVERS", "new york"))
    assert not any(word in index for word in ("the", "york new", "lake", "", " ", 5, None, "\ud800"))


def test_vocabulary_terms_are_not_analyzed_again(tmp_path):
    """The stem of `increase` is `increas`, whose own stem is `increa`."""
    texts = [["increase", "new york"], ["increase"]]
    index = palmettopy.build_index(texts, tmp_path / "idx", stem="en", jobs=1)
    assert list(index.vocabulary()) == ["increas", "new york"]
    assert index.counts(index.vocabulary()).matrix.tolist() == [[2, 1], [1, 1]]
    assert "--stemmed" in index.matrix(list(index.vocabulary())).notes[-1]


@pytest.mark.slow
def test_vocabulary_command_prints_each_format(palmetto, conformance_index, expected_rows):
    def run_command(output_format):
        limits = "--top", 3, "--max-documents", "0.5", "--min-documents", 2
        return palmetto("vocabulary", conformance_index.path, *limits, "--format", output_format).stdout

    expected = [row for row in expected_rows if row[2] <= 1197 / 2][:3]
    assert [tuple(each.values()) for each in json.loads(run_command("json"))["words"]] == expected
    assert list(csv.reader(io.StringIO(run_command("csv"))))[1:] == [list(map(str, row)) for row in expected]
    assert run_command("words").split() == [word for word, _, _ in expected]
