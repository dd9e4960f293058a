"""GPU controls: NVIDIA's on a stand-in built with nvml.h, and AMD's on copies of the driver's files."""

import json
import shutil
import time

import pytest

from support import gpus
from support.machine import Machine

EVERY_KNOB = [
    "power-limit.gpu=300W",
    "frequency.gpu=1.2GHz",
    "memory-frequency.gpu=min",
    "fan.gpu=60%",
    "persistence.gpu=on",
]
AMD = "sys/class/drm/card0/device"
# In the form of an MI300's, which has no OD_RANGE.
AMD_FILES = {
    "vendor": "0x1002",
    "uevent": "DRIVER=amdgpu\nPCI_SLOT_NAME=0000:03:00.0",
    "power_dpm_force_performance_level": "auto",
    "pp_od_clk_voltage": "OD_SCLK:\n0: 500Mhz\n1: 2100Mhz\nOD_MCLK:\n0: 900Mhz\n1: 1300Mhz",
    "pp_dpm_sclk": "S: 90Mhz *\n0: 500Mhz\n1: 2100Mhz",
    "pp_dpm_mclk": "0: 900Mhz *\n1: 1100Mhz\n2: 1300Mhz",
    "hwmon/hwmon3/name": "amdgpu",
    "hwmon/hwmon3/power1_cap": 750000000,
    "hwmon/hwmon3/power1_cap_min": 0,
    "hwmon/hwmon3/power1_cap_max": 750000000,
    "hwmon/hwmon3/pwm1_enable": 2,
    "hwmon/hwmon3/pwm1": 80,
}


def build_nvml(folder, *flags):
    header = gpus.find_header(gpus.PREFIX, "targets/*/include/nvml.h", "conda-forge's cuda-nvml-dev")
    return gpus.build_stand_in(folder, "nvml.c", "libnvidia-ml.so.1", f"-I{header.parent}", *flags)


@pytest.fixture(scope="module")
def libraries(tmp_path_factory):
    return gpus.build_stand_in(build_nvml(tmp_path_factory.mktemp("gpus")), "amdgpu.c", "amdgpu.so")


class Bench:
    def __init__(self, ergmeter, root, libraries):
        self.ergmeter = ergmeter
        self.machine = Machine(root, libraries / "amdgpu.so")
        self.libraries = libraries
        self.folder = root / "nvml"
        self.folder.mkdir()
        self.nvidia = ["watts=1", "watts=1"]

    def env(self, **variables):
        return gpus.environment(
            self.machine, self.libraries, self.nvidia, {"GPU_STATE": self.folder, **variables}
        )

    def __call__(self, *arguments, check=True, **variables):
        return self.ergmeter(*arguments, env=self.env(**variables), check=check)

    def refusal(self, *settings, **variables):
        before = self.state()
        done = self("set", *settings, check=False, **variables)
        assert done.returncode != 0
        assert self.state() == before
        return done.stderr

    def get(self, *names):
        return {
            item["name"]: item for item in json.loads(self("get", *names, "--json", "-").stdout)["settings"]
        }

    def values(self, *names):
        return [item["value"] for item in self.get(*names).values()]

    def state(self):
        return {file.name: file.read_text() for file in self.folder.iterdir()}

    def add_amd(self):
        for name, text in AMD_FILES.items():
            self.machine.write(f"{AMD}/{name}", text)

    def amd(self, name):
        return (self.machine.root / AMD / name).read_text().strip()


@pytest.fixture
def bench(ergmeter, tmp_path, libraries):
    return Bench(ergmeter, tmp_path / "root", libraries)


