"""Building: the same index however the work is cut, and nothing lost whatever goes wrong.

These tests also run on Windows. Those that need POSIX are in test_build_processes.py.
"""

import errno
import itertools
import os
import subprocess
import sys
import warnings
from pathlib import Path

import pytest

import palmettopy

from ..reference import CONFORMANCE, DATA, assert_java_scores

CORPUS = CONFORMANCE / "corpus.txt"
CHINESE = DATA / "inputs" / "corpora" / "chinese.txt"


@pytest.mark.slow
@pytest.mark.parametrize(("shard_size", "jobs"), [(None, None), (9_000, 1), (100_000, 3)])
def test_build_gives_java_scores_for_any_shards_and_jobs(shard_size, jobs, tmp_path):
    index = palmettopy.build_index(
        CORPUS, tmp_path / "idx", tokenizer="palmetto", shard_size=shard_size, jobs=jobs, merge=False
    )
    assert len(index.store.segments) == pytest.approx(623_024 / (shard_size or 623_024), rel=0.2)
    assert_java_scores(index, CONFORMANCE / "scores.tsv")
    assert [path.name for path in tmp_path.iterdir()] == ["idx"]


@pytest.mark.slow
def test_build_needs_no_main_guard(tmp_path):
    (tmp_path / "script.py").write_text(
        "import multiprocessing, palmettopy\n"
        "multiprocessing.set_start_method('spawn')\n"
        "print('ran')\n"
        "print(palmettopy.build_index((f'text {n}' for n in range(999)), 'idx', jobs=2, shard_size=2000).documents)\n"
    )
    result = subprocess.run([sys.executable, "script.py"], cwd=tmp_path, capture_output=True, text=True)
    assert (result.stdout, result.stderr) == ("ran\n999\n", "")


class TestOverwrite:
    def test_build_requires_overwrite_and_keeps_other_files(self, tmp_path):
        old = palmettopy.build_index(["old text"], tmp_path / "idx")
        (old.path / "notes.txt").write_text("mine")
        with pytest.raises(FileExistsError, match="--overwrite"):
            palmettopy.build_index(["new text", "more text"], old.path)
        new = palmettopy.build_index(["new text", "more text"], old.path, overwrite=True)
        assert new.documents == 2
        with pytest.raises(palmettopy.BadIndexError, match="has changed since it was opened"):
            old.counts(["old"])
        # Windows cannot delete the shard that is still open.
        still_open = old.store.list_files() if sys.platform == "win32" else []
        assert set(new.path.iterdir()) == {*new.store.list_files(), *still_open, new.path / "notes.txt"}

    @pytest.mark.parametrize("name", ["thesis.tex", "manifest.json"])
    def test_overwrite_refuses_non_index(self, name, tmp_path):
        (tmp_path / name).write_text('{"version": 1}')
        for target in (tmp_path, tmp_path / name):
            with pytest.raises(FileExistsError, match="not an index"):
                palmettopy.build_index(["some text"], target, overwrite=True)
        assert [path.name for path in tmp_path.iterdir()] == [name]

    def test_overwrite_keeps_old_index_until_commit(self, tmp_path):
        def failing():
            yield from ["new text"] * 1000
            raise RuntimeError("the source broke")

        palmettopy.build_index(["old text"], tmp_path / "idx")
        with pytest.raises(RuntimeError, match="source broke"):
            palmettopy.build_index(failing(), tmp_path / "idx", overwrite=True, shard_size=1000, jobs=1)
        assert palmettopy.open_index(tmp_path / "idx").documents == 1

    @pytest.mark.parametrize("store", ["native", "whoosh"])
    def test_overwrite_works_repeatedly_while_index_is_open(self, store, tmp_path):
        for text in ["old text", "old text", "new text", "old text"]:
            index = palmettopy.build_index([text], tmp_path / "idx", store=store, overwrite=True)
            assert index.counts([text]).matrix.item() == 1
            assert not list(tmp_path.rglob("*.building"))

    def test_build_accepts_empty_directory(self, tmp_path):
        assert palmettopy.build_index(["some text"], tmp_path).documents == 1

    @pytest.mark.parametrize("flock_errno", [None, errno.ENOLCK, 524])
    def test_build_refuses_concurrent_build(self, flock_errno, tmp_path, monkeypatch):
        def flock(*_):
            raise OSError(flock_errno, os.strerror(flock_errno))

        if flock_errno:
            monkeypatch.setattr(pytest.importorskip("fcntl"), "flock", flock)

        def texts():
            yield from ["first build"] * 2000
            with pytest.raises(FileExistsError, match="Another build"):
                palmettopy.build_index(["second build"], tmp_path / "idx")
            yield "first build"

        assert palmettopy.build_index(texts(), tmp_path / "idx").documents == 2001
        assert [path.name for path in tmp_path.iterdir()] == ["idx"]

    @pytest.mark.parametrize("text", ["old text", "new text"])
    def test_overwrite_tolerates_undeletable_open_files(self, text, tmp_path, monkeypatch):
        """That is Windows' rule. scripts/platforms.py runs the real thing."""
        old = palmettopy.build_index(["old text"], tmp_path / "idx")
        shards = set(old.path.glob("*.shard"))

        def refusing(method):
            def refuse(*paths, **options):
                if paths[-1] in shards:
                    raise PermissionError(errno.EACCES, "Access denied")
                return method(*paths, **options)

            return refuse

        with monkeypatch.context() as windows, warnings.catch_warnings(record=True, action="always") as caught:
            for name in ("replace", "unlink"):
                windows.setattr(Path, name, refusing(getattr(Path, name)))
            new = palmettopy.build_index([text], old.path, overwrite=True)
        assert new.counts([text]).matrix.item() == 1
        assert any("is rebuilt, but" in str(each.message) for each in caught) == (text == "new text")
        old.close()
        new.close()
        last = palmettopy.build_index(["last text"], old.path, overwrite=True)
        assert set(last.path.iterdir()) == set(last.store.list_files())


