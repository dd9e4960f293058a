"""The CS:APP timers on arm64, in a guest where every instruction takes the same time."""

import pytest

from support.csapp import check_counter, figures


def test_counter_and_cycles_per_element(arm64_guest):
    found = figures(arm64_guest("./csapp_timers", "counter", "chains", check=True).stdout)
    check_counter(found)
    # The loop adds two instructions to every hundred.
    assert [found["add"], found["multiply"]] == pytest.approx([1.02, 1.02], rel=0.02)
    assert found["thousand-multiplies"] == pytest.approx(1020, rel=0.05)
