"""ergmeter capture: faithful, anonymous, and tidy when it fails."""

import gzip
import json
import os
import resource
import signal
import socket
import tarfile
from pathlib import Path

import pytest

from support.tools import run
from support.trees import CPU, cpu_files, write_tree

UUID = "f8b3781a-1e82-4818-a1c3-63d806ec15bb"
MAC = "a4:53:85:0b:c1:7e"
METER = "sys/devices/LNXSYSTM:00/ACPI000D:00"
SMALL_MACHINE = {
    f"{CPU}/online": 0,
    **cpu_files(0, physical_package_id=0, core_id=0),
    f"{CPU}/cpufreq/policy0/scaling_max_freq": 3000000,
    f"{CPU}/cpu0/cpufreq": Path("../cpufreq/policy0"),
    f"{METER}/power1_average": 80000000,
    f"{METER}/hwmon/hwmon0/name": "power_meter",
    f"{METER}/hwmon/hwmon0/device": Path("../../../ACPI000D:00"),
    "sys/class/hwmon/hwmon0": Path(f"../../../{METER}/hwmon/hwmon0"),
    "sys/class/hwmon/hwmon1/temp1_input": 45000,
    "sys/class/hwmon/hwmon1/temp2_input": 46000,
    "sys/class/powercap/intel-rapl:0/energy_uj": 123456,
    "sys/cray/pm_counters/cpu_energy": "4711 J 1700000000 us",
    "proc/sys/kernel/perf_event_paranoid": 2,
}


@pytest.fixture
def machine(tmp_path):
    return write_tree(tmp_path / "machine", SMALL_MACHINE)


@pytest.fixture
def work(tmp_path):
    """Both the current and the temporary folder, so that whatever is left behind shows."""
    (tmp_path / "work").mkdir()
    return tmp_path / "work"


@pytest.fixture
def capture(ergmeter, work):
    def call(root, *arguments, env=None, **options):
        env = {"ERGMETER_SYSROOT": root, "TMPDIR": work, **(env or {})}
        return ergmeter("capture", *arguments, env=env, cwd=work, **options)

    return call


@pytest.fixture
def copy_of(capture, work, tmp_path):
    def call(root, **options):
        capture(root, **options)
        assert os.listdir(work) == ["ergmeter-capture.tar.gz"]
        return unpacked(work / "ergmeter-capture.tar.gz", tmp_path / "copy")

    return call


def unpacked(archive, root):
    root.mkdir()
    run("tar", "-xzf", archive, "-C", root)
    assert sorted(os.listdir(root)) == ["capture.txt", "proc", "sys"]
    for path in root.rglob("*"):
        if path.is_symlink():
            assert not path.readlink().is_absolute()
            assert path.resolve(strict=True).is_relative_to(root.resolve())
    return root


def left_out(root):
    lines = (root / "capture.txt").read_text().splitlines()
    return dict(line.split(": ", 1) for line in lines if line.startswith("/"))


def report(ergmeter, command, root):
    result = json.loads(ergmeter(command, "--json", "-", env={"ERGMETER_SYSROOT": root}).stdout)
    result.pop("sysroot", None)
    return result


def assert_fails_cleanly(result, work, cause):
    assert result.returncode == 1
    assert cause in result.stderr
    assert os.listdir(work) == []


def test_this_machine(copy_of, ergmeter):
    copy = copy_of(None)
    assert report(ergmeter, "topology", copy) == report(ergmeter, "topology", None)
    # Causes may differ, since a copy does not show a container.
    ours, theirs = (
        {c["name"] for c in report(ergmeter, "list", root)["channels"] if c["available"]}
        for root in (None, copy)
    )
    assert ours == theirs
    assert (copy / "proc/sys/kernel/osrelease").read_text()[:3] == os.uname().release[:3]
    assert (copy / "proc/stat").read_text().startswith("cpu ")


@pytest.mark.parametrize(
    "name",
    [
        "intel-alder-lake-p",
        "intel-tiger-lake-laptop",
        "intel-ivy-bridge-ep-2s",
        "intel-cpu0-offline",
        "arm-nvidia-gb10",
        "arm-four-core-types",
        "riscv-milkv-pioneer",
        "power9-sparse",
    ],
)
def test_captured_machine(name, copy_of, ergmeter, unpack):
    copy = copy_of(unpack(name))
    for command in ("topology", "list"):
        assert report(ergmeter, command, copy) == report(ergmeter, command, unpack(name))


