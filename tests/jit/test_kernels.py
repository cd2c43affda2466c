"""The kernel loader and its cache."""

import os
import random
import subprocess
import sys
import types
from importlib.metadata import version

import numpy as np
import pytest

from index_builder.jit import Int32Array, Int64Array, Int64Matrix, UInt8Array, kernel, toolchain
from index_builder.jit.bits import (
    count_leading_zeros,
    count_ones,
    count_trailing_zeros,
    load_word,
    match_byte_range,
    shift_right_logical,
    store_word,
    swap_bytes,
)
from index_builder.jit.cache_key import compute_cache_key
from index_builder.jit.simd import (
    accumulate_vector,
    bitonic_sort,
    broadcast_scalar,
    count_less_than,
    load_vector,
    replace_lane,
    reverse_lanes,
    select_minimum,
    store_vector,
    subtract_saturating,
)

from .. import checked
from ..reference import ROOT


@kernel
def apply_bit_operations(data: UInt8Array, word: int, bits: int, out: Int64Array) -> int:
    store_word(data, 3, word)
    out[0] = count_ones(word)
    out[1] = count_leading_zeros(word)
    out[2] = count_trailing_zeros(word)
    out[3] = swap_bytes(word)
    out[4] = shift_right_logical(word, bits)
    return load_word(data, 1)


def test_bit_operations_match_python_bodies():
    rng = random.Random(0)
    for word in [0, 1, -1, -(2**63), *(rng.getrandbits(64) - 2**63 for _ in range(50))]:
        bits = rng.randrange(1, 64)
        results = []
        for function in (apply_bit_operations, apply_bit_operations.function):
            out = np.zeros(5, np.int64)
            results.append([function(np.arange(16, dtype=np.uint8), word, bits, out), *out.tolist()])
        assert results[0] == results[1]


@kernel
def count_terms_and_ends(stream: Int32Array, counts: Int64Array, ends: Int32Array) -> int:
    end_count = 0
    for term in stream:
        if term >= 0:
            counts[np.uint64(term)] += 1
        if term == -1:
            ends[end_count] = 1
            end_count += 1
    return end_count


def test_kernel_sees_negative_value_that_another_branch_uses_as_index():
    stream = np.array([0, 1, -1, 1, -2, 0, -1], np.int32)
    assert count_terms_and_ends(stream, np.zeros(2, np.int64), np.zeros(2, np.int32)) == 2


@kernel
def apply_merge_operations(data: UInt8Array, low: int, high: int, lists: Int64Array, out: Int64Array) -> int:
    one = load_vector(lists, 1)
    other = reverse_lanes(load_vector(lists, 17))
    store_vector(out, 1, bitonic_sort(select_minimum(one, other)))
    out[0] = count_less_than(one, other)
    return match_byte_range(data, 3, low, high)


@pytest.mark.parametrize("seed", range(20))
def test_merge_operations_match_python_bodies(seed):
    rng = np.random.default_rng(seed)
    data = rng.integers(0, 256, 67, np.uint8)
    (low, high) = sorted(rng.integers(0, 256, 2).tolist())
    lists = np.append(0, np.sort(rng.integers(-20, 20, (2, 16)) << 2 * seed))
    compiled, plain = np.zeros((2, 17), np.int64)
    assert apply_merge_operations(data, low, high, lists, compiled) == apply_merge_operations.function(
        data, low, high, lists, plain
    )
    assert compiled.tolist() == plain.tolist()


@kernel
def apply_lane_operations(value: int, number: int, floor: int, out: Int64Array) -> int:
    accumulate_vector(out, 1, subtract_saturating(replace_lane(broadcast_scalar(5), number, value), floor))
    return 0


@pytest.mark.parametrize(("value", "number", "floor"), [(2**40, 0, 3), (-7, 15, 0), (9, 16, 6), (9, -1, -2)])
def test_lane_operations_match_python_bodies(value, number, floor):
    compiled = np.arange(18)
    plain = np.arange(18)
    apply_lane_operations(value, number, floor, compiled)
    apply_lane_operations.function(value, number, floor, plain)
    assert compiled.tolist() == plain.tolist()


def test_kernel_rejects_wrong_array_types():
    for out in (np.zeros(5, np.int32), np.zeros(10, np.int64)[::2], [0] * 5):
        with pytest.raises(TypeError, match="contiguous 1-d int64"):
            apply_bit_operations(np.zeros(16, np.uint8), 0, 0, out)


def test_kernel_receives_floats_and_matrices():
    @kernel
    def scale_corner(table: Int64Matrix, scale: float) -> int:
        return int(table[table.shape[0] - 1, table.shape[1] - 2] * scale)

    assert scale_corner(np.arange(15).reshape(3, 5)[1:], -2.5) == -32


