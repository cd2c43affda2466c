import itertools
import json
import re
from unittest.mock import ANY

import numpy as np
import pandas as pd
import pytest

import palmettopy
from palmettopy.coherence.compat_modes import NATIVE_MODE
from tests.reference import SHARED, needs_shared

TOPICS = palmettopy.Topics([["river", "lake"], ["team", "game"], ["river", "team"], ["the", "coach"]])
RATINGS = [2.5, 1.25, 3, 2.75]


@needs_shared
@pytest.mark.slow
def test_evaluate_reproduces_java_correlations(wikipedia_index):
    lines = (SHARED / "README.md").read_text("utf-8").partition("| set |")[2].partition("\n\n")[0].splitlines()
    measures, _, *rows = [re.findall(r"[\w.]+", line) for line in lines]
    assert (len(measures), len(rows)) == (6, 4)
    for name, *expected in rows:
        files = (SHARED / "ratings" / f"{name}.{kind}.txt" for kind in ("topics", "gold"))
        evaluation = wikipedia_index.evaluate(*files, measures)
        assert [f"{evaluation[measure]['pearson']:.4f}" for measure in measures] == expected, name


def test_correlations_match_their_definitions(conformance_index, java_rows):
    scores = np.array([float(row["npmi"]) for row in java_rows])
    ratings = np.random.default_rng(0).integers(1, 4, len(scores)).astype(float)
    signs = np.sign([(a[0] - b[0], a[1] - b[1]) for a, b in itertools.combinations(np.c_[scores, ratings], 2)])
    expected = {
        "pearson": np.corrcoef(scores, ratings)[0, 1],
        "spearman": np.corrcoef(pd.Series(scores).rank(), pd.Series(ratings).rank())[0, 1],
        "kendall": signs.prod(axis=1).sum() / np.sqrt(np.abs(signs).sum(axis=0).prod()),
    }
    evaluation = conformance_index.evaluate([row["words"] for row in java_rows], ratings, "npmi")
    assert evaluation["C_NPMI"] == pytest.approx(expected, abs=1e-9)
    assert evaluation.to_pandas().loc["npmi", "kendall"] == evaluation["npmi"]["kendall"]


def test_evaluate_warns_of_excluded_topics(small_index):
    with pytest.warns(palmettopy.PalmettoWarning, match="1 of 6 topics have no rating"):
        evaluation = small_index.evaluate([*TOPICS, ["lone"], ["lake", "game"]], [*RATINGS, 1, None], "umass")
    assert evaluation["umass"] == small_index.evaluate(TOPICS, RATINGS, "umass")["umass"]
    assert evaluation.used == {"umass": 4}
    assert "umass leaves out 1 rated" in repr(evaluation)


def test_evaluate_gives_nan_for_constant_ratings(small_index):
    evaluation = small_index.evaluate(TOPICS, [2] * 4, "umass")
    assert evaluation.to_dict() == {"umass": {"pearson": None, "spearman": None, "kendall": None, "provenance": ANY}}
    assert "has no correlation" in evaluation._repr_html_()


@pytest.mark.slow
def test_evaluate_command_matches_api(palmetto, small_index, tmp_path):
    (tmp_path / "t.txt").write_text("\n".join(map(" ".join, TOPICS)))
    (tmp_path / "r.txt").write_text("Ratings of 2024\n\nGold\n2.5\n1.25\n3\n2.75")
    result = palmetto("evaluate", small_index.path, "t.txt", "r.txt", "--format", "json")
    printed = json.loads(result.stdout)
    read_as = "topics: plain, a topic on each line; ratings: lines, column 'Gold', in the order of the topics"
    assert {row.pop("read_as") for row in printed.values()} == {read_as}
    assert printed == small_index.evaluate(TOPICS, RATINGS).to_dict()
    assert tuple(printed) == NATIVE_MODE.default_measures
    assert list(printed["umass"]) == ["pearson", "spearman", "kendall", "provenance"]
    assert {row.pop("provenance")["compat"] for row in printed.values()} == {"palmettopy"}
    assert "is read as a title" in result.stderr
    table = palmetto("evaluate", small_index.path, "t.txt", "r.txt", "-m", "umass").stdout.splitlines()
    assert table[1].split() == ["umass", *(f"{value:.5f}" for value in printed["umass"].values()), "4"]
