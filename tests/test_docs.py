"""Every `sh` and `python` example in the README and the manual runs, and every link leads somewhere."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from .reference import CONFORMANCE, ROOT

PAGES = [ROOT / "README.md", ROOT / "CHANGELOG.md", *sorted((ROOT / "docs").glob("*.md"))]
_BLOCK = re.compile(r"^```(sh|python)\n(.*?)^```", re.MULTILINE | re.DOTALL)


def list_pages_with_examples():
    for page in PAGES:
        if code := "".join(code for _, code in _BLOCK.findall(page.read_text("utf-8"))):
            yield pytest.param(page, id=page.stem, marks=[pytest.mark.gensim] if "from gensim" in code else [])


@pytest.mark.slow
@pytest.mark.parametrize("page", list(list_pages_with_examples()))
def test_examples_run(page, conformance_index, tmp_path):
    """A page's blocks run in order in one directory, the Python ones as one program."""
    for name in ("corpus.txt", "topics.txt"):
        shutil.copyfile(CONFORMANCE / name, tmp_path / name)
    shutil.copytree(conformance_index.path, tmp_path / "wiki.idx")
    shutil.copytree(CONFORMANCE / "lucene" / "exact", tmp_path / "wikipedia_bd")
    shutil.copyfile(CONFORMANCE / "lucene" / "exact.histogram", tmp_path / "wikipedia_bd.histogram")

    program = [
        code
        if kind == "python"
        else f"__import__('subprocess').run(['bash', '-euo', 'pipefail', '-c', {code!r}], check=True)"
        for kind, code in _BLOCK.findall(page.read_text("utf-8"))
    ]
    (tmp_path / "examples.py").write_text("\n".join(program), "utf-8")
    environment = {**os.environ, "PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"}
    with (tmp_path / "log").open("w") as log:
        result = subprocess.run(
            [sys.executable, "examples.py"], cwd=tmp_path, env=environment, stdout=log, stderr=log, timeout=300
        )
    assert result.returncode == 0, (tmp_path / "log").read_text()[-3000:]


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.stem)
def test_links_resolve(page):
    for file, anchor in re.findall(r"\]\((?!\w+://)([^)#]*)#?([^)]*)\)", page.read_text("utf-8")):
        target = page.parent / file if file else page
        assert target.exists(), file
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text("utf-8"), re.MULTILINE)
            assert anchor in {re.sub(r"[^\w -]", "", each.lower()).replace(" ", "-") for each in headings}, anchor
