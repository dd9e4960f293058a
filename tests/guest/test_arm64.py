"""Hardware counters on a real arm64 kernel, whose emulated PMU counts instructions exactly."""

import json
import re

import pytest

from support.csapp import check_counter, figures
from support.tools import SOURCE, run

BASIC = "cycles,instructions,instructions:u"
# The PMU has 6 counters beside its cycle counter.
MANY = [f"r{'0' * zeros}8:u" for zeros in range(12)]
FALLBACK = "ERGMETER_USER_READS=0"
# Each of the twelve events counts the loop's instructions, under an encoding of its own.
OWN_METRICS = "\n".join(
    [
        *(f"event part{i} = {name}" for i, name in enumerate(MANY)),
        f"metric mean = ({' + '.join(f'{{part{i}}}' for i in range(len(MANY)))}) / {len(MANY)}",
        "event retired = event=0x08",
        'metric both_modes "" "" = {instructions} + 0',
        "metric twice = 2 * {retired:u}",
    ]
)
WITH_OWN_METRICS = "ERGMETER_METRICS=own.metrics"
METERS = ["caller", "thread", "children", "process", "process-and-children"]


def as_user(command):
    return f"su nobody -c '{command}'"


def sysctl(name, value):
    return f"echo {value} >/proc/sys/kernel/{name}; "


# One boot runs them all, in this order.
CASES = {
    "region": f"./counted_loop region {BASIC},ipc",
    "region by fallback": f"{FALLBACK} ./counted_loop region {BASIC}",
    "region by the monotonic clock": f"ERGMETER_CLOCK=monotonic ./counted_loop region {BASIC}",
    "meter": f"./counted_loop meter {BASIC}",
    **{mode: f"./counted_loop {mode} cycles:u,instructions:u" for mode in METERS},
    "meter by fallback": f"{FALLBACK} ./counted_loop meter {BASIC}",
    "names": "./counted_loop meter inst_retired,armv8_pmuv3/event=8,long/,r8:u,instructions:k,branch-misses",
    "many in a region": f"./counted_loop region {','.join(MANY)} 60000000",
    "many in a meter": f"./counted_loop meter {','.join(MANY)} 60000000",
    "many with children": f"./counted_loop children {','.join(MANY)} 60000000",
    "own metric in a region": f"{WITH_OWN_METRICS} ./counted_loop region mean 60000000",
    "own metric in a meter": f"{WITH_OWN_METRICS} ./counted_loop meter mean 60000000",
    "table": f"{WITH_OWN_METRICS} ./counted_loop meter twice,PAPI_TOT_INS,cpi,branch",
    "papi": "./papi_old_style counters PAPI_TOT_INS PAPI_TOT_CYC",
    "papi with every counter": f"./papi_old_style counters {' '.join(MANY[:6])}",
    "papi with one too many": f"./papi_old_style counters {' '.join(MANY[:7])}",
    "papi formula": f"{WITH_OWN_METRICS} ./papi_old_style counters both_modes instructions:k",
    "papi cache": "./papi_old_style counters PAPI_TOT_INS PAPI_L1_TCM",
    "papi rates": "./papi_old_style rates",
    "papi crowded": f"PAPI_EVENTS={','.join(MANY[:6])} ./papi_old_style crowded PAPI_TOT_INS 2>/dev/null",
    "papi regions": "PAPI_EVENTS=PAPI_TOT_INS:u ./papi_old_style regions 2>table >/dev/null; "
    + """echo "\\"$(grep inner table)\\"" """,
    "csapp": """./csapp_timers counter chains >figures; echo "\\"$(tr '\\n' ' ' <figures)\\"" """,
    "cost": "./region_instructions",
    "paranoid 2": as_user(f"./counted_loop region {BASIC},cpu-migrations"),
    "no user access": sysctl("perf_user_access", 0) + f"./counted_loop region {BASIC}",
    "paranoid 3": sysctl("perf_event_paranoid", 3) + as_user(f"./counted_loop meter {BASIC}"),
    "papi forbidden": as_user("./papi_old_style counters PAPI_TOT_INS"),
}


@pytest.fixture(scope="module")
def results(arm64_guest, tmp_path_factory):
    benchmark = tmp_path_factory.mktemp("arm64") / "region_instructions"
    source = SOURCE / "benchmarks/region_instructions.c"
    library = arm64_guest.files["libergmeter.so.0"]
    flags = ["-O2", f"-I{SOURCE}/include", "-Wl,-rpath,$ORIGIN", "-lm"]
    run("aarch64-linux-gnu-gcc", source, library, *flags, "-o", benchmark)
    setup = [
        "set -e",
        "mkdir -p /etc",
        "echo nobody:x:65534:65534::/:/bin/sh >/etc/passwd",
        "chmod -R a+rX .",
    ]
    files = {
        "cases": "\n".join([*setup, *CASES.values()]),
        benchmark.name: benchmark,
        "own.metrics": OWN_METRICS,
    }
    lines = arm64_guest("sh", "cases", files=files, check=True).stdout.splitlines()
    return dict(zip(CASES, map(json.loads, lines), strict=True))


def assert_counts(result, names, status="measured", within=0.001):
    for name in names:
        assert result["values"][name]["status"] == status, name
        assert result["values"][name]["value"] == pytest.approx(result["instructions"], rel=within), name


def assert_basic(result):
    assert_counts(result, ["instructions:u"], within=0.0001)
    # These also count the kernel's timer interrupts, which are 0.09%.
    assert_counts(result, ["cycles", "instructions"], within=0.003)


