"""The user's programs in tests/cli/outside, and what the libraries show to such a program."""

import json
import re
import shlex

from support.tools import SOURCE, run

OUTSIDE = SOURCE / "tests/cli/outside"
REGIONS = {"outer": 1, "outer/inner": 3, "outer/scope": 1}
WARNINGS = ["-Wall", "-Wextra", "-pedantic", "-Werror"]


def region_calls(summary):
    return {"/".join(region["path"]): region["calls"] for region in json.loads(summary)["regions"]}


def install(build, folder):
    """Installs a build, moves the prefix, and returns where it then is."""
    run("cmake", "--install", build, "--prefix", folder / "first")
    return (folder / "first").rename(folder / "moved")


def pkg_config(prefix, *options, package="ergmeter"):
    env = {"PKG_CONFIG_PATH": prefix / "lib/pkgconfig"}
    return shlex.split(run("pkg-config", *options, package, env=env).stdout)


def declared(prefix):
    headers = "".join(path.read_text() for path in (prefix / "include").rglob("*.h"))
    return set(re.findall(r"^ERG_API [^(]*\b(\w+)\(", headers, re.MULTILINE))


def exported(library, nm="nm"):
    table = "--dynamic" if library.suffix == ".so" else "--extern-only"
    rows = map(str.split, run(nm, table, "--defined-only", library).stdout.splitlines())
    # Type A is the name of a symbol version.
    return {row[2].partition("@")[0] for row in rows if len(row) == 3 and row[1] != "A"}


def needed(binary):
    return set(re.findall(r"\(NEEDED\).*\[(.*)\]", run("readelf", "-d", binary).stdout))
