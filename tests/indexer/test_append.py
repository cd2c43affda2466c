"""Appending to an index."""

import random
import shutil
import signal
import subprocess
import sys

import pytest

import palmettopy

from ..reference import CONFORMANCE, DATA, assert_java_scores

LINES = (CONFORMANCE / "corpus.txt").read_text("utf-8").split("\n")


def append_texts(texts, path, **options):
    return palmettopy.build_index(iter(texts), path, append=True, jobs=1, **options)


def get_file_states(directory):
    return {path.name: (path.stat().st_ino, path.stat().st_mtime_ns) for path in directory.glob("*.shard")}


def test_repeated_appends_equal_single_build(conformance_index, tmp_path):
    path = tmp_path / "idx"
    palmettopy.build_index(LINES[:600], path, tokenizer="palmetto", jobs=1)
    first_files = get_file_states(path)
    for start in range(600, len(LINES), 32):
        index = append_texts(LINES[start : start + 32], path)
        if start < 900:
            assert first_files.items() <= get_file_states(path).items()
    assert len(index.store.segments) <= 9
    assert len(list(path.iterdir())) == len(index.store.segments) + 1
    assert_java_scores(index, CONFORMANCE / "scores.tsv")
    assert index.documents_with(["river"])[0].tolist() == conformance_index.documents_with(["river"])[0].tolist()


def test_append_uses_recorded_analysis_of_older_format(tmp_path):
    path = shutil.copytree(DATA / "format-1" / "native", tmp_path / "idx")
    index = append_texts(["The LAKES and the rivers"], path)
    index.verify()
    assert (index.documents, index.terms) == (5, 10)
    assert index.counts(["river", "lake"]).matrix.tolist() == [[3, 3], [3, 4]]
    assert append_texts(["a new lake"], path, stem="en").documents == 6
    with pytest.raises(palmettopy.InputError, match="another setting of stem"):
        append_texts(["ein See"], path, stem="de")


@pytest.mark.parametrize("repeated", [slice(0, 400), slice(100, 150), slice(7, 8), slice(200, 600)])
def test_append_refuses_text_that_is_already_indexed(repeated, tmp_path):
    old = palmettopy.build_index(LINES[:400], tmp_path / "idx", shard_size=9000, jobs=1)
    with pytest.raises(palmettopy.InputError, match=r"already in .*--allow-duplicates"):
        append_texts(LINES[repeated], old.path)
    old.verify()
    assert append_texts(LINES[repeated], old.path, allow_duplicates=True).documents > old.documents


@pytest.mark.parametrize(
    "texts",
    [
        pytest.param([*LINES[400:], *LINES[300:400]], id="old file last"),
        pytest.param([*LINES[400:700], *LINES[100:160], *LINES[700:]], id="old file in the middle"),
        pytest.param(LINES[:400][::-1], id="reversed"),
    ],
)
def test_append_refuses_old_text_in_any_position_or_order(texts, tmp_path):
    old = palmettopy.build_index(LINES[:400], tmp_path / "idx", jobs=1)
    with pytest.raises(palmettopy.InputError, match="already in"):
        append_texts(texts, old.path)


def test_append_refuses_few_long_old_texts_among_many_short_ones(tmp_path):
    rng = random.Random(0)
    words = [f"w{number}" for number in range(400)]
    long_texts = [" ".join(rng.choices(words, k=500)) for _ in range(15)]
    short_texts = [" ".join(rng.choices(words, k=4)) for _ in range(3000)]
    old = palmettopy.build_index(long_texts, tmp_path / "idx", jobs=1)
    with pytest.raises(palmettopy.InputError, match="already in"):
        append_texts([*short_texts, *long_texts], old.path)


def test_append_accepts_last_shard_with_only_a_repeated_line(tmp_path):
    old = palmettopy.build_index([*LINES[:50], "Thank you."], tmp_path / "idx", jobs=1)
    index = append_texts([" ".join(LINES[50:150]), "Thank you."], old.path, shard_size=2000)
    assert [shard.document_count for shard in index.store.segments[1:]] == [1, 1]


