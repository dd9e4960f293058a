"""A benchmark's counters on a real arm64 kernel, whose emulated PMU counts instructions exactly."""

import json

from pytest import approx

# More than the PMU's six counters. Each counts instructions.
MANY = [f"r{'0' * zeros}8:u" for zeros in range(9)]


def test_counters_per_iteration(arm64_guest):
    command = "./bench_cases chain --pin 0 --json - 2>/dev/null -e"
    done = arm64_guest("sh", "-c", f"{command} instructions,ipc && {command} {','.join(MANY)}", check=True)
    few, many = (json.loads(line)["benchmarks"][0]["values"] for line in done.stdout.splitlines())
    for name in ("instructions", "cycles"):
        assert few[name]["status"] == "measured"
        assert few[name]["value"] == approx(3005, abs=10)
    assert few["ipc"]["value"] == approx(1, rel=0.01)
    assert "scaled" in {many[name]["status"] for name in MANY}
    for name in MANY:
        assert many[name]["value"] == approx(3005, rel=0.05)
