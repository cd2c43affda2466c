"""A real HTTP server on loopback that serves files, and simulates failures."""

import contextlib
import http.server
import socket
import threading
import zlib


def compute_etag(content):
    return f'"{zlib.crc32(content)}"'


class FileServer(http.server.ThreadingHTTPServer):
    """Serves `files`, by path.

    Each item of `failures` affects one response: a number truncates it after that many bytes, a (status, headers)
    pair replaces it, "drop" closes the connection instead, and a function is called halfway through it.
    """

    request_queue_size = 128

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.files = {}
        self.failures = []
        self.has_ranges = self.has_etags = self.has_lengths = True
        self.starts = []
        """The first byte offset of each response."""
        self.headers = []
        self.sent_bytes = 0


class _Handler(http.server.BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"

    def do_GET(self):
        server = self.server
        start = 0
        self.close_connection = True
        server.headers.append(self.headers)
        if (content := server.files.get(self.path.partition("?")[0])) is None:
            return self.send_error(404)
        failure = server.failures.pop(0) if server.failures else None
        size = len(content)
        if failure == "drop":
            return None
        if isinstance(failure, tuple):
            return self._send_headers(*failure)
        stop = size
        is_partial = server.has_ranges and "Range" in self.headers
        if is_partial:
            first, _, last = self.headers["Range"].removeprefix("bytes=").partition("-")
            start = int(first)
            stop = min(size, int(last or size) + 1)
        server.starts.append(start)
        if start and start >= size:
            return self._send_headers(416, {"Content-Range": f"bytes */{size}", "Content-Length": 0})
        headers = {"Content-Length": stop - start} if server.has_lengths else {"Transfer-Encoding": "chunked"}
        headers |= {"Content-Range": f"bytes {start}-{stop - 1}/{size}"} if is_partial else {}
        headers |= {"ETag": compute_etag(content)} if server.has_etags else {}
        self._send_headers(206 if is_partial else 200, headers)
        # With a small buffer, `sent_bytes` is close to what the client has taken.
        self.connection.setsockopt(socket.SOL_SOCKET, socket.SO_SNDBUF, 1 << 16)
        body = content[start:stop][: failure if isinstance(failure, int) else size]
        with contextlib.suppress(ConnectionError):
            for offset in range(0, len(body), 1 << 16):
                if callable(failure) and offset > len(body) // 2:
                    failure = failure()
                self._send_chunk(body[offset : offset + (1 << 16)])
            if not isinstance(failure, int):
                self._send_chunk(b"")
        return None

    def _send_headers(self, status, headers):
        self.send_response(status)
        for name, value in headers.items():
            self.send_header(name, value)
        self.end_headers()

    def _send_chunk(self, chunk):
        self.wfile.write(chunk if self.server.has_lengths else b"%x\r\n%b\r\n" % (len(chunk), chunk))
        self.server.sent_bytes += len(chunk)

    def log_message(self, *_):
        pass


@contextlib.contextmanager
def run_file_server(monkeypatch):
    """Run a server. The client appends its delays to `server.retry_delays` instead of sleeping."""
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    with FileServer() as server:
        server.retry_delays = []
        monkeypatch.setenv("PALMETTO_WIKIPEDIA_URL", server.url)
        monkeypatch.setattr("index_builder.utils.download.sleep", server.retry_delays.append)
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        try:
            yield server
        finally:
            server.shutdown()
