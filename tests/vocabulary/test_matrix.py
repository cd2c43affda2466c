"""`Index.matrix`: its inputs, files, notes and errors."""

import json
import pickle
import shutil
import threading
import tracemalloc
from concurrent.futures import CancelledError
from types import SimpleNamespace

import numpy as np
import pytest

import palmettopy
from index_builder.utils.memory import get_available_memory
from palmettopy.counting import interval_join
from palmettopy.counting.threads import run_cancellable
from palmettopy.vocabulary import matrix, matrix_files
from tests.reference import CONFORMANCE

WORDS = ["river", "lake", "coach"]


def test_matrix_file_has_values_words_and_settings(conformance_index, tmp_path, monkeypatch):
    words = [*conformance_index.vocabulary(40), "Absent"]
    expected = conformance_index.matrix(words, "umass")
    monkeypatch.setattr(matrix, "TILE_WORDS", 16)
    mapped = conformance_index.matrix(words, "umass", path=tmp_path / "m.npy", dtype="float32")
    assert np.array_equal(np.load(tmp_path / "m.npy"), expected.astype(np.float32))
    assert (np.array_equal(mapped, expected.astype(np.float32)), mapped.flags.writeable) == (True, False)
    assert (tmp_path / "m.words.txt").read_text().split("\n") == [*words, ""]
    settings = json.loads((tmp_path / "m.settings.json").read_text())
    assert (settings["entries"], settings["compat"], settings["total"]) == ("umass", "0.1.5", 1197)
    assert settings["notes"] == mapped.notes
    assert len(list(tmp_path.iterdir())) == 3


def test_matrix_cancellation_keeps_old_file(conformance_index, tmp_path):
    (path := tmp_path / "m.npy").write_text("old")
    (cancelled := threading.Event()).set()
    with pytest.raises(CancelledError):
        run_cancellable(lambda: conformance_index.matrix(WORDS, path=path), cancelled)
    assert [file.read_text() for file in tmp_path.iterdir()] == ["old"]


@pytest.mark.slow
def test_matrix_working_memory_is_bounded(tmp_path, monkeypatch):
    words = [f"w{number}" for number in range(1500)]
    index = palmettopy.build_index([" ".join(words)] * 1000, tmp_path / "idx", jobs=1)
    monkeypatch.setattr(matrix, "TILE_WORDS", 500)
    monkeypatch.setattr(interval_join, "POSITIONS_BATCH_SIZE", 100_000)
    index.matrix(words[:2])
    tracemalloc.start()
    index.matrix(words, path=tmp_path / "m.npy")
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    # The matrix takes 18 MB, and so would the intervals of the whole corpus.
    assert peak < 10_000_000


def test_matrix_is_an_array_with_words(conformance_index):
    values = pickle.loads(pickle.dumps(conformance_index.matrix(WORDS)))
    assert (values.words, values.dtype) == (WORDS, np.float64)
    assert "npmi: Java Palmetto 0.1.5's numbers on corpus.idx" in repr(values)
    assert {type(each) for each in (values[:2], values + 1, values @ values, values.mean(axis=0))} == {np.ndarray}
    assert (type(values.mean()), values.T.words) == (np.float64, None)
    values += 1
    assert values.words == WORDS


def test_matrix_accepts_each_word_source(conformance_index, tmp_path):
    from sklearn.feature_extraction.text import CountVectorizer

    words = sorted(WORDS)
    (path := tmp_path / "vocab.txt").write_text("\n".join(words))
    numbered = {word: words.index(word) for word in WORDS}
    for source in (iter(words), np.array(words), " ".join(words), numbered, path, str(path)):
        assert conformance_index.matrix(source).words == words
    assert conformance_index.matrix(CountVectorizer().fit(WORDS)).words == words


@pytest.mark.gensim
def test_matrix_accepts_gensim_dictionary(conformance_index):
    from gensim.corpora import Dictionary

    assert conformance_index.matrix(Dictionary([WORDS])).words == sorted(WORDS)


def test_matrix_keeps_and_reports_unknown_words(conformance_index):
    with pytest.warns(palmettopy.PalmettoWarning, match="counted as 0: '', <pad>"):
        values = conformance_index.matrix(["", "river", "<pad>", "lake"], compat="palmettopy")
    assert np.argwhere(values > 0).tolist() == [[1, 1], [1, 3], [3, 1], [3, 3]]


def test_matrix_warns_of_java_min_count_on_small_corpus(conformance_index):
    words = conformance_index.vocabulary(300)
    assert "--compat palmettopy" in conformance_index.matrix(words).notes[0]
    assert conformance_index.matrix(words, compat="palmettopy").notes == []


