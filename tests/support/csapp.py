"""What tests/programs/csapp_timers prints, on any machine."""


def figures(text):
    words = text.split()
    return dict(zip(words[::2], map(float, words[1::2]), strict=True))


def check_counter(found):
    in_order = [found[name] for name in ("least", "child", "thread", "parent", "most")]
    assert in_order == sorted(in_order)
    assert found["least"] <= found["timer"] <= found["most"]
    assert found["since-stop"] == 0
    assert 0 <= found["overhead"] < 20000
