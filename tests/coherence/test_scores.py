"""What `score` promises beyond the numbers themselves."""

import math
import multiprocessing
import operator
import random
import warnings
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor

import numpy as np
import pytest

import palmettopy
from palmettopy import Measure, PalmettoWarning
from palmettopy.coherence.named_measures import NAMED_MEASURES

from ..reference import CONFORMANCE

TOPICS = palmettopy.read_topics(CONFORMANCE / "topics.txt")
TOPIC = ["river", "lake", "water"]


@pytest.mark.slow
def test_score_is_bit_identical_in_any_batch(conformance_index):
    rng = random.Random(0)
    words = sorted({word for topic in TOPICS for word in topic})
    topics = [rng.sample(words, rng.choice([2, 3, 10, 10, 13])) for _ in range(60)]
    measures = [*NAMED_MEASURES, "c_v,similarity=dice,gamma=3", "npmi,segmentation=one_all,aggregation=quadratic"]
    batch_scores = conformance_index.score(topics, measures)
    for name in measures:
        assert batch_scores[name].tolist() == [conformance_index.coherence(topic, name) for topic in topics], name


@pytest.mark.slow
def test_threads_share_one_index(conformance_index):
    index = palmettopy.open_index(conformance_index.path)
    with ThreadPoolExecutor(8) as pool:
        results = list(pool.map(index.score, [TOPICS] * 24))
    assert all(scores == conformance_index.score(TOPICS) for scores in results)


@pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning")
@pytest.mark.parametrize("start", ["spawn", "fork"])
@pytest.mark.slow
def test_index_scores_in_worker_process(start, conformance_index):
    expected = conformance_index.score(TOPICS)
    with ProcessPoolExecutor(1, multiprocessing.get_context(start)) as pool:
        assert pool.submit(operator.methodcaller("score", TOPICS), conformance_index).result(120) == expected


def test_names_ignore_case_and_have_aliases(conformance_index):
    scores = conformance_index.score([TOPIC], ["CV", "U_Mass", "c_npmi"])
    assert list(scores) == ["c_v", "umass", "npmi"]
    assert scores["C_V"] is scores["c_v"]
    assert list(conformance_index.score([TOPIC])) == ["c_v", "c_p", "c_a", "uci", "npmi", "umass", "c_r"]


def test_release_changes_only_c_v_and_c_a(conformance_index):
    new, old = (conformance_index.score(TOPICS, NAMED_MEASURES, compat=release) for release in ("0.1.5", "0.1.0"))
    assert [name for name in new if new[name].tolist() != old[name].tolist()] == ["c_v", "c_a"]
    for release, equivalent in {"0.1.1": "0.1.0", "0.1.2": "0.1.3", "0.1.4": "0.1.5"}.items():
        one, other = (conformance_index.score(TOPICS, "c_v", compat=each)["c_v"] for each in (release, equivalent))
        assert one.tolist() == other.tolist()


def test_scores_include_provenance(conformance_index):
    scores = conformance_index.score([[*TOPIC, "<b>"]], "c_v", compat="0.1.0", min_count=3)
    for output in (scores.text(details=True), scores._repr_html_()):
        assert all(fact in output for fact in (str(conformance_index.path), "0.1.0", "gamma=2", "min_count=3"))
    assert "<b>" not in scores._repr_html_()
    assert Measure.parse(str(scores.measures["c_v"])) == scores.measures["c_v"]
    assert scores.to_pandas().loc["0", "c_v"] == scores["c_v"][0]
    assert scores.to_pandas().loc["0", ["compat", "c_v_min_count"]].tolist() == ["0.1.0", 3]


def test_min_count_is_absolute_and_its_pairs_are_counted(conformance_index):
    count = int(conformance_index.counts(TOPIC[:2], "sliding", 10).matrix[0, 1])
    kept, cut = (conformance_index.score([TOPIC[:2]], "npmi", min_count=limit) for limit in (count, count + 1))
    assert (kept.below_minimum["npmi"].tolist(), cut.below_minimum["npmi"].tolist()) == ([0], [1])
    assert kept["npmi"][0] > 0 > cut["npmi"][0]


def test_short_topics_are_nan_and_left_out_of_the_mean(conformance_index):
    with pytest.warns(PalmettoWarning, match="fewer than two words scores NaN: 2 of 3"):
        scores = conformance_index.score([["river"], TOPIC, []], "c_v")
    assert np.isnan(scores["c_v"]).tolist() == [True, False, True]
    assert (scores.mean, scores.undefined) == ({"c_v": scores["c_v"][1]}, {"c_v": 2})
    assert scores.to_dict()["topics"][0]["scores"] == {"c_v": None}


def test_very_short_texts_make_c_a_nan_with_the_cause():
    with pytest.warns(PalmettoWarning, match="c_a is NaN: the documents are on average shorter"):
        scores = palmettopy.score([["a", "b"]], ["c_a", "umass"], texts=["a b"] * 20, compat="0.1.5", min_count=0)
    assert math.isnan(scores["c_a"][0])
    assert scores["umass"][0] == pytest.approx(0, abs=1e-9)


def test_score_validates_topics_before_reading_texts():
    texts = iter(["a b"])
    with pytest.raises(FileNotFoundError, match="absent"):
        palmettopy.score("absent.txt", texts=texts)
    assert list(texts) == ["a b"]


def test_root_of_negative_value_is_nan(conformance_index):
    with pytest.warns(PalmettoWarning, match="root of a negative"):
        assert math.isnan(conformance_index.coherence(["solar", "bake"], "c_v,gamma=0.5"))


def test_java_min_count_warns_once_on_small_corpus(tmp_path):
    index = palmettopy.build_index(["river lake water"] * 3, tmp_path / "idx", tokenizer="palmetto")
    with warnings.catch_warnings(record=True, action="default") as caught:
        for _ in range(3):
            index.score([TOPIC, TOPIC], ["c_v", "npmi"])
        index.score([TOPIC], "c_v", min_count=1)
    assert [(each.filename, "--compat palmettopy" in str(each.message)) for each in caught] == [(__file__, True)]


def test_coherence_warns_of_unknown_words(conformance_index):
    with pytest.warns(PalmettoWarning, match="counted as 0: absent"):
        conformance_index.coherence("river lake absent")


@pytest.mark.parametrize(
    ("measure", "message"),
    [
        ("c_vv", "Did you mean 'c_v'"),
        ("c_v,windw=3", "Did you mean 'window'"),
        ("c_v,npmi", "an -m of its own"),
        ("model=sliding", "window of the sliding model"),
        ("c_v,window=0", "1 or more"),
        ("umass,window=3", "has no window"),
        ("npmi,gamma=2", "no effect"),
        ("c_v,gamma=nan", "finite"),
        ("c_v,aggregation=by_word", "one_one"),
    ],
)
def test_parse_rejects_invalid_measure(measure, message):
    with pytest.raises(palmettopy.InputError, match=message):
        Measure.parse(measure)
