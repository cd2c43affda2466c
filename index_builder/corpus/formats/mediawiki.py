"""MediaWiki XML dumps: the prose of each article's latest revision."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from xml.etree import ElementTree
from xml.parsers.expat import ErrorString

from ..records import BadRecordError, BadRecordHandler, decode_record
from ..streams import ChunkStream
from ..wikipedia.markup_names import HIDDEN_NAMESPACE_KEYS
from .base import RecordReader, parse_entries

# Captures the key and the name in `<namespace key="14" case="first-letter">Category</namespace>`.
_NAMESPACE = re.compile(r'<namespace key="(-?\d+)"[^<>]*>([^<>]+)</namespace>')
_FIELD_PATHS = {"title": "title", "id": "id", "timestamp": "revision[last()]/timestamp"}


@dataclass(frozen=True)
class MediaWikiReader(RecordReader):
    """Each page is parsed as a separate XML document, so a worker can start at any page, and no DTD is ever read."""

    namespaces: tuple[tuple[str, str], ...]
    """The key and local name of every namespace except the main one, which holds the articles."""
    # `boundary` matches where the file can be split among workers. `text_fraction` estimates the ratio of prose to file
    # content, for sizing partitions.
    boundary = re.compile(b"</page>")
    text_fraction = 0.5

    @classmethod
    def from_head(cls, head: bytes) -> "MediaWikiReader":
        header = head.partition(b"<page>")[0].decode(errors="replace")
        return cls(tuple(dict(_NAMESPACE.findall(header)).items()))

    def read_records(self, stream: ChunkStream, handler: BadRecordHandler) -> Iterator[bytes]:
        from ..wikipedia.wikitext import MarkupStripper

        # HIDDEN_NAMESPACE_KEYS identifies the namespaces of files and categories, whose links are not prose.
        stripper = MarkupStripper(name for key, name in self.namespaces if key in HIDDEN_NAMESPACE_KEYS)

        def parse_article(entry: bytes) -> object:
            page = _parse_page(entry)
            if page is None or (wikitext := self._extract_wikitext(page)) is None:
                return None
            fields = {name: page.findtext(path, "") for name, path in _FIELD_PATHS.items()}
            # This attaches the `fields` that the user selected, with the title as the default id.
            return self.annotate_document(stripper.strip_markup(wikitext), fields, fields["title"])

        # An entry is the input up to the next `</page>`. One that parses to None yields no record.
        return parse_entries(stream, b"</page>", parse_article, handler)

    def _extract_wikitext(self, page: ElementTree.Element) -> str | None:
        """Return the page's wikitext, or None if the page is not an article."""
        if (namespace := page.findtext("ns")) is not None:
            is_article = namespace == "0"
        else:  # Dumps from before 2012 show the namespace only in the title.
            is_article = not page.findtext("title", "").startswith(tuple(f"{name}:" for _, name in self.namespaces))
        if not is_article or page.find("redirect") is not None:
            return None
        revisions = page.findall("revision")
        if not revisions:
            return ""
        wikitext = revisions[-1].findtext("text", "")
        is_prose = revisions[-1].findtext("model", "wikitext") == "wikitext" and wikitext[:9].upper() != "#REDIRECT"
        return wikitext if is_prose else None


def _parse_page(entry: bytes) -> ElementTree.Element | None:
    """Parse the `<page>` element at the end of `entry`. Return None for the text after the dump's last page."""
    start = max(0, entry.find(b"<page>"))
    line_offset = entry.count(b"\n", 0, start)
    if not entry.endswith(b"</page>"):
        if start or b"</mediawiki>" not in entry:
            raise BadRecordError("the dump is truncated, or is not a MediaWiki dump. Download it again.", line_offset)
        return None
    if not entry.startswith(b"<page>", start):
        raise BadRecordError("this </page> has no <page>.")
    try:
        return ElementTree.fromstring(entry[start:])
    except ElementTree.ParseError as error:
        decode_record(entry)  # Invalid UTF-8 raises a more specific error.
        message = f"the page is not valid XML: {ErrorString(error.code)}."
        raise BadRecordError(message, line_offset + error.position[0] - 1) from None
