"""How often `ergmeter compare` errs, and what a run costs beside hyperfine's. See docs/compare.md."""

import json
import os
import shlex
import shutil
import statistics
import subprocess
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any

Row = tuple[str, str, str, bool | None]

TRIALS = int(os.environ.get("ERGMETER_BENCH_TRIALS", "200"))
BUDGET = os.environ.get("ERGMETER_BENCH_BUDGET", "600ms")
STEPS = 3_000_000
# A limit of 0% stops it at the first sign of a difference: the worst case for false alarms.
EAGER = ["--fail-above", "0%", "--budget", BUDGET]
USUAL = ["--fail-above", "5%"]
RUNS = 400
RACES = 9


def trial(ergmeter: Path, work: Path, options: list[str], *steps: int) -> Any:
    commands = [shlex.join([str(work), str(count)]) for count in steps]
    command = [str(ergmeter), "compare", *options, "--json", "-", *commands]
    done = subprocess.run(command, stdout=subprocess.PIPE, check=False)
    if done.returncode > 1:
        done.check_returncode()
    return json.loads(done.stdout)


def seconds_for(command: list[str]) -> float:
    start = time.perf_counter()
    subprocess.run(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL, check=True)
    return time.perf_counter() - start


def cost_rows(ergmeter: Path, scratch: Path) -> Iterator[Row]:
    result = scratch / "compare.json"
    tools = {
        "ergmeter": [str(ergmeter), "compare", "--warmup", "0", "--json", str(result)],
        "hyperfine": ["hyperfine", "-N", "--style", "none", "--export-json", str(result)],
    }
    spent: dict[str, list[float]] = {name: [] for name in tools}
    reported: dict[str, list[float]] = {name: [] for name in tools}
    for race in range(RACES):
        for name in sorted(tools, reverse=bool(race % 2)):
            command = [*tools[name], "--runs", str(RUNS), shutil.which("true") or "true"]
            spent[name].append(seconds_for(command) / RUNS)
            found = json.loads(result.read_text())
            reported[name].append(
                found["results"][0]["median"]
                if name == "hyperfine"
                else found["subjects"][0]["values"]["wall-time"]["value"]
            )
    for what, times in (("  time spent on a run of true", spent), ("  time reported for it", reported)):
        ours, theirs = (statistics.median(times[name]) * 1e6 for name in tools)
        yield what, f"{ours:.0f} us against {theirs:.0f} for hyperfine -N", "<= 1 x", ours <= theirs


def usual_rows(ergmeter: Path, work: Path) -> Iterator[Row]:
    """As CI would run it. Each takes a second or more, so there are fewer."""
    count = max(1, TRIALS // 10)
    for what, tenths, right in (("equal work", 10, "pass"), ("10% more", 11, "fail")):
        trials = [trial(ergmeter, work, USUAL, STEPS * 10, STEPS * tenths) for _ in range(count)]
        hits = sum(found["verdict"] == right for found in trials)
        seconds = statistics.median(found["seconds"] for found in trials)
        result = f"{hits} of {count} {right}, after {seconds:.1f} s"
        yield f"  {what}, --fail-above 5% alone", result, ">= 95%", hits >= 0.95 * count


def rows(ergmeter: Path, work: Path, scratch: Path) -> Iterator[Row]:
    same = [trial(ergmeter, work, EAGER, STEPS, STEPS) for _ in range(TRIALS)]
    alarms = sum(found["differs"] for found in same)
    each = statistics.median(found["subjects"][0]["values"]["wall-time"]["value"] for found in same)
    result = f"{alarms} of {TRIALS} differ ({each * 1e3:.1f} ms a run, budget {BUDGET})"
    yield "Compare: a command against itself", result, "<= 5%", alarms <= 0.05 * TRIALS
    more = [trial(ergmeter, work, EAGER, STEPS, STEPS * 11 // 10) for _ in range(TRIALS)]
    caught = sum(found["verdict"] == "fail" for found in more)
    rounds = statistics.median(found["rounds"] for found in more)
    result = f"{caught} of {TRIALS} caught, after {rounds:.0f} rounds"
    yield "  against 10% more work", result, ">= 95%", caught >= 0.95 * TRIALS
    yield from usual_rows(ergmeter, work)
    yield from cost_rows(ergmeter, scratch)
