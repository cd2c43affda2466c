"""Resumable HTTP downloads with retries. A file can be read while it is being downloaded."""

import contextlib
import hashlib
import io
import math
import os
import re
import secrets
import shutil
import string
from collections.abc import Callable, Iterator
from http import HTTPStatus
from importlib import metadata
from pathlib import Path
from time import sleep
from typing import Any, BinaryIO
from urllib.parse import quote

import requests
import urllib3
from tqdm import tqdm

from ..errors import PalmettoError, warn_user
from .addresses import redact_url
from .progress import open_progress_bar

CONTACT_VARIABLE = "PALMETTO_CONTACT"
RETRY_DELAYS = (1, 2, 4, 8, 15, 30, 60, 60)
"""Backoff in seconds after each consecutive attempt that received no new data."""
_MAX_RETRY_DELAY = 900
_TIMEOUT_SECONDS = 60
RETRYABLE_STATUSES = (408, 429, 500, 502, 503, 504)
_CHUNK_BYTES = 1 << 16


class DownloadError(PalmettoError):
    """A corpus or an index could not be downloaded or unpacked."""


class NotFoundError(DownloadError):
    """The server returned status 404."""


class _TransientError(Exception):
    """A failure that a retry may fix."""


class Download:
    """A remote file, and a local prefix of it at `path` that grows on demand. Create one with `open_download`.

    Range requests resume only a file with a validator (an ETag or a Last-Modified date). Any other is requested again
    from byte 0. Its old prefix is discarded or, if a reader has seen it, must equal the new data.

    A pickled copy opens its own connection if it reads past the prefix. That needs no lock, because every process
    writes the same bytes at the same offsets.
    """

    def __init__(self, url: str, path: Path, sha256: str = "") -> None:
        self.url = url
        self.path = path
        self.name = redact_url(url)
        self.size: int | None = None
        """The remote file's length in bytes, once it is known."""
        self.on_progress: Callable[[int], object] | None = None
        self._expected_sha256 = sha256
        self._validator: str | None = None
        """None before the first response, and empty if the server sends none."""
        self._file_id = ""
        self._has_readers = False
        self._response: requests.Response | None = None
        self._response_offset = 0
        self._retry_after = 0.0
        """The delay in seconds that the server's last response requested."""

    @property
    def local_size(self) -> int:
        return self.path.stat().st_size if self.path.exists() else 0

    @property
    def is_resumable(self) -> bool:
        return bool(self._validator)

    def fetch_to(self, end: float = math.inf) -> None:
        """Download at least the first `end` bytes, and verify the checksum once the file is complete."""
        if self.local_size < (end if self.size is None else min(end, self.size)):
            self._retry_request(lambda: self._receive(end))
        if self._expected_sha256 and self.local_size == self.size:
            self._verify_checksum()

    def open(self) -> BinaryIO:
        """Open the whole file for reading. Reads past the local prefix download the missing data."""
        self._has_readers = True
        return io.BufferedReader(_OnDemandFile(self), _CHUNK_BYTES)

    def disconnect(self) -> None:
        if self._response is not None:
            self._response.close()
            self._response = None

    def save_as(self, target: Path) -> None:
        """Complete the download, and move it to `target`."""
        self.fetch_to()
        self.path.replace(target)
        self._state_path.unlink()

    def __repr__(self) -> str:
        """Equal in two runs only if both use the same local file. Builds reuse shards by it."""
        return f"Download({self.url!r}, {self._file_id!r})"

    def __getstate__(self) -> dict[str, Any]:
        """Omit the connection, the progress bar and the checksum, which only the main process handles."""
        return {**self.__dict__, "_response": None, "on_progress": None, "_expected_sha256": ""}

    @property
    def _state_path(self) -> Path:
        """The file that holds the local file's random id, a space, and its validator."""
        return self.path.with_suffix(".version")

    def _verify_checksum(self) -> None:
        with self.path.open("rb") as file:
            actual = hashlib.file_digest(file, "sha256").hexdigest()
        if actual != self._expected_sha256:
            self._state_path.unlink(missing_ok=True)  # The next run must not resume from this data.
            raise DownloadError(
                f"{self.name} is corrupt: its SHA-256 is {actual}, but SHA256SUMS lists {self._expected_sha256}. "
                "Run the command again to download it from the start, or choose another mirror with --url."
            )
        self._expected_sha256 = ""

    def _retry_request(self, request: Callable[[], None]) -> None:
        """Call `request` until it succeeds. The backoff restarts whenever new data has arrived."""
        delays = iter(RETRY_DELAYS)
        max_local_size = self.local_size
        while True:
            self._retry_after = 0
            try:
                return request()
            except _TransientError as error:
                cause = str(error)
            except (requests.ConnectionError, requests.Timeout, urllib3.exceptions.HTTPError) as error:
                cause = f"the connection failed ({describe_root_cause(error)})"
                # If the server has never responded, the URL is wrong or the machine is offline.
                if self._validator is None and isinstance(error.__context__, urllib3.exceptions.MaxRetryError):
                    raise self._make_error(f"{cause}. Check the address and the network") from None
            except (requests.RequestException, UnicodeError) as error:
                raise self._make_error(f"{describe_root_cause(error)}. Check the address") from None
            self.disconnect()
            if self.local_size > max_local_size:
                max_local_size = self.local_size
                delays = iter(RETRY_DELAYS)
                continue
            delay = max(next(delays, math.inf), self._retry_after)
            if delay > _MAX_RETRY_DELAY:
                raise self._make_error(f"{cause}. Try again later")
            warn_user(f"{self.name}: {cause}. Trying again in {delay:.0f} s.")
            sleep(delay)

    def _make_error(self, cause: str, error_type: type[DownloadError] = DownloadError) -> DownloadError:
        message = f"Cannot download {self.name}: {cause}."
        if self.is_resumable and self.local_size:
            message += f" The same command resumes after the {tqdm.format_sizeof(self.local_size)}B already downloaded."
        return error_type(message)

    def _make_changed_error(self) -> DownloadError:
        return DownloadError(f"{self.name} changed on the server during the download. Run the command again.")

    def _connect(self) -> None:
        """Request the data after the local prefix. An earlier run's prefix is kept only if its validator matches."""
        # Requesting the last byte again avoids status 416 when the local file is complete.
        offset = 0 if self._validator == "" else max(0, self.local_size - 1)
        response = self._send_request(offset)
        validator = response.headers.get("ETag") or response.headers.get("Last-Modified", "")
        size = self._parse_file_size(response, offset)
        self._response_offset = offset if response.status_code == HTTPStatus.PARTIAL_CONTENT else 0

        if self.is_resumable or self._has_readers:
            if not response.ok or validator != self._validator or (self.size and size and size != self.size):
                raise self._make_changed_error()
            return
        state = self._state_path.read_text("utf-8") if self._state_path.exists() else ""
        self._file_id, _, saved_validator = state.partition(" ")
        if not (offset and response.ok and validator and validator == saved_validator):
            self.path.write_bytes(b"")
            self._file_id = secrets.token_hex(8)
            self._state_path.write_text(f"{self._file_id} {validator}", "utf-8")
            if offset:
                self.disconnect()
                self._connect()
                return
        self._validator = validator
        self.size = size

    def _send_request(self, offset: int) -> requests.Response:
        """Request the file from `offset`. The response is successful, or has status 416 if the file is shorter."""
        headers = {"Accept-Encoding": "identity", "User-Agent": build_user_agent()}
        if offset:
            headers["Range"] = f"bytes={offset}-"
        response = requests.get(self.url, headers=headers, stream=True, timeout=_TIMEOUT_SECONDS)
        self._response = response
        status = response.status_code
        if response.ok or (offset and status == HTTPStatus.REQUESTED_RANGE_NOT_SATISFIABLE):
            return response
        message = f"the server answered {status} {response.reason}"
        with contextlib.suppress(urllib3.exceptions.InvalidHeader):
            self._retry_after = urllib3.Retry().parse_retry_after(response.headers.get("Retry-After", ""))
            message += f", and requests a delay of {self._retry_after:,.0f} s"
        if status in (HTTPStatus.FORBIDDEN, HTTPStatus.TOO_MANY_REQUESTS):
            message += f". Some servers, such as Wikimedia's, require a contact: set {CONTACT_VARIABLE} to your e-mail"
        if status in RETRYABLE_STATUSES:
            raise _TransientError(message)
        if status == HTTPStatus.NOT_FOUND:
            raise self._make_error(f"{message}. Check the address", NotFoundError)
        raise self._make_error(message)

    def _parse_file_size(self, response: requests.Response, offset: int) -> int | None:
        length = response.headers.get("Content-Length", "")
        if response.status_code == HTTPStatus.PARTIAL_CONTENT:
            content_range = response.headers.get("Content-Range", "")
            match = re.fullmatch(rf"bytes {offset}-\d+/(\d+|\*)", content_range)
            if not match:
                raise self._make_error(f"the server sent the range {content_range!r}, not one from byte {offset:,}")
            length = match[1]
        return int(length) if length.isdecimal() else None

    def _receive(self, end: float) -> None:
        """Append the response to the local file, up to byte `end`. Bytes that it already has must be equal."""
        if self._response is None:
            self._connect()
        assert self._response is not None
        local_size = self.local_size
        with self.path.open("r+b") as file:
            while self._response_offset < end:
                chunk = self._response.raw.read(_CHUNK_BYTES, decode_content=False)
                if not chunk:
                    if self._response_offset < (local_size if self.size is None else self.size):
                        raise _TransientError("the response ended early")
                    self.size = self._response_offset
                    return
                file.seek(self._response_offset)
                overlap = file.read(len(chunk))
                if not chunk.startswith(overlap):
                    self._state_path.unlink(missing_ok=True)
                    raise self._make_changed_error()
                new_bytes = file.write(chunk[len(overlap) :])
                self._response_offset += len(chunk)
                if self.on_progress:
                    self.on_progress(new_bytes)


