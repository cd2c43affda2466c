"""Inputs that resemble another format. Each is read correctly or rejected."""

import json

import pandas as pd
import pytest

import palmettopy
from index_builder.corpus import Corpus
from index_builder.errors import InputError
from palmettopy.clustering import cluster_texts
from palmettopy.topics import as_topics

from .support import read_texts

BY_ID = {2: "game", 0: "river", 1: "lake"}


@pytest.mark.parametrize("words", [pd.Series(BY_ID), BY_ID.values(), {w: n for n, w in BY_ID.items()}.keys()])
def test_as_topics_rejects_vocabulary_with_permuted_ids(words):
    with pytest.raises(InputError, match="not in the order of their ids"):
        as_topics([[0.7, 0.2, 0.1]], vocabulary=words)


@pytest.mark.parametrize("form", ["list", "jsonl", "parquet"])
def test_build_index_reads_short_sentences_as_text(form, tmp_path):
    texts = ["Excel macro", "How do I copy a cell?", "Why does my macro stop here?", "Regex?"] * 20
    corpus = [[text] for text in texts]
    if form == "jsonl":
        (corpus := tmp_path / "c.jsonl").write_text("".join(json.dumps({"text": [text]}) + "\n" for text in texts))
    elif form == "parquet":
        pd.DataFrame({"text": corpus}).to_parquet(corpus := tmp_path / "c.parquet")
    read, expected = (palmettopy.build_index(each, tmp_path / f"{n}.idx") for n, each in enumerate([corpus, texts]))
    assert list(read.vocabulary()) == list(expected.vocabulary())


@pytest.mark.parametrize(
    ("line", "hint"),
    [("river,lake,water", "Put spaces there"), ("@user_0001 长江是中国最长的河流 http://t.cn/A6xYz001 [doge]", "icu")],
)
def test_build_index_rejects_lines_that_become_single_tokens(line, hint, tmp_path):
    for attempt in (lambda texts: palmettopy.build_index(texts, tmp_path / "idx"), cluster_texts):
        with pytest.raises(InputError, match=hint):
            attempt([line] * 40)


def test_score_rejects_topic_file_as_corpus(palmetto, tmp_path):
    (tmp_path / "a.txt").write_text("river lake water stream valley\n" * 20 + "game team\n")
    (tmp_path / "b.txt").write_text("river lake water\n")
    assert "a.txt looks like a file of topics" in palmetto("score", "a.txt", "b.txt").stderr


@pytest.mark.parametrize("form", [list, iter, pd.Series])
def test_build_index_keeps_phrases_despite_one_long_list(form, tmp_path):
    texts = [["latent dirichlet allocation", "natural language processing"], *[["topic model", "svm"]] * 40]
    assert "model" not in palmettopy.build_index(form(texts), tmp_path / "idx")


def test_build_index_detects_chinese_with_ascii_commas(tmp_path):
    texts = ["今天天气很好,我们去公园玩,大家都很开心,然后回家吃饭。"] * 40
    assert "公园" in palmettopy.build_index(texts, tmp_path / "idx", tokenizer="icu")
    with pytest.raises(InputError, match="--tokenizer icu"):
        palmettopy.build_index(texts, tmp_path / "other")


@pytest.mark.parametrize(("header", "texts"), [("2,1", ["a b", "f g"]), ("1,2", ["c d", "h i"])])
def test_field_matches_numeric_column_name(header, texts, tmp_path):
    (path := tmp_path / "c.csv").write_text(f"{header}\na b,c d\nf g,h i\n")
    assert read_texts(Corpus(path, field="2")) == texts
