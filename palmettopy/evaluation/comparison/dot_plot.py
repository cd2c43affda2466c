"""Plot a `Comparison`: a panel for each measure, with a row for each model or for each topic of a single model."""

import math
import os
from collections.abc import Mapping

import numpy as np
from matplotlib.figure import Figure

from ...coherence.scores import Scores, join_words
from ...rendering.plots import BLUE, MAX_LABEL_LENGTH, create_panels, label_rows, mark_undefined, shorten_label
from ...rendering.table import truncate_text
from .bootstrap import Interval


def draw_models(
    figure: Figure,
    scores: Mapping[str, Scores],
    intervals: Mapping[str, Mapping[str, Interval]],
    metrics: Mapping[str, Mapping[str, float]],
    caption: str,
) -> None:
    """Draw each model's topics, mean and interval, and its bar for each of `metrics`, which is keyed by metric."""
    # `scores` and `intervals` are keyed by model, then by measure. A `Scores` maps a measure to each topic's score.
    measures = list(next(iter(scores.values())))
    caption = f"Blue: the topics. Black: {caption}"
    panels = create_panels(figure, [*measures, *metrics], caption, max_columns=5, height=0.42 * len(scores))
    for axes, measure in zip(panels, measures, strict=False):
        for row, (name, model_scores) in enumerate(scores.items()):
            values = model_scores[measure]
            # Multiples of the golden ratio give an even and deterministic jitter.
            jitter = (np.arange(len(values)) * 0.618 + 0.5) % 1 - 0.5
            opacity = np.clip(3 / math.sqrt(len(values)), 0.03, 0.5)
            axes.scatter(values, row + 0.6 * jitter, 7, BLUE, alpha=opacity, lw=0, rasterized=len(values) > 1000)
            axes.plot(intervals[name][measure], [row, row], "k|-", markersize=9)
            axes.plot(model_scores.mean[measure], row, "ko")
        mark_undefined(axes, [model_scores.mean[measure] for model_scores in scores.values()])
    for axes, fractions in zip(panels[len(measures) :], metrics.values(), strict=True):
        bars = axes.barh(range(len(scores)), list(fractions.values()), height=0.5, color="#c8c8c8")
        axes.bar_label(bars, fmt="%.3f", label_type="center")
        axes.set_xticks([0, 0.5, 1])
    # Paths in one directory are shown without it.
    is_one_directory = len(set(map(os.path.dirname, scores))) == 1
    for axes in panels:
        label_rows(axes, [shorten_label(os.path.basename(name) if is_one_directory else name) for name in scores])


def draw_topics(figure: Figure, scores: Scores, intervals: Mapping[str, Interval], caption: str) -> None:
    """Draw one model's topics in descending order of the first measure. `intervals` is keyed by measure."""
    order = np.argsort(-next(iter(scores.values())), kind="stable")
    # The left-to-right mark U+200E keeps the id out of a run of right-to-left words.
    labels = [
        f"{truncate_text(join_words(scores.topics[index]), MAX_LABEL_LENGTH)}\u200e  "
        f"({shorten_label(scores.ids[index], 12)})"
        for index in order
    ]
    caption = f"Line and band: {caption}"
    panels = create_panels(figure, list(scores), caption, max_columns=len(scores), height=0.2 * len(order))
    for axes, (measure, values) in zip(panels, scores.items(), strict=True):
        axes.plot(values[order], range(len(order)), "o", color=BLUE)
        axes.axvline(scores.mean[measure], color="black")
        axes.axvspan(*intervals[measure], color="black", alpha=0.1, linewidth=0)
        label_rows(axes, labels)
        mark_undefined(axes, values[order].tolist())
