"""Read an index's metadata: its segments, and each segment's files and fields. Unsupported features are rejected here.

segments_N  header("segments"), int64, int32, int32 segment count; per segment: string name, string codec,
            int64 deletions generation or -1, int32; then a map, and an int64 CRC-32 of all preceding bytes
.si         header("Lucene40SegmentInfo"), string Lucene version, int32 document count, byte 1 if compound, ...
.cfe        header("CompoundFileWriterEntries"), vint count; per file in the .cfs: string suffix, int64 offset,
            int64 size
.fnm        header("Lucene42FieldInfos"), vint count; per field: string name, vint number, byte flags, byte,
            map of attributes
"""

import re
import zlib
from dataclasses import dataclass
from pathlib import Path

from ...errors import BadIndexError
from .data_input import CODEC_MAGIC, DataInput, LuceneFile

_RELEASES_BY_FORMAT = {1: "4.6 or 4.7", 2: "4.8", 3: "4.9 or 4.10", 4: "5.0", 5: "5.1 or 5.2"}
_RELEASES_BY_CODEC = {"Lucene3x": "3 or older", "Lucene40": "4.0", "Lucene41": "4.1", "Lucene45": "4.5"}

# Field flags.
_STORE_OFFSETS = 0x04
_STORE_PAYLOADS = 0x20
_OMIT_FREQUENCIES = 0x40
_OMIT_POSITIONS = 0x80


def make_unsupported_error(directory: Path, reason: str) -> BadIndexError:
    return BadIndexError(
        f"Cannot read the index {directory}: {reason}. Only Lucene 4.4 indexes as Java Palmetto writes them are "
        "supported. Build one from the corpus with `palmetto index --tokenizer palmetto`, which keeps Java Palmetto's "
        "scoring rules."
    )


def read_segment_names(file: LuceneFile) -> list[str]:
    """Return the segment names in a `segments_N` file, in document order."""
    directory = Path(file.mapped_file.path).parent
    reader = DataInput(file)
    if release := _read_unsupported_release(reader):
        raise make_unsupported_error(directory, f"Lucene {release} wrote it")
    if zlib.crc32(file.data[:-8].data) != int.from_bytes(file.data[-8:].data):
        raise file.make_corruption_error("its content does not match its checksum")
    reader.read_bytes(12)  # The index's version and its counter for segment names.
    names = []
    for _ in range(reader.read_int32()):
        name = reader.read_string()
        codec = reader.read_string()
        deletions_generation = reader.read_int64()
        reader.read_int32()
        if not re.fullmatch(r"_[0-9a-z]+", name):
            raise file.make_corruption_error(f"{name!r} is not a valid segment name")
        if codec in _RELEASES_BY_CODEC:
            raise make_unsupported_error(directory, f"Lucene {_RELEASES_BY_CODEC[codec]} wrote it")
        if codec != "Lucene42":
            raise make_unsupported_error(directory, f"segment {name} has the codec {codec!r}")
        if deletions_generation != -1:
            raise make_unsupported_error(directory, f"segment {name} has deletions")
        names.append(name)
    return names


def _read_unsupported_release(reader: DataInput) -> str | None:
    """Read the header of `segments_N`. Return the Lucene release that wrote it, or None for releases 4.0 to 4.5."""
    if reader.file.data[:3].tobytes() == b"\xff\xff\xff":
        return "3 or older"
    reader.expect_bytes(CODEC_MAGIC + b"\x08segments", "a segments header")
    version = reader.read_int32()
    if version < 0:
        raise reader.file.make_corruption_error(f"its format version, {version}, is negative")
    if version <= max(_RELEASES_BY_FORMAT):
        return _RELEASES_BY_FORMAT.get(version)
    # Later formats continue with a 16-byte id, a string, and the release number.
    reader.read_bytes(16)
    reader.read_string()
    return f"{reader.read_vint()}.{reader.read_vint()}.{reader.read_vint()}"


