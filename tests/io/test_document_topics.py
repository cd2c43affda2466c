"""`score_clusters` takes the objects in which libraries keep each document's topics."""

from types import SimpleNamespace

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

from index_builder.errors import InputError, PalmettoWarning
from palmettopy.clustering import score_clusters
from palmettopy.io.document_topics import extract_document_topics
from tests.topics.support import TEXTS, Tensor, make_gensim_corpus

LABELS = ["a", "b"] * 20
PROPORTIONS = np.array([[0.9, 0.1], [0.2, 0.8]] * 20)


@pytest.mark.parametrize("per_word_topics", [False, True])
@pytest.mark.gensim
def test_extract_reads_gensim_transformed_corpus(per_word_topics):
    from gensim.matutils import corpus2dense
    from gensim.models import LdaModel

    dictionary, corpus = make_gensim_corpus()
    model = LdaModel(corpus, 2, dictionary, passes=5, random_state=0, minimum_probability=0.1)
    expected = corpus2dense(model[corpus], 2).T
    assert (expected == 0).any()
    model.per_word_topics = per_word_topics
    for rows in (model[corpus], list(model[corpus]), model.get_document_topics(corpus)):
        assert extract_document_topics(rows) == pytest.approx(expected, abs=1e-3)
        assert score_clusters(rows, LABELS).ami == pytest.approx(1)


@pytest.mark.gensim
def test_score_clusters_rejects_other_gensim_objects():
    from gensim.models import LdaModel, TfidfModel

    dictionary, corpus = make_gensim_corpus()
    for source, message in [
        (corpus, "not the corpus itself"),
        (TfidfModel(corpus)[corpus], "TfidfModel gives no topics"),
        (LdaModel(corpus, 2, dictionary), r"Pass model\[corpus\]"),
    ]:
        with pytest.raises(InputError, match=message):
            score_clusters(source, LABELS)


def test_sparse_rows_may_be_empty_or_have_one_topic():
    with pytest.warns(PalmettoWarning, match=r"no topic is given for 1 document\."):
        assert score_clusters([[], [(0, 0.5)], [(0, 0.9)]], ["a", "b", "b"]).ami == pytest.approx(1)
    with pytest.raises(InputError, match="over the limit"):
        extract_document_topics([[(10**12, 1.0)]])


@pytest.mark.parametrize(
    ("kind", "options", "width"),
    [("LDAModel", {"k": 2}, 2), ("HDPModel", {"initial_k": 8}, 8), ("PAModel", {"k1": 1, "k2": 2}, 2)],
)
def test_extract_reads_tomotopy_model(kind, options, width):
    import tomotopy

    model = getattr(tomotopy, kind)(seed=0, min_cf=2, **options)
    for text in [*TEXTS, ["rare"]]:
        model.add_doc(text)
    with pytest.raises(InputError, match="not fitted"):
        extract_document_topics(model)
    model.train(50, workers=1)
    proportions = extract_document_topics(model)
    assert proportions.shape == (41, width)
    assert proportions.sum(axis=1) == pytest.approx([1] * 40 + [0], abs=1e-3)
    assert score_clusters(model, [*LABELS, "c"]).homogeneity == pytest.approx(1)


def test_extract_rejects_hlda():
    import tomotopy

    with pytest.raises(InputError, match="levels"):
        extract_document_topics(tomotopy.HLDAModel())


def test_bertopic_outliers_are_one_cluster():
    model = SimpleNamespace(topics_=[0, 1, -1, -1], probabilities_=np.array([0.9, 0.8, 0, 0]))
    with pytest.warns(PalmettoWarning, match="left 2 documents out"):
        assert score_clusters(model, ["a", "b", "c", "c"]).ami == pytest.approx(1)
    with pytest.raises(InputError, match="not fitted"):
        extract_document_topics(SimpleNamespace(topics_=None))


@pytest.mark.parametrize(
    "source",
    [
        Tensor(PROPORTIONS),
        list(map(Tensor, PROPORTIONS)),
        SimpleNamespace(doc_top=PROPORTIONS.argmax(axis=1)),
        SimpleNamespace(train_theta=PROPORTIONS),
        SimpleNamespace(training_doc_topic_distributions=PROPORTIONS),
    ],
)
def test_score_clusters_accepts_neural_model_attributes(source):
    assert score_clusters(source, LABELS).ami == pytest.approx(1)


def test_extract_reads_scikit_learn_labels():
    from sklearn.cluster import KMeans

    model = KMeans(2, random_state=0)
    with pytest.raises(InputError, match="KMeans: found no labels_"):
        extract_document_topics(model)
    assert score_clusters(model.fit(PROPORTIONS), LABELS).ami == pytest.approx(1)


@pytest.mark.parametrize(
    "source", [[], [[]], [0, 1], "file", PROPORTIONS, PROPORTIONS.tolist(), [(0, 0.5)], pd.DataFrame({"fit": [0]})]
)
def test_extract_returns_none_for_plain_data(source):
    assert extract_document_topics(source) is None


def test_topica_gives_its_document_topic_matrix():
    import topica

    model = topica.LDA(2, seed=1)
    with pytest.raises(InputError, match="not fitted"):
        extract_document_topics(model)
    model.fit(TEXTS)
    assert np.array_equal(extract_document_topics(model), model.doc_topic)
    assert score_clusters(model, LABELS).ami == pytest.approx(1)


@pytest.mark.gensim  # bitermplus is installed on the same Python versions as gensim.
def test_bitermplus_classifier_gives_its_labels():
    from bitermplus import BTMClassifier

    model = BTMClassifier(n_topics=2, max_iter=20, random_state=1).fit(list(map(" ".join, TEXTS)))
    assert score_clusters(model, LABELS).ami == pytest.approx(1)


@pytest.mark.parametrize("frame_class", [pd.DataFrame, pl.DataFrame, pl.LazyFrame, pa.table])
def test_every_data_frame_library_gives_proportions_and_labels(frame_class):
    proportions = frame_class({"topic_0": PROPORTIONS[:, 0], "topic_1": PROPORTIONS[:, 1]})
    assert score_clusters(proportions, frame_class({"label": LABELS})).ami == pytest.approx(1)


def test_topica_embedding_clusterer_gives_its_labels():
    import topica

    model = topica.BERTopic(min_cluster_size=5, n_components=2)
    model.fit(TEXTS, np.tile(np.eye(2, 3), (20, 1)) + np.random.default_rng(0).normal(0, 0.02, (40, 3)))
    assert extract_document_topics(model).tolist() == list(model.labels)
    with pytest.raises(InputError, match="no single document-topic matrix"):
        extract_document_topics(topica.HLDA())
