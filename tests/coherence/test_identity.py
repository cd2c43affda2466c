"""Every result names its index by fingerprint, sources and size."""

import csv
import io
import json
import os
import shutil

import pytest

import palmettopy
from index_builder.utils.home_directory import abbreviate_home
from palmettopy.cli.reference import open_reference

from ..reference import CONFORMANCE, ROOT

TOPICS = [["river", "lake", "water"], ["game", "team", "river"]]


@pytest.fixture
def write_corpus(tmp_path, monkeypatch):
    """Return a function that writes a corpus of distinct lines in the working directory, and returns its name."""
    monkeypatch.chdir(tmp_path)

    def write(name, line_count):
        lines = [f"{name} {number} river lake water game team\n" for number in range(line_count)]
        (tmp_path / name).write_text("".join(lines))
        return name

    return write


def get_sources(index):
    return index.score(TOPICS, "npmi", warn=False).to_dict()["index_sources"]


def test_results_give_fingerprint_sources_and_size(write_corpus, tmp_path):
    index = palmettopy.build_index(write_corpus("a.txt", 9), "a.idx")
    fingerprint = index.info()["fingerprint"]
    expected = {"index_fingerprint": fingerprint, "index_sources": "a.txt", "index_documents": 9, "index_tokens": 63}
    scores = index.score(TOPICS, "npmi")
    comparison = index.compare({"a": TOPICS}, "npmi")
    evaluation = index.evaluate(TOPICS, [1, 2], "npmi")
    explanation = index.explain(TOPICS[0], "npmi")
    related = index.related("river", warn=False)
    matrix = index.matrix(TOPICS[0], "npmi", path="m.npy")
    vocabulary = index.vocabulary()
    table = palmettopy.compare({"a": TOPICS}, indexes={"wiki": index}, metrics="npmi@3")

    for data in (
        *(result.to_dict() for result in (scores, comparison, explanation, related, vocabulary)),
        evaluation.to_dict()["npmi"]["provenance"],
        json.loads((tmp_path / "m.settings.json").read_text()),
        table.to_dict()["indexes"]["wiki"],
    ):
        assert {key: data[key] for key in expected} == expected
    for result in (scores, comparison, evaluation, related):
        row = next(csv.DictReader(io.StringIO(result.records().to_csv())))
        assert [row[key] for key in expected] == list(map(str, expected.values()))
    for result in (scores, comparison, evaluation, explanation, related, matrix, vocabulary, index.counts(TOPICS[0])):
        assert f"a.idx (9 documents, fingerprint {fingerprint})" in " ".join(repr(result).split())
    assert "index_sources=a.txt" in scores.text(details=True)
    assert f"a.idx (9 documents, 63 tokens, fingerprint {fingerprint}," in table.methods
    assert table.methods.endswith("The index was built from a.txt.")


def test_limit_stays_with_its_source_through_append_and_merge(write_corpus, palmetto):
    palmettopy.build_index(write_corpus("a.txt", 9), "first.idx", limit=4)
    palmettopy.build_index(write_corpus("b.txt", 5), "first.idx", append=True)
    palmettopy.build_index(write_corpus("c.txt", 3), "second.idx", limit=100)
    palmettopy.build_index(write_corpus("d.txt", 6), "second.idx", append=True, limit=1)
    merged = palmettopy.merge_indexes(["first.idx", "second.idx"], "all.idx")
    expected = ["a.txt, the first 4 documents", "b.txt", "c.txt", "d.txt, the first 1 document"]
    assert get_sources(merged) == "; ".join(expected)
    assert [origin["documents"] for origin in merged.info()["origins"]] == [4, 5, 3, 1]
    lines = [line.split(maxsplit=1) for line in palmetto("info", "all.idx").stdout.splitlines()]
    assert lines[-5:] == [["fingerprint", merged.info()["fingerprint"]], *(["source", text] for text in expected)]


def test_sources_name_skipped_records(write_corpus, tmp_path):
    (tmp_path / "a.jsonl").write_text('{"text": "river lake"}\n{"text": "game"}\n{"text": \n')
    with pytest.warns(palmettopy.PalmettoWarning, match="Skipped"):
        palmettopy.build_index("a.jsonl", "a.idx", skip_bad=True)
    index = palmettopy.build_index(write_corpus("b.txt", 2), "a.idx", append=True)
    assert get_sources(index) == "a.jsonl, without 1 bad record; b.txt"


