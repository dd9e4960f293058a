"""A simulated machine whose tuners can be watched, killed and made to fail."""

import json
import os
import select
import signal
import subprocess
from contextlib import contextmanager, suppress

from support.tools import run
from support.tunable import Tunable

CAP = "max-frequency=1.6GHz"


def has_ended(pid, seconds):
    try:
        process = os.pidfd_open(pid)
    except ProcessLookupError:
        return True
    ended = select.select([process], [], [], seconds)[0]
    os.close(process)
    return bool(ended)


class Watched(Tunable):
    def __init__(self, folder, ergmeter, shim, **shape):
        super().__init__(folder / "machine", f"{shim('faults')} {shim('simulated_kernel')}", **shape)
        self.command = ergmeter.path
        self.folder = self.root / "run/ergmeter"
        self.log = folder / "steps"
        self.env["ERGMETER_TEST_STEPS"] = self.log

    def ergmeter(self, *words, fault=None, guardian_fault=None, **options):
        """Returns once its guardian has gone too."""
        faults = {"ERGMETER_TEST_FAULT": fault, "ERGMETER_TEST_GUARDIAN_FAULT": guardian_fault}
        self.log.unlink(missing_ok=True)
        result = run(self.command, *words, env=self.env | faults, **options)
        self.await_guardians()
        return result

    def restore(self, *words, status=0, **options):
        """The status of each setting, or of a whole journal under None, and all the reasons."""
        result = self.ergmeter("restore", "--json", "-", *words, check=False, **options)
        assert result.returncode == status, result
        items = json.loads(result.stdout)["settings"]
        return {item["setting"]: item["status"] for item in items}, " ".join(
            i.get("reason", "") for i in items
        )

    def logged(self, kind):
        lines = self.log.read_text().splitlines() if self.log.exists() else []
        return [line.split(" ", 1)[1] for line in lines if line.startswith(kind)]

    def await_guardians(self, seconds=30):
        for pid in self.logged("guardian"):
            assert has_ended(int(pid), seconds)

    def journals(self):
        return sorted(self.folder.glob("*.journal"))

    @contextmanager
    def started(self, *command, env=None, **options):
        """A tuner in a session of its own, once it has printed "ready". It has `guardian`, a process id."""
        self.log.unlink(missing_ok=True)
        env = {name: str(value) for name, value in (os.environ | self.env | (env or {})).items()}
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
        with subprocess.Popen(command, env=env, start_new_session=True, **pipes, **options) as process:
            try:
                assert process.stdout.readline() == b"ready\n"
                process.guardian = int(next(iter(self.logged("guardian")), 0))
                yield process
            finally:
                with suppress(ProcessLookupError):
                    os.killpg(process.pid, signal.SIGKILL)
        assert not process.guardian or has_ended(process.guardian, 30)

    def running(self, *settings, **options):
        words = [word for setting in settings for word in ("--set", setting)]
        return self.started(self.command, "run", *words, "--", "sh", "-c", "echo ready; exec cat", **options)

    def abandon(self, *settings, **options):
        """Kills a tuner and its guardian, and returns the journal."""
        earlier = self.journals()
        with self.running(*settings, **options) as tuner:
            kill_both(tuner)
        (journal,) = set(self.journals()) - set(earlier)
        return journal


def kill_both(tuner):
    os.kill(tuner.guardian, signal.SIGKILL)
    assert has_ended(tuner.guardian, 30)
    tuner.kill()
    tuner.wait()
