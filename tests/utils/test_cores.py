"""Counting the cores."""

import os
import subprocess
import sys

import pytest

from index_builder.utils import cores


@pytest.mark.parametrize(
    ("files", "expected"),
    [
        ({}, 64),
        ({"cpu.max": "max 100000"}, 64),
        ({"cpu.max": "250000 100000"}, 3),
        ({"cpu.max": "10000 100000"}, 1),
        ({"cpu.max": "9900000 100000"}, 64),
        ({"cpu/cpu.cfs_quota_us": "-1", "cpu/cpu.cfs_period_us": "100000"}, 64),
        ({"cpu/cpu.cfs_quota_us": "400000", "cpu/cpu.cfs_period_us": "100000"}, 4),
    ],
)
def test_count_usable_cores_respects_container_quota(files, expected, tmp_path, monkeypatch):
    (tmp_path / "cpu").mkdir()
    for name, content in files.items():
        (tmp_path / name).write_text(f"{content}\n")
    monkeypatch.setattr(os, "process_cpu_count", lambda: 64)
    monkeypatch.setattr(cores, "_CGROUP", tmp_path)
    monkeypatch.setattr(cores, "_read_cpu_quota", cores._read_cpu_quota.__wrapped__)
    assert cores.count_usable_cores() == expected


def test_count_usable_cores_respects_python_cpu_count():
    program = "from index_builder.utils.cores import count_usable_cores; print(count_usable_cores())"
    assert (
        subprocess.check_output([sys.executable, "-c", program], env=os.environ | {"PYTHON_CPU_COUNT": "1"}) == b"1\n"
    )
