"""Patterns of files, and directories with missing, unreadable or truncated runs."""

import re
import string
from pathlib import Path

import numpy as np
import pytest

import palmettopy
from palmettopy import Run
from palmettopy.evaluation.comparison.run_files import find_runs

PATTERN = "runs/{model}/k{k}/seed{seed}.txt"
PATTERN_WITHOUT_K = "runs/{model}/seed{seed}.txt"


@pytest.fixture(autouse=True)
def _use_empty_directory(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def write_files(*paths, text=None):
    for path in map(Path, paths):
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(f"river lake water\ngame team w{sum(bytes(path))}\n" if text is None else text)


def write_grid():
    write_files(*(PATTERN.format(model=model, k=2, seed=seed) for model in ("lda", "nmf") for seed in range(3)))


@pytest.mark.parametrize(
    ("pattern", "path", "fields"),
    [
        ("{model}_{k}_{seed}.txt", "lda_gibbs_050_1.txt", {"model": "lda_gibbs", "k": 50, "seed": 1}),
        ("{model}{k}.txt", "lda50.txt", {"model": "lda", "k": 50}),
        ("{model}-{n:d}.txt", "lda-vb-7.txt", {"model": "lda-vb", "n": 7}),
        ("{model}/k{k}.txt", "hdp/kauto.txt", {"model": "hdp", "k": "auto"}),
        ("./[x]?/{model}/{model}-lr{lr}.txt", "[x]?/a/a-lr1e-3.txt", {"model": "a", "lr": 0.001}),
        ("{model}//*/s{seed:s}.txt", "a/2024-01-01/sB.txt", {"model": "a", "seed": "B"}),
        ("a{b}.txt", "a{b}.txt", {"model": "a{b}.txt"}),
    ],
)
def test_find_runs_parses_fields(pattern, path, fields):
    write_files(path)
    (run,), mismatches = find_runs([pattern])
    assert (run.fields, mismatches) == (fields, [])


@pytest.mark.parametrize(
    ("pattern", "message"),
    [
        ("{model}_{data}.txt", "in two ways"),
        ("{model}_{seed}.txt", "comes close"),
        ("other/{model}.txt", "No file matches"),
        ("{model.txt", "a name in braces"),
        ("{}.txt", "a name in braces"),
        ("{model.__class__}.txt", "a name in braces"),
    ],
)
def test_find_runs_rejects_bad_patterns(pattern, message):
    write_files("lda_gibbs_news.txt")
    with pytest.raises(palmettopy.PalmettoError, match=message):
        find_runs([pattern])


def test_keys_sort_numerically_and_keep_versions_distinct():
    write_files("k100.txt", "k5.txt", "kauto.txt", "k20.txt", "v1.1.txt", "v1.10.txt")
    assert [row.key["k"] for row in palmettopy.compare("k{k}.txt").rows] == [5, 20, 100, "auto"]
    assert [row.key["v"] for row in palmettopy.compare("v{v}.txt").rows] == ["1.1", "1.10"]


def test_pattern_excludes_files_with_non_numeric_seed():
    write_grid()
    write_files("runs/lda/k2/seed0.old.txt")
    table = palmettopy.compare(PATTERN)
    assert [row.seeds for row in table.rows] == [[0, 1, 2]] * 2
    assert "seed0.old.txt" in table.notes[0]


def test_compare_rejects_duplicate_seed():
    write_grid()
    write_files("runs/lda/k2/seed00.txt")
    with pytest.raises(palmettopy.InputError, match=r"seed0+\.txt are both model=lda, k=2, seed=0"):
        palmettopy.compare(PATTERN)


def test_compare_warns_of_missing_runs():
    write_grid()
    Path("runs/lda/k2/seed1.txt").unlink()
    write_files("runs/nmf/k3/seed0.txt")
    with pytest.warns(palmettopy.PalmettoWarning) as caught:
        table = palmettopy.compare(PATTERN)
    warnings = " ".join(str(warning.message) for warning in caught)
    assert [row.runs for row in table.rows] == [2, 3, 1]
    assert "lda, k=2 lacks seed 1" in warnings
    assert "no run with model=lda, k=3" in warnings


@pytest.mark.parametrize("allow_uneven", [False, True])
def test_unreadable_runs_are_one_error(allow_uneven):
    write_grid()
    write_files("runs/lda/k2/seed1.txt", "runs/nmf/k2/seed2.txt", text="")
    with pytest.raises(palmettopy.InputError, match=r"(?s)2 of 6 runs.*seed1\.txt.*seed2\.txt"):
        palmettopy.compare(PATTERN, allow_uneven=allow_uneven)


def format_topics(topic_count, seed):
    letters = np.random.default_rng(seed).choice(list(string.ascii_lowercase), (topic_count, 5, 7))
    return "".join(" ".join(map("".join, words)) + "\n" for words in letters)


@pytest.mark.slow
@pytest.mark.parametrize(("pattern", "seed_count"), [(PATTERN, 2), (PATTERN, 5), (PATTERN_WITHOUT_K, 4)])
def test_truncation_at_any_word_is_an_error(pattern, seed_count):
    for seed in range(seed_count):
        write_files(pattern.format(model="lda", k=12, seed=seed), text=format_topics(12, seed))
    text = format_topics(12, 1)
    assert palmettopy.compare(pattern).rows[0].runs == seed_count
    for separator in re.finditer(r"\s(?=\S)", text):
        write_files(pattern.format(model="lda", k=12, seed=1), text=text[: separator.start()])
        with pytest.raises(palmettopy.InputError, match=r"seed1\.txt (has|ends with).*--allow-uneven"):
            palmettopy.compare(pattern)


@pytest.mark.parametrize(
    ("k", "topic_counts", "is_accepted"),
    [
        (20, [20, 4, 4], False),
        (20, [19, 19, 19], True),
        (20, [20, 20, 21], True),
        (12, [12, 11, 12], False),
        (50, [31, 28, 35], True),
        (50, [12, 11, 12], True),
        (50, [12, 11, 13], True),
        (50, [12, 8, 12], False),
        (50, [31, 9, 35], False),
        ("auto", [12, 12, 5], True),
    ],
)
def test_check_complete_compares_topic_counts_of_seeds(k, topic_counts, is_accepted):
    for seed, topic_count in enumerate(topic_counts):
        write_files(PATTERN.format(model="m", k=k, seed=seed), text=format_topics(topic_count, seed))
    if not is_accepted:
        with pytest.raises(palmettopy.InputError, match=r"seed1\.txt has"):
            palmettopy.compare(PATTERN)
    assert palmettopy.compare(PATTERN, allow_uneven=not is_accepted).rows[0].runs == 3


def test_seed_with_one_topic_fewer_is_kept_with_a_warning():
    for seed, topic_count in enumerate([12, 12, 11]):
        write_files(PATTERN_WITHOUT_K.format(model="hdp", seed=seed), text=format_topics(topic_count, seed))
    with pytest.warns(palmettopy.PalmettoWarning, match=r"seed2\.txt has 11"):
        assert palmettopy.compare(PATTERN_WITHOUT_K).rows[0].runs == 3


def test_weights_file_gives_more_than_ten_words():
    weights = np.random.default_rng(0).random((3, 30))
    words = [f"word{letter}{suffix}" for letter in "abcdef" for suffix in "vwxyz"]
    write_files("weights.csv", text="\n".join(",".join(map(str, row)) for row in [words, *weights.tolist()]))
    (row,) = palmettopy.compare("weights.csv", metrics="diversity@20").rows
    assert row.values["diversity@20"].mean == len(np.unique(np.argsort(-weights)[:, :20])) / 60


def test_check_complete_accepts_model_that_chooses_k():
    write_grid()
    write_files(*(PATTERN.format(model="hdp", k=k, seed=seed) for k in (50, "auto") for seed in range(3)))
    table = palmettopy.compare(PATTERN)
    assert [row.runs for row in table.rows] == [3] * 4
    assert "do not have the number of topics" in table.notes[-1]
    assert "auto" not in " ".join(table.notes)


def test_compare_warns_of_collapsed_run():
    runs = [Run([[f"w{seed}", f"t{topic}"] for topic in range(k)], "hdp", seed) for seed, k in enumerate([9, 2, 12])]
    assert palmettopy.compare(runs).notes[0].endswith("model=hdp, seed=1 has 2.")


def test_compare_truncates_runs_to_shortest_length():
    write_files("long.txt", text="a b c d\ne f g h\n")
    write_files("short.txt", text="a b\na c\n")
    table = palmettopy.compare("{model}.txt", None, "diversity")
    assert [row.values["diversity"].mean for row in table.rows] == [1, 0.75]
    assert "cut to their top 2 words" in table.notes[0]
    assert "top 2 words" in table.methods
    with pytest.raises(palmettopy.InputError, match=r"short\.txt have fewer"):
        palmettopy.compare("{model}.txt", None, "diversity", topn=4)


def test_documents_pattern_is_filled_per_run():
    write_files("lda.0.txt", "lda.1.txt", "lda.2.txt")
    write_files("lda.0.theta.txt", text="0.9 0.1\n0.8 0.2\n0.3 0.7\n0.1 0.9\n")
    write_files("lda.1.theta.txt", text="0.9 0.1\n0.8 0.2\n0.7 0.3\n0.1 0.9\n")
    keywords = {"metrics": "purity", "labels": ["sea", "sea", "sport", "sport"]}
    with pytest.raises(palmettopy.PalmettoError, match=r"lda\.2\.theta\.txt"):
        palmettopy.compare("lda.{seed:s}.txt", documents="lda.{seed}.theta.txt", **keywords)
    Path("lda.2.txt").unlink()
    (row,) = palmettopy.compare("lda.{seed:s}.txt", documents="lda.{seed}.theta.txt", **keywords).rows
    assert row.values["purity"].by_seed == [1, 0.75]
    with pytest.raises(palmettopy.InputError, match="the same fields"):
        palmettopy.compare("lda.{seed}.txt", documents="lda.0.theta.txt", **keywords)


def test_seed_field_in_key_becomes_the_seed():
    runs = [Run([["a", f"w{seed}"]], {"model": "lda", "seed": seed}) for seed in range(3)]
    (row,) = palmettopy.compare(iter(runs)).rows
    assert (row.key, row.seeds) == ({"model": "lda"}, [0, 1, 2])


@pytest.mark.parametrize(
    ("runs", "message"),
    [
        ([], "no runs"),
        ([[["river", "lake"]]], "list of palmettopy.Run"),
        ([Run([["a", "b"]], "lda")] * 2, "its own seed"),
        ([Run([[0.2, 0.8]], "nmf", 3)], "model=nmf, seed=3.*vocabulary"),
    ],
)
def test_compare_rejects_bad_runs(runs, message):
    with pytest.raises(palmettopy.InputError, match=message):
        palmettopy.compare(runs)


@pytest.mark.parametrize("pattern", [PATTERN, PATTERN_WITHOUT_K])
@pytest.mark.parametrize("log", ["CUDA out of memory\n", "loading the data set right now\nKilled\n"])
@pytest.mark.parametrize("failed_seeds", [{1}, {1, 2}, {0, 1, 2}])
def test_check_complete_rejects_log_files(pattern, log, failed_seeds):
    for seed in range(3):
        write_files(pattern.format(model="lda", k=6, seed=seed), text=format_topics(6, seed))
        write_files(
            pattern.format(model="nmf", k=6, seed=seed), text=log if seed in failed_seeds else format_topics(6, seed)
        )
    with pytest.raises(palmettopy.InputError, match=r"nmf.*seed1\.txt"):
        palmettopy.compare(pattern)


def test_check_complete_accepts_varied_shapes():
    for seed, (topics, words) in enumerate([(20, 20), (14, 10), (30, 10), (17, 20)]):
        lines = [" ".join(["sea", *(f"w{t}x{w}" for w in range(1, words))]) for t in range(topics)]
        write_files(f"hdp/{seed}.txt", text="\n".join([*lines, *["sea lake"] * (words == 10)]))
    assert palmettopy.compare("{model}/{seed}.txt").rows[0].runs == 4


def test_documents_are_required_for_all_or_no_runs_of_a_row():
    topics = [["river", "lake"]]
    runs = [Run(topics, "a", 0, documents=[0, 0, 1]), Run(topics, "b", 0)]
    rows = palmettopy.compare(runs, None, "purity", labels=list("xxy")).to_dict()["rows"]
    assert [row["values"]["purity"]["mean"] for row in rows] == [1, None]
    with pytest.raises(palmettopy.InputError, match="These have none: model=a, seed=1"):
        palmettopy.compare([*runs, Run(topics, "a", 1)], None, "purity", labels=list("xxy"))


def test_table_with_several_models_gives_a_run_for_each(conformance_index):
    records = [
        f"{method},{seed},{topic},river {words}"
        for method, topics in {"LDA": ["lake", "water"], "NMF": ["team", "team"]}.items()
        for seed in range(2)
        for topic, words in enumerate(topics)
    ]
    write_files("all.csv", text="\n".join(["model,seed,topic,words", *records]))
    rows = palmettopy.compare("all.csv", metrics="diversity").rows
    assert [(row.key, row.seeds) for row in rows] == [({"model": "LDA"}, [0, 1]), ({"model": "NMF"}, [0, 1])]
    assert [row.values["diversity"].mean for row in rows] == [0.75, 0.5]
    diversity = conformance_index.compare(["all.csv"], "npmi").diversity
    assert diversity == {
        f"all.csv [model={model}, seed={seed}]": value
        for model, value in {"LDA": 0.75, "NMF": 0.5}.items()
        for seed in range(2)
    }


def test_transposed_grid_is_an_error(conformance_index):
    write_files("grid.csv", text="river,game,cake\nlake,team,sugar\nwater,coach,cream\n")
    write_files("plain.txt", text="river lake water\ngame team coach\ncake sugar cream\n")
    with pytest.raises(palmettopy.InputError, match=r"grid\.csv: its columns"):
        conformance_index.compare(["plain.txt", "grid.csv"], "npmi", topn=3)
    with pytest.raises(palmettopy.InputError, match=r"grid\.csv: its columns"):
        palmettopy.compare(["plain.txt", "grid.csv"], conformance_index, "npmi@3")