@pytest.mark.parametrize(
    ("words", "options", "message"),
    [
        ([], {}, "no words"),
        ({"river", "lake"}, {}, "no order"),
        ([1, 2], {}, "list of strings"),
        (["river"] * 50_001, {}, "at most 50,000, and this one would need 20 GB"),
        (WORDS, {"dtype": int}, "float64 or float32"),
        (WORDS, {"dtype": "float32", "counts": True}, "int64"),
        (WORDS, {"topn": 2}, "no option here"),
        (WORDS, {"path": "matrix.txt"}, r"end in \.npy"),
        (WORDS, {"dtype": "real"}, "float64 or float32"),
        (WORDS, {"measure": "c_a,window=5000"}, "on average shorter"),
        ("absent.txt", {}, "no words file"),
    ],
)
def test_matrix_rejects_invalid_arguments(conformance_index, words, options, message):
    with pytest.raises(palmettopy.PalmettoError, match=message):
        conformance_index.matrix(words, **options)


def test_matrix_in_missing_directory_names_the_path(conformance_index, tmp_path):
    with pytest.raises(FileNotFoundError, match=r"absent.m\.npy"):
        conformance_index.matrix(WORDS, path=tmp_path / "absent" / "m.npy")


def test_matrix_reclaims_a_killed_runs_file_before_checking_disk_space(conformance_index, tmp_path, monkeypatch):
    stale_file = tmp_path / ".palmetto-0123abcd-m.npy"
    stale_file.touch()
    monkeypatch.setattr(shutil, "disk_usage", lambda _: SimpleNamespace(free=0 if stale_file.exists() else 10**9))
    conformance_index.matrix(WORDS, path=tmp_path / "m.npy")
    assert sorted(file.name for file in tmp_path.iterdir()) == ["m.npy", "m.settings.json", "m.words.txt"]


def test_matrix_window_measure_requires_positions():
    with pytest.raises(palmettopy.InputError, match="no positions"):
        palmettopy.open_index(CONFORMANCE / "lucene" / "no-positions").matrix(WORDS)


def test_matrix_exceeding_memory_or_disk_is_rejected(conformance_index, tmp_path, monkeypatch):
    assert get_available_memory() > 10**8
    monkeypatch.setattr(matrix_files, "get_available_memory", lambda: 4 * 10**9)
    monkeypatch.setattr(shutil, "disk_usage", lambda _: SimpleNamespace(free=5 * 10**9))
    words = ["river"] * 30_000
    for method in (conformance_index.matrix, conformance_index.counts):
        with pytest.raises(palmettopy.InputError, match=r"30,000 words takes 7\.2 GB.* only 4\.0 GB is free.* a path"):
            method(words)
    with pytest.raises(palmettopy.InputError, match=r"7\.2 GB.* 5\.0 GB free.*float32"):
        conformance_index.matrix(words, path=tmp_path / "m.npy")
    assert not list(tmp_path.iterdir())


@pytest.mark.slow
def test_matrix_command_writes_files(palmetto, conformance_index, tmp_path):
    result = palmetto("matrix", conformance_index.path, "--top", 20, "-o", "top.npy", "-m", "c_p", "--counts")
    assert "Counts (sliding window 70) of 20 × 20 words in top.npy" in result.stdout
    expected = conformance_index.counts(conformance_index.vocabulary(20), "sliding", 70).matrix
    assert np.array_equal(np.load(tmp_path / "top.npy"), expected)

    result = palmetto("matrix", conformance_index.path, "-", "-o", "m.npy", input="river\nlake\nabsent\n")
    assert "Note: Not in the index, so counted as 0: absent." in result.stderr
    assert np.load(tmp_path / "m.npy")[0, 1] == conformance_index.coherence("river lake", "npmi")
    assert "either a file of words" in palmetto("matrix", conformance_index.path, "-o", "m.npy").stderr


@pytest.mark.parametrize("name", ["m.words.txt", "m.settings.json"])
def test_matrix_replaces_only_its_own_sidecar_files(conformance_index, tmp_path, name):
    (tmp_path / name).write_text("mine")
    with pytest.raises(FileExistsError, match=f"would replace .*{name}"):
        conformance_index.matrix(WORDS, path=tmp_path / "m.npy")
    assert [file.read_text() for file in tmp_path.iterdir()] == ["mine"]
    (tmp_path / name).unlink()
    for words in (WORDS, WORDS[:2]):
        conformance_index.matrix(words, path=tmp_path / "m.npy")
    assert (tmp_path / "m.words.txt").read_text().split() == WORDS[:2]
