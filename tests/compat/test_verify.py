"""`palmetto verify`, and its comparison with published scores."""

import os

import pytest
from click.testing import CliRunner

import palmettopy
from palmettopy.cli.verify import command
from palmettopy.compat import published_scores
from tests.stores.lucene.indexes import copy_index

from .samples import INDEX


@pytest.mark.slow
def test_verify_accepts_valid_indexes(palmetto, conformance_index):
    for path in (INDEX, INDEX.with_name("no-positions"), conformance_index.path):
        run = palmetto("verify", path)
        assert (run.returncode, run.stderr) == (0, "")
        assert "1,197 documents" in run.stdout
        assert "published" not in run.stdout


def test_verify_fails_on_corrupt_index(palmetto, tmp_path):
    os.truncate(copy_index(INDEX, tmp_path) / "_a_Lucene41_0.pos", 100_000)
    run = palmetto("verify", "exact")
    assert (run.returncode, run.stdout) == (1, "")
    assert "_a_Lucene41_0.pos is corrupt" in run.stderr


@pytest.fixture
def _small_indexes_look_official(monkeypatch):
    monkeypatch.setattr("palmettopy.coherence.notes.OFFICIAL_DOCUMENT_COUNT", 1197)


@pytest.mark.usefixtures("_small_indexes_look_official")
@pytest.mark.parametrize(("name", "uncomputed"), [("exact", 0), ("no-positions", 5)])
def test_verify_succeeds_when_published_scores_differ(name, uncomputed):
    result = CliRunner().invoke(command, [str(INDEX.with_name(name))], catch_exceptions=False)
    assert result.exit_code == 0
    rows = result.stdout.splitlines()[-len(published_scores.PUBLISHED_SCORES) :]
    for row, value in zip(rows, published_scores.PUBLISHED_SCORES, strict=True):
        assert value.value in row
        assert "  no  " in row
    assert result.stdout.count("cannot be computed") == uncomputed


def test_published_score_is_compared_to_its_last_digit(monkeypatch):
    """Java Palmetto 0.1.0 prints 0.88407 for these words on this index."""
    values = [published_scores.PUBLISHED_SCORES[0]._replace(value=value) for value in ("0.88407", "0.88408", "0.884")]
    monkeypatch.setattr(published_scores, "PUBLISHED_SCORES", values)
    assert [row[3] for row in published_scores.compare_with_published(palmettopy.open_index(INDEX)).rows] == [
        "yes",
        "no",
        "yes",
    ]
