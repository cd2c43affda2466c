"""`cluster_texts`, `Clustering`, `load_fit` and the commands `cluster fit` and `cluster predict`."""

import json
import random
import re
import subprocess
import sys
from importlib.util import find_spec
from types import SimpleNamespace

import numpy as np
import pytest
from scipy import sparse
from sklearn.base import clone
from sklearn.cluster import KMeans
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.pipeline import make_pipeline

from index_builder.errors import InputError, OutputExistsError, PalmettoWarning
from palmettopy.clustering import (
    GSDMM,
    METHODS,
    MergedGSDMM,
    TwoStage,
    cluster_texts,
    count_words,
    load_fit,
    score_clusters,
)
from palmettopy.topics import as_topics, read_topics

SUBJECTS = ["river lake water stream valley", "game team player season coach", "cake apple banana cherry sugar"]
CLASSES = [0] * 40 + [1] * 30 + [2] * 20
_random = random.Random(0)
TEXTS = [" ".join(_random.sample(SUBJECTS[subject].split(), 4)) for subject in CLASSES]
WORD_VECTORS = {
    word: np.eye(3)[subject] * 5 + np.random.default_rng(len(word)).normal(0, 0.3, 3)
    for subject, words in enumerate(SUBJECTS)
    for word in words.split()
}
NEW_TEXTS = ["A coach for the team", "sugar, cherry", "", "The river's water", "xqzt"]
STAGES = [method for method in METHODS if method != "two-stage"]


class Encoder:
    """Sums word vectors. Its vocabulary has one word that the texts lack."""

    def encode(self, texts):
        vectors = {**WORD_VECTORS, "ocean": WORD_VECTORS["river"]}
        return [sum((vectors.get(word, 0) for word in text.split()), np.full(3, 0.1)) for text in texts]


def get_min_purity(method):
    """Return the purity threshold. Two methods report a single Gibbs sample of each token's topic, which is noisy."""
    return 0.95 if method in ("lflda", "tolda") else 1


def get_vector_options(*methods):
    return {"vectors": WORD_VECTORS} if {"lflda", "lfdmm", "lctm", "embedding"} & {*methods} else {}


@pytest.mark.slow
@pytest.mark.parametrize("method", METHODS)
def test_cluster_texts_separates_subjects_and_keeps_empty_rows(method):
    def fit_texts(texts, **options):
        return cluster_texts(texts, method, **get_vector_options(method), **options)

    clustering = fit_texts(["", *TEXTS, "?!"], max_clusters=12)
    labels = clustering.assignments
    assert labels[0] == labels[-1] == -1
    assert score_clusters(labels[1:-1], CLASSES).purity >= get_min_purity(method)
    sizes = np.bincount(labels[1:-1]).tolist()
    assert sizes == sorted(sizes, reverse=True)
    assert len(sizes) == len(clustering.topics) <= 12
    for label, subject in zip(labels[1:-1], CLASSES, strict=True) if get_min_purity(method) == 1 else ():
        assert set(clustering.topics[label]) <= set(SUBJECTS[subject].split())
    assert fit_texts(["", *TEXTS, "?!"], max_clusters=12).assignments.tolist() == labels.tolist()
    assert fit_texts(["river lake"]).assignments.tolist() == [0]
    assert fit_texts(["river river", "river"], max_clusters=1).predict(["a river"]).tolist() == [0]


@pytest.mark.slow
@pytest.mark.parametrize("method", METHODS)
def test_cluster_texts_returns_the_requested_cluster_count(method):
    for clusters in (1, 2, 9):
        clustering = cluster_texts(TEXTS, method, clusters=clusters, **get_vector_options(method))
        assert set(clustering.assignments) == set(range(clusters))
        assert set(clustering.predict(TEXTS)) <= set(range(clusters))


@pytest.mark.slow
@pytest.mark.parametrize("method", STAGES)
def test_two_stage_accepts_every_method_as_either_stage(method):
    order = np.random.default_rng(0).permutation(90)
    texts = ["", *(TEXTS[text] for text in order)]
    as_second = {"first": "gsdmm-merge", "second": method, "settings": {"first__n_clusters": 6}}
    for stages in ({"first": method, "second": "gsdmm"}, as_second):
        clustering = cluster_texts(texts, "two-stage", max_clusters=20, **stages, **get_vector_options(method))
        assert score_clusters(clustering.assignments[1:], np.array(CLASSES)[order]).purity >= get_min_purity(method)


