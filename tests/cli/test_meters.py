"""--meter in general, and meters that are commands."""

import os
import shlex
import signal
import subprocess
import time
from pathlib import Path

import pytest

from support.meters import QUICK, assert_gap, cause, meter_options, metered, watts
from support.summary import measure, parse


def printing(text):
    return f"command:printf %s {shlex.quote(text)}"


def eventually(condition):
    deadline = time.monotonic() + 20
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.01)


def is_running(pid):
    try:
        return Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[0] != "Z"
    except OSError:
        return False


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("120", 120),
        ("0\n", 0),
        ("  120.5 W\r\n", 120.5),
        ("120,5\n", 120.5),
        ("0,125 kW\n", 125),
        ("1.2e2\n", 120),
        ("4500mW\n", 4.5),
        ("15000000 µW\n", 15),
        ('\ufeff"99.5"\n\n', 99.5),
        ("\x1b[32m75\u00a0W\x1b[0m\n", 75),
        ("power.draw [W]\n61.25 W\n", 61.25),
        ("PSU1 power (mW)\n2500\n", 2.5),
        ("    Instantaneous power reading:   220 Watts\n", 220),
        ("power=88\n", 88),
    ],
)
def test_what_tools_print(ergmeter, text, expected):
    assert watts(ergmeter, printing(text)) == expected


@pytest.mark.parametrize(
    ("meter", "expected"),
    [
        (printing("1,234 W"), "thousands"),
        (printing("1.234,5"), "several numbers"),
        (printing("1 234 W"), "several numbers"),
        (printing("12:30:01 120"), "several numbers"),
        (printing("120 VA"), "unit is not W"),
        (printing("3 kWh"), "unit is not W"),
        (printing("Voltage: 230"), "no unit"),
        (printing("[N/A]"), "'[N/A]', which is not a number"),
        (printing("nan"), "not a number"),
        (printing("-1"), "no reading"),
        (printing("15000000"), "another unit"),
        (printing("9" * 5000), "over 255 bytes"),
        (printing("100\n100\n"), "2 readings at once"),
        (printing("100\n250\n") + "; sleep 60", "2 readings at once"),
        ("command:true", "printed nothing"),
        ("command:echo no such device >&2; exit 3", "status 3: no such device"),
        ("command:absent-power-tool", "not found"),
    ],
    ids=lambda value: value[:40],
)
def test_what_is_not_watts_says_why(ergmeter, meter, expected):
    assert expected in cause(ergmeter, meter)


@pytest.mark.parametrize(
    ("meter", "expected"),
    [
        ("hunter2", "takes snmp://"),
        ("command: ", "needs a command"),
        ("snmp://", "no default"),
        ("redfish:///redfish/v1", "no default"),
        ("snmp://hunter2@127.0.0.1:9", "ERGMETER_SNMP_COMMUNITY"),
        ("snmp://127.0.0.1:9?community=hunter2", "ERGMETER_SNMP_COMMUNITY"),
        ("snmp://127.0.0.1:9/hunter2", "no path"),
        ("redfish://root:hunter2/x@127.0.0.1:9", "ERGMETER_REDFISH_PASSWORD"),
        ("redfish://127.0.0.1:9?password=hunter2", "ERGMETER_REDFISH_PASSWORD"),
        ("redfish://127.0.0.1:9?ca=/absent", "No such file"),
        ("snmp://127.0.0.1:hunter2", "port"),
        ("snmp://127.0.0.1:65536", "port"),
        ("snmp://[::1", "IPv6"),
        ("snmp://127.0.0.1:9?outlets=", "needs a value"),
        ("snmp://127.0.0.1:9?outlets=A1", "numbers and ranges"),
        ("snmp://127.0.0.1:9?outlets=1&outlets=2", "twice"),
        ("snmp://127.0.0.1:9?outlets=1-129", "limit is 128"),
        ("snmp://127.0.0.1:9?oid=1.3.x", "oid= takes"),
        ("snmp://127.0.0.1:9?oid=1.3.6&scale=0,1", "scale= takes"),
        ("snmp://127.0.0.1:9?version=4", "1, 2c or 3"),
        ("snmp://127.0.0.1:9?version=3", "ERGMETER_SNMP_USER"),
    ],
)
def test_a_malformed_meter_stops_the_run_and_is_not_echoed(ergmeter, meter, expected):
    result = ergmeter("run", "--meter", meter, "--", "echo", "ran", check=False)
    assert (result.returncode, result.stdout) == (125, "")
    assert expected in result.stderr
    assert "hunter2" not in result.stderr


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        (meter_options("command:echo 1", "command:echo 1"), "counted twice"),
        (meter_options(*(f"command:echo {n}" for n in range(17))), "limit is 16"),
        (["--meter", "command:echo 1", "--meter-period", "1ms"], "from 100ms"),
        (QUICK, "needs a --meter"),
    ],
)
def test_mistaken_options(ergmeter, options, expected):
    assert expected in ergmeter("run", *options, "--", "true", check=False).stderr


def test_supplies_are_added_and_serve_as_energy(ergmeter, machine):
    meters = meter_options("command:echo 100", "command:echo 50")
    summary = measure(ergmeter, *meters, *QUICK, "--", "sleep", "0.3", env=machine.env)
    assert summary["values"]["energy"]["parts"] == ["energy.node"]
    assert summary["values"]["energy.node"]["parts"] == ["energy.node.0", "energy.node.1"]
    assert summary.value("energy") == pytest.approx(3 * summary.value("energy.node.1"))


