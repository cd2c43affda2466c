"""Files that topic model libraries have just written, sent to the server as the page sends them."""

import json
import pprint

import numpy as np
import pytest

from ..reference import CONFORMANCE

pytestmark = pytest.mark.slow
DOCUMENTS = [line for line in (CONFORMANCE / "corpus.txt").read_text("utf-8").split("\n") if line.strip()][:300]
TEXTS = [[word for word in document.lower().split() if word.isalpha()] for document in DOCUMENTS]
TOPIC_COUNT = 3
TOPN = 10


@pytest.fixture
def check_files(url, http, conformance_index, tmp_path):
    """A function that checks that each file in `tmp_path` is read and scored as the `expected` topics."""

    def check(expected):
        paths = sorted(tmp_path.iterdir())
        models = [{"name": path.name, **http.post(url + "api/text", path.read_bytes()).json()} for path in paths]
        request = {"models": models, "measures": ["npmi"], "topn": TOPN, "review": True}
        response = http.post(url + "api/compare", json=request)
        assert response.ok, response.text
        expected_scores = conformance_index.score(expected, "npmi")["npmi"].tolist()
        for path, model in zip(paths, response.json()["models"], strict=True):
            assert [topic["words"] for topic in model["topics"]] == expected, path.name
            assert [topic["scores"]["npmi"] for topic in model["topics"]] == expected_scores, path.name

    return check


def test_server_reads_scikit_learn_weights_saved_by_pandas(check_files, tmp_path):
    import pandas as pd
    from sklearn.decomposition import LatentDirichletAllocation
    from sklearn.feature_extraction.text import CountVectorizer

    vectorizer = CountVectorizer(min_df=3)
    counts = vectorizer.fit_transform(map(" ".join, TEXTS))
    model = LatentDirichletAllocation(TOPIC_COUNT, random_state=0).fit(counts)
    weights = pd.DataFrame(model.components_, columns=vectorizer.get_feature_names_out())
    weights.to_csv(tmp_path / "weights.csv")
    weights.to_excel(tmp_path / "weights.xlsx")
    check_files([row.nlargest(TOPN).index.tolist() for _, row in weights.iterrows()])


def test_server_reads_tomotopy_output(check_files, tmp_path):
    import tomotopy

    model = tomotopy.LDAModel(k=TOPIC_COUNT, seed=0)
    for text in filter(None, TEXTS):
        model.add_doc(text)
    model.train(20, workers=1)
    topics = [model.get_topic_words(index, TOPN) for index in range(TOPIC_COUNT)]
    (tmp_path / "topics.json").write_text(json.dumps(topics))
    (tmp_path / "printed.txt").write_text("\n".join(map(str, topics)))
    with (tmp_path / "summary.txt").open("w") as file:
        model.summary(initial_hp=False, params=False, topic_word_top_n=TOPN, file=file)
    check_files([[word for word, _ in pairs] for pairs in topics])


def test_server_reads_topica_output(check_files, tmp_path):
    import topica

    model = topica.LDA(TOPIC_COUNT)
    model.fit(list(filter(None, TEXTS)))
    topics = model.top_words(TOPN)
    (tmp_path / "topics.json").write_text(json.dumps(topics))
    (tmp_path / "printed.txt").write_text(pprint.pformat(topics))
    check_files(topics)


@pytest.mark.gensim
def test_server_reads_gensim_output(check_files, tmp_path):
    from gensim.corpora import Dictionary
    from gensim.models import LdaModel

    dictionary = Dictionary(TEXTS)
    model = LdaModel(list(map(dictionary.doc2bow, TEXTS)), TOPIC_COUNT, dictionary, random_state=0)
    topics = model.show_topics(formatted=False)
    (tmp_path / "print_topics.txt").write_text("\n".join(map(str, model.print_topics())))
    (tmp_path / "pprint.txt").write_text(pprint.pformat(model.print_topics()))
    (tmp_path / "show_topics.txt").write_text(str(topics))
    check_files([[word for word, _ in pairs] for _, pairs in topics])


@pytest.mark.gensim  # bitermplus is installed on the same Python versions as gensim.
def test_server_reads_bitermplus_output(check_files, tmp_path):
    import bitermplus

    documents = [" ".join(text[:30]) for text in TEXTS if len(text) > 2]
    counts, vocabulary, _ = bitermplus.get_words_freqs(documents)
    model = bitermplus.BTM(counts, vocabulary, T=TOPIC_COUNT, seed=1)
    model.fit(bitermplus.get_biterms(bitermplus.get_vectorized_docs(documents, vocabulary)), 5, verbose=False)
    table = bitermplus.get_top_topic_words(model, TOPN)
    table.to_csv(tmp_path / "topics.csv")
    table.to_excel(tmp_path / "topics.xlsx", index=False)
    check_files(table.T.to_numpy().tolist())


@pytest.mark.gensim  # pyLDAvis requires gensim.
def test_server_reads_pyldavis_json(check_files, tmp_path):
    import pyLDAvis

    vocabulary = np.unique(np.concatenate(TEXTS))[:40]
    weights = np.random.default_rng(0).dirichlet(np.ones(len(vocabulary)), TOPIC_COUNT)
    # pyLDAvis numbers the topics by descending size, which these proportions keep in order.
    data = pyLDAvis.prepare(
        weights,
        [[0.5, 0.3, 0.2]] * 5,
        [1000] * 5,
        vocabulary,
        np.ones(40),
        mds=lambda rows: np.asarray(rows)[:, :2],
        n_jobs=1,
    )
    pyLDAvis.save_json(data, str(tmp_path / "ldavis.json"))
    check_files(vocabulary[np.argsort(-weights)[:, :TOPN]].tolist())
