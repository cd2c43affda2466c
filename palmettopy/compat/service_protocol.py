"""The replies of Palmetto's routes, shared by the server and the client. Importing this loads no library.

A measure's reply is the bare number. The reply of `df` is, for each word in turn, its number of documents and then
their ids, all big-endian 32-bit integers. Our server adds the `Palmetto-*` headers. It also takes
`df?shared=1`, and then replies in JSON with only how many documents each two words share. Java's ignores that
parameter.

`compat` is the release of Java Palmetto to reproduce, such as "0.1.0"; None selects the latest.
"""

import json
import struct
from collections.abc import Iterable
from typing import TYPE_CHECKING

from index_builder.errors import InputError

from ..coherence.compat_modes import resolve_java_release
from ..coherence.named_measures import get_canonical_name
from ..topics.collection import Topics
from ..topics.words import split_plain

if TYPE_CHECKING:
    from ..api.index import Index

DF = "df"
SHARED = "shared"
MEDIA_TYPES = {DF: "application/octet-stream", SHARED: "application/json"}
COMPAT_HEADER = "Palmetto-Compat"
DOCUMENTS_HEADER = "Palmetto-Documents"
FINGERPRINT_HEADER = "Palmetto-Fingerprint"


def split_words(words: str | Iterable[str]) -> list[str]:
    """Split a topic at white space. Palmetto has no phrases, so a word with spaces becomes several."""
    try:
        return split_plain(words if isinstance(words, str) else " ".join(words))
    except TypeError as error:
        raise InputError(f"Give one topic as a list of strings, such as ['river', 'lake']: {error}.") from error


def compute_reply(index: "Index", service: str, words: list[str], compat: str | None) -> bytes:
    """Return the response body for one request. `service` is `DF`, `SHARED` or a measure's name."""
    if service not in MEDIA_TYPES:
        return compute_score_replies(index, service, compat, [words])[0]
    _require_words([words])
    if service == SHARED:
        # `matrix` is (words, words): how many documents contain both words.
        return json.dumps(index.counts(words).matrix.tolist()).encode()
    # `skip_empty` numbers the documents without the empty texts, as Java Palmetto does.
    documents = index.documents_with(words, skip_empty=True)
    return b"".join(struct.pack(">i", len(ids)) + ids.astype(">i4").tobytes() for ids in documents)


def compute_score_replies(index: "Index", measure: str, compat: str | None, topics: list[list[str]]) -> list[bytes]:
    """Return the response bodies for several requests for one measure."""
    _require_words(topics)
    scores = index.score(
        Topics(topics), get_canonical_name(measure), compat=resolve_java_release(compat), warn=False, progress=False
    )
    # JSON spells NaN and Infinity as Java does.
    return [json.dumps(score).encode() for score in scores[measure].tolist()]


def _require_words(topics: list[list[str]]) -> None:
    if not all(topics):
        raise InputError("There are no words. Give them separated by spaces, as in words=river+lake+water.")


def parse_document_ids(data: bytes, word_count: int) -> list[set[int]]:
    """Parse a `df` reply into a set of document ids for each word. Raise ValueError if it is malformed."""
    id_sets = []
    offset = 0
    try:
        for _ in range(word_count):
            (count,) = struct.unpack_from(">I", data, offset)
            id_sets.append(set(struct.unpack_from(f">{count}i", data, offset + 4)))
            offset += 4 + 4 * count
    except struct.error:
        raise ValueError("too few documents") from None
    if offset != len(data):
        raise ValueError("too many documents")
    return id_sets