@pytest.fixture
def start_kernel_process(tmp_path):
    """Starts a process that runs a kernel, and prints its result and whether it had to compile."""
    (tmp_path / "main.py").write_text(
        "import sys\nfrom index_builder.jit import kernel\nfrom callee import factor\n"
        "@kernel\ndef scaled(x: int) -> int:\n    return x * factor()\n"
        "print(scaled(7), 'numba' in sys.modules)\n"
    )

    def start_process(factor, cache=tmp_path / "cache", **settings):
        callee = f"from index_builder.jit import helper\n@helper\ndef factor():\n    return {factor}\n"
        if not (tmp_path / "callee.py").exists() or (tmp_path / "callee.py").read_text() != callee:
            (tmp_path / "callee.py").write_text(callee)
        return start_python(tmp_path, PALMETTO_CACHE_DIR=str(cache), TMPDIR=str(tmp_path), **settings)

    return start_process


def start_python(directory, **settings):
    """Start main.py in `directory`."""
    environment = {**os.environ, "PALMETTO_JIT": "", **settings}
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
    return subprocess.Popen([sys.executable, "-B", "main.py"], cwd=directory, env=environment, text=True, **pipes)


@pytest.mark.slow
def test_cache_is_shared_and_ignores_stale_or_truncated_files(start_kernel_process, tmp_path):
    assert [process.communicate()[0][:3] for process in [start_kernel_process(2) for _ in range(3)]] == ["14 "] * 3
    assert start_kernel_process(2).communicate()[0] == "14 False\n"
    assert start_kernel_process(3).communicate()[0] == "21 True\n"
    for path in (tmp_path / "cache" / "kernels").iterdir():
        path.write_bytes(path.read_bytes()[:-20])
    assert start_kernel_process(3).communicate()[0] == "21 True\n"


@pytest.mark.slow
def test_cache_falls_back_to_private_temporary_directory(start_kernel_process, tmp_path):
    unusable = tmp_path / "main.py" / "cache"
    assert [start_kernel_process(2, unusable).communicate()[0] for _ in range(2)] == ["14 True\n", "14 False\n"]
    (tmp_path / f"palmettopy-{os.getuid()}").chmod(0o777)
    assert start_kernel_process(2, unusable).communicate()[0] == "14 True\n"


settings = types.ModuleType("settings")
settings.STEP = 1
settings.LIMITS = (1, np.zeros(2000))
settings.Kinds = type("Kinds", (), {"FIRST": 1})


def read_settings():
    def inner():
        return settings.LIMITS

    return settings.STEP, settings.Kinds.FIRST, inner()


@pytest.mark.parametrize(
    ("owner", "name", "value"),
    [(settings, "STEP", 2), (settings.Kinds, "FIRST", 2), (settings, "LIMITS", (1, 1.0 * (np.arange(2000) == 999)))],
)
def test_cache_key_covers_constants(owner, name, value, monkeypatch):
    before = compute_cache_key(read_settings, [], None)
    assert compute_cache_key(read_settings, [], None) == before
    monkeypatch.setattr(owner, name, value)
    assert compute_cache_key(read_settings, [], None) != before


def test_cache_key_covers_numba_version(tmp_path):
    """A stand-in for numba is enough, since the key is made without importing it."""
    (tmp_path / "main.py").write_text(
        "from index_builder.jit import bits, cache_key\nprint(cache_key.compute_cache_key(bits.load_word, [], None))"
    )
    (tmp_path / "numba").mkdir()
    (tmp_path / "numba" / "__init__.py").touch()
    names = set()
    for release in "0.68.0", "0.68.1":
        (tmp_path / "numba" / "_version.py").write_text(f"version = {release!r}")
        names.add(start_python(tmp_path).communicate()[0])
    assert [name[:10] for name in names] == ["load_word-"] * 2


@pytest.mark.slow
def test_compiler_ignores_and_preserves_user_numba_settings(tmp_path):
    (tmp_path / "main.py").write_text(
        "import numba, numpy as np\nfrom index_builder.stores.native.global_positions import compute_cell_offsets\n"
        "print(compute_cell_offsets(np.array([17, 0], np.int32)), numba.config.DISABLE_JIT, numba.config.BOUNDSCHECK)\n"
    )
    debugging = {"NUMBA_DISABLE_JIT": "1", "NUMBA_BOUNDSCHECK": "1", "NUMBA_DEBUGINFO": "1"}
    assert start_python(tmp_path, PALMETTO_CACHE_DIR="usual").communicate()[0] == "[0 2 3] 0 None\n"
    assert start_python(tmp_path, PALMETTO_CACHE_DIR="debugging", **debugging).communicate()[0] == "[0 2 3] 1 1\n"
    (usual,), (other,) = ((tmp_path / name / "kernels").iterdir() for name in ("usual", "debugging"))
    assert usual.read_bytes() == other.read_bytes()
    # This one does leave a trace in the code, which is therefore cached apart.
    assert start_python(tmp_path, PALMETTO_CACHE_DIR="usual", NUMBA_OPT="0").communicate()[0] == "[0 2 3] 0 None\n"
    assert len(list(usual.parent.iterdir())) == 2


