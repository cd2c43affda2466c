import asyncio
import contextlib
import json
import shutil
import signal
import socket
import subprocess
import sys
import threading
from urllib.parse import urlsplit

import psutil
import pytest

import palmettopy
from index_builder.errors import InputError
from palmettopy.compat.service_protocol import compute_reply, compute_score_replies
from palmettopy.palmetto import Palmetto
from palmettopy.server import batching
from palmettopy.server.listener import bind_socket
from palmettopy.server.queues import WorkQueue
from palmettopy.server.service import Service

from ..reference import CONFORMANCE, ROOT
from ..waiting import wait_until
from .servers import JAVA_SCORES, TOPIC, run_server, serve_index, start_server


@pytest.mark.slow
def test_serve_options_apply_to_java_index(http):
    options = ["--compat", "0.1.0", "--max-words", "10", "--allow-host", "Lab.example"]
    with serve_index(CONFORMANCE / "lucene" / "exact", *options) as url:
        old, new = (pytest.approx(float(JAVA_SCORES[0][column]), abs=1e-9) for column in ("c_v@0.1.0", "c_v"))
        assert Palmetto(url).get_coherence(TOPIC, "cv") == old
        assert Palmetto(url, compat="0.1.5").get_coherence(TOPIC, "cv") == new
        assert http.post(url + "api/score", json={"text": TOPIC}).json()["mean"]["c_v"] == old
        assert http.get(url + "cv", params={"words": TOPIC + " more"}).status_code == 400
        assert http.get(url + "health", headers={"Host": "lab.example:443"}).ok


@pytest.mark.slow
def test_server_defaults_to_umass_without_positions(http):
    with serve_index(CONFORMANCE / "lucene" / "no-positions") as url:
        means = http.post(url + "api/score", json={"text": TOPIC}).json()["mean"]
        assert means == {"umass": pytest.approx(float(JAVA_SCORES[0]["umass"]))}
        reviewed = http.post(url + "api/score", json={"text": TOPIC, "review": True}).json()
        assert reviewed["topics"][0]["review"]["verdict"] is None
        assert "neither c_r nor verdicts" in http.get(url + "api/guide").json()["caution"]
        assert "umass" in http.get(url + "cv?words=river+lake").text


@pytest.mark.slow
@pytest.mark.parametrize("stop_signal", [signal.SIGINT, signal.SIGTERM])
def test_shutdown_finishes_request_in_progress(conformance_index, stop_signal):
    server = start_server(conformance_index.path)
    body = f"words={TOPIC}".encode()
    with server, socket.create_connection(("127.0.0.1", urlsplit(server.url).port), 30) as connection:
        try:
            head = b"POST /cv HTTP/1.1\r\nHost: localhost\r\nExpect: 100-continue\r\nContent-Length: %d\r\n\r\n"
            connection.sendall(head % len(body))
            assert b"100 Continue" in connection.recv(100)
        finally:
            server.send_signal(stop_signal)
        with pytest.raises(subprocess.TimeoutExpired):
            server.wait(0.5)
        connection.sendall(body)
        assert float(connection.makefile().read().split()[-1]) == pytest.approx(float(JAVA_SCORES[0]["c_v"]))
        assert (server.wait(30), server.stderr.read()) == (0, "")


@pytest.mark.slow
def test_serve_fails_on_corrupt_index_or_port_in_use(palmetto, conformance_index, url, tmp_path):
    taken = palmetto("serve", conformance_index.path, "--port", urlsplit(url).port, timeout=60)
    assert taken.returncode == 1
    assert "Choose another --host or --port" in taken.stderr

    copy = shutil.copytree(conformance_index.path, tmp_path / "corrupt")
    largest = max((path for path in copy.rglob("*") if path.is_file()), key=lambda path: path.stat().st_size)
    data = bytearray(largest.read_bytes())
    data[len(data) // 2] ^= 0xFF
    largest.write_bytes(data)
    corrupt = palmetto("serve", copy, "--port", 0, timeout=60)
    assert corrupt.returncode == 1
    assert largest.name in corrupt.stderr


def test_bind_socket_is_exclusive_on_windows(monkeypatch):
    """Only Windows has the option, so a harmless option substitutes for it."""
    monkeypatch.setattr(socket, "SO_EXCLUSIVEADDRUSE", socket.SO_KEEPALIVE, raising=False)
    with bind_socket("127.0.0.1", 0) as listener:
        assert listener.getsockopt(socket.SOL_SOCKET, socket.SO_KEEPALIVE)
        assert not listener.getsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR)


@pytest.mark.slow
def test_routes_use_their_default_modes_until_index_changes(http, tmp_path):
    index = palmettopy.build_index(CONFORMANCE / "corpus.txt", tmp_path / "native.idx", jobs=1)
    words = "solar bake coach flood"
    default_score, java_score = (index.coherence(words, compat=compat) for compat in (None, "0.1.5"))
    assert default_score != java_score

    def request_all_routes():
        return [
            http.post(url + "api/score", json={"text": words}),
            http.get(url + "cv", params={"words": words}),
            http.get(url + "health"),
        ]

    with serve_index(index.path) as url:
        scored, palmetto_score, health = (response.json() for response in request_all_routes())
        assert (scored["mean"]["c_v"], palmetto_score, health["compat"]) == (default_score, java_score, "palmettopy")
        palmettopy.build_index(["river lake"], index.path, overwrite=True, jobs=1)
        assert all(
            response.status_code == 503 and "has changed since" in response.text for response in request_all_routes()
        )


