"""A measure carries its compatibility mode."""

import json
import pickle

import pytest

import palmettopy
from tests.reference import CONFORMANCE


@pytest.fixture(scope="module")
def topics():
    return [words for words in palmettopy.read_topics(CONFORMANCE / "topics.txt") if len(words) == 10]


@pytest.mark.parametrize("compat", ["0.1.0", "palmettopy", "gensim"])
@pytest.mark.parametrize("default", [None, "0.1.3", "gensim"])
def test_score_uses_the_mode_of_the_measure(conformance_index, topics, compat, default):
    label = f"c_v,compat={compat}"
    scores = conformance_index.score(topics, label, compat=default)
    expected = conformance_index.score(topics, "c_v", compat=compat)
    assert scores.compat == compat
    assert scores.to_dict()["mean"] == {label: expected.mean["c_v"]}


@pytest.mark.parametrize(
    ("measures", "message"),
    [
        (["c_v,compat=0.1.5", "npmi,compat=gensim"], "palmetto compare .* -m c_v,compat=0.1.5 -m npmi,compat=gensim"),
        (["c_v", "npmi,compat=gensim"], "the same compatibility mode"),
        (["npmi,compat=gensim@10"], "use --top 10"),
        (["npmi,compat=gensm"], "Did you mean 'gensim'"),
        (["c_p,compat=gensim"], "gensim has no measure c_p"),
    ],
)
def test_score_errors_name_the_fix(conformance_index, topics, measures, message):
    with pytest.raises(palmettopy.InputError, match=message):
        conformance_index.score(topics, measures)


MIXED_METRICS = ["c_v,compat=0.1.0@10", "npmi,compat=gensim@10", "npmi@10", "quality,compat=gensim@10", "diversity"]


@pytest.mark.parametrize("default", [None, "palmettopy", "gensim"])
def test_table_scores_each_column_in_its_mode(conformance_index, topics, default):
    def compute_mean(measure, compat):
        return conformance_index.score(topics, measure, compat=compat).mean[measure]

    (row,) = palmettopy.compare({"a": topics}, conformance_index, MIXED_METRICS, compat=default).rows
    means = [cell.mean for cell in row.values.values()]
    assert means[:3] == [compute_mean("c_v", "0.1.0"), compute_mean("npmi", "gensim"), compute_mean("npmi", default)]
    assert means[3] == pytest.approx(means[1] * means[4])


@pytest.mark.slow
def test_every_output_names_each_mode(conformance_index, topics):
    table = palmettopy.compare({"a": topics}, conformance_index, MIXED_METRICS)
    outputs = [
        table.text(width=10_000),
        table.records().to_csv(),
        json.dumps(table.to_dict()),
        table.to_latex().replace("\\_", "_"),
        table.to_markdown(),
        table.plot().get_supxlabel().replace("\n", " "),
    ]
    for output in outputs:
        assert "0.1.0's numbers (c_v,compat=0.1.0:" in output
        assert "gensim's numbers (npmi,compat=gensim:" in output
        assert "0.1.5's numbers (npmi:" in output
    assert list(table.to_dict()["compat"].values()) == ["0.1.0", "gensim", "0.1.5", "gensim", None]
    assert table.to_dict()["top_words"]["diversity"] == [10]
    assert table.to_pandas().loc["a", ["npmi@10_compat", "diversity_top_words"]].tolist() == ["0.1.5", "10"]
    assert pickle.loads(pickle.dumps(table)).to_dict() == table.to_dict()


def test_command_takes_a_mode_for_each_measure(palmetto, conformance_index, topics, tmp_path):
    (tmp_path / "a.txt").write_text("\n".join(map(" ".join, topics)), "utf-8")
    arguments = [f"--metric={metric}" for metric in MIXED_METRICS]
    result = palmetto("compare", "{model}.txt", "--index", conformance_index.path, "--format", "json", *arguments)
    expected = palmettopy.compare({"a": topics}, conformance_index, MIXED_METRICS)
    assert json.loads(result.stdout)["rows"] == expected.to_dict()["rows"]


def test_minimum_count_hint_names_the_measure_setting(tmp_path):
    index = palmettopy.build_index(["river lake"] * 3, tmp_path / "small.idx", jobs=1)
    (note,) = index.score([["river", "lake"]], "umass,compat=0.1.5", warn=False).notes
    assert note.endswith("write compat=palmettopy in the measure.")
