"""Use the index to detect what a topic file's structure cannot show: a transposed grid, or a title read as a topic.

The topic reader sets `topics.is_grid` if either the rows or the columns could be the topics, and `possible_titles` to
the indices of lines that differ in form from the others. Each reading is scored with palmettopy's coherence measure
`c_r`, from 0 to 1. `topics.typed` has the words in their original spelling.
"""

import dataclasses
import functools
from itertools import zip_longest

import numpy as np

from index_builder.errors import InputError
from index_builder.stores.protocol import Store

from ..counting import counter
from ..topics import Topics
from .batching import score_topics
from .lookup import look_up_terms
from .options import Options

_MEASURE = "c_r"
_MAX_SCORE_GAIN = 0.1
_MAX_TITLE_DEFICIT = 0.2
# Only the top left corner is scored, which bounds the cost for any number of topics.
_MAX_GRID_SIZE = 20


def check_orientation(store: Store, topics: Topics, options: Options) -> None:
    """Raise `InputError` if `c_r` shows that the columns of a grid are the topics, or that a line is no topic."""
    if len(topics) < 2 or not (topics.is_grid or topics.possible_titles) or not store.has_positions:
        return
    rows = [row[:_MAX_GRID_SIZE] for row in topics.typed[:_MAX_GRID_SIZE]]
    options = dataclasses.replace(
        options, measures=Options.from_keywords(_MEASURE).measures, compat=None, min_count=None
    )
    row_score = _compute_mean_score(store, rows, options)
    if topics.is_grid:
        columns = [list(filter(None, cells)) for cells in zip_longest(*rows)]
        column_score = _compute_mean_score(store, columns, options)
        if column_score - row_score > _MAX_SCORE_GAIN:
            raise InputError(
                f"{topics.name}: its columns are more coherent than its rows (mean {_MEASURE} {column_score:.2f} "
                f"against {row_score:.2f}). If each column is a topic, use --topics-format columns (the first row is a "
                "header) or transposed (no header). If each row is a topic, use --topics-format csv."
            )
    for index in topics.possible_titles:
        words = topics.typed[index][:_MAX_GRID_SIZE]
        other_score = _compute_mean_score(store, rows[:index] + rows[index + 1 :], options)
        if other_score - np.nan_to_num(_compute_mean_score(store, [words], options)) > _MAX_TITLE_DEFICIT:
            raise InputError(
                f"{topics.name}: {' '.join(words)[:60]!r} differs in form from the other lines and is much less "
                "coherent, so it may be a title, a header or a remark. Remove it. If it is a topic, name the format, "
                "such as --topics-format plain or commas."
            )


def _compute_mean_score(store: Store, word_lists: list[list[str]], options: Options) -> float:
    """Return the mean of the defined scores, or NaN if there is none."""
    # For each topic, each word's tuple of index terms. `split_unknown` reads an unknown `new_york` as a phrase.
    phrases = look_up_terms(store, Topics(word_lists), options, split_unknown=True).slots
    count = functools.partial(counter.count_cooccurrences, store)
    scored = score_topics(count, phrases, options.resolve_measures(store), options.resolve_mode(store), progress=False)
    scores = scored.outcomes[_MEASURE]["score"]
    return np.nan if np.isnan(scores).all() else float(np.nanmean(scores))
