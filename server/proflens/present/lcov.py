"""Execution counts as an lcov tracefile. Where only that is known, 1 stands for "ran"."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator

from profcore.report.counts.model import Condition
from profcore.report.model import FileReport

_LINE_BREAK = re.compile(r"[\r\n]")


def lcov(reports: Iterable[FileReport]) -> Iterator[str]:
    """One record for each file that has line counts, with its line ends."""
    for report in reports:
        lines, branches = _line_and_branch_rows(report)
        # The format cannot quote a path.
        if lines and not _LINE_BREAK.search(str(report.path)):
            rows = [f"SF:{report.path}", *_function_rows(report), *branches, *lines]
            yield "\n".join(rows) + "\nend_of_record\n"


def _function_rows(report: FileReport) -> list[str]:
    found: dict[str, tuple[int, int]] = {}
    for function in report.functions:
        if (counts := function.counts) and (calls := _known(counts.calls, counts.ran)) is not None:
            # Rows refer to a function by its name alone.
            name = first_choice = _LINE_BREAK.sub(" ", function.name)
            while name in found:
                name = f"{first_choice} #{len(found) + 1}" if name == first_choice else f"{name}'"
            found[name] = function.line, calls
    return [
        *(f"FN:{line},{name}" for name, (line, _) in found.items()),
        *(f"FNDA:{calls},{name}" for name, (_, calls) in found.items()),
        f"FNF:{len(found)}",
        f"FNH:{sum(calls > 0 for _, calls in found.values())}",
    ]


def _line_and_branch_rows(report: FileReport) -> tuple[list[str], list[str]]:
    lines, branches = [], []
    lines_hit = branches_hit = 0
    for entry in report.lines:
        if not (counts := entry.counts):
            continue
        count = _known(counts.count, counts.ran)
        lines.append(f"DA:{entry.line},{count}")
        lines_hit += bool(count)
        for block, condition in enumerate(counts.conditions):
            evaluated = condition.true or condition.false
            for side, taken in enumerate((condition.true, condition.false)):
                if taken is not None:
                    shown = int(taken) if evaluated or (count and _is_one_sided(condition)) else "-"
                    branches.append(f"BRDA:{entry.line},{block},{side},{shown}")
                    branches_hit += taken > 0
    branches += [f"BRF:{len(branches)}", f"BRH:{branches_hit}"]
    return lines and [*lines, f"LF:{len(lines)}", f"LH:{lines_hit}"], branches


def _is_one_sided(condition: Condition) -> bool:
    return condition.true is None or condition.false is None


def _known(count: int | None, ran: bool | None) -> int | None:
    return count if ran is None else int(ran)
