"""A replacement for gensim's `CoherenceModel`, with the same arguments, methods and scores.

A `Reference` counts co-occurrences in the texts, the bags of words or the index. Its `look_up_topics` reads the texts
once for all the given words, and caches their positions.
"""

import dataclasses
import itertools
import operator
import os
import pickle
from collections.abc import Container, Iterable, Iterator, Mapping, Sequence
from numbers import Real
from typing import Any, Self

import numpy as np
from xopen import xopen

from index_builder.errors import InputError, format_count, make_unknown_name_error, validate_integer, warn_user
from index_builder.utils.atomic_write import write_atomically

from ..api.index import Index, open_index
from ..coherence.compat_modes import GENSIM
from ..coherence.confirmation import Values
from ..coherence.measure import Measure
from ..coherence.options import OptionKeywords, Options
from .gensim_references import IndexReference, Reference, TextReference, is_bag_of_words_corpus, train_word_vectors
from .gensim_scores import score_with_vectors, warn_about_words

_DEFAULT_WINDOWS = {"c_v": 110, "c_uci": 10, "c_npmi": 10, "u_mass": None, "c_w2v": 5}


class CoherenceModel:
    """A drop-in replacement for `gensim.models.CoherenceModel`: change the import, and get the same numbers faster.

    Args:
        model: A fitted gensim model, or anything else with its `get_topics()`.
        topics: In place of a model, lists of words, or of their ids in `dictionary`.
        texts: The reference corpus, as lists of tokens. Tokens are compared as they are.
        corpus: For `u_mass`, bags of words may replace `texts`.
        dictionary: A gensim `Dictionary`, or a dict from id to word. Words that it lacks are dropped from the topics,
            with a warning. The default is the model's `id2word`, or else the words of the texts.
        window_size: The default is 110 for `c_v`, 10 for `c_uci` and `c_npmi`, and 5 for `c_w2v`.
        keyed_vectors: Word vectors for `c_w2v`. Without them, gensim trains some on the texts.
        coherence: "c_v", "c_uci", "c_npmi", "u_mass" or "c_w2v".
        topn: How many of each topic's first words are scored.
        processes: How many workers gensim trains vectors with. Counting uses threads on all cores regardless.
        index: An `Index` or its path, in place of `texts`. gensim has no such argument.
        lemmatize, phrase_separator, stemmed: With `index`, how the topics' words are read, as for `Index.score`.

    >>> texts = [["river", "lake", "water"], ["river", "lake"], ["game", "team"], ["team", "water"]]
    >>> topics = [["river", "lake"], ["river", "team"]]
    >>> model = palmettopy.CoherenceModel(topics=topics, texts=texts, coherence="c_npmi")
    >>> np.round(model.get_coherence_per_topic(), 2).tolist()
    [1.0, -0.95]
    """

    # Pickles name the class by its public path, so saved files do not depend on the package's layout.
    __module__ = "palmettopy"

    def __init__(
        self,
        model: Any = None,
        topics: Any = None,
        texts: Any = None,
        corpus: Any = None,
        dictionary: Any = None,
        window_size: int | None = None,
        keyed_vectors: Any = None,
        coherence: str = "c_v",
        topn: int = 20,
        processes: int = -1,
        *,
        index: Index | str | os.PathLike[str] | None = None,
        lemmatize: str | None = None,
        phrase_separator: str | None = None,
        stemmed: bool = False,
    ) -> None:
        if model is None and topics is None:
            raise InputError("One of model or topics has to be provided.")
        if index is None and (lemmatize or phrase_separator or stemmed):
            raise InputError("lemmatize, phrase_separator and stemmed need index=. Tokens of texts= are never changed.")
        self.coherence = coherence
        self.window_size = _DEFAULT_WINDOWS.get(coherence) if window_size is None else window_size
        self.dictionary = _get_id2word(model) if dictionary is None and model is not None else dictionary
        # An iterator could be read only once, and new topics need another pass.
        self.texts = list(texts) if isinstance(texts, Iterator) else texts
        self.corpus = list(corpus) if isinstance(corpus, Iterator) else corpus
        self.keyed_vectors = keyed_vectors
        self.processes = processes if processes >= 1 else max(1, (os.cpu_count() or 1) - 1)
        self._index = index if index is None or isinstance(index, Index) else open_index(index)
        # The mode `GENSIM` selects gensim's rules: its sliding windows, no minimum count, and unknown words dropped.
        self._option_keywords: OptionKeywords = {
            "compat": GENSIM.name,
            "lemmatize": lemmatize,
            "phrase_separator": phrase_separator,
            "stemmed": stemmed,
        }
        self._sources = (self.texts, self.corpus, self.coherence)
        self._reference = self._create_reference()
        self._model = model
        self._topn = validate_integer("topn", topn, 1)
        self.topics = topics

    def _get_reference(self) -> Reference | None:
        """Return the reference corpus, recreated if `texts`, `corpus` or `coherence` has been set."""
        sources = (self.texts, self.corpus, self.coherence)
        if any(map(operator.is_not, sources, self._sources)):
            self._reference = self._create_reference()
            self._sources = sources
        return self._reference

    def _create_reference(self) -> Reference | None:
        """Validate the sources, and choose one. `c_w2v` with `keyed_vectors` needs none."""
        if self.coherence not in _DEFAULT_WINDOWS:
            raise make_unknown_name_error("coherence", self.coherence, _DEFAULT_WINDOWS)
        if self._index is not None:
            if self.texts is not None or self.corpus is not None or self.coherence == "c_w2v":
                raise InputError("index= cannot be combined with texts=, corpus= or coherence='c_w2v'.")
            return IndexReference(self._index, Options.from_keywords(**self._option_keywords))
        if (
            self.coherence == "u_mass"
            and self.corpus is not None
            and (self.texts is None or is_bag_of_words_corpus(self.corpus))
        ):
            if self.dictionary is None:
                raise InputError("A corpus of word ids needs its dictionary. Give dictionary=, or give texts=.")
            return TextReference(self.corpus, _get_token2id(self.dictionary))
        if self.coherence == "c_w2v" and self.keyed_vectors is not None:
            return None
        if self.texts is None:
            raise InputError(f"{self.coherence} needs a reference corpus. Give texts= (lists of tokens) or index=.")
        return TextReference(self.texts)

    @property
    def model(self) -> Any:
        """The fitted model, if there is one. Setting it also replaces the topics with the model's."""
        return self._model

    @model.setter
    def model(self, model: Any) -> None:
        self._model = model
        if model is not None:
            self.topics = None

    @property
    def topics(self) -> list[Any]:
        """The topics as they are scored: arrays of ids or, without a dictionary, lists of words.

        Set it to other topics, or to None for the model's.
        """
        topics = _truncate_topics(self._word_lists, self._topn)
        if self.dictionary is None:
            return topics
        token2id = _get_token2id(self.dictionary)
        return [np.array([token2id[word] for word in words]) for words in topics]

    @topics.setter
    def topics(self, topics: Any) -> None:
        if topics is None and self._model is None:
            raise InputError("There is no model to take the topics from. Set topics to lists of words.")
        self._word_lists = self._extract_top_words(self._model) if topics is None else self._resolve_topics(topics)

    @property
    def topn(self) -> int:
        """How many words of each topic are scored. Raising it past the topics' length needs a model."""
        return self._topn

    @topn.setter
    def topn(self, topn: int) -> None:
        is_longer = validate_integer("topn", topn, 1) > len(self._word_lists[0])
        if is_longer and self._model is None:
            raise InputError(f"The topics have fewer than topn={topn} words, and there is no model to give more.")
        self._topn = topn
        if is_longer:
            self.topics = None

    def get_coherence(self) -> float:
        """Score the model.

        Returns:
            The mean of the topics' scores.

        >>> bool(CoherenceModel(topics=[["river", "lake"], ["river", "water"]], index=index).get_coherence() > 0.5)
        True
        """
        return self.aggregate_measures(self.get_coherence_per_topic())

    def get_coherence_per_topic(
        self, segmented_topics: None = None, with_std: bool = False, with_support: bool = False
    ) -> list[Any]:
        """Score each topic.

        Args:
            segmented_topics: Must be None. Outside gensim mode, `palmettopy.Measure` takes any segmentation.
            with_std: Also give the standard deviation of the values that the score is the mean of.
            with_support: Also give the number of those values.

        Returns:
            A score for each topic or, with `with_std` or `with_support`, a tuple that begins with the score.

        >>> CoherenceModel(topics=[["river", "lake"]], index=index).get_coherence_per_topic(with_support=True)[0][1]
        2
        """
        if segmented_topics is not None:
            raise InputError(
                "segmented_topics is not supported. palmettopy.Measure(segmentation=...) takes any segmentation, but "
                "its scores are not gensim's, since gensim mode has only the four named measures."
            )
        rows = self._compute_statistics(_truncate_topics(self._word_lists, self._topn), with_std or with_support)
        if not (with_std or with_support):
            return list(rows[:, 0])
        return [(mean, *[std] * with_std, *[int(np.nan_to_num(support))] * with_support) for mean, std, support in rows]

    def aggregate_measures(self, topic_coherences: Any) -> float:
        """Return the mean of `topic_coherences`. A subclass can override this to aggregate differently."""
        return np.mean(topic_coherences)

    def estimate_probabilities(self, segmented_topics: None = None) -> None:
        """Read the texts now rather than on first use. Unlike gensim's, it returns no accumulator of counts."""
        if reference := self._get_reference():
            reference.look_up_topics(self._word_lists)

    @classmethod
    def for_models(cls, models: Iterable[Any], dictionary: Any, topn: int = 20, **kwargs: Any) -> Self:
        """Read the texts once for several models.

        Args:
            models: Fitted gensim models.
            dictionary, topn, kwargs: As for the class.

        Returns:
            A `CoherenceModel`, whose `compare_models` scores them.
        """
        topics = [cls.top_topics_as_word_lists(model, dictionary, topn) for model in models]
        return cls.for_topics(topics, dictionary=dictionary, topn=topn, **kwargs)

    @classmethod
    def for_topics(cls, topics_as_topn_terms: Sequence[Any], **kwargs: Any) -> Self:
        """Read the texts once for several models' topics.

        Args:
            topics_as_topn_terms: For each model, its topics as lists of words.
            kwargs: As for the class.

        Returns:
            A `CoherenceModel`, whose `compare_model_topics` scores them.

        >>> models = [[["river", "lake"]], [["river", "coach"]]]
        >>> good, bad = CoherenceModel.for_topics(models, index=index).compare_model_topics(models)
        >>> bool(good[1] > bad[1])
        True
        """
        topics = [words for model in topics_as_topn_terms for words in model]
        longest = max(map(len, topics), default=0)
        # All topics are given at first, so that one pass over the texts finds all their words.
        scorer = cls(topics=topics, **{**kwargs, "topn": min(kwargs.get("topn", longest), longest) or 1})
        scorer.estimate_probabilities()
        scorer._word_lists = scorer._word_lists[: len(topics_as_topn_terms[0])]
        return scorer

    @staticmethod
    def top_topics_as_word_lists(model: Any, dictionary: Any, topn: int = 20) -> list[list[str]]:
        """Return the `topn` highest-weighted words of each of a model's topics, looked up in `dictionary`."""
        _require_get_topics(model)
        return [[dictionary[int(word)] for word in _argsort_top(weights, topn)] for weights in model.get_topics()]

    def compare_models(self, models: Iterable[Any]) -> list[tuple[Values, float]]:
        """Score the fitted gensim `models` as `compare_model_topics` does."""
        return self.compare_model_topics([self._extract_top_words(model) for model in models])

    def compare_model_topics(self, model_topics: Iterable[Any]) -> list[tuple[Values, float]]:
        """Score several models, averaging over `topn`, `topn` − 5, ... down to 5 words (Lau and Baldwin, NAACL 2016).

        Args:
            model_topics: Each model's topics.

        Returns:
            For each model, an array of its topics' scores, and their mean.
        """
        topics_by_model = [list(topics) for topics in model_topics]
        models = list(map(self._resolve_topics, topics_by_model))
        if self._model is None and any(max(map(len, topics)) < self._topn for topics in topics_by_model):
            raise InputError(f"A model's topics have fewer than topn={self._topn} words. Set topn to their length.")
        if reference := self._get_reference():
            reference.look_up_topics([words for topics in models for words in topics])
        lengths = range(self._topn, min(self._topn - 1, 4), -5)
        by_length = (
            [self._compute_statistics(_truncate_topics(topics, topn))[:, 0] for topn in lengths] for topics in models
        )
        mean_scores = (np.nanmean(scores, axis=0) for scores in by_length)
        return [(scores, self.aggregate_measures(scores)) for scores in mean_scores]

    def save(self, fname_or_handle: Any, *_: Any, **__: Any) -> None:
        """Pickle this object, with its texts or the path of its index.

        Args:
            fname_or_handle: An open file, or a path. A name that ends in `.gz` or `.bz2` gives a compressed file.

        >>> CoherenceModel(topics=[["river", "lake"], ["game", "team"]], index=index).save("scorer.gz")
        >>> CoherenceModel.load("scorer.gz")
        <CoherenceModel: gensim's c_v of 2 topics>
        """
        if hasattr(fname_or_handle, "write"):
            pickle.dump(self, fname_or_handle)
            return
        with write_atomically(fname_or_handle) as (temporary_path,), xopen(temporary_path, "wb", threads=0) as file:
            pickle.dump(self, file)

    @classmethod
    def load(cls, fname: str | os.PathLike[str], mmap: str | None = None) -> Self:
        """Read what `save` wrote to `fname`, and ignore `mmap`. A pickle can run code, so load only files you trust."""
        with xopen(fname, "rb", threads=0) as file:
            try:
                return pickle.load(file)
            except ModuleNotFoundError as error:
                raise InputError(
                    f"{fname} needs the module {error.name}, which cannot be imported. If an earlier palmettopy saved "
                    "it, create the CoherenceModel again from its topics and its texts or index, and save that."
                ) from error

    def __getstate__(self) -> dict[str, Any]:
        """Omit the cached reference, whose classes are internal. It is recreated on first use."""
        return vars(self) | {"_reference": None, "_sources": (None, None, None)}

    def __repr__(self) -> str:
        return f"<CoherenceModel: gensim's {self.coherence} of {format_count(len(self._word_lists), 'topic')}>"

    def _extract_top_words(self, model: Any) -> list[list[str]]:
        if self.dictionary is None:
            raise InputError("A model's topics are word ids. Give its dictionary= when you make the CoherenceModel.")
        return self.top_topics_as_word_lists(model, self.dictionary, self._topn)

    def _resolve_topics(self, topics: Iterable[Any]) -> list[list[str]]:
        """Convert each topic of words or ids to words, and drop the unknown ones before `topn` applies."""
        topics = list(topics)
        if not topics or any(isinstance(topic, str) or not isinstance(topic, Iterable) for topic in topics):
            raise InputError("Give the topics as a list of lists of words, such as [['river', 'lake']].")
        topics = [list(topic) for topic in topics]
        word_lists = [[word for word in topic if isinstance(word, str)] for topic in topics]
        known_words: Container[str]
        if self.dictionary is not None:
            known_words = _get_token2id(self.dictionary)
        elif reference := self._get_reference():
            known_words = reference.find_known_words(list(dict.fromkeys(itertools.chain(*word_lists))))
        else:
            known_words = set().union(*word_lists)
        resolved = []
        dropped = []
        for topic_index, topic in enumerate(topics):
            words = [word for word in word_lists[topic_index] if word in known_words]
            ids = [item for item in topic if isinstance(item, Real) and item in (self.dictionary or ())]
            if not (words or ids) and self._index is not None:
                words = word_lists[topic_index]  # On an index, a topic of unknown words scores NaN.
            if not (words or ids):
                raise InputError(
                    f"Topic {topic_index}: unable to interpret topic as either a list of tokens or a list of ids. The "
                    f"dictionary, or without one the texts, must have at least one of {topic[:5]!r}."
                )
            kept: list[Any] = words if len(words) > len(ids) else ids
            resolved.append([item if isinstance(item, str) else self.dictionary[item] for item in kept])
            if len(kept) < len(topic):
                dropped += [item for item in topic if item not in kept]
        warn_about_words(dropped, "Not in the dictionary or the reference corpus, so dropped from their topics")
        return resolved

    def _compute_statistics(self, topics: list[list[str]], with_spread: bool = False) -> Values:
        """Return a row for each topic: its score and, if `with_spread`, its standard deviation and support."""
        reference = self._get_reference()
        if single_word_count := sum(len(words) < 2 for words in topics):
            warn_user(f"{format_count(single_word_count, 'topic')} of one word: gensim's score for it is meaningless.")
        if self.coherence == "c_w2v":
            if self.keyed_vectors is None:
                self.keyed_vectors = train_word_vectors(
                    self.texts, self.dictionary, topics, self.window_size, self.processes
                )
            return score_with_vectors(self.keyed_vectors, topics)
        assert reference is not None
        measure = Measure.parse(self.coherence, GENSIM.name)
        # `measure.window` is the window size in tokens. It is None for `u_mass`, which counts whole documents.
        if measure.window is not None and self.window_size is not None:
            measure = dataclasses.replace(measure, window=self.window_size)
        return reference.compute_statistics(topics, measure, with_spread)


