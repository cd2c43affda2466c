"""Files of words, whose order gives the rows of a matrix."""

import json

import numpy as np
import pandas as pd
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

import palmettopy
from index_builder.errors import InputError
from palmettopy.io.word_lists import read_words

from .writers import WRITERS, quick_settings

WORDS = ["river", "word", "1,000", "new york", "nan"]
EDGE_CASE_WORDS = st.sampled_from(
    [*WORDS, "0", "1999", "Total", "#metoo", "@a", "-", ":", "said,", "apollo 11", "\xa0"]
)


@pytest.mark.parametrize("writer", WRITERS)
@quick_settings
@given(words=st.lists(EDGE_CASE_WORDS, min_size=2, max_size=6), rng=st.randoms())
def test_shuffled_table_round_trip(tmp_path, writer, words, rng):
    ids = rng.sample(range(len(words)), len(words))
    columns = {"Term": [words[index] for index in ids], "id": ids, "count": [7] * len(ids)}
    (tmp_path / "words").write_bytes(WRITERS[writer](columns))
    assert read_words(tmp_path / "words")[0] == words


@quick_settings
@given(st.lists(EDGE_CASE_WORDS | st.just(""), max_size=5), st.sampled_from(["\n", "\r\n"]))
def test_lines_round_trip(tmp_path, inner_words, line_end):
    words = ["river", *inner_words, *["lake"] * 4]
    (tmp_path / "words").write_bytes((line_end.join(words) + line_end * 2).encode())
    assert read_words(tmp_path / "words")[0] == words


FILES = {
    "counts": "river 9\nword 8\n1,000 7\nnew york 7\nnan 1\n",
    "counts down to 0": "river 4\nword 3\n1,000 2\nnew york 1\nnan 0\n",
    "two counts": "river 9 1\nword 8 1\n1,000 7 1\nnew york 7 1\nnan 1 1\n",
    "ids last": "nan 4\nriver 0\n1,000 2\nword 1\nnew york 3\n",
    "tsv": "river\t9\nword\t8\n1,000\t7\nnew york\t7\nnan\t1\n",
    "spaced csv": 'word, count\nriver, 9\nword, 8\n"1,000", 7\nnew york, 7\nnan, 1\n',
    "gensim": "1197\n2\t1,000\t7\n4\tnan\t1\n3\tnew york\t7\n0\triver\t9\n1\tword\t8\n",
    "clusters": 'word,cluster\nriver,2\nword,0\n"1,000",1\nnew york,4\nnan,3\n',
    "row numbers and ids": ',word,id\n0,nan,5\n1,river,1\n2,"1,000",3\n3,word,2\n4,new york,4\n',
    "quotes": "".join(f'"{word}"\n' for word in WORDS),
    "json list": json.dumps(WORDS, indent=1),
    "json by word": json.dumps({word: WORDS.index(word) for word in sorted(WORDS)}),
    "json by id": json.dumps(dict(enumerate(WORDS))),
}


@pytest.mark.parametrize("name", FILES)
def test_layouts_give_same_words(write_file, name):
    assert read_words(write_file(FILES[name], "words"))[0] == WORDS


@pytest.mark.parametrize("title", ["", "\n", 'My words\n""\n', "# Saved today\n# by me\n", "sep=,\n", "```csv\n"])
def test_single_column_below_title(write_file, title):
    assert read_words(write_file(title + 'word\nriver\nword\n"1,000"\nnew york\nnan\n'))[0] == WORDS


@pytest.mark.parametrize("name", ["word", None])
@pytest.mark.parametrize("suffix", ["csv", "xlsx"])
def test_single_column_from_pandas(tmp_path, name, suffix):
    series = pd.Series(["river", None, "lake"], name=name)
    (series.to_csv if suffix == "csv" else series.to_excel)(tmp_path / f"words.{suffix}", index=False)
    assert read_words(tmp_path / f"words.{suffix}")[0] == ["river", "", "lake"]


def test_phrase_above_column_name_is_word(write_file):
    assert read_words(write_file("new york\nfeatures\nriver\n"))[0] == ["new york", "features", "river"]


def test_stray_quote_absorbs_no_word(write_file):
    assert read_words(write_file('river\n"said\nlake\n"\nsea\n'))[0] == ["river", '"said', "lake", '"', "sea"]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("\n", "no words"),
        ("1 lake\n0 river\n", "starts with a number or a bullet"),
        ("- river\n- lake\n", "starts with a number or a bullet"),
        ("river lake water stream\ngame team coach season\n", "like topics"),
        ("river,noun\nflow,verb\nwet,adjective\n", "the name word"),
        ('{"river": 9, "lake": 5}', "number the words"),
        ('// saved today\n["river", "lake"]', "line 1 is not valid JSON"),
        ("word\nriver\nlake\n", "may be a header, a title or a word"),
        ("0\nriver\nlake\n", "may be a header, a title or a word"),
        ("My vocabulary\n\nriver\nlake\n", "may be a header, a title or a word"),
        (",word,count\n1,lake,9\n2,game,5\n0,river,3\n", "row numbers from before a sort"),
        ("id,word,other id\n1,lake,0\n0,river,1\n", "number the words differently"),
    ],
)
def test_read_words_reports_invalid_file(write_file, text, message):
    with pytest.raises(InputError, match=f"words: .*{message}"):
        read_words(write_file(text, "words"))


@pytest.mark.parametrize("output_format", ["table", "words", "csv", "json"])
@pytest.mark.slow
def test_vocabulary_output_round_trip(palmetto, write_file, tmp_path, output_format):
    tokens = ["@a", "'@a", "=b", "-1", "said,", '"', "word", "1999", ";"]
    index = palmettopy.build_index([["@a", *tokens]], tmp_path / "index", tokenizer="whitespace")
    path = write_file(palmetto("vocabulary", index.path, "--format", output_format).stdout, "words")
    assert sorted(index.vocabulary()) == sorted(tokens)
    assert index.matrix(path).words == list(index.vocabulary())


@pytest.mark.slow
def test_matrix_keeps_row_of_blank_line(palmetto, conformance_index, tmp_path):
    palmetto("matrix", conformance_index.path, "-", "-o", "m.npy", input="river\n\nlake\n")
    matrix = np.load(tmp_path / "m.npy")
    assert matrix.shape == (3, 3)
    assert matrix[0, 2] == conformance_index.coherence("river lake", "npmi")
    assert read_words(tmp_path / "m.words.txt")[0] == ["river", "", "lake"]


def test_matrix_takes_word_column_of_frame(conformance_index):
    vocabulary = conformance_index.vocabulary(5)
    for frame in (vocabulary.to_pandas(), pl.DataFrame({"word": list(vocabulary)})):
        assert conformance_index.matrix(frame).words == list(vocabulary)
    with pytest.raises(InputError, match="named 'word'"):
        conformance_index.matrix(pd.DataFrame({"name": WORDS}))
