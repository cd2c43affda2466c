"""`palmetto index`, `score`, `info`, `convert` and `demo`, as processes."""

import csv
import io
import json
import os
import pty
import subprocess
import sys
import termios

import pytest

import palmettopy
from palmettopy.cli.group import COMMANDS

from ..reference import CONFORMANCE, read_tsv

TOPICS = CONFORMANCE / "topics.txt"
JAVA = read_tsv(CONFORMANCE / "scores.tsv")


def get_java_scores(column):
    return pytest.approx([float(row[column]) for row in JAVA], abs=1e-9, rel=0)


@pytest.mark.slow
def test_score_matches_java_in_every_format(palmetto):
    assert (
        "1,197 documents, 120,129 tokens"
        in palmetto("index", CONFORMANCE / "corpus.txt", "-o", "i", "--tokenizer", "palmetto").stderr
    )
    as_json = json.loads(palmetto("score", "i", TOPICS, "--format", "json").stdout)
    as_csv = list(csv.DictReader(io.StringIO(palmetto("score", "i", TOPICS, "--format", "csv").stdout)))
    for name in ("c_v", "c_p", "c_a", "uci", "npmi", "umass"):
        assert [topic["scores"][name] for topic in as_json["topics"]] == get_java_scores(name)
        assert [float(row[name]) for row in as_csv] == get_java_scores(name)
    assert as_json["topics"][18]["unknown"] == ["absent"]
    table = palmetto("score", "i", TOPICS, "-m", "c_v").stdout.splitlines()
    assert table[1].split()[:3] == ["0", "0.98450", "river"]
    assert table[19].endswith("[unknown: absent]")
    assert json.loads(palmetto("info", "i", "--format", "json").stdout)["terms"] == 120_129


@pytest.mark.slow
def test_compat_option_overrides_environment(palmetto, conformance_index):
    def score_c_v(*options):
        arguments = ("score", "default", TOPICS, "-m", "c_v", "--format", "json", *options)
        result = palmetto(*arguments, env={"PALMETTO_COMPAT": "0.1.0", "PALMETTO_INDEX": str(conformance_index.path)})
        return [topic["scores"]["c_v"] for topic in json.loads(result.stdout)["topics"]]

    assert score_c_v() == get_java_scores("c_v@0.1.0")
    assert score_c_v("--compat", "0.1.3") == get_java_scores("c_v@0.1.3")


@pytest.mark.slow
def test_score_escapes_formulas_and_control_characters(palmetto, conformance_index):
    def run_score(output_format):
        return palmetto(
            "score", conformance_index.path, "-", "--format", output_format, input="=1+1 \x1b[2J river\n"
        ).stdout

    row = next(csv.DictReader(io.StringIO(run_score("csv"))))
    assert (row["words"][:5], row["unknown"][:5]) == ("'=1+1", "'=1+1")
    assert "\x1b" not in run_score("table")


def test_info_describes_converted_index(palmetto):
    assert palmetto("convert", CONFORMANCE / "lucene" / "no-positions", "-o", "i").returncode == 0
    assert "umass only: it has no positions" in palmetto("info", "i").stdout


@pytest.mark.slow
@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("index absent.txt -o i", "'absent.txt' does not exist"),
        ("index empty.txt -o i", "empty.txt"),
        ("index marks.txt -o i", "marks.txt: nothing to index"),
        ("index latin.txt -o i", "latin.txt, line 2"),
        ("index topics.txt -o i --memory 1MB", "at least 250MB"),
        ("index topics.txt -o i --memory lots", "like 2GB"),
        ("index topics.txt -o i --jobs 0", "1 or more"),
        ("index topics.txt -o topics.txt/i", "Cannot build topics.txt/i"),
        ("index topics.txt -o /", "/ exists and is not an index"),
        ("index INDEX -o i", "is an index, not a corpus"),
        ("score absent topics.txt", "absent: no such index"),
        ("score . topics.txt", ". is not an index"),
        ("score INDEX absent.txt", "absent.txt"),
        ("score INDEX topics.txt -m c_vv", "Did you mean 'c_v'"),
        ("score INDEX topics.txt --compat 0.2", "0.1.5"),
    ],
)
def test_invalid_input_prints_one_error(arguments, message, palmetto, conformance_index, tmp_path):
    files = {"empty.txt": b"", "marks.txt": b"... !!!\n", "latin.txt": b"ok\ncaf\xe9\n", "topics.txt": b"river lake\n"}
    for name, content in files.items():
        (tmp_path / name).write_bytes(content)
    result = palmetto(*(conformance_index.path if each == "INDEX" else each for each in arguments.split()))
    assert (result.returncode != 0, result.stdout) == (True, "")
    assert message in result.stderr
    assert {path.name for path in tmp_path.iterdir()} == set(files)


def test_index_shows_progress_bar_on_terminal(tmp_path):
    master_fd, slave_fd = pty.openpty()
    termios.tcsetwinsize(slave_fd, (24, 80))
    command = [sys.executable, "-m", "palmettopy", "index", CONFORMANCE / "corpus.txt", "-o", tmp_path / "i"]
    subprocess.run(command, stderr=slave_fd, check=True)
    assert b"Indexing" in os.read(master_fd, 4096)


@pytest.mark.slow
def test_demo_ranks_junk_last_in_every_measure(palmetto):
    rows = {line.split()[0]: line.split()[1:8] for line in palmetto("demo").stdout.splitlines()[1:6]}
    junk = rows.pop("junk")
    assert all(float(good) > float(bad) for row in rows.values() for good, bad in zip(row, junk, strict=True))


def test_help_lists_complete_summaries(palmetto):
    commands = palmetto("--help", env={"COLUMNS": "80"}).stdout.partition("Commands:\n")[2].splitlines()
    assert len(commands) == len(COMMANDS)
    assert [line for line in commands if line.endswith("...")] == []


def test_score_accepts_corpus_file_as_index(palmetto, tmp_path):
    corpus = CONFORMANCE / "corpus.txt"
    topics = CONFORMANCE / "topics.txt"
    run = palmetto("score", corpus, topics, "-m", "npmi", "--format", "json", env={"TMPDIR": str(tmp_path)})
    actual = json.loads(run.stdout)
    expected = palmettopy.score(topics, "npmi", texts=corpus).to_dict()
    assert actual["topics"] == expected["topics"]
    assert str(corpus) in run.stdout
    assert f"To keep an index, run: palmetto index {corpus} -o my.idx" in run.stderr
    assert not list(tmp_path.iterdir())


@pytest.mark.slow
@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["a.txt", "b.txt"], "a.txt looks like a file of topics"),
        (["b.txt", "a.txt"], "b.txt looks like a file of topics"),
        (["table.csv", "b.txt"], "is read as a corpus, since it is not an index"),
        (["wikipedia:en", "b.txt"], "Index it first: palmetto index wikipedia:en"),
    ],
)
def test_score_rejects_non_corpus_file_as_index(arguments, message, palmetto, tmp_path):
    (tmp_path / "a.txt").write_text("river lake water stream valley\ngame team coach ball goal\n")
    (tmp_path / "b.txt").write_text("river lake water\ngame team\n")
    (tmp_path / "table.csv").write_text("id,body\n1,river\n")
    run = palmetto("score", *arguments)
    assert (run.returncode, run.stdout, message in run.stderr) == (1, "", True)


def test_score_reports_word_arguments_as_missing_file(palmetto):
    run = palmetto("score", "my.idx", "river", "lake")
    assert (run.returncode, run.stdout) == (1, "")
    assert run.stderr.startswith("Error: There is no topics file 'river'.")
