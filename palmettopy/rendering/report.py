"""The printing and export methods that all tabular results share."""

from typing import Any

from .table import DEFAULT_WIDTH, Table, escape_controls, wrap_paragraph


class Report:
    """A result with a `table`, a `footer` and `notes`, which prints in a terminal or a notebook."""

    notes: list[str]

    def table(self) -> Table:
        """Return the rows for display."""
        raise NotImplementedError

    def footer(self) -> list[str]:
        """Return the sentences under the table."""
        return []

    def _get_caption(self) -> str:
        return ""

    def _list_settings(self) -> list[str]:
        return []

    def _format_footer(self, details: bool, width: int) -> str:
        settings = self._list_settings() if details else []
        return "\n".join([wrap_paragraph(self.footer(), width), *map(escape_controls, settings)])

    def _format_preview(self) -> str:
        """Return the text of `repr`, which a long result abbreviates."""
        return self.text()

    def _build_preview_table(self) -> Table:
        """Return the table for a notebook, which a long result abbreviates."""
        return self.table()

    def text(self, *, details: bool = False, width: int = DEFAULT_WIDTH) -> str:
        """Return the result as the command prints it, in `width` columns. With `details`, all settings follow."""
        return f"{self.table().to_text()}\n\n{self._format_footer(details, width)}"

    def __repr__(self) -> str:
        return "\n".join([self._format_preview(), *map(escape_controls, self.notes)])

    def _repr_html_(self) -> str:
        return self._build_preview_table().to_html(
            self._get_caption(), self.notes, self.footer(), self._list_settings()
        )


class ExportableReport(Report):
    """A report that also exports its data as `records`."""

    def records(self) -> Table:
        """Return the rows for CSV and pandas, at full precision."""
        raise NotImplementedError

    def to_pandas(self) -> Any:
        """Return a DataFrame of what `--format csv` prints, indexed by its leading column or key."""
        return self.records().to_pandas()
