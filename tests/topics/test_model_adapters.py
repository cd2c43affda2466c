"""Model adapters. The neural models are fakes with the real ones' attributes; every other library is real."""

import pprint
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from sklearn.base import BaseEstimator
from sklearn.cluster import KMeans
from sklearn.compose import make_column_transformer
from sklearn.decomposition import NMF, PCA, LatentDirichletAllocation, TruncatedSVD
from sklearn.feature_extraction.text import CountVectorizer, TfidfTransformer, TfidfVectorizer
from sklearn.feature_selection import SelectKBest, chi2
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, Normalizer, StandardScaler

from index_builder.errors import InputError
from palmettopy.topics import as_topics, parse_topics
from tests.reference import CONFORMANCE

from .support import TEXTS, Tensor, make_gensim_corpus

DOCUMENTS = list(map(" ".join, TEXTS))
WORDS = sorted({word for text in TEXTS for word in text})
# Two topics over WORDS: the first ranks the words from the start, and the second from the end.
WEIGHTS = np.array([np.arange(24.0, 0, -1), np.arange(1.0, 25)]) / 300
RANKED = [WORDS, WORDS[::-1]]


def take_top(count):
    return [words[:count] for words in RANKED]


def rank_words(weights, words):
    return np.asarray(words)[np.argsort(-weights, kind="stable")[:, :10]].tolist()


@pytest.mark.parametrize("kind", ["LdaModel", "LsiModel", "Nmf", "HdpModel"])
@pytest.mark.gensim
def test_as_topics_reads_gensim_model(kind):
    from gensim import models

    dictionary, corpus = make_gensim_corpus()
    model = getattr(models, kind)(corpus, id2word=dictionary, **{"T" if kind == "HdpModel" else "num_topics": 3})
    top_words = model.show_topics(3, num_words=10, formatted=False)
    expected = [[word for word, _ in pairs] for _, pairs in top_words]
    assert as_topics(model) == expected
    assert as_topics(model, vocabulary=sorted(dictionary.values(), reverse=True)) == expected
    assert (as_topics(model).name, as_topics(model).read_as) == (kind, "gensim model, with its own vocabulary")
    assert as_topics(model, topn=4) == [words[:4] for words in expected]
    for printed in (top_words, model.print_topics()):
        assert as_topics(printed) == parse_topics(str(printed)) == parse_topics(pprint.pformat(printed)) == expected


@pytest.mark.gensim
def test_as_topics_requires_vocabulary_without_id2word():
    from gensim import models

    dictionary, corpus = make_gensim_corpus()
    model = models.LdaModel(corpus, num_topics=2, random_state=0)
    with pytest.raises(InputError, match=r"Pass vocabulary=.*Dictionary"):
        as_topics(model)
    expected = [[dictionary[word] for word, _ in model.get_topic_terms(topic)] for topic in range(2)]
    assert as_topics(model, vocabulary=dictionary) == expected
    model.id2word = dictionary
    assert sorted(as_topics(model.top_topics(corpus, topn=10))) == sorted(expected)


@pytest.mark.parametrize(
    ("kind", "options", "count"),
    [
        ("LDAModel", {"k": 3}, 3),
        ("HDPModel", {"initial_k": 8}, None),
        ("HLDAModel", {"depth": 2}, None),
        ("PAModel", {"k1": 2, "k2": 3}, 3),
        ("HPAModel", {"k1": 2, "k2": 3}, 6),
        ("MGLDAModel", {"k_g": 1, "k_l": 1}, 2),
    ],
)
def test_as_topics_reads_tomotopy_model(kind, options, count):
    import tomotopy

    model = getattr(tomotopy, kind)(seed=0, **options)
    for text in TEXTS:
        model.add_doc(text)
    with pytest.raises(InputError, match="not fitted"):
        as_topics(model)
    model.train(20, workers=1)
    topics = as_topics(model)
    assert len(topics) == (count or model.live_k)
    assert topics == [[word for word, _ in model.get_topic_words(int(topic))] for topic in topics.ids]