OVERRUNS = """
import numpy as np
from index_builder.jit import UInt8Array, Int64Array, helper, kernel
from index_builder.jit.bits import load_word, store_word
from index_builder.jit.simd import accumulate_vector, broadcast_scalar

@helper
def item(longs, at):
    return longs[np.uint64(at)]

@kernel
def touch(way: int, data: UInt8Array, longs: Int64Array, at: int) -> int:
    if way == 0:
        return longs[at]
    if way == 1:
        return item(longs, at)
    if way == 2:
        return load_word(data, at)
    if way == 3:
        store_word(data, at, 0)
    else:
        accumulate_vector(longs, at, broadcast_scalar(0))
    return 0

def is_caught(way, at):
    try:
        touch(way, np.zeros(60, np.uint8)[20:40], np.zeros(60, np.int64)[20:40], at)
    except IndexError:
        return True
    return False

for way in range(5):
    allowed = [at for at in range(-1, 22) if not is_caught(way, at)]
    print(allowed[0], allowed[-1])
"""


@pytest.mark.slow
def test_checked_mode_catches_out_of_bounds_access(tmp_path):
    """The arrays have 20 items, and lie inside larger ones, so the unchecked kernel does no harm."""
    (tmp_path / "main.py").write_text(OVERRUNS)
    checked = start_python(tmp_path, PALMETTO_JIT="checked", NUMBA_BOUNDSCHECK="0").communicate()[0]
    assert checked.splitlines() == ["-1 19", "0 19", "0 12", "0 12", "0 4"]
    assert start_python(tmp_path, PALMETTO_CACHE_DIR="cache").communicate()[0].splitlines() == ["-1 21"] * 5


@pytest.mark.slow
def test_checked_mode_recompiles_after_helper_changes(start_kernel_process):
    assert [start_kernel_process(factor, PALMETTO_JIT="checked").communicate()[0] for factor in (2, 3)] == [
        "14 True\n",
        "21 True\n",
    ]


def test_checked_mode_covers_every_kernel():
    sources = [path for package in ("index_builder", "palmettopy") for path in (ROOT / package).rglob("*.py")]
    names = [path.relative_to(ROOT).as_posix() for path in sources if "\n@kernel\n" in path.read_text("utf-8")]
    assert names
    assert not [name for name in names if not name.startswith(tuple(checked.TESTS))], "Add a row to tests/checked.py."


def test_select_backend_uses_object_files_with_the_installed_releases(monkeypatch):
    monkeypatch.delenv("PALMETTO_JIT", raising=False)
    if not all(version(name).startswith(f"{tested}.") for name, tested in toolchain.TESTED_VERSIONS.items()):
        pytest.skip("numba or llvmlite is newer than toolchain.TESTED_VERSIONS")
    assert toolchain.select_backend.__wrapped__() == "object"


@pytest.mark.parametrize("versions", [("0.69.0", "0.50.0"), ("0.68.1", "0.51.0"), ("0.680.0", "0.50.0"), ("", "")])
def test_select_backend_uses_plain_numba_with_other_releases(versions, monkeypatch):
    monkeypatch.delenv("PALMETTO_JIT", raising=False)
    monkeypatch.setattr(toolchain, "TESTED_VERSIONS", {"numba": "0.68", "llvmlite": "0.50"})
    monkeypatch.setattr(toolchain, "read_version", dict(zip(("numba", "llvmlite"), versions, strict=True)).get)
    assert toolchain.select_backend.__wrapped__() == "numba"


BUILD_AND_SCORE = """
import sys
import palmettopy
from tests.reference import CONFORMANCE, assert_java_scores

index = palmettopy.build_index(CONFORMANCE / "corpus.txt", "corpus.idx", tokenizer="palmetto", jobs=1)
assert_java_scores(index, CONFORMANCE / "scores.tsv")
print("index_builder.jit.object_loader" in sys.modules)
"""


@pytest.mark.slow
def test_untested_numba_release_gives_java_scores_through_plain_numba(tmp_path):
    prelude = "from index_builder.jit import toolchain\ntoolchain.TESTED_VERSIONS['numba'] = '0.1'\n"
    (tmp_path / "main.py").write_text(prelude + BUILD_AND_SCORE)
    assert start_python(tmp_path, PYTHONPATH=str(ROOT), NUMBA_DISABLE_JIT="1").communicate()[0] == "False\n"


@pytest.mark.slow
@pytest.mark.skipif(sys.version_info < (3, 15), reason="needs lazy imports")
def test_lazy_imports_compile_and_share_the_cache_with_eager_imports(start_kernel_process):
    assert start_kernel_process(2, PYTHON_LAZY_IMPORTS="all").communicate()[0] == "14 True\n"
    assert start_kernel_process(2).communicate()[0] == "14 False\n"
    assert start_kernel_process(3, PYTHON_LAZY_IMPORTS="all").communicate()[0] == "21 True\n"


@pytest.mark.slow
@pytest.mark.skipif(sys.version_info < (3, 15), reason="needs lazy imports")
def test_lazy_imports_give_java_scores(tmp_path):
    (tmp_path / "main.py").write_text(BUILD_AND_SCORE)
    assert (
        start_python(
            tmp_path, PYTHONPATH=str(ROOT), PYTHON_LAZY_IMPORTS="all", PALMETTO_CACHE_DIR="cold"
        ).communicate()[0]
        == "True\n"
    )
