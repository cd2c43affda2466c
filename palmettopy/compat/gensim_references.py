"""The reference of a `CoherenceModel`: texts, a bag-of-words corpus, an index, or word vectors.

A `Store` holds the postings of a corpus. A `Phrase` is the tuple of index terms for one topic word, and `slots` has a
list of them for each topic. A `CompatMode` holds one tool's scoring rules, such as whether unknown words are dropped.
"""

import abc
import itertools
from array import array
from collections.abc import Hashable, Iterable, Iterator, Mapping
from typing import Any

from numpy.typing import ArrayLike

from index_builder.errors import InputError, import_extra
from index_builder.stores.in_memory import MemoryStore
from index_builder.stores.protocol import Store

from ..api.index import Index
from ..coherence.compat_modes import GENSIM, CompatMode
from ..coherence.confirmation import Values
from ..coherence.lookup import look_up_terms
from ..coherence.measure import Measure
from ..coherence.notes import describe_double_stemming, describe_joined_words
from ..coherence.options import Options
from ..counting.count_models import Phrase
from ..counting.posting_lists import encode_terms
from ..counting.totals import count_occurrences
from ..topics import Topics
from .gensim_scores import score_with_counts, warn_about_words

WordLists = list[list[str]]


class Reference(abc.ABC):
    """A reference corpus that is scored by gensim's rules."""

    _mode: CompatMode
    _absent_word_warning: str

    @abc.abstractmethod
    def look_up_topics(self, topics: WordLists) -> tuple[Store, list[list[Phrase]]]:
        """Return a store that can count the words of `topics`, and each word's phrase, by topic."""

    def _warn_about_analysis(self, store: Store, unknown: list[str]) -> None:  # noqa: B027
        """Warn with the option that would find `unknown` words. Without an analysis, there is none."""

    def find_known_words(self, words: list[str]) -> set[str]:
        """Return those of `words` whose terms all occur in the corpus."""
        store, (phrases,) = self.look_up_topics([words])
        terms = list(set().union(*phrases))
        known_terms = set(itertools.compress(terms, count_occurrences(store, terms)))
        known_words = {
            word for word, phrase in zip(words, phrases, strict=True) if phrase and known_terms >= set(phrase)
        }
        self._warn_about_analysis(store, [word for word in words if word not in known_words])
        return known_words

    def compute_statistics(self, topics: WordLists, measure: Measure, with_spread: bool) -> Values:
        """Return a row for each topic: its score and, if `with_spread`, its standard deviation and support."""
        store, slots = self.look_up_topics(topics)
        # `absent_slots` maps a topic's index to the positions of its words that `store` lacks.
        rows, absent_slots = score_with_counts(store, slots, measure, self._mode, with_spread)
        absent = [topics[topic_index][slot] for topic_index, indices in absent_slots.items() for slot in indices]
        warn_about_words(absent, self._absent_word_warning)
        self._warn_about_analysis(store, absent)
        return rows


class IndexReference(Reference):
    """An index. The topics' words pass through its analysis."""

    _mode = GENSIM
    _absent_word_warning = "Not in the index, so dropped from their topics"

    def __init__(self, index: Index, options: Options) -> None:
        self._index = index
        self._options = options

    def look_up_topics(self, topics: WordLists) -> tuple[Store, list[list[Phrase]]]:
        store = self._index.get_store()
        return store, look_up_terms(store, Topics(topics), self._options).slots

    def _warn_about_analysis(self, store: Store, unknown: list[str]) -> None:
        options = self._options
        # These describe two causes of unknown words: stems that were stemmed again, and phrases such as `new_york`.
        options.emit_warnings(
            describe_double_stemming(store, [unknown], options) + describe_joined_words(store, unknown, options)
        )


class TextReference(Reference):
    """Token lists or, with `token2id`, bags of words. They are read again only when topics bring new words."""

    # gensim drops only words that its dictionary lacks. One that is in no text stays, with the count 0.
    _mode = GENSIM._replace(drops_unknown_words=False)
    _absent_word_warning = "In the dictionary but in no text, which makes gensim's scores of their topics meaningless"

    def __init__(self, documents: Iterable[Any], token2id: Mapping[str, int] | None = None) -> None:
        self._documents = documents
        self._token2id = token2id
        self._words: set[str] = set()
        self._store: MemoryStore | None = None

    def look_up_topics(self, topics: WordLists) -> tuple[Store, list[list[Phrase]]]:
        """Index the positions of the words of `topics`, and of all earlier topics. Each word is its own term."""
        words = self._words.union(*topics)
        if self._store is None or len(words) > len(self._words):
            tokens: Iterable[Hashable] = words if self._token2id is None else map(self._token2id.get, words)
            texts = _iter_token_lists(self._documents) if self._token2id is None else _iter_id_lists(self._documents)
            try:
                self._store = MemoryStore(list(encode_terms(list(words))), *_find_tokens(texts, tokens))
            except TypeError as error:
                raise InputError(
                    f"Give texts= as lists of tokens, and corpus= as lists of (id, count) pairs: {error}."
                ) from error
            self._words = words
        return self._store, [[(word,) for word in topic] for topic in topics]


def is_bag_of_words_corpus(corpus: Iterable[Any]) -> bool:
    """Return whether `corpus` starts with a bag of words. If it is empty or has tokens, gensim uses the texts."""
    return any(not isinstance(next(iter(first), None), str) for first in itertools.islice(corpus, 1))


def _find_tokens(
    texts: Iterable[Iterable[Hashable]], tokens: Iterable[Hashable]
) -> tuple[ArrayLike, ArrayLike, ArrayLike]:
    """Return the term id and global position of each occurrence of `tokens`, and each text's end position."""
    term_id_by_token = {token: term_id for term_id, token in enumerate(tokens)}
    requested = set(term_id_by_token)
    term_ids = array("q")
    positions = array("q")
    ends = array("q")
    # `MemoryStore` expects one stream of all texts, in which a separator takes the position after each text.
    end = -1
    for text in texts:
        position = end
        for position, token in enumerate(text, end + 1):
            if token in requested:
                term_ids.append(term_id_by_token[token])
                positions.append(position)
        end = position + 1
        ends.append(end)
    return term_ids, positions, ends


def _iter_token_lists(texts: Iterable[Any]) -> Iterator[Iterable[str]]:
    for document_index, text in enumerate(texts):
        # gensim would take each letter for a token, and return NaN.
        if isinstance(text, str):
            raise InputError(
                f"Text {document_index} is a string, not a list of tokens. Split each text first: text.split()."
            )
        yield text


def _iter_id_lists(corpus: Iterable[Any]) -> Iterator[list[int]]:
    for document_index, bag in enumerate(corpus):
        if isinstance(next(iter(bag), None), str):
            raise InputError(
                f"Document {document_index} of the corpus is not a bag of words. Give token lists as texts=."
            )
        yield [pair[0] for pair in bag]


def train_word_vectors(texts: Any, dictionary: Any, topics: WordLists, window: int | None, processes: int) -> Any:
    """Train, with gensim, the vectors that it uses for `c_w2v` without `keyed_vectors`."""
    gensim = import_extra("gensim", "gensim")
    if not hasattr(dictionary, "token2id"):
        dictionary = gensim.corpora.Dictionary(texts if dictionary is None else [list(dictionary.values())])
    trainer = gensim.models.CoherenceModel(
        topics=topics,
        texts=texts,
        dictionary=dictionary,
        window_size=window,
        coherence="c_w2v",
        processes=processes,
    )
    return trainer.estimate_probabilities().model
