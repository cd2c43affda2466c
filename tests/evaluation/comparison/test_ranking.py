"""Which rows are marked as best and as significant, and when a mark is withheld."""

import numpy as np
import pytest
from scipy import stats

import palmettopy
from palmettopy import Run
from palmettopy.evaluation.comparison.ranking import compute_lead_p_value, compute_welch_p_value

SEA = ["river", "lake", "water"]
SPORT = ["team", "game", "coach"]


@pytest.fixture(scope="module")
def index(tmp_path_factory):
    texts = ["river lake water"] * 30 + ["team game coach"] * 30 + ["river lake", "lake water", "river team"] * 10
    return palmettopy.build_index(texts, tmp_path_factory.mktemp("ranking") / "small.idx", jobs=1)


def make_runs(key, distinct, topics=10):
    """A run of 100 words for each number in `distinct`, with that many distinct ones."""
    words = [[f"w{min(position, count - 1)}" for position in range(100)] for count in distinct]
    return [Run(np.reshape(run_words, (topics, -1)).tolist(), key, seed) for seed, run_words in enumerate(words)]


def get_marks(runs, metric="diversity@5", indexes=None, **keywords):
    table = palmettopy.compare(runs, indexes, metric, **keywords)
    cells = [row.values[metric] for row in table.rows]
    return ["best" * cell.best + "†" * cell.significant for cell in cells], " ".join(table.notes)


@pytest.mark.parametrize("seed", range(5))
def test_welch_p_value_matches_scipy(seed):
    generator = np.random.default_rng(seed)
    first = generator.normal(0, 1, 3 + seed)
    second = generator.normal(1, 3, 5)
    assert compute_welch_p_value(first, second) == pytest.approx(
        stats.ttest_ind(first, second, equal_var=False).pvalue, rel=1e-12
    )


def test_lead_p_value_applies_holm_correction():
    leader = [10, 11, 12]
    rivals = [[7, 8, 9.5], [1, 2, 3], [7.5, 8, 9.5]]
    low, middle, high = sorted(stats.ttest_ind(leader, rival, equal_var=False).pvalue for rival in rivals)
    assert 2 * middle > max(3 * low, high)
    assert compute_lead_p_value([leader, *rivals]) == pytest.approx(2 * middle)
    assert compute_lead_p_value([leader] * 3) == 1


def test_lead_p_value_controls_false_positive_rate():
    draws = np.random.default_rng(0).normal(size=(1500, 2, 3))
    assert 0.015 < np.mean([compute_lead_p_value(samples.tolist()) < 0.05 for samples in draws]) < 0.05


def test_holm_correction_removes_marginal_significance():
    best = [80, 82, 84]
    close = [75, 77, 79]
    assert 0.025 < stats.ttest_ind(best, close, equal_var=False).pvalue < 0.05
    two = make_runs("a", best) + make_runs("b", close)
    assert get_marks(two, "diversity")[0] == ["best†", ""]
    assert get_marks(two + make_runs("c", close), "diversity")[0] == ["best", "", ""]


def test_significance_requires_three_seeds_in_every_row():
    marks, notes = get_marks(make_runs("a", [90, 91, 92]) + make_runs("b", [20, 21]), "diversity")
    assert marks == ["best", ""]
    assert "Too few seeds" in notes
    assert "model=b lacks seed 2" in notes


@pytest.mark.parametrize("axis", [None, 0, 1], ids=["same order", "topics reordered", "words reordered"])
def test_identical_seeds_count_as_one_run(axis):
    topics = np.array(make_runs("a", [90])[0].topics)
    copies = [Run((topics if axis is None else np.roll(topics, seed, axis)).tolist(), "a", seed) for seed in range(3)]
    marks, notes = get_marks(copies + make_runs("b", [20, 21, 22]), "diversity")
    assert marks == ["best", ""]
    assert "identical topics in model=a." in notes


def test_row_with_an_undefined_run_has_no_mean():
    runs = [Run([SEA, SPORT], "a", 0), Run([SPORT, SEA[::-1]], "a", 1), Run([SEA], "a", 2)]
    (row,) = palmettopy.compare(runs, None, "irbo").rows
    assert row.values["irbo"].by_seed[:2] == [1, 1]
    assert np.isnan(row.values["irbo"].mean)


def test_tied_rows_are_not_tested():
    tied = make_runs("a", [90, 91, 92]) + make_runs("b", [92, 91, 90])
    assert get_marks(tied, "diversity")[0] == ["", ""]
    assert get_marks(tied + make_runs("c", [10, 11, 12]), "diversity")[0] == ["best", "best", ""]


@pytest.mark.parametrize("field", ["k", "dataset", "alpha"])
def test_rows_compete_only_across_models(field):
    counts = {("a", 10): 90, ("a", 20): 50, ("b", 10): 80, ("b", 20): 60}
    runs = [
        run for (model, other), count in counts.items() for run in make_runs({"model": model, field: other}, [count])
    ]
    assert get_marks(runs, "diversity")[0] == ["best", "", "", "best"]
    assert get_marks(runs, "diversity", across=["model", field])[0] == ["best", "", "", ""]


@pytest.mark.parametrize("keys", [({"k": 5}, {"k": 20}), ({"n": 5}, {"n": 20}), ("lda-5", "lda-20")])
def test_rows_with_different_k_compete_only_with_across(keys):
    runs = make_runs(keys[0], [90], topics=5) + make_runs(keys[1], [20], topics=20)
    marks, notes = get_marks(runs)
    assert marks == ["", ""]
    assert "--across" in notes
    assert get_marks(runs, across=runs[0].fields)[0] == ["best", ""]


