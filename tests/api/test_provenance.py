"""Results state their mode and settings, and mark the scores that a rule changed."""

import csv
import io

import pytest

import palmettopy

from ..reference import CONFORMANCE
from .support import TOPIC


@pytest.mark.parametrize(
    ("measure", "options", "expected"),
    [
        ("c_v", {"compat": "0.1.0"}, "Java Palmetto 0.1.0's numbers"),
        ("c_v,window=50", {"compat": "gensim"}, "gensim's numbers"),
        ("c_v", {"compat": "0.1.5", "min_count": 0}, "Java Palmetto 0.1.5's numbers (with a minimum count of 0)"),
        (
            palmettopy.Measure.parse("c_v"),
            {"compat": "0.1.0"},
            "Java Palmetto 0.1.0's numbers (c_v has other settings)",
        ),
        ("npmi,window=5,name=npmi", {}, "palmettopy's numbers (npmi has other settings)"),
    ],
)
def test_footer_names_deviations_from_mode(measure, options, expected, small_index):
    assert small_index.score([TOPIC], measure, **options).footer()[0].startswith(f"{expected} on ")


def test_evaluation_json_names_mode(small_index):
    data = small_index.evaluate([TOPIC, ["river", "team"]], [2, 1], ["c_v", "npmi"], compat="gensim", topn=2).to_dict()
    source = data["npmi"]["provenance"]
    assert (source["compat"], source["topn"], list(source["measures"])) == ("gensim", 2, ["npmi"])


def test_notes_name_nan_measures_and_phrase_separator(small_index):
    notes = small_index.score([["river"], TOPIC], ["npmi", "c_v"], compat="gensim", warn=False).notes
    assert notes[0] == "A topic of fewer than two words scores NaN in npmi: 1 of 2 here."
    topics = [["the_river", "lake"], TOPIC]
    (hint,) = small_index.score(topics, "npmi,split_unknown=false", compat="0.1.5", min_count=0).notes
    assert "such as the_river. If they are phrases, add --phrase-separator _" in hint
    assert small_index.score(topics, "npmi").notes == []


def test_marks_appear_only_on_changed_scores(small_index):
    topics = [TOPIC, [*TOPIC, "xqzt"], ["river", "feeds"], ["the_river", "lake", "team"]]
    scores = small_index.score(topics, ["umass,min_count=2,name=u", "npmi", "c_r"])
    assert [topic["marks"] for topic in scores.to_dict()["topics"]] == [
        {},
        {"u": "?", "npmi": "?", "c_r": "?"},
        {"u": "<"},
        {"u": "<"},
    ]
    rows = [line.split()[1:4] for line in repr(scores).splitlines()[1:6]]
    assert [[cell.lstrip("-.0123456789") for cell in row] for row in rows[2::2]] == [["<", "", ""], ["<?", "?", "?"]]
    assert "]<?" in repr(small_index.compare({"a": topics}, "umass,min_count=2"))


def test_min_count_note_names_each_changed_measure(tmp_path):
    """One of the three pairs is cut."""
    index = palmettopy.build_index(["river lake " * 4, "sea " * 8] * 1100 + ["river sea"] * 5, tmp_path / "idx")
    scores = index.score([["river", "lake", "sea"]], ["c_v", "c_a", "c_r"], compat="0.1.5")
    assert "has moved scores of c_v, c_a:" in scores.notes[0]


@pytest.mark.slow
def test_table_fits_100_columns_with_short_footer(palmetto, conformance_index):
    topics = CONFORMANCE / "topics.txt"
    table, footer = palmetto("score", conformance_index.path, topics).stdout.split("\n\n")
    # Two lines for the mode, the format and the marks, and part of a third for the index's size and fingerprint.
    assert len(footer.splitlines()) <= 3
    summary = palmetto("score", conformance_index.path, "-", "--summary", input=topics.read_text("utf-8")).stdout
    assert max(map(len, f"{table}\n{footer}\n{summary}".splitlines())) <= 100
    assert "*" not in table + summary
    assert "gamma" not in footer
    assert "gamma=1" in palmetto("score", conformance_index.path, topics, "--details").stdout


def test_csv_and_json_contain_every_setting(small_index):
    options = {"lemmatize": "en", "phrase_separator": "+", "topn": 2, "min_count": 1, "compat": "0.1.0"}
    topics = [["rivers", "lake", "team"], ["game", "team", "lake"]]
    measure = "c_v,window=7,name=mine"
    scores = small_index.score(topics, measure, **options)
    comparison = small_index.compare({"a": topics}, measure, **options)
    for result in (scores, comparison, small_index.evaluate(topics, [1, 2], measure, **options)):
        row = next(csv.DictReader(io.StringIO(result.records().to_csv())))
        cells = [
            row[name] for name in ("lemmatize", "phrase_separator", "topn", "mine_min_count", "compat", "analysis")
        ]
        assert cells == ["en", "'+", "2", "1", "0.1.0", "unicode tokenizer"]
        assert palmettopy.Measure.parse(row["mine_settings"]) == scores.measures["mine"]
    for data in (scores.to_dict(), comparison.to_dict(), small_index.explain(topics[0], measure, **options).to_dict()):
        assert [data[name] for name in ("lemmatize", "phrase_separator", "topn", "compat")] == ["en", "+", 2, "0.1.0"]
        assert data["measures"]["mine"]["window"] == 7
