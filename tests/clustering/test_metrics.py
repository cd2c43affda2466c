"""The clustering metrics, `score_clusters` and the command `cluster score`."""

import itertools
import json
import math
import subprocess
import sys
from collections import Counter

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from sklearn import metrics as sklearn_metrics

from index_builder.errors import InputError, MissingFileError, PalmettoWarning
from palmettopy.clustering import metrics, score_clusters

CLASSES = ["a", "a", "a", "b", "b", "b"]
CLUSTERS = [0, 0, 1, 1, 2, 2]
PROPORTIONS = np.eye(3)[CLUSTERS] * 0.625 + 0.125


def compute_mutual_information(first, second):
    n = len(first)
    rows = Counter(first)
    columns = Counter(second)
    cells = Counter(zip(first, second, strict=True))
    return sum(count / n * math.log(n * count / (rows[a] * columns[b])) for (a, b), count in cells.items())


def test_metrics_equal_a_worked_example():
    # Clusters {a a} {a b} {b b}. Only the middle third of the documents has an uncertain class.
    class_entropy = math.log(2)
    cluster_entropy = math.log(3)
    mutual = class_entropy - math.log(2) / 3
    expected_mutual = np.mean(
        [compute_mutual_information(CLASSES, order) for order in itertools.permutations(CLUSTERS)]
    )
    homogeneity = mutual / class_entropy
    completeness = mutual / cluster_entropy
    assert score_clusters(CLUSTERS, CLASSES).to_dict() == pytest.approx(
        {
            "purity": (2 + 1 + 2) / 6,
            "homogeneity": homogeneity,
            "completeness": completeness,
            "v_measure": 2 * homogeneity * completeness / (homogeneity + completeness),
            "nmi": mutual / ((class_entropy + cluster_entropy) / 2),
            "ami": (mutual - expected_mutual) / (cluster_entropy - expected_mutual),
            # Of 15 pairs, 6 share a class, 3 share a cluster, and 2 share both.
            "ari": (2 - 6 * 3 / 15) / ((6 + 3) / 2 - 6 * 3 / 15),
            "accuracy": (2 + 2) / 6,
            "clusters": 3,
            "classes": 2,
        },
        abs=1e-12,
    )


@pytest.mark.parametrize("seed", range(20))
def test_accuracy_equals_brute_force_matching(seed):
    rng = np.random.default_rng(seed)
    clusters, classes = (rng.integers(size, size=9) for size in rng.integers(1, 6, 2))
    best = max(np.mean(np.array(names)[clusters] == classes) for names in itertools.permutations(range(5)))
    assert score_clusters(clusters, classes).accuracy == pytest.approx(best)


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore:The number of unique classes")
@pytest.mark.parametrize("document_count", [1, 2, 3, 7, 60, 4000])
def test_metrics_equal_scikit_learn(document_count):
    rng = np.random.default_rng(document_count)
    partitions = [np.zeros(document_count, int), rng.integers(2, size=document_count)]
    partitions += [rng.zipf(1.5, document_count) % 50, partitions[1] * 3 + rng.integers(3, size=document_count)]
    partitions += [np.arange(document_count)] if document_count < 100 else []
    for labels_true, labels_pred in itertools.product(partitions, repeat=2):
        homogeneity, completeness, v_measure = sklearn_metrics.homogeneity_completeness_v_measure(
            labels_true, labels_pred
        )
        expected = {
            "homogeneity": homogeneity,
            "completeness": completeness,
            "v_measure": v_measure,
            "nmi": sklearn_metrics.normalized_mutual_info_score(labels_true, labels_pred),
            "ami": sklearn_metrics.adjusted_mutual_info_score(labels_true, labels_pred, average_method="max"),
            "ari": sklearn_metrics.adjusted_rand_score(labels_true, labels_pred),
        }
        if expected["ari"] == 1:
            # For two partitions into singletons, AMI is 0 / 0, and scikit-learn's result depends on rounding.
            expected["ami"] = 1
        scores = metrics.ClusterScores(labels_true, labels_pred)
        assert {name: getattr(scores, name) for name in expected} == pytest.approx(expected, abs=1e-10)


def test_purity_imports_neither_scipy_nor_scikit_learn():
    script = (
        "import sys; from palmettopy.clustering import score_clusters;"
        "print(score_clusters([0, 0], [0, 1]).to_dict(['purity']), {'scipy', 'sklearn'} & set(sys.modules))"
    )
    output = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True).stdout
    assert output.strip() == "{'purity': 0.5, 'clusters': 1, 'classes': 2} set()"


