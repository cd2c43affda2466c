"""The commands of docs/case-study.md run on the speeches, and print what the page shows."""

import lzma
import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

from .reference import ROOT, SHARED, needs_shared

_BLOCK = re.compile(r"^```console\n(.*?)^```", re.MULTILINE | re.DOTALL)
# A command continues after a backslash, or to the end of its here-document. Its output runs to the next prompt.
_COMMAND = re.compile(r"^\$ (.*<<END\n(?s:.*?)\nEND|(?:.*\\\n)*.*)\n((?:(?!\$ ).*\n)*)", re.MULTILINE)


@needs_shared
@pytest.mark.slow
def test_case_study_commands_print_documented_output(tmp_path):
    (tmp_path / "speeches.csv").write_bytes(lzma.decompress((SHARED / "speeches" / "paragraphs.csv.xz").read_bytes()))
    environment = {**os.environ, "PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"}
    page = (ROOT / "docs" / "case-study.md").read_text("utf-8")
    commands = [match for block in _BLOCK.findall(page) for match in _COMMAND.findall(block)]
    assert len(commands) == page.count("\n$ ") > 0
    for command, expected in commands:
        result = subprocess.run(
            ["bash", "-c", command], cwd=tmp_path, env=environment, capture_output=True, encoding="utf-8"
        )
        assert result.returncode == 0, result.stderr
        assert result.stdout.startswith(expected), command
        if party := re.search(r"passages .* party=(\w+)", command):
            assert set(re.findall(r"party\W+(Democratic|Republican)", result.stdout)) == {party[1]}
    assert (tmp_path / "parties.png").exists()
