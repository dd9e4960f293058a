"""Small sysroots, written from a mapping of paths."""

import shlex
from pathlib import PurePath

CPU = "sys/devices/system/cpu"
NODE = "sys/devices/system/node"


def write_tree(root, files):
    """A value is a file's line, or as a Path a link's target."""
    for name, value in files.items():
        path = root / name
        path.parent.mkdir(parents=True, exist_ok=True)
        if isinstance(value, PurePath):
            path.symlink_to(value)
        else:
            path.write_text(f"{value}\n")
    return root


def cpu_files(cpu, **topology):
    return {f"{CPU}/cpu{cpu}/topology/{name}": value for name, value in topology.items()}


def cpu_tree(cpus, *, threads=1, dies=1, packages=(0,), vendor="GenuineIntel", model=0x9E):
    """The files of a machine whose CPUs are numbered core by core, die by die and package by package."""
    files = {
        f"{CPU}/online": f"0-{cpus - 1}",
        "proc/cpuinfo": f"processor\t: 0\nvendor_id\t: {vendor}\ncpu family\t: 6\nmodel\t\t: {model}",
    }
    for cpu in range(cpus):
        first = cpu - cpu % threads
        files |= cpu_files(
            cpu,
            physical_package_id=packages[cpu * len(packages) // cpus],
            die_id=cpu * len(packages) * dies // cpus % dies,
            thread_siblings_list=f"{first}-{first + threads - 1}",
        )
    return files


def rewriting(root, files, pause=0):
    """A command that rewrites files in place, then sleeps for `pause` seconds."""
    lines = [
        f"echo {shlex.quote(str(text))} >{shlex.quote(str(root / name))}" for name, text in files.items()
    ]
    return ["sh", "-c", "\n".join([*lines, f"sleep {pause}"])]
