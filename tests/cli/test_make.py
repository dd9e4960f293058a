"""`make run`, and the script that installs missing packages."""

import os
import shutil

import pytest

from support.tools import SOURCE, run


def make_run(binaries, *settings):
    # -o all: the build is there already.
    command = ["make", "-s", "-C", SOURCE, "-o", "all", "run", f"BUILD={binaries}", *settings]
    return run(*command, env={"MAKEFLAGS": None, "CMD": None})


def test_the_default_is_an_example_with_regions(binaries):
    assert "calls" in make_run(binaries).stderr.lower()


def test_cmd_reaches_the_shell_as_typed(binaries):
    command = """x="a  b"; echo "$x" '$(error no) $$ $(' `echo \\#` $((1 + 2)) [$MAKEFLAGS] | cat # it's"""
    assert make_run(binaries, f"CMD={command}").stdout == "a  b $(error no) $$ $( # 3 []\n"


@pytest.fixture
def install_packages(tmp_path):
    """The script with the real package database, and an apt-get that only prints its arguments."""
    if not shutil.which("dpkg-query"):
        pytest.skip("this is not Debian or Ubuntu")
    for name, body in {"apt-get": 'echo apt-get "$@"', "sudo": '"$@"'}.items():
        (tmp_path / name).write_text(f"#!/bin/sh\n{body}\n")
        (tmp_path / name).chmod(0o755)
    env = {"PATH": f"{tmp_path}:{os.environ['PATH']}"}
    return lambda *packages: run(SOURCE / "scripts/install-packages", *packages, env=env).stderr


def test_installed_provided_and_alternative_packages_need_nothing(install_packages):
    assert install_packages("dpkg", "awk", "absent|coreutils") == ""


def test_only_missing_packages_are_named_and_installed(install_packages):
    lines = install_packages("dpkg", "dpk", "absent|missing").splitlines()
    assert lines[0] == "Installing missing packages: dpk absent|missing"
    assert lines[-1].endswith(" satisfy dpk absent|missing")
