"""Compare single models on one index. They have no seeds, so the intervals come from a bootstrap over topics.

Each model is evaluated as one `Run`, and each measure as one `Column`, on an index whose name is "". A lead has a
`caveat` if the model with the highest mean is not clearly the best. Marks are footnote symbols after a mean.
"""

import math
import os
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any

from index_builder.errors import InputError
from index_builder.stores.protocol import Store

from ...coherence.options import Options
from ...coherence.provenance import Provenance, TopicLength
from ...coherence.scores import Scores, describe_marks
from ...rendering.messages import describe_formats, group_names, join_names, merge_notes
from ...rendering.plots import PlotPath, open_figure
from ...rendering.report import ExportableReport
from ...rendering.table import DEFAULT_WIDTH, Cell, MarkedValue, Table, escape_controls, format_cell, to_json_data
from .bootstrap import CONFIDENCE, RESAMPLE_COUNT, Interval, Lead, compute_bootstrap_interval, find_lead
from .columns import Column
from .evaluator import Evaluator
from .loading import align_topic_lengths, load_runs
from .metrics import COHERENCE, METRICS
from .ranking import UNFAIR_LEAD
from .runs import Run, is_path, list_sources

if TYPE_CHECKING:
    from matplotlib.figure import Figure

# A single model with more topics is plotted as one row.
_MAX_PLOTTED_TOPICS = 150


@dataclass(frozen=True, eq=False, repr=False)
class Comparison(ExportableReport):
    """The result of `Index.compare`. The dictionaries are keyed by model name, in the order given.

    Attributes:
        scores: Each model's `Scores`.
        intervals: By model and measure, the 95% bootstrap interval of the mean. It is NaN with fewer than two scores.
        diversity: The fraction of each model's words that are distinct.
        coverage: The fraction of each model's words that the index has.
        leads: By measure, the `Lead` of the model with the highest mean. A tied measure has no entry.
        provenance: The index, the settings, and the topic length over all models.
        seed: The seed of the bootstrap.
        notes: Warnings and remarks.

    >>> models = {"good": [["river", "lake"], ["game", "team"]], "bad": [["river", "team"], ["game", "lake"]]}
    >>> means = index.compare(models, "npmi").means
    >>> means["good"]["npmi"] > means["bad"]["npmi"]
    True
    """

    scores: dict[str, Scores]
    intervals: dict[str, dict[str, Interval]]
    diversity: dict[str, float]
    coverage: dict[str, float]
    leads: dict[str, Lead]
    provenance: Provenance
    seed: int
    notes: list[str]

    @property
    def means(self) -> dict[str, dict[str, float]]:
        """By model and measure, the mean score of the topics."""
        return {name: scores.mean for name, scores in self.scores.items()}

    @property
    def first(self) -> Scores:
        """The first model's scores. All models have the same index, measures and settings."""
        return next(iter(self.scores.values()))

    def to_dict(self) -> dict[str, Any]:
        """Return what `--format json` prints: plain data, with None for NaN."""
        shared = self.provenance.to_dict()
        return {
            "models": [
                {
                    "name": name,
                    "interval": to_json_data(self.intervals[name]),
                    "diversity": self.diversity[name],
                    "coverage": self.coverage[name],
                    **{key: value for key, value in scores.to_dict().items() if key not in shared},
                }
                for name, scores in self.scores.items()
            ],
            "leads": {label: to_json_data(lead._asdict()) for label, lead in self.leads.items()},
            "bootstrap": {"confidence": CONFIDENCE, "resamples": RESAMPLE_COUNT, "seed": self.seed},
            "notes": self.notes,
            **shared,
        }

    def records(self) -> Table:
        """Return a row for each model, for CSV and pandas."""
        estimate_names = [f"{label}{suffix}" for label in self.first for suffix in ("", "_low", "_high")]
        header = ["model", "topics", *estimate_names, "diversity", "coverage", *self.provenance.to_columns(), "seed"]
        rows: list[list[Cell]] = [
            [
                name,
                len(scores.topics),
                *(value for label, mean in scores.mean.items() for value in (mean, *self.intervals[name][label])),
                self.diversity[name],
                self.coverage[name],
                *scores.provenance.to_columns().values(),
                self.seed,
            ]
            for name, scores in self.scores.items()
        ]
        return Table(header, rows)

    def topic_records(self) -> Table:
        """Return a row for each topic, with the model's name in the first column."""
        rows = [[name, *row] for name, scores in self.scores.items() for row in scores.records().rows]
        return Table(["model", *self.first.records().header], rows)

    def plot(self, file: PlotPath = None) -> "Figure":
        """Draw the models' means, or a single model's topics, and return the figure. `file` may name an image file."""
        with open_figure(file) as figure:
            from .dot_plot import draw_models, draw_topics

            caption = f"{self._get_caption()}. {self.provenance.format_summary()}"
            name, *other_names = self.scores
            if other_names or len(self.first.topics) > _MAX_PLOTTED_TOPICS:
                metrics = {"diversity": self.diversity, "coverage": self.coverage}
                draw_models(figure, self.scores, self.intervals, metrics, caption)
            else:
                caption += f" {name}: diversity {self.diversity[name]:.3f}, coverage {self.coverage[name]:.3f}."
                draw_topics(figure, self.first, self.intervals[name], caption)
        return figure

    def table(self) -> Table:
        """Return a row for each model, with each measure's mean and interval."""
        rows: list[list[Cell]] = [
            [
                name,
                len(scores.topics),
                *(
                    MarkedValue(_format_estimate(mean, *self.intervals[name][label]), scores.get_marks(label))
                    for label, mean in scores.mean.items()
                ),
                self.diversity[name],
                self.coverage[name],
            ]
            for name, scores in self.scores.items()
        ]
        return Table(["model", "topics", *self.first, "diversity", "coverage"], rows, decimals=3)

    def footer(self) -> list[str]:
        all_scores = self.scores.values()
        # `UNFAIR_LEAD` is the caveat of a lead that may be due to defective topics, such as those with unknown words.
        unfair = group_names((label, lead.model) for label, lead in self.leads.items() if lead.caveat == UNFAIR_LEAD)
        return [
            self.provenance.format_summary(),
            *describe_formats((name, scores.read_as) for name, scores in self.scores.items()),
            *describe_marks(scores.get_marks(label) for scores in all_scores for label in scores),
            *(["Means skip NaN."] if any(any(scores.undefined.values()) for scores in all_scores) else []),
            *(f"{model} has the highest {join_names(labels)}, but {UNFAIR_LEAD}." for model, labels in unfair.items()),
        ]

    def _get_caption(self) -> str:
        return (
            f"Each model's mean, with its {CONFIDENCE:.0%} bootstrap interval over topics "
            f"({RESAMPLE_COUNT:,} resamples, seed {self.seed})"
        )

    def _list_settings(self) -> list[str]:
        return self.provenance.list_settings()

    def _format_preview(self) -> str:
        return self.summary()

    def summary(self, *, details: bool = False, width: int = DEFAULT_WIDTH) -> str:
        """Return what `--summary` prints, which ends with a row for each model. `details` adds all settings."""
        return f"{self._format_footer(details, width)}\n\n{self._get_caption()}:\n{self.table().to_text(width)}"

    def text(self, *, details: bool = False, width: int = DEFAULT_WIDTH) -> str:
        """Return each model's topics, followed by the summary."""
        tables = [
            f"{escape_controls(name)}\n{scores.table(width=None if details else width).to_text()}"
            for name, scores in self.scores.items()
        ]
        return "\n\n".join([*tables, self.summary(details=details, width=width)])