def test_as_topics_reads_scikit_learn_model():
    vectorizer = CountVectorizer()
    model = LatentDirichletAllocation(2, random_state=0)
    with pytest.raises(InputError, match="not fitted"):
        as_topics(model)
    pipeline = make_pipeline(vectorizer, model).fit(DOCUMENTS)
    expected = rank_words(model.components_, WORDS)
    assert as_topics(pipeline) == as_topics(pipeline, vocabulary=WORDS[::-1]) == expected
    assert as_topics(model, vocabulary=vectorizer) == as_topics(model, vocabulary=vectorizer.vocabulary_) == expected
    with pytest.raises(InputError, match=r"LatentDirichletAllocation: .*vocabulary="):
        as_topics(model)


@pytest.mark.gensim
def test_as_topics_rejects_dictionary_filtered_after_training():
    from gensim.models import LdaModel

    dictionary, corpus = make_gensim_corpus()
    model = LdaModel(corpus, 2, dictionary)
    dictionary.filter_extremes(no_below=1, keep_n=20)
    with pytest.raises(InputError, match="filtered after training"):
        as_topics(model)


@pytest.mark.gensim
def test_compare_applies_vocabulary_only_to_models_without_one(conformance_index):
    from gensim.models import LdaModel

    texts = [line.split() for line in (CONFORMANCE / "corpus.txt").read_text("utf-8").splitlines()[:100]]
    dictionary, corpus = make_gensim_corpus(texts)
    vectorizer = CountVectorizer(analyzer=list)
    nmf = NMF(3, random_state=0, tol=0.01).fit(vectorizer.fit_transform(texts))
    lda = LdaModel(corpus, 3, dictionary, random_state=0)
    assert len(vectorizer.vocabulary_) == len(dictionary)
    assert vectorizer.vocabulary_ != dictionary.token2id

    words = {
        "lda": [[word for word, _ in lda.show_topic(topic)] for topic in range(3)],
        "nmf": rank_words(nmf.components_, vectorizer.get_feature_names_out()),
    }
    table = conformance_index.compare({"lda": lda, "nmf": nmf, "lists": words["lda"]}, ["npmi"], vocabulary=vectorizer)
    for name, topics in {**words, "lists": words["lda"]}.items():
        assert table.scores[name]["npmi"].tolist() == conformance_index.score(topics, ["npmi"])["npmi"].tolist()


def test_as_topics_uses_feature_names_of_training_frame():
    counts = CountVectorizer().fit_transform(DOCUMENTS).toarray()
    model = LatentDirichletAllocation(2, max_iter=2, random_state=0).fit(pd.DataFrame(counts, columns=WORDS))
    expected = rank_words(model.components_, WORDS)
    assert as_topics(model) == as_topics(model, vocabulary=WORDS[::-1]) == expected
    model.fit(pd.DataFrame(counts).add_prefix("x"))
    assert as_topics(model, vocabulary=WORDS) == expected
    with pytest.raises(InputError, match="vocabulary="):
        as_topics(model)


def test_as_topics_reads_best_estimator_of_search():
    pipeline = make_pipeline(CountVectorizer(), LatentDirichletAllocation(max_iter=2, random_state=0))
    search = GridSearchCV(pipeline, {"latentdirichletallocation__n_components": [2, 3]}, cv=2)
    with pytest.raises(InputError, match="not fitted"):
        as_topics(search)
    assert as_topics(search.fit(DOCUMENTS)) == rank_words(search.best_estimator_[-1].components_, WORDS)
    search = GridSearchCV(KMeans(random_state=0), {"n_clusters": [2]}, cv=2)
    assert as_topics(make_pipeline(CountVectorizer(), search).fit(DOCUMENTS)) == as_topics(search, vocabulary=WORDS)
    with pytest.raises(InputError, match="refit=True"):
        as_topics(GridSearchCV(KMeans(), {"n_clusters": [1]}, cv=2, refit=False).fit(np.eye(4)))


