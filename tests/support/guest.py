"""Commands on a real kernel under QEMU, through the scripts in tests/rig."""

import shutil
import tempfile
from collections.abc import Mapping
from pathlib import Path

from support.tools import SOURCE, run, unavailable

SETUP_FAILED = 125


class Guest:
    """Each call boots a fresh guest and runs a command as root in a job folder.

    The folder holds ./PROGRAM, ./SHIM.so, the library and, where the build has it, ./ergmeter. `files` adds
    to it: a list of paths, or a mapping from a name to a path or a script's text. In `env`, GUEST_* variables
    go to the rig and the others to the command.
    """

    def __init__(self, script, build, packages=""):
        self.script = script
        self.packages = packages
        patterns = ["ergmeter", "ergmeter-*.so", "libergmeter.so.?", "tests/programs/*", "tests/shims/*"]
        self.files = {path.name: path for pattern in patterns for path in build.glob(pattern)}

    def __call__(self, *command, env=None, files=(), check=False):
        env = env or {}
        settings = {name: value for name, value in env.items() if name.startswith("GUEST_")}
        settings["GUEST_PACKAGES"] = f"{self.packages} {env.get('GUEST_PACKAGES', '')}".strip()
        variables = [f"{name}={value}" for name, value in env.items() if name not in settings]
        if not isinstance(files, Mapping):
            files = {Path(path).name: Path(path) for path in files}
        with tempfile.TemporaryDirectory() as job:
            fill(Path(job), {**self.files, **files})
            rig = SOURCE / "tests/rig" / self.script
            # The rig has its own time limit, which leaves out its first download.
            result = run(rig, job, "env", *variables, *command, env=settings, check=False, timeout=None)
        if result.returncode == SETUP_FAILED and f"{self.script}: " in last_line(result.stderr):
            unavailable(f"the guest cannot start: {result.stderr.strip()}")
        assert not check or result.returncode == 0, result.stdout + result.stderr
        return result


def last_line(text):
    return text.rstrip().rpartition("\n")[2]


def fill(job, files):
    for name, content in files.items():
        if isinstance(content, str):
            (job / name).write_text(content)
            (job / name).chmod(0o755)
        elif content.is_dir():
            shutil.copytree(content, job / name, symlinks=True)
        else:
            shutil.copy(content, job / name)