@pytest.mark.parametrize("case", ["region", "region by the monotonic clock", "meter"])
def test_user_space_reads_count_the_loop_without_a_system_call(results, case):
    assert_basic(results[case])
    assert results[case]["reads"] == 0


@pytest.mark.parametrize("case", ["region by fallback", "meter by fallback", "no user access"])
def test_the_fallback_counts_the_loop_with_one_read_at_each_edge(results, case):
    assert_basic(results[case])
    assert results[case]["reads"] == 2


def test_ipc(results):
    assert results["region"]["values"]["ipc"]["value"] == pytest.approx(1, abs=0.001)


@pytest.mark.parametrize("case", METERS)
def test_other_threads_and_children(results, case):
    """In user mode, since starting and ending them costs the kernel more than 0.1% of a loop."""
    assert_counts(results[case], ["cycles:u", "instructions:u"])


def test_sysfs_and_raw_names_and_modifiers(results):
    result = results["names"]
    assert_counts(result, ["r8:u"])
    assert_counts(result, ["inst_retired", "armv8_pmuv3/event=8,long/"], within=0.003)
    values = {name: value.get("value") for name, value in result["values"].items()}
    assert values["instructions:k"] == pytest.approx(values["inst_retired"] - values["r8:u"], abs=3000)
    assert result["values"]["branch-misses"]["reason"] == "this CPU does not count this event"


@pytest.mark.parametrize("case", ["many in a region", "many in a meter", "many with children"])
def test_more_events_than_counters_are_scaled(results, case):
    assert_counts(results[case], MANY, "scaled", within=0.03)


@pytest.mark.parametrize("case", ["own metric in a region", "own metric in a meter"])
def test_a_users_metric_over_more_events_than_counters_is_right_and_scaled(results, case):
    assert_counts(results[case], ["mean"], "scaled", within=0.03)


def test_events_presets_and_metrics_of_tables(results):
    result = results["table"]
    values = result["values"]
    assert_counts(result, ["PAPI_TOT_INS"], within=0.003)
    assert values["twice"]["value"] == pytest.approx(2 * result["instructions"], rel=0.0001)
    assert values["cpi"]["value"] == pytest.approx(1, abs=0.001)


def test_a_region_costs_at_most_400_instructions(results):
    assert 0 < results["cost"]["instructions"] <= 400


def test_an_ordinary_user_counts_user_mode(results):
    result = results["paranoid 2"]
    assert_counts(result, BASIC.split(","))
    assert result["reads"] == 0
    assert result["values"]["cycles"]["reason"] == "user mode only"
    assert result["values"]["cpu-migrations"]["status"] == "unavailable"
    assert result["values"]["cpu-migrations"]["fix"] == "sudo sysctl kernel.perf_event_paranoid=1"


def test_debians_paranoid_3_is_explained(results):
    value = results["paranoid 3"]["values"]["cycles"]
    assert value["status"] == "unavailable"
    assert "perf_event_paranoid is 3" in value["reason"]
    assert value["fix"] == "sudo sysctl kernel.perf_event_paranoid=2"


# In units of the loop. Reads and accumulations start again from zero; calls that fail do not.
PAPI_STEPS = {"read": 1, "read again": 2, "accumulate": 3, "stop": 4, "thread": 5, "beside the thread": 1}
PAPI_UNIT = 20_000_000


@pytest.mark.parametrize(("case", "events"), [("papi", 2), ("papi with every counter", 6)])
def test_papi_counts_the_loop(results, case, events):
    assert results[case]["counters"] == 6
    for step, units in PAPI_STEPS.items():
        # The program's own printing and page touching come on top.
        assert results[case][step] == [0, *[pytest.approx(units * PAPI_UNIT, rel=0.002)] * events], step


def test_papi_leaves_the_kernel_out_of_formulas(results):
    error, formula, kernel = results["papi formula"]["read"]
    assert error == 0
    assert 0 <= formula - PAPI_UNIT < 20_000 < kernel


@pytest.mark.parametrize(
    ("case", "error", "cause"),
    [
        ("papi with one too many", -8, "do not fit on the hardware counters together"),
        ("papi cache", -7, "PAPI_L1_TCM: needs "),
        ("papi forbidden", -7, "fix: sudo sysctl kernel.perf_event_paranoid=2"),
    ],
)
def test_papi_refuses(results, case, error, cause):
    assert results[case]["start"] == [error]
    assert cause in results[case]["start says"]
    assert set(results[case]["stop"][1:]) == {-1}


def test_papi_gives_no_scaled_count(results):
    assert results["papi crowded"]["stop"] == [-5, -1]
    assert "only part of the time" in results["papi crowded"]["stop says"]


def test_papi_ipc(results):
    rates = results["papi rates"]
    assert rates["first"] == [0, 0]
    assert rates["ipc"] == [0, pytest.approx(3 * PAPI_UNIT, rel=0.002)]
    assert rates["rate"] == pytest.approx(1, abs=0.001)
    assert 0 < rates["times"][1] <= 1.01 * rates["times"][0]
    assert (rates["flips"], rates["stop"]) == ([-1], [0])


def test_papi_regions(results):
    assert re.search(r"inner +3 .* 60[.,]0", results["papi regions"])


def test_csapp_counter_and_cycles_per_element(results):
    found = figures(results["csapp"])
    check_counter(found)
    # Every instruction takes a cycle here, and the loop adds two to every hundred.
    assert [found["add"], found["multiply"]] == pytest.approx([1.02, 1.02], rel=0.02)
    assert found["thousand-multiplies"] == pytest.approx(1020, rel=0.05)
