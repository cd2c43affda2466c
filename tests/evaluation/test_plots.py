import itertools

import numpy as np
import pytest
from matplotlib.backends.backend_agg import FigureCanvasAgg

import palmettopy


def assert_legible(labels):
    renderer = FigureCanvasAgg(labels[0].figure).get_renderer()
    assert min(label.get_fontsize() for label in labels) >= 8
    boxes = [label.get_window_extent(renderer) for label in labels]
    assert not any(first.overlaps(second) for first, second in itertools.pairwise(boxes))


@pytest.mark.slow
def test_heat_map_labels_50_words_legibly(conformance_index, java_rows):
    explanation = conformance_index.explain([word for row in java_rows[:5] for word in row["words"]])
    axes = explanation.plot().axes[0]
    assert [label.get_text() for label in axes.get_xticklabels()] == explanation.words
    assert_legible(axes.get_xticklabels())
    assert_legible(axes.get_yticklabels())
    assert axes.images[0].get_array().compressed().tolist() == explanation.pair_values[~np.eye(50, dtype=bool)].tolist()


@pytest.mark.slow
def test_dot_plot_sorts_100_topics(conformance_index, java_rows):
    latin = [row["words"] for row in java_rows if "".join(row["words"]).isascii()]
    topics = list(itertools.islice(itertools.cycle(latin), 100))
    comparison = conformance_index.compare({"a": topics}, "npmi")
    (axes,) = comparison.plot().axes
    assert_legible(axes.get_yticklabels())
    assert axes.lines[0].get_xdata().tolist() == sorted(comparison.first["npmi"], reverse=True)


def test_dot_plot_shows_intervals_with_short_names(conformance_index, java_rows):
    topics = [row["words"] for row in java_rows]
    comparison = conformance_index.compare({"runs/lda-1.txt": topics[:5], "runs/lda-2.txt": topics[5:]}, "npmi")
    panels = comparison.plot().axes
    assert [axes.get_title() for axes in panels] == ["npmi", "diversity", "coverage"]
    assert [label.get_text() for label in panels[0].get_yticklabels()] == ["lda-1.txt", "lda-2.txt"]
    assert tuple(panels[0].lines[0].get_xdata()) == comparison.intervals["runs/lda-1.txt"]["npmi"]


@pytest.mark.parametrize("measure", ["c_v", "model=context,window=500,name=$\\bad{$"])
@pytest.mark.slow
def test_plots_accept_special_characters_and_nan(small_index, tmp_path, measure):
    """Matplotlib raises if it reads these words as mathematics."""
    words = ["$\\bad{$", "москва", "x" * 3000, "\x00\ud800", "river"]
    results = [
        small_index.explain(words, measure),
        small_index.compare({words[0]: [words, ["lone"]]}, measure),
        small_index.compare({words[0]: [words], "b": [["lone"]]}, measure),
    ]
    for number, result in enumerate(results):
        result.plot(tmp_path / f"{number}.pdf")
        assert (tmp_path / f"{number}.pdf").read_bytes().startswith(b"%PDF")


@pytest.mark.slow
def test_plot_warns_once_of_missing_glyphs(small_index, tmp_path):
    explanation = small_index.explain(["\U00012f90\U00012f91", "river"], warn=False)
    with pytest.warns(palmettopy.PalmettoWarning, match="knows no font") as caught:
        explanation.plot(tmp_path / "a.png")
    assert len(caught) == 1
