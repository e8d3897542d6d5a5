"""Each way to install works outside the checkout. Slow, so only `make test-packages` runs it.

It checks what is committed.
"""

import os
import subprocess
import sys

import pytest
from test_docs import ROOT, blocks

README, EMBEDDING = ROOT / "README.md", ROOT / "docs/embedding.md"


def shell(script, cwd):
    # One folder for all builds, so that dependencies compile once.
    env = os.environ | {"CARGO_TARGET_DIR": str(ROOT / "target/packages"), "MPLBACKEND": "agg"}
    env.pop("VIRTUAL_ENV", None)
    subprocess.run(["bash", "-ec", script], cwd=cwd, env=env, check=True)


@pytest.fixture(scope="module")
def clone(tmp_path_factory):
    clone = tmp_path_factory.mktemp("clone")
    shell(f"git clone -q '{ROOT}' .", clone)
    maturin = f"'{sys.executable}' -m maturin"
    shell(
        f"{maturin} build -q --release -i '{sys.executable}' -o dist; {maturin} sdist -o dist",
        clone,
    )
    return clone


@pytest.mark.parametrize("source", ["README", "dist/*.whl", "dist/*.tar.gz", "git+file://$PWD"])
def test_pip_installs_and_the_first_example_runs(clone, tmp_path, source):
    install = blocks(README, "sh")[0][1] if source == "README" else f"pip install -q {source}"
    (tmp_path / "first.py").write_text(blocks(README, "python")[0][1])
    script = f"""
        '{sys.executable}' -m venv empty; . empty/bin/activate
        cd '{clone}'; {install}
        cd '{tmp_path}'; python first.py
    """
    shell(script, tmp_path)


def test_the_crate_packages(clone):
    shell("cargo package -q --locked", clone)


def test_a_new_crate_draws_by_git_url(clone, tmp_path):
    shell("cargo init -q --vcs none --name newcomer", tmp_path)
    dependencies = blocks(EMBEDDING, "toml")[0][1].replace("URL of your clone", clone.as_uri())
    manifest = tmp_path / "Cargo.toml"
    manifest.write_text(manifest.read_text().replace("[dependencies]\n", dependencies))
    (tmp_path / "src/main.rs").write_text(blocks(EMBEDDING, "rust")[0][1])
    shell("cargo run -q; if cargo tree | grep pyo3; then exit 1; fi", tmp_path)


def test_an_extension_that_was_built_for_release_0_2_still_works(clone, tmp_path):
    script = f"""
        git -C '{clone}' archive 946b89d | tar x
        '{sys.executable}' -m venv empty; . empty/bin/activate
        pip install -q '{clone}'/dist/*.whl ./examples/service
        python examples/service/main.py
    """
    shell(script, tmp_path)
