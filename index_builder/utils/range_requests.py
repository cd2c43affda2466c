"""Fetch a file or a byte range of it: with requests over HTTP, and with fsspec for every other scheme."""

import functools
import os
import re
from http import HTTPStatus
from time import sleep

import requests
import urllib3

from ..errors import BadIndexError, MissingFileError, PalmettoError, import_extra
from .addresses import is_url, redact_url
from .download import RETRYABLE_STATUSES, build_user_agent, describe_root_cause

MAX_CONNECTIONS = 32
RETRY_DELAYS = (0, 0.5, 2)
"""Backoff in seconds before each retry. It is short, because a query is interactive."""
_TIMEOUT_SECONDS = 30
_S3_HINT = "Check the credentials. For a public bucket, set FSSPEC_S3_ANON=true"


def fetch_bytes(url: str, byte_range: range | None) -> bytes:
    """Return the file at `url`, or exactly the bytes in `byte_range`. No error shows the credentials in `url`."""
    data = _fetch_over_http(url, byte_range) if is_url(url) else _fetch_with_fsspec(url, byte_range)
    if byte_range and len(data) != len(byte_range):
        raise _make_error(
            url,
            f"expected {len(byte_range):,} bytes at offset {byte_range.start:,}, but got {len(data):,}. "
            "The file has changed on the server, or its upload is incomplete",
        )
    return data


@functools.cache
def _get_session(process_id: int) -> requests.Session:
    """Return the connection pool of a process. A forked child must not use its parent's sockets."""
    session = requests.Session()
    session.headers["User-Agent"] = build_user_agent()
    for prefix in ("http://", "https://"):
        session.mount(prefix, requests.adapters.HTTPAdapter(pool_maxsize=MAX_CONNECTIONS))
    return session


def _fetch_over_http(url: str, byte_range: range | None) -> bytes:
    headers = {"Cache-Control": "no-cache"}
    if byte_range:
        headers = {"Range": f"bytes={byte_range.start}-{byte_range.stop - 1}", "Accept-Encoding": "identity"}
    for delay in (*RETRY_DELAYS, None):
        try:
            with _get_session(os.getpid()).get(url, headers=headers, stream=True, timeout=_TIMEOUT_SECONDS) as response:
                cause = f"the server answered {response.status_code} {response.reason}"
                # RETRYABLE_STATUSES are the transient failures: 408, 429, 500, 502, 503 and 504.
                if response.status_code not in RETRYABLE_STATUSES:
                    return _read_response(url, response, cause, byte_range)
        except (requests.ConnectionError, requests.Timeout, requests.exceptions.ChunkedEncodingError) as error:
            cause = f"the connection failed ({describe_root_cause(error)})"
        except (requests.RequestException, urllib3.exceptions.HTTPError, UnicodeError) as error:
            # These messages quote the URL, or pieces of it.
            raise _make_error(url, f"the request failed ({type(error).__name__}). Check the URL") from None
        if delay is not None:
            sleep(delay)
    raise _make_error(url, f"{cause}. Check the URL and the network, and try again")


def _read_response(url: str, response: requests.Response, status_text: str, byte_range: range | None) -> bytes:
    if response.status_code == HTTPStatus.REQUESTED_RANGE_NOT_SATISFIABLE:
        return b""
    if response.status_code == HTTPStatus.NOT_FOUND:
        raise _make_error(url, status_text, MissingFileError)
    if not response.ok:
        raise _make_error(url, f"{status_text}. Check the URL and its credentials")
    if byte_range and response.status_code != HTTPStatus.PARTIAL_CONTENT:
        raise _make_error(
            url,
            "the server does not support range requests. Use one that does, such as nginx or an object store, "
            "or download the index's directory and open the copy",
        )
    return response.content


def _fetch_with_fsspec(url: str, byte_range: range | None) -> bytes:
    fsspec = import_extra("fsspec", "remote")
    try:
        file_system, path = fsspec.url_to_fs(url)
        if byte_range:
            return file_system.cat_file(path, start=byte_range.start, end=byte_range.stop)
        return file_system.cat_file(path)
    except FileNotFoundError:
        raise _make_error(url, "there is no such file", MissingFileError) from None
    except Exception as error:
        # Each backend has its own exception types, and retries by itself.
        cause = re.sub(r"\S+://\S+", lambda match: redact_url(match[0]), str(error)).rstrip(".")
        is_denied = isinstance(error, PermissionError) or "credentials" in cause
        if redact_url(url) != url:
            # The message may quote any piece of the URL.
            cause = f"the request failed ({type(error).__name__})"
        raise _make_error(url, f"{cause}. {_S3_HINT}" if is_denied and url.startswith("s3") else cause) from None


def _make_error(url: str, cause: str, error_type: type[PalmettoError] = BadIndexError) -> PalmettoError:
    return error_type(f"Cannot read {redact_url(url)}: {cause}.")