@pytest.mark.parametrize(
    "steps",
    [
        [TruncatedSVD(24, random_state=0)],
        [make_pipeline(TruncatedSVD(24, random_state=0), Normalizer()), "passthrough"],
        [FunctionTransformer(lambda counts: counts.toarray()), PCA(24)],
        [TruncatedSVD(24, random_state=0), StandardScaler()],
    ],
)
def test_as_topics_inverts_dimensionality_reduction(steps):
    pipeline = make_pipeline(TfidfVectorizer(), *steps, KMeans(2, n_init=3, random_state=0)).fit(DOCUMENTS)
    weights = pipeline[0].transform(DOCUMENTS).toarray()
    means = np.array([weights[pipeline[-1].labels_ == cluster].mean(axis=0) for cluster in range(2)])
    topics = as_topics(pipeline, topn=5)
    assert topics == [words[:5] for words in rank_words(means, WORDS)]
    assert "KMeans.cluster_centers_ mapped back through" in topics.read_as


def test_as_topics_inverts_feature_selection():
    pipeline = make_pipeline(
        CountVectorizer(), SelectKBest(chi2, k=12), TfidfTransformer(), LatentDirichletAllocation(2)
    )
    pipeline.fit(DOCUMENTS, [0, 1] * 20)
    expected = rank_words(pipeline[-1].components_, pipeline[:-1].get_feature_names_out())
    assert as_topics(pipeline) == as_topics(pipeline[1:], vocabulary=WORDS) == expected
    assert as_topics(pipeline[-1], vocabulary=pipeline[:-1]) == expected


def test_as_topics_rejects_generated_feature_names():
    reduced = make_pipeline(CountVectorizer(), TruncatedSVD(3), KMeans(2)).fit(DOCUMENTS)
    joined = make_pipeline(make_column_transformer((CountVectorizer(), "text")), KMeans(2))
    for model, vocabulary, message in [
        (reduced[-1], reduced[:-1], "'truncatedsvd0', not words"),
        (reduced[1:], None, "Pass vocabulary="),
        (joined.fit(pd.DataFrame({"text": DOCUMENTS})), None, "Pass vocabulary="),
        (make_pipeline(CountVectorizer(), TruncatedSVD(3), PCA(2)).fit(DOCUMENTS), None, "not those of words"),
    ]:
        with pytest.raises(InputError, match=message):
            as_topics(model, vocabulary=vocabulary)


def make_bertopic(**attributes):
    """With the outliers as topic -1, and 5 words a topic before the padding."""
    weights = np.vstack([np.ones(24), WEIGHTS])
    top_words = {
        topic: [*sorted(zip(WORDS, row, strict=True), key=lambda pair: -pair[1])[:5], ("", 1e-5)]
        for topic, row in enumerate(weights, -1)
    }
    defaults = {
        "topic_representations_": top_words,
        "c_tf_idf_": sparse.csr_matrix(weights),
        "vectorizer_model": CountVectorizer().fit(DOCUMENTS),
    }
    return SimpleNamespace(**defaults | attributes)


def test_as_topics_extends_bertopic_words_from_ctfidf():
    for topn in (3, 5, 20):
        topics = as_topics(make_bertopic(), vocabulary=WORDS[::-1], topn=topn)
        assert (topics, topics.ids) == (take_top(topn), ["0", "1"])
        assert "outliers" in topics.notes[0]
    assert as_topics(make_bertopic(c_tf_idf_=None)) == take_top(5)
    with pytest.raises(InputError, match="not fitted"):
        as_topics(make_bertopic(topic_representations_=None))


def test_as_topics_rejects_topn_above_stored_word_count():
    for model in (make_bertopic(c_tf_idf_=None), FAKE_MODELS["Top2Vec"]):
        with pytest.raises(InputError, match=r"^SimpleNamespace: 25 top words are asked for"):
            as_topics(model, topn=25)


