"""Corpora that are Python objects: data frames, and iterables of texts or token lists."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from itertools import batched, chain, islice
from typing import Any

from ..utils.tables import find_column, wrap_frame
from ..utils.text_files import prefix_errors
from .fields import find_field_columns
from .options import FieldSelection
from .records import (
    SAMPLE_DOCUMENTS,
    AnnotatedDocument,
    BadRecordError,
    BadRecordHandler,
    encode_document,
    encode_entries,
    encode_token_lists,
    has_sentence_lists,
    normalize_document,
)

_BATCH_SIZE = 64


class Documents:
    """An iterable of texts and token lists. Its first `SAMPLE_DOCUMENTS` items are read ahead, whatever its type.

    `columns` has each selected field's value for each document.
    """

    def __init__(self, source: Iterable[Any], columns: Mapping[str, Sequence[Any]] | None = None) -> None:
        self._source = source
        self._columns = columns or {}
        remaining = iter(source)
        self.sample = list(map(_copy_document, islice(remaining, SAMPLE_DOCUMENTS)))
        self._first_pass: Iterator[Any] | None = chain(self.sample, remaining)
        self.are_sentences = has_sentence_lists(self.sample, lambda document: document)
        """Whether a list holds the sentences of one text, rather than tokens."""

    @classmethod
    def from_frame(cls, frame: Any, field: str, selection: FieldSelection) -> "Documents":
        """Read the column `field`, a name or a number from 1, of a data frame of any library that narwhals supports."""
        with prefix_errors("The data frame"):
            frame = wrap_frame(frame)
            name = frame.columns[find_column(field, list(map(str, frame.columns)), "field=")]
            # The keys of `options_by_field` are the id and metadata fields that the user selected.
            columns = _read_field_columns(frame, selection) if selection.options_by_field else None
        return cls(frame.get_column(name).to_list(), columns)

    def __iter__(self) -> Iterator[Any]:
        first_pass = self._first_pass
        self._first_pass = None
        return first_pass or iter(self._source)

    def read_records(self, handler: BadRecordHandler) -> Iterator[bytes]:
        """Yield each document as a line of UTF-8, after its encoded fields if any are selected."""
        handler = handler.with_location("The document at index")
        if self._columns:
            yield from encode_entries(
                enumerate(self._annotate_documents()), lambda entry: entry, handler, self.are_sentences
            )
            return
        # A generator is not batched: it may be slow, or may reuse one list for all its documents.
        batch_size = _BATCH_SIZE if isinstance(self._source, list | tuple) else 1
        for batch_index, batch in enumerate(batched(self, batch_size, strict=False)):
            # `encode_token_lists` is a fast path. It returns None unless every document is a list of single words.
            if len(batch) > 1 and not self.are_sentences and (records := encode_token_lists(batch)):
                yield records
                continue
            for index, document in enumerate(batch, batch_index * batch_size):
                try:
                    yield encode_document(document, self.are_sentences)
                except BadRecordError as error:
                    # This raises InputError or, with `skip_bad`, returns an empty record.
                    yield handler.handle_error(index, error)

    def _annotate_documents(self) -> Iterator[AnnotatedDocument]:
        for document, *values in zip(self, *self._columns.values(), strict=True):
            yield AnnotatedDocument(document, dict(zip(self._columns, values, strict=True)))


def _read_field_columns(frame: Any, selection: FieldSelection) -> dict[str, Sequence[Any]]:
    """Return the values of each selected field of a narwhals `frame`. A pandas index counts as a column."""
    import narwhals

    index = narwhals.maybe_get_index(frame)
    index_names = [] if index is None else [str(name or "index") for name in index.names]
    # A column hides an index level of the same name.
    header = [*map(str, frame.columns), *("" if name in frame.columns else name for name in index_names)]
    columns = {}
    for name, number in find_field_columns(selection, header).items():
        if number < len(frame.columns):
            series = frame[:, number]
            # A list would widen 32-bit floats, which adds digits.
            columns[name] = series.to_numpy() if series.dtype.is_float() else series.to_list()
        else:
            assert index is not None
            columns[name] = list(index.get_level_values(number - len(frame.columns)))
    return columns


def _copy_document(document: object) -> object:
    """Copy a token list, which its generator may reuse. An invalid item is returned as is, and reported later."""
    with suppress(BadRecordError):
        return normalize_document(document)
    return document
