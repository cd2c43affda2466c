"""Build an index: partition the corpus, invert each partition into a shard on an executor, and commit the shards.

A shard is one file with the inverted index of a range of documents, and an attachment is a file with their stored ids,
metadata and texts. Finished shards are checkpoints in the workspace, a hidden directory from which an interrupted build
resumes.
"""

import bisect
import contextlib
import itertools
import os
import threading
from collections.abc import Callable, Iterator
from concurrent.futures import FIRST_COMPLETED, Future, wait
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from ..analysis import Analysis
from ..analysis.unspaced import SpacingStatistics
from ..corpus import Corpus
from ..corpus.blocks import SkippedRecords, describe_empty_corpus
from ..corpus.options import FieldSelection
from ..errors import InputError, make_unknown_name_error, warn_user
from ..stores import WRITABLE_STORES
from ..stores.native import NativeStore
from ..stores.origins import Origin
from ..utils.defaults import DEFAULT_MEMORY
from ..utils.home_directory import abbreviate_home
from ..utils.limits import translate_limit_errors
from ..utils.progress import open_progress_bar, should_show_progress
from .append import describe_duplicates, prepend_index
from .budget import allocate_merge_budget, check_shard_count, parse_shard_size
from .commit import IndexContent, commit_index
from .executors import WorkerPool, open_worker_pool
from .tasks import PROGRESS_SUFFIX, ShardResult, ShardTask
from .workspace import RESUME_HINT, Workspace

# With this much text that lacks spaces, the build fails without waiting for the rest of the corpus to outweigh it.
_MAX_UNSPACED_BYTES = 100_000_000
# A query looks each term up in each shard, so a build with more shards than this ends with a merge.
_MAX_UNMERGED_SHARDS = 8


@dataclass(frozen=True)
class BuildReport:
    """The index's path, the number of shards taken from checkpoints, the bad records, and the detected formats."""

    path: Path
    reused_shards: int
    skipped: SkippedRecords
    read_as: str


