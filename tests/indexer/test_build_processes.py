"""A build's processes under signals and limits, and on a Dask cluster."""

import contextlib
import errno
import json
import os
import random
import resource
import signal
import subprocess
import sys
import time

import psutil
import pytest

import palmettopy

from ..reference import CONFORMANCE
from ..waiting import wait_until

pytestmark = pytest.mark.slow
CORPUS = CONFORMANCE / "corpus.txt"
INDEX = [sys.executable, "-m", "palmettopy", "index"]


def list_finished_shards(directory):
    return list(directory.glob("**/finished/*.json"))


def compute_fingerprint(index):
    return index.documents, index.terms, index.score(CONFORMANCE / "topics.txt").to_dict()["topics"]


@pytest.fixture(scope="module")
def long_corpus(tmp_path_factory):
    """With small shards, long enough to be interrupted. Gives the file and what its index must hold."""
    path = tmp_path_factory.mktemp("long") / "long.txt"
    path.write_bytes(CORPUS.read_bytes() * 30)
    return path, compute_fingerprint(palmettopy.build_index(path, path.with_name("idx"), jobs=1))


@pytest.mark.parametrize("how", [signal.SIGINT, signal.SIGKILL], ids=["ctrl-c", "kill-9"])
@pytest.mark.parametrize("replacing", [False, True], ids=["new", "replacing"])
def test_build_resumes_after_interruption(how, replacing, long_corpus, tmp_path):
    corpus, expected = long_corpus
    path = tmp_path / "idx"
    if replacing:
        palmettopy.build_index(["old text"], path)
    command = [*INDEX, corpus, "-o", path, "--overwrite", "--shard-size", "100kB", "--jobs", "2", "--no-merge"]
    build = subprocess.Popen(
        command, stderr=subprocess.PIPE, text=True, preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL)
    )
    wait_until(lambda: len(list_finished_shards(tmp_path)) >= 3)
    workers = psutil.Process(build.pid).children(recursive=True)
    build.send_signal(how)
    assert "Traceback" not in build.communicate()[1]
    assert build.returncode != 0
    wait_until(lambda: not any(is_alive(worker) for worker in workers))
    assert palmettopy.open_index(path).documents == 1 if replacing else not path.exists()

    kept = {shard.with_suffix(".shard").stat().st_ino for shard in list_finished_shards(tmp_path)}
    resumed = subprocess.run(command, capture_output=True, text=True, check=True)
    assert f"reusing {len(kept)} finished shards" in resumed.stderr
    assert kept <= {shard.stat().st_ino for shard in path.iterdir()}
    assert compute_fingerprint(palmettopy.open_index(path)) == expected


def is_alive(process):
    with contextlib.suppress(psutil.NoSuchProcess):
        return process.status() != psutil.STATUS_ZOMBIE
    return False


def test_build_keeps_old_index_after_failed_write(conformance_index, palmetto, tmp_path):
    """A limit on file size fails a write just as a full disk does."""
    palmettopy.build_index(["old text"], tmp_path / "idx")
    result = palmetto(
        *("index", CORPUS, "-o", "idx", "--overwrite"),
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (80_000, 80_000)),
    )
    assert result.returncode == 1
    assert "Cannot build idx: File too large. Any old index is intact" in result.stderr
    assert palmettopy.open_index(tmp_path / "idx").documents == 1


@pytest.mark.parametrize(("limit", "value"), [(resource.RLIMIT_NOFILE, 16), (resource.RLIMIT_AS, 600_000_000)])
def test_build_uses_fewer_workers_under_resource_limits(limit, value, conformance_index, palmetto):
    arguments = "index", CORPUS, "-o", "idx", "--jobs", "8", "--shard-size", "100kB"
    assert "Built idx" in palmetto(*arguments, preexec_fn=lambda: resource.setrlimit(limit, (value, value))).stderr


def test_build_error_names_resource_limit(tmp_path):
    def texts():
        yield from ["some text"] * 2000
        raise OSError(errno.EMFILE, os.strerror(errno.EMFILE))

    with pytest.raises(OSError, match=r"Cannot build .* only \d+ files open.*ulimit -n.*same command"):
        palmettopy.build_index(texts(), tmp_path / "idx")


def measure_peak_memory(*arguments):
    build = psutil.Popen([*INDEX, *arguments])
    peak = 0
    while build.poll() is None:
        with contextlib.suppress(psutil.Error):
            peak = max(peak, sum(each.memory_info().rss for each in [build, *build.children(recursive=True)]))
        time.sleep(0.01)
    assert build.returncode == 0
    return peak


