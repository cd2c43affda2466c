"""`cluster_texts`, which runs the whole pipeline from a corpus to clusters, and its result `Clustering`."""

import json
import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import compress
from pathlib import Path
from typing import Any

import numpy as np

from index_builder.analysis import Analysis
from index_builder.corpus import Corpus
from index_builder.errors import InputError, OutputExistsError, PalmettoError, warn_user
from index_builder.jit import Int64Array
from index_builder.utils.atomic_write import write_atomically
from index_builder.utils.text_files import prefix_errors

from ..io.vectors import Vectors, load_encoder, load_text_vectors, word_vectors
from ..rendering.table import DEFAULT_WIDTH, Cell, Table, truncate_text
from ..topics import Topics, as_topics, parse_topics
from ..topics.model_adapters import extract_model_topics
from .base import TextClusterer
from .methods import create_estimator, find_stages_without_word_vectors
from .partitions import NO_CLUSTER
from .predictor import FIT_FILE, Predictor, compute_probe_vector
from .texts import (
    TermCounts,
    count_terms,
    decode_texts,
    detect_language,
    encode_texts,
    is_text_matrix,
    sum_word_vectors,
)

_OUTPUT_FILES = ("assignments.txt", "topics.txt", FIT_FILE, "levels.csv")
_MAX_FRACTION_WITHOUT_VECTOR = 0.1


@dataclass(frozen=True, eq=False)
class Clustering:
    """The result of `cluster_texts`.

    >>> clustering = cluster_texts(["river lake water", "lake river shore", "game team coach"], levels=[1])
    >>> clustering.levels[1].tolist(), clustering.predict(["team game"]).tolist()
    ([0, 0, 0], [1])
    """

    assignments: Int64Array
    """Each text's cluster, numbered from the largest, or -1 if it has none. See `TextClusterer.labels_`."""
    topics: Topics
    """Each cluster's most frequent words."""
    typical_texts: list[str]
    """For each cluster, the text that is most similar to it, by the confidence of `Predictor.predict`."""
    estimator: TextClusterer
    predictor: Predictor
    """Assigns new texts to these clusters."""
    detected_language: str | None
    """The language whose stop words were removed because `stopwords` was not given."""

    @property
    def levels(self) -> dict[int, Int64Array]:
        """For each of the requested `levels`, the assignments to that many clusters."""
        return self.estimator.levels_

    @property
    def sizes(self) -> Int64Array:
        """Each cluster's number of texts."""
        return np.bincount(self.assignments[self.assignments != NO_CLUSTER])

    def text(self, *, width: int = DEFAULT_WIDTH) -> str:
        """Return each cluster's size, words and most typical text, as the command prints them, in `width` columns."""
        # `topics.typed` has the words in their original case.
        text_width = width - len(f"cluster  {len(self.assignments):>4,}  ")
        rows: list[list[Cell]] = []
        for cluster, (size, words, text) in enumerate(
            zip(self.sizes.tolist(), self.topics.typed, self.typical_texts, strict=True)
        ):
            rows.append([cluster, size, truncate_text(" ".join(words), text_width)])
            rows.append([None, None, truncate_text(f"> {' '.join(text.split())}", text_width)])
        return Table(["cluster", "size", "top words, and > the most typical text"], rows).to_text()

    def predict(self, texts: Any, **options: Any) -> Any:
        """Return the cluster of each new text. See `Predictor.predict`."""
        return self.predictor.predict(texts, **options)

    def save(self, directory: str | os.PathLike[str], *, overwrite: bool = False) -> None:
        """Write `assignments.txt`, `topics.txt`, `fit.npz`, and `levels.csv` if there are levels.

        Args:
            directory: The output directory. It is created if it does not exist.
            overwrite: Replace earlier results. If writing fails, they all stay as they were.
        """
        *paths, levels_path = check_output_paths(directory, overwrite)
        Path(directory).mkdir(parents=True, exist_ok=True)
        if self.levels:
            paths.append(levels_path)
        with write_atomically(*paths) as (assignments_path, topics_path, fit_path, *optional_paths):
            assignments_path.write_text(format_assignments(self.assignments), "utf-8")
            topics_path.write_text(_format_topics(self.topics.typed), "utf-8")
            self.predictor.write(fit_path)
            if self.levels:
                header = ",".join(f"k{level}" for level in self.levels)
                table = np.column_stack([*self.levels.values()])
                np.savetxt(optional_paths[0], table, "%d", ",", header=header, comments="")
        if not self.levels:
            levels_path.unlink(missing_ok=True)


