"""What the tests of outside meters share."""

import json

import pytest

from support.summary import measure
from support.tools import unavailable

QUICK = ("--meter-period", "100ms")


def need(ergmeter, topic):
    checks = json.loads(ergmeter("doctor", "--json", "-").stdout)["checks"]
    (check,) = [check for check in checks if check["name"] == topic]
    if not check["available"]:
        unavailable(check["reason"])


def meter_options(*meters):
    return [word for meter in meters for word in ("--meter", meter)]


def metered(ergmeter, *meters, command=("true",), options=(), **more):
    return measure(ergmeter, "-e", "wall-time", *meter_options(*meters), *options, "--", *command, **more)


def watts(ergmeter, *meters, **more):
    """What steady meters give."""
    node = metered(ergmeter, *meters, **more)["values"]
    assert node["energy.node"]["value"] is not None, node["energy.node"]["reason"]
    return pytest.approx(node["power.node"]["value"], rel=2e-4)


def cause(ergmeter, *meters, **more):
    node = metered(ergmeter, *meters, **more)["values"]["energy.node"]
    assert (node["status"], node["value"]) == ("unavailable", None)
    return node["reason"]


def assert_gap(summary, true_watts):
    node = summary["values"]["energy.node"]
    assert node["status"] == "estimated"
    assert 0 < node["unknown_time"] < summary.value("wall-time")
    assert summary.value("power.node") == pytest.approx(true_watts, rel=0.1)


def assert_secrets_kept(ergmeter, meter, folder, env, secrets):
    """Neither the command, nor the record, nor any output has them."""
    show = "env; cat /proc/$PPID/environ /proc/$PPID/cmdline"
    result = ergmeter("run", "--meter", meter, "-o", folder, "--json", "-", "--", "sh", "-c", show, env=env)
    seen = result.stdout + result.stderr + "".join(file.read_text() for file in folder.glob("*.jsonl"))
    assert "PATH=" in seen
    assert '"energy.node": {"amount"' in seen
    assert [secret for secret in secrets if secret in seen] == []