def test_slow_jobs_do_not_block_smaller_requests(conformance_index):
    service = Service(conformance_index, None, 100)
    done = threading.Event()

    async def run_small_jobs_behind_slow_ones():
        queues = [service.select_queue(bytes(2_000_000)), service.suggestion_queue, service.group_queue] * 20
        queues += [service.analysis_queue, service.single_topic_queue] * 8
        slow = [asyncio.create_task(queue.run(done.wait)) for queue in queues]
        try:
            quick = [service.select_queue(bytes(size)).run(lambda: "quick") for size in (100, 10_000, 100_000)]
            return await asyncio.wait_for(asyncio.gather(*quick), 30)
        finally:
            done.set()
            await asyncio.gather(*slow)

    assert asyncio.run(run_small_jobs_behind_slow_ones()) == ["quick"] * 3


@pytest.fixture(scope="module")
def slow_index(tmp_path_factory):
    """Every word is so common here that a request at the limits would take many minutes."""
    text = " ".join(f"w{number}" for number in range(25)) + " "
    return palmettopy.build_index([text * 40] * 1000, tmp_path_factory.mktemp("slow") / "slow.idx", jobs=1)


def post_large_request(server):
    """Return the connection once the server has started computing."""
    body = json.dumps({"topics": [[f"w{number}" for number in range(25)]] * 10_000}).encode()
    connection = socket.create_connection(("127.0.0.1", urlsplit(server.url).port), 60)
    initial_cpu_seconds = get_cpu_seconds(server)
    head = (
        b"POST /api/score HTTP/1.1\r\nHost: localhost\r\nContent-Type: application/json\r\nContent-Length: %d\r\n\r\n"
    )
    connection.sendall(head % len(body) + body)
    wait_until(lambda: get_cpu_seconds(server) > initial_cpu_seconds + 0.4)
    return connection


def get_cpu_seconds(server):
    return sum(psutil.Process(server.pid).cpu_times()[:2])


def is_listening(server):
    return any(connection.status == psutil.CONN_LISTEN for connection in psutil.Process(server.pid).net_connections())


@pytest.mark.slow
def test_job_is_cancelled_on_disconnect_or_forced_shutdown(slow_index, http):
    with run_server(slow_index.path) as server:
        connections = [post_large_request(server) for _ in range(4)]
        assert http.post(server.url + "api/score", json={"topics": [["w0", "absent"]]}, timeout=30).ok
        for connection in connections:
            connection.close()
        wait_until(lambda: psutil.Process(server.pid).cpu_percent(interval=1) < 3)

        with post_large_request(server) as connection:
            # The first signal lets the request finish, and a second Ctrl+C does not.
            server.terminate()
            wait_until(lambda: not is_listening(server))
            server.send_signal(signal.SIGINT)
            assert b" 503 " in connection.recv(100)
        assert server.wait(20) == 0


@pytest.mark.slow
def test_df_memory_is_bounded_when_clients_do_not_read(tmp_path):
    """Each response is 40 MB, so buffering all of them would take 1.2 GB."""
    index = palmettopy.build_index(iter(["river"] * 100_000 + ["lake"]), tmp_path / "large.idx", jobs=1)
    words = ["river"] * 99 + ["lake"]
    with run_server(index.path) as server, contextlib.ExitStack() as stack:
        process = psutil.Process(server.pid)
        initial_bytes = process.memory_info().rss
        for _ in range(30):
            connection = stack.enter_context(socket.create_connection(("127.0.0.1", urlsplit(server.url).port), 60))
            connection.sendall(f"GET /service/df?words={'+'.join(words)} HTTP/1.1\r\nHost: localhost\r\n\r\n".encode())
            assert b" 200 " in connection.recv(100)
        wait_until(lambda: process.cpu_percent(interval=0.5) < 3)
        assert process.memory_info().rss - initial_bytes < 200e6
        response = Palmetto(server.url, timeout=60)._request_by_service(words, "df", "bytes")
        assert response == compute_reply(index, "df", words, None)


def test_batcher_returns_each_client_its_own_score(conformance_index, monkeypatch):
    topics = [row["words"].split()[:3] for row in JAVA_SCORES if row["words"].count(" ") > 1][:20]
    batch_sizes = []
    expected = [compute_reply(conformance_index, name, words, "0.1.5") for words in topics for name in ("c_v", "umass")]

    def record_batch_size(index, measure, release, batch):
        batch_sizes.append(len(batch))
        if ["a", "bad", "topic"] in batch:
            raise InputError("This topic is bad.")
        return compute_score_replies(index, measure, release, batch)

    async def request_scores():
        batcher = batching.ScoreBatcher(conformance_index, WorkQueue(2))
        # The first client disconnects, and the last sends an invalid topic. Neither may affect the rest of its batch.
        requests = [("c_v", ["gone", "by", "now"]), *((name, words) for words in topics for name in ("c_v", "umass"))]
        tasks = [
            asyncio.create_task(batcher.score_topic(*request, "0.1.5"))
            for request in [*requests, ("c_v", ["a", "bad", "topic"])]
        ]
        await asyncio.sleep(0)
        tasks[0].cancel()
        return await asyncio.gather(*tasks[1:], return_exceptions=True)

    monkeypatch.setattr(batching, "compute_score_replies", record_batch_size)
    *responses, error = asyncio.run(request_scores())
    assert (responses, str(error), max(batch_sizes)) == (expected, "This topic is bad.", 16)


@pytest.mark.slow
def test_benchmark_clients_get_correct_scores(conformance_index):
    script = ROOT / "scripts" / "benchmarks" / "service.py"
    command = [sys.executable, script, conformance_index.path, CONFORMANCE / "topics.txt", "0.5"]
    assert ": 0 errors, 0 wrong answers" in subprocess.check_output(command, text=True)
