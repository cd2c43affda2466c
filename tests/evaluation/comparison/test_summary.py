import csv
import io
import json
import subprocess
import sys

import numpy as np
import pytest
from scipy import stats

import palmettopy
from palmettopy.evaluation.comparison.bootstrap import compute_bootstrap_interval
from palmettopy.evaluation.comparison.ranking import UNFAIR_LEAD
from palmettopy.rendering.table import get_display_width
from palmettopy.topics import parse_topics

TOPICS_A = [["river", "lake", "water"], ["team", "game", "coach"], ["river", "team", "zzz"]]
TOPICS_B = [["river", "game", "colour"], ["=1+1", "=1+1", "river"], ["lone"]]


def test_compare_matches_manual_calculation(small_index):
    comparison = small_index.compare({"a": TOPICS_A, "b": TOPICS_B}, ["umass"])
    assert comparison.scores["a"] == small_index.score(TOPICS_A, ["umass"])
    assert comparison.diversity == {"a": 7 / 9, "b": 5 / 7}
    assert comparison.coverage == {"a": 8 / 9, "b": 4 / 7}
    assert comparison.means["b"]["umass"] == small_index.score(TOPICS_B[:1], ["umass"])["umass"].mean()
    assert any(note.startswith("b: A topic of fewer") and "1 of 3" in note for note in comparison.notes)
    frame = comparison.to_pandas()
    assert tuple(frame.loc["a", ["umass_low", "umass_high"]]) == comparison.intervals["a"]["umass"]
    assert frame["coverage"].to_dict() == comparison.coverage


@pytest.mark.parametrize("size", [30, 1500])
def test_bootstrap_interval_matches_scipy(size):
    values = np.random.default_rng(1).exponential(size=size)
    low, high = stats.bootstrap(
        [values], np.mean, method="percentile", n_resamples=5000, random_state=2
    ).confidence_interval
    # Both are random. A 90% interval would be off by 8% of the width at each end.
    interval = compute_bootstrap_interval(np.append(values, np.nan), 0)
    assert interval == pytest.approx((low, high), abs=0.06 * (high - low))


def test_bootstrap_interval_is_independent_of_other_models(conformance_index, java_rows):
    topics = [row["words"] for row in java_rows]
    alone = conformance_index.compare({"a": topics}, "npmi").intervals["a"]["npmi"]
    among = conformance_index.compare({"b": topics[:4], "a": topics}, iter(["umass", "npmi"])).intervals["a"]["npmi"]
    assert alone == among != conformance_index.compare({"a": topics}, "npmi", seed=1).intervals["a"]["npmi"]


def test_bootstrap_interval_is_null_for_one_topic(small_index):
    (model,) = small_index.compare({"a": TOPICS_A[:1]}, "umass").to_dict()["models"]
    assert model["interval"] == {"umass": [None, None]}


def test_compare_truncates_models_to_one_topic_length(small_index):
    models = {"a": TOPICS_A, "b": [words[:2] for words in TOPICS_A]}
    with pytest.warns(palmettopy.PalmettoWarning, match="cut to their top 2 words, because these have no more: b"):
        comparison = small_index.compare(models, "umass", min_count=0)
    explicit = small_index.compare(models, "umass", min_count=0, topn=2)
    assert comparison.means == explicit.means
    assert comparison.means["a"] == comparison.means["b"]
    assert explicit.notes == []
    assert "2 words per topic" in comparison.summary()


def test_topic_length_covers_all_models(small_index):
    comparison = small_index.compare({"a": TOPICS_A, "b": TOPICS_B}, "umass")
    assert "1 to 3 words per topic" in " ".join(comparison.summary().split())
    assert comparison.to_dict()["min_topic_length"] == 1


GOOD = [["river", "lake", "water"], ["team", "game", "coach"]] * 3
BAD = [["river", "team", "colour"], ["lake", "city", "coach"]] * 3


@pytest.mark.parametrize(
    ("leader", "rival", "caveat"),
    [
        (GOOD, BAD, None),
        (GOOD[:4], BAD, "it takes 5 topics in each model to tell"),
        (GOOD, [*GOOD[:5], BAD[0]], "its interval overlaps that of rival"),
        ([[*words[:2], "zzz"] for words in GOOD], [*GOOD[:2], *BAD], UNFAIR_LEAD),
        ([[*words[:2], words[0]] for words in GOOD], [*GOOD[:2], *BAD], UNFAIR_LEAD),
    ],
    ids=["clear", "few topics", "overlap", "unknown words", "repeated words"],
)
def test_lead_rule_is_shared_by_both_entry_points(small_index, leader, rival, caveat):
    models = {"rival": rival, "leader": leader}
    comparison = small_index.compare(models, "umass", compat="gensim")
    assert comparison.leads["umass"][:3] == ("leader", caveat, "rival")
    assert (UNFAIR_LEAD in " ".join(comparison.footer())) == (caveat == UNFAIR_LEAD)
    table = palmettopy.compare(models, small_index, "umass", compat="gensim", across="model")
    assert [row.values["umass"].best for row in table.rows] == [False, caveat != UNFAIR_LEAD]


def test_lead_from_words_below_java_min_count_is_unfair(small_index):
    models = {"rare": [["watter", "slip", "pen"]] * 5, "real": [*GOOD, BAD[0]]}
    assert small_index.compare(models, "umass", compat="0.1.5").leads["umass"][:2] == ("rare", UNFAIR_LEAD)


