"""File names and file checksums of a Whoosh index.

The term and postings files have page checksums, in regions that Whoosh does not read. For each file, the manifest
records `[size, CRC-32 of the bytes that no page checksum covers]`.
"""

import os
import re
from pathlib import Path

from ..mapped_file import map_file
from ..page_checksums import CHECKSUM_SIZE, PAGE_SIZE, ChecksummedFile, compute_trailer_crc

INDEX_NAME = "MAIN"
FIELD_NAME = "text"
TERMS_SUFFIX = ".trm"
POSTINGS_SUFFIX = ".pst"
LENGTH_BYTES_SUFFIX = f"._{FIELD_NAME}_len.col"
STORED_FIELDS_SUFFIX = "._stored.col"
SEGMENT_SUFFIXES = (TERMS_SUFFIX, POSTINGS_SUFFIX, LENGTH_BYTES_SUFFIX, STORED_FIELDS_SUFFIX)
# Whoosh opens the table of contents (TOC) with the highest generation, and each of its commits adds 1. palmettopy's
# generations are multiples of this step, so that the two can be distinguished.
GENERATION_STEP = 1000
_TOC_PATTERN = re.compile(rf"_{INDEX_NAME}_([0-9]{{1,9}})\.toc")


def format_toc_name(generation: int) -> str:
    return f"_{INDEX_NAME}_{generation}.toc"


def format_segment_name(generation: int, number: int) -> str:
    return f"{INDEX_NAME}_{generation}n{number:06}"


def list_generations(directory: Path) -> list[int]:
    """Return the generation of each TOC file in `directory`."""
    return [int(match[1]) for path in directory.glob("*.toc") if (match := _TOC_PATTERN.fullmatch(path.name))]


def sync_and_checksum_file(path: Path) -> list[int]:
    """Flush a finished file to disk, and return its manifest entry."""
    with path.open("r+b") as file:
        os.fsync(file.fileno())
    data = map_file(path)
    # The trailer is everything after the checksummed pages: the whole file if it has none.
    return [len(data), compute_trailer_crc(data, _count_checksummed_pages(path, len(data)))]


def open_checksummed_file(path: Path, entry: list[int]) -> ChecksummedFile:
    """Map a file, and check it against its manifest entry."""
    size, trailer_crc = entry
    return ChecksummedFile(path, size, _count_checksummed_pages(path, size), trailer_crc)


def _count_checksummed_pages(path: Path, size: int) -> int:
    return size // (PAGE_SIZE + CHECKSUM_SIZE) if path.suffix in (TERMS_SUFFIX, POSTINGS_SUFFIX) else 0
