"""Every feature as a whole process, timed in turn with a baseline on the same input, with its peak memory."""

import argparse
from functools import cache, partial
from pathlib import Path

from .inputs import Inputs
from .suites import Suites
from .timing import measure


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--suites", nargs="+", choices=Suites.NAMES, default=Suites.NAMES)
    parser.add_argument("--only", nargs="+", default=[""], metavar="TEXT", help="cases whose name holds one of these")
    parser.add_argument("--work", type=Path, default=Path("build/bench"), help="for inputs and outputs, about 25 GB")
    parser.add_argument("--tools", type=Path, default=Path("../shared/tools"), help="yardstick.py and the data scripts")
    parser.add_argument("--container", metavar="COMMAND", help="runs the image with the work folder mounted in place")
    arguments = parser.parse_args()
    if not (arguments.tools / "yardstick.py").is_file():
        parser.error(f"{arguments.tools} has no yardstick.py. These benchmarks need the maintainers' reference data.")
    arguments.work.mkdir(parents=True, exist_ok=True)
    suites = Suites(Inputs(arguments.work.absolute(), arguments.tools), arguments.container)
    cost = cache(partial(measure, output=suites.output))
    print("| Case | Seconds | Peak MB | Baseline | Its seconds | Its peak MB | Time ratio |\n" + "|---" * 7 + "|")
    for suite in arguments.suites:
        for name, command, baseline in getattr(suites, suite)():
            if any(text in name for text in arguments.only):
                theirs, ours = cost(baseline.command), cost(command)
                cells = [f"{one.seconds:.2f} | {one.megabytes:.0f}" for one in (ours, theirs)]
                ratio = ours.seconds / theirs.seconds
                print(f"| {name} | {cells[0]} | {baseline.name} | {cells[1]} | {ratio:.3f} |", flush=True)


if __name__ == "__main__":
    main()
