"""Execution counts in words."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from profcore.report.model import (
    Condition,
    Decision,
    FunctionCounts,
    FunctionReport,
    Instance,
    LineCounts,
    LineReport,
    OperationSize,
)
from proflens.present.names import clipped, told_apart
from proflens.present.numbers import counted, percent, short
from proflens.present.words import Name, Row, Span, Strong

MAX_ITEMS = 4  # Of each sort: the hover shares its box with other servers'.
MAX_TEXT = 72

# LLVM calls code that rarely runs cold. We keep that word for memory.
HEAT_WORDS = {"hot": "hot", "cold": "rarely run"}
_HEAT = {
    "hot": "Hot: among the counts that make up 99% of the profile",
    "cold": "Rarely run: among the counts that make up its last 0.0001%",
}


def inline_label(report: LineReport) -> str | None:
    counts = report.counts
    if counts is None:
        return None
    if counts.count is not None:
        return f"{short(counts.count)}×"
    return None if counts.ran is None else "ran" if counts.ran else "never ran"


def line_rows(report: LineReport) -> list[Row]:
    counts = report.counts
    if counts is None:
        return []
    if counts.count is None:
        rows: list[Row] = [(Strong("Ran" if counts.ran else "Never ran"),)]
    else:
        rows = [(Strong(f"Executed {counted(counts.count, 'time')}"),)]
    if counts.count or counts.ran:
        rows += _details(counts)
    return rows


def _details(counts: LineCounts) -> Iterator[Row]:
    conditions = [_condition(condition, "") for condition in filter(_tells, counts.conditions)]
    conditions += [_condition(condition, "In ") for condition in counts.macro_conditions]
    yield from _some(conditions, "condition")
    if counts.never_ran:
        yield ("Never ran: ", *_listed([_unrun(part.text) for part in counts.never_ran]))
    yield from _some([_decision(decision) for decision in counts.decisions], "decision")
    yield from _targets(counts)
    yield from _instances(counts.instances)


def _unrun(text: str) -> Row:
    """rustc counts the error path of `?` at the operator."""
    return ("the early return at ", _code(text)) if text == "?" else (_code(text),)


def lens_parts(report: FunctionReport) -> list[str]:
    counts = report.counts
    if counts is None:
        return []
    if counts.calls == 0 and not counts.max_count:
        return ["never called"]
    if counts.ran is False:
        return ["never ran"]
    parts = ["ran"]
    if counts.calls is not None:
        calls = short(counts.calls, "≥")[1:] + "+" if counts.at_least else short(counts.calls)
        parts = [f"{calls} call{'' if calls == '1' else 's'}"]
    if counts.heat in _HEAT:
        parts.append(HEAT_WORDS[counts.heat])
    return parts


def function_rows(report: FunctionReport) -> list[Row]:
    counts = report.counts
    if counts is None:
        return []
    if counts.calls is None:
        rows: list[Row] = [(Strong("Ran" if counts.ran else "Never ran"),)]
    elif counts.at_least:
        calls = Strong(f"Called at least {counted(counts.calls, 'time')}")
        rows = [(calls, ": calls that were inlined early are not counted")]
    else:
        rows = [(Strong(f"Called {counted(counts.calls, 'time')}"),)]
    if counts.max_count and counts.heat in _HEAT:
        rows.append((f"{_HEAT[counts.heat]} (its largest is {counts.max_count:,})",))
    rows += _targets(counts)
    if counts.sizes:
        rows.append(("Memory operations: ", *_listed([(_size(size),) for size in counts.sizes])))
    if counts.calls or counts.ran:
        rows += _instances(counts.instances)
    return rows


def _tells(condition: Condition) -> bool:
    """Clang's versions disagree on which side of a `switch` means that no case matched."""
    is_literal = condition.text in ("true", "false", "0", "1")
    return not is_literal and not condition.text.startswith("switch (")


