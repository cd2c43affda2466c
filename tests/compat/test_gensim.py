"""`compat="gensim"` and `CoherenceModel`, against values recorded from gensim and against gensim itself."""

import bz2
import importlib
import io
import pickle
import random
import re
import subprocess
import sys
import unittest
import warnings

import numpy as np
import pytest
from tqdm import tqdm

import palmettopy
from palmettopy import CoherenceModel, InputError, PalmettoWarning
from palmettopy.counting import topic_group

from ..reference import CONFORMANCE, ROOT
from . import gensim_cases
from .gensim_cases import CASES, MEASURES, TEXTS, FakeDictionary, load_recording, make_bags

pytestmark = pytest.mark.filterwarnings("ignore::RuntimeWarning")


def assert_close(actual, expected, tolerance=1e-9):
    np.testing.assert_allclose(np.array(actual, float), np.array(expected, float), rtol=0, atol=tolerance, strict=True)


def assert_matches_recording(name, scorer_class, dictionary_class, tolerance=1e-9):
    actual = CASES[name](scorer_class, dictionary_class)
    expected = load_recording()[name]
    assert list(actual) == list(expected)
    for key in expected:
        assert_close(actual[key], expected[key], tolerance)


def assert_index_scores(index, topics, expected):
    """Every interface of `index` gives the `expected` scores, which are keyed by measure."""
    scores = index.score(topics, compat="gensim")
    assert list(scores) == ["c_v", "uci", "npmi", "umass"]
    assert scores.compat == "gensim"
    for name in MEASURES:
        assert_close(scores[name], expected[name])
        assert_close(index.explain(topics[0], name, compat="gensim").score, expected[name][0])
        assert_close(index.compare({"a": topics}, name, compat="gensim").scores["a"][name], expected[name])


@pytest.mark.gensim
@pytest.mark.parametrize("name", CASES)
def test_recording_equals_real_gensim(name):
    from gensim import corpora, models

    assert_matches_recording(name, models.CoherenceModel, corpora.Dictionary, tolerance=1e-11)
    assert_matches_recording(name, CoherenceModel, corpora.Dictionary)


@pytest.mark.slow
@pytest.mark.parametrize("name", CASES)
def test_class_equals_recording(name):
    assert_matches_recording(name, CoherenceModel, FakeDictionary)


@pytest.mark.parametrize("seed", gensim_cases.CLASS_SEEDS[::3])
def test_class_equals_recording_with_small_posting_batches(seed, monkeypatch):
    monkeypatch.setattr(topic_group, "POSTINGS_BATCH_SIZE", 8)
    assert_matches_recording(f"class {seed}", CoherenceModel, FakeDictionary)


@pytest.mark.parametrize("seed", gensim_cases.CLASS_SEEDS[::2])
def test_class_without_dictionary_equals_recording(seed):
    texts, settings = gensim_cases.generate_class_inputs(seed)
    for arguments in settings:
        expected = [mean for mean, _, _ in load_recording()[f"class {seed}"][arguments["coherence"]]]
        assert_close(CoherenceModel(texts=iter(texts), **arguments).get_coherence_per_topic(), expected)


@pytest.mark.parametrize("seed", gensim_cases.INDEX_SEEDS)
def test_index_and_texts_equal_recording(seed, tmp_path):
    texts, settings = gensim_cases.generate_index_inputs(seed)
    index = palmettopy.build_index(texts, tmp_path / "idx", store="whoosh" if seed == 0 else "native", jobs=1)
    for arguments in settings:
        name = arguments["coherence"]
        expected = load_recording()[f"index {seed}"][name]
        measure = f"{name},window={arguments['window_size']}"
        (from_index,) = index.score(arguments["topics"], measure, compat="gensim").values()
        (from_texts,) = palmettopy.score(arguments["topics"], measure, texts=texts, compat="gensim").values()
        assert_close(from_index, expected)
        assert_close(from_texts, expected)
        assert_close(CoherenceModel(index=index.path, **arguments).get_coherence_per_topic(), expected)


def test_class_on_an_index_drops_unknown_words_before_truncating(tmp_path):
    texts, settings = gensim_cases.generate_truncated_inputs()
    index = palmettopy.build_index(texts, tmp_path / "idx")
    for arguments in settings:
        with pytest.warns(PalmettoWarning, match="dropped from their topics: absent"):
            scores = CoherenceModel(index=index, **arguments).get_coherence_per_topic()
        assert_close(scores, load_recording()["truncated"][arguments["coherence"]])
    assert np.isnan(CoherenceModel(topics=[["absent", "unseen"]], index=index).get_coherence())


