"""Select a file's reader by `--format`, else by the structure of its first bytes, else by its suffix."""

import os
import re
from statistics import mode

from ...errors import InputError
from ...utils.tables import PARQUET_MAGIC
from ...utils.text_files import LFS_POINTER_MESSAGE, LFS_POINTER_PREFIX, prefix_errors
from ..options import DEFAULT_FIELD, ReadOptions
from ..sources import CorpusFile
from .base import SAMPLE_BYTES, Reader
from .parquet import ParquetReader
from .plain import FileReader, LineReader, is_binary

_SAMPLE_LINES = 100
_MAX_WORD_BYTES = 30
_FORMATS_WITHOUT_FIELDS = ("lines", "files", "mediawiki", "wikiextractor")
_FORMATS_BY_SUFFIX = {
    ".csv": "csv",
    ".tsv": "tsv",
    ".tab": "tsv",
    ".json": "json",
    ".jsonl": "jsonl",
    ".ndjson": "jsonl",
    ".parquet": "parquet",
}
_WORKBOOK_SUFFIXES = (".xlsx", ".xlsm", ".xls", ".ods")
_MARKUP_SUFFIXES = (".xml", ".html", ".htm", ".xhtml", ".sgm", ".sgml", ".sql", ".warc", ".wet", ".conllu")
# The start of XML, HTML or WARC: a declaration, a tag that is closed or followed by another, a tag with an attribute,
# or `WARC/1`.
_MARKUP = rb"(?s)<[?!][a-zA-Z-]|<([\w:]++)(?:\s[^<>]*)?>(?:\s*\n\s*<|.*</\1>)|<\w+ [\w:]+=|WARC/\d"
_WIKIEXTRACTOR_JSON = rb'\{"id": "\d+", ("revid": "\d*", )?"url": "[^"]*\?curid=\d+", "title"'
# A header line with a column named `text`, such as `id,text`.
_TEXT_COLUMN = rb'(?i)^"?text"?[,;\t]\S|\S[,;\t]"?text"?([,;\t]|$)'
_SIGNATURES = {
    rb"(<\?xml[^>]*>\s*)?<(mediawiki|page)[\s>]": "mediawiki",
    rb"<doc id=": "wikiextractor",
    rb'\{\s*"index"\s*:\s*\{.*\}\s*\}\s*\n': "cirrussearch",
    rb'\{[ \t]*"[^\n]*+\n\s*\{': "jsonl",
    rb'\{\s*"(?:[^"\\\n]|\\.)*+"\s*:': "json",
    rb'(\[\s*)+(\{\s*"|"(?:[^"\\\n]|\\.)*+"\s*[,\]])': "json",
}
"""Maps a pattern for the start of a file to its format. The first match counts."""
# Up to nine lines that an export may have before its first record.
_PREAMBLE = rb"(.*\n){0,9}?"
_UNSUPPORTED_SIGNATURES = {
    _PREAMBLE + rb"TY +- .*\n+[A-Z][A-Z0-9] +- ": "is RIS. Export the records as CSV",
    _PREAMBLE + rb"PT[ \t][A-Z] *\n+[A-Z]{2}\s": "is a Web of Science export. Export the records as tab-delimited text",
    _PREAMBLE + rb"PMID- \d+ *\n": "is a PubMed export. Convert the records to CSV",
    _PREAMBLE + rb"RT [\w,/ ]+\n+(SR|ID|A1|T1) ": "is a RefWorks export. Convert the records to CSV",
    _PREAMBLE + rb"%0 .*\n+%\S ": "is an EndNote export. Convert the records to CSV",
    _PREAMBLE + rb"@\w+ ?\{[^\s,]*,\s*\w+\s*=": "is BibTeX. Convert the records to CSV",
    rb"""(\[\s*)+'[^'\n]*'\s*[,\]]|(\[\s*)?\{'[^'\n]*':""": "contains Python values. Save it as JSON Lines",
    rb"__label__\S": "has fastText labels among its words. Remove them",
    rb"WEBVTT\s|\d+\n[\d:,.]+ --> ": "contains subtitles. Extract their text first",
    rb"From \S+ .*\d{4}\n[\w-]+: ": "is a mailbox. Extract the messages' text first",
    rb"-DOCSTART-\s|# (sent_id|newdoc|global\.columns)\b": "is CoNLL. Put each document's tokens on one line",
    rb"%%MatrixMarket|(\d+ *\n){3}\d+ \d+ \d+ *\n|(\S+( \d+:[\d.]+)+ *\n){2}": (
        "contains word counts, which have no word order. Index the original texts"
    ),
}
"""Line-oriented formats that do not have one document a line, each with the problem and the fix for its error."""
_ARCHIVE_SIGNATURES = {"zip": rb"PK\x03\x04", "tar": rb"(?s).{257}ustar( {2})?\0"}
_COLUMN_SEPARATORS = {"\t": r"\t", "|": r"\|(?! )", ";": r";(?! )", ",": r",(?! |(?<=\d,)\d{3}\b)"}
"""Maps a delimiter to a pattern for its use between cells. Before a space, or inside a number, it is punctuation."""


class ArchiveError(InputError):
    """A corpus file is a zip or tar archive, whose members are not read."""


