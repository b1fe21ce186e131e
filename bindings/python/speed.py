"""Times `ensue.run` against `ensue bench`, and `Engine.send`. `docs/python.md` gives the method."""

import argparse
import functools
import json
import statistics
import subprocess
import time
import timeit
import warnings
from pathlib import Path

import polars as pl

import ensue

PASSES = 4
SENDS = 200_000


def time_sends(rules: str, with_time: bool, subscriber: object = None) -> float:
    """Nanoseconds for each, with the loop around it."""
    events = [{"symbol": f"S{n % 1000}", "price": 90.0 + n % 20, "size": n % 997} for n in range(SENDS)]
    best = float("inf")
    for _ in range(PASSES):
        engine = ensue.Engine()
        engine.deploy(f"create schema Trade(symbol string, price double, size int); @name('out') {rules}")
        if subscriber:
            engine.subscribe("out", subscriber)
        start = time.perf_counter_ns()
        if with_time:
            for now, event in enumerate(events):
                engine.send("Trade", event, now)
        else:
            for event in events:
                engine.send("Trade", event)
        best = min(best, time.perf_counter_ns() - start)
    return best / SENDS


@functools.cache
def read(events: Path) -> pl.DataFrame:
    return pl.read_ndjson(events, infer_schema_length=100_000).rechunk()


def compare(program: str, rules: Path, events: Path) -> list[float]:
    """Prints the speeds in millions of events a second, and returns each library's share of the program's."""
    command = [program, "bench", rules, "--input", events, "--time", "ts", "--type-field", "type", "--json"]
    bench = json.loads(subprocess.run(command, capture_output=True, check=True).stdout)
    polars = read(events)
    keywords = {"time": "ts", "type_field": "type"}
    if polars["type"].n_unique() == 1:
        polars, keywords = polars.drop("type"), {"time": "ts"}
    speeds = []
    for frame in (polars.to_arrow(), polars, polars.to_pandas()):
        assert sum(map(len, ensue.run(rules, frame, **keywords).values())) == bench["outputs"]
        seconds = min(timeit.repeat(lambda it=frame: ensue.run(rules, it, **keywords), number=1, repeat=PASSES))
        speeds.append(len(frame) / seconds)
    shares = [speed / bench["events_per_second"] for speed in speeds]
    cells = [f"{speed / 1e6:.1f} ({share:.0%})" for speed, share in zip(speeds, shares, strict=True)]
    print("|", " | ".join([rules.stem, f"{bench['events_per_second'] / 1e6:.1f}", *cells]), "|", flush=True)
    return shares


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--program", default="ensue", help="the ensue program to compare with")
    parser.add_argument("rules", nargs="*", type=Path, help="workloads of the race, each beside its events")
    arguments = parser.parse_args()
    warnings.simplefilter("ignore", ensue.RuleWarning)

    totals = "select symbol, sum(size) as total from Trade group by symbol"
    print(f"a filter: {time_sends('select * from Trade(size >= 900)', False):.0f} ns")
    print(f"a sum for each symbol, with a time: {time_sends(totals, True):.0f} ns")
    print(f"the same over a time window: {time_sends(totals.replace('Trade', 'Trade#time(1 sec)'), True):.0f} ns")
    print(f"a sum, and a subscriber that gets every row: {time_sends(totals, True, lambda _: None):.0f} ns")

    shares = []
    for rules in arguments.rules:
        *_, kind, count = rules.read_text().partition("\n")[0].split()
        shares.append(compare(arguments.program, rules, rules.with_name(f"{kind}-1-{count}.jsonl")))
    if shares:
        means = (f"{statistics.geometric_mean(each):.0%}" for each in zip(*shares, strict=True))
        print("| geometric mean | |", " | ".join(means), "|")


if __name__ == "__main__":
    main()
