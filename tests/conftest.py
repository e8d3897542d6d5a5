import os
import pickle
import signal
import subprocess
import sys
import textwrap
import warnings
from contextlib import contextmanager

import pytest
from aliastable import CondensedTable, RobinHood, SquareHistogram, Urn, Vose, _core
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


@pytest.fixture(params=[Vose, RobinHood, SquareHistogram, CondensedTable, Urn], scope="session")
def any_cls(request):
    return request.param


@pytest.fixture(params=[Vose, Urn], scope="session")
def kind(request):
    """A table or an urn, for what does not depend on how a table is built."""
    return request.param


@pytest.fixture
def on_threads(monkeypatch):
    """A context in which some call must start a helper thread."""
    if os.cpu_count() < 2 or (sys.platform == "linux" and len(os.sched_getaffinity(0)) < 2):
        pytest.skip("needs two CPUs")
    monkeypatch.delenv("OMP_NUM_THREADS", raising=False)

    @contextmanager
    def context():
        before = _core._helpers_called()
        yield
        assert _core._helpers_called() > before, "no thread was started"

    return context


@pytest.fixture(params=["avx2", "baseline"])
def lower_set(request):
    """The environment that lowers the instruction set."""
    if "ALIASTABLE_SIMD" in os.environ:
        pytest.skip("this is the run on a lower set")
    return {"ALIASTABLE_SIMD": request.param}


@pytest.fixture
def pass_on_lower_set(lower_set):
    """Asserts that the tests which these arguments choose pass on that set too."""

    def run(*arguments):
        command = [sys.executable, "-m", "pytest", "-q", "-p", "no:cacheprovider", *arguments]
        done = subprocess.run(command, env=os.environ | lower_set, capture_output=True, text=True)
        assert done.returncode == 0, done.stdout + done.stderr

    return run


@pytest.fixture
def forked():
    """Calls a function in a forked child, and returns or raises what it did there."""
    if not hasattr(os, "fork"):
        pytest.skip("needs fork")

    def call(function):
        reader, writer = os.pipe()
        with warnings.catch_warnings(action="ignore", category=DeprecationWarning):
            child = os.fork()
        if child == 0:
            try:
                signal.alarm(60)
                try:
                    outcome = function()
                except Exception as error:
                    outcome = error
                with open(writer, "wb") as pipe:
                    pickle.dump(outcome, pipe)
            finally:
                os._exit(0)
        os.close(writer)
        with open(reader, "rb") as pipe:
            outcome = pickle.load(pipe)
        os.waitpid(child, 0)
        if isinstance(outcome, Exception):
            raise outcome
        return outcome

    return call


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
