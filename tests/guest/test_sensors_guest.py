"""The kernel's ACPI power meter and thermal drivers. The rig's header gives the true watts and degrees."""

import json

import pytest
from pytest import approx

from support.summary import parse

JOB = r"""#!/bin/sh
part() { echo "=== $1"; }
for khz in 3000000 800000; do
    for policy in /sys/devices/system/cpu/cpufreq/policy*; do
        echo userspace >$policy/scaling_governor
        echo $khz >$policy/scaling_setspeed
    done
    sleep 0.2
    part run-$khz; ./ergmeter run -e 'energy,temperature*' --json - sleep 1 2>/dev/null
    part sensors-$khz; sensors -j 2>/dev/null
done
"""


@pytest.fixture(scope="module")
def parts(x86_guest):
    printed = x86_guest("./job", env={"GUEST_PACKAGES": "lm-sensors"}, files={"job": JOB}, check=True).stdout
    return dict(part.split("\n", 1) for part in printed.split("=== ")[1:])


@pytest.mark.parametrize(("khz", "watts", "degrees"), [(3000000, 80, 70), (800000, 20, 40)])
def test_power_and_temperature_follow_the_frequency(parts, khz, watts, degrees):
    summary = parse(parts[f"run-{khz}"])
    assert summary["values"]["energy"]["parts"] == ["energy.node"]
    assert summary.value("power.node") == approx(watts, rel=0.05)
    theirs = json.loads(parts[f"sensors-{khz}"])["acpitz-acpi-0"]["temp1"]["temp1_input"]
    assert theirs == approx(degrees, abs=0.11)
    for name in "temperature", "temperature.zone.acpitz", "temperature.acpitz.temp1":
        assert summary.value(name) == approx(theirs)
