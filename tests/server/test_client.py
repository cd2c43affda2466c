import json
import multiprocessing
import pickle
import socket
import struct
import subprocess
import sys
import threading
import warnings
from concurrent.futures import ThreadPoolExecutor

import pytest

from palmettopy import InputError, PalmettoError, PalmettoWarning, build_index, open_index
from palmettopy.exceptions import CoherenceTypeNotAvailable, EndpointDown, WrongContentType
from palmettopy.fastcoherence import calculate_coherence_fast
from palmettopy.io import default_index as locations
from palmettopy.palmetto import Palmetto

from ..reference import CONFORMANCE
from .servers import JAVA_SCORES, MEASURES_BY_ROUTE, TOPIC, run_stub_server

WORDS = TOPIC.split()


@pytest.fixture(params=["local", "remote"])
def location(request, conformance_index):
    return conformance_index.path if request.param == "local" else request.getfixturevalue("url") + "service/"


def catch_endpoint_down(client, method="get_coherence", words=WORDS):
    with pytest.raises(EndpointDown) as caught:
        getattr(client, method)(words)
    return caught.value


def test_client_warns_when_its_mode_differs_from_the_index_default(conformance_index, tmp_path):
    index = build_index(["river lake", "river lake", "game team"], tmp_path / "small.idx")
    with pytest.warns(PalmettoWarning, match="as Java Palmetto 0.1.5.*other numbers"):
        client = Palmetto(index.path)
    assert client.get_coherence("river lake", "npmi") != index.coherence("river lake", "npmi")
    with warnings.catch_warnings(action="error"):
        Palmetto(index.path, compat="0.1.5")
        Palmetto(conformance_index.path)


@pytest.mark.slow
def test_open_index_rejects_server_url_and_names_json_route(url):
    with pytest.raises(PalmettoError, match=r"/api/score.*Java Palmetto's numbers"):
        open_index(url)


@pytest.mark.slow
def test_client_scores_match_java(location):
    client = Palmetto(location)
    assert client.all_coherence_types == list(MEASURES_BY_ROUTE)
    for row in JAVA_SCORES:
        for route, column in MEASURES_BY_ROUTE.items():
            assert client.get_coherence(row["words"].split(" "), route) == pytest.approx(float(row[column]), abs=1e-9)
    assert client.get_coherence(WORDS) == client.get_coherence(WORDS, "cp")


def test_document_ids_and_fast_score_match_java_counts(location):
    client = Palmetto(location)
    for java in map(json.loads, (CONFORMANCE / "counts.jsonl").read_text().splitlines()):
        if java["model"] != "document":
            continue
        words = JAVA_SCORES[java["topic"]]["words"].split(" ")
        counts = java["counts"]
        documents_by_word = client.get_df_for_words(words)
        assert [word for word, _ in documents_by_word] == words
        assert [[len(first & second) for _, second in documents_by_word] for _, first in documents_by_word] == counts
        pairs = [(i, j) for j in range(len(words)) for i in range(j + 1) if counts[i][j]]
        expected = sum(counts[i][j] * java["total"] / (counts[i][i] * counts[j][j]) for i, j in pairs)
        assert client.get_coherence_fast(words) == pytest.approx(expected, rel=1e-12)


@pytest.mark.parametrize("words", [WORDS, ["river", "unheard", "River", "lake", "river"], ["unheard"]])
def test_fast_score_from_counts_matches_fast_score_from_sets(location, words):
    client = Palmetto(location)
    assert client.get_coherence_fast(words) == calculate_coherence_fast(words, client.get_df_for_words(words), 1197)


@pytest.mark.parametrize("words", [WORDS, ["river lake", "Water"], ["river"], ["c++", "a&b", "#x", "río", "lake"]])
def test_local_and_remote_clients_agree_exactly(url, conformance_index, words):
    def call_all_methods(client):
        return [
            repr([client.get_coherence(words, route) for route in MEASURES_BY_ROUTE]),
            client.get_df_for_words(words),
            client.get_coherence_fast(words),
            client._request_by_service(words, "cv2"),
            client._request_by_service(words, "df", "bytes"),
        ]

    assert call_all_methods(Palmetto(url)) == call_all_methods(Palmetto(conformance_index.path))


