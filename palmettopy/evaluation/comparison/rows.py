"""The rows and cells of a results table.

A run is one training of a topic model. A row has the runs that differ only in their seed, and its key has their other
fields, such as `model` and `k`. Rows compete if they are compared for the best value.
"""

import math
from dataclasses import dataclass, field
from typing import Any

from ...rendering.table import MarkedValue
from .runs import Key, KeyValue

SIGNIFICANCE_MARK = "†"


@dataclass
class Estimate:
    """One cell of a `ResultsTable`. An undefined value is NaN.

    Attributes:
        mean, sd: The mean over the row's seeds, and the sample standard deviation. Both are NaN if any run is.
        by_seed: Each run's value, in the order of the row's `seeds`.
        marks: `<` if the minimum count changed a score, `?` if an unknown word did, and `!` if a topic is NaN.
        best: Whether this is the best of the competing rows.
        significant: Whether it beats each of them by Welch's test with Holm's correction.
        p: For the best row, the largest of those corrected p-values.
    """

    mean: float
    sd: float
    by_seed: list[float]
    marks: str
    best: bool = False
    significant: bool = False
    p: float = math.nan

    @property
    def runs(self) -> int:
        """The number of runs that have a value."""
        return sum(not math.isnan(value) for value in self.by_seed)

    def format_cell(self, decimals: int) -> MarkedValue:
        text = " ± ".join(f"{value:z.{decimals}f}" for value in (self.mean, self.sd) if not math.isnan(value))
        return MarkedValue(text or "–", (SIGNIFICANCE_MARK if self.significant else "") + self.marks, self.best)


@dataclass(frozen=True)
class Row:
    """The runs that share a key: their seeds, their mean number of topics, and an `Estimate` by column label."""

    key: Key
    seeds: list[KeyValue]
    topics: float
    values: dict[str, Estimate] = field(default_factory=dict)

    @property
    def runs(self) -> int:
        return len(self.seeds)

    def get_number(self, field_name: str) -> float:
        """Return a field of the key, or NaN if it is not a number."""
        value = self.key.get(field_name)
        return value if isinstance(value, int | float) else math.nan

    def to_dict(self) -> dict[str, Any]:
        cells = self.values.items()
        return {
            "key": self.key,
            "runs": self.runs,
            "values": {label: {"mean": cell.mean, "sd": cell.sd} for label, cell in cells},
            "best": [label for label, cell in cells if cell.best],
            "significant": [label for label, cell in cells if cell.significant],
            "p": {label: cell.p for label, cell in cells if not math.isnan(cell.p)},
            "marks": {label: cell.marks for label, cell in cells if cell.marks},
            "topics": self.topics,
            "seeds": self.seeds,
            "by_seed": {label: cell.by_seed for label, cell in cells},
        }
