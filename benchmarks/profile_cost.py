"""What `ergmeter profile` adds to a command at the default rate. docs/profile.md has the method."""

import os
import random
import statistics
import subprocess
import time
from collections.abc import Iterator
from pathlib import Path

PAIRS = int(os.environ.get("PROFILE_PAIRS", "15"))


def wall_time(command: list[str], cpu: int) -> float:
    start = time.monotonic()
    subprocess.run(
        command,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
        check=True,
        preexec_fn=lambda: os.sched_setaffinity(0, {cpu}),
    )
    return time.monotonic() - start


def rows(ergmeter: Path, scratch: Path) -> Iterator[tuple[str, str, str, bool | None]]:
    """The profiler shares the command's one CPU, so its start, its unwinding and its report all count."""
    chance = random.Random(1)
    words = [f"{chance.getrandbits(24):x} " for _ in range(50000)]
    text = scratch / "words"
    text.write_text("".join(chance.choices(words, k=500000)))
    cpu = max(os.sched_getaffinity(0))
    loop = "i=0; while [ $i -lt 1500000 ]; do i=$((i + 1)); done"
    for what, command in (
        ("Profile of xz", ["xz", "-c", str(text)]),
        ("  of a shell loop", ["sh", "-c", loop]),
    ):
        commands = [command, [str(ergmeter), "profile", "--", *command]]
        times: list[list[float]] = [[], []]
        for pair in range(PAIRS):
            for which in (pair % 2, 1 - pair % 2):
                times[which].append(wall_time(commands[which], cpu))
        added = [profiled / alone - 1 for alone, profiled in zip(*times)]
        low, median, high = statistics.quantiles(added)
        result = f"{median:+.1%} of {statistics.median(times[0]):.1f} s (quartiles {low:+.1%}, {high:+.1%})"
        yield what, result, "<= 2%", median <= 0.02