def test_every_nvidia_knob_is_set_shown_and_restored(bench):
    bench("set", *EVERY_KNOB)
    one = {"set-limit": "300000", "core-lock": "1200 1200", "memory-lock": "1593 1593", "persistence": "1"}
    one |= {"fan0": "60", "fan1": "60"}
    assert bench.state() == {f"{gpu}.{key}": value for gpu in "01" for key, value in one.items()}
    names = ["power-limit", "min-frequency", "max-frequency", "memory-frequency", "fan", "persistence"]
    names = [f"{name}.gpu.1" for name in names]
    assert bench.values(*names) == [300, 1.2e9, 1.2e9, 1593e6, "60%", "on"]
    bench("restore")
    assert bench.state() == {}
    assert bench.values(*names) == [700, "auto", "auto", "auto", "auto", "off"]


def test_bounds_keep_each_other_and_round_inwards(bench):
    def lock(*settings):
        bench("set", *settings)
        return bench.state()["0.core-lock"]

    assert lock("max-frequency.gpu.0=1GHz") == "345 990"
    assert lock("min-frequency.gpu.0=700MHz") == "705 990"
    assert lock("frequency.gpu.0=max") == "1980 1980"
    assert lock("frequency.gpu.0=600MHz") == "600 600"
    assert "above the maximum" in bench.refusal("min-frequency.gpu.0=900MHz")
    assert lock("max-frequency.gpu.0=auto") == "600 1980"
    bench("restore")
    assert bench.state() == {}


def test_what_was_set_before_comes_back(bench):
    before = {"0.set-limit": "450000", "0.fan0": "25", "0.fan1": "25", "0.persistence": "1"}
    for name, value in before.items():
        (bench.folder / name).write_text(value)
    bench(
        "run",
        "--set",
        "power-limit.gpu=min",
        "--set",
        "fan.gpu=auto",
        "--set",
        "persistence.gpu=off",
        "--",
        "true",
    )
    assert bench.state() == before


def test_hidden_gpus_are_left_alone_and_any_process_can_restore(bench):
    bench("set", "power-limit.gpu=300W", CUDA_VISIBLE_DEVICES="1")
    assert bench.state() == {"1.set-limit": "300000"}
    assert "hides GPU 0" in bench.refusal("power-limit.gpu.0=300W", CUDA_VISIBLE_DEVICES="1")
    bench("restore", CUDA_VISIBLE_DEVICES="0")
    assert bench.state() == {}
    bench.nvidia = ["watts=1", "watts=1 model=A100"]
    assert "PCI_BUS_ID" in bench.refusal("power-limit.gpu=300W", CUDA_VISIBLE_DEVICES="1")


@pytest.mark.parametrize(
    ("second", "setting", "message"),
    [
        ("", "power-limit.gpu=100W", "200W"),
        ("", "power-limit.gpu.2=300W", "no GPU 2"),
        ("", "frequency.gpu=3GHz", "1.98GHz"),
        ("", "fan.gpu=10%", "the least is 30%"),
        ("slowest=45", "fan.gpu=40%", "the least is 45%"),
        ("", "fan.gpu=101%", "100%"),
        ("", "fan.gpu=60", "percentage"),
        ("fans=0", "fan.gpu.1=60%", "not support"),
        ("fan1=999", "fan.gpu=60%", "error 999"),
        ("core-lock=3", "frequency.gpu=1200MHz", "not support"),
        ("core-lock=4", "frequency.gpu=1200MHz", "sudo"),
        ("set-limit=4", "power-limit.gpu=300W", "sudo"),
        ("lost=0", "power-limit.gpu=300W", "cannot reach GPU 1"),
    ],
)
def test_a_refusal_changes_nothing_and_leaves_nothing_to_restore(bench, second, setting, message):
    bench.nvidia[1] += f" {second}"
    assert message in bench.refusal("persistence.gpu.0=on", setting)
    bench("restore")


def test_a_lost_gpu_stays_in_the_journal_while_the_other_is_restored(bench):
    bench("set", "power-limit.gpu=300W")
    bench.nvidia[0] += " lost=0"
    assert "cannot reach GPU-ab00" in bench("restore", check=False).stdout
    assert bench.state() == {"0.set-limit": "300000"}
    bench.nvidia[0] = "watts=1"
    bench("restore")
    assert bench.state() == {}


