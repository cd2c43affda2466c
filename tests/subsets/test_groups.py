"""`Index.score_by_group` and `score --group-by`."""

import csv
import io
import json
import lzma

import numpy as np
import pytest

import palmettopy
from palmettopy.subsets.group_scores import Group
from palmettopy.subsets.group_scoring import Sampling, _choose_sample_tokens, _draw_samples

from ..reference import SHARED, needs_shared

TOPICS = [[f"t{topic}w{word}" for word in range(8)] for topic in range(6)]


def generate_texts(count, seed=0, length=40, coherent=True):
    """Return texts of filler words. In each, a tenth of the tokens come from one of 30 topics, or else from all."""
    rng = np.random.default_rng(seed)
    topics = rng.integers(30, size=(count, 1 if coherent else length))
    topic_words = "t" + topics.astype(str) + "w" + rng.integers(8, size=(count, length)).astype(str)
    fillers = "f" + rng.integers(500, size=(count, length)).astype(str)
    return list(map(" ".join, np.where(rng.random((count, length)) < 0.1, topic_words, fillers).tolist()))


def assert_random_groups_are_equal(build_table_index, texts, topics):
    """Split `texts` at random into groups of 80%, 16% and 4%, many times. Only whole groups may differ on average."""
    rng = np.random.default_rng(0)
    names = ["large", "medium", "small"]
    fields = {f"split{number}": rng.choice(names, len(texts), p=[0.8, 0.16, 0.04]) for number in range(16)}
    index = build_table_index(texts, **fields)

    def compute_gaps(**options):
        means = np.array([index.score_by_group(topics, field, "npmi", **options).mean["npmi"] for field in fields])
        assert means.shape == (len(fields), len(names))
        return means[:, :1] - means[:, 1:]

    gaps = compute_gaps(sample_count=4)
    standard_errors = gaps.std(axis=0, ddof=1) / np.sqrt(len(fields))
    assert (abs(gaps.mean(axis=0)) < 3 * standard_errors).all()
    assert compute_gaps(whole_groups=True)[:, -1].mean() > 10 * standard_errors.max()


@pytest.mark.slow
def test_score_by_group_equalizes_random_groups_of_different_sizes(build_table_index):
    assert_random_groups_are_equal(build_table_index, generate_texts(16_000), TOPICS)


@needs_shared
@pytest.mark.slow
def test_score_by_group_equalizes_random_groups_of_speeches(build_table_index):
    with lzma.open(SHARED / "speeches" / "paragraphs.csv.xz", "rt", encoding="utf-8", newline="") as file:
        texts = [row["text"] for row in csv.DictReader(file)]
    topics = [
        "tax taxes income revenue rates reduction corporations burden",
        "school schools education teachers students children college learning",
        "farm farmers agriculture agricultural prices crops products marketing",
        "army navy military forces defense ships officers war",
    ]
    assert_random_groups_are_equal(build_table_index, texts, [topic.split() for topic in topics])


@pytest.fixture
def index(build_table_index):
    """The topics are coherent in `a` and not in `b`. `tiny` is too small, and 3 documents have no group."""
    texts = generate_texts(1500) + generate_texts(2500, 1, coherent=False) + generate_texts(23, 2)
    return build_table_index(texts, part=["a"] * 1500 + ["b"] * 2500 + ["tiny"] * 20 + [""] * 3)


def test_score_by_group_detects_real_difference_and_names_small_group(index):
    with pytest.warns(palmettopy.PalmettoWarning) as warnings:
        scores = index.score_by_group(TOPICS, "part", "npmi")
    assert (scores.groups, scores.skipped) == ([("a", 1500, 60_000), ("b", 2500, 100_000)], [("tiny", 20, 800)])
    assert (scores.sample_tokens, scores.samples["npmi"].shape) == (30_000, (6, 2, 20))
    assert (scores["npmi"][:, 0] - scores["npmi"][:, 1] > 3 * scores.spread["npmi"].max(axis=1)).all()
    np.testing.assert_allclose(scores.spread["npmi"], scores.samples["npmi"].std(axis=2, ddof=1))
    assert [str(warning.message) for warning in warnings] == scores.notes
    assert "not scored: tiny (20 documents, 800 tokens)" in scores.notes[0]
    assert "3 documents" in scores.notes[1]