def test_plain_dict_scores_texts_like_a_dictionary():
    dictionary = FakeDictionary(TEXTS)
    scorers = [
        CoherenceModel(topics=[[0, 1, 4]], texts=TEXTS, dictionary=ids) for ids in (dictionary, dict(dictionary))
    ]
    assert scorers[0].get_coherence() == scorers[1].get_coherence()


@pytest.mark.gensim
def test_manual_lists_every_missing_member():
    from gensim import models

    missing = {name for name in dir(models.CoherenceModel) if not name.startswith("_")} - set(dir(CoherenceModel))
    manual = (ROOT / "docs" / "coming-from-gensim.md").read_text("utf-8")
    listed = manual[manual.index("It lacks") :].partition("\n\n")[0]
    assert {name for name in missing if f"`{name}`" not in listed} == set()


@pytest.mark.gensim
def test_model_without_id2word_is_rejected():
    from gensim.models import LdaModel

    with pytest.raises(InputError, match="without id2word"):
        CoherenceModel(model=LdaModel([[(0, 1), (1, 2)]], 2), texts=TEXTS)


def test_lucene_index_equals_recording():
    index = palmettopy.open_index(CONFORMANCE / "lucene" / "exact")
    assert_index_scores(index, gensim_cases.CONFORMANCE_TOPICS, load_recording()["conformance"])


@pytest.mark.gensim
def test_real_news_equals_gensim(tmp_path):
    """Lee, Pincombe and Welsh's news stories, which come with gensim."""
    from gensim import corpora, models
    from gensim.test.utils import datapath

    with open(datapath("lee_background.cor"), encoding="utf-8") as file:
        lines = file.read().splitlines()[:120]
    index = palmettopy.build_index(lines, tmp_path / "idx")
    topics = ["israeli palestinian arafat attacks said the", "fire sydney winds firefighters south absent", "test a of"]
    topics = [topic.split() for topic in topics]
    settings = [{"topics": topics, "coherence": name} for name in MEASURES]
    expected = gensim_cases.score_texts(index.tokenize(lines), settings, models.CoherenceModel, corpora.Dictionary)
    actual = gensim_cases.score_texts(index.tokenize(lines), settings, CoherenceModel, corpora.Dictionary)
    assert_close(list(actual.values()), list(expected.values()))
    assert_index_scores(index, topics, expected)


@pytest.mark.gensim
@pytest.mark.parametrize("topn", [2, 4, 9, 10, 12, 30])
def test_real_models_equal_gensim(topn):
    """These models have many equal weights, so this also tests how ties are broken."""
    from gensim import corpora, models

    rng = random.Random(topn)
    words = [f"w{number}" for number in range(40)]
    texts = [rng.choices(words[start : start + 12], k=8) for start in range(0, 36, 2)]
    dictionary = corpora.Dictionary(texts)
    bags = make_bags(texts, dictionary)
    fitted = [models.LdaModel(bags, 3, dictionary, random_state=0), models.LsiModel(bags, 2, dictionary)]
    classes = (CoherenceModel, models.CoherenceModel)
    actual, expected = (
        scorer_class.for_models(fitted, dictionary, topn, texts=texts, processes=1, coherence="c_npmi")
        for scorer_class in classes
    )
    assert actual.topn == expected.topn
    for results in zip(actual.compare_models(fitted), expected.compare_models(fitted), strict=True):
        assert_close(*([*topic_scores, mean] for topic_scores, mean in results))

    actual, expected = (scorer_class(model=fitted[0], texts=texts, topn=topn) for scorer_class in classes)
    for name, value in [("topn", 3), ("topn", 14), ("model", fitted[1]), ("topics", [words[:5]]), ("topics", None)]:
        setattr(actual, name, value)
        setattr(expected, name, value)
        assert list(map(list, actual.topics)) == list(map(list, expected.topics))


def test_setting_an_attribute_invalidates_counts():
    dictionary = FakeDictionary(TEXTS)
    corpus = make_bags(TEXTS, dictionary)
    settings = {
        "topics": [list("abe")],
        "texts": TEXTS,
        "corpus": corpus,
        "dictionary": dictionary,
        "coherence": "u_mass",
    }
    scorer = CoherenceModel(**settings)
    for name, value in [("corpus", corpus[:3]), ("coherence", "c_npmi"), ("texts", TEXTS[:2]), ("window_size", 2)]:
        previous_score = scorer.get_coherence()
        setattr(scorer, name, value)
        settings[name] = value
        assert scorer.get_coherence() != previous_score
        assert_close(scorer.get_coherence(), CoherenceModel(**settings).get_coherence())


