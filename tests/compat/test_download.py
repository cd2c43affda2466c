"""`palmetto download`, against a local file server."""

import io
import json
import shutil
import stat
import sys
import types
import zipfile

import filelock
import pytest

import palmettopy
from index_builder.utils.download import RETRY_DELAYS, DownloadError
from palmettopy.compat.official_index import download_index
from palmettopy.io import default_index as locations

from ..file_server import run_file_server
from .samples import INDEX

NAME = "/Wikipedia_bd.zip"
PERSISTENT_FAILURE = [0] * (len(RETRY_DELAYS) + 1)
FILES = {f"wikipedia_bd/{path.name}": path.read_bytes() for path in INDEX.iterdir()}
FILES["wikipedia_bd.histogram"] = INDEX.with_name("exact.histogram").read_bytes()


def build_zip(files, compression=zipfile.ZIP_STORED):
    content = io.BytesIO()
    with zipfile.ZipFile(content, "w", compression) as archive:
        for name, data in files.items():
            archive.writestr(name, data)
    return content.getvalue()


@pytest.fixture
def server(monkeypatch):
    with run_file_server(monkeypatch) as server:
        server.files[NAME] = build_zip(FILES)
        server.url = server.url + NAME
        yield server


@pytest.fixture(autouse=True)
def data_directory(tmp_path, monkeypatch):
    monkeypatch.setattr(locations, "get_data_directory", lambda: tmp_path / "data")
    return tmp_path / "data"


@pytest.fixture
def run_download(server, data_directory):
    return lambda: download_index(server.url, data_directory, lambda _: None)


def assert_installed(data_directory):
    index = palmettopy.open_index("default")
    assert index.path.is_relative_to(data_directory)
    assert index.coherence("river lake water stream valley", "c_v") == pytest.approx(0.97705, abs=5e-6)
    assert {path.suffix for path in data_directory.iterdir()} <= {"", ".lock"}


@pytest.mark.slow
@pytest.mark.skipif(sys.platform != "linux", reason="moves the data directory as Linux does")
def test_download_sets_default_index_and_variable_overrides_it(palmetto, server, tmp_path):
    home = {"XDG_DATA_HOME": str(tmp_path / "home")}
    for _ in range(2):
        run = palmetto("download", "--url", server.url, env=home)
        assert run.returncode == 0, run.stderr
        assert "1,197 documents" in run.stdout
    assert server.starts == [0]
    info_result = palmetto("info", "default", "--format", "json", env=home)
    assert json.loads(info_result.stdout)["path"].startswith(str(tmp_path / "home" / "palmettopy"))
    info_result = palmetto("info", "default", "--format", "json", env={**home, "PALMETTO_INDEX": str(INDEX)})
    assert json.loads(info_result.stdout)["path"] == str(INDEX)


def test_download_finds_nested_index_in_compressed_zip(run_download, server, data_directory):
    server.files[NAME] = build_zip({f"a/b/{name}": content for name, content in FILES.items()}, zipfile.ZIP_DEFLATED)
    run_download()
    assert_installed(data_directory)


def test_download_resumes_broken_connection_without_delay(run_download, server, data_directory):
    server.failures = [1 << 16, 1 << 17]
    run_download()
    assert (server.starts, server.retry_delays) == ([0, (1 << 16) - 1, (3 << 16) - 2], [])
    assert_installed(data_directory)


def test_download_retries_busy_server(run_download, server, data_directory):
    server.failures = [(503, {}), "drop", (429, {"Retry-After": "30"})]
    with pytest.warns(palmettopy.PalmettoWarning, match="Trying again in"):
        run_download()
    assert server.retry_delays == [1, 2, 30]
    assert_installed(data_directory)


@pytest.fixture
def _interrupted(run_download, server):
    server.failures = [1 << 17, *PERSISTENT_FAILURE]
    with pytest.raises(DownloadError, match="The same command resumes"):
        run_download()
    assert locations.get_default_index() is None
    server.starts.clear()


@pytest.mark.usefixtures("_interrupted")
@pytest.mark.parametrize("event", ["nothing", "new file", "no ranges", "was whole", "was too long"])
def test_download_resumes_only_valid_partial_file(run_download, server, data_directory, event):
    [part] = data_directory.glob("*.part")
    size = len(server.files[NAME])
    if event == "new file":
        server.files[NAME] = build_zip(dict(reversed(FILES.items())))
    elif event.startswith("was"):
        part.write_bytes(server.files[NAME] + b"!" * (event == "was too long"))
    server.has_ranges = event != "no ranges"
    run_download()
    kept = (1 << 17) - 1
    starts = {"nothing": [kept], "new file": [kept, 0], "was whole": [size - 1], "was too long": [size, 0]}
    assert server.starts == starts.get(event, [0])
    assert_installed(data_directory)