# doctest would otherwise skip the class, because of its `__module__`.
__test__ = {"CoherenceModel": CoherenceModel}


def _require_get_topics(model: Any) -> None:
    if not hasattr(model, "get_topics"):
        raise InputError(
            f"{type(model).__name__} has no get_topics(), as gensim's models have. For another library's model, give "
            "topics=palmettopy.topics.as_topics(model, vocabulary=..., topn=...)."
        )


def _get_id2word(model: Any) -> Any:
    _require_get_topics(model)
    id2word = getattr(model, "id2word", None)
    if not isinstance(id2word, Mapping):
        raise InputError("The model was trained without id2word. Give dictionary=, or topics=.")
    return id2word


def _get_token2id(dictionary: Any) -> Mapping[str, int]:
    """Return a gensim `Dictionary`'s `token2id`, or invert a dict from id to word."""
    if hasattr(dictionary, "token2id"):
        return dictionary.token2id
    token2id = {word: word_id for word_id, word in dictionary.items() if isinstance(word, str)}
    if len(token2id) < len(dictionary):
        raise InputError("dictionary= or id2word must be a gensim Dictionary, or map each id to a distinct string.")
    return token2id


def _argsort_top(weights: Any, topn: int) -> Any:
    """Return the indices of the `topn` largest weights, descending. Partitioning first breaks ties as gensim does."""
    negated = -np.asarray(weights)
    indices = np.argpartition(negated, topn)[:topn] if topn < len(negated) else np.arange(len(negated))
    return indices[np.argsort(negated[indices])]


def _truncate_topics(topics: list[list[str]], topn: int) -> list[list[str]]:
    """As in gensim, truncate the topics only if the first one is longer than `topn`."""
    return [words[:topn] for words in topics] if len(topics[0]) > topn else topics
