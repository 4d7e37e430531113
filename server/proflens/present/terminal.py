"""Colour and columns. This needs a few escapes, and importing rich would slow `annotate`."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from profcore.problems import Problem
from proflens.present.plain import printable, relative

# The terminal's own sixteen colours, which suit its background, except for the steps of heat.
_STYLES = {
    "strong": "1",
    "faint": "2",
    "good": "32",
    "warning": "33",
    "place": "35",
    "cold": "36",
    "idle": "36",
    "mixed": "33",
    "hot": "31",
    "gain": "94",
    "loss": "38;5;208",
    "neutral": "0",
    "heat0": "34",
    **{
        f"heat{level}": f"38;5;{colour}"
        for level, colour in enumerate((108, 143, 142, 178, 214, 208, 202, 196), 1)
    },
}

Cell = tuple[str, str]  # Printable text, and its style.


@dataclass(frozen=True)
class Terminal:
    colour: bool
    roots: Sequence[Path]

    def paint(self, text: str, style: str) -> str:
        code = _STYLES.get(style, _STYLES["faint"]) if style else None
        return f"\x1b[{code}m{text}\x1b[0m" if self.colour and code and text.strip() else text

    def place(self, path: Path, line: int | None = None) -> str:
        return printable(relative(path, self.roots)) + (f":{line}" if line else "")

    def table(self, rows: Sequence[Sequence[Cell]], right: int = 0) -> Iterator[str]:
        """The first `right` columns are aligned to the right. An empty column is left out."""
        widths = [max(len(text) for text, _ in column) for column in zip(*rows, strict=True)]
        for row in rows:
            cells = []
            for index, ((text, style), width) in enumerate(zip(row, widths, strict=True)):
                blank, text = " " * (width - len(text)), self.paint(text, style)
                cells += [blank + text if index < right else text + blank] if width else []
            yield f"  {'  '.join(cells)}".rstrip()

    def problem(self, problem: Problem) -> Iterator[str]:
        place = f"{self.place(problem.path, problem.line)}: " if problem.path else ""
        code = self.paint(f"[{problem.code}]", "faint")
        yield f"  {self.paint(place, 'warning')}{printable(problem.message)} {code}"
        for step in problem.remedy.split("\n"):
            yield f"    {self.paint(printable(step), 'faint')}"

    def problems(self, problems: Sequence[Problem]) -> Iterator[str]:
        return self.section("Problems", [line for p in problems for line in self.problem(p)])

    def section(self, title: str, lines: Sequence[str]) -> Iterator[str]:
        """Ends with an empty line. A section with no lines is left out."""
        if lines:
            yield from (self.paint(title, "strong"), *lines, "")
