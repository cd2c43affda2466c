"""The command, and the table in each of its forms."""

import csv
import html
import io
import json
import re
import shutil
import subprocess
import warnings

import numpy as np
import pytest
from markdown_it import MarkdownIt

import palmettopy
from palmettopy import Run
from palmettopy.evaluation.comparison.metrics import METRICS
from palmettopy.topics import parse_topics
from tests.reference import CONFORMANCE

PATTERN = "runs/{model}/k{k}/seed{seed}.txt"
SPECIAL_NAMES = ["a_b & 5%", "[x] #1 $y$", r"*\input{z}~^", '<b>|`"--', "=β-VAE é", "_x_ &amp;"]


@pytest.fixture(scope="module")
def runs():
    """The model `good` has five words of each real topic. `bad` draws its words from all of them."""
    topics = list(palmettopy.read_topics(CONFORMANCE / "topics.txt"))[:5] * 2
    generated = []
    for seed in range(3):
        generator = np.random.default_rng(seed)
        for k in (2, 4, 10):
            good = [generator.permutation(words)[:5].tolist() for words in topics[:k]]
            bad = [generator.choice(np.ravel(topics)[::7], 5, replace=False).tolist() for _ in range(k)]
            generated += [Run(good, {"model": "good", "k": k}, seed), Run(bad, {"model": "bad", "k": k}, seed)]
    return generated


@pytest.fixture(scope="module")
def table(runs, conformance_index):
    return palmettopy.compare(runs, {"wiki": conformance_index}, ["npmi@5", "diversity@5"])


@pytest.fixture(scope="module")
def special_names_table(runs, conformance_index):
    named = [
        Run(run.topics, name, run.seed)
        for index, name in enumerate(SPECIAL_NAMES)
        for run in runs[5 if index else 4 :: 6]
    ]
    return palmettopy.compare(named, {"w_&%": conformance_index}, ["c_v@5", "coverage"])


@pytest.fixture
def run_compare(palmetto, runs, tmp_path):
    for run in runs:
        path = tmp_path / PATTERN.format(**run.key, seed=run.seed)
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text("\n".join(map(" ".join, run.topics)), "utf-8")
    return lambda *arguments: palmetto("compare", PATTERN, *arguments)


@pytest.mark.slow
def test_command_json_matches_api(run_compare, table, conformance_index, tmp_path):
    arguments = ["--index", f"wiki={conformance_index.path}", "-m", "npmi@5", "-m", "diversity@5", "--plot", "k.png"]
    rows = json.loads(run_compare(*arguments, "--format", "json").stdout)["rows"]
    assert rows == sorted(table.to_dict()["rows"], key=lambda row: row["key"]["model"])
    assert (rows[2]["key"], rows[2]["runs"]) == ({"model": "bad", "k": 10}, 3)
    assert list(rows[2]["values"]["wiki:npmi@5"]) == ["mean", "sd"]
    assert (tmp_path / "k.png").read_bytes().startswith(b"\x89PNG")


def test_command_needs_no_index_for_diversity(run_compare, table, tmp_path):
    (tmp_path / "runs/good/k4/seed1.txt").unlink()
    result = run_compare("-m", "diversity@5", "--format", "csv")
    rows = list(csv.DictReader(io.StringIO(result.stdout)))
    assert [row["runs"] for row in rows] == list("333323")
    assert float(rows[0]["diversity@5_sd"]) == table.rows[3].values["diversity@5"].sd
    assert "model=good, k=4 lacks seed 1" in result.stderr


def test_command_requires_index_for_default_metrics(run_compare):
    result = run_compare()
    assert (result.returncode, result.stdout) == (1, "")
    assert "Add --index INDEX" in result.stderr


def test_help_names_every_metric(palmetto):
    assert set(METRICS) <= set(re.findall(r"\w+", palmetto("compare", "--help").stdout))


def test_text_groups_competing_rows(table):
    lines = table.text().splitlines()[1:7]
    assert [line.split()[:2] for line in lines] == [[model, k] for k in ("2", "4", "10") for model in ("good", "bad")]
    assert ["^†" in line.split()[5] for line in lines] == [True, False] * 3
    assert re.sub(r"\x1b\[\dm", "", table.text(ansi=True)) == table.text() != table.text(ansi=True)


def test_every_format_includes_provenance(table):
    forms = [repr(table), table.to_markdown(), table.to_latex(), table.records().to_csv(), json.dumps(table.to_dict())]
    for form in [*forms, html.unescape(table._repr_html_()), table.to_pandas().loc[("good", 4), "methods"]]:
        for part in ("corpus.idx (1,197 documents", "Java Palmetto 0.1.5's numbers", palmettopy.__version__, "3 seeds"):
            assert part in " ".join(form.split())


def test_output_escapes_names(special_names_table):
    page = MarkdownIt("commonmark").enable(["table", "strikethrough"]).render(special_names_table.to_markdown())
    for rendered in (page, special_names_table._repr_html_()):
        assert [html.unescape(cell) for cell in re.findall(r"<tr>\s*<td[^>]*>([^<]*)</td>", rendered)] == SPECIAL_NAMES
        assert len(re.findall("<b>|<strong>", rendered)) == 1
    assert "\n'=β-VAE" in special_names_table.records().to_csv()