def select_reader(file: CorpusFile, head: bytes, options: ReadOptions) -> Reader:
    """Return the reader for a file whose decoded text starts with `head`."""
    start = head.lstrip()
    if not start and options.format != "files":
        return LineReader()
    _reject_archive(file, head, options)
    with prefix_errors(file.name):
        if start.startswith(LFS_POINTER_PREFIX):
            raise InputError(f"it {LFS_POINTER_MESSAGE}")
        format_name = options.format or _detect_format(file, start, options.field)
        if options.field and format_name in _FORMATS_WITHOUT_FIELDS:
            raise InputError(f"it is read as {format_name}, which has no fields. Omit --field, or change --format.")
        if file.is_pipe and format_name in ("parquet", "excel"):
            raise InputError(f"{format_name} cannot be read from a pipe. Save it to disk first.")
        # `options.selection` names the id and metadata fields to read, and `options.field` names the text field.
        reader = _create_reader(file, head, format_name, options).with_selection(options.selection)
    options.detected_formats.add(reader.describe_format(format_name))
    return reader


def _reject_archive(file: CorpusFile, head: bytes, options: ReadOptions) -> None:
    """Raise ArchiveError for a zip or tar file. In a directory of documents, it is only a bad record."""
    # A workbook is a zip file too.
    # `file.in_directory` means that the file was found by walking a directory, rather than named by the user.
    is_workbook = options.format == "excel" or _get_suffix(file) in _WORKBOOK_SUFFIXES
    if is_workbook or (file.in_directory and options.format == "files"):
        return
    for kind, signature in _ARCHIVE_SIGNATURES.items():
        if re.match(signature, head):
            raise ArchiveError(
                f"{file.name} is a {kind} archive. Unpack it first. If it contains an index, give the index's "
                "directory as INDEX; if it contains texts, give their files as the corpus."
            )


def _get_suffix(file: CorpusFile) -> str:
    """Return the file's suffix in lower case, before that of its compression."""
    return os.path.splitext(re.sub(r"\.(gz|bz2|xz|zst)$", "", file.name.lower()))[1]


def _create_reader(file: CorpusFile, head: bytes, format_name: str, options: ReadOptions) -> Reader:
    if format_name in ("lines", "files"):
        return LineReader() if format_name == "lines" else FileReader(file.name)
    from . import delimited, excel, json_formats, mediawiki, wikiextractor

    field = options.field or DEFAULT_FIELD
    match format_name:
        case "jsonl":
            return json_formats.JsonLinesReader.from_head(head, field)
        case "json":
            return json_formats.JsonReader(file.name, field)
        case "cirrussearch":
            return json_formats.CirrusSearchReader(field)
        case "wikiextractor":
            return wikiextractor.JsonArticleReader() if head.lstrip().startswith(b"{") else wikiextractor.DocReader()
        case "mediawiki":
            return mediawiki.MediaWikiReader.from_head(head)
        case "parquet":
            return ParquetReader(field)
        case "excel":
            return excel.WorkbookReader(file, field)
        case _:
            return delimited.DelimitedReader.from_head(head, field, format_name, bool(options.format))


def _detect_format(file: CorpusFile, head: bytes, field: str | None) -> str:
    """Return the format of a file that starts with `head`. Raise InputError if it is unsupported or ambiguous."""
    suffix = _get_suffix(file)
    suffix_format = _FORMATS_BY_SUFFIX.get(suffix)
    start = head[:SAMPLE_BYTES]
    if start.startswith(PARQUET_MAGIC):
        return "parquet"
    if is_binary(start):
        if suffix in _WORKBOOK_SUFFIXES:
            return "excel"
        raise InputError("it is not text. Unpack an archive; for UTF-16, add --encoding utf-16-le.")
    if re.match(_WIKIEXTRACTOR_JSON, start) and not field:
        return "wikiextractor"
    for signature, format_name in _SIGNATURES.items():
        if re.match(signature, head):
            # JSON Lines with only one line in `head` looks like a single JSON object.
            is_single_line = format_name == "json" and suffix_format == "jsonl" and start.startswith(b'{"')
            return "jsonl" if is_single_line else format_name
    for signature, problem in _UNSUPPORTED_SIGNATURES.items():
        if re.match(signature, start):
            raise InputError(f"it {problem}. To index its lines as they are, use --format lines.")
    if suffix_format:
        return suffix_format
    if suffix in _MARKUP_SUFFIXES or re.match(_MARKUP, start):
        raise InputError("it looks like markup. Extract its text first, or use --format lines or --format files.")
    if field or re.search(_TEXT_COLUMN, start.partition(b"\n")[0]):
        return "csv"
    if file.in_directory:
        raise InputError(
            "plain text in a directory is ambiguous. "
            "Use --format files if each file is a document, or --format lines if each line is."
        )
    _reject_columns(head)
    return "lines"


def _reject_columns(head: bytes) -> None:
    """Raise InputError if a delimiter splits most lines into the same number of cells, and some cell is a text.

    Between single words, a delimiter only separates words.
    """
    sample = head.split(b"\n", _SAMPLE_LINES)[:_SAMPLE_LINES]
    lines = [line.decode(errors="replace").strip() for line in sample if line.strip()]
    for delimiter, separator in _COLUMN_SEPARATORS.items():
        rows = [re.split(separator, line) for line in lines]
        column_count = mode(map(len, rows))
        rows = [row for row in rows if len(row) == column_count]
        if min(column_count, len(rows)) < 2 or 4 * len(rows) <= 3 * len(lines):
            continue
        columns = list(zip(*rows, strict=True))
        texts = max(columns, key=lambda cells: sum(map(len, cells)))
        if any(" " in cell.strip() or len(cell.encode()) > _MAX_WORD_BYTES for cell in texts):
            raise InputError(
                f"it has {column_count} columns separated by {delimiter!r}, so it may contain labels or ids. Select "
                f"the text by name or number: --field {columns.index(texts) + 1} is the longest column, which has "
                f"{texts[1][:40]!r}. To read whole lines, use --format lines."
            )