def cluster_texts(
    texts: Any,
    method: Any = "gsdmm-merge",
    *,
    clusters: int | None = None,
    max_clusters: int | None = None,
    levels: Sequence[int] = (),
    encoder: Any = None,
    vectors: Any = None,
    seed: int | None = 0,
    first: str | None = None,
    second: str | None = None,
    settings: Mapping[str, Any] | None = None,
    topn: int = 10,
    progress: bool | None = None,
    format: str | None = None,
    field: str | None = None,
    encoding: str | None = None,
    **analysis_options: Any,
) -> Clustering:
    """Cluster short texts.

    Args:
        texts: A corpus, as for `build_index`. `format`, `field` and `encoding` are also as there.
        method: A name in `METHODS`, or one of their estimators, which is cloned and keeps its own seed.
        clusters: Make exactly this many clusters. By default, the method chooses.
        max_clusters: The largest number of clusters that it may choose: 1,000 for the default method, else 200.
        levels: Further numbers of clusters, at which the default method also cuts its hierarchy.
        encoder: A sentence-transformers model by name or directory, or any object with `encode(texts)`. It makes the
            vectors of the texts or of the words, whichever the method needs.
        vectors: Instead of an encoder, either word vectors (a GloVe or word2vec file, `KeyedVectors` or a mapping), or
            a row for each text (an array or a `.npy` file). From word vectors, a text gets the mean of its words'.
        seed: The same seed gives the same clusters.
        first: The name of the first method of "two-stage".
        second: The name of its second method.
        settings: Further parameters of the estimator, such as `{"beta": 0.05}`. A stage's begin with `first__` or
            `second__`.
        topn: The number of words in each topic.
        progress: Whether to show progress bars. By default, only a terminal gets them.
        **analysis_options: Those of `build_index`, such as `stem`. Unless `stopwords` is given, the built-in list
            of the texts' language is used; `stopwords="none"` keeps every word.

    Returns:
        The assignments, each cluster's words and most typical text, and what is needed to assign new texts.

    >>> clustering = cluster_texts(["river lake water", "lake river shore", "game team coach"], clusters=2, topn=2)
    >>> clustering.assignments.tolist(), clustering.topics[0]
    ([0, 0, 1], ['lake', 'river'])
    """
    defaults = _drop_none_values(random_state=seed, progress=progress, max_clusters=max_clusters)
    overrides = _drop_none_values(n_clusters=clusters, levels=levels if len(levels) else None)
    estimator = create_estimator(method, first, second, defaults, {**overrides, **(settings or {})})
    # The estimator itself, or those stages of a two-stage method, that need word vectors and have none yet.
    stages = list(find_stages_without_word_vectors(estimator))
    _check_vector_arguments(estimator, bool(stages), encoder, vectors)

    corpus = Corpus(texts, format, field, encoding)
    # A block is a batch of texts in UTF-8, one per line.
    blocks = list(corpus.iter_blocks())
    language = None
    if analysis_options.get("stopwords") is None:
        language = detect_language(blocks, analysis_options.get("tokenizer", Analysis.tokenizer))
        analysis_options["stopwords"] = language
    # An `Analysis` is a tokenizer and its token filters. `counts.matrix` is (texts, terms); `counts.terms` are the
    # analyzed terms, such as stems, and `counts.words` has the most frequent word for each.
    analysis = Analysis.from_options(**analysis_options)
    with prefix_errors(corpus.names[0]):
        counts = count_terms(blocks, analysis)

    encoder_name = _get_encoder_name(encoder)
    encoder = None if encoder is None else load_encoder(encoder)
    word_matrix = None
    text_matrix = None
    # An array, a sequence or a `.npy` file has a row for each text. Any other `vectors` are word vectors.
    if is_text_matrix(vectors):
        text_matrix = load_text_vectors(vectors, decode_texts(blocks))
    elif vectors is not None or (stages and encoder is not None):
        word_matrix = _look_up_word_vectors(encoder if vectors is None else vectors, counts)
        for stage in stages:
            stage.word_vectors = word_matrix
    if estimator.uses_text_vectors and encoder is not None:
        text_matrix = encode_texts(encoder, decode_texts(blocks), progress)
    elif estimator.uses_text_vectors and word_matrix is not None:
        text_matrix = sum_word_vectors(counts.matrix, word_matrix)

    estimator.fit(counts.matrix, vectors=text_matrix)
    # These rows belong to this vocabulary, and would be wrong if the returned estimator were given other texts.
    for stage in stages:
        stage.word_vectors = None
    # `word_mask_` excludes the words that only duplicates have. `assigner_` is the fitted rule for new texts.
    predictor = Predictor(analysis, list(compress(counts.terms, estimator.word_mask_)), estimator.assigner_)
    # `centre` is set if the model uses text vectors. The predictor must then compute them for new texts too.
    if estimator.assigner_.centre is not None and encoder is not None:
        # `probe` is the vector of a fixed sentence, by which the predictor later verifies the encoder.
        predictor = replace(predictor, encoder=encoder, encoder_name=encoder_name, probe=compute_probe_vector(encoder))
    elif estimator.assigner_.centre is not None and word_matrix is not None:
        predictor = replace(predictor, word_vectors=word_matrix[estimator.word_mask_])
    # Small clusters may have fewer than `topn` words, which `as_topics` would reject.
    topics = as_topics(extract_model_topics(estimator, counts.words, topn))
    topics.name = type(estimator).__name__
    typical_texts = _select_typical_texts(estimator, counts, text_matrix, decode_texts(blocks))
    return Clustering(estimator.labels_, topics, typical_texts, estimator, predictor, language)


