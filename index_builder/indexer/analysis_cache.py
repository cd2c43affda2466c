"""Memoize an analysis: map each distinct string of a text to the IDs of its terms, analyzing it only once.

A string is the text between two ASCII white space characters, and LINE_END is the ID that stands for a line feed.
A string's entry in the array `entries` is one of:

- the ID of its only term, if it is not negative;
- `_BLANK`, if the string counts as white space;
- `_FIRST_LIST - offset`, if it has no term or several. They are in `term_lists` from `offset`, up to a LINE_END.
"""

from collections.abc import Callable, Collection

import numpy as np

from ..jit import Int32Array, Int64Array, UInt8Array, kernel
from ..jit.bits import prefetch
from ..stores.empty_rows import EmptyRowEncoder
from .hash_table import LINE_END
from .string_table import StringTable, ensure_capacity

_FIRST_LIST = -2
_BLANK = np.iinfo(np.int32).min


@kernel
def _expand_strings(
    string_ids: Int32Array,
    entries: Int32Array,
    term_lists: Int32Array,
    keeps_blank_lines: int,
    state: Int64Array,
    term_ids: Int32Array,
    is_document: UInt8Array,
) -> int:
    """Write each string's terms to `term_ids`, with LINE_END after each document, and a flag for each line.

    `state` is (strings read, term IDs written, whether a document is open, lines read). Returns 1 if `term_ids` was
    full first: grow it, and call again with the same `state`.
    """
    index = state[0]
    output_size = state[1]
    is_document_open = state[2]
    line_count = state[3]
    while index < len(string_ids) and output_size < len(term_ids):
        string_id = string_ids[np.uint64(index)]
        prefetch(entries, string_ids[np.uint64(min(index + 32, len(string_ids) - 1))])
        if string_id == LINE_END:
            term_ids[output_size] = LINE_END
            is_document[np.uint64(line_count)] = is_document_open | keeps_blank_lines
            line_count += 1
            output_size += is_document_open | keeps_blank_lines
            is_document_open = 0
        elif entries[np.uint64(string_id)] >= 0:
            term_ids[np.uint64(output_size)] = entries[np.uint64(string_id)]
            output_size += 1
            is_document_open = 1
        elif entries[string_id] != _BLANK:
            list_offset = _FIRST_LIST - entries[string_id]
            output_stop = output_size
            while term_lists[list_offset] != LINE_END and output_stop < len(term_ids):
                term_ids[output_stop] = term_lists[list_offset]
                output_stop += 1
                list_offset += 1
            if term_lists[list_offset] != LINE_END:
                break
            output_size = output_stop
            is_document_open = 1
        index += 1
    state[0] = index
    state[1] = output_size
    state[2] = is_document_open
    state[3] = line_count
    return int(index < len(string_ids))


class AnalysisCache:
    """Encodes text as term IDs.

    `analyze` maps a text with a string on each line to a text with that string's terms on the same line.
    `intern_terms` returns the term IDs of such a text, with LINE_END for each line feed. A line whose strings all pass
    `is_blank` is not a document; without `is_blank`, every line is one. `empty_rows` records which lines were.
    """

    def __init__(
        self,
        intern_terms: Callable[[bytes], Int32Array],
        analyze: Callable[[str], str],
        is_blank: Callable[[str], bool] | None = None,
        empty_rows: EmptyRowEncoder | None = None,
    ) -> None:
        self._intern_terms = intern_terms
        self._analyze = analyze
        self._is_blank = is_blank
        self._empty_rows = empty_rows
        self._strings = StringTable()
        self._entries = np.empty(0, np.int32)
        self._term_lists = np.empty(0, np.int32)
        self._term_lists_size = 0

    @property
    def nbytes(self) -> int:
        return self._strings.nbytes + 4 * (self._strings.string_count + self._term_lists_size)

    def encode_text(self, data: bytes, is_document_open: bool = False) -> tuple[Int32Array, bool]:
        """Return the term IDs, with LINE_END after each document, and whether the last document is still open."""
        first_new_id = self._strings.string_count
        # The table assigns consecutive IDs, so the new strings are those from `first_new_id` on.
        string_ids = self._strings.intern_text(data)
        if self._strings.string_count > first_new_id:
            self._analyze_new_strings(first_new_id)
        state = np.array([0, 0, is_document_open, 0], np.int64)
        term_ids = np.empty(len(string_ids) + len(string_ids) // 32 + 1, np.int32)
        is_document = np.empty(len(string_ids), np.uint8)
        keeps_blank_lines = self._is_blank is None
        while _expand_strings(
            string_ids, self._entries, self._term_lists, keeps_blank_lines, state, term_ids, is_document
        ):
            term_ids = ensure_capacity(term_ids, state[1], len(term_ids) + 1)
        _, output_size, is_document_open, line_count = state.tolist()
        if self._empty_rows:
            self._empty_rows.add_rows(is_document[:line_count])
        return term_ids[:output_size], bool(is_document_open)

    def restrict_to_terms(self, target_terms: Collection[bytes]) -> None:
        """Save time by encoding most terms outside `target_terms` as one placeholder term.

        Call this before `encode_text`, and only if `analyze` leaves strings in lower-case ASCII unchanged.
        """
        placeholder = b"0" * (1 + max(map(len, target_terms), default=0))
        self.encode_text(b" ".join([placeholder, *filter(bytes.isascii, target_terms), b"\n"]))
        # From now on, the table gives most unknown strings in lower-case ASCII the ID 0, which is the placeholder's.
        self._strings.target_count = self._strings.string_count

    def _analyze_new_strings(self, first_id: int) -> None:
        # Python's string methods are several times faster on a text that is all ASCII.
        string_ids, texts = self._strings.partition_by_ascii(first_id)
        # `texts` holds the ASCII strings and the others, one string per line, in the order of `string_ids`.
        term_ids = self._intern_terms(b"".join(self._analyze(text).encode() for text in texts))
        line_ends = np.flatnonzero(term_ids == LINE_END)
        term_counts = np.diff(line_ends, prepend=-1) - 1
        entries = term_ids[line_ends - term_counts]
        needs_list = term_counts != 1
        list_sizes = term_counts[needs_list] + 1
        entries[needs_list] = _FIRST_LIST - (self._term_lists_size + np.cumsum(list_sizes) - list_sizes)
        if self._is_blank:
            for index in np.flatnonzero(term_counts == 0).tolist():
                if self._is_blank(self._strings.get_string(string_ids[index])):
                    entries[index] = _BLANK
        self._entries = ensure_capacity(self._entries, first_id, self._strings.string_count)
        self._entries[string_ids] = entries

        start = self._term_lists_size
        self._term_lists_size += int(list_sizes.sum())
        self._term_lists = ensure_capacity(self._term_lists, start, self._term_lists_size)
        self._term_lists[start : self._term_lists_size] = term_ids[np.repeat(needs_list, term_counts + 1)]
