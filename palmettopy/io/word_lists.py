"""Read a list of words, such as the axis of a matrix, from lines, a table or JSON. No row is dropped."""

import json
import os
import re
from collections.abc import Iterable
from itertools import takewhile
from typing import Any

from index_builder.errors import InputError
from index_builder.utils.tables import (
    DELIMITERS,
    ROW_NUMBER_NAME,
    WHITESPACE,
    Table,
    is_binary_table,
    is_number,
    is_sequential,
    normalize_name,
    parse_table,
    unescape_formula,
)
from index_builder.utils.text_files import decode_text, prefix_errors, read_input_file

from ..topics.matrices import list_vocabulary_words

# Column names, lower-cased and with only their letters and digits. A column of ids may be unnamed, or pandas' `0`.
_WORD_NAME = re.compile(r"(?:word|term|token|keyword|feature)s?|vocab(?:ulary)?")
_ID_NAME = re.compile(r"|0|.*(?:id|index|idx)|no|nr|number|column|row")
# A line that starts a JSON list or object with a string: `["river"`, `{"river"` or `[{"word"`.
_JSON_START = re.compile(r'^ *[\[{][\s{]*"[^"\n]*"', re.MULTILINE)
# A JSON list of objects, or JSON Lines.
_JSON_RECORDS = re.compile(r"\s*(\[|\{.*\}\s*\n)\s*\{")
# A Markdown code fence, Excel's delimiter hint, and the document count at the start of gensim's `save_as_text`.
_IGNORED_LINES = re.compile(r"\A\s*```\w*\n|^```\s*\Z|\Asep=.\n|\A\d+\n(?=\d+\t)", re.MULTILINE)
# Comments, empty lines, and a line of several words that an empty line sets apart.
_TITLES = re.compile(r"(?:# \D.*\n|\n|.* .*\n\n)+")
# The start of a list item: `- river`, `1. river` or `1 river`.
_LIST_MARKER = re.compile(r"(?:[-*•]|\d+[.)]?) +\S")
# `.csv` or `.tsv`, before any compression suffix such as `.gz`.
_CSV_SUFFIX = re.compile(r"\.[ct]sv(\.\w+)?$")
_MAX_PHRASE_WORDS = 3


def read_words(path: str | os.PathLike[str]) -> tuple[list[str], list[str]]:
    """Return the words of a file, or of standard input for "-", and notes on how they were read."""
    name = os.fspath(path)
    with prefix_errors("standard input" if name == "-" else name):
        content = read_input_file(name, "words")
        if is_binary_table(content):
            # A workbook or Parquet. If `_is_header` accepts no row, a header is inferred from the table's structure.
            table = parse_table(content, _is_header)
        else:
            table = _parse_text(decode_text(content), is_csv=bool(_CSV_SUFFIX.search(name.lower())))
        if not table.row_count or not any(words := _extract_words(table)):
            raise InputError("it holds no words. Write one word a line.")
        return words, table.notes


def get_frame_words(frame: Any) -> list[str]:
    """Return the column of words of a data frame, in the order of its rows."""
    table = Table.from_frame(frame)
    if len(indices := _find_word_columns(table.header)) != 1:
        raise InputError("The data frame needs one column named 'word'. Otherwise pass the column or the index.")
    return table.get_strings(indices[0])


def _find_word_columns(header: list[str]) -> list[int]:
    return [index for index, name in enumerate(header) if _WORD_NAME.fullmatch(normalize_name(name))]


def _is_header(row: list[str]) -> bool:
    return bool(_find_word_columns(row)) and not any(map(is_number, row))


def _make_table(words: list[str], *numbers: Any, notes: Iterable[str] = ()) -> Table:
    """Return a table with the column "word", and an unnamed column for each of `numbers`."""
    return Table("lines", ["word"] + [""] * len(numbers), [words, *numbers], range(len(words)), list(notes))


def _parse_text(text: str, is_csv: bool) -> Table:
    """Parse JSON, a single line of words, words before numbers, a delimited table, or else a word on each line."""
    if _JSON_START.search(text):
        return parse_table(text, _is_header) if _JSON_RECORDS.match(text) else _make_table(_parse_json(text))
    text = _IGNORED_LINES.sub("", text).rstrip(WHITESPACE)
    lines = [line.strip(WHITESPACE) for line in text.split("\n")]
    rows = list(filter(None, lines))
    if len(lines) == 1 and not is_number(text.rpartition(" ")[2]):
        return _make_table(re.split(" *[,;\t] *" if re.search("[,;\t]", text) else " +", lines[0]))
    if not all(re.search(r"[,;|] |\t", row) for row in rows) and (table := _parse_spaced_numbers(lines)):
        return table
    # A list may have words such as `1,000`, so most lines must have the delimiter.
    if any(2 * sum(delimiter in row for row in rows) > len(rows) for delimiter in DELIMITERS):
        return parse_table(text, _is_header)
    if 2 * sum(len(row.split()) > _MAX_PHRASE_WORDS for row in rows) > len(rows):
        raise InputError("most of its lines have many words, like topics or texts. Write one word or phrase a line.")
    if all(map(_LIST_MARKER.match, rows)):
        raise InputError("every line starts with a number or a bullet. Remove those, or put a tab after each.")
    if is_csv or all(row[0] == row[-1] == '"' for row in rows):
        lines = [line[1:-1].replace('""', '"') if re.fullmatch('".*"', line) else line for line in lines]
    return _parse_lines(lines, is_csv)


