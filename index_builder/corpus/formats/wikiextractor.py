"""The two forms of wikiextractor's output: `<doc>` elements, and JSON Lines."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from ..options import DEFAULT_FIELD
from ..records import BadRecordError, BadRecordHandler, decode_record
from ..streams import ChunkStream
from ..wikipedia.markup_names import DROPPED_TAGS, INLINE_TAGS, OTHER_NAMESPACES, SPACING_TAGS, unescape_entities
from ..wikipedia.variants import select_first_variants
from .base import RecordReader, parse_entries
from .json_formats import JsonLinesReader

# One article: the line `<doc id="12" url="..." title="Anarchism">`, the text, and `</doc>`.
_DOC = re.compile(r'\s*<doc (?P<attributes>id=[^\n]*?) title="(?P<title>[^\n]*)">[ \t]*\n(?P<text>.*)</doc>', re.DOTALL)
_ATTRIBUTE = re.compile(r'(\w+)="([^"]*)"')
# A known HTML or wiki tag, such as `<br/>` or `</ref>`.
_LEFTOVER_TAG = re.compile(rf"</?(?:{'|'.join(DROPPED_TAGS + INLINE_TAGS + SPACING_TAGS)})(?:[\s/][^<>]*)?>")


@dataclass(frozen=True)
class DocReader(RecordReader):
    # The pattern at which the file can be split among workers.
    boundary = re.compile(rb"[\r\n]</doc>")

    def read_records(self, stream: ChunkStream, handler: BadRecordHandler) -> Iterator[bytes]:
        return parse_entries(stream, b"\n</doc>", self._parse_article, handler)

    def _parse_article(self, entry: bytes) -> object:
        if entry.isspace():
            return None
        doc = _match_doc(entry)
        fields = dict(_ATTRIBUTE.findall(doc["attributes"]), title=unescape_entities(doc["title"]))
        # This attaches the `fields` that the user selected. None, for a page that is not an article, yields no record.
        return self.annotate_document(_clean_article(doc["title"], doc["text"]), fields, default_id=fields["title"])


@dataclass(frozen=True)
class JsonArticleReader(JsonLinesReader):
    field: str = DEFAULT_FIELD

    def get_default_id(self, entry: dict[str, Any]) -> object:
        return unescape_entities(str(entry.get("title", "")))

    def extract_document(self, entry: dict[str, Any]) -> Any:
        text = super().extract_document(entry)
        return _clean_article(str(entry.get("title", "")), text) if isinstance(text, str) else text


def _match_doc(entry: bytes) -> re.Match[str]:
    doc = _DOC.fullmatch(decode_record(entry)) if entry.endswith(b"</doc>") else None
    if not doc or "\n<doc id=" in doc["text"]:
        blank_line_count = entry.count(b"\n", 0, len(entry) - len(entry.lstrip()))
        message = "expected one <doc id=... title=...> and its </doc>. Check that the file is not truncated."
        raise BadRecordError(message, blank_line_count)
    return doc


def _clean_article(title: str, text: str) -> str | None:
    """Remove the title line and the markup that wikiextractor leaves. Return None if the page is not an article."""
    prefix, colon, _ = title.partition(":")
    # OTHER_NAMESPACES has the English title prefixes of pages that are not articles, such as `Talk` and `Category`.
    if colon and prefix in OTHER_NAMESPACES:
        return None
    text = unescape_entities(text)
    first_line, line_end, body = text.partition("\n")
    if line_end and first_line.strip() == unescape_entities(title).strip():
        text = body
    # `select_first_variants` keeps the first spelling in script conversion markup, such as `-{zh-cn:软件;zh-tw:軟體}-`.
    return _LEFTOVER_TAG.sub(" ", select_first_variants(text)).strip()
