"""Naive reference implementations, written from docs/measures.md.

A document is a pair (tokens, declared length).
"""

import itertools
import math
import statistics
import string
from pathlib import Path

import numpy as np

from index_builder.stores.protocol import PackedTerms, Store, compute_length_histogram


def tokenize(text):
    def is_word_character(index):
        return 0 <= index < len(text) and text[index] not in string.punctuation + string.whitespace

    def normalize_character(index, character):
        is_between_words = is_word_character(index - 1) and is_word_character(index + 1)
        if not (is_word_character(index) or (character in string.punctuation and is_between_words)):
            return " "
        return "i" if character == "İ" else character.lower()

    kept = itertools.starmap(normalize_character, enumerate(text))
    return [term for term in "".join(kept).split(" ") if term]


def find_positions(tokens, word):
    phrase = word.split(" ")
    return [index for index in range(len(tokens)) if tokens[index : index + len(phrase)] == phrase]


def iter_window_slots(documents, words, window):
    """Yield the set of slots in each window, or in each document if `window` is None."""
    for tokens, length in documents:
        positions_by_slot = [find_positions(tokens, word) for word in words]
        is_one_window = window is None or length <= window
        for span in (
            [range(len(tokens))] if is_one_window else (range(s, s + window) for s in range(length - window + 1))
        ):
            yield {
                slot
                for slot, positions in enumerate(positions_by_slot)
                if any(position in span for position in positions)
            }


def iter_gensim_window_slots(documents, words, window):
    """gensim's windows: when an occurrence leaves, its word is evicted until another one enters."""
    for tokens, length in documents:
        positions_by_slot = [find_positions(tokens, word) for word in words]
        present = {
            slot
            for slot, positions in enumerate(positions_by_slot)
            if any(position < window or length <= window for position in positions)
        }
        yield present
        for start in range(1, length - window + 1):
            present = present - {slot for slot, positions in enumerate(positions_by_slot) if start - 1 in positions}
            present = present | {
                slot for slot, positions in enumerate(positions_by_slot) if start + window - 1 in positions
            }
            yield present


def count_cooccurrences(documents, words, model, window):
    slots = range(len(words))
    if model != "context":
        sets = list((iter_gensim_window_slots if model == "gensim" else iter_window_slots)(documents, words, window))
        return [[sum({i, j} <= present for present in sets) for j in slots] for i in slots], len(sets)
    matrix = [[0] * len(words) for _ in slots]
    for tokens, length in documents:
        positions_by_slot = [find_positions(tokens, word) for word in words]
        out_of_range_count = sum(position >= length for positions in positions_by_slot for position in positions)
        positions_by_slot = [
            [position for position in positions if position < length] for positions in positions_by_slot
        ]
        for i, j in itertools.product(slots, slots):
            if i == j:
                matrix[i][i] += len(positions_by_slot[i]) + out_of_range_count * (i == 0)
            else:
                matrix[i][j] += sum(abs(p - q) <= window for p in positions_by_slot[i] for q in positions_by_slot[j])
                matrix[i][j] += out_of_range_count * len(positions_by_slot[max(i, j)]) * (min(i, j) == 0)
    return matrix, sum(length - window + 1 for _, length in documents)


def c_r(documents, words):
    matrix, total = count_cooccurrences(documents, words, "sliding", 250)
    prior = min(250, total / len(documents)) / 10

    def compute_association(i, j):
        a = matrix[i][i]
        b = matrix[j][j]
        if not (a and b):
            return 0
        chance = a * b / total + prior
        inseparable = math.log((math.sqrt(a * b) + prior) / chance)
        normalized = max(-1, math.log((matrix[i][j] + prior) / chance) / inseparable) if inseparable > 0 else 0
        return 1 / (1 + math.exp(2 - 16 * normalized))

    slots = range(len(words))
    medians = [statistics.median(compute_association(i, j) for j in slots if j != i) for i in slots]
    return statistics.fmean(medians, [1 / math.log2(i + 2) for i in slots])


class ListSegment:
    """A `Segment` backed by lists, which allows arbitrary declared lengths and positions."""

    def __init__(self, postings, lengths):
        self.postings = postings
        self.lengths = np.array(lengths, np.int32)
        self.document_count = len(lengths)

    @classmethod
    def from_documents(cls, documents):
        postings = {}
        for document, (tokens, _) in enumerate(documents):
            for position, term in enumerate(tokens):
                postings.setdefault(term.encode(), []).append((document, position))
        return cls(postings, [length for _, length in documents])

    def iter_terms(self):
        ordered = sorted(self.postings)
        return (PackedTerms.from_terms(ordered[first : first + 3]) for first in range(0, len(ordered), 3))

    def open_cursor(self, terms, with_positions):
        lists = [self.postings.get(term, []) for term in terms]
        return ListCursor(
            [
                sorted({document << 32 | position * with_positions for document, position in postings})
                for postings in lists
            ]
        )


class ListCursor:
    def __init__(self, lists):
        self.unread = lists
        self.posting_counts = self.max_posting_counts = np.array([len(postings) for postings in lists], np.int64)

    def read(self, stop_document, postings, offsets):
        batch = [[posting for posting in unread if posting >> 32 < stop_document] for unread in self.unread]
        if sum(map(len, batch)) > len(postings):
            return False
        offsets[:] = np.cumsum([0, *map(len, batch)])
        postings[: offsets[-1]] = sum(batch, [])  # noqa: RUF017
        self.unread = [unread[len(read) :] for unread, read in zip(self.unread, batch, strict=True)]
        return True


class ListStore(Store):
    kind = "lists"

    def __init__(self, segments):
        super().__init__(Path("lists"), files=[], mapped_files=[])
        self.segments = segments
        self.histogram = compute_length_histogram(segments)

    def verify(self):
        """Do nothing: there are no files."""
