"""Runs the benchmarks, and prints the tables of docs/performance.md and then the targets."""

import argparse
import os
import sys
import time
from importlib import import_module

import saved
from measure import in_fresh_process
from report import print_report

SECTIONS = sorted(path.stem for path in (saved.ROOT / "benches/sections").glob("[a-z]*.py"))


def run_section(section: str, number: int) -> None:
    # One thread unless a call asks for more, in builds and in the peers too.
    os.environ["OMP_NUM_THREADS"] = "1"
    saved.save(section, number, import_module(f"sections.{section}").run())


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sections", nargs="*", metavar="SECTION", help=", ".join(SECTIONS))
    parser.add_argument("--runs", type=int, default=1, help="how many runs to take the median of")
    parser.add_argument("--saved", action="store_true", help="time nothing: print the saved runs")
    parser.add_argument("--chart", action="store_true", help="also rewrite docs/speed.png")
    options = parser.parse_args()
    sections = options.sections or SECTIONS
    if unknown := set(sections) - set(SECTIONS):
        parser.error(f"no section {', '.join(unknown)}: choose from {', '.join(SECTIONS)}")
    if options.runs < 1:
        parser.error("--runs must be at least 1")

    if not options.saved:
        for number in range(1, options.runs + 1):
            for section in sections:
                start = time.perf_counter()
                in_fresh_process(run_section, section, number)
                seconds = time.perf_counter() - start
                print(f"Run {number}, {section}: {seconds:.0f} s", file=sys.stderr)
    print_report({section: saved.load(section) for section in sections})
    if options.chart:
        import_module("chart").draw()


if __name__ == "__main__":
    main()