def _parse_spaced_numbers(lines: list[str]) -> Table | None:
    """Parse lines that all end in counts or ids, such as `new york 7`, below an optional header."""
    rows = [re.split(" +", line) for line in lines]
    if _is_header(rows[0]):
        del rows[0]
    number_count = min((len(list(takewhile(is_number, row[:0:-1]))) for row in rows if row[0]), default=0)
    if not number_count:
        return None
    words = [" ".join(row[:-number_count]) for row in rows]
    return _make_table(
        words, [row[-1] for row in rows], notes=[f"Numbers end each line, so the first word is {words[0]!r}."]
    )


def _parse_lines(lines: list[str], is_csv: bool) -> Table:
    """Parse a word on each line. Only a CSV file, or a title, shows that a line such as `word` is the header."""
    title_count = match[0].count("\n") if (match := _TITLES.match("\n".join(lines))) else 0
    # pandas names an unnamed column 0, but a sorted vocabulary may start with 0 too.
    is_pandas_header = lines[0] == "0" and not any(line[:1].isdecimal() for line in lines[1:])
    has_header = is_pandas_header or _is_header([lines[title_count]])
    if has_header and (is_csv or title_count):
        notes = [f"Line 1 ({lines[0][:40]!r}) is read as a title."] if title_count else []
        return _make_table(lines[title_count + 1 :], notes=notes)
    if has_header or (title_count and lines[0]) or (is_csv and lines[0] == "0"):
        raise InputError(
            f"the first line, {lines[0][:40]!r}, may be a header, a title or a word. Remove it, or, to keep it as a "
            "word, give the words as a JSON list."
        )
    return _make_table(lines)


def _parse_json(text: str) -> list[str]:
    """Parse a list of words, a mapping between words and their ids, or `palmetto vocabulary`'s JSON."""
    try:
        data: Any = json.loads(text)
        if isinstance(data, dict) and isinstance(data.get("words"), list):
            data = [entry["word"] if isinstance(entry, dict) else entry for entry in data["words"]]
        elif isinstance(data, dict) and all(isinstance(word, str) for word in data.values()):
            data = {int(number): word for number, word in data.items()}
        # A mapping's words are ordered by their ids, which must be 0, 1, 2, ...
        return list_vocabulary_words(data)
    except json.JSONDecodeError as error:
        raise InputError(f"line {error.lineno} is not valid JSON: {error.msg}.") from None
    except (ValueError, TypeError, KeyError, RecursionError):
        raise InputError("JSON must hold a list of words, or number the words 0, 1, 2 and so on.") from None


def _extract_words(table: Table) -> list[str]:
    """Return the column named as words, or else the only one that is not numeric."""
    # `is_numeric` is true if most of the column's non-missing values are numbers.
    indices = _find_word_columns(table.header) or [
        index for index in range(len(table.header)) if not table.is_numeric(index)
    ]
    if len(indices) != 1:
        raise InputError("it is a table, but not exactly one column has words. Give their column the name word.")
    words = table.get_strings(indices[0])
    if table.format_name == "CSV" and table.header == ["word", "count", "documents"]:
        # This is the CSV of `palmetto vocabulary`, which escapes words that a spreadsheet would evaluate.
        words = list(map(unescape_formula, words))
    if len(table.header) > 1:
        return _sort_by_ids(words, table)
    # In a single column, an empty row keeps its position.
    words_by_line = dict(zip(table.line_numbers, words, strict=True))
    return [words_by_line.get(line, "") for line in range(min(words_by_line), max(words_by_line) + 1)]


def _sort_by_ids(words: list[str], table: Table) -> list[str]:
    """Order the words by a column that numbers them, as in gensim's `save_as_text`, which is sorted by word."""
    orders = {}
    for index, name in enumerate(map(normalize_name, table.header)):
        ids = [cell.removesuffix(".0") for cell in table.get_strings(index)]
        # After the words and without a name, descending numbers are counts.
        # `is_sequential` tests for consecutive integers from one of the given starts, by default 0 or 1.
        if index and (not _ID_NAME.fullmatch(name) or (not name and is_sequential(ids[::-1]))):
            continue
        rows = sorted(range(len(ids)), key=lambda row: (len(ids[row]), ids[row]))
        if is_sequential([ids[row] for row in rows], (0, 1) if name.endswith("id") else (0,)):
            orders[index] = tuple(words[row] for row in rows)
    # `ROW_NUMBER_NAME` matches the names under which pandas and R save row numbers: "", `Unnamed: 0` or `index`.
    has_row_numbers = table.has_header and ROW_NUMBER_NAME.fullmatch(normalize_name(table.header[0]))
    # Saved row numbers are ignored if another column has ids.
    if has_row_numbers and orders.pop(0, tuple(words)) != tuple(words) and not orders:
        raise InputError(
            "its first column may hold the words' ids, or row numbers from before a sort. For ids, name it id. "
            "To keep the file's order, remove it."
        )
    if len(set(orders.values())) > 1:
        raise InputError(f"{' and '.join(map(table.describe_column, orders))} number the words differently. Keep one.")
    return list(next(iter(orders.values()), words))