def test_lead_interval_matches_scipy_bootstrap_of_the_difference(small_index):
    from scipy.stats import bootstrap

    models = {"worst": BAD, "second": [*GOOD, *BAD] * 3, "best": [*GOOD, BAD[0]] * 4}
    comparison = small_index.compare(models, "npmi")
    samples = [comparison.scores[name]["npmi"] for name in ("best", "second")]
    expected = bootstrap(samples, lambda a, b, axis: a.mean(axis) - b.mean(axis), method="percentile", rng=0)
    lead = comparison.to_dict()["leads"]["npmi"]
    assert (lead["model"], lead["runner_up"]) == ("best", "second")
    assert lead["difference"] == pytest.approx(samples[0].mean() - samples[1].mean())
    assert lead["interval"] == pytest.approx(list(expected.confidence_interval), abs=expected.standard_error / 4)


def test_lead_is_absent_for_tied_models(small_index):
    assert small_index.compare({"a": GOOD, "b": GOOD[::-1]}, "umass").leads == {}


@pytest.mark.parametrize(
    ("models", "message"),
    [(TOPICS_A, "by name"), ([], "no models"), (["a", "a"], "twice"), ({"lda": [5, []]}, "model=lda")],
)
def test_compare_rejects_bad_input(small_index, models, message):
    with pytest.raises(palmettopy.InputError, match=message):
        small_index.compare(models)


def test_output_escapes_names(small_index):
    comparison = small_index.compare({"<b>": TOPICS_A, "=cmd": TOPICS_B})
    assert "<b>" not in comparison._repr_html_()
    assert "\n'=cmd," in comparison.records().to_csv()


@pytest.fixture
def run_score(palmetto, small_index, tmp_path):
    for name, topics in {"a.txt": TOPICS_A, "b.txt": TOPICS_B}.items():
        (tmp_path / name).write_text("\n".join(map(" ".join, topics)))
    return lambda *arguments: palmetto("score", small_index.path, *arguments)


def test_score_command_ends_with_a_row_per_model(run_score):
    *_, header, first, second = run_score("a.txt", "b.txt", "-m", "c_v").stdout.splitlines()
    assert header.split()[-2:] == ["diversity", "coverage"]
    assert (first.split()[0], first.split()[-2:], second.split()[0]) == ("a.txt", ["0.778", "0.889"], "b.txt")


def test_score_command_json_matches_api(run_score, small_index, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    printed = json.loads(run_score("a.txt", "b.txt", "--format", "json", "--seed", "3").stdout)
    assert printed == small_index.compare(["a.txt", "b.txt"], seed=3).to_dict()
    assert [topic["words"] for topic in printed["models"][1]["topics"]] == TOPICS_B


@pytest.mark.slow
def test_score_command_csv_has_topic_or_model_rows(run_score):
    topics, models = (
        list(csv.DictReader(io.StringIO(run_score("a.txt", "b.txt", "--format", "csv", *flags).stdout)))
        for flags in ([], ["--summary"])
    )
    assert [row["model"] for row in topics] == ["a.txt"] * 3 + ["b.txt"] * 3
    assert topics[4]["words"] == "'=1+1 =1+1 river"
    assert [float(row["diversity"]) for row in models] == [7 / 9, 5 / 7]


@pytest.mark.slow
def test_score_command_plot_does_not_change_output(run_score, small_index, tmp_path):
    printed = json.loads(run_score("a.txt", "--format", "json", "--plot", "a.png").stdout)
    assert printed == small_index.score(TOPICS_A).to_dict() | {"read_as": "plain, a topic on each line"}
    assert (tmp_path / "a.png").read_bytes().startswith(b"\x89PNG")


@pytest.mark.parametrize(
    ("arguments", "message"),
    [(["a.txt"], "twice"), (["--plot", "b.txt"], "must end with its format"), (["--plot", "no/a.png"], "no directory")],
)
def test_score_command_rejects_bad_arguments(run_score, arguments, message):
    result = run_score("a.txt", *arguments)
    assert (result.returncode, result.stdout) == (1, "")
    assert message in result.stderr


def test_commands_import_heavy_modules_lazily():
    code = "import sys; from palmettopy.cli import evaluate, explain, score; print(*sys.modules)"
    modules = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout.split()
    assert not {"numpy", "scipy", "matplotlib", "palmettopy.rendering.plots"} & set(modules)


def test_footer_names_models_with_different_formats(small_index):
    plain = parse_topics("river lake")
    labelled = parse_topics("Topic 0: river lake")
    footer = small_index.compare({"a": plain, "b": labelled, "c": plain}, "umass").footer()
    assert footer[1:3] == ["Read a, c as plain, a topic on each line.", "Read b as labelled topics."]
    assert small_index.compare({"a": labelled, "b": labelled}, "umass").footer()[1] == "Read as labelled topics."


@pytest.mark.parametrize("name", ["rivers and lakes " * 9, "x" * 150, "河" * 60])
@pytest.mark.parametrize("measures", [["umass"], ["c_v", "c_p", "c_a", "npmi", "uci", "umass"]])
def test_scores_table_truncates_long_topic_id(small_index, name, measures):
    scores = small_index.score({name: TOPICS_A[0] * 9, "short": TOPICS_A[2]}, measures)
    assert 90 < max(map(get_display_width, scores.table(width=100).to_text().splitlines())) <= 100
    assert name.strip() in scores.text(details=True)