def test_client_splits_words_at_spaces(location):
    client = Palmetto(location)
    assert client.get_coherence(["river lake", "water"]) == client.get_coherence(["river", "lake", "water"])


def test_client_errors_survive_pickling(location):
    client = Palmetto(location)
    with pytest.raises(CoherenceTypeNotAvailable) as unknown:
        client.get_coherence(WORDS, "asdf")
    with pytest.raises(WrongContentType) as wrong:
        client._request_by_service(WORDS, "cv", "xml")
    empty = catch_endpoint_down(client, words=[])
    # A process pool sends errors back pickled.
    unknown, wrong, empty = pickle.loads(pickle.dumps([unknown.value, wrong.value, empty]))
    assert (unknown.coherence, wrong.content_type, empty.kind, empty.status) == ("asdf", "xml", "status", 400)
    assert "no words" in str(empty)
    assert empty.endpoint.startswith(str(location))


def test_client_reads_release_from_environment(location, monkeypatch):
    monkeypatch.setenv("PALMETTO_COMPAT", "0.1.0")
    assert Palmetto(location).get_coherence(WORDS, "cv") == pytest.approx(float(JAVA_SCORES[0]["c_v@0.1.0"]))
    assert Palmetto(location, compat="0.1.5").get_coherence(WORDS, "cv") == pytest.approx(float(JAVA_SCORES[0]["c_v"]))
    with pytest.raises(InputError, match="Unknown Palmetto release"):
        Palmetto(location, compat="9")


def test_client_uses_default_index(location, monkeypatch, tmp_path):
    monkeypatch.setattr(locations, "get_data_directory", lambda: tmp_path)
    with pytest.raises(EndpointDown, match="palmetto download"):
        Palmetto()
    with pytest.raises(EndpointDown, match="no such index"):
        Palmetto(tmp_path / "missing")
    monkeypatch.setenv("PALMETTO_INDEX", str(location))
    client = Palmetto(timeout=9)
    assert (client.palmetto_uri, client.timeout) == (str(location), 9)
    assert client.get_coherence(WORDS) == pytest.approx(float(JAVA_SCORES[0]["c_p"]))


@pytest.mark.parametrize("source", ["PALMETTO_INDEX", "palmetto download"])
def test_missing_default_index_error_names_its_source(source, monkeypatch, tmp_path):
    monkeypatch.setattr(locations, "get_data_directory", lambda: tmp_path)
    locations.set_default_index(tmp_path / "gone")
    monkeypatch.setenv("PALMETTO_INDEX", "gone" if source == "PALMETTO_INDEX" else "")
    with pytest.raises(EndpointDown, match=f"^`?{source}`? made .*gone the default index"):
        Palmetto()


@pytest.mark.parametrize("suffix", ["service/cv?words=", "cv?words=a#", "#"])
def test_client_rejects_url_with_query_or_fragment(url, suffix):
    with pytest.raises(InputError, match="without a measure or words"):
        Palmetto(url + suffix)


@pytest.mark.parametrize("words", [[("river", 0.3), ("lake", 0.2)], [WORDS, WORDS], [1993, "april"], None])
def test_client_rejects_non_string_words(location, words):
    with pytest.raises(InputError, match="list of strings"):
        Palmetto(location).get_coherence(words)


def test_assigning_the_uri_changes_the_endpoint(url, tmp_path):
    client = Palmetto(url)
    client.palmetto_uri = build_index(["a b", "b"], tmp_path / "tiny", jobs=1).path
    assert client.get_df_for_words(["b", "river"]) == [("b", {0, 1}), ("river", set())]


@pytest.mark.slow
def test_client_is_shareable_between_threads_and_processes(location):
    client = Palmetto(location, timeout=60)
    topics = [row["words"] for row in JAVA_SCORES] * 3
    expected = list(map(client.get_coherence, topics))
    with ThreadPoolExecutor(8) as threads:
        assert list(threads.map(client.get_coherence, topics)) == expected
    with multiprocessing.get_context("fork").Pool(3) as processes:
        assert processes.map(client.get_coherence, topics, 1) == expected


def test_remote_client_imports_no_numerical_library(url):
    script = (
        f"import sys; from palmettopy.palmetto import Palmetto; Palmetto({url!r}).get_coherence_fast(['river']);"
        "print({'numpy', 'numba', 'llvmlite', 'fastapi'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", script], text=True) == "set()\n"