def _format_estimate(mean: float, low: float, high: float) -> str:
    return _format_number(mean) + ("" if math.isnan(low) else f" [{_format_number(low)}, {_format_number(high)}]")


def _format_number(value: float) -> str:
    """Use three decimals, or three significant digits for a value that would round to zero."""
    return f"{value:.2e}" if 0 < abs(value) < 0.001 else format_cell(value, 3)


def compare_models(store: Store, models: Any, vocabulary: Any, seed: int, options: Options) -> Comparison:
    """Evaluate `models`, in any form that `Index.compare` accepts, as one run each."""
    runs = load_runs(_collect_models(models, vocabulary), options)
    for run in runs:
        # The suffix, such as " [method=LDA]", distinguishes the models of one file.
        run.name = f"{run.source.key}{run.name.removeprefix(run.source.name)}"
    options = replace(options, compat=options.resolve_mode(store))
    columns = [
        Column(name, METRICS[name], replace(options, measures={}), index="") for name in ("diversity", "coverage")
    ]
    for label, measure in options.measures.items():
        columns.append(Column(label, COHERENCE, replace(options, measures={label: measure}), index=""))
    # Gives all columns one topic length that every model has.
    columns, warnings = align_topic_lengths(runs, columns, options.topn)
    options.emit_warnings(warnings)

    evaluator = Evaluator(runs, columns, {"": store}, batch_runs=False)
    diversity, coverage = (
        {run.name: result.value for run, result in evaluator.evaluate(column).items()} for column in columns[:2]
    )
    # All columns have the same index, mode and topic length, so there is one scoring pass.
    (run_scores,) = evaluator.scores.values()
    # With `batch_runs=False`, `batch` is the `Scores` of that run alone.
    scores = {run.name: run_scores[run].batch for run in runs}
    intervals = {
        name: {label: compute_bootstrap_interval(values, seed) for label, values in scores[name].items()}
        for name in scores
    }
    leads = {}
    for column in columns[2:]:
        label = column.name
        means = {run.name: result for run, result in evaluator.evaluate(column).items()}
        samples = {name: scores[name][label] for name in scores}
        bounds = {name: intervals[name][label] for name in scores}
        # `is_ranked` means that higher is known to be better, which a measure with a custom
        # function does not guarantee.
        if column.is_ranked and (lead := find_lead(means, samples, bounds, seed)):
            leads[label] = lead
    topic_length = TopicLength.from_topics(words for name in scores for words in scores[name].topics)
    provenance = replace(scores[runs[0].name].provenance, topic_length=topic_length)
    notes = merge_notes({name: scores[name].notes for name in scores})
    return Comparison(scores, intervals, diversity, coverage, leads, provenance, seed, [*notes, *warnings])


def _collect_models(models: Any, vocabulary: Any) -> list[Run]:
    """Convert a mapping of models or a list of paths to runs. A path is its own name."""
    if not isinstance(models, Mapping):
        paths = list_sources(models)
        if not all(map(is_path, paths)):
            raise InputError("Give the models as a list of topic files, or by name: {'lda': topics, 'nmf': model}.")
        models = {os.fspath(path): path for path in paths}
        if len(models) < len(paths):
            raise InputError("A topic file is given twice. Give each once.")
    if not models:
        raise InputError("There are no models to compare.")
    return [Run(source, str(name), vocabulary=vocabulary) for name, source in models.items()]
