"""Building from plain text, as whole processes."""

import shutil
import statistics
import sys

from index_builder.utils.cores import count_usable_cores

from .context import BenchmarkContext
from .timing import (
    PALMETTO,
    format_directory_size,
    format_duration,
    measure_seconds,
    print_header,
    print_row,
    run_command,
)

_ROUNDS = 7
_TANTIVY = """
import sys, tantivy
schema = tantivy.SchemaBuilder()
schema.add_text_field("text", stored=False, index_option="position")
writer = tantivy.Index(schema.build(), path=sys.argv[2]).writer(heap_size=1_000_000_000, num_threads=int(sys.argv[3]))
for line in open(sys.argv[1], encoding="utf-8"):
    writer.add_document(tantivy.Document(text=line))
writer.commit()
writer.wait_merging_threads()
"""


def run(context: BenchmarkContext) -> None:
    token_count = context.index.terms
    path = context.directory / "timed.idx"

    commands = {"tantivy": [sys.executable, "-c", _TANTIVY, context.corpus, path, count_usable_cores()]}
    for options in (["--tokenizer", "palmetto"], ["--tokenizer", "unicode"], ["--store", "whoosh"]):
        commands[f"palmettopy {' '.join(options)}"] = [PALMETTO, "index", context.corpus, "-o", path, *options]

    # The programs are interleaved, so that a slow period of the machine affects them all.
    times = {name: [] for name in commands}
    sizes = {}
    for name, command in [*commands.items()] * _ROUNDS:
        shutil.rmtree(path, ignore_errors=True)
        path.mkdir()
        times[name].append(measure_seconds(lambda command=command: run_command(*command)))
        sizes[name] = format_directory_size(path)
    tantivy_seconds = statistics.median(times["tantivy"])

    def print_result(name: str, time: float, size: str) -> None:
        print_row(
            name, format_duration(time), f"{time / token_count * 1e9:.0f} ns", f"{tantivy_seconds / time:.2f}x", size
        )

    print_header(f"{token_count:,} tokens", "build", "per token", "speed beside tantivy", "size")
    for name in commands:
        print_result(name, statistics.median(times[name]), sizes[name])
    if context.arguments.java:
        print_result(
            "Java Palmetto", measure_seconds(lambda: context.build_with_java(path)), format_directory_size(path)
        )
