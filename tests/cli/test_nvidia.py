"""NVIDIA GPUs, on a stand-in library that is compiled with NVIDIA's nvml.h."""

import json

import pytest

from support import gpus
from support.gpus import EVERYTHING, assert_draws, assert_levels, calls, parts, reason
from support.summary import measure, record_alone

THREE = ["watts=100", "watts=200", "watts=400"]
UUID = "ab{}cdef-0000-1111-2222-333344445555".format
GPM = "graphics sm sm-occupancy integer fp16 fp32 fp64 "
GPM += "tensor tensor-dfma tensor-hmma tensor-imma dram-bandwidth"
GPM_PERCENTS = [96, 64, 48, 32, 24, 16, 12, 8, 6, 4, 3, 2]


def build(tmp_path_factory, *flags):
    header = gpus.find_header(gpus.PREFIX, "targets/*/include/nvml.h", "conda-forge's cuda-nvml-dev")
    folder = tmp_path_factory.mktemp("nvml")
    return gpus.build_stand_in(folder, "nvml.c", "libnvidia-ml.so.1", f"-I{header.parent}", *flags)


@pytest.fixture(scope="module")
def library(tmp_path_factory):
    return build(tmp_path_factory)


@pytest.fixture
def on_gpus(ergmeter, machine, library):
    def run(described, channels="energy", seconds=0, command=None, library=library, **variables):
        env = gpus.environment(machine, library, described, variables)
        return measure(ergmeter, "-e", channels, "--", *(command or ["sleep", seconds]), env=env)

    return run


def test_every_channel_has_its_value_and_gpm_stays_off(on_gpus, machine):
    machine.package(50)
    summary = on_gpus(["watts=300 mean=111"], EVERYTHING, 1.1)
    assert_levels(summary)
    assert summary.value("gpu.0.power") == pytest.approx(300)
    assert_draws(summary, "energy.gpu.0", 300)
    assert_draws(summary, "energy", 350)
    assert parts(summary) == ["energy.package.0", "energy.gpu.0"]
    assert summary.status("energy") == "measured"
    assert calls(machine) == ["ergmeter init"]


@pytest.mark.parametrize(
    ("place", "name"),
    list(
        enumerate(
            [
                "idle",
                "clock-setting",
                "clock-setting",
                "power-limit",
                "hardware",
                "sync-boost",
                "thermal",
                "thermal",
                "power-brake",
            ]
        )
    ),
)
def test_throttle_reasons(on_gpus, place, name):
    values = on_gpus([f"watts=1 reason={place}"], "gpu.0.throttle.*")["values"]
    shares = {key.split(".")[-1]: value["value"] for key, value in values.items() if "throttle" in key}
    assert len(shares) == 7
    assert {key: share for key, share in shares.items() if share != 0} == {name: pytest.approx(1)}


def test_an_old_gpu_and_driver_give_integrated_power(on_gpus, tmp_path_factory):
    old = build(tmp_path_factory, "-DOLD_DRIVER")
    summary = on_gpus(["watts=1 mean=250 energy=3 instant=2"], EVERYTHING + ",gpu.0.gpm.sm", 0.5, library=old)
    assert_draws(summary, "energy", 250)
    assert summary.value("gpu.0.throttle.idle") == pytest.approx(1)
    assert "no GPM" in reason(summary, "gpu.0.gpm.sm")


def test_a_refused_call_costs_only_its_channel(on_gpus):
    summary = on_gpus(["watts=9 temperature=3 memory=4"], "temperature.gpu.0,gpu.0.memory-used,gpu.0.power")
    assert "does not report" in reason(summary, "temperature.gpu.0")
    assert "/dev/nvidia" in summary["values"]["gpu.0.memory-used"]["fix"]
    assert summary.value("gpu.0.memory-used") is None
    assert summary.value("gpu.0.power") == pytest.approx(9)


@pytest.mark.parametrize("fault", ["frozen=0", "frozen=0.5", "counted=20", "lost=0.5", "lost=0.5 found=1.2"])
def test_a_failing_counter_is_marked(on_gpus, fault):
    summary = on_gpus([f"watts=300 {fault}", "watts=100"], seconds=1.6)
    assert summary.status("energy.gpu.0") == "estimated"
    assert summary.status("energy") == "estimated"
    assert summary.status("energy.gpu.1") == "measured"
    assert_draws(summary, "energy.gpu.1", 100)
    assert_draws(summary, "energy.gpu.0", 300, slack=0.6)


