import os
import subprocess
import sys
from importlib.util import find_spec

import filelock
import pytest

import palmettopy

from .reference import CONFORMANCE, SHARED


def pytest_runtest_setup(item):
    if item.get_closest_marker("gensim") and not find_spec("gensim"):
        pytest.skip("needs gensim, which has no build for this Python: see docs/platforms.md")


@pytest.fixture(autouse=True)
def _no_user_settings(monkeypatch):
    for variable in ("PALMETTO_COMPAT", "PALMETTO_INDEX"):
        monkeypatch.delenv(variable, raising=False)


@pytest.fixture(scope="session")
def conformance_index(tmp_path_factory):
    """The native index of the conformance corpus, in several shards."""
    path = tmp_path_factory.mktemp("conformance") / "corpus.idx"
    return palmettopy.build_index(CONFORMANCE / "corpus.txt", path, tokenizer="palmetto", shard_size=250_000, jobs=1)


@pytest.fixture(scope="session")
def wikipedia_index(tmp_path_factory, worker_id):
    """The native index of the outside Wikipedia corpus, built once for all of pytest-xdist's workers."""
    directory = tmp_path_factory.getbasetemp()
    path = (directory if worker_id == "master" else directory.parent) / "wikipedia.idx"
    with filelock.FileLock(path.with_suffix(".lock")):
        if not path.exists():
            palmettopy.build_index(SHARED / "wikipedia" / "corpus.txt.xz", path, tokenizer="palmetto")
    return palmettopy.open_index(path)


@pytest.fixture
def palmetto(tmp_path):
    """Runs the real command in the test's directory."""

    def run(*arguments, env=None, **options):
        command = [sys.executable, "-m", "palmettopy", *map(str, arguments)]
        environment = {**os.environ, **(env or {})}
        result = subprocess.run(
            command, capture_output=True, encoding="utf-8", cwd=tmp_path, env=environment, **options
        )
        assert "Traceback" not in result.stderr, result.stderr
        return result

    return run


@pytest.fixture
def write_file(tmp_path):
    """Return a function that writes a string, or a pandas object as CSV, to a temporary file and returns its path."""

    def write(content, name="a.csv", **options):
        text = content if isinstance(content, str) else content.to_csv(**{"index": False, **options})
        (tmp_path / name).write_text(text, "utf-8")
        return tmp_path / name

    return write