@dataclass(frozen=True)
class FieldInfo:
    number: int
    flags: int
    attributes: dict[str, str]

    @property
    def has_frequencies(self) -> bool:
        return not self.flags & _OMIT_FREQUENCIES

    @property
    def has_positions(self) -> bool:
        return not self.flags & (_OMIT_FREQUENCIES | _OMIT_POSITIONS)


class SegmentInfo:
    """A segment's document count, its fields by name, and access to its files, whether separate or compound."""

    def __init__(self, directory: Path, name: str) -> None:
        self._directory = directory
        self._name = name
        self.open_files: dict[str, LuceneFile] = {}
        reader = DataInput(self._map_file(".si"))
        reader.expect_header("Lucene40SegmentInfo")
        reader.read_string()
        self.document_count = reader.read_int32()
        if self.document_count <= 0:
            raise reader.file.make_corruption_error(f"its document count is {self.document_count}")
        is_compound = reader.read_bytes(1) == b"\x01"
        self._compound_entries = self._read_compound_entries() if is_compound else None
        self.fields = self._read_field_infos()

    def open_file(self, suffix: str) -> LuceneFile:
        """Return the file whose name is the segment's name followed by `suffix`."""
        if self._compound_entries is None:
            return self._map_file(suffix)
        if suffix not in self._compound_entries:
            raise self._map_file(".cfe").make_corruption_error(f"it has no entry {suffix!r}")
        return self._compound_entries[suffix]

    def get_postings_suffix(self, field: FieldInfo) -> str | None:
        """Return the suffix of a field's postings files, without extension, or None if the field has no terms here."""
        if not field.attributes:
            return None
        if field.flags & (_STORE_OFFSETS | _STORE_PAYLOADS):
            feature = "offsets" if field.flags & _STORE_OFFSETS else "payloads"
            raise make_unsupported_error(self._directory, f"its postings have {feature}")
        postings_format = field.attributes.get("PerFieldPostingsFormat.format", "")
        format_suffix = field.attributes.get("PerFieldPostingsFormat.suffix", "")
        if not postings_format or not format_suffix.isdecimal():
            raise self.open_file(".fnm").make_corruption_error("its PerFieldPostingsFormat attributes are invalid")
        if postings_format != "Lucene41":
            raise make_unsupported_error(self._directory, f"its postings have the format {postings_format!r}")
        return f"_{postings_format}_{format_suffix}"

    def list_files(self) -> list[Path]:
        return sorted(self._directory.glob(f"{self._name}[._]*"))

    def _map_file(self, suffix: str) -> LuceneFile:
        if suffix not in self.open_files:
            self.open_files[suffix] = LuceneFile.from_path(self._directory / f"{self._name}{suffix}")
        return self.open_files[suffix]

    def _read_compound_entries(self) -> dict[str, LuceneFile]:
        compound = self._map_file(".cfs")
        DataInput(compound).expect_header("CompoundFileWriterData")
        reader = DataInput(self._map_file(".cfe"))
        reader.expect_header("CompoundFileWriterEntries")
        entries = {}
        for _ in range(reader.read_vint()):
            suffix = reader.read_string()
            start = reader.read_int64()
            stop = start + reader.read_int64()
            if not 0 <= start <= stop <= len(compound.data):
                raise compound.make_corruption_error(f"it is too short for the entry {suffix!r} in {self._name}.cfe")
            entries[suffix] = LuceneFile(f"{compound.name} (entry {suffix})", compound.mapped_file, (start, stop))
        return entries

    def _read_field_infos(self) -> dict[str, FieldInfo]:
        reader = DataInput(self.open_file(".fnm"))
        reader.expect_header("Lucene42FieldInfos")
        fields = {}
        for _ in range(reader.read_vint()):
            name = reader.read_string()
            fields[name] = FieldInfo(
                number=reader.read_vint(), flags=reader.read_bytes(2)[0], attributes=reader.read_map()
            )
        if reader.offset != len(reader.file.data):
            raise reader.file.make_corruption_error(f"it has trailing data from byte {reader.offset}")
        return fields
