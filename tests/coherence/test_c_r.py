"""The measure c_r."""

import random

import numpy as np
import pytest

import palmettopy
from palmettopy.coherence.named_measures import PALMETTO_MEASURES

from ..counting import reference_impl
from ..reference import CONFORMANCE, SHARED, needs_shared

TOPICS = palmettopy.read_topics(CONFORMANCE / "topics.txt")
DEVELOPMENT_SETS = ["lau2016_wiki_top10", "hoyle2021_nytimes"]
TEST_SETS = ["lau2016_news_top10", "hoyle2021_wikitext"]


@pytest.mark.parametrize("seed", range(5))
def test_c_r_matches_reference(seed, tmp_path):
    rng = random.Random(seed)
    texts = [rng.choices(rng.sample("abcdefgh", 3), k=rng.choice([3, 40, 270])) for _ in range(15)]
    index = palmettopy.build_index(texts, tmp_path / "idx")
    words = rng.sample("abcdefghz", rng.randint(2, 7))
    assert index.coherence(words, "c_r,window=250", compat="0.1.5") == pytest.approx(
        reference_impl.c_r([(terms, len(terms)) for terms in texts], words)
    )


def test_c_r_ranks_unknown_word_below_any_known_word(conformance_index):
    rng = random.Random(0)
    real = ["the", "rare263", "oven", "москва", "planet"]
    for topic in (list(words) for words in TOPICS if "absent" not in words):
        position = rng.randrange(len(topic))
        variants = [[*topic[:position], word, *topic[position + 1 :]] for word in ["un_known", *real]]
        unknown, *others = conformance_index.score(variants, "c_r")["c_r"]
        assert 0 <= unknown < min(others) <= max(others) < 1
    assert conformance_index.coherence(["absent", "missing"], "c_r") == 0


def test_only_c_r_splits_unknown_words_in_java_mode(conformance_index):
    joined = ["river_lake", "water", "new_york"]
    spaced = ["river lake", "water", "new_york"]
    scores = conformance_index.score([["star", "moon"], joined], ["c_v", "c_r"])
    assert scores["c_r"][1] == conformance_index.coherence(spaced, "c_r") == conformance_index.coherence(joined, "c_r")
    assert scores["c_v"][1] == conformance_index.coherence(["absent", "water", "new_york"], "c_v")
    assert scores.unknown[1] == ["river_lake"]
    assert "such as river_lake. If they are phrases, add --phrase-separator _" in scores.notes[0]
    assert conformance_index.explain(joined, "c_r").documents.all()


def compute_pearson(index, sets, measure):
    files = [(SHARED / "ratings" / f"{name}.topics.txt", SHARED / "ratings" / f"{name}.gold.txt") for name in sets]
    return np.array([index.evaluate(*pair, measure).correlations[measure]["pearson"] for pair in files])


@needs_shared
@pytest.mark.slow
def test_c_r_correlates_with_ratings(wikipedia_index):
    assert compute_pearson(wikipedia_index, DEVELOPMENT_SETS + TEST_SETS, "c_r").mean() >= 0.70
    assert all(
        compute_pearson(wikipedia_index, TEST_SETS, "c_r")
        > compute_pearson(wikipedia_index, TEST_SETS, "c_v,min_count=0")
    )


@needs_shared
@pytest.mark.slow
def test_c_r_outperforms_palmetto_measures_on_small_corpus():
    index = palmettopy.open_index(SHARED / "wikipedia" / "lucene" / "first-11500")
    sets = DEVELOPMENT_SETS + TEST_SETS
    assert all(
        compute_pearson(index, sets, "c_r")
        > np.max([compute_pearson(index, sets, name) for name in PALMETTO_MEASURES], axis=0)
    )
