"""Runs each engine on a file of rules and a file of events."""

import json
import math
import os
import select
import subprocess
from dataclasses import dataclass, fields
from pathlib import Path

from . import BENCH, CACHE
from .workloads import digest

RUNNER = BENCH / "esper"
JVM_OPTIONS = ("-XX:+UseParallelGC", "-Xms6g", "-Xmx6g", "-Duser.timezone=UTC")


@dataclass(frozen=True)
class Figures:
    events: int
    outputs: int
    checksum: float
    events_per_second: float
    p999_ns: int
    max_ns: int

    @property
    def event_ns(self) -> float:
        return 1e9 / self.events_per_second

    def has_rows_of(self, other: "Figures") -> bool:
        # The engines may add the same doubles in different orders.
        return self.outputs == other.outputs and math.isclose(self.checksum, other.checksum, rel_tol=1e-9)


@dataclass(frozen=True)
class Failure:
    reason: str
    is_timeout: bool = False


Outcome = Figures | Failure


def parse(reply: str) -> Outcome:
    answer = json.loads(reply)
    if "error" in answer:
        return Failure(answer["error"])
    if answer["checksum"] is None:
        return Failure("a row has NaN or an infinity, so there is no checksum")
    return Figures(*(answer[field.name] for field in fields(Figures)))


def out_of_time(limit_s: float) -> Failure:
    return Failure(f"not done in {limit_s:g} s", is_timeout=True)


def ensue_command(program: str, rules: Path, events: Path) -> list[str]:
    return [program, "bench", str(rules), "--input", str(events), "--time", "ts", "--type-field", "type", "--json"]


def run_ensue(program: str, rules: Path, events: Path, limit_s: float) -> Outcome:
    try:
        done = subprocess.run(ensue_command(program, rules, events), capture_output=True, text=True, timeout=limit_s)
    except subprocess.TimeoutExpired:
        return out_of_time(limit_s)
    if done.returncode != 0:
        return Failure(done.stderr.partition("\n")[0] or f"exit status {done.returncode}")
    return parse(done.stdout)


class Esper:
    """A JVM that starts when it is first needed, and serves one run after another until it is stopped."""

    def __init__(self) -> None:
        self._jvm: subprocess.Popen[str] | None = None

    def run(self, rules: Path, events: Path, limit_s: float) -> Outcome:
        if self._jvm is None:
            command = ["java", *JVM_OPTIONS, "-cp", build_runner(), "Runner"]
            self._jvm = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True)
        assert self._jvm.stdin and self._jvm.stdout
        print(rules, events, sep="\t", file=self._jvm.stdin, flush=True)
        if not select.select([self._jvm.stdout], [], [], limit_s)[0]:
            self.stop()
            return out_of_time(limit_s)
        if not (reply := self._jvm.stdout.readline()):
            self.stop()
            return Failure("the JVM ended")

        outcome = parse(reply)
        if isinstance(outcome, Figures):
            path = saved_path(rules, events)
            path.parent.mkdir(exist_ok=True)
            path.write_text(reply)
        return outcome

    def stop(self) -> None:
        if self._jvm is not None:
            self._jvm.kill()
            self._jvm.communicate()
            self._jvm = None


def saved_esper(rules: Path, events: Path) -> Outcome:
    """Esper's latest figures for exactly these rules and events."""
    path = saved_path(rules, events)
    return parse(path.read_text()) if path.exists() else Failure("no saved figures")


def saved_path(rules: Path, events: Path) -> Path:
    return CACHE / "saved" / f"{rules.stem}-{digest(rules.read_text())}-{events.stem}.json"


def build_runner() -> str:
    """Fetches the jars and compiles the runner, unless that is done, and gives the class path."""
    pom, sources = RUNNER / "pom.xml", sorted(RUNNER.glob("*.java"))
    folder = CACHE / "esper" / digest("".join(path.read_text() for path in [pom, *sources]))
    class_path = f"{folder}{os.pathsep}{folder / '*'}"
    if not (folder / "Runner.class").exists():
        fetch = ["dependency:copy-dependencies", f"-DoutputDirectory={folder}"]
        for command in (
            ["mvn", "--batch-mode", "--quiet", "--file", str(pom), *fetch],
            ["javac", "-cp", class_path, "-d", str(folder), *map(str, sources)],
        ):
            if subprocess.run(command, stdout=2).returncode != 0:
                raise SystemExit(f"error: {command[0]} could not build the runner for Esper")
    return class_path