def test_latex_escapes_names_and_marks_best(special_names_table):
    source = special_names_table.to_latex(2)
    best = special_names_table.rows[0].values["w_&%:c_v@5"]
    assert rf"a\_b \& 5\% & $10$ & 3 & $\mathbf{{{best.mean:.2f} \pm {best.sd:.2f}}}$\rlap{{$^\dagger" in source
    assert r"\multicolumn{2}{c}{w\_\&\%}" in source


@pytest.mark.skipif(not (shutil.which("pdflatex") and shutil.which("pdftotext")), reason="needs LaTeX and Poppler")
@pytest.mark.parametrize("packages", ["booktabs", "booktabs,graphicx"])
@pytest.mark.slow
def test_latex_compiles(special_names_table, table, tmp_path, packages):
    tables = special_names_table.to_latex() + table.to_latex()
    source = rf"\documentclass{{article}}\usepackage{{{packages}}}\begin{{document}}{tables}\end{{document}}"
    (tmp_path / "paper.tex").write_text(source, "utf-8")
    command = ["pdflatex", "-interaction=nonstopmode", "-halt-on-error", "paper.tex"]
    result = subprocess.run(command, cwd=tmp_path, capture_output=True, errors="replace")
    assert result.returncode == 0, result.stdout[-2000:]
    text = subprocess.check_output(["pdftotext", "-layout", "paper.pdf", "-"], cwd=tmp_path, encoding="utf-8")
    for part in ("b & 5%", "[x] #1 $y$", r"*\input{z}", "<b>|", "-VAE"):
        assert part in text


def test_plot_has_a_line_and_a_band_for_each_model(table):
    figure = table.plot()
    npmi, _, against = figure.axes
    assert [text.get_text() for text in figure.legends[0].get_texts()] == ["good", "bad"]
    cells = [row.values["wiki:npmi@5"] for row in table.rows[:3]]
    assert npmi.lines[0].get_xydata().tolist() == [[k, cell.mean] for k, cell in zip((2, 4, 10), cells, strict=True)]
    band = set(npmi.collections[0].get_paths()[0].vertices[:, 1])
    assert band == {cell.mean + sign * cell.sd for cell in cells for sign in (-1, 1)}
    assert against.lines[0].get_xdata().tolist() == [row.values["diversity@5"].mean for row in table.rows[:3]]
    with pytest.raises(palmettopy.InputError, match="must be a numeric field"):
        table.plot(x="model")


@pytest.mark.slow
def test_plot_accepts_special_names_and_model_without_k(special_names_table, runs, tmp_path):
    assert [
        text.get_text() for text in special_names_table.plot(tmp_path / "a.pdf").axes[0].get_yticklabels()
    ] == SPECIAL_NAMES
    table = palmettopy.compare([*runs, Run(runs[0].topics, "hdp")], None, "once")
    level = table.plot(tmp_path / "b.svg").axes[0].lines[-1]
    assert set(level.get_ydata()) == {table.rows[-1].values["once"].mean}


def test_document_warnings_are_merged_across_runs(tmp_path):
    topics = [["river", "lake"]]
    clean = [[1, 0], [0, 1], [0, 1]]
    incomplete = [[1, 0], [0, 1], [0, 0]]
    np.save(file := tmp_path / "theta.npy", incomplete)
    sources = {"a": incomplete, "b": clean, "c": incomplete, "d": file}
    runs = [Run(topics, name, documents=documents) for name, documents in sources.items()]
    note = f"model=a; model=c; {file}: no topic is given for 1 document. That counts as one more cluster."
    with pytest.warns(palmettopy.PalmettoWarning) as caught:
        palmettopy.compare(runs, None, "ami", labels=list("xyy"))
    assert [str(warning.message) for warning in caught] == [note]
    with warnings.catch_warnings(action="error"):
        assert note in palmettopy.compare(runs, None, "ami", labels=list("xyy"), warn=False).notes


def test_footer_names_runs_with_different_formats():
    plain = parse_topics("river lake")
    labelled = parse_topics("Topic 0: river lake")

    def format_table(*topics, **keywords):
        runs = [Run(source, name, documents={"x": 0, "y": 1}) for name, source in zip("abc", topics, strict=False)]
        return palmettopy.compare(runs, **keywords).text(width=1000)

    expected = "Read model=a, model=c as plain, a topic on each line. Read model=b as labelled topics."
    assert expected in format_table(plain, labelled, plain)
    assert "Read as labelled topics. Read the documents as clusters: a" in format_table(
        labelled, labelled, labels=["u", "v"]
    )


def test_command_rejects_plot_x_without_plot(palmetto):
    result = palmetto("compare", PATTERN, "-m", "diversity", "--plot-x", "k")
    assert result.returncode == 1
    assert "Add --plot FILE" in result.stderr


@pytest.mark.parametrize(
    ("output_format", "method"), [("table", "text"), ("latex", "to_latex"), ("markdown", "to_markdown")]
)
@pytest.mark.slow
def test_command_prints_each_format(run_compare, tmp_path, output_format, method):
    expected = getattr(palmettopy.compare(str(tmp_path / PATTERN), None, "irbo@5"), method)(2)
    assert run_compare("-m", "irbo@5", "--decimals", "2", "--format", output_format).stdout == expected + "\n"
