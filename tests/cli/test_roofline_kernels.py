"""Each roofline kernel does the work that it is credited with, and only a CPU that has it runs it."""

import platform
from pathlib import Path

import pytest

from support.tools import SOURCE, require, run

FILES = [SOURCE / "tests/cli/roofline/count_work.c", SOURCE / "src/bench/roofline/kernels.c"]
only_x86 = pytest.mark.skipif(platform.machine() != "x86_64", reason="this is not x86-64")
pytestmark = pytest.mark.usefixtures("no_sanitizer")


def build(folder, compiler, *flags):
    require(compiler)
    run(compiler, *flags, "-D_GNU_SOURCE", f"-I{SOURCE}/src", *FILES, "-lm", "-o", folder / "count_work")
    return folder / "count_work"


def honest_kernels(*command):
    require(str(command[0]))
    rows = [line.split() for line in run(*command).stdout.splitlines()]
    assert [row for row in rows if row[2] != row[3] or row[2] == "0"] == []
    names = list(dict.fromkeys(row[0] for row in rows))
    assert [names[-1], "bytes"] in [row[:2] for row in rows]
    return names


@only_x86
@pytest.mark.parametrize("compiler", [["gcc", "-O0"], ["clang", "-O3"]], ids=" ".join)
def test_this_cpu(tmp_path, compiler):
    flags = Path("/proc/cpuinfo").read_text().split()
    wider = [
        name for name, flag in [("AVX", "avx"), ("AVX2", "avx2"), ("AVX-512", "avx512f")] if flag in flags
    ]
    assert honest_kernels(build(tmp_path, *compiler)) == ["scalar", "SSE", *wider]


@only_x86
def test_older_x86_cpus(tmp_path):
    program = build(tmp_path, "gcc", "-O2")
    assert honest_kernels("qemu-x86_64", "-cpu", "Nehalem", program) == ["scalar", "SSE"]
    assert honest_kernels("qemu-x86_64", "-cpu", "SandyBridge", program) == ["scalar", "SSE", "AVX"]
    # It has AVX2, but no kernel could save those registers.
    assert honest_kernels("qemu-x86_64", "-cpu", "Haswell,-xsave", program) == ["scalar", "SSE"]


@pytest.mark.parametrize(
    ("architecture", "names"), [("aarch64", ["scalar", "NEON"]), ("riscv64", ["scalar"])]
)
def test_other_architectures(tmp_path, architecture, names):
    program = build(tmp_path, f"{architecture}-linux-gnu-gcc", "-O2", "-static")
    assert honest_kernels(f"qemu-{architecture}", program) == names
