"""The words along one axis of a word-by-word matrix, with their index terms."""

from collections.abc import Sequence
from typing import NamedTuple

from index_builder.errors import InputError
from index_builder.stores.protocol import Store

from ..coherence.lookup import get_analysis, look_up_terms
from ..coherence.notes import describe_lemmatization
from ..coherence.options import Options
from ..counting.count_models import Phrase
from ..rendering.messages import join_names
from ..topics import Topics
from .listing import encode_words
from .word_lists import Vocabulary

WordSource = Topics | Vocabulary
"""A list of words: a single topic, or terms that an index listed."""
_MAX_EXAMPLES = 10


class Axis(NamedTuple):
    """The words as the user spelled them, the index terms of each, and notes on their analysis."""

    words: list[str]
    slots: list[Phrase]
    notes: list[str]


def build_axis(store: Store, words: WordSource, options: Options, split_unknown: bool | None = False) -> Axis:
    """Look up `words` as scoring does. A `Vocabulary` of the same analysis already holds terms, and is not analyzed.

    With `split_unknown`, `new_york` is a phrase unless the index has it as one term.
    """
    topic = Topics([words.words]) if isinstance(words, Vocabulary) else words
    # `typed[0]` has the only topic's words in their original spelling.
    if not topic.typed[0]:
        raise InputError("There are no words to count.")
    # These options lemmatize the words, or split them into phrases at a character such as `_`.
    changes_words = options.lemmatize or options.phrase_separator
    if isinstance(words, Vocabulary) and words.analysis == get_analysis(store) and not changes_words:
        return Axis(words.words, encode_words(words.words), [])
    # `lookup.slots[0]` has each word's tuple of index terms, and `lemmatized` maps each changed word to its lemma.
    lookup = look_up_terms(store, topic, options, split_unknown)
    examples = dict(list(lookup.lemmatized.items())[:_MAX_EXAMPLES])
    options.emit_warnings(lookup.warnings)
    notes = [*topic.notes, *describe_lemmatization(store, examples, options), *lookup.warnings]
    return Axis(topic.typed[0], lookup.slots[0], notes)


def format_examples(words: Sequence[str]) -> str:
    """Join the first few distinct `words` for a message. An empty word is shown as ''."""
    return join_names((word or "''" for word in dict.fromkeys(words)), limit=_MAX_EXAMPLES)
