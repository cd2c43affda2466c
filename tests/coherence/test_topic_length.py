"""Every result states how many words of each topic were scored."""

import csv
import io

import pytest

WORDS = ["river", "lake", "water", "stream", "valley"]


@pytest.mark.parametrize(
    ("topn", "minimum", "maximum", "expected"),
    [(None, 3, 5, "3 to 5 words"), (4, 3, 4, "3 to 4 words"), (2, 2, 2, "2 words")],
)
def test_results_state_the_scored_topic_length(conformance_index, topn, minimum, maximum, expected):
    topics = [WORDS, WORDS[2:]]
    scores = conformance_index.score(topics, "npmi", topn=topn)
    evaluation = conformance_index.evaluate(topics, [3, 1], "npmi", topn=topn)
    for result in (scores, evaluation):
        row = next(csv.DictReader(io.StringIO(result.records().to_csv())))
        assert (int(row["min_topic_length"]), int(row["max_topic_length"])) == (minimum, maximum)
        assert f"with {expected} per topic" in result.text().replace("\n", " ")
    for data in (scores.to_dict(), evaluation.to_dict()["npmi"]["provenance"]):
        assert (data["min_topic_length"], data["max_topic_length"]) == (minimum, maximum)


def test_explain_states_the_length_of_the_explained_topic(conformance_index):
    explanation = conformance_index.explain([WORDS, WORDS[2:]], "npmi", topic=1)
    assert "with 3 words per topic" in explanation.text().replace("\n", " ")
    assert explanation.to_dict()["max_topic_length"] == 3
