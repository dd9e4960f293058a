"""Busy time, cpuidle, cpufreq and perf's cstate and msr PMUs. test_msr.py has the msr devices."""

import json
import resource
from pathlib import Path

import pytest
from pytest import approx

from support.summary import available, measure
from support.trees import CPU, cpu_tree, rewriting, write_tree

PMUS = "sys/bus/event_source/devices"


def under(root):
    return {"env": {"ERGMETER_SYSROOT": root}}


def limited_to(descriptors):
    return {"preexec_fn": lambda: resource.setrlimit(resource.RLIMIT_NOFILE, (descriptors, descriptors))}


def stat(**lines):
    return {"proc/stat": "\n".join(f"{name} {ticks}" for name, ticks in lines.items())}


def test_iowait_is_idle_guests_count_once_and_steal_not_at_all(ergmeter, tmp_path):
    write_tree(tmp_path, stat(cpu="5000000000 0 0 9000000000 0 0 0 0 0 0"))
    after = stat(cpu="5000000100 20 30 9000000500 100 10 40 700 60 15")
    summary = measure(
        ergmeter, "-e", "cpu-busy,cpu-idle", "--", *rewriting(tmp_path, after), **under(tmp_path)
    )
    assert (summary.value("busy-time"), summary.value("idle-time")) == approx((2, 6))
    assert (summary.value("cpu-busy"), summary.value("cpu-idle")) == approx((0.25, 0.75))


def test_a_cpu_that_goes_offline_makes_no_jump(ergmeter, tmp_path):
    write_tree(tmp_path, stat(cpu="200 0 0 9000", cpu0="100 0 0 4000", cpu1="100 0 0 5000"))
    after = stat(cpu="230 0 0 4500", cpu0="130 0 0 4070")
    summary = measure(ergmeter, "-e", "cpu-busy", "--", *rewriting(tmp_path, after), **under(tmp_path))
    assert summary.value("cpu-busy") == approx(0.3)


def test_this_kernel_sees_a_busy_command(ergmeter, script):
    summary = measure(ergmeter, "-e", "cpu-busy", "--", *script("spin 300"))
    assert summary.value("busy-time") > 0.2
    assert 0 < summary.value("cpu-busy") <= 1


def test_what_is_missing_says_why(ergmeter, tmp_path):
    write_tree(tmp_path, cpu_tree(2, vendor="AuthenticAMD"))
    reasons = {
        "cpu-busy": "/proc/stat cannot be read",
        "residency.C6.core.0": "only Intel",
        "idle.*": "no cpuidle driver",
        "frequency": "no cpufreq driver",
        "frequency.core.1": "no cpufreq driver",
    }
    values = measure(ergmeter, "-e", ",".join(reasons), "true", **under(tmp_path))["values"]
    for name, reason in reasons.items():
        assert values[name]["value"] is None and reason in values[name]["reason"]


def idle_times(times):
    return {
        f"{CPU}/cpu{cpu}/cpuidle/state{state}/time": time
        for cpu, of_cpu in enumerate(times)
        for state, time in enumerate(of_cpu)
    }


def idle_tree(root, cpus, names, since_boot, threads=2):
    files = cpu_tree(cpus, threads=threads) | idle_times([since_boot] * cpus)
    for cpu in range(cpus):
        files |= {f"{CPU}/cpu{cpu}/cpuidle/state{state}/name": name for state, name in enumerate(names)}
    return write_tree(root, files)


def idle_stat(ticks):
    return stat(
        cpu="0 0 0 0", **{f"cpu{cpu}": f"{busy} 0 0 {idle}" for cpu, (busy, idle) in enumerate(ticks)}
    )


def seconds(summary, channel):
    return summary.value(channel) * summary.value("wall-time")


def test_a_core_has_the_mean_of_its_cpus(ergmeter, tmp_path):
    idle_tree(tmp_path, 2, ["haltpoll idle", "C6"], [0, 0])
    command = rewriting(tmp_path, idle_times([[50_000, 150_000], [0, 50_000]]), pause=0.5)
    summary = measure(ergmeter, "-e", "idle.*", "--", *command, **under(tmp_path))
    assert seconds(summary, "idle.C6.core.0") == approx(0.1, rel=0.2)
    assert summary.value("idle.C6.core.0") / summary.value("idle.haltpoll_idle.core.0") == approx(4)


def test_sleeps_across_the_edges_count_only_inside_them(ergmeter, tmp_path):
    write_tree(idle_tree(tmp_path, 2, ["C1", "C6"], [5, 900], threads=1), idle_stat([(0, 0), (0, 0)]))
    # CPU 0 has not woken yet. CPU 1 woke after 0.05 s from a sleep that began 9 s before the run.
    after = idle_times([[5, 900], [5, 9_050_900]]) | idle_stat([(5, 20), (20, 5)])
    summary = measure(
        ergmeter, "-e", "idle.*", "--", *rewriting(tmp_path, after, pause=0.5), **under(tmp_path)
    )
    assert seconds(summary, "idle.C6.core.0") == approx(0.2, rel=0.2)
    assert summary.value("idle.C6.core.0") / summary.value("idle.C6.core.1") == approx(4)
    assert summary.value("idle.C1.core.0") == summary.value("idle.C1.core.1") == 0