def test_download_reports_error_status(server, data_directory):
    with pytest.raises(DownloadError, match="404"):
        download_index(server.url.replace("Wikipedia_bd", "absent"), data_directory, print)


def test_download_rejects_concurrent_run(run_download, server, data_directory):
    server.failures = PERSISTENT_FAILURE.copy()
    with pytest.raises(DownloadError, match="Cannot download"):
        run_download()
    lock = data_directory / next(data_directory.glob("*.part")).name.replace(".zip.part", ".lock")
    with filelock.FileLock(lock), pytest.raises(FileExistsError, match="Another process"):
        run_download()


@pytest.mark.parametrize(("free", "step"), [(1000, "Downloading"), (1_000_000, "Unpacking")])
def test_download_checks_disk_space_before_each_step(run_download, server, data_directory, monkeypatch, free, step):
    server.files[NAME] = build_zip({"zeros": bytes(2_000_000)}, zipfile.ZIP_DEFLATED)
    monkeypatch.setattr(shutil, "disk_usage", lambda _: types.SimpleNamespace(free=free))
    with pytest.raises(DownloadError, match=f"{step} .* needs .* free"):
        run_download()
    assert (
        sum(path.stat().st_size for path in data_directory.rglob("*"))
        <= len(server.files[NAME]) * (step == "Unpacking") + 40
    )


LINK = zipfile.ZipInfo("link")
LINK.external_attr = stat.S_IFLNK << 16


@pytest.mark.parametrize("name", ["../escaped", "a/../../escaped", "..\\escaped", "{tmp}/escaped", "C:escaped", LINK])
def test_download_extracts_only_inside_directory(run_download, server, data_directory, tmp_path, name):
    server.files[NAME] = build_zip({**FILES, name.format(tmp=tmp_path) if isinstance(name, str) else name: b".."})
    unpacked = run_download().parent
    outside = {path for path in tmp_path.rglob("*") if path.is_symlink() or not path.is_relative_to(unpacked)}
    assert outside == {data_directory, data_directory / "default-index", unpacked.with_suffix(".lock")}


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (build_zip({**FILES, "wikipedia_bd/_a_Lucene41_0.pos": b"cut"}), "pos is corrupt"),
        (build_zip({"readme": b""}), "contains 0 indexes"),
        (build_zip(FILES).replace(b"Lucene41PostingsWriterPos", b"Lucene41PostingsWriterPot"), "CRC"),
        (b"<html>Moved</html>", "not a zip file"),
    ],
    ids=["corrupt index", "no index", "corrupt zip", "no zip"],
)
def test_download_failed_verification_keeps_archive_and_default(run_download, server, data_directory, content, cause):
    locations.set_default_index(INDEX)
    server.files[NAME] = content
    for _ in range(2):
        with pytest.raises(DownloadError, match=cause):
            run_download()
    assert server.starts == [0]
    assert [path.read_bytes() for path in data_directory.glob("*.zip")] == [content]
    assert locations.get_default_index() == str(INDEX)


@pytest.mark.parametrize("store", ["native", "whoosh"])
def test_download_accepts_native_and_whoosh_indexes(run_download, server, tmp_path, store):
    path = palmettopy.build_index(["river lake"], tmp_path / "built", store=store, jobs=1).path
    files = [file for file in path.rglob("*") if file.is_file()]
    server.files[NAME] = build_zip({str(file.relative_to(tmp_path)): file.read_bytes() for file in files})
    assert palmettopy.open_index(run_download()).documents == 1


def test_open_index_rejects_ambiguous_default_directory(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    directory = palmettopy.build_index(["river lake"], "default").path
    with pytest.raises(FileNotFoundError, match=r"no default index.*write \./default"):
        palmettopy.open_index("default")
    locations.set_default_index(INDEX)
    with pytest.raises(palmettopy.InputError, match=f"default index, {INDEX}, or the directory {directory}"):
        palmettopy.open_index("default")
    assert (palmettopy.open_index().path, palmettopy.open_index("./default").path) == (INDEX, directory)
    locations.set_default_index(directory)
    assert palmettopy.open_index("default").path == directory
