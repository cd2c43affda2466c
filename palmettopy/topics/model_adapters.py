"""Topics from the fitted models of other libraries: one table of (predicate, extractor).

An extractor takes a model and `topn`. It returns `Topics`, whose `typed` holds the word lists in their original case
and whose `read_as` tells the user their source, or a `TopicWordMatrix` that is yet to be ranked. In place of an
extractor, a string is the error message for such models. Models are duck-typed, so no library is imported.
"""

import math
from collections.abc import Callable
from typing import Any

from index_builder.errors import InputError

from .collection import Topics
from .dispatch import NOT_FITTED, Adapter, apply_adapters, get_fitted_attribute, has_attributes, is_topica_model
from .matrices import TopicWordMatrix
from .nested import parse_nested
from .scikit_learn import extract_matrix, find_weights_attribute, iter_steps
from .words import extract_words

_MULTIPLE_SETS = "the model has topics for each time, level or language. Pass one set of them: "

type Extracted = Topics | TopicWordMatrix


def extract_model_topics(model: Any, vocabulary: Any, topn: int) -> Topics | None:
    """Return up to `topn` words of each topic by descending weight, or None if no adapter matches `model`.

    `vocabulary` applies only to a model that has none of its own.
    """
    topics = apply_adapters(_ADAPTERS, model, topn)
    if isinstance(topics, TopicWordMatrix):
        return topics.rank_words(vocabulary, topn)
    if topics is not None:
        topics.typed = [words[:topn] for words in topics.typed]
    return topics


def _extract_bertopic(model: Any, topn: int) -> Topics:
    """Return the stored words, extended by the c-TF-IDF ranking, or replaced by it if they are an LLM's labels."""
    representations = {
        topic: [(word, weight) for word, weight in pairs if word]
        for topic, pairs in sorted(get_fitted_attribute(model, "topic_representations_").items())
    }
    # Each key becomes a topic id, and its pairs become a list of words.
    topics = parse_nested(representations)
    topics.read_as = "BERTopic's topic representations"
    # An LLM gives a topic one label, or several of weight 1. A loaded model has no `representation_model`.
    are_labels = [len(pairs) == 1 or {weight for _, weight in pairs} == {1} for pairs in representations.values()]
    has_labels = any(are_labels) if getattr(model, "representation_model", None) else all(are_labels)
    weights = getattr(model, "c_tf_idf_", None)
    if weights is None or weights.shape[0] != len(representations):
        if has_labels:
            raise InputError(
                "its topics are a language model's labels, not words, and it has no c-TF-IDF weights. "
                "Save it with save_ctfidf=True, or pass one of its topic_aspects_."
            )
        return topics
    needs_more_words = topn > max(map(len, topics.typed), default=0)
    if not has_labels and not (needs_more_words and all(map(_has_top_weights, representations.values(), weights))):
        return topics
    matrix = TopicWordMatrix("BERTopic's c-TF-IDF weights", weights, model.vectorizer_model, topics.ids)
    ranked = matrix.rank_words(None, topn)
    if has_labels:
        ranked.notes.append("BERTopic's topics are a language model's labels, so their c-TF-IDF words are read.")
    else:  # The stored words stay first, because BERTopic breaks ties differently.
        ranked.typed = [list(dict.fromkeys(own + more)) for own, more in zip(topics.typed, ranked.typed, strict=True)]
    return ranked


def _has_top_weights(pairs: list[tuple[str, float]], sparse_row: Any) -> bool:
    """Return whether `pairs` are the top words by c-TF-IDF, rather than a representation model's selection."""
    top_weights = sorted(sparse_row.data, reverse=True)
    return all(math.isclose(weight, top, rel_tol=1e-6) for (_, weight), top in zip(pairs, top_weights, strict=False))


def _extract_gensim(model: Any, topn: int) -> Extracted:
    weights = model.get_topics()
    if type(model.id2word).__name__ in ("FakeDict", "NoneType"):
        return TopicWordMatrix("gensim model trained without id2word", weights)
    if not hasattr(model, "show_topic"):
        return TopicWordMatrix("gensim model", weights, model.id2word)
    if hasattr(model.id2word, "filter_extremes") and len(model.id2word) < weights.shape[1]:
        raise InputError("its Dictionary was filtered after training, which renumbers the words. Train it again.")
    # Each model class ranks its own words: LSI, for example, by absolute weight.
    rankings = (model.show_topic(topic, topn=topn) for topic in range(len(weights)))
    word_lists = [extract_words([word for word, _ in pairs]) for pairs in rankings]
    return Topics(word_lists, read_as="gensim model, with its own vocabulary")


def _extract_tomotopy(model: Any, topn: int) -> Topics:
    if not len(model.used_vocabs):
        raise InputError(NOT_FITTED)
    if hasattr(model, "k2"):  # Pachinko allocation. Only its hierarchical variant has words at every level.
        is_hierarchical = any(base.__name__ == "HPAModel" for base in type(model).__mro__)
        topic_count = 1 + model.k1 + model.k2 if is_hierarchical else model.k2
    else:
        # `k_l` is the number of local topics of multi-grain LDA.
        topic_count = model.k + getattr(model, "k_l", 0)
    ids = list(filter(getattr(model, "is_live_topic", lambda _: True), range(topic_count)))
    word_lists = [extract_words(model.get_topic_words(topic, top_n=topn)) for topic in ids]
    return Topics(word_lists, map(str, ids), read_as="tomotopy model, with its own vocabulary")