def test_a_command_shorter_than_a_step_gets_no_whole_step(on_gpus):
    for seconds in (0, 0.05, 0.06, 0.07, 0.08):
        summary = on_gpus(["watts=300"], seconds=seconds)
        assert summary.status("energy.gpu.0") != "measured"
        assert (
            summary.status("energy.gpu.0") == "unavailable"
            or summary.value("wall-time") > 0.09
            or (summary.value("power.gpu.0") < 400)
        )


def test_regions_are_served_without_nvml_in_the_program(on_gpus, machine, script):
    summary = on_gpus(
        ["watts=300"], command=script("+long sleep 1500 -long repeat 10 [ +short sleep 20 -short ]")
    )
    assert_draws(summary.region("long"), "energy", 300)
    assert summary.region("short").status("energy") == "attributed"
    assert "too short" in reason(summary.region("short"), "energy")
    assert calls(machine) == ["ergmeter init"]


def test_a_program_on_its_own_reads_the_gpu(ergmeter, machine, library, script, tmp_path):
    env = gpus.environment(machine, library, ["watts=300"], {})
    summary = record_alone(ergmeter, tmp_path / "record", *script("+a sleep 700 -a"), env=env)
    assert_draws(summary.region("a"), "energy", 300)


@pytest.mark.parametrize(
    ("listed", "visible"),
    [
        (None, [0, 1, 2]),
        ("", []),
        ("-1", []),
        ("NoDevFiles", []),
        ("2,0", [0, 2]),
        ("1, 2", [1, 2]),
        ("0,2,-1,1", [0, 2]),
        ("1,7,0", [1]),
        ("1,1", []),
        (f"GPU-{UUID(10)}", [1]),
        ("GPU-ab2,GPU-ab0", [0, 2]),
        ("GPU-ab", []),
        (f"GPU-{UUID(10)}x", [1]),
        (f"MIG-{UUID(10)}", [1]),
        ("GPU-ab1,GPU-ffff,GPU-ab2", [1]),
        ("MIG-ab11", []),
    ],
)
def test_visible_devices(on_gpus, listed, visible):
    channels = "temperature.gpu.0,temperature.gpu.1,temperature.gpu.2,energy"
    summary = on_gpus([f"{gpu} energy=3" for gpu in THREE], channels, CUDA_VISIBLE_DEVICES=listed)
    assert parts(summary) == [f"energy.gpu.{n}" for n in visible]
    for hidden in {0, 1, 2} - set(visible):
        assert "CUDA_VISIBLE_DEVICES hides" in reason(summary, f"temperature.gpu.{hidden}")


def test_indexes_skip_a_gpu_that_the_job_may_not_open(on_gpus):
    summary = on_gpus(
        ["watts=1 handle=4", "watts=2 energy=3"], "energy,energy.gpu.0", CUDA_VISIBLE_DEVICES="0"
    )
    assert parts(summary) == ["energy.gpu.1"]
    assert "may not open" in reason(summary, "energy.gpu.0")


def test_indexes_of_unlike_gpus_need_the_bus_order(on_gpus):
    unlike = ["watts=1 energy=3 model=T4", "watts=2 energy=3"]
    unsure = on_gpus(unlike, CUDA_VISIBLE_DEVICES="0")
    assert (parts(unsure), unsure.status("energy")) == (["energy.gpu.0", "energy.gpu.1"], "attributed")
    assert "CUDA_DEVICE_ORDER" in reason(unsure, "energy.gpu.0")
    assert parts(on_gpus(unlike, CUDA_VISIBLE_DEVICES="0", CUDA_DEVICE_ORDER="PCI_BUS_ID")) == [
        "energy.gpu.0"
    ]


@pytest.mark.parametrize("listed", [f"MIG-{UUID(11)},MIG-{UUID(12)}", f"MIG-GPU-{UUID(10)}/1/0", "1"])
def test_mig_instances_get_their_board_once(on_gpus, listed):
    summary = on_gpus(
        ["watts=100 mig=1", "watts=200 mig=1 energy=3"], seconds=0.3, CUDA_VISIBLE_DEVICES=listed
    )
    assert (parts(summary), summary.status("energy")) == (["energy.gpu.1"], "attributed")
    assert "MIG" in reason(summary, "energy.gpu.1")
    assert_draws(summary, "energy", 200)


