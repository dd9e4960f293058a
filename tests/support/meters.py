"""What the tests of outside meters share."""

import json
import tempfile
from pathlib import Path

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
    """What steady meters give, from the record: power.node is only near it in so short a run."""
    with tempfile.TemporaryDirectory() as folder:
        node = metered(ergmeter, *meters, options=["-o", folder], **more)["values"]["energy.node"]
        assert node["value"] is not None, node["reason"]
        (totals,) = Path(folder).glob("totals-*")
        lines = [json.loads(line) for line in totals.read_text().splitlines()]
    (tallies,) = [line["tallies"] for line in lines if line["type"] == "totals"]
    span = next(tally["span_ns"] for name, tally in tallies.items() if name.startswith("energy.node"))
    return pytest.approx(node["value"] / span * 1e9, rel=2e-4)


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