def test_a_real_gpu_is_not_written_under_a_sysroot(bench, tmp_path):
    folder = build_nvml(tmp_path, "-DPOSE_AS_REAL")
    variables = {"LD_LIBRARY_PATH": folder, "LD_PRELOAD": folder / "libnvidia-ml.so.1"}
    assert "GPUs are real" in bench.refusal("power-limit.gpu=300W", **variables)


def test_the_guardian_restores_after_sigkill(bench):
    options = [word for setting in EVERY_KNOB for word in ("--set", setting)]
    seen = bench.folder.with_name("seen")
    script = f"cp -r {bench.folder} {seen}; kill -9 $PPID"
    done = bench("run", *options, "--", "sh", "-c", script, check=False)
    assert done.returncode == -9
    assert len(list(seen.iterdir())) == 12
    deadline = time.monotonic() + 10
    while any(bench.folder.iterdir()) and time.monotonic() < deadline:
        time.sleep(0.01)
    assert bench.state() == {}


def test_amd_gpus_follow_nvidias_and_take_every_knob_but_persistence(bench):
    bench.add_amd()
    knobs = [
        "power-limit.gpu.2=400.7W",
        "frequency.gpu.2=1.5GHz",
        "memory-frequency.gpu.2=1.1GHz",
        "fan.gpu.2=60%",
    ]
    bench("set", *knobs, "persistence.gpu=on")
    assert bench.state() == {"0.persistence": "1", "1.persistence": "1"}
    assert bench.amd("committed") == "OD_SCLK:\n0: 1500Mhz\n1: 1500Mhz\nOD_MCLK:\n0: 900Mhz\n1: 1100Mhz"
    assert [bench.amd(f"hwmon/hwmon3/{name}") for name in ("pwm1_enable", "pwm1")] == ["1", "153"]
    measured = bench("run", "-e", "gpu.2.power-limit", "--json", "-", "--", "true").stdout
    assert json.loads(measured)["values"]["gpu.2.power-limit"]["value"] == pytest.approx(400)
    assert "not support" in bench.refusal("persistence.gpu.2=on")
    assert "1W" in bench.refusal("power-limit.gpu.2=0W")
    assert "hides GPU 2" in bench.refusal("fan.gpu.2=auto", HIP_VISIBLE_DEVICES="")
    bench("restore", HIP_VISIBLE_DEVICES="")
    assert bench.amd("committed") == AMD_FILES["pp_od_clk_voltage"]
    changed = [name for name, text in AMD_FILES.items() if bench.amd(name) != str(text)]
    assert changed == ["hwmon/hwmon3/pwm1"]  # which an automatic fan ignores


@pytest.mark.parametrize(
    ("card", "watts", "clocks"),
    [
        ("gpu-amd-rx7900xtx", (290, 261, 333), (2735e6, 500e6, 2735e6)),
        ("gpu-amd-rx9070xt", (120, 1, 340), "bounds"),
        ("gpu-amd-vangogh-apu", (15, 1, 29), "ppfeaturemask"),
    ],
)
def test_captured_amd_cards(bench, unpack, card, watts, clocks):
    shutil.copytree(unpack(card), bench.machine.root, symlinks=True, dirs_exist_ok=True)
    bench.nvidia = []

    def shown(name):
        return tuple(bench.get(name)[name][key] for key in ("value", "min", "max"))

    bench("set", "power-limit.gpu=max")
    assert shown("power-limit.gpu.0")[0] == watts[2]
    if isinstance(clocks, str):
        assert clocks in bench.refusal("max-frequency.gpu=1GHz")
    else:
        bench("set", "max-frequency.gpu=1GHz")
        assert "1: 1000Mhz" in bench.amd("committed")
    bench("restore")
    assert shown("power-limit.gpu.0") == watts
    assert isinstance(clocks, str) or shown("max-frequency.gpu.0") == clocks
