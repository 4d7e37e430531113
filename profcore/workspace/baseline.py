"""Place one kind's numbers on the text that was compiled, withholding what does not fit it."""

from __future__ import annotations

from collections.abc import Callable
from pathlib import Path

from profcore.binary import Binary
from profcore.problems import Problem
from profcore.report.placer import Anchor, Placer
from profcore.wire.text import decode_text
from profcore.workspace.codes import SOURCE_CHANGED
from profcore.workspace.fitting import misfit
from profcore.workspace.history import Baseline, History
from profcore.workspace.measured import Layer


class _CheckedText:
    """Implements `report.placer.SourceText`."""

    def __init__(self, path: Path, text: bytes, other_texts: dict[Binary, bytes]) -> None:
        self.path = path
        self.lines = text.splitlines()
        self.misfits: list[tuple[Anchor, str]] = []
        self._other_lines = {b: t.splitlines() for b, t in other_texts.items() if t != text}

    def fits(self, anchor: Anchor) -> bool:
        reason = misfit(anchor, self.lines)
        if not reason and (theirs := self._other_lines.get(anchor.binary)):
            span = slice(anchor.line - 1, max([anchor.line, *(m.line for m in anchor.marks)]))
            if theirs[span] != self.lines[span]:
                reason = f"{anchor.binary.path.name} was built from an earlier text"
        if reason:
            self.misfits.append((anchor, reason))
        return not reason

    def misfit_binaries(self) -> set[Binary]:
        return {anchor.binary for anchor, _ in self.misfits}


def place_on_baseline(
    placer: Placer, path: Path, history: History, checksum: Callable[[Binary], bytes | None]
) -> Layer | None:
    """The newest binary decides the text. Older ones count where they agree with it."""
    binaries = sorted(placer.binaries_of(path), key=lambda binary: -binary.file.mtime_ns)
    if not binaries:
        return None
    newest, *older = binaries
    known = {b: bound.text for b in older if (bound := history.baseline(b))}
    for baseline in history.guesses(newest, checksum(newest)):
        source = _CheckedText(path, baseline.text, known)
        placement = placer.place(source)
        if newest not in source.misfit_binaries():
            break
    else:
        baseline = Baseline(baseline.text, "changed")

    history.bind(newest, baseline)
    for binary in set(older) - known.keys() - source.misfit_binaries():
        history.bind(binary, Baseline(baseline.text, "assumed"))
    if source.misfits:
        placement.problems.append(_withheld(source))
    elif baseline.state == "changed":
        message = "changed since it was built; numbers are shown where the code still seems to fit"
        placement.problems.append(SOURCE_CHANGED.problem(path, message))
    return Layer(decode_text(baseline.text), baseline.state, placement)


def _withheld(source: _CheckedText) -> Problem:
    anchor, reason = min(source.misfits, key=lambda entry: entry[0].line)
    others = len({other.line for other, _ in source.misfits}) - 1
    more = f" and {others:,} more" if others else ""
    message = f"changed since it was built ({reason}): numbers for {anchor.name}{more} are withheld"
    line = max(1, min(anchor.line, len(source.lines)))
    return SOURCE_CHANGED.problem(source.path, message, line=line)