def test_score_command_prints_only_the_requested_metrics(palmetto, tmp_path):
    (tmp_path / "a").write_text("0\n0\n1\n1\n2\n2")
    output = palmetto("cluster", "score", "a", "a", "-m", "ami", "-m", "purity", "--format", "csv").stdout
    assert output.splitlines()[0] == "assignments,ami,purity,clusters,classes"
    assert "Did you mean 'purity'" in palmetto("cluster", "score", "a", "a", "-m", "purty").stderr


def test_ami_is_1_for_equal_and_0_for_random_partitions():
    labels, others = np.random.default_rng(0).integers(40, size=(2, 2000))
    assert score_clusters(39 - labels, labels).ami == pytest.approx(1)
    scores = score_clusters(others, labels)
    assert abs(scores.ami) < 0.01 < 0.1 < scores.nmi


def test_score_clusters_accepts_arrays_and_tables(tmp_path):
    expected = score_clusters(CLUSTERS, CLASSES)
    np.save(tmp_path / "proportions.npy", PROPORTIONS)
    np.save(tmp_path / "clusters.npy", CLUSTERS)
    pd.DataFrame({"label": CLASSES, "cluster": CLUSTERS}).to_csv(tmp_path / "both.csv")
    for source in (PROPORTIONS, sparse.csr_array(PROPORTIONS), pd.DataFrame(PROPORTIONS), *tmp_path.iterdir()):
        assert score_clusters(source, pd.Series(CLASSES)) == expected
    assert score_clusters(CLUSTERS, tmp_path / "both.csv") == expected


def test_hierarchical_separates_documents_with_the_same_largest_topic(monkeypatch):
    proportions = [[0.5, 0.4 + n / 100, 0.1 - n / 100] for n in range(3)] + [[0.5, 0.1, 0.4]] * 3
    assert score_clusters(proportions, CLASSES).clusters == 1
    assert score_clusters(proportions, CLASSES, hierarchical=2).ami == pytest.approx(1)
    with pytest.raises(InputError, match="needs topic proportions"):
        score_clusters(CLUSTERS, CLASSES, hierarchical=2)
    monkeypatch.setattr(metrics, "_MAX_HIERARCHICAL_DOCUMENTS", 5)
    with pytest.raises(InputError, match=r"has 6 documents.* to 5"):
        score_clusters(proportions, CLASSES, hierarchical=2)


def test_score_clusters_gives_zero_rows_their_own_cluster():
    with pytest.warns(PalmettoWarning, match=r"no topic is given for 1 document\."):
        assert score_clusters([[1, 0], [0, 1], [0, 0]], list("abc")).clusters == 3


def test_score_clusters_warns_about_labels_that_differ_in_case():
    with pytest.warns(PalmettoWarning, match="'A' and 'a' count as two"):
        assert score_clusters(CLUSTERS, ["A", *CLASSES[1:]]).classes == 3


def test_score_clusters_rejects_invalid_sources(tmp_path):
    np.save(tmp_path / "objects.npy", np.array([{}], dtype=object))
    with pytest.raises(InputError, match=r"objects\.npy"):
        score_clusters(tmp_path / "objects.npy", CLASSES)
    with pytest.raises(MissingFileError):
        score_clusters(tmp_path / "absent", CLASSES)
    with pytest.raises(InputError, match="labels come last"):
        score_clusters(CLASSES, PROPORTIONS)
    with pytest.raises(InputError, match="document 2 has no label"):
        score_clusters([0, 1], ["a", None])


@pytest.mark.slow
def test_score_command_prints_json_and_tables(palmetto, tmp_path):
    (tmp_path / "=a").write_text("0\n0\n1\n1\n2\n2")
    (tmp_path / "labels").write_text("\n".join(CLASSES))
    expected = score_clusters(CLUSTERS, CLASSES).to_dict()
    printed = json.loads(palmetto("cluster", "score", "=a", "labels", "--format", "json").stdout)
    assert printed.pop("read_as") == "clusters: one on each line; labels: one on each line; rows paired in order"
    assert printed == expected
    header, first, second = palmetto("cluster", "score", "=a", "labels", "labels").stdout.splitlines()
    assert header.split() == ["assignments", *expected]
    assert first.split()[:2] == ["=a", "0.83333"]
    assert second.split() == ["labels", *["1.00000"] * 8, "2", "2"]
