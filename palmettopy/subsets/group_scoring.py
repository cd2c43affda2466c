"""Score topics on each group of documents, so that the groups' scores are comparable.

Scores rise with corpus size, since fewer word pairs have a count of 0. Each group is therefore scored on random samples
of one token count, and all groups use one window and one minimum count. A measure's minimum count is the
threshold under which a count is treated as 0, and a fitted window is one whose size was chosen from the documents'
lengths. Both would otherwise vary with the group.
"""

import functools
import itertools
import statistics
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from index_builder.errors import InputError, format_count, validate_integer
from index_builder.jit import Int32Array
from index_builder.stores.filtered import FilteredStore
from index_builder.stores.protocol import Store
from index_builder.utils.progress import open_progress_bar

from ..coherence.measure import Measure
from ..coherence.notes import describe_java_min_count
from ..coherence.options import Options
from ..coherence.provenance import Provenance
from ..coherence.scoring import score
from ..counting.counter import count_cooccurrences
from ..rendering.messages import join_names
from ..topics import Topics
from .fields import read_field
from .group_scores import Group, GroupScores
from .grouping import Grouping, group_documents

DEFAULT_SAMPLE_COUNT = 20
MIN_GROUP_TOKENS = 20_000
MIN_GROUP_DOCUMENTS = 10
# A group that is this many times smaller than the median group would shrink every sample too much.
_MAX_MEDIAN_RATIO = 10
# A sample is at most half of its group. Larger samples overlap so much that their spread understates the error.
_GROUP_TO_SAMPLE_RATIO = 2
# One score, and whether the minimum count or a word that the sample lacks changed it.
_OUTCOME = np.dtype([("score", float), ("is_below_minimum", bool), ("has_unknown_word", bool)])


class Sampling(NamedTuple):
    """How to sample each group. A `token_count` of None is chosen from the groups' sizes."""

    token_count: int | None
    sample_count: int
    seed: int

    @classmethod
    def from_arguments(
        cls, whole_groups: bool, sample_tokens: int | None, sample_count: int | None, seed: int
    ) -> "Sampling | None":
        """Validate the arguments of `Index.score_by_group`, and return None for whole groups."""
        if whole_groups:
            if (sample_tokens, sample_count) != (None, None):
                raise InputError("--whole-groups takes no samples, so leave out --sample-tokens and --sample-count.")
            return None
        return cls(
            None if sample_tokens is None else validate_integer("sample_tokens", sample_tokens, 1),
            DEFAULT_SAMPLE_COUNT if sample_count is None else validate_integer("sample_count", sample_count, 2),
            validate_integer("The seed", seed, 0),
        )


def score_groups(
    store: Store, topics: Topics, grouping: Grouping, sampling: Sampling | None, options: Options
) -> GroupScores:
    """Score `topics` on samples of each group that is large enough or, if `sampling` is None, on all whole groups."""
    field = read_field(store, grouping.field_name)
    documents_by_name = group_documents(field, grouping)
    lengths = _get_lengths(store)
    groups = [Group(name, len(numbers), int(lengths[numbers].sum())) for name, numbers in documents_by_name.items()]
    sample_tokens = (sampling.token_count or _choose_sample_tokens(groups)) if sampling else None
    skipped_groups = [group for group in groups if sample_tokens and not _can_sample(group, sample_tokens)]
    scored_groups = [group for group in groups if not sample_tokens or _can_sample(group, sample_tokens)]
    if not scored_groups:
        raise InputError(
            f"No group of {field.name!r} is large enough to score: {_describe_skipped_groups(groups, sample_tokens)} "
            "Use larger groups (--bin-width, --bin-edge), another sample size (--sample-tokens), or --whole-groups."
        )

    # This checks the topics and their words once, on all documents.
    overall = score(store, topics, replace(options, warn=False))
    # A filtered store takes memory for each document of the index, so only one is kept at a time.
    filter_documents = functools.partial(FilteredStore, store)
    group_numbers = [documents_by_name[group.name] for group in scored_groups]
    token_count = sample_tokens or min(group.tokens for group in scored_groups)
    measures = _resolve_shared_measures(map(filter_documents, group_numbers), token_count, overall.provenance)
    sample_options = replace(options, measures=measures, warn=False, progress=False)
    results = []
    with open_progress_bar(options.progress, desc="Scoring", total=len(group_numbers), unit=" groups") as advance:
        for group_store in map(filter_documents, group_numbers):
            samples = _draw_samples(group_store, token_count, sampling) if sampling else [group_store]
            results.append(_score_samples(store, samples, topics, sample_options))
            advance(1)
    # The axes are (measures, topics, groups, samples).
    outcomes = np.stack(results, axis=2)
    is_below_minimum = outcomes["is_below_minimum"].any(axis=-1)
    marks = np.where(is_below_minimum, "<", "") + np.where(outcomes["has_unknown_word"].any(axis=-1), "?", "")

    notes = []
    if skipped_groups:
        notes.append(f"Too small to judge, so not scored: {_describe_skipped_groups(skipped_groups, sample_tokens)}")
    if ungrouped_count := len(lengths) - sum(group.documents for group in groups):
        notes.append(f"In no group, for lack of a value in {field.name}: {format_count(ungrouped_count, 'document')}.")
    if not sampling:
        notes.append("Scores rise with corpus size, so whole groups are comparable only if their sizes are similar.")
    zeroed_labels = itertools.compress(measures, is_below_minimum.any(axis=(1, 2)))
    # A `min_count` of None means that the user set none. The note warns that the corpus is too small for Java
    # Palmetto's minimum count. There is no note for a large corpus, or in palmettopy's native mode.
    if labels := [label for label in zeroed_labels if options.measures[label].min_count is None]:
        notes += describe_java_min_count(store, labels, options)
    notes = list(dict.fromkeys(notes + overall.notes))
    options.emit_warnings(notes)
    return GroupScores(
        field=field.name,
        groups=scored_groups,
        skipped=skipped_groups,
        samples=dict(zip(measures, outcomes["score"].copy(), strict=True)),
        marks=dict(zip(measures, marks, strict=True)),
        sample_tokens=sample_tokens,
        seed=sampling.seed if sampling else None,
        ids=overall.ids,
        topics=overall.topics,
        unknown=overall.unknown,
        read_as=overall.read_as,
        provenance=replace(overall.provenance, measures=measures),
        notes=notes,
    )