def test_lead_from_nan_topics_is_not_marked(index):
    mixed = ["river", "team", "lake"]
    runs = [Run([SEA, ["xx", "yy", "zz"], ["xx", "yy", "zz"]], "junk"), Run([SEA, SPORT, mixed], "real")]
    junk, real = (row.values["npmi"] for row in palmettopy.compare(runs, index, "npmi", compat="gensim").rows)
    assert junk.mean > real.mean
    assert (junk.marks, real.marks) == ("?!", "")
    marks, notes = get_marks(runs, "npmi", index, compat="gensim")
    assert marks == ["", ""]
    assert "model=junk has the highest mean, but is not marked" in notes


def test_lead_from_unknown_words_is_not_marked(index):
    """Java's UMass gives an unknown word's pairs 0, which is its highest value."""
    runs = [
        Run([["river", "lake", "xx"], ["river", "team", "xx"]], "junk"),
        Run([SEA, ["river", "team", "game"]], "real"),
    ]
    marks, notes = get_marks(runs, "umass", index, compat="0.1.5", min_count=0)
    assert marks == ["", ""]
    assert "model=junk has the highest mean" in notes


def test_unknown_word_in_every_topic_blocks_a_lead_only_where_it_can_help(index):
    models = {"a": [["river", "lake", "xx"]], "b": [["river", "team", "xx"]]}
    assert get_marks(models, "npmi", index, compat="gensim")[0] == ["", ""]
    # In the default mode, an unknown word cannot raise a score.
    for measure in ("npmi", "c_r"):
        assert get_marks(models, measure, index)[0] == ["best", ""]


def test_lead_is_kept_despite_one_nan_topic(index):
    runs = [Run([SEA, SPORT] * 5 + [["xx", "yy", "zz"]], "a"), Run([["river", "game", "lake"]] * 11, "b")]
    assert get_marks(runs, "npmi", index)[0] == ["best", ""]


def test_unranked_metrics_have_no_best_row(index):
    poor = [["river", "game"], ["lake", "coach"]]
    assert get_marks({"diverse": poor, "repeated": poor[:1] * 2}, "quality", index)[0] == ["", ""]
    models = {"a": [SEA], "b": [["river", "game", "xx"]]}
    assert get_marks(models, "coverage", index)[0] == ["", ""]
    spread = palmettopy.Measure(window=10, aggregation=np.std, name="spread")
    assert not any(row.values["spread"].best for row in palmettopy.compare(models, index, spread).rows)


def test_compare_warns_of_different_default_modes(index, conformance_index):
    indexes = {"train": index, "wiki": conformance_index.path}
    with pytest.warns(palmettopy.PalmettoWarning, match="palmettopy on train, 0.1.5 on wiki"):
        table = palmettopy.compare({"a": [SEA]}, indexes, ["diversity", "npmi", "wiki:c_v"])
    assert list(table.rows[0].values) == ["train:npmi", "wiki:npmi", "wiki:c_v", "diversity"]
    description = (
        f"1,197 documents, 120,129 tokens, fingerprint {conformance_index.store.fingerprint}, palmetto tokenizer"
    )
    assert f"wiki is corpus.idx ({description}), with Java" in table.methods
    assert palmettopy.compare({"a": [SEA]}, indexes, "npmi", compat="palmettopy").notes == []


@pytest.mark.parametrize("defective", [["river", "lake"], ["river", "lake", "river"]], ids=["short", "repeated"])
def test_lead_from_short_topics_or_repeated_words_is_not_marked(index, defective):
    mixed = ["river", "lake", "coach"]
    models = {"cut": [SEA, mixed, defective], "whole": [SEA, mixed, ["river", "lake", "team"]]}
    marks, notes = get_marks(models, "npmi@3", index)
    assert marks == ["", ""]
    assert "model=cut has the highest mean" in notes


@pytest.mark.parametrize("model", ["model", "Model"])
def test_hyperparameter_field_is_part_of_the_model(model):
    runs = make_runs({model: "lda", "text": "x", "alpha": 0.1}, [90]) + make_runs({model: "nmf", "text": "x"}, [20])
    runs += make_runs({model: "nmf", "text": "y"}, [95])
    assert get_marks(runs, "diversity")[0] == ["best", "", ""]


def test_across_hint_makes_rows_compete():
    runs = make_runs({"model": "a", "data": "x"}, [90]) + make_runs({"model": "b", "data": "y"}, [20])
    assert "add --across model --across data (" in get_marks(runs, "diversity")[1]
    assert get_marks(runs, "diversity", across=["model", "data"])[0] == ["best", ""]


def test_records_rename_column_that_clashes_with_field():
    frame = palmettopy.compare(make_runs({"model": "a", "runs": 7}, [90, 91])).to_pandas().reset_index()
    assert (frame["runs"].tolist(), frame["runs_"].tolist()) == ([7], [2])


def test_baseline_without_field_does_not_merge_groups():
    counts = {("a", "news"): 90, ("b", "news"): 80, ("a", "tweets"): 20, ("b", "tweets"): 30, ("base", None): 50}
    runs = [
        run for (model, text), count in counts.items() for run in make_runs({"model": model, "text": text}, [count])
    ]
    assert get_marks(runs, "diversity")[0] == ["best", "", "", "best", ""]


def test_repeated_words_in_all_models_are_not_penalized(index):
    models = {"a": [["river", "River", "lake"]], "b": [["river", "River", "coach"]]}
    assert get_marks(models, "npmi", index)[0] == ["best", ""]