def test_score_by_group_depends_on_seed_and_not_on_skipped_groups(index):
    def get_samples(each, seed):
        return each.score_by_group(TOPICS, "part", "npmi", seed=seed, sample_count=3).samples["npmi"].tolist()

    assert get_samples(index, 0) == get_samples(index.filter_documents("part=a|b"), 0) != get_samples(index, 1)


@pytest.mark.parametrize(
    ("sizes", "expected"),
    [
        ([(9000, 900_000), (9000, 800_000), (300, 30_000)], 400_000),
        ([(9000, 900_000), (300, 30_000)], 15_000),
        ([(9000, 900_000), (9000, 800_000), *[(300, 30_000)] * 5], 15_000),
        ([(9000, 900_000), (3, 300_000), *[(50, 5000)] * 5], 450_000),
    ],
)
def test_choose_sample_tokens_ignores_groups_too_small_to_judge(sizes, expected):
    assert _choose_sample_tokens([Group("", *size) for size in sizes]) == expected


def test_draw_samples_matches_token_count_for_any_document_length(build_table_index):
    store = build_table_index(generate_texts(300, length=10) + generate_texts(50, length=90), part=["a"] * 350).store
    samples = list(_draw_samples(store, 2000, Sampling(None, 10, 0)))
    assert all(abs(palmettopy.Index(sample).terms - 2000) <= 45 for sample in samples)
    assert len({sample.histogram.tobytes() for sample in samples}) > 1


def test_score_by_group_uses_one_window_for_all_groups(build_table_index):
    texts = generate_texts(200, length=15) + generate_texts(20, length=60) + generate_texts(20, length=400)
    index = build_table_index(texts, part=["short"] * 220 + ["long"] * 20)
    parts = [index.filter_documents(f"part={name}") for name in ("long", "short")]
    long_measures, short_measures = (part.score(TOPICS).measures for part in parts)
    assert long_measures["c_r"].window > short_measures["c_r"].window
    scores = index.score_by_group(TOPICS, "part", whole_groups=True)
    assert scores.provenance.measures == short_measures
    for column, part in enumerate(parts):
        for label, values in part.score(TOPICS, short_measures.values()).items():
            np.testing.assert_array_equal(scores[label][:, column], values)


def test_score_by_group_warns_of_java_minimum_count(index):
    scores = index.score_by_group(TOPICS, "part", "npmi", compat="0.1.5", sample_count=2)
    assert scores.provenance.measures["npmi"].min_count == 100
    assert "<" in scores.marks["npmi"][0, 0]
    assert any("Java Palmetto's minimum count" in note for note in scores.notes)


YEARS = ["1999", "2000", "2,000", "2009", "2010", "NA"]
DATES = ["1999-12-31", "Jan 1, 2000", "2000-03-31", "2000-04-01T10:00"]


@pytest.mark.parametrize(
    ("values", "bins", "expected"),
    [
        (["b", "B ", "a", ""], {}, {"a": 1, "b": 2}),
        (["10", "9", "K", "9.0"], {}, {"9": 2, "10": 1, "K": 1}),
        (YEARS, {"bin_width": 10}, {"1990 to 1999": 1, "2000 to 2009": 3, "2010 to 2019": 1}),
        (YEARS, {"bin_width": "decade"}, {"1990 to 1999": 1, "2000 to 2009": 3, "2010 to 2019": 1}),
        (YEARS, {"bin_edges": [2010, 2000]}, {"before 2000": 1, "[2000, 2010)": 3, "from 2010": 1}),
        (["-0.1", "0.3", "0.35"], {"bin_width": 0.1}, {"[-0.1, 0.0)": 1, "[0.3, 0.4)": 2}),
        (DATES, {"bin_width": "year"}, {"1999": 1, "2000": 3}),
        (DATES, {"bin_width": 5}, {"1995 to 1999": 1, "2000 to 2004": 3}),
        (DATES, {"bin_width": "Quarter"}, {"1999-Q4": 1, "2000-Q1": 2, "2000-Q2": 1}),
        (DATES, {"bin_width": "week"}, {"1999-W52": 2, "2000-W13": 2}),
        (DATES, {"bin_edges": ["2000-04"]}, {"before 2000-04": 3, "from 2000-04": 1}),
    ],
)
def test_score_by_group_orders_values_and_bins(build_table_index, values, bins, expected):
    scores = build_table_index(f=values).score_by_group([["river", "lake"]], "f", "npmi", whole_groups=True, **bins)
    assert [(group.name, group.documents) for group in scores.groups] == list(expected.items())