@pytest.mark.parametrize(
    ("name", "pattern"),
    [
        ("node-exporter", "class/hwmon/*/device/*_input"),
        ("procfs", "class/thermal/*/temp"),
        ("kepler", "class/powercap/*/*_uj"),
        ("k10temp-nvme", "class/hwmon/*/temp*_label"),
        ("pmu-format", "bus/event_source/devices/*/*/*"),
        ("gpu-amd-rx7900xtx", "class/hwmon/*/power*"),
        ("gpu-amd-rx9070xt", "class/drm/*/device/pp_*"),
        ("gpu-amd-vangogh-apu", "class/hwmon/*/power*"),
        ("gpu-intel-b580-xe", "class/drm/*/device/tile0/*/freq0/*_freq"),
        ("gpu-intel-a380-i915", "class/hwmon/*/energy*"),
    ],
)
def test_captured_part(name, pattern, copy_of, ergmeter, unpack):
    copy = copy_of(unpack(name))
    assert report(ergmeter, "list", copy) == report(ergmeter, "list", unpack(name))
    ours, theirs = (
        {path.relative_to(root): path.read_bytes() for path in root.glob(f"sys/{pattern}")}
        for root in (copy, unpack(name))
    )
    assert theirs
    assert ours == theirs


def test_files_and_links_are_kept(copy_of, machine):
    copy = copy_of(machine)
    for name, value in SMALL_MACHINE.items():
        if isinstance(value, Path):
            assert (copy / name).resolve().relative_to(copy) == (machine / name).resolve().relative_to(
                machine
            )
        else:
            assert (copy / name).read_text() == f"{value}\n"
    assert left_out(copy) == {}


def test_nothing_identifies_the_machine_or_the_user(copy_of, machine, work):
    host = socket.gethostname().split(".")[0]
    bus = f"devices/VMBUS:00/{UUID}/0001:00:00.0"
    pad = f"devices/virtual/power_supply/ps-controller-battery-{MAC}/hwmon2"
    mouse = "devices/usb1/power_supply/hid-SECRET-battery/hwmon3"
    planted = {
        "proc/cpuinfo": "processor\t: 0\nCPU part\t: 0xd08\n\nSerial\t\t: SECRET\n"
        "processor 0: identification = SECRET",
        "proc/sys/kernel/hostname": "SECRET",
        "proc/sys/kernel/osrelease": f"6.1.0-{host}",
        "proc/sys/kernel/random/boot_id": UUID,
        f"{CPU}/cpu0/topology/ppin": "SECRET",
        f"{METER}/power1_serial_number": "SECRET",
        f"{METER}/uevent": "HID_UNIQ=SECRET",
        "sys/class/dmi/id/product_serial": "SECRET",
        "sys/class/net/eth0/address": MAC,
        "sys/class/drm/card0/device": Path(f"../../../{bus}"),
        f"sys/{bus}/gpu_busy_percent": 37,
        f"sys/{bus}/unique_id": "SECRET",
        f"sys/{bus}/serial_number": "SECRET",
        f"sys/{bus}/uevent": "DRIVER=amdgpu\nSERIAL=SECRET",
        "sys/class/hwmon/hwmon2": Path(f"../../{pad}"),
        f"sys/{pad}/name": f"ps_controller_battery_{MAC}",
        "sys/class/hwmon/hwmon3": Path(f"../../{mouse}"),
        f"sys/{mouse}/name": "hid_SECRET_battery",
        "sys/class/hwmon/hwmon1/name": Path("../../dmi/id/product_serial"),
    }
    copy = copy_of(write_tree(machine, planted), env={"TAR_OPTIONS": "--label=SECRET"})
    everything = gzip.decompress((work / "ergmeter-capture.tar.gz").read_bytes())
    for secret in ("SECRET", UUID, MAC, str(machine)):
        assert secret.encode() not in everything
    with tarfile.open(work / "ergmeter-capture.tar.gz") as archive:
        assert {(entry.uid, entry.gid, entry.uname, entry.gname) for entry in archive} == {(0, 0, "", "")}
    if len(host) >= 3:
        assert (copy / "proc/sys/kernel/osrelease").read_text() == f"6.1.0-{'x' * len(host)}\n"
    assert (copy / "proc/cpuinfo").read_text() == "processor\t: 0\nCPU part\t: 0xd08\n\n"
    assert (copy / "sys/class/drm/card0/device/uevent").read_text() == "DRIVER=amdgpu\n"
    assert (copy / "sys/class/drm/card0/device/gpu_busy_percent").read_text() == "37\n"


