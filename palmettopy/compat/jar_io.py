"""Emulate the input and output of Java Palmetto's command-line jar, byte for byte.

Scripts parse that output by line number, so nothing may be added. `compat` is the release to reproduce, such as
"0.1.0"; None selects the latest.
"""

import math
import re
import sys
import time
import warnings
from decimal import ROUND_HALF_UP, Context, Decimal

from index_builder.errors import InputError
from index_builder.utils.text_files import MAX_BYTES

from ..api.index import open_index
from ..coherence.compat_modes import resolve_java_release
from ..topics import Topics

# Java's line and word boundaries. A vertical tab or a no-break space is part of a word.
_LINE = re.compile("[^\n\r\x85\u2028\u2029]+")
_WORD = re.compile("[^ \t\f]+")
# The releases that do not print the elapsed milliseconds before the scores.
_WITHOUT_ELAPSED_LINE = ("0.1.0", "0.1.1", "0.1.2", "0.1.3")
_ROUNDING = Context(prec=400, rounding=ROUND_HALF_UP)


def emulate_jar(index: str, measure: str, topics_file: str, compat: str | None) -> list[str]:
    """Print what `java -jar palmetto.jar INDEX MEASURE TOPICS` prints. Return notes for a terminal."""
    release = resolve_java_release(compat)
    topics = read_as_java(topics_file)
    start_time = time.time()
    # `score` reads a word with a vertical tab as a phrase. To Java it is a word that no index has.
    words = [[word.replace("\v", "\ufffd") for word in topic] for topic in topics]
    with warnings.catch_warnings(action="ignore"):
        scores = open_index(index).score(Topics(words, name=topics_file), [measure], compat=release, warn=False)
    # `scores` maps each measure to its topics' scores. `scores.unknown` has each topic's words that the index lacks.
    (values,) = scores.values()

    timestamp = f"{time.strftime('%Y-%m-%d %H:%M:%S', time.localtime(start_time))},{int(start_time % 1 * 1000):03}"
    lines = [f"{timestamp} INFO [org.aksw.palmetto.Palmetto] - <Read {len(topics)} from file.>"]
    if release not in _WITHOUT_ELAPSED_LINE:
        lines.append(str(max(0, round((time.time() - start_time) * 1000))))
    for number, (topic, value) in enumerate(zip(topics, values.tolist(), strict=True)):
        lines.append(f"{number:5}\t{format_as_java(value)}\t[{', '.join(topic)}]")
    sys.stdout.write("\n".join([*lines, ""]))

    notes = [f"These are the numbers of Palmetto {release}."]
    if unknown := dict.fromkeys(word for topic in scores.unknown for word in topic):
        notes.append(f"Not in the index, so counted as 0: {', '.join(map(repr, unknown))}.")
    return notes


def read_as_java(path: str) -> list[list[str]]:
    """Read one lower-cased topic per line. As in Java, a comma or a byte order mark stays in its word."""
    with open(path, "rb") as file:
        data = file.read(MAX_BYTES + 1)
    if len(data) > MAX_BYTES:
        raise InputError(f"{path} is over {MAX_BYTES:,} bytes, the limit for topics. Is it the corpus?")
    if b"\0" in data:
        raise InputError(f"{path} is not UTF-8 text. Save the topics in UTF-8, a topic on each line.")
    lines = _LINE.findall(data.decode(errors="replace").lower())
    topics = [words for words in map(_WORD.findall, lines) if words]
    if not topics:
        raise InputError(f"{path} is empty. Give a topic on each line, such as: river lake water")
    if all(len(words) < 2 for words in topics):
        raise InputError(
            f"No line of {path} has two words. Are they separated by commas? Palmetto needs spaces between them, as "
            "in: river lake water. `palmetto score --compat RELEASE` reads commas too, and gives that release's scores."
        )
    return topics


def format_as_java(value: float) -> str:
    """Format with five decimals. Java rounds the shortest decimal form half up; Python rounds the binary value."""
    if math.isinf(value):
        return str(Decimal(value))
    return f"{_ROUNDING.quantize(Decimal(repr(value)), Decimal('0.00001')):f}"