def test_as_topics_does_not_extend_representation_model_words():
    chosen = {topic: [("b1", 0.7), ("a3", 0.6)] for topic in (-1, 0, 1)}
    assert as_topics(make_bertopic(topic_representations_=chosen, representation_model=object())) == [["b1", "a3"]] * 2


@pytest.mark.parametrize("label", [[("Water sports", 1)], [("Sport", 0.9), ("", 0)], [("Lakes", 1), ("Rivers", 1)]])
def test_as_topics_replaces_bertopic_llm_labels(label):
    labels = dict.fromkeys((-1, 0, 1), label)
    topics = as_topics(make_bertopic(topic_representations_=labels))
    assert (topics, topics.ids) == (take_top(10), ["0", "1"])
    assert "language model's labels" in topics.notes[0]
    mixed = make_bertopic().topic_representations_ | {1: label}
    assert as_topics(make_bertopic(topic_representations_=mixed, representation_model=object())) == take_top(10)
    with pytest.raises(InputError, match="save_ctfidf=True"):
        as_topics(make_bertopic(topic_representations_=labels, c_tf_idf_=None))


def make_trainer(weights=WEIGHTS, **attributes):
    defaults = {"get_beta": lambda: weights, "dataset": SimpleNamespace(vocab=WORDS), "model": object()}
    return SimpleNamespace(**defaults | attributes)


TURFTOPIC = {"get_topics": None, "get_vocab": lambda: np.array(WORDS, object), "fit": None}
CTM = {"get_topic_lists": None, "idx2token": dict(enumerate(WORDS)), "fit": None}
FASTOPIC = SimpleNamespace(get_beta=None, train_theta=None, beta=WEIGHTS, vocab=WORDS, fit=None)
FAKE_MODELS = {
    "turftopic": SimpleNamespace(**TURFTOPIC, components_=WEIGHTS),
    "turftopic model": SimpleNamespace(**TURFTOPIC, components_=WEIGHTS[[1, 0, 1]], classes_=np.array([-1, 0, 1])),
    "Top2Vec": SimpleNamespace(topic_words=np.array(RANKED), topic_vectors=None),
    "contextualized": SimpleNamespace(**CTM, best_components=Tensor(WEIGHTS)),
    "FASTopic": FASTOPIC,
    "FASTopic model": make_trainer(model=FASTOPIC, dataset=SimpleNamespace(vocab=WORDS[::-1])),
    "BERTopic": make_trainer(model=make_bertopic(), dataset=SimpleNamespace(vocab=WORDS[::-1])),
    "TopMost": make_trainer(),
}


@pytest.mark.parametrize("library", FAKE_MODELS)
def test_as_topics_reads_neural_model(library):
    topics = as_topics(FAKE_MODELS[library])
    assert (topics, topics.ids) == (take_top(10), ["0", "1"])
    assert topics.read_as.startswith(library)
    assert as_topics(FAKE_MODELS[library], vocabulary=WORDS[::-1], topn=20) == take_top(20)


def test_as_topics_reads_topmost_model_without_trainer():
    assert as_topics(SimpleNamespace(get_beta=lambda: Tensor(WEIGHTS)), vocabulary=WORDS) == take_top(10)


@pytest.mark.parametrize(
    ("model", "message"),
    [
        (SimpleNamespace(**TURFTOPIC), "not fitted"),
        (SimpleNamespace(**CTM, best_components=None), "not fitted"),
        (SimpleNamespace(get_beta=None, train_theta=None, beta=None), "not fitted"),
        (make_trainer(model=None), "not fitted"),
        (make_trainer(np.array([WEIGHTS, WEIGHTS])), "for each time"),
        (make_trainer((WEIGHTS, WEIGHTS)), "or language"),
    ],
)
def test_as_topics_rejects_unfitted_or_dynamic_model(model, message):
    with pytest.raises(InputError, match=message):
        as_topics(model)


