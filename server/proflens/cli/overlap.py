"""`proflens overlap`."""

from __future__ import annotations

from profcore.kinds.analyses import overlap
from profcore.wire.cutoffs import SCALE
from proflens.cli import shared_flags
from proflens.cli.llvm_flags import Command, Flag, number
from proflens.cli.output import refuse_to_replace, write_lines
from proflens.present.overlap import overlap_lines

_FLAGS = (
    shared_flags.OUTPUT,
    Flag("instr", "insist on counts", key="kind", picks="instr"),
    Flag("sample", "insist on samples", key="kind", picks="sample"),
    Flag("cs", "compare context-sensitive counts", key="context_sensitive"),
    Flag("function TEXT", "list the functions whose names hold this"),
    Flag("value-cutoff N", "list the functions with a count of at least N in TEST", number),
    Flag(
        "similarity-cutoff N",
        "for samples: list the functions whose similarity is under N millionths",
        lambda text: number(text) / SCALE,
    ),
)
OVERLAP = Command(
    name="overlap",
    operands="BASE TEST",
    about="Say how alike two profiles of counts or of samples are, as llvm-profdata overlap does.",
    sections={"flags": _FLAGS},
    lacking=shared_flags.LACKING,
    examples="  proflens overlap training.profdata production.profdata\n"
    "  proflens overlap --similarity-cutoff=800000 march.afdo april.afdo",
)


def run(argv: list[str]) -> int:
    given, operands = OVERLAP.parse(argv)
    if len(operands) != 2:
        OVERLAP.refuse(f"give two profiles, not {len(operands)}")
    base, test = operands
    output = given.pop("output", "-")
    refuse_to_replace(OVERLAP, operands, output)
    write_lines(output, overlap_lines(overlap(base, test, **given), base, test))
    return 0