def _condition(condition: Condition, lead: str) -> Row:
    is_label = condition.text.split(" ")[0].rstrip(":") in ("case", "default")
    if is_label:
        sides = [("taken", condition.true)]
    else:
        sides = [("true", condition.true), ("false", condition.false)]
    words = " · ".join(_side(word, count) for word, count in sides if count is not None)
    subject = "Another element" if condition.text == ":" else _code(condition.text)  # Range `for`.
    subject = subject if condition.text else "Condition"  # A brief saved file has no text.
    return (*([lead] if lead else []), subject, f": {words}")


def _side(word: str, count: int) -> str:
    if isinstance(count, bool):
        return word if count else f"never {word}"
    return f"{word} {count:,}"


def _decision(decision: Decision) -> Row:
    variable = [part for part in decision.conditions if part.covered is not None]
    missing = [(_code(part.text),) for part in variable if not part.covered]
    summary = f"MC/DC: {len(variable) - len(missing)} of {counted(len(variable), 'condition')}"
    if not missing:
        return (f"{summary} covered",)
    return (f"{summary} covered, not ", *_listed(missing))


def _targets(counts: LineCounts | FunctionCounts) -> list[Row]:
    """Shares are of all the calls, and so are left out where that total is unknown."""
    total = sum(target.count for target in counts.targets) + (counts.unlisted_calls or 0)

    def figure(count: int) -> str:
        return (
            f" {count:,}+" if counts.targets_partial else f" {count:,} ({percent(count / total)})"
        )

    names = told_apart([target.name for target in counts.targets])
    items: list[Row] = [
        (Name(n), figure(t.count)) for n, t in zip(names, counts.targets, strict=True)
    ]
    if items and (counts.unlisted_calls or counts.targets_partial):
        lost = f"{counts.unlisted_calls:,} more" if counts.unlisted_calls else "perhaps more"
        return [("Indirect calls: ", *_listed(items)), (f"and {lost} whose targets were not kept",)]
    return [("Indirect calls: ", *_listed(items))] if items else []


def _size(size: OperationSize) -> str:
    if size.high == size.low:
        amount = counted(size.low, "byte")
    else:
        amount = f"{size.low}–{size.high} bytes" if size.high else f"{size.low} bytes or more"
    return f"{amount} {size.count:,}×"


def _instances(instances: Sequence[Instance]) -> list[Row]:
    names = _told_apart([instance.name for instance in instances[: MAX_ITEMS + 1]])
    rows: list[Row] = [
        (Name(name), f": {each.count:,}" if each.count is not None else _ran(each))
        for name, each in zip(names, instances, strict=False)
    ]
    return _some(rows, "instantiation", len(instances))


def _ran(instance: Instance) -> str:
    return ": ran" if instance.ran else ": never ran"


def _told_apart(names: Sequence[str]) -> list[str]:
    """Long names lose what they all open with, so that the part which differs stays in sight."""
    if all(len(name) <= MAX_TEXT for name in names):
        return list(names)
    differing = (n for n, letters in enumerate(zip(*names, strict=False)) if len(set(letters)) > 1)
    skipped = next(differing, min(map(len, names))) - MAX_TEXT // 4
    return [clipped(f"…{name[skipped:]}" if skipped > 0 else name, MAX_TEXT) for name in names]


def _code(text: str) -> Name:
    return Name(clipped(text, MAX_TEXT))


def _some(rows: list[Row], noun: str, total: int | None = None) -> list[Row]:
    left_out = (total or len(rows)) - MAX_ITEMS
    return rows if left_out < 2 else [*rows[:MAX_ITEMS], (f"and {left_out:,} more {noun}s",)]


def _listed(items: Sequence[Row]) -> list[Span]:
    spans = [span for item in items[:MAX_ITEMS] for span in (", ", *item)][1:]
    return spans if len(items) <= MAX_ITEMS else [*spans, f" and {len(items) - MAX_ITEMS:,} more"]