@pytest.mark.gensim
def test_as_topics_rejects_ldaseq_with_valid_hint():
    from gensim.models import LdaSeqModel

    dictionary, corpus = make_gensim_corpus(TEXTS[:4])
    model = LdaSeqModel(
        corpus, [2, 2], dictionary, num_topics=2, passes=1, em_min_iter=1, em_max_iter=1, random_state=0
    )
    with pytest.raises(InputError, match=r"^LdaSeqModel: .*for each time.*dtm_coherence\(time\)"):
        as_topics(model)
    assert as_topics(model.dtm_coherence(1), topn=3) == [
        [word for word, _ in model.print_topic(topic, 1, 3)] for topic in range(2)
    ]


def test_as_topics_rejects_tomotopy_dynamic_model():
    import tomotopy

    with pytest.raises(InputError, match=r"get_topic_words\(k, timepoint\)"):
        as_topics(tomotopy.DTModel(k=2, t=2))


@pytest.mark.gensim  # bitermplus is installed on the same Python versions as gensim.
def test_as_topics_reads_bitermplus_model():
    import bitermplus

    counts, words, _ = bitermplus.get_words_freqs(DOCUMENTS)
    model = bitermplus.BTM(counts, words, T=2, seed=1)
    classifier = bitermplus.BTMClassifier(n_topics=2, max_iter=5, random_state=1)
    for unfitted in (model, classifier):
        with pytest.raises(InputError, match="not fitted"):
            as_topics(unfitted)
    model.fit(bitermplus.get_biterms(bitermplus.get_vectorized_docs(DOCUMENTS, words)), iterations=5, verbose=False)
    assert (
        as_topics(model, vocabulary=WORDS[::-1], topn=3) == bitermplus.get_top_topic_words(model, 3).T.values.tolist()
    )
    expected = list(classifier.fit(DOCUMENTS).get_topic_words(n_words=3).values())
    assert as_topics(classifier, topn=3) == as_topics(make_pipeline(classifier), topn=3) == expected


@pytest.mark.parametrize("class_name", ["LDA", "NMF", "LSA", "GSDMM", "AnchorLDA"])
def test_as_topics_reads_topica_model(class_name):
    import topica

    model = getattr(topica, class_name)(2)
    with pytest.raises(InputError, match="not fitted"):
        as_topics(model)
    model.fit(TEXTS)
    topics = as_topics(model, vocabulary=WORDS[::-1], topn=5)
    assert topics == model.top_words(5)
    assert topics.name == class_name


def test_as_topics_reads_topica_hlda_and_rejects_dtm():
    import topica

    model = topica.HLDA()
    model.fit(TEXTS)
    assert as_topics(model, topn=2) == [model.top_words(node, 2) for node in range(model.num_nodes)]
    with pytest.raises(InputError, match="for each time"):
        as_topics(topica.DTM(2))


@pytest.mark.slow
@pytest.mark.gensim  # pyLDAvis requires gensim.
def test_as_topics_reads_fully_ranked_pyldavis_terms():
    import pyLDAvis

    weights = np.random.default_rng(0).dirichlet(np.ones(24), 11)
    proportions = np.tile(np.arange(1, 12) / 66, (5, 1))
    data = pyLDAvis.prepare(weights, proportions, [100] * 5, WORDS, np.ones(24), R=12, n_jobs=1)
    topics = as_topics(data)
    assert topics == rank_words(weights[::-1], WORDS)  # pyLDAvis numbers the topics by descending size.
    assert topics.ids == [str(number) for number in range(1, 12)]
    from_frame = as_topics(data.topic_info)
    assert (from_frame, from_frame.ids) == (topics, topics.ids)
    with pytest.raises(InputError, match="at most 12"):
        as_topics(data, topn=13)


class UnknownModel(BaseEstimator):
    def fit(self, texts):
        self.weights = WEIGHTS
        return self


@pytest.mark.parametrize("model", [UnknownModel().fit(TEXTS), object(), StandardScaler().fit(WEIGHTS)])
def test_as_topics_reports_unknown_type(model):
    with pytest.raises(InputError, match=f"unknown type {type(model).__name__}"):
        as_topics(model)
