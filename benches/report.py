"""Markdown tables of the medians of several runs."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from statistics import median
from typing import Any

from results import Figure, Goal, Row, Target
from saved import Run

# A range is shown where it is more than this share of the median.
WIDE = 0.2
LONGER_UNITS = {"s": 1e9, "ms": 1e6, "µs": 1e3}


def number(value: float) -> str:
    if 0 < value < 0.01:
        return f"{value:.1g}"
    return f"{value:,.0f}" if value >= 99.5 else f"{value:.{1 if value >= 2.995 else 2}f}"


def with_unit(text: str, unit: str) -> str:
    return text + unit if unit in ("", "x") else f"{text} {unit}"


def summary(values: Sequence[float], unit: str) -> str:
    if unit == "ns":
        unit = next((name for name, ns in LONGER_UNITS.items() if median(values) >= ns), unit)
        values = [value / LONGER_UNITS.get(unit, 1) for value in values]
    low, middle, high = min(values), median(values), max(values)
    spread = f" ({number(low)} to {number(high)})" if high - low > WIDE * middle else ""
    return with_unit(number(middle), unit) + spread


def cell(runs: Sequence[Any]) -> str:
    if isinstance(runs[0], Figure):
        return summary([figure.value for figure in runs], runs[0].unit)
    # The fastest peer need not be the same in each run.
    return " or ".join(dict.fromkeys(runs))


def verdict(goal: Goal, values: Sequence[float]) -> str:
    def meets(level: float) -> bool:
        return max(values) <= level if goal.at_most else min(values) >= level

    if not meets(goal.must):
        return "**missed**"
    return "Aim" if goal.aim and meets(goal.aim) else "Must"


def target_row(runs: Sequence[Target]) -> list[str]:
    first, goal = runs[0], runs[0].goal
    cases = {case: [run.measured[case] for run in runs] for case in first.measured}
    must, aim = (
        "at most " * goal.at_most + with_unit(f"{level:g}", goal.unit) if level else ""
        for level in (goal.must, goal.aim)
    )
    measured = "; ".join(
        f"{case}: {summary(values, goal.unit)}".removeprefix(": ") for case, values in cases.items()
    )
    medians = [median(values) for values in cases.values()]
    return [first.work, first.beside, must, aim, measured, verdict(goal, medians)]


def print_table(title: str, header: Sequence[str], rows: Iterable[Sequence[str]]) -> None:
    print(f"\n### {title}\n")
    for row in (header, ["---"] * len(header), *rows):
        print(f"| {' | '.join(row)} |")


def print_report(sections: Mapping[str, Sequence[Run]]) -> None:
    tables, targets = defaultdict(list), defaultdict(list)
    for section, runs in sections.items():
        for same in zip(*runs, strict=True):
            if isinstance(same[0], Row):
                columns = zip(*(row.cells for row in same), strict=True)
                tables[same[0].title, *same[0].header].append([cell(runs) for runs in columns])
            else:
                targets[section].append(target_row(same))

    counts = ", ".join(f"{section} {len(runs)}" for section, runs in sections.items())
    print(f"## Figures\n\nMedians, and ranges wider than {WIDE:.0%}. Runs: {counts}.")
    for (title, *header), rows in tables.items():
        print_table(title, header, rows)
    if targets:
        print("\n## Targets")
    for section, rows in targets.items():
        print_table(section, ["Work", "Beside", "Must", "Aim", "Measured", "Meets"], rows)
