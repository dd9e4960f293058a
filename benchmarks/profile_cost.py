"""What `ergmeter profile` adds to a command at the default rate. docs/profile.md has the method."""

import os
import random
import statistics
import subprocess
from collections.abc import Iterator
from pathlib import Path

PAIRS = 15
CPU = max(os.sched_getaffinity(0))


def start(command: list[str]) -> subprocess.Popen[bytes]:
    return subprocess.Popen(
        command,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
        preexec_fn=lambda: os.sched_setaffinity(0, {CPU}),
    )


def cpu_time(process: subprocess.Popen[bytes]) -> float:
    """Waits for it. Its children's time is included."""
    _, status, usage = os.wait4(process.pid, 0)
    process.returncode = os.waitstatus_to_exitcode(status)
    if process.returncode:
        raise subprocess.CalledProcessError(process.returncode, process.args)
    return float(usage.ru_utime + usage.ru_stime)


def interrupt_time() -> float:
    """It stays 0 where the kernel charges interrupts to the running process."""
    line = next(line for line in Path("/proc/stat").read_text().splitlines() if line.startswith(f"cpu{CPU} "))
    return int(line.split()[6]) / os.sysconf("SC_CLK_TCK")


def side_by_side(wrapper: list[str], command: list[str], wrapped_first: bool) -> tuple[float, float]:
    """The command's CPU time, and what the wrapper adds. They share one CPU, and so its noise."""
    before = interrupt_time()
    order = (1, 0) if wrapped_first else (0, 1)
    running = {wrapped: start(wrapper * wrapped + command) for wrapped in order}
    alone = cpu_time(running[0])
    return alone, cpu_time(running[1]) - alone + interrupt_time() - before


def cost(wrapper: list[str], long: list[str], short: list[str]) -> tuple[float, list[float]]:
    """The time added to a short run (starting, reading names, reporting), and the shares added beyond it."""
    brief = [side_by_side(wrapper, short, bool(pair % 2)) for pair in range(PAIRS)]
    base, fixed = (statistics.median(column) for column in zip(*brief))
    pairs = [side_by_side(wrapper, long, bool(pair % 2)) for pair in range(PAIRS)]
    return fixed, [(added - fixed) / (alone - base) for alone, added in pairs]


def shell_loop(turns: int) -> list[str]:
    return ["sh", "-c", f"i=0; while [ $i -lt {turns} ]; do i=$((i + 1)); done"]


def xz(scratch: Path, count: int) -> list[str]:
    chance = random.Random(1)
    words = [f"{chance.getrandbits(24):x} " for _ in range(50000)]
    text = scratch / f"words-{count}"
    text.write_text("".join(chance.choices(words, k=count)))
    return ["xz", "-c", str(text)]


def rows(ergmeter: Path, scratch: Path) -> Iterator[tuple[str, str, str, bool | None]]:
    profile = [str(ergmeter), "profile", "--"]
    unwrapped: list[str] = []
    for what, wrapper, long, short in (
        ("Profile of xz", profile, xz(scratch, 90000), xz(scratch, 8000)),
        ("  of a shell loop", profile, shell_loop(140000), shell_loop(8000)),
        ("  noise: the loop against itself", unwrapped, shell_loop(140000), shell_loop(8000)),
    ):
        fixed, shares = cost(wrapper, long, short)
        low, median, high = statistics.quantiles(shares)
        result = f"{median:+.1%} (quartiles {low:+.1%}, {high:+.1%}) and {fixed * 1e3:.0f} ms once"
        yield what, result, "<= 2%" if wrapper else "", median <= 0.02 if wrapper else None
