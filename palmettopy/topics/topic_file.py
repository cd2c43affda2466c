"""`TopicFile`: the input of every file parser."""

import re

from index_builder.errors import InputError
from index_builder.utils.tables import WHITESPACE, is_binary_table
from index_builder.utils.text_files import decode_text

# A Markdown code fence, Excel's declaration of the delimiter, and the log and progress counts of Palmetto's jar.
_ENVELOPE = re.compile(r"\A\s*+(?:```\w*+|sep=.)$|^```\s*+\Z|^.*\[org\.aksw\.palmetto.*+(?:\s++\d++$)*+", re.MULTILINE)
# knitr and reprex put a margin before every line of R's output.
# It is `## ` or `#> `.
_MARGIN = re.compile(r"^#[#>] ?", re.MULTILINE)


class TopicFile:
    """A decoded topic file, and the user's options for reading it.

    Attributes:
        is_binary: Whether it is a workbook or a Parquet file.
        text: The text without what `_ENVELOPE` matches, but with the same line numbers. It is empty if `is_binary`.
        content: The bytes if `is_binary`, or else `text`.
        lines: The non-empty lines, stripped, by line number.
        format: The value of `--topics-format`.
        column: The value of `--topics-column`.
    """

    def __init__(self, content: str | bytes, format: str | None = None, column: str | int | None = None) -> None:
        self.is_binary = isinstance(content, bytes) and is_binary_table(content)
        text = "" if self.is_binary else decode_text(content)
        if format != "plain":
            text = _ENVELOPE.sub(lambda match: "\n" * match[0].count("\n"), text)
            if len(_MARGIN.findall(text)) == sum(map(bool, text.split("\n"))) > 1:
                text = _MARGIN.sub("", text)
        # `WHITESPACE` is ASCII only: as in Java Palmetto, a no-break space is part of a word.
        stripped = (line.strip(WHITESPACE) for line in text.split("\n"))
        self.text = text
        self.content = text or content
        self.lines = {number: line for number, line in enumerate(stripped, 1) if line}
        self.format = format
        self.column = column

    def describe_titles(self, first_data_line: int) -> list[str]:
        """Return a note for each line above `first_data_line`."""
        titles = (number for number in self.lines if number < first_data_line)
        return [f"Line {number} ({self.lines[number][:40]!r}) is read as a title." for number in titles]

    def make_line_error(self, line_number: int, problem: str) -> InputError:
        return InputError(
            f"line {line_number} ({self.lines[line_number][:40]!r}) {problem}. Correct or remove it, or split every "
            "line at white space with --topics-format plain."
        )
