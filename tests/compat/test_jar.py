"""`palmetto-jar`, against Java Palmetto's recorded output."""

import os
import subprocess
import sys
import sysconfig
from pathlib import Path

import pytest

from index_builder.errors import InputError
from palmettopy.compat.jar_io import emulate_jar, format_as_java, read_as_java

from .samples import INDEX, TOPICS, assert_like_java

JAR = Path(sysconfig.get_path("scripts"), "palmetto-jar")


def run_jar(*arguments, env=None, stderr=subprocess.PIPE):
    environment = {**os.environ, **(env or {})}
    return subprocess.run([JAR, *arguments], stdout=subprocess.PIPE, stderr=stderr, encoding="utf-8", env=environment)


@pytest.mark.slow
def test_jar_matches_java_with_cold_cache(tmp_path):
    assert_like_java(run_jar(INDEX, "C_V", TOPICS, env={"PALMETTO_CACHE_DIR": str(tmp_path)}), "0.1.5")


@pytest.mark.slow
def test_jar_matches_java_0_1_0():
    assert_like_java(run_jar("--compat", "0.1.0", f"{INDEX}/", "c_v", TOPICS), "0.1.0")
    assert_like_java(run_jar("default", "c_v", TOPICS, "--compat=0.1.0", env={"PALMETTO_INDEX": str(INDEX)}), "0.1.0")
    assert_like_java(run_jar(INDEX, "c_v", TOPICS, env={"PALMETTO_COMPAT": "0.1.0"}), "0.1.0")


@pytest.mark.parametrize(("release", "lines"), [("0.1.1", 4), ("0.1.3", 4), ("0.1.4", 5)])
def test_jar_prints_elapsed_time_from_0_1_4(release, lines, capsys):
    emulate_jar(str(INDEX), "umass", str(TOPICS), release)
    assert len(capsys.readouterr().out.splitlines()) == lines


def test_jar_matches_java_on_unusual_characters(tmp_path, capsys):
    """The rows are what Java Palmetto 0.1.5 printed for this file."""
    text = "\ufeffriver lake\r\n River\tWATER \rcake\vapple\fbanana\r\n \r\nriver\xa0lake water\x85x\u2028river, lake\n"
    (tmp_path / "topics").write_bytes(f"{text}ΟΔΟΣ İstanbul\nriver caf".encode() + b"\xe9")
    emulate_jar(str(INDEX), "npmi", str(tmp_path / "topics"), None)
    assert capsys.readouterr().out.split("\n")[2:] == [
        "    0\t0.00000\t[\ufeffriver, lake]",
        "    1\t0.41625\t[river, water]",
        "    2\t0.00000\t[cake\vapple, banana]",
        "    3\t0.00000\t[river\xa0lake, water]",
        "    4\tNaN\t[x]",
        "    5\t0.00000\t[river,, lake]",
        "    6\t0.00000\t[οδος, i\u0307stanbul]",
        "    7\t0.00000\t[river, caf\ufffd]",
        "",
    ]


@pytest.mark.parametrize(
    ("value", "text"),
    [
        (0.015625, "0.01563"),
        (1.000005, "1.00001"),
        (-0.123455, "-0.12346"),
        (-1e-9, "-0.00000"),
        (1e21, "1000000000000000000000.00000"),
        (float("nan"), "NaN"),
        (float("-inf"), "-Infinity"),
    ],
)
def test_format_as_java_rounds_half_up(value, text):
    assert format_as_java(value) == text


@pytest.mark.parametrize(
    ("content", "cause"),
    [(b"river,lake\ncake,apple\n", "commas"), (b" \n", "empty"), ("river lake".encode("utf-16"), "not UTF-8")],
)
def test_read_as_java_rejects_file_without_topics(content, cause, tmp_path):
    (tmp_path / "topics").write_bytes(content)
    with pytest.raises(InputError, match=cause):
        read_as_java(tmp_path / "topics")


@pytest.mark.slow
@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ([], "Usage: palmetto-jar"),
        ([INDEX, "c_v", TOPICS, "more"], "Too many arguments"),
        (["--compat", "0.2", INDEX, "c_v", TOPICS], "Unknown Palmetto release '0.2'"),
        (["--top", INDEX, "c_v", TOPICS], "--top not recognized"),
        ([INDEX, "c_x", TOPICS], "Unknown measure 'c_x'"),
        ([INDEX, "c_v", "absent.txt"], "absent.txt"),
        (["absent", "c_v", TOPICS], "no such index"),
        ([INDEX.with_name("no-positions"), "c_v", TOPICS], "positions"),
    ],
)
def test_jar_prints_errors_to_stderr(arguments, cause):
    run = run_jar(*arguments)
    assert (run.returncode, run.stdout) == (1, "")
    assert run.stderr.startswith("Error: ")
    assert cause in run.stderr


@pytest.mark.slow
@pytest.mark.skipif(sys.platform == "win32", reason="needs a pseudo-terminal")
def test_jar_prints_release_and_unknown_words_on_terminal():
    master_fd, slave_fd = os.openpty()
    with open(master_fd, "rb", buffering=0) as terminal, open(slave_fd, "wb") as stderr:
        assert run_jar("--compat", "0.1.3", INDEX, "umass", TOPICS, stderr=stderr).returncode == 0
        output = terminal.read(4096).decode()
    assert "Palmetto 0.1.3" in output
    assert "counted as 0: 'absent'." in output