def _extract_topica(model: Any, topn: int) -> Topics | None:
    """Use `top_words`, because some models do not rank by weight: LSA, AnchorLDA and Top2Vec."""
    if not hasattr(model, "top_words"):
        return None  # A scaling model, such as Wordfish, has no topics.
    weights = get_fitted_attribute(model, "topic_word")
    if callable(weights) or hasattr(model, "num_times"):
        raise InputError(_MULTIPLE_SETS + "each topic's top words for one time or language.")
    if type(model).__name__ == "HLDA":
        word_lists = [model.top_words(node, topn) for node in range(len(weights))]
    else:
        word_lists = model.top_words(topn)
    return Topics(list(map(extract_words, word_lists)), read_as="topica model, with its own vocabulary")


def _extract_biterm(model: Any, topn: int) -> TopicWordMatrix:
    if not model.matrix_topics_words_.any():
        raise InputError(NOT_FITTED)
    return TopicWordMatrix("bitermplus model", model.matrix_topics_words_, model.vocabulary_)


def _extract_ldavis(data: Any, topn: int) -> Topics:
    """Return each topic's `R` most frequent terms. Its other rows are for other values of lambda, and have gaps."""
    terms = data.topic_info[data.topic_info.Category != "Default"]
    groups = terms.groupby("Category", sort=False)
    word_lists = [extract_words(rows.nlargest(data.R, "Freq").Term) for _, rows in groups]
    return Topics(
        word_lists, map(str, data.topic_coordinates.topics), read_as="pyLDAvis's terms, with its topic numbers"
    )


def _extract_turftopic(model: Any, topn: int) -> TopicWordMatrix:
    weights = get_fitted_attribute(model, "components_")
    return TopicWordMatrix("turftopic model", weights, model.get_vocab(), getattr(model, "classes_", None))


def _extract_top2vec(model: Any, topn: int) -> Topics:
    topics = Topics(list(map(extract_words, model.topic_words.tolist())), read_as="Top2Vec's topic_words")
    if getattr(model, "topic_words_reduced", None) is not None:
        topics.notes.append("These are Top2Vec's original topics. For the reduced ones, pass its topic_words_reduced.")
    return topics


def _make_matrix_extractor(description: str, weights: str, vocabulary: str) -> Callable[..., TopicWordMatrix]:
    """Return the extractor for models with the attributes named by `weights` and `vocabulary`."""
    return lambda model, _: TopicWordMatrix(
        description, get_fitted_attribute(model, weights), getattr(model, vocabulary)
    )


def _extract_topmost(model: Any, topn: int) -> Extracted | None:
    """Read a trainer, which has a data set, or a bare model."""
    dataset = getattr(model, "dataset", None)
    if dataset is not None:
        # BERTopic and FASTopic build their own vocabulary, which differs from the data set's.
        inner_model = get_fitted_attribute(model, "model")
        if hasattr(inner_model, "topic_representations_") or hasattr(inner_model, "train_theta"):
            return apply_adapters(_ADAPTERS, inner_model, topn)
    try:
        weights = model.get_beta()
    except AttributeError:
        raise InputError(NOT_FITTED) from None
    if getattr(weights, "ndim", None) != 2:
        raise InputError(_MULTIPLE_SETS + "get_beta()[0], with the data set's words as vocabulary=.")
    return TopicWordMatrix("TopMost model", weights, getattr(dataset, "vocab", None))


def _extract_estimator(model: Any, topn: int) -> Extracted | None:
    steps = list(iter_steps(model))
    # `steps` is the flattened Pipeline, or only `model`. `attribute` is "components_", "cluster_centers_" or None.
    estimator = steps[-1]
    attribute = find_weights_attribute(estimator)
    if attribute and not hasattr(estimator, "get_vocab"):
        return extract_matrix(steps, attribute)
    if estimator is not model:  # The last step is another library's, or has no topics.
        return apply_adapters(_ADAPTERS, estimator, topn)
    # In scikit-learn and our clusterers, only `fit` sets attributes that end in an underscore.
    is_known_class = type(model).__module__.startswith(("sklearn.", "palmettopy."))
    if is_known_class and not any(name.endswith("_") for name in vars(model)):
        raise InputError(NOT_FITTED)
    return None


# The first matching row applies. Many libraries imitate scikit-learn, so it is last.
_ADAPTERS: tuple[Adapter, ...] = (
    (is_topica_model, _extract_topica),
    (has_attributes("topic_representations_"), _extract_bertopic),
    (has_attributes("get_topics", "id2word"), _extract_gensim),
    (has_attributes("dtm_coherence"), _MULTIPLE_SETS + "dtm_coherence(time)."),
    (has_attributes("used_vocabs", "num_timepoints"), _MULTIPLE_SETS + "get_topic_words(k, timepoint) for each k."),
    (has_attributes("used_vocabs", "get_topic_words"), _extract_tomotopy),
    (has_attributes("matrix_topics_words_"), _extract_biterm),
    (
        has_attributes("get_topic_words", "vectorizer_params"),
        lambda classifier, topn: _extract_biterm(get_fitted_attribute(classifier, "model_"), topn),
    ),
    (has_attributes("topic_info", "topic_coordinates"), _extract_ldavis),
    (has_attributes("get_topics", "get_vocab"), _extract_turftopic),
    (has_attributes("topic_words", "topic_vectors"), _extract_top2vec),
    (
        has_attributes("get_topic_lists", "best_components"),
        _make_matrix_extractor("contextualized topic model", "best_components", "idx2token"),
    ),
    (has_attributes("get_beta", "train_theta"), _make_matrix_extractor("FASTopic model", "beta", "vocab")),
    (has_attributes("get_beta"), _extract_topmost),
    (lambda model: hasattr(model, "fit") or bool(find_weights_attribute(model)), _extract_estimator),
)
