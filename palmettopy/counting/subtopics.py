"""Count a topic once, and derive the counts of its subtopics by indexing into the result.

A subtopic is a selection of the topic's words, in any order. A slot is one position in a topic, and holds a term or a
phrase. A count model defines co-occurrence: in a document, or in a window.
"""

import dataclasses
from collections import defaultdict
from collections.abc import Collection, Sequence

import numpy as np

from index_builder.jit import Int64Matrix
from index_builder.stores.protocol import Store

from . import counter
from .count_models import CONTEXT_WINDOW, CountModel, Phrase
from .counter import BatchCounts


class CountedTopic:
    """The counts of the topic `slots` under each of `models`, as a batch of one topic."""

    def __init__(self, store: Store, slots: Sequence[Phrase], models: Collection[CountModel]) -> None:
        self._store = store
        # `posting_counts` has shape (topics, slots), and is 0 for a word that the index lacks.
        self.counts_by_model, posting_counts = counter.count_cooccurrences(store, [slots], models)
        self._posting_counts = posting_counts[0]
        self._slots_by_phrase = defaultdict(list)
        for slot, phrase in enumerate(slots):
            self._slots_by_phrase[phrase].append(slot)

    def count(
        self,
        subtopics: Sequence[Sequence[Phrase]],
        models: Collection[CountModel],
        with_subsets: Collection[CountModel],
    ) -> tuple[dict[CountModel, BatchCounts], Int64Matrix]:
        """Return the counts by model and the posting counts, for topics whose words all come from this one.

        The models in `with_subsets` need the counts of all word subsets, and those are read from the index again.
        """
        # An index from Java, which records no analysis, can have positions past a document's declared length. The
        # context model credits those to a topic's first word.
        depends_on_order = self._store.analysis is None and any(
            model.spec.window_type == CONTEXT_WINDOW for model in models
        )
        if with_subsets or depends_on_order:
            return counter.count_cooccurrences(self._store, subtopics, models, with_subsets)
        slots = np.array([self._find_slots(subtopic) for subtopic in subtopics])
        counts_by_model = {}
        for model in models:
            counts = self.counts_by_model[model]
            # `pairs` has shape (topics, slots, slots), with marginal counts on the diagonal. `slots` has a row per
            # subtopic.
            pairs = counts.pairs[0, slots[:, :, None], slots[:, None, :]]
            counts_by_model[model] = dataclasses.replace(counts, pairs=pairs)
        return counts_by_model, self._posting_counts[slots]

    def _find_slots(self, subtopic: Sequence[Phrase]) -> list[int]:
        """A repeated word gets a different slot each time: its joint count with itself is not its marginal count."""
        unused_slots = {phrase: iter(slots) for phrase, slots in self._slots_by_phrase.items()}
        return [next(unused_slots[phrase]) for phrase in subtopic]
