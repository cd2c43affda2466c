"""Conformance with Java Palmetto's results."""

import json

import pytest

import palmettopy
from index_builder.analysis import Analysis

from ..reference import CONFORMANCE, SHARED, assert_java_scores, needs_shared, read_tsv

TOPICS = [line.split(" ") for line in (CONFORMANCE / "topics.txt").read_text("utf-8").splitlines()]


def read_jsonl(name):
    return [json.loads(line) for line in (CONFORMANCE / name).read_text("utf-8").split("\n") if line]


@pytest.fixture(scope="module", params=["native", "lucene"])
def index(request, conformance_index):
    return conformance_index if request.param == "native" else palmettopy.open_index(CONFORMANCE / "lucene" / "exact")


def test_named_measures_match_java(index):
    assert_java_scores(index, CONFORMANCE / "scores.tsv")


def test_counts_match_java(index):
    for row in read_jsonl("counts.jsonl"):
        counts = index.counts(TOPICS[row["topic"]], model=row["model"], window=row["window"])
        assert (counts.matrix.tolist(), counts.total) == (row["counts"], row["total"]), row


@pytest.mark.slow
def test_measure_space_matches_java(index):
    rows = read_tsv(CONFORMANCE / "measure-space.tsv")
    assert len(rows) == 1294
    for row in rows:
        measure = palmettopy.Measure(
            **{stage: row[stage] for stage in ("model", "segmentation", "confirmation", "aggregation")},
            window=int(row["window"]) if row["window"] else None,
            min_count=int(row["min_count"]),
            similarity=row["similarity"] or None,
            gamma=float(row["gamma"] or 1),
        )
        score = index.coherence(TOPICS[int(row["topic"])], measure, warn=False)
        assert score == pytest.approx(float(row["score"]), rel=1e-8, abs=1e-8, nan_ok=True), row


@pytest.mark.parametrize("row", read_jsonl("tokens.jsonl"), ids=lambda row: ascii(row["text"]))
def test_analysis_and_build_match_java_tokens(row, tmp_path):
    assert Analysis("palmetto").terms(row["text"]) == row["terms"]
    index = palmettopy.build_index([row["text"], "other"], tmp_path / "idx", tokenizer="palmetto")
    stored = {term.decode() for batch in index.store.segments[0].iter_terms() for term in batch}
    assert stored == {*row["terms"], "other"}
    assert index.store.segments[0].lengths.tolist() == [len(row["terms"]), 1]


@needs_shared
@pytest.mark.slow
def test_wikipedia_scores_match_java(wikipedia_index):
    assert (wikipedia_index.documents, wikipedia_index.terms) == (136_778, 47_435_841)
    assert_java_scores(wikipedia_index, SHARED / "wikipedia" / "scores.tsv")
