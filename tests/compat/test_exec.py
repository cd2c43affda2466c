"""`palmetto exec` and its `java` shim."""

import os
import shutil
import signal
import subprocess
import sys
import zipfile

import pytest

from index_builder.errors import InputError
from palmettopy.compat.java_command import JavaCommand, detect_release, find_palmetto_jars

from .samples import INDEX, TOPICS, assert_like_java, read_java_output

pytestmark = pytest.mark.skipif(os.name != "posix", reason="palmetto exec needs POSIX")
ARGUMENTS = [str(INDEX), "C_V", str(TOPICS)]
MAIN = "org.aksw.palmetto.Palmetto"


def write_jar(path, *, pom=None, main=MAIN, package="org/aksw/palmetto"):
    with zipfile.ZipFile(path, "w") as jar:
        jar.writestr(f"{package}/Main.class", "")
        jar.writestr("META-INF/MANIFEST.MF", f"Manifest-Version: 1.0\r\nMain-Class: {main}\r\n")
        if pom:
            jar.writestr("META-INF/maven/org.aksw/palmetto/pom.properties", f"#Maven\nversion={pom}\ngroupId=x\n")


@pytest.fixture(autouse=True)
def _jars(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.delenv("CLASSPATH", raising=False)
    write_jar("palmetto.jar", pom="0.1.0")
    write_jar("palmetto-0.1.5.jar", pom="0.1.0")
    write_jar("renamed.jar")
    write_jar("snapshot.jar", pom="0.1.4-SNAPSHOT")
    write_jar("other.jar", main="other.Main", package="other")
    write_jar("carrier.jar", pom="0.1.0", main="other.Main")
    os.mkdir("lib")
    write_jar("lib/palmetto-0.1.3-jar-with-dependencies.jar")
    write_jar("lib/lucene-core-4.4.0.jar", package="org/apache")
    os.symlink("lib/palmetto-0.1.3-jar-with-dependencies.jar", "link.jar")
    (tmp_path / "empty-0.1.1.jar").touch()


@pytest.fixture
def bin_directory(tmp_path, monkeypatch):
    """The only directory on PATH. It has no java."""
    directory = tmp_path / "bin"
    directory.mkdir()
    for name in ("sh", "tail", "cut", "grep", "env", "yes", "head"):
        (directory / name).symlink_to(shutil.which(name))
    monkeypatch.setenv("PATH", str(directory))
    return directory


def write_program(path, body):
    path.write_text(f"#!/bin/sh\n{body}\n")
    path.chmod(0o755)


@pytest.mark.parametrize(
    ("argv", "release"),
    [
        ("-jar palmetto.jar", "0.1.0"),
        ("-jar palmetto-0.1.5.jar", "0.1.0"),
        ("-Xmx4g --add-opens a/b=c -jar -Dfile.encoding=UTF-8 palmetto.jar", "0.1.0"),
        ("-jar link.jar", "0.1.3"),
        ("-jar empty-0.1.1.jar", "0.1.1"),
        ("-jar gone/palmetto-0.1.4-exec.jar", "0.1.4"),
        (f"-cp other.jar:palmetto.jar {MAIN}", "0.1.0"),
        (f"--class-path=.:lib/* {MAIN}", "0.1.3"),
        (f"-classpath lucene-4.4.0.jar:gone/palmetto-0.1.2.jar {MAIN}", "0.1.2"),
    ],
)
def test_detect_release_reads_pom_or_file_name(argv, release):
    call = JavaCommand.parse([*argv.split(), *ARGUMENTS])
    assert call.arguments == ARGUMENTS
    assert detect_release(find_palmetto_jars(call)) == release


@pytest.mark.parametrize(
    "argv",
    ["-jar renamed.jar", "-jar snapshot.jar", "-jar palmetto-0.2.0.jar", f"-cp lib/*:palmetto.jar {MAIN}", MAIN],
)
def test_detect_release_rejects_unknown_release(argv):
    with pytest.raises(InputError, match="Cannot tell which Palmetto release"):
        detect_release(find_palmetto_jars(JavaCommand.parse([*argv.split(), *ARGUMENTS])))


@pytest.mark.parametrize(
    "argv",
    [
        [],
        ["-version"],
        ["-jar", "other.jar", "train", "-n", "3"],
        ["-jar", "other.jar", "lib", "uci", str(TOPICS)],
        ["-jar", "carrier.jar", "train"],
        ["-cp", "palmetto.jar", "other.Main", *ARGUMENTS],
    ],
)
def test_find_palmetto_jars_ignores_other_programs(argv):
    assert find_palmetto_jars(JavaCommand.parse(argv)) is None


OS_SYSTEM = """
import os, sys
assert os.system("java -version 2> version.txt") == 0
assert os.system(f"java -jar palmetto.jar {' '.join(sys.argv[1:])} > out.txt") == 0
for line in open("out.txt").readlines()[1:]:
    print(line.split("\\t")[1])
"""
SUBPROCESS = """
import subprocess, sys
command = ["java", "-Xmx2g", "-cp", "palmetto-0.1.5-exec.jar", "org.aksw.palmetto.Palmetto", *sys.argv[1:]]
for run in [subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True) for _ in range(2)]:
    out, errors = run.communicate()
    assert not errors and run.returncode == 0
for line in out.splitlines()[2:]:
    print(line.split()[1])
"""


@pytest.mark.parametrize(
    ("command", "release"),
    [
        ([sys.executable, "-c", OS_SYSTEM], "0.1.0"),
        ([sys.executable, "-c", SUBPROCESS], "0.1.5"),
        (["sh", "-c", 'java -jar palmetto-0.1.5-exec.jar "$@" | tail -n 3 | cut -f 2', "sh"], "0.1.5"),
        (["sh", "-c", 'java -jar palmetto.jar "$@" 2>&1 | grep -v ^20 | cut -f 2', "sh"], "0.1.0"),
    ],
    ids=["os.system, skip one", "subprocess, skip two", "pipeline, tail", "pipeline, drop dates"],
)
@pytest.mark.slow
def test_exec_runs_unedited_scripts_without_java(palmetto, bin_directory, command, release):
    run = palmetto("exec", "--", *command, *ARGUMENTS)
    assert (run.returncode, run.stderr) == (0, "")
    assert run.stdout.split() == [row.split("\t")[1] for row in read_java_output(release).splitlines()[-3:]]


@pytest.mark.slow
def test_exec_prefers_option_then_variable_then_jar(palmetto, bin_directory):
    call = ["java", "-jar", "palmetto.jar", *ARGUMENTS]
    assert_like_java(palmetto("exec", "--compat", "0.1.5", "--", "env", "PALMETTO_COMPAT=0.1.0", *call), "0.1.5")
    assert_like_java(palmetto("exec", "env", "PALMETTO_COMPAT=0.1.5", "PYTHONHOME=/elsewhere", *call), "0.1.5")


def test_exec_compat_applies_to_palmetto_jar(palmetto, bin_directory):
    jar = [sys.executable, "-c", "from palmettopy.cli.jar import main; main()", *ARGUMENTS]
    assert_like_java(palmetto("exec", "--compat", "0.1.0", "--", *jar), "0.1.0")


@pytest.mark.slow
@pytest.mark.parametrize("jar", ["empty-0.1.1.jar", "gone-0.1.1.jar"])
@pytest.mark.parametrize(
    ("index", "topics", "reason"),
    [
        ("mistyped", TOPICS, "mistyped: no such index"),
        (INDEX.with_name("deletions"), TOPICS, "has deletions"),
        (INDEX, "mistyped", "mistyped: No such file"),
    ],
)
def test_exec_reports_invalid_path_with_placeholder_jar(palmetto, bin_directory, jar, index, topics, reason):
    run = palmetto("exec", "--", "java", "-jar", jar, index, "C_V", topics)
    assert (run.returncode, run.stdout) == (1, "")
    assert reason in run.stderr


def test_exec_rejects_empty_command(palmetto):
    run = palmetto("exec", "--", "")
    assert run.returncode == 1
    assert run.stderr.startswith("Error: The command's name is empty")


def test_exec_fails_on_unknown_release(palmetto, bin_directory):
    run = palmetto("exec", "--", "java", "-jar", "renamed.jar", *ARGUMENTS)
    assert (run.returncode, run.stdout) == (1, "")
    assert "renamed.jar" in run.stderr
    assert "--compat" in run.stderr


def test_nested_exec_delegates_other_programs_to_java(palmetto, bin_directory, monkeypatch):
    monkeypatch.delenv("OPENBLAS_NUM_THREADS", raising=False)
    write_program(bin_directory / "java", 'printf "%s|" "$@" "$OPENBLAS_NUM_THREADS"; exit 7')
    nested = [sys.executable, "-m", "palmettopy", "exec", "--compat", "0.1.0", "--"]
    run = palmetto("exec", "--", *nested, "java", "-jar", "other.jar", "two argv", "$HOME", timeout=60)
    assert (run.returncode, run.stdout) == (7, "-jar|other.jar|two argv|$HOME||")


def test_exec_reports_missing_java_for_other_programs(palmetto, bin_directory):
    run = palmetto("exec", "--", "java", "-jar", "other.jar")
    assert run.returncode == 127
    assert "no Java on PATH" in run.stderr


@pytest.mark.parametrize(("real", "expected"), [("echo real >&2", "real"), ("exit 1", 'java version "1.8.0"')])
def test_exec_answers_java_version(palmetto, bin_directory, real, expected):
    write_program(bin_directory / "java", real)
    run = palmetto("exec", "--", "java", "-version")
    assert (run.returncode, run.stdout, run.stderr.splitlines()[0]) == (0, "", expected)


def test_exec_propagates_exit_status(palmetto, bin_directory):
    assert palmetto("exec", "--", "sh", "-c", "exit 42").returncode == 42
    assert palmetto("exec", "--", "absent").returncode == 127
    assert palmetto("exec", "--", "./palmetto.jar").returncode == 126


def test_exec_propagates_signals(palmetto, bin_directory):
    command = [
        sys.executable,
        "-m",
        "palmettopy",
        "exec",
        "--",
        "sh",
        "-c",
        "trap 'exit 9' TERM; echo ready; read line",
    ]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as process:
        assert process.stdout.readline() == b"ready\n"
        process.terminate()
        assert process.wait(30) == 9
    assert palmetto("exec", "--", "sh", "-c", "kill -PIPE $$").returncode == -signal.SIGPIPE


def test_exec_works_with_unwritable_cache(palmetto, bin_directory, tmp_path):
    settings = {"PALMETTO_CACHE_DIR": str(tmp_path / "palmetto.jar" / "cache"), "TMPDIR": str(tmp_path)}
    assert palmetto("exec", "--", "java", "--version", env=settings).stdout.startswith("java version")