@pytest.mark.parametrize("method", METHODS)
def test_load_fit_predicts_new_texts(method, tmp_path):
    shuffled = random.Random(0).sample(TEXTS, len(TEXTS))
    clustering = cluster_texts(shuffled, method, max_clusters=6, stopwords="en", **get_vector_options(method))
    clustering.save(tmp_path)
    labels = load_fit(tmp_path).predict(NEW_TEXTS).tolist()
    assert labels == clustering.predict(NEW_TEXTS).tolist()
    assert labels[2] == labels[4] == -1
    for label, subject in ((labels[0], 1), (labels[1], 2), (labels[3], 0)):
        assert set(clustering.topics[label]) <= set(SUBJECTS[subject].split())


def test_predict_encodes_unknown_words_and_rejects_another_encoder(tmp_path):
    clustering = cluster_texts(TEXTS, encoder=Encoder())
    assert clustering.assignments.tolist() == CLASSES
    assert clustering.predict(["ocean", "", "cake"]).tolist() == [0, -1, 2]
    clustering.save(tmp_path)
    assert load_fit(tmp_path).predict(["an ocean"], encoder=Encoder()).tolist() == [0]
    with pytest.raises(InputError, match="Give the same encoder again"):
        load_fit(tmp_path).predict(["an ocean"])
    other = SimpleNamespace(encode=lambda texts: np.roll(Encoder().encode(texts), 1, axis=1))
    with pytest.raises(InputError, match="not the encoder that the fit was made with"):
        load_fit(tmp_path).predict(["an ocean"], encoder=other)
    assert cluster_texts(TEXTS, "lfdmm", encoder=Encoder()).predict(["a cake"]).tolist() == [2]


def test_predict_requires_text_vectors_if_the_fit_had_them():
    clustering = cluster_texts(TEXTS, vectors=np.eye(3)[CLASSES])
    assert clustering.predict(["xqzt blorp"], vectors=[[0, 1, 0]]).tolist() == [1]
    for options, message in (({}, "pass `vectors`"), ({"vectors": [[0, 1]]}, "dimension 3, not 2")):
        with pytest.raises(InputError, match=message):
            clustering.predict(["a river"], **options)


def test_load_fit_rejects_corrupt_and_pickled_files(tmp_path):
    cluster_texts(TEXTS).save(tmp_path)
    path = tmp_path / "fit.npz"
    content = path.read_bytes()
    arrays = dict(np.load(path))
    for change in ({"bias": np.array([{}, {}, {}])}, {"idf": arrays["idf"][1:]}, {"bias": np.full(3, np.nan)}, None):
        path.write_bytes(content[:-30]) if change is None else np.savez(path, **{**arrays, **change})
        with pytest.raises(InputError, match="is not a saved fit, or is corrupt"):
            load_fit(tmp_path)


@pytest.mark.parametrize("method", ["gsdmm-merge", "embedding"])
def test_cluster_texts_gives_identical_texts_one_label(method):
    assert set(cluster_texts(["river lake"] * 30, method, vectors=WORD_VECTORS).assignments) == {0}


def test_two_stage_passes_settings_to_default_stages():
    stages = cluster_texts(TEXTS, "two-stage", settings={"first__beta": 0.05, "second__passes": 2}).estimator
    assert (stages.first_.beta, stages.second_.passes) == (0.05, 2)


def test_cluster_texts_warns_about_missing_word_vectors():
    with pytest.warns(PalmettoWarning, match="56% of the texts' tokens have no vector"):
        cluster_texts(TEXTS, vectors={word: WORD_VECTORS[word] for word in SUBJECTS[0].split()})


def test_default_method_estimates_cluster_count_up_to_max_clusters():
    assert cluster_texts(TEXTS).assignments.tolist() == CLASSES
    assert len(cluster_texts(TEXTS, max_clusters=2).topics) == 2


