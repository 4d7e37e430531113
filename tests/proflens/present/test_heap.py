from dataclasses import replace
from pathlib import Path

from profcore.heap.classify import Thresholds
from profcore.report.model import Caller, HeapSite, LineHeap, LineReport
from proflens.present.heap import hints, line_rows
from proflens.present.plain import plain
from proflens.present.words import Link

PATH = Path("/ws/pool.cpp")
MIB = 1 << 20
COLD = HeapSite(9, "allocates", "grow()", "cold", 1, 65536, 65536, lifetime=300.0, density=0.0)


def line(*sites, **thresholds):
    blocks, size = sum(s.blocks for s in sites), sum(s.bytes for s in sites)
    verdict = sites[0].verdict if len(sites) == 1 else "mixed"
    heap = LineHeap(verdict, blocks, size, sites[0].idle, sites, Thresholds(**thresholds))
    return LineReport(1, heap=heap)


def caller(name, number, verdict, size, *callers):
    cold = size if verdict == "cold" else sum(outer.cold_bytes for outer in callers)
    return Caller(name, PATH, number, verdict, 1, size, cold, 3, callers)


def mixed(*callers):
    size, cold = sum(c.bytes for c in callers), sum(c.cold_bytes for c in callers)
    return replace(COLD, verdict="mixed", blocks=2, bytes=size, cold_bytes=cold, callers=callers)


def text(rows):
    return list(map(plain, rows))


def test_a_line_without_allocations_says_nothing():
    assert line_rows(LineReport(1)) == hints(LineReport(1)) == []


def test_a_hint_gives_its_figures_beside_the_thresholds():
    (hint,) = hints(line(replace(COLD, histogram=(8, 0, 1)), cold_lifetime=1.5))
    assert (hint.label, hint.tone) == ("cold · 64 KiB", "cold")
    assert text(hint.rows) == [
        "cold: 65,536 bytes in 1 block",
        "Average lifetime: 300 s (cold from 1.5 s)",
        "Access density: 0 per byte per second (cold under 0.05, hot over 1,000)",
        "Accesses to each 8 B: █·▁ (peak 8)",
    ]


def test_a_full_bucket_is_not_taken_for_an_exact_count():
    (hint,) = hints(line(replace(COLD, histogram=(255, 1))))
    assert "bucket stops at 255" in plain(hint.rows[-1])


def test_a_mixed_site_links_to_the_callers_that_decide():
    config = caller("void Pool<int>::load_config<long>(long) const", 20, "cold", 64 * MIB)
    serve = caller("serve()", 30, "notcold", MIB)
    (hint,) = hints(line(mixed(caller("buffer(int)", 10, "mixed", 65 * MIB, config, serve))))
    assert hint.label == "mixed · cold 64 MiB via Pool::load_config"
    assert text(hint.rows[-2:]) == [
        "cold 64 MiB via buffer (pool.cpp:10:3) ← Pool::load_config (pool.cpp:20:3)",
        "not cold 1 MiB via buffer (pool.cpp:10:3) ← serve (pool.cpp:30:3)",
    ]
    assert [span.line for span in hint.rows[-1] if isinstance(span, Link)] == [10, 30]


def test_many_callers_keep_the_hover_short_and_claim_no_more_than_theirs():
    callers = [caller(f"f{n}()", n, "cold", n * MIB) for n in range(1, 9)]
    report = line(mixed(*callers, caller("g()", 50, "notcold", MIB)))
    assert hints(report)[0].label == "mixed · cold 36 MiB via f8 and others"
    rows = text(line_rows(report))
    assert rows[0] == f"Allocated {37 * MIB:,} bytes in 2 blocks: mixed"
    assert rows[-2:] == ["not cold 1 MiB via g (pool.cpp:50:3)", "and 15 MiB by other ways"]
    assert len(rows) == 7
    assert not any("density" in row for row in rows)  # An average would contradict one part.


def test_a_cold_site_names_its_largest_caller():
    callers = caller("load()", 20, "cold", MIB), caller("main", 30, "cold", 8)
    (hint,) = hints(line(replace(COLD, callers=callers, more_callers=2)))
    assert hint.label == "cold · 64 KiB"
    assert plain(hint.rows[-1]) == "Called from load (pool.cpp:20:3) and 3 others"


def test_a_mixed_site_may_have_no_caller_that_decides():
    (hint,) = hints(line(replace(COLD, verdict="mixed", cold_bytes=1024)))
    assert hint.label == "mixed · cold 1 KiB of 64 KiB"
    assert "no caller in the workspace tells" in plain(hint.rows[-1])


def test_each_site_has_its_own_hint_but_one_that_only_passes():
    busy = replace(COLD, column=20, role="decides", verdict="notcold", blocks=100, bytes=6400)
    report = line(COLD, busy, replace(COLD, column=30, role="passes"))
    assert [h.label for h in hints(report)] == [
        "cold · 64 KiB",
        "not cold · 6.25 KiB in 100 blocks",
    ]
    assert [row[:9] for row in text(line_rows(report))[1:]] == [
        "Column 9:",
        "Column 20",
        "Column 30",
    ]


def test_idle_explains_itself_and_names_the_setting():
    report = line(replace(COLD, verdict="notcold", idle=True, lifetime=2.0))
    (hint,) = hints(report)
    assert (hint.label, hint.tone) == ("idle · 64 KiB", "idle")
    for rows in (hint.rows, line_rows(report)):
        assert "takes 200 s of life" in plain(rows[-1])
        assert plain(rows[-1]).endswith("lower cold-lifetime and raise cold-density")


def test_a_site_that_is_partly_idle_says_how_much():
    (hint,) = hints(line(replace(COLD, verdict="notcold", cold_bytes=0, idle_bytes=1024)))
    assert (hint.label, hint.tone) == ("not cold · idle 1 KiB of 64 KiB", "notcold")
    assert plain(hint.rows[-1]).startswith("1 KiB of it is idle")
