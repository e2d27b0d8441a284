"""Time Axlebox on one core, and print Markdown tables. Exits with 1 if a case misses its target.

A topic is a module in this folder whose `cases()` yields the cases of `harness`.
"""

import argparse
import importlib
import os
import pkgutil
import sys
from pathlib import Path

from benchmarks.peers import ONE_THREAD

TOPICS = sorted(
    {m.name for m in pkgutil.iter_modules([str(Path(__file__).parent)])} - {"__main__", "harness"}
)


def main():
    parser = argparse.ArgumentParser(prog="python -m benchmarks.speed", description=__doc__)
    parser.add_argument("topics", nargs="*", metavar="topic", help=f"{', '.join(TOPICS)}; by default all")
    parser.add_argument("-k", default="", metavar="TEXT", help="only the cases whose name has this text")
    options = parser.parse_args()
    if unknown := set(options.topics) - set(TOPICS):
        parser.error(f"no topic {', '.join(unknown)}; choose from {', '.join(TOPICS)}")

    os.environ.update(ONE_THREAD)  # Before any topic imports NumPy.
    if hasattr(os, "sched_setaffinity"):
        os.sched_setaffinity(0, {max(os.sched_getaffinity(0))})
    sys.stdout.reconfigure(encoding="utf-8", line_buffering=True)

    all_passed = True
    for topic in options.topics or TOPICS:
        print(f"\n## {topic}")
        columns = None
        for case in importlib.import_module(f"benchmarks.speed.{topic}").cases():
            if options.k not in case.work:
                continue
            if case.columns != columns:
                columns = case.columns
                print(f"\n| {' | '.join(columns)} | result |\n{'|---' * (len(columns) + 1)}|")
            row, passed = case.measure()
            print(f"| {' | '.join(row)} | {'pass' if passed else 'FAIL'} |")
            all_passed &= passed
    return 0 if all_passed else 1


if __name__ == "__main__":
    sys.exit(main())
