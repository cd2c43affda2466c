"""The backends of the `Palmetto` client: an index in this process, or a server.

A request's `service` is a measure's name, `DF` (each word's document ids) or `SHARED` (the joint document frequencies).
`compat` is the release of Java Palmetto to reproduce, such as "0.1.0"; None leaves it to the endpoint.
"""

import functools
import os
import threading
from dataclasses import dataclass
from typing import TYPE_CHECKING, NamedTuple
from urllib.parse import urljoin, urlsplit

from index_builder.errors import InputError, PalmettoError, warn_user
from index_builder.utils import manifest
from index_builder.utils.addresses import is_url, redact_url

from ..coherence.compat_modes import (
    COMPAT_VARIABLE,
    LATEST_RELEASE,
    RELEASE_DEPENDENT_MEASURES,
    RELEASES,
    infer_compat_mode,
)
from ..coherence.named_measures import NAMED_MEASURES
from ..exceptions import EndpointDown
from .service_protocol import COMPAT_HEADER, DF, DOCUMENTS_HEADER, MEDIA_TYPES, SHARED, compute_reply

if TYPE_CHECKING:
    import requests

# All spellings of C_V and C_A, whose values differ between the releases of Java Palmetto.
_RELEASE_DEPENDENT_MEASURES = {
    spelling for name in RELEASE_DEPENDENT_MEASURES for spelling in (name, *NAMED_MEASURES[name].aliases)
}


class Reply(NamedTuple):
    """An endpoint's reply."""

    content: bytes
    document_count: int | None
    """The index's size, if the endpoint reports it."""
    has_shared_counts: bool
    """Whether `content` is the co-occurrence matrix. Java's server ignores that request, and lists document ids."""


class LocalEndpoint:
    """An index in this process, which answers and fails as a server would."""

    def __init__(self, path: str | os.PathLike[str], compat: str | None) -> None:
        # A client of a server needs no NumPy, so this is imported late.
        from ..api.index import open_index

        try:
            self.index = open_index(path)
        except (PalmettoError, OSError) as error:
            hint = "" if is_url(os.fspath(path)) else "\n(A server's URL begins with http://.)"
            raise EndpointDown(os.fspath(path), f"{error}{hint}", kind="no index") from error
        # An index's default mode is one of Java's `RELEASES` only if Java built it, or it uses Palmetto's tokenizer.
        if compat is None and infer_compat_mode(self.index.get_store().analysis).name not in RELEASES:
            warn_user(
                f"The Palmetto client scores {self.index.path} as Java Palmetto {LATEST_RELEASE} does, with a minimum "
                "count that suits a billion tokens. `palmetto score` and open_index(path).score give other numbers, "
                f"which suit this index. Confirm Java's with compat='{LATEST_RELEASE}'."
            )

    def request(self, service: str, words: list[str], compat: str | None, timeout: float | None) -> Reply:
        try:
            return Reply(compute_reply(self.index, service, words, compat), self.index.documents, service == SHARED)
        except InputError as error:
            raise EndpointDown(str(self.index.path), str(error), kind="status", status=400) from error


