"""`GroupScores`: a table of topics by group.

`Values` is an array of floats. A measure's label is its name in results, such as `npmi`. A `Table`'s first
`key_column_count` columns identify a row, and a `MarkedValue` is a cell with footnote symbols.
"""

import math
import warnings
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from index_builder.errors import format_count

from ..coherence.confirmation import Values
from ..coherence.provenance import Provenance
from ..coherence.scores import describe_marks, join_words
from ..rendering import plots
from ..rendering.latex import render_latex
from ..rendering.messages import join_names
from ..rendering.report import ExportableReport
from ..rendering.table import DEFAULT_WIDTH, Cell, MarkedValue, Table, format_cell, to_json_data, truncate_text

if TYPE_CHECKING:
    from matplotlib.figure import Figure

__all__ = ["Group", "GroupScores"]

_WORDS_WIDTH = 36
_MAX_PLOTTED_TOPICS = 40
_MAX_DISTINCT_COLORS = 10
_MARKERS = "osD^v"


class Group(NamedTuple):
    """A group's name, its number of documents and its number of tokens."""

    name: str
    documents: int
    tokens: int

    def __str__(self) -> str:
        return f"{self.name} ({format_count(self.documents, 'document')}, {format_count(self.tokens, 'token')})"


class Summary(NamedTuple):
    """One measure's statistics over the samples. Each has a row per topic and a last row for the topics' mean.

    The columns are the groups. `spread` is the standard deviation, and `marks` has the footnote symbols.
    """

    mean: Values
    spread: Values
    marks: NDArray[np.str_]


