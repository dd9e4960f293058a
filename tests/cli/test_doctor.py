"""`doctor` and `list`."""

import os

import pytest

from support.machine import Machine
from support.summary import parse


def checks(ergmeter, **options):
    return {
        check["name"]: check for check in parse(ergmeter("doctor", "--json", "-", **options).stdout)["checks"]
    }


def test_what_works(ergmeter, machine):
    machine.package(40)
    machine.zone("intel-rapl:0:0", "dram", 5)
    found = checks(ergmeter, env=machine.env)
    assert found["time and memory"]["available"]
    assert found["energy"]["detail"] == "the sum of energy.package.0 energy.dram.0"
    assert all(check["available"] or check["reason"] for check in found.values())


def test_counters_that_only_root_may_read(ergmeter, as_user, shim):
    machine = Machine(as_user["cwd"] / "machine", shim("simulated_rapl"))
    machine.package(40).chmod(0o400 if os.geteuid() == 0 else 0)
    energy = checks(ergmeter, env=machine.env, **as_user)["energy"]
    assert not energy["available"]
    assert energy["fix"].startswith("sudo chmod a+r /sys/class/powercap/")
    assert f"fix: {energy['fix']}" in ergmeter("doctor", env=machine.env, **as_user).stdout


def test_a_containers_mask(ergmeter, machine):
    links = machine.root / "sys/class/powercap"
    links.mkdir(parents=True)
    (links / "intel-rapl:0").symlink_to("../../devices/virtual/powercap/intel-rapl/intel-rapl:0")
    energy = checks(ergmeter, env=machine.env)["energy"]
    assert "container hides" in energy["reason"]
    assert "--security-opt" in energy["fix"]


@pytest.mark.parametrize(
    ("flags", "reason", "fix"),
    [
        ("fpu hypervisor", "virtual machine", None),
        ("fpu", "no RAPL counters", "sudo modprobe intel_rapl_msr"),
    ],
)
def test_no_counters_at_all(ergmeter, machine, flags, reason, fix):
    machine.write("proc/cpuinfo", f"processor\t: 0\nvendor_id\t: GenuineIntel\nflags\t: {flags}")
    energy = checks(ergmeter, env=machine.env)["energy"]
    assert reason in energy["reason"]
    assert energy.get("fix") == fix


def test_list_describes_each_channel(ergmeter, machine):
    machine.package(40, wrap=65_000_000_000)
    listed = {
        channel["name"]: channel
        for channel in parse(ergmeter("list", "--json", "-", env=machine.env).stdout)["channels"]
    }
    package = listed["energy.package.0"]
    assert [package[key] for key in ("unit", "kind", "scope", "wrap", "update_period")] == [
        "J",
        "counter",
        "package",
        65000,
        0.001,
    ]
    assert "energy.package.*" not in listed
    assert not listed["energy.dram.*"]["available"]
    assert "cpu-time" not in ergmeter("list", "ENERGY", env=machine.env).stdout


def test_every_listed_channel_can_be_asked_for(ergmeter, machine):
    machine.package(40)
    listed = parse(ergmeter("list", "--json", "-", env=machine.env).stdout)["channels"]
    names = [channel["name"] for channel in listed if "*" not in channel["name"]]
    measured = parse(ergmeter("run", "-e", ",".join(names), "--json", "-", "true", env=machine.env).stdout)
    assert set(names) <= set(measured["values"])


def test_a_mistyped_command(ergmeter):
    done = ergmeter("docter", check=False)
    assert done.returncode == 2
    assert "did you mean 'doctor'" in done.stderr


def test_a_missing_temperature_is_not_blamed_on_a_gpu(ergmeter, machine):
    assert "GPU" not in checks(ergmeter, env=machine.env)["temperature"]["reason"]
