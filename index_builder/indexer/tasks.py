"""The unit of work of a build: invert one partition of the corpus into one shard, and checkpoint the result.

A partition is a range of the input rows, and its shard is one file with their inverted index.
"""

import contextlib
import dataclasses
import hashlib
import json
import os
from collections.abc import Iterator
from functools import cached_property
from pathlib import Path
from typing import Any

from ..analysis import Analysis
from ..analysis.libraries import require_recorded_versions
from ..analysis.unspaced import SpacingStatistics
from ..corpus.blocks import Block, SkippedRecords
from ..corpus.options import FieldSelection
from ..corpus.splits import Partition
from ..errors import InputError
from ..stores.attachments import ATTACHMENT_SUFFIX, Attachment
from ..stores.empty_rows import EmptyRowEncoder
from ..stores.native.shard import Shard
from ..stores.native.writer import SUFFIX
from ..stores.word_map import WordMapWriter
from ..utils import manifest
from .document_writer import DocumentsResult, DocumentWriter
from .inverter import invert_blocks

PROGRESS_SUFFIX = ".progress"


@dataclasses.dataclass(frozen=True)
class ShardResult:
    """What a task reports about its shard. A JSON copy beside the shard is the checkpoint."""

    entry: dict[str, Any]
    """The shard's entry in the manifest."""
    skipped: SkippedRecords
    spacing: SpacingStatistics
    """How much of the text lacks spaces between its words."""
    progress: int
    """The partition's size, in the unit of the progress bar."""
    empty_rows: str
    """The rows without a document, encoded as `index_builder.stores.empty_rows` specifies."""
    documents: DocumentsResult
    """The manifest entry of the stored ids, metadata and texts, and the fields that were found."""
    word_map: dict[str, Any] | None
    """The manifest entry of the word map, if the analysis lemmatizes."""

    @classmethod
    def from_json(cls, content: bytes) -> "ShardResult":
        fields = json.loads(content)
        fields["skipped"] = SkippedRecords(**fields["skipped"])
        fields["spacing"] = SpacingStatistics(*fields["spacing"])
        fields["documents"] = DocumentsResult(**fields["documents"])
        return cls(**fields)


@dataclasses.dataclass(frozen=True)
class ShardTask:
    """Can be sent to any worker that sees the two directories."""

    shard_index: int
    partition: Partition
    analysis: Analysis
    selection: FieldSelection
    """Which ids, metadata and texts to store."""
    section_bytes: int
    """The memory that tokens may fill before they are flushed to the shard."""
    checkpoint_directory: Path
    scratch_directory: Path

    @cached_property
    def path(self) -> Path:
        """The shard's path. It has a hash of all inputs, so that a later build reuses only an identical shard."""
        # `partition.identity` is equal in two builds only if the partition yields the same rows.
        inputs = repr((manifest.VERSION, self.partition.identity, self.analysis, self.selection))
        digest = hashlib.sha256(inputs.encode()).hexdigest()[:32]
        return self.checkpoint_directory / f"{self.shard_index}-{digest}{SUFFIX}"

    @property
    def attachment_path(self) -> Path:
        """The path of the stored ids, metadata and texts, if the partition has any."""
        return self.path.with_suffix(ATTACHMENT_SUFFIX)

    @property
    def word_map_path(self) -> Path:
        return self.path.with_suffix(f".words{ATTACHMENT_SUFFIX}")

    def list_attachments(self, result: ShardResult) -> list[tuple[Path, dict[str, Any]]]:
        """Return the path and the manifest entry of each attachment that this task wrote."""
        entries = {self.attachment_path: result.documents.entry, self.word_map_path: result.word_map}
        return [(path, entry) for path, entry in entries.items() if entry]

    def load_checkpoint(self) -> ShardResult | None:
        """Return the result that an interrupted build got from this task, if its files are intact."""
        with contextlib.suppress(OSError, ValueError, KeyError, TypeError):
            result = ShardResult.from_json(self.path.with_suffix(".json").read_bytes())
            Shard(self.path, result.entry).verify()
            for path, entry in self.list_attachments(result):
                Attachment(path, entry).file.verify()
            self._report_progress(result.progress)
            return result
        return None

    def run(self) -> ShardResult:
        """Write the shard. Two concurrent runs are safe: a cluster repeats a task if its worker seems dead."""
        if not self.scratch_directory.is_dir():
            raise InputError(
                f"A worker cannot see {self.scratch_directory}. Workers must share the corpus's and index's storage."
            )
        require_recorded_versions(dict(self.analysis.versions))
        # The word map records each word's term, so that queries work with another lemmatizer version. As the `reducer`,
        # its writer applies the stop word, lemma and stem filters, and records their results.
        word_map_writer = WordMapWriter(self.analysis) if self.analysis.lemmatize else None
        analysis = dataclasses.replace(self.analysis, reducer=word_map_writer)
        skipped = SkippedRecords()
        spacing = SpacingStatistics()
        progress = 0

        def read_blocks() -> Iterator[Block]:
            nonlocal spacing, progress
            for block in self.partition.iter_blocks(skipped):
                spacing = spacing.add_counts(self.analysis.measure_spacing(block))
                yield block
                progress += block.progress
                self._report_progress(progress)

        temporary_path = self.scratch_directory / os.urandom(8).hex()
        empty_rows = EmptyRowEncoder()
        with DocumentWriter(temporary_path.with_suffix(ATTACHMENT_SUFFIX), self.selection) as writer:

            def store_block(block: Block, is_document_open: bool) -> None:
                # `last_rows` has a flag for each row that ends in `block`: whether it is a document.
                writer.add_block(block, empty_rows.last_rows, is_document_open)

            entry = invert_blocks(read_blocks(), analysis, self.section_bytes, temporary_path, empty_rows, store_block)
            documents = writer.finish()
        if documents.entry:
            writer.path.replace(self.attachment_path)
        temporary_path.replace(self.path)
        word_map = None
        if word_map_writer:
            word_map = word_map_writer.write_attachment(temporary_path, entry["documents"])
            temporary_path.replace(self.word_map_path)
        result = ShardResult(entry, skipped, spacing, progress, empty_rows.finish(), documents, word_map)
        temporary_path.write_text(json.dumps(dataclasses.asdict(result)))
        temporary_path.replace(self.path.with_suffix(".json"))
        return result

    def _report_progress(self, progress: int) -> None:
        """Append `progress` to this task's file. Storage is the one channel that all executors have."""
        with (self.scratch_directory / f"{self.shard_index}{PROGRESS_SUFFIX}").open("a") as file:
            file.write(f"{progress}\n")