def test_estimators_work_with_scikit_learn():
    pipeline = clone(make_pipeline(CountVectorizer(), MergedGSDMM(random_state=0)))
    assert pipeline.fit_predict(TEXTS).tolist() == CLASSES
    assert sorted(as_topics(pipeline)[0]) == sorted(SUBJECTS[0].split())
    counts, _ = count_words(TEXTS)
    stages = TwoStage(first=KMeans(9), second=MergedGSDMM(), random_state=0).fit(counts)
    assert stages.labels_.tolist() == CLASSES
    assert len(stages.second_.labels_) == 9


@pytest.mark.slow
@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: GSDMM().fit(TEXTS), "Expected word counts"),
        (lambda: GSDMM().fit([[0.5, 1]]), "non-negative integers"),
        (lambda: GSDMM().fit([[-1, 1]]), "non-negative integers"),
        (lambda: GSDMM(beta=0).fit([[1, 1]]), "beta"),
        (lambda: GSDMM(0).fit([[1, 1]]), "max_clusters"),
        (lambda: GSDMM(1000).fit(sparse.eye(1000, 10**6)), "over the limit"),
        (lambda: cluster_texts(["", "? !"]), "No text has a word"),
        (lambda: cluster_texts(TEXTS, "gsdm"), "Did you mean 'gsdmm'"),
        (lambda: cluster_texts(TEXTS, first="lda"), "Only --method two-stage"),
        (lambda: cluster_texts(TEXTS, clusters=91), "90 texts with words cannot make 91"),
        (lambda: cluster_texts(TEXTS, clusters=16), "too few or too alike"),
        (lambda: MergedGSDMM(n_clusters=6001).fit(sparse.eye(7000)), "up to 6,000 clusters"),
        (lambda: cluster_texts(TEXTS, levels=[0]), "Each level"),
        (lambda: cluster_texts(TEXTS, "gsdmm", levels=[2]), "Unknown setting of GSDMM 'levels'"),
        (lambda: cluster_texts(TEXTS, settings={"bta": 1}), "Did you mean 'beta'"),
        (lambda: cluster_texts(TEXTS, settings={"beta": "x"}), "beta must be a number"),
        (lambda: cluster_texts(TEXTS, "lflda"), "needs word vectors"),
        (lambda: cluster_texts(TEXTS, "lctm", vectors=np.eye(90)), "does not use text vectors"),
        (lambda: cluster_texts(TEXTS, "embedding"), "needs vectors"),
        (lambda: cluster_texts(TEXTS, "gsdmm", vectors=WORD_VECTORS), "would not use the vectors"),
        (lambda: cluster_texts(TEXTS, vectors=WORD_VECTORS, encoder=Encoder()), "not both"),
        (lambda: cluster_texts(TEXTS, vectors=np.eye(89)), "expected 90 rows"),
        (lambda: cluster_texts(TEXTS, "tolda", settings={"slices": [1, 2]}), "each of 90 texts"),
        (lambda: cluster_texts(TEXTS).predict(NEW_TEXTS, encoder=Encoder()), "without an encoder"),
        (lambda: GSDMM().fit([[1, 1]]).predict([[1]]), "has 2 words"),
    ],
)
def test_invalid_input_raises_an_error_that_names_the_cause(call, message):
    with pytest.raises(InputError, match=message):
        call()


def test_save_round_trips_topics_with_punctuation(tmp_path):
    clustering = cluster_texts(["a, b, c,"] * 3, tokenizer="whitespace")
    clustering.save(tmp_path)
    assert read_topics(tmp_path / "topics.txt") == [["a,", "b,", "c,"]]
    with pytest.raises(OutputExistsError):
        clustering.save(tmp_path)


@pytest.mark.slow
def test_fit_command_output_is_readable_by_score_commands(palmetto, tmp_path, conformance_index):
    (tmp_path / "texts.txt").write_text("\n".join([*(f"The {text}." for text in TEXTS), "", ""]))
    (tmp_path / "labels.txt").write_text("\n".join(map(str, [*CLASSES, 3])))
    result = palmetto("cluster", "fit", "texts.txt", "-o", "out", "--stopwords", "en")
    assert "91 texts in 3 clusters" in result.stderr
    assert (tmp_path / "out" / "assignments.txt").read_text().split() == [*map(str, CLASSES), "-1"]
    scored = palmetto("cluster", "score", "out/assignments.txt", "labels.txt", "--format", "json")
    assert json.loads(scored.stdout)["ami"] == pytest.approx(1)
    scored = palmetto("score", conformance_index.path, "out/topics.txt", "-m", "npmi", "--format", "json")
    assert [set(topic["words"]) for topic in json.loads(scored.stdout)["topics"]] == [set(s.split()) for s in SUBJECTS]
    second_run = palmetto("cluster", "fit", "texts.txt", "-o", "out")
    assert second_run.returncode == 1
    assert "--overwrite" in second_run.stderr


