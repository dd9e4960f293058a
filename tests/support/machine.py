"""A simulated machine whose true power is known. tests/shims/simulated_rapl.c makes its counters advance."""

import time

USUAL_RANGE = 262143328850


class Machine:
    def __init__(self, root, shim):
        self.root = root
        self.env = {"ERGMETER_SYSROOT": root, "LD_PRELOAD": shim}
        root.mkdir(parents=True, exist_ok=True)

    def write(self, path, text):
        file = self.root / path
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_text(f"{text}\n")
        return file

    def vendor(self, name):
        self.write("proc/cpuinfo", f"processor\t: 0\nvendor_id\t: {name}\ncpu family\t: 25")

    @staticmethod
    def model(watts, *, count=10**9, wrap=USUAL_RANGE, step_ns=1000):
        return f"model {count % wrap:20} {time.monotonic_ns():20} {watts:6} {watts:6} {wrap:20} {step_ns:12}"

    def zone(self, folder, name, watts, *, wrap=USUAL_RANGE, **model):
        """Returns the counter's file."""
        self.write(f"sys/class/powercap/{folder}/name", name)
        self.write(f"sys/class/powercap/{folder}/max_energy_range_uj", wrap)
        return self.write(f"sys/class/powercap/{folder}/energy_uj", self.model(watts, wrap=wrap, **model))

    def package(self, watts, **options):
        return self.zone("intel-rapl:0", "package-0", watts, **options)
