"""Every public name has a docstring with an example, and every example runs and prints what it shows."""

import doctest
import importlib
import inspect
import re
import shutil

import numpy as np
import pytest

import palmettopy

from .reference import CONFORMANCE, ROOT

MODULES = [
    ".".join(path.relative_to(ROOT).with_suffix("").parts).removesuffix(".__init__")
    for package in ("index_builder", "palmettopy")
    for path in sorted((ROOT / package).rglob("*.py"))
    if ">>> " in path.read_text("utf-8")
]


@pytest.mark.slow
@pytest.mark.parametrize("module", MODULES)
def test_examples_run(module, conformance_index, tmp_path, monkeypatch):
    for name in ("corpus.txt", "topics.txt"):
        shutil.copyfile(CONFORMANCE / name, tmp_path / name)
    monkeypatch.chdir(tmp_path)
    failed, attempted = doctest.testmod(
        importlib.import_module(module),
        extraglobs={"palmettopy": palmettopy, "np": np, "index": conformance_index},
        optionflags=doctest.ELLIPSIS | doctest.NORMALIZE_WHITESPACE,
    )
    assert attempted
    assert not failed


EXPORTED = {name: getattr(palmettopy, name) for name in palmettopy.__all__}
METHODS = {
    f"{name}.{member}": getattr(kind, member)
    for name, kind in EXPORTED.items()
    if inspect.isclass(kind)
    for member, value in vars(kind).items()
    if not member.startswith("_") and inspect.isroutine(value)
}
MANUAL = "".join(page.read_text("utf-8") for page in [ROOT / "README.md", *(ROOT / "docs").glob("*.md")])
# Only the package calls `get_store`. The attributes of a result are described by its class.
QUESTIONS = {
    name: member
    for name, member in METHODS.items()
    if name.startswith("Index.") and inspect.isfunction(member) and name != "Index.get_store"
}


@pytest.mark.parametrize(("name", "thing"), (EXPORTED | QUESTIONS).items(), ids=list(EXPORTED | QUESTIONS))
def test_public_docstring_has_parameters_result_and_example(name, thing):
    text = thing.__doc__ or ""
    assert ">>> " in text
    # Users get these objects from functions, and never call their classes.
    if name in ("Index", "Matrix") or (inspect.isclass(thing) and issubclass(thing, Exception)):
        return
    signature = inspect.signature(thing)
    named = [each.name for each in signature.parameters.values() if each.kind != each.VAR_KEYWORD]
    named = [each for each in named if each != "self"]
    assert [each for each in named if not re.search(rf"\b{each}\b", text.partition(">>> ")[0])] == []
    if named and inspect.isfunction(thing) and signature.return_annotation is not None:
        assert "Returns:" in text


def test_documented_methods_have_docstrings():
    called = [name for name in METHODS if re.search(rf"[`.]{name.partition('.')[2]}\(", MANUAL)]
    assert len(called) > 20
    assert [name for name in called if not METHODS[name].__doc__] == []
