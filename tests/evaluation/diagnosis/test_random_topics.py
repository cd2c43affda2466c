import random

import numpy as np
import pytest

import palmettopy
from palmettopy.coherence.options import Options
from palmettopy.counting.totals import count_occurrences
from palmettopy.evaluation.diagnosis.random_topics import RANDOM_TOPIC_COUNT, RandomTopicSampler, iter_baselines
from tests.reference import CONFORMANCE

from .support import FILLER, SUBJECTS


def to_slots(words):
    return [tuple(word.split()) for word in words]


def draw_topics(index, words):
    slots = to_slots(words)
    topics = RandomTopicSampler(index.store, [slots], seed=0).draw_topics(slots)
    return [[" ".join(phrase) or "absent" for phrase in topic] for topic in topics]


@pytest.mark.parametrize("words", [FILLER[::60], FILLER[-40:] + SUBJECTS[0]], ids=["spread", "one_stratum"])
def test_sampler_matches_frequencies_without_replacement(subject_index, words):
    topics = draw_topics(subject_index, words)
    assert len(set(map(tuple, topics))) == RANDOM_TOPIC_COUNT
    frequencies = count_occurrences(subject_index.store, words)
    for topic in topics:
        assert len(set(topic)) == len(words)
        assert np.abs(np.log2(count_occurrences(subject_index.store, topic) / frequencies)).max() < 0.5


def test_sampler_keeps_unknown_words_and_repeats(subject_index):
    topics = draw_topics(subject_index, ["a0", "absent", "a1", "a0"])
    assert {(topic[1], topic[0] == topic[3], topic[0] == topic[2]) for topic in topics} == {("absent", True, False)}


def test_sampler_matches_frequency_of_phrase(tmp_path):
    texts = ["new york"] * 4 + ["new"] * 60 + ["york"] * 60 + ["p q r s t u"] * 4
    index = palmettopy.build_index(texts, tmp_path / "idx", jobs=1)
    assert {topic[0] for topic in draw_topics(index, ["new york", "p"])} == set("pqrstu")


@pytest.mark.parametrize(
    ("index_name", "measure", "compat"),
    [
        *(("native", measure, "palmettopy") for measure in ["c_r", "c_v", "c_p", "c_a", "npmi", "umass"]),
        ("native", "c_v", "0.1.0"),
        ("native", "c_v", "gensim"),
        ("native", "model=document,segmentation=one_all,confirmation=difference", "palmettopy"),
        ("loose", "c_a", None),
        ("loose", "c_v", None),
        ("no-positions", "umass", None),
    ],
)
def test_baseline_equals_scoring_random_topics_directly(conformance_index, index_name, measure, compat):
    index = conformance_index if index_name == "native" else palmettopy.open_index(CONFORMANCE / "lucene" / index_name)
    words = ["river", "coach", "absent", "lake", "river"]
    values = index.score(draw_topics(index, words), measure, compat=compat, warn=False)
    (values,) = values.values()
    threshold = np.sort(values)[150]
    options = Options.from_keywords(measure, compat=compat)
    (baseline,) = iter_baselines(index.store, [to_slots(words)], [threshold], options, seed=0)
    assert baseline.median == np.median(values)
    assert baseline.percentile == pytest.approx(100 * np.mean(values < threshold))


@pytest.mark.parametrize("measure", ["c_r", "npmi"])
def test_percentile_is_uniform_for_random_topics(subject_index, measure):
    rng = random.Random(0)
    vocabulary = list(subject_index.vocabulary())
    diagnosis = subject_index.diagnose_topics(
        [rng.sample(vocabulary, 6) for _ in range(150)], measure=measure, warn=False
    )
    percentiles = [topic.percentile for topic in diagnosis.topics]
    assert np.percentile(percentiles, [25, 50, 75]) == pytest.approx([25, 50, 75], abs=12)


def test_baseline_depends_on_seed_but_not_on_other_topics(subject_index):
    def get_baseline(topics, seed):
        topic = subject_index.diagnose_topics(topics, seed=seed, warn=False).topics[-1]
        return topic.random_median, topic.percentile

    words = FILLER[::60]
    assert get_baseline([words], 0) == get_baseline([FILLER[-50:], SUBJECTS[0], words], 0)
    assert get_baseline([words], 0) != get_baseline([words], 1)


def test_percentile_is_nan_without_other_terms_of_same_frequency(tmp_path):
    index = palmettopy.build_index(["river lake water"] * 40 + ["game team"] * 5, tmp_path / "idx", jobs=1)
    diagnosis = index.diagnose_topics([["river", "lake", "water"], ["absent", "missing"]], warn=False)
    assert np.isnan([topic.percentile for topic in diagnosis.topics]).all()
    assert any(note.startswith("No percentile for 2 topics") for note in diagnosis.notes)
