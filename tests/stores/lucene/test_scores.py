import pytest

import palmettopy
from tests.reference import CONFORMANCE, SHARED, assert_java_scores, needs_shared

from .indexes import LUCENE, copy_index
from .writer import write_index


@pytest.mark.slow
@pytest.mark.parametrize(("name", "scores"), [("exact", "scores.tsv"), ("loose", "scores-loose.tsv")])
def test_scores_match_java_with_and_without_histogram(name, scores, tmp_path):
    assert_java_scores(palmettopy.open_index(LUCENE / name), CONFORMANCE / scores)
    copy_index(LUCENE / name, tmp_path)
    (tmp_path / f"{name}.histogram").unlink()
    assert_java_scores(palmettopy.open_index(tmp_path), CONFORMANCE / scores)


@pytest.mark.slow
@needs_shared
@pytest.mark.parametrize("name", ["first-11500", "palmetto-2014"])
def test_scores_match_java_on_wikipedia(name):
    index = palmettopy.open_index(SHARED / "wikipedia" / "lucene" / name)
    assert_java_scores(index, SHARED / "wikipedia" / "lucene" / f"{name}-scores.tsv")
    index.verify()


def test_umass_needs_no_positions():
    assert_java_scores(palmettopy.open_index(LUCENE / "no-positions"), CONFORMANCE / "scores.tsv", ["umass"])


@pytest.mark.parametrize(("name", "missing"), [("documents-only", "positions"), ("no-lengths", "document lengths")])
def test_only_umass_works_without_positions_or_lengths(name, missing, tmp_path):
    index = palmettopy.open_index(write_index(name, tmp_path))
    words = ["w1", "w2", "w5"]
    complete = palmettopy.open_index(write_index("other-fields", tmp_path))
    assert index.coherence(words, "umass") == complete.coherence(words, "umass") != 0
    with pytest.raises(palmettopy.PalmettoError, match=missing):
        index.coherence(words, "npmi")
