"""`Diagnosis`: a row for each topic, and its output formats.

A verdict always rests on `VERDICT_MEASURE`, this project's measure c_r, whichever measure gives the topic's `score`.
The compatibility mode selects the scoring rules of palmettopy, Java Palmetto or gensim. Under a mode's minimum count,
a smaller joint count is taken as 0. The base class `ExportableReport` prints and exports the result, and calls the
private methods here for its tables and settings.
"""

from dataclasses import asdict, dataclass
from typing import Any

from index_builder.errors import format_count

from ...coherence.guide import VERDICT_MEASURE
from ...coherence.provenance import Provenance
from ...coherence.scores import describe_marks, join_words
from ...rendering.latex import render_latex
from ...rendering.messages import describe_formats
from ...rendering.report import ExportableReport
from ...rendering.table import DEFAULT_WIDTH, Cell, MarkedValue, Table, format_cell, to_json_data, truncate_text
from .random_topics import RANDOM_TOPIC_COUNT

__all__ = ["Diagnosis", "TopicDiagnosis"]

_MIN_WORDS_WIDTH = 36
_PREVIEW_ROW_COUNT = 60


@dataclass(frozen=True)
class TopicDiagnosis:
    """The findings for one topic.

    Attributes:
        run: The name of the topic's run, which is one training of a model.
        id, words, unknown: The topic's name in its run, its words, and those of them that the index lacks.
        score: The topic's score under the chosen measure.
        marks: `<` if the measure's minimum count changed `score`, and `?` if an unknown word did.
        random_median: The median score of random topics with the same word frequencies.
        percentile: The percentage of those random topics that score lower.
        verdict, verdict_score: "coherent", "mixed" (of medium quality) or "poor", and the c_r that it is based on.
        themes: The two groups of words that the topic mixes, or an empty list.
        nearest: The id of the most similar topic of the same run, or None if no topic shares a word.
        shared_word_count, is_duplicate: The number of words shared with `nearest`, and whether it is a duplicate.
        recurrence_count: The number of runs that have this topic or a duplicate of it, including its own.
    """

    run: str
    id: str
    words: list[str]
    score: float
    marks: str
    random_median: float
    percentile: float
    verdict: str | None
    verdict_score: float
    themes: list[list[str]]
    nearest: str | None
    shared_word_count: int
    is_duplicate: bool
    recurrence_count: int
    unknown: list[str]


