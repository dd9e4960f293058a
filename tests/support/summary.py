"""Summaries as `run` and `report` write them, and the two ways to get one from a program with regions."""

import json

from support.tools import run


class Summary(dict):
    def value(self, channel):
        return self["values"][channel]["value"]

    def status(self, channel):
        return self["values"][channel]["status"]

    def region(self, *path):
        found = [Summary(region) for region in self["regions"] if region["path"] == list(path)]
        assert len(found) == 1, f"{path} is not once among {self.calls()}"
        return found[0]

    def calls(self):
        return {"/".join(region["path"]): region["calls"] for region in self["regions"]}

    def top_level(self):
        return [Summary(region) for region in self["regions"] if len(region["path"]) == 1]


def refuse_constant(name):
    raise ValueError(f"{name} is not JSON")


def parse(text):
    text.encode()  # fails unless it was valid UTF-8
    return Summary(json.loads(text, parse_constant=refuse_constant))


def report(ergmeter, *arguments):
    return parse(ergmeter("report", *arguments, "--json", "-").stdout)


def measure(ergmeter, *arguments, **options):
    """`ergmeter run` with a command that prints nothing."""
    return parse(ergmeter("run", "--json", "-", *arguments, **options).stdout)


def record_alone(ergmeter, folder, *command, env=None, **options):
    run(*command, env={"ERGMETER_OUTPUT": folder, **(env or {})}, **options)
    return report(ergmeter, folder)


def available(ergmeter, prefix, **options):
    """What `ergmeter list` offers, by name."""
    channels = json.loads(ergmeter("list", f"{prefix}*", "--json", "-", **options).stdout)["channels"]
    return {channel["name"]: channel for channel in channels if channel["available"]}
