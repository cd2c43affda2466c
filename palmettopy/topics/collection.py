"""`Topics`: word lists and their metadata."""

from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property
from typing import overload

from index_builder.errors import InputError, validate_integer
from index_builder.utils.lowercase import lowercase_like_java

DEFAULT_TOPN = 10
# Words retained from a ranking of the whole vocabulary, for a later call with a larger `topn`.
_MAX_RANKING_LENGTH = 1000
# BERTopic's topic id for the documents that are in no topic.
_OUTLIER_ID = "-1"


class Topics(Sequence[list[str]]):
    """A sequence of lower-cased word lists, equal to a list of the same.

    Attributes:
        typed: The words as they were spelt, for an index that keeps case.
        ids: The source's own name for each topic, or else "0", "1", ...
        notes: Warnings for the user, such as which lines were skipped.
        name: The file's name, or the kind of model.
        read_as: The format and the columns that were read. It is empty for plain Python lists.
        ranking: More words than `typed` has, if the source ranks a whole vocabulary and no `topn` was given.
        is_grid: Whether nothing in the source says that its rows, not its columns, are the topics. Scoring checks it.
        possible_titles: The indices of topics that differ in form from the others, as titles do. Scoring checks them.
        groups: Each topic's `group`, if the source holds several models. `split_models` separates them.
        group: What distinguishes this model from the others in its file, such as {"method": "LDA"}.

    >>> topics = Topics([["River", "lake"], ["game", "team"]], ids=["water", "sport"])
    >>> topics[0], topics.typed[0], topics[1:].ids
    (['river', 'lake'], ['River', 'lake'], ['sport'])
    """

    def __init__(
        self,
        typed: list[list[str]],
        ids: Iterable[str] | None = None,
        notes: Iterable[str] = (),
        name: str = "topics",
        read_as: str = "",
        ranking: list[list[str]] | None = None,
    ) -> None:
        self.typed = typed
        self.ids = list(map(str, range(len(typed))) if ids is None else ids)
        self.notes = list(notes)
        self.name = name
        self.read_as = read_as
        self.ranking = ranking
        self.is_grid = False
        self.possible_titles: list[int] = []
        self.groups: list[dict[str, str]] = []
        self.group: dict[str, str] = {}

    @cached_property
    def _lowered(self) -> list[list[str]]:
        return [list(words if _is_lowercase(words) else map(lowercase_like_java, words)) for words in self.typed]

    @overload
    def __getitem__(self, index: int) -> list[str]: ...
    @overload
    def __getitem__(self, index: slice) -> "Topics": ...
    def __getitem__(self, index: int | slice) -> "list[str] | Topics":
        if isinstance(index, slice):
            ranking = self.ranking and self.ranking[index]
            return Topics(self.typed[index], self.ids[index], self.notes, self.name, self.read_as, ranking)
        return self._lowered[index]

    def __iter__(self) -> Iterator[list[str]]:
        return iter(self._lowered)

    def __len__(self) -> int:
        return len(self.typed)

    def __eq__(self, other: object) -> bool:
        return self._lowered == list(other) if isinstance(other, Topics | list) else NotImplemented

    def __repr__(self) -> str:
        items = [*map(repr, self[:10]), *([f"... {len(self) - 10:,} more"] if len(self) > 10 else [])]
        return f"Topics([{', '.join(items)}], name={self.name!r})"


def check_topn(topn: object) -> None:
    """Raise `InputError` unless `topn` is None or a positive integer."""
    if topn is not None:
        validate_integer("The number of top words", topn, 1)


def split_models(topics: Topics, name: str) -> dict[str, Topics]:
    """Return each model in `topics`, keyed by `name` and, if there are several, by its group."""
    if not topics.groups:
        return {name: topics}
    models: dict[str, Topics] = {}
    for group, topic_id, words in zip(topics.groups, topics.ids, topics.typed, strict=True):
        label = ", ".join(f"{column}={value}" for column, value in group.items())
        model = models.setdefault(f"{name} [{label}]", Topics([], notes=topics.notes, read_as=topics.read_as))
        model.group = group
        model.ids.append(topic_id)
        model.typed.append(words)
        model.ranking = topics.ranking and model.typed
    return models


def finalize_topics(topics: Topics, name: str, topn: int | None) -> Topics:
    """Name a parser's result, drop the outlier topic, and truncate each topic to `topn` words.

    Raises `InputError` if `topics` holds several models, or if most topics have fewer than `topn` words.
    """
    check_topn(topn)
    if topics.groups:
        raise InputError(
            f"{name}: it holds a model for each value of {' and '.join(map(repr, topics.groups[0]))}, but one model is "
            "expected here. Keep one, or give the file to `palmetto score` or `Index.compare`, which score each."
        )
    typed = topics.ranking or topics.typed
    ids = topics.ids
    notes = list(topics.notes)
    if _OUTLIER_ID in ids:
        typed = [words for words, topic_id in zip(typed, ids, strict=True) if topic_id != _OUTLIER_ID]
        ids = [topic_id for topic_id in ids if topic_id != _OUTLIER_ID]
        notes.append("Topic -1 is left out: it is BERTopic's row for outliers, not a topic.")
    lengths = [len(words) for words in typed if 0 < len(words) < (topn or 0)]
    if len(lengths) * 2 > sum(map(bool, typed)):
        raise InputError(
            f"{name}: {topn:,} top words are asked for, but {len(lengths):,} of its {len(typed):,} topics have at most "
            f"{max(lengths):,}. Ask for that many with --top (topn in Python), or save more words for each topic."
        )
    if lengths and (note := f"{len(lengths):,} of {len(typed):,} topics have fewer than {topn:,} words.") not in notes:
        notes.append(note)
    ranking = [words[:_MAX_RANKING_LENGTH] for words in typed] if topics.ranking and not topn else None
    word_count = DEFAULT_TOPN if ranking else topn
    result = Topics([words[:word_count] for words in typed], ids, notes, name, topics.read_as, ranking)
    result.is_grid = topics.is_grid
    result.possible_titles = topics.possible_titles if len(typed) == len(topics) else []
    result.group = topics.group
    return result


def _is_lowercase(words: Sequence[str]) -> bool:
    """Return whether all `words` are lower-case. One call on their concatenation is faster than one for each."""
    return (joined := "".join(words)).lower() == joined
