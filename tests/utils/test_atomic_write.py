"""Atomic writes remove the temporary files of killed writers, and no others."""

import os
import subprocess
import sys

import pytest

from index_builder.jit import cache
from index_builder.utils.atomic_write import write_atomically

WRITER = """
import sys
from index_builder.utils.atomic_write import write_atomically
with write_atomically(sys.argv[1]) as (path,):
    path.write_text("child")
    print(path, flush=True)
    sys.stdin.read()
"""
INDEX_BUILDER = """
import sys
from palmettopy.api.building import build_temporary_index
with build_temporary_index(["the river"], "texts", jobs=1):
    print("built", flush=True)
    sys.stdin.read()
"""


def write_text(target, text):
    with write_atomically(target) as (path,):
        path.write_text(text)


@pytest.fixture(params=["matrix.npy", "a[1]*.csv" if os.name == "posix" else "a[1].csv", "水" * 80])
def target(tmp_path, request):
    return tmp_path / request.param


@pytest.fixture
def writer(target):
    """A process that has written its temporary file, and commits it when its standard input closes."""
    command = [sys.executable, "-X", "utf8", "-c", WRITER, target]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as process:
        assert os.path.isfile(process.stdout.readline().decode().strip())
        yield process


def test_next_write_removes_files_of_killed_writer(writer, target):
    writer.kill()
    writer.wait()
    write_text(target, "parent")
    assert list(target.parent.iterdir()) == [target]


def test_running_writer_is_not_disturbed(writer, target):
    write_text(target, "parent")
    writer.communicate()
    assert writer.returncode == 0
    assert target.read_text() == "child"
    assert list(target.parent.iterdir()) == [target]


def test_writer_in_same_process_is_not_disturbed(target):
    with write_atomically(target) as (path,):
        path.write_text("outer")
        write_text(target, "inner")
    assert target.read_text() == "outer"


def test_missing_directory_is_reported_with_target_name(tmp_path):
    target = tmp_path / "absent" / "a.txt"
    with pytest.raises(FileNotFoundError) as raised:
        write_text(target, "text")
    assert raised.value.filename == str(target)
    assert not target.parent.exists()


@pytest.mark.slow
def test_score_removes_temporary_index_of_killed_run(tmp_path, palmetto):
    temporary_directory = tmp_path / "tmp"
    temporary_directory.mkdir()
    environment = {"TMPDIR": str(temporary_directory)}
    command = [sys.executable, "-c", INDEX_BUILDER]
    options = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "env": os.environ | environment}
    with subprocess.Popen(command, **options) as process:
        assert process.stdout.readline()
        process.kill()
    assert list(temporary_directory.glob("*/index/manifest.json"))
    (tmp_path / "corpus.txt").write_text("the river feeds the lake\nthe team won\n")
    (tmp_path / "topics.txt").write_text("river lake\n")
    assert palmetto("score", "corpus.txt", "topics.txt", "-m", "npmi", env=environment).returncode == 0
    assert not list(temporary_directory.iterdir())


def test_kernel_cache_removes_files_of_killed_writer(tmp_path, monkeypatch):
    monkeypatch.setattr(cache, "iterate_cache_directories", lambda: [tmp_path])
    (tmp_path / "key.0123456789abcdef").write_bytes(b"partial")
    cache.write_object_code("key", b"code")
    assert os.listdir(tmp_path) == ["key"]
    assert cache.read_object_code("key") == b"code"


def test_failed_write_changes_no_target(tmp_path):
    first = tmp_path / "first.txt"
    second = tmp_path / "second.txt"
    first.write_text("old")

    def write_until_disk_full():
        with write_atomically(first, second) as temporary_paths:
            temporary_paths[0].write_text("new")
            raise OSError(28, "No space left on device", str(temporary_paths[1]))

    with pytest.raises(OSError, match=r"second\.txt") as raised:
        write_until_disk_full()
    assert (raised.value.filename, os.listdir(tmp_path), first.read_text()) == (str(second), ["first.txt"], "old")


@pytest.mark.skipif(os.name != "posix", reason="needs POSIX permissions and named pipes")
def test_write_keeps_permissions_and_rejects_special_files(tmp_path):
    def write_targets(*targets):
        with write_atomically(*targets) as temporary_paths:
            for temporary_path in temporary_paths:
                temporary_path.write_text("new")

    private = tmp_path / "private.txt"
    private.write_text("old")
    private.chmod(0o600)
    os.mkfifo(tmp_path / "pipe")
    (tmp_path / "directory").mkdir()
    for other in ("pipe", "directory"):
        with pytest.raises(FileExistsError, match=f"{other} is not an ordinary file"):
            write_targets(private, tmp_path / other)
    assert (private.read_text(), (tmp_path / "pipe").is_fifo()) == ("old", True)
    write_targets(private)
    assert (private.read_text(), private.stat().st_mode & 0o777) == ("new", 0o600)