@pytest.mark.parametrize("package", ["palmettopy", pytest.param("gensim.models", marks=pytest.mark.gensim)])
def test_comparison_rejects_topics_shorter_than_topn(package):
    dictionary = FakeDictionary(TEXTS)
    scorer = importlib.import_module(package).CoherenceModel(topics=[list("abc")], texts=TEXTS, dictionary=dictionary)
    with pytest.raises(ValueError, match="topn=20"):
        scorer.compare_model_topics([[list("abc")]])


def test_stems_and_joined_phrases_on_an_index(tmp_path):
    index = palmettopy.build_index(["new york increases rents", "rents fall", "new york"], tmp_path / "i", stem="en")
    with pytest.warns(PalmettoWarning) as caught:
        CoherenceModel(topics=[["new_york", "increas", "rent", "fall"]], index=index).get_coherence()
    assert all(
        option in " ".join(str(warning.message) for warning in caught) for option in ("stemmed=", "phrase_separator=")
    )
    actual = CoherenceModel(topics=[["new_york", "increas", "rent"]], index=index, stemmed=True, phrase_separator="_")
    assert actual.get_coherence() == index.coherence(["new york", "increases", "rents"], compat="gensim")


@pytest.mark.gensim
def test_word_vectors_equal_gensim():
    """gensim computes these in single precision."""
    from gensim import corpora, models

    vectors = models.KeyedVectors(5)
    vectors.add_vectors(list("abcde"), np.random.default_rng(0).normal(size=(5, 5)) * [[1], [2], [3], [4], [5]])
    settings = {
        "topics": [list("abc"), list("aadf"), list("fg")],
        "dictionary": corpora.Dictionary(TEXTS),
        "coherence": "c_w2v",
    }
    for source in ({"keyed_vectors": vectors}, {"texts": TEXTS}):
        actual, expected = (kind(processes=1, **settings, **source) for kind in (CoherenceModel, models.CoherenceModel))
        assert_close(
            *(scorer.get_coherence_per_topic(None, True, True) for scorer in (actual, expected)), tolerance=1e-6
        )


def test_for_topics_reads_texts_once():
    class PassCounter(list):
        passes = 0

        def __iter__(self):
            self.passes += 1
            return super().__iter__()

    texts = PassCounter(TEXTS)
    candidates = [[list("abc")], [list("def")]]
    CoherenceModel.for_topics(candidates, texts=texts).compare_model_topics(candidates)
    assert texts.passes == 1


@pytest.mark.parametrize(
    ("topic", "message"),
    [("a b absent", "dropped from their topics: absent"), ("a b unseen", "in no text.*: unseen"), ("a", "one word")],
)
def test_words_that_gensim_ignores_cause_a_warning(topic, message):
    dictionary = FakeDictionary([*TEXTS, ["unseen"]])
    with pytest.warns(PalmettoWarning, match=message) as caught:
        CoherenceModel(topics=[topic.split()], texts=TEXTS, dictionary=dictionary).get_coherence()
    assert caught[0].filename == __file__
    with warnings.catch_warnings(action="error"):
        CoherenceModel(topics=[["a", "b"]], texts=TEXTS, dictionary=dictionary).get_coherence()


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"texts": ["a b", "b c"]}, "Text 0 is a string"),
        ({"texts": [[["a"]]]}, "lists of tokens"),
        ({"texts": TEXTS, "topics": ["a", "b"]}, "list of lists"),
        ({"texts": TEXTS, "topics": [["absent"]]}, "Topic 0: unable to interpret"),
        ({"texts": TEXTS, "coherence": "c_p"}, "Unknown coherence 'c_p'"),
        ({"texts": TEXTS, "index": CONFORMANCE / "lucene" / "exact"}, "cannot be combined"),
        ({"texts": TEXTS, "model": object()}, "another library's model"),
        ({"texts": TEXTS, "dictionary": {"a": 0, "b": 1}}, "map each id to a distinct string"),
        ({"texts": TEXTS, "dictionary": {0: "a", 1: "a"}}, "map each id to a distinct string"),
        ({"texts": TEXTS, "stemmed": True}, "need index="),
        ({"texts": TEXTS, "window_size": 0}, "1 or more"),
        ({"corpus": TEXTS, "dictionary": FakeDictionary(TEXTS), "coherence": "u_mass"}, "not a bag of words"),
    ],
)
def test_invalid_arguments_are_rejected(arguments, message):
    with pytest.raises(ValueError, match=message):
        CoherenceModel(**{"topics": [["a", "b"]], **arguments}).get_coherence()