def test_fit_help_lists_methods_without_importing_scikit_learn():
    script = (
        "import sys, palmettopy.cli.cluster as c; c.command(['fit', '--help'], standalone_mode=False);"
        "sys.exit('sklearn' in sys.modules)"
    )
    help_text = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True).stdout
    assert all(method in help_text for method in METHODS)


@pytest.mark.slow
def test_fit_command_accepts_vectors_settings_and_levels(palmetto, tmp_path):
    (tmp_path / "texts.txt").write_text("\n".join(TEXTS))
    (tmp_path / "new.txt").write_text("\n".join(NEW_TEXTS))
    (tmp_path / "words.txt").write_text("".join(f"{word} {x} {y} {z}\n" for word, (x, y, z) in WORD_VECTORS.items()))
    options = ["--vectors", "words.txt", "--clusters", "3", "--levels", "2,5", "--set", "beta=0.05", "--stem", "en"]
    assert palmetto("cluster", "fit", "texts.txt", "-o", "out", *options).returncode == 0
    levels = np.genfromtxt(tmp_path / "out" / "levels.csv", int, delimiter=",", names=True)
    assert (len(set(levels["k2"])), len(set(levels["k5"])), len(levels)) == (2, 5, 90)
    predicted = palmetto("cluster", "predict", "out", "new.txt")
    assert predicted.stdout.split() == ["1", "2", "-1", "0", "-1"]
    assert "2 here" in predicted.stderr
    cluster_texts(TEXTS).save(tmp_path / "out", overwrite=True)
    assert not (tmp_path / "out" / "levels.csv").exists()


@pytest.mark.slow
def test_fit_command_keeps_old_files_if_writing_fails(tmp_path):
    resource = pytest.importorskip("resource")
    (tmp_path / "texts.txt").write_text("\n".join(TEXTS))
    cluster_texts(TEXTS[::-1], levels=[2]).save(tmp_path / "out")
    old_files = {path.name: path.read_bytes() for path in (tmp_path / "out").iterdir()}
    # The new assignments and topics fit within the limit, and the last file does not.
    result = subprocess.run(
        [sys.executable, "-B", "-m", "palmettopy", "cluster", "fit", "texts.txt", "-o", "out", "--overwrite"],
        cwd=tmp_path,
        capture_output=True,
        text=True,
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (1000, 1000)),
    )
    assert result.returncode == 1
    assert re.fullmatch(r"Error: out/\S+: File too large\.\n", result.stderr)
    assert {path.name: path.read_bytes() for path in (tmp_path / "out").iterdir()} == old_files


@pytest.mark.skipif(not find_spec("sentence_transformers"), reason="needs the extra 'encoder'")
@pytest.mark.slow
def test_real_encoder_groups_texts_without_shared_words(tmp_path):
    # PyTorch's threads and memory stay out of the process that runs the other tests.
    script = """
from palmettopy.clustering import cluster_texts, load_fit
texts = ["dogs bark", "puppy kennel", "canine leash", "stock market", "shares investors", "trading equities"]
clustering = cluster_texts(texts, clusters=2, encoder="sentence-transformers/all-MiniLM-L6-v2")
clustering.save("out")
print(*clustering.assignments, *load_fit("out").predict(["a poodle", "dividends"]))
cluster_texts(texts, encoder="./no/such/directory")
"""
    result = subprocess.run([sys.executable, "-c", script], cwd=tmp_path, capture_output=True, text=True)
    assert result.stdout.strip() in ("0 0 0 1 1 1 0 1", "1 1 1 0 0 0 1 0"), result.stderr
    assert "InputError: Cannot load the encoder ./no/such/directory" in result.stderr


def test_clustering_topics_are_named_after_the_estimator():
    assert cluster_texts(["river lake", "game team"], "gsdmm").topics.name == "GSDMM"