def test_long_source_list_is_abbreviated_except_in_info(write_corpus):
    names = [write_corpus(f"{number}.txt", 1) for number in range(5)]
    index = palmettopy.build_index(names, "a.idx", jobs=1)
    assert get_sources(index) == "0.txt, 1.txt, 2.txt and 2 more"
    assert index.info()["origins"][0]["sources"] == names


def test_fingerprint_is_equal_for_copy_and_changes_with_append(write_corpus):
    fingerprint = palmettopy.build_index(write_corpus("a.txt", 9), "a.idx").info()["fingerprint"]
    assert palmettopy.open_index(shutil.copytree("a.idx", "copy.idx")).info()["fingerprint"] == fingerprint
    assert palmettopy.build_index(write_corpus("b.txt", 1), "a.idx", append=True).info()["fingerprint"] != fingerprint


@pytest.mark.parametrize(
    ("path", "expected"),
    [
        ("format-1/native", "ce0a3f09704360c2"),
        ("format-2/native", "ca1942b71abfc5fb"),
        ("conformance/lucene/exact", "0496f6ef0f0d486a"),
    ],
)
def test_fingerprint_of_released_format_never_changes(path, expected):
    """Papers cite it."""
    assert palmettopy.open_index(ROOT / "tests" / "data" / path).info()["fingerprint"] == expected


def test_old_and_java_indexes_keep_their_sources_when_converted(tmp_path):
    old_index = palmettopy.convert_index(ROOT / "tests" / "data" / "format-2" / "native", tmp_path / "old")
    assert get_sources(old_index) == "a Python list"
    java_path = CONFORMANCE / "lucene" / "exact"
    assert get_sources(palmettopy.open_index(java_path)) is None
    assert get_sources(palmettopy.convert_index(java_path, tmp_path / "java")) == "Java Palmetto's index exact"


def test_temporary_index_has_sources_but_no_fingerprint(write_corpus):
    data = palmettopy.score(TOPICS, "npmi", texts=write_corpus("a.txt", 9)).to_dict()
    assert (data["index_fingerprint"], data["index_sources"], data["index_documents"]) == (None, "a.txt", 9)


@pytest.mark.parametrize("archive_format", ["zip", "tar", "gztar", "xztar"])
def test_archive_of_index_gets_hint_to_unpack(archive_format, write_corpus, tmp_path):
    palmettopy.build_index(write_corpus("a.txt", 9), "a.idx")
    archive = shutil.make_archive("a", archive_format, base_dir="a.idx")
    with pytest.raises(palmettopy.BadIndexError, match="archive of an index, unpack it first"):
        palmettopy.open_index(archive)
    for corpus_format in (None, "lines", "files"):
        with pytest.raises(palmettopy.InputError, match=r"is a (zip|tar) archive\. Unpack it first"):
            palmettopy.build_index(archive, "new.idx", format=corpus_format, skip_bad=True)
    with pytest.raises(palmettopy.InputError, match="Unpack it first") as caught, open_reference(archive, []):
        pass
    assert "read as a corpus" not in str(caught.value)
    assert not (tmp_path / "new.idx").exists()


def test_manifest_and_results_abbreviate_home_directory(write_corpus, tmp_path, monkeypatch):
    corpus_path = tmp_path / write_corpus("a.txt", 9)
    unabbreviated = palmettopy.build_index(corpus_path, "old.idx")
    for variable in ("HOME", "USERPROFILE"):
        monkeypatch.setenv(variable, str(tmp_path))
    index = palmettopy.build_index(corpus_path, "a.idx")
    scores = index.score(TOPICS, "npmi", warn=False)

    assert tmp_path.name not in (index.path / "manifest.json").read_text()
    assert tmp_path.name not in json.dumps(scores.to_dict()) + scores.text(details=True)
    assert palmettopy.open_index(scores.to_dict()["index"]).path == index.path
    assert index.find_passages(TOPICS[0], warn=False).to_dict()["index"] == os.path.join("~", "a.idx")
    assert get_sources(index) == get_sources(palmettopy.open_index(unabbreviated.path)) == os.path.join("~", "a.txt")

    monkeypatch.setenv("HOME", str(tmp_path / "a"))
    assert abbreviate_home(str(corpus_path)) == str(corpus_path)
