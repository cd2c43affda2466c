"""Default options give the published formulas, or Java's scores where a user expects them."""

import math
import select
import socket

import numpy as np
import pytest

import palmettopy
from palmettopy import Measure, PalmettoWarning
from palmettopy.coherence.compat_modes import NATIVE_MODE
from palmettopy.compat.jar_io import emulate_jar
from palmettopy.palmetto import Palmetto

from ..reference import CONFORMANCE, SHARED, needs_shared
from .support import TEXTS, TOPIC

# river is in 3 of the 4 windows, lake in 2, and both in 2.
PUBLISHED_NPMI = math.log(0.5 / (0.75 * 0.5)) / -math.log(0.5)


@pytest.mark.parametrize(
    ("token_count", "expected"), [(0, 0), (99_999_999, 0), (10**8, 1), (550_000_000, 5), (10**9, 10), (10**11, 10)]
)
def test_min_count_scales_with_token_count(token_count, expected):
    assert (NATIVE_MODE.compute_min_count(token_count, None), NATIVE_MODE.compute_min_count(token_count, 110)) == (
        expected,
        expected * 110,
    )


def test_default_mode_gives_published_formula_on_small_corpus(small_index, tmp_path):
    converted = palmettopy.convert_index(small_index.path, tmp_path / "converted")
    for scores in (small_index.score([TOPIC]), converted.score([TOPIC]), palmettopy.score([TOPIC], texts=TEXTS)):
        assert (scores["npmi"][0], scores.compat) == (pytest.approx(PUBLISHED_NPMI), "palmettopy")
        assert "palmettopy's numbers" in repr(scores)


def test_min_count_uses_token_count_of_index(small_index, monkeypatch):
    monkeypatch.setattr("palmettopy.coherence.compat_modes._TOKENS_PER_MIN_COUNT", 6)
    measures = small_index.score([TOPIC], ["umass", "npmi", "c_r"]).measures
    assert (small_index.terms, [measure.min_count for measure in measures.values()]) == (18, [3, 30, 0])


def test_java_interfaces_use_java_min_count(small_index, tmp_path, capsys):
    assert small_index.coherence(TOPIC, "npmi", compat="0.1.5") == 0
    assert Palmetto(small_index.path).get_coherence(TOPIC, "npmi") == 0
    assert palmettopy.score([TOPIC], "npmi", texts=TEXTS, tokenizer="palmetto")["npmi"][0] == 0
    (tmp_path / "topic.txt").write_text("river lake")
    emulate_jar(small_index.path, "npmi", tmp_path / "topic.txt", None)
    assert "\t0.00000\t" in capsys.readouterr().out
    java = palmettopy.open_index(CONFORMANCE / "lucene" / "exact")
    for index in (java, palmettopy.convert_index(java.path, tmp_path / "converted")):
        scores = index.score([TOPIC], "npmi")
        assert (scores.compat, scores.measures["npmi"].min_count) == ("0.1.5", 100)
        assert index.score([TOPIC], "npmi", compat="palmettopy").measures["npmi"].min_count == 0


@needs_shared
def test_c_v_without_zero_rule_ranks_like_gensim(tmp_path):
    from scipy.stats import spearmanr

    texts = (SHARED / "short-texts" / "search-snippets.txt").read_text("utf-8").splitlines()
    index = palmettopy.build_index(texts, tmp_path / "idx", jobs=1)
    rng = np.random.default_rng(0)
    topics = [
        list(dict.fromkeys(" ".join(rng.choice(texts, 1 + number % 3)).split()))[:: 1 + number % 3][:8]
        for number in range(60)
    ]
    native_scores = index.score(topics, "c_v,zero_rule=false,name=c_v")["c_v"]
    gensim_scores = index.score(topics, "c_v", compat="gensim")["c_v"]
    assert spearmanr(native_scores, gensim_scores).statistic > 0.98


def test_stemmed_option_prevents_double_stemming(tmp_path):
    index = palmettopy.build_index(["prices increase", "prices increased", "it is being"], tmp_path / "idx", stem="en")
    with pytest.warns(PalmettoWarning, match="increas look stemmed.*--stemmed"):
        assert index.score([["price", "increas"]], "umass").unknown == [["increas"]]
    assert index.counts(["price", "increas"], stemmed=True).matrix.tolist() == [[2, 2], [2, 2]]
    assert index.coherence(["price", "increas"], "npmi", stemmed=True) == pytest.approx(1)


def test_options_accept_measure_keys_and_reject_unknown_names(small_index):
    measure = Measure(window=20)
    assert small_index.score([TOPIC], measure, min_count=1)[measure] == small_index.coherence(
        TOPIC, measure, min_count=1
    )
    with pytest.raises(TypeError, match=r"Unknown option 'top'\. Did you mean 'topn'"):
        small_index.score([TOPIC], top=5)


def test_texts_that_are_urls_are_not_fetched(small_index):
    from palmettopy.clustering import cluster_texts

    with socket.create_server(("127.0.0.1", 0)) as server:
        links = [f"http://127.0.0.1:{server.getsockname()[1]}/post"]
        for call in (lambda: palmettopy.score([TOPIC], texts=links), lambda: small_index.tokenize(links)):
            with pytest.raises(palmettopy.InputError, match=r"pass iter\(texts\)"):
                call()
        clustering = cluster_texts(["river lake water", "lake river shore", "game team coach"], clusters=2)
        assert [clustering.predict(texts).tolist() for texts in (links, ["coach"])] == [[-1], [1]]
        assert not select.select([server], [], [], 0)[0]


def test_cluster_texts_rejects_unsegmented_text():
    from palmettopy.clustering import cluster_texts

    with pytest.raises(palmettopy.InputError, match="--tokenizer icu"):
        cluster_texts(["这条河流从山上流进湖里", "我们的球队赢得了比赛"])
