"""Times `ensue run` on the same events as JSON Lines, CSV and Parquet, and prints a Markdown table."""

import argparse
import csv
import json
import re
import subprocess
import tempfile
import time
from pathlib import Path

from . import BENCH, workloads
from .engines import Failure, run_ensue
from .report import table_row
from .sources import VARIANTS
from .workloads import Workload

# Each has one type of flat events: narrow ones, long strings, and wide ones.
USUAL = ["output-first", "window-grouped", "strings", "events-wide"]
FEW_EVENTS = 1000
RUNS = 5


def main() -> None:
    parser = argparse.ArgumentParser(prog="bench/formats", description=__doc__)
    add = parser.add_argument
    add("workloads", nargs="*", default=USUAL, metavar="WORKLOAD", help="one whose events are flat and of one type")
    add("--ensue", default=str(BENCH.parent / "target/release/ensue"), metavar="PROGRAM", help="the program to time")
    options = parser.parse_args()

    print(f"Nanoseconds an event, and in brackets the milliseconds of a run on {FEW_EVENTS:,} events.\n")
    names = ["workload", "events", "the engine alone", "JSON Lines", "CSV", "Parquet"]
    print(f"{table_row(names)}\n{table_row(['---'] * len(names))}")
    for workload in workloads.find(options.workloads):
        engine = run_ensue(options.ensue, workload.rules, workload.events(VARIANTS["usual"], seed=1), limit_s=60)
        if isinstance(engine, Failure):
            raise SystemExit(f"error: {workload.name}: {engine.reason}")
        long = seconds_by_format(options.ensue, workload)
        short = seconds_by_format(options.ensue, workload.scaled(FEW_EVENTS / workload.count))
        cells = [f"{1e9 * many / workload.count:,.0f} ({1e3 * few:.0f})" for many, few in zip(long, short, strict=True)]
        print(table_row([workload.name, f"{workload.count:,}", f"{engine.event_ns:,.0f}", *cells]), flush=True)


def seconds_by_format(program: str, workload: Workload) -> list[float]:
    with tempfile.TemporaryDirectory() as folder:
        lines = workload.events(VARIANTS["usual"], seed=1)
        files = [lines, as_csv(lines, Path(folder)), as_parquet(program, workload, lines, Path(folder))]
        runs = [[seconds(run_command(program, workload.rules, file)) for file in files] for _ in range(RUNS)]
        return [min(of_format) for of_format in zip(*runs, strict=True)]


def run_command(program: str, rules: Path, events: Path) -> list[str]:
    return [program, "run", str(rules), "--input", str(events), "--time", "ts"]


def seconds(command: list[str]) -> float:
    start = time.perf_counter()
    done = subprocess.run(command, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, text=True)
    if done.returncode != 0:
        raise SystemExit(done.stderr)
    return time.perf_counter() - start


def as_csv(lines: Path, folder: Path) -> Path:
    path = folder / "events.csv"
    with lines.open() as records, path.open("w", newline="") as out:
        first, table = json.loads(next(records)), csv.writer(out)
        table.writerows([first.keys(), first.values()])
        table.writerows(json.loads(record).values() for record in records)
    return path


def as_parquet(program: str, workload: Workload, lines: Path, folder: Path) -> Path:
    schema = re.search(r"create objectarray schema (\w+)\(.*?\);", workload.rules.read_text(), re.DOTALL)
    if not schema:
        raise SystemExit(f"error: {workload.rules} declares no type")
    copy = folder / "copy.epl"
    copy.write_text(f"{schema[0]} @name('events') select * from {schema[1]}")
    seconds([*run_command(program, copy, lines), "--format", "parquet", "--output", str(folder)])
    return folder / "events.parquet"


if __name__ == "__main__":
    main()
