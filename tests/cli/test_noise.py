"""ergmeter noise, against disturbances of known size. Other load only adds, so most bounds are lower ones."""

import csv
import json
import os
import signal
import subprocess
import time
from contextlib import contextmanager
from pathlib import Path

import pytest

from support.trees import CPU, cpu_tree, write_tree

HERE = min(os.sched_getaffinity(0))
THIS_CPU = f"{CPU}/cpu{HERE}"
CLOCK_MONOTONIC_COARSE = 6
CLOCK_SOURCE = "sys/devices/system/clocksource/clocksource0"
SWAPS = "Filename\t\t\t\tType\t\tSize\t\tUsed\t\tPriority"


def noise(ergmeter, *options, duration="100ms", root=None):
    env = {"ERGMETER_SYSROOT": root} if root else {}
    done = ergmeter("noise", "--cpu", str(HERE), "--duration", duration, "--json", "-", *options, env=env)
    return json.loads(done.stdout)


def numbers(result):
    return {name: value["value"] for name, value in result["values"].items()}


def noisy(result):
    return {
        name: setting["value"] for name, setting in result["settings"].items() if setting.get("adds_noise")
    }


@contextmanager
def started(*command, **options):
    with subprocess.Popen(command, stdout=subprocess.PIPE, **options) as process:
        try:
            yield process
        finally:
            process.kill()


@contextmanager
def spinning(ergmeter, duration, **options):
    """The command, once it has used more CPU time than it needs for the clocks."""
    with started(
        ergmeter.path, "noise", f"--cpu={HERE}", f"--duration={duration}", "--json=-", **options
    ) as child:
        while sum(map(int, Path(f"/proc/{child.pid}/stat").read_text().split()[13:15])) < 20:
            assert child.poll() is None
            time.sleep(0.01)
        yield child


def test_a_stop_is_one_gap_of_its_length(ergmeter):
    with spinning(ergmeter, "1.5s") as child:
        child.send_signal(signal.SIGSTOP)
        os.waitid(os.P_PID, child.pid, os.WSTOPPED)
        start = time.monotonic()
        time.sleep(0.4)
        stopped = time.monotonic() - start
        child.send_signal(signal.SIGCONT)
        result = json.load(child.stdout)
    values = numbers(result)
    assert stopped <= values["gaps.longest"] < stopped + 0.25
    assert values["gaps.share"] == pytest.approx(values["gaps.time"] / values["gaps.watched"])
    assert values["gaps.waiting-share"] < values["gaps.share"] - 0.15  # a stopped task waits for no CPU
    assert sum(row["count"] for row in result["histogram"] if row["from"] >= 0.3) == 1
    assert sum(row["count"] for row in result["histogram"]) == values["gaps.count"]
    assert sum(row["time"] for row in result["histogram"]) == pytest.approx(values["gaps.time"])


def test_a_rival_on_the_same_cpu_takes_half(ergmeter):
    with started("sh", "-c", "while :; do :; done") as rival:
        os.sched_setaffinity(rival.pid, {HERE})
        result = noise(ergmeter, duration="600ms")
    values = numbers(result)
    assert values["gaps.share"] > 0.4
    assert 0.25 < values["gaps.waiting-share"] < values["gaps.share"] + 0.1
    assert values["delay.100us.median"] < 0.5
    assert values["tick.cost"] is None or values["tick.cost"] < 500e-6, "the rival's turn is no tick"
    assert "other-load" in noisy(result)


