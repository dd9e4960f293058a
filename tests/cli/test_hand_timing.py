"""erg_now, erg_core_frequency, erg_evict_caches and erg_pin_thread."""

import os
import platform
from statistics import median

import pytest

from support.tools import run
from support.trees import write_tree

MIB = 1 << 20
needs_x86 = pytest.mark.skipif(platform.machine() != "x86_64", reason="the work of known cost is x86's")


def columns(done):
    return zip(*(map(float, line.split()) for line in done.stdout.splitlines()), strict=True)


@pytest.mark.parametrize("check", ["clock", "pinning", "threads"])
def test_the_programs_own_checks(program, check):
    assert run(program("hand_timing"), check).stderr == ""


@needs_x86
def test_the_frequency_turns_time_into_known_cycles(program, no_sanitizer):
    multiplying, loading = columns(run(program("hand_timing"), "cycles"))
    assert median(multiplying) == pytest.approx(3000, rel=0.02)
    # Whatever runs on the core's other thread takes cycles from loads.
    assert any(0.97 < sorted(loading)[2] / latency < 1.15 for latency in (3, 4, 5))


@needs_x86
def test_eviction_is_as_good_as_flushing_each_line(program, no_sanitizer):
    warm, evicted, flushed = columns(run(program("hand_timing"), "latencies"))
    assert min(flushed) > 2 * min(warm)
    assert min(evicted) > 0.7 * min(flushed)


@pytest.mark.parametrize(
    ("sizes", "mebibytes"),
    [(["64K", "2048K", "8192K"], 20), (["64K", "4096K"], 8), ([], 128), (["", "", ""], 128)],
)
def test_eviction_writes_twice_the_caches(program, tmp_path, no_sanitizer, sizes, mebibytes):
    files = {"proc/cpuinfo": ""}
    for cpu in os.sched_getaffinity(0):
        for level, size in enumerate(sizes, 1):
            facts = {"level": level, "type": "Unified", "size": size, "shared_cpu_list": cpu}
            folder = f"sys/devices/system/cpu/cpu{cpu}/cache/index{level}"
            files |= {f"{folder}/{name}": value for name, value in facts.items()}
    done = run(program("hand_timing"), "memory", env={"ERGMETER_SYSROOT": write_tree(tmp_path, files)})
    assert int(done.stdout) == pytest.approx(mebibytes * MIB, abs=3 * MIB)
