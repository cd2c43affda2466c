"""The posting lists that a set of topics needs: one per distinct term or phrase.

A topic is a sequence of slots, and each slot is a tuple of terms: one for a word, several for a phrase, and none for a
stop word. A posting is `document << 32 | position`. A chunk holds the postings of a range of documents, and its list i
is `postings[offsets[i]:offsets[i + 1]]`.
"""

import dataclasses
from collections import Counter
from collections.abc import Sequence

import numpy as np

from index_builder.errors import InputError
from index_builder.stores.chunks import PostingsChunk
from index_builder.stores.protocol import PackedTerms, Store

from .count_models import Phrase


def encode_terms(terms: Sequence[str]) -> PackedTerms:
    """Encode `terms` for a store. A lone surrogate becomes invalid UTF-8, which matches no indexed term."""
    return PackedTerms.from_terms(term.encode("utf-8", "surrogatepass") for term in terms)


def require_positions(store: Store) -> None:
    # `missing_data` names what the index lacks: "positions" or "document lengths".
    if not store.has_positions:
        raise InputError(
            f"{store.path} has no {store.missing_data}, which phrases and all measures but umass need. "
            "Use -m umass with single words, or an index with positions."
        )


class PostingLists:
    """Assigns list ids: first to the distinct terms, then to the phrases, whose lists are derived from the terms'.

    Attributes:
        terms: The terms to read from a segment, by list id.
        list_ids: Each slot's list id, of shape (topics, slots).
        max_multiplicity: The most slots of one topic that can match the same posting, as when a word is repeated.
        needs_positions: Whether there are phrases.
    """

    def __init__(self, topics: Sequence[Sequence[Phrase]]) -> None:
        distinct_slots = dict.fromkeys(slot for topic in topics for slot in topic)
        terms = list({term: None for slot in distinct_slots for term in slot})
        # An empty slot is treated as a phrase without matches.
        phrases = [slot for slot in distinct_slots if len(slot) != 1]
        ids: dict[Phrase, int] = {(term,): list_id for list_id, term in enumerate(terms)}
        ids.update((phrase, list_id) for list_id, phrase in enumerate(phrases, len(terms)))

        self.terms = encode_terms(terms)
        self.list_ids = np.array([[ids[slot] for slot in topic] for topic in topics], np.int64)
        topics_with_repeats = (topic for topic in topics if phrases or len(set(topic)) < len(topic))
        first_term_counts = (Counter(slot[:1] for slot in topic) for topic in topics_with_repeats)
        self.max_multiplicity = max((max(counts.values()) for counts in first_term_counts), default=1)
        self.needs_positions = any(phrases)
        self._phrase_term_ids = [[ids[term,] for term in phrase] for phrase in phrases]

    def append_phrase_lists(self, chunk: PostingsChunk) -> PostingsChunk:
        """Return `chunk` with the phrases' lists appended. A phrase's postings are those of its first term that match.

        This is a positional intersection, from the shortest list to the longest.
        """
        if not self._phrase_term_ids:
            return chunk
        postings = chunk.postings
        offsets = chunk.offsets
        phrase_lists = []
        for term_ids in self._phrase_term_ids:
            shifted = [postings[offsets[term] : offsets[term + 1]] - index for index, term in enumerate(term_ids)]
            shifted.sort(key=len)
            matches = shifted[0] if shifted else postings[:0]
            for other in shifted[1:]:
                matches = matches[other.take(np.searchsorted(other, matches), mode="clip") == matches]
            phrase_lists.append(matches)
        return dataclasses.replace(
            chunk,
            postings=np.concatenate([postings[: offsets[-1]], *phrase_lists]),
            offsets=np.concatenate([offsets, offsets[-1] + np.cumsum([len(matches) for matches in phrase_lists])]),
        )
