"""Real servers on loopback: `palmetto serve`, and stubs with scripted responses."""

import contextlib
import http.server
import os
import re
import subprocess
import sys
import threading

from ..reference import CONFORMANCE, read_tsv

JAVA_SCORES = read_tsv(CONFORMANCE / "scores.tsv")
MEASURES_BY_ROUTE = {"ca": "c_a", "cp": "c_p", "cv": "c_v", "npmi": "npmi", "uci": "uci", "umass": "umass"}
TOPIC = JAVA_SCORES[0]["words"]


def start_server(index, *options):
    """Start `palmetto serve` on a free port. The returned process has its address in `.url`."""
    command = [sys.executable, "-m", "palmettopy", "serve", str(index), "--port", "0", *options]
    environment = {name: value for name, value in os.environ.items() if name != "PALMETTO_COMPAT"}
    process = subprocess.Popen(command, stderr=subprocess.PIPE, text=True, env=environment)
    stderr = ""
    for line in process.stderr:
        stderr += line
        if match := re.search(r"http://127\.0\.0\.1:\d+/", line):
            process.url = match[0]
            return process
    raise AssertionError(stderr)


@contextlib.contextmanager
def run_server(index, *options):
    """Yield the server process, and check that it exits with status 0 and no traceback."""
    process = start_server(index, *options)
    try:
        yield process
    finally:
        process.terminate()
        stderr = process.communicate(timeout=60)[1]
    assert process.returncode == 0, stderr
    assert "Traceback" not in stderr, stderr


@contextlib.contextmanager
def serve_index(index, *options):
    """Yield the URL of a running server."""
    with run_server(index, *options) as process:
        yield process.url


@contextlib.contextmanager
def run_stub_server(respond):
    """`respond(path)` returns (status, headers, body), or None to disconnect. `.requests` logs (client port, path)."""

    class Handler(http.server.BaseHTTPRequestHandler):
        protocol_version = "HTTP/1.1"

        def do_GET(self):
            server.requests.append((self.client_address[1], self.path))
            if (response := respond(self.path)) is None:
                self.close_connection = True
                return
            status, headers, body = response
            self.send_response(status)
            for name, value in {**headers, "Content-Length": len(body)}.items():
                self.send_header(name, value)
            self.end_headers()
            self.wfile.write(body)

        def log_message(self, *_):
            pass

    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.requests = []
        server.url = f"http://127.0.0.1:{server.server_port}/"
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        try:
            yield server
        finally:
            server.shutdown()
