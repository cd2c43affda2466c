"""Where the reference data lies, and how to read Java Palmetto's answers."""

import csv
import os
from pathlib import Path

import pytest

ROOT = Path(__file__).parent.parent
DATA = ROOT / "tests" / "data"
CONFORMANCE = DATA / "conformance"
# Other people's data, which is not ours to ship.
SHARED = Path(os.environ.get("PALMETTO_TEST_DATA", ROOT.parent / "shared"))
needs_shared = pytest.mark.skipif(not SHARED.is_dir(), reason="set PALMETTO_TEST_DATA to the directory of outside data")


def read_tsv(path):
    with open(path, encoding="utf-8", newline="") as file:
        return list(csv.DictReader(file, delimiter="\t", quoting=csv.QUOTE_NONE))


def assert_java_scores(index, path, measures=None):
    """Every value in one of Java's score files, within 1e-9. A column is `measure` or `measure@release`."""
    rows = read_tsv(path)
    topics = [row.pop("words").split(" ") for row in rows]
    for column in measures or rows[0]:
        measure, _, release = column.partition("@")
        scores = index.score(topics, [measure], compat=release or None)
        expected = [float(row[column]) for row in rows]
        assert scores[measure].tolist() == pytest.approx(expected, abs=1e-9, rel=0), column
