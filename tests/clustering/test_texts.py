"""Clustering analyzes texts as an index does, and keeps every input row."""

import random
from collections import Counter

import numpy as np
import pytest

import palmettopy
from palmettopy.clustering import LFDMM, cluster_texts, count_words, load_fit

SUBJECTS = ["river lake water stream valley", "game team player season coach"]
FUNCTION_WORDS = {
    "en": "the of and to in is that it's don't with for we",
    "de": "der die das und ist nicht mit ein auf für sich von",
}


@pytest.mark.parametrize("options", [{}, {"stem": "en", "stopwords": "en"}, {"tokenizer": "whitespace"}], ids=str)
def test_count_words_equals_index_tokenize(options, tmp_path):
    texts = [
        ["C++", "c#", "New York", "the"],
        "C++\tin\vnew\fyork",
        [],
        "",
        "Rivers rivers\xa0river, don’t _",
        ["a\tb"],
    ]
    index = palmettopy.build_index(texts, tmp_path / "idx", **options)
    counts, words = count_words(texts, **options)
    rows = [{word: count for word, count in zip(words, row, strict=True) if count} for row in counts.toarray()]
    assert rows == [Counter(tokens) for tokens in index.tokenize(texts)]
    assert {"c++", "c#", "new york"} <= set(words)


def test_token_lists_survive_save_and_predict(tmp_path):
    texts = [["c++", "templates", "New York"], ["c#", "linq", "San José"]] * 5
    cluster_texts(texts, clusters=2).save(tmp_path)
    assert [set(words) for words in palmettopy.read_topics(tmp_path / "topics.txt")] == [
        {"c++", "templates", "new york"},
        {"c#", "linq", "san josé"},
    ]
    assert load_fit(tmp_path).predict([["c#"], ["new york"], ["c"], []]).tolist() == [1, 0, -1, -1]


def test_tabs_separate_words():
    texts = [
        "river\tlake\twater",
        "lake\twater\tshore",
        "river\tshore\twater",
        "game\tteam\tcoach",
        "team\tcoach\tgoal",
    ]
    assert cluster_texts([*texts, "game\tgoal\tteam"], clusters=2).assignments.tolist() == [0, 0, 0, 1, 1, 1]


def test_cluster_texts_does_not_mutate_the_estimator():
    estimator = LFDMM(random_state=0)
    attributes = dict(vars(estimator))
    vectors = {"river": [1, 0], "game": [0, 1]}
    clustering = cluster_texts([["river"], ["game"]], estimator, clusters=2, settings={"beta": 0.5}, vectors=vectors)
    assert vars(estimator) == attributes
    assert (clustering.estimator.beta, clustering.estimator.n_clusters_) == (0.5, 2)


@pytest.mark.parametrize("keys", [("cherries", "games"), ("cherri", "game")])
def test_stems_are_shown_and_looked_up_as_words(keys):
    vectors = dict(zip(keys, np.eye(2), strict=True))
    clustering = cluster_texts(["cherries cherry cherries", "games"], "embedding", vectors=vectors, stem="en")
    assert sorted(clustering.topics) == [["cherries"], ["games"]]
    assert clustering.predict(["Cherry", "gaming"]).tolist() == clustering.assignments.tolist()


@pytest.mark.parametrize("language", FUNCTION_WORDS)
def test_stop_words_are_removed_by_default(language):
    rng = random.Random(0)
    function_words = FUNCTION_WORDS[language].split()
    texts = [" ".join(rng.sample(words.split(), 3) + rng.sample(function_words, 4)) for words in SUBJECTS * 50]
    assert [set(words) for words in cluster_texts(texts).topics] == [set(words.split()) for words in SUBJECTS]
    assert cluster_texts(texts).detected_language == language
    assert set(function_words).isdisjoint(cluster_texts(texts + ["[deleted]"] * 5000).predictor.vocabulary)
    assert set(function_words) <= set(cluster_texts(texts, stopwords="none").predictor.vocabulary)


def test_a_few_stop_words_select_no_list():
    assert cluster_texts(["the who", "take that", "a b c d e i j l m n s t y"]).predictor.analysis.stopwords == ()


@pytest.mark.slow
def test_default_method_finds_over_200_clusters():
    rng = random.Random(0)
    texts = [" ".join(f"s{label}w{word}" for word in rng.sample(range(12), 5)) for label in list(range(250)) * 12]
    assert 200 < len(cluster_texts(texts).topics) <= 250


@pytest.mark.slow
def test_commands_print_one_label_for_each_table_row(palmetto, tmp_path):
    rows = ["river lake water,a", ",", "game team coach,b", "text,label", "lake water shore,a", "team coach goal,b"]
    (tmp_path / "rows.csv").write_text("\n".join(["text,label", *rows, ""]))
    assert palmetto("cluster", "fit", "rows.csv", "-o", "out", "--clusters", "3", "--levels", "2").returncode == 0
    expected = ["0", "-1", "1", "2", "0", "1"]
    fitted = (tmp_path / "out" / "assignments.txt").read_text().split()
    assert fitted == expected
    assert len((tmp_path / "out" / "levels.csv").read_text().split()) == 1 + len(rows)
    assert palmetto("cluster", "predict", "out", "rows.csv").stdout.split() == fitted
