"""The location of a remote index. This module imports a network library only when it reads."""

import re
from dataclasses import dataclass
from pathlib import Path

from .addresses import escape_credentials, redact_url

# A scheme has at least two characters, so that `C://data` is a Windows path.
_URL = re.compile(r"[a-z][a-z0-9+]+://", re.IGNORECASE)


@dataclass(frozen=True, repr=False)
class RemotePath:
    """A URL, with the parts of `pathlib.Path` that an index reader needs. It prints without credentials or query.

    The query, which may hold a signature, is kept for the files in a directory.
    """

    url: str

    def __str__(self) -> str:
        return redact_url(self.url).rstrip("/")

    def __fspath__(self) -> str:
        return str(self)

    def __repr__(self) -> str:
        return f"RemotePath({str(self)!r})"

    def __truediv__(self, name: str) -> "RemotePath":
        directory, separator, query = self.url.partition("#")[0].partition("?")
        return RemotePath(f"{directory.rstrip('/')}/{name}{separator}{query}")

    @property
    def name(self) -> str:
        return str(self).rpartition("/")[2]

    @property
    def parent(self) -> "RemotePath":
        path, separator, query = self.url.partition("?")
        return RemotePath(f"{path.rstrip('/').rpartition('/')[0]}{separator}{query}")

    def read_bytes(self, byte_range: range | None = None) -> bytes:
        """Fetch the file, or exactly the bytes in `byte_range`. Raise MissingFileError or BadIndexError on failure."""
        from .range_requests import fetch_bytes

        return fetch_bytes(self.url, byte_range)


type IndexPath = Path | RemotePath


def parse_remote_path(location: object) -> RemotePath | None:
    """Return `location` as a `RemotePath` if it is one, or is a URL of any scheme."""
    if isinstance(location, str) and _URL.match(location):
        # This percent-encodes any /, ? and # in the credentials, so that they are not taken for URL delimiters.
        return RemotePath(escape_credentials(location))
    return location if isinstance(location, RemotePath) else None
