"""The one-thread roofline against likwid-bench's best kernels, on the same working sets."""

import json
import os
import re
import shutil
import subprocess
import time
from collections.abc import Iterator
from pathlib import Path

BATCH_SECONDS = 0.1  # likwid-bench also sleeps for a second each time, to find its clock's rate
Row = tuple[str, str, str, bool | None]


def likwid_rate(kernel: str, working_set: int, iterations: int) -> float:
    command = ["likwid-bench", "-t", kernel, "-w", f"N:{working_set}B:1", "-i", str(max(iterations, 2))]
    output = subprocess.run(command, capture_output=True, text=True, check=True).stdout
    unit = "MFlops/s" if kernel.startswith("peakflops") else "MByte/s"
    return 1e6 * float(re.findall(rf"^{unit}:\s+(\S+)", output, re.MULTILINE)[0])


def likwid_kernels(family: str) -> list[str]:
    """Those of a family that this CPU can run."""
    listed = subprocess.run(["likwid-bench", "-a"], capture_output=True, text=True, check=True).stdout
    flags = Path("/proc/cpuinfo").read_text().split()
    needs = {"avx": "avx", "avx512": "avx512f", "fma": "fma"}
    names = re.findall(rf"^{family}(?:_(?:sse|avx|avx512|neon))?(?:_fma)?\b", listed, re.MULTILINE)
    return [name for name in names if all(needs[part] in flags for part in name.split("_") if part in needs)]


def best_of_likwid(kernels: list[str], working_set: int, bytes_per_second: float) -> tuple[float, str]:
    """Every kernel once, then the winner again."""
    iterations = round(BATCH_SECONDS * bytes_per_second / working_set)
    rate, kernel = max((likwid_rate(name, working_set, iterations), name) for name in kernels)
    return max(rate, likwid_rate(kernel, working_set, iterations)), kernel


def compare(ergmeter: Path, scratch: Path) -> Iterator[Row]:
    start = time.monotonic()
    done = subprocess.run(
        [ergmeter, "roofline", "--threads", "1", "--json", "-"],
        env=os.environ | {"XDG_CACHE_HOME": str(scratch)},
        capture_output=True,
        check=True,
    )
    seconds = time.monotonic() - start
    ours = json.loads(done.stdout)
    busy = ", on a busy machine" if ours["busy"] else ""
    yield "Roofline, one thread", f"{seconds:.1f} s{busy}", "< 10 s", seconds < 10
    if not shutil.which("likwid-bench"):
        yield "  against likwid-bench", "needs the package likwid", ">= 95%", None
        return

    def row(what: str, rate: float, unit: str, best: float, kernel: str) -> Row:
        result = f"{rate / best:.0%} of {kernel} ({rate / 1e9:.1f} / {best / 1e9:.1f} G{unit})"
        return f"  {what}", result, ">= 95%", rate >= 0.95 * best

    levels = ours["measurements"][0]["levels"]
    for what, key, family in [
        ("double", "peak_flops", "peakflops"),
        ("single", "peak_flops_single", "peakflops_sp"),
    ]:
        # Its kernels do about four operations for each byte.
        yield row(
            f"peak, {what}",
            ours[key],
            "FLOP/s",
            *best_of_likwid(likwid_kernels(family), levels["L1"]["working_set"], ours[key] / 4),
        )
    for level, rate in ours["bandwidth"].items():
        kernels = likwid_kernels("load") + likwid_kernels("load_mem") * (level == "DRAM")
        # clload touches one word of each line but counts it whole, which is true only past L1.
        kernels += (likwid_kernels("clload") + likwid_kernels("ddot")) * (level != "L1")
        if rate:
            yield row(level, rate, "B/s", *best_of_likwid(kernels, levels[level]["working_set"], rate))
