import csv
import io
import json
import random

import pytest

import palmettopy
from palmettopy.evaluation.diagnosis.overlap import iter_overlaps
from tests.reference import CONFORMANCE

from .support import FILLER, SUBJECTS

TOPICS = [SUBJECTS[0][:10], SUBJECTS[1][:5] + SUBJECTS[2][:5], SUBJECTS[0][4:14], FILLER[::60]]


def format_topics(topics):
    return "".join(" ".join(words) + "\n" for words in topics)


def test_diagnose_topics_reports_each_finding(subject_index):
    with pytest.warns(palmettopy.PalmettoWarning, match="only 75,000 tokens"):
        coherent, mixed, duplicate, unrelated = subject_index.diagnose_topics(TOPICS).topics
    assert (coherent.verdict, coherent.percentile, coherent.themes) == ("coherent", 100, [])
    assert mixed.themes == [SUBJECTS[1][:5], SUBJECTS[2][:5]]
    assert (duplicate.nearest, duplicate.shared_word_count, duplicate.is_duplicate) == ("0", 6, True)
    assert (unrelated.verdict, unrelated.nearest, unrelated.is_duplicate) == ("poor", None, False)
    assert unrelated.percentile < 95


@pytest.mark.parametrize("keywords", [{}, {"compat": "gensim"}, {"min_count": 50}])
def test_diagnose_topics_scores_as_score_does_with_same_verdict(subject_index, keywords):
    topics = [*TOPICS, ["a0", "a0", "a0", "w9", "absent"]]
    diagnosis = subject_index.diagnose_topics(topics, measure="npmi", warn=False, **keywords)
    expected = subject_index.score(topics, "npmi", warn=False, **keywords)["npmi"]
    assert [topic.score for topic in diagnosis.topics] == expected.tolist()
    expected = subject_index.score([*TOPICS, ["a0", "w9", "absent"]], "c_r", warn=False)["c_r"]
    assert [topic.verdict_score for topic in diagnosis.topics] == expected.tolist()
    assert diagnosis.topics[-1].unknown == ["absent"]


def test_diagnose_topics_counts_recurrence_once_per_run(subject_index):
    diagnosis = subject_index.diagnose_topics(TOPICS, [TOPICS[0], TOPICS[3]], [TOPICS[0][::-1]], warn=False)
    assert [topic.run for topic in diagnosis.topics] == list("0000112")
    assert [topic.recurrence_count for topic in diagnosis.topics] == [3, 1, 3, 2, 3, 2, 3]
    assert [topic.nearest for topic in diagnosis.topics] == ["2", None, "0", None, None, None, None]


def test_diagnose_topics_matches_duplicates_by_stem(tmp_path):
    index = palmettopy.build_index(["rivers and lakes", "teams"], tmp_path / "idx", stem="en", jobs=1)
    diagnosis = index.diagnose_topics([["river", "lake"], ["Rivers", "lakes"]], warn=False)
    assert diagnosis.topics[0].is_duplicate


@pytest.mark.parametrize("seed", range(5))
def test_overlaps_match_reference(seed):
    rng = random.Random(seed)
    topics = [set(rng.sample(range(20), rng.randint(0, 8))) for _ in range(20)]
    runs = rng.choices(range(3), k=len(topics))
    for index, overlap in enumerate(iter_overlaps(topics, runs)):
        words = topics[index]
        shared = {other: len(words & topics[other]) for other in range(len(topics)) if other != index}
        duplicates = [other for other in shared if shared[other] >= max(2, min(len(words), len(topics[other])) / 2)]
        candidates = [other for other in shared if shared[other] and runs[other] == runs[index]]
        nearest = max(candidates, key=lambda other: shared[other] / len(words | topics[other]), default=None)
        recurrence_count = len({runs[other] for other in [index, *duplicates]})
        assert overlap == (nearest, shared.get(nearest, 0), nearest in duplicates, recurrence_count)


def test_diagnose_topics_without_positions_gives_percentile_only():
    index = palmettopy.open_index(CONFORMANCE / "lucene" / "no-positions")
    topics = [["river", "lake", "water", "stream"]]
    diagnosis = index.diagnose_topics(topics, measure="umass", warn=False)
    assert (diagnosis.topics[0].verdict, diagnosis.topics[0].percentile > 90) == (None, True)
    assert "neither c_r nor verdicts" in repr(diagnosis)
    with pytest.raises(palmettopy.InputError, match="-m umass"):
        index.diagnose_topics(topics)


def test_diagnosis_exports_undefined_values(subject_index):
    diagnosis = subject_index.diagnose_topics([["a0"], [], ["a0", "a1"]], warn=False)
    records = json.loads(json.dumps(diagnosis.to_dict(), allow_nan=False))["topics"]
    assert [record["percentile"] is None for record in records] == [True, True, False]
    assert diagnosis.to_pandas()["score"].isna().tolist() == [True, True, False]
    assert "2 more topics" in diagnosis.text(1)


@pytest.mark.parametrize(
    ("runs", "keywords", "message"),
    [
        ([], {}, "no topics"),
        ([TOPICS, []], {}, "no topics"),
        ([[FILLER[:101]]], {}, "at most 100"),
        ([TOPICS], {"seed": -1}, "seed"),
        ([TOPICS, "npmi"], {}, "npmi"),
    ],
)
def test_diagnose_topics_rejects_invalid_arguments(subject_index, runs, keywords, message):
    with pytest.raises(palmettopy.PalmettoError, match=message):
        subject_index.diagnose_topics(*runs, **keywords)


@pytest.mark.slow
def test_command_prints_each_format(subject_index, palmetto, write_file):
    write_file(format_topics(TOPICS), "seed0.txt")
    write_file(format_topics([[*TOPICS[0], "r&d"]]), "seed1.txt")

    def run_diagnose(output_format):
        result = palmetto("diagnose", subject_index.path, "seed0.txt", "seed1.txt", "--format", output_format)
        assert result.returncode == 0, result.stderr
        return result.stdout

    table = run_diagnose("table")
    assert table.split()[:9] == ["run", "topic", "c_r", "random", "percentile", "verdict", "nearest", "recurs", "words"]
    assert "2 (6, duplicate)  2/2" in table
    assert "(2) c0 c1 c2 c3 c4" in table
    rows = list(csv.DictReader(io.StringIO(run_diagnose("csv"))))
    records = json.loads(run_diagnose("json"))["topics"]
    assert [float(row["score"]) for row in rows] == [record["score"] for record in records]
    assert (rows[1]["theme_1"], rows[4]["run"], rows[4]["unknown"]) == ("b0 b1 b2 b3 b4", "seed1.txt", "r&d")
    assert r"unknown: r\&d" in run_diagnose("latex")


@pytest.mark.slow
def test_command_with_where_equals_index_of_those_documents(palmetto, write_file, tmp_path):
    rng = random.Random(0)
    texts = [" ".join(rng.choices(rng.choice(SUBJECTS), k=10) + rng.choices(FILLER, k=20)) for _ in range(400)]
    corpus = write_file("part,text\n" + "".join(f"{index % 2},{text}\n" for index, text in enumerate(texts)))
    palmettopy.build_index(corpus, tmp_path / "all.idx", metadata_fields=["part"], jobs=1)
    subset = palmettopy.build_index(texts[1::2], tmp_path / "subset.idx", jobs=1)
    topics = write_file(format_topics(TOPICS), "topics.txt")
    result = palmetto("diagnose", "all.idx", topics, "--where", "part=1", "--format", "json")
    assert json.loads(result.stdout)["topics"] == subset.diagnose_topics(topics, warn=False).to_dict()["topics"]