def test_one_supply_is_not_the_machine(ergmeter):
    assert "meter 1: it ended with status 1" in cause(ergmeter, "command:echo 100", "command:false")


def test_a_meter_stands_apart_from_rapl(ergmeter, machine):
    machine.package(50)
    summary = measure(ergmeter, "--meter", "command:echo 100", "--", "sleep", "0.1", env=machine.env)
    assert summary["values"]["energy"]["parts"] == ["energy.package.0"]
    assert summary.value("energy.node") > 0


def test_a_meter_replaces_the_machines_own_even_when_it_fails(ergmeter, machine):
    machine.write("sys/cray/pm_counters/energy", "1000 J 1 us")
    own = ergmeter("list", "energy.node", env=machine.env).stdout
    assert "energy.node" in own
    assert "unavailable" not in own
    assert watts(ergmeter, "command:echo 100", env=machine.env) == 100
    assert "ended with status 1" in cause(ergmeter, "command:false", env=machine.env)


def test_a_dead_meter_is_shown_and_leaves_the_explanation_of_energy(ergmeter, machine):
    without = measure(ergmeter, "--", "true", env=machine.env)
    result = ergmeter("run", "--meter", "command:false", "--json", "-", "--", "true", env=machine.env)
    assert parse(result.stdout)["values"]["energy"] == without["values"]["energy"]
    assert "ended with status 1" in ergmeter("run", "--meter", "command:false", "--", "true").stderr
    assert "ended with status 1" in ergmeter("doctor", "--meter", "command:false").stdout


def test_short_runs_and_regions_are_attributed(ergmeter, script):
    options = ["--meter-period", "10s"]
    summary = metered(ergmeter, "command:echo 100", command=script("+a sleep 50 -a"), options=options)
    assert summary.status("energy.node") == summary.region("a").status("energy.node") == "attributed"
    assert 0 < summary.region("a").value("energy.node") <= summary.value("energy.node")


@pytest.mark.parametrize("form", ["cat {}", "echo watts; while cat {}; do sleep 0.05; done"])
def test_a_change_of_power_is_followed(ergmeter, tmp_path, form):
    file = tmp_path / "watts"
    file.write_text("100\n")
    change = f"sleep 0.5; echo 300 >{file}.new; mv {file}.new {file}; sleep 1"
    summary = metered(ergmeter, "command:" + form.format(file), command=["sh", "-c", change], options=QUICK)
    assert summary.status("energy.node") == "measured"
    assert 150 < summary.value("power.node") < 270


def test_a_stream_that_stalls_leaves_a_gap(ergmeter):
    stalling = "command:echo 100; sleep 600"
    result = ergmeter("run", "--meter", stalling, *QUICK, "--json", "-", "--", "sleep", "1.2", timeout=60)
    assert_gap(parse(result.stdout), 100)
    assert "missed readings" in result.stderr


def test_the_wait_for_a_first_reading_is_bounded(ergmeter):
    assert "no reading in 5.3 s" in cause(ergmeter, "command:sleep 600", options=QUICK, timeout=60)


def test_the_meter_has_none_of_the_commands_input_signals_or_status(ergmeter, tmp_path):
    meter = f"command:cat >>{tmp_path}/input; echo 5; exec grep '^Sig[BI]' /proc/self/status >{tmp_path}/$$"
    command = ["sh", "-c", "sleep 0.3; cat; exit 7"]
    result = ergmeter("run", "--meter", meter, *QUICK, "--", *command, input="mine", check=False)
    assert (result.returncode, result.stdout) == (7, "mine")
    assert (tmp_path / "input").read_text() == ""
    masks = [int(word, 16) for file in tmp_path.glob("[0-9]*") for word in file.read_text().split()[1::2]]
    assert {mask & 0x7FFFFFFF for mask in masks} == {0}


@pytest.mark.parametrize("ending", [signal.SIGINT, signal.SIGKILL])
def test_the_meter_misses_ctrl_c_and_ends_with_ergmeter(ergmeter, tmp_path, ending):
    pid, ready, interrupted = (tmp_path / name for name in ["pid", "ready", "interrupted"])
    meter = f"command:trap 'touch {interrupted}' INT; sleep 600 & echo $! >{pid}; echo 5; wait"
    words = [ergmeter.path, "run", "--meter", meter, "--", "sh", "-c", f"touch {ready}; exec sleep 600"]
    with subprocess.Popen(words, start_new_session=True, stderr=subprocess.DEVNULL) as process:
        try:
            eventually(ready.exists)
            assert is_running(int(pid.read_text()))
            assert os.getpgid(int(pid.read_text())) != process.pid
        finally:
            os.killpg(process.pid, ending)
    eventually(lambda: not is_running(int(pid.read_text())))
    assert not interrupted.exists()


def test_the_text_of_a_command_stays_out_of_the_record(ergmeter, tmp_path):
    ergmeter("run", "--meter", "command:echo 5 # -P hunter2", "-o", tmp_path, "--", "true")
    record = "".join(file.read_text() for file in tmp_path.glob("*.jsonl"))
    assert "energy.node" in record
    assert "hunter2" not in record


def test_network_libraries_stay_off_the_start_up_path(ergmeter):
    maps = ergmeter("run", "--meter", "command:echo 5", "--", "sh", "-c", "cat /proc/$PPID/maps").stdout
    assert "libjansson" in maps
    assert "libcurl" not in maps
    assert "libnetsnmp" not in maps
