"""In the default mode, absence of evidence does not score as coherence."""

import itertools
import lzma
import math
import random

import numpy as np
import pytest

import palmettopy
from palmettopy import PalmettoWarning
from palmettopy.coherence.named_measures import PALMETTO_MEASURES

from ..reference import SHARED, needs_shared

DIRECT_MEASURES = ["uci", "npmi", "umass", "c_p"]
NONSENSE = ["xqzta", "xqztb", "xqztc"]
RATING_SETS = ["lau2016_wiki_top10", "lau2016_news_top10", "hoyle2021_wikitext", "hoyle2021_nytimes"]
MAX_FAILURE_RATE = 0.05
MAX_CORRELATION_LOSS = 0.02
THEMES = [[f"theme{theme}word{rank}" for rank in range(30)] for theme in range(20)]


def score_by_default(index, topics, measures=PALMETTO_MEASURES):
    return index.score(topics, measures, compat="palmettopy", warn=False)


def assert_junk_scores_low(index, topics):
    """Ten words that occur once beat few of `topics`, and replacing three words by nonsense improves few."""
    rng = random.Random(0)
    rare_words = [word for word in index.vocabulary(max_count=1) if word.isalnum()]
    real = score_by_default(index, topics)
    junk = score_by_default(index, [rng.sample(rare_words, 10) for _ in range(50)])
    for measure in PALMETTO_MEASURES:
        assert np.mean(junk[measure][:, None] > real[measure] + 1e-9) <= MAX_FAILURE_RATE, measure
    for positions in ([0, 1, 2], [1, 4, 8], [7, 8, 9]):
        replacements = dict(zip(positions, NONSENSE, strict=True))
        corrupted = score_by_default(index, [[replacements.get(i, word) for i, word in enumerate(t)] for t in topics])
        for measure in PALMETTO_MEASURES:
            assert np.mean(corrupted[measure] > real[measure] + 1e-9) <= MAX_FAILURE_RATE, (measure, positions)


@pytest.fixture(scope="module")
def texts():
    """Each document has one theme, some common words and a word that occurs nowhere else. Many pairs never co-occur."""
    rng = random.Random(0)
    weights = [1 / rank for rank in range(1, 31)]
    common_words = [f"common{rank}" for rank in range(200)]
    documents = [
        [*rng.choices(rng.choice(THEMES), weights, k=12), *rng.choices(common_words, k=27), f"rare{number}"]
        for number in range(600)
    ]
    return [rng.sample(document, len(document)) for document in documents]


@pytest.fixture(scope="module")
def index(texts, tmp_path_factory):
    return palmettopy.build_index(texts, tmp_path_factory.mktemp("zero_counts") / "index", jobs=1)


def test_junk_scores_low_on_generated_corpus(index):
    rng = random.Random(1)
    assert_junk_scores_low(index, [rng.sample(theme, 10) for theme in THEMES * 5])


def test_zero_pairs_get_the_documented_values(index):
    pmi = math.log(1e-12 / 3e-5**2)
    expected = {
        "c_v": 0,
        "c_p": -1,
        "c_a": 0,
        "uci": pmi,
        "npmi": pmi / -math.log(1e-12),
        "umass": math.log(1e-12 / 3e-5),
    }
    topics = [["rare1", "rare2", "rare3"], ["rare1", "xqzt"], NONSENSE]
    with pytest.warns(PalmettoWarning, match="fewer than two known words scores as unrelated words do: 2 of 3"):
        scores = index.score(topics, PALMETTO_MEASURES)
    for measure, value in expected.items():
        assert scores[measure].tolist() == pytest.approx([value] * 3), measure


def test_unknown_topic_lowers_mean(index):
    topics = [theme[:10] for theme in THEMES]
    original = index.score(topics)
    worst = int(original["npmi"].argmin())
    corrupted = index.score([*topics[:worst], NONSENSE, *topics[worst + 1 :]], warn=False)
    assert all(corrupted.mean[measure] < original.mean[measure] for measure in original)


@pytest.mark.parametrize("measure", DIRECT_MEASURES)
def test_losing_the_last_cooccurrence_does_not_raise_a_score(measure):
    separate = [["river", "river"]] * 50 + [["team", "team"]] * 50
    never, once = (
        palmettopy.score([["river", "team"]], measure, texts=separate + extra)[measure][0]
        for extra in ([["river", "lake"], ["team", "lake"]], [["river", "team"], ["lake", "lake"]])
    )
    assert never <= once