@pytest.mark.parametrize(
    ("values", "options", "message"),
    [
        (YEARS, {}, r"No group of 'f' is large enough.*1999 \(1 document, 2 tokens\).*--whole-groups"),
        (["a", "b"], {"bin_width": 1}, "no order and no bins"),
        (YEARS, {"bin_width": 0}, "must be a positive number"),
        (YEARS, {"bin_width": "month"}, "must be a positive number"),
        (DATES, {"bin_width": 0.5}, "whole number of years, or one of decade"),
        (YEARS, {"bin_edges": ["soon"]}, "'soon' is not a number"),
        (YEARS, {"bin_width": 1, "bin_edges": [2000]}, "not both"),
        (YEARS, {"whole_groups": True, "sample_tokens": 5}, "takes no samples"),
        (YEARS, {"sample_count": 1}, "2 or more"),
    ],
)
def test_score_by_group_reports_cause_and_fix(build_table_index, values, options, message):
    with pytest.raises(palmettopy.InputError, match=message):
        build_table_index(f=values).score_by_group([["river", "lake"]], "f", **options)


def test_group_scores_plot_shows_each_score(index):
    scores = index.score_by_group(TOPICS, "part", ["npmi", "c_r"], sample_count=2)
    figure = scores.plot()
    assert [text.get_text() for text in figure.legends[0].get_texts()] == ["a", "b"]
    for axes, label in zip(figure.axes, scores, strict=True):
        drawn = np.column_stack([container[0].get_xdata() for container in axes.containers])
        np.testing.assert_array_equal(drawn, np.vstack([scores[label], scores.mean[label]]))


@pytest.mark.slow
def test_group_by_option_prints_same_scores_in_each_format(index, palmetto, write_file, tmp_path):
    write_file("\n".join(map(" ".join, TOPICS)), "topics.txt")
    scores = index.score_by_group(TOPICS, "part", "npmi", sample_count=3, seed=5)
    value = scores["npmi"][1, 1]
    spread = scores.spread["npmi"][1, 1]

    def run_score(*options):
        arguments = ["--group-by", "part", "-m", "npmi", "--sample-count", 3, "--seed", 5, *options]
        result = palmetto("score", index.path, "topics.txt", *arguments)
        assert "not scored: tiny" in result.stderr
        return result.stdout

    assert f"{value:.3f} ± {spread:.3f}" in run_score("--plot", "groups.svg").splitlines()[2]
    assert (tmp_path / "groups.svg").exists()
    assert rf"${value:.3f} \pm {spread:.3f}$" in run_score("--format", "latex")
    assert json.loads(run_score("--format", "json"))["topics"][1]["scores"]["npmi"]["b"] == value
    rows = {(row["topic"], row["group"]): row for row in csv.DictReader(io.StringIO(run_score("--format", "csv")))}
    assert (float(rows["1", "b"]["npmi"]), float(rows["1", "b"]["npmi_spread"])) == (value, spread)
    assert (rows["1", "tiny"]["npmi"], rows["1", "tiny"]["group_tokens"]) == ("", "800")
    for options in (
        ["--bin-width", 10],
        ["--format", "latex"],
        ["--group-by", "part", "--summary"],
        ["--group-by", "part"] * 2,
    ):
        result = palmetto("score", index.path, "topics.txt", *options)
        assert result.returncode == 1
        assert "--group-by" in result.stderr
