"""`Scores`: the scores of some topics, with their diagnostics and provenance.

The minimum count is the threshold below which a co-occurrence count becomes 0. A mark is a footnote symbol after a
printed score. A label is a measure's key in the result.
"""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, replace
from typing import Any, override

import numpy as np

from index_builder.errors import format_count
from index_builder.jit import Int64Array

from ..rendering.report import ExportableReport
from ..rendering.table import DEFAULT_WIDTH, MarkedValue, Table, get_display_width, to_json_number, truncate_text
from .confirmation import Values
from .measure import Measure, MeasureChoice
from .named_measures import CANONICAL_NAMES
from .pipeline import Mask
from .provenance import Provenance

__all__ = ["Scores", "describe_marks", "join_words"]

_PREVIEW_ROW_COUNT = 60
_MAX_MEASURES_AT_FIVE_DECIMALS = 3
_MIN_WORDS_WIDTH = 24
_MIN_ID_WIDTH = 8
_CAUSE_BY_MARK = {"<": "the minimum count", "?": "an unknown word"}


@dataclass(eq=False, repr=False)
class Scores(ExportableReport, Mapping[str, Values]):
    """The result of `Index.score`: a mapping from each measure's name to an array with a score for each topic.

    It prints as a table, in a notebook too. Lists and arrays have an item for each topic.

    Attributes:
        provenance: The index, the compatibility mode, and every setting that changes a score.
        read_as: The format and the columns that the topics were read from.
        ids: The topics' names in their source.
        topics: Their words.
        by_measure: The same mapping, as a plain dict.
        below_minimum: By measure, the number of word pairs below the minimum count.
        moved_by_minimum: By measure, whether the minimum count set a nonzero count to 0.
        moved_by_unknown: By measure, whether the topic has a word that the index lacks.
        unknown: The words that the index lacks.
        stop_words: The words that the index's analysis removes. They count as unknown words do.
        merged: Groups of different words that became the same term. Each keeps its position in the topic.
        lemmatized: The words that the option `lemmatize` changed, with their lemmas.
        notes: Warnings and remarks, such as why a score is NaN.

    >>> scores = index.score([["river", "lake", "water"], ["river", "lake", "absent"]], ["c_v", "npmi"])
    >>> scores["c_v"].shape, scores.unknown
    ((2,), [[], ['absent']])
    """

    provenance: Provenance
    read_as: str
    ids: list[str]
    topics: list[list[str]]
    by_measure: dict[str, Values]
    below_minimum: dict[str, Int64Array]
    moved_by_minimum: dict[str, Mask]
    moved_by_unknown: dict[str, Mask]
    unknown: list[list[str]]
    stop_words: list[list[str]]
    merged: list[list[list[str]]]
    lemmatized: dict[str, str]
    notes: list[str]

    def __getitem__(self, measure: MeasureChoice) -> Values:
        return self.by_measure[self.resolve_label(measure)]

    def __iter__(self) -> Iterator[str]:
        return iter(self.by_measure)

    def __len__(self) -> int:
        return len(self.by_measure)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Scores) and self.to_dict() == other.to_dict()

    def resolve_label(self, measure: MeasureChoice) -> str:
        """Return the key of a measure that is given as a `Measure`, a label or an alias."""
        if isinstance(measure, Measure):
            # The option `min_count` changes the label of an unnamed measure.
            labels = [measure.label, replace(measure, min_count=self.provenance.options.min_count).label]
        else:
            # `CANONICAL_NAMES` maps an alias such as `cv` to its measure's name, `c_v`.
            labels = [measure, CANONICAL_NAMES.get(str(measure).strip().lower(), measure)]
        for label in labels:
            if label in self.by_measure:
                return label
        raise KeyError(f"{measure!r} was not scored. These were: {', '.join(self)}.")

    @property
    def index(self) -> str:
        """The path of the index."""
        return self.provenance.index

    @property
    def compat(self) -> str:
        """The name of the compatibility mode."""
        return self.provenance.mode.name

    @property
    def measures(self) -> dict[str, Measure]:
        """Each measure's settings, with the window and the minimum count that were applied."""
        return self.provenance.measures

    @property
    def pairs(self) -> list[int]:
        """Each topic's number of word pairs."""
        return [length * (length - 1) // 2 for length in map(len, self.topics)]

    @property
    def undefined(self) -> dict[str, int]:
        """By measure, the number of topics that are NaN, and so are excluded from `mean`."""
        return {label: int(np.isnan(values).sum()) for label, values in self.items()}

    @property
    def mean(self) -> dict[str, float]:
        """By measure, the mean of the scores that are not NaN."""
        defined = {label: values[~np.isnan(values)] for label, values in self.items()}
        return {label: float(values.mean()) if len(values) else np.nan for label, values in defined.items()}

    def get_marks(self, label: str) -> str:
        """Return the marks of a measure's mean: `<` if the minimum count changed a score, `?` for an unknown word."""
        return "<" * bool(self.moved_by_minimum[label].any()) + "?" * bool(self.moved_by_unknown[label].any())

    def _list_topic_marks(self, label: str) -> list[str]:
        marks = np.where(self.moved_by_minimum[label], "<", "") + np.where(self.moved_by_unknown[label], "?", "")
        return list(marks.tolist())

    def to_dict(self) -> dict[str, Any]:
        """Return what `--format json` prints: plain data, with None for NaN."""
        marks = {label: self._list_topic_marks(label) for label in self}
        topics = [
            {
                "id": self.ids[index],
                "words": self.topics[index],
                "scores": {label: to_json_number(column.item(index)) for label, column in self.by_measure.items()},
                "marks": {label: column[index] for label, column in marks.items() if column[index]},
                "unknown": self.unknown[index],
                "stop_words": self.stop_words[index],
                "merged": self.merged[index],
                "pairs": pair_count,
                "below_minimum": {label: column.item(index) for label, column in self.below_minimum.items()},
            }
            for index, pair_count in enumerate(self.pairs)
        ]
        return {
            "topics": topics,
            "mean": {label: to_json_number(mean) for label, mean in self.mean.items()},
            "undefined": self.undefined,
            "lemmatized": self.lemmatized,
            "notes": self.notes,
            "read_as": self.read_as,
            **self.provenance.to_dict(),
        }

    def records(self) -> Table:
        """Return a row for each topic, at full precision, for CSV and pandas."""
        columns: dict[str, Any] = {
            "topic": self.ids,
            **{label: values.tolist() for label, values in self.items()},
            "words": map(join_words, self.topics),
            "unknown": map(join_words, self.unknown),
            "stop_words": map(join_words, self.stop_words),
            "merged": map(_join_groups, self.merged),
            "pairs": self.pairs,
            **{f"{label}_below_minimum": counts.tolist() for label, counts in self.below_minimum.items()},
        }
        repeated = {**self.provenance.to_columns(), "read_as": self.read_as}
        return Table([*columns, *repeated], [[*row, *repeated.values()] for row in zip(*columns.values(), strict=True)])

    def table(self, limit: int | None = None, width: int | None = None) -> Table:
        """Return the first `limit` topics and the means of all, rounded and truncated to fit `width` columns."""
        header = ["topic", *self, "words"]
        ids = self.ids[:limit]
        columns = [
            map(MarkedValue, values[:limit].tolist(), self._list_topic_marks(label)) for label, values in self.items()
        ]
        score_rows = list(zip(*columns, strict=True))
        means = [MarkedValue(mean, self.get_marks(label)) for label, mean in self.mean.items()]
        decimals = 3 if width and len(self) > _MAX_MEASURES_AT_FIVE_DECIMALS else 5
        words_width = None
        if width:
            # In a table of the scores alone, the offset of a last column "|" is their width.
            score_table = Table([*self, "|"], [[*row, None] for row in [*score_rows, means]], decimals)
            free_width = width - score_table.to_text().index("|\n") - len("  ")
            ids = [truncate_text(topic_id, max(_MIN_ID_WIDTH, free_width - _MIN_WORDS_WIDTH)) for topic_id in ids]
            words_width = max(_MIN_WORDS_WIDTH, free_width - max(map(get_display_width, ["topic", *ids])))
        rows: list[Any] = [
            [ids[index], *row, self._format_words(index, words_width)] for index, row in enumerate(score_rows)
        ]
        if omitted_count := len(self.topics) - len(rows):
            rows.append(["...", *[None] * len(self), format_count(omitted_count, "more topic")])
        return Table(header, [*rows, ["mean", *means, None]], decimals)

    def _format_words(self, index: int, width: int | None) -> str:
        """Return a topic's words and the remarks on them. To fit `width`, the words are truncated first."""
        remarks = {
            "unknown": join_words(self.unknown[index]),
            "stop words": join_words(self.stop_words[index]),
            "same term": _join_groups(self.merged[index]),
        }
        words = join_words(self.topics[index])
        suffix = "".join(f"  [{kind}: {text}]" for kind, text in remarks.items() if text)
        if width is None:
            return words + suffix
        return truncate_text(truncate_text(words, max(width // 3, width - len(suffix))) + suffix, width)

    def footer(self) -> list[str]:
        """Return the sentences under the table."""
        return [
            self.provenance.format_summary(),
            *([f"Read as {self.read_as}."] if self.read_as else []),
            *describe_marks(map(self.get_marks, self)),
            *(["Means skip NaN."] if any(self.undefined.values()) else []),
        ]

    def text(self, limit: int | None = None, *, details: bool = False, width: int = DEFAULT_WIDTH) -> str:
        """Return the table as the command prints it.

        Args:
            limit: Show only this many topics. The means are still those of all.
            details: Show five decimals and all words, and list every setting.
            width: The maximum line width.
        """
        table = self.table(limit, None if details else width).to_text()
        return f"{table}\n\n{self._format_footer(details, width)}"

    @override
    def _list_settings(self) -> list[str]:
        return self.provenance.list_settings()

    @override
    def _format_preview(self) -> str:
        return self.text(_PREVIEW_ROW_COUNT)

    @override
    def _build_preview_table(self) -> Table:
        return self.table(_PREVIEW_ROW_COUNT)


def join_words(words: list[str]) -> str:
    """Join `words` with spaces, or with commas if one of them is a phrase."""
    return (", " if " " in "".join(words) else " ").join(words)


def _join_groups(groups: list[list[str]]) -> str:
    return ", ".join(map("/".join, groups))


def describe_marks(marks: Iterable[str]) -> list[str]:
    """Return a sentence that explains a table's `marks`, if it has any."""
    used_marks = "".join(marks)
    causes = [f"{cause} ({mark})" for mark, cause in _CAUSE_BY_MARK.items() if mark in used_marks]
    return [f"Moved by {' or '.join(causes)}."] if causes else []
