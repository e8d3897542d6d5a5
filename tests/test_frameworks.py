"""WeightedSampler under plain DDP and the training frameworks. The cases are in on_ranks.py."""

import os
import subprocess
import sys
from pathlib import Path

import pytest


@pytest.mark.skipif(sys.platform != "linux", reason="forks, and names the loopback interface")
def test_every_case_passes_on_both_ranks(tmp_path):
    done = subprocess.run(
        [sys.executable, Path(__file__).with_name("on_ranks.py")],
        capture_output=True,
        text=True,
        cwd=tmp_path,
        env=os.environ | {"OMP_NUM_THREADS": "1"},
        timeout=900,
    )
    assert done.returncode == 0, done.stdout + done.stderr