def test_save_and_load_keep_scores(conformance_index, tmp_path):
    for source in ({"texts": [["river", "lake"], ["lake"]]}, {"index": conformance_index}):
        model = CoherenceModel(topics=[["river", "lake"]], **source)
        expected = model.get_coherence()
        model.save(tmp_path / "saved.bz2")
        assert bz2.decompress((tmp_path / "saved.bz2").read_bytes())
        assert CoherenceModel.load(tmp_path / "saved.bz2").get_coherence() == expected


def test_save_names_no_internal_module():
    model = CoherenceModel(topics=[["a", "b"]], texts=TEXTS)
    expected = model.get_coherence()
    model.save(file := io.BytesIO())
    assert set(re.findall(rb"(?:palmettopy|index_builder)[\w.]*", file.getvalue())) == {b"palmettopy"}
    assert pickle.loads(file.getvalue()).get_coherence() == expected


def test_load_of_earlier_release_names_the_upgrade_step(tmp_path):
    (tmp_path / "saved").write_bytes(b"cpalmettopy.dropin.coherence_model\nCoherenceModel\n.")
    with pytest.raises(InputError, match=r"saved needs the module palmettopy\.dropin.*create the CoherenceModel again"):
        CoherenceModel.load(tmp_path / "saved")


@pytest.mark.gensim
def test_class_passes_gensims_own_tests(monkeypatch, subtests):
    """They run from the installed package, with our class patched in, until they read a private attribute."""
    from gensim.test import test_coherencemodel

    monkeypatch.setattr(test_coherencemodel, "CoherenceModel", CoherenceModel)
    names = unittest.TestLoader().getTestCaseNames(test_coherencemodel.TestCoherenceModel)
    assert names
    for name in names:
        with subtests.test(name):
            try:
                test_coherencemodel.TestCoherenceModel(name).debug()
            except AttributeError as error:
                if error.name not in ("_accumulator", "_topics"):
                    raise
                pytest.skip(f"it reads gensim's private {error.name}")


def test_gensim_is_not_imported():
    program = (
        "import sys, palmettopy; palmettopy.CoherenceModel(topics=[['a', 'b']], texts=[['a', 'b']]).get_coherence(); "
        "sys.exit('gensim' in sys.modules)"
    )
    subprocess.run([sys.executable, "-c", program], check=True)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"measures": "c_p"}, "gensim has no measure c_p"),
        ({"measures": "c_v,gamma=2"}, "gensim has no measure c_v,gamma=2"),
        ({"measures": palmettopy.Measure(window=10)}, "gensim has no measure model=sliding"),
        ({"min_count": 5}, "no minimum count"),
    ],
)
def test_gensim_mode_rejects_unsupported_settings(options, message, conformance_index):
    with pytest.raises(InputError, match=message):
        conformance_index.score([["river", "lake"]], compat="gensim", **options)


def test_java_interfaces_reject_gensim_mode(conformance_index):
    from palmettopy.compat.jar_io import emulate_jar
    from palmettopy.palmetto import Palmetto

    with pytest.raises(InputError, match="cannot give gensim's numbers"):
        Palmetto(conformance_index.path, compat="gensim")
    with pytest.raises(InputError, match="cannot give gensim's numbers"):
        emulate_jar(conformance_index.path, "c_v", CONFORMANCE / "topics.txt", "gensim")


def test_explain_ignores_dropped_word(conformance_index):
    known = ["river", "lake", "water", "coach"]
    alone, beside = (conformance_index.explain(words, "npmi", compat="gensim") for words in (known, ["absent", *known]))
    assert (beside.weakest, beside.score_without_weakest) == ("coach", alone.score_without_weakest)
    assert np.isnan(beside.pair_values[0]).all()


@pytest.mark.parametrize("form", [list, iter, lambda texts: tqdm(iter(texts), total=4, disable=True)])
def test_score_keeps_the_case_of_tokens_as_gensim_does(form):
    scores = palmettopy.score(gensim_cases.CASED_TOPICS, "npmi", texts=form(gensim_cases.CASED_TEXTS), compat="gensim")
    assert_close(scores["npmi"], load_recording()["letter case"]["c_npmi"])
