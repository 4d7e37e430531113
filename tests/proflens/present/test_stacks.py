import json
from pathlib import Path

from profcore.place.base import Stack, StackFrame
from proflens.present.stacks import Flame, Folded, Search

FILE = Path("/ws/a.cpp")
STACKS = [
    Stack((StackFrame("main", FILE, 3), StackFrame("a;b\n")), 1024, cold=True),
    Stack((StackFrame("main", FILE, 9), StackFrame("a;b\n")), 3072),
]


def test_a_function_is_one_frame_that_leads_to_its_heaviest_line():
    root = Flame(StackFrame("all"))
    for stack in STACKS:
        root.add(stack)
    (main,) = root.to_json("heap", root.value, {FILE: {9: 10}})["children"]
    assert (main["value"], main["cold"], main["line"]) == (4096, 0.25, 10)
    assert main["detail"] == "4 KiB · 100% · 1 KiB cold"


def test_a_stack_of_any_depth_can_be_sent():
    root = Flame(StackFrame("all"))
    root.add(Stack((StackFrame("again"),) * 50_000, 1))
    assert json.loads(json.dumps(root.to_json("sample", 1, {})))["value"] == 1


def test_a_name_cannot_add_a_frame_or_a_line():
    folded = Folded()
    for stack in STACKS * 2:
        folded.add(stack)
    assert list(folded.lines()) == ["main;a:b\\x0a 6144\n", "main;a:b\\x0a;[cold] 2048\n"]


def test_search_and_zoom_reach_frames_that_are_too_thin_to_draw():
    def stack(weight, *names):
        return Stack(tuple(map(StackFrame, names)), weight)

    stacks = (
        stack(10**7 - 1000, "main", "big"),
        stack(999, "main", "small"),
        stack(1, "main", "small", "tiny", "tiny"),
    )
    search = Search("TINY")
    for each in stacks:
        search.add(each)
    assert search.message("sample") == "0.00001% of the total · 1 sample"

    for zoom, is_drawn in (((), False), (("main\n", "small\n"), True)):
        root = Flame(StackFrame("all"))
        for each in stacks:
            root.add(each)
        assert root.keep_widest(zoom) != is_drawn
        assert ("tiny" in str(root.to_json("sample", root.value, {}))) == is_drawn
