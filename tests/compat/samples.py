"""Java Palmetto's own output for three topics."""

import re

from tests.reference import CONFORMANCE

INDEX = CONFORMANCE / "lucene" / "exact"
TOPICS = CONFORMANCE / "three-topics.txt"


def read_java_output(release):
    return (CONFORMANCE / f"stdout-{release}.txt").read_text()


def mask_times(output):
    output = re.sub(r"\A\d{4}-\d\d-\d\d \d\d:\d\d:\d\d,\d{3} ", "CLOCK ", output)
    return re.sub(r"(?m)^\d+$", "MILLISECONDS", output)


def assert_like_java(run, release):
    assert (run.returncode, run.stderr) == (0, "")
    assert mask_times(run.stdout) == mask_times(read_java_output(release))
