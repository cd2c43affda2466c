"""Related words, and replacements for a topic's weakest word."""

import json

import numpy as np
import pytest

import palmettopy
from tests.reference import CONFORMANCE, needs_shared

TOPIC = ["river", "lake", "water"]


@pytest.mark.parametrize("measure", ["npmi", "umass", "c_a", "c_v"])
@pytest.mark.parametrize("name", ["native", "loose"])
def test_related_ranks_by_mean_pair_score(conformance_index, name, measure):
    index = conformance_index if name == "native" else palmettopy.open_index(CONFORMANCE / "lucene" / name)
    others = [word for word in index.vocabulary(120) if word not in TOPIC]
    (scores,) = index.score([[other, word] for other in others for word in TOPIC], measure, min_count=0).values()
    means = scores.reshape(-1, len(TOPIC)).mean(axis=1)
    actual = index.related(TOPIC, measure, top=5, among=[*others, *TOPIC, others[0], "absent"], min_count=0)
    assert [word for word, _ in actual] == [others[position] for position in np.argsort(-means, kind="stable")[:5]]
    assert [value for _, value in actual] == pytest.approx(sorted(means)[::-1][:5], rel=1e-13)


def test_related_skips_rare_candidates(tmp_path):
    """`once` and `bursty` are seen only beside `river`, so by NPMI they beat `bank`, which is also seen elsewhere."""
    texts = ["river bank"] * 12 + ["money bank"] * 250 + ["game team"] * 700 + ["river once " + "bursty " * 9]
    index = palmettopy.build_index(texts, tmp_path / "idx", jobs=1)
    assert index.related("river", among="bank once bursty")[-1].word == "bank"
    assert [word for word, _ in index.related("river")] == ["bank"]


def test_related_skips_pairs_below_min_count(conformance_index):
    actual = conformance_index.related("river", "umass", top=1000, min_count=30)
    assert 0 < len(actual) < 1000
    assert all(conformance_index.counts([word, "river"]).matrix[0, 1] >= 30 for word, _ in actual)
    assert "minimum count of 5,000" in conformance_index.related("river", min_count=5000, measure="umass").notes[0]


def test_related_default_measure_has_no_min_count(conformance_index):
    assert conformance_index.related(TOPIC, top=99) == conformance_index.related(TOPIC, top=99, compat="palmettopy")
    assert conformance_index.related(TOPIC).notes == []
    assert "--compat palmettopy" in conformance_index.related(TOPIC, "npmi").notes[0]


def test_related_reports_unknown_words(conformance_index):
    with pytest.warns(palmettopy.PalmettoWarning, match="left out: absent"):
        assert conformance_index.related("River absent") == conformance_index.related("river")
    with pytest.raises(palmettopy.InputError, match=r"Not in the index: rivver\. It has: river"):
        conformance_index.related("rivver")


def test_related_handles_tiny_and_positionless_indexes(tmp_path):
    actual = palmettopy.build_index(["river lake"], tmp_path / "idx", jobs=1).related("river")
    assert (actual, "--among" in actual.notes[0]) == ([], True)
    assert "water" in dict(palmettopy.open_index(CONFORMANCE / "lucene" / "no-positions").related("river lake", top=20))


@pytest.mark.slow
def test_related_command_matches_api(palmetto, conformance_index, tmp_path):
    expected = conformance_index.related("river lake", top=3)
    data = json.loads(palmetto("related", conformance_index.path, "river lake", "--top", 3, "--format", "json").stdout)
    assert [tuple(each.values()) for each in data["related"]] == expected
    assert data["compat"] == "0.1.5"
    (tmp_path / "mine.txt").write_text("coach\nwater\n")
    lines = palmetto("related", conformance_index.path, "river", "--among", "mine.txt").stdout.splitlines()
    assert lines[1].startswith("water")


@pytest.mark.parametrize("measure", ["c_v", "umass", "c_a", "c_r"])
def test_suggestion_score_equals_changed_topic_score(conformance_index, measure):
    explanation = conformance_index.explain(["river", "coach", "lake", "water"], measure, suggest=True)
    scores = [score for _, score in explanation.suggestions]
    assert (explanation.weakest, len(scores), scores) == ("coach", 5, sorted(scores, reverse=True))
    assert scores[-1] > explanation.score
    for word, score in explanation.suggestions:
        assert word not in explanation.words
        assert score == conformance_index.coherence(["river", word, "lake", "water"], measure)


def test_suggestions_include_corrections_and_exclude_inflections(tmp_path):
    texts = ["river rivers lake creek"] * 9 + ["river lake valley"] + ["game team"] * 20
    index = palmettopy.build_index(texts, tmp_path / "idx", jobs=1)
    assert [word for word, _ in index.explain("river lake vally", "npmi,window=10", suggest=True).suggestions] == [
        "creek",
        "valley",
    ]
    assert "because the topic has no weakest word" in index.explain("river lake", suggest=True).text(width=200)
    assert index.explain("river lake team").to_dict()["suggestions"] is None


def test_explain_command_prints_suggestions(palmetto, conformance_index):
    expected = conformance_index.explain("river lake coach", suggest=True)
    assert "in place of 'coach'" in expected.text()
    assert expected.suggestions[0].word in expected._repr_html_()
    stdout = palmetto("explain", conformance_index.path, "river lake coach", "--suggest", "--format", "json").stdout
    assert json.loads(stdout)["suggestions"] == [{"word": word, "score": score} for word, score in expected.suggestions]


@pytest.mark.slow
@needs_shared
def test_related_and_misspellings_on_wikipedia(wikipedia_index):
    assert {"tributary", "creek", "watershed"} <= set(dict(wikipedia_index.related("river lake stream")))
    assert wikipedia_index.explain("river lake vally").close_terms == {"vally": ["valley"]}
    for topic in ("river stream rill tarn weir", "grass meadow sward wold copse", "stone grain mill quern"):
        assert wikipedia_index.explain(topic).close_terms == {}


def test_suggested_stem_keeps_its_score_when_reanalyzed(tmp_path):
    texts = ["church bishop diocese priest"] * 9 + ["goal team"] * 20
    index = palmettopy.build_index(texts, tmp_path / "idx", stem="en", jobs=1)
    for stemmed, expected in ((False, {"priest"}), (True, {"priest", "dioces"})):
        actual = index.explain("church bishop goal", "npmi", suggest=True, stemmed=stemmed).suggestions
        assert dict(actual) == {
            word: index.coherence(f"church bishop {word}", "npmi", stemmed=stemmed) for word in expected
        }
