"""Extract each document's cluster or topic proportions from a topic modelling library's object."""

import operator
from collections.abc import Iterable
from functools import partial
from itertools import chain
from numbers import Integral
from typing import Any

import numpy as np
from numpy.typing import NDArray

from index_builder.errors import InputError, format_count, warn_user
from index_builder.utils.tables import is_data_frame
from index_builder.utils.text_files import prefix_errors

from ..topics.arrays import is_series
from ..topics.dispatch import NOT_FITTED, Adapter, apply_adapters, get_fitted_attribute, has_attributes, is_topica_model

MAX_CELLS = 500_000_000
"""The limit on documents × topics when sparse rows are made dense: 4 GB."""

# The attributes in which models store the result for their training documents.
_RESULT_ATTRIBUTES = (
    "topics_",  # BERTopic
    "training_topics_",  # bitermplus's BTMClassifier
    "labels_",  # scikit-learn's clusterers
    "doc_top",  # Top2Vec
    "train_theta",  # FASTopic
    "training_doc_topic_distributions",  # contextualized-topic-models
)


def extract_document_topics(source: Any) -> NDArray[Any] | None:
    """Return a cluster, or a row of topic proportions, for each document, or None if no adapter matches `source`.

    `source` is a fitted model that stores its documents, or gensim's `model[corpus]`, possibly converted to a list.

    >>> extract_document_topics([[(0, 0.75), (2, 0.25)], [(1, 1.0)]]).tolist()
    [[0.75, 0.0, 0.25], [0.0, 1.0, 0.0]]
    """
    if is_data_frame(source) or is_series(source):  # pandas exposes labels as attributes.
        return None
    with prefix_errors(type(source).__name__):
        return apply_adapters(_ADAPTERS, source)


def _extract_attribute(name: str, model: Any) -> NDArray[Any]:
    rows = np.asarray(get_fitted_attribute(model, name))
    if rows.ndim == 1 and (outlier_count := int(np.count_nonzero(rows == -1))):
        outliers = format_count(outlier_count, "document")
        warn_user(f"The model left {outliers} out of every cluster (-1). That counts as one more cluster.")
    return rows


def _extract_topica(model: Any) -> NDArray[Any]:
    name = "labels" if type(model).__name__ in ("BERTopic", "Top2Vec") else "doc_topic"
    if not hasattr(model, "top_words") or type(model).__name__ in ("HLDA", "InfoCTM"):
        raise InputError("the model has no single document-topic matrix. Pass each document's cluster or proportions.")
    return _extract_attribute(name, model)


def _extract_tomotopy(model: Any) -> NDArray[Any]:
    vocabulary_size = len(model.used_vocabs)
    if not vocabulary_size:
        raise InputError(NOT_FITTED)
    # In Pachinko allocation, only the sub-topics have words.
    method = "get_sub_topic_dist" if type(model).__name__ == "PAModel" else "get_topic_dist"
    documents = list(model.docs)
    proportions = np.array([getattr(document, method)() for document in documents], float)
    # A document whose words were all filtered out has only the prior, or NaN. It belongs to no topic.
    proportions[[all(word >= vocabulary_size for word in document.words) for document in documents]] = 0
    return proportions


def _get_topic_pairs(row: Any) -> Any:
    """Return a row's (topic, weight) pairs. With `per_word_topics=True`, gensim appends two per-word lists."""
    return row[0] if isinstance(row, tuple) and len(row) == 3 and isinstance(row[0], list) else row


def _has_sparse_rows(source: Any) -> bool:
    if hasattr(source, "obj") and hasattr(source, "corpus"):  # gensim's TransformedCorpus.
        if not hasattr(source.obj, "get_topics"):
            raise InputError(f"its {type(source.obj).__name__} gives no topics. Pass topic_model[corpus].")
        return True
    rows = map(_get_topic_pairs, source if isinstance(source, list | tuple) else ())
    first_row = next((row for row in rows if not isinstance(row, list) or row), None)
    return isinstance(first_row, list) and isinstance(first_row[0], tuple | list)


def _densify_rows(rows: Iterable[Any]) -> NDArray[Any]:
    """Return the dense matrix of `rows`, in one pass, because gensim repeats its randomized inference on each."""
    documents: list[dict[int, float]] = []
    for row in rows:
        try:
            pairs = dict(_get_topic_pairs(row))
            if any(topic < 0 or (isinstance(weight, Integral) and int(weight) > 1) for topic, weight in pairs.items()):
                raise ValueError  # Integer weights above 1 are word counts.
            documents.append({operator.index(topic): float(weight) for topic, weight in pairs.items()})
        except (TypeError, ValueError):
            raise InputError(
                f"document {len(documents) + 1:,} is not a list of (topic number, proportion) pairs. "
                "From gensim, pass model[corpus], not the corpus itself."
            ) from None
    topic_count = max([1, *chain.from_iterable(documents)]) + 1  # A single column would be read as cluster numbers.
    if len(documents) * topic_count > MAX_CELLS:
        raise InputError(f"{len(documents):,} documents by {topic_count:,} topics is over the limit of {MAX_CELLS:,}.")
    proportions = np.zeros((len(documents), topic_count))
    for row, weights in zip(proportions, documents, strict=True):
        row[list(weights)] = list(weights.values())
    return proportions


# (predicate, extractor) pairs, of which the first that matches applies. A string is the error message for such objects.
_ADAPTERS: tuple[Adapter, ...] = (
    (is_topica_model, _extract_topica),
    (_has_sparse_rows, _densify_rows),
    (has_attributes("used_vocabs", "depth"), "hLDA's proportions are those of levels. Pass each document's cluster."),
    (has_attributes("used_vocabs"), _extract_tomotopy),
    *((has_attributes(name), partial(_extract_attribute, name)) for name in _RESULT_ATTRIBUTES),
    (has_attributes("id2word"), "a gensim model does not store its documents. Pass model[corpus]."),
    (has_attributes("export_theta"), "a TopMost trainer has two sets of documents. Pass one matrix of export_theta()."),
    (
        has_attributes("fit"),
        "found no labels_ or document-topic matrix in it. Pass what transform() or predict() returns.",
    ),
)
