"""One topic as a whole process, which is how many scripts call Palmetto."""

import os
import sys
import tempfile
from pathlib import Path

from .context import BenchmarkContext
from .timing import PALMETTO, format_duration, measure_seconds, print_header, print_row, run_command

_BARE_NUMBA = "import numba\n\n@numba.njit(cache=True)\ndef one():\n    return 1\n\none()\n"


def run(context: BenchmarkContext) -> None:
    topic_path = context.directory / "one-topic.txt"
    numba_script = context.directory / "bare_numba.py"
    topic_path.write_text(" ".join(context.topics[0]) + "\n", "utf-8")
    numba_script.write_text(_BARE_NUMBA)
    native = context.index.path
    jar = f"{PALMETTO}-jar"
    program = f"import palmettopy; palmettopy.open_index({str(native)!r}).coherence({context.topics[0]}, warn=False)"
    commands = {
        "importing numba and calling one cached function": [sys.executable, numba_script],
        "palmetto-jar, native index": [jar, native, "c_v", topic_path],
        "palmetto score -m c_v, native index": [PALMETTO, "score", native, topic_path, "-m", "c_v"],
        "a Python script, native index": [sys.executable, "-c", program],
        "palmetto --help": [PALMETTO, "--help"],
    }
    if context.arguments.java:
        commands["palmetto-jar, Lucene index"] = [jar, context.java_index, "c_v", topic_path]
        java = ["java", "-cp", context.arguments.java, "org.aksw.palmetto.Palmetto"]
        commands["Java Palmetto"] = [*java, context.java_index, "c_v", topic_path]
    print_header("one topic, C_V", "whole process")
    for name, command in commands.items():
        run_command(*command)
        print_row(name, format_duration(measure_seconds(lambda command=command: run_command(*command), 15)))

    with tempfile.TemporaryDirectory() as cache:

        def index_and_score() -> None:
            environment = {**os.environ, "PALMETTO_CACHE_DIR": cache}
            run_command(PALMETTO, "index", topic_path, "-o", Path(cache, "idx"), "--overwrite", env=environment)
            run_command(PALMETTO, "score", Path(cache, "idx"), topic_path, env=environment)

        print_row(
            "compiling for `index` and `score`, once per machine",
            format_duration(measure_seconds(index_and_score) - measure_seconds(index_and_score)),
        )