@pytest.mark.parametrize("step", [3, 20])
def test_append_accepts_scattered_reposts(step, tmp_path):
    old = palmettopy.build_index(LINES[:400], tmp_path / "idx", jobs=1)
    texts = LINES[400:800]
    texts[::step] = LINES[:400:step]
    assert append_texts(texts, old.path).documents > old.documents


@pytest.mark.parametrize("seed", range(5))
def test_append_accepts_new_texts_of_equal_length_and_vocabulary(seed, tmp_path):
    rng = random.Random(seed)
    words = [f"w{number}" for number in range(rng.choice([30, 300]))]
    texts = [" ".join(rng.choices(words, k=8)) if number % 4 else "[deleted]" for number in range(1200)]
    palmettopy.build_index(texts[:1000], tmp_path / "idx", jobs=1)
    assert append_texts(texts[1000:], tmp_path / "idx").documents == 1200


@pytest.mark.parametrize(
    ("source", "message"), [(DATA / "format-1" / "whoosh", "palmetto merge"), (CONFORMANCE / "lucene", "Java Palmetto")]
)
def test_append_refuses_other_stores(source, message, tmp_path):
    path = shutil.copytree(source, tmp_path / "copy")
    with pytest.raises(palmettopy.InputError, match=message):
        append_texts(["a new lake"], path / "exact" if (path / "exact").exists() else path)


@pytest.mark.slow
def test_index_command_offers_and_performs_append(palmetto, tmp_path):
    (tmp_path / "2023.txt").write_text("river lake\n")
    (tmp_path / "2024.txt").write_text("game team\n")
    assert "build it without --append" in palmetto("index", "2023.txt", "-o", "idx", "--append").stderr
    palmetto("index", "2023.txt", "-o", "idx", "--tokenizer", "palmetto")
    assert "--append" in palmetto("index", "2024.txt", "-o", "idx").stderr
    assert "2 documents" in palmetto("index", "2024.txt", "-o", "idx", "--append").stderr
    assert palmetto("index", "2024.txt", "-o", "idx", "--append").returncode == 1
    assert [origin.sources for origin in palmettopy.open_index(tmp_path / "idx").store.origins] == [
        ["2023.txt"],
        ["2024.txt"],
    ]


KILLED_APPEND = """
import itertools, os, signal, sys, palmettopy
renames = itertools.count(1)
def kill_at_rename(event, arguments):
    if event in ("os.rename", "os.remove") and next(renames) == int(sys.argv[2]):
        os.kill(os.getpid(), signal.SIGKILL)
sys.addaudithook(kill_at_rename)
palmettopy.build_index(["game team", "team coach"], sys.argv[1], append=True, jobs=1)
"""


@pytest.mark.slow
def test_killed_append_leaves_old_or_new_index(tmp_path):
    """The process is killed before its first file operation, then before its second, and so on until it succeeds."""
    original = palmettopy.build_index(["river lake"], tmp_path / "original")
    document_counts = []
    for operation in range(1, 100):
        path = shutil.copytree(original.path, tmp_path / str(operation))
        status = subprocess.call([sys.executable, "-c", KILLED_APPEND, path, str(operation)])
        index = palmettopy.open_index(path)
        index.verify()
        document_counts.append(index.documents)
        if index.documents == 3:
            break
        assert status == -signal.SIGKILL
        assert append_texts(["game team", "team coach"], path).documents == 3
    assert set(document_counts) == {1, 3}


def test_append_on_full_disk_keeps_old_index(palmetto, tmp_path):
    resource = pytest.importorskip("resource")
    old = palmettopy.build_index(["river lake"], tmp_path / "idx")
    result = palmetto(
        *("index", CONFORMANCE / "corpus.txt", "-o", "idx", "--append"),
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (80_000, 80_000)),
    )
    assert "File too large. Any old index is intact" in result.stderr
    old.verify()