class _OnDemandFile(io.FileIO):
    """Reads a download's local file, first downloading the bytes that each read needs."""

    def __init__(self, download: Download) -> None:
        super().__init__(download.path)
        self._download = download

    def readinto(self, buffer: Any) -> int:
        self._download.fetch_to(self.tell() + len(buffer))
        return super().readinto(buffer)

    def readall(self) -> bytes:
        self._download.fetch_to()
        return super().readall()

    def seek(self, offset: int, whence: int = os.SEEK_SET) -> int:
        if whence == os.SEEK_END:
            self._download.fetch_to()
        return super().seek(offset, whence)


@contextlib.contextmanager
def open_download(
    url: str, path: Path, progress: bool | None = None, show_total: bool = True, sha256: str = ""
) -> Iterator[Download]:
    """Start or resume downloading `url` to `path`. With `show_total`, the progress bar ends at the file's size."""
    download = Download(url, path, sha256)
    try:
        download._retry_request(download._connect)
        total = download.size if show_total else None
        with open_progress_bar(
            progress, desc="Downloading", total=total, initial=download.local_size, unit="B", unit_scale=True
        ) as download.on_progress:
            yield download
    finally:
        download.on_progress = None
        download.disconnect()


def require_disk_space(directory: Path, required_bytes: int, purpose: str, hint: str) -> None:
    """Raise DownloadError unless `directory` has `required_bytes` free. `hint` is an alternative to freeing space."""
    free_bytes = shutil.disk_usage(directory).free
    if required_bytes > free_bytes:
        raise DownloadError(
            f"{purpose} needs {tqdm.format_sizeof(required_bytes)}B in {directory}, which has "
            f"{tqdm.format_sizeof(free_bytes)}B free. Free some disk space, or {hint}."
        )


def describe_root_cause(error: BaseException) -> str:
    """Return the innermost exception's message. The outer ones repeat the URL, including any credentials."""
    while (cause := error.__cause__ or error.__context__) is not None:
        error = cause
    return getattr(error, "strerror", None) or str(error)


def build_user_agent() -> str:
    """Follow https://foundation.wikimedia.org/wiki/Policy:User-Agent_policy. A non-ASCII contact is percent-encoded."""
    client = "palmettopy"
    with contextlib.suppress(metadata.PackageNotFoundError):
        client += f"/{metadata.version(client)}"
    comment = "builds a reference index for topic coherence"
    if contact := os.environ.get(CONTACT_VARIABLE, "").strip():
        comment += f"; {quote(os.fsencode(contact), safe=string.punctuation + ' ')}"
    return f"{client} ({comment}) {requests.utils.default_user_agent()}"
