"""Place one kind's numbers on the text that was compiled, withholding what does not fit it."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Literal

from profcore.binary import Binary
from profcore.place.base import Placement
from profcore.problems import Problem
from profcore.wire.text import decode_text
from profcore.workspace.checked import CheckedText
from profcore.workspace.codes import OLDER_BUILD, SOURCE_CHANGED
from profcore.workspace.history import Baseline, History
from profcore.workspace.measured import Layer

if TYPE_CHECKING:
    from profcore.workspace.view import KindView


# An open file is placed again after each run, and a brief report has only counts.
Purpose = Literal["open", "whole", "brief"]


def place_on_baseline(
    view: KindView, path: Path, history: History, purpose: Purpose
) -> Layer | None:
    """One binary decides the text: one built from it as it is now, or else the newest.

    The others count where they agree with that text.
    """
    checksums = {binary: view.checksum(path, binary) for binary in view.placer.binaries_of(path)}
    if not checksums:
        return None
    lead = max(checksums, key=lambda b: (history.is_current(checksums[b]), b.file.mtime_ns))
    guesses = history.guesses(lead, checksums[lead])
    others = _other_texts(lead, guesses[0], checksums, history)
    profiled, doubts = _profiled_texts(view, path, checksums, history)
    for baseline in guesses:
        kept = view.groundwork(path, baseline.text) if purpose == "open" else {}
        source = CheckedText(path, baseline.text, others, profiled, purpose == "brief", kept)
        placement = view.placer.place(source)
        if lead not in source.misfits:
            break
    else:
        baseline = Baseline(baseline.text, "changed")

    if source.misfits and lead not in source.misfits:
        _fill_in(placement, view.placing.placer(without=set(source.misfits)).place(source))
    for binary in checksums.keys() - source.misfits.keys():
        history.bind(binary, others.get(binary, baseline))
    history.bind(lead, baseline)

    placement.problems += source.problems(lead)
    if baseline.state == "changed" and lead not in source.misfits:
        message = "changed since it was built; numbers are shown where the code still seems to fit"
        placement.problems.append(SOURCE_CHANGED.problem(path, message))
    doubts = doubts if placement.lines else []
    placement.problems += doubts
    unproven = doubts or any(other.state == "assumed" for other in others.values())
    state = "assumed" if unproven and baseline.state == "verified" else baseline.state
    return Layer(decode_text(baseline.text), state, placement)


def _other_texts(
    lead: Binary, leading: Baseline, checksums: Mapping[Binary, bytes | None], history: History
) -> dict[Binary, Baseline]:
    """For the binaries that may have been built from another text than `lead`."""
    others = {}
    for binary, checksum in checksums.items():
        if binary is lead:
            continue
        guess = history.guesses(binary, checksum)[0]
        if not checksum and history.saved_between(binary, lead):
            others[binary] = Baseline(guess.text, "changed")
        elif guess != leading:
            others[binary] = guess
    return others


def _profiled_texts(
    view: KindView, path: Path, binaries: Iterable[Binary], history: History
) -> tuple[dict[Binary, bytes], list[Problem]]:
    """Where a profile is older than its binary: the text of its day, or a warning if none is."""
    texts, doubts = {}, []
    for binary in binaries:
        if not (profile := view.earlier_profile(binary)):
            continue
        if (text := history.text_at(profile.mtime_ns)) is not None:
            texts[binary] = text
        elif history.first_saved_after(profile.mtime_ns):
            message = (
                f"was saved and built after {profile.path.name} was written, "
                "so numbers in any function that was edited may be on the wrong lines"
            )
            doubts.append(OLDER_BUILD.problem(path, message, remedy="Profile this build."))
    return texts, doubts


def _fill_in(placement: Placement, fresh: Placement) -> None:
    """A stale binary leaves gaps, for which the other sets alone still have numbers."""
    lines = {line.line for line in placement.lines}
    functions = {function.line for function in placement.functions}
    placement.lines += [line for line in fresh.lines if line.line not in lines]
    placement.functions += [f for f in fresh.functions if f.line not in functions]