@pytest.mark.parametrize("counter", ["", "energy=3"])
def test_a_grace_hopper_module_is_counted_once(on_gpus, machine, counter):
    machine.write("sys/bus/pci/devices/0009:1a:00.0/numa_node", 2)
    summary = on_gpus([f"model=GH200 watts=200 counted=500 {counter}"], seconds=0.7)
    assert parts(summary) == ["energy.module.2"]
    assert_draws(summary, "energy", 500)
    assert_draws(summary, "energy.gpu.0", 200)


@pytest.mark.parametrize(
    ("code", "words", "fix", "explains_energy"),
    [
        (18, "differ in version", "reboot", True),
        (4, "may not", "/dev/nvidia", True),
        (9, "not loaded", "modprobe", False),
    ],
)
def test_a_driver_that_does_not_start_is_explained(on_gpus, code, words, fix, explains_energy):
    channels = ["energy.gpu.0", "temperature.gpu.0", "frequency.gpu.0", "gpu.0.power"]
    summary = on_gpus([f"watts=1 init={code}"], ",".join(["energy", *channels]))
    for channel in channels:
        assert words in reason(summary, channel)
        assert fix in summary["values"][channel]["fix"]
    assert (words in reason(summary, "energy")) == explains_energy


def test_without_gpus_rapl_explains_energy(on_gpus):
    summary = on_gpus([], "energy,energy.package.0,energy.gpu.0,gpu.*.gpm.*")
    assert reason(summary, "energy") == reason(summary, "energy.package.0")
    assert reason(summary, "energy.gpu.0") == "no GPU was found"


def test_gpm_metrics(on_gpus):
    summary = on_gpus(["watts=1"], "gpu.*.gpm.*", 1.1)
    for name, percent in zip(GPM.split(), GPM_PERCENTS, strict=True):
        assert summary.value(f"gpu.0.gpm.{name}") == pytest.approx(percent / 100, rel=0.1), name


def test_gpm_failures_give_no_zero(on_gpus):
    summary = on_gpus(["watts=1 fp64=3", "watts=1 gpm=19"], "gpu.0.gpm.fp64,gpu.0.gpm.sm,gpu.1.gpm.sm", 0.5)
    assert summary.value("gpu.0.gpm.fp64") is None
    assert summary.value("gpu.0.gpm.sm") == pytest.approx(0.64, rel=0.2)
    assert "refused" in reason(summary, "gpu.1.gpm.sm")
    assert on_gpus(["watts=1"], "gpu.0.gpm.sm").value("gpu.0.gpm.sm") != 0


def test_a_costly_counter_gives_way_to_power_if_there_is_any(ergmeter, machine, library):
    env = gpus.environment(machine, library, ["watts=1 cost=0.02 power=3 instant=3", "watts=1 cost=0.02"], {})
    listed = json.loads(ergmeter("list", "--json", "-", env=env).stdout)["channels"]
    costs = {channel["name"]: channel["read_cost"] for channel in listed}
    assert costs["energy.gpu.1"] < 0.019 < costs["energy.gpu.0"]


def test_any_gpu_on_a_module_lies_inside_it(on_gpus, machine):
    rail = "sys/class/hwmon/hwmon0"
    machine.write(f"{rail}/name", "power_meter")
    machine.write(f"{rail}/device/power1_oem_info", "Module Power Socket 0")
    machine.write(f"{rail}/device/power1_average", 1000 * 10**6)
    assert parts(on_gpus(["watts=400 model=GB200"] * 2, seconds=0.3)) == ["energy.module.0"]


@pytest.mark.parametrize(
    ("fault", "cause"), [("init=18", "differ in version"), ("handle=15", "cannot reach")]
)
def test_energy_names_a_gpu_that_it_has_to_leave_out(on_gpus, machine, fault, cause):
    machine.package(50)
    assert cause in reason(on_gpus([f"watts=100 {fault}"], seconds=0.05), "energy")


def test_a_hidden_gpu_is_not_missed(on_gpus, machine):
    machine.package(50)
    assert "reason" not in on_gpus(["watts=100"], seconds=0.05, CUDA_VISIBLE_DEVICES="")["values"]["energy"]


def test_intervals_of_a_few_steps_are_attributed(ergmeter, machine, library):
    env = gpus.environment(machine, library, ["watts=100"], {})
    series = measure(ergmeter, "-e", "energy", "-I", "150ms", "sleep", "0.6", env=env)["series"]
    assert {sample["values"]["energy"]["status"] for sample in series} - {"unavailable"} == {"attributed"}
