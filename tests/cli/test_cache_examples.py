"""The examples on caches have the shapes that the sizes of this machine's caches predict."""

import json

import pytest

from support.tools import require, run

pytestmark = pytest.mark.usefixtures("no_sanitizer")
UNITS = {"KiB": 1 << 10, "MiB": 1 << 20}


@pytest.fixture(scope="module")
def caches():
    """The bytes of each level of data cache, by lscpu."""
    require("lscpu")
    listed = json.loads(run("lscpu", "--caches", "--bytes", "--json").stdout or "{}").get("caches", [])
    sizes = [int(cache["one-size"] or 0) for cache in listed if cache["type"] != "Instruction"]
    if len(sizes) < 2 or not all(sizes):
        pytest.skip("the kernel does not give the caches' sizes")
    return sizes


def best(build, example):
    benchmarks = json.loads(run(build / "examples" / example, "--json", "-").stdout)["benchmarks"]
    return {benchmark["name"]: benchmark["values"]["wall-time"]["min"] for benchmark in benchmarks}


def test_the_mountain_falls_at_each_cache_and_with_the_stride(build, caches):
    _, strides, *lines = (
        line.split() for line in run(build / "examples/memory_mountain").stdout.splitlines()
    )
    rows = {
        int(size) * UNITS[unit]: dict(zip(map(int, strides), map(float, rates), strict=True))
        for size, unit, *rates in lines
    }

    def rate(above, up_to, stride=16):
        return max(rates[stride] for size, rates in rows.items() if above < size <= up_to)

    first, second, everything = caches[0], caches[1], max(rows)
    assert rate(0, first) > 1.2 * rate(2 * first, everything)
    assert rate(first, second) > 1.2 * rate(2 * second, everything)
    assert rate(0, first, 8) > 0.3 * rate(0, first, 1)
    assert rate(everything / 2, everything, 1) > 2 * rate(everything / 2, everything, 8)
    if everything > 4 * sum(caches):
        assert rate(second, everything) > 1.3 * rate(4 * sum(caches), everything)


def test_a_cold_walk_is_as_slow_as_one_that_fits_no_cache(build):
    seconds = best(build, "warm_and_cold")
    assert seconds["cold"] > 10 * seconds["warm"]
    assert 0.1 < seconds["cold"] / seconds["too_big"] < 5  # the big list also misses the TLB


def test_the_order_matters_only_beyond_the_cache(build):
    seconds = best(build, "rows_and_columns")
    assert 0.6 < seconds["small_columns"] / seconds["small_rows"] < 1.6
    assert seconds["large_columns"] > 2 * seconds["large_rows"]
