"""The public import paths export their documented names, and nothing else."""

import importlib

import pytest

PUBLIC_MODULES = [
    "palmettopy",
    "palmettopy.clustering",
    "palmettopy.exceptions",
    "palmettopy.fastcoherence",
    "palmettopy.palmetto",
    "palmettopy.topics",
]


@pytest.mark.parametrize("name", PUBLIC_MODULES)
def test_public_module_exposes_only_all(name):
    module = importlib.import_module(name)
    namespace = {}
    exec(f"from {name} import *", namespace)
    exported = set(namespace) - {"__builtins__"}
    assert exported == set(module.__all__)
    assert {member for member in dir(module) if not member.startswith("_")} == exported
    origins = {getattr(namespace[member], "__module__", name).partition(".")[0] for member in exported}
    assert origins <= {"palmettopy", "index_builder"}
