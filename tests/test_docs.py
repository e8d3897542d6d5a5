"""The code in the docs and the examples runs. `cargo test` runs the docs' Rust."""

import re
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
PAGES = [*ROOT.glob("*.md"), *ROOT.glob("docs/*.md")]


def blocks(page, language=r"\S*"):
    return re.findall(rf"^```({language})\n(.*?)^```$", page.read_text("utf-8"), re.M | re.S)


@pytest.mark.parametrize("page", [p for p in PAGES if blocks(p, "python")], ids=lambda p: p.name)
def test_a_page_runs_from_top_to_bottom(run_python, page):
    run_python("\n".join(code for _, code in blocks(page, "python")), MPLBACKEND="agg")


def test_no_block_is_left_out():
    service = (ROOT / "examples/service/src/lib.rs").read_text()
    for page in PAGES:
        for language, code in blocks(page):
            if language == "rust,ignore":
                assert code in service
            elif language not in ("python", "text"):
                # Run by a doctest in src/lib.rs, and by tests/packages.py.
                assert (page.name, language) in {
                    ("embedding.md", "rust"),
                    ("embedding.md", "toml"),
                    ("README.md", "sh"),
                }


def test_links_lead_somewhere():
    for page in PAGES:
        for target in re.findall(r"\]\((?!http|#)([^)#]+)", page.read_text("utf-8")):
            assert (page.parent / target).exists(), f"{page.name} links to {target}"


@pytest.mark.parametrize(
    "example",
    # The demo takes long, and has dependencies of its own.
    [*sorted({p.stem for p in ROOT.glob("examples/*.py")} - {"negative_sampling"}), "service/main"],
)
def test_examples(run_python, example):
    assert run_python((ROOT / "examples" / f"{example}.py").read_text())
