import os
import subprocess
import sys
import textwrap

import pytest
from aliastable import CondensedTable, RobinHood, SquareHistogram, Vose
from hypothesis import HealthCheck, settings

settings.register_profile(
    "seeded",
    derandomize=True,
    deadline=None,
    database=None,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")


@pytest.fixture(params=[Vose, RobinHood, SquareHistogram, CondensedTable], scope="session")
def cls(request):
    return request.param


@pytest.fixture(params=[Vose, RobinHood, SquareHistogram], scope="session")
def alias_cls(request):
    return request.param


@pytest.fixture
def run_python(tmp_path):
    """Runs a script in a new interpreter, which must exit cleanly, and returns what it printed."""

    def run(code, *args, **env):
        script = tmp_path / "script.py"
        script.write_text(textwrap.dedent(code), encoding="utf-8")
        command = [sys.executable, script, *args]
        done = subprocess.run(
            command, capture_output=True, text=True, env=os.environ | env, timeout=120, cwd=tmp_path
        )
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout.strip()

    return run