def _select_typical_texts(
    estimator: TextClusterer, counts: TermCounts, vectors: Vectors | None, texts: Sequence[str]
) -> list[str]:
    """Return the text with the highest confidence in each cluster. Ties go to the earlier text."""
    labels = estimator.labels_
    model_counts = counts.matrix[:, estimator.word_mask_]
    unknown_counts = counts.matrix.sum(axis=1) - model_counts.sum(axis=1)
    # Each text's cosine similarity to its own cluster.
    confidences = estimator.assigner_.compute_confidences(labels, model_counts, unknown_counts, vectors)
    order = np.argsort(-confidences, kind="stable")
    clusters, first_indices = np.unique(labels[order], return_index=True)
    return [texts[row] for row in order[first_indices[clusters != NO_CLUSTER]]]


def check_output_paths(directory: str | os.PathLike[str], overwrite: bool) -> list[Path]:
    """Return the paths that `Clustering.save` writes. Raise if one exists and `overwrite` is false."""
    if Path(directory).exists() and not Path(directory).is_dir():
        raise OutputExistsError(f"{directory} is a file. Name an output directory.")
    paths = [Path(directory, name) for name in _OUTPUT_FILES]
    for path in paths:
        if path.is_dir():
            raise OutputExistsError(f"{path} is a directory. Choose another output directory.")
        if path.exists() and not overwrite:
            raise OutputExistsError(f"{path} exists. Choose another directory, or replace it with --overwrite.")
    return paths


def format_assignments(labels: Int64Array) -> str:
    """Return the content of `assignments.txt`: one label per line."""
    return "".join(f"{label}\n" for label in labels.tolist())


def _drop_none_values(**parameters: Any) -> dict[str, Any]:
    return {name: value for name, value in parameters.items() if value is not None}


def _check_vector_arguments(estimator: TextClusterer, needs_word_vectors: bool, encoder: Any, vectors: Any) -> None:
    """Raise `InputError` if `encoder` and `vectors` conflict, or if the estimator would ignore them."""
    sources = [source for source in (encoder, vectors) if source is not None]
    if len(sources) == 2:
        raise InputError("Give either --encoder or --vectors, not both.")
    if hasattr(vectors, "encode") and not isinstance(vectors, str):
        raise InputError("This is an encoder, so pass it as encoder=, not as vectors=.")
    if sources and not (needs_word_vectors or estimator.uses_text_vectors):
        raise InputError(f"{type(estimator).__name__} would not use the vectors. Omit them, or change --method.")


def _get_encoder_name(encoder: Any) -> str | None:
    """Return a name by which the encoder can be loaded again, from any working directory."""
    if not isinstance(encoder, str | os.PathLike):
        return None
    return os.path.abspath(encoder) if os.path.isdir(encoder) else os.fspath(encoder)


def _look_up_word_vectors(source: Any, counts: TermCounts) -> Vectors:
    """Return the vector of each column's word or, if `source` lacks that, of its stem."""
    keys = counts.words if counts.words == counts.terms else counts.words + counts.terms
    # (keys, dimensions), with a row of zeros for a key without a vector.
    matrix = word_vectors(source, keys).matrix
    word_rows = matrix[: len(counts.words)]
    stem_rows = matrix[-len(counts.words) :]
    vectors = np.where(word_rows.any(axis=1, keepdims=True), word_rows, stem_rows)
    missing_counts = counts.matrix.sum(axis=0) * ~vectors.any(axis=1)
    if (fraction := missing_counts.sum() / counts.matrix.sum()) > _MAX_FRACTION_WITHOUT_VECTOR:
        warn_user(
            f"{fraction:.0%} of the texts' tokens have no vector, such as {counts.words[missing_counts.argmax()]!r}. "
            "Words are looked up in lower case, unless --keep-case is given."
        )
    return vectors


def _format_topics(topics: list[list[str]]) -> str:
    """Return plain lines of words, or JSON if those would be misread, as `topic 1` or `a, b` would."""
    plain = "".join(" ".join(words) + "\n" for words in topics)
    try:
        is_unambiguous = parse_topics(plain).typed == topics
    except PalmettoError:
        is_unambiguous = False
    return plain if is_unambiguous else json.dumps(topics, ensure_ascii=False) + "\n"