def _score_samples(store: Store, samples: Iterable[Store], topics: Topics, options: Options) -> NDArray[np.void]:
    """Return an `_OUTCOME` array of shape (measures, topics, samples).

    Words are looked up in `store` and counted in each sample, so that `new_york` is read alike in all of them.
    """
    results = []
    for sample in samples:
        # `typed` has the words as the user spelled them. The last argument replaces the counting function.
        scores = score(store, Topics(topics.typed), options, functools.partial(count_cooccurrences, sample))
        # Each maps a measure's label to an array by topic. They are in the order of the fields of `_OUTCOME`.
        columns = (scores, scores.moved_by_minimum, scores.moved_by_unknown)
        results.append(np.rec.fromarrays([list(column.values()) for column in columns], _OUTCOME))
    return np.stack(results, axis=-1)


def _choose_sample_tokens(groups: Sequence[Group]) -> int:
    """Return the largest sample size that suits all groups but those that are too small to judge."""
    sizes = [
        each.tokens for each in groups if each.tokens >= MIN_GROUP_TOKENS and each.documents >= MIN_GROUP_DOCUMENTS
    ]
    sizes = sizes or [MIN_GROUP_TOKENS]
    min_size = statistics.median_low(sizes) / _MAX_MEDIAN_RATIO
    return min(size for size in sizes if size >= min_size) // _GROUP_TO_SAMPLE_RATIO


def _can_sample(group: Group, sample_tokens: int) -> bool:
    """Return whether `group` has enough tokens, in documents short enough for a sample to approach `sample_tokens`."""
    required_tokens = _GROUP_TO_SAMPLE_RATIO * sample_tokens
    return group.tokens >= required_tokens >= MIN_GROUP_DOCUMENTS * (group.tokens // group.documents) - 1


def _describe_skipped_groups(groups: Sequence[Group], sample_tokens: int | None) -> str:
    required_tokens = _GROUP_TO_SAMPLE_RATIO * (sample_tokens or 0)
    return (
        f"{join_names(map(str, groups), limit=10)}. A group needs {required_tokens:,} tokens, and documents that "
        f"average at most 1/{MIN_GROUP_DOCUMENTS} of that."
    )


def _resolve_shared_measures(stores: Iterable[Store], token_count: int, overall: Provenance) -> dict[str, Measure]:
    """Return measures that suit all `stores`: the smallest fitted window, and the minimum count for `token_count`.

    `overall` has the requested measures and the compatibility mode. The keys are the measures' labels, such as `npmi`.
    """
    resolved = [overall.options.resolve_measures(store) for store in stores]
    measures = {}
    for label, requested in overall.options.measures.items():
        candidates = [each[label] for each in resolved]
        # Of equal windows, prefer "short_context": the context model in which a document shorter than the window adds 1
        # to the total, instead of a negative number.
        measure = min(candidates, key=lambda candidate: (candidate.window or 0, candidate.model != "short_context"))
        if requested.min_count is None:
            measure = replace(measure, min_count=overall.mode.compute_min_count(token_count, measure.window))
        measures[label] = measure
    return measures


def _draw_samples(store: Store, token_count: int, sampling: Sampling) -> Iterator[Store]:
    """Yield samples of `store`. Each is the prefix of a random permutation that is closest to `token_count` tokens."""
    lengths = _get_lengths(store)
    rng = np.random.default_rng(sampling.seed)
    for _ in range(sampling.sample_count):
        order = rng.permutation(len(lengths))
        size = np.abs(np.cumsum(lengths[order], dtype=np.int64) - token_count).argmin() + 1
        yield FilteredStore(store, np.sort(order[:size]))


def _get_lengths(store: Store) -> Int32Array:
    return np.concatenate([segment.lengths for segment in store.segments])
