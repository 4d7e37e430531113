"""What one file offers to each list of `Top`."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace

from profcore.report.model import FileReport, LineCounts, LineReport, LineSamples, Target
from profcore.source.names import identifier, is_constructor, outline
from profcore.source.syntax import Source, Span
from profcore.workspace.overview import Branch, Candidates, IndirectCall, Loop
from proflens.present import perf
from proflens.present.compose import between
from proflens.present.heat import count_of

_SWITCH_OR_LABEL = re.compile(r"\s*(switch|case|default)\b")
_CALL_THROUGH_EXPRESSION = re.compile(r"\(\s*\*[^()]*\)\s*\(|\]\s*\((?![^()]*\)\s*\{)")
_CALLEE = re.compile(r"(\w+)\s*\(")


def of_report(report: FileReport, source: Source) -> Candidates:
    functions = [(function.line, function) for function in report.functions]
    lines = list(statements(report, source))
    sites = [
        (line.line, site)
        for line in report.lines
        for site in (line.heap.sites if line.heap else ())
        if site.role == "allocates"
    ]
    by_memory = "allocations_by_bytes", "allocations_by_blocks", "short_lived", "untouched"
    return {
        "functions": functions,
        "functions_by_total": functions,
        "lines": lines,
        "untested": [(number, line) for number, line in lines if _is_hot_but_untested(line)],
        "calls": _costly_calls(report),
        "loops": loops(report, source),
        "branches": branches(report, source),
        "indirect_calls": _indirect_calls(report, source),
        **dict.fromkeys(("allocations", *by_memory), sites),
    }


def statements(report: FileReport, source: Source) -> Iterator[tuple[int, LineReport]]:
    """A block's lines share one count and would fill a list, so a function keeps one of each."""
    starts = {function.line for function in report.functions}
    listed, previous = set[int](), 0
    for line in report.lines:
        if not starts.isdisjoint(range(previous + 1, line.line + 1)):
            listed.clear()
        previous, count = line.line, count_of(line)
        if line.samples or (count not in listed and source.is_statement(line.line)):
            yield line.line, line
            listed.add(count)


def _is_hot_but_untested(line: LineReport) -> bool:
    never_ran = line.counts is not None and (line.counts.count == 0 or line.counts.ran is False)
    return never_ran and line.samples is not None and line.samples.sample_heat == "hot"


def _costly_calls(report: FileReport) -> Iterator[tuple[int, LineReport]]:
    """The lines of a perf recording whose cost lies in what they call."""
    for line in report.lines:
        if line.samples and line.samples.sample_event and perf.is_mostly_callees(line.samples):
            yield line.line, replace(line, heap=None)


def loops(report: FileReport, source: Source) -> Iterator[tuple[int, Loop]]:
    for loop in source.loops if report.lines else ():
        body = between(report.lines, *loop)
        counts = [count_of(line) for line in body if source.is_statement(line.line)]
        busiest = LineCounts(max(counts)) if any(counts) else None
        whole = LineReport(loop.first, busiest, _samples_in(report, loop))
        yield loop.first, Loop(whole, loop.last, sum(counts) or None)


def _samples_in(report: FileReport, loop: Span) -> LineSamples | None:
    """Those of all its lines, with their inlined callees."""
    body = [line.samples for line in between(report.lines, *loop) if line.samples]
    costs = [(each.inclusive_share or 0, each.inclusive_samples or 0) for each in body]
    # A lambda's samples may be in the line that calls it too, so they cannot be added up.
    if has_lambda := len(body) > 1 and bool(between(report.functions, *loop)):
        costs = sorted(costs)[-1:]
    if not (samples := sum(each for _, each in costs)):
        return None
    is_approximate = has_lambda or any(each.samples_approximate for each in body)
    return LineSamples(
        samples,
        sample_share=min(sum(each for each, _ in costs), 1),
        samples_approximate=is_approximate or None,
        samples_matched=any(each.samples_matched for each in body) or None,
        sample_event=body[0].sample_event,
        # Under recursion several lines have the same samples, so only the largest is certain.
        total_share=max(each.total_share or 0 for each in body) or None,
        total_at_least=any(each.total_share for each in body) or None,
    )


def branches(report: FileReport, source: Source) -> Iterator[tuple[int, Branch]]:
    """The conditions that can go both ways."""
    for line in report.lines:
        if not (line.counts and line.counts.count and (conditions := line.counts.conditions)):
            continue
        if source.is_statement(line.line) and not _SWITCH_OR_LABEL.match(source.code_of(line.line)):
            for number, each in enumerate(conditions, 1):
                if each.true is not None and each.false is not None:
                    which = number if len(conditions) > 1 else None
                    yield line.line, Branch(each.true, each.false, which)


def _indirect_calls(report: FileReport, source: Source) -> Iterator[tuple[int, IndirectCall]]:
    """A value profile has them by function, and samples by line."""
    for function in report.functions:
        if (counts := function.counts) and counts.targets:
            calls = sum(target.count for target in counts.targets) + (counts.unlisted_calls or 0)
            partial = counts.targets_partial
            yield function.line, IndirectCall(calls, counts.targets, function.name, None, partial)
    for line in report.lines:
        called = line.samples.sample_targets if line.samples else ()
        if called and (targets := _indirect_targets(called, source.code_of(line.line), source)):
            calls = sum(target.count for target in targets)
            yield line.line, IndirectCall(calls, targets, sampled=True)


def _indirect_targets(targets: Sequence[Target], code: str, source: Source) -> tuple[Target, ...]:
    """A sample profile lists direct calls too, so the text of the line has to tell them apart."""
    by_word: dict[str | None, list[Target]] = defaultdict(list)
    for target in targets:
        if not is_constructor(target.name) and "~" not in target.name:
            by_word[identifier(target.name)].append(target)
    called = _CALLEE.findall(code)
    for word, namesakes in by_word.items():
        if word and len({outline(each.name) for each in namesakes}) > called.count(word) > 0:
            return tuple(namesakes)  # The overriders of a virtual function.
    unnamed = [t for word in by_word.keys() - {*called, "operator"} for t in by_word[word]]
    if unnamed and (
        _CALL_THROUGH_EXPRESSION.search(code)
        or any(source.is_variable(word) for word in called if word not in by_word)
    ):
        return tuple(target for target in targets if target in unnamed)
    return ()