def test_the_three_forms(ergmeter, tmp_path):
    files = ["--json", tmp_path / "json", "--csv", tmp_path / "csv"]
    text = ergmeter("noise", "--duration", "300ms", *files).stdout
    result = json.loads((tmp_path / "json").read_text())
    assert text.split("\n\n")[0].replace("\n", " ") == result["answer"]
    assert f"CPU {result['cpu']} lost" in result["answer"]
    rows = list(csv.DictReader((tmp_path / "csv").read_text().splitlines()))
    values = numbers(result)
    assert values == {
        r["name"]: float(r["value"]) if r["value"] else None for r in rows if r["kind"] == "value"
    }
    assert noisy(result) == {r["name"]: r["value"] for r in rows if r["adds_noise"] == "true"}
    assert [r["count"] for r in result["histogram"]] == [int(r["count"]) for r in rows if r["count"]]
    assert all(None not in (*row, *row.values()) for row in rows)
    for value in [*result["values"].values(), *result["settings"].values()]:
        assert (value["value"] is None) == (value["status"] == "unavailable") == ("reason" in value)

    assert values["delay.100ms.p95"] is None
    assert result["values"]["clock.core.rate"]["status"] == "estimated"
    assert 2e8 < values["clock.core.rate"] < 7e9
    assert values["clock.counter.resolution"] * values["clock.counter.rate"] > 0.99
    assert values["clock.monotonic.rate"] == pytest.approx(1 / time.clock_getres(time.CLOCK_MONOTONIC))
    assert 0 < values["clock.counter.read-cost"] < values["clock.thread-cpu-time.read-cost"]
    assert values["context-switch.round-trip"] > 2 * values["clock.thread-cpu-time.read-cost"]


def test_the_ticks_are_the_kernels(ergmeter):
    values = numbers(noise(ergmeter, duration="500ms"))
    options = Path("/proc/cmdline").read_text()
    if values["gaps.share"] > 0.2 or "nohz_full" in options or "skew_tick" in options:
        pytest.skip("ticks cannot be told here: the CPU is crowded, or skips or shifts them")
    assert values["tick.rate"] == pytest.approx(1 / time.clock_getres(CLOCK_MONOTONIC_COARSE))
    assert values["gaps.threshold"] <= values["tick.cost"] < 200e-6
    assert values["tick.share"] < 1.5 * values["gaps.share"]


def machine_files(*, loud):
    def either(noisy_value, quiet_value):
        return noisy_value if loud else quiet_value

    return cpu_tree(2 * HERE + 2, threads=either(2, 1)) | {
        f"{THIS_CPU}/cpufreq/scaling_governor": "ondemand",
        f"{THIS_CPU}/cpufreq/scaling_min_freq": either(800000, 2000000),
        f"{THIS_CPU}/cpufreq/scaling_max_freq": 2000000,
        f"{CPU}/intel_pstate/no_turbo": either(0, 1),
        f"{THIS_CPU}/cpuidle/state0/latency": 2,
        f"{THIS_CPU}/cpuidle/state1/latency": 133,
        f"{THIS_CPU}/cpuidle/state1/name": "C6",
        f"{THIS_CPU}/cpuidle/state1/disable": either(0, 1),
        f"{CLOCK_SOURCE}/current_clocksource": either("hpet", "tsc"),
        f"{CLOCK_SOURCE}/available_clocksource": "tsc hpet",
        "sys/kernel/mm/transparent_hugepage/enabled": either(
            "[always] madvise never", "always [madvise] never"
        ),
        "sys/fs/cgroup/cpu.max": either("150000 100000", "max 100000"),
        "proc/sys/kernel/randomize_va_space": either(2, 0),
        "proc/sys/kernel/nmi_watchdog": either(1, 0),
        "proc/sys/kernel/numa_balancing": either(1, 0),
        "proc/swaps": SWAPS + f"\n/dev/sda2   partition\t8388604\t\t{either(1024, 0)}\t\t-2" * 2,
    }


