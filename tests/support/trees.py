"""Small sysroots, written from a mapping of paths."""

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
