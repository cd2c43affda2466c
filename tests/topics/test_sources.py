"""`as_topics` on Python data: lists, matrices and data frames."""

import io
import pickle
import subprocess
import sys

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from scipy import sparse

from index_builder.errors import InputError
from palmettopy.topics import as_topics
from tests.reference import DATA

from .support import Tensor

TOPICS = [["river", "lake", "water"], ["game", "team", "coach"]]
PAIRS = [list(zip(words, [0.3, 0.2, 0.1], strict=True)) for words in TOPICS]
VOCABULARY = ["coach", "game", "lake", "river", "team", "water"]
MATRIX = np.array([[0, 0, 2, 3, 0, 1], [1, 3, 0, 0, 2, 0]]) / 6

SOURCES = {
    "lists": TOPICS,
    "tuples": tuple(map(tuple, TOPICS)),
    "strings": ["river lake water", "game team coach"],
    "padded": [["river", "lake", "water", ""], ["game", " team ", "coach", None, float("nan"), pd.NA]],
    "array": np.array(TOPICS),
    "arrays": list(np.array(TOPICS)),
    "dict": dict(enumerate(TOPICS)),
    "numbered": list(enumerate(TOPICS)),
    "pairs": PAIRS,
    "unsorted pairs": [pairs[::-1] for pairs in PAIRS],
    "weight first": [[(np.float32(weight), word) for word, weight in pairs] for pairs in PAIRS],
    "logarithms": [[(word, np.log(weight)) for word, weight in pairs[::-1]] for pairs in PAIRS],
    "ranks": [list(enumerate(words, 1)) for words in TOPICS],
    "ranks from 0": [list(enumerate(words)) for words in TOPICS],
    "weights by word": list(map(dict, PAIRS)),
    "OCTIS": {"topics": TOPICS, "topic-word-matrix": MATRIX},
    "frame of rows": pd.DataFrame(TOPICS),
    "frame of columns": pd.DataFrame({"Waters": TOPICS[0], "Sport": TOPICS[1]}),
    "frame of numbered columns": pd.DataFrame({"Topic # 01": TOPICS[0], "Topic # 02": TOPICS[1]}),
    "frame of named rows": pd.DataFrame(TOPICS, index=["Topic 0", "Topic 1"], columns=["first", "second", "third"]),
    "frame of lists": pd.DataFrame({"Topic": [-1, 0, 1], "Representation": [["the", "of"], *TOPICS]}),
    "frame of words": pd.DataFrame(
        [(k, *pair) for k in (0, 1) for pair in PAIRS[k]], columns=["topic", "term", "beta"]
    ),
    "frame of weights": pd.DataFrame(MATRIX, columns=VOCABULARY),
    "frame of weights by word": pd.DataFrame(MATRIX.T, index=VOCABULARY),
    "series": pd.Series(TOPICS),
    "path": DATA / "topic-files" / "long.csv",
}


@pytest.mark.parametrize("kind", SOURCES)
def test_as_topics_reads_python_value(kind):
    topics = as_topics(SOURCES[kind])
    assert topics == TOPICS
    assert {type(word) for words in topics.typed for word in words} == {str}


@pytest.mark.parametrize("kind", SOURCES)
def test_as_topics_ignores_vocabulary_if_source_has_words(kind):
    assert as_topics(SOURCES[kind], vocabulary=VOCABULARY[::-1]) == TOPICS


def test_as_topics_reads_iterator_and_stream():
    assert as_topics(iter(words) for words in TOPICS) == TOPICS
    assert as_topics(io.StringIO("river lake water\ngame team coach")) == TOPICS


def test_as_topics_extends_octis_topics_from_matrix():
    output = {"topics": [words[:2] for words in TOPICS], "topic-word-matrix": MATRIX}
    assert as_topics(output, vocabulary=VOCABULARY, topn=3) == TOPICS
    assert as_topics(output, vocabulary=VOCABULARY[::-1], topn=1) == [["river"], ["game"]]


@pytest.mark.parametrize("names", [None, ["Topic 0", "Topic 1"], ["Waters", "Sport"]])
def test_as_topics_applies_vocabulary_to_numbered_frame_columns(names):
    for columns in (None, [f"x{n}" for n in range(6)]):
        assert as_topics(pd.DataFrame(MATRIX, names, columns), vocabulary=VOCABULARY) == TOPICS


def test_topics_compares_slices_and_pickles_like_list():
    topics = as_topics({"a": ["River", "lake"], "b": [], "c": ["game"]})
    assert topics == [["river", "lake"], [], ["game"]] == list(topics)
    assert topics != TOPICS
    assert (topics[1:].ids, topics[-1]) == (["b", "c"], ["game"])
    copy = pickle.loads(pickle.dumps(topics))
    assert (copy, copy.ids, copy.typed) == (topics, topics.ids, topics.typed)
    assert as_topics(topics, topn=1).typed == [["River"], [], ["game"]]


