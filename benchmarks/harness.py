"""The micro-benchmark harness beside Google Benchmark. docs/benchmarks.md has the method."""

import json
import statistics
import subprocess
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any

RUNS = 15
TRUE_CYCLES = 3000
# Not a file of the project, so that neither the build nor the lint needs Google Benchmark.
GOOGLE = """
#include "multiply.h"
#include <benchmark/benchmark.h>
static void multiply(benchmark::State &state)
{
    unsigned long x = 3;
    for (auto _ : state)
        x = multiply_1000(x);
}
BENCHMARK(multiply);
BENCHMARK_MAIN();
"""


def timed(*command: str | Path) -> tuple[float, Any]:
    """The whole process's seconds, and its one benchmark."""
    start = time.perf_counter()
    output = subprocess.run(command, capture_output=True, check=True).stdout
    return time.perf_counter() - start, json.loads(output)["benchmarks"][0]


def spread(values: list[float]) -> float:
    return statistics.stdev(values) / statistics.mean(values)


def rows(build: Path, scratch: Path) -> Iterator[tuple[str, str, str, bool | None]]:
    google = scratch / "google"
    compiler = ["c++", "-O2", f"-I{Path(__file__).parent}", "-x", "c++", "-"]
    subprocess.run([*compiler, "-o", google, "-lbenchmark", "-pthread"], input=GOOGLE, text=True, check=True)
    ours, theirs = [], []
    for _ in range(RUNS):
        ours.append(timed(build / "benchmarks/multiply", "--json", "-"))
        theirs.append(timed(google, "--benchmark_format=json"))

    values = [result["values"] for _, result in ours]
    cycles = [value["cycles"]["value"] for value in values]
    status = values[0]["cycles"]["status"]
    result = f"{statistics.median(cycles):.0f} cycles ({min(cycles):.0f} to {max(cycles):.0f}), {status}"
    yield (
        "1,000 dependent multiplications",
        result,
        "3000 +- 2%",
        all(abs(count / TRUE_CYCLES - 1) <= 0.02 for count in cycles),
    )
    own, other = (statistics.median(seconds for seconds, _ in runs) for runs in (ours, theirs))
    result = f"{own * 1e3:.1f} ms; Google Benchmark {other * 1e3:.0f} ms"
    yield "  time to a result", result, "<= 25 ms", own <= 0.025
    limit = spread([result["real_time"] for _, result in theirs])
    for name in ("cycles", "wall-time"):
        own = spread([value[name]["value"] for value in values])
        yield f"  spread of {name}", f"{own:.2%}; Google Benchmark's time {limit:.2%}", "less", own < limit
