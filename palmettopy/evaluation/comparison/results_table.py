"""A paper's results table: models and settings in rows, metrics in columns, and the mean and sd over seeds.

A run is one training of a topic model, and a row's key has the fields that its runs share, such as `model` and `k`.
Rows compete if they are compared for the best value. Marks are footnote symbols after a value.
"""

import math
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from index_builder.errors import InputError, validate_integer

from ... import __version__
from ...coherence.provenance import IndexIdentity
from ...coherence.scores import describe_marks
from ...rendering.latex import render_latex
from ...rendering.markdown import render_markdown
from ...rendering.plots import PlotPath, open_figure
from ...rendering.report import ExportableReport
from ...rendering.table import BOLD_MARK, DEFAULT_WIDTH, Cell, MarkedValue, Table, to_json_data, wrap_paragraph
from .columns import Column
from .ranking import MIN_SEEDS, SIGNIFICANCE_LEVEL
from .rows import SIGNIFICANCE_MARK, Row
from .runs import find_varying_fields, format_key

if TYPE_CHECKING:
    from matplotlib.figure import Figure


@dataclass(frozen=True, eq=False, repr=False)
class ResultsTable(ExportableReport):
    """The result of `palmettopy.compare`. It prints as a table, in a notebook too.

    Attributes:
        rows: A `Row` for each key. Its `values` has an `Estimate` for each column, by labels such as "wiki:npmi@10".
        columns: Each `Column`, with its `label`, `compat` and `top_words`.
        methods: A paragraph for a paper: the seeds, metrics, topic lengths, corpora, compatibility modes and version.
        indexes: The fingerprint, sources and size of each index, by its name in the columns' labels.
        across: The fields in which competing rows differ.
        groups: The indices of the rows in each group of competing rows.
        read_as: The formats and columns that the runs were read from.
        format_notes: The same as sentences, which name the runs if their formats differ.
        notes: Warnings and remarks, such as which runs are missing.

    >>> models = {"a": [["river", "lake"], ["game", "team"]], "b": [["river", "lake"], ["river", "water"]]}
    >>> table = palmettopy.compare(models, metrics="diversity@2")
    >>> [(row.key, row.values["diversity@2"].best) for row in table.rows]
    [({'model': 'a'}, True), ({'model': 'b'}, False)]
    """

    rows: list[Row]
    columns: list[Column]
    methods: str
    indexes: dict[str, IndexIdentity]
    across: list[str]
    groups: list[list[int]]
    read_as: list[str]
    format_notes: list[str]
    notes: list[str]

    @property
    def fields(self) -> list[str]:
        """The field names of the rows' keys."""
        return list(self.rows[0].key)

    @property
    def _varying_fields(self) -> list[str]:
        return find_varying_fields([row.key for row in self.rows])

    def _format_legend(self, bold: str = "Bold") -> str:
        """Explain the marks that the table uses. `bold` is how the output format marks the best value."""
        cells = [cell for row in self.rows for cell in row.values.values()]
        # `cell.p` is the corrected p-value of a best cell's lead, or NaN if the lead was not tested.
        is_tested = {not math.isnan(cell.p) for cell in cells if cell.best}
        marks = "".join(cell.marks for cell in cells)
        fixed_fields = [field for field in self._varying_fields if field not in self.across]
        if len({tuple(map(row.key.get, fixed_fields)) for row in self.rows}) < len(self.groups):
            fixed_fields.append("number of topics")
        scope = f" among rows with the same {' and '.join(fixed_fields)}" if fixed_fields else ""
        sentences = [f"{bold} marks the best{scope}."] if is_tested else []
        if True in is_tested:
            sentences.append(
                f"{SIGNIFICANCE_MARK} means that it beats each of the others (two-sided Welch's test over seeds, "
                f"Holm's correction, level {SIGNIFICANCE_LEVEL})."
            )
        if False in is_tested:
            sentences.append(
                f"No lead is tested where a competing row has fewer than {MIN_SEEDS} distinct seeds, or where values "
                "are tied, missing or constant."
            )
        if "!" in marks:
            sentences.append("A mean with ! skips topics that are NaN, and is undefined if a whole run is.")
        return " ".join(sentences + describe_marks(marks))

    def footer(self) -> list[str]:
        """Return the legend and the methods paragraph."""
        return list(filter(None, [self._format_legend(), self.methods]))

    def table(self, decimals: int = 3) -> Table:
        """Return the rows with competing ones adjacent. The number of topics is a column unless a field equals it."""
        decimals = validate_integer("The number of decimals", decimals, 0)
        # `row.topics` is the mean number of topics of the row's runs, and `row.runs` is their number.
        has_k_field = any(all(row.key[field] == row.topics for row in self.rows) for field in self.fields)
        rows: list[list[Cell]] = [
            [
                *("" if value is None else str(value) for value in row.key.values()),
                *([] if has_k_field else [MarkedValue(f"{round(row.topics, 1):g}", "")]),
                row.runs,
                *(cell.format_cell(decimals) for cell in row.values.values()),
            ]
            for row in (self.rows[index] for group in self.groups for index in group)
        ]
        header = [*self.fields, *([] if has_k_field else ["topics"]), "runs", *self.rows[0].values]
        return Table(header, rows, key_column_count=len(self.fields))

    def records(self) -> Table:
        """Return a row for each key, for CSV and pandas. A column that is named like a field gets the suffix `_`."""
        rows = []
        for row in self.rows:
            record: dict[str, Cell] = {"runs": row.runs, "mean_topics": row.topics}
            for column, (label, cell) in zip(self.columns, row.values.items(), strict=True):
                record[label] = cell.mean
                for attribute in ("sd", "runs", "best", "significant", "p", "marks"):
                    record[f"{label}_{attribute}"] = getattr(cell, attribute)
                record[f"{label}_compat"] = column.compat
                record[f"{label}_top_words"] = ",".join(map(str, column.top_words))
            rows.append([*row.key.values(), *record.values(), self.methods])
        header = [f"{name}_" if name in self.fields else name for name in [*record, "methods"]]
        return Table(self.fields + header, rows, key_column_count=len(self.fields))

    def to_dict(self) -> dict[str, Any]:
        """Return what `--format json` prints: plain data, with None for NaN."""
        return {
            "rows": [to_json_data(row.to_dict()) for row in self.rows],
            "metrics": {column.label: column.definition for column in self.columns},
            "compat": {column.label: column.compat for column in self.columns},
            "top_words": {column.label: list(column.top_words) for column in self.columns},
            "indexes": {name: identity.to_dict() for name, identity in self.indexes.items()},
            "methods": self.methods,
            "read_as": self.read_as,
            "notes": self.notes,
            "palmettopy": __version__,
        }

    def to_markdown(self, decimals: int = 3) -> str:
        """Return a table in GitHub's Markdown, followed by the legend and the methods."""
        return render_markdown(self.table(decimals), self.footer())

    def to_latex(self, decimals: int = 3) -> str:
        """Return a `table` environment for the package booktabs, with the methods and the legend as its caption."""
        table = self.table(decimals)
        index_names = [""] * (len(table.header) - len(self.columns)) + [column.index or "" for column in self.columns]
        block_sizes = list(map(len, self.groups)) if len(self.groups) < len(self.rows) else [len(self.rows)]
        return render_latex(table, index_names, block_sizes, " ".join(reversed(self.footer())))

    def plot(self, file: PlotPath = None, x: str | None = None) -> "Figure":
        """Draw each metric against a numeric field, and coherence against diversity. This needs the extra `plot`.

        Args:
            file: The output path. Its suffix selects the format.
            x: The field. The default is `k`, or else the first numeric one that varies. Without any, each row is a dot.

        Returns:
            The Matplotlib figure.
        """
        x_field = self._select_x_field(x)
        series_fields = [field for field in self._varying_fields if field != x_field]
        rows_by_name: dict[str, list[Row]] = {}
        for row in self.rows:
            name = format_key({field: row.key[field] for field in series_fields})
            rows_by_name.setdefault(name.removeprefix("model="), []).append(row)
        caption = self.methods
        if marked := {label: None for row in self.rows for label, cell in row.values.items() if cell.marks}:
            caption += f" Unknown words, the minimum count or missing values affect {', '.join(marked)}."
        with open_figure(file) as figure:
            from .curve_plot import draw_results

            draw_results(figure, rows_by_name, self.columns, x_field, caption)
        return figure

    def _select_x_field(self, requested: str | None) -> str:
        """Return the field for the x axis, or "" if there is none."""
        numbers_by_field = {
            field: {row.key[field] for row in self.rows if isinstance(row.key[field], int | float)}
            for field in self.fields
        }
        if requested is None:
            candidates = (field for field, numbers in numbers_by_field.items() if len(numbers) > 1)
            return min(candidates, key=lambda field: field.lower() != "k", default="")
        if not numbers_by_field.get(requested):
            raise InputError(f"The plot's x axis must be a numeric field among {self.fields}, not {requested!r}.")
        return requested

    def text(self, decimals: int = 3, *, details: bool = False, width: int = DEFAULT_WIDTH, ansi: bool = False) -> str:
        """Return the table as the command prints it. With `ansi`, the best values are in a terminal's bold type."""
        legend = wrap_paragraph(filter(None, [self._format_legend(BOLD_MARK), *self.format_notes]), width)
        blocks = [self.table(decimals).to_text(width, ansi), legend, wrap_paragraph([self.methods], width)]
        return "\n\n".join(filter(None, blocks))
