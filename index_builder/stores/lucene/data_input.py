"""Map Lucene's files, and read their primitive types in Python. This is the notation for all formats in the package:

    int32, int64   signed, big-endian
    vint           unsigned, 7 bits per byte, least significant first; the top bit is set if another byte follows
    string         vint size, UTF-8 bytes
    map            int32 count, then that many pairs of strings
    header(name)   CODEC_MAGIC, string name, int32 version
    bits(n, w)     n values of w bits each in one bit stream, most significant bit first

A file pointer is relative to the first byte of its file, even if that file is stored inside a compound file.
"""

from dataclasses import dataclass
from pathlib import Path

from ...errors import BadIndexError
from ...jit import UInt8Array
from ...jit.byte_arrays import read_varint
from ..mapped_file import MappedFile

CODEC_MAGIC = bytes.fromhex("3fd76c17")
_HINT = "Copy, unpack or build the index again."


@dataclass(frozen=True)
class LuceneFile:
    """A file on disk, or the `byte_range` of a compound file that holds one. `name` identifies it in messages."""

    name: str
    mapped_file: MappedFile
    byte_range: tuple[int, int] | None = None

    @classmethod
    def from_path(cls, path: Path) -> "LuceneFile":
        try:
            return cls(str(path), MappedFile(path))
        except FileNotFoundError:
            raise BadIndexError(f"{path} is missing from its index. {_HINT}") from None
        except (PermissionError, IsADirectoryError) as error:
            raise BadIndexError(f"Cannot read {path}: {error.strerror}.") from error

    @property
    def data(self) -> UInt8Array:
        data = self.mapped_file.data
        return data[slice(*self.byte_range)] if self.byte_range else data

    def make_corruption_error(self, reason: str) -> BadIndexError:
        return BadIndexError(f"{self.name} is corrupt: {reason}. {_HINT}")


class DataInput:
    """Reads values sequentially from `offset`. Reading past the end of the file raises BadIndexError."""

    def __init__(self, file: LuceneFile) -> None:
        self.file = file
        self.offset = 0
        self._view = file.data.data

    def read_bytes(self, size: int) -> bytes:
        self._advance_to(self.offset + size)
        return bytes(self._view[self.offset - size : self.offset])

    def read_int32(self) -> int:
        return int.from_bytes(self.read_bytes(4), signed=True)

    def read_int64(self) -> int:
        return int.from_bytes(self.read_bytes(8), signed=True)

    def read_vint(self) -> int:
        # For a truncated or overlong vint, `next_offset` is past the end of the data, so `_advance_to` raises.
        value, next_offset = read_varint(self._view, self.offset)  # type: ignore[arg-type]
        self._advance_to(next_offset)
        return value

    def read_string(self) -> str:
        return self.read_bytes(self.read_vint()).decode(errors="replace")

    def read_map(self) -> dict[str, str]:
        return {self.read_string(): self.read_string() for _ in range(self.read_int32())}

    def expect_bytes(self, expected: bytes, description: str) -> None:
        start = self.offset
        if self.read_bytes(len(expected)) != expected:
            raise self.file.make_corruption_error(f"expected {description} at byte {start}")

    def expect_header(self, name: str, version: int = 0) -> None:
        self.expect_bytes(CODEC_MAGIC + bytes([len(name)]) + name.encode() + version.to_bytes(4), f"a {name} header")

    def _advance_to(self, offset: int) -> None:
        if offset > len(self._view):
            raise self.file.make_corruption_error(f"the value at byte {self.offset} is truncated or malformed")
        self.offset = offset
