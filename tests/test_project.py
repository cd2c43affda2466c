"""The project as a whole: its start-up imports and its installation."""

import json
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from .reference import CONFORMANCE, ROOT


def list_imported_packages(*arguments):
    command = [sys.executable, "-X", "importtime", "-m", "palmettopy", *map(str, arguments)]
    lines = subprocess.run(command, capture_output=True, text=True, check=True).stderr.splitlines()
    return {line.rpartition("|")[2].strip().partition(".")[0] for line in lines}


@pytest.mark.slow
def test_commands_import_no_heavy_package(conformance_index):
    heavy = {"numba", "sklearn", "scipy", "matplotlib", "fastapi", "pyarrow", "distributed", "requests", "pandas"}
    assert not list_imported_packages("--help") & {*heavy, "whoosh", "numpy", "llvmlite"}
    conformance_index.score([["river", "lake"]])
    scoring = list_imported_packages("score", conformance_index.path, CONFORMANCE / "topics.txt")
    assert "llvmlite" in scoring
    assert not scoring & heavy


@pytest.fixture
def checkout(tmp_path):
    """A copy of the project's files, as they are now."""
    listed = subprocess.check_output(["git", "ls-files", "-co", "--exclude-standard"], cwd=ROOT, text=True)
    for name in listed.splitlines():
        if not name.startswith("tests/") and (ROOT / name).is_file():
            (tmp_path / "checkout" / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(ROOT / name, tmp_path / "checkout" / name)
    return tmp_path / "checkout"


@pytest.mark.slow
@pytest.mark.parametrize("source", ["wheel", "git"])
def test_package_works_read_only_outside_checkout(source, checkout, tmp_path):
    """With only the required dependencies, a cold kernel cache, and no bytecode."""
    environment = tmp_path / "environment"
    work = tmp_path / "work"
    work.mkdir()

    def run(*command, cwd=work, **options):
        return subprocess.run(list(map(str, command)), cwd=cwd, capture_output=True, text=True, **options)

    uv = Path(sys.executable).with_name("uv")
    if source == "wheel":
        run(uv, "build", "--python", sys.executable, cwd=checkout, check=True)
        (package,) = (checkout / "dist").glob("*.whl")
    else:
        for step in ("init", "add .", "-c user.name=test -c user.email=test@example.invalid commit -m test"):
            run("git", *step.split(), cwd=checkout, check=True)
        package = f"palmettopy @ git+{checkout.as_uri()}"
    run(uv, "venv", "--python", sys.executable, environment, check=True)
    run(uv, "pip", "install", "--python", environment, "--link-mode", "copy", package, check=True)
    shutil.rmtree(checkout)
    assert list(environment.glob("lib/*/site-packages/palmettopy/server/page/*.html"))

    # Root ignores permissions, so also check that nothing was written.
    run("chmod", "-R", "a-w", environment, check=True)
    before = set(environment.rglob("*"))
    settings = {"env": {**os.environ, "PALMETTO_CACHE_DIR": str(tmp_path / "cache"), "PYTHONDONTWRITEBYTECODE": "1"}}
    palmetto = environment / "bin" / "palmetto"
    run(palmetto, "index", CONFORMANCE / "corpus.txt", "-o", "idx", "--tokenizer", "palmetto", check=True, **settings)
    scored = run(palmetto, "score", "idx", CONFORMANCE / "topics.txt", "-m", "c_v", "--format", "json", **settings)
    assert json.loads(scored.stdout)["topics"][0]["scores"]["c_v"] == pytest.approx(0.9844997804379277, abs=1e-9)
    assert scored.stderr == ""
    assert "pip install '.[serve]'" in run(palmetto, "serve", "idx", timeout=60, **settings).stderr
    assert set(environment.rglob("*")) == before
    run("chmod", "-R", "u+w", environment, check=True)
    shutil.rmtree(environment)


@pytest.mark.slow
def test_readme_first_command_runs_in_fresh_clone(checkout):
    first, second = re.findall(r"```bash\n(.*)\n```", (ROOT / "README.md").read_text("utf-8"))
    environment = {**os.environ, "PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"}
    demo = subprocess.run(first, shell=True, cwd=checkout, env=environment, capture_output=True, text=True)
    assert re.search(r"^junk .* socket month", demo.stdout, re.MULTILINE), demo.stderr
    assert second in (ROOT / ".ci" / "run").read_text("utf-8")
    shutil.rmtree(checkout)


@pytest.mark.slow
@pytest.mark.parametrize("script", sorted((ROOT / "scripts").glob("*.py")), ids=lambda path: path.stem)
def test_script_imports_and_prints_help(script):
    assert subprocess.check_output([sys.executable, script, "--help"], text=True).startswith("usage:")
