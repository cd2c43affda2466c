"""The `Palmetto` client of palmettopy 3.3, for a server or an index on disk."""

import json
import os
from collections.abc import Callable, Iterable

from index_builder.errors import warn_user
from index_builder.utils import manifest
from index_builder.utils.addresses import is_url, redact_url
from index_builder.utils.remote_path import RemotePath, parse_remote_path

from .coherence.compat_modes import COMPAT_VARIABLE, resolve_java_release
from .compat.endpoints import LocalEndpoint, RemoteEndpoint, Reply
from .compat.service_protocol import DF, SHARED, parse_document_ids, split_words
from .exceptions import CoherenceTypeNotAvailable, EndpointDown, WrongContentType
from .fastcoherence import compute_coherence_from_counts, count_shared_documents
from .io.default_index import DEFAULT, MISSING_INDEX_HINT, OFFICIAL_DOCUMENT_COUNT, get_default_index

__all__ = ["Palmetto"]

Words = str | Iterable[str]


class Palmetto:
    """Java Palmetto's scores, from a server or from an index on disk, through the interface of palmettopy 3.3.

    One object may be shared between threads, and sent to other processes.

    Args:
        palmetto_uri: A server's URL, or an index's path or URL. The default is `PALMETTO_INDEX`, or else the default
            index.
        timeout: The timeout of a request to a server, in seconds.
        compat: The release of Java Palmetto to reproduce. The default is `PALMETTO_COMPAT`, or else the server's.
        corpus_size: The number of documents, for `get_coherence_fast`. A Java server does not report it.
        proxy: The URL of a proxy through which to reach the server.

    >>> from palmettopy.palmetto import Palmetto
    >>> round(Palmetto(index.path, compat="0.1.0").get_coherence("river lake water stream valley", "cv"), 5)
    0.90244
    """

    all_coherence_types = ["ca", "cp", "cv", "npmi", "uci", "umass"]  # noqa: RUF012

    def __init__(
        self,
        palmetto_uri: str | os.PathLike[str] | None = None,
        timeout: float | None = 5,
        *,
        compat: str | None = None,
        corpus_size: int | None = None,
        proxy: str | None = None,
    ) -> None:
        compat = compat or os.environ.get(COMPAT_VARIABLE)
        self.compat = resolve_java_release(compat) if compat else None
        self.timeout = timeout
        self.corpus_size = corpus_size
        self._proxy = proxy
        self.palmetto_uri = palmetto_uri

    @property
    def palmetto_uri(self) -> str:
        """The server's URL or the index's path. Setting it switches the backend."""
        return self._uri

    @palmetto_uri.setter
    def palmetto_uri(self, location: str | os.PathLike[str] | None) -> None:
        requested = DEFAULT if location is None else location
        location = get_default_index() if requested == DEFAULT else requested
        if location is None:
            message = (
                f"There is no default index. {MISSING_INDEX_HINT} Or give Palmetto an index's path or a server's URL."
            )
            raise EndpointDown(DEFAULT, message, "no index")
        remote_path = parse_remote_path(location)
        if remote_path and is_url(location) and remote_path.name != manifest.FILE_NAME:
            self._endpoint: RemoteEndpoint | LocalEndpoint = RemoteEndpoint(remote_path.url, self._proxy)
            self._uri = remote_path.url
        else:
            self._endpoint = LocalEndpoint(remote_path or requested, self.compat)
            self._uri = os.fspath(remote_path or location)

    def get_coherence(self, words: Words, coherence_type: str = "cp") -> float:
        """Return the score of `words` under one of `all_coherence_types`. A word with spaces counts as several."""
        if coherence_type not in self.all_coherence_types:
            raise CoherenceTypeNotAvailable(coherence_type)
        return self._parse_reply(self._request(words, coherence_type), float, "a number")

    def get_df_for_words(self, words: Words) -> list[tuple[str, set[int]]]:
        """Return each word with the ids of the documents that contain it."""
        word_list = split_words(words)
        return list(zip(word_list, self._parse_documents(self._request(word_list, DF), word_list), strict=True))

    def get_coherence_fast(self, words: Words) -> float:
        """Return the score of `calculate_coherence_fast`, with this index's number of documents."""
        word_list = split_words(words)
        # Our server replies with the joint document frequencies. Java's replies with each word's document ids.
        reply = self._request(word_list, SHARED)
        joint_counts = (
            json.loads(reply.content)
            if reply.has_shared_counts
            else count_shared_documents(self._parse_documents(reply, word_list))
        )
        if not (corpus_size := self.corpus_size or reply.document_count):
            corpus_size = OFFICIAL_DOCUMENT_COUNT
            warn_user(
                f"{redact_url(self._uri)} does not report its number of documents, so this uses the {corpus_size:,} "
                "of Palmetto's Wikipedia index. Confirm or correct that with Palmetto(url, corpus_size=N)."
            )
        return compute_coherence_from_counts(joint_counts, corpus_size)

    def _request_by_service(self, words: Words, service_type: str, content_type: str = "text") -> str | bytes:
        """Return a raw reply. Programs for palmettopy 3.3 call this private method."""
        if content_type not in ("text", "bytes"):
            raise WrongContentType(content_type)
        content = self._request(words, service_type).content
        return content.decode(errors="replace") if content_type == "text" else content

    def _request(self, words: Words, service: str) -> Reply:
        """Send one request. `service` is a measure's name, `DF` (document ids) or `SHARED` (joint frequencies)."""
        word_list = split_words(words)
        endpoint = self._endpoint
        try:
            return endpoint.request(service, word_list, self.compat, self.timeout)
        except EndpointDown as error:
            # A file server has no such route. Asking for a manifest only now spares a real service that request.
            is_missing_route = error.status in (403, 404)
            if not (is_missing_route and isinstance(endpoint, RemoteEndpoint) and endpoint.has_manifest(self.timeout)):
                raise
        self._endpoint = LocalEndpoint(RemotePath(endpoint.url), self.compat)
        return self._request(word_list, service)

    def _parse_reply[Value](self, reply: Reply, parse: Callable[[bytes], Value], expected: str) -> Value:
        try:
            return parse(reply.content)
        except ValueError:
            raise EndpointDown(
                self._uri,
                f"{redact_url(self._uri)} answered {reply.content[:60]!r}, which is not {expected}. Is it the URL of "
                "a Palmetto service? That often ends in /service/.",
                "reply",
            ) from None

    def _parse_documents(self, reply: Reply, words: list[str]) -> list[set[int]]:
        return self._parse_reply(
            reply, lambda data: parse_document_ids(data, len(words)), "a list of documents for each word"
        )

    def __repr__(self) -> str:
        return f"Palmetto({redact_url(self._uri)!r})"


def __dir__() -> list[str]:
    return __all__
