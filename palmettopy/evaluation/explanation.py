"""The result of `Index.explain`: one topic's score, broken down by word and by pair of words."""

import math
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..coherence.measure import Measure
from ..coherence.scores import Scores
from ..rendering.plots import PlotPath, open_figure
from ..rendering.report import Report
from ..rendering.table import DEFAULT_WIDTH, Cell, MarkedValue, Table, format_cell, to_json_data, wrap_paragraph
from .passages import Passage

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_PASSAGE_LABEL = "Best passage:"
_PAIRS_BY_SEGMENTATION: dict[object, str] = {
    "one_one": "all pairs",
    "one_preceding": "the pairs below the diagonal",
    "one_succeeding": "the pairs above the diagonal",
}


class Suggestion(NamedTuple):
    """A replacement for the weakest word, and the topic's score with it."""

    word: str
    score: float


@dataclass(frozen=True, eq=False, repr=False)
class Explanation(Report):
    """The result of `Index.explain`. Arrays have shape (words,) or (words, words).

    Attributes:
        scores: The `Scores` of the whole topic.
        counts: The co-occurrence counts in the measure's count model, with single words on the diagonal.
        total: The denominator that converts `counts` to probabilities.
        documents: Each word's document frequency.
        pair_values: The direct confirmation of the row's word by the column's.
        under_minimum: Whether a count is below the minimum count, and so is treated as 0.
        without: The topic's score without each word.
        weakest_place: The index of `weakest` in `words`.
        close_terms: For each unknown or probably misspelt word, similar terms of the index, best first.
        passage: The topic's best `Passage`, if the index stores text.
        suggestions: (word, score) pairs that replace the weakest word, best first. None unless `suggest=True`.

    >>> explanation = index.explain(["river", "lake", "water", "coach"], "npmi")
    >>> explanation.weakest, explanation.score_without_weakest > explanation.score
    ('coach', True)
    """

    scores: Scores
    counts: NDArray[np.int64]
    total: int
    documents: NDArray[np.int64]
    pair_values: NDArray[np.float64]
    under_minimum: NDArray[np.bool_]
    without: NDArray[np.float64]
    weakest_place: int | None
    close_terms: dict[str, list[str]]
    passage: Passage | None = None
    suggestions: list[Suggestion] | None = None

    @property
    def words(self) -> list[str]:
        return self.scores.topics[0]

    @property
    def name(self) -> str:
        """The measure's label."""
        return next(iter(self.scores))

    @property
    def measure(self) -> Measure:
        return self.scores.measures[self.name]

    @property
    def score(self) -> float:
        return float(self.scores[self.name][0])

    @property
    def weakest(self) -> str | None:
        """A word that the index lacks, or else the one whose removal gives the highest score, if any is defined."""
        return None if self.weakest_place is None else self.words[self.weakest_place]

    @property
    def score_without_weakest(self) -> float:
        return np.nan if self.weakest_place is None else float(self.without[self.weakest_place])

    @property
    def notes(self) -> list[str]:  # type: ignore[override]
        return self.scores.notes

    def to_dict(self) -> dict[str, Any]:
        """Return what `--format json` prints: plain data, with None for NaN."""
        return to_json_data(
            {
                "words": self.words,
                "measure": self.name,
                "score": self.score,
                "weakest": self.weakest,
                "weakest_place": self.weakest_place,
                "score_without_weakest": self.score_without_weakest,
                "without": self.without,
                "documents": self.documents,
                "counts": self.counts,
                "total": self.total,
                "pair_values": self.pair_values,
                "under_minimum": self.under_minimum,
                "unknown": self.scores.unknown[0],
                "close_terms": self.close_terms,
                "suggestions": self.suggestions and list(map(Suggestion._asdict, self.suggestions)),
                **({"passage": self.passage.to_dict()} if self.passage else {}),
                "stop_words": self.scores.stop_words[0],
                "merged": self.scores.merged[0],
                "lemmatized": self.scores.lemmatized,
                "notes": self.notes,
                "read_as": self.scores.read_as,
                "settings": self.measure.to_settings(),
                **self.scores.provenance.to_dict(),
            }
        )

    def plot(self, file: PlotPath = None) -> "Figure":
        """Draw a heat map of the pair values, and return the figure. The suffix of `file` selects the format."""
        with open_figure(file) as figure:
            from . import heat_map

            labels = [
                word if count else f"{word} (not in index)"
                for word, count in zip(self.words, self.documents, strict=True)
            ]
            caption = " ".join([self.describe_pairs(), *self.footer(minimum_mark="Hatched")])
            pair_axes, change_axes = heat_map.create_axes(figure, labels, self._get_caption(), caption)
            heat_map.draw_pairs(pair_axes, self.pair_values, self._format_pair_values(), self.under_minimum)
            heat_map.draw_changes(change_axes, self.without - self.score, self.weakest_place, self.name)
        return figure

    @property
    def is_dominated_by_minimum(self) -> bool:
        """Whether the minimum count changed the score, and most pairs are under it even without the weakest word."""
        kept = [index for index in range(len(self.words)) if index != self.weakest_place]
        under_count = np.triu(self.under_minimum[np.ix_(kept, kept)], 1).sum()
        # `scores` has one topic, so its lists and arrays are read at index 0.
        return bool(self.scores.moved_by_minimum[self.name][0] and 2 * under_count > math.comb(len(kept), 2))

    def describe_score(self) -> str:
        """Return a few sentences with the score and its main cause."""
        caption = f"{self.name} is {format_cell(self.score)}."
        if self.is_dominated_by_minimum:
            return (
                f"{caption} {self.scores.below_minimum[self.name][0]:,} of {math.comb(len(self.words), 2):,} pairs are "
                f"under the minimum count of {self.measure.min_count:,}, which matters more than any one word."
            )
        if self.weakest_place is None:
            return caption
        is_unknown = not self.documents[self.weakest_place]
        caption += (
            f" The weakest word is '{self.weakest}'{', which the index lacks' if is_unknown else ''}. "
            f"Without it, the score is {format_cell(self.score_without_weakest)}."
        )
        # With `zero_rule`, the pairs of an unknown word get a fixed low value instead.
        if is_unknown and not self.measure.zero_rule and self.score_without_weakest < self.score:
            caption += " That is lower, because its pairs get the value 0, which inflates the score."
        return caption

    _get_caption = describe_score

    def describe_pairs(self) -> str:
        """Return two sentences on what `pair_values` holds, and how the measure uses it."""
        settings = self.measure.to_settings()
        if settings["similarity"]:
            usage = f"compares the rows, by {settings['similarity']}"
        else:
            pairs = _PAIRS_BY_SEGMENTATION.get(settings["segmentation"], "sets of words, not only these pairs")
            usage = f"uses {pairs}"
        return f"{settings['confirmation']} of the row's word with the column's. The measure {usage}."

    def table(self) -> Table:
        """Return a row for each word."""
        model = self.measure.count_model
        columns: dict[str, Any] = {"word": self.words, "documents": self.documents.tolist()}
        # The document model has no window, and its counts would repeat the column `documents`.
        if model.window:
            columns[str(model)] = self.counts.diagonal().tolist()
        columns["score without"] = self.without.tolist()
        columns["change"] = (self.without - self.score).tolist()
        rows = enumerate(zip(*columns.values(), strict=True))
        return Table(["", *columns, ""], [[index + 1, *row, self.describe_word(index)] for index, row in rows])

    def describe_word(self, index: int) -> str:
        """Return the remarks on the word at `index`, such as "weakest; unknown"."""
        word = self.words[index]
        # `scores.merged[0]` has the groups of different words that were analyzed into the same term.
        merged = [other for group in self.scores.merged[0] if word in group for other in group if other != word]
        close_terms = ", ".join(self.close_terms.get(word, ()))
        conditions = {
            "weakest": index == self.weakest_place and not self.is_dominated_by_minimum,
            "unknown": word in self.scores.unknown[0],
            "stop word": word in self.scores.stop_words[0],
            "under the minimum count": self.documents[index] and self.under_minimum[index, index],
            f"the index has: {close_terms}": close_terms,
            f"same term as {', '.join(merged)}": merged,
        }
        return "; ".join(remark for remark, applies in conditions.items() if applies)

    def _format_pair_values(self) -> list[list[str]]:
        """Format all pair values with one short format that suits the largest. The diagonal is empty."""
        values = self.pair_values[~np.eye(len(self.words), dtype=bool)]
        largest = np.abs(values[np.isfinite(values)]).max(initial=0)
        spec = "z.2f" if largest == 0 or 0.05 <= largest < 100 else ".0f" if 100 <= largest < 1e5 else ".0e"
        return [
            ["" if row == column else format(value, spec).replace("nan", "NaN") for column, value in enumerate(line)]
            for row, line in enumerate(self.pair_values)
        ]

    def _build_pair_table(self) -> Table:
        """Return the pair values. Columns are numbered instead of named, so that ten words fit a terminal."""
        marks = np.where(self.under_minimum & ~np.eye(len(self.words), dtype=bool), "<", "")
        rows: list[list[Cell]] = [
            [index + 1, self.words[index], *map(MarkedValue, texts, marks[index])]
            for index, texts in enumerate(self._format_pair_values())
        ]
        return Table(["", "", *(str(row[0]) for row in rows)], rows)

    def _build_suggestion_table(self) -> Table:
        rows: list[list[Cell]] = [[word, score, score - self.score] for word, score in self.suggestions or ()]
        return Table([f"in place of '{self.weakest}'", self.name, "change"], rows)

    def footer(self, minimum_mark: str = "<") -> list[str]:
        """Return the sentences under the tables. `minimum_mark` is how the output marks `under_minimum`."""
        sentences = [self.scores.provenance.format_summary()]
        if np.triu(self.under_minimum, 1).any():
            sentences.append(f"{minimum_mark}: under the minimum count of {self.measure.min_count:,}, so counted as 0.")
        if self.suggestions == []:
            cause = (
                "no frequent term is related to the other words" if self.weakest else "the topic has no weakest word"
            )
            sentences.append(f"There are no suggestions, because {cause}.")
        return sentences

    def text(self, *, details: bool = False, width: int = DEFAULT_WIDTH) -> str:
        """Return the explanation as the command prints it. With `details`, all settings follow."""
        blocks = [
            wrap_paragraph([self._get_caption()], width),
            self.table().to_text(),
            self._build_suggestion_table().to_text() if self.suggestions else "",
            f"{wrap_paragraph([self.describe_pairs()], width)}\n{self._build_pair_table().to_text()}",
            self.passage.to_text(_PASSAGE_LABEL, width) if self.passage else "",
            self._format_footer(details, width),
        ]
        return "\n\n".join(filter(None, blocks))

    def _list_settings(self) -> list[str]:
        return self.scores.provenance.list_settings()

    def _repr_html_(self) -> str:
        suggestions = self._build_suggestion_table().to_html() if self.suggestions else ""
        passage = self.passage.to_html(_PASSAGE_LABEL) if self.passage else ""
        return super()._repr_html_() + suggestions + self._build_pair_table().to_html(self.describe_pairs()) + passage
