"""What the tables say of their own approximations, and hybrids that Linux shows in part."""

import re

import pytest

from support.summary import measure, report
from support.trees import cpu_tree, write_tree

PMU = "sys/bus/event_source/devices/cpu"


def perf_stat(tmp_path, counts):
    path = tmp_path / "counts"
    rows = "".join(f"  {count}  {event}\n" for event, count in counts.items())
    path.write_text(f" Performance counter stats for 'x':\n\n{rows}\n  2.000000000 seconds time elapsed\n")
    return path


def intel(tmp_path, model, flags="fpu"):
    """Its core PMU is the software one, which ignores config1, so each event is a clock."""
    files = cpu_tree(2, model=model) | {f"{PMU}/type": 1}
    files["proc/cpuinfo"] += f"\nflags\t\t: {flags}"
    for at, term in enumerate(["event", "umask", "cmask", "any", "edge"]):
        files[f"{PMU}/format/{term}"] = f"config1:{8 * at}-{8 * at + 7}"
    return {"ERGMETER_SYSROOT": write_tree(tmp_path / "root", files)}


@pytest.fixture
def counted(ergmeter):
    clock = measure(ergmeter, "-e", "cpu-clock", "--", "true")["values"]["cpu-clock"]
    if clock["status"] == "unavailable":
        pytest.skip(clock["reason"])
    return lambda names, env: measure(ergmeter, "-e", names, "--", "true", env=env)


@pytest.mark.parametrize(
    ("model", "metric", "status"),
    [
        (0x5E, "flop-rate", "measured"),
        (0x5E, "load-store-bytes", "estimated"),
        (0x5E, "arithmetic-intensity", "estimated"),
        (0x2A, "flop-rate.256", "estimated"),
        (0x3A, "PAPI_DP_OPS", "estimated"),
    ],
)
def test_approximations_are_estimated(counted, tmp_path, model, metric, status):
    assert counted(metric, intel(tmp_path, model)).status(metric) == status


@pytest.mark.parametrize("shared", [False, True])
def test_shares_of_a_shared_core_are_estimated_and_still_give_a_finding(ergmeter, tmp_path, shared):
    slots = 16 * 10**9
    counts = {
        "cycles": slots // 4,
        "uops_retired.retire_slots": slots // 10,
        "uops_issued.any": slots // 10,
        "idq_uops_not_delivered.core": slots * 8 // 10,
        "int_misc.recovery_cycles": 0,
    }
    if shared:
        counts |= {"cpu_clk_unhalted.one_thread_active": 5, "cpu_clk_unhalted.ref_xclk": 5}
    summary = report(ergmeter, "--cpu", "GenuineIntel-6-5E", "-m", "topdown1", perf_stat(tmp_path, counts))
    share = summary["values"]["topdown.frontend-bound"]
    assert (share["value"], share["status"]) == (0.8, "estimated" if shared else "measured")
    assert ("SMT" in share.get("reason", "")) == shared
    assert summary["findings"]


@pytest.mark.parametrize(("flags", "status"), [("fpu", "measured"), ("fpu hypervisor", "estimated")])
def test_a_hybrid_model_with_a_plain_pmu_has_only_p_cores(counted, tmp_path, flags, status):
    summary = counted(
        "PAPI_LD_INS,topdown.small-slots,topdown.retiring.e-core", intel(tmp_path, 0x97, flags=flags)
    )
    assert summary["values"]["topdown.retiring.e-core"]["reason"] == "no core of its kind is online"
    assert summary.value("PAPI_LD_INS") == summary.value("PAPI_LD_INS.p-core") > 0
    assert summary.value("topdown.small-slots") == 0
    assert summary.status("PAPI_LD_INS.p-core") == summary.status("PAPI_LD_INS") == status


def test_a_hybrids_report_keeps_the_kinds_of_core_apart(ergmeter, tmp_path):
    big = [f"topdown-{name}" for name in ("retiring", "fe-bound", "bad-spec", "be-bound", "mem-bound")]
    small = [f"TOPDOWN_{name}.ALL" for name in ("RETIRING", "FE_BOUND", "BAD_SPECULATION", "BE_BOUND")]
    counts = {"cpu_core/slots/": 500, "cpu_atom/cycles/": 100}
    counts |= {f"cpu_core/{name}/": 125 for name in big} | {f"cpu_atom/{name}/": 125 for name in small}
    options = ["--cpu", "GenuineIntel-6-97", "-m", "topdown", perf_stat(tmp_path, counts)]
    text = ergmeter("report", *options).stdout
    kinds = re.findall(r"^ +topdown\.[\w-]+(\S*) +[\d.]+%", text, re.MULTILINE)
    assert kinds == 4 * [""] + 6 * [".p-core"] + 4 * [".e-core"]
    reason = report(ergmeter, *options)["values"]["topdown.memory-bound"]["reason"]
    assert reason.endswith("not defined for work that ran on this CPU's e-cores")