@dataclass(repr=False)
class Diagnosis(ExportableReport):
    """The result of `Index.diagnose_topics`. It prints as a table, in a notebook too.

    Attributes:
        topics: A `TopicDiagnosis` for each topic of each run, in order.
        read_as: By run name, the format and the columns that its topics were read from.
        provenance: The index, the compatibility mode, and every setting that changes a score.
        seed: The seed of the random topics.
        notes: Warnings and remarks, such as why a percentile is NaN.

    >>> diagnosis = index.diagnose_topics([["river", "lake", "water"], ["river", "lake", "stream"]])
    >>> diagnosis.topics[0].nearest, diagnosis.topics[0].is_duplicate
    ('1', True)
    """

    topics: list[TopicDiagnosis]
    read_as: dict[str, str]
    provenance: Provenance
    seed: int
    notes: list[str]

    @property
    def run_count(self) -> int:
        """The number of runs."""
        return len(self.read_as)

    def _get_settings(self) -> dict[str, int]:
        return {"run_count": self.run_count, "random_topic_count": RANDOM_TOPIC_COUNT, "seed": self.seed}

    def to_dict(self) -> dict[str, Any]:
        """Return what `--format json` prints: plain data, with None for NaN."""
        return {
            "topics": to_json_data(list(map(asdict, self.topics))),
            "notes": self.notes,
            "read_as": self.read_as,
            **self._get_settings(),
            **self.provenance.to_dict(),
        }

    def records(self) -> Table:
        """Return a row for each topic, at full precision, for CSV and pandas."""
        repeated = self._get_settings() | self.provenance.to_columns()
        records = []
        for topic in self.topics:
            record = asdict(topic)
            theme_1, theme_2 = record.pop("themes") or ([], [])
            word_lists = {"words": topic.words, "unknown": topic.unknown, "theme_1": theme_1, "theme_2": theme_2}
            records.append(record | {name: join_words(words) for name, words in word_lists.items()} | repeated)
        return Table(list(records[0]), [list(record.values()) for record in records], key_column_count=2)

    def table(self, limit: int | None = None, width: int | None = None) -> Table:
        """Return the first `limit` topics, truncated to fit `width`. A theme has its own row, with all its words."""
        topics = self.topics[:limit]
        cells = list(map(self._build_cells, topics))
        header = list(cells[0])
        # In a table without the words, the offset of a last column "|" is the width of the others.
        other_width = Table([*header, "|"], [[*row.values(), None] for row in cells]).to_text().index("|\n")
        rows: list[list[Cell]] = []
        for topic, row in zip(topics, cells, strict=True):
            lines = [f"({number}) {join_words(words)}" for number, words in enumerate(topic.themes, 1)]
            if not lines:
                words = join_words(topic.words)
                lines.append(truncate_text(words, max(_MIN_WORDS_WIDTH, width - other_width)) if width else words)
            if topic.unknown:
                lines.append(f"[unknown: {join_words(topic.unknown)}]")
            rows.append([*row.values(), lines[0]])
            rows += [[*[None] * len(header), line] for line in lines[1:]]
        if omitted_count := len(self.topics) - len(topics):
            rows.append(["...", *[None] * (len(header) - 1), format_count(omitted_count, "more topic")])
        return Table([*header, "words"], rows)

    def _build_cells(self, topic: TopicDiagnosis) -> dict[str, Cell]:
        """Return the displayed cells of `topic` by column name, except its words."""
        (label,) = self.provenance.measures
        overlap = f"{topic.shared_word_count}{', duplicate' * topic.is_duplicate}"
        cells: dict[str, Cell] = {
            "run": topic.run,
            "topic": topic.id,
            label: MarkedValue(format_cell(topic.score, 3), topic.marks),
            "random": MarkedValue(format_cell(topic.random_median, 3), ""),
            "percentile": MarkedValue(format_cell(topic.percentile, 1), ""),
            "verdict": topic.verdict,
            "nearest": None if topic.nearest is None else f"{topic.nearest} ({overlap})",
            "recurs": f"{topic.recurrence_count}/{self.run_count}",
        }
        if self.run_count == 1:
            del cells["run"], cells["recurs"]
        return cells

    def footer(self) -> list[str]:
        """Return the sentences under the table."""
        sentences = [
            self.provenance.format_summary(),
            *describe_formats(self.read_as.items()),
            f"Random is the median of {RANDOM_TOPIC_COUNT} random topics with the same word frequencies (seed "
            f"{self.seed}), and the percentile is the percentage of them that score lower.",
            f"Verdicts are based on palmettopy's {VERDICT_MEASURE}.",
            "Nearest is the most similar topic of the same run, with the number of shared words.",
        ]
        if self.run_count > 1:
            sentences.append("Recurs counts the runs that have a topic with at least half of the same words.")
        if any(topic.themes for topic in self.topics):
            sentences.append("(1) and (2) are the two themes of a topic that mixes them.")
        return sentences + describe_marks(topic.marks for topic in self.topics)

    def text(self, limit: int | None = None, *, details: bool = False, width: int = DEFAULT_WIDTH) -> str:
        """Return the first `limit` topics as the command prints them. `details` shows all words and settings."""
        return f"{self.table(limit, None if details else width).to_text()}\n\n{self._format_footer(details, width)}"

    def to_latex(self) -> str:
        """Return a `table` environment for the package booktabs, with the footer as its caption."""
        table = self.table()
        return render_latex(table, [""] * len(table.header), [len(table.rows)], " ".join(self.footer()))

    def _list_settings(self) -> list[str]:
        return self.provenance.list_settings()

    def _format_preview(self) -> str:
        return self.text(_PREVIEW_ROW_COUNT)

    def _build_preview_table(self) -> Table:
        return self.table(_PREVIEW_ROW_COUNT)