@pytest.mark.parametrize(
    ("name", "options"), [("c.txt", []), ("c.parquet", []), ("c.txt", ["--lemmatize", "de"])], ids=str
)
def test_memory_limit_covers_every_process_and_library(name, options, conformance_index, tmp_path):
    import pandas

    (tmp_path / "c.txt").write_bytes(CORPUS.read_bytes())
    pandas.DataFrame({"text": CORPUS.read_text("utf-8").splitlines()}).to_parquet(tmp_path / "c.parquet")
    options = [*options, "--jobs", "8", "--shard-size", "20kB", "--memory", "720MB"]
    assert measure_peak_memory(tmp_path / name, "-o", tmp_path / "idx", *options) < 720_000_000


def test_memory_limit_holds_for_one_long_line(conformance_index, tmp_path):
    rng = random.Random(0)
    with (tmp_path / "line.txt").open("w") as file:
        for _ in range(60):
            file.write(rng.randbytes(500_000).hex(" ", 5) + " needle ")
    assert (
        50_000_000
        < measure_peak_memory(tmp_path / "line.txt", "-o", tmp_path / "idx", "--memory", "250MB")
        < 250_000_000
    )
    index = palmettopy.open_index(tmp_path / "idx")
    assert (index.documents, index.terms) == (1, 6_000_060)
    assert index.counts(["needle"], "context", 1).matrix.item() == 60


@pytest.fixture
def cluster(tmp_path):
    """A Dask scheduler and two workers. Gives its address, and the processes, which are all killed in the end."""
    scheduler_file = tmp_path / "scheduler.json"
    log = tmp_path / "cluster.log"
    dask = [sys.executable, "-m", "dask"]
    options = ["--scheduler-file", scheduler_file, "--host", "127.0.0.1"]
    options += ["--no-dashboard", "--dashboard-address", "127.0.0.1:0"]
    worker = [*dask, "worker", "--nthreads", "1", "--no-nanny", "--local-directory", tmp_path, *options]
    with log.open("w") as file:
        commands = [[*dask, "scheduler", "--port", "0", *options], worker, worker]
        processes = [subprocess.Popen(command, stderr=file, cwd=os.sep) for command in commands]
    try:
        wait_until(lambda: log.read_text().count("Registered to") == 2)
        yield json.loads(scheduler_file.read_text())["address"], processes
    finally:
        for process in processes:
            process.kill()
            process.wait()


@pytest.mark.parametrize("victim", [1, 0], ids=["worker", "scheduler"])
def test_dask_build_survives_killed_process(victim, cluster, long_corpus, tmp_path):
    (corpus, expected) = long_corpus
    (address, processes) = cluster
    command = [*INDEX, corpus, "-o", "idx", "--shard-size", "200kB", "--scheduler", address]
    processes.append(build := subprocess.Popen(command, cwd=tmp_path, stderr=subprocess.PIPE, text=True))
    wait_until(lambda: len(list_finished_shards(tmp_path)) >= 5)
    processes[victim].kill()
    assert build.poll() is None
    message = build.communicate(timeout=180)[1]
    if victim == 0:
        assert "Error: The connection to the Dask scheduler was lost" in message
        assert "Traceback" not in message
        message = subprocess.run(command[:-2], cwd=tmp_path, capture_output=True, text=True).stderr
        assert "reusing" in message
    assert "Built idx" in message
    assert compute_fingerprint(palmettopy.open_index(tmp_path / "idx")) == expected


def test_dask_build_fails_if_scheduler_dies_during_fetch(cluster, long_corpus, tmp_path):
    address, processes = cluster
    command = [*INDEX, long_corpus[0], "-o", "idx", "--shard-size", "100kB", "--jobs", "1", "--scheduler", address]
    processes.append(build := subprocess.Popen(command, cwd=tmp_path, stderr=subprocess.PIPE, text=True))
    scheduler, *workers, _ = processes
    wait_until(lambda: list_finished_shards(tmp_path))

    def run_until_idle(resumed, paused):
        """Return whether a shard was finished in the meantime."""
        for process in paused:
            process.send_signal(signal.SIGSTOP)
        before = list_finished_shards(tmp_path)
        for process in resumed:
            process.send_signal(signal.SIGCONT)
        wait_until(lambda: all(psutil.Process(process.pid).cpu_percent(interval=0.2) < 20 for process in resumed))
        return list_finished_shards(tmp_path) != before

    # A worker finishes a task while the build is paused. The build then asks for the result, and gets no answer.
    is_finished = False
    while not is_finished:
        assert build.poll() is None
        is_finished = run_until_idle(workers, [build])
        run_until_idle([build], workers)
    scheduler.kill()
    message = build.communicate(timeout=120)[1]
    assert "Error: The connection to the Dask scheduler was lost" in message
    assert "Traceback" not in message