@dataclass(eq=False, repr=False)
class GroupScores(ExportableReport):
    """The result of `Index.score_by_group`. `scores["npmi"]` is an array with a row per topic and a column per group.

    Attributes:
        field: The field that defines the groups.
        groups: The scored groups, each with its `name`, `documents` and `tokens`.
        skipped: The groups that are too small to judge.
        samples: By measure, the scores on each sample, of shape (topics, groups, samples).
        marks: By measure, for each topic and group: `<` if the minimum count, under which a count is treated as 0,
            changed the score of a sample, and `?` if a sample lacks a word.
        sample_tokens: The size of each sample, or None if whole groups were scored.
        seed: The seed of the samples.
        ids, topics, unknown: Each topic's name, its words, and those of its words that the index lacks.
        read_as: The format and the columns that the topics were read from.
        provenance: The index, the compatibility mode, and every setting that changes a score.
        notes: Warnings and remarks, such as which groups were skipped.

    >>> import pandas
    >>> frame = pandas.DataFrame({"text": ["river lake", "game team"] * 2, "part": ["a", "a", "b", "b"]})
    >>> parts = palmettopy.build_index(frame, "parts.idx", metadata_fields=["part"])
    >>> parts.score_by_group([["river", "lake"]], "part", "npmi", whole_groups=True).groups
    [Group(name='a', documents=2, tokens=4), Group(name='b', documents=2, tokens=4)]
    """

    field: str
    groups: list[Group]
    skipped: list[Group]
    samples: dict[str, Values]
    marks: dict[str, NDArray[np.str_]]
    sample_tokens: int | None
    seed: int | None
    ids: list[str]
    topics: list[list[str]]
    unknown: list[list[str]]
    read_as: str
    provenance: Provenance
    notes: list[str]

    def __getitem__(self, label: str) -> Values:
        return self._summaries[label].mean[:-1]

    def __iter__(self) -> Iterator[str]:
        return iter(self.samples)

    @property
    def sample_count(self) -> int | None:
        """The number of samples from each group, or None if whole groups were scored."""
        return next(iter(self.samples.values())).shape[-1] if self.sample_tokens else None

    @property
    def spread(self) -> dict[str, Values]:
        """By measure, the standard deviation over the samples, for each topic and group. It is NaN without samples."""
        return {label: summary.spread[:-1] for label, summary in self._summaries.items()}

    @property
    def mean(self) -> dict[str, Values]:
        """By measure, each group's mean over the topics that have a score in all groups."""
        return {label: summary.mean[-1] for label, summary in self._summaries.items()}

    @cached_property
    def _summaries(self) -> dict[str, Summary]:
        summaries = {}
        # NumPy warns of each statistic that is NaN for lack of values.
        with warnings.catch_warnings(action="ignore", category=RuntimeWarning):
            for label, samples in self.samples.items():
                # By topic: whether each group has at least one sample with a score.
                is_comparable = ~np.isnan(samples).all(axis=2).any(axis=1)
                values = np.concatenate([samples, np.nanmean(samples[is_comparable], axis=0, keepdims=True)])
                mean_marks = ["".join(sorted(set("".join(column)))) for column in self.marks[label].T]
                marks = np.vstack([self.marks[label], mean_marks])
                summaries[label] = Summary(np.nanmean(values, axis=2), np.nanstd(values, axis=2, ddof=1), marks)
        return summaries

    def _get_settings(self) -> dict[str, Any]:
        return {name: getattr(self, name) for name in ("field", "sample_tokens", "sample_count", "seed")}

    def to_dict(self) -> dict[str, Any]:
        """Return what `--format json` prints: plain data, with None for NaN."""
        names = [group.name for group in self.groups]

        def get_row(row: int) -> dict[str, Any]:
            """Return the statistics of one row, each by measure and then by group."""
            return {
                key: {
                    label: dict(zip(names, getattr(summary, attribute)[row].tolist(), strict=True))
                    for label, summary in self._summaries.items()
                }
                for key, attribute in {"scores": "mean", "spread": "spread", "marks": "marks"}.items()
            }

        topics = [
            {"id": self.ids[row], "words": words, "unknown": self.unknown[row], **get_row(row)}
            for row, words in enumerate(self.topics)
        ]
        return {
            "topics": to_json_data(topics),
            "mean": to_json_data(get_row(-1)),
            "groups": [group._asdict() for group in self.groups],
            "skipped": [group._asdict() for group in self.skipped],
            **self._get_settings(),
            "notes": self.notes,
            "read_as": self.read_as,
            **self.provenance.to_dict(),
        }

    def records(self) -> Table:
        """Return a row for each topic and group, for CSV and pandas. The scores of a skipped group are empty."""
        repeated = self._get_settings() | self.provenance.to_columns()
        statistic_names = [f"{label}{suffix}" for label in self for suffix in ("", "_spread", "_marks")]
        rows: list[list[Cell]] = []
        for row, words in enumerate(self.topics):
            for column, group in enumerate(self.groups + self.skipped):
                statistics: list[Cell] = [math.nan, math.nan, ""] * len(self.samples)
                if column < len(self.groups):
                    statistics = [each.item(row, column) for summary in self._summaries.values() for each in summary]
                sizes = [group.documents, group.tokens]
                rows.append([self.ids[row], group.name, *statistics, join_words(words), *sizes, *repeated.values()])
        header = ["topic", "group", *statistic_names, "words", "group_documents", "group_tokens", *repeated]
        return Table(header, rows, key_column_count=2)

    def table(self, details: bool = False) -> Table:
        """Return a column for each group and, for each measure, a row for each topic and one for their mean."""
        decimals = 5 if details else 3
        rows: list[list[Cell]] = []
        for label, summary in self._summaries.items():
            for row, name in enumerate(self._list_row_names(None if details else _WORDS_WIDTH)):
                texts = [format_cell(value, decimals) for value in summary.mean[row].tolist()]
                if self.sample_tokens:
                    spreads = summary.spread[row].tolist()
                    texts = [f"{text} ± {format_cell(sd, decimals)}" for text, sd in zip(texts, spreads, strict=True)]
                rows.append([None if row else label, name, *map(MarkedValue, texts, summary.marks[row].tolist())])
        return Table(["measure", "topic", *(group.name for group in self.groups)], rows, key_column_count=2)

    def _list_row_names(self, width: int | None) -> list[str]:
        names = [f"{topic_id}: {join_words(words)}" for topic_id, words in zip(self.ids, self.topics, strict=True)]
        return [*(truncate_text(name, width) if width else name for name in names), "mean"]

    def footer(self) -> list[str]:
        """Return the sentences under the table."""
        sentences = [f"Groups by {self.field}: {', '.join(map(str, self.groups))}.", *self._describe_method()]
        if self.read_as:
            sentences.append(f"Read as {self.read_as}.")
        if any(np.isnan(samples).any() for samples in self.samples.values()):
            sentences.append("Means skip NaN samples, and topics that are NaN in some group.")
        if unknown := list(dict.fromkeys(word for words in self.unknown for word in words)):
            sentences.append(f"Unknown words: {join_names(unknown)}.")
        return sentences + describe_marks("".join(summary.marks[-1]) for summary in self._summaries.values())

    def _describe_method(self) -> list[str]:
        method = "Each group was scored whole."
        if self.sample_tokens:
            method = (
                f"Values are the mean ± standard deviation over {self.sample_count} samples of "
                f"{self.sample_tokens:,} tokens from each group (seed {self.seed})."
            )
        return [method, self.provenance.format_summary()]

    def text(self, *, details: bool = False, width: int = DEFAULT_WIDTH) -> str:
        """Return the table as the command prints it. Groups that exceed `width` continue in another block."""
        return f"{self.table(details).to_text(width)}\n\n{self._format_footer(details, width)}"

    def _list_settings(self) -> list[str]:
        return self.provenance.list_settings()

    def to_latex(self) -> str:
        """Return a `table` environment for the package booktabs, with the footer as its caption."""
        table = self.table()
        block_sizes = [len(self.topics) + 1] * len(self.samples)
        # No column has a spanning header, and a rule separates the measures' blocks of rows.
        return render_latex(table, [""] * len(table.header), block_sizes, " ".join(self.footer()))

    def plot(self, file: plots.PlotPath = None) -> "Figure":
        """Draw each topic's score and spread by group, with a panel per measure. Save the figure to `file` if given."""
        rows = [*range(min(len(self.topics), _MAX_PLOTTED_TOPICS)), -1]
        caption = self._describe_method()
        if len(self.topics) > _MAX_PLOTTED_TOPICS:
            caption.append(f"The first {_MAX_PLOTTED_TOPICS} topics are shown, and the mean of all.")
        group_count = len(self.groups)
        row_names = self._list_row_names(_WORDS_WIDTH)
        with plots.open_figure(file) as figure:
            from matplotlib import colormaps

            has_many_groups = group_count > _MAX_DISTINCT_COLORS
            colors = colormaps["viridis"].resampled(group_count) if has_many_groups else colormaps["tab10"]
            height = len(rows) * (0.15 + 0.07 * group_count)
            panels = plots.create_panels(figure, list(self), " ".join(caption), max_columns=4, height=height)
            for axes, summary in zip(panels, self._summaries.values(), strict=True):
                plots.label_rows(axes, [row_names[row] for row in rows])
                for column in range(group_count):
                    axes.errorbar(
                        summary.mean[rows, column],
                        np.arange(len(rows)) + 0.7 * ((column + 0.5) / group_count - 0.5),
                        xerr=summary.spread[rows, column] if self.sample_tokens else None,
                        fmt=_MARKERS[column % len(_MARKERS)],
                        color=colors(column),
                    )
            handles: list[Any] = panels[0].containers
            labels = [plots.shorten_label(group.name) for group in self.groups]
            figure.legend(handles, labels, title=plots.shorten_label(self.field), loc="outside right upper")
        return figure
