import subprocess
import sys

import pytest

from tests.reference import ROOT


@pytest.mark.slow
@pytest.mark.skipif(sys.platform != "linux", reason="the memory limit and the guard pages need Linux")
def test_corruption_never_crashes_hangs_or_exhausts_memory():
    command = [sys.executable, "-m", "tests.stores.lucene.fuzz", "400"]
    run = subprocess.run(command, cwd=ROOT, capture_output=True, text=True, timeout=300)
    assert run.returncode == 0, run.stderr[-3000:]
    outcomes = dict(line.split(": ") for line in run.stdout.splitlines())
    assert int(outcomes["rejected on opening"]) > 50
    assert int(outcomes["rejected on reading"]) > 50
