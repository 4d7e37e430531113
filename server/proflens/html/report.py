"""Gather what the report shows, and fill in report.html."""

from __future__ import annotations

from base64 import b64encode
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from functools import partial
from hashlib import sha256
from importlib.resources import files as package_files
from operator import add
from pathlib import Path
from typing import Any, NamedTuple

import jinja2

from profcore.errors import errors_as_problems
from profcore.problems import Problem
from profcore.processes import map_reduce
from profcore.report.covered import CoveredFile
from profcore.report.model import FileReport
from profcore.version import __version__
from profcore.wire.bulk import collector_paused
from profcore.wire.steps import Job
from profcore.wire.text import read_source
from profcore.workspace import Snapshot
from profcore.workspace.baselines import comparing
from profcore.workspace.baselines.saving import is_small, shards_of
from profcore.workspace.codes import NEVER_RAN
from profcore.workspace.coverage.covering import covered_files
from proflens import jobs
from proflens.html.sources import link_to, source_page
from proflens.present import coverage, diffs, lists, numbers, sets
from proflens.present.kinds import STACK_KINDS
from proflens.present.plain import printable, relative
from proflens.present.ranks import Rank, ranks
from proflens.present.trees import TreeRow
from proflens.ranking import rank

_ROWS_PER_LIST = 20
_MOST_PROBLEMS = 200
_STYLES = "report.css", "flame.css"
_SCRIPTS = "flame.js", "source.js", "report.js"  # They become one module.


class Source(NamedTuple):
    path: Path
    page: str  # Empty for a file with no figures, which is not shown.
    samples: int  # Of its own lines.
    bytes: int  # Allocated on them.
    problems: Sequence[Problem]


class RankedList(NamedTuple):
    title: str
    rows: Sequence[Rank]
    note: str | None


def html_report(snapshot: Snapshot, cores: int) -> Job[tuple[str, tuple[Problem, ...]]]:
    """The page and its problems. It is empty if no file has figures."""
    roots, status = snapshot.inputs.tree.roots, snapshot.status
    covered = yield from covered_files(snapshot)
    counts = {file.counts.path: file for file in covered.files} if covered else {}
    if not (paths := sorted({*snapshot.files(), *counts})):
        return "", ()
    is_whole = is_small(paths)
    detailed = set(snapshot.files()) if is_whole else snapshot.files_beyond_line_counts()
    sources = yield from _sources(snapshot, paths, counts, detailed, cores)
    problems = [*(covered.summary.problems if covered else status.problems)]
    heading, ranked = yield from _lists(snapshot)
    changes = yield from _changes(snapshot, problems)
    graphs = yield from _flame_graphs(snapshot)
    own = (problem for source in sources for problem in source.problems)
    # The status says that totals leave out a program that never ran, but these take it in.
    problems += (p for p in own if not (covered and p.code == NEVER_RAN.name))
    sources = [source for source in sources if source.page]
    distinct = tuple(dict.fromkeys(problems))
    page = _render(
        roots,
        title=printable(", ".join(root.name for root in roots)),
        heading=heading,
        baseline=status.baseline and sets.baseline_label(status.baseline, roots),
        coverage=covered.summary if covered else None,
        tallies={file.path: file.tallies for file in covered.summary.files} if covered else {},
        caveats=covered and coverage.caveats(covered.summary, roots),
        sources=sources,
        is_brief=bool(counts) and not is_whole,
        lists=ranked,
        graphs=graphs,
        changes=changes,
        problems=distinct[:_MOST_PROBLEMS],
        problem_count=len(distinct),
    )
    return page, distinct


def _sources(
    snapshot: Snapshot,
    paths: Sequence[Path],
    counts: Mapping[Path, CoveredFile],
    detailed: set[Path],
    cores: int,
) -> Job[list[Source]]:
    roots = snapshot.inputs.tree.roots

    def source(path: Path) -> Source:
        text, report = "", FileReport(path)
        problems: list[Problem] = []
        if path not in counts or counts[path].counts.source:  # Or else its problem is known.
            with errors_as_problems(problems, path):
                text = read_source(path)
                report = snapshot.report(path) if path in detailed else report
        has_figures = path in counts or report.lines or report.functions
        page = source_page(text, counts.get(path), report, roots) if has_figures else ""
        sites = (site for line in report.lines if line.heap for site in line.heap.sites)
        samples = sum(line.samples.samples or 0 for line in report.lines if line.samples)
        size = sum(site.bytes for site in sites if site.role == "allocates")
        return Source(path, page, samples, size, (*problems, *report.problems))

    def all_of(shard: Iterable[Path]) -> list[Source]:
        with collector_paused():
            return [*map(source, shard)]

    if len(shards := shards_of(paths, cores)) > 1:
        return map_reduce(all_of, shards, add)
    sources = []
    for path in paths:
        sources += all_of([path])
        yield
    return sources


def _lists(snapshot: Snapshot) -> Job[tuple[str, list[RankedList]]]:
    """Those of `top`, and its line on which runs they show."""
    ranking = yield from rank(snapshot, _ROWS_PER_LIST)
    status, kinds = ranking.status, ranking.kinds_to_account_for
    status = snapshot.status_with_accounts(kinds) if kinds else status
    topics = {name: t for name, t in lists.TOPICS.items() if lists.has_profiles_for(t, status)}
    rows = ranks(ranking.top, ranking.texts, topics)
    notes = {
        n: lists.note(t, status, ranking.gaps, has_rows=bool(rows[n])) for n, t in topics.items()
    }
    heading = lists.heading(topics.values(), status, kinds, snapshot.inputs.tree.roots)
    return heading, [RankedList(topic.title, rows[n], notes[n]) for n, topic in topics.items()]


def _changes(snapshot: Snapshot, problems: list[Problem]) -> Job[list[TreeRow]]:
    with errors_as_problems(problems, None):
        if snapshot.status.baseline:
            diff, _ = yield from comparing.changes(snapshot, _ROWS_PER_LIST)
            problems += diff.problems
            roots = snapshot.inputs.tree.roots
            return diffs.change_rows(replace(diff, problems=()), roots, lambda _, line: line)
    return []


def _flame_graphs(snapshot: Snapshot) -> Job[list[dict[str, Any]]]:
    """Where the editor's frames have a path, these have a link."""
    roots = snapshot.inputs.tree.roots

    def linked(frame: dict[str, Any]) -> dict[str, Any]:
        if path := frame.get("path"):
            frame["path"] = link_to(Path(path), frame.pop("line"), roots)
        return {**frame, "children": [*map(linked, frame["children"])]}

    graphs = []
    for kind, words in STACK_KINDS.items():
        if root := (yield from jobs.flame(snapshot, kind, {})):
            graphs.append({"title": words.title, "root": linked(root)})
    return graphs


def _render(roots: Sequence[Path], **values: object) -> str:
    def read(*names: str) -> str:
        return "\n".join(package_files(__package__).joinpath(n).read_text("utf-8") for n in names)

    def digest(text: str) -> str:
        return b64encode(sha256(text.encode()).digest()).decode()

    environment = jinja2.Environment(
        autoescape=True, trim_blocks=True, lstrip_blocks=True, undefined=jinja2.StrictUndefined
    )
    environment.filters.update(
        digest=digest,
        printable=printable,
        size=numbers.size,
        thousands="{:,}".format,
        place=lambda path: printable(relative(path, roots)),
    )
    return environment.from_string(read("report.html")).render(
        style=read(*_STYLES),
        script=read(*_SCRIPTS),
        version=__version__,
        words=coverage,
        link=partial(link_to, roots=roots),
        **values,
    )