def test_a_series_on_many_cpus_is_estimated_and_a_total_is_not(ergmeter, tmp_path):
    cpus = 400
    idle_tree(tmp_path, cpus, ["C1", "C6"], [1000, 3000])
    command = rewriting(tmp_path, idle_stat([(10, 40)] * cpus), pause=0.5)
    results = []
    for series in ["-I", "10s"], []:
        write_tree(tmp_path, idle_stat([(0, 0)] * cpus))
        results.append(measure(ergmeter, "-e", "idle.*", *series, "--", *command, **under(tmp_path)))
    for core in 0, 199:
        both = [
            sum(seconds(result, f"idle.{state}.core.{core}") for state in ("C1", "C6")) for result in results
        ]
        assert both == approx([0.4, 0.4], rel=0.25)
    assert [result.status("idle.C6.core.199") for result in results] == ["estimated", "measured"]


def test_cpufreq_gives_each_core_its_faster_cpu(ergmeter, tmp_path):
    kilohertz = [800_000, 3_000_000, 2_000_000, 1_000_000, 1_000_000, "<unknown>", 800_000, 800_000]
    files = {f"{CPU}/cpu{cpu}/cpufreq/scaling_cur_freq": value for cpu, value in enumerate(kilohertz)}
    write_tree(tmp_path, cpu_tree(8, threads=2, packages=(0, 8)) | files)
    summary = measure(ergmeter, "-e", "frequency*", "true", **under(tmp_path))
    expected = {".core.0": 3, ".core.1": 2, ".core.2": 1, ".package.0": 2.5, ".package.8": 0.9, "": 1.7}
    assert {part: summary.value(f"frequency{part}") / 1e9 for part in expected} == approx(expected)


@pytest.mark.parametrize(
    "name", ["amd-naples-2s", "intel-alder-lake-p", "intel-ivy-bridge-ep-2s", "intel-granite-rapids-2s"]
)
def test_captured_machines_within_1024_descriptors(ergmeter, unpack, captures, name):
    facts = json.loads((captures / "sysfs" / name / "facts.json").read_text())
    options = {**under(unpack(name)), **limited_to(1024)}
    values = measure(ergmeter, "-e", "idle.*,frequency.*", "true", **options)["values"]
    cores = range(facts["cores"])
    assert set(values) == {
        "wall-time",
        *(f"idle.{state}.core.{core}" for state in facts["idle_states"] for core in cores),
        *(f"frequency.core.{core}" for core in cores),
        *(f"frequency.package.{package}" for package in facts["package_ids"]),
    }
    assert {value["status"] for value in values.values()} == {"measured"}
    assert 3e8 < values["frequency.package.0"]["value"] < 5e9


@pytest.fixture
def pmus(ergmeter, tmp_path):
    """One CPU, where the real kernel's msr/tsc/ stands in for every counter: all of them run all the time."""
    if measure(ergmeter, "-a", "-e", "msr/tsc/", "true").status("msr/tsc/") == "unavailable":
        pytest.skip("msr/tsc/ cannot be counted for whole CPUs here")
    files = cpu_tree(1, packages=(3,)) | {f"{CPU}/cpu0/cpufreq/scaling_cur_freq": 123_000}
    residencies = [f"c{state}-residency" for state in range(1, 11)]
    for pmu, events in {
        "msr": ["aperf", "mperf"],
        "cstate_core": ["c6-residency"],
        "cstate_pkg": residencies,
    }.items():
        files[f"{PMUS}/{pmu}/type"] = Path("/", PMUS, "msr/type").read_text().strip()
        files[f"{PMUS}/{pmu}/format/event"] = "config:0-63"
        files |= {f"{PMUS}/{pmu}/events/{event}": "event=0x00" for event in events}
        files |= {} if pmu == "msr" else {f"{PMUS}/{pmu}/cpumask": 0}
    return under(write_tree(tmp_path, files))


def test_perf_gives_shares_of_the_tsc_and_the_busy_frequency(ergmeter, pmus):
    tsc = measure(ergmeter, "-C", "0", "-e", "msr/tsc/", "sleep", "0.3")
    summary = measure(ergmeter, "-e", "residency.*,frequency*", "sleep", "0.3", **pmus)
    for name in "residency.C6.core.0", "residency.C2.package.3", "residency.C10.package.3":
        assert 0.9 < summary.value(name) < 1.01
    for name in "frequency", "frequency.package.3", "frequency.core.0":
        assert summary.value(name) == approx(tsc.value("msr/tsc/") / tsc.value("wall-time"), rel=0.1)
    assert "aperf" in available(ergmeter, "frequency", **pmus)["frequency"]["about"]


def test_with_too_few_descriptors_perf_gives_way_and_the_record_is_written(ergmeter, pmus, tmp_path):
    write_tree(tmp_path, {f"{CPU}/online": "0-3"})
    record = tmp_path / "record"
    summary = measure(ergmeter, "-e", "residency.*,frequency", "-o", record, "true", **pmus, **limited_to(18))
    assert summary.value("frequency") == approx(123e6)
    assert "too many open files" in summary["values"]["residency.C10.package.3"]["reason"]
    assert list(record.iterdir())
