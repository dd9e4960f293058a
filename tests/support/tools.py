"""Running other programs, and what a test does where one is missing."""

import os
import shlex
import shutil
import subprocess
from pathlib import Path

import pytest

SOURCE = Path(__file__).resolve().parents[2]
# Set on a machine that is meant to have every tool, in the versions that the project is kept clean for.
STRICT = os.environ.get("ERGMETER_TEST_REQUIRE") == "1"


def unavailable(why):
    """Skips the test, or fails it on a machine that is meant to have everything."""
    if STRICT:
        pytest.fail(f"{why} (and ERGMETER_TEST_REQUIRE=1)", pytrace=False)
    pytest.skip(why)


def require(*tools):
    for tool in tools:
        if not shutil.which(tool):
            unavailable(f"{tool} is not installed")


def run(*command, env=None, check=True, **options):
    """subprocess.run with text output captured. `env` adds variables; a value of None removes one."""
    __tracebackhide__ = True
    merged = {**os.environ, **(env or {})}
    defaults = {"text": True, "timeout": 300}
    if not options.pop("capture_output", True):
        defaults |= {"stdout": None, "stderr": None}
    if options.get("text", True):
        defaults["errors"] = "surrogateescape"
    result = subprocess.run(
        [os.fsdecode(word) if isinstance(word, bytes) else str(word) for word in command],
        env={name: str(value) for name, value in merged.items() if value is not None},
        **{"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, **defaults, **options},
    )
    if check and result.returncode != 0:
        output = f"{result.stdout}\n{result.stderr}"
        pytest.fail(f"{shlex.join(result.args)} ended with status {result.returncode}\n{output}")
    return result
