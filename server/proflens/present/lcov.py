"""Execution counts as an lcov tracefile. Where only that is known, 1 stands for "ran"."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator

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
        count = counts.count if counts.ran is None else int(counts.ran)
        lines.append(f"DA:{entry.line},{count}")
        if count:
            lines_hit += 1
        if not counts.conditions:
            continue
        for block, condition in enumerate(counts.conditions):
            true, false = condition.true, condition.false
            # A `case` has no counter for "not taken", so only its line says that it was reached.
            reached = true or false or (count and (true is None or false is None))
            if true is not None:
                branches.append(f"BRDA:{entry.line},{block},0,{+true if reached else '-'}")
                branches_hit += true > 0
            if false is not None:
                branches.append(f"BRDA:{entry.line},{block},1,{+false if reached else '-'}")
                branches_hit += false > 0
    branches += [f"BRF:{len(branches)}", f"BRH:{branches_hit}"]
    return lines and [*lines, f"LF:{len(lines)}", f"LH:{lines_hit}"], branches


def _known(count: int | None, ran: bool | None) -> int | None:
    return count if ran is None else int(ran)
