"""Saved fits of every format must load completely and predict what the release that wrote them predicted."""

import json
from pathlib import Path

import numpy as np
import pytest

from palmettopy.clustering import cluster_texts, load_fit

FIT_DIRECTORY = Path(__file__).parents[1] / "data" / "fit-1"
NEW_TEXTS = ["A coach for the teams", "sugar, cherry", "", "The river and its water", "xqzt", "don't", "Games"]
EXPECTED_LABELS = {
    "words": [1, 2, -1, 0, -1, -1, 1],
    "word-vectors": [1, 2, -1, 0, -1, -1, 1],
    "encoder": [0, 2, -1, 1, 3, 3, 3],
    "lda": [0, 1, -1, 0, -1, -1, 0],
    "token-lists": [1, 2, -1, 0, -1, -1, 1],
}


class KeywordEncoder:
    def encode(self, texts):
        return [[1 + text.count(word) for word in ("water", "team", "sugar")] for text in texts]


@pytest.mark.parametrize("name", EXPECTED_LABELS)
def test_format_1_predicts_the_recorded_labels(name):
    encoder = KeywordEncoder() if name == "encoder" else None
    labels = load_fit(FIT_DIRECTORY / f"{name}.npz").predict(NEW_TEXTS, encoder=encoder)
    assert labels.tolist() == EXPECTED_LABELS[name]


@pytest.mark.parametrize("name", EXPECTED_LABELS)
def test_format_1_round_trips_every_member(name, tmp_path):
    load_fit(FIT_DIRECTORY / f"{name}.npz").write(tmp_path / "fit.npz")
    with np.load(FIT_DIRECTORY / f"{name}.npz") as original, np.load(tmp_path / "fit.npz") as rewritten:
        assert set(rewritten) == set(original)
        assert json.loads(rewritten["header"].tobytes()) == json.loads(original["header"].tobytes())
        for member in set(original) - {"header"}:
            np.testing.assert_array_equal(rewritten[member], original[member], strict=True)


def test_format_1_keeps_its_stop_words_and_multiword_tokens():
    stopwords = load_fit(FIT_DIRECTORY / "words.npz").analysis.stopwords
    assert len(stopwords) == 127
    assert "don't" not in stopwords
    assert load_fit(FIT_DIRECTORY / "token-lists.npz").predict([["new york"], ["coach"]]).tolist() == [0, 1]


@pytest.mark.parametrize(
    ("version", "expected"), [(1, [0, 0, 1, 0, 2, -1, 0, -1]), (2, [0, -1, 1, 0, 2, 2, -1, -1])], ids=str
)
def test_each_format_analyzes_token_lists_and_tabs_as_its_fit_did(version, expected):
    predictor = load_fit(FIT_DIRECTORY.with_name(f"fit-{version}") / "symbols.npz")
    texts = [["c++"], ["c"], ["f#"], ["new york"], "river\tlake", "river", "c++", []]
    assert predictor.predict(texts).tolist() == expected


def test_save_writes_format_2(tmp_path):
    cluster_texts(["river lake", "game team"]).save(tmp_path)
    assert load_fit(tmp_path).format_version == 2
