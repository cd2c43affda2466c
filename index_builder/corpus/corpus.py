"""`Corpus`: the user's input, as partitions for a build or as a sequence of blocks.

A record is one input row as a line of UTF-8, and a block is about 1 MiB of records. A partition is a range of records
that one worker indexes. An address is a URL or `wikipedia:LANG`.
"""

from collections.abc import Callable, Generator, Iterator
from contextlib import closing, nullcontext
from itertools import chain
from pathlib import Path
from tempfile import TemporaryDirectory

from ..errors import InputError, validate_integer
from ..utils.addresses import is_url
from ..utils.tables import is_data_frame
from .blocks import Block, SkippedRecords
from .iterables import Documents
from .limit import DocumentLimit
from .options import FieldSelection, ReadOptions
from .partitioning import MAX_PARTITION_BYTES, estimate_library_bytes, generate_capacities, partition_files
from .records import BadRecordHandler, pack_blocks
from .sources import CorpusFile, resolve_source
from .splits import FileSplit, Partition
from .spool import Spooler
from .wikipedia.dumps import is_unspaced


def _is_whitespace(text: str) -> bool:
    return not text.strip()


class Corpus:
    """Paths, globs, addresses or "-", a data frame, or an iterable of documents. See docs/corpus-formats.md."""

    def __init__(
        self,
        source: object,
        format: str | None = None,
        field: str | int | None = None,
        encoding: str | None = None,
        skip_bad: bool | None = None,
        *,
        limit: int | None = None,
        mirror: str | None = None,
        progress: bool | None = None,
        selection: FieldSelection | None = None,
    ) -> None:
        self.selection = selection or FieldSelection()
        self._options = ReadOptions.from_arguments(format, field, encoding, skip_bad, self.selection)
        self.limit = None if limit is None else validate_integer("--limit (limit)", limit, 1)
        self._mirror = mirror
        self._progress = progress
        names, inputs = resolve_source(source, self._options.field, self.selection)
        self.names: list[str] = names
        """The inputs as the user named them."""
        self.downloads: list[str] = []
        """The URLs that have been read so far."""
        self._documents = None
        if isinstance(inputs, Documents):
            if format or self._options.encoding != "utf-8" or (field is not None and not is_data_frame(source)):
                raise InputError("format, field and encoding describe files, but this corpus contains the documents.")
            # `required_fields` are the id and metadata fields that the user named.
            if self.selection.required_fields and not is_data_frame(source):
                raise InputError(
                    "id_field and metadata_fields name columns, so pass the texts in a data frame or file."
                )
            self._documents = inputs
            inputs = []
        self._inputs = inputs
        self.has_files = not self._documents
        """Whether it names files or addresses, rather than containing the texts themselves."""
        self._files = [item for item in inputs if isinstance(item, CorpusFile)]
        self._addresses = [item for item in inputs if isinstance(item, str)]
        if mirror is not None and all(map(is_url, self._addresses)):
            raise InputError("--url (url) names a mirror for wikipedia:LANG. Give any other URL as the corpus itself.")
        self.is_unspaced = any([is_unspaced(address) for address in self._addresses])  # noqa: C419 (checks them all)
        """Whether it is known to be in a language without spaces between words."""
        self.size = self.limit
        """What `Block.progress` sums to, if that is known: the bytes of input or, with a limit, the documents."""
        if not (self.limit or self._documents or self._addresses or any(file.is_pipe for file in self._files)):
            self.size = sum(file.size for file in self._files)

    @property
    def read_as(self) -> str:
        """The detected formats and fields, in one line. It is known once the corpus has been partitioned or read."""
        return "; ".join(sorted(self._options.detected_formats)[:5])

    @property
    def library_bytes(self) -> int:
        """The memory that its readers need in each process, beyond that for plain text."""
        return estimate_library_bytes(self._files, self._addresses)

    def iter_partitions(
        self,
        spool_directory: Path,
        worker_count: int,
        partition_bytes: int | None = None,
        download_directory: Path | None = None,
        is_blank: Callable[[str], bool] = _is_whitespace,
    ) -> Generator[Partition]:
        """Yield the records in order, in partitions of up to about `partition_bytes` of text.

        Input that workers cannot read directly is copied to `spool_directory`, one partition at a time. Remote files
        are kept in `download_directory`. Texts for which `is_blank` is true do not count towards the limit.
        """
        spool_directory = spool_directory.absolute()
        download_directory = (download_directory or spool_directory).absolute()
        max_bytes = partition_bytes or MAX_PARTITION_BYTES
        if self.limit or self._documents:
            skipped = SkippedRecords()
            limit = DocumentLimit(self.limit, is_blank)
            # The spooler copies the records to temporary files of increasing capacity, and yields a split for each. Its
            # third argument returns the input position for progress reports, here in documents.
            spooler = Spooler(
                spool_directory, generate_capacities(worker_count, max_bytes), lambda: limit.document_count
            )
            with closing(self._read_records(skipped, download_directory)) as records:
                for split in spooler.spool_records(limit.truncate_records(records), skipped):
                    yield Partition([split], self._options.skip_bad, text_bytes=split.path.stat().st_size or 1)
        else:
            with closing(self._iter_file_groups(download_directory)) as groups:
                for files in groups:
                    yield from partition_files(files, self._options, spool_directory, worker_count, max_bytes)

    def iter_blocks(self, skipped: SkippedRecords | None = None) -> Iterator[Block]:
        """Read every record, including empty ones, in this process."""
        with (
            TemporaryDirectory() if self._addresses else nullcontext("") as download_directory,
            closing(self._read_records(skipped or SkippedRecords(), Path(download_directory))) as records,
        ):
            yield from pack_blocks(DocumentLimit(self.limit, _is_whitespace).truncate_records(records))

    def _read_records(self, skipped: SkippedRecords, download_directory: Path) -> Generator[bytes]:
        handler = BadRecordHandler(self._options.skip_bad, skipped)
        if self._documents:
            yield from self._documents.read_records(handler)
        with closing(self._iter_file_groups(download_directory)) as groups:
            for file in chain.from_iterable(groups):
                yield from FileSplit(file.size, file, self._options).read_records(handler)

    def _iter_file_groups(self, download_directory: Path) -> Generator[list[CorpusFile]]:
        """Yield the files that are partitioned together: consecutive local files (possibly none), or one download."""
        local_files: list[CorpusFile] = []
        for source in self._inputs:
            if isinstance(source, CorpusFile):
                local_files.append(source)
                continue
            yield local_files
            local_files = []
            from .remote import open_remote_files

            files = open_remote_files(
                source, download_directory, self._mirror, self._progress, reads_whole_files=not self.limit
            )
            with closing(files):
                for file in files:
                    self.downloads.append(file.name)
                    yield [file]
        yield local_files
