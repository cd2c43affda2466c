"""Recognize remote corpus addresses: URLs and `wikipedia:LANG`. This module imports no network library."""

import re

WIKIPEDIA_PREFIX = "wikipedia:"
_ADDRESS = re.compile(rf"(https?://|{WIKIPEDIA_PREFIX})\S*", re.IGNORECASE)
# Matches `user:pass/word@` after `://`. A password may contain an unescaped /, ? or #. It follows a colon, as a port
# does, but is not a number.
_CREDENTIALS = re.compile(r"(?<=://)[^/:@\[]*:(?!\d*([/?#]|$))[^@]*@")
_DELIMITER_ESCAPES = str.maketrans({"/": "%2F", "?": "%3F", "#": "%23"})


class Address(str):
    """A string that is known to be an address to download, rather than a text that consists of a link."""


def is_url(location: object) -> bool:
    return isinstance(location, str) and location.lower().startswith(("http://", "https://"))


def is_address(corpus: object) -> bool:
    """Return whether `corpus` is a string that consists of a URL or `wikipedia:LANG`."""
    return isinstance(corpus, str) and bool(_ADDRESS.fullmatch(corpus))


def escape_credentials(url: str) -> str:
    """Percent-encode each /, ? and # in the credentials of `url`, where a URL parser would end the host name."""
    return _CREDENTIALS.sub(lambda match: match[0].translate(_DELIMITER_ESCAPES), url)


def redact_url(address: str) -> str:
    """Remove the credentials, query and fragment, which may hold secrets, for messages and manifests."""
    address = _CREDENTIALS.sub("", address)
    return re.sub(r"(?<=://)[^/]*@", "", re.split(r"[?#]", address)[0])
