"""Stand-ins for the GPU makers' libraries, built from tests/cli/gpu with the makers' own headers."""

import os
from pathlib import Path

import pytest

from support.tools import SOURCE, run, unavailable

# Where .ci/run has micromamba put cuda-nvml-dev and rocm-smi.
PREFIX = Path(os.environ.get("ERGMETER_TEST_GPU_HEADERS", "/opt/ergmeter-gpu-headers"))
EVERYTHING = "energy,gpu.*,temperature.gpu.*,frequency.gpu.*"
# What every stand-in reports.
LEVELS = {
    "temperature.gpu.0": (61, "°C"),
    "frequency.gpu.0": (1980e6, "Hz"),
    "gpu.0.memory-frequency": (2619e6, "Hz"),
    "gpu.0.power-limit": (700, "W"),
    "gpu.0.utilization": (0.87, "fraction"),
    "gpu.0.memory-utilization": (0.34, "fraction"),
    "gpu.0.memory-used": (5 << 30, "B"),
}
UNSET = dict.fromkeys(
    ["CUDA_VISIBLE_DEVICES", "CUDA_DEVICE_ORDER", "ROCR_VISIBLE_DEVICES", "HIP_VISIBLE_DEVICES"]
)


def find_header(root, pattern, package):
    found = next(root.glob(pattern), None)
    if not found:
        unavailable(f"{root}/{pattern} is missing: install {package}")
    return found


def build_stand_in(folder, source, soname, *flags):
    options = ["-shared", "-fPIC", "-D_GNU_SOURCE", "-Wno-deprecated-declarations", f"-I{SOURCE}/src", *flags]
    run("cc", *options, SOURCE / "tests/cli/gpu" / source, "-o", folder / soname, "-lm")
    return folder


def environment(machine, library, gpus, variables):
    """Each GPU is a string of settings for tests/cli/gpu/stand_in.h."""
    described = ";".join(f" {gpu}" for gpu in gpus)
    log = machine.root / "calls"
    return {
        **machine.env,
        **UNSET,
        "LD_LIBRARY_PATH": library,
        "GPUS": described,
        "GPU_LOG": log,
        **variables,
    }


def calls(machine):
    log = machine.root / "calls"
    return log.read_text().splitlines() if log.exists() else []


def parts(summary):
    return summary["values"]["energy"].get("parts", [])


def reason(summary, channel):
    return summary["values"][channel]["reason"]


def assert_levels(summary):
    for name, (value, unit) in LEVELS.items():
        assert (summary.value(name), summary["values"][name]["unit"]) == (pytest.approx(value), unit), name


def assert_draws(summary, channel, watts, slack=0.15):
    """`slack` is in seconds: a step of the counter, and the delay in reading it."""
    seconds = summary.value("wall-time")
    assert summary.value(channel) / watts == pytest.approx(seconds, abs=slack, rel=0.1)
