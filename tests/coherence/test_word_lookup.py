"""Topic words that another tool has lower-cased or stemmed."""

import pytest

import palmettopy
from palmettopy import PalmettoWarning

TEXTS = ["İzmir liman deniz", "İzmir deniz vapur", "ΟΔΟΣ ΑΘΗΝΑΣ deniz", "δρόμος liman", "ΔΡΌΜΟΣ vapur"]


@pytest.fixture(scope="module")
def index(tmp_path_factory):
    return palmettopy.build_index(TEXTS, tmp_path_factory.mktemp("lookup") / "index")


@pytest.mark.parametrize("word", ["İzmir", "ΟΔΟΣ", "ΟΔΟΣ ΑΘΗΝΑΣ"])
def test_lookup_finds_term_of_python_lowercased_word(index, word):
    topics = [[word.lower(), "deniz"]]
    expected = index.coherence([word, "deniz"], "npmi")
    assert word.lower() in index
    assert (
        index.score(topics, "npmi")["npmi"][0] == palmettopy.score(topics, "npmi", texts=TEXTS)["npmi"][0] == expected
    )
    assert index.score(topics, "npmi", compat="0.1.5", warn=False).unknown == [[word.lower()]]


def test_lookup_keeps_indexed_final_sigma(index):
    assert index.counts(["δρόμος", "liman"]).matrix[0, 1] == 1


def test_stems_on_an_unstemmed_index_get_a_hint(tmp_path):
    texts = ["the university college gives a degree", "police arrest and charge"] * 30 + ["colleg"]
    stems = [["univers", "colleg", "degre"], ["polic", "arrest", "charg"]]
    index = palmettopy.build_index(texts, tmp_path / "plain")
    with pytest.warns(PalmettoWarning, match="charg, colleg, degre look like stems.*--stem en.*--stemmed"):
        index.score(stems, "npmi")
    assert index.score([["university", "college", "degre", "xqzt", "blorp"]], "npmi").notes == []
    stemmed_index = palmettopy.build_index(texts, tmp_path / "stemmed", stem="en")
    assert stemmed_index.score(stems, "npmi", stemmed=True).unknown == [[], []]