@pytest.mark.parametrize("similarity", ["dice", "jaccard"])
def test_zero_vectors_are_not_similar(index, similarity):
    assert index.coherence(["rare1", "rare2", "rare3"], f"c_a,similarity={similarity}") == 0


@pytest.mark.filterwarnings("ignore::palmettopy.PalmettoWarning")
@pytest.mark.parametrize("measure", PALMETTO_MEASURES)
def test_every_interface_applies_the_rule(index, texts, measure):
    words = [*THEMES[0][:2], THEMES[1][0], "rare1", "xqzt", f"{texts[0][0]}_{texts[0][1]}"]
    expected = index.coherence(words, measure)
    assert expected != index.coherence(words, f"{measure},zero_rule=false")
    assert palmettopy.score([words], measure, texts=texts)[measure][0] == expected
    assert index.compare({"model": [words]}, measure).means["model"][measure] == expected
    explanation = index.explain(words, measure, suggest=True)
    assert (explanation.score, explanation.weakest) == (expected, "xqzt")
    word, suggested_score = explanation.suggestions[0]
    assert suggested_score == index.coherence([*words[:4], word, words[5]], measure)
    pair_scores = index.score(list(map(list, itertools.product(words, words))), measure)[measure]
    assert index.matrix(words, measure).ravel().tolist() == pytest.approx(pair_scores.tolist())
    for word, value in index.related(words[1:4], measure, top=3):
        assert value == pytest.approx(index.score([[word, other] for other in words[1:4]], measure).mean[measure])


def test_unknown_joined_words_are_phrases_only_in_the_default_mode(index, texts):
    joined = "_".join(texts[0][:2])
    spaced = " ".join(texts[0][:2])
    assert joined in index
    assert index.counts([joined]).matrix.tolist() == index.counts([spaced]).matrix.tolist()
    assert index.coherence([joined, texts[0][2]], "npmi") == index.coherence([spaced, texts[0][2]], "npmi")
    for compat in ("0.1.5", "gensim"):
        assert index.score([[joined, *texts[0][2:4]]], "npmi", compat=compat, warn=False).unknown == [[joined]]


def test_disabled_zero_rule_gives_java_formulas(index):
    topics = [[*THEMES[0][:5], "rare1", "xqzt"]]
    for measure in PALMETTO_MEASURES:
        expected = index.score(topics, measure, compat="0.1.5", min_count=0).mean[measure]
        assert index.score(topics, f"{measure},zero_rule=false,name=plain").mean["plain"] == expected


@pytest.fixture(scope="module", params=["1 million tokens", "47 million tokens", "103 million tokens"])
def sized_index(request, tmp_path_factory):
    """Every 47th article, all articles, or all articles and filler that makes the minimum count start."""
    if request.param.startswith("47"):
        return request.getfixturevalue("wikipedia_index")
    directory = tmp_path_factory.mktemp("sized")
    articles = SHARED / "wikipedia" / "corpus.txt.xz"
    extra = directory / "extra.txt"
    if request.param.startswith("103"):
        extra.write_text(("filler0 " * 350 + "\n") * 1000, "utf-8")
        copies = [directory / f"copy{number}.txt" for number in range(160)]
        for copy in copies:
            copy.hardlink_to(extra)
        built = palmettopy.build_index([articles, *copies], directory / "index")
        assert built.score([["river", "lake"]], "npmi").measures["npmi"].min_count == 10
        return built
    with lzma.open(articles) as lines:
        extra.write_bytes(b"".join(itertools.islice(lines, 0, None, 47)))
    return palmettopy.build_index(extra, directory / "index")


@needs_shared
@pytest.mark.slow
def test_junk_scores_low_on_wikipedia(sized_index):
    paths = [SHARED / "ratings" / f"{name}.topics.txt" for name in RATING_SETS]
    assert_junk_scores_low(
        sized_index, [line.split() for path in paths for line in path.read_text("utf-8").splitlines()]
    )


@needs_shared
@pytest.mark.slow
def test_agreement_with_ratings_is_kept(sized_index):
    without_rule = [f"{measure},zero_rule=false,split_unknown=false" for measure in PALMETTO_MEASURES]
    correlations = []
    for name in [*RATING_SETS, "lau2016_wiki_top20"]:
        files = [SHARED / "ratings" / f"{name}.{kind}.txt" for kind in ("topics", "gold")]
        evaluation = sized_index.evaluate(*files, [*PALMETTO_MEASURES, *without_rule], compat="palmettopy", warn=False)
        correlations.append([row["pearson"] for row in evaluation.values()])
    after, before = np.mean(correlations, axis=0).reshape(2, -1)
    assert (before - after).max() <= MAX_CORRELATION_LOSS