def test_odd_files_are_noted_and_not_followed(copy_of, machine, tmp_path):
    write_tree(tmp_path, {"elsewhere/name": "outside"})
    links = {
        "sys/class/powercap/masked": Path("../../gone"),
        "sys/class/hwmon/hwmon7": tmp_path / "elsewhere",
    }
    os.mkfifo(write_tree(machine, links) / "sys/class/hwmon/hwmon1/name")
    assert left_out(copy_of(machine)) == {
        "/sys/class/powercap/masked": "a link that leads nowhere",
        "/sys/class/hwmon/hwmon7": "a link that leads out of /sys",
        "/sys/class/hwmon/hwmon1/name": "not a plain file",
    }


def test_ordinary_user_is_told_what_was_denied(ergmeter, as_user, tmp_path):
    machine = write_tree(as_user["cwd"] / "machine", SMALL_MACHINE)
    (machine / "sys/class/powercap/intel-rapl:0/energy_uj").chmod(0)
    result = ergmeter("capture", "-o", "a.tgz", env={"ERGMETER_SYSROOT": machine, "TMPDIR": None}, **as_user)
    assert "run it as root" in result.stdout
    copy = unpacked(as_user["cwd"] / "a.tgz", tmp_path / "copy")
    assert left_out(copy) == {"/sys/class/powercap/intel-rapl:0/energy_uj": "Permission denied"}
    with tarfile.open(as_user["cwd"] / "a.tgz") as archive:
        assert {(entry.uid, entry.uname) for entry in archive} == {(0, "")}


def test_stuck_driver_costs_only_its_own_files(copy_of, machine, shim):
    copy = copy_of(machine, env={"LD_PRELOAD": shim("stuck_sensor")})
    assert left_out(copy) == {
        "/sys/class/hwmon/hwmon1/temp1_input": "no answer in 2 s",
        "/sys/class/hwmon/hwmon1/temp2_input": "not tried, since its device gave no answer",
    }
    assert (copy / "sys/class/hwmon/hwmon0/device/power1_average").exists()


def test_standard_output_holds_only_the_archive(capture, machine, tmp_path):
    (tmp_path / "piped").write_bytes(capture(machine, "-o", "-", text=False).stdout)
    assert (unpacked(tmp_path / "piped", tmp_path / "copy") / CPU / "online").exists()


def test_existing_file_is_kept(capture, machine, work):
    (work / "mine").write_text("precious")
    result = capture(machine, "-o", "mine", check=False)
    assert (result.returncode, (work / "mine").read_text()) == (1, "precious")
    assert "mine already exists" in result.stderr


def test_bad_places_are_refused(capture, machine, work, tmp_path):
    assert_fails_cleanly(capture(machine, "-o", "no/such", check=False), work, "cannot write no/such")
    assert_fails_cleanly(capture(machine, env={"TMPDIR": work / "no"}, check=False), work, "TMPDIR")
    assert_fails_cleanly(capture(machine, env={"PATH": tmp_path}, check=False), work, "cannot run tar")
    assert_fails_cleanly(capture(tmp_path / "no", check=False), work, "nothing to capture")


@pytest.mark.parametrize(("limit", "cause"), [(4, "cannot write temporary files"), (300, "tar failed")])
def test_no_room_leaves_nothing_behind(limit, cause, capture, machine, work):
    result = capture(
        machine, check=False, preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (limit, limit))
    )
    assert_fails_cleanly(result, work, cause)


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_signal_while_reading_leaves_nothing_behind(number, capture, machine, work, shim):
    env = {"LD_PRELOAD": shim("stuck_sensor"), "STUCK_SENSOR_SIGNAL": int(number)}
    result = capture(machine, env=env, check=False, preexec_fn=lambda: signal.signal(number, signal.SIG_DFL))
    assert (result.returncode, os.listdir(work)) == (-number, [])


def test_signal_while_packing_leaves_nothing_behind(capture, machine, work, tmp_path):
    write_tree(tmp_path, {"bin/tar": "#!/bin/sh\necho half\nwhile kill $PPID; do sleep 0.1; done"})
    (tmp_path / "bin/tar").chmod(0o755)
    result = capture(machine, env={"PATH": f"{tmp_path}/bin:{os.environ['PATH']}"}, check=False)
    assert (result.returncode, os.listdir(work)) == (-signal.SIGTERM, [])
