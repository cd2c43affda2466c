"""What the commands say about each cluster: its typical text, its majority label, and the confidence of a new text."""

import csv
import io
import json
import random
from collections import Counter

import numpy as np
import pytest
from sklearn.metrics import roc_auc_score

from palmettopy.clustering import cluster_texts, load_fit, score_clusters

from ..reference import SHARED, needs_shared
from .test_fit_format import EXPECTED_LABELS, FIT_DIRECTORY, NEW_TEXTS, KeywordEncoder

SUBJECTS = ["river lake water shore boat fish", "game team coach goal match player"]


def make_texts():
    """Return 30 and 20 texts with three words of a subject and one rare word, and each subject's full text."""
    rng = random.Random(0)
    subjects = [SUBJECTS[0]] * 30 + [SUBJECTS[1]] * 20
    texts = [" ".join([*rng.sample(subject.split(), 3), f"w{number}"]) for number, subject in enumerate(subjects)]
    return [*texts, "", *(subject.title() + "!" for subject in SUBJECTS)]


@pytest.mark.parametrize("method", ["gsdmm-merge", "gsdmm", "two-stage"])
def test_typical_text_has_most_of_its_clusters_words(method):
    clustering = cluster_texts(make_texts(), method, clusters=2)
    assert clustering.sizes.tolist() == [31, 21]
    assert clustering.typical_texts == make_texts()[-2:]


@pytest.mark.parametrize("method", ["gsdmm-merge", "gsdmm", "lda", "tolda"])
def test_confidence_falls_with_fraction_of_foreign_words(method):
    texts = ["river lake water shore", "river lake tax vote", "river tax vote law bill", "tax vote", ""]
    clustering = cluster_texts(make_texts(), method, clusters=2)
    labels, confidences = clustering.predict(texts, return_confidence=True)
    assert labels.tolist() == clustering.predict(texts).tolist()
    assert 1 >= confidences[0] > confidences[1] > confidences[2] > confidences[3] == confidences[4] == 0


def test_confidence_of_embedding_method_is_cosine_with_centroid():
    vectors = np.array([[1, 0, 0], [1, 0, 0], [-1, 0, 0], [-1, 0, 0]], float)
    clustering = cluster_texts(["a b", "c d", "e f", "g h"], "embedding", vectors=vectors, stopwords="none")
    _, confidences = clustering.predict(["x y"] * 2, vectors=[[3, 4, 0], [0, 0, 1]], return_confidence=True)
    assert confidences == pytest.approx([0.6, 0])


@pytest.mark.parametrize("name", EXPECTED_LABELS)
def test_format_1_gives_confidences(name):
    predictor = load_fit(FIT_DIRECTORY / f"{name}.npz")
    encoder = KeywordEncoder() if name == "encoder" else None
    labels, confidences = predictor.predict(NEW_TEXTS, encoder=encoder, return_confidence=True)
    assert labels.tolist() == EXPECTED_LABELS[name]
    assert not confidences[labels < 0].any()
    assert confidences[NEW_TEXTS.index("sugar, cherry")] > confidences[NEW_TEXTS.index("xqzt")]
    assert [len(array) for array in predictor.predict([], return_confidence=True)] == [0, 0]


@needs_shared
@pytest.mark.slow
def test_confidence_detects_held_out_classes():
    texts = np.array((SHARED / "short-texts" / "tweets.txt").read_text("utf-8").splitlines(), object)
    belongs = np.loadtxt(SHARED / "short-texts" / "tweets.labels.txt", int) % 4 > 0
    is_test = np.arange(len(texts)) % 3 == 0
    clustering = cluster_texts(list(texts[belongs & ~is_test]))
    _, confidences = clustering.predict(list(texts[is_test]), return_confidence=True)
    assert roc_auc_score(belongs[is_test], confidences) > 0.9


@pytest.mark.parametrize("seed", range(5))
def test_by_cluster_matches_counter(seed):
    rng = random.Random(seed)
    clusters = rng.choices([7, -1, 0, 30], [1, 2, 3, 4], k=60)
    labels = rng.choices(["sport", "sea", "law"], k=60)
    scores = score_clusters(clusters, labels)
    assert [(row.cluster, row.size) for row in scores.by_cluster] == Counter(clusters).most_common()
    for row in scores.by_cluster:
        counts = Counter(label for cluster, label in zip(clusters, labels, strict=True) if cluster == row.cluster)
        assert row.label == max(dict.fromkeys(labels), key=counts.__getitem__)
        assert row.purity == counts[row.label] / row.size


def test_by_cluster_names_topics_of_proportions():
    scores = score_clusters([[0, 0.1, 0.9], [0.2, 0, 0.8], [0.9, 0.1, 0]], ["sea", "sea", "sport"])
    assert scores.by_cluster == [(2, 2, "sea", 1), (0, 1, "sport", 1)]


@pytest.mark.slow
def test_commands_describe_each_cluster(palmetto, write_file):
    texts = make_texts()
    texts[-1] += " \x1b[0m" + " goal" * 3 + "." * 200
    write_file("".join(f"{text}\n" for text in texts if text), "texts.txt")
    write_file("=sea\n" * 29 + "sport\n" * 21 + "=sea\nsport\n", "labels.txt")
    lines = palmetto("cluster", "fit", "texts.txt", "-o", "fit", "--clusters", "2").stdout.splitlines()
    assert lines[1].split()[:2] == ["0", "31"]
    assert set(lines[1].split()[2:8]) == set(SUBJECTS[0].split())
    assert lines[2].strip() == f"> {texts[-2]}"
    assert lines[4].strip().startswith("> Game Team")
    assert all(len(line) <= 100 and line.isprintable() for line in lines)

    command = ["cluster", "score", "fit/assignments.txt", "labels.txt", "--by-cluster"]
    assert palmetto(*command).stdout.splitlines()[-2].split()[1:] == ["0", "31", "=sea", "0.96774"]
    rows = csv.DictReader(io.StringIO(palmetto(*command, "--format", "csv").stdout))
    assert [row["label"] for row in rows] == ["'=sea", "sport"]
    data = json.loads(palmetto(*command, "--format", "json").stdout)
    assert data["by_cluster"][1] == {"cluster": "1", "size": 21, "label": "sport", "purity": 1}

    output = palmetto("cluster", "predict", "fit", "-", "--confidence", input="team coach goal\ntax vote\n").stdout
    first, second = (line.split("\t") for line in output.splitlines())
    assert (first[0], float(first[1]) > 0.3, second) == ("1", True, ["-1", "0.0000"])