@pytest.mark.slow
@pytest.mark.parametrize("change", [None, "text", "option", "damage"])
def test_resume_reuses_only_unchanged_shards(change, tmp_path):
    corpus = tmp_path / "corpus.txt"
    corpus.write_text("Alpha beta\n" * 1000)
    (tmp_path / "bad.txt").write_bytes(b"text\n" * 1000 + b"\xff\n")
    files = [corpus, tmp_path / "bad.txt"]
    options = {"shard_size": 2000, "jobs": 1}
    with pytest.raises(palmettopy.InputError, match=r"bad\.txt.*1,?001"):
        palmettopy.build_index(files, tmp_path / "idx", **options)
    (tmp_path / "bad.txt").write_bytes(b"text\n" * 1000 + b"x\n")
    if change == "text":
        corpus.write_text("Gamma beta\n" * 1000)
    for shard in tmp_path.glob("**/finished/*.shard") if change == "damage" else ():
        shard.write_bytes(b"\xff" + shard.read_bytes()[1:])
    index = palmettopy.build_index(files, tmp_path / "idx", keep_case=change == "option", **options)
    assert (index.reused_shards > 0) == (change is None)
    assert index.counts(["Gamma" if change == "text" else "Alpha"]).matrix.item() == 1000


@pytest.mark.parametrize(("size", "message"), [("100", "100 bytes.*Add a unit"), (100, "more than 2,000 files")])
def test_build_refuses_tiny_shard_size_early(size, message, tmp_path):
    with pytest.raises(palmettopy.InputError, match=message):
        palmettopy.build_index(CORPUS, tmp_path / "idx", shard_size=size)
    assert not list(tmp_path.iterdir())


class TestUnspacedText:
    @pytest.mark.parametrize("tokenizer", ["unicode", "palmetto", "whitespace"])
    @pytest.mark.parametrize(
        "corpus", [CHINESE, ["東京の大学でコーヒーを飲みます。"], ["แม่น้ำไหลลงสู่ทะเลสาบที่เชิงเขา"]], ids=["zh", "ja", "th"]
    )
    def test_build_refuses_it_with_hint(self, corpus, tokenizer, tmp_path):
        with pytest.raises(palmettopy.InputError, match=r"no spaces between its words.*--tokenizer icu"):
            palmettopy.build_index(corpus, tmp_path / "idx", tokenizer=tokenizer)
        assert not list(tmp_path.iterdir())

    def test_build_refuses_it_early(self, tmp_path, monkeypatch):
        monkeypatch.setattr("index_builder.indexer.builder._MAX_UNSPACED_BYTES", 10_000)
        with pytest.raises(palmettopy.InputError, match="--tokenizer icu"):
            palmettopy.build_index(itertools.repeat("这条河流进入湖泊"), tmp_path / "idx", shard_size=9000, jobs=1)

    @pytest.mark.parametrize(
        "corpus",
        [
            ["河流 进入 湖泊 以后 水 很 清 ， 中华人民共和国"],
            ["コミュニケーション の インターフェース"],
            [["这条河流进入湖泊"]],
            ["The proverb 千里之行始于足下 is about a long journey"],
        ],
    )
    def test_build_accepts_it_if_segmented_or_rare(self, corpus, tmp_path):
        assert palmettopy.build_index(corpus, tmp_path / "idx").documents == 1

    def test_tokenize_refuses_it_on_index_of_segmented_text(self, tmp_path):
        with pytest.raises(palmettopy.InputError, match="no spaces between its words"):
            palmettopy.build_index(["河流 湖泊"], tmp_path / "idx").tokenize(CHINESE)

    def test_icu_segments_it(self, tmp_path):
        index = palmettopy.build_index(CHINESE, tmp_path / "idx", tokenizer="icu")
        assert index.counts(["河流", "湖泊", "比赛"]).matrix.tolist() == [[2, 2, 0], [2, 2, 0], [0, 0, 1]]


def test_build_skips_index_inside_corpus_directory(tmp_path):
    (tmp_path / "a.txt").write_text("some text")
    for _ in range(2):
        assert palmettopy.build_index(tmp_path, tmp_path / "idx", format="files", overwrite=True).documents == 1


def test_build_refuses_empty_corpus_name(palmetto, tmp_path):
    (tmp_path / "a.txt").write_text("some text")
    assert "empty name" in palmetto("index", "", "-o", "idx", "--format", "lines").stderr


def test_temporary_index_is_deleted(tmp_path, monkeypatch):
    monkeypatch.setattr("tempfile.tempdir", str(tmp_path))
    assert palmettopy.score([["river", "lake"]], "npmi", texts=iter(["river lake", "game"]))["npmi"][0] > 0
    assert not list(tmp_path.iterdir())