@dataclass(frozen=True)
class RemoteEndpoint:
    """A server, ours or Java Palmetto's."""

    url: str
    proxy: str | None

    def __post_init__(self) -> None:
        # The measure's name would be appended to the query, so the server would answer for the wrong route.
        if "?" in self.url or "#" in self.url:
            raise InputError(
                f"{redact_url(self.url)} has a ? or a #. Give the service's URL without a measure or words, as in "
                f"http://localhost:7777/service/. For an index, give the URL of its {manifest.FILE_NAME}."
            )

    def request(self, service: str, words: list[str], compat: str | None, timeout: float | None) -> Reply:
        route = DF if service == SHARED else service
        url = f"{self.url.rstrip('/')}/{route}"
        response = self._get(
            url, {"words": " ".join(words), "compat": compat, SHARED: "1" if service == SHARED else None}, timeout
        )
        if response.status_code != 200:
            reason = " ".join(response.text[:300].split())
            if response.is_redirect:
                reason = f"It points to {response.headers['Location']}. If you trust that server, give its URL."
            message = f"{redact_url(url)} answered with status {response.status_code}: {reason}"
            raise EndpointDown(response.url, message, "status", response.status_code)
        # Only our server sends `COMPAT_HEADER`, which names the release that it reproduced.
        if compat and service.lower() in _RELEASE_DEPENDENT_MEASURES and response.headers.get(COMPAT_HEADER) != compat:
            raise InputError(
                f"{redact_url(url)} does not confirm that it scores as Palmetto {compat}; a Java server has only its "
                f"own release. Unset {COMPAT_VARIABLE} (or compat=) to accept its scores, which may differ, "
                "or use `palmetto serve`."
            )
        documents = response.headers.get(DOCUMENTS_HEADER, "")
        has_shared_counts = (
            COMPAT_HEADER in response.headers and response.headers.get("Content-Type") == MEDIA_TYPES[SHARED]
        )
        return Reply(response.content, int(documents) if documents.isdecimal() else None, has_shared_counts)

    def has_manifest(self, timeout: float | None) -> bool:
        """Return whether the URL is the directory of an index on a file server, rather than a Palmetto service."""
        response = self._get(f"{self.url.rstrip('/')}/{manifest.FILE_NAME}", {}, timeout)
        # `manifest.FORMAT` is the format name that every manifest of our indexes contains.
        return response.status_code == 200 and manifest.FORMAT.encode() in response.content

    def _get(self, url: str, query: dict[str, str | None], timeout: float | None) -> "requests.Response":
        import requests

        proxies = {"all": self.proxy} if self.proxy else None
        get = functools.partial(_get_session().get, url, params=query, timeout=timeout, proxies=proxies)
        try:
            try:
                return get()
            except requests.ConnectionError as error:
                # A server may close an idle connection just as we reuse it.
                if not isinstance(_get_root_cause(error), ConnectionResetError):
                    raise
                return get()
        except (requests.RequestException, ValueError) as error:
            cause = _get_root_cause(error)
            redacted = redact_url(url)
            if isinstance(cause, TimeoutError):
                message = f"{redacted} timed out after {timeout} s. If it is only slow, raise Palmetto's timeout."
                raise EndpointDown(url, message, "timeout") from error
            if isinstance(cause, ConnectionRefusedError):
                message = f"{redacted} refused the connection. Check the port, or start `palmetto serve INDEX`."
                raise EndpointDown(url, message, "refused") from error
            raise EndpointDown(url, f"{redacted} cannot be reached: {cause}", "unreachable") from error


def _get_root_cause(error: BaseException) -> BaseException:
    """Unwrap the exceptions of requests and urllib3."""
    while type(error).__module__.startswith(("requests", "urllib3")) and (cause := error.__context__):
        error = cause
    return error


_thread_state = threading.local()


def _get_session() -> "requests.Session":
    """Return this thread's session. Threads or forked processes that shared a connection would mix up replies."""
    if getattr(_thread_state, "process", None) != os.getpid():
        _thread_state.session = _create_session()
        _thread_state.process = os.getpid()
    return _thread_state.session


def _create_session() -> "requests.Session":
    """Create a session that ignores proxy variables, and follows no redirect to another host."""
    import requests

    class Session(requests.Session):
        def get_redirect_target(self, resp: requests.Response) -> str | None:
            target = super().get_redirect_target(resp)
            return target if target and _is_same_server(resp.url, urljoin(resp.url, target)) else None

    session = Session()
    session.trust_env = False
    session.verify = os.environ.get("REQUESTS_CA_BUNDLE") or True
    return session


def _is_same_server(url: str, target: str) -> bool:
    """Return whether a redirect leads to the same server, or from HTTP to HTTPS on the same host."""
    old = urlsplit(url)
    new = urlsplit(target)
    same_service = (old.scheme, old.port) == (new.scheme, new.port) or (old.scheme, new.scheme) == ("http", "https")
    # Parsers disagree about where a host ends at a backslash.
    return same_service and old.hostname == new.hostname and "\\" not in new.netloc