def test_as_topics_keeps_short_and_empty_topics():
    assert as_topics([["a"], [], ["b", "c"]]) == [["a"], [], ["b", "c"]]
    assert as_topics([["a", "b"], ["topic 1", "c, d"]]) == [["a", "b"], ["topic 1", "c, d"]]
    assert as_topics([]) == []
    assert as_topics(PAIRS[0]) == TOPICS[:1]


@pytest.mark.parametrize(
    "matrix",
    [
        MATRIX,
        MATRIX.tolist(),
        list(MATRIX),
        sparse.csr_matrix(MATRIX),
        sparse.coo_array(MATRIX),
        Tensor(MATRIX),
        list(map(Tensor, MATRIX)),
    ],
)
def test_as_topics_ranks_matrix_with_any_vocabulary_type(matrix):
    by_column = dict(enumerate(VOCABULARY))
    for vocabulary in (VOCABULARY, np.array(VOCABULARY), by_column, {word: n for n, word in by_column.items()}):
        assert as_topics(matrix, vocabulary=vocabulary) == TOPICS
    assert as_topics(matrix, vocabulary=VOCABULARY, topn=1) == [["river"], ["game"]]


@pytest.mark.parametrize(
    ("source", "options", "message"),
    [
        (["river", "lake"], {}, "flat list"),
        (["fresh water", "salt lake", "river"], {}, "flat list"),
        ([{"river", "lake"}], {}, "topic 0: a set has no order"),
        ([["a", "b"], ["c", 3, "d"]], {}, "topic 1: expected only words"),
        (7, {}, "unknown type int"),
        (MATRIX, {}, "Pass vocabulary="),
        (Tensor(MATRIX), {}, "Pass vocabulary="),
        (pd.DataFrame(MATRIX, ["Waters", "Sport"]), {}, "Pass vocabulary="),
        (pd.DataFrame(MATRIX.T, VOCABULARY, ["Waters", "Sport"]), {}, "either could be the words"),
        (MATRIX.T, {"vocabulary": VOCABULARY}, "Transpose"),
        (MATRIX * np.nan, {"vocabulary": VOCABULARY}, "NaN"),
        (MATRIX, {"vocabulary": {"a": 1}}, "must number its words"),
        (TOPICS, {"topn": 0}, "of 1 or more"),
    ],
)
def test_as_topics_error_names_cause(source, options, message):
    with pytest.raises(InputError, match=message):
        as_topics(source, **options)


def test_as_topics_does_not_import_numpy_for_word_lists():
    script = "import sys, palmettopy.topics as t; t.as_topics([['a', 'b']]); sys.exit('numpy' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", script]).returncode == 0


FRAME_CLASSES = [pd.DataFrame, pl.DataFrame, pl.LazyFrame, pa.table]
SERIES_CLASSES = [pd.Series, pl.Series, lambda values: pa.chunked_array([values])]


@pytest.mark.parametrize("frame_class", FRAME_CLASSES)
@pytest.mark.parametrize(
    "columns",
    [
        {"Topic 1": TOPICS[0], "Topic 2": TOPICS[1]},
        {"Topic": [-1, 0, 1], "Representation": [["the", "of"], *TOPICS]},
        {"topic": [0, 0, 0, 1, 1, 1], "term": [*TOPICS[0][::-1], *TOPICS[1][::-1]], "beta": [0.1, 0.2, 0.3] * 2},
        dict(zip(VOCABULARY, MATRIX.T, strict=True)),
        {f"column_{number}": weights for number, weights in enumerate(MATRIX.T)},
        {"word": VOCABULARY, "Topic 0": MATRIX[0], "Topic 1": MATRIX[1]},
    ],
)
def test_as_topics_reads_frame_of_any_library(frame_class, columns):
    assert as_topics(frame_class(columns), vocabulary=VOCABULARY, topn=3) == TOPICS


@pytest.mark.parametrize("series_class", SERIES_CLASSES)
def test_as_topics_reads_series_of_any_library(series_class):
    assert as_topics(series_class(TOPICS)) == TOPICS
    assert as_topics(MATRIX, vocabulary=series_class(VOCABULARY)) == TOPICS


@pytest.mark.parametrize("frame_class", FRAME_CLASSES)
def test_as_topics_rejects_frame_as_vocabulary(frame_class):
    with pytest.raises(InputError, match="Pass its column of words"):
        as_topics(MATRIX[:, :1], vocabulary=frame_class({"word": ["river"]}))