def run_build(
    corpus: Corpus,
    destination: str | os.PathLike[str],
    analysis: Analysis,
    *,
    store: str = "native",
    overwrite: bool = False,
    append_to: NativeStore | None = None,
    allow_duplicates: bool = False,
    jobs: int | None = None,
    memory: int | str = DEFAULT_MEMORY,
    shard_size: int | str | None = None,
    merge: bool = True,
    scheduler: str | None = None,
    progress: bool | None = None,
) -> BuildReport:
    """Index `corpus` into the directory `destination`. `palmettopy.build_index` describes the options.

    `append_to` is the open index at `destination`, if its documents are to be kept.
    """
    if store not in WRITABLE_STORES:
        raise make_unknown_name_error("store", store, WRITABLE_STORES)
    shard_bytes = parse_shard_size(shard_size)
    # `corpus.size` is the input's size in bytes, or None if unknown. With a `limit`, it counts documents instead.
    if shard_bytes and corpus.size and not corpus.limit:
        check_shard_count(corpus.size // shard_bytes, shard_bytes)
    with (
        Workspace(destination, overwrite or append_to is not None) as workspace,
        translate_limit_errors(f"build {destination}", f"and {RESUME_HINT}"),
        open_worker_pool(jobs, memory, scheduler, corpus.library_bytes + analysis.library_bytes) as pool,
    ):
        if append_to:
            # Another build may have committed between opening the index and taking the lock.
            append_to.require_unchanged()
        scratch = workspace.scratch_directory
        worker_count = _restore_worker_count(workspace, pool.worker_count)
        partitions = corpus.iter_partitions(
            scratch, worker_count, shard_bytes, workspace.download_directory, analysis.is_blank
        )
        collector = _ResultCollector(", ".join(corpus.names[:3]), workspace)

        def create_tasks() -> Iterator[ShardTask]:
            for index, partition in enumerate(partitions):
                check_shard_count(index + 1, shard_bytes)
                yield ShardTask(
                    index,
                    partition,
                    analysis,
                    corpus.selection,
                    pool.section_bytes,
                    workspace.checkpoint_directory,
                    scratch,
                )

        with contextlib.closing(partitions), _show_progress(scratch, corpus, progress):
            reused_count = _run_tasks(create_tasks(), pool, collector.add_result)
        skipped = collector.merge_skipped()
        # "missing" would name what an index lacks for counting windows: positions or document lengths.
        manifest_fields = {"analysis": analysis.to_dict(), "missing": None}
        content = IndexContent(
            manifest_fields, collector.list_shards(), collector.list_attachments(), collector.list_empty_rows()
        )
        collector.check_fields(corpus.selection)
        document_count = sum(entry["documents"] for _, entry in content.shards)
        sources = list(map(abbreviate_home, corpus.names))
        content.origins = [Origin(sources, document_count, corpus.downloads, corpus.limit, skipped.count)]
        new_shard_count = len(content.shards)
        if append_to:
            collector.fail_on_error(None if allow_duplicates else describe_duplicates(append_to, content))
            content = prepend_index(append_to, content)
        if merge and store == "native" and len(content.shards) > _MAX_UNMERGED_SHARDS:
            from .merge import merge_newest_shards

            budget = allocate_merge_budget(jobs, memory)
            content.shards = merge_newest_shards(content.shards, new_shard_count, workspace, budget, progress)
        commit_index(workspace, content, store)
    return BuildReport(workspace.destination, reused_count, skipped, corpus.read_as)


class _ResultCollector:
    """Collects the tasks' results in shard order, and refuses a corpus that gives no useful index."""

    def __init__(self, corpus_name: str, workspace: Workspace) -> None:
        self._corpus_name = corpus_name
        self._workspace = workspace
        self._results: list[tuple[ShardTask, ShardResult]] = []
        self._spacing = SpacingStatistics()

    def add_result(self, task: ShardTask, result: ShardResult) -> None:
        bisect.insort(self._results, (task, result), key=lambda pair: pair[0].shard_index)
        # Delete the partition's temporary copy of its input, if it has one.
        task.partition.release()
        self._spacing = self._spacing.add_counts(result.spacing)
        # `unspaced_bytes` counts unsegmented scripts such as Chinese, and `joined_bytes` counts runs such as
        # `river,lake,water`. `error_message` is None unless one of them makes up most of the text.
        if self._spacing.unspaced_bytes + self._spacing.joined_bytes > _MAX_UNSPACED_BYTES:
            self.fail_on_error(self._spacing.error_message)

    def merge_skipped(self) -> SkippedRecords:
        """Return the bad records of all shards."""
        skipped = SkippedRecords()
        for _, result in self._results:
            skipped.add(result.skipped.examples, result.skipped.count)
        return skipped

    def list_empty_rows(self) -> list[tuple[int, str]]:
        """Return the first document and the encoded empty input rows of each partition that has such rows."""
        return [(first, result.empty_rows) for first, _, result in self._iter_results() if result.empty_rows]

    def list_attachments(self) -> list[tuple[Path, dict[str, Any]]]:
        """Return the path and the manifest entry of each partition's attachments."""
        return [
            (path, entry | {"first_document": first_document})
            for first_document, task, result in self._iter_results()
            for path, entry in task.list_attachments(result)
        ]

    def _iter_results(self) -> Iterator[tuple[int, ShardTask, ShardResult]]:
        """Yield the number of each partition's first document, with its task and result."""
        first_document = 0
        for task, result in self._results:
            yield first_document, task, result
            first_document += result.entry["documents"]

    def check_fields(self, selection: FieldSelection) -> None:
        """Fail if no record has a required field, and warn if none has an optional one."""
        results = [result.documents for _, result in self._results]
        # `option` names the option that selects the id or metadata field. A field is required if the user named it, and
        # optional if it comes from the index being appended to. `source_fields` are the fields that the records have.
        for name, option in selection.options_by_field.items():
            if any(name in result.found_fields for result in results):
                continue
            if name in selection.required_fields:
                names = ", ".join(
                    dict.fromkeys(repr(field[:40]) for result in results for field in result.source_fields)
                )
                self.fail_on_error(
                    f"no record has the field {name!r}. The fields are: {names or 'none'}. Give {option} one of them."
                )
            warn_user(
                f"{self._corpus_name} lacks the index's field {name!r}, so the new documents have no value for it."
            )

    def list_shards(self) -> list[tuple[Path, dict[str, Any]]]:
        """Return the path and the manifest entry of each shard that has documents."""
        shards = [(task.path, result.entry) for task, result in self._results if result.entry["documents"]]
        # The manifest key "runs" lists a shard's sections. A shard without tokens has none.
        if not any(entry["runs"] for _, entry in shards):
            self.fail_on_error(describe_empty_corpus(bool(shards), self.merge_skipped()))
        self.fail_on_error(self._spacing.error_message)
        return shards

    def fail_on_error(self, message: str | None) -> None:
        """If there is a `message`, raise it as an error in the corpus that a resumed build would repeat."""
        if message:
            self._workspace.discard_checkpoints()
            raise InputError(f"{self._corpus_name}: {message}")


def _restore_worker_count(workspace: Workspace, worker_count: int) -> int:
    """Return the worker count of the interrupted build, or record this one's. The partitions depend on it."""
    path = workspace.checkpoint_directory / "workers"
    with contextlib.suppress(OSError, ValueError):
        if any(workspace.checkpoint_directory.glob("*.json")):
            return int(path.read_text())
    path.write_text(str(worker_count))
    return worker_count


def _run_tasks(
    tasks: Iterator[ShardTask], pool: WorkerPool, on_result: Callable[[ShardTask, ShardResult], None]
) -> int:
    """Pass each task's result to `on_result`, and return how many came from checkpoints.

    Only one task is created ahead of the workers, because its partition may hold downloaded or spooled text.
    """
    running_tasks: dict[Future[ShardResult], ShardTask] = {}
    reused_count = 0

    def wait_for_tasks(max_running: int) -> None:
        while len(running_tasks) > max_running:
            while not (done := wait(running_tasks, timeout=0.5, return_when=FIRST_COMPLETED).done):
                pool.check_connection()
            for future in done:
                on_result(running_tasks.pop(future), future.result())

    first_tasks = list(itertools.islice(tasks, 2))
    with pool.start_executor(pool.worker_count if len(first_tasks) == 2 else 1) as executor:
        for task in itertools.chain(first_tasks, tasks):
            if result := task.load_checkpoint():
                on_result(task, result)
                reused_count += 1
            else:
                wait_for_tasks(pool.worker_count - 1)
                running_tasks[executor.submit(task.run)] = task
        wait_for_tasks(0)
    return reused_count


@contextlib.contextmanager
def _show_progress(scratch_directory: Path, corpus: Corpus, progress: bool | None) -> Iterator[None]:
    """Drive a progress bar from a thread that polls the tasks' progress files."""
    if not should_show_progress(progress):
        yield
        return
    stop_event = threading.Event()

    def poll_progress(advance: Callable[[int], object]) -> None:
        shown = 0
        while not stop_event.wait(0.2):
            paths = scratch_directory.glob(f"*{PROGRESS_SUFFIX}")
            # A file's last line is its task's progress. The file may still be empty.
            total = sum(int((b"0 " + path.read_bytes()).split()[-1]) for path in paths)
            advance(max(0, total - shown))
            shown = max(total, shown)

    unit = " documents" if corpus.limit else "B"
    with open_progress_bar(True, desc="Indexing", total=corpus.size, unit=unit, unit_scale=True) as advance:
        thread = threading.Thread(target=poll_progress, args=(advance,), daemon=True)
        thread.start()
        try:
            yield
        finally:
            stop_event.set()
            thread.join()