def test_a_loud_machine_is_only_read(ergmeter, tmp_path):
    files = machine_files(loud=True)
    result = noise(ergmeter, root=write_tree(tmp_path, files))
    first = HERE - HERE % 2
    assert noisy(result) == {
        "cpu-quota": "1.50 CPUs",
        "governor": "ondemand",
        "turbo": "on",
        "smt": f"CPUs {first}-{first + 1} share a core",
        "idle-states": "C6: up to 133 µs to wake",
        "aslr": "on",
        "transparent-huge-pages": "always",
        "numa-balancing": "on",
        "swap": "2.000 MiB in use",
        "nmi-watchdog": "on",
        "clock-source": "hpet",
    }
    assert result["sysroot"] == str(tmp_path)
    assert result["settings"]["turbo"]["fix"] == f"echo 1 | sudo tee /{CPU}/intel_pstate/no_turbo"
    assert all(
        result["settings"][name]["effect"] and result["settings"][name]["fix"] for name in noisy(result)
    )
    assert all((tmp_path / name).read_text() == f"{value}\n" for name, value in files.items())


def test_a_quiet_machine(ergmeter, tmp_path):
    result = noise(ergmeter, root=write_tree(tmp_path, machine_files(loud=False)))
    assert noisy(result) == {}
    assert {name for name, s in result["settings"].items() if s["value"] is None} == {"other-load", "steal"}


@pytest.mark.parametrize(("driver", "moves"), [("acpi-cpufreq", False), ("amd-pstate-epp", True)])
def test_powersave_depends_on_the_driver(ergmeter, tmp_path, driver, moves):
    folder = f"{THIS_CPU}/cpufreq"
    write_tree(tmp_path, {f"{folder}/scaling_governor": "powersave", f"{folder}/scaling_driver": driver})
    assert noise(ergmeter, root=tmp_path)["settings"]["governor"]["adds_noise"] == moves


def test_what_cannot_be_read_is_not_called_quiet(ergmeter, tmp_path):
    settings = noise(ergmeter, root=tmp_path)["settings"]
    assert {
        name for name, s in settings.items() if s["status"] != "unavailable" or "adds_noise" in s
    } == set()


def test_steal_and_load_come_from_the_kernels_accounts(ergmeter, tmp_path):
    def account(busy, stolen):
        line = f"{busy} 0 0 500 0 0 0 {stolen} 0 0"
        write_tree(tmp_path, {"proc/stat": f"cpu  {line}\ncpu{HERE} {line}"})

    account(1000, 70)
    with spinning(ergmeter, "1.5s", env=os.environ | {"ERGMETER_SYSROOT": str(tmp_path)}) as child:
        account(1000 + 1500, 70 + 30)
        found = noisy(json.load(child.stdout))
    assert float(found["steal"].split("%")[0]) == pytest.approx(20, abs=3)
    assert 8 < float(found["other-load"].split()[0]) < 10


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("intel-alder-lake-p", {"governor", "turbo", "smt", "idle-states", "core-types"}),
        ("amd-genoa-2s", {"governor", "turbo", "smt", "idle-states"}),
        ("arm-nvidia-gb10", {"core-types"}),
        ("power9-sparse", {"smt"}),
    ],
)
def test_captured_machines(ergmeter, unpack, name, expected):
    if HERE > 3:
        pytest.skip("this process may not use the CPUs that all the captures have")
    assert set(noisy(noise(ergmeter, root=unpack(name)))) == expected


@pytest.mark.parametrize(
    ("options", "status", "words"),
    [
        (["--duration", "3"], 2, "needs a unit"),
        (["--duration", "1ms"], 2, "from 100ms to 5min"),
        (["--duration", "1h"], 2, "from 100ms to 5min"),
        (["--cpu", "8191"], 2, "may use"),
        (["--cpu", "0-1"], 2, "one of the CPUs"),
        (["--cpu", ""], 2, "one of the CPUs"),
        (["--duration", "5min", "--json", "missing/file"], 1, "cannot write missing/file"),
    ],
)
def test_bad_options_are_refused_at_once(ergmeter, tmp_path, options, status, words):
    done = ergmeter("noise", *options, check=False, cwd=tmp_path)
    assert (done.returncode, done.stdout) == (status, "")
    assert words in done.stderr
