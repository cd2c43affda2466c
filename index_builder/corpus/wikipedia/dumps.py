"""Find the dump files of `wikipedia:LANG`.

Each month Wikimedia exports a wiki's current pages in one or more parts, and adds SHA256SUMS once all are complete:
https://wikitech.wikimedia.org/wiki/MediaWiki_Content_File_Exports. These exports replace the older `pages-articles`
dumps, which some mirrors still have.
"""

import datetime
import os
import re
from collections.abc import Callable

from ...errors import InputError
from ...utils.addresses import WIKIPEDIA_PREFIX, is_url, redact_url

WIKIMEDIA_URL = "https://dumps.wikimedia.org"
MIRROR_VARIABLE = "PALMETTO_WIKIPEDIA_URL"
_MONTHS_TO_SEARCH = 4
_LANGUAGE_ALIASES = {
    "be_tarask": "be_x_old",
    "gsw": "als",
    "lzh": "zh_classical",
    "nan": "zh_min_nan",
    "nb": "no",
    "rup": "roa_rup",
    "sgs": "bat_smg",
    "vro": "fiu_vro",
    "yue": "zh_yue",
}
"""Maps a standard language code to the legacy code in its wiki's file names."""
_UNSPACED_LANGUAGES = ("gan", "ja", "km", "lo", "my", "shn", "th", "wuu", "zh", "zh_classical", "zh_yue")


def get_wiki_name(address: str) -> str:
    """Return the wiki's name in Wikimedia's files: `wikipedia:zh-yue` gives `zh_yuewiki`."""
    code = address[len(WIKIPEDIA_PREFIX) :].lower().replace("-", "_")
    if not re.fullmatch(r"simple|[a-z]{2,3}(_[a-z]+){0,2}", code):
        raise InputError(
            f"{address}: give the language's code, as in that Wikipedia's host name, such as wikipedia:en, "
            "wikipedia:de or wikipedia:simple."
        )
    return f"{_LANGUAGE_ALIASES.get(code, code)}wiki"


def is_unspaced(address: str) -> bool:
    """Return whether `address` is the Wikipedia of a language that has no spaces between words."""
    return not is_url(address) and get_wiki_name(address).removesuffix("wiki") in _UNSPACED_LANGUAGES


def find_dump_files(address: str, mirror: str | None, fetch_head: Callable[[str], str | None]) -> dict[str, str]:
    """Return the URLs of the newest complete dump, ordered by page id, each with its SHA-256 or an empty string.

    `fetch_head` returns the first bytes at a URL as text, or None if there is no such file.
    """
    wiki = get_wiki_name(address)
    base_url = (mirror or os.environ.get(MIRROR_VARIABLE) or WIKIMEDIA_URL).rstrip("/")
    if not is_url(base_url):
        raise InputError(f"The mirror {base_url!r} is not an http or https address. Check --url and {MIRROR_VARIABLE}.")
    day = datetime.datetime.now(datetime.UTC).date()
    for _ in range(_MONTHS_TO_SEARCH):
        month = day.replace(day=1)
        directory_url = f"{base_url}/other/mediawiki_content_current/{wiki}/{month}/xml/bzip2"
        # A checksum and a file name, such as `enwiki-2026-01-01-p10p1400054.xml.bz2`.
        checksum_line = rf"(?P<sha256>\w{{64}})\s+\S*?(?P<name>{wiki}-{month}-p(?P<first_page>\d+)\w*\.xml\.bz2)(?!\S)"
        if parts := list(re.finditer(checksum_line, fetch_head(f"{directory_url}/SHA256SUMS") or "")):
            parts.sort(key=lambda part: int(part["first_page"]))
            return {f"{directory_url}/{part['name']}": part["sha256"].lower() for part in parts}
        day = month - datetime.timedelta(days=1)
    legacy_url = f"{base_url}/{wiki}/latest/{wiki}-latest-pages-articles-multistream.xml.bz2"
    if fetch_head(legacy_url) is None:
        raise InputError(
            f"{address}: {redact_url(base_url)} has no export of {wiki} from the last {_MONTHS_TO_SEARCH} months, and "
            "no older dump. Check the language's code, name another mirror with --url, or give a dump's URL as the "
            "corpus."
        )
    return {legacy_url: ""}
