"""The figures of each run, kept as target/bench/SECTION/RUN.json."""

import json
import shutil
from collections.abc import Iterable
from dataclasses import asdict
from pathlib import Path
from typing import Any

from results import Figure, Goal, Row, Target

ROOT = Path(__file__).resolve().parents[1]
FOLDER = ROOT / "target/bench"

Run = list[Row | Target]


def save(section: str, number: int, run: Iterable[Row | Target]) -> None:
    """Run 1 replaces all the earlier runs of its section, which may be of other code."""
    text, folder = json.dumps([asdict(result) for result in run], indent=1), FOLDER / section
    if number == 1 and folder.exists():
        shutil.rmtree(folder)
    folder.mkdir(parents=True, exist_ok=True)
    (folder / f"{number}.json").write_text(text)


def load(section: str) -> list[Run]:
    paths = sorted((FOLDER / section).glob("*.json"))
    if not paths:
        raise SystemExit(f"no run of the section {section} is saved")
    return [[_result(fields) for fields in json.loads(path.read_text())] for path in paths]


def _result(fields: dict[str, Any]) -> Row | Target:
    if "goal" in fields:
        return Target(**fields | {"goal": Goal(*fields["goal"])})
    cells = [cell if isinstance(cell, str) else Figure(*cell) for cell in fields["cells"]]
    return Row(**fields | {"cells": cells})
