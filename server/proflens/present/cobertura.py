"""Coverage as Cobertura XML, in the form of coverage-04.dtd.

A folder is a package, and a file a class. A program has millions of lines, which would take
gigabytes as a tree of elements, so the text is written directly.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path, PurePosixPath
from xml.sax.saxutils import escape, quoteattr

from profcore.report.columns import ABSENT
from profcore.report.coverage import Tallies, Tally
from profcore.report.covered import NO_PLACE, CoveredFile
from profcore.version import __version__
from profcore.workspace.coverage.covering import Covered
from proflens.present.plain import printable

_RATE_STEPS = 10_000


def cobertura(covered: Covered, base: Path, timestamp: int) -> Iterator[str]:
    """Paths are relative to `base`."""
    total = covered.summary.total
    packages = defaultdict(list)
    for file, summary in zip(covered.files, covered.summary.files, strict=True):
        path = PurePosixPath(summary.path.relative_to(base).as_posix())
        packages[".".join(path.parent.parts) or "."].append((path, file, summary.tallies))
    yield (
        '<?xml version="1.0" encoding="UTF-8"?>\n'
        f'<coverage {_rates(total)} lines-covered="{total.lines.covered}" '
        f'lines-valid="{total.lines.total}" branches-covered="{total.branches.covered}" '
        f'branches-valid="{total.branches.total}" version="proflens {__version__}" '
        f'timestamp="{timestamp}">\n'
        f"<sources><source>{escape(_allowed(str(base)))}</source></sources>\n<packages>\n"
    )
    for package, members in sorted(packages.items()):
        rates = _rates(Tallies.sum([tallies for _, _, tallies in members]))
        yield f"<package name={_quoted(package)} {rates}>\n<classes>\n"
        for path, file, tallies in members:
            name = _quoted(str(path))
            yield (
                f"<class name={name} filename={name} {_rates(tallies)}>\n"
                f"<methods>\n{''.join(_methods(file))}</methods>\n"
                f"<lines>\n{''.join(_lines(file))}</lines>\n</class>\n"
            )
        yield "</classes>\n</package>\n"
    yield "</packages>\n</coverage>\n"


def _methods(file: CoveredFile) -> Iterator[str]:
    """Each has one line, with its calls. Readers take all else from the class's lines."""
    counts = file.counts
    rows = zip(counts.names, counts.function_lines.tolist(), counts.calls.tolist(), strict=True)
    for name, line, calls in rows:
        if calls != ABSENT:
            rate = int(calls > 0)
            yield (
                f'<method name={_quoted(name)} signature="" line-rate="{rate}" '
                f'branch-rate="{rate}" complexity="0"><lines>'
                f'<line number="{line}" hits="{calls}" branch="false"/></lines></method>\n'
            )


def _lines(file: CoveredFile) -> Iterator[str]:
    """A withheld line has no hits. Left out, it would raise the rate that a reader works out."""
    hits = {line: 0 for line in file.withheld.lines.tolist() if line != NO_PLACE}
    hits.update(zip(file.counts.lines.tolist(), file.counts.counts.tolist(), strict=True))
    lines, taken, total = (column.tolist() for column in file.branches_by_line())
    branches = dict(zip(lines, map(Tally, taken, total), strict=True))
    for line in sorted(hits):
        start = f'<line number="{line}" hits="{hits[line]}"'
        if sides := branches.get(line):
            share = f"{100 * sides.covered // sides.total}% ({sides.covered}/{sides.total})"
            yield f'{start} branch="true" condition-coverage="{share}"/>\n'
        else:
            yield f'{start} branch="false"/>\n'


def _rates(tallies: Tallies) -> str:
    lines, branches = _rate(tallies.lines), _rate(tallies.branches)
    return f'line-rate="{lines}" branch-rate="{branches}" complexity="0"'


def _rate(tally: Tally) -> str:
    """Rounded down, so that only all of it is 1."""
    steps = _RATE_STEPS * tally.covered // tally.total if tally.total else _RATE_STEPS
    return f"{steps / _RATE_STEPS:g}"


def _quoted(text: str) -> str:
    return quoteattr(_allowed(text))


def _allowed(text: str) -> str:
    """XML has no way to write most control characters, nor these two."""
    return printable(text).replace("\ufffe", "\ufffd").replace("\uffff", "\ufffd")