def test_fast_score_accepts_document_sets():
    sets = [("a", {1, 2}), ("b", {2}), ("unknown", set())]
    assert calculate_coherence_fast(["a", "b", "unknown"], sets, 10) == 2 * 10 / 4 + 10 / 2 + 10
    assert calculate_coherence_fast(["b"], sets[1:2]) == 4_264_684
    with pytest.raises(InputError, match="2 words but 3 sets"):
        calculate_coherence_fast(["a", "b"], sets)


def test_client_escapes_words_and_reuses_connection():
    with run_stub_server(lambda path: (200, {}, b"1.0E-4")) as java:
        assert [Palmetto(java.url + "service").get_coherence(["c++", "a&b #é"]) for _ in range(3)] == [1e-4] * 3
    assert java.requests == [(java.requests[0][0], "/service/cp?words=c%2B%2B+a%26b+%23%C3%A9")] * 3


def test_client_handles_java_server_without_our_headers():
    with run_stub_server(lambda path: (200, {}, struct.pack(">3i", 2, 5, 7) if "df" in path else b"0.5")) as java:
        with pytest.warns(PalmettoWarning, match="corpus_size"):
            assert Palmetto(java.url).get_coherence_fast(["a"]) == 4_264_684 / 2
        assert Palmetto(java.url, corpus_size=10).get_coherence_fast(["a"]) == 5
        old = Palmetto(java.url, compat="0.1.0")
        assert old.get_coherence(WORDS, "npmi") == 0.5
        for route in ("cv", "ca"):
            with pytest.raises(InputError, match="does not confirm"):
                old.get_coherence(WORDS, route)


def test_endpoint_down_distinguishes_failure_kinds():
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        refused = catch_endpoint_down(Palmetto(f"http://me:secret@127.0.0.1:{closed.getsockname()[1]}/"))
    assert refused.kind == "refused"
    assert "secret" not in str(refused)

    done = threading.Event()
    with run_stub_server(lambda path: done.wait(30) and None) as slow:
        assert catch_endpoint_down(Palmetto(slow.url, timeout=0.05)).kind == "timeout"
        done.set()
    with run_stub_server(lambda path: (503, {}, b"Come back later")) as busy:
        error = catch_endpoint_down(Palmetto(busy.url))
    assert (error.kind, error.status) == ("status", 503)
    assert "Come back later" in str(error)


@pytest.mark.parametrize("body", [b"<html>Log in</html>", b"", struct.pack(">2i", 2, 1), struct.pack(">3i", 1, 1, 1)])
@pytest.mark.parametrize("method", ["get_coherence", "get_df_for_words"])
def test_client_rejects_malformed_response(body, method):
    with run_stub_server(lambda path: (200, {}, body)) as other:
        assert catch_endpoint_down(Palmetto(other.url), method, ["a"]).kind == "reply"


def test_client_retries_dropped_connection_once():
    responses = iter([None, (200, {}, b"1"), None, None])
    with run_stub_server(lambda path: next(responses)) as server:
        assert Palmetto(server.url).get_coherence(WORDS) == 1
        assert catch_endpoint_down(Palmetto(server.url)).kind == "unreachable"


def test_client_contacts_only_the_configured_server(monkeypatch):
    def redirect(path):
        targets = {"port": other.url, "name": named.url.replace("127.0.0.1", "localhost") + "new", "path": "/new"}
        return (200, {}, b"1") if path == "/new" else (302, {"Location": targets[path.split("/")[1]]}, b"")

    with run_stub_server(lambda path: (200, {}, b"2")) as other, run_stub_server(redirect) as named:
        monkeypatch.setenv("http_proxy", other.url)
        monkeypatch.setenv("no_proxy", "")
        # A new thread has a new session, which has seen this environment.
        with ThreadPoolExecutor(1) as thread:
            assert thread.submit(Palmetto(named.url + "path").get_coherence, WORDS).result() == 1
        assert other.url in str(catch_endpoint_down(Palmetto(named.url + "port")))
        assert catch_endpoint_down(Palmetto(named.url + "name")).status == 302
        assert other.requests == []
        assert Palmetto(named.url, proxy=other.url).get_coherence(WORDS) == 2
