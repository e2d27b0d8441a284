"""Time Axlebox on one core, and print Markdown tables. Exits with 1 if a case misses its target."""

import argparse
import os
import sys
import time
import traceback

from benchmarks.peers import ONE_THREAD
from benchmarks.speed import TOPICS, cases_of


def main():
    options = parse_options()
    os.environ.update(ONE_THREAD)  # Before any topic imports NumPy.
    if hasattr(os, "sched_setaffinity"):
        os.sched_setaffinity(0, {max(os.sched_getaffinity(0))})
    sys.stdout.reconfigure(encoding="utf-8", line_buffering=True)

    failures = 0
    for topic in options.topics or TOPICS:
        cases = [case for case in cases_of(topic) if options.k in case.work and case.slow in options.slow]
        if cases:
            print(f"\n## {topic}")
        if options.list:
            sys.stdout.writelines(f"- {case.work}{' (slow)' if case.slow else ''}\n" for case in cases)
        else:
            failures += print_tables(cases)
    return 1 if failures else 0


def parse_options():
    parser = argparse.ArgumentParser(prog="python -m benchmarks.speed", description=__doc__)
    parser.add_argument("topics", nargs="*", metavar="topic", help=f"{', '.join(TOPICS)}; by default all")
    parser.add_argument("-k", default="", metavar="TEXT", help="only the cases whose name has this text")
    parser.add_argument("--list", action="store_true", help="name the cases, and run none")
    pace = parser.add_mutually_exclusive_group()
    pace.add_argument(
        "--quick", dest="slow", action="store_const", const={False}, help="all but the slow cases"
    )
    pace.add_argument("--slow", action="store_const", const={True}, help="only the slow cases")
    parser.set_defaults(slow={False, True})
    options = parser.parse_args()
    if unknown := set(options.topics) - set(TOPICS):
        parser.error(f"no topic {', '.join(unknown)}; choose from {', '.join(TOPICS)}")
    return options


def print_tables(cases):
    """Returns how many failed. One that raises an error does not cost the others their turn."""
    failures, columns = 0, None
    for case in cases:
        if case.columns != columns:
            columns = case.columns
            print(f"\n| {' | '.join(columns)} | result | took |\n{'|---' * (len(columns) + 2)}|")
        start = time.perf_counter()
        try:
            row, passed = case.measure()
        except Exception:
            traceback.print_exc()
            row, passed = (case.work, *["error"] * (len(columns) - 1)), False
        print(f"| {' | '.join(row)} | {'pass' if passed else 'FAIL'} | {time.perf_counter() - start:.0f} s |")
        failures += not passed
    return failures


if __name__ == "__main__":
    sys.exit(main())
